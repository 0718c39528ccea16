"""The design: each column of X as a combination of the basis, with its name and its term."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lse_cli.core.constraints import eliminate, substitute
from lse_cli.core.contrasts import LinearFunction
from lse_cli.core.gram import Gram, SpannedGram
from lse_cli.design.basis import Basis
from lse_cli.exact.rational import ONE, Combination, linear_sum
from lse_cli.formula.terms import Formula
from lse_cli.formula.tree import Node

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class DesignColumn:
    name: str
    on_basis: Combination
    rounding: float = 0.0  # relative to its length
    is_sum_coded: bool = False
    pieces: tuple[str, ...] = ()  # of its name, one for each variable: g[b] and x in g[b]:x
    references: tuple[str, ...] = ()  # those that are a --reference, in a factor that has a column for every level


@dataclass(frozen=True)
class DesignTerm:
    name: str
    variables: frozenset[Node]
    columns: range
    is_categorical: bool  # all its variables are factors
    has_reference: bool  # one of them is a factor with a --reference. With a bar, every factor has one


@dataclass(frozen=True, eq=False)
class Design:
    formula: Formula
    coding: str
    basis: Basis
    products: Gram | SpannedGram  # of the basis
    columns: list[DesignColumn]
    terms: list[DesignTerm]
    # What is reported, in terms of the columns. Under sum coding there are more coefficients than columns.
    coefficient_names: list[str]
    coefficients: list[LinearFunction]
    ones: Combination
    response: Combination
    known: Combination  # the part of the mean that is not estimated: offsets, and what constraints fix

    @property
    def constant_column(self) -> int:
        return len(self.columns)

    @property
    def response_column(self) -> int:
        return len(self.columns) + 1

    @cached_property
    def gram_columns(self) -> list[Combination]:
        """X, then the column of ones, then the response less what is known of it."""
        unknown = linear_sum({0: ONE, 1: -ONE}, [self.response, self.known])
        return [*(column.on_basis for column in self.columns), self.ones, unknown]

    def gram_with(self, more: Sequence[Combination]) -> Gram:
        gram = self.products.combined([*self.gram_columns, *more])
        gram.rounding[: len(self.columns)] = [column.rounding for column in self.columns]
        return gram

    @cached_property
    def gram(self) -> Gram:
        return self.gram_with([])

    @property
    def has_empty_cells(self) -> bool:
        """In an interaction of the formula."""
        squares = self.products.squares
        return any(
            not squares[start:end].reshape(-1, len(block.features)).any(axis=1).all()
            for block, start, end in zip(self.basis.blocks, self.basis.starts, self.basis.starts[1:])
            if len(block.factors) > 1
        )

    def constrained(self, equations: Sequence[LinearFunction]) -> Design:
        """β = β₀ + Nθ satisfies the equations for every θ, so the model is that of y − Xβ₀ on XN."""
        solved = eliminate(equations)
        free = [column for column in range(len(self.columns)) if column not in solved]
        position = {column: index for index, column in enumerate(free)}
        null_space: list[Combination] = [{column: ONE} for column in free]
        for column, value in solved.items():
            for other, multiplier in value.multipliers.items():
                null_space[position[other]][column] = multiplier
        particular = {column: value.constant for column, value in solved.items()}

        def in_free_columns(function: LinearFunction) -> LinearFunction:
            rest = substitute(function, solved)
            return LinearFunction(
                {position[column]: value for column, value in rest.multipliers.items()}, rest.constant
            )

        on_basis = [column.on_basis for column in self.columns]
        roundings = self.gram.combined(null_space).rounding.tolist()
        return replace(
            self,
            columns=[
                replace(self.columns[column], on_basis=linear_sum(direction, on_basis), rounding=rounding)
                for column, direction, rounding in zip(free, null_space, roundings)
            ],
            terms=[
                replace(
                    term, columns=range(bisect_left(free, term.columns.start), bisect_left(free, term.columns.stop))
                )
                for term in self.terms
            ],
            coefficients=list(map(in_free_columns, self.coefficients)),
            known=linear_sum({**particular, len(on_basis): ONE}, [*on_basis, self.known]),
        )
