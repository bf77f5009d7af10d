apiVersion: apps/v1
kind: Deployment
metadata:
  name: "{{ .Release.Name }}-fe-proxy"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: fe-proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/component: fe-proxy
    spec:
      containers:
        - {name: nginx, image: "nginx:1.24.0"}
