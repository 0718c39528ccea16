"""A formula's arithmetic on the rows of a frame. Sums, products and whole powers are exact; the rest are doubles."""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.design.frame import Frame
from lse_cli.exact.column import ROUNDING, Exact
from lse_cli.exact.rational import ONE
from lse_cli.formula.tree import Call, Chain, Name, Node, Number, Wrapped, names_in, show

Monomial: TypeAlias = tuple[tuple[int, int], ...]  # pairs of an atom's position and its power
Standardising: TypeAlias = tuple[Fraction, Fraction]  # what center() or scale() subtracts, and then multiplies by

_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "sin", "cos")
}
_MOST_LIMBS = 400
_LARGEST = 1e300


class RowError(Exception):
    """A fault in one row. Whoever knows the files turns the line into a place."""

    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


class Evaluator:
    def __init__(self, frame: Frame, atoms: list[Node], learnt: Mapping[Node, Standardising]) -> None:
        self.frame, self._atoms, self._learnt = frame, atoms, learnt
        self._values: dict[Node, Exact] = {}
        self._monomials: dict[Monomial, Exact] = {}

    def monomial(self, monomial: Monomial) -> Exact:
        if monomial not in self._monomials:
            self._monomials[monomial] = self._multiply_out(monomial)
        return self._monomials[monomial]

    def _multiply_out(self, monomial: Monomial) -> Exact:
        if not monomial:
            return Exact.constant(ONE, self.frame.size)
        atom, power = monomial[-1]
        rest = (*monomial[:-1], (atom, power - 1)) if power > 1 else monomial[:-1]
        if not rest:
            return self.value(self._atoms[atom])
        product = self.monomial(rest) * self.monomial(((atom, 1),))
        if product.magnitude() > _LARGEST:
            raise OverflowError
        return product

    def value(self, node: Node) -> Exact:
        if isinstance(node, Name):
            return self.frame.numbers[node.name]
        if node not in self._values:
            with np.errstate(all="ignore"):
                self._values[node] = self._column(self._compute(node))
        return self._values[node]

    def weights(self, node: Node) -> Floats:
        weights = self.value(node).doubles()
        self.refuse(node, weights < 0, f"the weight {show(node)} is negative{{where}}. Weights must be 0 or more.")
        return weights

    def refuse(self, node: Node, is_bad: Flags, cause: str) -> None:
        """Stop at the first bad row, if there is one, and show the values that made it so."""
        if is_bad.any():
            row = int(is_bad.argmax())
            values = [f"{name} is {float(self.frame.numbers[name].at(row)):.15g}" for name in names_in(node)[:3]]
            because = f" where {' and '.join(values)}" if values else ""
            raise RowError(int(self.frame.lines[row]), cause.replace("{where}", because))

    def _column(self, value: Exact | Fraction) -> Exact:
        return Exact.constant(value, self.frame.size) if isinstance(value, Fraction) else value

    def _rounded(self, node: Node, values: Floats) -> Exact:
        if not np.isfinite(values).all():
            is_log = isinstance(node, Call) and node.function == "log"
            advice = "Use log1p(), or leave such rows out with --na." if is_log else "Change the formula or the data."
            self.refuse(node, ~np.isfinite(values), f"{show(node)} is not a finite number{{where}}. {advice}")
        return Exact.of_doubles(values)

    def _operand(self, node: Node) -> Exact | Fraction:
        return self.value(node) if names_in(node) else self._compute(node)

    def _compute(self, node: Node) -> Exact | Fraction:
        match node:
            case Number(value):
                return value
            case Wrapped("-", operand):
                return self._apply(node, self._operand(operand), "*", Fraction(-1))
            case Wrapped(_, operand) | Call("I", operand):
                return self._operand(operand)
            case Call("abs", operand):
                return abs(self.value(operand))
            case Call("center" | "scale", operand):
                centre, factor = self._learnt[node]
                return (self.value(operand) + self._column(-centre)).times(factor)
            case Call(function, operand):
                argument = self.value(operand)
                result = self._rounded(node, _FUNCTIONS[function](argument.doubles()))
                if function in ("log", "log2", "log10") and 0 < result.peak < 1:
                    result.rounding = max(ROUNDING, argument.rounding / result.peak)  # a log near 0 magnifies it
                return result
            case Chain(operators, operands):
                steps = zip(operators, map(self._operand, operands[1:]))
                total = reduce(lambda left, step: self._apply(node, left, *step), steps, self._operand(operands[0]))
                if isinstance(total, Exact) and total.magnitude() > _LARGEST:
                    self._rounded(node, total.doubles())
                return total
        raise AssertionError(node)

    def _apply(self, node: Node, left: Exact | Fraction, symbol: str, right: Exact | Fraction) -> Exact | Fraction:
        if symbol == "-":
            symbol, right = "+", self._apply(node, right, "*", Fraction(-1))
        if symbol == "/" and isinstance(right, Fraction) and right:
            symbol, right = "*", 1 / right
        if symbol == "^" and isinstance(right, Fraction) and right.denominator == 1:
            if _limbs(left) * abs(right) <= _MOST_LIMBS and (right >= 0 or (isinstance(left, Fraction) and left)):
                return left ** int(right)
        elif symbol in "+*" and _limbs(left) + _limbs(right) <= _MOST_LIMBS:
            if isinstance(left, Fraction) and isinstance(right, Fraction):
                return left + right if symbol == "+" else left * right
            if symbol == "*" and isinstance(right, Fraction):
                return self._column(left).times(right)
            if symbol == "*" and isinstance(left, Fraction):
                return self._column(right).times(left)
            return (
                self._column(left) + self._column(right) if symbol == "+" else self._column(left) * self._column(right)
            )
        in_doubles = {"+": operator.add, "*": operator.mul, "/": operator.truediv, "^": operator.pow}[symbol]
        return self._rounded(node, in_doubles(self._column(left).doubles(), self._column(right).doubles()))


def _limbs(value: Exact | Fraction) -> int:
    """Roughly how long a value is, its scale included."""
    scale = value if isinstance(value, Fraction) else value.scale
    length = (scale.numerator.bit_length() + scale.denominator.bit_length()) // 80
    return length + (1 if isinstance(value, Fraction) else len(value.parts) if value.form == "limbs" else 4)
