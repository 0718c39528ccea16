"""Settle what each column holds, and the file's conventions, before parsing with them.

The head of a file nearly always settles everything. If it does not, later blocks are looked at until one does.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain

import numpy as np

from lse_cli.errors import InputError, shorten
from lse_cli.reader.blocks import Block
from lse_cli.reader.cells import read_cells, seconds_since_1970
from lse_cli.reader.conventions import DayOrder, DecimalMark, Doubt, Seen
from lse_cli.reader.dates import date_parts
from lse_cli.reader.header import Header
from lse_cli.reader.labels import is_mostly
from lse_cli.reader.options import ReadOptions
from lse_cli.reader.plan import Plan, Roles
from lse_cli.reader.records import check_records

_GAPS_AMONG_CODES = frozenset({"NaN", "nan", "N/A", "n/a", "#N/A", "."})
_MOST_DATES_TRIED = 2000
_MOST_UNUSED_COLUMNS = 200
_GLANCE = 16  # rows of a later file, whose columns are known


class Kind(Enum):
    NUMBERS = auto()
    DATES = auto()
    DATES_BY_PATTERN = auto()
    LABELS = auto()


@dataclass
class Contents:
    """What is known of the columns, across all files."""

    kinds: dict[str, Kind] = field(default_factory=dict)
    signs: dict[str, str] = field(default_factory=dict)  # the currency or percent sign of a column

    @property
    def dates(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in (Kind.DATES, Kind.DATES_BY_PATTERN)]


class Survey:
    def __init__(self, header: Header, roles: Roles, contents: Contents, options: ReadOptions) -> None:
        self._header, self._roles, self._contents, self._options = header, roles, contents, options
        self._positions = {name: header.position(name) for name in roles.names}
        self._unused = sorted(set(range(len(header.names))) - set(self._positions.values()))[:_MOST_UNUSED_COLUMNS]
        self._only_labels = set(roles.labels) - set(roles.numbers) - set(roles.either)
        self._decimal = DecimalMark(header.separator, options)
        self._day_orders: dict[str, DayOrder] = defaultdict(DayOrder)
        self._needs_text: set[str] = set()
        self._numeric_labels: set[str] = set()
        self._plan: Plan | None = None
        rows = header.sample[: _GLANCE if contents.kinds else None]

        def in_head(position: int) -> Seen:
            counts = Counter(row[position] for row in rows)
            return Seen(list(counts), np.array(list(counts.values()), int), None, options)

        self._observe(in_head, self._unused)

    @property
    def _doubts(self) -> list[Doubt]:
        return [
            doubt for doubt in (self._decimal.doubt, *(order.doubt for order in self._day_orders.values())) if doubt
        ]

    @property
    def is_settled(self) -> bool:
        return not self._doubts and self._positions.keys() <= self._contents.kinds.keys() | self._only_labels

    def look(self, block: Block) -> None:
        if self.is_settled and not self._decimal.may_learn_from(block.data):
            return
        records = check_records(block, self._header)
        if not len(records.lines):
            return
        was_in_doubt = bool(self._decimal.doubt)
        unused = self._unused if was_in_doubt else []
        _, cells = read_cells(records, [], [*self._positions.values(), *unused])

        def in_block(position: int) -> Seen:
            column = cells[position]
            lines = np.empty(len(column.texts), int)
            lines[column.codes[::-1]] = records.lines[::-1]
            return Seen(column.texts, np.bincount(column.codes), lines, self._options)

        self._observe(in_block, unused)
        if self._decimal.doubt and not was_in_doubt:
            self.look(block)  # now at the unused columns too

    def _observe(self, seen_at: Callable[[int], Seen], unused: list[int]) -> None:
        self._plan = None
        numbers, labels = {}, []
        for name, position in self._positions.items():
            column = seen_at(position)
            if not column.texts:
                continue
            if name in self._only_labels:
                labels.append(column)
                self._numeric_labels |= {name} if column.is_number.all() else set()
                continue
            if name not in self._contents.kinds:
                self._contents.kinds[name] = self._kind_of(name, column)
            if self._contents.kinds[name] is Kind.DATES:
                self._day_orders[name].observe(name, column)
            elif self._contents.kinds[name] is Kind.NUMBERS:
                numbers[name] = column
                if name not in self._contents.signs:
                    signs = Counter(reading.sign for reading in column.readings if reading.marks)
                    self._contents.signs[name] = max(signs, key=signs.__getitem__)
                if self._contents.signs[name] or any(map(_is_decorated, column.texts[:_GLANCE])):
                    self._needs_text.add(name)
        self._decimal.observe(numbers, chain(labels, map(seen_at, unused)))

    def _kind_of(self, name: str, column: Seen) -> Kind:
        texts, rows = column.texts[:_MOST_DATES_TRIED], column.rows[:_MOST_DATES_TRIED]
        pattern = self._options.date_format
        if pattern and is_mostly(~np.isnan(seconds_since_1970(texts, pattern)), rows):
            return Kind.DATES_BY_PATTERN
        if column.holds_numbers:
            return Kind.NUMBERS
        if is_mostly(np.array([bool(date_parts(text)) for text in texts]), rows):
            return Kind.DATES
        if name not in self._roles.numbers:
            return Kind.LABELS
        if column.is_number.any():
            return Kind.NUMBERS  # the first word will stop the run, with its line
        cause = f"column '{name}' must hold numbers here, but holds labels such as '{shorten(texts[0])}'."
        raise InputError(f"{self._header.source}: {cause}")

    def finish(self) -> None:
        """At the end of the file, stop if something could still be read in two ways."""
        for doubt in self._doubts:
            if doubt.line:
                raise InputError(f"{self._header.source}, line {doubt.line}: {doubt.cause}")

    def plan(self) -> Plan:
        self._plan = self._plan or self._make_plan()
        return self._plan

    def _make_plan(self) -> Plan:
        kinds, options = self._contents.kinds, self._options
        labels = self._only_labels | {name for name, kind in kinds.items() if kind is Kind.LABELS}
        missing = options.missing_spellings if options.na else frozenset({"", "NA"})
        missing_codes = missing if options.na else missing | _GAPS_AMONG_CODES
        return Plan(
            header=self._header,
            positions=self._positions,
            numbers=[name for name in self._positions if name not in labels],
            labels={
                name: missing_codes if name in self._numeric_labels else missing
                for name in self._positions
                if name in labels or name in self._roles.labels
            },
            dates={
                name: (self._day_orders[name].is_day_first, None if kinds[name] is Kind.DATES else options.date_format)
                for name in self._contents.dates
            },
            signs=dict(self._contents.signs),
            decimal=self._decimal.mark or ".",
            needs_text=frozenset(self._needs_text),
            may_be_labels=frozenset(self._roles.either) - frozenset(self._roles.numbers),
        )


def _is_decorated(text: str) -> bool:
    return ("," in text and "." in text) or not text.isascii() or " " in text
