"""Linear equations among coefficients, solved exactly."""

from collections.abc import Sequence

from lse_cli.core.contrasts import LinearFunction
from lse_cli.exact.rational import ONE


class ContradictionError(Exception):
    """No coefficients satisfy all the equations."""


def substitute(function: LinearFunction, solved: dict[int, LinearFunction]) -> LinearFunction:
    terms = [
        (value, solved.get(column) or LinearFunction({column: ONE})) for column, value in function.multipliers.items()
    ]
    return LinearFunction.sum_of(terms, function.constant)


def eliminate(equations: Sequence[LinearFunction]) -> dict[int, LinearFunction]:
    """Solve `function = 0` for as many coefficients as possible, the last first, in terms of the others."""
    solved: dict[int, LinearFunction] = {}
    for equation in equations:
        rest = substitute(equation, solved)
        if not rest.multipliers:
            if rest.constant:
                raise ContradictionError
            continue
        column = max(rest.multipliers)
        multiplier = rest.multipliers.pop(column)
        step = {column: LinearFunction.sum_of([(-1 / multiplier, rest)])}
        solved = {
            other: substitute(value, step) if column in value.multipliers else value for other, value in solved.items()
        }
        solved |= step
    return solved
