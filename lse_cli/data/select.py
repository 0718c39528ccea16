"""The one stage between a source and everything else: which rows enter a fit, and why the others do not."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.data.block import Block, numbers_frame
from lse_cli.data.conditions import Conditions, LabelKey
from lse_cli.data.dates import typed_time
from lse_cli.data.evaluate import Evaluator
from lse_cli.data.labels import label_key
from lse_cli.data.source import Columns
from lse_cli.errors import counted, listing
from lse_cli.formula.derived import column_name, label_column
from lse_cli.formula.tree import Condition, Name, Node, RowNumber, Text, bare, names_in, show, substituted, walk

ZERO_WEIGHT = "weight 0"


@dataclass
class RowCounts:
    """What became of the rows."""

    in_data: int = 0  # all that were read, but those that `where` turned away
    filtered: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # by reason; a row may have several
    labels_found: dict[tuple[str, str], bool] = field(default_factory=dict)

    def merge(self, other: RowCounts) -> None:
        self.in_data += other.in_data
        self.filtered += other.filtered
        self.left_out.update(other.left_out)
        for label, is_found in other.labels_found.items():
            self.labels_found[label] = is_found or self.labels_found.get(label, False)

    def reasons(self) -> str:
        return listing(f"{reason} ({counted(count, 'row')})" for reason, count in self.left_out.items() if count)


@dataclass
class Selected:
    block: Block  # the complete rows, in the columns that are used
    counts: RowCounts
    is_in_data: Flags  # for each row of the source's block
    left_out: dict[str, Flags]  # likewise, for each reason that occurs


@dataclass(frozen=True)
class Selection:
    used: Columns  # a row must have all of these
    where: tuple[Node, ...] = ()
    derived: tuple[Node, ...] = ()  # these become columns of numbers
    weights: Node | None = None
    positive: tuple[tuple[str, Node], ...] = ()  # what must be above zero in every row, each with its name
    label_key: LabelKey = label_key

    @cached_property
    def columns(self) -> Columns:
        """What to read: also the columns that only conditions name."""
        parts = [part for node in (*self.where, *self.derived) for part in walk(node)]
        as_labels: set[str] = set()
        as_dates: set[str] = set()  # if they hold dates, and whatever else they are read for
        for operands in (list(map(bare, part.operands)) for part in parts if isinstance(part, Condition)):
            names = [operand.name for operand in operands if isinstance(operand, Name)]
            for text in (operand.value for operand in operands if isinstance(operand, Text)):
                (as_dates if _is_written_as_time(text) else as_labels).update(names)
        as_labels -= as_dates
        known = {*self.used.numbers, *self.used.either, *as_labels.intersection(self.used.labels)}
        unforced = (substituted(node, _blank_if_factor) for node in (*self.where, *self.derived))
        more = [name for name in names_in(*unforced) if name not in known]
        labels = tuple(dict.fromkeys([*self.used.labels, *filter(None, map(label_column, parts))]))
        counts_rows = any(isinstance(part, RowNumber) for part in parts)
        either = (*self.used.either, *more)
        return replace(self.used, labels=labels, either=either, unmodelled=tuple(more), with_row_numbers=counts_rows)

    def select(self, block: Block) -> Selected:
        conditions = Conditions(block, self.label_key)
        is_in_data = np.ones(block.size, bool)
        unknown: dict[str, Flags] = {}
        for node in self.where:
            truth = conditions.value(node, is_in_data)
            is_in_data &= truth != 0
            unknown[_reason(node)] = unknown.get(_reason(node), False) | np.isnan(truth)
        derived = {column_name(node): conditions.value(node, is_in_data) for node in self.derived}
        for node in self.derived:
            unknown[_reason(node)] = unknown.get(_reason(node), False) | np.isnan(derived[column_name(node)])

        used = self._used_columns(block, derived)
        left_out = {f"missing {name}": gaps for name, gaps in used.missing().items() if name not in derived}
        for reason, gaps in unknown.items():
            left_out[reason] = left_out.get(reason, False) | gaps
        left_out = {reason: gaps & is_in_data for reason, gaps in left_out.items() if gaps.any()}
        is_kept = is_in_data.copy()
        for gaps in left_out.values():
            is_kept &= ~gaps
        if self.weights:
            left_out[ZERO_WEIGHT] = weights_of(self.weights, conditions, is_kept) == 0
            is_kept &= ~left_out[ZERO_WEIGHT]
        for name, node in self.positive:
            _require_positive(name, node, conditions, is_kept)

        # Every reason is listed, so that their order does not depend on which block shows them first.
        tallies = Counter({f"missing {name}": 0 for name in (*used.numbers.columns, *used.labels.columns)})
        tallies.update({reason: int(gaps.sum()) for reason, gaps in left_out.items()})
        in_data = int(np.count_nonzero(is_in_data))
        counts = RowCounts(in_data, block.size - in_data, tallies, conditions.labels_found)
        return Selected(used if is_kept.all() else used.take(np.flatnonzero(is_kept)), counts, is_in_data, left_out)

    def _used_columns(self, block: Block, derived: dict[str, Floats]) -> Block:
        as_numbers, as_labels = {*self.used.numbers, *self.used.either}, {*self.used.labels, *self.used.either}
        is_used = [name in as_numbers for name in block.numbers.columns]
        numbers, labels = block.numbers, block.labels
        if derived or not all(is_used):
            names = [name for name in numbers.columns if name in as_numbers]
            values = numbers.to_numpy().T[is_used]
            numbers = numbers_frame([*names, *derived], np.vstack([values, *derived.values()]) if derived else values)
        if not as_labels.issuperset(labels.columns):
            labels = labels[[name for name in labels.columns if name in as_labels]]
        if numbers is block.numbers and labels is block.labels:
            return block
        remainders = {name: values for name, values in block.remainders.items() if name in as_numbers}
        return replace(block, numbers=numbers, labels=labels, remainders=remainders, text=None)


def weights_of(node: Node, conditions: Conditions, wanted: Flags) -> Floats:
    """NaN where a row has none, or is not wanted."""

    def check(evaluator: Evaluator) -> None:
        is_negative = evaluator.value(node).doubles() < 0
        evaluator.refuse(node, is_negative, f"the weight {show(node)} is negative", "Weights must be 0 or more.")

    return conditions.calculated(node, wanted, check)


def _require_positive(name: str, node: Node, conditions: Conditions, wanted: Flags) -> None:
    def check(evaluator: Evaluator) -> None:
        evaluator.refuse(
            node, evaluator.value(node).doubles() <= 0, f"{name} {show(node)} must be positive, and is not"
        )

    conditions.calculated(node, wanted, check)


def _is_written_as_time(text: str) -> bool:
    """Eight digits are more often an ID."""
    return not text.strip().isdigit() and typed_time(text) is not None


def _blank_if_factor(node: Node) -> Node | None:
    return Text("") if label_column(node) else None


def _reason(node: Node) -> str:
    return f"missing {' or '.join(names_in(node))}"
