"""Results for each row, kept beside the rows as they were typed until all is known to have gone well."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.data.block import RowText
from lse_cli.spool import Buckets, Spool

_CELLS_A_CHUNK = 1 << 15


@dataclass(frozen=True)
class StoredRows:
    typed: list[list[str]]  # the input's columns
    numbers: Sequence[int]  # from 1
    results: Floats  # quantities × rows; NaN where there are none
    groups: Ints  # each row's id under --by, or −1


class RowStore:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._texts: Spool[tuple[RowText, Flags | None, Ints | None]] = Spool()
        self._results = Buckets()
        self._starts = [0]
        self._columns: dict[tuple[str, int], None] = {}

    @property
    def size(self) -> int:
        return self._starts[-1]

    @property
    def column_names(self) -> list[str]:
        """Of all the files."""
        return [name for name, _ in self._columns]

    def add_text(self, text: RowText, is_shown: Flags, groups: Ints | None = None) -> None:
        self._texts.append((text, None if is_shown.all() else is_shown, groups), text.nbytes)
        self._starts.append(self.size + len(is_shown))
        self._columns |= dict.fromkeys(_positions(text))

    def add_results(self, rows: Ints, results: Floats) -> None:
        """`results` is quantities × rows. They may come in any order, once their text is here."""
        self._results.add(np.searchsorted(self._starts, rows, "right") - 1, np.column_stack([rows, results.T]))

    def chunks(self, quantities: int) -> Iterator[StoredRows]:
        step = max(1, _CELLS_A_CHUNK // (len(self._columns) + quantities))
        for index, (text, is_shown, groups) in enumerate(self._texts):
            start, end = self._starts[index : index + 2]
            results = np.full((quantities, end - start), np.nan)
            for records in self._results.chunks(index):
                results[:, records[:, 0].astype(np.intp) - start] = records[:, 1:].T
            ids = np.zeros(end - start, np.intp) if groups is None else groups
            positions, first = _positions(text), 0
            for columns in text.cells(step):
                size = len(columns[0])
                typed = [columns[positions[key]] if key in positions else [""] * size for key in self._columns]
                rows = slice(first, first + size)
                chunk = StoredRows(typed, range(start + 1, end + 1)[rows], results[:, rows], ids[rows])
                yield chunk if is_shown is None else _only(chunk, is_shown[rows])
                first += size


def _only(chunk: StoredRows, is_shown: Flags) -> StoredRows:
    flags = is_shown.tolist()
    typed = [list(compress(column, flags)) for column in chunk.typed]
    return StoredRows(typed, list(compress(chunk.numbers, flags)), chunk.results[:, is_shown], chunk.groups[is_shown])


def _positions(text: RowText) -> dict[tuple[str, int], int]:
    """Of each column, by its name and how often that name came before."""
    seen: Counter[str] = Counter()
    positions = {}
    for position, name in enumerate(text.names):
        positions[name, seen[name]] = position
        seen[name] += 1
    return positions
