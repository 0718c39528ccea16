"""The coefficients, their covariances, and what they mean when X is singular."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from lse_cli.core.functions import Functions, Lean, Linear
from lse_cli.errors import counted, listing, shorten
from lse_cli.exact.rational import ONE
from lse_cli.formula.linear import pasteable
from lse_cli.model.general import Model
from lse_cli.model.inference import Estimates, Inference
from lse_cli.report import FIELDS, Column, Note, Table

_FEW_CLUSTERS = 30
_NEARLY_SINGULAR = 10**8


def _shortest(value: float, uncertainty: float) -> str:
    """The fewest digits that the data cannot tell from the value."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return repr(next(near for near in candidates if abs(near - value) <= uncertainty)).removesuffix(".0")


def _sum_text(terms: Iterable[tuple[str, float, float]]) -> str:
    """`2.54*a - b`, from each name with its multiplier and the multiplier's uncertainty."""
    text = ""
    for name, multiplier, uncertainty in terms:
        size = _shortest(abs(multiplier), uncertainty)
        text += f" {'-' if multiplier < 0 else '+'} {'' if size == '1' else size + '*'}{pasteable(name)}"
    return ("-" + text[3:] if text.startswith(" -") else text[3:]) or "0"


def estimand_text(model: Model, name: str, leans: list[Lean]) -> str:
    """With the dependent columns' coefficients set to zero, a kept coefficient takes on their share."""
    return _sum_text(
        [(name, 1, 0), *((model.column_names[lean.column], -lean.amount, lean.uncertainty) for lean in leans)]
    )


class Reported:
    """Which coefficients have a value, and what each of those estimates."""

    def __init__(self, model: Model) -> None:
        self.functions = Functions(model.fit, model.coefficients)
        self.undefined: list[int] = []
        self.estimands: list[str | None] = []
        for index, (name, leans) in enumerate(zip(model.names, self.functions.leans())):
            # An effect that is defined by summing to zero has no useful meaning once another is pinned at zero.
            is_lost = any(model.column_names[lean.column] == name or lean.column in model.sum_coded for lean in leans)
            self.undefined += [index] * is_lost
            self.estimands.append(estimand_text(model, name, leans) if leans and not is_lost else None)


def error_notes(inference: Inference, estimates: Estimates) -> list[Note]:
    notes = []
    if inference.variance and (estimates.errors == 0).any():
        message = (
            "An estimate with a standard error of 0 has no t or p. It is fixed, or the rows behind it do not vary."
        )
        notes.append(Note("zero_variance", message))
    return notes


def covariance_caption(model: Model) -> str:
    request = model.sample.recipe.request
    if not model.inference.robust:
        return ""
    if request.se == "cluster":
        return f"errors clustered by {model.sample.recipe.cluster}, {model.sandwich.clusters:,} clusters"
    return (
        f"Newey-West errors, {counted(model.sandwich.lags, 'lag')}"
        if request.se == "hac"
        else f"{request.se.upper()} errors"
    )


def coefficients(model: Model) -> Table:
    reported = Reported(model)
    estimates = model.inference.estimate(reported.functions)
    estimates.void(reported.undefined)
    columns: list[Column] = [model.names, *estimates.inference(model.sample.recipe.request.level), reported.estimands]
    return Table.of_columns("coefficients", columns, error_notes(model.inference, estimates), covariance_caption(model))


def covariance(model: Model) -> Table:
    reported = Reported(model)
    estimates = model.inference.estimate(reported.functions)
    estimates.void(reported.undefined)
    errors, names = estimates.errors, model.names
    correlations = model.inference.correlations(reported.functions)
    correlations[reported.undefined] = correlations[:, reported.undefined] = np.nan
    with np.errstate(over="raise", under="raise"):
        products = np.outer(errors, errors)
    covariances = np.where(products == 0, 0.0, products * correlations)

    def chunks() -> Iterator[list[Column]]:
        for name, covariance_row, correlation_row in zip(names, covariances, correlations):
            yield [[name] * len(names), names, covariance_row, correlation_row]

    return Table(
        "covariance", FIELDS["covariance"], chunks, error_notes(model.inference, estimates), covariance_caption(model)
    )


def alias_rows(model: Model) -> list[tuple[str, str]]:
    span, names = model.fit.span, model.column_names
    parts: dict[int, list[tuple[str, float, float]]] = {int(column): [] for column in np.flatnonzero(~span.kept)}
    if parts:
        kept = np.flatnonzero(span.kept).tolist()
        for column, leans in zip(kept, Functions(model.fit, [Linear({column: ONE}) for column in kept]).leans()):
            for lean in leans:
                parts[lean.column].append((names[column], -lean.amount, lean.uncertainty))
    return [(names[column], _sum_text(terms)) for column, terms in parts.items()]


def aliases(model: Model) -> Table:
    return Table.of_rows("aliases", alias_rows(model))


def describe_dependence(model: Model) -> str:
    rows = alias_rows(model)
    shown = [
        f"{name} is 0 in every row" if equals == "0" else f"{name} = {shorten(equals, 120)}"
        for name, equals in rows[:3]
    ]
    return "; ".join(shown) + (f"; and {len(rows) - 3:,} more" if len(rows) > 3 else "")


def design_notes(model: Model) -> list[Note]:
    notes = []
    if dependent := len(model.column_names) - model.rank:
        advice = "Use another --coding" if model.sample.recipe.request.coding == "none" else "Drop a term"
        message = (
            f"X is singular: {describe_dependence(model)}. The data cannot separate these effects, so "
            f"{'one column has' if dependent == 1 else f'{dependent:,} columns have'} no estimate. "
            f"{advice}, or add a --constraint."
        )
        notes.append(Note("rank_deficient", message))
    if len(inflated := _inflated_columns(model)) > 1:
        message = (
            f"{listing(inflated)} nearly depend on each other (VIF above 1e8). The arithmetic is still exact, but "
            "small changes in the data would move their estimates far. Drop one, or use center() or poly()."
        )
        notes.append(Note("nearly_singular", message))
    return notes + _robust_notes(model)


def _inflated_columns(model: Model) -> list[str]:
    has_intercept = model.sample.recipe.formula.has_intercept
    if model.is_centred and not has_intercept:
        return []
    gram, constant = model.gram, model.constant
    inverse_diagonal = (model.fit.span.rough_basis**2).sum(axis=1)
    names = []
    for column in np.flatnonzero(inverse_diagonal > _NEARLY_SINGULAR).tolist():
        spread = gram.product(column, column)
        if has_intercept:
            spread -= gram.product(column, constant) ** 2 / gram.product(constant, constant)
        if spread / gram.lengths[column] ** 2 * Fraction(inverse_diagonal[column]) > _NEARLY_SINGULAR:
            names.append(model.column_names[column])
    return names


def _robust_notes(model: Model) -> list[Note]:
    if not model.inference.robust:
        return []
    notes = []
    if 0 < model.sandwich.clusters < _FEW_CLUSTERS:
        message = (
            f"There are only {model.sandwich.clusters} clusters. "
            f"With fewer than about {_FEW_CLUSTERS}, clustered errors are often too small."
        )
        notes.append(Note("few_clusters", message))
    if count := model.sandwich.rows_of_leverage_one.shape[1]:
        message = (
            f"The fit passes through {counted(count, 'row')} of leverage 1. "
            "Estimates that lean on one have no HC2 or HC3 error."
        )
        notes.append(Note("leverage_one", message))
    return notes
