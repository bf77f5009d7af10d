# Gives each Pod the labels that its datacenter's Pod template asks for and the operator leaves out.
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata:
  name: pod-template-labels
  namespace: cassandra
spec:
  # Istio reads its label only while a Pod is created.
  when: Always
  target:
    owner: {kind: CassandraDatacenter}
  copy:
    - to: labels
      from:
        owner: {kind: CassandraDatacenter, field: spec.podTemplateSpec.metadata.labels}
