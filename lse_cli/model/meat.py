"""The meat of a sandwich covariance: Σss' over scores s that are summed by row or by cluster."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import TypeAlias

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.data.group_sums import GroupSums, total_by_id
from lse_cli.formula.terms import Crossed
from lse_cli.model.base import Model
from lse_cli.model.rows import FittedRows

Scores: TypeAlias = Callable[[FittedRows], Floats]  # quantities × rows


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
