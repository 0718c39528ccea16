"""A precedence parser for R's notation. From loose to tight: `+ -`, `* /`, `:`, a sign, `^`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NoReturn

from lse_cli import limits
from lse_cli.errors import UsageError, suggestion
from lse_cli.formula.tree import NAME, Call, Chain, Dot, Name, Node, Number, Wrapped, show, walk

ARITHMETIC_FUNCTIONS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "I")
LEARNT_FUNCTIONS = ("center", "scale", "poly")
FUNCTIONS = (*ARITHMETIC_FUNCTIONS, *LEARNT_FUNCTIONS, "factor", "offset")
_OTHER_SPELLINGS = {"C": "factor", "as.factor": "factor", "ln": "log", "centre": "center", "np.log": "log"}

NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_LEVELS = ("+-", "*/", ":")


@dataclass(frozen=True)
class Source:
    """Text that the user typed, and what to call it in an error."""

    text: str
    what: str = "the formula"

    def fail(self, at: int, cause: str) -> NoReturn:
        before, after = self.text[:at], self.text[at:]
        before = before if len(before) <= 40 else "..." + before[-37:]
        after = after if len(after) <= 30 else after[:27] + "..."
        raise UsageError(f"in {self.what}, {cause}", re.sub(r"\s", " ", f"  {before}[here]{after}"))


class Parser:
    def __init__(self, source: Source, find_name: Callable[[int], tuple[str, int] | None] | None = None) -> None:
        """`find_name` recognises, at a position, a name that the usual rules would take apart; it returns its end."""
        self.source, self._text, self._find_name = source, source.text, find_name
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
        found = self._text[self.at : self.at + 1]
        if found == ")":
            self.source.fail(self.at, "this ) is unexpected.")
        if found and found in "~,=":
            self.source.fail(self.at, f"this {found} is unexpected.")
        self.source.fail(self.at, f"{otherwise}. A name with spaces or symbols goes in `backticks`.")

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
            self.source.fail(self.at, f"the nesting passes the limit of {limits.NESTING} levels.")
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
            inner = self._nested(self.expression)
            self._close(at)
            return Wrapped("(", inner, at=at)
        if match := self._match(NUMBER):
            if len(match[0]) > 400:
                self.source.fail(at, "this number is too long.")
            return Number(Fraction(match[0]), match[0], at=at)
        if match := self._match(_BACKTICKS):
            return Name(re.sub(r"\\([`\\])", r"\1", match[1]), at=at)
        if match := self._match(NAME):
            if self.take("("):
                return self._call(match[0], at)
            return Dot(at=at) if match[0] == "." else Name(match[0], at=at)
        if self.take("`"):
            self.source.fail(at, "this backtick is never closed.")
        if at == len(self._text):
            self.source.fail(at, "a name or number is missing at the end.")
        self._unexpected("a name or number should come next")

    def _close(self, opened: int) -> None:
        if self.at == len(self._text):
            self.source.fail(opened, "this ( is never closed.")
        if not self.take(")"):
            self._unexpected("an operator or ) is missing")

    def _call(self, function: str, at: int) -> Node:
        if function not in FUNCTIONS:
            known = _OTHER_SPELLINGS.get(function)
            hint = f"Write {known}()." if known else suggestion(function, FUNCTIONS, "functions")
            self.source.fail(at, f"there is no function {function}(). {hint}")
        operand = self._nested(self.expression)
        degree, is_raw = self._poly_arguments() if function == "poly" else (1, False)
        if self.take(","):
            self.source.fail(self._position - 1, f"{function}() has too many arguments.")
        self._close(at + len(function))
        return Call(function, operand, degree, is_raw, at=at)

    def _poly_arguments(self) -> tuple[int, bool]:
        degree = self._match(re.compile(r",\s*(?:degree\s*=\s*)?([0-9]{1,9})(?![0-9.])"))
        if not degree or not 1 <= int(degree[1]) <= limits.DEGREE:
            self.source.fail(self.at, f"poly() needs a degree from 1 to {limits.DEGREE}, as in poly(x, 3).")
        raw = self._match(re.compile(r",\s*raw\s*=\s*(TRUE|FALSE|T|F)\b", re.IGNORECASE))
        return int(degree[1]), bool(raw and raw[1][0] in "Tt")


def check_arithmetic(node: Node, source: Source, forbidden: tuple[str, ...] = ()) -> None:
    """Refuse what has a meaning among terms, but none as a number."""
    for part in walk(node):
        if isinstance(part, Dot):
            source.fail(part.at, "the dot stands for many columns, so it cannot be part of a calculation.")
        if isinstance(part, Chain) and ":" in part.operators:
            source.fail(part.at, "a colon has no meaning in a calculation. Multiply with *.")
        if isinstance(part, Call) and part.function in ("factor", "poly", "offset", *forbidden):
            source.fail(part.at, f"{show(part)} cannot be part of this calculation.")


def parse_arithmetic(text: str, what: str, forbidden: tuple[str, ...] = LEARNT_FUNCTIONS) -> Node:
    parser = Parser(Source(text, what))
    node = parser.expression()
    parser.end()
    check_arithmetic(node, parser.source, forbidden)
    return node
