"""Files that another process may be reading or writing too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which becomes `path` only once it is whole."""
    yield (partial := path.with_suffix(f".{os.getpid()}.part"))
    partial.replace(path)
