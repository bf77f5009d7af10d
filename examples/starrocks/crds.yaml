# For the sandbox only: real names, no schema. Applied where the StarRocks operator is installed,
# this file would overwrite the real definitions.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: starrocksclusters.starrocks.com
spec:
  group: starrocks.com
  scope: Namespaced
  names: {kind: StarRocksCluster, plural: starrocksclusters}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
