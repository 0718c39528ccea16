"""Error strata, for split plots, subsampling and repeated measures.

Averaging within the units of an error term is a projection P. A stratum is what that term's P adds to those of the
coarser terms, and its Gram matrix is Z'PZ less theirs. Each stratum then gets the ordinary analysis of variance.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Bigs, Floats
from lse_cli.core.contrasts import Contrasts
from lse_cli.core.gram import Gram
from lse_cli.core.hypothesis import Hypothesis, sequential
from lse_cli.core.solve import Solution, least_squares
from lse_cli.data.group_sums import GroupSums
from lse_cli.data.levels import distinct
from lse_cli.design.matrix import DesignTerm
from lse_cli.distributions.classic import f_tail
from lse_cli.errors import UsageError
from lse_cli.exact.column import EXACT_TERMS
from lse_cli.exact.fixed import product, to_floats
from lse_cli.exact.rational import double, root
from lse_cli.model.anova import TermTest, model_for_type, term_hypothesis
from lse_cli.model.covariance import Covariance, Estimates, FTest, VarianceComponent, satterthwaite
from lse_cli.model.error_units import Units, error_units, incomplete, unit_sums
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows

_NO_SHARE = 1e-13  # what rounding in doubles leaves of a contrast's variance in a stratum that it does not touch


@dataclass(frozen=True, eq=False)
class Stratum:
    name: str
    units: Units | None  # None for Within
    df: int
    numerators: Bigs  # its part of the model's Gram matrix, times `denominator`
    denominator: int
    model: LinearModel

    @cached_property
    def gram(self) -> Gram:
        whole = self.model.design.gram
        integers = self.numerators * self.denominator
        rounding = [
            error * root(Fraction(square * self.denominator**2, own)) if error and own else 0.0
            for error, square, own in zip(whole.rounding, whole.integers.diagonal(), integers.diagonal())
        ]
        return Gram(integers, [unit / self.denominator for unit in whole.units], np.array(rounding))

    @cached_property
    def solution(self) -> Solution:
        design = self.model.design
        return least_squares(self.gram, range(len(design.columns)), design.response_column)

    @cached_property
    def terms(self) -> list[DesignTerm]:
        """Those that add something here to the terms before them."""
        return [term for term in self.model.design.terms if not set(term.columns).isdisjoint(self.solution.span.kept)]

    @property
    def rss(self) -> Fraction:
        return self.solution.projection.rss

    @property
    def df_residual(self) -> int:
        return self.df - self.solution.span.rank

    @property
    def variance(self) -> Fraction | None:
        return self.rss / self.df_residual if self.df_residual else None

    def tests(self, ss_type: int) -> list[TermTest]:
        present = {column for term in self.terms for column in term.columns}
        absent = [column for column in self.solution.span.columns if column not in present]

        def hypothesis(term: DesignTerm) -> Hypothesis:
            if ss_type == 1:
                return sequential(self.solution, term.columns)
            return term_hypothesis(self.solution, term, self.terms, ss_type, absent)

        covariance = Covariance(self.variance, self.df_residual)
        tested = {term.name: hypothesis(term) for term in self.terms}
        return [TermTest(name, each.sum_sq, covariance.f_test(each)) for name, each in tested.items()]


def _between(model: LinearModel, units: Units, denominator: int) -> Bigs:
    """Z'PZ = Σ ss'/n over the units, whose sums are s and sizes n; times `denominator`."""
    gram = model.design.gram
    if units.count == model.n:
        return gram.integers * denominator
    sums = unit_sums(model, units) if units.columns else gram.integers[:, [model.design.constant_column]]
    total = np.zeros(gram.integers.shape, object)
    for size in np.unique(units.sizes).tolist():
        alike = sums[:, units.sizes == size]
        for start in range(0, alike.shape[1], EXACT_TERMS):
            part = alike[:, start : start + EXACT_TERMS]
            total += product(part, part.T, 0) * (denominator // size)
    return total


def _all_strata(model: LinearModel) -> list[Stratum]:
    """The grand mean's first, then those that have degrees of freedom."""
    partitions = error_units(model)
    denominator = math.lcm(*(size for units in partitions for size in np.unique(units.sizes).tolist()))
    found: list[Stratum] = []
    for units in partitions:
        coarser = [stratum for stratum in found if stratum.units and units.lies_within(stratum.units)]
        if df := units.count - sum(stratum.df for stratum in coarser):
            numerators = _between(model, units, denominator) - sum(stratum.numerators for stratum in coarser)
            found.append(Stratum(units.name, units, df, numerators, denominator, model))
    if df := model.n - sum(stratum.df for stratum in found):
        numerators = model.design.gram.integers * denominator - sum(stratum.numerators for stratum in found)
        found.append(Stratum("Within", None, df, numerators, denominator, model))
    if (split := split_terms(found[1:])) and not all(units.is_equal for units in partitions):
        raise incomplete(model, partitions, f"{split[0].name} would fall in two strata")
    return found


