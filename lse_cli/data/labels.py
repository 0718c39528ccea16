"""When two labels are one level, and the order of levels."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

from lse_cli.data.dates import period_of
from lse_cli.errors import shorten

# With a longer exponent, as in 12e456, it is an ID.
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_ZERO_FRACTION = {mark: re.compile(rf"([+-]?[0-9]+)[{mark}]0+") for mark in ".,"}


def folded(name: str) -> str:
    """The same for names that differ only in letter case, outer spaces and Unicode composition."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def label_key(label: str, is_numbered: bool = False, merges: bool = False) -> str:
    """The same for labels that are one level. If `is_numbered`, 01 is 1; `merges` stands for --labels merge."""
    label = plainly(label) if is_numbered else label
    return _loosely(label) if merges else label


@lru_cache(maxsize=1 << 16)  # a condition asks for the same labels in block after block
def as_read(typed: str) -> str:
    """The label that a cell with this text would have."""
    return without_zero_fraction(unicodedata.normalize("NFC", typed.strip()))


def without_zero_fraction(label: str, decimal: str = ".") -> str:
    """1.0 is always the level 1: programs write either, as a column happens to have gaps or not."""
    match = _ZERO_FRACTION[decimal].fullmatch(label)
    whole = match[1] if match else label
    return "0" if whole == "-0" else whole


def _loosely(label: str) -> str:
    """The same for labels that differ only in letter case, letter width or a final period."""
    if not label.isascii():
        label = "".join(map(_of_usual_width, label))
    return unicodedata.normalize("NFC", label).casefold().removesuffix(".") or label


def _of_usual_width(letter: str) -> str:
    is_other_width = unicodedata.decomposition(letter).startswith(("<wide>", "<narrow>"))
    return unicodedata.normalize("NFKC", letter) if is_other_width else letter


def is_plain_number(label: str) -> bool:
    return bool(_NUMBER.fullmatch(label))


def plainly(label: str) -> str:
    """The one spelling of a number: 1.5 for 01.50. Any other label stays as it is."""
    if not is_plain_number(label):
        return label
    plain = f"{Decimal(label):f}"
    plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
    return "0" if plain == "-0" else plain


def bare_codes(value_labels: Collection[tuple[str, str]], levels: Collection[str]) -> list[tuple[str, str]]:
    """The pairs of code and label whose code is itself a level, which only a file without the labels can have given."""
    names = {label for _, label in value_labels}
    return sorted((code, label) for code, label in value_labels if code in levels and code not in names)


def recoded(column: str, earlier: Mapping[float, str], later: Mapping[float, str]) -> str | None:
    """What to say of a value label that has none of its earlier codes in a later file."""
    codes = {label: code for code, label in earlier.items()}
    agreed = {label for code, label in later.items() if earlier.get(code) == label}
    for code, label in later.items():
        if label in codes and label not in agreed:
            return f"in column '{column}', '{shorten(label)}' is {codes[label]:g} in one file and {code:g} in another."
    return None


def find_level(typed: str, levels: Sequence[str]) -> int | None:
    """The level of that name; else the one that is the same number; else the one that differs only in letter case."""
    typed = unicodedata.normalize("NFC", typed.strip())
    for key in (str, without_zero_fraction, plainly, str.casefold):
        wanted = key(typed)
        found = [position for position, level in enumerate(levels) if key(level) == wanted]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def sort_order(names: Sequence[str]) -> list[int]:
    """As numbers if all are numbers, in time if all are months or quarters, else by case-folded text."""
    positions = range(len(names))
    if all(map(str.isdecimal, names)) and max(map(len, names), default=0) < 100:  # numbered IDs, quickly
        return sorted(positions, key=list(zip(map(int, names), names)).__getitem__)
    if all(map(is_plain_number, names)):
        return sorted(positions, key=list(zip(map(Decimal, names), names)).__getitem__)
    if all(map(period_of, names)):
        return sorted(positions, key=lambda at: (period_of(names[at]) or (), names[at]))
    return sorted(positions, key=list(zip(map(str.casefold, names), names)).__getitem__)
