"""A last row that is the sum of those above it, whatever it is called and in whatever language."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.exact.decimals import peaks_of

_FEWEST_ROWS_FOR_TWO = 3  # above the total, if it holds in two columns or more
_FEWEST_ROWS_FOR_ONE = 8
_SMALLEST_WHOLE_FOR_ONE = 25  # beside values that are no sums, a smaller whole number is too often one by chance
_DOMINANCE = 2  # a total is over this many times any other value, which a chance match among signed values is not
_DISPLAY_ROUNDING = 1e-3  # of one cell, relative to its size: a saved sheet has the total of the unrounded cells


@dataclass(frozen=True)
class Tail:
    """Of some rows in their order: the last that has any number, and the columns' sums and sizes above that."""

    row: int
    last: Floats  # 0 where it has none
    sums: Floats
    peaks: Floats

    @staticmethod
    def of(values: Floats, peaks: Floats, is_missing: Flags | None) -> Tail | None:
        """`values` is columns × rows, with 0 where one `is_missing`. `peaks` are those of all the rows."""
        row = values.shape[1] - 1
        if is_missing is not None and is_missing[:, row].all():
            row = int(np.flatnonzero(~is_missing.all(axis=0)).max(initial=-1))
        if row < 0 or not len(values):
            return None
        last, above = values[:, row].copy(), values[:, :row]
        if (is_peak := np.abs(last) == peaks).any():
            peaks = peaks.copy()
            peaks[is_peak] = peaks_of(above[is_peak])
        with np.errstate(all="ignore"):
            return Tail(row, last, above.sum(axis=1), peaks)

    def after(self, earlier: Tail | None, first_row: int) -> Tail:
        tail = replace(self, row=first_row + self.row)
        if not earlier:
            return tail
        with np.errstate(all="ignore"):
            sums = earlier.sums + earlier.last + self.sums
        return replace(tail, sums=sums, peaks=np.max([earlier.peaks, np.abs(earlier.last), self.peaks], axis=0))

    def totals(self, rows_above: int) -> Flags:
        """The columns in which the last row is the total; none, unless that is beyond chance."""
        with np.errstate(all="ignore"):
            slack = _DISPLAY_ROUNDING / np.sqrt(max(1, rows_above)) * np.abs(self.last)
            is_total: Flags = (self.last != 0) & (np.abs(self.last - self.sums) <= slack)
            stands_out = (is_total & (np.abs(self.last) > _DOMINANCE * self.peaks)).any()
        if is_total.sum() > 1:
            return is_total & (stands_out and rows_above >= _FEWEST_ROWS_FOR_TWO)
        is_small_whole: Flags = (np.abs(self.last) < _SMALLEST_WHOLE_FOR_ONE) & (np.rint(self.last) == self.last)
        is_chance: Flags = is_small_whole & (np.count_nonzero(self.peaks) > 1)
        return is_total & ~is_chance & (stands_out and rows_above >= _FEWEST_ROWS_FOR_ONE)
