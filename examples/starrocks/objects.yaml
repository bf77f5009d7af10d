# A StarRocksCluster, and the workloads that the operator makes for it.
apiVersion: v1
kind: Namespace
metadata:
  name: starrocks
---
apiVersion: starrocks.com/v1
kind: StarRocksCluster
metadata:
  name: analytics
  namespace: starrocks
spec:
  starRocksFeSpec: {image: "starrocks/fe-ubuntu:3.5.0", replicas: 1}
  starRocksFeProxySpec: {image: "nginx:1.24.0", replicas: 2}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: analytics-fe
  namespace: starrocks
  labels:
    app.kubernetes.io/component: fe
    app.starrocks.ownerreference/name: analytics
  ownerReferences:
    - {apiVersion: starrocks.com/v1, kind: StarRocksCluster, name: analytics, controller: true}
spec:
  replicas: 1
  serviceName: analytics-fe-search
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/component: fe
      app.starrocks.ownerreference/name: analytics-fe
  template:
    metadata:
      labels:
        app.kubernetes.io/component: fe
        app.starrocks.ownerreference/name: analytics-fe
    spec:
      containers:
        - {name: fe, image: "starrocks/fe-ubuntu:3.5.0"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: analytics-fe-proxy
  namespace: starrocks
  labels:
    app.kubernetes.io/component: fe-proxy
    app.starrocks.ownerreference/name: analytics
  ownerReferences:
    - {apiVersion: starrocks.com/v1, kind: StarRocksCluster, name: analytics, controller: true}
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: fe-proxy
      app.starrocks.ownerreference/name: analytics-fe-proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/component: fe-proxy
        app.starrocks.ownerreference/name: analytics-fe-proxy
    spec:
      containers:
        - {name: nginx, image: "nginx:1.24.0"}
