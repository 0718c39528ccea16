"""Labels: one spelling for each level, an id for each across blocks, and the checks that need them all."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from shlex import quote

import numpy as np

from lse_cli.arrays import Flags, Ints
from lse_cli.errors import shorten
from lse_cli.reader.cells import Cells
from lse_cli.reader.numbers import reading_of, shapes_of
from lse_cli.reader.options import ReadOptions

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_MAY_CHANGE = re.compile(r"\0(?:[\s+.]|-?0[0-9]|-0\0|-?[0-9]*[.,eE][-+0-9]*\0|[^\0]*\s\0)")
_LOOSE = re.compile(r"[A-Z.\x80-\U0010ffff]")  # without any of these, no two labels are loosely the same
_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?)")
_CODE = re.compile(r"(?!(?:TRUE|FALSE|YES|NO)$)[A-Z]{2,6}")


def level_name(text: str, decimal: str = ".") -> str:
    """Outer spaces and Unicode composition make no new level, and 1.0 is the level 1."""
    text = unicodedata.normalize("NFC", text.strip())
    number = text.replace(decimal, ".")
    if not _NUMBER.fullmatch(number):
        return text
    plain = f"{Decimal(number):f}"
    plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
    return "0" if plain == "-0" else plain


def sort_order(names: list[str]) -> list[int]:
    """As numbers when all are numbers, else by case-folded text."""
    if all(map(_NUMBER.fullmatch, names)):
        return sorted(range(len(names)), key=[Decimal(name) for name in names].__getitem__)
    return sorted(range(len(names)), key=[(name.casefold(), name) for name in names].__getitem__)


def loosely(name: str) -> str:
    """The same for labels that differ only in letter case, letter width or a final period."""
    if not name.isascii():
        wide = (unicodedata.decomposition(letter).startswith(("<wide>", "<narrow>")) for letter in name)
        name = "".join(
            unicodedata.normalize("NFKC", letter) if is_wide else letter for letter, is_wide in zip(name, wide)
        )
    return unicodedata.normalize("NFC", name).casefold().removesuffix(".")


@dataclass
class Labels:
    """A column of labels in one batch. Every name is that of some row."""

    codes: Ints  # −1 where the label is missing
    names: list[str]
    line_of_na: int | None = None  # where a bare NA was first taken as missing

    @staticmethod
    def of(cells: Cells, missing: Collection[str], decimal: str, lines: Ints) -> "Labels":
        joined = "\0" + "\0".join(cells.texts) + "\0"
        if joined.isascii() and not _MAY_CHANGE.search(joined) and not any(f"\0{mark}\0" in joined for mark in missing):
            return Labels(cells.codes, cells.texts)
        names = [level_name(text, decimal) for text in cells.texts]
        left_out = {*missing, *map(level_name, missing)}
        codes = {name: code for code, name in enumerate(dict.fromkeys(name for name in names if name not in left_out))}
        line_of_na = int(lines[cells.first_row(names.index("NA"))]) if "NA" in left_out and "NA" in names else None
        return Labels(np.array([codes.get(name, -1) for name in names]).take(cells.codes), list(codes), line_of_na)

    def take(self, rows: Flags | Ints) -> "Labels":
        """Some rows, none of them missing."""
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.names)) > 0
        if is_used.all():
            return Labels(codes, self.names, self.line_of_na)
        names = [self.names[code] for code in np.flatnonzero(is_used).tolist()]
        return Labels((np.cumsum(is_used) - 1).take(codes), names, self.line_of_na)


class Levels:
    """The labels of one column over all batches. Ids count from 0 in the order of appearance."""

    def __init__(self, is_merged: bool = False) -> None:
        self._spellings: dict[str, int] = defaultdict(count().__next__)
        self._rows: Ints = np.zeros(0, np.int64)  # of each spelling
        self._merged: dict[str, int] | None = {} if is_merged else None
        self._line_of_na: int | None = None

    def __len__(self) -> int:
        return len(self._spellings if self._merged is None else self._merged)

    def add(self, labels: Labels) -> Ints:
        """The id of each name of the batch."""
        known = self._spellings
        ids: Ints = np.fromiter(map(known.__getitem__, labels.names), np.intp, len(labels.names))
        if len(known) > len(self._rows):
            self._rows = np.append(self._rows, np.zeros(len(known) - len(self._rows), np.int64))
        self._rows[ids] += np.bincount(labels.codes, minlength=len(ids))
        self._line_of_na = self._line_of_na or labels.line_of_na
        if (merged := self._merged) is not None:
            ids = np.array([merged.setdefault(loosely(name), len(merged)) for name in labels.names], np.intp)
        return ids

    @property
    def names(self) -> list[str]:
        """By id. Merged labels go by their commonest spelling."""
        spellings = list(self._spellings)
        if self._merged is None:
            return spellings
        commonest_last = sorted(zip((-self._rows).tolist(), spellings), reverse=True)
        chosen = {loosely(spelling): spelling for _, spelling in commonest_last}
        return [chosen[key] for key in self._merged]

    def doubt(self, column: str, options: ReadOptions, is_forced: bool) -> tuple[int | None, str] | None:
        """The line, if there is one, and the cause, if these labels can be read in two ways."""
        names = list(self._spellings)
        if (
            self._line_of_na
            and not options.na
            and names
            and 2 * sum(map(bool, map(_CODE.fullmatch, names))) > len(names)
        ):
            return self._line_of_na, (
                f"NA in column '{column}' may be a code like {names[0]}, or a missing value. "
                "Use --na '' if it is a code, or --na NA if it is missing."
            )
        if not options.labels and _LOOSE.search("".join(names)) and len(set(map(loosely, names))) < len(names):
            first: dict[str, str] = {}
            other = next(name for name in names if first.setdefault(loosely(name), name) != name)
            return None, (
                f"column '{column}' has both '{shorten(first[loosely(other)])}' and '{shorten(other)}'. "
                "Use --labels merge if they are one level, or --labels keep if they are two."
            )
        if failed := next(filter(_SPREADSHEET_ERROR.fullmatch, names), None) if "#" in "".join(names) else None:
            return (
                None,
                f"column '{column}' has the spreadsheet error {failed}. Correct it, or use --na {quote(failed)}.",
            )
        if not is_forced:
            is_number = np.array([bool(reading_of(shape, options.thousands).marks) for shape in shapes_of(names)], bool)
            if is_mostly(is_number, self._rows):
                return None, stray_cause(column, names[int(is_number.argmin())], may_be_labels=True)
        return None


def is_mostly(is_so: Flags, rows: Ints) -> bool:
    """Whether distinct texts of some kind hold at least half the rows, or outnumber the other texts."""
    return bool(is_so.any() and (2 * rows[is_so].sum() >= rows.sum() or 2 * is_so.sum() > len(is_so) + 1))


def stray_cause(column: str, text: str, may_be_labels: bool) -> str:
    text = shorten(text.strip())
    mark = f"--na={quote(text)}" if text.startswith("-") else f"--na {quote(text)}"
    as_factor = f", or write factor({column}) if the column holds labels" if may_be_labels else ""
    return (
        f"column '{column}' holds numbers, but has '{text}'. Correct it, or mark it as missing with {mark}{as_factor}."
    )
