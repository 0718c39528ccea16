"""An id for each label of a column, and for each combination of labels, however the rows are cut into blocks."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from lse_cli.arrays import Ints
from lse_cli.data.block import Categories
from lse_cli.data.labels import find_level
from lse_cli.errors import ModelError, UsageError, listing

_ID_BITS = 31
_FEW_LEVELS = 20


class Levels:
    """Ids count from 0 in the order of appearance. Numbered labels stay integers until a word turns up."""

    def __init__(self, categories: Categories | Ints | None = None, counts: Ints | None = None) -> None:
        labels = np.zeros(0, np.int64) if categories is None else np.asarray(categories)
        self._labels = labels if labels.dtype.kind == "i" else labels.astype(object)
        self.counts: Ints = np.zeros(len(labels), np.int64) if counts is None else counts  # of rows
        self._by_size: tuple[Ints, Ints] | None = None  # numbered labels in order, and their ids
        self._by_name: dict[str, int] | None = None

    def __len__(self) -> int:
        return len(self._labels)

    @property
    def names(self) -> list[str]:
        names: list[Any] = self._labels.tolist()
        return list(map(str, names)) if self._is_numbered else names

    @property
    def _is_numbered(self) -> bool:
        return self._labels.dtype.kind == "i"

    def recounted(self, counts: Ints) -> Levels:
        return Levels(self._labels, counts)

    def categories(self, ids: Ints) -> Categories:
        return pd.Index(self._labels[ids], dtype=self._labels.dtype)

    def find(self, other: Levels) -> Ints:
        """The id here of each of the other's labels, or −1."""
        if not (self._is_numbered and other._is_numbered):
            if self._by_name is None:
                self._by_name = {name: at for at, name in enumerate(self.names)}
            return np.fromiter(map(self._by_name.get, other.names, repeat(-1)), np.intp, len(other))
        ids = np.full(len(other), -1, np.intp)
        if len(self):
            ascending, own_ids = self._sorted()
            wanted, positions = other._sorted()  # searches in order are several times as fast
            places = np.minimum(np.searchsorted(ascending, wanted), len(self) - 1)
            ids[positions] = np.where(ascending[places] == wanted, own_ids[places], -1)
        return ids

    def _sorted(self) -> tuple[Ints, Ints]:
        if self._by_size is None:
            order = np.argsort(self._labels)
            self._by_size = self._labels[order], order
        return self._by_size

    def merge(self, other: Levels) -> Ints:
        """Take in the other's labels and counts, and return the id here of each of them."""
        ids = self.find(other)
        if len(new := np.flatnonzero(ids < 0)):
            ids[new] = np.arange(len(self), len(self) + len(new))
            self._append(Levels(other._labels[new]))
        self.counts[ids] += other.counts
        return ids

    def _append(self, new: Levels) -> None:
        first_id = len(self)
        if self._by_name is not None:
            self._by_name.update(zip(new.names, range(first_id, first_id + len(new))))
        if self._is_numbered and new._is_numbered:
            (ascending, ids), (more, more_ids) = self._sorted(), new._sorted()
            places = np.searchsorted(ascending, more)
            self._by_size = np.insert(ascending, places, more), np.insert(ids, places, more_ids + first_id)
            self._labels = np.concatenate([self._labels, new._labels])
        else:
            own = np.array(self.names, object) if self._is_numbered else self._labels
            self._labels = np.concatenate([own, np.array(new.names, object)])
        self.counts = np.concatenate([self.counts, new.counts])

    @property
    def numbers(self) -> Ints:
        """The labels, which must all be numbered."""
        return self._labels


def distinct(codes: Sequence[Ints]) -> tuple[Ints, int]:
    """For each row an id of its combination of codes, in the order of appearance; and how many there are."""
    keys = codes[0].astype(np.int64, copy=False)
    for more in codes[1:]:
        count = int(more.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * count >= 2**63:
            keys = pd.factorize(keys)[0]
        keys = keys * count + more
    ids, values = pd.factorize(keys)
    return ids, len(values)


def first_rows(ids: Ints, count: int) -> Ints:
    rows = np.empty(count, np.intp)
    rows[ids[::-1]] = np.arange(len(ids) - 1, -1, -1)
    return rows


class Crossing:
    """Ids for the combinations of several columns' ids that occur. With one column they are its own ids."""

    def __init__(self, columns: int) -> None:
        self._pairs = [Levels() for _ in range(columns - 1)]  # of the id so far and the next column's

    def ids(self, codes: Sequence[Ints], adds_new: bool = False) -> Ints:
        ids = codes[0]
        for pairs, more in zip(self._pairs, codes[1:]):
            own, keys = pd.factorize((ids.astype(np.int64) << _ID_BITS) | more)
            ids = (pairs.merge if adds_new else pairs.find)(Levels(keys)).take(own)
        return ids

    def parts(self, ids: Ints) -> list[Ints]:
        """Each column's id in these combinations."""
        parts: list[Ints] = []
        for pairs in reversed(self._pairs):
            ids, last = np.divmod(pairs.numbers[ids], 1 << _ID_BITS)
            parts.insert(0, last)
        return [ids, *parts]


def in_given_order(column: str, levels: Sequence[str], given: Sequence[str]) -> list[int]:
    """The positions of the levels, in the order of --levels."""
    exactly = {level: position for position, level in enumerate(levels)}
    found = [exactly[typed] if typed in exactly else find_level(typed, levels) for typed in given]
    order = [position for position in found if position is not None]
    if len(set(order)) < len(order):
        raise UsageError(f"--levels names a level of {column} twice.")
    if left_out := [levels[position] for position in sorted(set(range(len(levels))).difference(order))]:
        unknown = [typed for typed, position in zip(given, found) if position is None]
        fault = f"has no level '{unknown[0]}', and " if unknown else ""
        whole = shlex.quote(f"{column}={','.join([*(levels[position] for position in order), *left_out])}")
        example = f", as in --levels {whole}" if len(levels) <= _FEW_LEVELS else ""
        raise ModelError(f"--levels: {column} {fault}also has {listing(left_out)}. List every level{example}.")
    return order
