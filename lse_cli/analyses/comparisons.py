"""Differences between the means of a factor's levels, with p-values and intervals that allow for their number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lse_cli import limits
from lse_cli.analyses.oneway import without_variance
from lse_cli.arrays import Floats, Ints
from lse_cli.core.functions import Linear
from lse_cli.distributions.classic import t_critical, t_tails
from lse_cli.distributions.simultaneous import LargestT
from lse_cli.errors import InputError, ModelError
from lse_cli.exact.rational import double
from lse_cli.model.fitted import Fitted
from lse_cli.model.oneway import OneWay
from lse_cli.model.twoway import TwoWay
from lse_cli.report import FIELDS, Column, Note, Table

_CAPTIONS = {
    "tukey": "Tukey",
    "games-howell": "Games-Howell",
    "holm": "Holm's p-values, Bonferroni intervals",
    "dunnett": "Dunnett",
}


@dataclass
class _Family:
    """The differences for one factor. NaN marks those that are undefined."""

    label: str
    levels: list[str]
    later: Ints
    earlier: Ints
    differences: Floats
    errors: Floats
    df: Floats
    means: int  # how many are compared
    loadings: Callable[[], Floats]  # for Dunnett: their products are the correlations of the differences


def _pairs(fit: Fitted, factor: str, count: int) -> tuple[Ints, Ints]:
    if fit.sample.recipe.request.compare == "dunnett":
        control = fit.references.get(factor, 0)
        return np.delete(np.arange(count), control), np.full(count - 1, control)
    if (pairs := count * (count - 1) // 2) > limits.COMPARISONS:
        raise InputError(
            f"the {count:,} levels of {factor} make {pairs:,} pairs, past the limit of {limits.COMPARISONS:,} "
            "comparisons. Use --compare dunnett, or --estimate."
        )
    earlier, later = np.triu_indices(count, 1)
    return later, earlier


def _unpooled(variances: Floats, dfs: Floats, later: Ints, earlier: Ints) -> tuple[Floats, Floats]:
    """Each difference's own error, and Welch and Satterthwaite's degrees of freedom."""
    totals = variances[later] + variances[earlier]
    shares = variances[later] / np.where(totals > 0, totals, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(totals), 1 / (shares**2 / dfs[later] + (1 - shares) ** 2 / dfs[earlier])


def of_groups(fit: OneWay) -> Table:
    [factor] = fit.sample.factors
    counts = fit.cells.counts
    later, earlier = _pairs(fit, factor, len(counts))
    notes = []
    if fit.sample.recipe.request.compare == "games-howell":
        errors, df = _unpooled(fit.cells.deviations**2 / counts, counts - 1.0, later, earlier)
        notes = without_variance(fit, "Games and Howell's method") if np.isnan(df).any() else []
    else:
        errors, df = (
            fit.sigma * np.sqrt(1 / counts[later] + 1 / counts[earlier]),
            np.full(len(later), float(fit.df_residual)),
        )
    family = _Family(
        fit.label,
        fit.factor.levels,
        later,
        earlier,
        fit.cells.differences(later, earlier),
        errors,
        df,
        len(counts),
        lambda: np.sqrt(counts[later] / (counts[later] + counts[earlier])),
    )
    return _table(fit, [family], notes)


def of_margins(model: TwoWay) -> Table:
    notes: list[Note] = []
    return _table(model, [_margin(model, factor, means, notes) for factor, means in model.marginal_means()], notes)


def _margin(model: TwoWay, factor: int, means: list[Linear], notes: list[Note]) -> _Family:
    later, earlier = _pairs(model, list(model.sample.factors)[factor], len(means))
    functions, estimates = model.estimate_means(means)
    exact = functions.estimates()
    differences = np.array([double(exact[one] - exact[other]) for one, other in zip(later.tolist(), earlier.tolist())])
    differences[np.abs(differences) < 1e-30 * np.nanmax(np.abs(estimates.values), initial=0)] = 0.0
    differences[np.isnan(estimates.values[later] + estimates.values[earlier])] = np.nan
    scales = estimates.errors
    covariances = np.nan_to_num(model.inference.correlations(functions)) * scales * scales[:, None]
    errors = np.sqrt(covariances[later, later] + covariances[earlier, earlier] - 2 * covariances[later, earlier])
    df = np.full(len(later), float(model.df_residual))
    if model.sample.recipe.request.compare == "games-howell":
        errors, df = _unpooled(*_own_variances(model, factor), later, earlier)
        errors[np.isnan(differences)] = np.nan
        if np.isnan(df).any():
            notes.append(
                Note("zero_variance", "Games and Howell's method needs a variance in every cell that it compares.")
            )

    def loadings() -> Floats:
        known, control = later[errors > 0], earlier[0]
        shared = covariances[np.ix_(known, known)] - covariances[known, control] - covariances[known, control][:, None]
        correlations = (shared + covariances[control, control]) / np.outer(errors[errors > 0], errors[errors > 0])
        return _one_factor(correlations, notes)

    count = int((~np.isnan(estimates.values)).sum())
    return _Family(model.labels[factor], model.levels[factor], later, earlier, differences, errors, df, count, loadings)


def _own_variances(model: TwoWay, factor: int) -> tuple[Floats, Floats]:
    """Of each marginal mean from its cells' own variances, with Satterthwaite's degrees of freedom."""
    if not model.has_interaction:
        raise ModelError(
            "--compare games-howell uses each cell's own mean and variance, so it needs a * b. Or use tukey."
        )
    counts = np.moveaxis(model.counts, factor, 0)
    deviations = np.moveaxis(model.cells.deviations.reshape(model.counts.shape), factor, 0)
    parts = (
        np.where(counts > 0, deviations**2 / np.maximum(counts, 1), 0.0) / (counts > 0).sum(axis=1, keepdims=True) ** 2
    )
    variances = parts.sum(axis=1)
    with np.errstate(invalid="ignore"):
        shares = np.nan_to_num(parts / variances[:, None], nan=1.0)
    return variances, 1 / (shares**2 / np.maximum(counts - 1, 1)).sum(axis=1)


def _one_factor(correlations: Floats, notes: list[Note]) -> Floats:
    """Loadings whose products are the correlations: exact for independent means, else Hsu's approximation."""
    others = correlations - np.diag(correlations.diagonal())
    loadings: Floats = np.full(len(others), 0.5**0.5)
    for _ in range(500 if len(others) > 1 else 0):
        fitted = others @ loadings / np.maximum(loadings @ loadings - loadings**2, 1e-12)
        loadings = np.clip((loadings + fitted) / 2, -0.99999, 0.99999)
    if np.abs(np.outer(loadings, loadings) - np.diag(loadings**2) - others).max(initial=0) > 1e-7:
        message = "These means are correlated, so Dunnett's p-values and intervals use Hsu's one-factor approximation."
        notes.append(Note("approximate", message))
    return loadings


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)[: int((~np.isnan(p_values)).sum())]
    adjusted: Floats = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1.0)
    return adjusted


