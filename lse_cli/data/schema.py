"""How the columns are read: guessed from the first rows, and then decided from all of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from lse_cli.data.dates import Order
from lse_cli.formula.tree import quoted


class ColumnKind(Enum):
    NUMBERS = "numbers"
    DATES = "dates"
    YES_NO = "yes and no"
    PERIODS = "months or quarters"
    LABELS = "labels"  # and nothing else. A column of any kind can be read as labels too

    def among(self, kinds: Mapping[str, "ColumnKind"]) -> list[str]:
        """The columns of this kind."""
        return [name for name, kind in kinds.items() if kind is self]


@dataclass(frozen=True)
class ColumnSchema:
    kind: ColumnKind
    pattern: str | None = None  # of --date-format
    is_numbered: bool = False  # its labels are numbers, so that NaN is no level
    keeps_spellings: bool = False  # though it is numbered, 01 and 1 are two levels
    is_computed: bool = False  # as in Storage
    has_brackets: bool = False  # (2.50) must be checked against the spelling of every other number
    is_decorated: bool = field(default=False, compare=False)  # trying the fast parser first would waste time


class Conventions(NamedTuple):
    """What holds for one file, and may differ in the next."""

    decimal: str = "."
    month_first: frozenset[str] = frozenset()  # the columns of dates in which it is

    def order(self, column: str) -> Order:
        return "mdy" if column in self.month_first else "dmy"


@dataclass(frozen=True)
class InputSchema:
    columns: Mapping[str, ColumnSchema]
    conventions: Mapping[int, Conventions]  # by the file's position
    is_thorough: bool = False  # the columns in use leave the decimal mark open, so the others are asked too

    @property
    def numbers(self) -> list[str]:
        """The columns that a block has among its numbers."""
        return [name for name, column in self.columns.items() if column.kind is not ColumnKind.LABELS]

    def difference_from(self, guess: "InputSchema") -> tuple[str, str] | None:
        """What the guess got wrong, and how to say so beforehand if there is a way. None if no result would show it."""
        for table, conventions in self.conventions.items():
            if conventions.decimal != guess.conventions[table].decimal:
                return f"the decimal mark is '{conventions.decimal}'", f"use --decimal '{conventions.decimal}'"
            for name in sorted(conventions.month_first ^ guess.conventions[table].month_first):
                first = "month" if name in conventions.month_first else "day"
                return f"the {first} comes first in column '{name}'", "give its pattern with --date-format"
        for name, column in self.columns.items():
            guessed = guess.columns[name]
            if column.kind is not guessed.kind or column.pattern != guessed.pattern:
                remedy = f"write factor({quoted(name)})" if column.kind is ColumnKind.LABELS else ""
                return f"column '{name}' holds {column.kind.value}", remedy
            if column.is_numbered != guessed.is_numbered:
                return f"the labels of column '{name}' are {'' if column.is_numbered else 'not '}all numbers", ""
            if column.keeps_spellings != guessed.keeps_spellings:
                return f"column '{name}' spells a number in two ways", "use --labels keep"
            if column.has_brackets != guessed.has_brackets:
                return f"column '{name}' has numbers in brackets", ""
        if self.is_thorough != guess.is_thorough:
            return "the columns in use leave the decimal mark open", "name it with --decimal"
        return None
