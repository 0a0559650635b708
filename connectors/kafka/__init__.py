"""Kafka. To follow an event through a worker, read `worker`, `lane`, `merge`, `backlog`."""
