"""Cut the rows of a file into chunks. The edges depend on the bytes alone, and never fall inside a quoted field.

This is the one step that threads cannot share, so it looks at as few bytes as it can.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lse_cli import limits
from lse_cli.data.csv.dialect import Dialect, count_lines, refuse_endless_line, refuse_zeroed_end, tidied
from lse_cli.data.csv.quotes import find_quotes, is_surely_unquoted, unclosed
from lse_cli.data.csv.stream import TextStream
from lse_cli.data.footer import LAST_ROWS, second_table, summary_footer
from lse_cli.data.options import ReadOptions
from lse_cli.data.table import LineFault

_MEGABYTE = 1 << 20
_CELLS_A_BLOCK = 500_000  # with fewer, Python's share grows; with more, the parser's misses of the cache
_LONG_BLANK = 1 << 16
_NEARBY_BYTES = 1 << 16  # in which a word of the footer is looked for, to see whether it is a level
_STRIDE = 1 << 9
_CLOSING_QUOTE = re.compile(rb'(?:[^"]++|"")*+"')
_END_OF_FILE = b"\x1a"  # Ctrl-Z, from CP/M and DOS


def block_size(fields: int, row_bytes: float) -> int:
    """Parsing takes memory by the cell and the row, and time by the column. These are the quickest sizes that fit."""
    cell_bytes = row_bytes / fields
    if fields < 4:
        return _MEGABYTE
    if fields < 60:
        return round(min(max(_CELLS_A_BLOCK * cell_bytes, _MEGABYTE), 6 * _MEGABYTE))
    if fields < 600:  # cells of one digit are too many, and those of 17 digits have too many limbs, for more
        return (5 if 6 < cell_bytes < 12 else 3) * _MEGABYTE
    return 8 * _MEGABYTE


class Cut(NamedTuple):
    data: bytes  # whole rows, ending with a line end
    may_have_quotes: bool
    repeats_header: bool
    is_last: bool
    bytes_read: int


class Cutter:
    def __init__(self, stream: TextStream, dialect: Dialect, options: ReadOptions) -> None:
        self._stream, self._dialect, self._options = stream, dialect, options
        self._skipped = options.skip_footer or 0
        self._size = 0

    def cuts(self, buffer: bytes) -> Iterator[Cut]:
        """`buffer` has the first rows, which were read with the header."""
        stream, nearby = self._stream, b""
        self._size = block_size(self._dialect.width, len(buffer) / max(1, count_lines(buffer)))
        while not stream.is_exhausted:
            buffer = stream.extend(self._shrunk(buffer), self._size)
            if stream.is_exhausted:
                break
            repeats_header = self._has_header(buffer)
            has_lone_returns = buffer.find(b"\r", buffer.rfind(b"\n") + 1, -1) >= 0
            if repeats_header or has_lone_returns:
                buffer = tidied(buffer)
            kept, end = self._edges(buffer)
            if repeats_header:
                self._refuse_second_table(buffer, kept)
            has_quotes = self._has_quotes(buffer)
            if has_quotes and not is_surely_unquoted(buffer, end, self._dialect):
                buffer = tidied(buffer)
                end = self._before_open_quote(buffer[: self._edges(buffer)[1]])
            if data := buffer[:end]:
                yield Cut(data, has_quotes, repeats_header, False, stream.new_bytes())
                buffer, nearby = buffer[end:], (nearby + data[-_NEARBY_BYTES:])[-_NEARBY_BYTES:]
            refuse_endless_line(buffer)
        yield from self._last_cut(buffer, nearby)

    def _edges(self, buffer: bytes) -> tuple[int, int]:
        """Where the rows end that --skip-footer surely keeps, and where those end that cannot be a footer at all."""
        kept = self._before_last_rows(buffer, len(buffer), self._skipped + 2)  # a cut-off row, and a fence
        return kept, self._before_last_rows(buffer, kept, LAST_ROWS)

    def _last_cut(self, buffer: bytes, nearby: bytes) -> Iterator[Cut]:
        buffer = self._completed(buffer)
        end = self._end_of_rows(buffer)
        end = self._after_open_quote(buffer, self._before_last_rows(buffer, end, self._skipped))
        if not (data := buffer[:end]):
            return
        if repeats_header := self._has_header(data):
            self._refuse_second_table(buffer, end)
        if self._options.skip_footer != 0:
            self._refuse_summaries(data, (nearby + data[-_NEARBY_BYTES:])[-_NEARBY_BYTES:])
        yield Cut(data, self._has_quotes(data), repeats_header, True, self._stream.new_bytes())

    def _completed(self, buffer: bytes) -> bytes:
        """The end of the file, with a line end."""
        refuse_zeroed_end(buffer)
        if _END_OF_FILE in buffer[-3:]:
            buffer = buffer.rstrip(b"\r\n").rstrip(_END_OF_FILE)
        return tidied(buffer if buffer.endswith(b"\n") else buffer + b"\n")

    def _end_of_rows(self, buffer: bytes) -> int:
        """Before the blank lines and the code fence that may end a file."""
        end = self._before_last_rows(buffer, len(buffer), 0)
        last_line = buffer[buffer.rfind(b"\n", 0, max(0, end - 1)) + 1 : end]
        has_fence = last_line.startswith(b"```") and b'"' not in last_line  # which would end a cell of several lines
        return self._before_last_rows(buffer, end, has_fence)

    def _before_last_rows(self, data: bytes, end: int, rows: int) -> int:
        """Where data[:end] ends without its last `rows` lines that are not blank, and the blank lines about them."""
        for remaining in range(rows, -1, -1):
            while end and not (tail := data[max(0, end - _STRIDE) : end].rstrip(self._dialect.blank_bytes)):
                end = max(0, end - _STRIDE)
            if not end:
                break
            last = max(0, end - _STRIDE) + len(tail)
            end = data.rfind(b"\n", 0, last) + 1 if remaining else data.find(b"\n", last) + 1
        return end

    def _shrunk(self, buffer: bytes) -> bytes:
        """A spreadsheet's million rows of bare separators shrink to their line ends."""
        if len(buffer) < _LONG_BLANK:
            return buffer
        first, last = buffer.find(b"\n", len(buffer.rstrip(self._dialect.blank_bytes))), buffer.rfind(b"\n")
        return buffer if first < 0 else buffer[:first] + b"\n" * buffer.count(b"\n", first, last) + buffer[last:]

    def _before_open_quote(self, data: bytes) -> int:
        """The end of the last row that has no quoted field left open."""
        quotes, end = find_quotes(data, self._dialect), len(data)
        if len(quotes.closes) and quotes.closes[-1] == end and end - quotes.opens[-1] > limits.LINE_BYTES:
            raise unclosed(data, int(quotes.opens[-1]))
        while end and len(quotes.opens) and quotes.cover(np.array([end - 1]))[0]:
            end = data.rfind(b"\n", 0, quotes.opens[np.searchsorted(quotes.opens, end) - 1]) + 1
        return end

    def _after_open_quote(self, buffer: bytes, end: int) -> int:
        """The rows cannot end inside a cell of several lines."""
        if end == len(buffer) or not self._has_quotes(buffer) or is_surely_unquoted(buffer, end, self._dialect):
            return end
        if (start := self._before_open_quote(buffer[:end])) == end:
            return end
        quotes = find_quotes(buffer[:end], self._dialect)
        close = _CLOSING_QUOTE.match(buffer, int(quotes.opens[-1]) + 1)
        if not close or buffer[close.end()] not in self._dialect.blank_bytes:
            return end  # it is a stray quote, which the check of the rows reports
        row_end = buffer.find(b"\n", close.end()) + 1
        if not buffer[end:row_end].strip(self._dialect.blank_bytes):  # a closing quote on its own looked blank
            return row_end
        lines = self._dialect.filled_lines(buffer[start : self._end_of_rows(buffer)])
        cause = "--skip-footer counts lines, and cuts into this row, which has a cell of several lines."
        raise LineFault(count_lines(buffer, start), f"{cause} Use --skip-footer {lines} if it is part of the footer.")

    def _has_quotes(self, data: bytes) -> bool:
        return self._dialect.has_quotes and b'"' in data

    def _has_header(self, data: bytes) -> bool:
        """The search for one byte is far quicker than for all of it, and most data lack one or another."""
        header = self._dialect.repeatable[0] if self._dialect.repeatable else b""
        return bool(header) and all(map(data.__contains__, set(header))) and header in data

    def _refuse_second_table(self, buffer: bytes, end: int) -> None:
        for found in re.compile(b"(?m)^%b$" % re.escape(self._dialect.repeatable[0])).finditer(buffer, 0, end):
            if cause := self._second_table(buffer, found.start()):
                raise LineFault(count_lines(buffer, found.start()), cause)

    def _second_table(self, buffer: bytes, header: int) -> str | None:
        starts = [header]

        def rows_above() -> Iterator[list[str]]:
            while end := starts[-1]:
                starts.append(buffer.rfind(b"\n", 0, end - 1) + 1)
                yield self._dialect.cells(buffer[starts[-1] : end])

        return second_table(rows_above(), self._dialect.form, lambda above: self._rows_left(buffer[starts[above] :]))

    def _rows_left(self, buffer: bytes) -> int:
        """This reads the rest of the file."""
        rows = 0
        while not self._stream.is_exhausted:
            buffer = tidied(buffer)
            refuse_endless_line(buffer)
            end = self._before_last_rows(buffer, len(buffer), 2)
            rows += self._dialect.filled_lines(buffer[:end])
            buffer = self._stream.extend(self._shrunk(buffer[end:]), self._size)
        buffer = self._completed(buffer)
        return rows + self._dialect.filled_lines(buffer[: self._end_of_rows(buffer)])

    def _refuse_summaries(self, data: bytes, nearby: bytes) -> None:
        starts: list[int] = []
        end = len(data)
        while end and len(starts) < LAST_ROWS:
            starts.append(data.rfind(b"\n", 0, end - 1) + 1)
            end = self._before_last_rows(data, starts[-1], 0)
        rows = (self._dialect.cells(data[start : data.find(b"\n", start)]) for start in starts)

        def occurs_once(label: str) -> bool:
            word = re.escape(label.encode(errors="surrogateescape"))
            return len(re.findall(rb"(?<![\w/])%b(?![\w/])" % word, nearby)) <= 1

        if footer := summary_footer(rows, occurs_once, self._options):
            count, cause = footer
            raise LineFault(count_lines(data, starts[count - 1]), cause)
