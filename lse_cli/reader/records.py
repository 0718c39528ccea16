"""Check that every row of a block has the header's fields, which the C parser does not, and drop blank rows."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from lse_cli import limits
from lse_cli.arrays import Flags, Ints
from lse_cli.errors import InputError, counted
from lse_cli.reader.blocks import Block
from lse_cli.reader.header import SPACES, Header, too_long
from lse_cli.reader.quotes import find_quotes


@dataclass
class Text:
    """Rows as they were typed, to be shown beside results."""

    data: bytes
    separator: str
    width: int
    columns: dict[int, str]  # the fields worth showing, and their names

    def cells(self, rows: int) -> Iterator[list[str]]:
        """The fields of that many rows at a time, row after row."""
        text = self.data.decode()
        if '"' in text or f"{self.separator} " in text:
            reader = csv.reader(io.StringIO(text, newline="\n"), delimiter=self.separator, skipinitialspace=True)
            while cells := list(chain.from_iterable(islice(reader, rows))):
                yield cells
        else:
            lines = text[:-1].split("\n")
            for start in range(0, len(lines), rows):
                yield self.separator.join(lines[start : start + rows]).split(self.separator)


@dataclass
class Records:
    header: Header
    data: bytes
    lines: Ints  # on which each row starts
    is_padded: bool  # spaces follow some separators

    def text(self) -> Text:
        header = self.header
        shown = {at: name for at, name in enumerate(header.names) if name or (not at and header.has_row_names)}
        return Text(self.data, header.separator, len(header.names), shown)


def unchecked_records(block: Block, header: Header) -> Records | None:
    """The rows as they are, if the separators add up. Then a short row implies a long one, and the parser finds that
    as long as it reads every column. Blank rows of separators remain for the caller to notice."""
    is_simple = header.separator != SPACES and not header.has_spare_field and not len(block.quotes.opens)
    if is_simple and len(block.data) <= limits.LINE_BYTES:
        separators = np.count_nonzero(np.frombuffer(block.data, np.uint8) == ord(header.separator))
        if separators == block.lines * (len(header.names) - 1) > 0:
            return Records(
                header, block.data, np.arange(block.first_line, block.first_line + block.lines), header.is_padded
            )
    return None


def check_records(block: Block, header: Header) -> Records:
    if header.separator == SPACES:
        block = _single_spaced(block, header)
    data, quotes = block.data, block.quotes
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    separators_before = _counter(codes == ord(header.separator))
    lines = np.arange(block.first_line, block.first_line + len(ends))
    quoted = None
    if len(quotes.opens):
        opened = np.searchsorted(quotes.opens, ends)
        is_end = (opened == 0) | (quotes.closes[opened - 1] < ends)
        if not is_end.all():
            ends, opened, lines = ends[is_end], opened[is_end], np.append(lines[0], lines[is_end][:-1] + 1)
        inside = separators_before(quotes.closes) - separators_before(quotes.opens)
        quoted = np.append(0, np.cumsum(inside))[opened]
    separators = separators_before(ends)
    fields = np.diff(separators if quoted is None else separators - quoted, prepend=0) + 1
    starts = np.append(0, ends[:-1] + 1)
    if len(data) > limits.LINE_BYTES and (ends - starts).max() > limits.LINE_BYTES:
        raise too_long(header.source, lines[(ends - starts).argmax()])

    is_blank = _blank_rows(data, starts, ends, header.blank_bytes)
    is_ragged = fields != len(header.names)
    if header.has_spare_field:
        for row in np.flatnonzero(codes[ends - 1] != ord(header.separator)):
            is_ragged[row] |= not data[starts[row] : ends[row]].rstrip(b' \t"').endswith(header.separator.encode())
    if (is_ragged := is_ragged & ~is_blank).any():
        raise _ragged(header, int(lines[is_ragged][0]), int(fields[is_ragged][0]))
    if is_blank.any():
        data, lines = codes[np.repeat(~is_blank, ends + 1 - starts)].tobytes(), lines[~is_blank]
    return Records(header, data, lines, header.is_padded or quotes.is_padded)


def _counter(flags: Flags) -> Callable[[Ints], Ints]:
    """A function that counts the flags before given positions, 64 at a time."""
    words = np.append(np.packbits(flags, bitorder="little"), np.zeros(16 - (len(flags) + 7) // 8 % 8, np.uint8)).view(
        "<u8"
    )
    through = np.cumsum(np.bitwise_count(words), dtype=np.int32)

    def before(positions: Ints) -> Ints:
        word = positions >> 6
        counts: Ints = through.take(word) - np.bitwise_count(words.take(word) >> (positions & 63).view(np.uint64))
        return counts

    return before


def _blank_rows(data: bytes, starts: Ints, ends: Ints, blank: bytes) -> Flags:
    codes = np.frombuffer(data, np.uint8)
    may_be = np.zeros(256, bool)
    may_be[list(blank)] = True
    rows = np.flatnonzero(may_be.take(codes.take(starts)))
    for places in (np.minimum(starts + 1, ends), ends - 1, (starts + ends) // 2) if len(rows) else ():
        rows = rows[may_be[codes[places[rows]]] | (starts[rows] == ends[rows])]
    is_blank = np.zeros(len(starts), bool)
    is_blank[rows] = [
        not data[start:end].strip(blank) for start, end in zip(starts[rows].tolist(), ends[rows].tolist())
    ]
    return is_blank


def _single_spaced(block: Block, header: Header) -> Block:
    """Turn each run of spaces and tabs between two fields into one space, and drop the others."""
    codes = np.frombuffer(block.data, np.uint8).copy()
    is_space = (codes == ord(" ")) | (codes == ord("\t"))
    if len(block.quotes.opens):
        places = np.flatnonzero(is_space)
        is_space[places[block.quotes.cover(places)]] = False
    codes[is_space] = ord(" ")
    is_gap = is_space | (codes == ord("\n"))
    is_kept = ~(is_space & np.roll(is_gap, 1))
    codes, is_space = codes[is_kept], is_space[is_kept]
    data = codes[~(is_space & np.roll(codes == ord("\n"), -1))].tobytes()
    return Block(data, block.first_line, find_quotes(data, header, block.first_line))


def _ragged(header: Header, line: int, fields: int) -> InputError:
    expected = len(header.names)
    if fields == expected:
        expected -= 1  # the spare field is filled
    hint = (
        "Put quotes around text that holds the separator."
        if fields > expected
        else "Keep a separator for each empty cell."
    )
    if fields == 1:
        hint = "If it is a remark, delete it, or use --skip or --skip-footer."
    return InputError(f"{header.source}, line {line}: the row has {counted(fields, 'field')}, not {expected}. {hint}")
