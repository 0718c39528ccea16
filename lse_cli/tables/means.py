"""Marginal means, their letters, and the comparisons between them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lse_cli.errors import listing
from lse_cli.formula.tree import show
from lse_cli.report import Column, Note
from lse_cli.tables.declaration import FITS, GENERAL, INFERENCE, Analysis, Content, Kind, table
from lse_cli.tables.inference import covariance_caption, error_notes
from lse_cli.tables.oneway import without_variance

if TYPE_CHECKING:
    from lse_cli.arrays import Floats
    from lse_cli.model.comparisons import Comparisons
    from lse_cli.model.means import MarginalMeans

_METHODS = {
    "tukey": "Tukey",
    "games-howell": "Games-Howell",
    "holm": "Holm's p-values, Bonferroni intervals",
    "dunnett": "Dunnett",
}
_MOST_UNASKED_LETTERS = 100  # means in a family. Past this, letters that nobody asked for cost more than they tell


def _references(analysis: Analysis) -> dict[str, int]:
    from lse_cli.design.naming import find_references

    return find_references(analysis.model.stats, analysis.questions.references)


def marginal_means(analysis: Analysis) -> MarginalMeans:
    from lse_cli.model.means import MarginalMeans

    return MarginalMeans.of(analysis.linear, analysis.questions.means, analysis.questions.at)


def of_groups(analysis: Analysis) -> Comparisons:
    from lse_cli.model.comparisons import compare, group_differences

    method = analysis.questions.compare or ""
    control = next(iter(_references(analysis).values()), 0) if method == "dunnett" else None
    differences = group_differences(analysis.one_way, control, is_pooled=method != "games-howell")
    return compare(differences, method, analysis.questions.level)


def of_means(analysis: Analysis) -> list[Comparisons | None]:
    """For each family. An experiment's means get Tukey's letters even if no method was named."""
    from lse_cli.model.comparisons import compare, mean_differences

    means, method = analysis.shared(marginal_means), analysis.questions.compare
    covariance = None if method == "games-howell" else analysis.vcov
    found: list[Comparisons | None] = []
    for family in means.families:
        if method or (analysis.kind is Kind.EXPERIMENT and len(family.levels) <= _MOST_UNASKED_LETTERS):
            control = family.control(_references(analysis)) if method == "dunnett" else None
            differences = mean_differences(means, family, control, covariance)
            found.append(compare(differences, method or "tukey", analysis.questions.level))
        else:
            found.append(None)
    return found


def letter_column(analysis: Analysis, means: Floats, comparisons: Comparisons | None, notes: list[Note]) -> Column:
    import numpy as np

    from lse_cli.model.letters import letters

    if not comparisons or analysis.questions.compare == "dunnett" or np.isnan(means).all():
        return [None] * len(means)
    marks = letters(means, comparisons, analysis.questions.level)
    if marks is None and analysis.model.variance:
        message = "Some means have no letters: they would need more than 26, or a pair could not be tested."
        notes.append(Note("no_letters", message))
    return marks or [None] * len(means)


def _notes_on_means(analysis: Analysis, means: MarginalMeans) -> list[Note]:
    questions, notes = analysis.questions, []
    if means.in_two_strata:
        message = f"The effect of {listing(means.in_two_strata)} falls in two strata, so it gets no means."
        notes.append(Note("no_means", message))
    if lacking := means.not_estimable():
        cause = f"there are no rows with {listing(means.empty_cells(), 3)}" if means.empty_cells() else "X is singular"
        notes.append(Note("not_estimable", f"{listing(lacking, 4)} cannot be estimated, because {cause}."))
    for hidden in means.hidden_interactions(questions.ss_type, questions.covariance, 1 - questions.level):
        labels, options = listing(list(dict.fromkeys(hidden.labels))), " or ".join(dict.fromkeys(hidden.options[:2]))
        message = f"The means of {labels} average over the significant interaction {hidden.term}. Use {options}."
        notes.append(Note("interaction", message))
    return notes


def _has_means(analysis: Analysis) -> bool:
    plan, questions = analysis.model.stats.plan, analysis.questions
    return bool((plan.factors and not plan.factors_in_arithmetic) or questions.means or questions.at)


@table(
    "means",
    "Marginal means",
    "factor level estimate std_error conf_low conf_high at letters",
    keys="factor level at",
    of=(*GENERAL, Kind.TWO_WAY),
    applies=_has_means,
    asked_by=("means", "at"),
    needs_means=True,
    with_strata=True,
)
def means(analysis: Analysis) -> Content:
    from lse_cli.model.back_transform import BackTransform

    found, questions = analysis.shared(marginal_means), analysis.questions
    undo = BackTransform.of(analysis.model.stats.spec.response) if questions.back_transform else None
    notes = _notes_on_means(analysis, found)
    chunks: list[list[Column]] = []
    for family, comparisons in zip(found.families, analysis.shared(of_means)):
        estimates = analysis.vcov.estimates(family.contrasts).only(family.contrasts.is_estimable)
        notes += error_notes(analysis, estimates)
        count, values = len(family.levels), estimates.values
        std_errors: Column = estimates.std_errors
        interval = estimates.interval(questions.level)
        if undo:
            values, std_errors, interval = undo.values(values), [None] * count, undo.interval(values, *interval)
        marks = letter_column(analysis, values, comparisons, notes)
        chunks.append(
            [[family.label] * count, family.levels, values, std_errors, *interval, [family.at] * count, marks]
        )
    if undo:
        model_scale = show(analysis.model.stats.spec.response)
        message = f"The means are back on the scale of {undo.column}, as medians. Tests stay on that of {model_scale}."
        notes.append(Note("back_transformed", message))
    method = (questions.compare or "tukey").title()
    has_letters = any(mark for chunk in chunks for mark in chunk[-1])
    parts = [found.description() or "cells weighted equally", f"letters by {method}" * has_letters]
    if undo:
        parts.insert(0, f"medians of {undo.column}")
    return Content(lambda: chunks, notes, ", ".join(filter(None, [*parts, covariance_caption(analysis)])))


@table(
    "comparisons",
    "Comparisons",
    f"factor level other {INFERENCE} at",
    keys="factor level other at",
    of=FITS,
    asked_by=("compare",),
    needs_means=True,
    needs_option=True,
    with_strata=True,
)
def comparisons(analysis: Analysis) -> Content:
    method = analysis.questions.compare or ""
    families: list[tuple[str, list[str], str | None, Comparisons | None]]
    if analysis.kind is Kind.ONE_WAY:
        families = [(analysis.one_way.label, analysis.one_way.levels, None, analysis.shared(of_groups))]
        notes = without_variance(analysis, "Games and Howell's method") if method == "games-howell" else []
    else:
        found = analysis.shared(marginal_means)
        families = [(f.label, f.levels, f.at, each) for f, each in zip(found.families, analysis.shared(of_means))]
        notes = _notes_on_means(analysis, found)
    chunks: list[list[Column]] = []
    for label, levels, at, compared in families:
        assert compared
        differences = compared.differences
        estimates, count = differences.estimates, len(differences.later)
        names = [[levels[index] for index in side.tolist()] for side in (differences.later, differences.earlier)]
        results = estimates.values, estimates.std_errors, estimates.t, compared.p_values, compared.low, compared.high
        chunks.append([[label] * count, *names, *results, [at] * count])
        if compared.is_approximate:
            message = (
                "These means are correlated, so Dunnett's p-values and intervals use Hsu's one-factor approximation."
            )
            notes.append(Note("approximate", message))
        if method == "games-howell" and analysis.kind is not Kind.ONE_WAY and not (estimates.std_errors > 0).all():
            notes.append(
                Note("zero_variance", "Games and Howell's method needs a variance in every cell that it compares.")
            )
    scale = f"differences in {show(analysis.model.stats.spec.response)}" * analysis.questions.back_transform
    return Content(
        lambda: chunks, notes, ", ".join(filter(None, [scale, _METHODS[method], covariance_caption(analysis)]))
    )
