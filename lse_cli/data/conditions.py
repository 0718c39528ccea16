"""Conditions on rows that may have gaps. A truth value is 1, 0, or NaN where it is unknown."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import numpy as np

from lse_cli.arrays import Flags, Floats, any_along
from lse_cli.data.block import Block, labels_frame, numbers_frame
from lse_cli.data.dates import period_of
from lse_cli.data.evaluate import OPERATORS, Evaluator, compared
from lse_cli.data.labels import is_plain_number
from lse_cli.errors import RowError
from lse_cli.exact.column import WHOLE
from lse_cli.formula.derived import column_name, derived_in, label_column, plain_names_in
from lse_cli.formula.tree import (
    Condition,
    Name,
    Node,
    Number,
    RowNumber,
    Text,
    bare,
    names_in,
    quoted,
    show,
    walk,
)

_CLOCK = re.compile(r"([0-9]{1,9}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]{1,9})?))?")
_MICROSECOND, _DAY = timedelta(microseconds=1), timedelta(days=1)


def days_since_1970(text: str) -> Fraction | None:
    """Of an ISO date, a time of day, or a duration."""
    if clock := _CLOCK.fullmatch(text.strip()):
        hours, minutes, seconds = map(Fraction, clock.groups("0"))
        return (hours + (minutes + seconds / 60) / 60) / 24
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    return Fraction(elapsed // _MICROSECOND, _DAY // _MICROSECOND)


class Conditions:
    """Of one block. Only the rows that are `wanted` are worked out, so `x > 0 & log(x) > 1` is no error."""

    def __init__(self, block: Block, label_key: Callable[[str], str]) -> None:
        """`label_key` is the same for labels that the source takes for one."""
        self._block, self._label_key = block, label_key
        self._positions = {str(name): at for at, name in enumerate(block.numbers.columns)}
        self._values = block.numbers.to_numpy().T
        self.labels_found: dict[tuple[str, str], bool] = {}  # for each column and label that a condition names

    def value(self, node: Node, wanted: Flags) -> Floats:
        match bare(node):
            case RowNumber():
                return self._block.rows + 1.0
            case Condition("!", (operand,)):
                return 1 - self.value(operand, wanted)
            case Condition("&" | "|" as operator, operands):
                return self._joined(operands, wanted, decisive=float(operator == "|"))
            case Condition("is.na", (operand,)) if any(isinstance(part, Condition) for part in walk(operand)):
                return np.isnan(self.value(operand, wanted)).astype(np.float64)
            case Condition("is.na", (operand,)):
                return self._has_gap(names_in(operand)).astype(np.float64)
            case Condition("%in%", (operand, *values)):  # as in R, a missing value is in no list
                matches = [self.value(Condition("==", (operand, value)), wanted) == 1 for value in values]
                return any_along(np.array(matches), 0).astype(np.float64)
            case Condition(operator, (left, right)):
                return self._compared(bare(left), operator, bare(right), wanted)
        return self.calculated(node, wanted)

    def _joined(self, operands: tuple[Node, ...], wanted: Flags, decisive: float) -> Floats:
        """One `decisive` value settles a row, whatever else is unknown."""
        truth = self.value(operands[0], wanted)
        for operand in operands[1:]:
            is_open = truth != decisive
            more = self.value(operand, wanted & is_open)
            truth = np.where(is_open & (more != 1 - decisive), more, truth)
        return truth

    def _has_gap(self, names: list[str]) -> Flags:
        has_gap = np.zeros(self._block.size, bool)
        for name in names:
            is_number = name in self._positions
            has_gap |= np.isnan(self._values[self._positions[name]]) if is_number else self._block.codes(name) < 0
        return has_gap

    def _fail(self, cause: str) -> RowError:
        return RowError(int(self._block.rows[0]), cause)

    def _compared(self, left: Node, operator: str, right: Node, wanted: Flags) -> Floats:
        if isinstance(left, Text):
            left, operator, right = right, operator.translate(str.maketrans("<>", "><")), left
        if column := label_column(left):
            left = Name(column)
        if self._is_label(left) != self._is_label(right) and self._has_gap(names_in(left, right)).all():
            return np.full(self._block.size, np.nan)  # an empty column is read as numbers, but might be anything
        if isinstance(left, Name) and isinstance(right, Text):
            if left.name in self._block.labels:
                return self._label_compared(left.name, operator, right.value)
            right = self._date(left.name, right)
        if isinstance(left, Name) and isinstance(right, Name) and not {left.name, right.name} & self._positions.keys():
            return self._labels_compared(left.name, operator, right.name)
        one, other = self._plain(left), self._plain(right)
        if one is None or other is None:
            return self._exactly([left, right], wanted, lambda on: compared(on.value(left), operator, on.value(right)))
        truth = np.where(np.isnan(one) | np.isnan(other), np.nan, OPERATORS[operator](one, other))
        return np.broadcast_to(truth, self._block.size)

    def _is_label(self, node: Node) -> bool:
        return isinstance(node, Text) or (isinstance(node, Name) and node.name not in self._positions)

    def _plain(self, node: Node) -> Floats | float | None:
        """The value of a node whose doubles are in the order of what they stand for, which saves exact arithmetic."""
        if isinstance(node, Number):
            return float(node.value) if len(node.text) <= 15 and abs(node.value) < WHOLE else None
        if isinstance(node, Name) and node.name in self._positions and node.name not in self._block.remainders:
            storage = self._block.storage.get(node.name)
            return self._values[self._positions[node.name]] if not storage or storage.unit == 1 else None
        return None

    def _date(self, column: str, text: Text) -> Number:
        storage = self._block.storage.get(column)
        if not (storage and storage.is_date):
            start = "Leave out the quotes, or write" if is_plain_number(text.value.strip()) else "Write"
            raise self._fail(
                f"{column} holds numbers, and cannot be compared with the text {show(text)}. "
                f"{start} factor({quoted(column)}) == {show(text)} if they stand for labels."
            )
        days = days_since_1970(text.value)
        if days is None:
            raise self._fail(f'{column} holds dates. Write {show(text)} as year-month-day, as in "2024-01-31".')
        return Number(days, show(text))

    def _keys(self, column: str) -> list[str]:
        return list(map(self._label_key, map(str, self._block.categories(column).tolist())))

    def _label_compared(self, column: str, operator: str, label: str) -> Floats:
        keys, wanted = self._keys(column), self._label_key(label)
        if label in ("TRUE", "FALSE"):  # R, Python and JSON each spell these their own way
            keys, wanted = [key.upper() for key in keys], label
        if operator in ("==", "!="):
            self.labels_found[column, label] = wanted in keys or self.labels_found.get((column, label), False)
            truths = OPERATORS[operator](np.array(keys, object), wanted).tolist()
        else:
            months = self._months(column, label)
            truths = [OPERATORS[operator](month, months[0]) for month in months[1:]]
        return np.array([*truths, np.nan]).take(self._block.codes(column))

    def _months(self, column: str, label: str) -> list[int]:
        """Of the label and of each category. Only months and quarters have an order, and only among their own kind."""
        periods = [period for text in (label, *self._block.categories(column)) if (period := period_of(str(text)))]
        if len(periods) <= len(self._block.categories(column)):
            raise self._fail(f"{column} holds labels, which have no order. Compare with ==, != or %in%.")
        if len({"%q" in pattern.lower() for _, pattern in periods}) > 1:
            raise self._fail(f'{column} and "{label}" must both be months, or both be quarters.')
        return [month for month, _ in periods]

    def _labels_compared(self, one: str, operator: str, other: str) -> Floats:
        if operator not in ("==", "!="):
            raise self._fail(f"{one} and {other} hold labels, which have no order. Compare with == or !=.")
        sides = (np.array([*self._keys(name), ""], object).take(self._block.codes(name)) for name in (one, other))
        return np.where(self._has_gap([one, other]), np.nan, OPERATORS[operator](*sides))

    def calculated(self, node: Node, wanted: Flags, check: Callable[[Evaluator], None] | None = None) -> Floats:
        """Exact arithmetic on the wanted rows that have all it needs. `check` may refuse some of them."""

        def checked(evaluator: Evaluator) -> Floats:
            if check:
                check(evaluator)
            return evaluator.value(node).doubles()

        return self._exactly([node], wanted, checked)

    def _exactly(self, parts: list[Node], wanted: Flags, compute: Callable[[Evaluator], Floats | Flags]) -> Floats:
        columns = {column_name(part): self.value(part, wanted) for part in derived_in(*parts)}
        for name in plain_names_in(*parts):
            if name not in self._positions:
                raise self._fail(f'{name} holds labels, and not numbers. A label goes in quotes, as in {name} == "a".')
            columns[name] = self._values[self._positions[name]]
        values = np.array(list(columns.values())).reshape(len(columns), self._block.size)
        rows = np.flatnonzero(wanted & ~np.isnan(values).any(axis=0))
        result = np.full(self._block.size, np.nan)
        if len(rows):
            inputs = replace(
                self._block,
                numbers=numbers_frame(list(columns), values),
                labels=labels_frame({}, self._block.size),
                remainders={name: extra for name, extra in self._block.remainders.items() if name in columns},
            )
            result[rows] = compute(Evaluator(inputs.take(rows).exact()[0]))
        return result
