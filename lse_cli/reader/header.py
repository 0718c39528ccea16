"""Find the separator and the header row in the head of a file."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lse_cli import limits
from lse_cli.errors import InputError, shorten, suggestion
from lse_cli.reader.options import SEPARATOR, ReadOptions
from lse_cli.reader.source import Source

SPACES = " "  # as a separator: any run of spaces and tabs
_SEPARATORS = (",", ";", "\t", "|", SPACES)
_HEAD_BYTES = 1 << 17
_FEWEST_LINES, _MOST_LINES = 8, 120
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?")
_RULE = re.compile(r"[-=+|: \t]*--[-=+|: \t]*")  # under the header of a Markdown or database table

csv.field_size_limit(8 * limits.LINE_BYTES)


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


@dataclass
class Header:
    source: str
    separator: str
    names: list[str]  # one for each field of a row; empty for row names, and for columns with no name and no values
    has_row_names: bool
    has_spare_field: bool  # rows end in a separator, and the header does not
    is_padded: bool  # spaces follow the separators
    first_line: int  # of the rows
    sample: list[list[str]]  # the first rows

    @cached_property
    def blank_bytes(self) -> bytes:
        """A row of only these is not a row."""
        return b' \t\n"' + self.separator.encode()

    @cached_property
    def _by_folded(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(folded(name), []).append(position)
        positions.pop("", None)
        return positions

    def position(self, name: str) -> int:
        """An exact match wins, else the one name that matches apart from letter case and outer spaces."""
        alike = self._by_folded.get(folded(name), [])
        found = [position for position in alike if self.names[position] == name] or alike
        if len(found) == 1:
            return found[0]
        if found:
            places = " and ".join(str(position + 1) for position in found[:2])
            raise InputError(f"{self.source}: '{name}' names more than one column ({places}). Rename one of them.")
        hint = suggestion(name, filter(None, self.names), "columns")
        if 2 * sum(bool(_NUMBER.fullmatch(name)) for name in self.names) >= len(self.names):
            hint = "Its first line looks like data: with --no-header the columns are c1, c2 and so on."
        elif len(self.names) == 1:
            hint += " If that is several, name the separator with --sep."
        raise InputError(f"{self.source} has no column '{shorten(name)}'. {hint}")


@dataclass
class _Row:
    start: int  # the lines that it takes, from 0
    end: int
    cells: list[str]

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")


def read_header(source: Source, options: ReadOptions, wanted: Collection[str]) -> tuple[Header, bytes]:
    """The header, and the bytes already read that follow it. The `wanted` names tell a header from a title."""
    head, skipped = _read_head(source, options.skip)
    pieces = head.split(b"\n", _MOST_LINES)
    is_whole = source.is_exhausted and len(pieces) <= _MOST_LINES
    lines = [piece.decode() for piece in (pieces if is_whole else pieces[:-1])]
    # Excel's first line, a code fence and the like are not rows, but are still counted as lines.
    separator = options.sep
    if named := re.fullmatch(rf'"?sep=({SEPARATOR.pattern})"?[,;\s]*', lines[0], re.IGNORECASE):
        separator, lines[0] = separator or named[1], ""
    lines = ["" if line.startswith("```") else line for line in lines]

    text = "".join(lines)
    keys = {folded(name) for name in wanted}
    best = None
    for candidate in [separator] if separator else _SEPARATORS:
        rows = _rows(lines, candidate) if separator or candidate in (",", ";") or candidate in text else []
        if rows:
            index, score = _best_header(rows, keys, options.no_header)
            if best is None or score > best[0]:
                best = score, candidate, rows[index:]
            if keys and score[:4] == (len(keys), True, 1.0, True) and not options.no_header:
                break
    if best is None:
        raise InputError(
            f"{source.name} is empty" + (" after the lines that --skip leaves out." if options.skip else ".")
        )
    _, separator, rows = best

    if options.no_header:
        names, start = [f"c{position + 1}" for position in range(len(rows[0].cells))], rows[0].start
    else:
        names, start = _names(rows[0], rows[1:], keys), rows[0].end
        rows = rows[1:]
        if rows and _RULE.fullmatch(lines[rows[0].start]):
            start, rows = rows[0].end, rows[1:]
    rest = head[sum(len(piece) + 1 for piece in pieces[:start]) :]
    is_padded = separator != SPACES and f"{separator} ".encode() in rest[:4096] and b'"' not in rest[:4096]
    return _fit_to_rows(source.name, separator, is_padded, names, rows, skipped + start + 1), rest


def _read_head(source: Source, skip: int) -> tuple[bytes, int]:
    """The first lines, without those that --skip names or all but the last of a long run of comments."""
    head, skipped = b"", 0
    while True:
        head = source.extend(head, max(_HEAD_BYTES, len(head) // 2), skipped + 1)
        *dropped, head = head.split(b"\n", skip - skipped) if skip > skipped else [head]
        skipped += len(dropped)
        preamble = re.match(rb"(?:(?:#[^\n]*)?\n(?=[#\n]))*+", head)
        if preamble and skipped >= skip and preamble[0].count(b"\n") > _MOST_LINES // 2:
            head, skipped = head[preamble.end() :], skipped + preamble[0].count(b"\n")
        if head.find(b"\n") > limits.LINE_BYTES:
            raise too_long(source.name, skipped + 1)
        refuse_endless_line(head, source.name, skipped + 1)
        if source.is_exhausted:
            return (head if skipped >= skip else b""), skipped
        if skipped >= skip and head.count(b"\n") >= _FEWEST_LINES:
            return head, skipped


def too_long(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: the line passes the limit of {limits.LINE_BYTES >> 20} MB. Is this a table?"
    )


def refuse_endless_line(data: bytes, source: str, first_line: int) -> None:
    if len(data) - data.rfind(b"\n") > limits.LINE_BYTES + 1:
        raise too_long(source, first_line + data.count(b"\n"))


def _rows(lines: list[str], separator: str) -> list[_Row]:
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    # A quote in a comment must not swallow the header.
    lines = [line.replace('"', "") if line.startswith("#") and line.count('"') % 2 else line for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(_Row(start, reader.line_num, stripped))
        start = reader.line_num
    return rows


def _usual_width(rows: list[_Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _uncommented(row: _Row, width: int) -> list[str]:
    first = row.cells[0].lstrip("# ")
    return row.cells[1:] if not first and len(row.cells) > width else [first, *row.cells[1:]]


class _Score(NamedTuple):
    """How well a separator explains the head of a file. Earlier fields count for more."""

    names_found: int
    has_columns: bool
    share_of_even_rows: float
    is_header_even: bool
    share_of_numbers: float  # tells 1,5;2,5 from 1 and 5;2 and 5


def _best_header(rows: list[_Row], wanted: set[str], has_none: bool) -> tuple[int, _Score]:
    """The row that is the header; or, if the file `has_none`, the first row of data."""
    later = rows[len(rows) // 2 :]
    width, filled = _usual_width(later), sorted(row.filled for row in later)[len(later) // 2]

    def merit(row: _Row, following: list[_Row]) -> tuple[int, bool]:
        """How many of the wanted names it has, and whether it spans the table."""
        if has_none:
            return 0, not row.is_comment and (len(row.cells) == width or row.filled > 1)
        if row.is_comment and row.cells[0] != "#" and following and not _is_data(following[0]):
            return 0, False
        names = row.cells + (_uncommented(row, width)[:1] if row.is_comment else [])
        spans = row.filled <= width + row.is_comment and len(row.cells) >= width - 1 and 2 * row.filled > filled
        return len(wanted.intersection(map(folded, names))), spans

    best, index = (-1, False), 0
    for position, row in enumerate(rows):
        found, spans = merit(row, rows[position + 1 : position + 2])
        if (found, spans) > best:
            best, index = (found, spans), position
        # A header cannot come after a full row of data.
        if spans and (has_none or found == len(wanted) or (row.filled >= max(filled, 3) and _is_data(row))):
            break
    header, below, typical = rows[index], rows[index + 1 :], later[0].cells
    return index, _Score(
        best[0],
        best[1] and header.filled > 1,
        sum(len(row.cells) == width for row in below) / len(below) if below else 1.0,
        len(header.cells) == width,
        sum(map(bool, map(_NUMBER.fullmatch, typical))) / len(typical),
    )


def _is_data(row: _Row) -> bool:
    return not row.is_comment and any(map(_NUMBER.fullmatch, row.cells))


def _names(row: _Row, below: list[_Row], wanted: set[str]) -> list[str]:
    """numpy writes its header as a comment; elsewhere # can be part of the first name."""
    is_commented = row.is_comment and bool(below) and folded(row.cells[0]) not in wanted
    names = _uncommented(row, _usual_width(below)) if is_commented else row.cells
    return [unicodedata.normalize("NFC", name) for name in names]


def _fit_to_rows(
    source: str, separator: str, is_padded: bool, names: list[str], rows: list[_Row], first_line: int
) -> Header:
    width = _usual_width(rows) if rows else len(names)
    sample = [row.cells for row in rows if len(row.cells) == width]
    has_spare_field = False
    if width == len(names) + 1:
        has_spare_field = not any(cells[-1] for cells in sample)
        if has_spare_field:
            names = [*names, ""]
        elif len({cells[0] for cells in sample}) == len(sample):  # R's row names are all different
            names = ["", *names]
    elif not any(names[width:]):
        names = names[:width]
    sample = [row.cells for row in rows if len(row.cells) == len(names)]
    has_values = [any(column) for column in zip(*sample)] or [False] * len(names)
    names = [name or (f"c{at + 1}" if at and has_values[at] else "") for at, name in enumerate(names)]
    return Header(
        source, separator, names, not names[0] and has_values[0], has_spare_field, is_padded, first_line, sample
    )
