"""Raw columns from Python's own values, as in a workbook's cells or a DataFrame's columns of objects."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from lse_cli.arrays import Flags, Floats
from lse_cli.data.dates import SECONDS_A_DAY, Times
from lse_cli.data.raw import Mixed, Numbers, Raw, Texts
from lse_cli.exact.column import WHOLE

_EPOCH = datetime(1970, 1, 1)
_MISSING_TYPES = {type(None), type(pd.NA), type(pd.NaT)}
_NUMPY_TIMES: dict[type, Callable[[Any], Any]] = {np.datetime64: pd.Timestamp, np.timedelta64: pd.Timedelta}


def texts_of_flags(flags: Flags, is_missing: Flags | None = None) -> Texts:
    codes = flags.astype(np.intp) if is_missing is None else np.where(is_missing, -1, flags)
    return Texts(codes, ["False", "True"])


def of_objects(cells: Sequence[Any], are_stored: bool) -> Raw | None:
    """None if some are not text, numbers or times. With `are_stored`, text on its own is always labels."""
    types = set(map(type, cells))
    if types <= {float, type(None)}:
        return Numbers(np.array(cells, np.float64))
    if not types.isdisjoint(_NUMPY_TIMES):
        try:
            cells = [_NUMPY_TIMES[type(cell)](cell) if type(cell) in _NUMPY_TIMES else cell for cell in cells]
        except (ValueError, OverflowError):  # as for a number of months, which is no length of time
            return None
        types = set(map(type, cells))
    types -= _MISSING_TYPES
    texts = {kind for kind in types if issubclass(kind, str | bool | np.bool_)}
    numbers = {kind for kind in types - texts if issubclass(kind, int | float | Decimal | np.integer | np.floating)}
    times = {kind for kind in types if issubclass(kind, date | time | timedelta)}
    if types - texts - numbers - times:
        return None
    parts: list[Texts | Numbers | Times] = []
    if numbers:
        part = _numbers([cell if type(cell) in numbers else np.nan for cell in cells], numbers)
        parts += [part] if not np.isnan(part.values).all() else []
    dates = {kind for kind in times if issubclass(kind, date)}
    for kinds in (dates, times - dates):
        if kinds:
            parts.append(_times([cell if type(cell) in kinds else None for cell in cells], is_clock=kinds is not dates))
    if texts or not parts:
        words = Texts.of([str(cell) if type(cell) in texts else "" for cell in cells])
        words.is_stored = are_stored and not parts
        parts += [words] if any(words.texts) or not parts else []
    return parts[0] if len(parts) == 1 else Mixed(parts)


def _numbers(cells: list[Any], types: set[type]) -> Numbers:
    if types <= {float, np.float64} or (types <= {float, int} and not any(abs(cell) >= WHOLE for cell in cells)):
        return Numbers(np.array(cells, np.float64))
    exact = {row: _decimal(cell) for row, cell in enumerate(cells) if isinstance(cell, int | Decimal | np.integer)}
    # By its text, a single-precision number is its shortest decimal.
    values = np.array(
        [float(exact.get(row, str(cell) if isinstance(cell, np.floating) else cell)) for row, cell in enumerate(cells)]
    )
    return with_remainders(values, exact)


def _decimal(cell: int | Decimal | np.integer[Any]) -> Decimal:
    """One that float() takes: it refuses a signalling NaN, and an int beyond the doubles."""
    if isinstance(cell, Decimal):
        return Decimal("NaN") if cell.is_nan() else cell
    return Decimal(int(cell))


def with_remainders(values: Floats, exact: Mapping[int, Decimal]) -> Numbers:
    """`exact` has the true values of some rows."""
    remainders = np.full(len(values), np.nan)
    for row, value in exact.items():
        if math.isfinite(double := float(values[row])) and (abs(double) >= WHOLE or Decimal(f"{double:.15g}") != value):
            remainders[row] = Fraction(value) - round(double)
    return Numbers(values, None if np.isnan(remainders).all() else remainders)


def _times(cells: list[Any], is_clock: bool) -> Times:
    distinct = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    spans = [None if cell is None else _since_1970(cell) for cell in distinct]
    seconds = np.array([np.nan if span is None else span.days * SECONDS_A_DAY + span.seconds for span in spans])
    nanoseconds = np.array([0 if span is None else span.microseconds * 1000 for span in spans], np.float64)
    nanoseconds += [getattr(span, "nanoseconds", 0) for span in spans]
    codes = np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))
    return Times(seconds[codes], nanoseconds[codes], is_clock)


def _since_1970(cell: date | time | timedelta) -> timedelta:
    if isinstance(cell, timedelta):
        return cell
    if isinstance(cell, time):
        cell = datetime.combine(_EPOCH, cell)
    if isinstance(cell, datetime):
        return cell - (_EPOCH.replace(tzinfo=UTC) if cell.tzinfo else _EPOCH)
    return cell - _EPOCH.date()
