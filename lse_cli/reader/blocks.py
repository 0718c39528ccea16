"""Cut the rows of a file into blocks. The edges depend on the bytes alone, and never fall inside a quoted field."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lse_cli import limits
from lse_cli.errors import InputError
from lse_cli.reader.header import Header, too_long
from lse_cli.reader.options import ReadOptions
from lse_cli.reader.quotes import Quotes, find_quotes, unclosed
from lse_cli.reader.source import Source, count_lines

_FOOTER_LINES = 3  # Total may be followed by Mean and SD
_SUMMARY = re.compile(r"(?:grand |sub)?(?:totals?|sum|mean|average)\s*:?", re.IGNORECASE)
_LONG_BLANK = 1 << 12


def block_size(fields: int) -> int:
    """Parsing takes memory by the row and time by the column, so wider files get larger blocks."""
    return (1 if fields < 4 else 2 if fields < 60 else 3 if fields < 600 else 8) << 20


@dataclass
class Block:
    data: bytes  # whole rows, ending with a line end
    first_line: int
    quotes: Quotes
    lines: int = field(init=False)

    def __post_init__(self) -> None:
        self.lines = count_lines(self.data)


def blank_bytes(header: Header) -> bytes:
    return b' \t\n"' + header.separator.encode()


def read_blocks(source: Source, header: Header, buffer: bytes, options: ReadOptions) -> Iterator[Block]:
    line, size = header.first_line, block_size(len(header.names))
    previous = b""
    buffer = buffer if source.is_exhausted else source.extend(buffer, size, line)
    while not source.is_exhausted:
        buffer, end = _content_end(buffer, header)
        # The last lines wait, in case they are the footer.
        for _ in range(min((options.skip_footer or 0) + _FOOTER_LINES + 2, end)):
            end = max(0, buffer.rfind(b"\n", 0, end))
        if end and (block := _whole_rows(buffer[: end + 1], header, line)):
            yield block
            previous, buffer, line = block.data, buffer[len(block.data) :], line + block.lines
        if len(buffer) - buffer.rfind(b"\n") > limits.LINE_BYTES + 1:
            raise too_long(source.name, line + count_lines(buffer))
        buffer = source.extend(buffer, size, line)

    data = _without_footer(buffer if buffer.endswith(b"\n") else buffer + b"\n", header, options.skip_footer or 0)
    if data:
        quotes = find_quotes(data, header, line)
        if len(quotes.closes) and quotes.closes[-1] == len(data):
            raise unclosed(header, line + count_lines(data, quotes.opens[-1]))
        if options.skip_footer is None:
            _refuse_summary_row(data, previous, header, line)
        yield Block(data, line, quotes)


def _content_end(buffer: bytes, header: Header) -> tuple[bytes, int]:
    """Where the blank rows at the end begin. A spreadsheet's million rows of bare separators shrink to line ends."""
    blank = blank_bytes(header)
    tail = buffer[-_LONG_BLANK:]
    if content := len(tail.rstrip(blank)):
        return buffer, len(buffer) - len(tail) + content
    end = len(buffer.rstrip(blank))
    first, last = buffer.find(b"\n", end), buffer.rfind(b"\n")
    if first < 0:
        return buffer, end
    return buffer[:first] + b"\n" * buffer.count(b"\n", first, last) + buffer[last:], end


def _whole_rows(data: bytes, header: Header, line: int) -> Block | None:
    quotes = find_quotes(data, header, line)
    end = len(data)
    if len(quotes.closes) and quotes.closes[-1] == end and end - quotes.opens[-1] > limits.LINE_BYTES:
        raise unclosed(header, line + count_lines(data, quotes.opens[-1]))
    while end and quotes.cover(np.array([end - 1]))[0]:
        end = data.rfind(b"\n", 0, quotes.before(end).opens[-1]) + 1
    return Block(data[:end], line, quotes.before(end)) if end else None


def _without_footer(data: bytes, header: Header, rows: int) -> bytes:
    def content(end: int) -> int:
        """The end of the last line before `end` that is not blank."""
        last = end
        while last and not (tail := data[max(0, last - _LONG_BLANK) : last].rstrip(blank_bytes(header))):
            last = max(0, last - _LONG_BLANK)
        last = last and max(0, last - _LONG_BLANK) + len(tail)
        return data.find(b"\n", last) + 1 if last else 0

    end = content(len(data))
    if data.startswith(b"```", start := data.rfind(b"\n", 0, max(0, end - 1)) + 1):
        end = content(start)
    for _ in range(rows):
        if not end:
            break
        end = content(data.rfind(b"\n", 0, end - 1) + 1)
    return data[:end]


def _refuse_summary_row(data: bytes, previous: bytes, header: Header, first_line: int) -> None:
    lines = data[:-1].rsplit(b"\n", _FOOTER_LINES)[-_FOOTER_LINES:]
    for index, line in enumerate(lines):
        cells = next(csv.reader([line.decode()], delimiter=header.separator, skipinitialspace=True), [])
        label = next((cell.strip() for cell in cells if cell.strip()[:1].isalpha()), "")
        # A label that earlier rows have too, as in poor, average and good, is a level.
        if _SUMMARY.fullmatch(label) and data.count(label.encode()) + previous.count(label.encode()) == 1:
            is_last = index == len(lines) - 1
            if is_last or label == next(filter(None, cells)).strip():
                rows = sum(bool(later.strip(blank_bytes(header))) for later in lines[index:])
                raise InputError(
                    f"{header.source}, line {first_line + count_lines(data) - len(lines) + index}: the row '{label}' "
                    f"looks like a summary. Leave it out with --skip-footer {rows}, or keep it with --skip-footer 0."
                )
