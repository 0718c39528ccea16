"""The general linear model: a coded design, solved, perhaps under constraints."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from lse_cli import limits
from lse_cli.arrays import Floats
from lse_cli.core import hypothesis
from lse_cli.core.constraints import ContradictionError, eliminate, substitute
from lse_cli.core.functions import Linear
from lse_cli.core.gram import Gram
from lse_cli.core.solve import Fit, Span, least_squares
from lse_cli.design.basis import Basis
from lse_cli.design.coding import Coder, Design
from lse_cli.errors import InputError, ModelError
from lse_cli.exact.rational import ONE, Combination, add_multiple
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.linear import Expression
from lse_cli.formula.terms import Formula
from lse_cli.model.fitted import Fitted, Rows
from lse_cli.model.inference import FTest, Inference
from lse_cli.model.maps import Maps
from lse_cli.model.ordering import Ordering
from lse_cli.model.robust import Sandwich
from lse_cli.model.sample import Sample


class Model(Fitted):
    """The Gram matrix holds the solved columns, then the constant, then the response less what is known of it."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        layout, request = sample.layout, sample.recipe.request
        occurs = None
        if layout.is_nested_design:
            occurs = sample.summary.cells(sample.factors)[0][..., 0, 0] > 0
            if occurs.sum() > limits.MODEL_COLUMNS:
                raise InputError(
                    f"the {occurs.sum():,} cells pass the limit of {limits.MODEL_COLUMNS:,} model columns."
                )
        self.basis = Basis(layout.strata, sample.factors, occurs)
        self._raw = sample.summary.gram(self.basis)
        self.coder = Coder(sample.summary, self.basis, self.references)
        self.design: Design = self.coder.design(sample.recipe.formula, request.coding)
        self.names = [name for name, _ in self.design.coefficients]
        self.coefficients = [Linear(function) for _, function in self.design.coefficients]
        self.column_names, self.sum_coded = self.design.names, self.design.sum_coded
        self.unconstrained = self
        self._known = self._offset(sample.recipe.formula)
        self._solve(self.design.columns, self.design.rounding)

        self.is_centred = sample.recipe.formula.has_intercept or self.fit.span.holds([self.constant])
        gram, response = self.fit.span.gram, self.fit.response
        mean_only = Span(gram, [self.constant], self.fit.span.bits)
        self.tss = mean_only.project(response).rest if self.is_centred else gram.product(response, response)
        self.tss = max(self.tss, self.rss)

    @staticmethod
    def of(sample: Sample) -> "Model":
        model = Model(sample)
        constraints = sample.recipe.request.constraints
        return model._constrained(constraints) if constraints else model

    def _offset(self, formula: Formula) -> Combination:
        total: Combination = {}
        for offset in formula.offsets:
            add_multiple(total, self.coder.column(self.sample.layout.feature(offset)), ONE)
        return total

    def _response_less(self, known: Combination) -> Combination:
        response = self.coder.column(self.sample.layout.response)
        add_multiple(response, known, -ONE)
        return response

    def _solve(self, columns: list[Combination], rounding: Sequence[float]) -> None:
        self.constant = len(columns)
        self._columns = [*columns, self.coder.column(()), self._response_less(self._known)]
        gram = self._raw.combined(self._columns)
        gram.rounding[: len(columns)] = rounding
        watched = [] if columns[:1] == [self._columns[self.constant]] else [self.constant]
        self.fit: Fit = least_squares(gram, range(len(columns)), self.constant + 1, watched)
        self.rank, self.rss = self.fit.span.rank, self.fit.projection.rest
        total_weight, response = gram.product(self.constant, self.constant), self._response_less({})
        self.maps = Maps(
            self.fit, self.basis, self._raw, columns, self._known, response, total_weight, self.sample.size
        )

    def _constrained(self, constraints: Sequence[str]) -> "Model":
        """β = β₀ + Nθ satisfies the constraints for every θ, so fit y − Xβ₀ on XN."""
        equations = [equation for text in constraints for equation in self.vocabulary.equations(text, "--constraint")]
        try:
            solved = eliminate(self._linears(equations))
        except ContradictionError:
            raise ModelError(
                "the constraints contradict each other, or the coding: no coefficients satisfy them."
            ) from None
        free = {column: index for index, column in enumerate(c for c in range(self.constant) if c not in solved)}
        directions: list[Combination] = [{column: ONE} for column in free]
        for column, value in solved.items():
            for other, multiplier in value.multipliers.items():
                directions[free[other]][column] = multiplier

        def on_basis(direction: Combination) -> Combination:
            return Linear.sum_of(
                [(value, Linear(self._columns[column])) for column, value in direction.items()]
            ).multipliers

        model = copy.copy(self)
        model._known = dict(self._known)
        add_multiple(model._known, on_basis({column: value.constant for column, value in solved.items()}), ONE)
        model._solve(list(map(on_basis, directions)), self.fit.span.gram.combined(directions).rounding.tolist())
        model.column_names = [self.column_names[column] for column in free]
        model.sum_coded = {index for column, index in free.items() if column in self.sum_coded}
        model.coefficients = [
            Linear({free[column]: value for column, value in function.multipliers.items()}, function.constant)
            for function in (substitute(coefficient, solved) for coefficient in self.coefficients)
        ]
        return model

    @property
    def is_restricted(self) -> bool:
        """Whether constraints take something away from the model, and do not only pick one of its solutions."""
        return self.rank < self.unconstrained.rank

    @property
    def has_empty_cells(self) -> bool:
        """In an interaction of the formula."""
        squares = self._raw.integers.diagonal()
        return any(
            not squares[start:end].reshape(-1, len(stratum.features)).any(axis=1).all()
            for stratum, start, end in zip(self.basis.strata, self.basis.starts, self.basis.starts[1:])
            if len(stratum.factors) > 1
        )

    @cached_property
    def inference(self) -> Inference:
        if self.sample.recipe.request.se == "classical" or not self.variance:
            return Inference(self.fit, self.variance, self.df_residual)
        return Inference(self.fit, self.variance, self.sandwich.df, self.sandwich)

    @cached_property
    def sandwich(self) -> Sandwich:
        return Sandwich(self)

    @cached_property
    def ordering(self) -> Ordering:
        return Ordering(self.sample)

    def _linears(self, expressions: list[Expression]) -> list[Linear]:
        return [
            Linear.sum_of([(value, self.coefficients[at]) for at, value in each.multipliers.items()], each.constant)
            for each in expressions
        ]

    def linear(self, expressions: list[Expression]) -> tuple[Inference, list[Linear]]:
        return self.inference, self._linears(expressions)

    def extended(self, design: Design, formula: Formula) -> tuple[Fit, range, int]:
        """The same fit on a Gram matrix that also has another design's columns, its response, and the gap between the
        two responses; and where the first two of those are."""
        known = self._offset(formula)
        response = self._response_less(known)
        gap = dict(self._known)
        add_multiple(gap, known, -ONE)
        gram = self._raw.combined([*self._columns, *design.columns, response, gap])
        gram.rounding[:-2] = [*self.fit.span.gram.rounding, *design.rounding]
        span = copy.copy(self.fit.span)
        span.gram = gram
        columns = range(len(self._columns), len(self._columns) + len(design.columns))
        return replace(self.fit, span=span), columns, columns.stop

    def beyond(self, smaller: Formula) -> hypothesis.Hypothesis | None:
        """What this model adds to another on the same rows; None unless that one lies inside it."""
        fit, columns, response = self.extended(self.coder.design(smaller, "treatment"), smaller)
        if not fit.span.holds([*columns, response + 1]):
            return None
        return hypothesis.beyond(fit, columns, response)

    def overall_test(self) -> FTest | None:
        formula = self.sample.recipe.formula
        if self.unconstrained is not self:
            tested = self.beyond(replace(formula, terms=(), has_intercept=self.is_centred))
        elif formula.has_intercept or not self.is_centred:
            tested = hypothesis.sequential(self.fit, range(formula.has_intercept, self.constant))
        else:
            tested = hypothesis.beyond(self.fit, [self.constant], self.fit.response)
        return self.inference.f_test(tested) if tested else None

    def condition_number(self) -> float | None:
        return self.fit.span.condition_number() if self.rank else None

    def q(self, rows: Rows) -> Floats:
        """These rows of Q, as rank × rows."""
        return rows.weighted(self.maps.orthonormal(rows.slabs))

    @property
    def residual_map(self) -> RowMap:
        return self.maps.residual

    @property
    def gram(self) -> Gram:
        return self.fit.span.gram
