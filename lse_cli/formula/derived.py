"""Parts of a formula that need more than numbers: labels, gaps, or the row's number.

Each is worked out while rows are selected, and from there on is a column of numbers under its own text.
"""

from collections.abc import Iterator

from lse_cli.formula.tree import Condition, Name, Node, RowNumber, Text, children, quoted, show, walk


def is_derived(node: Node) -> bool:
    return isinstance(node, Condition | RowNumber) and any(map(_needs_more_than_numbers, walk(node)))


def _needs_more_than_numbers(node: Node) -> bool:
    return isinstance(node, Text | RowNumber) or (isinstance(node, Condition) and node.operator == "is.na")


def column_name(node: Node) -> str:
    return show(node, quoted)


def _inputs(node: Node) -> Iterator[Node]:
    if isinstance(node, Name) or is_derived(node):
        yield node
    else:
        for child in children(node):
            yield from _inputs(child)


def derived_in(*nodes: Node | None) -> list[Node]:
    return list(dict.fromkeys(part for node in nodes if node for part in _inputs(node) if not isinstance(part, Name)))


def plain_names_in(*nodes: Node | None) -> list[str]:
    """The columns that are used as they are."""
    parts = (part for node in nodes if node for part in _inputs(node))
    return list(dict.fromkeys(part.name for part in parts if isinstance(part, Name)))


def numbers_in(*nodes: Node | None) -> list[str]:
    """Every column of numbers that the arithmetic takes, plain or derived."""
    return [*plain_names_in(*nodes), *map(column_name, derived_in(*nodes))]
