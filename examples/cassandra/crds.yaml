# For the sandbox only: real names, no schema. Applied where cass-operator is installed,
# this file would overwrite the real definitions.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cassandradatacenters.cassandra.datastax.com
spec:
  group: cassandra.datastax.com
  scope: Namespaced
  names: {kind: CassandraDatacenter, plural: cassandradatacenters}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
