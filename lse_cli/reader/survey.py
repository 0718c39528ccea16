"""Settle what each column holds, the file's decimal mark and the order of day and month, before parsing with them.

The head of a file nearly always settles everything. If it does not, later blocks are looked at until one does.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from lse_cli.arrays import Ints
from lse_cli.errors import InputError, shorten
from lse_cli.reader.blocks import Block
from lse_cli.reader.cells import read_cells, seconds_since_1970
from lse_cli.reader.dates import date_parts, day_first_evidence
from lse_cli.reader.header import Header
from lse_cli.reader.labels import is_mostly
from lse_cli.reader.numbers import Reading, reading_of, shapes_of
from lse_cli.reader.options import ReadOptions
from lse_cli.reader.records import check_records

_GAPS_AMONG_CODES = frozenset({"NaN", "nan", "N/A", "n/a", "#N/A", "."})
_COMMA_IN_QUOTED_NUMBER = re.compile(rb'"[^",\n]*[0-9],[0-9]')
_SAMPLE = 2000
_GLANCE = 16  # rows of a later file, whose columns are known


class Kind(Enum):
    NUMBERS = auto()
    DATES = auto()
    LABELS = auto()


@dataclass(frozen=True)
class Roles:
    """The columns in use. One can be both `numbers` and `labels`, as in `dose + factor(dose)`."""

    numbers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    either: tuple[str, ...] = ()  # whichever they hold

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.numbers + self.either + self.labels))


@dataclass
class Contents:
    """What is known of the columns, across all files."""

    kinds: dict[str, Kind] = field(default_factory=dict)
    signs: dict[str, str] = field(default_factory=dict)  # the currency or percent sign of a column
    has_date_format: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Plan:
    """All that is needed to parse a block of one file."""

    header: Header
    positions: dict[str, int]
    numbers: list[str]  # dates too
    labels: dict[str, frozenset[str]]  # with the marks of a missing label
    dates: dict[str, tuple[bool | None, str | None]]  # whether days come first, or else the pattern
    signs: dict[str, str]
    decimal: str
    needs_text: frozenset[str]  # numbers that the fast parser would fail on
    may_be_labels: frozenset[str]


class Survey:
    def __init__(self, header: Header, roles: Roles, contents: Contents, options: ReadOptions) -> None:
        self._header, self._roles, self._contents, self._options = header, roles, contents, options
        self._positions = {name: header.position(name) for name in roles.names}
        self._only_labels = set(roles.labels) - set(roles.numbers) - set(roles.either)
        self._decimal = options.decimal or {",": ".", ".": ","}.get(options.thousands or "")
        self._is_day_first: dict[str, bool] = {}
        self._needs_text: set[str] = set()
        self._numeric_labels: set[str] = set()
        self._doubts: dict[str | None, str] = {}  # by date column; None for the decimal mark
        self._plan: Plan | None = None
        columns = list(zip(*header.sample[: _GLANCE if contents.kinds else None]))
        counts = {at: Counter(columns[at] if columns else ()) for at in self._looked_at(is_doubtful=True)}
        self._observe({at: _Column(list(count), np.array(list(count.values()), int)) for at, count in counts.items()})

    def _looked_at(self, is_doubtful: bool) -> list[int]:
        """Any column can settle the decimal mark."""
        used = list(dict.fromkeys(self._positions.values()))
        return [*used, *sorted(set(range(len(self._header.names))) - set(used))[:200]] if is_doubtful else used

    @property
    def _unknown(self) -> list[str]:
        return [name for name in self._positions if name not in self._contents.kinds and name not in self._only_labels]

    @property
    def is_settled(self) -> bool:
        return not (self._doubts or self._unknown)

    def look(self, block: Block) -> None:
        if self.is_settled and (self._decimal or not self._may_show_mark(block.data)):
            return
        records = check_records(block, self._header)
        if len(records.lines):
            is_doubtful = None in self._doubts
            columns = {}
            for at, cells in read_cells(records, [], self._looked_at(is_doubtful))[1].items():
                lines = np.empty(len(cells.texts), int)
                lines[cells.codes[::-1]] = records.lines[::-1]
                columns[at] = _Column(cells.texts, np.bincount(cells.codes), lines)
            self._observe(columns)
            if None in self._doubts and not is_doubtful:
                self.look(block)

    def _may_show_mark(self, data: bytes) -> bool:
        has_comma = _COMMA_IN_QUOTED_NUMBER.search(data) if self._header.separator == "," else b"," in data
        return b"." in data or bool(has_comma)

    def _observe(self, columns: dict[int, "_Column"]) -> None:
        self._plan = None
        names = {position: name for name, position in self._positions.items()}
        votes: list[Counter[str]] = [Counter(), Counter()]  # those of columns in use count first
        for position, column in columns.items():
            name = names.get(position)
            if name is None and (self._decimal or votes[0]):
                break
            column = column.without_missing(self._options)
            readings = [reading_of(shape, self._options.thousands) for shape in shapes_of(column.texts)]
            is_number = np.array([bool(reading.marks) for reading in readings], bool)
            kind = Kind.NUMBERS if is_mostly(is_number, column.rows) else Kind.LABELS
            if name in self._only_labels:
                if is_number.all() and is_number.any():
                    self._numeric_labels.add(name)
            elif name and column.texts:
                kind = self._contents.kinds.get(name) or self._first_kind(name, column, kind, readings)
                if kind is Kind.DATES:
                    self._observe_dates(name, column)
                elif kind is Kind.NUMBERS and any(_is_decorated(text) for text in column.texts[:20]):
                    self._needs_text.add(name)
            if kind is Kind.NUMBERS and not self._decimal:
                votes[name is None].update(reading.marks for reading in readings if len(reading.marks) == 1)
                if name and name not in self._only_labels:
                    self._observe_ambiguous(name, column, readings)
        if not self._decimal and (counted := votes[0] or votes[1]):
            self._decimal = counted.most_common(1)[0][0]
        elif not self._decimal and None not in self._doubts:
            # What is left, such as 2.346 between commas, has the usual meaning.
            used = (
                columns[at].texts
                for name, at in self._positions.items()
                if self._contents.kinds.get(name) is Kind.NUMBERS
            )
            self._decimal = "." if any("." in text and len(text) > 1 for texts in used for text in texts) else None
        if self._decimal:
            self._doubts.pop(None, None)

    def _first_kind(self, name: str, column: "_Column", kind: Kind, readings: list[Reading]) -> Kind:
        texts, rows = column.texts[:_SAMPLE], column.rows[:_SAMPLE]
        pattern = self._options.date_format
        if pattern and is_mostly(~np.isnan(seconds_since_1970([text.strip() for text in texts], pattern)), rows):
            kind = Kind.DATES
            self._contents.has_date_format.add(name)
        elif kind is Kind.LABELS and is_mostly(np.array([bool(date_parts(text)) for text in texts]), rows):
            kind = Kind.DATES
        elif kind is Kind.LABELS and name in self._roles.numbers:
            if not any(reading.marks for reading in readings):
                raise InputError(
                    f"{self._header.source}: column '{name}' must hold numbers here, "
                    f"but holds labels such as '{shorten(texts[0].strip())}'."
                )
            kind = Kind.NUMBERS
        if kind is Kind.NUMBERS:
            self._contents.signs[name] = Counter(reading.sign for reading in readings if reading.marks).most_common(1)[
                0
            ][0]
        self._contents.kinds[name] = kind
        return kind

    def _observe_dates(self, name: str, column: "_Column") -> None:
        if name in self._is_day_first or name in self._contents.has_date_format:
            return
        is_day_first, doubtful = day_first_evidence(column.texts)
        if is_day_first is not None:
            self._is_day_first[name] = is_day_first
            self._doubts.pop(name, None)
        elif doubtful is not None and not self._doubts.get(name):
            text = column.texts[doubtful].strip()
            by = re.sub(r"\d", "", text)[0]
            year = "%Y" if re.match(r"\d+\D\d+\D\d{4}", text) else "%y"
            clock = " %H:%M" + ":%S" * (text.count(":") > 1) if ":" in text else ""
            self._doubts[name] = column.place(self._header, doubtful) and (
                f"{column.place(self._header, doubtful)}: in column '{name}', {text} could have the day or the month "
                f"first. Use --date-format '%d{by}%m{by}{year}{clock}' or --date-format '%m{by}%d{by}{year}{clock}'."
            )

    def _observe_ambiguous(self, name: str, column: "_Column", readings: list[Reading]) -> None:
        separator = self._header.separator
        # 1.234 is in doubt only where a decimal comma is at home, or beside whole numbers that stop short of it.
        doubts_point = separator == ";" or (
            separator != "," and any(len(text.strip()) == 3 and text.strip().isdigit() for text in column.texts)
        )
        for index, (text, reading) in enumerate(zip(column.texts, readings)):
            if reading.is_ambiguous and ("," in text or doubts_point) and not self._doubts.get(None):
                mark = "," if "," in text else "."
                self._doubts[None] = column.place(self._header, index) and (
                    f"{column.place(self._header, index)}: in column '{name}', {text.strip()} could be a decimal or a "
                    f"number of thousands. Use --decimal '{mark}' or --thousands '{mark}'."
                )
                return

    def finish(self) -> None:
        """At the end of the file, stop if something could still be read in two ways."""
        for message in filter(None, self._doubts.values()):
            raise InputError(message)

    def plan(self) -> Plan:
        self._plan = self._plan or self._make_plan()
        return self._plan

    def _make_plan(self) -> Plan:
        kinds, options = self._contents.kinds, self._options
        labels = [name for name in self._positions if name in self._roles.labels or kinds.get(name) is Kind.LABELS]
        missing = options.missing_spellings if options.na else frozenset({"", "NA"})
        gaps = missing if options.na else missing | _GAPS_AMONG_CODES
        return Plan(
            self._header,
            self._positions,
            [name for name in self._positions if name not in self._only_labels and kinds.get(name) is not Kind.LABELS],
            {name: gaps if name in self._numeric_labels else missing for name in labels},
            {
                name: (
                    self._is_day_first.get(name),
                    options.date_format if name in self._contents.has_date_format else None,
                )
                for name in self._positions
                if kinds.get(name) is Kind.DATES
            },
            dict(self._contents.signs),
            self._decimal or ".",
            frozenset(self._needs_text | {name for name, sign in self._contents.signs.items() if sign}),
            frozenset(self._roles.either) - frozenset(self._roles.numbers),
        )


def _is_decorated(text: str) -> bool:
    return ("," in text and "." in text) or not text.isascii() or " " in text.strip()


@dataclass
class _Column:
    """The distinct texts of a column in some rows."""

    texts: list[str]
    rows: Ints
    lines: Ints | None = None  # on which each first stands; unknown in the head, which the first block repeats

    def without_missing(self, options: ReadOptions) -> "_Column":
        kept = [index for index, text in enumerate(self.texts) if not options.is_missing_number(text)]
        return _Column(
            [self.texts[index] for index in kept], self.rows[kept], None if self.lines is None else self.lines[kept]
        )

    def place(self, header: Header, index: int) -> str:
        return "" if self.lines is None else f"{header.source}, line {self.lines[index]}"
