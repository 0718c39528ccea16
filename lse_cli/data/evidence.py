"""What the blocks saw in each column. It merges by sums and unions, so the order of the rows cannot show in it."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import numpy as np

from lse_cli.arrays import Ints
from lse_cli.data.totals import Ends


class Fact(Enum):
    # Each cell that is not missing is one of these.
    NUMBER = auto()
    DATE = auto()
    YES_NO = auto()
    PERIOD = auto()  # its detail is the pattern that reads it as a date
    WORD = auto()
    # Of numbers.
    PROVES_MARK = auto()  # as 1,5 does. Its detail is the decimal mark
    AMBIGUOUS = auto()  # as 1,234 is. Its detail is the mark in it
    UNSEEN_PROOF = auto()  # the fast parser took numbers under this mark, and some may have proved it
    HUNDREDS = auto()  # a whole number of three digits, beside which 1.234 may well be a thousand and more
    COMMAS_ELSEWHERE = auto()  # the block has commas between digits, perhaps in columns that are not in use
    SIGN = auto()  # its detail is the currency or percent sign, or empty. Zero needs none, and is not counted
    BRACKETED = auto()
    MINUS = auto()
    DECIMALS = auto()  # its detail is how many. Zero is not counted

    # Of dates.
    CLOCK = auto()  # a time of day or a duration, without a date
    PROVES_ORDER = auto()  # as 31/01/2024 does. Its detail is the order
    SWAPPABLE = auto()
    LATE_DAY = auto()  # a sheet's date cell past the twelfth of its month
    DOUBTFUL_YEAR = auto()
    NOT_YEAR_FIRST = auto()  # it cannot be read as yy/mm/dd
    SHORT_YEAR = auto()  # three numbers of two digits. Its detail is the mark between them
    FITS = auto()  # its detail is the pattern of --date-format
    # Of labels, and of files with types.
    NA = auto()
    VALUE_LABEL = auto()  # a number that Stata or SPSS has a name for
    PAST_SINGLE = auto()  # too large for its single precision to tell it from the next whole number
    STORED = auto()  # its detail is the type: numbers, dates or text


KINDS_OF_CELL = (Fact.NUMBER, Fact.DATE, Fact.YES_NO, Fact.PERIOD, Fact.WORD)

Key: TypeAlias = tuple[Fact, str]


@dataclass(frozen=True, order=True)
class Sighting:
    row: int  # the first that shows the fact
    text: str
    rows: int


@dataclass
class ColumnEvidence:
    """The facts about one column."""

    facts: dict[Key, Sighting] = field(default_factory=dict)
    # The first and last day of the dates with two-digit years, under each order of their fields.
    spans: dict[str, tuple[float, float]] = field(default_factory=dict)
    value_labels: dict[float, str] = field(default_factory=dict)  # as in Numbers

    def note(self, fact: Fact, detail: str, sighting: Sighting) -> None:
        if earlier := self.facts.get((fact, detail)):
            first = min(earlier, sighting)
            sighting = Sighting(first.row, first.text, earlier.rows + sighting.rows)
        self.facts[fact, detail] = sighting

    def note_span(self, order: str, first: float, last: float) -> None:
        low, high = self.spans.get(order, (first, last))
        self.spans[order] = min(low, first), max(high, last)

    def add(self, other: ColumnEvidence, first_row: int = 0) -> None:
        for key, sighting in other.facts.items():
            self.note(*key, Sighting(sighting.row + first_row, sighting.text, sighting.rows))
        for order, span in other.spans.items():
            self.note_span(order, *span)
        self.value_labels |= other.value_labels

    def details(self, fact: Fact) -> dict[str, Sighting]:
        return {detail: sighting for (own, detail), sighting in self.facts.items() if own is fact}

    def first(self, *facts: Fact) -> Sighting | None:
        return min((sighting for (fact, _), sighting in self.facts.items() if fact in facts), default=None)

    def rows(self, *facts: Fact) -> int:
        return sum(sighting.rows for (fact, _), sighting in self.facts.items() if fact in facts)

    def commonest(self, fact: Fact) -> str | None:
        """The detail with the most rows, or else the first."""
        details = self.details(fact)
        return min(details, key=lambda detail: (-details[detail].rows, details[detail].row), default=None)


@dataclass
class Spellings:
    """The distinct labels of one column."""

    texts: set[str] = field(default_factory=set)
    wholes: list[Ints] = field(default_factory=list)  # plain whole numbers, which never become a string each
    counts: Counter[str] = field(default_factory=Counter)  # of rows, only under --labels merge
    ranks: dict[str, float] = field(default_factory=dict)  # the order that the files give
    value_labels: set[tuple[str, str]] = field(default_factory=set)  # as in Texts

    def add(self, other: Spellings) -> None:
        self.texts |= other.texts
        self.value_labels |= other.value_labels
        self.counts.update(other.counts)
        self.ranks |= {name: max(rank, self.ranks.get(name, rank)) for name, rank in other.ranks.items()}
        self.wholes += other.wholes
        if self.wholes and sum(map(len, self.wholes)) > 4 * len(self.wholes[0]):  # seldom enough to cost little
            self.wholes = [self.distinct_wholes()]

    def all_texts(self) -> set[str]:
        """With the whole numbers spelt out."""
        return self.texts.union(map(str, self.distinct_wholes().tolist()))

    def distinct_wholes(self) -> Ints:
        wholes = np.sort(np.concatenate([np.empty(0, np.int64), *self.wholes]))
        return wholes[np.append(True, wholes[1:] != wholes[:-1])] if len(wholes) else wholes


@dataclass
class Summary:
    """Of one block."""

    seen: dict[str, ColumnEvidence]
    spellings: dict[str, Spellings]
    counts: Ints  # a row for each field of Counts, and a column for each column that was read as numbers
    ends: Ends | None


class Counts(NamedTuple):
    plain: int = 0  # values that came parsed as plain numbers, and so have no facts
    unsigned: int = 0  # those of them in blocks that are not all zero
    present: int = 0  # all values
    long: int = 0  # those that need more than 15 digits


class Evidence:
    """Of all the blocks so far."""

    def __init__(self, numbers: list[str]) -> None:
        self.seen: dict[str, ColumnEvidence] = defaultdict(ColumnEvidence)
        self.by_table: dict[int, dict[str, ColumnEvidence]] = defaultdict(lambda: defaultdict(ColumnEvidence))
        self.spellings: dict[str, Spellings] = defaultdict(Spellings)
        self.ends: dict[int, Ends] = {}  # of each file. Only these depend on the order, as any footer does
        self._positions = {name: position for position, name in enumerate(numbers)}
        self._counts = np.zeros((len(Counts()), len(numbers)), np.int64)

    def add(self, summary: Summary, table: int, first_row: int) -> None:
        of_table = self.by_table[table]
        for name, seen in summary.seen.items():
            self.seen[name].add(seen, first_row)
            of_table[name].add(seen, first_row)
        for name, spellings in summary.spellings.items():
            self.spellings[name].add(spellings)
        self._counts += summary.counts
        if summary.ends:
            self.ends[table] = summary.ends.after(self.ends.get(table), first_row)

    def counts(self, name: str) -> Counts:
        return Counts(*self._counts[:, self._positions[name]].tolist()) if name in self._positions else Counts()

    def numbers(self, name: str) -> int:
        """How many of a column's cells are numbers."""
        return self.seen[name].rows(Fact.NUMBER) + self.counts(name).plain

    def cells(self, name: str) -> int:
        """How many are not missing."""
        return self.seen[name].rows(*KINDS_OF_CELL) + self.counts(name).plain
