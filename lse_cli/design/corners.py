"""Sums for many interactions at once, as in (a + b + … + t)^2, where a table for each pair of terms would be too many.

A *corner* is a feature times the indicators of some levels, none of them its factor's first. As the first level's
indicator is 1 − Σ the others, the corners span every cell of every term block, and they are no more than the columns of
the model. They are multiplied as plain columns, which needs the levels, and so a second pass.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import TypeAlias

import numpy as np

from lse_cli.arrays import Flags, Ints
from lse_cli.core.gram import Gram, SpannedGram
from lse_cli.design.basis import Basis, TermBlock
from lse_cli.design.features import Feature
from lse_cli.exact.column import Exact
from lse_cli.exact.rational import ONE, Combination

_Levels: TypeAlias = tuple[tuple[str, int], ...]  # factors, in the plan's order, each with the id of a level

_SIGNS = ONE, -ONE


def _factor_sets(blocks: Sequence[TermBlock]) -> dict[tuple[tuple[str, ...], Feature], None]:
    """Each feature with every subset of the factors that it is crossed with."""
    return {
        (factors, feature): None
        for block in blocks
        for size in range(len(block.factors) + 1)
        for factors in combinations(block.factors, size)
        for feature in block.features
    }


def corner_count(blocks: Sequence[TermBlock], levels: Mapping[str, int]) -> int:
    return sum(math.prod(levels[name] - 1 for name in factors) for factors, _ in _factor_sets(blocks))


class Corners:
    def __init__(self, blocks: Sequence[TermBlock], levels: Mapping[str, int]) -> None:
        self._levels = levels
        self._positions: dict[tuple[_Levels, Feature], int] = {}
        for factors, feature in _factor_sets(blocks):
            for ids in product(*(range(1, levels[name]) for name in factors)):
                self._positions[tuple(zip(factors, ids)), feature] = len(self._positions)

    @property
    def features(self) -> list[Feature]:
        """That of each corner."""
        return [feature for _, feature in self._positions]

    def indicators(self, labels: Mapping[str, Ints], size: int) -> dict[_Levels, Flags]:
        found: dict[_Levels, Flags] = {(): np.ones(size, bool)}
        for levels, _ in self._positions:  # subsets come first
            if len(levels) == 1:
                found[levels] = labels[levels[0][0]] == levels[0][1]
            elif levels not in found:
                found[levels] = found[levels[:-1]] & found[levels[-1:]]
        return found

    def columns(self, features: Mapping[Feature, Exact], indicators: Mapping[_Levels, Flags]) -> list[Exact]:
        return [features[feature].where(indicators[levels]) for levels, feature in self._positions]

    def _expanded(self, cell: _Levels) -> Iterator[tuple[_Levels, int]]:
        """A cell's indicator as corners, each with how often its sign has turned."""
        choices = [
            [((name, level), 0)]
            if level
            else [(None, 0), *(((name, other), 1) for other in range(1, self._levels[name]))]
            for name, level in cell
        ]
        for chosen in product(*choices):
            yield tuple(pair for pair, _ in chosen if pair), sum(turns for _, turns in chosen)

    def gram_of(self, basis: Basis, corners: Gram) -> SpannedGram:
        """From the corners' cross-products to those of a basis that numbers every cell."""
        in_corners: list[Combination] = []
        homes = []
        for block in basis.blocks:
            for ids in product(*(basis.factors[name].ids.tolist() for name in block.factors)):
                terms = list(self._expanded(tuple(zip(block.factors, ids))))
                for feature in block.features:
                    in_corners.append({self._positions[own, feature]: _SIGNS[turns % 2] for own, turns in terms})
                    homes.append(self._positions[(), feature])
        # For an indicator d, (d·f)'(d·f) = (d·f)'f.
        squares = [
            sum(int(sign) * corners.integers[at, home] for at, sign in combination.items())
            for combination, home in zip(in_corners, homes)
        ]
        units = [corners.units[home] for home in homes]
        return SpannedGram(corners, in_corners, np.fromiter(squares, object), units, corners.rounding[homes])
