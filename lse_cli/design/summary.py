"""All that one read keeps of the rows: exact sums. A block's sums depend on that block alone, and sums only add."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.core.gram import Gram
from lse_cli.design.basis import Basis, Factor, flat_cells
from lse_cli.design.evaluate import Evaluator, Monomial, Standardising
from lse_cli.design.frame import Frame
from lse_cli.design.layout import Layout
from lse_cli.exact.indicators import indicator_products
from lse_cli.exact.rational import ONE, common_unit
from lse_cli.exact.sums import CrossSums, Products, cross_products
from lse_cli.formula.tree import Node

_MANY_FACTORS = 12
_POOL = "pool", 0, 0


@dataclass(frozen=True)
class _Table:
    """Left features times right features, summed in each cell of some factors."""

    factors: tuple[str, ...]
    left: list[Monomial]
    right: list[Monomial]
    is_weighted: bool


def _pooled(layout: Layout) -> dict[int, str]:
    """The strata that are a factor and nothing more, if there are so many that their products are summed together."""
    plain = {
        at: each.factors[0] for at, each in enumerate(layout.strata) if len(each.factors) == 1 and each.features == [()]
    }
    return plain if len(plain) >= _MANY_FACTORS else {}


def _tables(layout: Layout, pooled: Collection[int]) -> dict[tuple[str, int, int], _Table]:
    tables = {}
    if layout.recipe.request.command != "anova1":
        for (first, one), (second, other) in combinations_with_replacement(enumerate(layout.strata), 2):
            if first in pooled and second in pooled:
                continue
            factors = tuple(sorted({*one.factors, *other.factors}, key=layout.factors.index))
            tables["strata", first, second] = _Table(factors, one.features, other.features, bool(layout.recipe.weights))
    if layout.recipe.request.is_anova:
        tables["cells", 0, 0] = _Table(tuple(layout.factors), [(), layout.response], [(), layout.response], False)
    for atom, degree in layout.learnt_degrees.items():
        powers: list[Monomial] = [(), *(((atom, power),) for power in range(1, degree + 1))]
        tables["powers", atom, 0] = _Table((), powers, powers, False)
    return tables


@dataclass
class BlockSums:
    products: dict[tuple[str, int, int], list[Products]]
    rounding: Floats  # for each atom, the length of its rounding and of the rows that have it
    weight_scales: list[Fraction] = field(default_factory=list)
    log_weights: float = 0.0

    def include(self, key: tuple[str, int, int], products: Products) -> None:
        if not any(earlier.absorb(products) for earlier in self.products[key]):
            self.products[key].append(products)


class Summary:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._pooled = _pooled(layout)
        self._tables = _tables(layout, self._pooled)
        self._features = {feature for table in self._tables.values() for feature in (*table.left, *table.right)}
        self._sums = {key: CrossSums(len(t.left), len(t.right), len(t.factors)) for key, t in self._tables.items()}
        self._sums[_POOL] = CrossSums(1, 1, 2)
        self._pool_ids: dict[tuple[str, int], int] = {}  # of each factor's levels
        self._rounding: Floats = np.zeros((2, len(layout.atoms)))
        self._weight_scales: set[Fraction] = set()
        self.log_weights = 0.0

    def of_block(self, frame: Frame, levels: Mapping[str, int], learnt: Mapping[Node, Standardising]) -> BlockSums:
        """The sums of one frame, whose labels count from 0 up to `levels`. It changes nothing: threads share it."""
        layout = self.layout
        block = BlockSums({key: [] for key in self._sums}, np.zeros_like(self._rounding))
        for part in frame.slices(layout.slice_rows):
            evaluator = Evaluator(part, layout.atoms, learnt)
            for atom in range(len(layout.atoms)):  # in the formula's order, so that the first fault is the one named
                if (column := evaluator.monomial(((atom, 1),))).rounding:
                    length = column.magnitude() * math.sqrt(part.size)
                    block.rounding[:, atom] = np.hypot(block.rounding[:, atom], (column.rounding * length, length))
            plain = {feature: evaluator.monomial(feature).limbs() for feature in self._features}
            weighted = plain
            if layout.recipe.weights:
                block.log_weights += float(np.log(evaluator.value(layout.recipe.weights).doubles()).sum())
                weights = evaluator.value(layout.recipe.weights).limbs()
                block.weight_scales.append(weights.scale)
                weighted = {
                    feature: weights * plain[feature] for stratum in layout.strata for feature in stratum.features
                }
            for key, table in self._tables.items():
                shape = tuple(levels[name] for name in table.factors)
                products = cross_products(
                    [(weighted if table.is_weighted else plain)[feature] for feature in table.left],
                    [plain[feature] for feature in table.right],
                    flat_cells([part.labels[name] for name in table.factors], shape) if shape else None,
                    shape,
                )
                block.include(key, products)
            if names := self._pooled.values():
                codes, sizes = [part.labels[name] for name in names], [levels[name] for name in names]
                block.include(_POOL, indicator_products(codes, sizes, weighted[()]))
        return block

    def add(self, block: BlockSums, ids: Mapping[str, Ints]) -> None:
        for key, table in self._tables.items():
            for products in block.products[key]:
                self._sums[key].add(products, [ids[name] for name in table.factors])
        for products in block.products[_POOL]:
            pool_ids = self._ids_in_pool(ids)
            self._sums[_POOL].add(products, [pool_ids, pool_ids])
        self._rounding = np.hypot(self._rounding, block.rounding)
        self._weight_scales.update(block.weight_scales)
        self.log_weights += block.log_weights

    def _ids_in_pool(self, ids: Mapping[str, Ints]) -> Ints:
        levels = ((name, level) for name in self._pooled.values() for level in ids[name].tolist())
        return np.array([self._pool_ids.setdefault(level, len(self._pool_ids)) for level in levels])

    def rounding(self, feature: Monomial) -> float:
        errors, lengths = self._rounding
        return float(sum(power * errors[atom] / lengths[atom] for atom, power in feature if lengths[atom]))

    def powers(self, atom: int) -> Gram:
        """Of 1, x, x² and so on, without weights."""
        sums = self._sums["powers", atom, 0]
        units = sums.right_units()
        return Gram(sums.total(units, units), units, np.zeros(len(units)))

    def cells(self, factors: Mapping[str, Factor]) -> tuple[Bigs, Fraction]:
        """By sorted level, the 2 × 2 products of 1 and the response; and the response's unit."""
        sums = self._sums["cells", 0, 0]
        units = sums.right_units()
        return sums.total(units, units)[np.ix_(*(factors[name].ids for name in self.layout.factors))], units[1]

    def gram(self, basis: Basis) -> Gram:
        strata = self.layout.strata
        feature_units = [
            [ONE] if at in self._pooled else self._sums["strata", at, at].right_units() for at in range(len(strata))
        ]
        # The weights' unit is shared between the two sides of a product, so it is made a square.
        weight_unit = common_unit(list(self._weight_scales)) if self._weight_scales else ONE
        root = Fraction(1, weight_unit.denominator)
        integers = np.zeros((basis.size, basis.size), object)
        for (kind, first, second), table in self._tables.items():
            if kind != "strata":
                continue
            left_units = (
                [unit * root**2 for unit in feature_units[first]] if table.is_weighted else feature_units[first]
            )
            total = self._sums[kind, first, second].total(left_units, feature_units[second])
            total = total[np.ix_(*(basis.factors[name].ids for name in table.factors))] if table.factors else total
            *levels, left, right = np.nonzero(total)
            by_name = dict(zip(table.factors, levels))
            rows, columns = (
                basis.positions(
                    index, basis.cells[index][tuple(by_name[name] for name in strata[index].factors)], features
                )
                for index, features in ((first, left), (second, right))
            )
            integers[rows, columns] = integers[columns, rows] = total[(*levels, left, right)]
        if self._pooled:
            ids = self._ids_in_pool({name: factor.ids for name, factor in basis.factors.items()})
            places = np.concatenate([basis.positions(at, basis.cells[at], 0) for at in self._pooled])
            integers[np.ix_(places, places)] = self._sums[_POOL].total([root**2], [ONE])[..., 0, 0][np.ix_(ids, ids)]
        units: list[Fraction] = []
        rounding: list[float] = []
        for stratum, own_units, cells in zip(strata, feature_units, basis.cells):
            units += (own_units if root == 1 else [unit * root for unit in own_units]) * (int(cells.max()) + 1)
            rounding += [self.rounding(feature) for feature in stratum.features] * (int(cells.max()) + 1)
        return Gram(integers, units, np.array(rounding))
