# A Kafka cluster with one node pool, and the StrimziPodSet and Pods that the operator makes for it.
apiVersion: v1
kind: Namespace
metadata:
  name: kafka
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: events
  namespace: kafka
  labels:
    cost-center: cc-1042
spec:
  kafka:
    listeners:
      - {name: plain, port: 9092, type: internal, tls: false}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: brokers
  namespace: kafka
  labels:
    strimzi.io/cluster: events
spec:
  replicas: 2
  roles: [broker, controller]
  storage: {type: ephemeral}
---
apiVersion: core.strimzi.io/v1
kind: StrimziPodSet
metadata:
  name: events-brokers
  namespace: kafka
  labels:
    strimzi.io/cluster: events
    strimzi.io/kind: Kafka
    strimzi.io/name: events-kafka
    strimzi.io/pool-name: brokers
  ownerReferences:
    - {apiVersion: kafka.strimzi.io/v1, kind: KafkaNodePool, name: brokers, controller: false}
spec:
  selector:
    matchLabels:
      strimzi.io/cluster: events
      strimzi.io/kind: Kafka
      strimzi.io/name: events-kafka
      strimzi.io/pool-name: brokers
  # The operator puts each Pod's whole manifest here.
  pods:
    - {apiVersion: v1, kind: Pod, metadata: {name: events-brokers-0}}
    - {apiVersion: v1, kind: Pod, metadata: {name: events-brokers-1}}
---
apiVersion: v1
kind: Pod
metadata:
  name: events-brokers-0
  namespace: kafka
  labels:
    strimzi.io/cluster: events
    strimzi.io/kind: Kafka
    strimzi.io/name: events-kafka
    strimzi.io/pool-name: brokers
  ownerReferences:
    - {apiVersion: core.strimzi.io/v1, kind: StrimziPodSet, name: events-brokers, controller: true}
spec:
  containers:
    - {name: kafka, image: "strimzi/kafka:latest-kafka-4.1.0"}
---
apiVersion: v1
kind: Pod
metadata:
  name: events-brokers-1
  namespace: kafka
  labels:
    strimzi.io/cluster: events
    strimzi.io/kind: Kafka
    strimzi.io/name: events-kafka
    strimzi.io/pool-name: brokers
  ownerReferences:
    - {apiVersion: core.strimzi.io/v1, kind: StrimziPodSet, name: events-brokers, controller: true}
spec:
  containers:
    - {name: kafka, image: "strimzi/kafka:latest-kafka-4.1.0"}
