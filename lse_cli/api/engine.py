"""What surrounds every run: its threads, its source and its plain errors. All is undone afterwards."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lse_cli.api.blas import one_blas_thread
from lse_cli.api.options import TOO_DEEP, Options, require
from lse_cli.arrays import strict_arithmetic
from lse_cli.data.frame import DataFrame
from lse_cli.data.open import open_source
from lse_cli.data.options import ReadOptions
from lse_cli.data.source import Source
from lse_cli.errors import InputError, UsageError
from lse_cli.executor import thread_count
from lse_cli.progress import watched


@contextmanager
def engine(options: Options) -> Iterator[None]:
    with thread_count(options.threads), one_blas_thread(), strict_arithmetic():
        try:
            yield
        except (OverflowError, FloatingPointError):
            message = "a result is too large or too small for a double. Rescale the columns, as in I(x / 1e100)."
            raise InputError(message) from None
        except RecursionError:
            raise UsageError(TOO_DEEP) from None


def paths_of(data: Any) -> list[str] | None:
    """None for a DataFrame."""
    if isinstance(data, DataFrame):
        require(len(data.columns), "the DataFrame has no columns.")
        return None
    paths = list(data) if isinstance(data, list | tuple) else [data]
    is_paths = paths and all(isinstance(path, str | os.PathLike) for path in paths)
    require(is_paths, f"the data must be one pandas DataFrame, a path or a list of paths, not {type(data).__name__}.")
    require(not any("\0" in os.fspath(path) for path in paths), "a path cannot hold a NUL character.")
    require(paths.count("-") < 2, "standard input can be read only once.")
    return list(map(os.fspath, paths))


def opened(data: Any, reading: ReadOptions, wanted: Sequence[str], **settings: bool) -> Source:
    """`settings` are those of `open_source`."""
    source = open_source(paths_of(data) or data, reading, wanted, **settings)
    if progress := watched.get():
        progress.bytes_read = lambda: source.progress
    return source
