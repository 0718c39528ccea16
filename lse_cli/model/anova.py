"""The analysis of variance: a sum of squares and a test for each term."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from lse_cli.core.hypothesis import Hypothesis, adjusted, sequential
from lse_cli.core.solve import Solution
from lse_cli.design.matrix import DesignTerm
from lse_cli.errors import ModelError, UsageError
from lse_cli.exact.rational import double
from lse_cli.model.base import CLASSICAL, Model
from lse_cli.model.covariance import FTest
from lse_cli.model.linear import LinearModel
from lse_cli.model.standard_errors import CovarianceKind


class TermTest(NamedTuple):
    name: str
    sum_sq: Fraction
    test: FTest

    @property
    def mean_sq(self) -> float | None:
        return double(self.sum_sq / self.test.df) if self.test.df else None

    def partial_eta_squared(self, model: Model) -> float | None:
        """SS / (SS + RSS)."""
        is_defined = self.test.df and model.variance is not None and self.sum_sq + model.rss
        return double(self.sum_sq / (self.sum_sq + model.rss)) if is_defined else None

    def partial_omega_squared(self, model: Model) -> float | None:
        """(SS − df·σ̂²) / (SS + (n − df)·σ̂²), or 0 if that is negative."""
        df, variance = self.test.df, model.variance
        if not df or variance is None or not self.sum_sq + model.rss:
            return None
        return max(0.0, double((self.sum_sq - df * variance) / (self.sum_sq + (model.n - df) * variance)))


def term_hypothesis(
    solution: Solution, term: DesignTerm, terms: Sequence[DesignTerm], ss_type: int, absent: Sequence[int] = ()
) -> Hypothesis:
    """A term after the others that do not contain it (type 2), or after all (type 3), but for `absent` columns."""
    containing = [column for other in terms if term.variables < other.variables for column in other.columns]
    return adjusted(solution, term.columns, ignored=[*absent, *containing] if ss_type == 2 else absent)


def model_for_type(model: LinearModel, ss_type: int) -> LinearModel:
    """The same fit in the coding that a type of sums of squares is defined by."""
    if model.is_restricted:
        raise UsageError("an anova table has no meaning under a --constraint that restricts the model. Use --test.")
    model = model.unconstrained
    design = model.design
    if ss_type == 3 and design.has_empty_cells:
        raise ModelError(
            "type 3 sums of squares have no single meaning when a cell is empty. Use --type 2 or --type 1."
        )
    lacks_intercept = ss_type > 1 and model.is_centred and not design.formula.has_intercept
    has_interaction = any(len(term.variables) > 1 for term in design.terms)
    needs_sum_coding = ss_type == 3 and design.coding != "sum" and has_interaction and model.stats.factors
    if lacks_intercept or needs_sum_coding:
        return model.once(LinearModel.refitted, replace(design.formula, has_intercept=model.is_centred), "sum")
    return model


def term_test(model: LinearModel, index: int, ss_type: int = 2, kind: CovarianceKind = CLASSICAL) -> TermTest:
    model = model_for_type(model, ss_type)
    terms = model.design.terms
    term = terms[index]
    if ss_type == 1 or term is terms[-1]:
        hypothesis = sequential(model.solution, term.columns, model.in_formula_order)
    else:
        hypothesis = term_hypothesis(model.solution, term, terms, ss_type)
    return TermTest(term.name, hypothesis.sum_sq, model.vcov(kind).f_test(hypothesis))


def term_tests(model: LinearModel, ss_type: int = 2, kind: CovarianceKind = CLASSICAL) -> list[TermTest]:
    count = len(model_for_type(model, ss_type).design.terms)
    return [model.once(term_test, index, ss_type, kind) for index in range(count)]
