"""The general linear model y = Xβ + ε, fitted by least squares. It knows no command, option or file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lse_cli.arrays import Flags, Floats, any_along
from lse_cli.core.constraints import ContradictionError
from lse_cli.core.contrasts import Contrasts, LinearFunction
from lse_cli.core.hypothesis import Hypothesis, nested_test, sequential
from lse_cli.core.solve import Solution, Span, least_squares
from lse_cli.design.basis import Basis
from lse_cli.design.coding import Coder
from lse_cli.design.matrix import Design
from lse_cli.design.naming import find_references
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import ModelError
from lse_cli.exact.rational import ONE, linear_sum
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.linear import Expression
from lse_cli.formula.terms import Formula
from lse_cli.model.aliasing import elimination_order, not_estimable
from lse_cli.model.base import CLASSICAL, Model
from lse_cli.model.covariance import Covariance, Estimates, FTest, covariances_from
from lse_cli.model.maps import RowMaps
from lse_cli.model.references import Zeros, zeros_of
from lse_cli.model.rows import FittedRows
from lse_cli.model.sandwich import Sandwich
from lse_cli.model.standard_errors import Classical, CovarianceKind

if TYPE_CHECKING:
    from lse_cli.model.absorb.factors import Absorbed


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    stats: SufficientStats
    coder: Coder  # makes other designs on the same rows
    design: Design
    solution: Solution
    in_formula_order: Span  # the solution's own, unless a singular design was solved in another order
    parent: LinearModel | None = None  # the same model without constraints
    absorbed: Absorbed | None = None

    @staticmethod
    def fit(stats: SufficientStats, coding: str = "treatment", references: Sequence[str] = ()) -> LinearModel:
        """`references` name baseline levels, as in `g=b`."""
        coder = Coder(stats, find_references(stats, references))
        return LinearModel.solved(stats, coder, coder.design(stats.spec.formula, coding))

    @staticmethod
    def solved(stats: SufficientStats, coder: Coder, design: Design) -> LinearModel:
        def solve(order: Sequence[int]) -> Solution:
            is_constant_first = bool(design.columns) and design.columns[0].on_basis == design.ones
            may_be_inside = [] if is_constant_first else [design.constant_column]
            return least_squares(design.gram, order, design.response_column, may_be_inside)

        natural = solve(range(len(design.columns)))
        order = elimination_order(design, natural)
        return LinearModel(stats, coder, design, solve(order) if order else natural, natural.span)

    def refitted(self, formula: Formula, coding: str) -> LinearModel:
        """Another model on the same rows, whose columns the sums must cover."""
        return LinearModel.solved(self.stats, self.coder, self.coder.design(formula, coding))

    def constrained(self, constraints: Sequence[str]) -> LinearModel:
        """The fit subject to equations among the coefficients, written as in `a + b = 1`."""
        equations = [equation for text in constraints for equation in self.vocabulary.equations(text, "--constraint")]
        try:
            design = self.design.constrained(self._functions(equations))
        except ContradictionError:
            message = "the constraints contradict each other, or the coding: no coefficients satisfy them."
            raise ModelError(message) from None
        return replace(LinearModel.solved(self.stats, self.coder, design), parent=self)

    @property
    def unconstrained(self) -> LinearModel:
        return self.parent or self

    @property
    def is_restricted(self) -> bool:
        """Whether constraints take something away from the model, and do not only pick one of its solutions."""
        return self.rank < self.unconstrained.rank

    @property
    def basis(self) -> Basis:
        return self.design.basis

    @property
    def names(self) -> list[str]:
        return self.design.coefficient_names

    @property
    def rank(self) -> int:
        return self.solution.span.rank

    @property
    def df_used(self) -> int:
        return self.rank + (self.absorbed.df if self.absorbed else 0)

    @property
    def df_model(self) -> int:
        return self.rank if self.absorbed else super().df_model

    @property
    def rss(self) -> Fraction:
        return self.solution.projection.rss

    @cached_property
    def is_centred(self) -> bool:
        if self.parent:
            return self.parent.is_centred
        has_constant = self.design.formula.has_intercept or bool(self.absorbed)
        return has_constant or self.solution.span.holds([self.design.constant_column])

    @cached_property
    def tss(self) -> Fraction:
        if self.parent:
            return self.parent.tss
        gram, response = self.design.gram, self.design.response_column
        if self.absorbed:
            return max(self.absorbed.tss, self.rss)
        total = (
            gram.spread(response, self.design.constant_column) if self.is_centred else gram.product(response, response)
        )
        return max(total, self.rss)

    @property
    def within_r_squared(self) -> float | None:
        if not self.absorbed or self.absorbed.explain_response:
            return None
        response = self.design.response_column
        return float(1 - self.rss / self.design.gram.product(response, response))

    def vcov(self, kind: CovarianceKind = CLASSICAL) -> Covariance:
        if self.design.formula.error_terms:
            from lse_cli.model.strata import StratifiedCovariance

            return self.once(StratifiedCovariance)
        return super().vcov() if isinstance(kind, Classical) or not self.variance else self.once(Sandwich, kind)

    @cached_property
    def coefficient_contrasts(self) -> Contrasts:
        return Contrasts(self.solution, self.design.coefficients)

    @cached_property
    def has_estimate(self) -> Flags:
        """For each coefficient. It has none if its column is dependent, or if it sums to zero with one that is."""
        dependent = [self.design.columns[column] for column in self.solution.span.dependent]
        moves = self.coefficient_contrasts.moves_with
        is_lost = any_along(moves[:, [column.is_sum_coded for column in dependent]], 1)
        for null, column in enumerate(dependent):
            is_lost[self.vocabulary.position(column.name)] |= moves[self.vocabulary.position(column.name), null]
        return ~is_lost

    def coefficients(self, kind: CovarianceKind = CLASSICAL) -> Estimates:
        return self.vcov(kind).estimates(self.coefficient_contrasts).only(self.has_estimate)

    def coefficient_covariances(self, kind: CovarianceKind = CLASSICAL) -> tuple[Floats, Floats]:
        """The covariances and the correlations; NaN for a coefficient that has no estimate."""
        contrasts, is_defined = self.coefficient_contrasts, np.outer(self.has_estimate, self.has_estimate)
        correlations = np.where(is_defined, self.vcov(kind).correlations(contrasts), np.nan)
        return covariances_from(self.coefficients(kind).std_errors, correlations), correlations

    @property
    def coef(self) -> Floats:
        """β̂, in the order of `names`."""
        return self.coefficients().values

    def confint(self, level: float = 0.95, kind: CovarianceKind = CLASSICAL) -> tuple[Floats, Floats]:
        return self.coefficients(kind).interval(level)

    def _functions(self, expressions: Sequence[Expression]) -> list[LinearFunction]:
        coefficients = self.design.coefficients
        return [
            LinearFunction.sum_of([(value, coefficients[at]) for at, value in each.multipliers.items()], each.constant)
            for each in expressions
        ]

    @property
    def solution_of_effects(self) -> Solution:
        """With Error(), that in which each term is estimated in its own stratum."""
        if not self.design.formula.error_terms:
            return self.solution
        from lse_cli.model.strata import stratified_fit

        return self.once(stratified_fit)[0]

    def contrasts(self, expressions: Sequence[Expression]) -> Contrasts:
        return Contrasts(self.solution_of_effects, self._functions(expressions))

    @cached_property
    def zeros(self) -> Zeros:
        return zeros_of(self)

    @property
    def stats_as_read(self) -> SufficientStats:
        """Before any absorbed effects were taken out."""
        return self.absorbed.stats if self.absorbed else self.stats

    def require_estimable(self, contrasts: Contrasts, texts: Sequence[str]) -> Contrasts:
        for index in np.flatnonzero(~contrasts.is_estimable).tolist():
            parts = contrasts.non_estimable_parts(index)
            if not self.zeros.references.issuperset(part.column for part in parts):
                raise not_estimable(self.design, texts[index], parts, bool(self.absorbed))
        return contrasts

    def nested_hypothesis(self, smaller: Formula) -> Hypothesis | None:
        """What this model adds to another on the same rows; None unless that one lies inside it."""
        other = self.coder.design(smaller)
        response = other.gram_columns[other.response_column]
        known_here_only = linear_sum({0: ONE, 1: -ONE}, [self.design.known, other.known])
        gram = self.design.gram_with([*(column.on_basis for column in other.columns), response, known_here_only])
        *columns, response_column, offset_column = range(self.design.response_column + 1, len(gram.units))
        gram.rounding[columns] = [column.rounding for column in other.columns]
        span = replace(self.solution.span, gram=gram)
        if not span.holds([*columns, offset_column]):
            return None
        return nested_test(replace(self.solution, span=span), columns, response_column)

    def overall_test(self, kind: CovarianceKind = CLASSICAL) -> FTest | None:
        formula, design = self.design.formula, self.design
        if self.parent:
            hypothesis = self.nested_hypothesis(replace(formula, terms=(), has_intercept=self.is_centred))
        elif formula.has_intercept or self.absorbed or not self.is_centred:
            hypothesis = sequential(self.solution, range(formula.has_intercept, len(design.columns)))
        else:
            hypothesis = nested_test(self.solution, [design.constant_column], design.response_column)
        return self.vcov(kind).f_test(hypothesis) if hypothesis else None

    def condition_number(self) -> float | None:
        return self.solution.span.condition_number() if self.rank else None

    @cached_property
    def maps(self) -> RowMaps:
        return RowMaps(self.design, self.solution, self.n, is_rounded=bool(self.absorbed))

    @property
    def residual_map(self) -> RowMap:
        return self.maps.residual

    def q(self, rows: FittedRows) -> Floats:
        """These rows of Q, as rank × rows."""
        return rows.weighted(self.maps.orthonormal(rows.inputs))
