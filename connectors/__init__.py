"""Everything that touches the outside: the command line, files, Kafka and downloads."""
