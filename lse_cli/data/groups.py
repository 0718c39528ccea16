"""--by: the rows filed on disk by group, so that each group can take the path of a file of its own."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import SINGLE_WHOLE, Block, Storage, labels_frame, numbers_frame
from lse_cli.data.levels import Crossing, Levels, distinct, first_rows, in_given_order
from lse_cli.data.select import RowCounts, Selected, Selection
from lse_cli.data.source import Reading, Source
from lse_cli.data.store import RowStore
from lse_cli.executor import Threads
from lse_cli.spool import Buckets, runs_of_keys

_VALUES_A_FETCH = 1 << 21
_IN_DATA, _IN_FIT = "in the data", "in the fit"


class Group(NamedTuple):
    id: int
    counts: RowCounts
    blocks: Iterable[Block]  # its complete rows, numbered as in the source


class Groups:
    """A record is a row's number, its labels' ids, its numbers, and their remainders if there are any."""

    def __init__(self, by: Sequence[str]) -> None:
        self._by, self._crossing = by, Crossing(len(by))
        self._buckets = Buckets()
        self._levels: dict[str, Levels] = {}
        self._numbers: list[str] = []
        self._labels: list[str] = []
        self._storage: dict[str, Storage] = {}
        self._singles: dict[str, set[int]] = defaultdict(set)  # the groups in which single precision rounded a column
        self._tallies: dict[str, Ints] = {}  # for each group: its rows in the data, in the fit, and by reason for not
        self.counts = RowCounts()
        self.rows_without_group = 0

    @staticmethod
    def read(source: Source, selection: Selection, by: Sequence[str], store: RowStore | None) -> tuple[Groups, Reading]:
        selection = replace(selection, used=replace(selection.used, labels=(*selection.used.labels, *by)))

        def fold(results: Iterator[tuple[int, tuple[Block, Selected]]]) -> Groups:
            groups = Groups(by)
            if store:
                store.clear()
            for offset, (block, selected) in results:
                ids = groups._file(block, selected, offset)
                if store and block.text:
                    store.add_text(block.text, selected.is_in_data, ids)
            return groups

        columns = replace(selection.columns, with_text=store is not None)
        return source.read(columns, partial(_with_selected, selection), fold, Threads())

    def _ids(self, block: Block, name: str) -> Ints:
        known = self._levels.setdefault(name, Levels()).merge(Levels(block.categories(name)))
        return np.append(known, -1).take(block.codes(name))

    def _file(self, block: Block, selected: Selected, offset: int) -> Ints:
        """Returns each row's group, or −1."""
        codes = np.array([self._ids(block, name) for name in self._by])
        has_group = selected.is_in_data & (codes >= 0).all(axis=0)
        groups = np.full(block.size, -1)
        groups[has_group] = self._crossing.ids(list(codes[:, has_group]), adds_new=True)
        self.counts.merge(selected.counts)
        self.rows_without_group += selected.counts.in_data - int(has_group.sum())
        self._tally(_IN_DATA, groups[has_group])
        for reason, is_so in selected.left_out.items():
            self._tally(reason, groups[has_group & is_so])

        complete = selected.block
        self._numbers = list(complete.numbers.columns)
        self._labels = [name for name in complete.labels.columns if name not in self._by]
        if complete.size:
            own = groups if complete.size == block.size else groups[np.searchsorted(block.rows, complete.rows)]
            columns: list[Ints | Floats] = [
                complete.rows + offset,
                *(self._ids(complete, name) for name in self._labels),
            ]
            columns += list(complete.numbers.to_numpy().T)
            if complete.remainders:
                columns += complete.remainders_of(self._numbers)
            self._buckets.add(own, np.stack(columns, axis=1, dtype=np.float64))
            self._tally(_IN_FIT, own)
            self._note_storage(complete, own)
        return groups

    def _note_storage(self, block: Block, groups: Ints) -> None:
        """The precision may differ from file to file, and each group has that of its own rows."""
        for name in block.storage.keys() & set(self._numbers):
            self._storage[name] = replace(block.storage[name], is_single=False)
            if block.storage[name].is_single:
                values = block.numbers[name].to_numpy()
                is_rounded = (values != np.rint(values)) | (np.abs(values) > SINGLE_WHOLE)
                self._singles[name].update(np.unique(groups[is_rounded]).tolist())

    def _storage_of(self, group: int) -> dict[str, Storage]:
        singles = [name for name, groups in self._singles.items() if group in groups]
        return self._storage | {name: replace(self._storage[name], is_single=True) for name in singles}

    def _tally(self, what: str, groups: Ints) -> None:
        earlier = self._tallies.get(what, np.zeros(0, np.int64))
        self._tallies[what] = np.bincount(groups, minlength=len(earlier))
        self._tallies[what][: len(earlier)] += earlier

    def _counted(self, what: str) -> Ints:
        counts = self._tallies.get(what, np.zeros(0, np.int64))
        return np.pad(counts, (0, len(self._tallies.get(_IN_DATA, ())) - len(counts)))

    def names(self, reading: Reading, orders: Mapping[str, Sequence[str]]) -> dict[int, str]:
        """Of the groups that have rows, by id and in order."""
        ids = np.flatnonzero(self._counted(_IN_DATA))
        if not len(ids):
            return {}
        names, ranks = [], []
        for column, codes in zip(self._by, self._crossing.parts(ids)):
            shown, order = reading.levels(column, self._levels[column].names)
            if column in orders:
                with_rows = np.unique(codes)
                own = with_rows[in_given_order(column, [shown[code] for code in with_rows], orders[column])].tolist()
                order = list(dict.fromkeys([*own, *order]))
            names.append([shown[code] for code in codes.tolist()])
            ranks.append(np.argsort(order)[codes])
        crossed = _crossed_names(list(zip(*names)))
        return {int(ids[at]): crossed[at] for at in np.lexsort(ranks[::-1]).tolist()}

    def __iter__(self) -> Iterator[Group]:
        in_data, in_fit = self._counted(_IN_DATA), self._counted(_IN_FIT)
        left_out = {reason: self._counted(reason) for reason, count in self.counts.left_out.items() if count}

        def group(at: int, chunks: Iterable[Floats]) -> Iterator[Group]:
            if in_data[at]:
                reasons = Counter({reason: int(counts[at]) for reason, counts in left_out.items()})
                blocks = map(partial(self._block, self._storage_of(at)), chunks)
                yield Group(at, RowCounts(int(in_data[at]), 0, reasons), blocks)

        most = _VALUES_A_FETCH // (len(self._numbers) + len(self._labels) + 2)
        for start, stop in runs_of_keys(in_fit, most):
            if in_fit[start] > most or not in_fit[start:stop].any():
                for at in range(start, stop):
                    yield from group(at, self._buckets.chunks(at))
            else:
                parts = np.split(self._buckets.fetch(start, stop), np.cumsum(in_fit[start : stop - 1]))
                for at, records in enumerate(parts, start):
                    yield from group(at, [records] if len(records) else [])

    def _block(self, storage: Mapping[str, Storage], records: Floats) -> Block:
        rows, *others = columns = np.ascontiguousarray(records.T)
        labels = {}
        for name, column in zip(self._labels, others):
            ids = column.astype(np.intp)
            codes, count = distinct([ids])
            labels[name] = codes, self._levels[name].categories(ids[first_rows(codes, count)])
        start, end = 1 + len(self._labels), 1 + len(self._labels) + len(self._numbers)
        numbers = numbers_frame(self._numbers, columns[start:end])
        remainders = dict(zip(self._numbers, columns[end:]))
        return Block(numbers, labels_frame(labels, len(rows)), rows.astype(np.int64), storage, remainders)


def _crossed_names(groups: list[tuple[str, ...]]) -> list[str]:
    """As p:q. If two groups would share a name, the levels that hold a colon are quoted, as in CSV."""
    names = list(map(":".join, groups))
    return names if len(set(names)) == len(names) else [":".join(map(_quoted, levels)) for levels in groups]


def _quoted(level: str) -> str:
    return '"' + level.replace('"', '""') + '"' if ":" in level or '"' in level else level


def _with_selected(selection: Selection, block: Block) -> tuple[Block, Selected]:
    return block, selection.select(block)
