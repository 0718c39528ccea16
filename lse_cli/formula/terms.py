"""R's algebra of terms: from `y ~ a * b` to the list a, b, a:b."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from lse_cli import limits
from lse_cli.errors import InputError
from lse_cli.formula.parser import Parser, Source, check_arithmetic
from lse_cli.formula.tree import Call, Chain, Dot, Name, Node, Number, Wrapped, names_in, quoted, renamed, show, walk

Term: TypeAlias = tuple[Node, ...]  # its variables, in the order in which the formula first names them
_Terms: TypeAlias = dict[int, None]  # an ordered set of terms, each a bit set of variables

_MOST_TERMS_BEFORE_REMOVAL = 10 * limits.MODEL_COLUMNS


@dataclass(frozen=True)
class Formula:
    """A formula whose names are those of columns, and whose dot is spelled out."""

    response: Node | None
    terms: tuple[Term, ...]
    offsets: tuple[Node, ...]
    has_intercept: bool

    @property
    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))


@dataclass(frozen=True)
class TypedFormula:
    """A formula as it was typed, found to be well formed before any file is opened."""

    source: Source
    left: Node | None
    right: Node

    @staticmethod
    def parse(text: str, what: str = "the formula") -> "TypedFormula":
        parser = Parser(Source(text, what))
        left = None if parser.take("~") else parser.expression()
        if left and not parser.take("~"):
            if "~" not in text:
                parser.source.fail(parser.at, "the ~ between response and predictors is missing, as in 'y ~ x'.")
            parser.end()
        right = parser.expression()
        parser.end()
        if left:
            check_arithmetic(left, parser.source)
            if not names_in(left):
                parser.source.fail(0, "the response names no column.")
        formula = TypedFormula(parser.source, left, right)
        formula.resolve(str, ["\0one", "\0other"])
        return formula

    @property
    def names(self) -> list[str]:
        return names_in(self.left, self.right)

    @property
    def has_dot(self) -> bool:
        return any(isinstance(node, Dot) for node in walk(self.right))

    def resolve(self, find_column: Callable[[str], str], dot_columns: Sequence[str]) -> Formula:
        response = renamed(self.left, find_column) if self.left else None
        taken = set(names_in(response))
        algebra = _Algebra(self.source, [name for name in dot_columns if name not in taken])
        masks = algebra.expand(renamed(self.right, find_column))
        _check_count(len(masks), limits.MODEL_COLUMNS)
        variables = list(algebra.bits)
        terms = tuple(tuple(variables[bit] for bit in _bits(mask)) for mask in sorted(masks, key=int.bit_count))
        if response and (response,) in terms:
            self.source.fail(self.right.at, f"the response {show(response)} is also among the predictors.")
        return Formula(response, terms, tuple(algebra.offsets), algebra.has_intercept)


def _bits(mask: int) -> Iterable[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _check_count(terms: int, most: int) -> None:
    if terms > most:
        raise InputError(f"the formula has more terms than the limit of {limits.MODEL_COLUMNS:,} model columns.")


class _Algebra:
    def __init__(self, source: Source, dot_columns: Sequence[str]) -> None:
        self._source, self._dot_columns = source, dot_columns
        self.bits: dict[Node, int] = {}
        self.offsets: list[Node] = []
        self.has_intercept = True

    def expand(self, node: Node, is_added: bool = True, is_alone: bool = True) -> _Terms:
        """`is_alone` is false inside an interaction, where neither the intercept nor an offset can stand."""
        match node:
            case Number(value) if value in (0, 1) and is_alone:
                self.has_intercept = bool(value) == is_added
                return {}
            case Number():
                self._source.fail(node.at, "a number is not a term. Arithmetic goes inside I(), as in I(2*x).")
            case Dot():
                return self._variables(Name(name) for name in self._dot_columns)
            case Wrapped("-", operand):
                self.expand(operand, not is_added, is_alone)
                return {}
            case Wrapped(_, operand):
                return self.expand(operand, is_added, is_alone)
            case Call("offset", operand):
                if not (is_added and is_alone):
                    self._source.fail(node.at, "an offset can only be added.")
                check_arithmetic(operand, self._source)
                if operand not in self.offsets:
                    self.offsets.append(operand)
                return {}
            case Call("factor", operand) if not isinstance(operand, Name):
                self._source.fail(operand.at, "factor() takes the name of one column.")
            case Call(_, operand):
                check_arithmetic(operand, self._source)
                return self._variables([node])
            case Name():
                return self._variables([node])
            case Chain("^", (base, exponent)):
                return self._power(node, base, exponent)
            case Chain(operators, operands):
                is_alone = is_alone and operators[0] in "+-"
                terms = self.expand(operands[0], is_added, is_alone)
                for operator, operand in zip(operators, operands[1:]):
                    terms = _combine(terms, operator, self.expand(operand, is_added != (operator == "-"), is_alone))
                    _check_count(len(terms), _MOST_TERMS_BEFORE_REMOVAL)
                return terms

    def _variables(self, nodes: Iterable[Node]) -> _Terms:
        return dict.fromkeys(1 << self.bits.setdefault(node, len(self.bits)) for node in nodes)

    def _power(self, node: Node, base: Node, exponent: Node) -> _Terms:
        terms = self.expand(base, is_alone=False)
        is_single = len(terms) < 2 and not any(isinstance(part, Dot) for part in walk(base))
        if is_single or not isinstance(exponent, Number) or exponent.value.denominator != 1 or exponent.value < 1:
            self._source.fail(
                node.at, f"^ crosses terms and is not arithmetic. For a power, write I({show(node, quoted)})."
            )
        crossed = terms
        for _ in range(min(int(exponent.value), len(terms)) - 1):
            crossed = _combine(terms, ":", crossed)
        return crossed


def _combine(left: _Terms, operator: str, right: _Terms) -> _Terms:
    if operator == "+":
        left.update(right)
        return left
    if operator == "-":
        return {term: None for term in left if term not in right}
    if operator == "/":
        outer = 0
        for term in left:
            outer |= term
        return left | dict.fromkeys(outer | term for term in right)
    crossed: _Terms = left | right if operator == "*" else {}
    for term in left:
        crossed.update(dict.fromkeys(term | other for other in right))
        _check_count(len(crossed), _MOST_TERMS_BEFORE_REMOVAL)
    return crossed
