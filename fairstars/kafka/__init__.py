"""The client's side of Kafka, on kafka-python."""
