"""The meat of a sandwich covariance: Σss' over scores s that are summed by row, by cluster, or along time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import combinations
from typing import TypeAlias

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.data.group_sums import GroupSums, sums_by, total_by_id
from lse_cli.design.features import Features
from lse_cli.exact.column import WHOLE, Exact
from lse_cli.exact.rational import ZERO
from lse_cli.formula.terms import Crossed
from lse_cli.model.base import Model
from lse_cli.model.rows import FittedRows
from lse_cli.spool import Buckets

Scores: TypeAlias = Callable[[FittedRows], Floats]  # quantities × rows

_VALUES_A_CHUNK = 1 << 19
_MANY_TIMES = 1 << 22


def meat_of_rows(model: Model, scores: Scores, size: int) -> Floats:
    def squares(rows: FittedRows) -> Floats:
        values = scores(rows)
        return values @ values.T

    return sum(model.scan(squares, size + model.rank), np.zeros((size, size)))


def cluster_totals(model: Model, columns: Crossed, scores: Scores, size: int) -> Floats:
    """Quantities × clusters. With one column, a cluster's place is its id."""

    def by_cluster(rows: FittedRows) -> GroupSums:
        return GroupSums.of([rows.block.labels[name] for name in columns], scores(rows))

    parts = model.scan(by_cluster, size + model.rank)
    if len(columns) == 1:
        return total_by_id(parts, size, len(model.stats.levels[columns[0]]))
    return GroupSums.total(parts).sums


def cluster_count(model: Model, columns: Crossed) -> int:
    if len(columns) == 1:
        return int(np.count_nonzero(model.stats.levels[columns[0]].counts))
    return len(cluster_totals(model, columns, lambda rows: np.zeros((1, rows.size)), 1).T)


def meat_of_clusters(model: Model, factors: tuple[Crossed, ...], scores: Scores, size: int) -> Floats:
    """A pair of rows counts once if it shares any cluster: M(a) + M(b) − M(a:b), and so on."""
    meat = np.zeros((size, size))
    for count in range(1, len(factors) + 1):
        for chosen in combinations(factors, count):
            totals = cluster_totals(model, tuple(dict.fromkeys(sum(chosen, ()))), scores, size)
            meat += (-1) ** (count + 1) * (totals @ totals.T)
    return meat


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


def sort_origin(model: Model, values: Callable[[Features], Exact], is_date: bool = False) -> Fraction:
    """What to take off some values so that doubles tell them apart: the nearest to zero, if they are long or dates."""

    def nearest_zero(features: Features) -> Fraction:
        column = values(features)
        return column.at(int(np.abs(column.rough_doubles()).argmin()))

    nearest = model.stats.scan(nearest_zero)
    if abs(first := next(nearest)) <= WHOLE and not is_date:
        return ZERO
    origin = min([first, *nearest], key=abs)
    return origin if abs(origin) > WHOLE or is_date else ZERO


def column_origin(model: Model, column: str) -> Fraction:
    return sort_origin(model, lambda features: features.block.numbers[column], column in model.stats.dates)


class Timeline:
    """The distinct values of a column of times. Rows that are already in order, without ties, cost no memory."""

    def __init__(self, model: Model, column: str) -> None:
        self._model = model
        origin = column_origin(model, column)

        def keys(features: Features) -> Floats:
            return features.block.numbers[column].sort_keys(origin)

        self._keys = keys
        self._times = None if _is_ascending(model, keys) else _distinct(model.stats.scan(lambda f: np.unique(keys(f))))
        self.count = model.n if self._times is None else len(self._times)

    @property
    def has_ties(self) -> bool:
        return self.count < self._model.n

    def totals(self, scores: Scores, size: int) -> Iterator[Floats]:
        """Quantities × times, a chunk at a time and in order. The scores of rows that share a time are added up."""
        model, times, keys = self._model, self._times, self._keys
        if times is None:
            yield from model.scan(scores, size + model.rank)
            return

        def by_time(rows: FittedRows) -> GroupSums:
            own, ids = np.unique(keys(rows.features), return_inverse=True)
            return GroupSums([np.searchsorted(times, own)], sums_by(ids, scores(rows), len(own)))

        step = max(256, _VALUES_A_CHUNK // (size + 1))
        buckets = Buckets()
        for part in model.scan(by_time, size + model.rank):
            chunk, place = np.divmod(part.keys[0], step)
            buckets.add(chunk, np.column_stack([place, part.sums.T]))
        for chunk_index, start in enumerate(range(0, self.count, step)):
            count = min(step, self.count - start)
            records = buckets.chunks(chunk_index)
            yield sum((sums_by(r[:, 0].astype(np.intp), r[:, 1:].T, count) for r in records), np.zeros((size, count)))

    def meat(self, scores: Scores, size: int, lags: int) -> Floats:
        return newey_west(self.totals(scores, size), size, lags)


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


def _distinct(parts: Iterable[Floats]) -> Floats:
    waiting: list[Floats] = []
    limit = _MANY_TIMES
    for part in parts:
        waiting.append(part)
        if sum(map(len, waiting)) > limit:
            waiting = [_merged(waiting)]
            limit = max(limit, 2 * len(waiting[0]))
    return _merged(waiting)


def _merged(parts: list[Floats]) -> Floats:
    """Like np.unique, but it empties `parts` and sorts in place, and so holds the values at most twice."""
    values = np.concatenate(parts)
    parts.clear()
    values.sort()
    is_new = np.append(True, values[1:] != values[:-1])
    return values if is_new.all() else values[is_new]
