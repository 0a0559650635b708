"""Everything that touches the outside: the command line, files, Kafka and downloads."""

import os

# Read when numpy is imported. Its threads would spin after each small product, doubling the load.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
