"""The absorbed factors: their levels, the degrees of freedom that they cost, and whether clusters hold them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import ExactBlock
from lse_cli.data.group_sums import GroupSums
from lse_cli.data.levels import Crossing
from lse_cli.design.features import Features
from lse_cli.design.stats import SufficientStats
from lse_cli.formula.terms import Crossed
from lse_cli.formula.tree import Node
from lse_cli.model.rows import FittedRows

if TYPE_CHECKING:
    from lse_cli.model.base import Model

_FEW_EDGES = 200_000


@dataclass(frozen=True, eq=False)
class AbsorbedFactor:
    columns: Crossed
    crossing: Crossing
    counts: Ints  # the rows of each id

    @staticmethod
    def of(stats: SufficientStats, columns: Crossed) -> AbsorbedFactor:
        crossing = Crossing(len(columns))
        if len(columns) == 1:
            return AbsorbedFactor(columns, crossing, stats.levels[columns[0]].counts)

        def by_level(features: Features) -> GroupSums:
            return GroupSums.counts([features.block.labels[name] for name in columns])

        levels = GroupSums.total(stats.scan(by_level))
        ids = crossing.ids(levels.keys, adds_new=True)
        return AbsorbedFactor(columns, crossing, np.bincount(ids, levels.sums[0]).astype(np.int64))

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def levels(self) -> int:
        return int(np.count_nonzero(self.counts))

    def ids(self, block: ExactBlock) -> Ints:
        return self.crossing.ids([block.labels[name] for name in self.columns])


def connected_sets(one: Ints, other: Ints, levels: tuple[int, int]) -> int:
    """Of the graph that has an edge between the two levels of each row. `levels` is how many each factor has."""
    if levels[0] < levels[1]:
        one, other = other, one
    # Mostly the first edges alone reach and connect all the levels of the smaller factor.
    if len(one) > _FEW_EDGES and _sets_and_reach(one[:_FEW_EDGES], other[:_FEW_EDGES]) == (1, min(levels)):
        return 1
    return _sets_and_reach(one, other)[0]


def _sets_and_reach(one: Ints, other: Ints) -> tuple[int, int]:
    """The connected sets, and the levels of the smaller factor, `other`, that are in them."""
    # Each level of the larger factor only ties together those of the smaller that it occurs with.
    some_partner = np.empty(one.max() + 1, other.dtype)
    some_partner[one] = other
    starts, ends = some_partner[one], other
    roots = np.arange(other.max() + 1, dtype=other.dtype)  # with two types, minimum.at is far slower
    while (is_apart := starts != ends).any():
        starts, ends = starts[is_apart], ends[is_apart]
        np.minimum.at(roots, np.maximum(starts, ends), np.minimum(starts, ends))
        while (roots != (higher := roots[roots])).any():
            roots = higher
        starts, ends = roots[starts], roots[ends]
    reached = roots[np.bincount(other) > 0]
    return len(np.unique(reached)), len(reached)


@dataclass(frozen=True, eq=False)
class Absorbed:
    factors: list[AbsorbedFactor]
    connected: Mapping[tuple[int, int], int]  # the connected sets of each pair of factors, the earlier first
    singletons: int  # the rows that were left out
    response: Node
    tss: Fraction  # of the response itself, about its mean
    explain_response: bool
    empty_columns: set[int]  # those that were zero before anything was taken out
    level_weights: Floats | None  # Σw in each level, if there is only one factor
    stats: SufficientStats  # of the columns before anything was taken out

    def costs(self, chosen: Sequence[int]) -> list[int]:
        """The first factor costs its levels; a later one, those less the most sets that it forms with an earlier."""
        return [
            self.factors[index].levels - max((self.connected[earlier, index] for earlier in chosen[:at]), default=0)
            for at, index in enumerate(chosen)
        ]

    @property
    def df(self) -> int:
        return sum(self.costs(range(len(self.factors))))

    def are_nested(self, model: Model, clusters: Sequence[Crossed]) -> list[bool]:
        """For each factor, whether each of its levels lies in one cluster of some factor of `clusters`."""
        return [
            any(all(model.once(is_nested_in, factor, column) for column in cluster) for cluster in clusters)
            for factor in self.factors
        ]

    def df_outside(self, model: Model, clusters: Sequence[Crossed]) -> int:
        """Effects nested in the clusters are already paid for by counting clusters and not rows."""
        others = [index for index, is_nested in enumerate(self.are_nested(model, clusters)) if not is_nested]
        return sum(self.costs(others)) or 1

    def leverage(self, rows: FittedRows) -> Floats:
        """What the effects add to each row's; NaN with several factors."""
        if self.level_weights is None:
            return np.full(rows.size, np.nan)
        share: Floats = rows.weights() / self.level_weights[self.factors[0].ids(rows.block)]
        return share


def is_nested_in(model: Model, factor: AbsorbedFactor, column: str) -> bool:
    if column in factor.columns:
        return True
    if factor.levels < np.count_nonzero(model.stats.levels[column].counts):
        return False

    def pairs(features: Features) -> list[Ints]:
        block = features.block
        return GroupSums.of([factor.ids(block), block.labels[column]], np.empty((0, block.size))).keys

    cluster_of = np.full(len(factor.counts), -1)
    for levels, clusters in model.stats.scan(pairs):
        is_new = cluster_of[levels] < 0
        cluster_of[levels[is_new]] = clusters[is_new]
        if (cluster_of[levels] != clusters).any():
            return False
    return True
