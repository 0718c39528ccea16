"""From the number of a row to where it stands in its file."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Ints


class Lines(NamedTuple):
    """The line of each row of a block, kept only where the step from one to the next changes."""

    rows: Ints
    lines: Ints

    @staticmethod
    def of(lines: Ints) -> "Lines":
        knots = np.concatenate([[0], np.flatnonzero(np.diff(lines, 2)) + 1, [len(lines) - 1]])
        return Lines(knots.astype(np.int32), lines[knots].astype(np.int32))

    def at(self, row: int) -> int:
        return round(float(np.interp(row, self.rows, self.lines)))


class Places:
    def __init__(self) -> None:
        self._first_rows: list[int] = []
        self._blocks: list[tuple[int, int, Lines | None]] = []

    def add(self, first_row: int, table: int, first_line: int, lines: Lines | None) -> None:
        self._first_rows.append(first_row)
        self._blocks.append((table, first_line, lines))

    def find(self, row: int) -> tuple[int, int]:
        """The file's position, and the line as that file counts."""
        block = bisect_right(self._first_rows, row) - 1
        table, first_line, lines = self._blocks[block]
        within = row - self._first_rows[block]
        return table, first_line + (lines.at(within) if lines else within)
