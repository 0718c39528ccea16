"""A parser for R's notation. From loose to tight: `|`, `&`, `!`, comparisons, `+ -`, `* /`, `:`, a sign, `^`."""

import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, NoReturn

from lse_cli import limits
from lse_cli.errors import UsageError, likely_slips, listing
from lse_cli.formula.derived import FITTED_TRANSFORMS, fitted_in, is_derived, label_column
from lse_cli.formula.tree import (
    COMPARISONS,
    NAME,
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
    show,
    substituted,
    walk,
)

NUMERIC_FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "asin", "asinh")
TERM_FUNCTIONS = ("factor", "poly", "offset", "Error")  # these have no value as a number
FUNCTIONS = (*NUMERIC_FUNCTIONS, "pmin", "pmax", "I", "center", "scale", *TERM_FUNCTIONS, "is.na", "row")

NO_LAGS = "lse has no lags, leads or differences. Make that column before lse reads the file."
_HABITS = {
    **dict.fromkeys(("C", "as.factor"), "Write factor()."),
    "i": "Write factor(t), or factor(t):treated, and name the baseline with --reference t=0.",
    **dict.fromkeys(("ln", "np.log"), "Write log()."),
    **dict.fromkeys(("lag", "lead", "diff", "shift", "L", "l", "D", "d", "F"), NO_LAGS),
    **dict.fromkeys(("isna", "is.nan", "missing"), "Write is.na()."),
    "centre": "Write center().",
    "min": "For the smaller value in each row, write pmin().",
    "max": "For the larger value in each row, write pmax().",
    "ifelse": "A condition is already 1 or 0, as in I(x > 5).",
    "cbind": "Fit one response at a time. For repeated measures, use --stack time=y1,y2 with Error().",
    "relevel": "Choose the baseline with --reference FACTOR=LEVEL.",
    "interaction": "Cross factors with a colon, as in a:b.",
    "as.numeric": "A column of numbers is taken as it is, and a condition is already 1 or 0.",
    "as.Date": 'A date is ISO text in quotes, as in day >= "2024-01-31".',
    "mean": "For a column less its mean, write center(). A condition needs the number itself.",
    "c": "A list goes after %in%, as in g %in% c(1, 2).",
}
# What is typed where an operator or a name should come, and what to say.
_MISPLACED = (
    (r"=[<>]", "write <= or >=, with the = last."),
    (r"=", "this = is unexpected. To compare, write ==."),
    (r"%in%", "among terms, write b within a as a / b, and a condition as I(g %in% c(1, 2))."),
    (r"%", "the only operator with a % is %in%. For its opposite, write !(g %in% c(1, 2))."),
    (r"[<>!&]", "this {} is unexpected. Among terms, a condition goes in I(), as in I(x > 5)."),
    (r"#", "write a:b for Stata's a#b, and a * b for a##b."),
    (r"[\u2018\u2019\u201c\u201d]", 'this is a curly quote. Write a straight one, as in "a".'),
    (r"(?i:and)\b", "write & for '{}'."),
    (r"(?i:or)\b", "write | for '{}'."),
    (r"(?i:in)\b", "write %in% c(...) for '{}'."),
    (r"[)~,|]", "this {} is unexpected."),
)
_LOGICALS = {"TRUE": 1, "True": 1, "FALSE": 0, "False": 0}

NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_QUOTED = re.compile(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""", re.DOTALL)
_LONGEST_NUMBER = 400  # characters: room for 1e308 written out, and too few to slow exact arithmetic
_LEVELS = ("+-", "*/", ":")


class TypedText(NamedTuple):
    """Text that the user typed, and what to call it in an error."""

    text: str
    what: str = "the formula"

    def fail(self, at: int, cause: str, kind: type[UsageError] = UsageError) -> NoReturn:
        before, after = self.text[:at], self.text[at:]
        before = before if len(before) <= 40 else "..." + before[-37:]
        after = after if len(after) <= 30 else after[:27] + "..."
        raise kind(f"in {self.what}, {cause}", re.sub(r"\s", " ", f"  {before}[here]{after}"))


class Parser:
    def __init__(self, typed: TypedText, find_name: Callable[[int], tuple[str, int] | None] | None = None) -> None:
        """`find_name` recognises, at a position, a name that the usual rules would take apart; it returns its end."""
        self.typed, self._text, self._find_name = typed, typed.text, find_name
        self._position = self._depth = 0

    @property
    def at(self) -> int:
        while self._text[self._position : self._position + 1].isspace():
            self._position += 1
        return self._position

    def take(self, *symbols: str) -> str:
        """Consume and return the first of the symbols that comes next, if any does."""
        for symbol in symbols:
            if self._text.startswith(symbol, self.at):
                self._position += len(symbol)
                return symbol
        return ""

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self.at):
            self._position = match.end()
        return match

    def end(self) -> None:
        if self.at < len(self._text):
            self._unexpected("an operator such as + is missing")

    def _unexpected(self, otherwise: str) -> NoReturn:
        for pattern, cause in _MISPLACED:
            if found := re.compile(pattern).match(self._text, self.at):
                self.typed.fail(self.at, cause.format(found[0]))
        self.typed.fail(self.at, f"{otherwise}. A name with spaces or symbols goes in `backticks`.")

    def condition(self, operator: str = "|") -> Node:
        """A condition, or just arithmetic."""
        at, operands = self.at, []
        while True:
            operands.append(self.condition("&") if operator == "|" else self._comparison())
            if not self.take(operator * 2, operator):
                return Condition(operator, tuple(operands), at=at) if len(operands) > 1 else operands[0]

    def _comparison(self) -> Node:
        at = self.at
        if self.take("!"):
            return Condition("!", (self._nested(self._comparison),), at=at)
        left = self.expression()
        if self.take("%in%"):
            return Condition("%in%", (left, *(_if_logical(value, left) for value in self._values())), at=at)
        if self.take("<>", "~="):
            self.typed.fail(self._position - 2, "write != for 'not equal'.")
        if not (operator := self.take(*COMPARISONS)):
            return left
        right = self.expression()
        comparison = Condition(operator, (_if_logical(left, right), _if_logical(right, left)), at=at)
        if self._text.startswith(COMPARISONS, self.at):
            self.typed.fail(self.at, "comparisons cannot be chained. Join two with &, as in 1 < x & x < 5.")
        return comparison

    def _values(self) -> list[Node]:
        opened = self._match(re.compile(r"c\s*\("))
        if not opened:
            self.typed.fail(self.at, '%in% needs a list, as in c(1, 2) or c("a", "b").')
        return self._arguments(opened.end() - 1)

    def _arguments(self, opened: int) -> list[Node]:
        arguments = [self._nested(self.condition)]
        while self.take(","):
            arguments.append(self._nested(self.condition))
        self._close(opened)
        return arguments

    def expression(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return self._signed()
        at, operators, operands = self.at, "", [self.expression(level + 1)]
        while operator := self.take(*_LEVELS[level]):
            operators += operator
            operands.append(self.expression(level + 1))
        return Chain(operators, tuple(operands), at=at) if operators else operands[0]

    def _nested(self, parse: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > limits.NESTING:
            self.typed.fail(self.at, f"the nesting passes the limit of {limits.NESTING} levels.")
        node = parse()
        self._depth -= 1
        return node

    def _signed(self) -> Node:
        at = self.at
        if sign := self.take("+", "-"):
            return Wrapped(sign, self._nested(self._signed), at=at)
        base = self._atom()
        return Chain("^", (base, self._nested(self._signed)), at=at) if self.take("^", "**") else base

    def _atom(self) -> Node:
        at = self.at
        if self._find_name and (found := self._find_name(at)):
            name, self._position = found
            return Name(name, at=at)
        if self.take("("):
            inner = self._nested(self.condition)
            self._close(at)
            return Wrapped("(", inner, at=at)
        if match := self._match(NUMBER):
            if len(match[0]) > _LONGEST_NUMBER:
                self.typed.fail(at, "this number is too long.")
            return Number(Fraction(match[0]), match[0], at=at)
        if match := self._match(_BACKTICKS):
            return Name(re.sub(r"\\([`\\])", r"\1", match[1]), at=at)
        if match := self._match(_QUOTED):
            return Text(re.sub(r"""\\(["'\\])""", r"\1", match[1] or match[2] or ""), at=at)
        if match := self._match(NAME):
            if self.take("("):
                return self._call(match[0], at)
            return Dot(at=at) if match[0] == "." else Name(match[0], at=at)
        if mark := self.take("`", '"', "'"):
            self.typed.fail(at, f"this {'backtick' if mark == '`' else 'quote'} is never closed.")
        if at == len(self._text):
            self.typed.fail(at, "a name or number is missing at the end.")
        self._unexpected("a name or number should come next")

    def _close(self, opened: int) -> None:
        if self.at == len(self._text):
            self.typed.fail(opened, "this ( is never closed.")
        if not self.take(")"):
            self._unexpected("an operator or ) is missing")

    def _call(self, function: str, at: int) -> Node:
        opened = self._position - 1
        if function not in FUNCTIONS:
            self.typed.fail(at, f"there is no function {function}(). {_instead_of(function)}")
        if function == "row":
            self._close(opened)
            return RowNumber(at=at)
        if function == "poly":
            call = Call(function, self._nested(self.condition), *self._poly_arguments(), at=at)
            if self.take(","):
                self.typed.fail(self._position - 1, "poly() has too many arguments.")
            self._close(opened)
            return call
        operand, *more = self._arguments(opened)
        if function in ("pmin", "pmax") and not more:
            self.typed.fail(at, f"{function}() needs two arguments or more, as in {function}(x, 0).")
        if function not in ("pmin", "pmax") and more:
            self.typed.fail(more[0].at, f"{function}() has too many arguments.")
        if function == "is.na":
            return Condition(function, (operand,), at=at)
        return Call(function, operand, more=tuple(more), at=at)

    def _poly_arguments(self) -> tuple[int, bool]:
        degree = self._match(re.compile(r",\s*(?:degree\s*=\s*)?([0-9]{1,9})(?![0-9.])"))
        if not degree or not 1 <= int(degree[1]) <= limits.DEGREE:
            self.typed.fail(self.at, f"poly() needs a degree from 1 to {limits.DEGREE}, as in poly(x, 3).")
        raw = self._match(re.compile(r",\s*raw\s*=\s*(TRUE|FALSE|T|F)\b", re.IGNORECASE))
        return int(degree[1]), bool(raw and raw[1][0] in "Tt")


def _instead_of(function: str) -> str:
    if function in _HABITS:
        return _HABITS[function]
    # A slip in a short name would as likely be another function: tan() is not asin().
    slips = [
        name for name in likely_slips(function, FUNCTIONS) if len(function) > 5 or name.lower() == function.lower()
    ]
    return f"Did you mean {slips[0]}()?" if slips else f"The functions are {listing(FUNCTIONS, len(FUNCTIONS))}."


def _if_logical(node: Node, other: Node) -> Node:
    """TRUE is a label beside a column, and the number 1 beside a condition."""
    if not (isinstance(node, Name) and node.name in _LOGICALS):
        return node
    if isinstance(bare(other), Condition):
        return Number(Fraction(_LOGICALS[node.name]), node.name, at=node.at)
    return Text(node.name.upper(), at=node.at)


def check_arithmetic(node: Node, typed: TypedText, forbidden: tuple[str, ...] = ()) -> None:
    """Refuse what has a meaning among terms, but none as a number."""
    node = substituted(node, _without_factor)
    _check_operands(Wrapped("(", node), typed)
    for part in walk(node):
        if isinstance(part, Dot):
            typed.fail(part.at, "the dot stands for many columns, and is no value. For a missing one, write is.na(x).")
        if isinstance(part, Chain) and ":" in part.operators:
            typed.fail(part.at, "a colon has no meaning in a calculation. Multiply with *, or list every value.")
        if isinstance(part, Call) and part.function in (*TERM_FUNCTIONS, *forbidden):
            typed.fail(part.at, f"{show(part)} cannot be part of this calculation.")
        if is_derived(part) and (fitted := fitted_in(part)):
            cause = f"{show(fitted[0])} cannot share a condition with text, is.na() or row(). Give each its own I()."
            typed.fail(fitted[0].at, cause)
        _check_operands(part, typed)


def _without_factor(node: Node) -> Node | None:
    """Beside text, factor(x) is as good as x."""
    if not isinstance(node, Condition) or not any(isinstance(operand, Text) for operand in node.operands):
        return None
    return replace(node, operands=tuple(children(each)[0] if label_column(each) else each for each in node.operands))


def _check_operands(node: Node, typed: TypedText) -> None:
    operands = children(node)
    operator = node.operator if isinstance(node, Condition) else ""
    texts = [operand for operand in operands if isinstance(operand, Text)]
    if operator in ("&", "|", "!"):
        for operand in operands:
            _require_condition(operand, typed)
    elif texts and operator in (*COMPARISONS, "%in%"):
        others = [bare(operand) for operand in operands if not isinstance(operand, Text)]
        if len(others) != 1 or not isinstance(others[0], Name) or (operator == "%in%" and operands[0] in texts):
            typed.fail(texts[0].at, "text can only be compared with a column, and not with a number.")
    elif texts:
        typed.fail(texts[0].at, "text in quotes is only for comparing. A column's name goes in `backticks`.")


def _require_condition(node: Node, typed: TypedText) -> None:
    if not isinstance(bare(node), Condition):
        example = f"{show(node)} > 0" + f" or {show(node)} == TRUE" * isinstance(node, Name)
        typed.fail(node.at, f"{show(node)} is not a condition. Compare it with something, as in {example}.")


def parse_arithmetic(text: str, what: str, forbidden: tuple[str, ...] = FITTED_TRANSFORMS) -> Node:
    parser = Parser(TypedText(text, what))
    node = parser.condition()
    parser.end()
    check_arithmetic(node, parser.typed, forbidden)
    return node


def parse_condition(text: str, what: str) -> Node:
    node = parse_arithmetic(text, what)
    _require_condition(node, TypedText(text, what))
    return node
