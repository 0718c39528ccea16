"""The syntax tree that formulas, arithmetic and linear expressions share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TypeAlias

NAME = re.compile(r"(?:[^\W\d]|\.(?!\d))(?:[\w.]|[^\x00-\x7f\s])*")


@dataclass(frozen=True)
class _Placed:
    at: int = field(default=0, compare=False, kw_only=True)  # where it starts in the text


@dataclass(frozen=True)
class Name(_Placed):
    name: str


@dataclass(frozen=True)
class Dot(_Placed):
    pass


@dataclass(frozen=True)
class Number(_Placed):
    value: Fraction
    text: str = field(compare=False)


@dataclass(frozen=True)
class Call(_Placed):
    function: str
    operand: "Node"
    degree: int = 1  # these two belong to poly()
    is_raw: bool = False
    more: tuple["Node", ...] = ()  # the further arguments of pmin() and pmax()


@dataclass(frozen=True)
class Wrapped(_Placed):
    """An operand behind a sign, or in parentheses."""

    operator: str  # one of + - (
    operand: "Node"


@dataclass(frozen=True)
class Chain(_Placed):
    """Operands joined by operators of one precedence. It is flat, so that 2,000 terms are not 2,000 levels deep."""

    operators: str  # one character between each two operands
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Text(_Placed):
    """A label or a date, in quotes."""

    value: str


@dataclass(frozen=True)
class RowNumber(_Placed):
    pass


@dataclass(frozen=True)
class Condition(_Placed):
    """True or false in each row. Under %in%, the first operand is looked for among the others."""

    operator: str  # one of COMPARISONS, or & | ! %in% is.na
    operands: tuple["Node", ...]


Node: TypeAlias = Name | Dot | Number | Text | RowNumber | Call | Wrapped | Chain | Condition

COMPARISONS = ("==", "!=", "<=", ">=", "<", ">")


def quoted(name: str) -> str:
    """The name as it must be typed in a formula."""
    return name if NAME.fullmatch(name) and name != "." else "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"


def show(node: Node, spell: Callable[[str], str] = str) -> str:
    """The text of a tree, spaced as R spaces it. With `spell=quoted` it parses back."""
    match node:
        case Name(name):
            return spell(name)
        case Dot():
            return "."
        case Number(_, text):
            return text
        case Call("poly", operand, degree, is_raw):
            return f"poly({show(operand, spell)}, {degree}{', raw=TRUE' if is_raw else ''})"
        case Text(value):
            return '"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'
        case RowNumber():
            return "row()"
        case Call(function) | Condition("is.na" as function):
            return f"{function}({', '.join(show(part, spell) for part in children(node))})"
        case Condition("!", (operand,)):
            return f"!{show(operand, spell)}"
        case Condition("%in%", (operand, *values)):
            return f"{show(operand, spell)} %in% c({', '.join(show(value, spell) for value in values)})"
        case Condition(operator, operands):
            return f" {operator} ".join(show(operand, spell) for operand in operands)
        case Wrapped(operator, operand):
            return operator + show(operand, spell) + ")" * (operator == "(")
        case Chain(operators, operands):
            joints = ["", *(f" {operator} " if operator in "+-*" else operator for operator in operators)]
            return "".join(joint + show(operand, spell) for joint, operand in zip(joints, operands))


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Chain | Condition):
        return node.operands
    if isinstance(node, Call):
        return node.operand, *node.more
    return (node.operand,) if isinstance(node, Wrapped) else ()


def walk(node: Node) -> Iterator[Node]:
    """Every node of a tree, the inner ones first."""
    for child in children(node):
        yield from walk(child)
    yield node


def names_in(*nodes: Node | None) -> list[str]:
    return list(dict.fromkeys(part.name for node in nodes if node for part in walk(node) if isinstance(part, Name)))


def substituted(node: Node, substitute: Callable[[Node], Node | None]) -> Node:
    """With each outermost part for which `substitute` has something else replaced by that."""
    if other := substitute(node):
        return other
    parts = tuple(substituted(child, substitute) for child in children(node))
    if isinstance(node, Chain | Condition):
        return replace(node, operands=parts)
    if isinstance(node, Call):
        return replace(node, operand=parts[0], more=parts[1:])
    return replace(node, operand=parts[0]) if isinstance(node, Wrapped) else node


def renamed(node: Node, rename: Callable[[str], str]) -> Node:
    return substituted(node, lambda part: replace(part, name=rename(part.name)) if isinstance(part, Name) else None)


def bare(node: Node) -> Node:
    """Without the I() or parentheses around it."""
    while (isinstance(node, Call) and node.function == "I") or (isinstance(node, Wrapped) and node.operator == "("):
        node = node.operand
    return node
