"""Nearly the inverse of D'WD for two factors: an approximate Cholesky factor of their graph, by `within`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lse_cli.arrays import Floats


class PairInverse:
    def __init__(self, table: Any) -> None:
        """`table` is sparse, and has the Σw of each pair of levels."""
        import within

        cells = table.tocoo()
        occurs = [np.bincount(ids, minlength=size) > 0 for ids, size in zip(cells.coords, cells.shape)]
        without_gaps = np.array([(np.cumsum(own) - 1)[ids] for own, ids in zip(occurs, cells.coords)], np.uint32)
        with _one_rayon_thread():
            solver = within.Solver(without_gaps.T, cells.data, within.PreconditionerConfig.Additive())
        self._inverse: Any = solver.preconditioner
        self._occurs = np.concatenate(occurs)

    def times(self, first: Floats, second: Floats) -> list[Floats]:
        """From values for each factor's ids, to the same."""
        values = np.concatenate([first, second])
        values[self._occurs] = self._inverse.apply(values[self._occurs])
        return np.split(values, [len(first)])


@contextmanager
def _one_rayon_thread() -> Iterator[None]:
    """The library's last digits move with its own threads, and this variable is its only control of them.

    It is read once, when the library is first used in the process.
    """
    name = "RAYON_NUM_THREADS"
    before = os.environ.get(name)
    os.environ[name] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
