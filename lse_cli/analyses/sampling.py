"""The rows that a plot shows: all of a small file, and of a large one a fixed sample together with the extremes."""

from dataclasses import dataclass

import numpy as np

from lse_cli.analyses.observations import diagnostics
from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.model.fitted import Fitted, Rows
from lse_cli.model.general import Model

_RANDOM_ROWS = 1000
_EXTREME_ROWS = 20


@dataclass
class Shown:
    row: Floats
    group: Floats  # the level in anova1, or the cluster
    order: Floats
    predictor: Floats
    fitted: Floats
    residual: Floats
    weighted: Floats  # √w · residual
    leverage: Floats
    standardised: Floats
    cook: Floats
    is_random: Flags  # chosen by lot, and so fair to average
    means: Floats  # of the predictor and the response, over all rows

    @property
    def size(self) -> int:
        return len(self.row)

    def distribution(self, rows: int) -> tuple[Floats, Floats]:
        """Standardized residuals in order, each with the share of all rows below it: exact in the tails."""
        is_known = ~np.isnan(self.standardised)
        values = np.sort(self.standardised[is_known])
        if self.size == rows or len(values) < 4 * _EXTREME_ROWS:
            return (np.arange(len(values)) + 0.5) / max(1, len(values)), values
        middle = np.sort(self.standardised[is_known & self.is_random])
        shares = (np.arange(len(middle)) + 0.5) / len(middle)
        is_inside = (middle > values[_EXTREME_ROWS - 1]) & (middle < values[-_EXTREME_ROWS])
        tail = (np.arange(_EXTREME_ROWS) + 0.5) / rows
        return (
            np.concatenate([tail, np.clip(shares[is_inside], tail[-1], 1 - tail[-1]), 1 - tail[::-1]]),
            np.concatenate([values[:_EXTREME_ROWS], middle[is_inside], values[-_EXTREME_ROWS:]]),
        )


def _lots(rows: Floats) -> Floats:
    """A number for each row that looks random, and depends on nothing else."""
    mixed = (rows.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    lots: Floats = ((mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)).astype(np.float64)
    return lots


def _smallest(keys: Floats, count: int) -> Ints:
    return np.argpartition(keys, count)[:count] if len(keys) > count else np.arange(len(keys))


def _thinned(table: Floats) -> Floats:
    kept = [_smallest(_lots(table[0]), _RANDOM_ROWS)]
    kept += [_smallest(sign * column, _EXTREME_ROWS) for column in table[3:] if column.any() for sign in (1, -1)]
    return table[:, np.unique(np.concatenate(kept))]


def sample_rows(fit: Fitted, predictor: str | None) -> Shown:
    recipe = fit.sample.recipe

    def part(rows: Rows) -> tuple[Floats, Floats]:
        frame = rows.frame
        table = np.zeros((10, frame.size))
        table[0] = frame.rows
        for index, name in ((2, recipe.order), (3, predictor)):
            table[index] = frame.numbers[name].doubles() if name else 0.0
        if isinstance(fit, Model):
            table[1] = frame.labels[recipe.cluster] if recipe.cluster else 0.0
            table[[4, 5, 7, 8, 9]] = diagnostics(fit, rows)[[0, 1, 2, 3, 5]]
        else:
            table[1], table[5] = rows.slabs[-1].cells, rows.residuals()
        table[6] = rows.weighted(table[5])
        weights = rows.weighted(rows.weighted(np.ones(frame.size)))
        return _thinned(table), np.array([weights.sum(), weights @ table[3], weights @ (table[4] + table[5])])

    table: Floats = np.zeros((10, 0))
    sums = np.zeros(3)
    for more, more_sums in fit.scan(part, 12 + (fit.rank if isinstance(fit, Model) else 0)):
        table, sums = _thinned(np.hstack([table, more])), sums + more_sums
    is_random = np.zeros(table.shape[1], bool)
    is_random[_smallest(_lots(table[0]), _RANDOM_ROWS)] = True
    return Shown(*table, is_random=is_random, means=sums[1:] / sums[0])  # type: ignore[misc]
