"""The worker's Kafka clients, on confluent-kafka, and the Schema Registry."""
