"""From the bytes of some rows to their raw columns."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import islice

import numpy as np

from lse_cli import limits
from lse_cli.data.advice import NOT_UTF8
from lse_cli.data.csv.cells import ParsedColumns, UnevenRows, read_cells
from lse_cli.data.csv.clues import decimal_clues
from lse_cli.data.csv.cutting import Cut
from lse_cli.data.csv.dialect import BYTE_ORDER_MARK, Dialect, decoded, tidied
from lse_cli.data.csv.records import Records, check_records
from lse_cli.data.footer import UNNAMED_VALUE
from lse_cli.data.numbers import MISSING_NUMBERS, is_number
from lse_cli.data.raw import Numbers, Texts
from lse_cli.data.table import ColumnRequest, Layout, LineFault, RawRows

ONE_NAME_SHORT = (
    "the row has one field more than the header has names, and the first column is not row names. "
    "Add the missing name to the header."
)

_PLAIN_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")
_MISSING_SPELLINGS = (
    "",
    *dict.fromkeys(case(mark) for mark in MISSING_NUMBERS for case in (str, str.lower, str.upper)),
)


@dataclass(frozen=True)
class ChunkText:
    """Rows as they were typed, to be shown beside results."""

    data: bytes
    dialect: Dialect
    shown: Mapping[int, str]

    @property
    def names(self) -> list[str]:
        return list(self.shown.values())

    @property
    def nbytes(self) -> int:
        return len(self.data)

    def cells(self, rows: int) -> Iterator[list[list[str]]]:
        text, separator, width = self.data.decode(), self.dialect.separator, self.dialect.width
        if '"' in text or f"{separator} " in text:
            reader = self.dialect.rows(io.StringIO(text, newline="\n"))
            while some := list(islice(reader, rows)):
                yield [[cells[position] for cells in some] for position in self.shown]
        else:
            lines = text[:-1].split("\n")
            for start in range(0, len(lines), rows):
                cells = separator.join(lines[start : start + rows]).split(separator)
                yield [cells[position::width] for position in self.shown]


@dataclass(frozen=True)
class Chunk:
    cut: Cut
    dialect: Dialect
    shown: Mapping[int, str]
    blank: frozenset[int]
    has_row_names: bool

    def parse(self, request: ColumnRequest) -> RawRows:
        try:
            records, cells = self._cells(request)
        except UnevenRows:
            raise LineFault(0, "the quotes in the rows from here on cannot be matched. Try --quotes none.") from None
        raw = RawRows(cells.size if cells else 0, {}, lines=records.lines, line_count=records.line_count)
        raw.layout, raw.bytes_read = Layout(records.skipped, records.skipped_at_end), self.cut.bytes_read
        if not cells:
            return raw
        if not request.options.decimal_mark:
            raw.clues = decimal_clues(records, cells, request)
        raw.plain, raw.plain_names = cells.plain, request.numbers
        raw.columns = {name: cells.others[at] for name, at in request.positions.items() if at in cells.others}
        for position in sorted(self.blank - set(request.positions.values())) if request.uses_dot else ():
            if (filled := _tidied(cells.others[position])).texts:
                raise LineFault(_line_of(records, int((filled.codes >= 0).argmax())), UNNAMED_VALUE)
        if self.has_row_names:
            self._check_row_names(records, cells, raw.layout)
        if request.with_text:
            raw.text = ChunkText(_printable(records), records.dialect, self.shown)
        return raw

    def _cells(self, request: ColumnRequest) -> tuple[Records, ParsedColumns | None]:
        """Parse first, and check each row only if something then looks amiss."""
        cut, cells = self.cut, None
        dialect = replace(self.dialect, has_quotes=cut.may_have_quotes)
        is_plain = not (cut.repeats_header or cut.may_have_quotes or len(cut.data) > limits.LINE_BYTES)
        if dialect.is_regular and is_plain and b"\0" not in cut.data:
            records = Records(tidied(cut.data) if BYTE_ORDER_MARK[:1] in cut.data else cut.data, dialect)
            with suppress(UnevenRows):
                cells = self._read(records, request)
            if cells and _are_rows_even(records, cells, request):
                return records, cells
        records = check_records(cut, dialect, request.options)
        assert records.lines is not None
        if cells and not records.is_rewritten and cells.size == len(records.lines):
            return records, cells
        return records, self._read(records, request) if len(records.lines) else None

    def _read(self, records: Records, request: ColumnRequest) -> ParsedColumns:
        positions = request.positions
        numbers = [positions[name] for name in request.numbers]
        labels = {positions[name] for name in request.labels}
        texts = set(positions.values()).difference(numbers)
        texts |= self.blank.difference(numbers) if request.uses_dot else set()
        if self.has_row_names:
            texts, labels = texts | {0, self.dialect.width - 1}.difference(numbers), labels | {0}
        options = request.options
        missing = (*(_MISSING_SPELLINGS if options.has_usual_marks else [""]), *filter(_is_word, options.na))
        return read_cells(records, numbers, texts, labels, request.decimal, missing)

    def _check_row_names(self, records: Records, cells: ParsedColumns, layout: Layout) -> None:
        """They are text or whole numbers. That they are distinct shows only once all are seen."""
        names = cells.others[0]
        if isinstance(names, Numbers) and (wholes := names.as_wholes()):
            codes, hashes = wholes
        else:
            names = _tidied(names)
            is_quoted = records.data.startswith(b'"')  # R's 1.1 and 1.2, for a row that was taken twice
            if not is_quoted and any(is_number(name) and not name.lstrip("-").isdecimal() for name in names.texts):
                raise LineFault(_line_of(records, 0), ONE_NAME_SHORT)
            codes = names.codes
            hashes = np.array([int(name) if _PLAIN_WHOLE.fullmatch(name) else _hash(name) for name in names.texts])
        if codes.min() < 0:
            raise LineFault(_line_of(records, int(codes.argmin())), ONE_NAME_SHORT)
        layout.row_names = [hashes.take(codes)]
        layout.last_filled = cells.size - tidied(records.data).count(records.dialect.separator.encode() + b"\n")


def _hash(name: str) -> int:
    """The same in every process, as Python's own is not."""
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=8).digest(), signed=True)


