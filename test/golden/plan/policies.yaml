apiVersion: podmark.dev/v1
kind: ClusterMetadataPolicy
metadata: { name: ownership }
spec:
  derive:
    - label: team
      from: [{ owner: { label: team } }, { namespace: { label: team } }]
---
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata: { name: mesh, namespace: shop }
spec:
  target: { selector: { matchLabels: { app: web } } }
  labels: { istio.io/rev: stable, track: stable }
