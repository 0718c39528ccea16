"""What is the same for all tables with types: they have rows, but no lines and no layout."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lse_cli.data.raw import Numbers, Raw, Texts, as_texts
from lse_cli.data.table import ColumnRequest, Layout, LayoutNotes, Names, RawRows
from lse_cli.errors import InputError, shorten

CELLS_A_BLOCK = 800_000  # enough to make Python's share of the work small


def rows_a_block(columns: int) -> int:
    return max(CELLS_A_BLOCK // max(6, columns), 2)


class StoredTable:
    names: Names
    separator = None
    may_have_footer = False
    is_cheap_to_read = False

    def fetched(self, request: ColumnRequest) -> list[int]:
        """The positions of the columns that a block needs. It needs one, to know its size."""
        positions = range(len(self.names.names)) if request.with_text else set(request.positions.values())
        return sorted(positions) or [0]

    def place(self, line: int, position: int | None) -> str:
        return f"{self.names.source}, row {line + 1}"

    def conclude(self, layout: Layout, rows: int) -> LayoutNotes:
        return LayoutNotes()


@dataclass
class StoredPiece:
    """Some rows, as a library gave them."""

    names: Names
    arrays: Mapping[int, Any]  # by position
    size: int
    convert: Callable[[Any], Raw | None]  # None for lists, structures and the like
    bytes_read: int = 0

    def parse(self, request: ColumnRequest) -> RawRows:
        columns = {position: self.convert(array) for position, array in self.arrays.items()}
        raw = RawRows(self.size, {}, bytes_read=self.bytes_read)
        for name, position in request.positions.items():
            if (column := columns[position]) is None:
                cause = f"holds values such as {shorten(max(_printed(self.arrays[position][:5]), key=len), 30)}"
                raise InputError(f"{self.names.source}: column '{name}' {cause}, not single numbers, labels or dates.")
            raw.columns[name] = column
        _gather_plain(raw, request.numbers)
        if request.with_text:
            shown = [column or Texts.of(_printed(self.arrays[position])) for position, column in columns.items()]
            raw.text = StoredText([self.names.names[position] for position in columns], shown, self.size)
        return raw


def _gather_plain(raw: RawRows, names: Sequence[str]) -> None:
    """Doubles that need no more than their values go into one matrix, where they cost Python nothing each."""
    plain = {
        name: column.values
        for name in names
        if isinstance(column := raw.columns[name], Numbers)
        and not (column.remainders is not None or column.is_single or column.value_labels)
    }
    if plain and not np.isinf(values := np.array(list(plain.values()))).any():
        raw.plain, raw.plain_names = values, list(plain)
        raw.columns = {name: column for name, column in raw.columns.items() if name not in plain}


def _printed(array: Any) -> list[str]:
    cells = array.to_pylist() if hasattr(array, "to_pylist") else array
    return ["" if cell is None else str(cell) for cell in cells]


@dataclass
class StoredText:
    """Every column of some rows, to be shown beside results."""

    names: Sequence[str]
    columns: Sequence[Raw]
    size: int

    @property
    def nbytes(self) -> int:
        return 16 * self.size * len(self.columns)

    def cells(self, rows: int) -> Iterator[list[list[str]]]:
        columns = [_shown(column).cells() for column in self.columns]
        for start in range(0, self.size, rows):
            yield [column[start : start + rows] for column in columns]


def _shown(column: Raw) -> Texts:
    texts = as_texts(column)
    return texts.renamed([text.encode(errors="replace").decode() for text in texts.texts])
