"""The effects α that minimise ‖√w·(z − Dα)‖, for the indicators D of the absorbed factors and several columns z."""

import math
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
LARGEST_ERROR = 1e-10  # is accepted, where rounding keeps the solve from its aim
_ROUNDING_OF_SUMS = 1e-14  # below this, a solve has nothing more to find

_MOST_REFINEMENTS = 8
_ROUNDER = 2.0**6  # a share of the total plus this is on a grid so coarse that all sums on it are exact


class NotConvergedError(ModelError):
    def __init__(self, stats: SufficientStats) -> None:
        cause = ", perhaps because the weights are so unequal" if stats.spec.weights else ""
        super().__init__(f"the absorbed effects did not converge{cause}. Write a factor as a term, before the bar.")


class _Solver:
    """Weights are taken as shares of their total, so that no product with them underflows."""

    def __init__(self, stats: SufficientStats, factors: list[AbsorbedFactor], total_weight: float) -> None:
        self._stats, self._factors, self._total_weight = stats, factors, total_weight
        self.connected: dict[tuple[int, int], int] = {}  # as in Absorbed
        self.level_weights: Floats | None = None

    def _shares(self, features: Features) -> Floats:
        weights = self._stats.spec.weights
        return (features.value(weights).doubles() if weights else np.ones(features.block.size)) / self._total_weight

    def _level_sums(self, values_of: Callable[[Features], tuple[Floats, list[Ints]]], width: int) -> list[Floats]:
        """For each factor, quantities × its ids. `values_of` gives quantities × rows, and each factor's ids."""

        def by_level(features: Features) -> list[GroupSums]:
            values, ids = values_of(features)
            return [GroupSums.of([own], values) for own in ids]

        totals: list[Floats] = [np.zeros((width, len(factor.counts))) for factor in self._factors]
        for parts in self._stats.scan(by_level, width):
            for part, total in zip(parts, totals):
                part.add_to(total)
        return totals


class OneFactor(_Solver):
    """Its effects are its levels' means."""

    def effects(self, remainder: Remainder, sizes: Floats) -> Effects:
        def weighted(features: Features) -> tuple[Floats, list[Ints]]:
            columns, ids = remainder((), features.block)
            shares = self._shares(features)
            return np.vstack([shares, columns * shares]), ids

        [sums] = self._level_sums(weighted, len(sizes) + 1)
        shares, means = sums[0], sums[1:]
        self.level_weights = shares * self._total_weight
        return [np.divide(means, shares, out=means, where=shares > 0)]


class SeveralFactors(_Solver):
    """By iterative refinement: the normal equations are solved roughly, and what that leaves of z is summed again from
    the rows. So it is the rows, and not the solver's own arithmetic, that say when α is right."""

    def __init__(self, stats: SufficientStats, factors: list[AbsorbedFactor], total_weight: float) -> None:
        super().__init__(stats, factors, total_weight)

        def by_combination(features: Features) -> GroupSums:
            return GroupSums.roughly([factor.ids(features.block) for factor in factors], self._shares(features)[None])

        combined = GroupSums.joined(stats.scan(by_combination))
        ids, [shares] = combined.keys, combined.sums

        def sets_of(pair: tuple[int, int]) -> int:
            one, other = pair
            return connected_sets(ids[one], ids[other], (factors[one].levels, factors[other].levels))

        pairs = list(combinations(range(len(factors)), 2))
        self.connected = dict(zip(pairs, ordered_map(sets_of, pairs, at_once=len(pairs) > 1), strict=True))
        self._equations = NormalEquations([len(factor.counts) for factor in factors], ids, shares)
        # An error in light rows hardly shows in a weighted length, so under weights the rows are also counted alike.
        self._ids = ids if stats.spec.weights else None
        self._enough = _ROUNDING_OF_SUMS * math.sqrt(shares.min() / shares.mean() if stats.spec.weights else 1)

    def effects(self, remainder: Remainder, sizes: Floats) -> Effects:
        """`sizes` are the columns' root mean squares. Each is solved for in units of its own."""
        effects: list[Floats] = [np.zeros((len(sizes), len(factor.counts))) for factor in self._factors]
        changes, errors = np.zeros((2, len(sizes)))
        is_poorly_connected = [False] * len(sizes)  # each column finds this out alone, so that timing cannot matter

        def correction(sums: list[Floats], column: int) -> Solved:
            solved = self._equations.solve([own[column] for own in sums], self._enough, is_poorly_connected[column])
            return solved._replace(length=max(solved.length, self._unweighted_length(solved.effects)))

        for refinement in range(_MOST_REFINEMENTS):
            solve = partial(correction, self._right_sides(partial(remainder, effects if refinement else ()), sizes))
            for column, solved in enumerate(ordered_map(solve, range(len(sizes)), at_once=True)):
                step(f"Absorbing {column + 1} of {len(sizes)}")
                for total, more in zip(effects, solved.effects):
                    total[column] += more * sizes[column]
                # If the changes are shrinking, the next would be to this one as this was to the last.
                rate = solved.length / changes[column] if solved.length < changes[column] else 1.0
                errors[column], changes[column] = max(solved.length * rate, solved.residual), solved.length
                is_poorly_connected[column] = solved.is_poorly_connected
            if (errors <= _AIM).all():
                break
        step("Computing")
        if not (errors <= LARGEST_ERROR).all():
            raise NotConvergedError(self._stats)
        return effects

    def _unweighted_length(self, effects: list[Floats]) -> float:
        if self._ids is None:
            return 0.0
        return math.sqrt(np.mean(np.square(sum(values.take(ids) for values, ids in zip(effects, self._ids)))))

    def _right_sides(self, left: Callable[[ExactBlock], tuple[Floats, list[Ints]]], sizes: Floats) -> list[Floats]:
        """D'Wz of each column. Under weights it is summed in two parts, lest heavy rows' rounding swamp light rows."""
        parts = 2 if self._stats.spec.weights else 1

        def weighted(features: Features) -> tuple[Floats, list[Ints]]:
            values, ids = left(features.block)
            values /= sizes[:, None]
            values *= self._shares(features)
            if parts == 1:
                return values, ids
            coarse = values + _ROUNDER - _ROUNDER
            return np.vstack([coarse, values - coarse]), ids

        totals = self._level_sums(weighted, parts * len(sizes))
        return [total.reshape(parts, len(sizes), -1).sum(axis=0) for total in totals]
