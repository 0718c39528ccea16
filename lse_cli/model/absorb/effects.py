"""The effects α that minimise ‖√w·(z − Dα)‖, for the indicators D of the absorbed factors and several columns z."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import ExactBlock
from lse_cli.data.group_sums import GroupSums
from lse_cli.design.features import Features
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import ModelError
from lse_cli.executor import ordered_map
from lse_cli.model.absorb.factors import AbsorbedFactor, connected_sets
from lse_cli.model.absorb.normal_equations import NormalEquations, Solved
from lse_cli.progress import step

Effects: TypeAlias = Sequence[Floats]  # for each factor, columns × its ids
# Z − Dα in a block, as columns × rows; and each factor's ids in it. Without effects it is Z.
Remainder: TypeAlias = Callable[[Effects, ExactBlock], tuple[Floats, list[Ints]]]

# Errors in Dα, relative to the column.
_AIM = 1e-13
_ROUNDING_OF_SUMS = 1e-14  # below this, a solve has nothing more to find

_MOST_REFINEMENTS = 8


class OneFactor:
    """Its effects are its levels' means."""

    error = _AIM

    def __init__(self, stats: SufficientStats, factors: list[AbsorbedFactor]) -> None:
        self._stats, self._factors = stats, factors
        self.connected: dict[tuple[int, int], int] = {}
        self.level_weights: Floats | None = None

    def effects(self, remainder: Remainder, sizes: Floats) -> Effects:
        def with_ones(block: ExactBlock) -> tuple[Floats, list[Ints]]:
            columns, ids = remainder((), block)
            return np.vstack([np.ones(block.size), columns]), ids

        [sums] = _level_sums(self._stats, self._factors, with_ones, len(sizes) + 1)
        self.level_weights, means = sums[0], sums[1:]
        return [np.divide(means, self.level_weights, out=means, where=self.level_weights > 0)]


class SeveralFactors:
    """By iterative refinement: the normal equations are solved roughly, and what that leaves of z is summed again from
    the rows. So it is the rows, and not the solver's own arithmetic, that say when α is right."""

    error = 1e-10  # the most that is accepted, where rounding keeps the solve from its aim
    level_weights = None

    def __init__(self, stats: SufficientStats, factors: list[AbsorbedFactor]) -> None:
        def by_combination(features: Features) -> GroupSums:
            ids = [factor.ids(features.block) for factor in factors]
            return GroupSums.roughly(ids, _weighted(stats, features, np.ones((1, features.block.size))))

        self._stats, self._factors = stats, factors
        combined = GroupSums.joined(stats.scan(by_combination))
        ids, [weights] = combined.keys, combined.sums
        pairs = list(combinations(range(len(factors)), 2))
        sets = ordered_map(lambda pair: connected_sets(ids[pair[0]], ids[pair[1]]), pairs, at_once=len(pairs) > 1)
        self.connected = dict(zip(pairs, sets, strict=True))
        self._total_weight = weights.sum()
        weights /= self._total_weight
        self._equations = NormalEquations([len(factor.counts) for factor in factors], ids, weights)

    def effects(self, remainder: Remainder, sizes: Floats) -> Effects:
        """`sizes` are the columns' root mean squares. Each is solved for in units of its own."""
        effects: list[Floats] = [np.zeros((len(sizes), len(factor.counts))) for factor in self._factors]
        changes, errors = np.full((2, len(sizes)), np.nan)
        is_poorly_connected = [False] * len(sizes)  # each column finds this out alone, so that timing cannot matter

        def correction(sums: list[Floats], column: int) -> Solved:
            scaled = [own[column] / self._total_weight / sizes[column] for own in sums]
            return self._equations.solve(scaled, _ROUNDING_OF_SUMS, is_poorly_connected[column])

        for refinement in range(_MOST_REFINEMENTS):
            left = partial(remainder, effects if refinement else ())
            solve = partial(correction, _level_sums(self._stats, self._factors, left, len(sizes)))
            for column, solved in enumerate(ordered_map(solve, range(len(sizes)), at_once=True)):
                step(f"Absorbing {column + 1} of {len(sizes)}")
                for total, more in zip(effects, solved.effects):
                    total[column] += more * sizes[column]
                # The next change would be to this one as this was to the last.
                rate = solved.length / changes[column] if solved.length < changes[column] else 1.0
                errors[column], changes[column] = max(solved.length * rate, solved.residual), solved.length
                is_poorly_connected[column] = solved.is_poorly_connected
            if (errors <= _AIM).all():
                break
        step("Computing")
        if not (errors <= self.error).all():
            raise ModelError("the absorbed effects did not converge. Absorb fewer factors.")
        return effects


def _weighted(stats: SufficientStats, features: Features, values: Floats) -> Floats:
    return values * features.value(stats.spec.weights).doubles() if stats.spec.weights else values


def _level_sums(
    stats: SufficientStats,
    factors: list[AbsorbedFactor],
    columns_of: Callable[[ExactBlock], tuple[Floats, list[Ints]]],
    width: int,
) -> list[Floats]:
    """D'WZ: for each factor, columns × its ids."""

    def by_level(features: Features) -> list[GroupSums]:
        columns, ids = columns_of(features.block)
        weighted = _weighted(stats, features, columns)
        return [GroupSums.of([own], weighted) for own in ids]

    totals: list[Floats] = [np.zeros((width, len(factor.counts))) for factor in factors]
    for parts in stats.scan(by_level, width):
        for part, total in zip(parts, totals):
            part.add_to(total)
    return totals
