"""Functions of the coefficients that the user writes out: linear ones exactly, and others by the delta method."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Context, Decimal, DivisionByZero, InvalidOperation, Overflow, Underflow, localcontext
from fractions import Fraction
from typing import NamedTuple

from lse_cli.core.contrasts import Contrasts
from lse_cli.data.evaluate import OPERATORS
from lse_cli.errors import ModelError
from lse_cli.exact.rational import ONE, Combination, double, linear_sum
from lse_cli.formula.linear import Expression, NotLinearError
from lse_cli.formula.tree import Call, Chain, Name, Node, Number, Wrapped
from lse_cli.model.base import Model
from lse_cli.model.covariance import Covariance, Estimates

# Far more digits than a double's, so that exp(b) − 1 keeps its own when b is small; and about a double's range.
_PRECISE = Context(prec=60, Emin=-330, Emax=330, traps=[InvalidOperation, DivisionByZero, Overflow, Underflow])
_LN_2, _LN_10 = _PRECISE.ln(2), _PRECISE.ln(10)

_VALUE_AND_SLOPE: dict[str, Callable[[Decimal], tuple[Decimal | float, Decimal | float]]] = {
    "log": lambda x: (x.ln(), 1 / x),
    "log2": lambda x: (x.ln() / _LN_2, 1 / (x * _LN_2)),
    "log10": lambda x: (x.log10(), 1 / (x * _LN_10)),
    "log1p": lambda x: (math.log1p(x), 1 / (1 + x)),
    "exp": lambda x: (x.exp(), x.exp()),
    "sqrt": lambda x: (x.sqrt(), 1 / (2 * x.sqrt())),
    "abs": lambda x: (abs(x), x / abs(x)),
    "sin": lambda x: (math.sin(x), math.cos(x)),
    "cos": lambda x: (math.cos(x), -math.sin(x)),
    "asin": lambda x: (math.asin(x), 1 / (1 - x * x).sqrt()),
    "asinh": lambda x: (math.asinh(x), 1 / math.hypot(1, x)),
}


def _decimal(value: Fraction) -> Decimal:
    return _PRECISE.divide(value.numerator, value.denominator)


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    return Fraction(_PRECISE.power(_decimal(base), _decimal(exponent))) if exponent else ONE


class _Tangent(NamedTuple):
    """A value f(β̂), and the gradient of f there, by coefficient."""

    value: Fraction
    gradient: Combination
    arguments: tuple[Combination, ...] = ()  # the gradient of each thing that a curved step was applied to

    def through(self, value: Decimal | float, slope: Decimal | float) -> "_Tangent":
        """The chain rule."""
        gradient = linear_sum({0: Fraction(slope)}, [self.gradient])
        return _Tangent(Fraction(value), gradient, (*self.arguments, self.gradient))

    def combined(self, symbol: str, other: "_Tangent") -> "_Tangent":
        x, y = self.value, other.value
        if symbol == "^":
            value = _power(x, y)
            slopes = y * _power(x, y - 1), value * Fraction(math.log(x) if other.gradient else 0)
        else:
            value = OPERATORS[symbol](x, y)
            slopes = (1 / y, -value / y) if symbol == "/" else {"+": (ONE, ONE), "-": (ONE, -ONE), "*": (y, x)}[symbol]
        gradients = self.gradient, other.gradient
        is_linear = {"*": not all(gradients), "/": not other.gradient, "^": False}.get(symbol, True)
        arguments = *self.arguments, *other.arguments, *(() if is_linear else gradients)
        return _Tangent(value, linear_sum(dict(enumerate(slopes)), gradients), arguments)


def _tangent(model: Model, node: Node) -> _Tangent:
    match node:
        case Name(name):
            gradient = {model.vocabulary.position(name): ONE}
            return _Tangent(model.contrasts([Expression(gradient)]).estimates[0], gradient)
        case Number(value):
            return _Tangent(value, {})
        case Wrapped(sign, operand):
            inner = _tangent(model, operand)
            return _Tangent(Fraction(0), {}).combined("-", inner) if sign == "-" else inner
        case Call(function, operand):
            inner = _tangent(model, operand)
            with localcontext(_PRECISE):
                return inner.through(*_VALUE_AND_SLOPE[function](_decimal(inner.value)))
        case Chain(operators, operands):
            total = _tangent(model, operands[0])
            for symbol, operand in zip(operators, operands[1:]):
                total = total.combined(symbol, _tangent(model, operand))
            return total
    raise AssertionError(node)


class WrittenFunctions(NamedTuple):
    contrasts: Contrasts  # each function itself, or else its gradient at β̂
    nonlinear_values: dict[int, float]

    @staticmethod
    def of(model: Model, texts: Sequence[str], option: str = "--estimate") -> "WrittenFunctions":
        expressions, values = [], {}
        for index, text in enumerate(texts):
            try:
                expressions.append(model.vocabulary.expression(text, option))
            except NotLinearError:
                try:
                    tangent = _tangent(model, model.vocabulary.tree(text, option))
                    values[index] = double(tangent.value)
                except (ArithmeticError, ValueError):
                    raise ModelError(f"{option} '{text}' has no value, or no slope, at the estimates.") from None
                # A gradient may be estimable by chance, as that of b² is where a dependent b was set to zero.
                arguments = [Expression(gradient) for gradient in tangent.arguments if gradient]
                if arguments:
                    model.require_estimable(model.contrasts(arguments), [text] * len(arguments))
                expressions.append(Expression(tangent.gradient))
        return WrittenFunctions(model.require_estimable(model.contrasts(expressions), texts), values)

    def estimates(self, covariance: Covariance) -> Estimates:
        """The delta method takes Var f(β̂) to be g'Vg, for the gradient g."""
        estimates = covariance.estimates(self.contrasts)
        values = estimates.values.copy()
        values[list(self.nonlinear_values)] = list(self.nonlinear_values.values())
        return replace(estimates, values=values)
