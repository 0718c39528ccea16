"""From some rows to Z − Dα, in which whatever cancels does so before it is rounded to doubles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.data.block import ExactBlock
from lse_cli.data.evaluate import Standardising
from lse_cli.design.basis import Basis
from lse_cli.design.features import Features
from lse_cli.design.matrix import Design
from lse_cli.design.stats import SufficientStats
from lse_cli.exact.column import Exact, shifted
from lse_cli.exact.rational import ONE, Combination, linear_sum, power_of_two, root
from lse_cli.exact.rowwise import CellColumns, RowMap
from lse_cli.formula.tree import Node
from lse_cli.model.absorb.effects import Effects
from lse_cli.model.absorb.factors import AbsorbedFactor
from lse_cli.model.absorb.lost_columns import Residual
from lse_cli.model.maps import in_fixed_point, largest_input_bits

_FIRST_RESOLUTION = 2.0**5  # of a centred column: moderate offsets need no exact arithmetic
_MULTIPLIER_BITS = 192  # beyond the inputs' range: enough for every round of exact subtraction
_KEPT_BITS = 54  # of a column's root mean square, when it is made whole numbers


@dataclass(frozen=True)
class Demeaning:
    """Z is the columns of X, and last the response. Some may stand as their residuals on those before them."""

    basis: Basis
    atoms: Sequence[Node]
    transforms: Mapping[Node, Standardising]
    factors: list[AbsorbedFactor]
    exactly: RowMap  # the centred columns, less the `earlier` effects
    sizes: Floats  # the root mean square of each, as far as it is known
    originals: Bigs  # in fixed point. These columns times this matrix are those of Z − Dα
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
            whole = np.rint(shifted(column, _KEPT_BITS - exponent), out=column)
            peak = float(max(whole.max(), -whole.min()))
            numbers[column_name(index)] = Exact.of_integers(whole, peak, power_of_two(exponent - _KEPT_BITS))
        return replace(block, numbers=numbers)

    def refined(self, lost: Mapping[int, Residual]) -> Demeaning:
        """With the latest effects subtracted exactly, and these columns replaced by their residuals."""
        bits, sizes, originals = self.exactly.bits, self.sizes.copy(), self.originals.copy()
        minus_one = -_identity(len(sizes), bits)[:, :, None]
        tables = [table.copy() for table in (*self.exactly.coefficients, *[minus_one] * len(self.latest))]
        for column in sorted(lost, reverse=True):  # so that the columns before it are still the old ones
            slopes, sizes[column] = lost[column]
            for table in tables:
                table[:, column] -= np.dot(slopes, table[:, :column]) >> bits
            originals[:column] += np.outer(slopes, originals[column]) >> bits
        exactly = RowMap(tables, bits, sizes, np.zeros(len(sizes)))
        earlier = [*self.earlier, *enumerate(self.latest)]
        return replace(self, exactly=exactly, sizes=sizes, originals=originals, earlier=earlier, latest=())

    def as_combinations(self, columns: Sequence[Combination]) -> list[Combination]:
        """Each column of Z − Dα, given what the `columns` that this makes are."""
        one = 1 << self.exactly.bits
        by_column = ({at: Fraction(value, one) for at, value in enumerate(own) if value} for own in self.originals.T)
        return [linear_sum(multipliers, columns) for multipliers in by_column]


def _identity(size: int, bits: int) -> Bigs:
    return np.diag(np.full(size, 1 << bits, object))


def column_name(index: int) -> str:
    return f"\0within {index}"  # no column of a file can be called so


def solved_columns(design: Design) -> list[int]:
    return [*range(len(design.columns)), design.response_column]


def centred_columns(stats: SufficientStats, design: Design, factors: list[AbsorbedFactor]) -> Demeaning:
    gram, constant = design.gram, design.constant_column
    total_weight = gram.product(constant, constant)
    columns = solved_columns(design)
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
    return Demeaning(
        design.basis, stats.plan.atoms, stats.transforms, factors, exactly, sizes, _identity(len(sizes), bits), []
    )
