"""The notes that go with a fit, whichever tables are shown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lse_cli.errors import counted, listing
from lse_cli.formula.tree import quoted, show
from lse_cli.report import Note
from lse_cli.tables.declaration import Analysis, Kind
from lse_cli.tables.inference import sandwich_of

if TYPE_CHECKING:
    from lse_cli.data.select import RowCounts
    from lse_cli.model.linear import LinearModel

_FEW_CLUSTERS = 30


def filter_notes(counts: RowCounts) -> list[Note]:
    notes = []
    if counts.filtered:
        total = counts.filtered + counts.in_data
        notes.append(Note("rows_filtered", f"--where turned away {counts.filtered:,} of {counted(total, 'row')}."))
    for (column, label), is_found in counts.labels_found.items():
        if not is_found:
            notes.append(Note("unknown_label", f"No row has the label '{label}' in {column}."))
    return notes


def fit_notes(analysis: Analysis) -> list[Note]:
    model, notes = analysis.model, []
    counts = model.stats.counts
    absorbed = None if analysis.kind is Kind.ONE_WAY else analysis.linear.absorbed
    singletons = absorbed.singletons if absorbed else 0
    if dropped := counts.in_data - model.n - singletons:
        notes.append(
            Note("rows_dropped", f"Left out {dropped:,} of {counted(counts.in_data, 'row')}: {counts.reasons()}.")
        )
    if singletons:
        message = (
            f"Left out {counted(singletons, 'row')} alone in a level of an absorbed factor, and so fitted exactly."
        )
        notes.append(Note("singletons", message))
    if not model.tss:
        message = "The response does not vary, so there is nothing to explain: no R² and no tests."
        notes.append(Note("constant_response", message))
    if not model.df_residual:
        message = (
            "The model has as many coefficients as rows. Nothing is left to estimate σ, "
            "so there are no errors or tests."
        )
        notes.append(Note("no_residual_df", message))
    elif model.tss and not model.rss:
        message = (
            "The model fits every row exactly. σ and the standard errors are 0, "
            "so there are no tests and no likelihood."
        )
        notes.append(Note("perfect_fit", message))
    if analysis.kind is Kind.TWO_WAY:
        return notes + _layout_notes(analysis.linear)
    return notes if analysis.kind is Kind.ONE_WAY else notes + _design_notes(analysis) + _robust_notes(analysis)


def _on_singular(model: LinearModel, references: Sequence[str]) -> Iterator[str]:
    """Of three kinds of dependent column: a reference, a level that is zero arbitrarily, and the rest."""
    from lse_cli.model import aliasing

    design, dependent = model.design, model.solution.span.dependent
    baseline, further = aliasing.baseline_columns(model), aliasing.further_zeros(model, references)
    if further:
        names = listing((design.columns[at].name for at in further), 3)
        yield f"X is singular even with the reference left out, so {names} had to be set to 0 too."
        yield "The other levels' estimates depend on that arbitrary choice."
        if references and not design.has_empty_cells:
            yield "An event study needs treated and untreated rows at the reference, and units that are never treated."
    elif len(baseline) == 1:
        yield f"The reference, {design.columns[min(baseline)].name}, has no estimate."
        yield "The other levels' are differences from it."
    elif baseline:
        yield f"Columns at the reference, {listing(model.once(aliasing.baselines), 4)}, have no estimate."
        yield "The other levels' are differences from them."
    if rest := set(dependent).difference(baseline, further):
        cause = aliasing.describe_dependence(model, {*baseline, *further}, references)
        yield f"{'Also,' if baseline or further else 'X is singular:'} {cause}."
    if (rest or further) and design.has_empty_cells:
        yield "Some combinations of levels have no rows."
    if not rest or further:
        return
    columns = "one column has" if len(rest) == 1 else f"{len(rest):,} columns have"
    if (baseline or model.absorbed) and rest.isdisjoint(aliasing.needed_zeros(model, range(len(model.names)))):
        yield f"So {columns} no estimate, which does not affect the others."
    else:
        advice = "Use another --coding" if design.coding == "none" else "Drop a term"
        yield f"The data cannot separate these effects, so {columns} no estimate."
        yield f"{advice}." if model.absorbed else f"{advice}, or add a --constraint."


def _design_notes(analysis: Analysis) -> list[Note]:
    from lse_cli.model.aliasing import inflated_columns

    model, notes = analysis.linear, []
    if model.solution.span.dependent:
        notes.append(Note("rank_deficient", " ".join(_on_singular(model, analysis.questions.references))))
    if len(inflated := inflated_columns(model)) > 1:
        changes = "Small changes" if model.absorbed else "The arithmetic is still exact, but small changes"
        message = (
            f"{listing(inflated)} nearly depend on each other (VIF above 1e8). {changes} in the data "
            "would move their estimates far. Drop one, or use center() or poly()."
        )
        notes.append(Note("nearly_singular", message))
    return notes


def _robust_notes(analysis: Analysis) -> list[Note]:
    if not (sandwich := sandwich_of(analysis)):
        return []
    notes = []
    if (fewest := min(sandwich.clusters, default=_FEW_CLUSTERS)) < _FEW_CLUSTERS:
        message = (
            f"There are only {fewest} clusters. With fewer than about {_FEW_CLUSTERS}, "
            "clustered errors are often too small."
        )
        notes.append(Note("few_clusters", message))
    if sandwich.has_negative_eigenvalues:
        message = "The clustered covariance had negative eigenvalues, which were set to zero. More clusters would help."
        notes.append(Note("negative_eigenvalues", message))
    if sandwich.tied_times:
        message = (
            f"Rows share their {sandwich.tied_times:,} times, so the errors are Driscoll and Kraay's: "
            "scores are summed within each time, and lags count times."
        )
        notes.append(Note("tied_times", message))
    if count := sandwich.rows_of_leverage_one.shape[1]:
        message = (
            f"The fit passes through {counted(count, 'row')} of leverage 1. "
            "Estimates that rest on one have no HC2 or HC3 error."
        )
        notes.append(Note("leverage_one", message))
    return notes


def _layout_notes(model: LinearModel) -> list[Note]:
    from lse_cli.model.cells import cells_of

    cells, formula, notes = model.once(cells_of), model.design.formula, []
    if not model.stats.spec.is_nested and (empty := cells.empty_names()):
        message = f"{len(empty):,} of the {len(cells.counts):,} cells have no rows: {listing(empty, 5)}."
        if len(formula.terms[-1]) == 2:
            message += " Each costs the interaction a degree of freedom, and effects that need it are undefined."
        notes.append(Note("empty_cells", message))
        if (inner := cells.nested_factor()) is not None:
            outer_name, inner_name = (show(formula.variables[at], quoted) for at in (1 - inner, inner))
            message = (
                f"Each level of {inner_name} occurs with only one level of {outer_name}, so they are not crossed. "
                f"Write {outer_name} / {inner_name} on the right of the formula."
            )
            notes.append(Note("nested", message))
    fewest, most = cells.range_of_counts
    if fewest < most:
        message = f"The cells hold {fewest:,} to {most:,} rows, so sums of squares depend on --type."
        notes.append(Note("unbalanced", message))
    return notes
