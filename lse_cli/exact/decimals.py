"""Recover the decimals that were typed from the doubles that were parsed.

No two decimals of up to 15 digits share a double, so a value with rint(x·10ᵏ) / 10ᵏ == x, for an integer below 10¹⁵,
was written as that integer. What a value is taken as depends on it alone, never on the values beside it.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.exact.column import LIMB, ROUNDING, WHOLE, Exact, limbs_of
from lse_cli.exact.rational import ONE

VARYING = -1  # in place of a count of decimal places: no one count serves the whole column

_DIGITS = 15
_SINGLE_DIGITS = range(6, 10)  # a single-precision number keeps any 6 digits, and is told apart by 9
_MOST_PLACES = 22  # 10²² is the last power of ten that a double holds
_POWERS = np.array([float(10**exponent) for exponent in range(309)])
_SCALES = [ONE, *(Fraction(1, 10**places) for places in range(1, _MOST_PLACES + 1))]
_LAST_DIGIT_ERROR = 0.6  # half a unit from printing, and a little from the double that was printed
_SAMPLE = 24
_CACHED_VALUES = 1 << 17
_MOST_DECADES = 40  # a value so far below its column's largest is taken as its double, which no result can show
_POWER_SLACK = 4e-16  # the rounding of a power of ten past 10²², and of two products with it

# For each binary exponent of a double: the decade in which its values start, and the power of ten that ends that.
_FIRST_DECADE = np.floor((np.arange(2048) - 1023) * np.log10(2)).astype(np.int64)
_FIRST_DECADE[0] = 0  # zero
_DECADE_END = np.array([float(f"1e{decade + 1}") for decade in _FIRST_DECADE.tolist()])
# And a power of ten that makes all its short decimals whole and below 2·10¹⁵; or NaN, if a double holds no such power.
_POWER_FOR_SHORT = np.array(
    [_POWERS[places] if 0 <= places <= _MOST_PLACES else np.nan for places in (_DIGITS - 1 - _FIRST_DECADE).tolist()]
)


class FixedPoint(NamedTuple):
    """Columns as integers over a power of ten each."""

    places: Ints  # the fewest that write a whole column within 15 digits, or VARYING
    peaks: Floats  # the largest size of each column's values
    integers: Floats  # columns × rows; void where the places are VARYING

    @staticmethod
    def of(values: Floats, peaks: Floats) -> "FixedPoint":
        """`values` is columns × rows."""
        most = np.clip(_DIGITS - 1 - _decades(peaks), 0, _MOST_PLACES)
        places = _fewest_places(values[:, :: max(1, values.shape[1] // _SAMPLE)], most)
        places[peaks >= WHOLE] = VARYING
        integers = np.empty(values.shape)
        step = max(1, _CACHED_VALUES // max(1, values.shape[1]))
        for batch in (slice(start, start + step) for start in range(0, len(values), step)):
            is_likely = places[batch] != VARYING
            if not is_likely.any():
                continue
            holds = _scale(values[batch], places[batch], integers[batch])
            if (is_likely & ~holds).any():  # a longer decimal lay outside the sample
                places[batch] = np.where(is_likely, _fewest_places(values[batch], most[batch]), VARYING)
                _scale(values[batch], places[batch], integers[batch])
        return FixedPoint(places, peaks, integers)


def peaks_of(values: Floats) -> Floats:
    """The largest size in each row of `values`, or NaN if it has one."""
    peaks: Floats = np.maximum(values.max(axis=1, initial=0), -values.min(axis=1, initial=0))
    return peaks


def count_long(values: Floats, remainders: Floats | None = None) -> int:
    """How many of one column's values are neither decimals of up to 15 digits nor known in full."""
    unknown = values if remainders is None else values[np.isnan(remainders)]
    candidates = unknown[_may_be_short(unknown)]
    return len(unknown) - int(np.count_nonzero(_fifteen_digits(candidates)[2] | _is_whole(candidates, None)))


def recover(
    values: Floats, remainders: Floats | None = None, is_computed: Sequence[bool] = (), fixed: FixedPoint | None = None
) -> list[Exact]:
    """One exact column for each row of `values`. The caller may have their `fixed` form already.

    `remainders` is what each value has over the whole number nearest to its double, or NaN where that is not known.
    The values of a column that `is_computed` are all taken as their doubles.
    """
    fixed = fixed or FixedPoint.of(values, peaks_of(values))
    columns = []
    for row, (places, peak) in enumerate(zip(fixed.places.tolist(), fixed.peaks.tolist())):
        own_remainders = None if remainders is None else remainders[row]
        if is_computed and is_computed[row]:
            columns.append(Exact(values[row][None], ONE, "doubles", peak, ROUNDING))
        elif places == VARYING or (own_remainders is not None and (np.abs(own_remainders) > 0).any()):
            columns.append(_value_by_value(values[row], own_remainders))
        else:
            top = float(round(peak * 10**places))
            # A fraction that fills all 15 digits was probably cut off there.
            rounding = _LAST_DIGIT_ERROR / top if places and top >= 10 ** (_DIGITS - 1) else 0.0
            columns.append(Exact.of_integers(fixed.integers[row], top, _SCALES[places], rounding))
    return columns


def shortest_decimals(singles: Floats) -> Floats:
    """Each single-precision number as the double of the shortest decimal that gives it."""
    with np.errstate(invalid="ignore", over="ignore"):
        doubles = singles.astype(np.float64)
        left = np.flatnonzero(np.isfinite(doubles))
        for digits in _SINGLE_DIGITS:
            places = digits - 1 - _decades(np.abs(doubles[left]))
            rounded = _rounded(doubles[left], places)[1]
            is_found = (rounded.astype(np.float32) == singles[left]) & (np.abs(places) <= _MOST_PLACES)
            doubles[left[is_found]] = rounded[is_found]
            left = left[~is_found]
    doubles[left] = singles[left].astype(str).astype(np.float64)
    return doubles


