"""The tables that have a row for each row of the input, beside that row's own columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from lse_cli.errors import counted
from lse_cli.report import Column, Note, Schema, Table
from lse_cli.tables.declaration import GENERAL, Analysis, Content, of_rows, table

if TYPE_CHECKING:
    from lse_cli.arrays import Floats, Ints
    from lse_cli.data.store import RowStore
    from lse_cli.model.rows import FittedRows

PREDICTIONS = Schema(
    "predictions",
    "Predictions",
    ("row", "fitted", "std_error", "conf_low", "conf_high", "pred_low", "pred_high", "status"),
    keys=("row",),
    is_per_row=True,
    is_long=True,
)


@table(
    "observations",
    "Observations",
    "row fitted residual leverage std_residual student_residual cooks_distance",
    keys="row",
    of=GENERAL,
    needs_rows=True,
    with_absorbed=True,
    is_per_row=True,
)
def observations(analysis: Analysis) -> Content:
    """The results go to the store, from which `stored_table` shows those of all groups together."""
    import numpy as np

    from lse_cli.model.influence import Influence, influence

    model, store = analysis.linear, analysis.store
    assert store

    def of_block(rows: FittedRows) -> tuple[Ints, Influence]:
        return rows.block.rows, influence(model, rows)

    pinned = unscaled = 0
    for rows, found in model.scan(of_block, model.rank + len(Influence._fields)):
        store.add_results(rows, np.array(found))
        pinned += int((np.isnan(found.std_residual) & (found.leverage == 1)).sum())
        unscaled += int((np.isnan(found.student_residual) & ~np.isnan(found.std_residual)).sum())
    notes = []
    if pinned:
        message = f"The fit passes through {counted(pinned, 'row')} of leverage 1, whose scaled residuals are 0/0."
        notes.append(Note("leverage_one", message))
    if unscaled:
        notes.append(Note("zero_variance", "A studentized residual is undefined where the other rows fit perfectly."))
    if model.absorbed and len(model.absorbed.factors) > 1:
        notes.append(Note("no_leverage", "With several absorbed factors there are no leverages, or what needs them."))
    return of_rows([], notes)


def stored_table(
    schema: Schema,
    store: RowStore,
    groups: Mapping[int, str] | None = None,
    as_columns: Callable[[Floats], Sequence[Column]] = list,
) -> Table:
    """`groups` names the ids of --by. An input column whose name is taken gets the suffix _input."""
    fields = [] if groups is None else ["by"]
    for column in store.column_names:
        while column in fields or column in schema.fields:
            column += "_input"
        fields.append(column)

    def chunks() -> Iterator[list[Column]]:
        for rows in store.chunks(len(schema.fields) - 1):
            by = [] if groups is None else [list(map(groups.get, rows.groups.tolist()))]
            yield [*by, *rows.typed, rows.numbers, *as_columns(rows.results)]

    return Table(schema, [*fields, *schema.fields], chunks)
