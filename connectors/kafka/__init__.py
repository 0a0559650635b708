"""Kafka. To follow an event through a worker, read `worker`, `lane`, and then the engine."""
