"""A formula's arithmetic on complete rows. Sums, products and whole powers are exact; the rest are doubles."""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.data.block import ExactBlock
from lse_cli.errors import RowError
from lse_cli.exact.column import ROUNDING, Exact
from lse_cli.formula.derived import column_name, is_derived, numbers_in
from lse_cli.formula.tree import Call, Chain, Condition, Name, Node, Number, Wrapped, children, show

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
LARGEST = 1e300  # leaves a double room for the sums
_MOST_LIMBS = 400  # a longer result is not worth its time, and is computed in doubles


class Standardising(NamedTuple):
    """What center() or scale() subtracts, and then multiplies by."""

    centre: Fraction
    factor: Fraction


class Evaluator:
    def __init__(self, block: ExactBlock, transforms: Mapping[Node, Standardising] | None = None) -> None:
        self.block, self._transforms = block, transforms or {}
        self._values: dict[Node, Exact] = {}

    def value(self, node: Node) -> Exact:
        if isinstance(node, Name):
            return self.block.numbers[node.name]
        if node not in self._values:
            with np.errstate(all="ignore"):
                self._values[node] = self._column(self._compute(node))
        return self._values[node]

    def refuse(self, node: Node, is_bad: Flags, fault: str, advice: str = "") -> None:
        """Stop at the first bad row, if there is one, and show the values that made it so."""
        if is_bad.any():
            row = int(is_bad.argmax())
            values = [f"{name} is {float(self.block.numbers[name].at(row)):.15g}" for name in numbers_in(node)[:3]]
            where = f" where {' and '.join(values)}" if values else ""
            raise RowError(int(self.block.rows[row]), f"{fault}{where}. {advice}".strip())

    def _column(self, value: Exact | Fraction) -> Exact:
        return Exact.constant(value, self.block.size) if isinstance(value, Fraction) else value

    def _rounded(self, node: Node, values: Floats) -> Exact:
        if not np.isfinite(values).all():
            advice = "Change the formula or the data."
            if isinstance(node, Call) and node.function == "log":
                advice = f"Use log1p(), or leave such rows out with --where '{column_name(node.operand)} > 0'."
            self.refuse(node, ~np.isfinite(values), f"{show(node)} is not a finite number", advice)
        return Exact.of_doubles(values)

    def _operand(self, node: Node) -> Exact | Fraction:
        return self.value(node) if numbers_in(node) else self._compute(node)

    def _compute(self, node: Node) -> Exact | Fraction:
        match node:
            case _ if is_derived(node):
                return self.block.numbers[column_name(node)]
            case Number(value):
                return value
            case Wrapped("-", operand):
                return self._apply(node, self._operand(operand), "*", Fraction(-1))
            case Wrapped(_, operand) | Call("I", operand):
                return self._operand(operand)
            case Call("abs", operand):
                return abs(self.value(operand))
            case Call("center" | "scale", operand):
                centre, factor = self._transforms[node]
                return (self.value(operand) - self._column(centre)).times(factor)
            case Call("pmin" | "pmax" as function):
                symbol = "<" if function == "pmin" else ">"
                return reduce(lambda one, other: _chosen(one, symbol, other), map(self.value, children(node)))
            case Call(function, operand):
                argument = self.value(operand)
                result = self._rounded(node, FUNCTIONS[function](argument.doubles()))
                if function in ("log", "log2", "log10") and 0 < result.peak < 1:
                    result.rounding = max(ROUNDING, argument.rounding / result.peak)  # a log near 0 magnifies it
                return result
            case Condition():
                return Exact.of_integers(self._is_true(node).astype(np.float64), 1.0)
            case Chain(operators, operands):
                total = self._operand(operands[0])
                for symbol, operand in zip(operators, operands[1:]):
                    total = self._apply(node, total, symbol, self._operand(operand))
                if isinstance(total, Exact) and total.magnitude() > LARGEST:
                    self._rounded(node, total.doubles())
                return total
        raise AssertionError(node)

    def _is_true(self, condition: Condition) -> Flags:
        first, *others = map(self.value, condition.operands)
        if condition.operator == "!":
            return first.signs() == 0  # type: ignore[no-any-return]
        if condition.operator == "%in%":
            return reduce(operator.or_, (compared(first, "==", other) for other in others))
        if condition.operator in ("&", "|"):
            join = operator.and_ if condition.operator == "&" else operator.or_
            return reduce(join, (operand.signs() != 0 for operand in (first, *others)))  # type: ignore[no-any-return]
        return compared(first, condition.operator, others[0])

    def _apply(self, node: Node, left: Exact | Fraction, symbol: str, right: Exact | Fraction) -> Exact | Fraction:
        if symbol == "-":
            symbol, right = "+", self._apply(node, right, "*", Fraction(-1))
        if symbol == "/" and isinstance(right, Fraction) and right:
            symbol, right = "*", 1 / right
        if symbol == "^" and isinstance(right, Fraction) and right.denominator == 1:
            has_exact_power = right >= 0 or (isinstance(left, Fraction) and left != 0)
            if has_exact_power and _limbs(left) * abs(right) <= _MOST_LIMBS:
                return left ** int(right)
        elif symbol in "+*" and _limbs(left) + _limbs(right) <= _MOST_LIMBS:
            if isinstance(left, Fraction) and isinstance(right, Fraction):
                return left + right if symbol == "+" else left * right
            if symbol == "+":
                return self._column(left) + self._column(right)
            if isinstance(right, Fraction):
                return self._column(left).times(right)
            return right.times(left) if isinstance(left, Fraction) else left * right
        return self._rounded(node, OPERATORS[symbol](self._column(left).doubles(), self._column(right).doubles()))


def compared(left: Exact, symbol: str, right: Exact) -> Flags:
    """What is already rounded is compared as doubles, so that a computed 0.1 equals a typed one."""
    sides = (left.doubles(), right.doubles()) if left.rounding or right.rounding else ((left - right).signs(), 0)
    outcome: Flags = OPERATORS[symbol](*sides)
    return outcome


def _chosen(one: Exact, symbol: str, other: Exact) -> Exact:
    """In each row `one` if it stands in that relation to `other`, and else `other`."""
    is_one = compared(one, symbol, other)
    return one.limbs().where(is_one) + other.limbs().where(~is_one)


def _limbs(value: Exact | Fraction) -> int:
    """Roughly how long a value is, its scale included."""
    scale = value if isinstance(value, Fraction) else value.scale
    length = (scale.numerator.bit_length() + scale.denominator.bit_length()) // 80
    if isinstance(value, Fraction):
        return length + 1
    return length + (len(value.parts) if value.form == "limbs" else 4)
