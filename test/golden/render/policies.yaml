apiVersion: podmark.dev/v1
kind: ClusterMetadataPolicy
metadata: {name: ownership}
spec:
  annotations: {prometheus.io/scrape: "true"}
  derive:
    - label: team
      from: [{owner: {label: team}}, {namespace: {label: team}}]
  when: Creation
---
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata: {name: web}
spec:
  target: {owner: {kind: Deployment, name: web}}
  labels: {app: shop, tier: "on"}
  derive:
    - {label: zone, from: [{node: {label: topology.kubernetes.io/zone}}]}
    - {annotation: pod, from: [{self: {field: metadata.name}}], default: none}
  onConflict: Override
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: retail}}
