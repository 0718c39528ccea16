"""Expressions in the coefficients' names, as typed after --estimate, --test and --constraint."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from lse_cli.errors import ModelError, UsageError, suggestion
from lse_cli.formula.parser import NUMBER, NUMERIC_FUNCTIONS, Parser, TypedText
from lse_cli.formula.tree import NAME, Call, Chain, Name, Node, Number, Wrapped, names_in, walk

_NOT_LINEAR = "the expression must be linear: coefficients times numbers, added up."
_LONGEST_POWER = 4000  # bits, past any double. A longer power of a number is not worked out exactly
_GOES_ON = re.compile(r"[\w.]|\s*[\[(:]")
_NAME_LIKE = re.compile(
    rf"\(\s*intercept\s*\)|(?:`[^`]*`|{NAME.pattern})(?:\[[^\]]*\]|\([^)]*\)|:?{NAME.pattern})*", re.I
)
_FUNCTION = re.compile(rf"(?:{'|'.join(NUMERIC_FUNCTIONS)})\s*\(")


class NotLinearError(UsageError):
    pass


class Expression(NamedTuple):
    """Linear in the coefficients as they are reported. A model turns it into a `LinearFunction` of the columns of X.

    The two differ under sum coding and constraints, where there are more coefficients than columns.
    """

    multipliers: dict[int, Fraction]  # by position among the coefficients. One that cancels stays, as 0
    constant: Fraction = Fraction(0)

    def times(self, factor: Fraction) -> "Expression":
        return Expression({key: value * factor for key, value in self.multipliers.items()}, self.constant * factor)

    def plus(self, other: "Expression") -> "Expression":
        changed = {key: self.multipliers.get(key, 0) + value for key, value in other.multipliers.items()}
        return Expression(self.multipliers | changed, self.constant + other.constant)


def _power(base: Fraction, exponent: Fraction) -> Fraction | float:
    bits = max(abs(base.numerator), base.denominator).bit_length() * abs(exponent)
    return base ** int(exponent) if exponent.denominator == 1 and bits <= _LONGEST_POWER else math.pow(base, exponent)


def _constant(typed: TypedText, at: int, function: Callable[..., Fraction | float], *arguments: Fraction) -> Expression:
    try:
        return Expression({}, Fraction(function(*arguments)))
    except (ArithmeticError, ValueError):
        typed.fail(at, "this is not a finite number.")


def _significant(text: str, start: int = 0) -> Iterator[tuple[str, int]]:
    """The characters that matter in a name, each with its end: spaces count only inside brackets."""
    depth = 0
    for position in range(start, len(text)):
        character = text[position]
        depth = max(0, depth + (character == "[") - (character == "]"))
        if depth or not (character.isspace() or character == "`"):
            yield character, position + 1


def squeezed(name: str) -> str:
    return "".join(character for character, _ in _significant(name)) if " " in name or "`" in name else name


def pasteable(name: str) -> str:
    """The name as it must be typed inside a longer expression."""
    outside = re.sub(r"\[[^\]]*\]|\(.*\)", "", name)
    return f"`{name}`" if (NUMBER.fullmatch(name) or re.search(r"[-+*/=,^]", outside)) and "`" not in name else name


class Vocabulary:
    """The coefficient names of a model. They may hold any character, so the longest one that fits is taken."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._positions = {name: position for position, name in enumerate(names)}
        self._by_squeezed = {squeezed(name): name for name in reversed(names)}
        self._by_folded: dict[str, str | None] = {}
        for key, name in self._by_squeezed.items():
            self._by_folded[key.casefold()] = None if key.casefold() in self._by_folded else name
        self._longest = max(map(len, self._by_squeezed), default=0)

    def position(self, name: str) -> int:
        return self._positions[name]

    def tree(self, text: str, option: str) -> Node:
        """Any arithmetic on coefficients. Its names are theirs."""
        parser = self._parser(text, option)
        node = parser.expression()
        parser.end()
        for part in walk(node):
            is_function = isinstance(part, Call) and part.function in NUMERIC_FUNCTIONS
            is_operation = isinstance(part, Wrapped) or (isinstance(part, Chain) and ":" not in part.operators)
            if not (is_function or is_operation or isinstance(part, Name | Number)):
                parser.typed.fail(part.at, "only coefficients, numbers and functions such as exp() can be used.")
        if not names_in(node):
            parser.typed.fail(0, "no coefficient is named.")
        return node

    def expression(self, text: str, option: str) -> Expression:
        """Raises NotLinearError if it is not linear."""
        return self._evaluate(self.tree(text, option), TypedText(text, option))

    def equations(self, text: str, option: str) -> list[Expression]:
        """Each as `expression = 0`. `a = b = c` is two equations, and a lone `a` means `a = 0`."""
        parser = self._parser(text, option)
        equations = []
        while True:
            sides = [parser.expression()]
            while parser.take("==", "="):
                sides.append(parser.expression())
            for left, right in zip(sides, sides[1:] or [Number(Fraction(0), "0")]):
                difference = self._evaluate(Chain("-", (left, right)), parser.typed)
                equations.append(self._naming_some(difference, parser.typed))
            if not parser.take(","):
                parser.end()
                return equations

    @staticmethod
    def _naming_some(expression: Expression, typed: TypedText) -> Expression:
        if not expression.multipliers:
            typed.fail(0, "no coefficient is named.")
        return expression

    def _parser(self, text: str, option: str) -> Parser:
        return Parser(TypedText(text, option), lambda at: self._find(text, at, option))

    def _find(self, text: str, at: int, option: str) -> tuple[str, int] | None:
        found, letters = None, ""
        for character, end in _significant(text, at):
            letters += character
            if len(letters) > self._longest:
                break
            name = self._by_squeezed.get(letters) or self._by_folded.get(letters.casefold())
            if not name:
                continue
            if text.count("`", at, end) % 2:
                if not text.startswith("`", end):
                    continue
                end += 1
            spelled = text[at:end]
            if not _GOES_ON.match(text, end) and not NUMBER.fullmatch(spelled):
                found = next((exact for exact in (spelled, spelled.strip("`")) if exact in self._positions), name), end
        if not found and not _FUNCTION.match(text, at) and (unknown := _NAME_LIKE.match(text, at)):
            hint = suggestion(unknown[0], self._names, "coefficients")
            factor, bracket, _ = unknown[0].partition("[")
            if bracket and any(name.startswith(factor + bracket) for name in self._names):
                hint = f"If that level is the baseline, its coefficient is 0: leave it out. {hint}"
            raise ModelError(f"{option}: the model has no coefficient '{unknown[0]}'. {hint}")
        return found

    def _evaluate(self, node: Node, typed: TypedText) -> Expression:
        match node:
            case Name(name) if name in self._positions:
                return Expression({self._positions[name]: Fraction(1)})
            case Number(value):
                return Expression({}, value)
            case Wrapped(operator, operand):
                return self._evaluate(operand, typed).times(Fraction(-1 if operator == "-" else 1))
            case Call(function, operand) if function in NUMERIC_FUNCTIONS and not names_in(operand):
                argument = self._evaluate(operand, typed).constant
                return _constant(typed, node.at, abs if function == "abs" else getattr(math, function), argument)
            case Chain(operators, operands):
                total = self._evaluate(operands[0], typed)
                for operator, operand in zip(operators, operands[1:]):
                    total = self._apply(total, operator, self._evaluate(operand, typed), typed, operand.at)
                return total
        typed.fail(node.at, _NOT_LINEAR, NotLinearError)

    @staticmethod
    def _apply(left: Expression, operator: str, right: Expression, typed: TypedText, at: int) -> Expression:
        if operator in "+-":
            return left.plus(right if operator == "+" else right.times(Fraction(-1)))
        if operator == "*" and not (left.multipliers and right.multipliers):
            return right.times(left.constant) if right.multipliers else left.times(right.constant)
        if operator == "/" and not right.multipliers:
            return left.times(1 / right.constant) if right.constant else typed.fail(at, "this divides by zero.")
        if operator == "^" and not left.multipliers and not right.multipliers:
            return _constant(typed, at, _power, left.constant, right.constant)
        typed.fail(at, _NOT_LINEAR, NotLinearError)
