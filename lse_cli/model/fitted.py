"""What every kind of fit offers, and one pass over its rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.core.functions import Linear
from lse_cli.design.basis import Basis
from lse_cli.design.evaluate import Evaluator
from lse_cli.errors import ModelError, UsageError, suggestion
from lse_cli.exact.rational import root
from lse_cli.exact.rowwise import RowMap, Slab
from lse_cli.formula.linear import Expression, Vocabulary
from lse_cli.formula.tree import show
from lse_cli.model.inference import FTest, Inference
from lse_cli.model.sample import Sample
from lse_cli.reader.header import folded
from lse_cli.reader.labels import level_name

Result = TypeVar("Result")

_LEVERAGE_ONE = 1e-22  # less than this short of 1 is the rounding of the inputs


class Fitted(ABC):
    sample: Sample
    basis: Basis
    rank: int
    rss: Fraction
    tss: Fraction
    is_centred: bool  # the constant lies in the column space
    names: list[str]  # of the coefficients

    @property
    def df_residual(self) -> int:
        return self.sample.size - self.rank

    @property
    def df_model(self) -> int:
        return max(0, self.rank - self.is_centred)

    @cached_property
    def variance(self) -> Fraction | None:
        """The estimate of σ²."""
        return self.rss / self.df_residual if self.df_residual else None

    @cached_property
    def sigma(self) -> float:
        """NaN if there is no estimate."""
        return math.nan if self.variance is None else root(self.variance)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.names)

    @cached_property
    def references(self) -> dict[str, int]:
        """The levels that --reference names."""
        layout, factors = self.sample.layout, self.sample.factors
        spellings = {folded(name): name for name in factors}
        for variable in layout.recipe.formula.variables:
            spellings |= {folded(show(variable)): name for name in [layout.factor_of(variable)] if name}
        references: dict[str, int] = {}
        for text in layout.recipe.request.references:
            splits = [(text[:at].strip(" `"), text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
            found = [(typed if typed in factors else spellings.get(folded(typed)), level) for typed, level in splits]
            # With only one factor, its name may be left out.
            found += [(name, text) for name in factors if len(factors) == 1 and not splits]
            name, typed_level = next(((name, level) for name, level in found if name), (None, ""))
            if not name:
                if not splits and factors:
                    raise UsageError(f"--reference takes FACTOR=LEVEL, as in --reference {next(iter(factors))}={text}.")
                hint = suggestion(splits[0][0] if splits else text, factors, "factors") or "The model has no factors."
                raise ModelError(f"--reference {text} names no factor of the model. {hint}")
            levels = factors[name].levels
            level = level_name(typed_level)
            if level not in levels:
                raise ModelError(f"--reference: {name} has no level '{level}'. {suggestion(level, levels, 'levels')}")
            if references.setdefault(name, levels.index(level)) != levels.index(level):
                raise UsageError(f"--reference names two levels of {name}.")
        return references

    @abstractmethod
    def linear(self, expressions: list[Expression]) -> tuple[Inference, list[Linear]]:
        """Expressions in coefficient names as functions of the solved columns, and what can answer for them."""

    @abstractmethod
    def overall_test(self) -> FTest | None:
        """Of the model against the constant, or against nothing if it is not centred."""

    @abstractmethod
    def condition_number(self) -> float | None: ...

    @property
    @abstractmethod
    def residual_map(self) -> RowMap: ...

    def scan(self, work: Callable[["Rows"], Result], width: int = 1) -> Iterator[Result]:
        return self.sample.scan(lambda evaluator: work(Rows(self, evaluator)), width)


class Rows:
    """Some rows of a fit. Under weights the model is that of √w·y on √w·X."""

    def __init__(self, fit: Fitted, evaluator: Evaluator) -> None:
        self._fit, self.evaluator, self.frame = fit, evaluator, evaluator.frame
        self.slabs: list[Slab] = fit.basis.slabs(evaluator)
        weights = fit.sample.recipe.weights
        self._weights = evaluator.value(weights) if weights else None
        self.root_weights: Floats | None = np.sqrt(self._weights.doubles()) if self._weights else None

    def weighted(self, values: Floats) -> Floats:
        return values if self.root_weights is None else values * self.root_weights

    def unweighted(self, values: Floats) -> Floats:
        return values if self.root_weights is None else values / self.root_weights

    def residuals(self) -> Floats:
        residuals: Floats = self._fit.residual_map(self.slabs)[0] if self._fit.rss else np.zeros(self.frame.size)
        return residuals

    def errors(self) -> Floats:
        """√w · residual / σ̂."""
        return self.weighted(self.residuals()) / self._fit.sigma

    def exact_square(self, row_map: RowMap, row: int) -> Fraction:
        """The weight of one row times the squared length of what a map makes of it."""
        return row_map.squared_length(self.slabs, row) * (self._weights.at(row) if self._weights else 1)

    def orthonormal(self, q_map: RowMap) -> tuple[Floats, Floats, Floats]:
        """The rows of Q (rank × rows), the leverages h, and 1 − h, which is exact where h is near 1."""
        q = self.weighted(q_map(self.slabs))
        leverage = np.einsum("ij,ij->j", q, q)
        room = 1 - leverage
        for row in np.flatnonzero(room < 0.01).tolist():
            exact = 1 - self.exact_square(q_map, row)
            room[row] = exact if exact > _LEVERAGE_ONE else 0.0
            leverage[row] = 1 - room[row]
        return q, leverage, room
