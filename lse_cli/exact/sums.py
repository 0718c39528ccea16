"""Exact cross-products of columns, overall or cell by cell. Partial sums merge in any order to the same bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.exact.column import EXACT_TERMS, LIMB, LIMB_BITS, Exact
from lse_cli.exact.rational import ONE, bigs, common_unit, multiple

WIDEST_LIMB = 4 * LIMB  # such limbs take shorter runs of BLAS, which costs less than twice the limbs would
_TILE = 32  # columns; keeps what is in flight small for a wide weighted model
_PAIRS_FOR_A_SORT, _PRODUCTS_FOR_A_CALL = 32, 20_000  # what repays sorting the rows by cell, and BLAS in each cell
_INT64_ROWS = 1 << 22  # 2·20 + 22 bits leave an int64 room for one more block

Cut: TypeAlias = tuple[tuple[Fraction, int], ...]  # the scale and the number of limbs of each column


@dataclass
class Products:
    """For some rows, the sum in each cell of every left limb times every right limb."""

    left: Cut
    right: Cut
    sums: Ints  # levels of each factor × left limbs × right limbs
    rows: int  # a row of wide limbs counts as several

    def absorb(self, other: "Products") -> bool:
        """Add the sums of further rows with the same cells, if their columns are cut alike."""
        is_alike = (self.left, self.right) == (other.left, other.right) and self.rows + other.rows <= _INT64_ROWS
        if is_alike:
            self.sums += other.sums
            self.rows += other.rows
        return is_alike


def limb_count(columns: Sequence[Exact]) -> int:
    return sum(len(column.parts) for column in columns)


def cut_of(columns: Sequence[Exact]) -> Cut:
    return tuple((column.scale, len(column.parts)) for column in columns)


def cross_products(
    left: Sequence[Exact], right: Sequence[Exact], cells: Ints | None = None, shape: tuple[int, ...] = ()
) -> Products:
    """Columns must be cut into limbs. `cells` gives each row's flat position in a table of that `shape`."""
    rows, count = left[0].size, math.prod(shape)
    limb_pairs = limb_count(left) * limb_count(right)
    width = _width(left) * _width(right)
    if cells is None:
        sums = _by_blas(left, right, [0, rows], EXACT_TERMS // width)
    elif limb_pairs > _PAIRS_FOR_A_SORT and rows * limb_pairs > _PRODUCTS_FOR_A_CALL * count:
        order = np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable")
        in_order = {id(column): column.take(order) for column in (*left, *right)}
        edges = [0, *np.cumsum(np.bincount(cells, minlength=count)).tolist()]
        sorted_left, sorted_right = ([in_order[id(column)] for column in side] for side in (left, right))
        sums = _by_blas(sorted_left, sorted_right, edges, EXACT_TERMS // width)
    else:
        sums = _by_scatter(left, right, cells, count)
    return Products(cut_of(left), cut_of(right), sums.reshape(*shape, *sums.shape[1:]), rows * width)


def _width(columns: Sequence[Exact]) -> int:
    """How many times the largest limb is wider than usual."""
    return math.ceil(max([LIMB, *(column.peak for column in columns if column.form == "integers")]) / LIMB)


def _by_blas(left: Sequence[Exact], right: Sequence[Exact], edges: list[int], step: int) -> Ints:
    def stacked(columns: Sequence[Exact], rows: slice) -> Floats:
        return np.concatenate([column.parts[:, rows] for column in columns], dtype=np.float64)

    is_square = len(left) == len(right) and all(one is other for one, other in zip(left, right))
    sums = np.zeros((len(edges) - 1, limb_count(left), limb_count(right)), np.int64)
    for total, first, last in zip(sums, edges, edges[1:]):
        for start in range(first, last, step):
            rows = slice(start, min(start + step, last))
            limbs, done = stacked(right, rows), 0
            tiles = (stacked(left[at : at + _TILE], rows) for at in range(0, len(left), _TILE))
            for tile in [limbs] if is_square else tiles:
                # Unlike @, dot lets other threads run however small its result. It halves the work for a square.
                part = total[done : done + len(tile)]
                done += len(tile)
                np.add(part, np.dot(tile, limbs.T), out=part, dtype=np.int64, casting="unsafe")
    return sums


def _by_scatter(left: Sequence[Exact], right: Sequence[Exact], cells: Ints, count: int) -> Ints:
    whole = {id(column): list(column.parts.astype(np.int64)) for column in {id(c): c for c in (*left, *right)}.values()}
    left_limbs, right_limbs = ([limb for column in side for limb in whole[id(column)]] for side in (left, right))
    sums = np.zeros((len(left_limbs), len(right_limbs), count), np.int64)
    done: dict[frozenset[int], Ints] = {}
    for one, totals in zip(left_limbs, sums):
        for other, total in zip(right_limbs, totals):
            if (pair := frozenset((id(one), id(other)))) in done:
                total += done[pair]
            else:
                np.add.at(total, cells, one * other)
                done[pair] = total
    return np.moveaxis(sums, -1, 0)


@lru_cache(maxsize=4096)
def _weight(scale: tuple[int, int], limb: int) -> tuple[int, int]:
    """scale · 2^(20·limb). As pairs of integers, since fractions are slow to make and to hash."""
    return (Fraction(*scale) * (1 << LIMB_BITS * limb)).as_integer_ratio()


class _Side:
    """The limbs seen so far on one side of a table, each with a slot of its own."""

    def __init__(self, columns: int) -> None:
        self.units: list[Fraction | None] = [None] * columns
        self.forget()

    def forget(self) -> None:
        self.slots: dict[tuple[int, tuple[int, int]], int] = {}  # by column, and by what a 1 in the limb stands for
        self._cut: Cut = ()
        self._places: list[int] = []

    def place(self, cut: Cut) -> list[int]:
        if cut != self._cut:
            self._cut = cut
            self._places = [
                self.slots.setdefault((column, _weight(scale.as_integer_ratio(), limb)), len(self.slots))
                for column, (scale, limbs) in enumerate(cut)
                for limb in range(limbs)
            ]
        return self._places

    def _weights(self) -> list[tuple[int, Fraction]]:
        return [(column, Fraction(*weight)) for column, weight in self.slots]

    def refine_units(self) -> Bigs:
        """Make each column's unit divide its new slots, and return how many new units an old one is."""
        old = list(self.units)
        for column, weight in self._weights():
            unit = self.units[column]
            self.units[column] = common_unit([unit, weight]) if unit else weight
        return bigs(multiple(before, after) if before and after else 1 for before, after in zip(old, self.units))

    def join_limbs(self, sums: Ints | Bigs) -> Bigs:
        """Sum the first axis from slots into columns."""
        joined = np.zeros((len(self.units), *sums.shape[1:]), object)
        seen = set()
        for slot, (column, weight) in enumerate(self._weights()):
            factor = 1 if weight == self.units[column] else multiple(weight, self.units[column] or ONE)
            part = sums[slot].astype(object, copy=False)
            part = part if factor == 1 else part * factor
            joined[column] = joined[column] + part if column in seen else part
            seen.add(column)
        return joined


class CrossSums:
    """A running total of Products, as int64 while that is safe and as Python integers beyond."""

    def __init__(self, left_columns: int, right_columns: int, factors: int = 0) -> None:
        self._left, self._right = _Side(left_columns), _Side(right_columns)
        self._waiting: list[Products] = []  # a single block's sums get no further than this
        self._recent: Ints = np.zeros((0,) * (factors + 2), np.int64)
        self._recent_rows = 0
        self._total: Bigs | None = None

    def include(self, products: Products) -> None:
        """Add products whose levels are numbered as the total's are."""
        if not any(earlier.absorb(products) for earlier in self._waiting):
            self._waiting.append(products)

    def merge(self, other: "CrossSums", levels: Sequence[Ints] = ()) -> None:
        """`levels` says, for each factor, which of this total's levels the other's are."""
        for products in other._waiting:
            self.add(products, levels)
        other._carry()
        if other._total is not None:
            left, right = (tuple((unit or ONE, 1) for unit in side.units) for side in (other._left, other._right))
            self._carry()
            self._recent = self._recent.astype(object)
            self.add(Products(left, right, other._total, _INT64_ROWS), levels)

    def add(self, products: Products, levels: Sequence[Ints] = ()) -> None:
        """`levels` says, for each factor, which of the total's levels those of the products are."""
        levels = [ids[:count] for ids, count in zip(levels, products.sums.shape)]
        slots = self._left.place(products.left), self._right.place(products.right)
        needed = (*(int(ids.max()) + 1 for ids in levels), len(self._left.slots), len(self._right.slots))
        self._recent = _grown(self._recent, needed)
        if not levels and all(places == list(range(size)) for places, size in zip(slots, needed)):
            self._recent += products.sums
        elif not levels:
            right = np.array(slots[1])
            for slot, sums in zip(slots[0], products.sums):
                self._recent[slot, right] += sums
        else:
            self._recent[np.ix_(*levels, *map(np.array, slots))] += products.sums
        self._recent_rows += products.rows
        if self._recent_rows >= _INT64_ROWS or len(self._left.slots) > 2 * len(slots[0]) + 4:
            self._carry()

    def _carry(self) -> None:
        """Move the recent int64 sums into the total."""
        if not self._recent_rows:
            return
        left_factors, right_factors = self._left.refine_units(), self._right.refine_units()
        by_left = self._left.join_limbs(np.moveaxis(self._recent, -2, 0))
        recent = np.moveaxis(self._right.join_limbs(np.moveaxis(by_left, -1, 0)), (0, 1), (-1, -2))
        if self._total is None:
            self._total = recent
        else:
            self._total = _grown(self._total, recent.shape) * left_factors[:, None] * right_factors + recent
        self._recent = np.zeros((*self._recent.shape[:-2], 0, 0), np.int64)
        self._recent_rows = 0
        self._left.forget()
        self._right.forget()

    def _flush(self) -> None:
        while self._waiting:
            products = self._waiting.pop()
            self.add(products, [np.arange(count) for count in products.sums.shape[:-2]])
        self._carry()

    def right_units(self) -> list[Fraction]:
        self._flush()
        return [unit or ONE for unit in self._right.units]

    def total(self, left_units: Sequence[Fraction], right_units: Sequence[Fraction]) -> Bigs:
        """Levels × left columns × right columns, counted in units that divide the scale of every block."""
        self._flush()
        assert self._total is not None
        total = self._total
        for side, units, shape in ((self._left, left_units, (-1, 1)), (self._right, right_units, (-1,))):
            factors = bigs(1 if own == unit else multiple(own or ONE, unit) for own, unit in zip(side.units, units))
            if (factors != 1).any():
                total = total * factors.reshape(shape)
        return total


def _grown(table: Bigs, shape: tuple[int, ...]) -> Bigs:
    shape = tuple(map(max, table.shape, shape))
    if shape == table.shape:
        return table
    grown = np.zeros(shape, table.dtype)
    grown[tuple(map(slice, table.shape))] = table
    return grown
