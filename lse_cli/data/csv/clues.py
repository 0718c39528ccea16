"""What the numbers that the fast parser took show about the decimal mark, now that their spelling is gone.

One cell such as 1.5 proves the mark, and the first rows of a block nearly always have one.
"""

import io
import re
from collections import defaultdict
from itertools import islice

from lse_cli.data.csv.cells import ParsedColumns, read_cells
from lse_cli.data.csv.dialect import decoded
from lse_cli.data.csv.records import Records
from lse_cli.data.evidence import ColumnEvidence, Fact, Sighting
from lse_cli.data.marks import marks_of
from lse_cli.data.numbers import number_form, shapes_of
from lse_cli.data.options import ReadOptions
from lse_cli.data.survey import is_in_hundreds, note_rows
from lse_cli.data.table import ColumnRequest

_ROWS_PEEKED_AT, _CELLS_PEEKED_AT = 24, 300
_COMMA_IN_NUMBER = re.compile(rb",(?<=[0-9],)[0-9]")
_COMMA_IN_QUOTED_NUMBER = re.compile(rb'"[^",\n]*[0-9],[0-9]')


def decimal_clues(records: Records, cells: ParsedColumns, request: ColumnRequest) -> dict[str, ColumnEvidence]:
    """Columns whose spelling is needed after all are read again, and join `cells.others`."""
    clues: dict[str, ColumnEvidence] = defaultdict(ColumnEvidence)
    data, separator = records.data, records.dialect.separator
    if cells.fractional and request.decimal.encode() in data:
        name_at = {position: name for name, position in request.positions.items()}
        fact, position, sighting = _peek(records, cells.fractional, request.options)
        if fact is Fact.PROVES_MARK:
            clues[name_at[position]].note(fact, request.decimal, sighting)
            return clues
        if (fact or separator == ",") and not request.is_thorough:
            clues[name_at[position]].note(Fact.AMBIGUOUS, request.decimal, sighting)
            clues[name_at[position]].note(Fact.UNSEEN_PROOF, request.decimal, sighting)
        else:
            cells.others |= read_cells(records, [], cells.fractional).others
    if separator not in ",;":
        for name, values in zip(request.numbers, cells.plain):
            if request.positions[name] not in cells.others:
                note_rows(clues[name], Fact.HUNDREDS, is_in_hundreds(values) & (values == values.round()))
    if len(request.positions) < records.dialect.width and request.positions and _has_commas(data, separator):
        clues[next(iter(request.positions))].note(Fact.COMMAS_ELSEWHERE, "", Sighting(0, "", 1))
    return clues


def _has_commas(data: bytes, separator: str) -> bool:
    first, pattern = (b'"', _COMMA_IN_QUOTED_NUMBER) if separator == "," else (b",", _COMMA_IN_NUMBER)
    return first in data and bool(pattern.search(data))


def _peek(records: Records, positions: list[int], options: ReadOptions) -> tuple[Fact | None, int, Sighting]:
    """The most telling cell of the first rows, and its column. Mostly the very first row will do."""
    found = _most_telling(records, positions, 1, options)
    is_point_safe = records.dialect.separator == "," and not records.dialect.has_quotes  # no comma can speak against it
    if found[0] is Fact.PROVES_MARK or is_point_safe:
        return found
    return _most_telling(records, positions, min(_ROWS_PEEKED_AT, 2 + _CELLS_PEEKED_AT // len(positions)), options)


def _most_telling(
    records: Records, positions: list[int], rows: int, options: ReadOptions
) -> tuple[Fact | None, int, Sighting]:
    lines = (part for line in io.BytesIO(records.data) for part in map(decoded, line.splitlines(keepends=True)))
    texts = [cells[position].strip() for cells in islice(records.dialect.rows(lines), rows) for position in positions]
    if options.na:  # a mark proves nothing, here as in a column of text
        texts = ["" if is_mark else text for text, is_mark in zip(texts, marks_of(options).are_surely_marks(texts))]
    shapes = shapes_of(texts)
    forms = {shape: number_form(shape, options.thousands) for shape in dict.fromkeys(shapes)}
    marked = {shape: form.is_ambiguous for shape, form in forms.items() if form and form.last_mark}
    if not marked:
        return None, positions[0], Sighting(0, "", 1)
    best = min(marked, key=marked.__getitem__)
    row, column = divmod(index := shapes.index(best), len(positions))
    return Fact.AMBIGUOUS if marked[best] else Fact.PROVES_MARK, positions[column], Sighting(row, texts[index], 1)
