"""Functions of the coefficients that the user writes out: linear ones exactly, and others by the delta method."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from lse_cli.core.contrasts import Contrasts
from lse_cli.data.evaluate import FUNCTIONS, OPERATORS
from lse_cli.errors import ModelError
from lse_cli.exact.rational import ONE, Combination, double, linear_sum
from lse_cli.formula.linear import Expression, NotLinearError
from lse_cli.formula.tree import Call, Chain, Name, Node, Number, Wrapped
from lse_cli.model.base import Model
from lse_cli.model.covariance import Covariance, Estimates

_DERIVATIVES: dict[str, Callable[[float], float]] = {
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * math.log(2)),
    "log10": lambda x: 1 / (x * math.log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "exp": math.exp,
    "sqrt": lambda x: 0.5 / math.sqrt(x),
    "abs": lambda x: x / abs(x),
    "sin": math.cos,
    "cos": lambda x: -math.sin(x),
    "asin": lambda x: 1 / math.sqrt(1 - x * x),
    "asinh": lambda x: 1 / math.hypot(1, x),
}


@dataclass(frozen=True)
class _Tangent:
    """A value f(β̂), and the gradient of f there, by coefficient."""

    value: Fraction
    gradient: Combination
    arguments: tuple[Combination, ...] = ()  # the gradient of each thing that a curved step was applied to

    def through(self, value: Fraction | float, slope: Fraction | float) -> "_Tangent":
        """The chain rule."""
        gradient = linear_sum({0: Fraction(slope)}, [self.gradient])
        return _Tangent(Fraction(value), gradient, (*self.arguments, self.gradient))

    def combined(self, symbol: str, other: "_Tangent") -> "_Tangent":
        x, y = self.value, other.value
        if symbol == "^":
            value = Fraction(math.pow(x, y))
            slopes = y * Fraction(math.pow(x, y - 1)), value * Fraction(math.log(x) if other.gradient else 0)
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
            x = float(inner.value)
            with np.errstate(all="raise", under="ignore"):
                return inner.through(float(FUNCTIONS.get(function, abs)(x)), _DERIVATIVES[function](x))
        case Chain(operators, operands):
            total = _tangent(model, operands[0])
            for symbol, operand in zip(operators, operands[1:]):
                total = total.combined(symbol, _tangent(model, operand))
            return total
    raise AssertionError(node)


@dataclass(frozen=True)
class WrittenFunctions:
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
