apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: ownership}
spec:
  background: false
  rules:
    - name: Defaults for all
      match:
        any:
          - resources: {kinds: [v1/Pod, apps/v1/Deployment], namespaces: [shop, "2024"]}
      exclude:
        any:
          - resources: {selector: {matchLabels: {legacy: "yes"}}}
      mutate:
        patchStrategicMerge:
          metadata:
            labels: {+(team): unallocated}
    - name: databases
      match:
        all:
          - resources: {kinds: [Pod], selector: {matchLabels: {app: db}}}
          - resources: {namespaceSelector: {matchLabels: {tier: prod}}}
      mutate:
        patchStrategicMerge:
          metadata:
            labels: {team: data, +(backup): "on"}
            annotations: {home: "{{ request.namespace }}"}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: mesh, namespace: shop}
spec:
  rules:
    - name: revision
      match:
        resources: {kinds: [Pod], operations: [CREATE]}
      mutate:
        patchesJson6902: |-
          - {op: add, path: /metadata/labels/istio.io~1rev, value: stable}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: AssignMetadata
metadata: {name: port}
spec:
  match:
    scope: Namespaced
    kinds: [{apiGroups: ["", apps], kinds: [Pod]}]
    excludedNamespaces: [kube-system]
  location: metadata.annotations."prometheus.io/port"
  parameters: {assign: {value: "9090"}}
