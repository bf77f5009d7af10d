# Labels the brokers in place, where a label given through Strimzi would roll them.
# The owner chain ends at the KafkaNodePool, so the Kafka is found through a label of the Pod.
apiVersion: podmark.dev/v1
kind: MetadataPolicy
metadata:
  name: broker-cost-center
  namespace: kafka
spec:
  target:
    owner: {kind: KafkaNodePool}
  derive:
    - label: cost-center
      from:
        - related: {kind: Kafka, nameFromLabel: strimzi.io/cluster, label: cost-center}
