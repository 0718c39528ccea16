"""The user's own estimator, from --rival FILE: a row for each data row, a column of weights on Y for each term."""

from threading import Lock

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.errors import InputError, suggestion
from lse_cli.formula.linear import squeezed
from lse_cli.model.general import Model
from lse_cli.reader.files import Files
from lse_cli.reader.options import ReadOptions
from lse_cli.reader.plan import Roles
from lse_cli.spool import Buckets

_ROWS_A_KEY = 1 << 13


class RivalFile:
    def __init__(self, path: str, model: Model, terms: list[str]) -> None:
        files = Files([path], ReadOptions(), ())
        names = [name for name in files.header.names if name]
        known = {squeezed(term): index for index, term in enumerate(terms)}
        for name in names:
            if squeezed(name) not in known:
                raise InputError(
                    f"{files.name}: '{name}' is not a coefficient that can be estimated. "
                    f"{suggestion(name, terms, 'terms')}"
                )
        self.terms = [known[squeezed(name)] for name in names]
        self._buckets, self._lock = Buckets(), Lock()
        size = weighted = 0
        for batch in files.read(Roles(numbers=tuple(names)), lambda batch: batch):
            weights = np.nan_to_num(batch.numbers)
            self._buckets.add(np.arange(size, size + batch.size) // _ROWS_A_KEY, weights.T)
            size, weighted = size + batch.size, weighted + int(weights.any(axis=0).sum())
        if size != model.sample.rows_read:
            raise InputError(
                f"{files.name} has {size:,} rows and the data have {model.sample.rows_read:,}. It needs one for each."
            )
        if weighted != sum(
            model.sample.scan(lambda evaluator: int(self.weights(evaluator.frame.rows).any(axis=0).sum()))
        ):
            raise InputError(f"{files.name} puts weight on a row that is left out of the fit. Make that weight 0.")

    def weights(self, rows: Ints) -> Floats:
        """Terms × rows, for ascending rows of the input."""
        first = int(rows[0]) // _ROWS_A_KEY
        with self._lock:
            records = self._buckets.fetch(first, int(rows[-1]) // _ROWS_A_KEY + 1)
        return records[rows - first * _ROWS_A_KEY].T
