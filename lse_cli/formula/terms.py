"""R's algebra of terms: from `y ~ a * b` to the list a, b, a:b."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from lse_cli import limits
from lse_cli.errors import InputError
from lse_cli.formula.derived import label_column
from lse_cli.formula.parser import Parser, TypedText, check_arithmetic
from lse_cli.formula.tree import (
    Call,
    Chain,
    Condition,
    Dot,
    Name,
    Node,
    Number,
    RowNumber,
    Text,
    Wrapped,
    bare,
    children,
    names_in,
    quoted,
    renamed,
    show,
    substituted,
    walk,
)

Term: TypeAlias = tuple[Node, ...]  # its variables, in the order in which the formula first names them
Crossed: TypeAlias = tuple[str, ...]  # columns whose combinations of labels are the levels of one factor
_Terms: TypeAlias = dict[int, None]  # an ordered set of terms, each a bit set of variables

_MOST_TERMS_BEFORE_REMOVAL = 10 * limits.MODEL_COLUMNS
_STAND_INS = ("\0one", "\0other")  # for the dot, before the columns are known: two, so that .^2 has some to cross
_VARYING_SLOPE = re.compile(r"\[+([^],]+)")  # fixest's id[t] and id[[t]]


@dataclass(frozen=True)
class Formula:
    """A formula whose names are those of columns, and whose dot is spelled out."""

    response: Node | None
    terms: tuple[Term, ...]
    offsets: tuple[Node, ...]
    has_intercept: bool
    error_terms: tuple[Crossed, ...] = ()  # from Error(), the coarsest first
    absorbed: tuple[Crossed, ...] = ()  # after the bar

    @property
    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def computed_variables(self) -> list[Node]:
        """Those that are neither a bare column nor factor() of one, and so are covariates in any command."""
        return [variable for variable in self.variables if not (isinstance(variable, Name) or label_column(variable))]


class TypedFormula(NamedTuple):
    """A formula as it was typed, found to be well formed before any file is opened."""

    typed: TypedText
    left: Node | None
    right: Node
    absorbed: Node | None
    right_start: int

    @staticmethod
    def parse(text: str, what: str = "the formula") -> "TypedFormula":
        parser = Parser(TypedText(text, what))
        left = None if parser.take("~") else parser.condition()
        if left and not parser.take("~"):
            if "~" not in text:
                parser.typed.fail(parser.at, "the ~ between response and predictors is missing, as in 'y ~ x'.")
            parser.end()
        right_start, right = parser.at, parser.expression()
        absorbed = parser.expression() if parser.take("|") else None
        if absorbed and parser.take("|", "~"):
            parser.typed.fail(
                parser.at - 1, "a formula has one bar. Name clusters with --cluster. lse has no instruments."
            )
        if absorbed and (slope := _VARYING_SLOPE.match(text, parser.at)):
            last = text[: parser.at].replace("|", "+").rpartition("+")[2].strip()
            term = ":".join([*(f"factor({name.strip()})" for name in re.split("[:^]", last)), slope[1].strip()])
            parser.typed.fail(parser.at, f"slopes cannot be absorbed. Put {term} among the predictors.")
        parser.end()
        if left:
            check_arithmetic(left, parser.typed)
            if not names_in(left):
                hint = f" If {show(left)} is a column's name, write `{show(left)}`." if isinstance(left, Number) else ""
                parser.typed.fail(0, f"the response names no column.{hint}")
        formula = TypedFormula(parser.typed, left, right, absorbed, right_start)
        formula.resolve(str, _STAND_INS)
        return formula

    @property
    def names(self) -> list[str]:
        return names_in(self.left, self.right, self.absorbed)

    @property
    def text(self) -> str:
        return self.typed.text

    @property
    def right_text(self) -> str:
        """All that follows the ~."""
        return self.text[self.right_start :].strip()

    @property
    def has_error_terms(self) -> bool:
        return any(isinstance(node, Call) and node.function == "Error" for node in walk(self.right))

    @property
    def has_dot(self) -> bool:
        return any(isinstance(node, Dot) for node in walk(self.right))

    def resolve(self, find_column: Callable[[str], str], dot_columns: Sequence[str]) -> Formula:
        response = renamed(self.left, find_column) if self.left else None
        absorbed = _absorbed(renamed(self.absorbed, find_column), self.typed) if self.absorbed else ()
        taken = {*names_in(response), *(factor[0] for factor in absorbed if len(factor) == 1)}
        algebra = _Algebra(self.typed, [name for name in dot_columns if name not in taken])
        masks = algebra.expand(renamed(self.right, find_column))
        _check_count(len(masks), limits.MODEL_COLUMNS)
        terms = algebra.terms_of(masks)
        if response and (response,) in terms:
            self.typed.fail(self.right.at, f"the response {show(response)} is also among the predictors.")
        has_intercept = algebra.has_intercept and not absorbed
        return Formula(response, terms, tuple(algebra.offsets), has_intercept, algebra.error_terms, absorbed)


def term_text(term: Term) -> str:
    """As it can be typed."""
    return ":".join(show(variable, quoted) for variable in term)


def right_side_text(formula: Formula) -> str:
    """As it can be typed, with the dot spelt out, and without Error() or the bar."""
    parts = [*map(term_text, formula.terms), *(f"offset({show(offset, quoted)})" for offset in formula.offsets)]
    return " + ".join(parts if formula.has_intercept or formula.absorbed else ["0", *parts]) or "1"


def _factors(node: Node, typed: TypedText, place: str, by_order: bool = True) -> tuple[Crossed, ...]:
    """The terms of a part of the formula in which every variable is a factor."""
    for part in walk(node):
        if isinstance(part, RowNumber):
            typed.fail(part.at, f"row() cannot go {place}. After --stack, the factor row tells the file's rows apart.")
    for term in node.operands if isinstance(node, Chain) and node.operators[0] in "+-" else [node]:
        for part in walk(term):
            if isinstance(part, Dot | Number) or (isinstance(part, Call) and part.function != "factor"):
                advice = f"Put {show(term, quoted)} among the predictors" if names_in(term) else "Leave that part out"
                typed.fail(term.at, f"only the names of factors go {place}. {advice}.")
    algebra = _Algebra(typed, ())
    terms = algebra.terms_of(algebra.expand(node, is_alone=False), by_order)
    return tuple(dict.fromkeys(tuple(names_in(*term)) for term in terms))


def _absorbed(node: Node, typed: TypedText) -> tuple[Crossed, ...]:
    def with_colons(part: Node) -> Node | None:
        """state^year is how fixest writes state:year."""
        if isinstance(part, Chain) and part.operators == "^":
            return Chain(":", tuple(substituted(operand, with_colons) for operand in part.operands), at=part.at)
        return None

    node = substituted(node, with_colons)
    crossings = [names_in(part) for part in walk(node) if isinstance(part, Chain) and part.operators[0] == ":"]
    return tuple(
        next((tuple(as_typed) for as_typed in crossings if set(as_typed) == set(factor)), factor)
        for factor in _factors(node, typed, "after the bar", by_order=False)
    )


def _bits(mask: int) -> Iterable[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _check_count(terms: int, most: int) -> None:
    if terms > most:
        raise InputError(f"the formula has more terms than the limit of {limits.MODEL_COLUMNS:,} model columns.")


class _Algebra:
    def __init__(self, typed: TypedText, dot_columns: Sequence[str]) -> None:
        self._typed, self._dot_columns = typed, dot_columns
        self.bits: dict[Node, int] = {}
        self.offsets: list[Node] = []
        self.has_intercept = True
        self.error_terms: tuple[Crossed, ...] = ()

    def terms_of(self, masks: _Terms, by_order: bool = True) -> tuple[Term, ...]:
        """Main effects first, then pairs, and so on; or else as they were written."""
        variables = list(self.bits)
        ordered = sorted(masks, key=int.bit_count) if by_order else masks
        return tuple(tuple(variables[bit] for bit in _bits(mask)) for mask in ordered)

    def expand(self, node: Node, is_added: bool = True, is_alone: bool = True) -> _Terms:
        """`is_alone` is false inside an interaction, where neither the intercept nor an offset can stand."""
        match node:
            case Number(value) if value in (0, 1) and is_alone:
                self.has_intercept = bool(value) == is_added
                return {}
            case Number():
                self._typed.fail(node.at, "a number is not a term. Arithmetic goes inside I(), as in I(2*x).")
            case Dot():
                return self._variables(Name(name) for name in self._dot_columns)
            case Wrapped("-", operand):
                self.expand(operand, not is_added, is_alone)
                return {}
            case Wrapped(_, operand):
                return self.expand(operand, is_added, is_alone)
            case Call("offset", operand):
                if not (is_added and is_alone):
                    self._typed.fail(node.at, "an offset can only be added.")
                check_arithmetic(operand, self._typed)
                if operand not in self.offsets:
                    self.offsets.append(operand)
                return {}
            case Call("Error", operand):
                if self.error_terms or not (is_added and is_alone):
                    self._typed.fail(node.at, "Error() can only be added, once, as in 'y ~ a * b + Error(block/a)'.")
                self.error_terms = _factors(operand, self._typed, "inside Error()")
                return {}
            case Condition("|"):
                advice = "For subjects or plots write + Error(subject) in lse anova; for fixed effects, 'y ~ x | firm'."
                self._typed.fail(node.at, f"lse has no random effects. {advice}")
            case Condition() | RowNumber():
                self._typed.fail(node.at, f"this is not a term. Write I({show(node, quoted)}).")
            case Text():
                self._typed.fail(node.at, "a column's name goes in `backticks`, and not in quotes.")
            case Call("factor", operand) if not isinstance(operand, Name):
                advice = f"Make {show(operand, quoted)} a column before lse reads the file."
                if isinstance(operand, Condition):
                    advice = f"A condition is already 1 or 0: write I({show(operand, quoted)})."
                self._typed.fail(operand.at, f"factor() takes the name of one column. {advice}")
            case Call():
                for argument in children(node):
                    check_arithmetic(argument, self._typed)
                return self._variables([node])
            case Name():
                return self._variables([node])
            case Chain("^", (base, exponent)):
                return self._power(node, base, bare(exponent))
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
        arithmetic = f"For a power, write I({show(node, quoted)})."
        has_dot = any(isinstance(part, Dot) for part in walk(base))
        if len(terms) < 2 and not has_dot:
            self._typed.fail(node.at, f"^ crosses terms and is not arithmetic. {arithmetic}")
        if not isinstance(exponent, Number) or exponent.value.denominator != 1 or exponent.value < 1:
            cause = "^ crosses terms, and needs a whole number from 1 up, as in (a + b)^2."
            self._typed.fail(node.at, cause if has_dot else f"{cause} {arithmetic}")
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
