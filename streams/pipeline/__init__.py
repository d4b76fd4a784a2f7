"""A batch's path from Kafka to Redis and back, which workers and replays share."""
