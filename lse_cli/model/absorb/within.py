"""The within estimator: least squares on Z − Dα, which by Frisch, Waugh and Lovell is that with a dummy for each level.

An error in α lies in the span of D, so it enters the Gram matrix only by its square. So α is found in doubles. Where
the effects and the earlier columns explain nearly all of a column, they are subtracted exactly, and α is found again
for what is left.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.core.gram import Gram
from lse_cli.data.cache import ChangedRows
from lse_cli.design.accumulate import summed_again
from lse_cli.design.coding import Coder
from lse_cli.design.matrix import Design
from lse_cli.design.naming import find_references
from lse_cli.design.plan import SumsPlan
from lse_cli.design.spec import ModelSpec
from lse_cli.design.stats import SufficientStats
from lse_cli.exact.rational import Combination, double, root
from lse_cli.formula.terms import Formula
from lse_cli.formula.tree import Name
from lse_cli.model.absorb.demeaning import Demeaning, centred_columns, column_name, solved_columns
from lse_cli.model.absorb.effects import NotConvergedError, OneFactor, SeveralFactors
from lse_cli.model.absorb.factors import Absorbed, AbsorbedFactor
from lse_cli.model.absorb.lost_columns import lost_columns
from lse_cli.model.absorb.singletons import without_singletons
from lse_cli.model.linear import LinearModel

_NOTHING_LEFT = 2.0**-62  # of a centred column's length: less than any of its values can have held
_PLAIN_IN_DOUBLES = 2.0**-40  # of a column: a remainder of this size is not mistaken for none
_MOST_ROUNDS = 8


def fit_absorbed(stats: SufficientStats, coding: str = "treatment", references: Sequence[str] = ()) -> LinearModel:
    all_rows = stats.size
    stats, factors = without_singletons(stats, [AbsorbedFactor.of(stats, each) for each in stats.spec.formula.absorbed])
    # Where the effects explain the sum of a term's columns, the first level's goes, as it would in dummies.
    reference_levels = dict.fromkeys(stats.factors, 0) | find_references(stats, references)
    design = Coder(stats, reference_levels).design(stats.spec.formula, coding)
    total_weight = design.gram.product(design.constant_column, design.constant_column)
    demeaning, columns = centred_columns(stats, design, factors), solved_columns(design)
    from_inputs = design.gram.rounding[columns] * _root_mean_squares(design.gram, total_weight)[columns]
    nothing = np.maximum(from_inputs, demeaning.sizes * _NOTHING_LEFT)

    solver = (OneFactor if len(factors) == 1 else SeveralFactors)(stats, factors, double(total_weight))
    for _ in range(_MOST_ROUNDS):
        demeaning = replace(demeaning, latest=solver.effects(demeaning.remainder, demeaning.sizes))
        within = _within_stats(stats, demeaning)
        coder = Coder(within, {})
        plain = coder.design(within.spec.formula)
        lost = lost_columns(plain.gram, columns, total_weight, demeaning.sizes, demeaning.exactly.bits)
        if all(max(lost[at].size, demeaning.sizes[at] * _PLAIN_IN_DOUBLES) <= nothing[at] for at in lost):
            break
        demeaning = demeaning.refined(lost)
    else:
        raise NotConvergedError(stats)

    on_basis = demeaning.as_combinations([plain.gram_columns[at] for at in columns])
    left = _root_mean_squares(plain.products.combined(on_basis), total_weight)
    is_explained = left <= nothing
    on_basis = [{} if explained else own for own, explained in zip(on_basis, is_explained)]
    absorbed = Absorbed(
        factors,
        solver.connected,
        singletons=all_rows - stats.size,
        response=stats.spec.response,
        tss=design.gram.spread(design.response_column, design.constant_column),
        explain_response=bool(is_explained[-1]),
        empty_columns={at for at in columns if not design.gram.product(at, at)},
        level_weights=solver.level_weights,
        stats=stats,
    )
    rounding = nothing / np.where(is_explained, np.inf, left)
    return replace(
        LinearModel.solved(within, coder, _transplanted(design, plain, on_basis, rounding)), absorbed=absorbed
    )


def _within_stats(stats: SufficientStats, demeaning: Demeaning) -> SufficientStats:
    *predictors, response = (Name(column_name(index)) for index in range(len(demeaning.sizes)))
    formula = Formula(response, tuple((predictor,) for predictor in predictors), (), has_intercept=False)
    plan = SumsPlan(ModelSpec(formula, stats.spec.weights), [column.name for column in (*predictors, response)])
    rows = ChangedRows(stats.rows, demeaning, stats.slice_rows(len(demeaning.sizes)))
    within = summed_again(stats, plan, rows, stats.levels, stats.size)
    within.transforms = stats.transforms
    return within


def _root_mean_squares(gram: Gram, total_weight: Fraction) -> Floats:
    return np.array([root(gram.product(at, at) / total_weight) for at in range(len(gram.units))])


def _transplanted(design: Design, plain: Design, on_basis: list[Combination], rounding: Floats) -> Design:
    """The design's names and terms, on the columns that the effects have left."""
    basis_rounding = np.zeros(plain.basis.size)
    basis_rounding[list(on_basis[-1])] = rounding[-1]
    return replace(
        design,
        basis=plain.basis,
        products=replace(plain.products, rounding=basis_rounding),
        columns=[
            replace(column, on_basis=own, rounding=error)
            for column, own, error in zip(design.columns, on_basis, rounding)
        ],
        ones=plain.ones,
        response=on_basis[-1],
        known={},
    )
