"""pandas' C parser, told to guess nothing that matters."""

import csv
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lse_cli.arrays import Floats, Ints
from lse_cli.data.csv.records import Records
from lse_cli.data.raw import Numbers, Texts
from lse_cli.exact.column import WHOLE

_WORD = 8
_MOST_FIXED_WIDTH = 48
_MOST_WHOLE_DIGITS = 18  # these always fit 64 bits


class UnevenRows(Exception):
    """Rows that were not checked first have different numbers of fields."""


@dataclass
class ParsedColumns:
    """Some columns of a chunk, by position."""

    size: int
    plain: Floats  # a row for each column that was asked for as numbers; void if that is among the `others`
    fractional: list[int]  # those of them in which the parser may have met a decimal mark
    others: dict[int, Texts | Numbers]
    lacking_last: Ints  # the unchecked rows whose last cell may be empty. No other can have been short


def read_cells(
    records: Records,
    numbers: Sequence[int],
    texts: Collection[int],
    labels: Collection[int] = (),
    decimal: str = ".",
    missing: Sequence[str] = ("",),
) -> ParsedColumns:
    """A column of `numbers` that holds anything but plain finite numbers comes back as text.

    Those of `texts` that are `labels` come back as numbers if they are all plain whole numbers.
    """
    last = records.dialect.width - 1
    types = {position: _text_type(records.dialect.longest, position) for position in texts}
    if last not in types and last not in numbers and (records.lines is None or not (numbers or texts)):
        types[last] = "S1"
    marks = dict.fromkeys(numbers, missing) if "object" in types.values() else missing
    try:
        frame = _parse(records, {*numbers, *types}, dtype=types or None, decimal=decimal, na_values=marks)
    except UnicodeError:  # among numbers, pandas keeps words in a type of its own that must be UTF-8
        cells = read_cells(records, [], [*numbers, *texts], labels)
        return ParsedColumns(cells.size, np.empty((len(numbers), cells.size)), [], cells.others, cells.lacking_last)

    kinds: dict[Any, str] = dict(zip(frame.columns.tolist(), (dtype.kind for dtype in frame.dtypes.tolist())))
    plain, unsound = _plain_numbers(frame, numbers, kinds)
    arrays = {position: frame[position].to_numpy() for position in (*types, *unsound)}
    found = {position: _distinct(arrays[position], position in labels) for position in texts}
    found |= {at: Numbers.of(arrays[at], is_stored=False) for at in unsound if kinds[at] in "iu"}
    others = {position: column for position, column in found.items() if column}
    if again := [position for position in (*texts, *unsound) if position not in others]:
        others |= _as_text(records, again, may_have_fixed_width=set(again).isdisjoint(texts))
    fractional = [position for position in numbers if kinds[position] == "f" and position not in others]
    lacking: Ints = np.empty(0, np.intp)
    if records.lines is None:
        lacking = _maybe_empty(arrays[last] if last in arrays else plain[numbers.index(last)])
    return ParsedColumns(len(frame), plain, fractional, others, lacking)


def _as_text(records: Records, positions: list[int], may_have_fixed_width: bool) -> dict[int, Texts | Numbers]:
    if may_have_fixed_width:
        return read_cells(records, [], positions).others
    frame = _parse(records, positions, dtype=object, na_filter=False)
    return {position: Texts.of(frame[position].tolist()) for position in positions}


def _parse(records: Records, positions: Collection[int], **settings: Any) -> pd.DataFrame:
    dialect = records.dialect
    try:
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(records.data),
            sep=dialect.separator,
            header=None,
            usecols=None if len(positions) == dialect.width else sorted(positions),
            engine="c",
            low_memory=False,
            quoting=csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE,
            skipinitialspace=dialect.is_padded,  # it costs a third more
            skip_blank_lines=False,
            keep_default_na=False,
            encoding_errors="surrogateescape",
            **settings,
        )
    except UnicodeError:
        raise
    except (ValueError, IndexError) as error:
        raise (MemoryError if "out of memory" in str(error) else UnevenRows)() from None
    has_columns = list(map(int, frame.columns)) == sorted(positions)  # after a short first row, pandas may give others
    if not has_columns or (records.lines is not None and len(frame) != len(records.lines)):
        raise UnevenRows
    return frame


