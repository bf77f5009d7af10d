apiVersion: v1
kind: Namespace
metadata: { name: shop, labels: { team: retail } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: web, namespace: shop, labels: { team: payments } }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec: { containers: [{ name: main, image: web }] }
---
apiVersion: v1
kind: PodList
items:
  - metadata:
      name: web-0
      namespace: shop
      labels: { app: web }
      ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: web, controller: true }]
  - metadata:
      name: web-1
      namespace: shop
      labels: { app: web, track: canary }
      ownerReferences: [{ apiVersion: apps/v1, kind: StatefulSet, name: web, controller: true }]
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: report, namespace: shop }
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: main
              image: report
              env: [{ name: TEAM, valueFrom: { fieldRef: { fieldPath: "metadata.labels['team']" } } }]
---
apiVersion: v1
kind: Service
metadata: { name: web, namespace: shop }
spec:
  selector: { app: web, track: stable }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: ledger, namespace: bank }
spec:
  podSelector: {}
  ingress:
    - from:
        - namespaceSelector: { matchLabels: { team: retail } }
          podSelector: { matchLabels: { team: payments } }
