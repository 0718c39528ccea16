"""Numbers rounded for people."""

import math
from collections.abc import Iterable

_DOUBLE_DIGITS = 17
_SURE_DIGITS = 15  # past these, a double's digits may be those of its binary rounding
_MOST_ADDED_DECIMALS = 3


def rounded(value: float, digits: int, scale: float | None = None) -> str:
    """Below 10⁹, no whole digit is dropped. With a `scale`, such as a standard error, its first two show too."""
    if not value or not math.isfinite(value):
        return str(value) if value else "0"
    exponent = math.floor(math.log10(abs(value)))
    if scale and math.isfinite(scale):
        digits = min(_DOUBLE_DIGITS, max(digits, exponent - math.floor(math.log10(scale)) + 2))
    scientific = f"{value:.{digits - 1}e}"
    mantissa, _, power = scientific.partition("e")
    if -4 < int(power) < max(9, digits):
        return f"{value:.{max(0, digits - 1 - int(power))}f}"
    return f"{mantissa}e{int(power)}"


def common_decimals(texts: Iterable[str]) -> int | None:
    """The decimals of the longest of these rounded numbers, for all to take. None if their sizes lie far apart."""
    shown = [text for text in texts if text not in ("", "0")]
    if not shown or any("e" in text for text in shown):
        return None
    wholes, _, fractions = zip(*(text.partition(".") for text in shown))
    fewest, most = min(map(len, fractions)), max(map(len, fractions))
    if most - fewest > _MOST_ADDED_DECIMALS or max(map(len, wholes)) + most > _SURE_DIGITS:
        return None
    return most