def _text_type(longest: Sequence[int], position: int) -> str:
    """Bytes of a fixed width make no Python object for each cell. Leave room to see that none was cut off."""
    width = (longest[position] + 1 + _WORD) // _WORD * _WORD if longest[position] > 4 else _WORD
    return f"S{width}" if width <= _MOST_FIXED_WIDTH else "object"


def _plain_numbers(frame: pd.DataFrame, numbers: Sequence[int], kinds: dict[int, str]) -> tuple[Floats, list[int]]:
    """The columns as the rows of a matrix, and those of them that a double may not do justice to."""
    parsed = [position for position in numbers if kinds[position] in "if"]
    if len(parsed) == len(numbers) and parsed == list(kinds):
        values = frame.to_numpy(np.float64).T
    else:
        values = np.zeros((len(numbers), len(frame)))
        for row, position in enumerate(numbers):
            if kinds[position] in "if":
                values[row] = frame[position].to_numpy()
    values = np.ascontiguousarray(values)
    if len(parsed) == len(numbers) and _are_all_moderate(values):
        return values, []
    largest = np.fmax(np.fmax.reduce(values, axis=1, initial=0), -np.fmin.reduce(values, axis=1, initial=0))
    return values, [at for at, peak in zip(numbers, largest.tolist()) if peak >= WHOLE or kinds[at] not in "if"]


def _are_all_moderate(values: Floats) -> bool:
    """A quick proof, in one pass, which fails on a gap."""
    with np.errstate(all="ignore"):
        return bool(np.vdot(values, values) < WHOLE**2)


def _maybe_empty(cells: NDArray[Any]) -> Ints:
    if cells.dtype.kind == "S":
        return np.flatnonzero(np.ascontiguousarray(cells).view(np.uint8)[:: cells.itemsize] <= ord(" "))
    return np.flatnonzero(np.isnan(cells)) if cells.dtype.kind in "iuf" else np.arange(len(cells))


def _distinct(column: NDArray[Any], may_be_wholes: bool) -> Texts | Numbers | None:
    """None if a cell filled its fixed width."""
    if column.dtype.kind != "S":
        return Texts.of(column.tolist())
    column = np.ascontiguousarray(column)
    if column.view(np.uint8)[column.itemsize - 1 :: column.itemsize].any():
        return None
    if may_be_wholes and _plain_wholes(column[:1]) and (wholes := _plain_wholes(column)):
        return wholes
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
    cells = np.asarray(distinct).view(column.dtype)
    return Texts(codes, b"\0".join(cells.tolist()).decode(errors="surrogateescape").split("\0"))


def _plain_wholes(cells: NDArray[np.bytes_]) -> Numbers | None:
    """If each cell is empty, or digits without a leading zero."""
    places = np.ascontiguousarray(cells.view(np.uint8).reshape(len(cells), -1).T)
    digits = places - np.uint8(ord("0"))  # anything else wraps round to more than 9
    is_digit = digits <= 9
    has_leading_zero = (digits[0] == 0) & is_digit[1]
    if not (is_digit | (places == 0)).all() or has_leading_zero.any() or is_digit[_MOST_WHOLE_DIGITS:].any():
        return None
    integers = np.zeros(len(cells), np.int64)
    for digit, is_there in zip(digits, is_digit):
        if is_there.any():
            integers *= np.uint8(1) + np.uint8(9) * is_there  # by 10, until a cell's digits end
            integers += digit * is_there
    return Numbers.of(integers, is_missing=~is_digit[0], is_stored=False)
