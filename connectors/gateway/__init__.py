"""The gateway: phone systems and programs connect to it, and it feeds an engine or Kafka."""

PORT = 8400
