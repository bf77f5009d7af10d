# Gives each Pod the labels that its datacenter's Pod template asks for and the operator leaves out.
# They arrive once the Pod exists, which is too late for a webhook that injects a sidecar by label.
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata:
  name: pod-template-labels
  namespace: cassandra
spec:
  target:
    owner: {kind: CassandraDatacenter}
  copy:
    - to: labels
      from:
        owner: {kind: CassandraDatacenter, field: spec.podTemplateSpec.metadata.labels}
