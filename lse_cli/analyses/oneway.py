"""The tables of anova1."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from lse_cli.analyses.anova import anova_table
from lse_cli.arrays import Floats, Ints
from lse_cli.errors import listing
from lse_cli.exact.quantiles import HELD_VALUES, quantiles
from lse_cli.model.inference import Estimates, FTest
from lse_cli.model.oneway import OneWay
from lse_cli.report import Column, Note, Table
from lse_cli.spool import Buckets, runs_of_keys

_UNEQUAL_SPREADS = 1.5


def anova(fit: OneWay) -> Table:
    return anova_table(fit, [(fit.label, fit.between, fit.overall_test())])


def group_means(fit: OneWay) -> Estimates:
    return Estimates(fit.cells.means(), fit.sigma / np.sqrt(fit.cells.counts), fit.df_residual)


def groups(fit: OneWay) -> Table:
    cells, means = fit.cells, group_means(fit)
    columns: list[Column] = [fit.factor.levels, cells.counts.tolist(), means.values, cells.deviations, means.errors]
    notes = [Note("single_row", "A group of one row has no standard deviation.")] if cells.counts.min() == 1 else []
    return Table.of_columns(
        "groups", [*columns, *means.interval(fit.sample.recipe.request.level)], notes, "errors from the pooled σ"
    )


def test_table(name: str, test: FTest, caption: str = "") -> Table:
    df_residual = None if math.isnan(test.df_residual) else test.df_residual
    return Table.of_rows(name, [(test.statistic, test.df, df_residual, test.p_value)], test.notes, caption)


def without_variance(fit: OneWay, what: str) -> list[Note]:
    flat = [fit.factor.levels[group] for group in np.flatnonzero(~(fit.cells.deviations > 0))]
    message = (
        f"{what} needs a variance in every group, and there is none in {listing(flat, 5)} (one row, "
        "or all values equal)."
    )
    return [Note("zero_variance", message)] if flat else []


def welch(fit: OneWay) -> Table:
    cells, count = fit.cells, fit.rank
    if notes := without_variance(fit, "Welch's test"):
        return test_table("welch", FTest(count - 1, math.nan, None, notes))
    errors = cells.deviations / np.sqrt(cells.counts)
    heaviest = int(errors.argmin())
    weights = (errors[heaviest] / errors) ** 2
    shares = weights / math.fsum(weights)
    means = cells.means(origin=heaviest)  # exact differences, so that a large offset costs no digits
    between = math.fsum(((means - math.fsum(shares * means)) / errors) ** 2) / (count - 1)
    imbalance = math.fsum((1 - shares) ** 2 / (cells.counts - 1)) / (count**2 - 1)
    test = FTest(count - 1, 1 / (3 * imbalance), between / (1 + 2 * (count - 2) * imbalance))

    classical, alpha = fit.overall_test().p_value, 1 - fit.sample.recipe.request.level
    ratio = cells.deviations.max() / cells.deviations.min()
    if (
        classical is not None
        and test.p_value is not None
        and (classical < alpha) != (test.p_value < alpha)
        and ratio > _UNEQUAL_SPREADS
    ):
        message = (
            f"The classical F test (p = {classical:.2g}) and Welch's (p = {test.p_value:.2g}) disagree, "
            "and the groups' "
            f"standard deviations differ up to {ratio:.1f}-fold. Believe Welch's: "
            "the classical test assumes that they are equal."
        )
        test.notes.append(Note("unequal_spreads", message))
    return test_table("welch", test)


def equal_variance(fit: OneWay) -> Table:
    """Brown and Forsythe's test: an analysis of variance of each value's distance from its group's median."""
    counts = fit.cells.counts
    buckets = Buckets()
    if fit.rss:
        for cells, errors in fit.scan(lambda rows: (rows.slabs[-1].cells, rows.errors())):
            assert cells is not None
            buckets.add(cells, errors[:, None])
    means, within = np.zeros(len(counts)), 0.0
    for start, stop in runs_of_keys(counts, HELD_VALUES // 2) if fit.rss else ():
        if counts[start] > HELD_VALUES // 2:
            means[start], squares = _distances_of_large(_Group(buckets, start), int(counts[start]))
        else:
            means[start:stop], squares = _distances_of_small(buckets.fetch(start, stop)[:, 0], counts[start:stop])
        within += squares
    between = math.fsum(counts * (means - math.fsum(counts * means) / fit.sample.size) ** 2)
    test = FTest(fit.df_model, fit.df_residual)
    noise = 1e-28 * fit.sample.size
    if within > noise:
        test.statistic = between / test.df / (within / fit.df_residual) if between > noise else 0.0
    else:
        message = "The Brown-Forsythe test is undefined: within each group, all values are equally far from the median."
        test.notes.append(Note("zero_variance", message))
    return test_table("equal_variance", test, "Brown-Forsythe")


class _Group:
    def __init__(self, buckets: Buckets, group: int) -> None:
        self._buckets, self._group = buckets, group

    def __iter__(self) -> Iterator[Floats]:
        return (records[:, 0] for records in self._buckets.chunks(self._group))


def _distances_of_large(values: Iterable[Floats], count: int) -> tuple[float, float]:
    """The mean distance from the median, and the sum of squares about that mean."""
    [median] = quantiles(values, count, [Fraction(1, 2)])
    mean = math.fsum(np.abs(chunk - median).sum() for chunk in values) / count
    return mean, math.fsum(((np.abs(chunk - median) - mean) ** 2).sum() for chunk in values)


def _distances_of_small(values: Floats, counts: Ints) -> tuple[Floats, float]:
    """The same for several groups that lie one after another."""
    starts = np.cumsum(counts) - counts
    for start, count in zip(starts.tolist(), counts.tolist()):
        values[start : start + count].sort()
    medians = (values[starts + (counts - 1) // 2] + values[starts + counts // 2]) / 2
    distances = np.abs(values - np.repeat(medians, counts))
    means = np.add.reduceat(distances, starts) / counts
    return means, float(((distances - np.repeat(means, counts)) ** 2).sum())
