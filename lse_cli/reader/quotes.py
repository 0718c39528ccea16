"""Where the quoted fields are. A quote opens a field only at its start, so that `5" pipe` is plain text."""

import re
from dataclasses import dataclass

import numpy as np

from lse_cli.arrays import Flags, Ints
from lse_cli.errors import InputError
from lse_cli.reader.header import SPACES, Header
from lse_cli.reader.source import count_lines

_QUOTED = re.compile(rb'"(?:[^"]++|"")*+(")?[ \t]*')
_NONE = np.empty(0, np.intp)


@dataclass
class Quotes:
    opens: Ints
    closes: Ints  # the length of the data, for a field that is still open at its end
    is_padded: bool = False  # spaces stand before some opening quote

    def cover(self, positions: Ints) -> Flags:
        inside: Flags = np.searchsorted(self.opens, positions) > np.searchsorted(self.closes, positions)
        return inside

    def before(self, end: int) -> "Quotes":
        count = np.searchsorted(self.opens, end)
        return Quotes(self.opens[:count], self.closes[:count], self.is_padded)


def unclosed(header: Header, line: int) -> InputError:
    return InputError(
        f'{header.source}, line {line}: a quote opens here and is not closed. Close it, or write it as "".'
    )


def find_quotes(data: bytes, header: Header, first_line: int) -> Quotes:
    """`data` ends with a line end."""
    if b'"' not in data:
        return Quotes(_NONE, _NONE)
    edges = b"\n" + (b" \t" if header.separator == SPACES else header.separator.encode())
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero(codes == ord('"'))
    opens, closes = marks[::2], marks[1::2]
    may_touch = np.zeros(256, bool)
    may_touch[list(edges + b'"')] = True
    if not (may_touch[codes[opens - 1]].all() and may_touch[codes[closes + 1]].all()):
        return _one_by_one(data, edges, header, first_line)
    if len(opens) > len(closes):
        closes = np.append(closes, len(data))
    is_doubled = opens[1:] == closes[:-1] + 1
    return Quotes(opens[np.append(True, ~is_doubled)], closes[np.append(~is_doubled, True)])


def _one_by_one(data: bytes, edges: bytes, header: Header, first_line: int) -> Quotes:
    opens, closes, position, is_padded = [], [], 0, False
    while (start := data.find(b'"', position)) >= 0:
        before = start - 1
        while data[before] == ord(" ") and data[before] not in edges:
            before -= 1
        position = start + 1
        if data[before] in edges and (match := _QUOTED.match(data, start)):
            position = match.end()
            close = match.start(1) if match[1] else len(data)
            ends_field = not match[1] or any(byte in edges for byte in data[close + 1 : position + 1])
            # `"big" one` harms nothing. If the quotes hold a separator too, the first was never closed.
            if not ends_field and any(byte in edges for byte in data[start:close]):
                raise unclosed(header, first_line + count_lines(data, start))
            is_padded |= before < start - 1
            opens.append(start)
            closes.append(close)
    return Quotes(np.array(opens, np.intp), np.array(closes, np.intp), is_padded)
