"""All that a fit needs of its rows. The cross-products are exact, so they merge in any order to the same bits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.core.gram import Gram, SpannedGram
from lse_cli.data.block import ExactBlock
from lse_cli.data.cache import NoRows, RowCache
from lse_cli.data.evaluate import Standardising
from lse_cli.data.labels import sort_order
from lse_cli.data.levels import Levels, in_given_order
from lse_cli.data.select import RowCounts
from lse_cli.data.source import Reading
from lse_cli.design.basis import Basis, Factor, flat_cells
from lse_cli.design.features import CONSTANT, Feature, Features
from lse_cli.design.plan import SumsPlan, SumTable
from lse_cli.exact.indicators import indicator_products
from lse_cli.exact.rational import ONE, ZERO, common_unit
from lse_cli.exact.sums import WIDEST_LIMB, CrossSums, cross_products
from lse_cli.formula.tree import Node

Result = TypeVar("Result")

_VALUES_A_SLICE = 1 << 20


class SufficientStats:
    def __init__(self, plan: SumsPlan) -> None:
        """Of no rows."""
        self.plan, self.spec = plan, plan.spec
        self.size = 0  # the rows in the fit
        self.counts = RowCounts()
        self.levels: dict[str, Levels] = {}
        self.transforms: Mapping[Node, Standardising] = {}  # of center() and scale() inside other expressions
        self.log_weights = ZERO  # each block's Σ log w is a double, and their total is exact
        self._sums = [CrossSums(len(table.left), len(table.right), len(table.factors)) for table in plan.tables]
        self._pool = CrossSums(1, 1, 2)
        corners = len(plan.corners.features) if plan.corners else 0
        self._corner_sums = CrossSums(corners, corners)
        self._pool_ids: dict[tuple[str, int], int] = {}  # of each pooled factor's levels
        self._rounding: Floats = np.zeros((2, len(plan.atoms)))  # the length of each atom's rounding, and its own
        self._weight_scales: set[Fraction] = set()
        self._factors: dict[str, Factor] | None = None
        # These two belong to one source on one machine. They are not pickled, and a merge forgets them.
        self.rows: RowCache = NoRows()
        self.reading: Reading | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"rows": NoRows(), "reading": None}

    def add_rows(self, block: ExactBlock, levels: Mapping[str, int]) -> None:
        """Sum some rows whose labels are ids below `levels`. The size and the levels are the caller's to keep."""
        plan = self.plan
        for part in block.slices(plan.slice_rows):
            features = Features(part, plan.atoms, self.transforms)
            self._add_rounding(features)
            plain = {feature: features.feature(feature).limbs(WIDEST_LIMB) for feature in plan.summed_features}
            weighted = plain
            if self.spec.weights:
                self.log_weights += Fraction(np.log(features.value(self.spec.weights).doubles()).sum())
                weights = features.value(self.spec.weights).limbs()
                self._weight_scales.add(weights.scale)
                weighted = {feature: weights * plain[feature] for block in plan.blocks for feature in block.features}
            for table, sums in zip(plan.tables, self._sums):
                shape = tuple(levels[name] for name in table.factors)
                cells = flat_cells([part.labels[name] for name in table.factors], shape) if shape else None
                left = [(weighted if table.is_weighted else plain)[feature] for feature in table.left]
                sums.include(cross_products(left, [plain[feature] for feature in table.right], cells, shape))
            if names := plan.pooled.values():
                self._ids_in_pool({name: np.arange(levels[name]) for name in names})
                codes, sizes = [part.labels[name] for name in names], [levels[name] for name in names]
                self._pool.include(indicator_products(codes, sizes, weighted[CONSTANT]))
            if corners := plan.corners:
                indicators = corners.indicators(part.labels, part.size)
                right = corners.columns(plain, indicators)
                left = corners.columns(weighted, indicators) if self.spec.weights else right
                self._corner_sums.include(cross_products(left, right))

    def _add_rounding(self, features: Features) -> None:
        for atom, node in enumerate(self.plan.atoms):  # in the formula's order, so that the first fault is named
            column = features.value(node)
            if column.rounding:
                length = column.magnitude() * math.sqrt(column.size)
                self._rounding[:, atom] = np.hypot(self._rounding[:, atom], (column.rounding * length, length))

    def merge(self, other: SufficientStats) -> dict[str, Ints]:
        """Add the statistics of other rows. Returns, for each column of labels, the ids here of the other's levels."""
        is_alike = (
            self.plan is other.plan
            or not (self.size and other.size)
            or (
                self.spec.formula == other.spec.formula
                and self.spec.weights == other.spec.weights
                and self.plan.factors == other.plan.factors
            )
        )
        if not is_alike:
            raise ValueError("these statistics are of another model, or of columns of other kinds")
        if not self.size:
            self.transforms = other.transforms
        if other.size and self.transforms != other.transforms:
            raise ValueError("center() and scale() inside an expression depend on all the rows, and so cannot merge")
        if self.plan.corners or other.plan.corners:
            raise ValueError("the sums of so many interactions depend on the levels of all the rows, and cannot merge")
        ids = {name: self.levels.setdefault(name, Levels()).merge(levels) for name, levels in other.levels.items()}
        self.size += other.size
        self.counts.merge(other.counts)
        if ids:
            self.plan.check_size(self.level_counts)
        self.merge_sums(other, ids)
        self._factors, self.rows, self.reading = None, NoRows(), None
        return ids

    def merge_sums(self, other: SufficientStats, ids: Mapping[str, Ints]) -> None:
        if not ids.keys() >= set(self.plan.factors):
            return  # the other has no rows
        for table, sums, more in zip(self.plan.tables, self._sums, other._sums):
            sums.merge(more, [ids[name] for name in table.factors])
        self._corner_sums.merge(other._corner_sums)
        if other._pool_ids:
            own = [self._pool_id(name, int(ids[name][level])) for name, level in other._pool_ids]
            self._pool.merge(other._pool, [np.array(own)] * 2)
        self._rounding = np.hypot(self._rounding, other._rounding)
        self._weight_scales |= other._weight_scales
        self.log_weights += other.log_weights

    def _pool_id(self, name: str, level: int) -> int:
        return self._pool_ids.setdefault((name, level), len(self._pool_ids))

    def _ids_in_pool(self, ids: Mapping[str, Ints]) -> Ints:
        return np.array([self._pool_id(name, at) for name in self.plan.pooled.values() for at in ids[name].tolist()])

    @property
    def dates(self) -> Sequence[str]:
        """The columns that were read as dates."""
        return self.reading.dates if self.reading else ()

    @property
    def level_counts(self) -> dict[str, int]:
        return {name: len(levels) for name, levels in self.levels.items()}

    def factor(self, column: str) -> Factor:
        """The levels of a column that have rows, named and in order."""
        levels = self.levels[column]
        names, order = self.reading.levels(column, levels.names) if self.reading else (levels.names, None)
        ids = np.array(sort_order(names) if order is None else order, np.intp)
        ids = ids[levels.counts[ids] > 0]
        if given := self.spec.level_orders.get(column):
            ids = ids[in_given_order(column, [names[at] for at in ids], given)]
        return Factor([names[at] for at in ids.tolist()], ids)

    @property
    def factors(self) -> dict[str, Factor]:
        """Those of the model."""
        if self._factors is None:
            self._factors = {name: self.factor(name) for name in self.plan.factors}
        return self._factors

    def rounding(self, feature: Feature) -> float:
        """How far, relative to its length, a feature may be from what its author meant."""
        errors, lengths = self._rounding
        return float(sum(power * errors[atom] / lengths[atom] for atom, power in feature if lengths[atom]))

    def _by_level(self, table: SumTable, left_units: list[Fraction], right_units: list[Fraction]) -> Bigs:
        total = self._sums[table.index].total(left_units, right_units)
        return total[np.ix_(*(self.factors[name].ids for name in table.factors))] if table.factors else total

    def powers(self, atom: int) -> Gram:
        """Of 1, x, x² and so on, without weights."""
        table = self.plan.power_tables[atom]
        units = self._sums[table.index].right_units()
        return Gram(self._by_level(table, units, units), units, np.zeros(len(units)))

    def cells(self) -> tuple[Bigs, Fraction]:
        """For each cell of all the factors, the 2 × 2 products of 1 and the response; and the response's unit."""
        assert self.plan.cell_table
        units = self._sums[self.plan.cell_table.index].right_units()
        return self._by_level(self.plan.cell_table, units, units), units[1]

    def column_means(self) -> dict[str, Fraction]:
        """Of each covariate, without weights."""
        if not (table := self.plan.mean_table):
            return {}
        units = self._sums[table.index].right_units()
        totals = self._by_level(table, [ONE], units)[0]
        return {name: total * unit / self.size for name, total, unit in zip(self.plan.covariates, totals, units)}

    def gram(self, basis: Basis) -> Gram | SpannedGram:
        """B'WB, for the columns B of a basis."""
        # The weights' unit is shared between the two sides of a product, so it is made a square.
        root = Fraction(1, common_unit(list(self._weight_scales)).denominator) if self._weight_scales else ONE
        if not (corners := self.plan.corners):
            return self._gram_of_tables(basis, root)
        units = self._corner_sums.right_units()
        integers = self._corner_sums.total([unit * root**2 for unit in units], units)
        rounding = np.array([self.rounding(feature) for feature in corners.features])
        return corners.gram_of(basis, Gram(integers, [unit * root for unit in units], rounding))

    def _gram_of_tables(self, basis: Basis, root: Fraction) -> Gram:
        plan = self.plan
        feature_units = [
            [ONE] if at in plan.pooled else self._sums[plan.pair_tables[at, at].index].right_units()
            for at in range(len(plan.blocks))
        ]
        integers = np.zeros((basis.size, basis.size), object)
        for (first, second), table in plan.pair_tables.items():
            left_units = [unit * root**2 for unit in feature_units[first]] if root != 1 else feature_units[first]
            total = self._by_level(table, left_units, feature_units[second])
            nonzero = np.nonzero(total)
            *levels, left, right = nonzero
            by_name = dict(zip(table.factors, levels))
            cells = [
                basis.cells[at][tuple(by_name[name] for name in plan.blocks[at].factors)] for at in (first, second)
            ]
            rows, columns = basis.positions(first, cells[0], left), basis.positions(second, cells[1], right)
            integers[rows, columns] = integers[columns, rows] = total[nonzero]
        if plan.pooled:
            ids = self._ids_in_pool({name: factor.ids for name, factor in basis.factors.items()})
            places = np.concatenate([basis.positions(at, basis.cells[at], 0) for at in plan.pooled])
            integers[np.ix_(places, places)] = self._pool.total([root**2], [ONE])[..., 0, 0][np.ix_(ids, ids)]
        units: list[Fraction] = []
        rounding: list[float] = []
        for block, own_units, numbered in zip(plan.blocks, feature_units, basis.cells):
            count = int(numbered.max()) + 1
            units += (own_units if root == 1 else [unit * root for unit in own_units]) * count
            rounding += [self.rounding(feature) for feature in block.features] * count
        return Gram(integers, units, np.array(rounding))

    def slice_rows(self, width: int) -> int:
        """How many rows to take at a time, for work that makes `width` numbers of each."""
        return min(self.plan.slice_rows, max(512, _VALUES_A_SLICE // (width + 7)))

    def scan(self, work: Callable[[Features], Result], width: int = 1) -> Iterator[Result]:
        """One more pass, in the order of the rows."""
        atoms, transforms = self.plan.atoms, self.transforms
        return self.rows.scan(lambda block: work(Features(block, atoms, transforms)), self.slice_rows(width))
