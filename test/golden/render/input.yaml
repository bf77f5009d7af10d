---
# Source: shop/templates/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {team: 'payments'}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels:
        app: web   # the selector's
        tier: 'front'  # replaced

    # The containers.
    spec:
      containers: [{name: main, image: "web:1"}]
--- # labels borrowed from the selector
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector:
    matchLabels: &db
      app: db
  template:
    metadata:
      labels: *db
      annotations:
    spec:
      containers: [{name: main, image: "db:1"}]
--- # labels lent to the selector
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    metadata:
      labels: &agent {app: agent}
      annotations: {prometheus.io/scrape: "false"}
    spec:
      containers: [{name: main, image: "agent:1"}]
  selector: {matchLabels: *agent}
...
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: 0 1 * * *
  jobTemplate:
    spec:
      template:
        spec:
          containers: [{name: main, image: "report:1"}]
---
# Nothing but a comment.
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: migrate-, namespace: elsewhere}
spec:
  template: {metadata: {}, spec: {containers: [{name: main, image: "migrate:1"}]}}
---
{
  "apiVersion": "v1",
  "kind": "List",
  "items": [
    {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}},
    {
      "apiVersion": "v1",
      "kind": "Pod",
      "metadata": {
        "name": "debug"
      }
    }
  ]
}
