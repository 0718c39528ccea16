"""matplotlib fails at import if MPLBACKEND names a backend that it cannot find, as a notebook's shell often does."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def backend_set_aside() -> Iterator[None]:
    """Import matplotlib within this. lse draws without a backend; a caller's own plots still get theirs."""
    if "matplotlib" in sys.modules or not os.environ.get("MPLBACKEND"):
        yield
        return
    backend = os.environ.pop("MPLBACKEND")
    try:
        yield
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        sys.modules["matplotlib"].rcParams["backend"] = backend
