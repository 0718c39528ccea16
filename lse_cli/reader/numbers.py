"""Numbers as people write them: 1,234.5 and 1 234,5 € and 12%.

Texts are judged by their shape, in which every digit but a leading zero is 1. A column has few shapes, however long.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lse_cli.arrays import Floats

_PLAINER = str.maketrans("０１２３４５６７８９．，＋－％−\u00a0\u202f\u2009’", "0123456789.,+-%-   '")
_LEADING_ZERO = re.compile(r"0(?<![0-9.,]0)(?<![0-9][ ']0)(?=[0-9]*[.,])")
_SHAPE = str.maketrans("0123456789\x01", "11111111110")
_DECORATED = re.compile(
    r"(\(?)([+-]?) ?([^\w\s.,+()-]?) ?([+-]?)([01.,](?:[01.,' ]*[01.,])?(?:[eE][+-]?1+)?) ?([^\w\s.,()]?)(\)?)"
)
_WHOLE = re.compile(r"[+-]?[0-9]{16,31}")


@dataclass(frozen=True)
class Reading:
    marks: str  # the decimal marks under which the text is a number
    sign: str = ""  # of a currency, or %
    has_mark: bool = False  # it holds a point or a comma

    @property
    def is_ambiguous(self) -> bool:
        return self.has_mark and len(self.marks) == 2


def _joined(texts: list[str]) -> str:
    joined = "\0".join(texts)
    return joined if joined.isascii() else joined.translate(_PLAINER)


def shapes_of(texts: list[str]) -> list[str]:
    joined = _LEADING_ZERO.sub("\x01", _joined(texts).replace("\x01", "?"))
    return joined.translate(_SHAPE).split("\0") if texts else []


@lru_cache(maxsize=4096)
def reading_of(shape: str, thousands: str | None) -> Reading:
    match = _DECORATED.fullmatch(shape.strip()) if len(shape) < 1100 else None
    if not match:
        return Reading("")
    opened, outer_sign, prefix, inner_sign, body, suffix, closed = match.groups()
    sign = prefix + suffix
    is_currency = len(sign) == 1 and unicodedata.category(sign) == "Sc"
    is_bracketed = bool(opened and closed and is_currency and not outer_sign + inner_sign)  # an accountant's minus
    if (outer_sign and inner_sign) or (opened + closed and not is_bracketed) or not (is_currency or sign in ("", "%")):
        return Reading("")
    marks = "".join(mark for mark in ".," if _grammar(mark, thousands).fullmatch(body))
    return Reading(marks, sign, "." in body or "," in body)


@lru_cache
def _grammar(mark: str, thousands: str | None) -> re.Pattern[str]:
    group = "[" + (thousands or ",.' ").replace(mark, "") + "\0]"
    whole = rf"[01]+|1{{1,3}}({group})111(?:\1(?:111))*|1{{1,2}}({group})(?:11\2)+111"  # the last is India's
    return re.compile(rf"(?:(?:{whole})(?:[{mark}][01]*)?|[{mark}][01]+)(?:[eE][+-]?1+)?")


def to_doubles(texts: list[str], mark: str, sign: str) -> tuple[Floats, Floats | None]:
    """Texts that are numbers under this decimal mark, and what long whole numbers have over their doubles."""
    dropped = dict.fromkeys(map(ord, ".,' \t\n)" + sign))
    joined = _joined([text.strip() for text in texts]).translate(dropped | {ord(mark): ".", ord("("): "-"})
    plain = joined.split("\0") if texts else []
    values = np.fromiter(map(float, plain), float, len(plain))
    long = np.flatnonzero((np.abs(values) >= 2.0**53) & np.isfinite(values)).tolist()
    if not long:
        return values, None
    excess = np.zeros(len(values))
    excess[long] = [int(plain[at]) - int(values[at]) if _WHOLE.fullmatch(plain[at]) else np.nan for at in long]
    return values, excess
