"""Scores in the order of time, whatever the order of the rows, and Newey and West's meat of them."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.data.group_sums import sums_by
from lse_cli.design.features import Features
from lse_cli.executor import ordered_map
from lse_cli.model.base import Model
from lse_cli.model.meat import Scores
from lse_cli.model.rows import column_origin, uniform_hash
from lse_cli.spool import Buckets

_VALUES_A_PERIOD = 1 << 18  # so many are sorted in memory at once
_ROWS_A_SAMPLED_TIME = 256


def newey_west(chunks: Iterable[Floats], size: int, lags: int) -> Floats:
    """Σ (1 − |t − u| / (lags + 1)) · s(t)s(u)'. That weight counts the windows of lags + 1 times that hold both."""
    meat = np.zeros((size, size))
    recent: Floats = np.zeros((size, lags))

    def add(scores: Floats) -> Floats:
        padded = np.hstack([np.zeros((size, 1)), recent, scores])
        running = np.cumsum(padded, axis=1)
        windows = running[:, lags + 1 :] - running[:, : -lags - 1]
        meat[...] += windows @ windows.T
        return padded[:, padded.shape[1] - lags :]

    for scores in chunks:
        recent = add(scores)
    add(np.zeros((size, lags)))
    return meat / (lags + 1)


class Timeline:
    """The distinct values of a column of times. Rows that are out of order, or tied, are filed by period on disk."""

    def __init__(self, model: Model, column: str) -> None:
        self._model, self._column = model, column
        self._origin = column_origin(model, column)
        self._sampled_times: Floats | None = None  # to cut periods by, if they are needed
        self.count = model.n
        if not _is_ascending(model, self._times):
            self._sampled_times = np.unique(np.concatenate(list(model.stats.scan(self._some_times))))
            self.count = sum(chunk.shape[1] for chunk in self.totals(lambda rows: np.empty((0, rows.size)), 0))

    def _times(self, features: Features) -> Floats:
        return features.block.numbers[self._column].sort_keys(self._origin)

    def _some_times(self, features: Features) -> Floats:
        return self._times(features)[uniform_hash(features.block.rows) * _ROWS_A_SAMPLED_TIME < 1]

    @property
    def has_ties(self) -> bool:
        return self.count < self._model.n

    def totals(self, scores: Scores, size: int) -> Iterator[Floats]:
        """Quantities × times, a chunk at a time and in order. The scores of rows that share a time are added up."""
        model, width = self._model, size + self._model.rank
        if self._sampled_times is None:
            yield from model.scan(scores, width)
            return
        stride = max(1, _VALUES_A_PERIOD // (size + 1) // _ROWS_A_SAMPLED_TIME)
        starts = self._sampled_times[stride::stride]  # of each period after the first, so that none is empty
        periods = Buckets()
        for records in model.scan(lambda rows: _by_time(self._times(rows.features), scores(rows)), width):
            periods.add(np.searchsorted(starts, records[:, 0], "right"), records)

        def total(period: int) -> Floats:
            summed: Floats = np.empty((0, size + 1))
            for records in periods.chunks(period):
                records = np.concatenate([summed, records])
                summed = _by_time(records[:, 0], records[:, 1:].T)
            return summed[:, 1:].T

        yield from ordered_map(total, range(len(starts) + 1))

    def meat(self, scores: Scores, size: int, lags: int) -> Floats:
        return newey_west(self.totals(scores, size), size, lags)


def _by_time(times: Floats, values: Floats) -> Floats:
    """From quantities × rows to a record for each distinct time, in order: the time, and then the sums."""
    distinct, ids = np.unique(times, return_inverse=True)
    return np.column_stack([distinct, sums_by(ids, values, len(distinct)).T])


def _is_ascending(model: Model, keys: Callable[[Features], Floats]) -> bool:
    def ends(features: Features) -> tuple[float, float, bool]:
        times = keys(features)
        return times[0], times[-1], bool((times[1:] > times[:-1]).all())

    latest = -np.inf
    for first, last, is_ascending in model.stats.scan(ends):
        if first <= latest or not is_ascending:
            return False
        latest = last
    return True
