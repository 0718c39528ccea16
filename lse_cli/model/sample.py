"""The rows of one analysis: summed as they arrive, and spooled if they are needed again."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from lse_cli.arrays import Ints
from lse_cli.core.gram import Gram
from lse_cli.design.basis import Factor
from lse_cli.design.evaluate import Evaluator, Standardising
from lse_cli.design.frame import Frame, PackedFrame
from lse_cli.design.layout import Layout
from lse_cli.design.polynomials import learnt_polynomials
from lse_cli.design.recipe import WIDE_FACTOR, WIDE_RESPONSE, Recipe, leave_out
from lse_cli.design.summary import BlockSums, Summary
from lse_cli.errors import ModelError, counted, listing
from lse_cli.exact.rational import ZERO
from lse_cli.exact.sums import CrossSums, Products, cross_products
from lse_cli.executor import ordered_map
from lse_cli.formula.tree import Call, Node, show
from lse_cli.reader.batch import Batch
from lse_cli.reader.header import folded
from lse_cli.reader.labels import Labels, Levels
from lse_cli.reader.records import Text
from lse_cli.spool import Spool

Result = TypeVar("Result")

ZERO_WEIGHT = "weight 0"
_VALUES_A_SLICE = 1 << 19


@dataclass
class Prepared:
    """What a thread makes of one batch."""

    size: int
    gaps: Counter[str]  # why rows were left out
    kept: int = 0
    labels: dict[str, Labels] | None = None
    layout: Layout | None = None
    sums: BlockSums | None = None
    packed: PackedFrame | None = None
    text: Text | None = None


class Preparer:
    """Turns batches into sums. It holds nothing about any rows, so all threads and all groups share one."""

    def __init__(self, recipe: Recipe, keeps_rows: bool) -> None:
        self.recipe, self._keeps_rows = recipe, keeps_rows
        self._blank_summary = lru_cache(lambda numeric_columns: Summary(Layout(recipe, numeric_columns)))

    def __call__(self, batch: Batch, rows: Ints | None = None) -> Prepared:
        """`rows` numbers the batch's rows among those of the input, if they do not follow on from the last batch."""
        text = batch.text
        if self.recipe.wide_columns:
            batch, rows = _stacked(batch), None
        rows = np.arange(batch.size) if rows is None else rows
        gaps = batch.missing()
        prepared = Prepared(
            batch.size, Counter({f"missing {name}": int(where.sum()) for name, where in gaps.items()}), text=text
        )
        if gaps:
            complete = np.flatnonzero(~np.logical_or.reduce(list(gaps.values())))
            batch, rows = batch.take(complete), rows[complete]
        if not batch.size:
            return prepared
        frame = Frame.of(batch, rows)
        if self.recipe.weights and not (weights := Evaluator(frame, [], {}).weights(self.recipe.weights)).all():
            weighted = np.flatnonzero(weights)
            prepared.gaps[ZERO_WEIGHT] = frame.size - len(weighted)
            if not len(weighted):
                return prepared
            batch = batch.take(weighted)
            frame = Frame.of(batch, rows[weighted])
        for option, node in (("--variance", self.recipe.variance), ("--rival-weights", self.recipe.rival_weights)):
            if node:
                evaluator = Evaluator(frame, [], {})
                cause = f"{option} {show(node)} must be positive, and is not{{where}}."
                evaluator.refuse(node, evaluator.value(node).doubles() <= 0, cause)

        summary = self._blank_summary(tuple(batch.names))
        levels = {name: len(labels.names) for name, labels in batch.labels.items()}
        summary.layout.check_size(levels)
        prepared.kept, prepared.labels, prepared.layout = frame.size, batch.labels, summary.layout
        prepared.sums = None if summary.layout.nested else summary.of_block(frame, levels, {})
        prepared.packed = PackedFrame(frame) if self._keeps_rows or summary.layout.nested else None
        return prepared


