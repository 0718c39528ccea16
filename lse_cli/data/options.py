"""What the user said about the files. Nothing heavy is imported here, so that a usage error comes at once."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from lse_cli.errors import UsageError, shorten

SEPARATOR = re.compile(r"[\t\x01\x1f !#-,/:-@\[-`{-~]")  # ASCII, and no part of a word or a number
QUARTER = "Q%q"  # as in 2020Q1, for which strptime has no directive

_MARK_NAMES = {"comma": ",", "point": ".", "space": " ", "apostrophe": "'"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}
_MOST_LINES = 10**9


@dataclass(frozen=True)
class ReadOptions:
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    na: tuple[str, ...] = ()  # adds to the usual marks, unless one of them is empty
    labels: str | None = None
    date_format: tuple[str, ...] = ()  # each is PATTERN or COLUMN=PATTERN
    first_year: int | None = None
    quotes: str | None = None
    fill: bool = False
    sheet: str | None = None
    encoding: str | None = None
    skip: int = 0
    skip_footer: int | None = None
    no_header: bool = False
    has_scenarios: bool = False  # as for predict, where a row of means or of maxima is one to be predicted

    @staticmethod
    def of(**keywords: Any) -> ReadOptions:
        """From the command line's texts or Python's values. None, False and an empty list mean not given."""
        given = {}
        for name, value in keywords.items():
            option = "--" + name.replace("_", "-")
            if name not in _CHECKS:
                raise UsageError(f"there is no option {option}.")
            if value is None or value is False or (isinstance(value, list | tuple) and not value):
                continue
            try:
                given[name] = _CHECKS[name](value)
            except ValueError as error:
                raise UsageError(f"{option} {error}.") from None
        options = ReadOptions(**given)
        if options.decimal and options.decimal == options.thousands:
            raise UsageError("--decimal and --thousands must name different marks.")
        return options

    @property
    def decimal_mark(self) -> str | None:
        """The one that was named, or that --thousands leaves."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @property
    def has_usual_marks(self) -> bool:
        return "" not in self.na

    @property
    def merges_labels(self) -> bool:
        return self.labels == "merge"


def split_date_format(text: str) -> tuple[str | None, str]:
    """The column, if one is named, and the pattern."""
    equals = text.rfind("=")
    return (text[:equals], text[equals + 1 :]) if equals > 0 else (None, text)


def sample_date(pattern: str) -> str:
    return datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern.replace(QUARTER, "Q%m"))


def _is_date_pattern(pattern: str) -> bool:
    try:
        datetime.strptime(sample_date(pattern), pattern.replace(QUARTER, "Q%m"))
    except (ValueError, re.error):
        return False
    return "%" in pattern.replace("%%", "")


def _refusal(expected: str, value: Any) -> ValueError:
    return ValueError(f"must be {expected}, not '{shorten(str(value))}'")


def _choice(meanings: Mapping[str, str], value: Any) -> str:
    text = str(value).lower()
    if text not in meanings and text not in meanings.values():
        *others, last = meanings
        raise _refusal(f"{', '.join(others)} or {last}", value)
    return meanings.get(text, text)


def _word(*words: str) -> Callable[[Any], str]:
    return partial(_choice, {word: word for word in words})


def _whole_number(low: int, high: int, value: Any) -> int:
    text = str(value).strip()
    if not (re.fullmatch(r"[0-9]{1,18}", text) and low <= int(text) <= high):
        raise _refusal(f"a whole number from {low:,} to {high:,}", value)
    return int(text)


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise _refusal("True or False", value)
    return bool(value)


def _texts(value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(str(item).strip() for item in values)


def _separator(value: Any) -> str:
    text = _SEPARATOR_NAMES.get(str(value).lower(), str(value))
    if not SEPARATOR.fullmatch(text):
        raise _refusal("one punctuation mark of ASCII, or 'tab' or 'space'", value)
    return text


def _encoding(value: Any) -> str:
    try:
        "".encode(str(value))
        return codecs.lookup(str(value)).name
    except (LookupError, ValueError):
        raise _refusal("an encoding such as cp1252, latin-1 or utf-16", value) from None


def _date_formats(value: Any) -> tuple[str, ...]:
    formats = tuple(dict.fromkeys(_texts(value)))
    named = []
    for text in formats:
        column, pattern = split_date_format(text)
        if not _is_date_pattern(pattern):
            raise _refusal("a strptime pattern, as in '%d/%m/%Y' or 'day=%Y%m%d'", text)
        if column and column in named:
            raise ValueError(f"gives two patterns for '{shorten(column)}'")
        named.append(column)
    return formats


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "sep": _separator,
    "decimal": partial(_choice, {"point": ".", "comma": ","}),
    "thousands": partial(_choice, _MARK_NAMES),
    "na": _texts,
    "labels": _word("merge", "keep"),
    "date_format": _date_formats,
    "first_year": partial(_whole_number, 1, 9900),
    "quotes": _word("double", "none", "backslash"),
    "fill": _flag,
    "sheet": str,
    "encoding": _encoding,
    "skip": partial(_whole_number, 0, _MOST_LINES),
    "skip_footer": partial(_whole_number, 0, _MOST_LINES),
    "no_header": _flag,
}
