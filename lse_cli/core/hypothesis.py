"""A linear hypothesis says that the mean has no part in some subspace. Here are the ways to name that subspace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lse_cli.arrays import Bigs, Floats
from lse_cli.core.functions import Functions, Linear
from lse_cli.core.solve import Fit, Span, inverse_root
from lse_cli.exact.fixed import product, to_floats
from lse_cli.exact.rational import ZERO, bigs


@dataclass
class Hypothesis:
    df: int
    sum_sq: Fraction
    # Only a robust test needs these: an orthonormal basis of the subspace (df × rank), and how far the fit is from
    # the hypothesis along each of its vectors, relative to the length of the response.
    geometry: Callable[[], tuple[Floats, Floats]]


def _sum_of_squares(fit: Fit, gaps: Bigs, length: Fraction) -> Fraction:
    square = Fraction(int(gaps @ gaps), 1 << 2 * fit.span.bits)
    return square * length**2 if square > fit.projection.blur**2 else ZERO


def all_zero(fit: Fit, equations: Sequence[Linear]) -> Hypothesis:
    """Lβ = c for estimable L, whose sum of squares is (Lβ̂ − c)'(L(X'X)⁻L')⁻¹(Lβ̂ − c)."""
    bits = fit.span.bits
    functions = Functions(fit, equations)
    squares = (functions.directions * functions.directions).sum(axis=1)
    shifts = bigs((int(square).bit_length() + 1) // 2 for square in squares)
    directions = (functions.directions << bits) >> shifts[:, None]  # at about unit length
    distances = bigs(
        int(estimate / (unit * fit.response_length) * (1 << 3 * bits)) >> shift + bits
        for estimate, unit, shift in zip(functions.estimates(), functions.units, shifts)
    )
    triangle, kept, _ = inverse_root(product(directions, directions.T, bits), np.zeros(len(equations)), bits)
    whitening = triangle[:, kept].T
    gaps = product(whitening, distances, bits)
    return Hypothesis(
        len(gaps),
        _sum_of_squares(fit, gaps, fit.response_length),
        lambda: (to_floats(product(whitening, directions, bits), bits), to_floats(gaps, bits)),
    )


def sequential(fit: Fit, columns: range) -> Hypothesis:
    """What these columns of the model add to those before them."""
    is_chosen = np.array([column in columns for column in fit.span.columns], bool)[fit.span.kept]
    gaps = fit.projection.coordinates[is_chosen]
    return Hypothesis(
        len(gaps),
        _sum_of_squares(fit, gaps, fit.response_length),
        lambda: (np.eye(fit.span.rank)[is_chosen], to_floats(gaps, fit.span.bits)),
    )


def added(fit: Fit, base: Sequence[int], columns: Sequence[int]) -> Hypothesis:
    """What `columns` add to `base`, both inside the model."""
    bits = fit.span.bits
    part = Span(fit.span.gram, [*base, *columns], bits)
    first = int(part.kept[: len(base)].sum())
    gaps = part.coordinates([fit.response])[first:, 0]
    return Hypothesis(
        len(gaps),
        _sum_of_squares(fit, gaps, fit.response_length),
        lambda: (_basis_within(fit, part)[first:], to_floats(gaps, bits)),
    )


def beyond(fit: Fit, smaller: Sequence[int], response: int) -> Hypothesis:
    """What the model adds to a smaller one inside it, whose response may differ by an offset."""
    span, bits = fit.span, fit.span.bits
    part = Span(span.gram, smaller, bits)
    explained = product(part.basis, part.coordinates([response]), bits)
    gaps = (span.coordinates([response]) - product(span.coordinates(smaller), explained, bits))[:, 0]
    length = span.gram.lengths[response]

    def geometry() -> tuple[Floats, Floats]:
        basis = np.linalg.qr(_basis_within(fit, part).T, mode="complete").Q[:, part.rank :].T
        return basis, basis @ to_floats(gaps, bits) * float(length / fit.response_length)

    df = span.rank - part.rank
    return Hypothesis(df, _sum_of_squares(fit, gaps, length) if df else ZERO, geometry)


def _basis_within(fit: Fit, part: Span) -> Floats:
    return to_floats(product(fit.span.coordinates(part.columns), part.basis, part.bits), part.bits).T
