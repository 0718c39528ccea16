"""Give every row of a chunk the header's fields, which the C parser does not check, and drop what is not a row."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lse_cli import limits
from lse_cli.arrays import Flags, Ints
from lse_cli.data.csv.cutting import Cut
from lse_cli.data.csv.dialect import SPACES, Dialect, tidied, too_long, without_nuls
from lse_cli.data.csv.quotes import Quotes, find_quotes, quotes_advice, refuse_swallowed_rows, unclosed
from lse_cli.data.footer import LAST_ROWS
from lse_cli.data.numbers import is_missing_mark, is_number
from lse_cli.data.options import ReadOptions
from lse_cli.data.table import LineFault
from lse_cli.errors import counted


class Records(NamedTuple):
    data: bytes
    dialect: Dialect
    lines: Ints | None = None  # on which each row starts; None until the rows have been checked
    line_count: int | None = None
    skipped: int = 0  # remarks and headers
    skipped_at_end: int = 0
    is_rewritten: bool = False


def check_records(cut: Cut, dialect: Dialect, options: ReadOptions) -> Records:
    data = without_nuls(tidied(cut.data), dialect.separator)
    quotes = find_quotes(data, dialect)
    if len(quotes.closes) and quotes.closes[-1] == len(data):
        raise unclosed(data, int(quotes.opens[-1]))
    written, has_spaces = dialect, dialect.separator == SPACES
    if has_spaces:
        repeatable = tuple(b"\t".join(line.split()) for line in dialect.repeatable)
        data, dialect = _with_tabs(data, quotes), replace(dialect, separator="\t", repeatable=repeatable)
        quotes = find_quotes(data, dialect)
    rows = _Rows(data, quotes, dialect)
    if options.quotes is None and len(rows.spanning_fields):
        refuse_swallowed_rows(data, quotes, rows.spanning_fields, dialect, has_spaces)

    is_blank = rows.blank()
    is_skipped = rows.remarks(written)
    if cut.repeats_header:
        is_skipped |= rows.headers()
    is_row = ~is_skipped & (~is_blank | (dialect.width == 1))
    is_short = is_row & (rows.fields < dialect.named_width) & (not options.fill)
    long = np.flatnonzero(is_row & (rows.fields > dialect.width))
    new_ends, is_overfull = rows.without_extra_fields(long)
    if len(ragged := np.append(np.flatnonzero(is_short), long[is_overfull])):
        is_last_rows = cut.is_last and not options.skip_footer
        raise rows.ragged(int(ragged.min()), is_row & ~is_blank, is_last_rows, has_spaces)

    if dialect.width == 1 and is_blank.any():  # the parser takes an empty line for no row at all
        dialect = replace(dialect, width=2)
    added = np.where(is_row, np.maximum(dialect.width - np.minimum(rows.fields, rows.width), 0), 0)
    is_rewritten = not is_row.all() or bool(len(long) or added.any())
    if is_rewritten:
        data = rows.rewritten(is_row, long, new_ends, added)
    dialect = replace(dialect, is_padded=True) if quotes.is_padded else dialect
    last_row = np.flatnonzero(is_row).max(initial=0)
    skipped, skipped_at_end = int(is_skipped.sum()), int(is_skipped[last_row:].sum())
    return Records(data, dialect, rows.lines[is_row], rows.line_count, skipped, skipped_at_end, is_rewritten)


class _Rows:
    """Where each row of a chunk starts and ends, and how many fields it has."""

    def __init__(self, data: bytes, quotes: Quotes, dialect: Dialect) -> None:
        self._data, self._dialect, self.width = data, dialect, dialect.width
        self._codes = np.frombuffer(data, np.uint8)
        self._separators_before = _counter(self._codes == ord(dialect.separator))
        ends = np.flatnonzero(self._codes == ord("\n"))
        self.line_count = len(ends)
        self.lines = np.arange(len(ends))
        self.spanning_fields = np.empty(0, np.intp)
        quoted: Ints | int = 0
        if len(quotes.opens):
            opened = np.searchsorted(quotes.opens, ends)
            is_end = (opened == 0) | (quotes.closes[opened - 1] < ends)
            if not is_end.all():
                self.spanning_fields = np.unique(opened[~is_end] - 1)
                ends, opened, self.lines = ends[is_end], opened[is_end], np.append(0, self.lines[is_end][:-1] + 1)
            inside = self._separators_before(quotes.closes) - self._separators_before(quotes.opens)
            quoted = np.append(0, np.cumsum(inside))[opened]
        self.fields = np.diff(self._separators_before(ends) - quoted, prepend=0) + 1
        self._starts, self._ends = np.append(0, ends[:-1] + 1), ends
        if len(data) > limits.LINE_BYTES and (ends - self._starts).max() > limits.LINE_BYTES:
            raise too_long(int(self.lines[(ends - self._starts).argmax()]))

    def _text(self, row: int) -> bytes:
        return self._data[self._starts[row] : self._ends[row]]

    def _where(self, candidates: Ints, test: Callable[[bytes], object]) -> Flags:
        flags = np.zeros(len(self._starts), bool)
        spans = zip(self._starts[candidates].tolist(), self._ends[candidates].tolist())
        flags[candidates] = [bool(test(self._data[start:end])) for start, end in spans]
        return flags

    def blank(self) -> Flags:
        starts, ends, blank = self._starts, self._ends, self._dialect.blank_bytes
        may_be = np.zeros(256, bool)
        may_be[list(blank)] = True
        is_empty: Flags = starts == ends
        rows = np.flatnonzero(may_be.take(self._codes.take(starts)) & ~is_empty)
        for places in (np.minimum(starts + 1, ends), ends - 1, (starts + ends) // 2) if len(rows) else ():
            rows = rows[may_be[self._codes[places[rows]]]]
        return is_empty | self._where(rows, lambda text: not text.strip(blank))

    def remarks(self, written: Dialect) -> Flags:
        """`written` is the file's own dialect, from before any spaces became tabs."""
        if b"#" not in self._data:
            return np.zeros(len(self._starts), bool)
        codes, separator = self._codes, self._dialect.separator.encode()
        firsts = self._starts + (codes[self._starts] == ord('"'))
        rows = np.flatnonzero(codes[firsts] == ord("#"))
        rows = rows[np.isin(codes[firsts[rows] + 1], list(b' \t\n"' + separator))]
        if written.separator != SPACES and self.width == self._dialect.named_width:  # pass over the rows that are full
            may_end_empty = np.isin(codes[self._ends[rows] - 1], list(b' \t"' + separator))
            rows = rows[may_end_empty | (self.fields[rows] != self.width)]
        return self._where(rows, lambda text: written.form.is_remark(written.cells(text)))

    def headers(self) -> Flags:
        lines = self._dialect.repeatable
        candidates = np.flatnonzero(np.isin(self._ends - self._starts, list(map(len, lines))))
        return self._where(candidates, lines.__contains__)

    def without_extra_fields(self, long: Ints) -> tuple[Ints, Flags]:
        """Where some long rows end without their extra fields, and whether any of those is filled."""
        ends, extra = self._ends[long], self.fields[long] - self.width
        new_ends = ends - extra
        is_overfull = self._separators_before(ends) - self._separators_before(new_ends) != extra
        separator = self._dialect.separator.encode()
        for index in np.flatnonzero(is_overfull).tolist():  # an empty field may still have spaces or quotes
            kept, *fields = self._text(long[index]).rsplit(separator, extra[index])
            if any(field.strip() not in (b"", b'""') for field in fields):
                break
            new_ends[index], is_overfull[index] = self._starts[long[index]] + len(kept), False
        return new_ends, is_overfull

    def rewritten(self, is_row: Flags, long: Ints, new_ends: Ints, added: Ints) -> bytes:
        """The rows alone: the `long` ones cut at their new ends, and each with some separators `added`."""
        stops = np.where(is_row, self._ends, self._starts)
        stops[long] = new_ends
        # Each row is three runs of bytes: those kept, those dropped, and its line end.
        lengths = np.column_stack([stops - self._starts, self._ends - stops, np.ones_like(stops)])
        is_kept = np.column_stack([is_row, np.zeros_like(is_row), is_row])
        codes = self._codes[np.repeat(is_kept.ravel(), lengths.ravel())]
        if added.any():
            line_ends = np.cumsum(stops - self._starts + is_row) - 1
            codes = np.insert(codes, np.repeat(line_ends, added), ord(self._dialect.separator))
        return bytes(codes.data)

    def ragged(self, row: int, is_row: Flags, may_be_footer: bool, has_spaces: bool) -> LineFault:
        dialect, fields, text = self._dialect, int(self.fields[row]), self._text(row)
        separator = dialect.separator.encode()
        has_no_numbers = not any(map(is_number, dialect.cells(text)))
        later_fields = self.fields[row:][is_row[row:]]
        ends_file = len(later_fields) <= LAST_ROWS and (later_fields != self.width).all()
        if dialect.has_quotes and (b'\\"' in text or b'"' in map(bytes.strip, text.split(separator))):
            hint = quotes_advice(text)
        elif has_no_numbers and may_be_footer and ends_file:
            hint = f"Use --skip-footer {dialect.filled_lines(self._data[self._starts[row] :])} if it starts a footer."
            hint += " If it is data, add --fill." if self._may_be_filled(row) else ""
        elif fields > self.width:
            hint = "Put quotes around text that holds the separator."
        elif has_spaces and self._may_be_filled(row):
            hint = "Spaces do not show which cell is empty: write NA in it, or save the file with commas."
        elif self._may_be_filled(row):
            hint = "Keep a separator for each empty cell, or add --fill if only the last cells are left out."
        else:
            hint = "If it is a remark, delete it or start it with '# '."
        return LineFault(int(self.lines[row]), f"the row has {counted(fields, 'field')}, not {self.width}. {hint}")

    def _may_be_filled(self, row: int) -> bool:
        """Whether a short row has no word where a whole row near it has a number."""
        whole = np.flatnonzero(self.fields == self.width)
        model = self._dialect.cells(self._text(whole[np.abs(whole - row).argmin()])) if len(whole) else []
        cells = map(str.strip, self._dialect.cells(self._text(row)))
        words = [bool(cell) and not is_number(cell) and not is_missing_mark(cell) for cell in cells]
        return len(words) < self.width and not any(is_word and is_number(cell) for is_word, cell in zip(words, model))


