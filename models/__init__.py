"""How a bundle is made and judged: networks, corpora, training, export and metrics."""
