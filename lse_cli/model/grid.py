"""Marginal means: the model's value at chosen levels, averaged over the other factors, as rows of a matrix L.

A point of the grid is a vector on the basis: an indicator of its cell in each term block, times the features' values.
Averages are taken block by block, so that ten factors cost no more than their largest interactions do.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from itertools import permutations, product

import numpy as np

from lse_cli.arrays import Flags, any_along
from lse_cli.core.contrasts import LinearFunction
from lse_cli.data.block import ExactBlock
from lse_cli.design.features import CONSTANT, Features
from lse_cli.errors import ModelError, RowError
from lse_cli.exact.column import Exact
from lse_cli.exact.rational import ONE, ZERO, Combination, add_multiple, transposed
from lse_cli.formula.tree import show
from lse_cli.model.linear import LinearModel

Cell = tuple[int, ...]  # a level of each of some factors
_Fixed = tuple[tuple[str, int], ...]


class ReferenceGrid:
    def __init__(self, model: LinearModel, covariates: Mapping[str, Fraction] | None = None) -> None:
        """Covariates are held at their means, or at the values given."""
        self._model, self._stats, self._basis = model, model.stats, model.basis
        self.covariates = {**model.stats.column_means(), **(covariates or {})}
        plan, design = model.stats.plan, model.design
        self._terms = [set(plan.factors_of(term)) for term in design.formula.terms]
        self._labels = {name: show(v) for v in design.formula.variables if (name := plan.factor_of(v))}
        self.factors = list(self._labels)
        if name := next(iter(plan.factors_in_arithmetic), None):
            raise ModelError(f"the factor {name} is also inside a numeric term, where means cannot set it to a level.")
        # Offsets and what constraints fix ride along as a last column.
        self._by_position = transposed(
            [*(column.on_basis for column in design.columns), design.known], self._basis.size
        )
        self._parts: dict[tuple[int, _Fixed], Combination] = {}
        self._shares: dict[tuple[tuple[str, ...], _Fixed], dict[Cell, Fraction]] = {}

    def label(self, factor: str) -> str:
        return self._labels[factor]

    def levels(self, factor: str) -> list[str]:
        return self._stats.factors[factor].levels

    @cached_property
    def _feature_values(self) -> list[dict[int, Fraction]]:
        """For each term block, the value of each feature of the right side, by its position."""
        plan = self._stats.plan
        numbers = {name: Exact.constant(value, 1) for name, value in self.covariates.items()}
        features = Features(ExactBlock(numbers, {}, np.zeros(1, np.intp)), plan.atoms, self._stats.transforms)
        used = plan.features_of(self._model.design.formula)
        try:
            return [
                {at: features.feature(feature).at(0) for at, feature in enumerate(block.features) if feature in used}
                for block in plan.blocks
            ]
        except RowError as error:
            raise ModelError(f"for the means, {error.cause.split('. ')[0]}. Choose another value with --at.") from None

    def occurs(self, factors: tuple[str, ...]) -> Flags | None:
        """Which cells of some factors have rows, if the sums can tell."""
        basis, products = self._basis, self._model.design.products
        for index, block in enumerate(basis.blocks):
            if set(factors) <= set(block.factors):
                squares = products.squares[basis.starts[index] : basis.starts[index + 1]]
                has_rows = (squares != 0).reshape(-1, len(block.features)).any(axis=1)
                is_filled = (basis.cells[index] >= 0) & has_rows[basis.cells[index]]
                axes = [block.factors.index(name) for name in factors]
                return any_along(
                    np.moveaxis(is_filled, axes, range(len(axes))), tuple(range(len(axes), is_filled.ndim))
                )
        if len(factors) == 2 and all({name} in self._terms for name in factors):
            one, other = (self._indicators(name) for name in factors)
            counts = products.combined([dict.fromkeys(level, ONE) for level in (*one.tolist(), *other.tolist())])
            return np.asarray(counts.integers[: len(one), len(one) :] != 0)
        return None

    def _indicators(self, factor: str) -> np.ndarray:
        """Levels × the positions on the basis whose sum is that level's indicator."""
        block, feature = self._stats.plan.home([factor], CONSTANT)
        cells = np.moveaxis(self._basis.cells[block], self._basis.blocks[block].factors.index(factor), 0)
        return self._basis.positions(block, cells.reshape(len(cells), -1), feature)

    @cached_property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """For each factor, those that it is nested in: by the formula, as b in a / b, or by the data."""
        terms_with = {name: {at for at, term in enumerate(self._terms) if name in term} for name in self.factors}
        parents: dict[str, list[str]] = {name: [] for name in self.factors}
        for inner, outer in permutations(self.factors, 2):
            if terms_with[inner] < terms_with[outer] and {inner} not in self._terms:
                parents[inner].append(outer)
            elif self._model.unconstrained.solution.span.dependent and len(self.levels(inner)) > len(
                self.levels(outer)
            ):
                occurs = self.occurs((inner, outer))
                parents[inner] += [outer] if occurs is not None and (occurs.sum(axis=1) == 1).all() else []
        return {name: tuple(found) for name, found in parents.items()}

    def reusing_parents(self, factor: str) -> list[str]:
        """Those under several of whose levels the factor has the same label."""
        tables = ((parent, self.occurs((factor, parent))) for parent in self.parents[factor])
        return [parent for parent, occurs in tables if occurs is not None and occurs.sum(axis=1).max() > 1]

    @cached_property
    def _families(self) -> list[tuple[str, ...]]:
        """Sets of factors that nesting ties together, each with its outer factors first."""
        families = [{name} for name in self.factors]
        for name, parents in self.parents.items():
            joined = [family for family in families if not family.isdisjoint({name, *parents})]
            families = [*(family for family in families if family not in joined), set().union(*joined)]
        in_order = sorted(self.factors, key=lambda name: len(self.parents[name]))
        return [tuple(name for name in in_order if name in family) for family in families]

    @cached_property
    def _possible(self) -> dict[tuple[str, ...], list[Cell]]:
        """For each family, the cells in which every nested factor has a level that occurs under its parents."""
        possible = {}
        for family in self._families:
            cells: list[Cell] = [()]
            for name in family:
                parents = [parent for parent in self.parents[name] if family.index(parent) < family.index(name)]
                together = self.occurs((*parents, name)) if parents else None
                tables = (
                    [(parents, together)] if together is not None else [([p], self.occurs((p, name))) for p in parents]
                )
                longer = []
                for cell in cells:
                    is_allowed = np.ones(len(self.levels(name)), bool)
                    for given, table in tables:
                        is_allowed &= True if table is None else table[tuple(cell[family.index(p)] for p in given)]
                    longer += [(*cell, level) for level in np.flatnonzero(is_allowed).tolist()]
                cells = longer
            possible[family] = cells
        return possible

    def _family_shares(self, family: tuple[str, ...], fixed: _Fixed) -> dict[Cell, Fraction]:
        """The weight of each cell: equal over the levels of each factor in turn, among those that remain possible."""
        if (family, fixed) not in self._shares:
            wanted = [(family.index(name), level) for name, level in fixed]
            if len(wanted) == len(family) == 1:
                return {(wanted[0][1],): ONE}
            cells = [cell for cell in self._possible[family] if all(cell[at] == level for at, level in wanted)]
            choices: dict[Cell, set[int]] = defaultdict(set)
            for cell, depth in product(cells, range(len(family))):
                choices[cell[:depth]].add(cell[depth])
            self._shares[family, fixed] = {
                cell: Fraction(1, math.prod(len(choices[cell[:depth]]) for depth in range(len(family))))
                for cell in cells
            }
        return self._shares[family, fixed]

    def _relevant(self, factors: tuple[str, ...], levels: Mapping[str, int]) -> list[tuple[tuple[str, ...], _Fixed]]:
        """The families of some factors, each with those of its levels that are fixed."""
        families = [family for family in self._families if not set(family).isdisjoint(factors)]
        return [(family, tuple((name, levels[name]) for name in family if name in levels)) for family in families]

    def is_possible(self, levels: Mapping[str, int]) -> bool:
        """False if a nested factor does not have this level here."""
        return all(self._family_shares(*family) for family in self._relevant(tuple(levels), levels))

    def shares(self, factors: tuple[str, ...], levels: Mapping[str, int]) -> dict[Cell, Fraction]:
        """The weight in a mean of each cell of some factors."""
        families = self._relevant(factors, levels)
        names = [name for family, _ in families for name in family]
        places = [names.index(name) if name in names else None for name in factors]  # None: not in this model
        shares: dict[Cell, Fraction] = defaultdict(Fraction)
        for parts in product(*(self._family_shares(*family).items() for family in families)):
            joined = [level for cell, _ in parts for level in cell]
            shares[tuple(0 if at is None else joined[at] for at in places)] += math.prod(share for _, share in parts)
        return shares

    def _part(self, block: int, levels: Mapping[str, int]) -> Combination:
        """What one term block adds to each column of L."""
        factors = self._basis.blocks[block].factors
        key = block, tuple(pair for _, fixed in self._relevant(factors, levels) for pair in fixed)
        if key not in self._parts:
            part = self._parts[key] = {}
            for cell, share in self.shares(factors, levels).items():
                number = self._basis.cells[block][cell]
                for feature, value in self._feature_values[block].items():
                    add_multiple(part, self._by_position[self._basis.positions(block, number, feature)], share * value)
        return self._parts[key]

    def mean(self, levels: Mapping[str, int]) -> LinearFunction:
        """At the given level of some factors, by position."""
        row: Combination = {}
        for block in range(len(self._basis.blocks)):
            add_multiple(row, self._part(block, levels), ONE)
        known = row.pop(len(self._model.design.columns), ZERO)
        return LinearFunction(row, known)

    def empty_cells(self, levels: Mapping[str, int]) -> list[str]:
        """The cells of interactions that a mean needs, and that have no rows."""
        found = []
        for block in self._basis.blocks:
            occurs = self.occurs(block.factors) if len(block.factors) > 1 else None
            if occurs is None:
                continue
            for cell in self.shares(block.factors, levels):
                if not occurs[cell]:
                    found.append(
                        ", ".join(f"{name} = {self.levels(name)[at]}" for name, at in zip(block.factors, cell))
                    )
        return found
