"""What the functions return."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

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

    def __getitem__(self, name: str) -> DataFrame:
        from lse_cli.data.frame import to_frame

        for table in self.report.tables:
            if table.name == name:
                return to_frame(table.arrays())
        raise KeyError(f"the report has {listing(self.keys(), 20)}. Ask for another table with tables=['{name}'].")

    def text(self, format: str = "table") -> str:
        """As the command prints it under --format."""
        if format not in FORMATS:
            raise UsageError(f"there is no format '{format}'. The formats are {listing(FORMATS)}.")
        return "".join(render(self.report, format, self.style, Screen()))

    def __repr__(self) -> str:
        return self.text().removesuffix("\n")
