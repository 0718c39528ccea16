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


Node: TypeAlias = Name | Dot | Number | Call | Wrapped | Chain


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
        case Call(function, operand):
            return f"{function}({show(operand, spell)})"
        case Wrapped(operator, operand):
            return operator + show(operand, spell) + ")" * (operator == "(")
        case Chain(operators, operands):
            joints = ["", *(f" {operator} " if operator in "+-*" else operator for operator in operators)]
            return "".join(joint + show(operand, spell) for joint, operand in zip(joints, operands))


def walk(node: Node) -> Iterator[Node]:
    """Every node of a tree, the inner ones first."""
    if isinstance(node, Chain):
        for operand in node.operands:
            yield from walk(operand)
    elif isinstance(node, Call | Wrapped):
        yield from walk(node.operand)
    yield node


def names_in(*nodes: Node | None) -> list[str]:
    return list(dict.fromkeys(part.name for node in nodes if node for part in walk(node) if isinstance(part, Name)))


def renamed(node: Node, rename: Callable[[str], str]) -> Node:
    if isinstance(node, Name):
        return replace(node, name=rename(node.name))
    if isinstance(node, Chain):
        return replace(node, operands=tuple(renamed(operand, rename) for operand in node.operands))
    if isinstance(node, Call | Wrapped):
        return replace(node, operand=renamed(node.operand, rename))
    return node


def bare(node: Node) -> Node:
    """Without the I() or parentheses around it."""
    while (isinstance(node, Call) and node.function == "I") or (isinstance(node, Wrapped) and node.operator == "("):
        node = node.operand
    return node
