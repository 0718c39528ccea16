"""Two conventions that hold for a whole file, and that any row may settle: the decimal mark, and day or month first."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lse_cli.arrays import Flags, Ints
from lse_cli.reader.dates import day_first_evidence
from lse_cli.reader.labels import is_mostly
from lse_cli.reader.numbers import Reading, reading_of, shapes_of
from lse_cli.reader.options import ReadOptions

_COMMA_IN_QUOTED_NUMBER = re.compile(rb'"[^",\n]*[0-9],[0-9]')


class Seen:
    """The distinct texts of a column in some rows, without the marks of a missing number."""

    def __init__(self, texts: list[str], rows: Ints, lines: Ints | None, options: ReadOptions) -> None:
        """`rows` counts each text, and `lines` says where it first stands, if that is known."""
        kept = [index for index, text in enumerate(texts) if not options.is_missing_number(text)]
        self.texts = [texts[index].strip() for index in kept]
        self.rows = rows[kept]
        self._lines = None if lines is None else lines[kept]
        self._thousands = options.thousands

    @cached_property
    def readings(self) -> list[Reading]:
        return [reading_of(shape, self._thousands) for shape in shapes_of(self.texts)]

    @cached_property
    def is_number(self) -> Flags:
        return np.array([bool(reading.marks) for reading in self.readings], bool)

    @property
    def holds_numbers(self) -> bool:
        return is_mostly(self.is_number, self.rows)

    def line_of(self, index: int) -> int | None:
        return None if self._lines is None else int(self._lines[index])


@dataclass
class Doubt:
    line: int | None  # unknown in the head of the file, whose rows the first block then shows again
    cause: str


class DecimalMark:
    def __init__(self, separator: str, options: ReadOptions) -> None:
        self._separator = separator
        self.mark = options.decimal or {",": ".", ".": ","}.get(options.thousands or "")
        self.doubt: Doubt | None = None

    def may_learn_from(self, data: bytes) -> bool:
        if self.mark:
            return False
        return b"." in data or bool(_COMMA_IN_QUOTED_NUMBER.search(data) if self._separator == "," else b"," in data)

    def observe(self, numbers: dict[str, Seen], others: Iterable[Seen]) -> None:
        """The numeric columns in use speak first, and any other column of numbers if they leave it open."""
        self.mark = self.mark or _vote(numbers.values()) or _vote(column for column in others if column.holds_numbers)
        if self.mark:
            self.doubt = None
        elif not (self.doubt and self.doubt.line):
            self.doubt = next(filter(None, (self._doubt_in(*column) for column in numbers.items())), self.doubt)
            # What is left, such as 2.346 between commas, has the usual meaning.
            if not self.doubt and any(reading.has_mark for column in numbers.values() for reading in column.readings):
                self.mark = "."

    def _doubt_in(self, name: str, column: Seen) -> Doubt | None:
        # 1.234 is in doubt only where a decimal comma is at home, or beside whole numbers that stop short of it.
        has_hundreds = any(len(text) == 3 and text.isdigit() for text in column.texts)
        doubts_point = self._separator == ";" or (self._separator != "," and has_hundreds)
        for index, (text, reading) in enumerate(zip(column.texts, column.readings)):
            if reading.is_ambiguous and ("," in text or doubts_point):
                mark = "," if "," in text else "."
                cause = f"in column '{name}', {text} could be a decimal or a number of thousands."
                return Doubt(column.line_of(index), f"{cause} Use --decimal '{mark}' or --thousands '{mark}'.")
        return None


def _vote(columns: Iterable[Seen]) -> str | None:
    votes = Counter(reading.marks for column in columns for reading in column.readings if len(reading.marks) == 1)
    return max(votes, key=votes.__getitem__, default=None)


class DayOrder:
    """Of one column of dates."""

    def __init__(self) -> None:
        self.is_day_first: bool | None = None
        self.doubt: Doubt | None = None

    def observe(self, name: str, column: Seen) -> None:
        if self.is_day_first is not None:
            return
        self.is_day_first, doubtful = day_first_evidence(column.texts)
        if self.is_day_first is not None:
            self.doubt = None
        elif doubtful is not None and not (self.doubt and self.doubt.line):
            text = column.texts[doubtful]
            by = re.sub(r"\d", "", text)[0]
            year = "%Y" if re.match(r"\d+\D\d+\D\d{4}", text) else "%y"
            clock = " %H:%M" + ":%S" * (text.count(":") > 1) if ":" in text else ""
            patterns = " or ".join(f"--date-format '{order}{by}{year}{clock}'" for order in (f"%d{by}%m", f"%m{by}%d"))
            cause = f"in column '{name}', {text} could have the day or the month first. Use {patterns}."
            self.doubt = Doubt(column.line_of(doubtful), cause)
