"""Panels of residuals. Each is None if it would have nothing to show."""

from collections.abc import Sequence

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.distributions.classic import normal_quantiles
from lse_cli.figure import Marks, Panel
from lse_cli.formula.terms import Crossed
from lse_cli.model.base import Model
from lse_cli.model.meat import cluster_totals
from lse_cli.plots.sampling import Points, Sample

_MOST_NAMED = 3
_SAME_LEVERAGE = 1e-9


def ends(values: Floats) -> Floats:
    return np.array([np.nanmin(values), np.nanmax(values)]) if len(values) else np.zeros(2)


def _trend(x: Floats, y: Floats) -> Marks:
    """Means of y over about equal shares of the rows by x. Rows that tie on x stay together."""
    x, y = x[~np.isnan(y)], y[~np.isnan(y)]
    count = min(max(len(x) // 10, 3), 12)
    shares = np.searchsorted(np.sort(x), x) * count // max(len(x), 1)
    parts = [shares == share for share in np.unique(shares)]
    return Marks("line", np.array([x[part].mean() for part in parts]), np.array([y[part].mean() for part in parts]))


def _named(points: Points, x: Floats, y: Floats, rows: Sequence[int]) -> Marks:
    """`rows` count from 1."""
    chosen = np.flatnonzero(np.isin(points.row + 1, rows) & ~np.isnan(x + y))
    return Marks("named", x[chosen], y[chosen], names=[f"row {int(row) + 1:,}" for row in points.row[chosen]])


def _scatter(sample: Sample, x: Floats, y: Floats, rows: Sequence[int], has_zero: bool = True) -> list[Marks]:
    guide = [Marks("guide", ends(x), np.zeros(2))] if has_zero else []
    trend = _trend(x[sample.is_random], y[sample.is_random])
    return [*guide, Marks("points", x, y), trend, _named(sample.points, x, y, rows)]


def against_fitted(sample: Sample, rows: Sequence[int] = ()) -> Panel | None:
    points = sample.points
    if not points.weighted.any():
        return None
    return Panel("Residuals", "fitted value", "residual", _scatter(sample, points.fitted, points.weighted, rows))


def spread(sample: Sample, rows: Sequence[int]) -> Panel | None:
    sizes = np.abs(sample.points.standardised)
    if np.isnan(sizes).all():
        return None
    marks = _scatter(sample, sample.points.fitted, sizes, rows, has_zero=False)
    return Panel("Spread", "fitted value", "|standardized residual|", marks)


def along_time(sample: Sample, time: str, rows: Sequence[int]) -> Panel | None:
    points = sample.points
    marks = [Marks("guide", ends(points.x), np.zeros(2)), Marks("points", points.x, points.weighted)]
    return (
        Panel("", time, "residual", [*marks, _named(points, points.x, points.weighted, rows)])
        if points.weighted.any()
        else None
    )


def against_cluster_mates(model: Model, sample: Sample, cluster: Crossed) -> Panel | None:
    """A rising cloud means that rows of one cluster err together."""
    totals = cluster_totals(
        model, cluster, lambda rows: np.array([rows.weighted(rows.residuals()), np.ones(rows.size)]), 2
    )
    sums, counts = totals[:, sample.points.group.astype(int)]
    has_mates = counts > 1
    if not (has_mates.any() and model.rss):
        return None
    mated = Sample(sample.points.take(has_mates), sample.is_random[has_mates], sample.means)
    others = (sums[has_mates] - mated.points.weighted) / (counts[has_mates] - 1)
    return Panel(
        "",
        f"mean residual of the other rows of its {cluster[0]}",
        "residual",
        _scatter(mated, others, mated.points.weighted, ()),
    )


def normal_quantile(sample: Sample, rows: int) -> Panel | None:
    shares, values = sample.distribution(rows)
    if not len(values):
        return None
    expected = normal_quantiles(shares)
    marks = [Marks("guide", ends(expected), ends(expected)), Marks("points", expected, values)]
    return Panel("Normal Q-Q", "normal quantile", "standardized residual", marks)


def leverage(sample: Sample, rows: Sequence[int] | None = None) -> Panel | None:
    """By default it names the rows of the largest Cook's distance. In a balanced design all leverages are equal."""
    points = sample.points
    if np.isnan(points.standardised + points.leverage).all() or np.ptp(ends(points.leverage)) < _SAME_LEVERAGE:
        return None
    if rows is None:
        worst = np.argsort(-np.nan_to_num(points.cook), kind="stable")[:_MOST_NAMED]
        rows = [int(points.row[at]) + 1 for at in worst if points.cook[at] > 0]
    heights = np.where(points.leverage == 1, 0.0, points.standardised)  # the fit passes through such a row
    marks = [Marks("guide", ends(points.leverage), np.zeros(2)), Marks("points", points.leverage, heights)]
    marks.append(_named(points, points.leverage, heights, rows))
    return Panel("Leverage, and the most influential rows", "leverage", "standardized residual", marks)
