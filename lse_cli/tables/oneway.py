"""The tables of a one-way analysis."""

from lse_cli.errors import listing
from lse_cli.report import Column, Note
from lse_cli.tables.declaration import Analysis, Content, Kind, of_columns, of_rows, table
from lse_cli.tables.inference import ONE_TEST, one_test


def without_variance(analysis: Analysis, what: str) -> list[Note]:
    from lse_cli.model.unequal_variances import groups_without_variance

    flat = groups_without_variance(analysis.one_way)
    message = (
        f"{what} needs a variance in every group, and there is none in {listing(flat, 5)} "
        "(one row, or all values equal)."
    )
    return [Note("zero_variance", message)] if flat else []


@table("groups", "Groups", "level n mean sd std_error conf_low conf_high letters", keys="level", of=(Kind.ONE_WAY,))
def groups(analysis: Analysis) -> Content:
    from lse_cli.tables.means import letter_column, of_groups

    model = analysis.one_way
    counts, means = model.cells.counts, model.group_means()
    notes = [Note("single_row", "A group of one row has no standard deviation.")] if counts.min() == 1 else []
    comparisons = analysis.shared(of_groups) if analysis.questions.compare else None
    columns: list[Column] = [model.levels, counts.tolist(), means.values, model.cells.deviations, means.std_errors]
    columns += [*means.interval(analysis.questions.level), letter_column(analysis, means.values, comparisons, notes)]
    return of_columns(columns, notes, "errors from the pooled σ")


@table("welch", "Welch's test", ONE_TEST, of=(Kind.ONE_WAY,))
def welch(analysis: Analysis) -> Content:
    from lse_cli.model.unequal_variances import overrules, welch

    model = analysis.one_way
    test, notes = welch(model), without_variance(analysis, "Welch's test")
    if overrules(test, model, 1 - analysis.questions.level):
        message = (
            f"The classical F test (p = {model.overall_test().p_value:.2g}) and Welch's (p = {test.p_value:.2g}) "
            f"disagree, and the groups' standard deviations differ up to {model.cells.ratio_of_deviations:.1f}-fold. "
            "Believe Welch's: the classical test assumes that they are equal."
        )
        notes.append(Note("unequal_spreads", message))
    return of_rows(one_test(test), notes)


@table("equal_variance", "Test of equal variance", ONE_TEST, of=(Kind.ONE_WAY,), needs_rows=True, is_local=True)
def equal_variance(analysis: Analysis) -> Content:
    from lse_cli.model.unequal_variances import brown_forsythe

    test = brown_forsythe(analysis.one_way)
    message = "The Brown-Forsythe test is undefined: within each group, all values are equally far from the median."
    return of_rows(one_test(test), [Note("zero_variance", message)] if test.statistic is None else [], "Brown-Forsythe")
