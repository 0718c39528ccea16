"""How the columns vary with each other, and with the response."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lse_cli.core.contrasts import Contrasts
from lse_cli.core.solve import Span, inverse_root
from lse_cli.design.matrix import DesignTerm
from lse_cli.exact.fixed import product
from lse_cli.exact.rational import ZERO, double, root
from lse_cli.model.linear import LinearModel


def variance_inflation(model: LinearModel, term: DesignTerm) -> float | None:
    """Fox and Monette's: the determinant of a term's centred products times that of its block of (X'X)⁻¹."""
    span, columns = model.solution.span, list(term.columns)
    constant = [model.design.constant_column] if model.is_centred else []
    own = Span.of(span.gram, [*constant, *columns], span.bits)
    if own.dependent or not Contrasts.of_columns(model.solution, columns).is_estimable.all():
        return None
    directions = span.basis[columns]
    inverse = inverse_root(product(directions, directions.T, span.bits), np.zeros(len(columns)), span.bits).triangle
    # The diagonal of each T holds the reciprocal roots of the pivots, whose product is the determinant.
    diagonals = [*own.basis[:, len(constant) :].diagonal(), *inverse.diagonal()]
    return double(Fraction(1 << span.bits * len(diagonals), _product(diagonals)) ** 2)


def _product(values: list[int]) -> int:
    """By halves, which is far quicker than from left to right for thousands of long integers."""
    return math.prod(values) if len(values) < 8 else _product(values[::2]) * _product(values[1::2])


class Moments(NamedTuple):
    name: str
    mean: float
    sxx: float
    sxy: float
    syy: float
    r: float | None  # Sxy / √(Sxx·Syy)


def moments(model: LinearModel) -> list[Moments]:
    """Of each column that varies, against the response."""
    gram, constant, response = model.design.gram, model.design.constant_column, model.design.response_column
    syy = gram.spread(response, constant)
    found = []
    for index, column in enumerate(model.design.columns):
        if sxx := gram.spread(index, constant):
            mean = gram.product(index, constant) / gram.product(constant, constant)
            sxy = gram.centred_product(index, response, constant) if syy else ZERO
            r = math.copysign(root(sxy**2 / (sxx * syy)), -1 if sxy < 0 else 1) if syy else None
            found.append(Moments(column.name, double(mean), double(sxx), double(sxy), double(syy), r))
    return found


def usual_step(model: LinearModel, column: int) -> float:
    """A column's standard deviation; or 1 if it is constant, or holds only 0 and 1 like a level."""
    gram, constant = model.design.gram, model.design.constant_column
    if gram.product(column, column) == gram.product(column, constant):
        return 1.0
    return root(gram.spread(column, constant) / model.maps.total_weight) or 1.0


def cross_products(model: LinearModel) -> list[list[float]]:
    """X'WX, with the response less any offset as a last column."""
    columns = [*range(len(model.design.columns)), model.design.response_column]
    return [[double(model.design.gram.product(one, other)) for other in columns] for one in columns]
