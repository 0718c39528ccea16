"""--by: a study of each group, and their tables stacked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from lse_cli.analyses.observations import observations, store_observations
from lse_cli.analyses.study import SHOWN_AT_TIMES, Study
from lse_cli.design.recipe import Recipe
from lse_cli.errors import ModelError, counted, listing
from lse_cli.model.passes import Groups
from lse_cli.model.store import RowStore
from lse_cli.report import FIELDS, KEYS, Column, Note, Report, Table


@dataclass
class _Outcome:
    """What is kept of one group."""

    tables: dict[str, Table | None] = field(default_factory=dict)  # None if it could not be made
    notes: list[Note] = field(default_factory=list)
    failure: ModelError | None = None

    def fail(self, error: ModelError, names: Sequence[str]) -> None:
        self.failure = self.failure or ModelError(*error.args)  # without the traceback, which holds the group's rows
        self.tables |= dict.fromkeys(names)
        self.notes.append(Note("not_fitted", f"No result, because {' '.join(error.args)}"))


def by_group(recipe: Recipe, groups: Groups, names: Sequence[str], is_default: bool, store: RowStore | None) -> Report:
    outcomes: dict[int, _Outcome] = {}
    violating, size = [], 0
    for group, sample in groups:
        outcome = outcomes[group] = _Outcome()
        try:
            sample.finish("the group")
            study = Study(sample)
            outcome.notes += study.notes()
        except ModelError as error:
            outcome.fail(error, [name for name in names if not (is_default and name in SHOWN_AT_TIMES)])
            sample.release_rows()
            continue
        size += sample.size
        violating += [group] * study.has_violation
        for name in names:
            try:
                if store and name == "observations":
                    outcome.notes += store_observations(study.model, store)
                elif not is_default or study.is_worth_showing(name):
                    outcome.tables[name] = table = study.table(name)
                    outcome.notes += table.notes
            except ModelError as error:
                outcome.fail(error, [name])
        sample.release_rows()

    ordered = [(groups.names[group], outcomes[group]) for group in groups.order if group in outcomes]
    tables = []
    for name in names:
        parts = [(level, outcome.tables[name]) for level, outcome in ordered if name in outcome.tables]
        if len(parts) == len(ordered) and not any(table for _, table in parts):
            cause = " ".join(ordered[0][1].failure.args if ordered[0][1].failure else ())
            raise ModelError(f"in every group of {recipe.by}, and first in '{ordered[0][0]}': {cause}")
        if store and name == "observations":
            tables.append(observations(store, groups.names))
        elif parts:
            tables.append(_stacked(name, parts))

    levels_by_note: dict[Note, list[str]] = {}
    for level, outcome in ordered:
        for note in dict.fromkeys(outcome.notes):
            levels_by_note.setdefault(note, []).append(level)
    notes = [
        Note(note.code, f"For {recipe.by} = {listing(levels)}: {note.message}")
        for note, levels in levels_by_note.items()
    ]
    if groups.rows_without_group:
        notes.insert(
            0, Note("rows_dropped", f"Left out {counted(groups.rows_without_group, 'row')} with no {recipe.by}.")
        )
    report = Report(recipe.request.command, recipe.request.formula.source.text, tables, notes, size)
    report.has_violation = bool(violating)
    if recipe.request.command == "blue-check":
        where = listing(groups.names[group] for group in groups.order if group in violating)
        report.verdict = (
            f"A condition is violated for {recipe.by} = {where}."
            if violating
            else "No violation was detected in any group that could be fitted."
        )
    return report


def _stacked(name: str, parts: list[tuple[str, Table | None]]) -> Table:
    """A group that failed gets the rows of one that did not, with null results."""
    example = next((table for _, table in parts if table), None)
    keys: list[Column] = [[None]] * len(KEYS[name])
    if example and name in ("coefficients", "anova", "conditions", "estimates", "tests"):
        keys = [example.columns()[key] for key in KEYS[name]]
    size = len(keys[0]) if keys else 1
    nulls = [*keys, *[np.full(size, np.nan)] * (len(FIELDS[name]) - len(keys))]

    def chunks() -> Iterator[list[Column]]:
        for level, table in parts:
            for chunk in table.chunks() if table else [nulls]:
                yield [[level] * len(chunk[0]), *chunk]

    captions = {table.caption for _, table in parts if table}
    return Table(name, ("by", *FIELDS[name]), chunks, caption=captions.pop() if len(captions) == 1 else "")