def _table(fit: Fitted, families: list[_Family], notes: list[Note]) -> Table:
    request = fit.sample.recipe.request
    chunks: list[list[Column]] = []
    for family in families:
        is_tested = family.errors > 0
        statistics = family.differences / np.where(is_tested, family.errors, np.nan)
        df = np.where(is_tested, family.df, np.nan)
        if not is_tested.any():
            p_values: Floats = statistics
            critical: Floats = statistics
        elif request.compare == "holm":
            p_values = holm(t_tails(statistics, df))
            critical = np.array(t_critical((1 - request.level) / is_tested.sum(), fit.df_residual))
        else:
            largest = (
                LargestT.against_control(family.loadings())
                if request.compare == "dunnett"
                else LargestT.of_all_pairs(family.means)
            )
            p_values, critical = largest.tails(statistics, df), largest.critical(1 - request.level, df)
        margins = np.where(family.errors == 0, 0.0, critical * family.errors)
        names = [[family.levels[at] for at in side.tolist()] for side in (family.later, family.earlier)]
        ends = family.differences - margins, family.differences + margins
        chunks.append(
            [[family.label] * len(df), *names, family.differences, family.errors, statistics, p_values, *ends]
        )
    return Table("comparisons", FIELDS["comparisons"], lambda: chunks, notes, _CAPTIONS[request.compare or ""])
