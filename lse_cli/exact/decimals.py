"""Recover the decimals that were typed from the doubles that were parsed.

No two decimals of up to 15 digits share a double, so a column in which rint(x·10ᵏ) / 10ᵏ == x throughout, with
integers below 10¹⁵, was written as those integers.
"""

from fractions import Fraction

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.exact.column import LIMB, ROUNDING, Exact, limbs_of
from lse_cli.exact.rational import ONE

_DIGITS = 15
_MOST_PLACES = 22  # 10²² is the last power of ten that a double holds
_POWERS = np.array([float(10**exponent) for exponent in range(309)])
_SCALES = [ONE, *(Fraction(1, 10**places) for places in range(1, _MOST_PLACES + 1))]
_WHOLE = 2.0**53
_SAMPLE = 24
_CACHED_VALUES = 1 << 16
_MOST_DECADES = 40


def recover(values: Floats, excess: Floats | None = None) -> list[Exact]:
    """One exact column for each row of `values`. `excess` is what whole numbers beyond 2⁵³ have over their doubles."""
    peaks = np.maximum(values.max(axis=1), -values.min(axis=1))
    most = np.clip(_DIGITS - np.searchsorted(_POWERS, peaks, "right"), 0, None)
    tiny = peaks < 0.1
    most[tiny] = np.minimum(_DIGITS - 1 - _decades(peaks[tiny]), _MOST_PLACES)
    sample = values[:, :: max(1, values.shape[1] // _SAMPLE)]
    places, is_likely = _fewest_places(sample, most)
    is_likely &= peaks < _WHOLE

    columns: dict[int, Exact] = {}
    likely = np.flatnonzero(is_likely)
    step = max(1, _CACHED_VALUES // values.shape[1])
    for start in range(0, len(likely), step):
        rows = likely[start : start + step]
        chosen = values[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else values[rows]
        integers, holds = _integers(chosen, places[rows])
        if not holds.all():  # the sample missed a longer decimal
            places[rows] = _fewest_places(chosen, most[rows])[0]
            integers, holds = _integers(chosen, places[rows])
        tops = np.rint(peaks[rows] * _POWERS[places[rows]]).tolist()
        for row, column, top, count, held in zip(rows.tolist(), integers, tops, places[rows].tolist(), holds.tolist()):
            if held:
                # A fraction that fills all 15 digits was probably cut off there.
                rounding = 0.6 / top if count and top >= 10 ** (_DIGITS - 1) else 0.0
                columns[row] = Exact.of_integers(column, top, _SCALES[count], rounding)

    if others := [row for row in range(len(values)) if row not in columns]:
        for row, may_be_short in zip(others, map(np.all, _floating(sample[others])[2])):
            column = _long_integers(values[row], excess[row]) if excess is not None else None
            column = column or (_floating_decimals(values[row]) if may_be_short else None)
            columns[row] = column or Exact(values[row][None], ONE, "doubles", float(peaks[row]), ROUNDING)
    return [columns[row] for row in range(len(values))]


def _decades(sizes: Floats) -> Ints:
    decades: Ints = np.floor(np.log10(np.where(sizes > 0, sizes, 1.0))).astype(np.int64)
    return decades


def _integers(values: Floats, places: Ints) -> tuple[Floats, Flags]:
    powers = _POWERS[places][:, None]
    integers = values * powers
    np.rint(integers, out=integers)
    return integers, (integers / powers == values).all(axis=1)


def _fewest_places(values: Floats, most: Ints) -> tuple[Ints, Flags]:
    integers, holds = _integers(values, most)
    return np.maximum(most - _shared_zeros(np.clip(integers, -_WHOLE, _WHOLE)), 0), holds


def _shared_zeros(integers: Floats) -> Ints:
    divisors = np.gcd.reduce(integers.astype(np.int64), axis=-1, keepdims=True)
    zeros: Ints = (divisors % 10 ** np.arange(1, _DIGITS + 1) == 0).sum(axis=-1)
    return zeros


def _floating(values: Floats) -> tuple[Floats, Ints, Flags]:
    """Each value as a 14-digit integer and its own count of places, and whether that is what it was."""
    places = np.clip(_DIGITS - 2 - _decades(np.abs(values)), -308, 308)
    up, down = _POWERS[np.maximum(places, 0)], _POWERS[np.maximum(-places, 0)]
    integers = np.rint(values * up / down)
    slack = np.where(np.abs(places) > _MOST_PLACES, 4e-16, 0.0)  # such a power of ten is itself rounded
    return integers, places, np.abs(integers / up * down - values) <= slack * np.abs(values)


def _floating_decimals(values: Floats) -> Exact | None:
    """Short decimals of very different sizes, such as 1.2e-09 beside 927358."""
    integers, places, holds = _floating(values)
    most = int(places[values != 0].max())
    steps = np.where(values != 0, most - places, 0)
    if not holds.all() or steps.max() > _MOST_DECADES:
        return None
    zeros = int(_shared_zeros(integers))
    integers /= _POWERS[zeros]
    powers = limbs_of([10**step for step in range(int(steps.max()) + 1)])
    mantissas = Exact.of_integers(integers, float(np.abs(integers).max()), Fraction(10) ** (zeros - most))
    return mantissas * Exact(powers[:, steps], ONE, "limbs", LIMB)


def _long_integers(values: Floats, excess: Floats) -> Exact | None:
    excess = np.where(np.abs(values) < _WHOLE, 0.0, excess)
    if np.isnan(excess).any() or (np.rint(values) != values).any():
        return None
    high, low = (Exact.of_integers(part, float(np.abs(part).max())) for part in (values, excess))
    return high + low
