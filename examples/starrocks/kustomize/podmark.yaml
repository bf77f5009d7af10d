# What `podmark import` makes of ../kyverno.yaml. The annotation has Kustomize run it through `podmark render`.
apiVersion: podmark.dev/v1
kind: ClusterMetadataPolicy
metadata:
  name: fe-proxy-scrape
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: podmark
        args: [render]
spec:
  target:
    kinds: [Pod]
    selector:
      matchLabels:
        app.kubernetes.io/component: fe-proxy
  annotations:
    prometheus.io/scrape: "true"
  onConflict: Skip
  when: Always
