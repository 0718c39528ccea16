"""Complete rows, with their numbers exact."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.exact.column import Exact
from lse_cli.exact.decimals import recover
from lse_cli.reader.batch import Batch
from lse_cli.reader.dates import SECONDS_A_DAY


@dataclass
class Frame:
    numbers: dict[str, Exact]
    labels: dict[str, Ints]
    lines: Ints  # as in Batch
    rows: Ints  # among all rows of the input, from 0
    position: int = 0  # of the first row among those that enter the fit

    @staticmethod
    def of(batch: Batch, rows: Ints) -> "Frame":
        numbers = dict(zip(batch.names, recover(batch.numbers, batch.excess))) if batch.names else {}
        for name in batch.dates:
            numbers[name] = numbers[name].times(Fraction(1, SECONDS_A_DAY))
        return Frame(numbers, {name: labels.codes for name, labels in batch.labels.items()}, batch.lines, rows)

    @property
    def size(self) -> int:
        return len(self.lines)

    def take(self, rows: slice) -> "Frame":
        numbers = {name: column.take(rows) for name, column in self.numbers.items()}
        labels = {name: ids[rows] for name, ids in self.labels.items()}
        return Frame(numbers, labels, self.lines[rows], self.rows[rows], self.position + rows.start)

    def slices(self, size: int) -> list["Frame"]:
        """About equal parts of at most `size` rows."""
        if self.size <= size:
            return [self]
        step = -(-self.size // -(-self.size // size))
        return [self.take(slice(start, start + step)) for start in range(0, self.size, step)]


class PackedFrame:
    """A frame in as few bytes and arrays as will hold it."""

    def __init__(self, frame: Frame) -> None:
        self._columns: list[tuple[str, int, bool, Fraction, Any, float, float]] = []
        parts: tuple[list[Floats], list[Floats]] = [], []
        for name, column in frame.numbers.items():
            is_narrow = column.form != "doubles" and column.peak <= 2**24
            parts[is_narrow].append(column.parts)
            self._columns.append(
                (name, len(column.parts), is_narrow, column.scale, column.form, column.peak, column.rounding)
            )
        self._parts = [
            np.concatenate(arrays, dtype=kind) if arrays else np.empty(0)
            for arrays, kind in zip(parts, (np.float64, np.float32))
        ]
        self._labels = {name: codes.astype(np.min_scalar_type(codes.max())) for name, codes in frame.labels.items()}
        self._lines, self._rows = _as_range(frame.lines), _as_range(frame.rows)
        self.ids: dict[str, Ints] = {}  # of each label's codes
        self.first_row = self.position = 0

    @property
    def bytes(self) -> int:
        return sum(part.nbytes for part in (*self._parts, *self._labels.values(), *self.ids.values())) + 1000

    def unpacked(self) -> Frame:
        numbers, starts = {}, [0, 0]
        for name, count, is_narrow, scale, form, peak, rounding in self._columns:
            parts = self._parts[is_narrow][starts[is_narrow] : starts[is_narrow] + count]
            numbers[name] = Exact(parts, scale, form, peak, rounding)
            starts[is_narrow] += count
        labels = {name: self.ids[name].take(codes) for name, codes in self._labels.items()}
        return Frame(numbers, labels, _as_array(self._lines, 0), _as_array(self._rows, self.first_row), self.position)


def _as_range(ascending: Ints) -> range | Ints:
    first, last = int(ascending[0]), int(ascending[-1])
    return range(first, last + 1) if last - first == len(ascending) - 1 else ascending


def _as_array(values: range | Ints, offset: int) -> Ints:
    return np.arange(values.start + offset, values.stop + offset) if isinstance(values, range) else values + offset
