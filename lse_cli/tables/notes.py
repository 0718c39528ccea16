"""The notes that go with a fit, whichever tables are shown."""

from __future__ import annotations

from collections.abc import Iterator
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
    return notes if analysis.kind is Kind.ONE_WAY else notes + _design_notes(analysis.linear) + _robust_notes(analysis)


def _on_singular(model: LinearModel) -> Iterator[str]:
    from lse_cli.model.aliasing import describe_dependence
    from lse_cli.model.references import needed_zeros

    design, zeros, every_column = model.design, model.zeros, range(len(model.design.columns))
    if zeros.references and not zeros.arbitrary:
        if len(zeros.references) == 1:
            yield f"The reference, {design.columns[min(zeros.references)].name}, has no estimate."
        else:
            yield f"The columns at {listing(zeros.reference_names, 4)} are the reference, and have no estimate."
        yield "The other levels' are differences from it."
    if not (zeros.arbitrary or zeros.others):
        return
    opening = "Also," if zeros.references and not zeros.arbitrary else "X is singular:"
    yield f"{opening} {describe_dependence(model, zeros.references)}."
    if design.has_empty_cells:
        yield "Some combinations of levels have no rows."
    columns = "one column has" if len(zeros.others) == 1 else f"{len(zeros.others):,} columns have"
    if zeros.arbitrary:
        names = listing((design.columns[at].name for at in zeros.arbitrary), 3)
        yield f"So {names} had to be set to 0, and the other levels' estimates depend on that arbitrary choice."
    elif (zeros.references or model.absorbed) and zeros.others.isdisjoint(needed_zeros(model, every_column)):
        yield f"So {columns} no estimate, which does not affect the others."
    else:
        advice = "Use another --coding" if design.coding == "none" else "Drop a term"
        yield f"The data cannot separate these effects, so {columns} no estimate."
        yield f"{advice}." if model.absorbed else f"{advice}, or add a --constraint."


def _design_notes(model: LinearModel) -> list[Note]:
    from lse_cli.model.aliasing import inflated_columns

    notes = []
    if model.solution.span.dependent:
        notes.append(Note("rank_deficient", " ".join(_on_singular(model))))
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
