"""The tables of anova2."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from lse_cli.analyses.oneway import test_table
from lse_cli.analyses.summary import rank_table
from lse_cli.arrays import Bigs
from lse_cli.core import hypothesis
from lse_cli.core.functions import Linear
from lse_cli.core.gram import Gram
from lse_cli.core.solve import Span
from lse_cli.errors import listing
from lse_cli.exact.rational import ONE, ZERO, double
from lse_cli.formula.tree import quoted, show
from lse_cli.model.inference import FTest, classical_f
from lse_cli.model.twoway import TwoWay
from lse_cli.report import Column, Note, Table, Value

_BITS = 320


def cells(model: TwoWay) -> Table:
    shown = np.flatnonzero(model.cells.counts) if model.is_nested else np.arange(model.counts.size)
    levels = [
        [names[at] for at in places.tolist()]
        for names, places in zip(model.levels, np.unravel_index(shown, model.counts.shape))
    ]
    counts = model.cells.counts[shown]
    notes = [Note("single_row", "A cell of one row has no standard deviation.")] if (counts == 1).any() else []
    columns: list[Column] = [*levels, counts.tolist(), model.cells.means()[shown], model.cells.deviations[shown]]
    return Table.of_columns("cells", columns, notes, " by ".join(model.labels))


def means(model: TwoWay) -> Table:
    by_factor = model.marginal_means()
    _, estimates = model.estimate_means([mean for _, own in by_factor for mean in own])
    factors = [model.labels[factor] for factor, own in by_factor for _ in own]
    levels = [level for factor, _ in by_factor for level in model.levels[factor]]
    interval = estimates.interval(model.sample.recipe.request.level)
    return Table.of_columns(
        "means", [factors, levels, estimates.values, estimates.errors, *interval], caption="cells weighted equally"
    )


def simple_effects(model: TwoWay) -> Table:
    rows: list[Sequence[Value]] = []
    for factor in [1] if model.is_nested and not model.counts.all() else [0, 1]:
        for at, level in enumerate(model.levels[1 - factor]):
            places = [(own, at) if factor == 0 else (at, own) for own in range(len(model.levels[factor]))]
            first, *others = [model.cell_mean(cell) for cell in places if model.counts[cell]]
            differences = [Linear.sum_of([(ONE, other), (-ONE, first)]) for other in others]
            tested = (
                hypothesis.all_zero(model.fit, differences) if others else hypothesis.sequential(model.fit, range(0))
            )
            test = model.inference.f_test(tested)
            rows.append((model.labels[factor], level, test.df, double(tested.sum_sq), test.statistic, test.p_value))
    note = Note("nothing_to_test", "Where only one cell has rows, there is no simple effect to test.")
    return Table.of_rows("simple_effects", rows, [] if all(row[2] for row in rows) else [note])


def nonadditivity(model: TwoWay) -> Table:
    """Tukey's test: add the product of the two estimated effects to the additive model."""
    counts, (rows, columns) = model.counts.astype(object), model.counts.shape
    sums, effects = model.cells.sums.reshape(rows, columns), rows + columns
    added, response = effects, effects + 1

    def margins(table: Bigs) -> Bigs:
        return np.append(table.sum(axis=1), table.sum(axis=0))

    integers = np.diag(np.append(margins(counts), [0, model.cells.squares.sum()]))
    integers[:rows, rows:effects], integers[rows:effects, :rows] = counts, counts.T
    integers[response, :effects] = integers[:effects, response] = margins(sums)
    units, rounding = [*[ONE] * (effects + 1), model.cells.unit], np.append(np.zeros(effects + 1), model.cells.rounding)
    additive = Span(Gram(integers, units, rounding), range(effects), _BITS)
    fit = additive.project(response)
    longest = max(additive.gram.lengths[:effects])
    estimates = fit.coefficients * [int(longest / length) for length in additive.gram.lengths[:effects]]
    noise = int(math.ldexp(fit.blur, _BITS)) * int(longest) << 10
    a, b = (np.where(abs(part - part[0]) > noise, part - part[0], 0) for part in (estimates[:rows], estimates[rows:]))

    products = np.outer(a, b)
    integers[added, :effects] = integers[:effects, added] = margins(counts * products)
    integers[added, added] = (counts * products * products).sum()
    integers[added, response] = integers[response, added] = (sums * products).sum()
    wider = Span(Gram(integers, units, rounding), range(effects + 1), _BITS)
    rest, df_residual = wider.project(response).rest, model.sample.size - additive.rank - 1
    if wider.rank == additive.rank or not rest or df_residual < 1:
        message = "Tukey's test is undefined: a factor has no effect at all, or nothing is left to estimate the error."
        return test_table("nonadditivity", FTest(1, max(df_residual, 0), None, [Note("no_tukey_test", message)]))
    return test_table(
        "nonadditivity", classical_f(1, max(fit.rest - rest, ZERO), df_residual, rest / df_residual), "Tukey"
    )


def layout_notes(model: TwoWay) -> list[Note]:
    notes = []
    counts = model.counts
    filled = counts[counts > 0]
    if len(filled) < counts.size and not model.is_nested:
        empty = (f"{a}:{b}" for (a, b), count in zip(product(*model.levels), counts.ravel()) if not count)
        effect = "Each costs the interaction a degree of freedom, and effects that need it are undefined."
        message = f"{counts.size - len(filled):,} of the {counts.size:,} cells have no rows: {listing(empty, 5)}."
        notes.append(Note("empty_cells", f"{message} {effect}" if model.has_interaction else message))
        for inner in (1, 0):
            if ((counts > 0).sum(axis=1 - inner) == 1).all():
                outer_name, inner_name = (show(model.variables[factor], quoted) for factor in (1 - inner, inner))
                message = (
                    f"Each level of {inner_name} occurs with only one level of {outer_name}, so they are not crossed."
                )
                notes.append(
                    Note("nested", f"{message} Write {outer_name} / {inner_name} on the right of the formula.")
                )
                break
    if filled.min() < filled.max():
        message = f"The cells hold {filled.min():,} to {filled.max():,} rows, so sums of squares depend on --type."
        notes.append(Note("unbalanced", message))
    return notes


def rank(model: TwoWay) -> Table:
    columns, constraints = len(model.names), len(model.names) - len(model.column_names)
    effect = "make the estimates unique" if model.rank == len(model.column_names) else "leave some effects undetermined"
    message = (
        f"The design has {columns:,} columns and rank {model.rank:,}; {constraints:,} sum-to-zero constraints {effect}."
    )
    table = rank_table(model)
    table.notes.append(Note("constraints", message))
    return table
