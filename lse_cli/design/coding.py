"""From terms to the columns of a design, under R's names and in R's order."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from lse_cli import limits
from lse_cli.arrays import Ints
from lse_cli.core.contrasts import LinearFunction
from lse_cli.design.basis import Basis
from lse_cli.design.features import CONSTANT, Feature, feature_of
from lse_cli.design.matrix import INTERCEPT, Design, DesignColumn, DesignTerm
from lse_cli.design.plan import too_wide
from lse_cli.design.polynomials import fitted_polynomials, magnification
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import InputError, ModelError
from lse_cli.exact.rational import ONE, Combination, add_multiple
from lse_cli.formula.derived import is_fitted_transform
from lse_cli.formula.terms import Formula, Term
from lse_cli.formula.tree import Node, quoted, show

Item = TypeVar("Item")
_Coefficients: TypeAlias = list[tuple[str, Combination]]  # names, and multipliers of a term's own columns

_SIGNS = {1: ONE, -1: -ONE}


class OneLevelError(ModelError):
    def __init__(self, label: str, level: str) -> None:
        super().__init__(f"{label} has only one level, '{level}', in the rows used, so there is nothing to compare.")
        self.label = label


@dataclass(frozen=True)
class _Piece:
    """One column of one variable: weights on the levels of a factor, or on the powers of an atom."""

    name: str
    levels: Ints | None = None
    powers: list[tuple[tuple[int, int], Fraction]] = field(default_factory=list)
    rounding: float = 0.0
    is_reference: bool = False


class _CodedVariable(NamedTuple):
    pieces: list[_Piece]
    reported: list[tuple[str, dict[int, int]]]  # in terms of the pieces


class Coder:
    def __init__(self, stats: SufficientStats, references: Mapping[str, int]) -> None:
        """`references` holds the baseline level of each factor that does not take the first."""
        self._stats, self._plan, self._references = stats, stats.plan, references
        occurs = stats.cells()[0][..., 0, 0] > 0 if stats.spec.is_nested else None
        if occurs is not None and occurs.sum() > limits.MODEL_COLUMNS:
            raise InputError(f"the {occurs.sum():,} cells pass the limit of {limits.MODEL_COLUMNS:,} model columns.")
        self._basis = Basis(stats.plan.blocks, stats.factors, occurs)
        self._products = stats.gram(self._basis)
        self._numeric: dict[tuple[Node, str], list[_Piece]] = {}  # by variable and label

    def column(self, feature: Feature, levels: Mapping[str, Ints] | None = None) -> Combination:
        """A feature, times weights of 1, 0 or −1 on the levels of some factors."""
        levels = levels or {}
        block, position = self._plan.home(levels, feature)
        cells = self._basis.cells[block]
        if not cells.shape:
            return {self._basis.starts[block] + position: ONE}
        factors = zip(self._plan.blocks[block].factors, cells.shape)
        weights = reduce(np.multiply.outer, [levels.get(name, np.ones(size, int)) for name, size in factors])
        is_used = (weights != 0) & (cells >= 0)
        positions = self._basis.positions(block, cells[is_used], position)
        return dict(zip(positions.tolist(), map(_SIGNS.__getitem__, weights[is_used].tolist())))

    def design(self, formula: Formula, coding: str = "treatment") -> Design:
        """`coding` is treatment, sum, or none for a column for every level.

        Names are without backticks, unless two would be the same, as a column `a[q]` and level q of a are.
        """
        labels = {variable: show(variable) for variable in formula.variables}
        design = self._labelled(formula, coding, labels)
        if shared := _shared_names(design):
            in_shared = (variable for variable, label in labels.items() if any(label in name for name in shared))
            design = self._labelled(formula, coding, labels | {each: show(each, quoted) for each in in_shared})
            if shared := _shared_names(design):
                raise ModelError(f"two coefficients would both be named '{shared[0]}'. Rename a column or a level.")
        return design

    def _labelled(self, formula: Formula, coding: str, labels: Mapping[Node, str]) -> Design:
        ones = self.column(CONSTANT)
        columns = [DesignColumn(INTERCEPT, ones)] if formula.has_intercept else []
        names, coefficients = [INTERCEPT] * len(columns), [LinearFunction({0: ONE})] * len(columns)
        terms = []
        for term, full in zip(formula.terms, self._plan.fully_coded(formula)):
            if self._stats.spec.is_nested and len(term) == 2:
                own, reported = self._nested(term, term.index(next(iter(full))), labels)
            else:
                own, reported = self._crossed(term, [self._coded(v, labels[v], v in full, coding) for v in term])
            factors = [variable for variable in term if self._plan.factor_of(variable)]
            if coding == "sum" and not full.issuperset(factors):
                own = [replace(column, is_sum_coded=True) for column in own]
            places = range(len(columns), len(columns) + len(own))
            label = ":".join(labels[variable] for variable in term)
            has_reference = any(name in self._references for name in self._plan.factors_of(term))
            terms.append(DesignTerm(label, frozenset(term), places, len(factors) == len(term), has_reference))
            columns += own
            for name, multipliers in reported:
                names.append(name)
                coefficients.append(LinearFunction({places[at]: value for at, value in multipliers.items()}))
            if len(columns) > limits.MODEL_COLUMNS:
                raise too_wide()
        offsets: Combination = {}
        for offset in formula.offsets:
            add_multiple(offsets, self.column(self._plan.feature(offset)), ONE)
        response = self.column(self._plan.response)
        return Design(
            formula, coding, self._basis, self._products, columns, terms, names, coefficients, ones, response, offsets
        )

    def _crossed(self, term: Term, variables: list[_CodedVariable]) -> tuple[list[DesignColumn], _Coefficients]:
        factors = [self._plan.factor_of(variable) for variable in term]
        columns = [self._product(factors, pieces) for pieces in _first_fastest([each.pieces for each in variables])]
        strides = [math.prod(len(each.pieces) for each in variables[:index]) for index in range(len(variables))]
        coefficients = []
        for parts in _first_fastest([each.reported for each in variables]):
            multipliers = {}
            for entries in product(*(signs.items() for _, signs in parts)):
                column = sum(piece * stride for (piece, _), stride in zip(entries, strides))
                multipliers[column] = _SIGNS[math.prod(sign for _, sign in entries)]
            coefficients.append((":".join(name for name, _ in parts), multipliers))
        return columns, coefficients

    def _product(self, factors: list[str | None], pieces: tuple[_Piece, ...]) -> DesignColumn:
        levels = {name: piece.levels for name, piece in zip(factors, pieces) if name and piece.levels is not None}
        on_basis: Combination = {}
        for powers in product(*(piece.powers for piece in pieces if piece.levels is None)):
            part = self.column(feature_of(power for power, _ in powers), levels)
            multipliers = [value for _, value in powers if value is not ONE]
            if on_basis or multipliers:
                add_multiple(on_basis, part, math.prod(multipliers, start=ONE))
            else:
                on_basis = part
        names = tuple(piece.name for piece in pieces)
        return DesignColumn(
            ":".join(names),
            on_basis,
            rounding=sum(piece.rounding for piece in pieces),
            pieces=names,
            references=tuple(piece.name for piece in pieces if piece.is_reference),
        )

    def _nested(self, term: Term, outer: int, labels: Mapping[Node, str]) -> tuple[list[DesignColumn], _Coefficients]:
        """Within each outer level, effects that sum to zero over the inner levels that occur there."""
        factors = self._plan.factors_of(term)
        block, position = self._plan.home(factors, CONSTANT)
        cells = self._basis.cells[block]
        cells = cells if self._plan.blocks[block].factors == tuple(factors) else cells.T
        occurring = [(first, second) for second, first in np.argwhere(cells.T >= 0).tolist()]
        last = {cell[outer]: cell for cell in occurring}
        free: dict[int, list[int]] = {level: [] for level in last}
        columns: list[DesignColumn] = []
        coefficients: _Coefficients = []
        for cell in occurring:
            levels = [self._basis.factors[factor].levels[at] for factor, at in zip(factors, cell)]
            name = ":".join(f"{labels[variable]}[{level}]" for variable, level in zip(term, levels))
            if cell == last[cell[outer]]:
                coefficients.append((name, dict.fromkeys(free[cell[outer]], -ONE)))
                continue
            own, other = (int(self._basis.positions(block, cells[at], position)) for at in (cell, last[cell[outer]]))
            free[cell[outer]].append(len(columns))
            coefficients.append((name, {len(columns): ONE}))
            columns.append(DesignColumn(name, {own: ONE, other: -ONE}))
        return columns, coefficients

    def _coded(self, variable: Node, label: str, is_full: bool, coding: str) -> _CodedVariable:
        factor = self._plan.factor_of(variable)
        if factor:
            pieces = self._factor_pieces(factor, label, "none" if is_full else coding)
        else:
            if (variable, label) not in self._numeric:
                self._numeric[variable, label] = self._numeric_pieces(variable, label)
            pieces = self._numeric[variable, label]
        reported = [(piece.name, {index: 1}) for index, piece in enumerate(pieces)]
        if factor and coding == "sum" and not is_full:
            last = self._basis.factors[factor].levels[-1]
            reported.append((f"{label}[{last}]", dict.fromkeys(range(len(pieces)), -1)))
        return _CodedVariable(pieces, reported)

    def _factor_pieces(self, factor: str, label: str, coding: str) -> list[_Piece]:
        levels, reference = self._basis.factors[factor].levels, self._references.get(factor)
        if len(levels) < 2:
            raise OneLevelError(label, levels[0])
        contrasts = np.eye(len(levels), dtype=np.int8)
        omitted = {"treatment": reference or 0, "sum": len(levels) - 1, "none": None}[coding]
        if coding == "sum":
            contrasts[:, -1] = -1
        return [
            _Piece(f"{label}[{level}]", contrasts[at], is_reference=at == reference)
            for at, level in enumerate(levels)
            if at != omitted
        ]

    def _numeric_pieces(self, variable: Node, label: str) -> list[_Piece]:
        atom = self._plan.atom(variable.operand if is_fitted_transform(variable) else variable)
        rounding = self._stats.rounding(((atom, 1),))
        if not is_fitted_transform(variable):
            return [_Piece(label, None, [((atom, 1), ONE)], rounding)]
        polynomials = [{power: ONE} for power in range(1, variable.degree + 1)]
        if not variable.is_raw:
            powers = self._stats.powers(atom)
            polynomials, rounding = fitted_polynomials(variable, powers), rounding * magnification(powers)
        return [
            _Piece(
                f"{label}[{degree}]" if variable.function == "poly" else label,
                powers=[((atom, power), value) for power, value in polynomial.items() if value],
                rounding=rounding * degree,
            )
            for degree, polynomial in enumerate(polynomials, 1)
        ]


def _shared_names(design: Design) -> list[str]:
    """Those of two terms, or of two coefficients. The intercept's name is taken even if there is none."""
    of_terms = Counter([INTERCEPT, *(term.name for term in design.terms)])
    of_coefficients = Counter(design.coefficient_names)
    return [name for uses in (of_terms, of_coefficients) for name, count in uses.items() if count > 1]


def _first_fastest(choices: list[list[Item]]) -> Iterator[tuple[Item, ...]]:
    return (chosen[::-1] for chosen in product(*choices[::-1]))
