"""The one solver: an orthonormal basis for the span of some columns, from their cross-products alone.

With G = X'X, it finds the triangular T for which T'GT = I, so that Q = XT has orthonormal columns. A column that
depends on earlier ones adds nothing to Q; its column of T is instead a vector that X sends to zero.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from lse_cli.arrays import Bigs, Flags, Floats
from lse_cli.core.gram import Gram
from lse_cli.exact.fixed import product, to_floats
from lse_cli.exact.rational import bigs

QUICK_BITS = 160
_MANY_COLUMNS = 64
_SPARE_BITS = 64  # a column is dependent when fewer bits than these are left of it
_SLACK_BITS = 12  # covers the truncations that add up over 2,000 columns


class NeedsMoreBitsError(Exception):
    """The quick precision cannot vouch for every digit, or cannot tell small from zero."""


def full_bits(columns: int) -> int:
    return 512 if columns <= _MANY_COLUMNS else 260


def _noise(combination: Floats, rounding: Floats, bits: int) -> float:
    """The length that rounding alone, of the inputs or in here, could give this combination of columns."""
    return math.sqrt(combination**2 @ (rounding**2 + 2.0 ** (_SPARE_BITS - bits)))


def _check_quick(square: int, combination: Floats, bits: int) -> None:
    if square * 2.0**-bits < 2.0**-60 * (combination @ combination):
        raise NeedsMoreBitsError


def _looks_singular(rough: Floats) -> bool:
    try:
        return bool(np.linalg.cholesky(rough).diagonal().min() ** 2 < 1e-14)
    except np.linalg.LinAlgError:
        return True


def inverse_root(matrix: Bigs, rounding: Floats, bits: int, is_quick: bool = False) -> tuple[Bigs, Flags, Floats]:
    """T, which columns are kept, and for each the length below which what is left of it counts as nothing."""
    size = len(matrix)
    kept, noise = np.zeros(size, bool), np.zeros(size)

    def halves(block: Bigs, origin: Floats, start: int) -> Bigs:
        """`block` holds products of what is left of some columns; `origin` says how those are made of the first."""
        if len(block) == 1:
            square = block[0, 0]
            if is_quick:
                _check_quick(square, origin[:, 0], bits)
            noise[start] = _noise(origin[:, 0], rounding, bits)
            kept[start] = is_kept = square * 2.0**-bits > noise[start] ** 2
            return np.array([[math.isqrt((1 << 3 * bits) // square) if is_kept else 1 << bits]], object)
        half = len(block) // 2
        result = np.zeros(block.shape, object)
        result[:half, :half] = first = halves(block[:half, :half], origin[:, :half], start)
        first = first[:, kept[start : start + half]]
        overlap = product(first.T, block[:half, half:], bits)
        slopes = product(first, overlap, bits)
        rest = block[half:, half:] - product(overlap.T, overlap, bits)
        rest_origin = origin[:, half:] - origin[:, :half] @ to_floats(slopes, bits)
        result[half:, half:] = second = halves(rest, rest_origin, start + half)
        result[:half, half:] = -product(slopes, second, bits)
        return result

    return (halves(matrix, np.eye(size), 0) if size else matrix), kept, noise


@dataclass
class Projection:
    """A column split into its part in a span and the rest, all relative to the column's entry in `Gram.lengths`."""

    coordinates: Bigs  # on the orthonormal basis
    coefficients: Bigs  # on the scaled columns; zero on dependent ones
    rest: Fraction  # the squared length left over, in the column's own units; zero if it is only rounding
    blur: float  # how far the coordinates may be off


