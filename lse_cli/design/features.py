"""An *atom* is a numeric expression of the formula, and a *feature* a product of powers of atoms."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

from lse_cli.data.block import ExactBlock
from lse_cli.data.evaluate import LARGEST, Evaluator, Standardising
from lse_cli.exact.column import Exact
from lse_cli.exact.rational import ONE
from lse_cli.formula.tree import Node

Feature: TypeAlias = tuple[tuple[int, int], ...]  # pairs of an atom's position and its power
CONSTANT: Feature = ()

_SLICE_LIMBS = 7 << 19


def feature_of(powers: Iterable[tuple[int, int]]) -> Feature:
    total: dict[int, int] = {}
    for atom, power in powers:
        total[atom] = total.get(atom, 0) + power
    return tuple(sorted((atom, power) for atom, power in total.items() if power))


def slice_rows(features: Collection[Feature]) -> int:
    """How many rows to work on at a time, so that the limbs of these features take a few megabytes."""
    limbs = sum(4 * sum(power for _, power in feature) + 1 for feature in features)
    return min(max(_SLICE_LIMBS // limbs, 1024), 1 << 17)


class Features(Evaluator):
    """Their values in the rows of one block."""

    def __init__(self, block: ExactBlock, atoms: Sequence[Node], transforms: Mapping[Node, Standardising]) -> None:
        super().__init__(block, transforms)
        self._atoms = atoms
        self._features: dict[Feature, Exact] = {}

    def feature(self, feature: Feature) -> Exact:
        if feature not in self._features:
            self._features[feature] = self._multiply_out(feature)
        return self._features[feature]

    def _multiply_out(self, feature: Feature) -> Exact:
        if not feature:
            return Exact.constant(ONE, self.block.size)
        atom, power = feature[-1]
        rest = (*feature[:-1], (atom, power - 1)) if power > 1 else feature[:-1]
        if not rest:
            return self.value(self._atoms[atom])
        product = self.feature(rest) * self.feature(((atom, 1),))
        if product.magnitude() > LARGEST:
            raise OverflowError
        return product
