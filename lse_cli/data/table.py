"""What the driver asks of one file, whatever its kind: its names, a few rows to guess from, and its pieces."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import RowText
from lse_cli.data.evidence import ColumnEvidence
from lse_cli.data.labels import folded
from lse_cli.data.options import ReadOptions
from lse_cli.data.raw import Raw
from lse_cli.errors import InputError, shorten, suggestion

HEAD_ROWS = 32  # to guess from
_MOST_ROW_NAMES = 4_000_000  # so many distinct ones are proof enough, and more would cost memory


@dataclass
class Names:
    """The columns of a file."""

    source: str  # for messages
    names: Sequence[str]  # one for each position; empty if the column cannot be named
    unlisted: frozenset[int] = frozenset()  # those that `.` does not stand for
    hint: str = ""  # a likely reason why a name is not found

    @property
    def listed(self) -> list[str]:
        return [name for position, name in enumerate(self.names) if name and position not in self.unlisted]

    @cached_property
    def _by_folded(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(folded(name), []).append(position)
        positions.pop("", None)
        return positions

    def has(self, name: str) -> bool:
        return folded(name) in self._by_folded

    def position(self, name: str) -> int:
        """An exact match wins, else the one name that matches apart from letter case and outer spaces."""
        alike = self._by_folded.get(folded(name), [])
        found = [position for position in alike if self.names[position] == name] or alike
        if len(found) == 1:
            return found[0]
        if found:
            places = " and ".join(str(position + 1) for position in found[:2])
            raise InputError(f"{self.source}: '{name}' names more than one column ({places}). Rename one of them.")
        hint = self.hint or suggestion(name, self.listed, "columns")
        raise InputError(f"{self.source} has no column '{shorten(name)}'. {hint}".strip())


@dataclass(frozen=True)
class ColumnRequest:
    """The columns to fetch from one file, and in what form they are of most use."""

    options: ReadOptions
    positions: Mapping[str, int]
    numbers: tuple[str, ...]  # expected to hold plain numbers
    labels: frozenset[str]  # to be had as they were spelt; if they are all plain whole numbers, as such
    decimal: str
    with_text: bool
    uses_dot: bool  # the formula takes in whichever columns there are
    is_thorough: bool  # the decimal mark is in doubt, so no clue to it may be missed


@dataclass
class RawRows:
    size: int
    columns: dict[str, Raw]
    # A row of numbers for each of `plain_names`. If a name is among the `columns` too, its row here means nothing.
    plain: Floats | None = None
    plain_names: Sequence[str] = ()
    lines: Ints | None = None  # of each row, from 0 at the start of the piece; None if they are 0, 1, 2, …
    line_count: int | None = None  # of the piece, if that is not its number of rows
    text: RowText | None = None
    clues: dict[str, ColumnEvidence] = field(default_factory=dict)  # what the spelling of `plain` showed
    layout: Layout = field(default_factory=lambda: Layout())
    bytes_read: int = 0


@dataclass
class Layout:
    """What the rows showed about the layout of their file."""

    skipped: int = 0  # remarks, and the header again
    skipped_at_end: int = 0  # those of them below the last row
    row_names: list[Ints] = field(default_factory=list)  # hashes, where the header is one name short
    last_filled: int = 0  # how many of those rows have their last cell

    def add(self, other: Layout) -> None:
        self.skipped += other.skipped
        self.skipped_at_end = other.skipped_at_end
        self.last_filled += other.last_filled
        if sum(map(len, self.row_names)) < _MOST_ROW_NAMES:
            self.row_names += other.row_names


class LineFault(Exception):
    """The layout is broken, whatever the columns hold. The line counts from 0 at the start of the piece."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause


class Piece(Protocol):
    """The stuff of one block, as it was read. All the work on it is left to `parse`."""

    def parse(self, request: ColumnRequest) -> RawRows: ...


class InputTable(Protocol):
    @property
    def names(self) -> Names: ...

    @property
    def separator(self) -> str | None:
        """None unless it is text."""

    @property
    def may_have_footer(self) -> bool: ...

    @property
    def is_cheap_to_read(self) -> bool: ...

    def head(self, request: ColumnRequest) -> RawRows:
        """About HEAD_ROWS rows."""

    def parts(self, request: ColumnRequest) -> Iterable[Iterable[Piece]]:
        """Each part can be pickled, and reads nothing until it is iterated."""

    def place(self, line: int, position: int | None) -> str:
        """Of a line, which counts from 0 through all the pieces, and perhaps of a column."""

    def conclude(self, layout: Layout, rows: int) -> LayoutNotes:
        """Once all rows are seen. It stops if they do not bear out what the head suggested."""


@dataclass
class LayoutNotes:
    """What a file's reader took upon itself."""

    skipped: list[str] = field(default_factory=list)  # as in "the units on line 2"
    has_row_names: bool = False
    units: list[dict[int, str]] = field(default_factory=list)  # the cells of each skipped row, by position