def _is_word(mark: str) -> bool:
    return not any(map(str.isdigit, mark))


def _tidied(column: Texts | Numbers) -> Texts:
    return (column.as_texts() if isinstance(column, Numbers) else column).tidied()


def _line_of(records: Records, row: int) -> int:
    return row if records.lines is None else int(records.lines[row])


def _are_rows_even(records: Records, cells: ParsedColumns, request: ColumnRequest) -> bool:
    """Whether what the parser gave proves that no row is long, short or blank.

    It finds long rows only if it reads every column, and a short row shows only as an empty last cell. If there is no
    row of the one sort, the total of separators rules out the other.
    """
    width = records.dialect.width
    reads_all = len(set(request.positions.values())) == width
    if not len(cells.lacking_last):
        return reads_all or _separators_add_up(records, cells.size)
    may_be_blank = bool(cells.others) or np.isnan(cells.plain[:, cells.lacking_last]).all(axis=0).any()
    return reads_all and not may_be_blank and _separators_add_up(records, cells.size)


def _separators_add_up(records: Records, rows: int) -> bool:
    separators = np.count_nonzero(np.frombuffer(records.data, np.uint8) == ord(records.dialect.separator))
    return bool(separators == rows * (records.dialect.width - 1))


def _printable(records: Records) -> bytes:
    data = tidied(records.data)
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        through_fault = io.StringIO(decoded(data[: error.start]) + "?", newline="\n")
        row = sum(1 for _ in records.dialect.rows(through_fault)) - 1
        raise LineFault(_line_of(records, row), f"these bytes are not UTF-8 text. {NOT_UTF8}") from None
    return data
