"""A block of rows as numbers and labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.errors import InputError, shorten
from lse_cli.reader.cells import Cells, read_cells
from lse_cli.reader.dates import to_seconds
from lse_cli.reader.labels import Labels, stray_cause
from lse_cli.reader.numbers import reading_of, shapes_of, to_doubles
from lse_cli.reader.options import ReadOptions
from lse_cli.reader.plan import Plan
from lse_cli.reader.records import Records, Text

LINES_A_FILE = 1 << 36  # one number tells the file and the line


@dataclass
class Batch:
    names: Sequence[str]
    numbers: Floats  # one row for each of `names`; NaN where missing
    excess: Floats | None  # what whole numbers beyond 2⁵³ have over their doubles; NaN for other large numbers
    dates: frozenset[str]  # these are in seconds
    labels: dict[str, Labels]
    lines: Ints
    text: Text | None = None

    @property
    def size(self) -> int:
        return len(self.lines)

    def missing(self) -> dict[str, Flags]:
        """For each column that has gaps, where they are."""
        is_missing = np.isnan(self.numbers)
        gaps = {self.names[row]: is_missing[row] for row in np.flatnonzero(is_missing.any(axis=1)).tolist()}
        for name, labels in self.labels.items():
            if labels.codes.min(initial=0) < 0:
                gaps[name] = gaps.get(name, False) | (labels.codes < 0)
        return gaps

    def has_empty_row(self) -> bool:
        is_empty = np.ones(self.size, bool)
        for gaps in chain(map(np.isnan, self.numbers), (labels.codes < 0 for labels in self.labels.values())):
            is_empty &= gaps
            if not is_empty.any():
                return False
        return True

    def take(self, rows: Ints) -> "Batch":
        """Some rows whose labels are not missing."""
        excess = None if self.excess is None else self.excess.take(rows, axis=1)
        labels = {name: labels.take(rows) for name, labels in self.labels.items()}
        return Batch(self.names, self.numbers.take(rows, axis=1), excess, self.dates, labels, self.lines[rows])


def parse_batch(records: Records, plan: Plan, options: ReadOptions, file_index: int) -> Batch:
    positions = [plan.positions[name] for name in plan.numbers]
    as_text = {plan.positions[name] for name in (*plan.labels, *plan.dates, *plan.needs_text)}
    numbers, cells = read_cells(records, positions, as_text, plan.decimal, options.missing_spellings)
    excess = None
    faults: list[tuple[int, str]] = []
    for row, (name, position) in enumerate(zip(plan.numbers, positions)):
        if column := cells.get(position):
            values, over, fault = _from_text(name, column, plan, options)
            numbers[row] = values.take(column.codes)
            if over is not None:
                excess = np.full(numbers.shape, np.nan) if excess is None else excess
                excess[row] = over.take(column.codes)
            faults += [(column.first_row(fault[0]), fault[1])] if fault else []
    if faults:
        row, cause = min(faults, key=lambda fault: fault[0])
        is_heading = records.lines[row] == plan.header.first_line and [at for at, _ in faults] == [row] * len(positions)
        hint = "If this row holds units or a second row of names, delete it, or use --skip for the rows above it."
        raise InputError(f"{plan.header.source}, line {records.lines[row]}: {cause}", *([hint] if is_heading else []))
    lines = records.lines + file_index * LINES_A_FILE if file_index else records.lines
    labels = {
        name: Labels.of(cells[plan.positions[name]], marks, plan.decimal, lines) for name, marks in plan.labels.items()
    }
    return Batch(plan.numbers, numbers, excess, frozenset(plan.dates), labels, lines)


def _from_text(
    name: str, column: Cells, plan: Plan, options: ReadOptions
) -> tuple[Floats, Floats | None, tuple[int, str] | None]:
    """The value of each distinct text, its excess, and the first text that is neither a value nor missing."""
    texts = column.texts
    sign = plan.signs.get(name, "")
    excess = None
    if name in plan.dates:
        values = to_seconds(texts, *plan.dates[name])
    else:
        shapes = shapes_of(texts)
        readings = {shape: reading_of(shape, options.thousands) for shape in set(shapes)}
        sound = {shape for shape, reading in readings.items() if plan.decimal in reading.marks and reading.sign == sign}
        places = [place for place, shape in enumerate(shapes) if shape in sound]
        values = np.full(len(texts), np.nan)
        values[places], over = to_doubles([texts[place] for place in places], plan.decimal, sign)
        if over is not None:
            excess = np.zeros(len(texts))
            excess[places] = over

    for place in np.flatnonzero(~np.isfinite(values)).tolist():
        if options.is_missing_number(texts[place]):
            values[place] = np.nan
        elif sign and texts[place].strip() == "0":
            values[place] = 0.0
        else:
            return values, excess, (place, _cause(name, texts[place].strip(), plan, options))
    for mark in options.na:  # -999 also stands for -999.0
        is_marked = values == (math.nan if name in plan.dates else _plain(mark, plan.decimal))
        values[is_marked | np.array([text.strip() == mark.strip() for text in texts])] = np.nan
    return values, excess, None


def _plain(text: str, decimal: str) -> float:
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return math.nan


def _cause(name: str, text: str, plan: Plan, options: ReadOptions) -> str:
    if name in plan.dates:
        return f"column '{name}' holds dates, but has '{shorten(text)}'. Correct it, or use --na or --date-format."
    reading = reading_of(shapes_of([text])[0], options.thousands)
    if reading.marks and plan.decimal not in reading.marks:
        return (
            f"column '{name}' has {text}, but the file's decimal mark is '{plan.decimal}'. "
            "Correct it, or name the marks with --decimal and --thousands."
        )
    if reading.marks and reading.sign != (sign := plan.signs.get(name, "")):
        return f"column '{name}' has {text}, but its other numbers have {sign or 'no sign'}. Use one unit throughout."
    return stray_cause(name, text, name in plan.may_be_labels)
