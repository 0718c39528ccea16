"""The within estimator: least squares on Z − Dα, which by Frisch, Waugh and Lovell is that with a dummy for each level.

An error in α lies in the span of D, so it enters the Gram matrix only by its square. So α is found in doubles. Where
the effects explain nearly all of a column, they are subtracted exactly, and found again in what is left.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.data.block import ExactBlock
from lse_cli.data.cache import ChangedRows
from lse_cli.data.evaluate import Standardising
from lse_cli.design.accumulate import summed_again
from lse_cli.design.basis import Basis
from lse_cli.design.coding import Coder
from lse_cli.design.features import Features
from lse_cli.design.matrix import Design
from lse_cli.design.naming import find_references
from lse_cli.design.plan import SumsPlan
from lse_cli.design.spec import ModelSpec
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import ModelError
from lse_cli.exact.column import Exact
from lse_cli.exact.rational import ONE, linear_sum, power_of_two, root
from lse_cli.exact.rowwise import CellColumns, RowMap
from lse_cli.formula.terms import Formula
from lse_cli.formula.tree import Name, Node
from lse_cli.model.absorb.effects import Effects, OneFactor, SeveralFactors
from lse_cli.model.absorb.factors import Absorbed, AbsorbedFactor
from lse_cli.model.absorb.singletons import without_singletons
from lse_cli.model.linear import LinearModel
from lse_cli.model.maps import in_fixed_point, largest_input_bits

_FIRST_RESOLUTION = 2.0**5  # of a centred column: moderate offsets need no exact arithmetic
_MULTIPLIER_BITS = 192  # beyond the inputs' range: enough for every round of exact subtraction
_KEPT_BITS = 54  # of a column's root mean square, when it is made whole numbers
_WELL_LEFT = 2.0**-7  # a column that keeps this share of its length has lost no digit that matters
_NOTHING_LEFT = 2.0**-62  # of a centred column's length: less than any of its values can have held
_MOST_ROUNDS = 5


@dataclass(frozen=True)
class _Demeaning:
    """From some rows to Z − Dα: the columns of X, and last the response."""

    basis: Basis
    atoms: Sequence[Node]
    transforms: Mapping[Node, Standardising]
    factors: list[AbsorbedFactor]
    exactly: RowMap  # the centred columns, less the `earlier` effects
    sizes: Floats  # the root mean square of each, as far as it is known
    earlier: list[tuple[int, Floats]]  # a factor's position, and its effects: columns × ids
    latest: Effects = ()  # these are subtracted in doubles

    def remainder(self, latest: Effects, block: ExactBlock) -> tuple[Floats, list[Ints]]:
        """What these effects leave, in doubles; and the ids of each factor."""
        ids = [factor.ids(block) for factor in self.factors]
        inputs = self.basis.values(Features(block, self.atoms, self.transforms))
        for factor, effects in self.earlier:
            inputs.append(CellColumns([Exact.of_doubles(own.take(ids[factor]), 0.0) for own in effects]))
        columns = self.exactly(inputs)
        for effects, own in zip(latest, ids):
            for column, values in zip(columns, effects):
                column -= values.take(own)
        return columns, ids

    def __call__(self, block: ExactBlock) -> ExactBlock:
        columns, _ = self.remainder(self.latest, block)
        numbers = dict(block.numbers)
        for index, (column, exponent) in enumerate(zip(columns, np.frexp(self.sizes)[1].tolist())):
            whole = np.rint(np.ldexp(column, _KEPT_BITS - exponent, out=column), out=column)
            peak = float(max(whole.max(), -whole.min()))
            numbers[_name(index)] = Exact.of_integers(whole, peak, power_of_two(exponent - _KEPT_BITS))
        return replace(block, numbers=numbers)

    def refined(self, sizes: Floats) -> _Demeaning:
        """With the latest effects subtracted exactly, which leaves columns of these sizes."""
        minus_one = np.diag(np.full(len(sizes), -1, object) << self.exactly.bits)[:, :, None]
        tables = [*self.exactly.coefficients, *[minus_one] * len(self.latest)]
        exactly = RowMap(tables, self.exactly.bits, sizes, np.zeros(len(sizes)))
        return replace(self, exactly=exactly, sizes=sizes, earlier=[*self.earlier, *enumerate(self.latest)], latest=())


def _name(index: int) -> str:
    return f"\0within {index}"  # no column of a file can be called so


def _solved_columns(design: Design) -> list[int]:
    return [*range(len(design.columns)), design.response_column]


def _centred(stats: SufficientStats, design: Design, factors: list[AbsorbedFactor]) -> _Demeaning:
    gram, constant = design.gram, design.constant_column
    total_weight = gram.product(constant, constant)
    columns = _solved_columns(design)
    sizes = np.array([root(gram.centred_product(at, at, constant) / total_weight) or 1.0 for at in columns])
    bits = (
        _MULTIPLIER_BITS
        + max(0, largest_input_bits(design.products, total_weight))
        - min(0, int(np.frexp(sizes.min())[1]))
    )
    centred = (
        linear_sum({at: ONE, constant: -gram.product(at, constant) / total_weight}, design.gram_columns)
        for at in columns
    )
    tables = design.basis.by_block(np.hstack([in_fixed_point(column, design.basis.size, bits) for column in centred]))
    exactly = RowMap(tables, bits, sizes * _FIRST_RESOLUTION, np.zeros(len(sizes)))
    return _Demeaning(design.basis, stats.plan.atoms, stats.transforms, factors, exactly, sizes, [])


def _within_stats(stats: SufficientStats, demeaning: _Demeaning) -> SufficientStats:
    *predictors, response = (Name(_name(index)) for index in range(len(demeaning.sizes)))
    formula = Formula(response, tuple((predictor,) for predictor in predictors), (), has_intercept=False)
    plan = SumsPlan(ModelSpec(formula, stats.spec.weights), [column.name for column in (*predictors, response)])
    rows = ChangedRows(stats.rows, demeaning, stats.slice_rows(len(demeaning.sizes)))
    within = summed_again(stats, plan, rows, stats.levels, stats.size)
    within.transforms = stats.transforms
    return within


def _root_mean_squares(design: Design) -> Floats:
    gram, constant = design.gram, design.constant_column
    return np.array([root(gram.product(at, at) / gram.product(constant, constant)) for at in _solved_columns(design)])


def _is_well_conditioned(design: Design, shares: Floats, is_explained: Flags) -> bool:
    """Whether every column keeps enough of its length even after those before it are regressed out."""
    columns = np.array(_solved_columns(design))[~is_explained].tolist()
    products = (design.gram.scaled(columns, columns, 60) * 2.0**-60).astype(np.float64)
    scales = shares[~is_explained] / np.sqrt(products.diagonal())
    try:
        return bool(np.linalg.cholesky(products * scales * scales[:, None]).diagonal().min(initial=1) > _WELL_LEFT)
    except np.linalg.LinAlgError:
        return False


def fit_absorbed(stats: SufficientStats, coding: str = "treatment", references: Sequence[str] = ()) -> LinearModel:
    all_rows = stats.size
    stats, factors = without_singletons(stats, [AbsorbedFactor.of(stats, each) for each in stats.spec.formula.absorbed])
    # Where the effects explain the sum of a term's columns, the first level's goes, as it would in dummies.
    baselines = dict.fromkeys(stats.factors, 0) | find_references(stats, references)
    design = Coder(stats, baselines).design(stats.spec.formula, coding)
    demeaning = _centred(stats, design, factors)
    from_inputs = design.gram.rounding[_solved_columns(design)] * _root_mean_squares(design)
    nothing = np.maximum(from_inputs, demeaning.sizes * _NOTHING_LEFT)

    solver = OneFactor(stats, factors) if len(factors) == 1 else SeveralFactors(stats, factors)
    for round_index in range(_MOST_ROUNDS):
        demeaning = replace(demeaning, latest=solver.effects(demeaning.remainder, demeaning.sizes))
        within = _within_stats(stats, demeaning)
        coder = Coder(within, {})
        plain = coder.design(within.spec.formula)
        left = _root_mean_squares(plain)
        shares, is_explained = left / demeaning.sizes, left <= nothing
        if (is_explained | (shares > _WELL_LEFT)).all() and (
            round_index or _is_well_conditioned(plain, shares, is_explained)
        ):
            break
        demeaning = demeaning.refined(np.maximum(left, nothing))
    else:
        raise ModelError("the absorbed effects did not converge. Absorb fewer factors.")

    rounding = (from_inputs + solver.error * demeaning.sizes) / np.where(is_explained, np.inf, left)
    absorbed = Absorbed(
        factors,
        solver.connected,
        singletons=all_rows - stats.size,
        response=stats.spec.response,
        tss=design.gram.spread(design.response_column, design.constant_column),
        explain_response=bool(is_explained[-1]),
        level_weights=solver.level_weights,
        stats=stats,
    )
    model = LinearModel.solved(within, coder, _transplanted(design, plain, rounding, is_explained))
    return replace(model, absorbed=absorbed)


def _transplanted(design: Design, plain: Design, rounding: Floats, is_explained: Flags) -> Design:
    """The design's names and terms, on the columns that the effects have left. One that they explain is zero."""
    on_basis = [
        {} if explained else plain.gram_columns[at] for at, explained in zip(_solved_columns(plain), is_explained)
    ]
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
