"""pandas' C parser, told to guess nothing that matters."""

import io
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lse_cli.arrays import Floats, Ints
from lse_cli.reader.records import Records

RAGGED_ERRORS = (pd.errors.ParserError, pd.errors.EmptyDataError)  # of rows that were not checked first

_WORD = 8
_MOST_FIXED_WIDTH = 48


@dataclass
class Cells:
    """A column of text as its distinct values."""

    codes: Ints
    texts: list[str]

    def first_row(self, text: int) -> int:
        return int(np.argmax(self.codes == text))


def _parse(records: Records, positions: Collection[int], **settings: Any) -> pd.DataFrame:
    frame: pd.DataFrame = pd.read_csv(
        io.BytesIO(records.data),
        sep=records.header.separator,
        header=None,
        usecols=None if len(positions) == len(records.header.names) else sorted(positions),
        engine="c",
        low_memory=False,
        skipinitialspace=records.is_padded,  # it costs a third more
        skip_blank_lines=False,
        keep_default_na=False,
        **settings,
    )
    if frame.shape != (len(records.lines), len(positions)):
        raise pd.errors.ParserError
    return frame


def _text_type(records: Records, position: int) -> str:
    """Bytes of a fixed width make no Python object for each cell. Leave room to see that none was cut off."""
    longest = max((len(row[position].encode()) for row in records.header.sample), default=0)
    width = (longest + 1 + _WORD) // _WORD * _WORD if longest > 4 else _WORD
    return f"S{width}" if width <= _MOST_FIXED_WIDTH else "object"


def read_cells(
    records: Records, numbers: list[int], texts: Collection[int], decimal: str = ".", missing: Collection[str] = ()
) -> tuple[Floats, dict[int, Cells]]:
    """The columns at `numbers` as rows of a matrix, and those at `texts`.

    A column of `numbers` that holds anything but plain finite numbers below 2⁵³ comes back as text too.
    """
    if not numbers and not texts:
        return np.empty((0, len(records.lines))), {}
    types = {position: _text_type(records, position) for position in texts}
    plain = [position for position in numbers if position not in types]
    marks = {position: list(missing) for position in plain} if "object" in types.values() else list(missing)
    frame = _parse(records, {*numbers, *texts}, dtype=types or None, decimal=decimal, na_values=marks)
    cells = {position: _distinct(frame[position].to_numpy()) for position in texts}

    kinds: Mapping[Any, Any] = dict(zip(frame.columns, frame.dtypes))
    parsed = [position for position in plain if kinds[position].kind in "if"]
    values = (frame if parsed == list(kinds) else frame[parsed]).to_numpy(np.float64).T
    with np.errstate(invalid="ignore"):
        largest = np.fmax(np.fmax.reduce(values, axis=1, initial=0), -np.fmin.reduce(values, axis=1, initial=0))
    if parsed != numbers or (largest >= 2.0**53).any():
        sound = {position: row for position, row, peak in zip(parsed, values, largest) if peak < 2.0**53}
        values = np.array([sound.get(position, np.empty(len(frame))) for position in numbers]).reshape(-1, len(frame))
        if again := [position for position in plain if position not in sound]:
            cells |= read_cells(records, [], again)[1]

    if cut_off := [position for position, column in cells.items() if column is None]:
        frame = _parse(records, cut_off, dtype=object, na_filter=False)
        cells |= {position: _distinct(frame[position].to_numpy()) for position in cut_off}
    return values, {position: column for position, column in cells.items() if column}


def _distinct(column: Any) -> Cells | None:
    """None if a cell filled its fixed width."""
    if column.dtype.kind != "S":
        codes, texts = pd.factorize(column)
        return Cells(codes, list(texts))
    column = np.ascontiguousarray(column)
    if column.view(np.uint8)[column.itemsize - 1 :: column.itemsize].any():
        return None
    words = column.view(np.uint64).reshape(len(column), -1).T
    codes, distinct = pd.factorize(words[0])
    for word in words[1:]:
        if word.any():
            word_codes, word_values = pd.factorize(word)
            codes, distinct = pd.factorize(codes * len(word_values) + word_codes)
    if len(words) > 1:
        rows = np.empty(len(distinct), np.intp)
        rows[codes] = np.arange(len(codes))
        distinct = column[rows]
    return Cells(codes, b"\0".join(np.asarray(distinct).view(column.dtype).tolist()).decode().split("\0"))


def seconds_since_1970(texts: list[str], pattern: str) -> Floats:
    """NaN where a text does not fit the strptime `pattern`, which may also be ISO8601."""
    stamps = pd.to_datetime(texts, format=pattern, utc=True, errors="coerce").as_unit("us")
    ticks = stamps.tz_localize(None).to_numpy().view(np.int64)
    return np.where(stamps.isna(), np.nan, ticks // 10**6 + ticks % 10**6 / 10**6)
