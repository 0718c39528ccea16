"""Where the quoted fields are. A quote opens a field only at its start, so that `5" pipe` is plain text."""

import re
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Ints
from lse_cli.data.csv.dialect import BYTE_ORDER_MARK, SPACES, Dialect, count_lines, decoded
from lse_cli.data.numbers import is_missing_mark, is_number
from lse_cli.data.table import LineFault

_RUNS_LOOKED_AT = 64
_QUOTED = re.compile(rb'"(?:[^"]++|"")*+(")?[ \t\0]*')


class Quotes(NamedTuple):
    opens: Ints
    closes: Ints  # the length of the data, for a field that is still open at its end
    is_padded: bool = False  # spaces stand before some opening quote

    def cover(self, positions: Ints) -> Flags:
        inside: Flags = np.searchsorted(self.opens, positions) > np.searchsorted(self.closes, positions)
        return inside


NO_QUOTES = Quotes(np.empty(0, np.intp), np.empty(0, np.intp))


def quotes_advice(line: bytes) -> str:
    if b'\\"' in line:
        return 'Use --quotes backslash if \\" stands for a quote.'
    return "Correct it, or use --quotes none if quotes are plain text."


def unclosed(data: bytes, start: int) -> LineFault:
    line = data[data.rfind(b"\n", 0, start) + 1 : data.find(b"\n", start)]
    return LineFault(count_lines(data, start), f"a quote opens here and is not closed. {quotes_advice(line)}")


def is_surely_unquoted(data: bytes, end: int, dialect: Dialect) -> bool:
    """Whether the last few quotes before `end` prove that no field is open there.

    An even run of quotes changes nothing. An odd one after ordinary text closes a field or is itself text.
    """
    for _ in range(_RUNS_LOOKED_AT):
        end = last = data.rfind(b'"', 0, end)
        if last < 0:
            return True
        while end and data[end - 1] == ord('"'):
            end -= 1
        if (last - end) % 2 == 0:
            may_start_field = dialect.separator.encode() + b"\n\r\t \0" + BYTE_ORDER_MARK[-1:]
            return end > 0 and data[end - 1] not in may_start_field
    return False


def find_quotes(data: bytes, dialect: Dialect) -> Quotes:
    """`data` ends with a line end."""
    if not dialect.has_quotes or b'"' not in data:
        return NO_QUOTES
    edges = b"\n" + (b" \t" if dialect.separator == SPACES else dialect.separator.encode())
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero(codes == ord('"'))
    opens, closes = marks[::2], marks[1::2]
    may_touch = np.zeros(256, bool)
    may_touch[list(edges + b'"')] = True
    if not (may_touch[codes[opens - 1]].all() and may_touch[codes[closes + 1]].all()):
        return _one_by_one(data, edges)
    if len(opens) > len(closes):
        closes = np.append(closes, len(data))
    is_doubled = opens[1:] == closes[:-1] + 1
    return Quotes(opens[np.append(True, ~is_doubled)], closes[np.append(~is_doubled, True)])


def _one_by_one(data: bytes, edges: bytes) -> Quotes:
    opens, closes, position, is_padded = [], [], 0, False
    while (start := data.find(b'"', position)) >= 0:
        before = start - 1
        while data[before] in b" \0" and data[before] not in edges:
            before -= 1
        position = start + 1
        if data[before] in edges and (match := _QUOTED.match(data, start)):
            position = match.end()
            close = match.start(1) if match[1] else len(data)
            ends_field = not match[1] or any(byte in edges for byte in data[close + 1 : position + 1])
            # `"big" one` harms nothing. If the quotes hold a separator too, the first was never closed.
            if not ends_field and any(byte in edges for byte in data[start:close]):
                raise unclosed(data, start)
            is_padded |= before < start - 1
            opens.append(start)
            closes.append(close)
    return Quotes(np.array(opens, np.intp), np.array(closes, np.intp), is_padded)


def refuse_swallowed_rows(data: bytes, quotes: Quotes, spanning: Ints, dialect: Dialect, has_spaces: bool) -> None:
    """Two stray quotes would make one cell of all the rows between them. `spanning` are the fields of several lines.

    If the file `has_spaces` between its fields, those outside quotes have become tabs.
    """
    if dialect.named_width == 1:
        return
    separator = dialect.separator.encode()
    for start, close in zip(quotes.opens[spanning].tolist(), quotes.closes[spanning].tolist()):
        text = data[data.rfind(b"\n", 0, start) + 1 : data.find(b"\n", close)]
        rows = [line.split(None if has_spaces else separator) for line in text.split(b"\n") if line.strip()]
        if min(map(len, rows)) < dialect.named_width:
            continue
        is_ditto = data[start + 1 : close].lstrip(b" ")[:1] in (separator, b"\n")
        # Lines of prose have separators too, but not just as many as a row, with numbers in the same places.
        if is_ditto or (max(map(len, rows)) <= dialect.width and any(map(_are_numbers, zip(*rows)))):
            raise LineFault(
                count_lines(data, start),
                "a quote opens here, and would swallow the next rows. Use --quotes none if it is plain text "
                "or a ditto mark, or --quotes double if it opens a cell of several lines.",
            )


def _are_numbers(column: tuple[bytes, ...]) -> bool:
    """Two or more, and otherwise only gaps."""
    filled = [cell for cell in map(str.strip, map(decoded, column)) if cell and not is_missing_mark(cell)]
    return len(filled) > 1 and all(map(is_number, filled))
