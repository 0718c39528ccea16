"""BLAS is held to one thread while any run lasts, because it sums in another order on more."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock
from typing import Any

_SET_ON_IMPORT = "KMP_DUPLICATE_LIB_OK"  # by threadpoolctl, in an environment that is our caller's
_TURN = RLock()


@cache  # finding the libraries takes a few milliseconds
def _controller() -> Any:
    was_set = _SET_ON_IMPORT in os.environ
    from threadpoolctl import ThreadpoolController

    controller = ThreadpoolController()
    if not was_set:
        os.environ.pop(_SET_ON_IMPORT, None)
    return controller


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, and only the thread that set it can lift it. So runs take turns."""
    with _TURN, _controller().limit(limits=1, user_api="blas"):
        yield