def _decades(sizes: Floats) -> Ints:
    """floor(log₁₀), without the rounding of a logarithm. It is 0 for 0."""
    exponents = (np.abs(sizes).view(np.int64) >> 52) & 2047
    decades: Ints = _FIRST_DECADE.take(exponents) + (sizes >= _DECADE_END.take(exponents))
    return decades


def _scale(values: Floats, places: Ints, integers: Floats) -> Flags:
    """Fill in the `integers`, and tell for each row whether they give its values back."""
    powers = _POWERS.take(places, mode="clip")[:, None]
    np.multiply(values, powers, out=integers)
    np.rint(integers, out=integers)
    holds: Flags = (integers / powers == values).all(axis=1)
    return holds


def _fewest_places(values: Floats, most: Ints) -> Ints:
    holds = _scale(values, most, integers := np.empty(values.shape))
    fewest = np.maximum(most - _shared_zeros(np.clip(integers, -WHOLE, WHOLE)), 0)
    return np.where(holds, fewest, VARYING)


def _shared_zeros(integers: Floats) -> Ints:
    divisors = np.gcd.reduce(integers.astype(np.int64), axis=-1, keepdims=True)
    zeros: Ints = (divisors % 10 ** np.arange(1, _MOST_PLACES - 3) == 0).sum(axis=-1)
    return np.where(divisors[..., 0] == 0, _MOST_PLACES, zeros)


def _rounded(values: Floats, places: Ints) -> tuple[Floats, Floats]:
    """Each value rounded to its own number of places: as an integer, and as a double again."""
    up = _POWERS.take(places, mode="clip")
    if places.min(initial=0) >= 0:
        integers = np.rint(values * up)
        return integers, integers / up
    down = _POWERS.take(-places, mode="clip")
    integers = np.rint(values * up / down)
    with np.errstate(over="ignore"):
        return integers, integers / up * down


def _fifteen_digits(values: Floats) -> tuple[Floats, Ints, Flags]:
    """Each value as an integer of 15 digits and a count of places, and whether that decimal gives the value."""
    places = np.minimum(_DIGITS - 1 - _decades(np.abs(values)), len(_POWERS) - 1)
    integers, rounded = _rounded(values, places)
    is_short = rounded == values
    extreme = np.flatnonzero(np.abs(places) > _MOST_PLACES)
    if len(extreme):  # such a power of ten is itself rounded, so Python's parser has the last word
        is_short[extreme] = False
        near = extreme[np.abs(rounded[extreme] - values[extreme]) <= _POWER_SLACK * np.abs(values[extreme])]
        decimals = map("{:.0f}e{}".format, integers[near].tolist(), (-places[near]).tolist())
        is_short[near] = np.fromiter(map(float, decimals), float, len(near)) == values[near]
    return integers, places, is_short


def _may_be_short(values: Floats) -> Flags:
    """A quick test that every whole number and short decimal passes, and about one other double in eight."""
    powers = _POWER_FOR_SHORT.take(values.view(np.int64) >> 52, mode="wrap")  # the sign bit wraps away
    rounded = np.multiply(values, powers)
    np.rint(rounded, out=rounded)
    rounded /= powers
    is_off: Flags = np.abs(rounded - values) > 0
    return ~is_off


def _is_whole(values: Floats, remainders: Floats | None) -> Flags:
    """Those that are a known whole number, even past 15 digits, and perhaps a known remainder."""
    is_whole: Flags = (np.rint(values) == values) & (np.abs(values) < WHOLE)
    return is_whole if remainders is None else is_whole | ~np.isnan(remainders)


def _value_by_value(values: Floats, remainders: Floats | None) -> Exact:
    """The sum of up to four columns: remainders, whole numbers, short decimals, and the rest as their doubles."""
    parts = []
    if remainders is not None and not (is_unknown := np.isnan(remainders)).all():
        parts += recover(np.where(is_unknown, 0.0, remainders)[None])
        parts.append(_of_wholes(np.where(is_unknown, 0.0, np.rint(values))))
        values = np.where(is_unknown, values, 0.0)
    if values.any():
        integers, places, is_short = _fifteen_digits(values)
        is_short &= (values != 0) & (places <= places[values != 0].min() + _MOST_DECADES)
        if is_short.any():
            parts.append(_floating_decimals(integers * is_short, places))
        if (rest := values * ~is_short).any():
            parts.append(_of_wholes(rest) if _is_whole(rest, None).all() else Exact.of_doubles(rest))
    return reduce(add, parts) if parts else _of_wholes(values)


def _of_wholes(values: Floats) -> Exact:
    return Exact.of_integers(values, float(np.abs(values).max()))


def _floating_decimals(integers: Floats, places: Ints) -> Exact:
    """integers · 10^(−places), for decimals of very different sizes, such as 1.2e-09 beside 927358."""
    most = int(places[integers != 0].max())
    steps = np.where(integers != 0, most - places, 0)
    zeros = int(_shared_zeros(integers))
    digits = _of_wholes(integers / _POWERS[zeros]).times(Fraction(10) ** (zeros - most))
    digits.rounding = 0.0 if zeros else ROUNDING  # those that fill all 15 digits were probably cut off there
    powers = limbs_of([10**step for step in range(int(steps.max()) + 1)])
    return digits * Exact(powers[:, steps], ONE, "limbs", LIMB)
