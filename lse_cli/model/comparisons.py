"""Differences between means, with p-values and intervals that allow for their number."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lse_cli import limits
from lse_cli.arrays import Floats, Ints
from lse_cli.core.contrasts import Contrasts
from lse_cli.distributions.classic import t_critical, t_tails
from lse_cli.distributions.simultaneous import LargestT
from lse_cli.errors import InputError, ModelError
from lse_cli.exact.rational import double
from lse_cli.model.cells import cells_of
from lse_cli.model.covariance import Covariance, Estimates, satterthwaite
from lse_cli.model.grid import ReferenceGrid
from lse_cli.model.linear import LinearModel
from lse_cli.model.means import MarginalMeans, MeansFamily
from lse_cli.model.oneway import OneWayModel

_SAME_MEANS = 1e-30  # a difference this small beside the others is the solver's rounding
_MOSTLY_CANCELLED = 1e-4  # a variance this small beside the two that it is the difference of has lost four digits
_CANCELLED = 1e-14  # of two variances, what their rounding leaves when the difference has none
_LARGEST_LOADING = 0.99999  # the integral over the shared factor needs something left for each comparison's own
_EXACT_LOADINGS = 1e-7  # correlations reproduced this well change no printed digit
_LOADING_STEPS = 500  # far more than any design has needed, and they cost little
_NO_LOADING = 1e-12  # keeps uncorrelated means from dividing by zero
_NEEDS_CELLS = (
    "--compare games-howell uses each cell's own mean and variance, so it needs factors alone, all crossed, "
    "as in a * b. Or use tukey."
)

_all_pairs = lru_cache(maxsize=8)(LargestT.of_all_pairs)  # families of one size share the table


@lru_cache(maxsize=8)
def _against_control(loadings: tuple[float, ...]) -> LargestT:
    return LargestT.against_control(np.array(loadings))


class Differences(NamedTuple):
    """Each is the mean of a later level less that of an earlier one, or of the control."""

    later: Ints
    earlier: Ints
    estimates: Estimates
    means: int  # how many are compared
    correlations: Callable[[], Floats] | Floats  # for Dunnett: their matrix, or loadings whose products they are


class Comparisons(NamedTuple):
    differences: Differences
    p_values: Floats
    low: Floats
    high: Floats
    is_approximate: bool


def _pairs(label: str, count: int, control: int | None) -> tuple[Ints, Ints]:
    if control is not None:
        return np.delete(np.arange(count), control), np.full(count - 1, control)
    if (pairs := count * (count - 1) // 2) > limits.COMPARISONS:
        raise InputError(
            f"the {count:,} levels of {label} make {pairs:,} pairs, past the limit of {limits.COMPARISONS:,} "
            "comparisons. Use --compare dunnett, or --estimate."
        )
    earlier, later = np.triu_indices(count, 1)
    return later, earlier


def _unpooled(values: Floats, std_errors: Floats, dfs: Floats, later: Ints, earlier: Ints) -> Estimates:
    """Differences of independent means that have errors of their own, with Welch's degrees of freedom."""
    both = np.array([later, earlier])
    combined = np.hypot(*std_errors[both])  # their squares might underflow
    shares = (std_errors[both] / np.where(combined > 0, combined, 1)) ** 2
    return Estimates(values, np.where(np.isnan(values), np.nan, combined), satterthwaite(shares, dfs[both]))


def group_differences(model: OneWayModel, control: int | None, is_pooled: bool) -> Differences:
    cells, counts = model.cells, model.cells.counts
    later, earlier = _pairs(model.label, len(counts), control)
    values = cells.differences(later, earlier)
    if is_pooled:
        estimates = Estimates(values, model.sigma * np.sqrt(1 / counts[later] + 1 / counts[earlier]), model.df_residual)
    else:
        estimates = _unpooled(values, cells.deviations / np.sqrt(counts), counts - 1.0, later, earlier)
    loadings = np.sqrt(counts[later] / (counts[later] + counts[earlier]))
    return Differences(later, earlier, estimates, len(counts), loadings)


def _comparable_sets(means: Contrasts) -> Ints:
    """A number for each mean. Two have the same if their difference is estimable, even if neither is."""
    sets = np.where(means.is_estimable, -1, np.arange(len(means)))
    for first in np.flatnonzero(~means.is_estimable).tolist():
        # Two that move with different null vectors cannot cancel.
        alike = np.flatnonzero((sets > first) & (means.moves_with == means.moves_with[first]).all(axis=1))
        if sets[first] == first and len(alike):
            differences = Contrasts(
                means.solution, [means.functions[at] - means.functions[first] for at in alike.tolist()]
            )
            sets[alike[differences.is_estimable]] = first
    return sets


