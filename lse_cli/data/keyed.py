"""A file under folders named key=value, each of which is one more column."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lse_cli.data.block import RowText
from lse_cli.data.raw import Texts
from lse_cli.data.table import ColumnRequest, InputTable, Layout, LayoutNotes, Piece, RawRows


class KeyedTable:
    def __init__(self, table: InputTable, keys: Mapping[str, str]) -> None:
        self._table, self._width = table, len(table.names.names)
        self._keys = {key: value for key, value in keys.items() if not table.names.has(key)}
        self.names = replace(table.names, names=[*table.names.names, *self._keys])
        self.separator, self.is_cheap_to_read = table.separator, table.is_cheap_to_read
        self.may_have_footer = table.may_have_footer

    def _filler(self, request: ColumnRequest) -> "_Filler":
        values = list(self._keys.values())
        constants = {name: values[at - self._width] for name, at in request.positions.items() if at >= self._width}
        inner = replace(
            request,
            positions={name: at for name, at in request.positions.items() if name not in constants},
            numbers=tuple(name for name in request.numbers if name not in constants),
            labels=request.labels.difference(constants),
        )
        return _Filler(inner, constants, self._keys)

    def head(self, request: ColumnRequest) -> RawRows:
        filler = self._filler(request)
        return filler.completed(self._table.head(filler.request))

    def parts(self, request: ColumnRequest) -> Iterator["_KeyedPart"]:
        filler = self._filler(request)
        return (_KeyedPart(part, filler) for part in self._table.parts(filler.request))

    def place(self, line: int, position: int | None) -> str:
        return self._table.place(line, position if position is None or position < self._width else None)

    def conclude(self, layout: Layout, rows: int) -> LayoutNotes:
        return self._table.conclude(layout, rows)


@dataclass(frozen=True)
class _Filler:
    request: ColumnRequest  # for the file itself
    constants: Mapping[str, str]  # the keys in use, under the names by which they were asked for
    keys: Mapping[str, str]

    def completed(self, raw: RawRows) -> RawRows:
        raw.columns |= {name: _constant(value, raw.size) for name, value in self.constants.items()}
        raw.text = raw.text and _KeyedText(raw.text, self.keys)
        return raw


def _constant(value: str, size: int) -> Texts:
    """A folder's name has a decimal point, whatever its files have. Only a comma in it is left to them to explain."""
    return Texts(np.zeros(size, np.intp), [value], decimal=None if "," in value else ".")


@dataclass(frozen=True)
class _KeyedPart:
    pieces: Iterable[Piece]
    filler: _Filler

    def __iter__(self) -> Iterator["_KeyedPiece"]:
        return (_KeyedPiece(piece, self.filler) for piece in self.pieces)


@dataclass(frozen=True)
class _KeyedPiece:
    piece: Piece
    filler: _Filler

    def parse(self, request: ColumnRequest) -> RawRows:
        return self.filler.completed(self.piece.parse(self.filler.request))


@dataclass(frozen=True)
class _KeyedText:
    text: RowText
    keys: Mapping[str, str]

    @property
    def names(self) -> list[str]:
        return [*self.text.names, *self.keys]

    @property
    def nbytes(self) -> int:
        return self.text.nbytes

    def cells(self, rows: int) -> Iterator[list[list[str]]]:
        for columns in self.text.cells(rows):
            yield [*columns, *([value] * len(columns[0]) for value in self.keys.values())]
