"""Other fits of the same rows, or of a sample of a large file's, each checked in its turn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.data.block import ExactBlock
from lse_cli.data.cache import ChangedRows, SpooledRows
from lse_cli.design.accumulate import of_some_rows, summed_again
from lse_cli.design.features import Features
from lse_cli.design.plan import SumsPlan
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import LseError, RowError
from lse_cli.formula.terms import TypedFormula, right_side_text
from lse_cli.formula.tree import Call, Name, Node, bare, quoted, show, substituted
from lse_cli.model.blue.conditions import ResidualConditions, residual_conditions
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import uniform_hash
from lse_cli.model.standard_errors import Classical

_TRIAL_ROWS = 20_000  # enough to show any fault that is large enough to matter
_WIDE_RANGE = 3.0  # a predictor whose largest value is fewer times its smallest is nearly linear in its logarithm
_CANNOT_FIT = (LseError, RowError, OverflowError, FloatingPointError)


@dataclass(frozen=True, eq=False)
class Trial:
    formula: str  # as the user would type it
    model: LinearModel
    options: BlueOptions

    @cached_property
    def found(self) -> ResidualConditions:
        return residual_conditions(self.model, self.options)

    @property
    def cost(self) -> float:
        return self.cost_at(self.model.sigma)

    def cost_at(self, sigma: float) -> float:
        """n·log RSS + 2k·log n: BIC with twice its penalty, since the terms were picked from among many."""
        model = self.model
        log_rss = 2 * math.log(sigma) + math.log(model.df_residual) if sigma else -math.inf
        return model.n * log_rss + 2 * model.rank * math.log(model.n)


def _only(stats: SufficientStats, is_kept: Callable[[Ints], Flags]) -> SufficientStats:
    def some(block: ExactBlock) -> ExactBlock:
        return block.take(np.flatnonzero(is_kept(block.rows)))

    return of_some_rows(stats, SpooledRows.of(ChangedRows(stats.rows, some, stats.plan.slice_rows), stats.level_counts))


class Trials:
    """A trial leaves out any constraints, since they name coefficients of the formula that was typed."""

    def __init__(self, model: LinearModel, options: BlueOptions) -> None:
        self.model, self.formula = model, model.design.formula
        self.typed, self.response = options.formula, show(model.stats.spec.response, quoted)
        self.right = right_side_text(self.formula)
        self._options = replace(options, covariance=Classical())

    @cached_property
    def _stats(self) -> SufficientStats:
        stats = self.model.stats
        if stats.size <= 2 * _TRIAL_ROWS:
            return stats
        return _only(stats, lambda rows: uniform_hash(rows) < _TRIAL_ROWS / stats.size)

    @cached_property
    def unchanged(self) -> LinearModel | None:
        """What a trial is compared with."""
        if self._stats is self.model.stats:
            return self.model.unconstrained
        trial = self.fit(self.response, self.right)
        return trial.model if trial else None

    def fit(self, left: str, right: str, as_typed: str | None = None) -> Trial | None:
        """None if it cannot be fitted, or leaves no residuals. The advice spells the right side `as_typed`."""
        stats = self._stats
        try:
            formula = TypedFormula.parse(f"{left} ~ {right}").resolve(str, ())
            plan = SumsPlan(replace(stats.spec, formula=formula), stats.plan.numeric_columns)
            plan.check_size(stats.level_counts)
            model = LinearModel.fit(summed_again(stats, plan, stats.rows, stats.levels, stats.size))
        except _CANNOT_FIT:
            return None
        return Trial(f"{left} ~ {as_typed or right}", model, self._options) if model.df_residual else None

    def without_rows(self, numbers: list[int]) -> ResidualConditions | None:
        """The numbers count from 1."""
        if self.model.parent:
            return None
        try:
            stats = _only(self._stats, lambda rows: ~np.isin(rows + 1, numbers))
            return residual_conditions(LinearModel.fit(stats), self._options)
        except _CANNOT_FIT:
            return None

    def with_three_values(self, variables: list[Node]) -> list[Node]:
        """Those that have at least so many. The square of an indicator, or of any two values, adds nothing."""

        def of_block(features: Features) -> list[Floats]:
            return [np.unique(features.value(variable).doubles())[:3] for variable in variables]

        seen: list[set[float]] = [set() for _ in variables]
        for block in self._stats.scan(of_block, len(variables) + 1):
            for values, more in zip(seen, block):
                values.update(more.tolist())
        return [variable for variable, values in zip(variables, seen) if len(values) >= 3]

    @cached_property
    def extremes(self) -> dict[str, tuple[float, float]]:
        """Of each bare column of numbers. They come from every row, since the advice must work on them all."""
        response = bare(self.model.stats.spec.response)
        names = [*self.model.stats.plan.bare_numbers, *([response.name] if isinstance(response, Name) else [])]

        def of_block(features: Features) -> Floats:
            columns = (features.block.numbers[name].doubles() for name in names)
            return np.array([(values.min(), values.max()) for values in columns])

        ends = np.array(list(self.model.stats.scan(of_block)))
        return {name: (ends[:, at, 0].min(), ends[:, at, 1].max()) for at, name in enumerate(names)}

    @property
    def wide_predictors(self) -> list[str]:
        """Those whose logarithm exists, and would make a difference."""
        ends = self.extremes
        return [name for name in self.model.stats.plan.bare_numbers if 0 < ends[name][0] < ends[name][1] / _WIDE_RANGE]

    def with_logarithms(self, names: list[str]) -> str:
        """The right side. A column within a function is left as it is."""

        def with_log(node: Node) -> Node | None:
            if isinstance(node, Name) and node.name in names:
                return Call("log", node)
            return node if isinstance(node, Call) else None

        terms = tuple(tuple(substituted(variable, with_log) for variable in term) for term in self.formula.terms)
        return right_side_text(replace(self.formula, terms=terms))
