"""What the user said about the files."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

SEPARATOR = re.compile(r"[\t\x01\x1f !#-,/:-@\[-`{-~]")  # ASCII, and no part of a word or a number

_MISSING_NUMBERS = frozenset({"", "na", "n/a", "nan", "null", "none", ".", "-", "#n/a"})
_USUAL_SPELLINGS = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", ".", "-", "#N/A")


def is_date_format(pattern: str) -> bool:
    try:
        return "%" in pattern and bool(datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern), pattern))
    except (ValueError, re.error):
        return False


@dataclass(frozen=True)
class ReadOptions:
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    skip: int = 0
    skip_footer: int | None = None
    no_header: bool = False
    encoding: str = "utf-8"
    na: tuple[str, ...] = ()  # replaces the usual marks, if given
    labels: str | None = None
    date_format: str | None = None

    @cached_property
    def missing_spellings(self) -> frozenset[str]:
        """Marks of a missing number that the fast parser is told of. Rarer spellings take the slow path."""
        return frozenset(["", *(mark.strip() for mark in self.na)] if self.na else _USUAL_SPELLINGS)

    def is_missing_number(self, text: str) -> bool:
        return text.strip() in self.missing_spellings if self.na else text.strip().lower() in _MISSING_NUMBERS