def mean_differences(
    means: MarginalMeans, family: MeansFamily, control: int | None, covariance: Covariance | None
) -> Differences:
    """Without a `covariance`, each mean's variance comes from its own cells."""
    model = means.model
    later, earlier = _pairs(family.label, len(family.levels), control)
    # Each mean is taken from one of them first, so that what they share cancels exactly.
    functions = family.contrasts.functions
    origin = functions[int(family.contrasts.is_estimable.argmax()) if control is None else control]
    relative = Contrasts(family.contrasts.solution, [function - origin for function in functions])
    exact = relative.estimates
    values = np.array([double(exact[one] - exact[other]) for one, other in zip(later.tolist(), earlier.tolist())])
    values[np.abs(values) < _SAME_MEANS * np.abs(values).max(initial=0)] = 0.0
    sets = _comparable_sets(relative)
    is_estimable = sets[later] == sets[earlier]
    values[~is_estimable] = np.nan
    count = len(np.union1d(later[is_estimable], earlier[is_estimable]))
    if covariance is None:
        estimates = _unpooled(values, *_own_errors(model, means.grid, family), later, earlier)
        return Differences(later, earlier, estimates, count, np.empty(0))

    components = covariance.components(relative)
    own = np.array([v[later, later] + v[earlier, earlier] for v, _ in components])
    variances = own - 2 * np.array([v[later, earlier] for v, _ in components])
    is_cancelled = variances < _MOSTLY_CANCELLED * own
    variances[variances < _CANCELLED * own] = 0.0
    if len(components) == 1 and len(pairs := np.flatnonzero(is_cancelled[0] & is_estimable)):
        # As when one group's spread dwarfs the others': these are worked out each by itself.
        differences = Contrasts(relative.solution, [functions[later[at]] - functions[earlier[at]] for at in pairs])
        variances[0, pairs] = covariance.estimates(differences).std_errors ** 2
    variances[:, ~is_estimable] = np.nan
    dfs = np.array([[component.df] for component in components], float)
    std_errors = np.sqrt(variances.sum(axis=0))

    def correlations() -> Floats:
        tested = later[std_errors > 0]
        scales = std_errors[std_errors > 0]
        return sum(matrix for matrix, _ in components)[np.ix_(tested, tested)] / np.outer(scales, scales)  # type: ignore[index,no-any-return]

    df = satterthwaite(variances, dfs) if len(components) > 1 else components[0].df
    return Differences(later, earlier, Estimates(values, std_errors, df), count, correlations)


def _own_errors(model: LinearModel, grid: ReferenceGrid, family: MeansFamily) -> tuple[Floats, Floats]:
    """Of each mean, √(Σ share²·s²/n) over its cells, and Satterthwaite's degrees of freedom for that."""
    terms = model.design.terms
    if not (model.stats.plan.cell_table and all(term.is_categorical for term in terms) and not model.parent):
        raise ModelError(_NEEDS_CELLS)
    if model.design.formula.offsets:
        raise ModelError("--compare games-howell cannot go with an offset. Subtract it on the left of the formula.")
    cells = model.once(cells_of)
    if len(terms[-1].variables) < len(cells.shape):
        raise ModelError(_NEEDS_CELLS)
    variances, dfs = [], []
    for point in family.points:
        shares = grid.shares(tuple(model.stats.plan.factors), point)
        own = np.ravel_multi_index(tuple(np.array(list(shares)).T), cells.shape)
        counts = np.maximum(cells.counts[own], 1)
        with np.errstate(under="raise"):
            parts = np.array(list(shares.values()), float) ** 2 * cells.deviations[own] ** 2 / counts
        variances.append(parts.sum())
        dfs.append(satterthwaite(parts[:, None], counts[:, None] - 1.0)[0])
    return np.sqrt(variances), np.array(dfs)


def _one_factor(correlations: Floats) -> tuple[Floats, bool]:
    """Loadings whose products are the correlations, and whether that is only Hsu's approximation."""
    others = correlations - np.diag(correlations.diagonal())
    loadings: Floats = np.full(len(others), 0.5**0.5)
    for _ in range(_LOADING_STEPS if len(others) > 1 else 0):
        fitted = others @ loadings / np.maximum(loadings @ loadings - loadings**2, _NO_LOADING)
        loadings = np.clip((loadings + fitted) / 2, -_LARGEST_LOADING, _LARGEST_LOADING)
    misfit = np.abs(np.outer(loadings, loadings) - np.diag(loadings**2) - others).max(initial=0)
    return loadings, bool(misfit > _EXACT_LOADINGS)


def holm(p_values: Floats) -> Floats:
    """The i-th smallest of m is multiplied by m − i + 1, and none falls below an earlier one. NaN does not count."""
    order = np.argsort(p_values)[: int((~np.isnan(p_values)).sum())]
    adjusted: Floats = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1.0)
    return adjusted


def compare(differences: Differences, method: str, level: float) -> Comparisons:
    """`method` is holm, dunnett, or else one that uses the studentized range."""
    estimates, is_approximate = differences.estimates, False
    is_tested = estimates.std_errors > 0
    df = np.where(is_tested, estimates.df, np.nan)
    if not is_tested.any():
        p_values = critical = estimates.t
    elif method == "holm":
        p_values, critical = holm(t_tails(estimates.t, df)), t_critical((1 - level) / is_tested.sum(), df)
    else:
        if method == "dunnett":
            loadings = differences.correlations
            if callable(loadings):
                loadings, is_approximate = _one_factor(loadings())
            largest = _against_control(tuple(loadings.tolist()))
        else:
            largest = _all_pairs(differences.means)
        p_values, critical = largest.tails(estimates.t, df), largest.critical(1 - level, df)
    margins = np.where(estimates.std_errors == 0, 0.0, critical * estimates.std_errors)
    return Comparisons(differences, p_values, estimates.values - margins, estimates.values + margins, is_approximate)
