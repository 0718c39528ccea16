"""Cut the rows of a file into blocks. The edges depend on the bytes alone, and never fall inside a quoted field."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lse_cli import limits
from lse_cli.reader.footer import SUMMARY_ROWS, before_last_rows, refuse_summary_row, without_footer
from lse_cli.reader.header import Header, refuse_endless_line
from lse_cli.reader.options import ReadOptions
from lse_cli.reader.quotes import Quotes, find_quotes, unclosed
from lse_cli.reader.source import Source, count_lines

_LONG_BLANK = 1 << 16


def block_size(fields: int, row_bytes: float) -> int:
    """Parsing takes memory by the cell and the row, and time by the column. These are the quickest sizes that fit."""
    if fields < 4:
        return 1 << 20
    if fields < 60:
        return round(min(max(400_000 * row_bytes / fields, 2 << 20), 6 << 20))
    return 3 << 20 if fields < 600 else 8 << 20


def affordable_threads(fields: int) -> int:
    """How many blocks can be worked on at once in 300 MB."""
    return 4 if fields < 4 else 3 if fields < 60 else 2


@dataclass
class Block:
    data: bytes  # whole rows, ending with a line end
    first_line: int
    quotes: Quotes
    lines: int = field(init=False)

    def __post_init__(self) -> None:
        self.lines = count_lines(self.data)


def read_blocks(source: Source, header: Header, buffer: bytes, options: ReadOptions) -> Iterator[Block]:
    line, size = header.first_line, block_size(len(header.names), len(buffer) / max(1, count_lines(buffer)))
    previous = b""
    buffer = buffer if source.is_exhausted else source.extend(buffer, size, line)
    while not source.is_exhausted:
        # The last rows wait, in case they are the footer.
        end = before_last_rows(buffer, header, (options.skip_footer or 0) + SUMMARY_ROWS + 2)
        if end and (block := _whole_rows(buffer[:end], header, line)):
            yield block
            previous, buffer, line = block.data, buffer[len(block.data) :], line + block.lines
        refuse_endless_line(buffer, source.name, line)
        buffer = source.extend(_shrunk(buffer, header), size, line)

    data = without_footer(buffer if buffer.endswith(b"\n") else buffer + b"\n", header, options.skip_footer or 0)
    if data:
        quotes = find_quotes(data, header, line)
        if len(quotes.closes) and quotes.closes[-1] == len(data):
            raise unclosed(header, line + count_lines(data, quotes.opens[-1]))
        if options.skip_footer is None:
            refuse_summary_row(data, previous, header, line)
        yield Block(data, line, quotes)


def _shrunk(buffer: bytes, header: Header) -> bytes:
    """A spreadsheet's million rows of bare separators shrink to their line ends."""
    if len(buffer) < _LONG_BLANK:
        return buffer
    first, last = buffer.find(b"\n", len(buffer.rstrip(header.blank_bytes))), buffer.rfind(b"\n")
    return buffer if first < 0 else buffer[:first] + b"\n" * buffer.count(b"\n", first, last) + buffer[last:]


def _whole_rows(data: bytes, header: Header, line: int) -> Block | None:
    quotes = find_quotes(data, header, line)
    end = len(data)
    if len(quotes.closes) and quotes.closes[-1] == end and end - quotes.opens[-1] > limits.LINE_BYTES:
        raise unclosed(header, line + count_lines(data, quotes.opens[-1]))
    while end and quotes.cover(np.array([end - 1]))[0]:
        end = data.rfind(b"\n", 0, quotes.before(end).opens[-1]) + 1
    return Block(data[:end], line, quotes.before(end)) if end else None
