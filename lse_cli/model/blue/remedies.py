"""What to do about a violation. A new formula is advised only after it has been fitted and checked in its turn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lse_cli.data.block import ExactBlock
from lse_cli.data.cache import ChangedRows, SpooledRows
from lse_cli.design.accumulate import of_some_rows, summed_again
from lse_cli.design.plan import SumsPlan
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import LseError, RowError
from lse_cli.formula.linear import pasteable
from lse_cli.formula.terms import Formula, TypedFormula, right_side_text, term_text
from lse_cli.formula.tree import Call, Chain, Name, Node, Wrapped, bare, names_in, quoted, show, substituted
from lse_cli.model.blue.auxiliary import numeric_predictors
from lse_cli.model.blue.box_cox import BoxCox, NoBoxCoxError, box_cox
from lse_cli.model.blue.conditions import ResidualConditions, residual_conditions
from lse_cli.model.blue.finding import Finding
from lse_cli.model.blue.options import BlueOptions, Remedy
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import lots
from lse_cli.model.standard_errors import Classical

_TRIAL_ROWS = 20_000  # enough to show any fault that is large enough to matter
_MOST_NEW_COLUMNS = 100
_ROUND_POWERS = {-1.0: "1/{}", 0.0: "log({})", 0.5: "sqrt({})", 1.0: "{}"}
_WIDE_RANGE = 3.0  # a predictor whose largest value is fewer times its smallest is nearly linear in its logarithm


@dataclass(frozen=True)
class Transformation:
    formula: str
    words: str  # as in "the logarithm of y"
    profile: BoxCox
    clears_outliers: bool


def for_singular(model: LinearModel, options: BlueOptions) -> Remedy:
    """Drop the terms that add nothing, or else pin the dependent columns at zero."""
    dependent, design = set(model.solution.span.dependent), model.design
    if not (model.parent or options.has_references):
        idle = {
            term_text(term): coded.columns
            for term, coded in zip(design.formula.terms, design.terms)
            if dependent.issuperset(coded.columns)
        }
        if sum(map(len, idle.values())) == len(dependent):
            return Remedy(" - ".join([options.formula.text.strip(), *idle]))
    pinned = ", ".join(f"{pasteable(design.columns[column].name)} = 0" for column in sorted(dependent))
    return Remedy(options=("--constraint", pinned))


def without_rows(rows: list[int]) -> Remedy:
    return Remedy(options=("--where", " & ".join(f"row() != {row}" for row in sorted(rows))))


def _sampled(stats: SufficientStats) -> SufficientStats:
    if stats.size <= 2 * _TRIAL_ROWS:
        return stats
    share = _TRIAL_ROWS / stats.size

    def some(block: ExactBlock) -> ExactBlock:
        return block.take(np.flatnonzero(lots(block.rows) < share))

    return of_some_rows(stats, SpooledRows.of(ChangedRows(stats.rows, some, stats.plan.slice_rows), stats.level_counts))


class Trials:
    """Other formulas on the same rows, or on a sample of a large file's."""

    def __init__(self, model: LinearModel, options: BlueOptions) -> None:
        self._model, self._formula = model, model.design.formula
        self._options = replace(options, covariance=Classical())
        self._typed = options.formula.text.strip()
        self._response = show(model.stats.spec.response, quoted)

    @cached_property
    def _stats(self) -> SufficientStats:
        return _sampled(self._model.stats)

    def _fit(self, formula: Formula) -> LinearModel | None:
        stats = self._stats
        try:
            plan = SumsPlan(replace(stats.spec, formula=formula), stats.plan.numeric_columns)
            plan.check_size(stats.level_counts)
            return LinearModel.fit(summed_again(stats, plan, stats.rows, stats.levels, stats.size))
        except (LseError, RowError, OverflowError, FloatingPointError):
            return None

    def _check(self, left: str, right: str) -> tuple[LinearModel, ResidualConditions] | None:
        trial = self._fit(TypedFormula.parse(f"{left} ~ {right}").resolve(str, ()))
        return (trial, residual_conditions(trial, self._options)) if trial else None

    def _extremes(self, column: str) -> tuple[float, float]:
        ends = self._model.stats.scan(
            lambda features: np.percentile(features.block.numbers[column].doubles(), [0, 100])
        )
        lows, highs = zip(*ends)
        return min(lows), max(highs)

    def _profile(self) -> BoxCox | None:
        response = bare(self._model.stats.spec.response)
        if self._model.parent or not isinstance(response, Name) or self._extremes(response.name)[0] <= 0:
            return None
        fit = self._model if self._stats is self._model.stats else self._fit(self._formula)
        try:
            return box_cox(fit) if fit else None
        except NoBoxCoxError:
            return None

    def _transformed(self, profile: BoxCox) -> Iterator[tuple[str, str | None, str]]:
        """Left sides, with new right sides or None, and what to call the change."""
        power = min(_ROUND_POWERS, key=lambda power: abs(power - profile.power))
        if power != 1 and profile.high is not None and profile.high < 1:
            words = {-1.0: "the reciprocal", 0.0: "the logarithm", 0.5: "the square root"}[power]
            yield _ROUND_POWERS[power].format(self._response), None, f"{words} of {self._response}"
        plain = [
            v.name for v in self._formula.variables if isinstance(v, Name) and not self._model.stats.plan.factor_of(v)
        ]
        logged = [name for name in plain if 0 < (ends := self._extremes(name))[0] < ends[1] / _WIDE_RANGE]
        if logged:

            def with_log(node: Node) -> Node | None:
                return (
                    Call("log", node)
                    if isinstance(node, Name) and node.name in logged
                    else node
                    if isinstance(node, Call)
                    else None
                )

            terms = tuple(tuple(substituted(variable, with_log) for variable in term) for term in self._formula.terms)
            yield (
                f"log({self._response})",
                right_side_text(replace(self._formula, terms=terms)),
                "logarithms on both sides",
            )

    def transformation(self, before: ResidualConditions) -> Transformation | None:
        """The round power nearest λ, or else logarithms throughout, if that mends the mean and variance."""
        if not (profile := self._profile()):
            return None
        found = []
        for left, right, words in self._transformed(profile):
            checked = self._check(left, right or right_side_text(self._formula))
            if checked and not (checked[1].mean.is_violated or checked[1].variance.is_violated):
                typed_right = right or self._options.formula.right_text
                found.append(
                    Transformation(f"{left} ~ {typed_right}", words, profile, not checked[1].outliers.is_violated)
                )
                if found[-1].clears_outliers:
                    return found[-1]
        return found[0] if found and (before.mean.is_violated or before.variance.is_violated) else None

    def _next_power(self, variable: Node) -> str:
        own = (term for term in self._model.design.terms if names_in(*term.variables) == names_in(variable))
        base = Wrapped("(", variable) if isinstance(variable, Chain | Wrapped) else variable
        return f"I({show(base, quoted)}^{sum(len(term.columns) for term in own) + 1})"

    def _additions(self, finding: Finding) -> list[str]:
        """Terms that might supply the missed curve, the likeliest first."""
        formula, predictors = self._formula, list(numeric_predictors(self._model.unconstrained))
        additions = [] if self._model.is_centred else ["1"]
        blamed = finding.curved or (predictors[0] if len(predictors) == 1 else None)
        additions += [self._next_power(blamed)] if blamed else []
        main_effects = [term_text(term) for term in formula.terms if len(term) == 1]
        pairs = [f"({' + '.join(main_effects)})^2"] if len(main_effects) > 1 else []
        powers = [" + ".join(map(self._next_power, predictors))] if predictors else []
        additions += [*pairs, *powers, *(f"{one} + {other}" for one in powers for other in pairs)]
        additions += [self._next_power(variable) for variable in predictors[:5]]
        crossed = " * ".join(show(variable, quoted) for variable in formula.variables)
        return list(dict.fromkeys([*additions, *([crossed] if 2 < len(formula.variables) < 7 else [])]))

    def new_terms(self, finding: Finding) -> Remedy | None:
        """The first terms that mend the mean, or else those that lower σ̂ most."""
        additions = self._additions(finding)
        if self._model.parent:
            return Remedy(f"{self._typed} + {additions[0]}") if additions else None
        tried: dict[str, float] = {}
        for addition in additions:
            formula = TypedFormula.parse(f"{self._response} ~ {right_side_text(self._formula)} + {addition}").resolve(
                str, ()
            )
            trial = self._fit(formula) if len(formula.terms) <= len(self._formula.terms) + _MOST_NEW_COLUMNS else None
            is_singular = trial and len(trial.solution.span.dependent) > len(self._model.solution.span.dependent)
            if trial and trial.variance is not None and trial.rank > self._model.rank and not is_singular:
                if not residual_conditions(trial, self._options).mean.is_violated:
                    return Remedy(f"{self._typed} + {addition}")
                tried[addition] = trial.sigma
        return Remedy(f"{self._typed} + {min(tried, key=tried.__getitem__)}") if tried else None
