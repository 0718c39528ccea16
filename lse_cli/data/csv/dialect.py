"""How one file is written, and the small operations on its bytes that all the steps share."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lse_cli import limits
from lse_cli.data.remarks import RowForm
from lse_cli.data.table import LineFault

SPACES = " "  # as a separator: any run of spaces and tabs
BYTE_ORDER_MARK = "\ufeff".encode()

_LONG_RUN_OF_NULS = b"\0" * 256  # longer than any padding of a field
_FEW_NULS = b"\0" * 4


@dataclass(frozen=True)
class Dialect:
    separator: str
    has_quotes: bool  # False under --quotes none
    width: int = 0  # the fields of a row
    form: RowForm = field(default_factory=RowForm)
    is_padded: bool = False  # spaces follow the separators
    is_regular: bool = False  # the head has no blank, short or long rows, so that later blocks may well have none
    repeatable: tuple[bytes, ...] = ()  # the lines of the header and its units
    longest: tuple[int, ...] = ()  # the bytes of each column's longest cell in the head

    @property
    def named_width(self) -> int:
        """Up to the last field that has a name or values. A row may leave out the rest."""
        return self.form.named.stop

    @cached_property
    def blank_bytes(self) -> bytes:
        """A row of only these is blank. In a file of one column, "" is a missing value."""
        return b" \t\r\n" + self.separator.encode() + b'"' * (self.has_quotes and self.width > 1)

    def filled_lines(self, data: bytes) -> int:
        """As --skip-footer counts them."""
        return sum(bool(line.strip(self.blank_bytes)) for line in data.split(b"\n"))

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return (cells for _, cells in split_rows(lines, self.separator, self.has_quotes))

    def cells(self, line: bytes) -> list[str]:
        """Of one line on its own."""
        text = decoded(line).strip("\r\n").replace("\r", " ")
        if self.separator == SPACES:
            text = text.replace("\t", " ").strip()
            if text.startswith("# "):  # a remark's words are no fields
                return [text]
        return next(self.rows([text]), [])


def split_rows(lines: Iterable[str], separator: str, has_quotes: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of lines so far."""
    row_size = 0

    def measured() -> Iterator[str]:
        nonlocal row_size
        for line in lines:
            row_size += len(line)
            if row_size > csv.field_size_limit():  # that holds for the whole process, so it is raised only at need
                csv.field_size_limit(2 * row_size)
            yield line

    reader = csv.reader(measured(), delimiter=separator, skipinitialspace=True, quotechar='"' if has_quotes else None)
    for cells in reader:
        row_size = 0
        yield reader.line_num, cells


def decoded(data: bytes) -> str:
    """Bytes that are not UTF-8 pass, as they do harm only in a column that is used."""
    return data.decode(errors="surrogateescape").replace("\0", " ")


def count_lines(data: bytes, end: int | None = None) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[:end] == ord("\n")))


def tidied(data: bytes) -> bytes:
    """With LF line ends, and without the byte order marks of joined files. A last CR waits for its LF."""
    if BYTE_ORDER_MARK[:1] in data:
        data = data.replace(BYTE_ORDER_MARK, b"")
    if b"\r" not in data:
        return data
    data = data.replace(b"\r\n", b"\n")
    return data[:-1].replace(b"\r", b"\n") + data[-1:] if data.find(b"\r", 0, -1) >= 0 else data


def without_nuls(data: bytes, separator: str) -> bytes:
    """NUL pads the fields of some exports. But a crash or a broken download leaves it in place of whole rows."""
    if b"\0" not in data:
        return data
    in_place_of_a_row = rb"(?m)^%b\0*+(?!%b)" % (_FEW_NULS, re.escape(separator.encode()))
    if found := re.search(b"%b|%b" % (in_place_of_a_row, _LONG_RUN_OF_NULS), data):
        raise zeroed(count_lines(data, found.start()))
    return data.replace(b"\0", b" ")


def refuse_zeroed_end(data: bytes) -> None:
    if data.endswith(_FEW_NULS):
        raise zeroed(count_lines(data))


def zeroed(line: int) -> LineFault:
    return LineFault(line, "the file has NUL bytes in place of rows, as after a crash. Fetch or write it again.")


def too_long(line: int) -> LineFault:
    return LineFault(line, f"the line passes the limit of {limits.LINE_BYTES >> 20} MB. Is this a table?")


def refuse_endless_line(data: bytes) -> None:
    if len(data) - data.rfind(b"\n") > limits.LINE_BYTES + 1:
        refuse_zeroed_end(data)
        raise too_long(count_lines(data))