def strata(model: LinearModel, ss_type: int = 1) -> list[Stratum]:
    return model_for_type(model, ss_type).once(_all_strata)[1:]


def split_terms(strata: list[Stratum]) -> list[DesignTerm]:
    """The terms that fall in more than one stratum."""
    terms = [term for stratum in strata for term in stratum.terms]
    return [term for term in dict.fromkeys(terms) if terms.count(term) > 1]


def greenhouse_geisser(stratum: Stratum, strata: list[Stratum]) -> float | None:
    """ε = (tr S)² / (q · tr S²), for the covariance S among the subjects of the stratum's q orthonormal contrasts."""
    model, units, subjects = stratum.model, stratum.units, strata[0].units
    if not (units and subjects and set(subjects.columns) < set(units.columns) and stratum.rss):
        return None
    repeated = [name for name in units.columns if name not in subjects.columns]
    if not set(repeated) <= model.stats.factors.keys():
        return None
    shape = subjects.count, *(len(model.stats.factors[name].levels) for name in repeated)
    contrasts = stratum.df // subjects.count
    if units.count != math.prod(shape) or contrasts < 2:
        return None
    columns = [*subjects.columns, *repeated]

    def by_unit(rows: FittedRows) -> GroupSums:
        values = np.array([rows.residuals() / root(stratum.rss), np.ones(rows.size)])
        return GroupSums.of([rows.block.labels[name] for name in columns], values)

    cells = GroupSums.total(model.scan(by_unit, 2))
    means = np.zeros(shape)
    subject_ids = distinct(cells.keys[: len(subjects.columns)])[0]
    means[subject_ids, *cells.keys[len(subjects.columns) :]] = cells.sums[0] / cells.sums[1]
    for coarser in strata[: strata.index(stratum)]:
        if coarser.units and set(subjects.columns) <= set(coarser.units.columns) < set(units.columns):
            averaged = tuple(1 + at for at, name in enumerate(repeated) if name not in coarser.units.columns)
            means -= means.mean(axis=averaged, keepdims=True)
    by_subject = means.reshape(subjects.count, -1)
    products = by_subject.T @ by_subject
    return min(1.0, float(np.trace(products) ** 2 / (contrasts * (products**2).sum())))


def corrected_p_value(test: FTest, epsilon: float | None) -> float | None:
    """Both degrees of freedom are multiplied by ε."""
    if epsilon is None or test.statistic is None or not test.df_residual:
        return None
    return f_tail(test.statistic, epsilon * test.df, epsilon * test.df_residual)


class _PartInStratum(NamedTuple):
    """The column Pₛx."""

    stratum: Stratum
    column: int


def _widened(stratum: Stratum, parts: Sequence[_PartInStratum]) -> Bigs:
    """A stratum's numerators, with a further row and column for each part."""
    size = len(stratum.numerators)
    columns = [*range(size), *(part.column for part in parts)]
    is_here = np.array([True] * size + [part.stratum is stratum for part in parts])
    return np.where(np.outer(is_here, is_here), stratum.numerators[np.ix_(columns, columns)], 0)


