"""What the command line can do about start-up, since the process is its own."""

import sys
from importlib import import_module


def import_pandas_alone() -> None:
    """pandas loads pyarrow if it can, which costs a tenth of a small run and 35 MB. Only Parquet and Arrow need it."""
    if "pandas" in sys.modules or "pyarrow" in sys.modules:
        return
    sys.modules["pyarrow"] = None  # type: ignore[assignment]  # Python's own way to say that an import is to fail
    try:
        import_module("pandas")
    finally:
        del sys.modules["pyarrow"]
