"""Results as plain data. A table has the same fields whatever the data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from lse_cli.arrays import Floats

Value: TypeAlias = str | int | float | bool | None
Column: TypeAlias = "Sequence[Value] | Floats"  # in an array, NaN stands for an undefined value


class Note(NamedTuple):
    code: str
    message: str


class Schema(NamedTuple):
    """What a table is, whatever the data."""

    name: str
    title: str
    fields: tuple[str, ...]  # in the order of the output
    keys: tuple[str, ...] = ()  # the fields that name a row. Without any, the table is one record
    is_per_row: bool = False  # it has a row for each row of the input, whose columns come first
    is_long: bool = False  # it may be too long to hold as text, as every per-row table is


@dataclass
class Table:
    schema: Schema
    fields: Sequence[str]  # those of the schema, after `by` and the input's own columns if it has them
    chunks: Callable[[], Iterable[Sequence[Column]]]  # each a column for every field; only long tables have several
    notes: list[Note] = field(default_factory=list)
    caption: str = ""  # for people: how these figures were made

    @property
    def name(self) -> str:
        return self.schema.name

    def in_memory(self) -> Table:
        """A copy that can be pickled, and that keeps no model or temporary file alive."""
        return replace(self, chunks=list(self.chunks()).copy)

    def columns(self) -> dict[str, list[Any]]:
        """The whole table in memory."""
        columns: dict[str, list[Any]] = {name: [] for name in self.fields}
        for chunk in self.chunks():
            for whole, column in zip(columns.values(), chunk):
                whole += values_of(column)
        return columns

    def arrays(self) -> dict[str, Column]:
        """The same, but what came in arrays stays in one."""
        import numpy as np

        chunks = list(self.chunks())
        whole: dict[str, Column] = {}
        for at, name in enumerate(self.fields):
            parts = [chunk[at] for chunk in chunks]
            arrays = [part for part in parts if isinstance(part, np.ndarray)]
            if arrays and len(arrays) == len(parts):
                whole[name] = np.concatenate(arrays)
            else:
                whole[name] = [value for part in parts for value in values_of(part)]
        return whole


def values_of(column: Column) -> Sequence[Value]:
    return column if isinstance(column, Sequence) else [None if value != value else value for value in column.tolist()]


@dataclass
class Report:
    command: str
    formula: str
    tables: list[Table]
    notes: list[Note]
    rows: int | None = None  # that entered the fit
    verdict: str = ""
    has_violation: bool = False
    preamble: list[str] = field(default_factory=list)  # for people: a line or two on how the formula was taken
    settings: dict[str, Any] = field(default_factory=dict)  # for programs: the options behind the figures