def _counter(flags: Flags) -> Callable[[Ints], Ints]:
    """A function that counts the flags before given positions, 64 at a time."""
    packed = np.packbits(flags, bitorder="little")
    words = np.append(packed, np.zeros(16 - len(packed) % 8, np.uint8)).view("<u8")
    through = np.cumsum(np.bitwise_count(words), dtype=np.int32)

    def before(positions: Ints) -> Ints:
        word = positions >> 6
        from_here = words.take(word) >> (positions & 63).view(np.uint64)
        counts: Ints = through.take(word) - np.bitwise_count(from_here)
        return counts

    return before


def _with_tabs(data: bytes, quotes: Quotes) -> bytes:
    """Turn each run of spaces and tabs between two fields into one tab, and drop the others."""
    codes = np.frombuffer(data, np.uint8).copy()
    is_space = (codes == ord(" ")) | (codes == ord("\t"))
    if len(quotes.opens):
        places = np.flatnonzero(is_space)
        is_space[places[quotes.cover(places)]] = False
    codes[is_space] = ord("\t")
    is_gap = is_space | (codes == ord("\n"))
    is_kept = ~(is_space & np.roll(is_gap, 1))
    codes, is_space = codes[is_kept], is_space[is_kept]
    return bytes(codes[~(is_space & np.roll(codes == ord("\n"), -1))].data)
