"""What the functions return."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from lse_cli.errors import UsageError, listing
from lse_cli.render.formats import FORMATS, render
from lse_cli.render.screen import Screen
from lse_cli.render.sheet import Style
from lse_cli.report import Note, Report

if TYPE_CHECKING:
    from lse_cli.data.frame import DataFrame
    from lse_cli.figure import Figure


@dataclass(frozen=True, repr=False)
class Result:
    """A report. `result["coefficients"]` is a DataFrame, and it prints as the command does."""

    report: Report
    style: Style
    model: str | None = None  # as --save writes it
    figure: Figure | None = None
    frame: DataFrame | None = None  # the input, if the rows of a per-row table are some of its rows

    @property
    def notes(self) -> list[Note]:
        return self.report.notes

    @property
    def verdict(self) -> str:
        return self.report.verdict

    @property
    def has_violation(self) -> bool:
        return self.report.has_violation

    def keys(self) -> list[str]:
        return [table.name for table in self.report.tables]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.report.tables)

    def __getitem__(self, name: str) -> DataFrame:
        from lse_cli.data.frame import to_frame

        for table in self.report.tables:
            if table.name == name:
                frame = _with_nan(to_frame(table.arrays()))
                if table.schema.is_per_row and self.frame is not None:
                    return _with_own_rows(frame, self.frame, len(table.fields) - len(table.schema.fields))
                return frame
        raise KeyError(f"the report has {listing(self.keys(), 20)}. Ask for another table with tables=['{name}'].")

    def text(self, format: str = "table") -> str:
        """As the command prints it under --format."""
        if format not in FORMATS:
            raise UsageError(f"there is no format '{format}'. The formats are {listing(FORMATS)}.")
        return "".join(render(self.report, format, self.style, Screen()))

    def __reduce__(self) -> tuple[Any, ...]:
        """For pickle. A table is otherwise made on demand, from temporary files."""
        tables = [table.in_memory() for table in self.report.tables]
        return Result, (replace(self.report, tables=tables), self.style, self.model, self.figure, self.frame)

    def __repr__(self) -> str:
        return self.text().removesuffix("\n")


def _with_nan(table: DataFrame) -> DataFrame:
    """A column without any value is NaN, as it would be if read from our CSV."""
    empty = [name for name, column in table.items() if column.dtype == object and column.isna().all()]
    return table.astype(dict.fromkeys(empty, float)) if empty else table


def _with_own_rows(table: DataFrame, source: DataFrame, end: int) -> DataFrame:
    """A per-row table with its source's index, and the source's own values for their text, which ends at `end`."""
    start, rows = end - len(source.columns), source.iloc[table["row"].to_numpy() - 1]
    table = table.set_axis(rows.index)
    for position in range(start, end):
        table.isetitem(position, rows.iloc[:, position - start].array)
    return table