class Span:
    """The space spanned by some columns of a Gram matrix, taken in order."""

    def __init__(self, gram: Gram, columns: Sequence[int], bits: int, is_quick: bool = False) -> None:
        self.gram, self.columns, self.bits = gram, list(columns), bits
        self._rounding = gram.rounding[self.columns]
        scaled = gram.scaled(columns, columns, bits)
        self._rough = to_floats(scaled, bits)
        if is_quick and len(self.columns) > _MANY_COLUMNS and _looks_singular(self._rough):
            raise NeedsMoreBitsError  # now, and not after a long solve that fails at its last column
        triangle, self.kept, noise = inverse_root(scaled, self._rounding, bits, is_quick)
        self.basis: Bigs = triangle[:, self.kept]  # columns × rank
        self.null_vectors: Bigs = triangle[:, ~self.kept]  # one for each dependent column, with 1 in its place
        self.null_noise: Floats = noise[~self.kept]
        self.rank = int(self.kept.sum())

    @cached_property
    def rough_basis(self) -> Floats:
        return to_floats(self.basis, self.bits)

    @cached_property
    def _growth(self) -> float:
        return max(1.0, float(np.linalg.norm(self.rough_basis)))

    @property
    def relative_error(self) -> float:
        """Of the basis: a cosine smaller than this is zero."""
        return self._growth**2 * 2.0 ** (_SLACK_BITS - self.bits)

    def coordinates(self, columns: Sequence[int]) -> Bigs:
        """Q'x for other columns of the Gram matrix: rank × columns."""
        return product(self.basis.T, self.gram.scaled(self.columns, columns, self.bits), self.bits)

    def project(self, column: int, is_quick: bool = False) -> Projection:
        coordinates = self.coordinates([column])[:, 0]
        coefficients = product(self.basis, coordinates, self.bits)
        rest = self.gram.scaled([column], [column], self.bits)[0, 0] - (int(coordinates @ coordinates) >> self.bits)
        combination = np.append(to_floats(coefficients, self.bits), 1.0)
        if is_quick:
            _check_quick(rest, combination, self.bits)
        rounding = np.append(self._rounding, self.gram.rounding[column])
        blur = self._growth * math.sqrt(combination @ combination) * 2.0 ** (_SLACK_BITS - self.bits)
        if rest * 2.0**-self.bits <= _noise(combination, rounding, self.bits) ** 2:
            return Projection(coordinates, coefficients, Fraction(0), blur + math.sqrt(combination**2 @ rounding**2))
        return Projection(
            coordinates, coefficients, Fraction(rest, 1 << self.bits) * self.gram.lengths[column] ** 2, blur
        )

    def holds(self, columns: Sequence[int]) -> bool:
        """Whether these columns lie in the span, up to rounding."""
        coordinates = self.coordinates(columns)
        squares = bigs(self.gram.scaled([column], [column], self.bits)[0, 0] for column in columns)
        rests = to_floats(squares - ((coordinates * coordinates).sum(axis=0) >> self.bits), self.bits)
        combinations = to_floats(product(self.basis, coordinates, self.bits), self.bits).T
        return all(
            rest
            <= _noise(np.append(combination, 1.0), np.append(self._rounding, self.gram.rounding[column]), self.bits)
            ** 2
            for column, rest, combination in zip(columns, rests, combinations)
        )

    def condition_number(self) -> float:
        """Of the kept columns at unit length. Both extreme singular values are found as the largest of something."""
        lengths = np.sqrt(self._rough.diagonal()[self.kept])
        products = self._rough[np.ix_(self.kept, self.kept)] / np.outer(lengths, lengths)
        inverse = self.rough_basis[self.kept] * lengths[:, None]
        square = np.linalg.eigvalsh(products)[-1] * np.linalg.eigvalsh(inverse @ inverse.T)[-1]
        return float(f"{math.sqrt(square):.14g}")  # LAPACK's last digits are noise


@dataclass
class Fit:
    """Least squares of one column of a Gram matrix on others."""

    span: Span
    response: int
    projection: Projection

    @property
    def response_length(self) -> Fraction:
        return self.span.gram.lengths[self.response]


def least_squares(gram: Gram, columns: Sequence[int], response: int, may_be_inside: Sequence[int] = ()) -> Fit:
    """Solve at the quick precision if that is enough, also to tell whether the span holds some other columns."""
    try:
        span = Span(gram, columns, QUICK_BITS, is_quick=True)
        for column in may_be_inside:
            span.project(column, is_quick=True)
        projection = span.project(response, is_quick=True)
    except NeedsMoreBitsError:
        span = Span(gram, columns, full_bits(len(columns)))
        projection = span.project(response)
    return Fit(span, response, projection)
