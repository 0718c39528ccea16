"""The user's own estimator: a file with a row for each data row, and a column of weights on y for each term."""

from collections.abc import Iterator
from threading import Lock

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import Block
from lse_cli.data.open import open_source
from lse_cli.data.options import ReadOptions
from lse_cli.data.source import Columns
from lse_cli.errors import InputError, suggestion
from lse_cli.executor import Threads
from lse_cli.formula.linear import squeezed
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows
from lse_cli.spool import Buckets

_ROWS_A_KEY = 1 << 13


class RivalFile:
    def __init__(self, path: str, model: LinearModel, terms: list[str]) -> None:
        source = open_source([path], ReadOptions(), ())
        names, known = list(source.columns), {squeezed(term): index for index, term in enumerate(terms)}
        for name in names:
            if squeezed(name) not in known:
                hint = suggestion(name, terms, "terms")
                raise InputError(f"{source.name}: '{name}' is not a coefficient that can be estimated. {hint}")
        self.terms = [known[squeezed(name)] for name in names]
        self._lock = Lock()

        def weights_of(block: Block) -> Floats:
            return np.asarray(block.numbers[names], np.float64)

        (self._buckets, weighted), reading = source.read(Columns(tuple(names)), weights_of, _filed, Threads())
        rows = model.stats.counts.in_data + model.stats.counts.filtered
        if reading.size != rows:
            raise InputError(
                f"{source.name} has {reading.size:,} rows and the data have {rows:,}. It needs one for each."
            )

        def weighted_in_fit(rows: FittedRows) -> int:
            weights = self.weights(rows.block.rows)
            if np.isnan(weights).any():
                row, column = np.argwhere(np.isnan(weights.T))[0]
                raise InputError(
                    f"{source.name} has no weight for '{names[column]}' in row {rows.block.rows[row] + 1:,}, "
                    "which is in the fit. Write 0 if that is meant."
                )
            return int(weights.any(axis=0).sum())

        if weighted != sum(model.scan(weighted_in_fit)):
            raise InputError(f"{source.name} puts weight on a row that is left out of the fit. Make that weight 0.")

    def weights(self, rows: Ints) -> Floats:
        """Terms × rows, for ascending rows of the input."""
        first = int(rows[0]) // _ROWS_A_KEY
        with self._lock:
            records = self._buckets.fetch(first, int(rows[-1]) // _ROWS_A_KEY + 1)
        return records[rows - first * _ROWS_A_KEY].T


def _filed(blocks: Iterator[tuple[int, Floats]]) -> tuple[Buckets, int]:
    """The weights, and the number of rows that have some. A gap is none."""
    buckets, size, weighted = Buckets(), 0, 0
    for _, weights in blocks:
        buckets.add(np.arange(size, size + len(weights)) // _ROWS_A_KEY, weights)
        size, weighted = size + len(weights), weighted + int(np.nan_to_num(weights).any(axis=1).sum())
    return buckets, weighted
