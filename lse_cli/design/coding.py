"""The columns of the model, each a combination of the basis, under R's names and in R's order."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import TypeVar

import numpy as np

from lse_cli.arrays import Ints
from lse_cli.design.basis import Basis
from lse_cli.design.evaluate import Monomial
from lse_cli.design.layout import monomial_of
from lse_cli.design.polynomials import learnt_polynomials, magnification
from lse_cli.design.summary import Summary
from lse_cli.errors import ModelError
from lse_cli.exact.rational import ONE, Combination, add_multiple
from lse_cli.formula.parser import LEARNT_FUNCTIONS
from lse_cli.formula.terms import Formula, Term
from lse_cli.formula.tree import Call, Name, Node, quoted, show

Item = TypeVar("Item")

INTERCEPT = "(Intercept)"
_SIGNS = {1: ONE, -1: -ONE}


@dataclass
class CodedTerm:
    name: str
    variables: frozenset[Node]
    columns: range


@dataclass
class Design:
    names: list[str] = field(default_factory=list)
    columns: list[Combination] = field(default_factory=list)
    rounding: list[float] = field(default_factory=list)
    terms: list[CodedTerm] = field(default_factory=list)
    # What is reported, in terms of the columns. Under sum coding there are more of these than columns.
    coefficients: list[tuple[str, Combination]] = field(default_factory=list)
    sum_coded: set[int] = field(default_factory=set)


@dataclass
class _Piece:
    """One column of one variable: weights on the levels of a factor, or on the powers of an atom."""

    name: str
    levels: Ints | None = None
    powers: list[tuple[tuple[int, int], Fraction]] = field(default_factory=list)
    rounding: float = 0.0


@dataclass
class _Coded:
    pieces: list[_Piece]
    reported: list[tuple[str, dict[int, int]]]  # in terms of the pieces


class Coder:
    def __init__(self, summary: Summary, basis: Basis, references: Mapping[str, int]) -> None:
        """`references` holds the baseline level of each factor that does not take the first."""
        self._summary, self._layout, self._basis, self._references = summary, summary.layout, basis, references
        self._numeric: dict[Node, list[_Piece]] = {}

    def column(self, feature: Monomial, levels: Mapping[str, Ints] | None = None) -> Combination:
        """A feature, times weights on the levels of some factors."""
        levels = levels or {}
        stratum, position = self._layout.home(levels, feature)
        cells = self._basis.cells[stratum]
        if not cells.shape:
            return {self._basis.starts[stratum] + position: ONE}
        factors = self._layout.strata[stratum].factors
        weights = reduce(
            np.multiply.outer, [levels.get(name, np.ones(size, int)) for name, size in zip(factors, cells.shape)]
        )
        used = (weights != 0) & (cells >= 0)
        positions = self._basis.positions(stratum, cells[used], position)
        return dict(zip(positions.tolist(), map(_SIGNS.__getitem__, weights[used].tolist())))

    def design(self, formula: Formula, coding: str) -> Design:
        design = Design()
        if formula.has_intercept:
            design = Design([INTERCEPT], [self.column(())], [0.0], [], [(INTERCEPT, {0: ONE})])
        labels = self._labels(formula)
        for term, full in zip(formula.terms, self._layout.fully_coded(formula)):
            start = len(design.columns)
            if self._layout.is_nested_design and len(term) == 2:
                self._add_nested(design, term, term.index(next(iter(full))), labels)
            else:
                coded = [self._coded(v, labels[v], "none" if v in full else coding) for v in term]
                self._add_crossed(design, term, coded)
            columns = range(start, len(design.columns))
            design.terms.append(CodedTerm(":".join(labels[variable] for variable in term), frozenset(term), columns))
            if coding == "sum" and any(self._layout.factor_of(v) and v not in full for v in term):
                design.sum_coded.update(columns)
        return design

    @staticmethod
    def _labels(formula: Formula) -> dict[Node, str]:
        """A column named like another term, as `a:b` is beside a * b, keeps its backticks."""
        uses = Counter([INTERCEPT, *(":".join(map(show, term)) for term in formula.terms)])
        return {v: show(v, quoted) if isinstance(v, Name) and uses[v.name] > 1 else show(v) for v in formula.variables}

    def _add_crossed(self, design: Design, term: Term, coded: list[_Coded]) -> None:
        start = len(design.columns)
        factors = [self._layout.factor_of(variable) for variable in term]
        for pieces in _first_fastest([variable.pieces for variable in coded]):
            levels = {name: piece.levels for name, piece in zip(factors, pieces) if name and piece.levels is not None}
            column: Combination = {}
            for powers in product(*(piece.powers for piece in pieces if piece.levels is None)):
                part = self.column(monomial_of(power for power, _ in powers), levels)
                multipliers = [value for _, value in powers if value is not ONE]
                if column or multipliers:
                    add_multiple(column, part, math.prod(multipliers, start=ONE))
                else:
                    column = part
            design.names.append(":".join(piece.name for piece in pieces))
            design.columns.append(column)
            design.rounding.append(sum(piece.rounding for piece in pieces))
        strides = [math.prod(len(variable.pieces) for variable in coded[:index]) for index in range(len(coded))]
        for parts in _first_fastest([variable.reported for variable in coded]):
            function = {
                start + sum(index * stride for (index, _), stride in zip(entries, strides)): _SIGNS[
                    math.prod(s for _, s in entries)
                ]
                for entries in product(*(weights.items() for _, weights in parts))
            }
            design.coefficients.append((":".join(name for name, _ in parts), function))

    def _add_nested(self, design: Design, term: Term, outer: int, labels: Mapping[Node, str]) -> None:
        """Within each outer level, effects that sum to zero over the inner levels that occur there."""
        names = self._layout.factors_of(term)
        stratum, position = self._layout.home(names, ())
        cells = self._basis.cells[stratum]
        cells = cells if self._layout.strata[stratum].factors == tuple(names) else cells.T
        occurring = [(first, second) for second, first in np.argwhere(cells.T >= 0).tolist()]
        last = {cell[outer]: cell for cell in occurring}
        free: dict[int, list[int]] = {level: [] for level in last}
        for cell in occurring:
            name = ":".join(f"{labels[v]}[{self._basis.factors[n].levels[at]}]" for v, n, at in zip(term, names, cell))
            if cell == last[cell[outer]]:
                design.coefficients.append((name, dict.fromkeys(free[cell[outer]], -ONE)))
                continue
            own, other = (int(self._basis.positions(stratum, cells[at], position)) for at in (cell, last[cell[outer]]))
            free[cell[outer]].append(len(design.columns))
            design.coefficients.append((name, {len(design.columns): ONE}))
            design.names.append(name)
            design.columns.append({own: ONE, other: -ONE})
            design.rounding.append(0.0)

    def _coded(self, variable: Node, label: str, coding: str) -> _Coded:
        name = self._layout.factor_of(variable)
        if name is None:
            if variable not in self._numeric:
                self._numeric[variable] = self._numeric_pieces(variable, label)
            pieces = self._numeric[variable]
        else:
            levels = self._basis.factors[name].levels
            if len(levels) < 2:
                raise one_level(label, levels[0], self._layout.recipe.request.command, self._layout.recipe.formula)
            contrasts = np.eye(len(levels), dtype=np.int8)
            omitted = {"treatment": self._references.get(name, 0), "sum": len(levels) - 1}.get(coding)
            if coding == "sum":
                contrasts[:, -1] = -1
            pieces = [_Piece(f"{label}[{level}]", contrasts[at]) for at, level in enumerate(levels) if at != omitted]
        reported = [(piece.name, {index: 1}) for index, piece in enumerate(pieces)]
        if name and coding == "sum":
            reported.append((f"{label}[{levels[-1]}]", dict.fromkeys(range(len(pieces)), -1)))
        return _Coded(pieces, reported)

    def _numeric_pieces(self, variable: Node, label: str) -> list[_Piece]:
        if not (isinstance(variable, Call) and variable.function in LEARNT_FUNCTIONS):
            atom = self._layout.atom(variable)
            return [_Piece(label, None, [((atom, 1), ONE)], self._summary.rounding(((atom, 1),)))]
        atom = self._layout.atom(variable.operand)
        rounding = self._summary.rounding(((atom, 1),))
        polynomials = [{power: ONE} for power in range(1, variable.degree + 1)]
        if not variable.is_raw:
            powers = self._summary.powers(atom)
            polynomials, rounding = learnt_polynomials(variable, powers), rounding * magnification(powers)
        return [
            _Piece(
                f"{label}[{degree}]" if variable.function == "poly" else label,
                None,
                [((atom, power), value) for power, value in polynomial.items() if value],
                rounding * degree,
            )
            for degree, polynomial in enumerate(polynomials, 1)
        ]


def _first_fastest(choices: list[list[Item]]) -> Iterator[tuple[Item, ...]]:
    return (chosen[::-1] for chosen in product(*choices[::-1]))


def one_level(label: str, level: str, command: str, formula: Formula) -> ModelError:
    response = show(formula.response, quoted) if formula.response else "y"
    others = [show(variable, quoted) for variable in formula.variables if show(variable) != label]
    advice = {
        "anova1": f"For the mean alone use lse fit '{response} ~ 1'.",
        "anova2": f"Use lse anova1 '{response} ~ {''.join(others)}'.",
    }.get(command, "Take it out of the formula.")
    return ModelError(
        f"{label} has only one level, '{level}', in the rows used, so there is nothing to compare. {advice}"
    )
