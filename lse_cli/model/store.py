"""Results for each row, kept beside the rows as they were typed until all is known to have gone well."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.reader.records import Text
from lse_cli.spool import Buckets, Spool

_CELLS_A_CHUNK = 1 << 15


class RowStore:
    def __init__(self, width: int) -> None:
        self._width = width
        self._texts: Spool[tuple[Text, Ints | None]] = Spool()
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

    def add_text(self, text: Text, rows: int, groups: Ints | None = None) -> None:
        """`groups` holds each row's id under --by, or −1."""
        self._texts.append((text, groups), len(text.data))
        self._starts.append(self.size + rows)
        self._columns |= dict.fromkeys(_numbered(text))

    def add_results(self, rows: Ints, results: Floats) -> None:
        """`results` is quantities × rows. They may come in any order, once their text is here."""
        self._results.add(np.searchsorted(self._starts, rows, "right") - 1, np.column_stack([rows, results.T]))

    def chunks(self) -> Iterator[tuple[list[list[str]], range, Floats, Ints]]:
        """The input's columns, the row numbers from 1, the results (NaN where there are none), and the groups."""
        step = max(1, _CELLS_A_CHUNK // (len(self._columns) + self._width))
        for index, ((text, groups), start, end) in enumerate(zip(self._texts, self._starts, self._starts[1:])):
            results = np.full((self._width, end - start), np.nan)
            for records in self._results.chunks(index):
                results[:, records[:, 0].astype(np.intp) - start] = records[:, 1:].T
            positions = _numbered(text)
            for first, cells in zip(range(0, end - start, step), text.cells(step)):
                size = len(cells) // text.width
                shown = [
                    cells[positions[key] :: text.width] if key in positions else [""] * size for key in self._columns
                ]
                rows = slice(first, first + size)
                ids = np.zeros(size, np.intp) if groups is None else groups[rows]
                yield shown, range(start + 1, end + 1)[rows], results[:, rows], ids


def _numbered(text: Text) -> dict[tuple[str, int], int]:
    """The position of each column, by its name and how often that name came before."""
    seen: Counter[str] = Counter()
    positions = {}
    for position, name in text.columns.items():
        positions[name, seen[name]] = position
        seen[name] += 1
    return positions
