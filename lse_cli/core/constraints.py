"""Linear equations among coefficients, solved exactly."""

from collections.abc import Sequence

from lse_cli.core.functions import Linear
from lse_cli.exact.rational import ONE


class ContradictionError(Exception):
    """No coefficients satisfy all the equations."""


def substitute(function: Linear, solved: dict[int, Linear]) -> Linear:
    terms = [(value, solved.get(column) or Linear({column: ONE})) for column, value in function.multipliers.items()]
    return Linear.sum_of(terms, function.constant)


def eliminate(equations: Sequence[Linear]) -> dict[int, Linear]:
    """Solve `function = 0` for as many coefficients as possible, the last first, in terms of the others."""
    solved: dict[int, Linear] = {}
    for equation in equations:
        rest = substitute(equation, solved)
        if not rest.multipliers:
            if rest.constant:
                raise ContradictionError
            continue
        column = max(rest.multipliers)
        multiplier = rest.multipliers.pop(column)
        step = {column: Linear.sum_of([(-1 / multiplier, rest)])}
        solved = {
            other: substitute(value, step) if column in value.multipliers else value for other, value in solved.items()
        }
        solved |= step
    return solved
