"""What the numbers that the fast parser took show about the decimal mark, now that their spelling is gone.

One cell such as 1.5 proves the mark, and the first rows of a block nearly always have one.
"""

import io
import re
from collections import defaultdict
from itertools import islice

from lse_cli.data.csv.cells import Cells, read_cells
from lse_cli.data.csv.dialect import decoded
from lse_cli.data.csv.records import Records
from lse_cli.data.evidence import Fact, Seen, Sighting
from lse_cli.data.numbers import number_form, shapes_of
from lse_cli.data.survey import is_in_hundreds, note_rows
from lse_cli.data.table import Request

_CELLS_PEEKED_AT = 300
_COMMA_IN_NUMBER = re.compile(rb",(?<=[0-9],)[0-9]")
_COMMA_IN_QUOTED_NUMBER = re.compile(rb'"[^",\n]*[0-9],[0-9]')


def decimal_clues(records: Records, cells: Cells, request: Request) -> dict[str, Seen]:
    """Columns whose spelling is needed after all are read again, and join `cells.others`."""
    clues: dict[str, Seen] = defaultdict(Seen)
    data, separator = records.data, records.dialect.separator
    if cells.fractional and request.decimal.encode() in data:
        name_at = {position: name for name, position in request.positions.items()}
        fact, position, sighting = _peek(records, cells.fractional, request.options.thousands)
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


def _peek(records: Records, positions: list[int], thousands: str | None) -> tuple[Fact | None, int, Sighting]:
    """The most telling cell of the first rows, and its column."""
    lines = (decoded(line).rstrip("\r\n").partition("\r")[0] + "\n" for line in io.BytesIO(records.data))
    rows = records.dialect.rows(lines)
    best: tuple[Fact | None, int, Sighting] = None, positions[0], Sighting(0, "", 1)
    for row, cells in enumerate(islice(rows, 2 + _CELLS_PEEKED_AT // len(positions))):
        texts = [cells[position].strip() for position in positions]
        for position, text, shape in zip(positions, texts, shapes_of(texts)):
            form = number_form(shape, thousands)
            if form and form.last_mark and not form.is_ambiguous:
                return Fact.PROVES_MARK, position, Sighting(row, text, 1)
            if form and form.is_ambiguous and not best[0]:
                best = Fact.AMBIGUOUS, position, Sighting(row, text, 1)
    return best