def _stacked(batch: Batch) -> Batch:
    """From one group per column to one value per row. An empty cell only means that its column is shorter."""
    rows, columns = np.nonzero(~np.isnan(batch.numbers.T))
    groups = Labels(columns, list(batch.names)).take(np.arange(len(columns)))
    excess = None if batch.excess is None else batch.excess[columns, rows][None]
    dates = frozenset([WIDE_RESPONSE] if batch.dates else [])
    return Batch(
        [WIDE_RESPONSE], batch.numbers[columns, rows][None], excess, dates, {WIDE_FACTOR: groups}, batch.lines[rows]
    )


class Sample:
    layout: Layout
    summary: Summary

    def __init__(self, recipe: Recipe, merges_labels: bool = False) -> None:
        self.recipe, self._merges_labels = recipe, merges_labels
        self.size = self.rows_read = 0
        self.gaps: Counter[str] = Counter()
        self.levels: dict[str, Levels] = {}
        self.learnt: dict[Node, Standardising] = {}
        self._frames: Spool[PackedFrame] = Spool()

    def add(self, prepared: Prepared, follows_on: bool = True) -> None:
        first_row = self.rows_read if follows_on else 0
        self.rows_read += prepared.size
        self.gaps += prepared.gaps
        if prepared.layout is None or prepared.labels is None:
            return
        if not self.size:
            self.layout, self.summary = prepared.layout, Summary(prepared.layout)
            self.levels = {name: Levels(self._merges_labels) for name in prepared.labels}
        ids = {name: self.levels[name].add(labels) for name, labels in prepared.labels.items()}
        if ids:
            self.layout.check_size({name: len(levels) for name, levels in self.levels.items()})
        if prepared.sums:
            self.summary.add(prepared.sums, ids)
        if prepared.packed:
            prepared.packed.ids, prepared.packed.first_row = ids, first_row
            prepared.packed.position = self.size
            self._frames.append(prepared.packed, prepared.packed.bytes)
        self.size += prepared.kept

    def finish(self, source: str) -> None:
        """Call once, after the last batch."""
        if not self.size:
            if not self.rows_read:
                raise ModelError(f"{source} has no rows of data.")
            raise ModelError(
                f"no row of {source} can be used: {self.describe_gaps()}. Take such columns out of the model."
            )
        self._refuse_ids()
        if self.layout.nested:
            for call in self.layout.nested:
                self._learn(call)
            counts = {name: len(levels) for name, levels in self.levels.items()}
            ids = {name: np.arange(count) for name, count in counts.items()}
            for block in self.scan(lambda evaluator: self.summary.of_block(evaluator.frame, counts, self.learnt)):
                self.summary.add(block, ids)

    def _refuse_ids(self) -> None:
        formula = self.recipe.request.formula
        for name in () if self.recipe.wide_columns else self.layout.factors:
            if (
                len(self.levels[name]) == self.size > 2
                and formula.has_dot
                and folded(name) not in map(folded, formula.names)
            ):
                raise ModelError(
                    f"column '{name}' has another label in every row, like an ID. {leave_out(self.recipe, name)}"
                )

    def _learn(self, call: Call) -> None:
        sums = CrossSums(2, 2)

        def powers(evaluator: Evaluator) -> Products:
            columns = [evaluator.monomial(()), evaluator.value(call.operand).limbs()]
            return cross_products(columns, columns)

        for products in self.scan(powers):
            sums.add(products)
        units = sums.right_units()
        [line] = learnt_polynomials(call, Gram(sums.total(units, units), units, np.zeros(2)))
        self.learnt[call] = -line.get(0, ZERO) / line[1], line[1]

    def release_rows(self) -> None:
        self._frames = Spool()

    def describe_gaps(self) -> str:
        return listing(f"{reason} ({counted(count, 'row')})" for reason, count in self.gaps.items())

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return {name: Factor.of(self.levels[name].names) for name in self.layout.factors}

    def scan(self, work: Callable[[Evaluator], Result], width: int = 1) -> Iterator[Result]:
        """One more pass, in the order of the rows. `width` is how many numbers `work` makes of each row."""
        size = min(self.layout.slice_rows, max(512, _VALUES_A_SLICE // (width + 7)))
        frames = (part for packed in self._frames for part in packed.unpacked().slices(size))
        return ordered_map(lambda frame: work(Evaluator(frame, self.layout.atoms, self.learnt)), frames)
