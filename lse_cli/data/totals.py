"""A row at either end of a table that is the sum or the mean of the others, whatever it is called."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints, any_along
from lse_cli.exact.decimals import peaks_of

_LAST_KEPT = 6
_LAST_TRIED = 4  # as for a mean, and under it a standard deviation, a minimum and a maximum

_FEWEST_ROWS_FOR_TWO = 3  # beside the total, if it holds in two columns or more
_FEWEST_ROWS_FOR_ONE = 8
_SMALLEST_WHOLE_FOR_ONE = 25  # beside values that are no sums, a smaller whole number is too often one by chance
_DOMINANCE = 2  # a total is over this many times any other value, which a chance match among signed values is not
_DISPLAY_ROUNDING = 1e-3  # of one cell, relative to its size: a saved sheet has the total of the unrounded cells
_MEAN_ROUNDING = 1e-8  # a spreadsheet saves nine digits or more of a cell without a format


class SummaryRow(NamedTuple):
    row: int
    statistic: Literal["sum", "mean"]
    columns: Flags
    is_first: bool = False


class Ends(NamedTuple):
    """Of some rows in their order: the first and the last few that have any number, and totals of those between."""

    rows: Ints
    values: Floats  # columns × those rows
    counts: Ints
    sums: Floats
    peaks: Floats

    @staticmethod
    def of(values: Floats, peaks: Floats, counts: Ints, is_missing: Flags | None) -> Ends | None:
        """`values` is columns × rows, with 0 where one `is_missing`. `peaks` and `counts` are of all the rows."""
        filled = range(values.shape[1]) if is_missing is None else np.flatnonzero(~is_missing.all(axis=0))
        if not len(filled) or not len(values):
            return None
        rows = np.array([filled[0], *filled[1:][-_LAST_KEPT:]])
        ends, between = values[:, rows], values[:, rows[0] + 1 : rows[:2].max()]
        if (is_peak := peaks_of(ends) == peaks).any():
            peaks = peaks.copy()
            peaks[is_peak] = peaks_of(between[is_peak])
        if is_missing is not None:
            ends[is_missing[:, rows]] = np.nan
        with np.errstate(all="ignore"):
            return Ends(rows, ends, counts - _counts(ends), between.sum(axis=1), peaks)

    def after(self, earlier: Ends | None, first_row: int) -> Ends:
        if not earlier:
            return Ends(self.rows + first_row, self.values, self.counts, self.sums, self.peaks)
        rows, values = np.append(earlier.rows, self.rows + first_row), np.hstack([earlier.values, self.values])
        inner = np.arange(len(rows))[1:-_LAST_KEPT]
        counts, sums, peaks = self._with(values[:, inner])
        with np.errstate(all="ignore"):
            totals = counts + earlier.counts, sums + earlier.sums, np.maximum(peaks, earlier.peaks)
        return Ends(np.delete(rows, inner), np.delete(values, inner, axis=1), *totals)

    def _with(self, more: Floats) -> tuple[Ints, Floats, Floats]:
        """The counts, sums and peaks of the rows between, and some more."""
        filled = np.where(np.isnan(more), 0.0, more)
        with np.errstate(all="ignore"):
            return self.counts + _counts(more), self.sums + filled.sum(axis=1), np.maximum(self.peaks, peaks_of(filled))

    def summaries(self) -> Iterator[SummaryRow]:
        """Those that are beyond chance."""
        size = len(self.rows)
        with np.errstate(all="ignore"):
            may_be_total = any_along(np.abs(self.values) > _DOMINANCE * self.peaks[:, None], 0)  # a quick test
        is_mean = self._are_means()
        for at in range(max(1, size - _LAST_TRIED), size):
            row, own, above = int(self.rows[at]), self.values[:, at], self.values[:, :at]
            if may_be_total[at] and (is_total := self._is_total(own, above)).sum() >= (1 if at == size - 1 else 2):
                yield SummaryRow(row, "sum", is_total)
            elif is_mean[at] and self._shows_more_decimals(own, above):
                yield SummaryRow(row, "mean", ~np.isnan(own))
        if may_be_total[0] and (is_total := self._is_total(self.values[:, 0], self.values[:, 1:])).any():
            yield SummaryRow(int(self.rows[0]), "sum", is_total, is_first=True)

    def _is_total(self, own: Floats, others: Floats) -> Flags:
        counts, sums, peaks = self._with(others)
        rows, size = counts.max(), np.abs(own)
        with np.errstate(all="ignore"):
            is_total: Flags = (own != 0) & (np.abs(own - sums) <= _DISPLAY_ROUNDING / np.sqrt(max(1, rows)) * size)
            stands_out = (is_total & (size > _DOMINANCE * peaks)).any()
        if is_total.sum() > 1:
            return is_total & bool(stands_out and rows >= _FEWEST_ROWS_FOR_TWO)
        is_chance: Flags = (size < _SMALLEST_WHOLE_FOR_ONE) & (np.rint(own) == own) & (np.count_nonzero(peaks) > 1)
        return is_total & ~is_chance & bool(stands_out and rows >= _FEWEST_ROWS_FOR_ONE)

    def _are_means(self) -> Flags:
        """For each of the last rows, whether all its values are the means so far, with or without that row."""
        is_present = ~np.isnan(self.values)
        with np.errstate(all="ignore"):
            sums = self.sums[:, None] + np.where(is_present, self.values, 0.0).cumsum(axis=1)
            means = sums / (self.counts[:, None] + is_present.cumsum(axis=1))
            return ~any_along(is_present & ~(np.abs(self.values - means) <= _MEAN_ROUNDING * np.abs(means)), 0)

    def _shows_more_decimals(self, own: Floats, above: Floats) -> bool:
        """Than the data. A design's centre point is a mean too, but does not."""
        is_shown = _counts(above) > 1
        by_column = zip(own[is_shown].tolist(), above[is_shown].tolist())
        has_rows = (self.counts + _counts(above)).max() >= _FEWEST_ROWS_FOR_TWO
        return has_rows and any(_places(value) > max(1, *map(_places, data)) for value, data in by_column)


def _counts(values: Floats) -> Ints:
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=1))


def _places(value: float) -> int:
    return len(np.format_float_positional(value).partition(".")[2])
