"""A file of delimited text: its head, which gives the separator and the header, and then its chunks."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lse_cli import limits
from lse_cli.data.advice import NOT_UTF8, has_undecoded_bytes
from lse_cli.data.csv.chunk import ONE_NAME_SHORT, Chunk
from lse_cli.data.csv.cutting import Cutter
from lse_cli.data.csv.dialect import SPACES, Dialect, decoded, refuse_endless_line, split_rows, tidied, too_long
from lse_cli.data.csv.stream import TextStream, encoding_of
from lse_cli.data.files.origin import Origin
from lse_cli.data.header import MOST_LINES, Header, Row, Score, Search, best_header, read_header
from lse_cli.data.options import SEPARATOR, ReadOptions
from lse_cli.data.raw import Texts
from lse_cli.data.table import HEAD_ROWS, ColumnRequest, Layout, LayoutNotes, LineFault, RawRows
from lse_cli.errors import InputError

HEAD_BYTES = 1 << 17

_SEPARATORS = (",", ";", "\t", "|", SPACES)
_FEWEST_LINES = 8
_GLANCE = 24  # lines
_SHARE_OF_LAST_CELLS = 0.9  # below this, the extra field is a spare one for remarks, and no sign of row names


class CsvTable:
    is_cheap_to_read = False
    may_have_footer = True

    def __init__(self, origin: Origin, start: bytes, search: Search) -> None:
        """`start` is the first bytes of the file."""
        options, name = search.options, origin.name
        self._text = _Text(origin, encoding_of(start, options), options)
        if self._text.encoding == "utf-8" and b"\0" in start[:16]:
            raise InputError(f"{name} is binary, or text that needs --encoding (such as utf-16-le). Export it as CSV.")
        with ExitStack() as stack:
            stream = self._text.open(stack)
            head, self._lines_before = _read_head(stream, name, options.skip)
        # Of many small files, a glance at each saves much time, and will do if it finds the header and even rows.
        for count in (_GLANCE, MOST_LINES) if search.is_later_file else (MOST_LINES,):
            pieces = head.split(b"\n", count)
            is_whole = stream.is_exhausted and len(pieces) <= count
            lines = [decoded(piece).rstrip("\r\x1a") for piece in (pieces if is_whole else pieces[:-1])]
            choice = _best_separator(lines, search)
            if choice and _is_certain(choice.score, search) and len(choice.rows) - choice.header > count // 2:
                break
        if not choice:
            raise InputError(f"{name} is empty" + (" after the lines that --skip leaves out." if options.skip else "."))
        self.separator = choice.separator
        header = read_header(name, choice.rows, choice.header, search, self._lines_before)
        header.refuse_data_above("line", self._lines_before)
        if header.is_one_short and lines[header.line][:1] == '"' != lines[header.sample[0].start][:1]:
            # R quotes the names of rows whenever it quotes those of columns.
            raise InputError(f"{name}, line {self._lines_before + header.sample[0].start + 1}: {ONE_NAME_SHORT}")
        self.names = header.names
        self._dialect = _dialect_of(header, self.separator, pieces, options)
        # Thousands of files may be open at once, so each keeps little.
        width = self._dialect.width
        self._sample = "\0".join("\0".join((row.cells + [""] * width)[:width]) for row in header.sample[:HEAD_ROWS])
        self._header = replace(header, sample=[])

    def head(self, request: ColumnRequest) -> RawRows:
        cells, width = self._sample.split("\0") if self._sample else [], self._dialect.width
        return RawRows(
            len(cells) // width, {name: Texts.of(cells[at::width]) for name, at in request.positions.items()}
        )

    def parts(self, request: ColumnRequest) -> list["_Chunks"]:
        names = self.names.names
        used = [names[position] for name, position in request.positions.items() if self.names.has(name)]
        if any(map(has_undecoded_bytes, names if request.with_text else used)):
            raise InputError(f"{self.names.source}: the header has bytes that are not UTF-8. {NOT_UTF8}")
        return [_Chunks(self._text, self._dialect, self._header)]

    def place(self, line: int, position: int | None) -> str:
        return f"{self.names.source}, line {self._lines_before + self._header.first_line + line + 1}"

    def conclude(self, layout: Layout, rows: int) -> LayoutNotes:
        if self._header.is_one_short and rows:
            hashes = np.sort(np.concatenate(layout.row_names))
            if (hashes[1:] == hashes[:-1]).any() or layout.last_filled < _SHARE_OF_LAST_CELLS * rows:
                raise InputError(f"{self.place(0, None)}: {ONE_NAME_SHORT}")
        return self._header.notes("line", self._lines_before, layout.skipped)


@dataclass(frozen=True)
class _Text:
    origin: Origin
    encoding: str
    options: ReadOptions

    def open(self, stack: ExitStack) -> TextStream:
        return TextStream(self.origin, self.encoding, self.options, stack)


@dataclass(frozen=True)
class _Chunks:
    text: _Text
    dialect: Dialect
    header: Header

    def __iter__(self) -> Iterator[Chunk]:
        header, options = self.header, self.text.options
        shown = header.shown
        with ExitStack() as stack:
            stream = self.text.open(stack)
            head, _ = _read_head(stream, self.text.origin.name, options.skip)
            pieces = head.split(b"\n", header.first_line)
            rest = pieces[-1] if len(pieces) > header.first_line else b""
            for cut in Cutter(stream, self.dialect, options).cuts(rest):
                yield Chunk(cut, self.dialect, shown, header.blank, header.is_one_short)


def _read_head(stream: TextStream, name: str, skip: int) -> tuple[bytes, int]:
    """The first lines, without those that --skip names or all but the last of a long run of comments."""
    head, skipped = b"", 0
    try:
        while True:
            head = tidied(stream.extend(head, max(HEAD_BYTES, len(head) // 2)))
            *dropped, head = head.split(b"\n", skip - skipped) if skip > skipped else [head]
            skipped += len(dropped)
            preamble = re.match(rb"(?:(?:#[^\n]*)?\n(?=[#\n]))*+", head)
            if preamble and skipped >= skip and preamble[0].count(b"\n") > MOST_LINES // 2:
                head, skipped = head[preamble.end() :], skipped + preamble[0].count(b"\n")
            if head.find(b"\n") > limits.LINE_BYTES:
                raise too_long(0)
            refuse_endless_line(head)
            if stream.is_exhausted:
                return (head if skipped >= skip else b""), skipped
            enough_lines = MOST_LINES if len(head) < 8 * HEAD_BYTES else _FEWEST_LINES
            if skipped >= skip and head.count(b"\n") >= enough_lines:
                return head, skipped
    except LineFault as fault:
        raise InputError(f"{name}, line {skipped + fault.line + 1}: {fault.cause}") from None


class _Choice(NamedTuple):
    score: Score
    separator: str
    rows: list[Row]
    header: int


def _is_certain(score: Score, search: Search) -> bool:
    is_even = score.has_columns and score.share_of_even_rows == 1 and score.is_header_even
    return is_even and 0 < score.names_found == len(search.wanted)


def _best_separator(lines: list[str], search: Search) -> _Choice | None:
    """None if the lines are blank."""
    options = search.options
    # Excel's first line is not a row, but is still counted as a line.
    separator = options.sep
    if named := re.fullmatch(rf'"?sep=({SEPARATOR.pattern})"?[,;\s]*', lines[0], re.IGNORECASE):
        separator, lines = separator or named[1], ["", *lines[1:]]
    text = "".join(lines)
    best: _Choice | None = None
    for candidate in [separator] if separator else _SEPARATORS:
        if not separator and candidate not in ",;" and candidate not in text:
            continue
        if rows := _rows(lines, candidate, options.quotes != "none"):
            index, score = best_header(rows, search)
            if best is None or score > best.score:
                best = _Choice(score, candidate, rows, index)
            if _is_certain(score, search):
                break
    return best


def _rows(lines: list[str], separator: str, has_quotes: bool) -> list[Row]:
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    rows, start = [], 0

    def tamed() -> Iterator[str]:
        for index, line in enumerate(lines):
            if index == start and line.startswith("```"):  # other lines are inside a quoted cell
                line = ""
            elif index == start and line.startswith("#") and line.count('"') % 2:
                line = line.replace('"', "")  # a quote in a comment must not swallow the header
            yield line + "\n"

    for end, cells in split_rows(tamed(), separator, has_quotes):
        if any(stripped := list(map(str.strip, cells))):
            rows.append(Row(start, end, stripped))
        start = end
    return rows


def _dialect_of(header: Header, separator: str, lines: list[bytes], options: ReadOptions) -> Dialect:
    width, sample = len(header.names.names), header.sample
    first_rows = b"\n".join(lines[header.first_line : -1])[:4096]
    is_even = all(len(row.cells) == width for row in sample) and not header.blank
    has_no_gaps = all(row.start == before.end for before, row in pairwise(sample))
    columns = zip(*(row.cells for row in sample[:HEAD_ROWS] if len(row.cells) >= width))
    longest = [len(max(cells, key=len).encode(errors="replace")) for cells in columns] or [0] * width
    return Dialect(
        separator,
        has_quotes=options.quotes != "none",
        width=width,
        form=header.row_form(may_be_short=options.fill),
        is_padded=separator != SPACES and f"{separator} ".encode() in first_rows and b'"' not in first_rows,
        is_regular=is_even and has_no_gaps and width > 1 and separator != SPACES,
        repeatable=tuple(lines[row.start] for row in header.repeatable if row.end == row.start + 1),
        longest=tuple(longest),
    )
