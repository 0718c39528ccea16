"""Numbers as people write them (1,234.5 and 1 234,5 € and 12%), and the marks of a missing one.

Texts are judged by their shape, in which every digit but a leading zero is 1. A column has few shapes, however long.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.exact.column import WHOLE

# Among numbers these are missing in any letter case. Each is listed as it is usually spelt.
MISSING_NUMBERS = ("NA", "N/A", "NaN", "-nan", "null", "None", ".", "..", "-", "#N/A", "\\N")
MISSING_LABELS = ("NA", "\\N")
LEVELS_BESIDE_NUMBERS = ("none", "null", "-")  # a dose of None is a level, where NaN is not

_FOLDED_MISSING = frozenset(mark.lower() for mark in MISSING_NUMBERS)
_PLAINER = str.maketrans("０１２３４５６７８９．，＋－％−\u00a0\u202f\u2009’", "0123456789.,+-%-   '")
_LEADING_ZERO = re.compile(r"0(?<![0-9.,]0)(?<![0-9][ ']0)(?=[0-9]*[.,])")
_SHAPE = str.maketrans("0123456789\x01", "11111111110")
CURRENCY_CODES = "CHF|EUR|GBP|USD"
_PREFIX = rf"[A-Z]{{1,2}}\$|(?:{CURRENCY_CODES})(?= )|[^\w\s.,+()-]?"
_SUFFIX = rf"(?<= )(?:{CURRENCY_CODES})|[円元]|[^\w\s.,()]?"
_DECORATED = re.compile(
    rf"(\(?)([+-]?) ?({_PREFIX}) ?([+-]?)([01.,](?:[01.,' ]*[01.,])?(?:[eE][+-]?1+)?) ?({_SUFFIX})(\)?)"
)
_LONGEST_NUMBER = 1100  # characters: every digit of the smallest double
_LONG_WHOLE = re.compile(r"[+-]?[0-9]{16,31}")


class NumberForm(NamedTuple):
    marks: str  # the decimal marks under which the text is a number
    sign: str  # of a currency, or %
    has_minus: bool
    is_bracketed: bool  # without a currency sign, so that the brackets need not be an accountant's minus
    last_mark: str  # its last point or comma, if any
    decimals: int  # the digits after that

    @property
    def is_ambiguous(self) -> bool:
        return bool(self.last_mark) and len(self.marks) == 2


def is_missing_mark(text: str) -> bool:
    return text.lower() in _FOLDED_MISSING


def joined_plainly(texts: list[str]) -> str:
    """With a NUL between them, and the ASCII for each wide digit, narrow space and the like."""
    joined = "\0".join(texts)
    return joined if joined.isascii() else joined.translate(_PLAINER)


def shapes_of(texts: list[str]) -> list[str]:
    joined = joined_plainly(texts).replace("\x01", "?")
    if "." in joined or "," in joined:
        joined = _LEADING_ZERO.sub("\x01", joined)
    return joined.translate(_SHAPE).split("\0") if texts else []


@lru_cache(maxsize=4096)
def number_form(shape: str, thousands: str | None) -> NumberForm | None:
    match = _DECORATED.fullmatch(shape) if len(shape) < _LONGEST_NUMBER else None
    if not match:
        return None
    opened, outer_sign, prefix, inner_sign, body, suffix, closed = match.groups()
    sign, plus_or_minus = prefix + suffix, outer_sign + inner_sign
    is_currency = bool(sign) and (sign.isalpha() or unicodedata.category(sign[-1]) == "Sc")
    if (prefix and suffix) or len(plus_or_minus) > 1 or bool(opened) != bool(closed) or (opened and plus_or_minus):
        return None
    marks = "".join(mark for mark in ".," if _grammar(mark, thousands).fullmatch(body))
    if not marks or not (is_currency or sign in ("", "%")):
        return None
    last = max(body.rfind("."), body.rfind(","))
    last_mark, decimals = (body[last], len(body) - last - 1) if last >= 0 else ("", 0)
    return NumberForm(marks, sign, plus_or_minus == "-", bool(opened) and not is_currency, last_mark, decimals)


def form_of_number(text: str, thousands: str | None = None) -> NumberForm | None:
    return number_form(shapes_of([text.strip()])[0], thousands)


def is_number(text: str) -> bool:
    return form_of_number(text) is not None


@lru_cache
def _grammar(mark: str, thousands: str | None) -> re.Pattern[str]:
    group = "[" + (thousands or ",.' ").replace(mark, "") + "\0]"
    whole = rf"[01]+|1{{1,3}}({group})111(?:\1(?:111))*|1{{1,2}}({group})(?:11\2)+111"  # the last is India's
    return re.compile(rf"(?:(?:{whole})(?:[{mark}][01]*)?|[{mark}][01]+)(?:[eE][+-]?1+)?")


def plain_spellings(texts: list[str], mark: str, sign: str = "") -> list[str]:
    """Texts that are numbers under this decimal mark, as Python would write them."""
    dropped = dict.fromkeys(map(ord, ".,' )"))
    joined = joined_plainly(texts).replace(sign, "").translate(dropped | {ord(mark): ".", ord("("): "-"})
    return joined.split("\0") if texts else []


def to_doubles(texts: list[str], mark: str, sign: str) -> tuple[Floats, Floats | None]:
    """Texts that are numbers under this decimal mark, and what long whole numbers have over their doubles."""
    plain = plain_spellings(texts, mark, sign)
    values = np.fromiter(map(float, plain), float, len(plain))
    large = np.flatnonzero((np.abs(values) >= WHOLE) & np.isfinite(values)).tolist()
    long_wholes = [at for at in large if _LONG_WHOLE.fullmatch(plain[at])]
    if not long_wholes:
        return values, None
    remainders = np.full(len(values), np.nan)
    remainders[long_wholes] = [int(plain[at]) - int(values[at]) for at in long_wholes]
    return values, remainders
