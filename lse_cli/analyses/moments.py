"""How the columns vary with each other (vif) and with the response (moments)."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from lse_cli.core.functions import Functions, Linear
from lse_cli.core.solve import Span, inverse_root
from lse_cli.exact.fixed import product
from lse_cli.exact.rational import ONE, double, root
from lse_cli.model.general import Model
from lse_cli.report import Note, Table, Value


def vif(model: Model) -> Table:
    """Fox and Monette's: the determinant of a term's own products times that of its block of (X'X)⁻¹."""
    model = model.unconstrained
    span, gram = model.fit.span, model.gram
    base = [model.constant] if model.is_centred else []
    rows: list[Sequence[Value]] = []
    for term in model.design.terms:
        columns = list(term.columns)
        own = Span(gram, [*base, *columns], span.bits)
        if not own.kept.all() or any(Functions(model.fit, [Linear({column: ONE}) for column in columns]).leans()):
            rows.append((term.name, len(columns), None))
            continue
        directions = span.basis[columns]
        inverse = inverse_root(product(directions, directions.T, span.bits), np.zeros(len(columns)), span.bits)[0]
        # The diagonal of each T holds the reciprocal roots of the pivots.
        diagonals = [*own.basis.diagonal()[len(base) :], *inverse.diagonal()]
        rows.append(
            (term.name, len(columns), double(Fraction(1 << span.bits * len(diagonals), _product(diagonals)) ** 2))
        )
    message = "A term that depends exactly on others, or on the constant, has no finite VIF."
    return Table.of_rows("vif", rows, [Note("undefined_vif", message)] if any(row[2] is None for row in rows) else [])


def _product(values: list[int]) -> int:
    """By halves, which is far quicker than from left to right for thousands of long integers."""
    return math.prod(values) if len(values) < 8 else _product(values[::2]) * _product(values[1::2])


def moments(model: Model) -> Table:
    model = model.unconstrained
    gram, constant, response = model.gram, model.constant, model.fit.response
    count = gram.product(constant, constant)

    def centred(one: int, other: int) -> Fraction:
        return gram.product(one, other) - gram.product(one, constant) * gram.product(other, constant) / count

    def spread(column: int) -> Fraction:
        value = centred(column, column)
        return value if value > Fraction(gram.rounding[column]) ** 2 * gram.product(column, column) else Fraction(0)

    syy = spread(response)
    rows = []
    for column, name in enumerate(model.column_names):
        if sxx := spread(column):
            sxy = centred(column, response) if syy else syy
            r = math.copysign(root(sxy**2 / (sxx * syy)), -1 if sxy < 0 else 1) if syy else None
            rows.append(
                (name, double(gram.product(column, constant) / count), double(sxx), double(sxy), double(syy), r)
            )
    return Table.of_rows("moments", rows)
