"""Parts of a formula that need more than numbers: labels, gaps, or the row's number.

Each is worked out while rows are selected, and from there on is a column of numbers under its own text.
"""

from collections.abc import Collection, Iterator
from typing import TypeGuard

from lse_cli.errors import InputError
from lse_cli.formula.tree import (
    Call,
    Condition,
    Name,
    Node,
    RowNumber,
    Text,
    bare,
    children,
    names_in,
    quoted,
    show,
    walk,
)

FITTED_TRANSFORMS = ("center", "scale", "poly")  # each takes something, such as the mean, from the rows of the fit


def is_derived(node: Node) -> bool:
    if not isinstance(node, Condition | RowNumber):
        return False
    parts = list(walk(node))
    return any(map(_needs_more_than_numbers, parts)) or (any(map(_outlasts_gaps, parts)) and not fitted_in(node))


def is_fitted_transform(node: Node) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in FITTED_TRANSFORMS


def fitted_in(node: Node) -> list[Call]:
    """The parts that have no value until the rows are chosen."""
    return list(filter(is_fitted_transform, walk(node)))


def _outlasts_gaps(node: Node) -> bool:
    """Whether it may be known in a row that lacks one of its columns, as `x > 0 | z > 0` is."""
    operator = node.operator if isinstance(node, Condition) else ""
    return operator == "%in%" or (operator in ("&", "|") and len(names_in(node)) > 1)


def _needs_more_than_numbers(node: Node) -> bool:
    if isinstance(node, Condition) and node.operator in ("==", "!="):  # two columns may both hold labels
        return all(isinstance(bare(operand), Name) for operand in node.operands)
    return isinstance(node, Text | RowNumber) or (isinstance(node, Condition) and node.operator == "is.na")


def label_column(node: Node) -> str | None:
    """The column of `factor(x)`, which says that x holds labels whatever they look like."""
    match node:
        case Call("factor", Name(name)):
            return name
    return None


def column_name(node: Node) -> str:
    return show(node, quoted)


def _inputs(node: Node) -> Iterator[Node]:
    if isinstance(node, Name) or is_derived(node):
        yield node
    else:
        for child in children(node):
            yield from _inputs(child)


def derived_in(*nodes: Node | None) -> list[Node]:
    """One for each spelling: `row() > 30` and `row() > 30.0` are equal nodes, but each is looked up by its text."""
    parts = (part for node in nodes if node for part in _inputs(node))
    return list({column_name(part): part for part in parts if not isinstance(part, Name)}.values())


def refuse_namesakes(columns: Collection[str], *nodes: Node | None) -> None:
    """A derived column would take the place of one of these that has its name."""
    for part in (part for node in nodes if node for part in walk(node)):
        if is_derived(part) and (name := column_name(part)) in columns:
            raise InputError(f"the column {quoted(name)} cannot be told from the calculation {name}. Rename it.")


def plain_names_in(*nodes: Node | None) -> list[str]:
    """The columns that are used as they are."""
    parts = (part for node in nodes if node for part in _inputs(node))
    return list(dict.fromkeys(part.name for part in parts if isinstance(part, Name)))


def numbers_in(*nodes: Node | None) -> list[str]:
    """Every column of numbers that the arithmetic takes, plain or derived."""
    return [*plain_names_in(*nodes), *map(column_name, derived_in(*nodes))]
