"""Linear combinations of columns, row by row, as exact as is asked for: residuals, fitted values, rows of Q.

Coefficients are cut into layers. Every layer but the last is so coarse that its products with limbs, and their sums,
are exact in doubles. Whatever cancels therefore cancels before anything is rounded.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.exact.column import LIMB, LIMB_BITS, Exact
from lse_cli.exact.rational import bigs, common_unit, multiple
from lse_cli.exact.sums import Cut, cut_of

_MOST_LAYERS = 24
_CACHED_CUTS = 4
_WIDEST_LIMB = 2.0**28  # a layer then still takes some twenty bits of each coefficient
_FEW_COLUMNS = 32
_LAST_LAYER_ERROR = 2.0**-50  # of a sum in doubles, relative to the sizes of its terms


@dataclass
class CellColumns:
    """Columns whose coefficients depend on the cell that a row is in. With no `cells`, they hold for all rows."""

    columns: Sequence[Exact]
    cells: Ints | None = None


class RowMap:
    """A linear map from each row of some groups of columns to several outputs."""

    def __init__(self, coefficients: Sequence[Bigs], bits: int, resolution: Floats, tolerance: Floats) -> None:
        """
        `coefficients` has, for each group, columns × outputs × cells in fixed point. An output errs no more than a
        double as large as its `resolution` does, and is zero if it is within `tolerance` of that.
        """
        self.coefficients, self.bits, self.resolution, self.tolerance = coefficients, bits, resolution, tolerance
        self._layers: dict[Hashable, tuple[list[list[Floats]], Floats]] = {}

    @cached_property
    def _as_floats(self) -> list[Floats]:
        return [(table / (1 << self.bits)).astype(np.float64) for table in self.coefficients]

    @cached_property
    def _largest(self) -> Floats:
        return np.concatenate([np.abs(table).max(axis=2) for table in self._as_floats])

    def coarser(self, factor: float) -> "RowMap":
        return RowMap(self.coefficients, self.bits, self.resolution * factor, self.tolerance)

    def term_sizes(self, inputs: Sequence[CellColumns]) -> Floats:
        """What the outputs would be if nothing cancelled."""
        return _sum(
            [np.abs(table) for table in self._as_floats], [np.abs(values) for values in _doubles(inputs)], inputs
        )

    def __call__(self, inputs: Sequence[CellColumns]) -> Floats:
        """Outputs × rows."""
        magnitudes = np.array([column.magnitude() for group in inputs for column in group.columns])
        if (magnitudes @ self._largest <= self.resolution).all():
            return _sum(self._as_floats, _doubles(inputs), inputs)
        columns = [[column.limbs(_WIDEST_LIMB) for column in group.columns] for group in inputs]
        cuts, peaks = tuple(map(cut_of, columns)), tuple(map(_rounded_peaks, columns))
        key = peaks, tuple((*scale.as_integer_ratio(), limbs) for cut in cuts for scale, limbs in cut)
        if not (known := self._layers.get(key)):
            if len(self._layers) >= _CACHED_CUTS:
                self._layers = {}
            known = self._layers[key] = self._cut_layers(cuts, peaks)
        layers, last_bound = known
        limbs = [np.concatenate([column.parts for column in group], dtype=np.float64) for group in columns]
        total = _sum(layers[0], limbs, inputs)
        for layer in layers[1:]:
            total += _sum(layer, limbs, inputs)

        sizes, tolerance = np.abs(total), self.tolerance[:, None]
        rows = np.flatnonzero((sizes <= last_bound[:, None] * _LAST_LAYER_ERROR + tolerance).any(axis=0))
        if len(rows):  # these may be nothing but the rounding of the last layer
            subset = [
                CellColumns(group.columns, None if group.cells is None else group.cells[rows]) for group in inputs
            ]
            errors = _sum([np.abs(table) for table in layers[-1]], [np.abs(part[:, rows]) for part in limbs], subset)
            total[:, rows] = np.where(sizes[:, rows] <= errors * _LAST_LAYER_ERROR + tolerance, 0.0, total[:, rows])
        return total

    def squared_length(self, inputs: Sequence[CellColumns], row: int) -> Fraction:
        """Of the outputs of one row, unrounded."""
        values = [column.at(row) for group in inputs for column in group.columns]
        unit = common_unit(values)
        tables = [
            table[:, :, 0 if group.cells is None else group.cells[row]]
            for table, group in zip(self.coefficients, inputs)
        ]
        outputs = bigs(multiple(value, unit) for value in values) @ np.concatenate(tables)
        return Fraction(int(outputs @ outputs), 1 << 2 * self.bits) * unit**2

    def _cut_layers(
        self, cuts: tuple[Cut, ...], top_peaks: tuple[tuple[float, ...], ...]
    ) -> tuple[list[list[Floats]], Floats]:
        rests, peaks = [], []
        for table, cut, tops in zip(self.coefficients, cuts, top_peaks):
            limbs = [(column, place) for column, (_, count) in enumerate(cut) for place in range(count)]
            numerators = bigs(cut[column][0].numerator << LIMB_BITS * place for column, place in limbs)
            denominators = bigs(cut[column][0].denominator for column, _ in limbs)
            rests.append(
                table[[column for column, _ in limbs]] * numerators[:, None, None] // denominators[:, None, None]
            )
            peaks += [tops[column] if place == cut[column][1] - 1 else LIMB for column, place in limbs]
        one = 1 << self.bits
        layers: list[list[Floats]] = []
        while True:
            as_floats = [(rest / one).astype(np.float64) for rest in rests]
            bound = np.array(peaks) @ np.concatenate([np.abs(table).max(axis=2) for table in as_floats])
            if (bound <= self.resolution).all() or len(layers) == _MOST_LAYERS:
                return [*layers, as_floats], bound
            grid = np.maximum(np.frexp(bound)[1] - 51, -self.bits)[:, None]
            shifts = (grid + self.bits).astype(object)
            counts = [np.rint(np.ldexp(table, -grid)) for table in as_floats]
            layers.append([np.ldexp(count, grid) for count in counts])
            rests = [rest - (count.astype(np.int64).astype(object) << shifts) for rest, count in zip(rests, counts)]


def _rounded_peaks(columns: Sequence[Exact]) -> tuple[float, ...]:
    """Up to a power of 16, and among many columns to the highest, so that most blocks share their layers."""
    peaks = [column.peak for column in columns]
    peaks = peaks if len(peaks) <= _FEW_COLUMNS else [max(peaks)] * len(peaks)
    return tuple((16.0 ** np.ceil(np.log2(np.maximum(peaks, 1.0)) / 4)).tolist())


def _doubles(inputs: Sequence[CellColumns]) -> list[Floats]:
    return [
        np.array([column.doubles() if len(column.parts) == 1 else column.rough_doubles() for column in group.columns])
        for group in inputs
    ]


def _sum(tables: Sequence[Floats], values: Sequence[Floats], inputs: Sequence[CellColumns]) -> Floats:
    total: Floats | None = None
    for table, rows, group in zip(tables, values, inputs):
        if group.cells is None:
            terms = iter([np.dot(table[:, :, 0].T, rows)])
        else:
            terms = (by_cell.take(group.cells, axis=1) * row for by_cell, row in zip(table, rows))
        for term in terms:
            total = term if total is None else np.add(total, term, out=total)
    assert total is not None
    return total
