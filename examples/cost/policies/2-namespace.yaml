# Step 2. Where no owner has one, take the namespace's. A policy that finds no value leaves the key to the next.
apiVersion: podmark.dev/v1
kind: ClusterMetadataPolicy
metadata:
  name: cost-from-namespace
spec:
  priority: 20
  target:
    kinds: [Pod, PersistentVolumeClaim]
    namespaceSelector: {matchLabels: {example: cost}}
  derive:
    - label: cost-center
      from:
        - namespace: {label: cost-center}
