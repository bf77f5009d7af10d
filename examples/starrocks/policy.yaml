# The chart has no value for annotations on the FE proxy. This sets one on the proxy's Pods and no others.
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata:
  name: fe-proxy-scrape
  namespace: starrocks
spec:
  target:
    owner: {kind: StarRocksCluster, name: analytics}
    selector:
      matchLabels:
        app.kubernetes.io/component: fe-proxy
  annotations:
    prometheus.io/scrape: "true"
