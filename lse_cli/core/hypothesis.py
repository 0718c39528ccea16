"""A linear hypothesis says that the mean has no part in some subspace. Here are the ways to name that subspace."""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Bigs, Floats, any_along
from lse_cli.core.contrasts import Contrasts
from lse_cli.core.solve import Solution, Span, inverse_root
from lse_cli.exact.fixed import product, to_floats
from lse_cli.exact.rational import ZERO, bigs


class Hypothesis(NamedTuple):
    df: int
    sum_sq: Fraction
    # Only a Wald test needs these: an orthonormal basis of the subspace (df × rank, on Q), and how far the fit is from
    # the hypothesis along each of its vectors, relative to the length of the response.
    geometry: Callable[[], tuple[Floats, Floats]]


def _sum_of_squares(solution: Solution, distances: Bigs, length: Fraction) -> Fraction:
    square = Fraction(int(distances @ distances), 1 << 2 * solution.span.bits)
    return square * length**2 if square > solution.projection.tolerance**2 else ZERO


def _along(solution: Solution, distances: Bigs, basis: Callable[[], Floats]) -> Hypothesis:
    sum_sq = _sum_of_squares(solution, distances, solution.response_length)
    return Hypothesis(len(distances), sum_sq, lambda: (basis(), to_floats(distances, solution.span.bits)))


def _whitening(directions: Bigs, bits: int) -> tuple[Bigs, Bigs]:
    """The W for which the rows of W · (directions / 2^shifts) are orthonormal, and those shifts in fixed point."""
    squares = (directions * directions).sum(axis=1)
    shifts = bigs((int(square).bit_length() + 1) // 2 for square in squares)
    unit_length = (directions << bits) >> shifts[:, None]
    triangle, is_kept, _ = inverse_root(product(unit_length, unit_length.T, bits), np.zeros(len(directions)), bits)
    return triangle[:, is_kept].T, shifts


def linear_hypothesis(contrasts: Contrasts) -> Hypothesis:
    """Lβ = c for estimable L, whose sum of squares is (Lβ̂ − c)'(L(X'X)⁻L')⁻¹(Lβ̂ − c)."""
    solution, bits = contrasts.solution, contrasts.solution.span.bits
    whitening, shifts = _whitening(contrasts.directions, bits)
    departures = bigs(
        int(estimate / (unit * solution.response_length) * (1 << 3 * bits)) >> (shift + bits)
        for estimate, unit, shift in zip(contrasts.estimates, contrasts.units, shifts)
    )

    def basis() -> Floats:
        return to_floats(product(whitening, (contrasts.directions << bits) >> shifts[:, None], bits), bits)

    return _along(solution, product(whitening, departures, bits), basis)


def sequential(solution: Solution, columns: Collection[int], span: Span | None = None) -> Hypothesis:
    """What these columns add to those before them in the order of `span`, which is by default the solution's own."""
    if span is None or span is solution.span:
        is_chosen = np.isin(solution.span.kept, list(columns))
        return _along(solution, solution.projection.coordinates[is_chosen], lambda: np.eye(len(is_chosen))[is_chosen])
    is_chosen = np.isin(span.kept, list(columns))
    distances = span.coordinates([solution.response])[is_chosen, 0]
    return _along(solution, distances, lambda: _basis_within(solution, span)[is_chosen])


def adjusted(solution: Solution, columns: Sequence[int], ignored: Collection[int] = ()) -> Hypothesis:
    """What `columns` add to all the other columns of the model, but for those `ignored`.

    It needs no new solve of the model. With B the kept columns among those tested and ignored, the rows of T for B
    span what the other kept columns leave over, and the question is put within that small space.
    """
    span, bits = solution.span, solution.span.bits
    outside = {*columns, *ignored}
    block = sorted(outside.difference(span.dependent))
    if 2 * len(block) > span.rank:  # the other columns are the smaller problem
        others = [column for column in span.columns if column not in outside]
        return sequential(solution, columns, Span.of(span.gram, [*others, *columns], bits))
    coefficients = Contrasts.of_columns(solution, block)
    if not ignored and coefficients.is_estimable.all():
        return linear_hypothesis(coefficients)
    whitening, shifts = _whitening(span.basis[block], bits)

    def in_small_space(on_block: Bigs) -> Bigs:
        """From multipliers of B's columns to orthonormal coordinates."""
        return product(whitening, (on_block << bits) >> shifts[:, None], bits)

    # A dependent column is minus its null vector times the kept ones. Those not tested here are adjusted for.
    is_involved = any_along(coefficients.moves_with, 0)
    involved = {column: null for null, column in enumerate(span.dependent) if is_involved[null]}
    others = [column for column in involved if column not in outside]
    order = [*others, *(column for column in columns if column in involved or column in block)]
    on_block, noise = np.zeros((len(block), len(order)), object), np.zeros(len(order))
    for at, column in enumerate(order):
        if column in involved:
            on_block[:, at], noise[at] = -span.null_vectors[block, involved[column]], span.null_noise[involved[column]]
        else:
            on_block[block.index(column), at] = 1 << bits
    vectors = in_small_space(on_block)
    triangle, is_added, _ = inverse_root(product(vectors.T, vectors, bits), noise, bits)
    is_added[: len(others)] = False
    added = product(vectors, triangle[:, is_added], bits).T
    distances = product(added, in_small_space(solution.projection.coefficients[block, None])[:, 0], bits)
    return _along(solution, distances, lambda: to_floats(product(added, in_small_space(span.basis[block]), bits), bits))


def nested_test(solution: Solution, smaller: Sequence[int], response: int) -> Hypothesis:
    """What the model adds to a smaller one inside it, whose response may differ by an offset."""
    span, bits = solution.span, solution.span.bits
    part = Span.of(span.gram, smaller, bits)
    slopes = product(part.basis, part.coordinates([response]), bits)
    left_over = (span.coordinates([response]) - product(span.coordinates(part.columns), slopes, bits))[:, 0]
    length = span.gram.lengths[response]

    def geometry() -> tuple[Floats, Floats]:
        basis = np.linalg.qr(_basis_within(solution, part).T, mode="complete").Q[:, part.rank :].T
        return basis, basis @ to_floats(left_over, bits) * float(length / solution.response_length)

    df = span.rank - part.rank
    return Hypothesis(df, _sum_of_squares(solution, left_over, length) if df else ZERO, geometry)


def _basis_within(solution: Solution, part: Span) -> Floats:
    """The orthonormal basis of a subspace, on the solution's Q: its rank × the solution's."""
    return to_floats(product(solution.span.coordinates(part.columns), part.basis, part.bits), part.bits).T
