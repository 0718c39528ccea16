"""The tables of a two-way analysis."""

from itertools import compress, product

from lse_cli.formula.tree import show
from lse_cli.report import Column, Note
from lse_cli.tables.declaration import Analysis, Content, Kind, of_columns, of_rows, table
from lse_cli.tables.inference import ONE_TEST, one_test


@table("cells", "Cells", "level_a level_b n mean sd", keys="level_a level_b", of=(Kind.TWO_WAY,))
def cells(analysis: Analysis) -> Content:
    from lse_cli.model.cells import cells_of

    stats, found = analysis.model.stats, analysis.model.once(cells_of)
    is_shown = (found.counts > 0) | (not stats.spec.is_nested)
    levels = zip(*compress(product(*(factor.levels for factor in stats.factors.values())), is_shown))
    counts = found.counts[is_shown]
    notes = (
        [Note("single_row", "A cell of one row has no standard deviation.")] if 1 in counts and counts.max() > 1 else []
    )
    columns: list[Column] = [*levels, counts.tolist(), found.means()[is_shown], found.deviations[is_shown]]
    return of_columns(columns, notes, " by ".join(map(show, stats.spec.formula.variables)))


@table(
    "simple_effects", "Simple effects", "factor at df sum_sq statistic p_value", keys="factor at", of=(Kind.TWO_WAY,)
)
def simple_effects(analysis: Analysis) -> Content:
    from lse_cli.exact.rational import double
    from lse_cli.model.twoway import simple_effects

    effects = simple_effects(analysis.linear)
    rows = [(t.name, at, t.test.df, double(t.sum_sq), t.test.statistic, t.test.p_value) for at, t in effects]
    note = Note("nothing_to_test", "Where only one cell has rows, there is no simple effect to test.")
    return of_rows(rows, [] if all(effect.test.test.df for effect in effects) else [note])


def _has_one_per_cell(analysis: Analysis) -> bool:
    from lse_cli.model.cells import cells_of

    return bool(analysis.model.once(cells_of).counts.max() == 1) and not analysis.model.stats.spec.is_nested


@table("nonadditivity", "Test of nonadditivity", ONE_TEST, of=(Kind.TWO_WAY,), applies=_has_one_per_cell)
def nonadditivity(analysis: Analysis) -> Content:
    from lse_cli.model.twoway import nonadditivity

    test = nonadditivity(analysis.linear)
    if test.statistic is not None:
        return of_rows(one_test(test), caption="Tukey")
    message = "Tukey's test is undefined: a factor has no effect at all, or nothing is left to estimate the error."
    return of_rows(one_test(test), [Note("no_tukey_test", message)])
