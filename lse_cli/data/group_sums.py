"""Sums of doubles over groups of rows. Each block is summed by itself, so memory goes by the groups."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.levels import distinct, first_rows

_SAMPLE_ROWS, _FEW_REPEATS = 2048, 0.9
_FEW_VALUES = 1 << 23  # up to here, repeated groups are not worth the time to merge early


def sums_by(ids: Ints, values: Floats, count: int) -> Floats:
    """From quantities × rows to quantities × groups."""
    sums = np.empty((len(values), count))
    for total, quantity in zip(sums, values):
        total[:] = np.bincount(ids, quantity, count)
    return sums


@dataclass(frozen=True)
class GroupSums:
    keys: list[Ints]  # for each column that defines the groups, its code in each group
    sums: Floats  # quantities × groups

    @staticmethod
    def of(codes: Sequence[Ints], values: Floats) -> GroupSums:
        if len(codes) == 1 and len(codes[0]) and np.ptp(codes[0]) < len(codes[0]):  # close enough to need no hashing
            lowest = codes[0].min()
            ids = codes[0] - lowest
            is_present = np.bincount(ids) > 0
            sums = sums_by(ids, values, len(is_present))
            return GroupSums([np.flatnonzero(is_present) + lowest], sums if is_present.all() else sums[:, is_present])
        ids, count = distinct(codes)
        rows = first_rows(ids, count)
        return GroupSums([column[rows] for column in codes], sums_by(ids, values, count))

    @staticmethod
    def counts(codes: Sequence[Ints]) -> GroupSums:
        return GroupSums.of(codes, np.ones((1, len(codes[0]))))

    @staticmethod
    def roughly(codes: Sequence[Ints], values: Floats) -> GroupSums:
        """For `joined`. Rows stay as they are if the first of them hardly repeat."""
        head = [column[:_SAMPLE_ROWS] for column in codes]
        is_repetitive = distinct(head)[1] < _FEW_REPEATS * len(head[0])
        groups = GroupSums.of(codes, values) if is_repetitive else GroupSums(list(codes), values)
        return GroupSums([column.astype(np.int32) for column in groups.keys], groups.sums)

    @staticmethod
    def joined(parts: Iterable[GroupSums]) -> GroupSums:
        """A group may still stand more than once, but repeats never take more than half of the memory."""
        waiting: list[GroupSums] = []
        size, limit = 0, _FEW_VALUES
        for part in parts:
            waiting.append(part)
            size += part.sums.size
            if size > limit:
                waiting = [_concatenated(waiting).merged()]
                size = waiting[0].sums.size
                limit = max(limit, 2 * size)
        return _concatenated(waiting)

    @staticmethod
    def total(parts: Iterable[GroupSums]) -> GroupSums:
        return GroupSums.joined(parts).merged()

    def merged(self) -> GroupSums:
        return GroupSums.of(self.keys, self.sums)

    def add_to(self, totals: Floats) -> None:
        """`totals` is quantities × ids, where the groups' one key is an id."""
        for total, sums in zip(totals, self.sums):
            total[self.keys[0]] += sums

    def __len__(self) -> int:
        return int(self.sums.shape[1])


def _concatenated(parts: list[GroupSums]) -> GroupSums:
    """It empties `parts` as it goes, so that they are not held twice."""
    keys = [np.concatenate(column) for column in zip(*(part.keys for part in parts))]
    sums, end = np.empty((len(parts[0].sums), len(keys[0]))), len(keys[0])
    while parts:
        part = parts.pop()
        sums[:, end - len(part) : end] = part.sums
        end -= len(part)
    return GroupSums(keys, sums)


def total_by_id(parts: Iterable[GroupSums], quantities: int, count: int) -> Floats:
    """Quantities × ids, for groups whose one key is an id below `count`."""
    totals = np.zeros((quantities, count))
    for part in parts:
        part.add_to(totals)
    return totals
