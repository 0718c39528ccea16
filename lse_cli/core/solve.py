"""The one solver: an orthonormal basis for the span of some columns, from their cross-products alone.

With G = X'X, it finds the triangular T for which T'GT = I, so that Q = XT has orthonormal columns. A column that
depends on earlier ones adds nothing to Q; its column of T is instead a vector that X sends to zero. All of it is in
fixed point, on columns divided by `Gram.lengths`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Bigs, Flags, Floats
from lse_cli.core.gram import Gram
from lse_cli.exact.fixed import product, to_floats
from lse_cli.exact.rational import ZERO, bigs

_QUICK_BITS = 160
_MOST_BITS, _MOST_BITS_IF_WIDE = 512, 260  # time goes with their square, and matters only for many columns
_QUICK_PIVOT = 2.0**-60  # a smaller squared pivot leaves the quick precision fewer than 100 good bits
_DOUBLE_PIVOT = 1e-14  # a squared pivot that doubles cannot tell from zero
_MANY_COLUMNS = 64
_SPARE_BITS = 64  # a column is dependent when fewer bits than these are left of it
_SLACK_BITS = 12  # covers the truncations that add up over 2,000 columns


class _NeedsMoreBitsError(Exception):
    """The quick precision cannot vouch for every digit, or cannot tell small from zero."""


def _noise(combination: Floats, rounding: Floats, bits: int) -> float:
    """The length that rounding alone, of the inputs or in here, could give this combination of columns."""
    return math.sqrt(combination**2 @ (rounding**2 + 2.0 ** (_SPARE_BITS - bits)))


def _check_quick(square: int, combination: Floats, bits: int) -> None:
    if square * 2.0**-bits < _QUICK_PIVOT * (combination @ combination):
        raise _NeedsMoreBitsError


def _looks_singular(matrix: Floats) -> bool:
    try:
        return bool(np.linalg.cholesky(matrix).diagonal().min() ** 2 < _DOUBLE_PIVOT)
    except np.linalg.LinAlgError:
        return True


class InverseRoot(NamedTuple):
    triangle: Bigs  # T
    is_kept: Flags  # false for a column that depends on earlier ones
    noise: Floats  # for each column, the length below which what is left of it counts as nothing


def inverse_root(matrix: Bigs, rounding: Floats, bits: int, is_quick: bool = False) -> InverseRoot:
    """The T with T'·matrix·T = I, by halves: the second half is solved after the first has been regressed out."""
    size = len(matrix)
    is_kept, noise = np.zeros(size, bool), np.zeros(size)

    def solve(block: Bigs, origin: Floats, start: int) -> Bigs:
        """`block` holds products of what is left of some columns; `origin` says how those are made of the first."""
        if len(block) == 1:
            square = block[0, 0]
            if is_quick:
                _check_quick(square, origin[:, 0], bits)
            noise[start] = _noise(origin[:, 0], rounding, bits)
            is_kept[start] = square * 2.0**-bits > noise[start] ** 2
            reciprocal_root = math.isqrt((1 << 3 * bits) // square) if is_kept[start] else 1 << bits
            return np.array([[reciprocal_root]], object)
        half = len(block) // 2
        triangle = np.zeros(block.shape, object)
        triangle[:half, :half] = solve(block[:half, :half], origin[:, :half], start)
        first = triangle[:half, :half][:, is_kept[start : start + half]]
        overlap = product(first.T, block[:half, half:], bits)
        slopes = product(first, overlap, bits)
        rest = block[half:, half:] - product(overlap.T, overlap, bits)
        rest_origin = origin[:, half:] - origin[:, :half] @ to_floats(slopes, bits)
        triangle[half:, half:] = solve(rest, rest_origin, start + half)
        triangle[:half, half:] = -product(slopes, triangle[half:, half:], bits)
        return triangle

    return InverseRoot(solve(matrix, np.eye(size), 0) if size else matrix, is_kept, noise)


class Projection(NamedTuple):
    """A column split into its part in a span and the rest, relative to the column's entry in `Gram.lengths`."""

    coordinates: Bigs  # Q'y
    coefficients: Bigs  # TQ'y, which is zero for dependent columns
    rss: Fraction  # the squared length left over, in the column's own units; zero if it is only rounding
    tolerance: float  # how far the coordinates may be off


@dataclass(frozen=True)
class Span:
    """The space spanned by some columns of a Gram matrix."""

    gram: Gram
    bits: int
    columns: list[int]  # ascending. The rows of the two matrices below are in this order
    basis: Bigs  # T without its null vectors: columns × rank
    kept: list[int]  # the column that brought in each vector of the basis
    null_vectors: Bigs  # columns × dependent columns, each with 1 in its own place
    dependent: list[int]
    null_noise: Floats  # how long X times each null vector may be, by rounding alone

    @staticmethod
    def of(gram: Gram, order: Sequence[int], bits: int, is_quick: bool = False) -> Span:
        """A column is dependent if it is a combination of those before it in `order`."""
        scaled = gram.scaled(order, order, bits)
        if is_quick and len(order) > _MANY_COLUMNS and _looks_singular(to_floats(scaled, bits)):
            raise _NeedsMoreBitsError  # now, and not after a long solve that fails at its last column
        triangle, is_kept, noise = inverse_root(scaled, gram.rounding[list(order)], bits, is_quick)
        columns = np.array(order, np.intp)
        triangle = triangle[np.argsort(columns)]
        kept, dependent = columns[is_kept].tolist(), columns[~is_kept].tolist()
        return Span(
            gram, bits, sorted(order), triangle[:, is_kept], kept, triangle[:, ~is_kept], dependent, noise[~is_kept]
        )

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def inverse_lengths(self) -> list[Fraction]:
        return [1 / self.gram.lengths[column] for column in self.columns]

    @cached_property
    def basis_as_floats(self) -> Floats:
        return to_floats(self.basis, self.bits)

    @cached_property
    def _growth(self) -> float:
        return max(1.0, float(np.linalg.norm(self.basis_as_floats)))

    @property
    def relative_error(self) -> float:
        """Of the basis: a cosine smaller than this is zero."""
        return self._growth**2 * 2.0 ** (_SLACK_BITS - self.bits)

    def coordinates(self, columns: Sequence[int]) -> Bigs:
        """Q'x for other columns of the Gram matrix: rank × columns."""
        return product(self.basis.T, self.gram.scaled(self.columns, columns, self.bits), self.bits)

    def _square(self, column: int) -> int:
        return int(self.gram.scaled([column], [column], self.bits)[0, 0])

    def _is_noise(self, square: float, combination: Floats, column: int) -> bool:
        """Whether rounding alone could leave this much of a column, after that combination of the span's."""
        rounding = self.gram.rounding[[*self.columns, column]]
        return square <= _noise(np.append(combination, 1.0), rounding, self.bits) ** 2

    def project(self, column: int, is_quick: bool = False) -> Projection:
        coordinates = self.coordinates([column])[:, 0]
        coefficients = product(self.basis, coordinates, self.bits)
        rest = self._square(column) - (int(coordinates @ coordinates) >> self.bits)
        combination = np.append(to_floats(coefficients, self.bits), 1.0)
        if is_quick:
            _check_quick(rest, combination, self.bits)
        tolerance = self._growth * math.sqrt(combination @ combination) * 2.0 ** (_SLACK_BITS - self.bits)
        if self._is_noise(rest * 2.0**-self.bits, combination[:-1], column):
            from_inputs = math.sqrt(combination**2 @ self.gram.rounding[[*self.columns, column]] ** 2)
            return Projection(coordinates, coefficients, ZERO, tolerance + from_inputs)
        rss = Fraction(rest, 1 << self.bits) * self.gram.lengths[column] ** 2
        return Projection(coordinates, coefficients, rss, tolerance)

    def holds(self, columns: Sequence[int]) -> bool:
        """Whether these columns lie in the span, up to rounding."""
        coordinates = self.coordinates(columns)
        inside = (coordinates * coordinates).sum(axis=0) >> self.bits
        rests = to_floats(bigs(map(self._square, columns)) - inside, self.bits)
        combinations = to_floats(product(self.basis, coordinates, self.bits), self.bits).T
        return all(map(self._is_noise, rests, combinations, columns))

    def condition_number(self) -> float:
        """Of the kept columns at unit length. Both extreme singular values are found as the largest of something."""
        kept = sorted(self.kept)
        products = to_floats(self.gram.scaled(kept, kept, self.bits), self.bits)
        lengths = np.sqrt(products.diagonal())
        inverse = self.basis_as_floats[np.searchsorted(self.columns, kept)] * lengths[:, None]
        largest = np.linalg.eigvalsh(products / np.outer(lengths, lengths))[-1]
        largest_of_inverse = np.linalg.eigvalsh(inverse @ inverse.T)[-1]
        return float(f"{math.sqrt(largest * largest_of_inverse):.14g}")  # LAPACK's last digits are noise


@dataclass(frozen=True)
class Solution:
    """Least squares of one column of a Gram matrix on its first columns."""

    span: Span
    response: int
    projection: Projection

    @property
    def response_length(self) -> Fraction:
        return self.span.gram.lengths[self.response]


def least_squares(gram: Gram, order: Sequence[int], response: int, may_be_inside: Sequence[int] = ()) -> Solution:
    """Solve at the quick precision if that is enough, also to tell whether the span holds some other columns."""
    try:
        span = Span.of(gram, order, _QUICK_BITS, is_quick=True)
        for column in may_be_inside:
            span.project(column, is_quick=True)
        projection = span.project(response, is_quick=True)
    except _NeedsMoreBitsError:
        span = Span.of(gram, order, _MOST_BITS if len(order) <= _MANY_COLUMNS else _MOST_BITS_IF_WIDE)
        projection = span.project(response)
    return Solution(span, response, projection)
