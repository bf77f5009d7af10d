apiVersion: podmark.dev/v1
kind: ClusterMetadataPolicy
metadata: {name: team, namespace: shop}
spec:
  labels: {team: payments, pod-template-hash: abc}
---
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata: {name: chained, namespace: shop}
spec:
  target:
    kinds: [Pod, Service]
    selector: {matchLabels: {team: payments}}
  derive:
    - label: phase
      from: [{self: {label: team}}, {self: {field: status.phase}}]
---
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata: {name: idle, namespace: shop}
spec: {}
