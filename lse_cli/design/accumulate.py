"""The first pass: from the blocks of a source to sufficient statistics."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lse_cli.arrays import Flags, Ints
from lse_cli.core.gram import Gram
from lse_cli.data.block import Block, ExactBlock, RowText
from lse_cli.data.cache import PackedBlock, RereadRows, RowCache, SpooledRows
from lse_cli.data.evaluate import Standardising
from lse_cli.data.groups import Group
from lse_cli.data.levels import Levels
from lse_cli.data.select import RowCounts
from lse_cli.data.source import Reading, Source
from lse_cli.data.store import RowStore
from lse_cli.design.features import CONSTANT, Features
from lse_cli.design.plan import Size, SumsPlan
from lse_cli.design.polynomials import fitted_polynomials
from lse_cli.design.spec import ModelSpec
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import InputError, ModelError, RowError
from lse_cli.exact.rational import ZERO
from lse_cli.exact.sums import CrossSums, Products, cross_products
from lse_cli.executor import Executor, Threads, ordered_map
from lse_cli.formula.tree import Call, Node


@dataclass
class _Summed:
    """What is made of one block."""

    stats: SufficientStats
    first_row: int = 0
    packed: PackedBlock | None = None
    text: RowText | None = None
    is_in_data: Flags | None = None


class Accumulator:
    """It holds nothing about any rows, so that all threads and all groups share one."""

    def __init__(self, spec: ModelSpec, keeps_rows: bool, rereads: bool = False) -> None:
        self._spec, self._keeps_rows, self._rereads = spec, keeps_rows, rereads
        self._plans: dict[tuple[str, ...], SumsPlan] = {}

    def of_block(self, block: Block) -> _Summed:
        selected = self._spec.selection.select(block)
        summed = self._of_complete(selected.block)
        summed.stats.counts = selected.counts
        return replace(summed, text=block.text, is_in_data=selected.is_in_data) if block.text else summed

    def _of_complete(self, block: Block) -> _Summed:
        numeric = tuple(block.numbers.columns)
        plan = self._plans[numeric] = self._plans.get(numeric) or SumsPlan(self._spec, numeric)
        stats = SufficientStats(plan)
        if not block.size:
            return _Summed(stats)
        exact, categories = block.exact()
        stats.size = block.size
        stats.levels = {name: Levels(labels, np.bincount(exact.labels[name])) for name, labels in categories.items()}
        plan.check_size(stats.level_counts)
        if not plan.needs_second_pass:
            stats.add_rows(exact, stats.level_counts)
        is_packed = (self._keeps_rows or plan.needs_second_pass) and not self._rereads
        return _Summed(stats, int(block.rows[0]), PackedBlock(exact) if is_packed else None)

    @staticmethod
    def fold(
        results: Iterable[tuple[int, _Summed]], store: RowStore | None = None
    ) -> tuple[SufficientStats | None, dict[int, int]]:
        """The total; and the position in the fit of each block's first row, by that row's number."""
        total, rows, positions = None, SpooledRows(), {}
        if store:
            store.clear()
        for offset, summed in results:
            total = total or SufficientStats(summed.stats.plan)
            if summed.stats.size:
                positions[summed.first_row + offset] = total.size
            ids = total.merge(summed.stats)
            if summed.packed:
                rows.append(summed.packed, ids, offset)
            if store and summed.text and summed.is_in_data is not None:
                store.add_text(summed.text, summed.is_in_data)
        if total and rows.size:
            total.rows = rows
        return total, positions

    def of_group(self, group: Group, reading: Reading) -> SufficientStats:
        try:
            stats, _ = self.fold((0, summed) for summed in ordered_map(self._of_complete, group.blocks))
        except RowError as error:
            raise _placed(error, reading) from None
        return _finished(stats, group.counts, reading, "the group")


def accumulate(
    source: Source,
    spec: ModelSpec,
    keeps_rows: bool = False,
    store: RowStore | None = None,
    executor: Executor | None = None,
) -> SufficientStats:
    """Read the source once. With `keeps_rows`, later passes are possible. A `store` gets the rows as typed."""
    is_remote = executor is not None and not isinstance(executor, Threads)
    rereads = is_remote or source.is_cheap_to_read
    accumulator = Accumulator(spec, keeps_rows, rereads)
    columns = replace(spec.selection.columns, with_text=store is not None)
    fold = partial(accumulator.fold, store=store)
    (stats, positions), reading = source.read(columns, accumulator.of_block, fold, executor or Threads())
    if stats and rereads:
        stats.rows = RereadRows(reading, spec.selection, stats.levels, positions, is_remote)
    return _finished(stats, stats.counts if stats else RowCounts(), reading, source.name)


def _placed(error: RowError, reading: Reading) -> InputError:
    return InputError(f"{reading.place(error.row)}: {error.cause}")


def no_rows(counts: RowCounts, name: str) -> ModelError:
    if counts.in_data and not counts.filtered:
        return ModelError(f"no row of {name} can be used: {counts.reasons()}. Take such columns out of the model.")
    if not counts.filtered:
        return ModelError(f"{name} has no rows of data.")
    absent = [
        f'No row has {column} == "{label}".' for (column, label), found in counts.labels_found.items() if not found
    ]
    unusable = f" but for {counts.reasons()}" if counts.in_data else ""
    message = f"--where leaves none of the {counts.filtered + counts.in_data:,} rows of {name}{unusable}."
    return ModelError(" ".join([message, *absent[:1]]))


def _finished(stats: SufficientStats | None, counts: RowCounts, reading: Reading, name: str) -> SufficientStats:
    if not (stats and stats.size):
        raise no_rows(counts, name)
    stats.counts, stats.reading = counts, reading
    if stats.plan.needs_second_pass:
        try:
            return summed_again(stats, stats.plan, stats.rows, stats.levels, stats.size)
        except RowError as error:
            raise _placed(error, reading) from None
    return stats


def summed_again(
    earlier: SufficientStats, plan: SumsPlan, rows: RowCache, levels: dict[str, Levels], size: int
) -> SufficientStats:
    """The statistics of rows that have been through a first pass, so that their labels are ids of these `levels`."""
    if plan.awaits_size:
        plan = SumsPlan(plan.spec, plan.numeric_columns, Size(size, {name: len(own) for name, own in levels.items()}))
    stats = SufficientStats(plan)
    stats.size, stats.counts, stats.levels = size, earlier.counts, levels
    stats.rows, stats.reading = rows, earlier.reading
    for call in plan.inner_transforms:
        stats.transforms = {**stats.transforms, call: _fitted_transform(stats, call)}
    counts = stats.level_counts
    same_ids = {name: np.arange(counts[name]) for name in plan.factors}
    for part in rows.scan(partial(_sums_of, plan, stats.transforms, counts), plan.slice_rows):
        stats.merge_sums(part, same_ids)
    return stats


def of_some_rows(stats: SufficientStats, rows: RowCache) -> SufficientStats:
    """The same statistics of only some of the rows. Levels that lose all their rows are no longer the model's."""

    def tallies(block: ExactBlock) -> tuple[int, dict[str, tuple[Ints, Ints]]]:
        return block.size, {name: np.unique(ids, return_counts=True) for name, ids in block.labels.items()}

    size, counts = 0, {name: np.zeros(len(levels), np.int64) for name, levels in stats.levels.items()}
    for more_rows, found in rows.scan(tallies, stats.plan.slice_rows):
        size += more_rows
        for name, (ids, more) in found.items():
            counts[name][ids] += more
    levels = {name: levels.recounted(counts[name]) for name, levels in stats.levels.items()}
    return summed_again(stats, stats.plan, rows, levels, size)


def _sums_of(
    plan: SumsPlan, transforms: Mapping[Node, Standardising], levels: Mapping[str, int], block: ExactBlock
) -> SufficientStats:
    stats = SufficientStats(plan)
    stats.transforms = transforms
    stats.add_rows(block, levels)
    return stats


def _fitted_transform(stats: SufficientStats, call: Call) -> Standardising:
    def moments(features: Features) -> Products:
        columns = [features.feature(CONSTANT), features.value(call.operand).limbs()]
        return cross_products(columns, columns)

    sums = CrossSums(2, 2)
    for products in stats.scan(moments):
        sums.add(products)
    units = sums.right_units()
    [line] = fitted_polynomials(call, Gram(sums.total(units, units), units, np.zeros(2)))
    return Standardising(centre=-line.get(0, ZERO) / line[1], factor=line[1])
