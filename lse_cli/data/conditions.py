"""Conditions on rows that may have gaps. A truth value is 1, 0, or NaN where it is unknown."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Protocol

import numpy as np

from lse_cli.arrays import Flags, Floats, any_along
from lse_cli.data.block import Block, Storage, labels_frame, numbers_frame
from lse_cli.data.dates import SECONDS_A_DAY, Times, period_of, typed_time
from lse_cli.data.evaluate import OPERATORS, Evaluator, compared
from lse_cli.data.labels import as_read, is_plain_number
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


class LabelKey(Protocol):
    """`labels.label_key`, with --labels filled in."""

    def __call__(self, label: str, is_numbered: bool) -> str: ...


def days_since_1970(text: str) -> Fraction | None:
    """Of a date, a time of day, or a duration."""
    return _days(time) if (time := typed_time(text)) else None


def _days(time: Times) -> Fraction:
    return (int(time.seconds[0]) + Fraction(int(time.nanoseconds[0]), 10**9)) / SECONDS_A_DAY


class Conditions:
    """Of one block. Only the rows that are `wanted` are worked out, so `x > 0 & log(x) > 1` is no error."""

    def __init__(self, block: Block, label_key: LabelKey) -> None:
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
        factor = label_column(left)
        left = Name(factor) if factor else left
        if self._is_label(left) != self._is_label(right) and self._has_gap(names_in(left, right)).all():
            return np.full(self._block.size, np.nan)  # an empty column is read as numbers, but might be anything
        if isinstance(left, Name) and isinstance(right, Text):
            # Dates may be labels as well, for --by or --cluster, which must not change what a condition means.
            if left.name in self._block.labels and (factor or not self._is_date(left.name)):
                return self._label_compared(left.name, operator, right.value)
            right = self._date(left.name, right)
        if isinstance(left, Name) and isinstance(right, Name) and not {left.name, right.name} & self._positions.keys():
            return self._labels_compared(left.name, operator, right.name)
        if isinstance(left, Name) and isinstance(right, Name):
            self._refuse_clock_beside_date(left.name, right.name)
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

    def _is_date(self, column: str) -> bool:
        return column in self._positions and self._block.storage.get(column, Storage()).is_date

    def _is_clock(self, column: str) -> bool | None:
        """None unless the block has dates or times in the column."""
        if not self._is_date(column) or self._has_gap([column]).all():
            return None
        return self._block.storage[column].is_clock

    def _refuse_clock_beside_date(self, one: str, other: str) -> None:
        for clock, date in ((one, other), (other, one)):
            if self._is_clock(clock) and self._is_clock(date) is False:
                raise self._fail(
                    f"{clock} holds times without a date, and cannot be compared with the dates in {date}."
                )

    def _date(self, column: str, text: Text) -> Number:
        if not self._is_date(column):
            start = "Leave out the quotes, or write" if is_plain_number(text.value.strip()) else "Write"
            raise self._fail(
                f"{column} holds numbers, and cannot be compared with the text {show(text)}. "
                f"{start} factor({quoted(column)}) == {show(text)} if they stand for labels."
            )
        time, is_clock = typed_time(text.value), self._is_clock(column)
        if is_clock and not (time and time.is_clock):
            raise self._fail(f'{column} holds times without a date. Write {show(text)} as "06:15" or "25:02:00".')
        if not time:
            raise self._fail(f'{column} holds dates. Write {show(text)} as year-month-day, as in "2024-01-31".')
        if time.is_clock and is_clock is False:
            example = f'"2024-01-31 {text.value.strip()}"'
            raise self._fail(f"{column} holds dates, and {show(text)} is only a time. Give it a date, as in {example}.")
        return Number(_days(time), show(text))

    def _keys(self, column: str, is_numbered: bool) -> list[str]:
        categories = self._block.categories(column)
        if categories.dtype.kind == "i":  # plain whole numbers are their own keys
            return list(map(str, categories.tolist()))
        return [self._label_key(as_read(label), is_numbered) for label in categories.tolist()]

    def _label_compared(self, column: str, operator: str, label: str) -> Floats:
        is_numbered = column in self._block.numbered
        keys, wanted = self._keys(column, is_numbered), self._label_key(as_read(label), is_numbered)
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
        are_numbered = self._block.numbered.issuperset((one, other))
        keys = {name: np.array([*self._keys(name, are_numbered), ""], object) for name in (one, other)}
        sides = (keys[name].take(self._block.codes(name)) for name in (one, other))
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