def _solve_with(model: LinearModel, parts: Sequence[_PartInStratum]) -> Solution:
    found, whole, span = model.once(_all_strata), model.design.gram, model.solution.span
    denominator, size = found[0].denominator, len(whole.units)
    gram = Gram(
        np.sum([_widened(stratum, parts) for stratum in found], axis=0) * denominator,
        [unit / denominator for unit in (*whole.units, *(whole.units[part.column] for part in parts))],
        np.append(whole.rounding, [part.stratum.gram.rounding[part.column] for part in parts]),
    )
    order = [*sorted(span.kept), *span.dependent, *range(size, size + len(parts))]
    return least_squares(gram, order, model.design.response_column)


def stratified_fit(model: LinearModel) -> tuple[Solution, list[_PartInStratum]]:
    """The model with a slope in each stratum for each covariate, so that an effect is adjusted as its test is.

    One slope for all would carry the differences between blocks into those between treatments. So a covariate's
    parts in the coarser strata become further columns, which average zero, and its own coefficient is the finest's.
    """
    found, size = strata(model), len(model.design.gram.units)
    covariates = [term for term in split_terms(found) if not model.stats.plan.factors_of(term.variables)]
    parts = [_PartInStratum(stratum, column) for stratum in found for term in covariates for column in term.columns]
    solution = _solve_with(model, parts)
    needed = [part for at, part in enumerate(parts) if size + at in solution.span.kept]
    return (_solve_with(model, needed) if parts else solution), needed


class StratifiedCovariance(Covariance):
    """Var(a'y) = Σ σₛ² · a'Pₛa: each part of a contrast takes the variance of its stratum, and the mean the first's."""

    def __init__(self, model: LinearModel) -> None:
        super().__init__(model.variance, model.df_residual)
        grand, *self._strata = model.once(_all_strata)
        self._solution, parts = model.once(stratified_fit)
        span = self._solution.span

        def on_q(numerators: Bigs) -> Floats:
            scaled = span.gram.scaled(span.columns, span.columns, span.bits, numerators * grand.denominator)
            return to_floats(product(product(span.basis.T, scaled, span.bits), span.basis, span.bits), span.bits)

        first, *others = (_widened(stratum, parts) for stratum in self._strata)
        self._projections = [on_q(first + _widened(grand, parts)), *map(on_q, others)]

    def _stratified(self, contrasts: Contrasts) -> Contrasts:
        return contrasts if contrasts.solution is self._solution else Contrasts(self._solution, contrasts.functions)

    def components(self, contrasts: Contrasts) -> list[VarianceComponent]:
        contrasts = self._stratified(contrasts)
        directions = contrasts.directions_as_floats
        lengths = np.linalg.norm(directions, axis=1)
        units = np.array([double(unit) for unit in contrasts.units])
        found = []
        for stratum, projection in zip(self._strata, self._projections):
            shares = directions @ projection @ directions.T
            variance = np.nan if stratum.variance is None else double(stratum.variance)
            is_touched = np.abs(shares) > _NO_SHARE * np.outer(lengths, lengths)
            if is_touched.any():
                matrix = np.where(is_touched, shares * variance * np.outer(units, units), 0.0)
                found.append(VarianceComponent(matrix, stratum.df_residual))
        return found or [VarianceComponent(np.zeros((len(units), len(units))), self.df)]

    def _products(self, contrasts: Contrasts) -> Floats:
        total: Floats = np.sum([matrix for matrix, _ in self.components(contrasts)], axis=0)
        return total

    def estimates(self, contrasts: Contrasts) -> Estimates:
        contrasts = self._stratified(contrasts)
        components = self.components(contrasts)
        variances = np.array([np.maximum(matrix.diagonal(), 0.0) for matrix, _ in components])
        df = satterthwaite(variances, np.array([[component.df] for component in components], float))
        values = np.array([double(value) for value in contrasts.estimates])
        return Estimates(values, np.sqrt(variances.sum(axis=0)), df)

    def f_test(self, hypothesis: Hypothesis) -> FTest:
        raise UsageError("with Error(), each F test belongs to a stratum. Use the table strata.")
