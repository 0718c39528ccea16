"""The rows of a fit, for passes after the first: from a temporary copy, or by reading the source again."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import SINGLE_WHOLE, Block, ExactBlock
from lse_cli.data.levels import Levels
from lse_cli.data.select import Selection
from lse_cli.data.source import Reading
from lse_cli.exact.column import Exact
from lse_cli.exact.quantiles import Passes
from lse_cli.executor import Staged, ordered_map
from lse_cli.spool import Spool

Result = TypeVar("Result")

_MOST_ROWS = 1 << 17
_SMALL_BLOCK_BYTES = 250_000  # on these, as from many small files, threads would mostly wait for the GIL
_NO_PARTS = np.empty((0, 0))


class RowsNotKeptError(RuntimeError):
    pass


class RowCache(ABC):
    @abstractmethod
    def scan(self, work: Callable[[ExactBlock], Result], most_rows: int) -> Iterator[Result]:
        """One pass, in the order of the rows. Labels are the ids of the whole fit."""

    def keep(self, work: Callable[[ExactBlock], Floats], most_rows: int) -> Passes:
        """Numbers worked out from the rows, for several passes of their own."""
        chunks: Spool[Floats] = Spool()
        for chunk in _joined(self.scan(work, most_rows)):
            chunks.append(chunk, chunk.nbytes)
        return lambda look: ordered_map(look, chunks)


def _joined(chunks: Iterable[Floats]) -> Iterator[Floats]:
    """Fewer and longer ones, since a pass costs some time for each."""
    waiting: list[Floats] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(map(len, waiting)) >= _MOST_ROWS:
            yield np.concatenate(waiting)
            waiting = []
    if waiting:
        yield np.concatenate(waiting)


class NoRows(RowCache):
    def scan(self, work: Callable[[ExactBlock], Result], most_rows: int) -> Iterator[Result]:
        raise RowsNotKeptError("this needs the rows again, and they were not kept: accumulate with keeps_rows=True")


class SpooledRows(RowCache):
    def __init__(self) -> None:
        self._blocks: Spool[PackedBlock] = Spool()
        self.size = self._count = 0

    @staticmethod
    def of(rows: RowCache, levels: Mapping[str, int]) -> SpooledRows:
        """A copy of other rows, whose labels are ids below `levels`."""
        copy, same_ids = SpooledRows(), {name: np.arange(count) for name, count in levels.items()}
        for packed in rows.scan(PackedBlock, _MOST_ROWS):
            copy.append(packed, same_ids, 0)
        return copy

    def append(self, packed: PackedBlock, ids: Mapping[str, Ints], offset: int) -> None:
        """`ids` are those of the block's codes, and `offset` turns its rows into the source's."""
        packed.ids, packed.offset, packed.position = ids, offset, self.size
        self._blocks.append(packed, packed.nbytes)
        self.size += packed.size
        self._count += 1

    def scan(self, work: Callable[[ExactBlock], Result], most_rows: int) -> Iterator[Result]:
        parts = (part for packed in self._blocks for part in packed.unpacked().slices(most_rows))
        are_small = self._count > 1 and self._blocks.nbytes < _SMALL_BLOCK_BYTES * self._count
        return ordered_map(work, parts, most_threads=1) if are_small else ordered_map(work, parts)


@dataclass(frozen=True)
class _Preparation:
    """What the first pass did to each block, now that the levels are known."""

    selection: Selection
    levels: Mapping[str, Levels]
    positions: Mapping[int, int]  # of each block's first row in the fit, by that row's number

    def slices(self, most_rows: int, block: Block) -> list[ExactBlock]:
        complete = self.selection.select(block).block
        if not complete.size:
            return []
        exact, categories = complete.exact()
        ids = {name: self.levels[name].find(Levels(categories[name])).take(exact.labels[name]) for name in categories}
        return replace(exact, labels=ids, position=self.positions[int(exact.rows[0])]).slices(most_rows)

    def results(self, work: Callable[[ExactBlock], Result], most_rows: int, block: Block) -> list[Result]:
        return list(map(work, self.slices(most_rows, block)))


class RereadRows(RowCache):
    _LONG_SLICE = 8192  # shorter slices mean results so wide that those of a whole block must not be held at once

    def __init__(
        self,
        reading: Reading,
        selection: Selection,
        levels: Mapping[str, Levels],
        positions: Mapping[int, int],
        is_remote: bool,
    ) -> None:
        self._reading, self._is_remote = reading, is_remote
        self._preparation = _Preparation(selection, levels, positions)

    def scan(self, work: Callable[[ExactBlock], Result], most_rows: int) -> Iterator[Result]:
        if self._is_remote or most_rows >= self._LONG_SLICE:
            return chain.from_iterable(self._reading.again(partial(self._preparation.results, work, most_rows)))
        return ordered_map(work, chain.from_iterable(self._reading.again(partial(self._preparation.slices, most_rows))))

    def keep(self, work: Callable[[ExactBlock], Floats], most_rows: int) -> Passes:
        if not self._is_remote:
            return super().keep(work, most_rows)

        numbers = partial(self._preparation.results, work, most_rows)

        def passes(look: Callable[[Floats], Any]) -> Iterable[Any]:
            """The workers keep the numbers, and only what `look` finds travels."""
            return chain.from_iterable(self._reading.again(Staged(numbers, lambda chunks: list(map(look, chunks)))))

        return passes


@dataclass(frozen=True)
class ChangedRows(RowCache):
    """Other rows, each block of which is changed on its way to the work. A block may be left with no rows."""

    rows: RowCache
    change: Callable[[ExactBlock], ExactBlock]
    most_rows: int  # that `change` can take at a time

    def scan(self, work: Callable[[ExactBlock], Result], most_rows: int) -> Iterator[Result]:
        change = self.change  # the cache itself must not travel with the work

        def on_changed(block: ExactBlock) -> list[Result]:
            changed = change(block)
            return [work(changed)] if changed.size else []

        return chain.from_iterable(self.rows.scan(on_changed, min(most_rows, self.most_rows)))

    def keep(self, work: Callable[[ExactBlock], Floats], most_rows: int) -> Passes:
        change = self.change

        def on_changed(block: ExactBlock) -> Floats:
            changed = change(block)
            return work(changed) if changed.size else np.empty(0)

        return self.rows.keep(on_changed, min(most_rows, self.most_rows))


class PackedBlock:
    """An exact block in as few bytes and arrays as will hold it."""

    def __init__(self, block: ExactBlock) -> None:
        self.size = block.size
        self._columns: dict[str, tuple[type, slice, Exact]] = {}  # where each one's parts are, and the rest of it
        parts: dict[type, list[Floats]] = {np.float32: [], np.float64: []}
        counts = dict.fromkeys(parts, 0)
        for name, column in block.numbers.items():
            kind = np.float32 if column.form != "doubles" and column.peak <= SINGLE_WHOLE else np.float64
            parts[kind].append(column.parts)
            place = slice(counts[kind], counts[kind] + len(column.parts))
            counts[kind] = place.stop
            self._columns[name] = kind, place, Exact(_NO_PARTS, column.scale, column.form, column.peak, column.rounding)
        self._parts: dict[type, Floats] = {
            kind: np.concatenate(arrays, dtype=kind) for kind, arrays in parts.items() if arrays
        }
        self._codes = {name: codes.astype(np.min_scalar_type(codes.max())) for name, codes in block.labels.items()}
        first, last = int(block.rows[0]), int(block.rows[-1])
        self._rows = range(first, last + 1) if last - first == block.size - 1 else block.rows
        self.ids: Mapping[str, Ints] = {}
        self.offset = self.position = 0

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self._parts.values(), *self._codes.values(), *self.ids.values())) + 1000

    def unpacked(self) -> ExactBlock:
        numbers = {
            name: Exact(self._parts[kind][place], column.scale, column.form, column.peak, column.rounding)
            for name, (kind, place, column) in self._columns.items()
        }
        labels = {name: self.ids[name].take(codes) for name, codes in self._codes.items()}
        rows = np.arange(self._rows.start, self._rows.stop) if isinstance(self._rows, range) else self._rows
        return ExactBlock(numbers, labels, rows + self.offset, self.position)
