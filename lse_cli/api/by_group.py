"""--by: an analysis of each group, and their tables stacked."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lse_cli.api.resolve import Resolved
from lse_cli.api.slips import require_quoted_dates
from lse_cli.data.groups import Groups
from lse_cli.data.source import Reading
from lse_cli.data.store import RowStore
from lse_cli.design.accumulate import Accumulator, no_rows
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import ModelError, counted, listing
from lse_cli.progress import step
from lse_cli.report import Column, Note, Table
from lse_cli.tables.declaration import TableSpec
from lse_cli.tables.notes import filter_notes
from lse_cli.tables.per_row import stored_table


@dataclass
class GroupOutcome:
    """What is kept of one group."""

    rows: int = 0
    notes: list[Note] = field(default_factory=list)
    tables: dict[str, Table | None] = field(default_factory=dict)  # None if it could not be made
    failure: str = ""
    has_violation: bool = False
    lags: int | None = None

    def add(self, table: Table) -> None:
        self.tables[table.name] = table if table.schema.is_long else table.in_memory()
        self.notes += table.notes

    def fail(self, error: ModelError, specs: Sequence[TableSpec]) -> None:
        self.failure = self.failure or " ".join(error.args)
        self.tables |= dict.fromkeys(spec.schema.name for spec in specs)
        self.notes.append(Note("not_fitted", f"No result, because {' '.join(error.args)}"))


class Grouped(NamedTuple):
    tables: list[Table]
    notes: list[Note]
    rows: int
    violating: list[str]
    reading: Reading
    lags: int | None  # of Newey-West errors, if all groups used the same
    with_tied_times: list[str]


def by_group(
    resolved: Resolved,
    specs: Sequence[TableSpec],
    always: Sequence[TableSpec],
    keeps_rows: bool,
    store: RowStore | None,
    outcome_of: Callable[[SufficientStats], GroupOutcome],
) -> Grouped:
    """`always` are the tables in which a group that cannot be fitted still gets rows."""
    by = ":".join(resolved.by)
    groups, reading = Groups.read(resolved.source, resolved.spec.selection, resolved.by, store)
    require_quoted_dates(resolved.spec, reading.dates)
    names = groups.names(reading, resolved.spec.level_orders)
    if not names:
        is_empty = not groups.counts.in_data
        raise (
            no_rows(groups.counts, resolved.source.name)
            if is_empty
            else ModelError(f"{resolved.source.name} has no rows with a value of {by}.")
        )
    accumulator = Accumulator(resolved.spec, keeps_rows)
    outcomes: dict[int, GroupOutcome] = {}
    for group in groups:
        step(f"Group {len(outcomes) + 1:,} of {len(names):,}")
        try:
            outcomes[group.id] = outcome_of(accumulator.of_group(group, reading))
        except ModelError as error:
            outcomes[group.id] = GroupOutcome()
            outcomes[group.id].fail(error, always)
    ordered = [(name, outcomes[group_id]) for group_id, name in names.items()]

    tables = []
    for spec in specs:
        parts = [
            (name, outcome.tables[spec.schema.name]) for name, outcome in ordered if spec.schema.name in outcome.tables
        ]
        if len(parts) == len(ordered) and not any(table for _, table in parts):
            raise ModelError(f"in every group of {by}, and first in '{ordered[0][0]}': {ordered[0][1].failure}")
        if store and spec.schema.is_per_row:
            tables.append(stored_table(spec.schema, store, names))
        elif parts:
            tables.append(_stacked(spec, parts))

    notes = filter_notes(groups.counts)
    if groups.rows_without_group:
        notes.append(Note("rows_dropped", f"Left out {counted(groups.rows_without_group, 'row')} with no {by}."))
    groups_by_note: dict[Note, list[str]] = {}
    for name, outcome in ordered:
        for note in dict.fromkeys(outcome.notes):
            groups_by_note.setdefault(note, []).append(name)
    notes += [Note(note.code, f"For {by} = {listing(own)}: {note.message}") for note, own in groups_by_note.items()]
    violating = [name for name, outcome in ordered if outcome.has_violation]
    rows = sum(outcome.rows for _, outcome in ordered)
    lags = {outcome.lags for _, outcome in ordered} - {None}
    tied = [name for name, outcome in ordered if any(note.code == "tied_times" for note in outcome.notes)]
    return Grouped(tables, notes, rows, violating, reading, lags.pop() if len(lags) == 1 else None, tied)


def _stacked(spec: TableSpec, parts: list[tuple[str, Table | None]]) -> Table:
    """A group that failed gets null results, under the keys of the first that did not if the table has fixed rows."""
    schema = spec.schema
    example = next((table for _, table in parts if table), None)
    keys: dict[str, Column] = {key: [None] for key in schema.keys}
    if example and spec.has_fixed_rows:
        keys = {key: example.columns()[key] for key in schema.keys}
    size = max(map(len, keys.values()), default=1)
    nulls = [keys[name] if name in keys else np.full(size, np.nan) for name in schema.fields]

    def chunks() -> Iterator[list[Column]]:
        for name, table in parts:
            for chunk in table.chunks() if table else [nulls]:
                yield [[name] * len(chunk[0]), *chunk]

    caption = _shared_caption([table.caption for _, table in parts if table])
    return Table(schema, ("by", *schema.fields), chunks, caption=caption)


def _shared_caption(captions: list[str]) -> str:
    clauses = [caption.split(", ") for caption in dict.fromkeys(captions)] or [[]]
    shared = [clause for clause in clauses[0] if all(clause in other for other in clauses)]
    return ", ".join(filter(None, [*shared, "other settings differ by group" if len(clauses) > 1 else ""]))
