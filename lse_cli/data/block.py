"""Some rows of a source: as DataFrames of typed columns, and then, once they are complete, as exact numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.exact.column import Exact
from lse_cli.exact.decimals import FixedPoint, recover
from lse_cli.exact.rational import ONE

# The labels that a block's codes stand for: text, or int64 where all are plain whole numbers, as 7 for "7".
Categories: TypeAlias = "pd.Index[Any]"

SINGLE_WHOLE = 2.0**24  # single precision holds the whole numbers up to this without rounding
_SINGLE_ROUNDING = 2.0**-23  # half a unit in the last place when stored, and as much again to its shortest decimal


class RowText(Protocol):
    """Every column of some rows as it was typed. It can be pickled."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def nbytes(self) -> int: ...

    def cells(self, rows: int) -> Iterator[list[list[str]]]:
        """A list for each column, of that many rows at a time."""


@dataclass(frozen=True)
class Storage:
    """How the doubles of a column stand for its values."""

    unit: Fraction = ONE  # a date is held in seconds, and means days
    is_date: bool = False
    is_clock: bool = False  # its dates are times of day or durations. A block without values cannot tell
    is_computed: bool = False  # most values need over 15 digits, so all are taken as their doubles
    is_single: bool = False  # some were stored in single precision

    @staticmethod
    def shared(storages: Sequence[Storage]) -> Storage:
        """For several columns joined into one. All of them are dates, or none is."""
        return replace(
            storages[0],
            is_clock=any(storage.is_clock for storage in storages),
            is_computed=all(storage.is_computed for storage in storages),
            is_single=any(storage.is_single for storage in storages),
        )


@dataclass
class Block:
    numbers: pd.DataFrame  # float64, and NaN where missing
    labels: pd.DataFrame  # categorical
    rows: Ints  # the number of each row
    storage: Mapping[str, Storage] = field(default_factory=dict)  # where it is not the default
    # What a double cannot carry, of long whole numbers, stored decimals and nanoseconds: how much each value has over
    # the whole number nearest to its double. NaN where the double is all that is known.
    remainders: Mapping[str, Floats] = field(default_factory=dict)
    text: RowText | None = None
    numbered: frozenset[str] = frozenset()  # the columns of labels in which 01 and 1 mean one level
    # `numbers` as integers, if the source has found them. No block that is made from this one inherits them.
    fixed: FixedPoint | None = field(default=None, init=False, repr=False)

    @property
    def size(self) -> int:
        return len(self.rows)

    def missing(self) -> dict[str, Flags]:
        """For each column that has gaps, where they are."""
        gaps = {}
        if not self.fixed:  # which only complete numbers have
            is_missing = np.isnan(self.numbers.to_numpy().T)
            names = self.numbers.columns
            gaps = {names[at]: is_missing[at] for at in np.flatnonzero(is_missing.any(axis=1)).tolist()}
        for name in self.labels:
            codes = self.codes(str(name))
            if codes.min(initial=0) < 0:
                gaps[str(name)] = gaps.get(str(name), False) | (codes < 0)
        return gaps

    def codes(self, name: str) -> Ints:
        """Each row's position among the column's categories, or −1."""
        codes: Ints = self.labels[name].array.codes
        return codes

    def categories(self, name: str) -> Categories:
        categories: Categories = self.labels[name].array.categories
        return categories

    def remainders_of(self, names: Sequence[str]) -> list[Floats]:
        """All NaN for a column that has none."""
        unknown = np.full(self.size, np.nan)
        return [self.remainders.get(name, unknown) for name in names]

    def take(self, rows: Ints) -> Block:
        """The rows at these positions, without their text."""
        numbers = numbers_frame(list(self.numbers.columns), self.numbers.to_numpy().T.take(rows, axis=1))
        remainders = {name: values[rows] for name, values in self.remainders.items()}
        return Block(numbers, self.labels.take(rows), self.rows[rows], self.storage, remainders, None, self.numbered)

    def exact(self) -> tuple[ExactBlock, dict[str, Categories]]:
        """Of a block without gaps. Its labels become codes into the categories that these rows have."""
        numbers = self._exact_numbers() if len(self.numbers.columns) else {}
        codes, categories = {}, {}
        for name in map(str, self.labels):
            codes[name], categories[name] = _without_unused(self.codes(name), self.categories(name))
        return ExactBlock(numbers, codes, self.rows), categories

    def _exact_numbers(self) -> dict[str, Exact]:
        names = self.numbers.columns.tolist()
        values = self.numbers.to_numpy().T
        remainders = None
        if self.remainders:
            remainders = np.array(self.remainders_of(names))
        is_computed = [name in self.storage and self.storage[name].is_computed for name in names]
        numbers = dict(zip(names, recover(values, remainders, is_computed, self.fixed)))
        for name in self.storage.keys() & numbers.keys():
            storage, column = self.storage[name], numbers[name]
            if storage.is_single and not (column.scale == 1 and column.magnitude() <= SINGLE_WHOLE):
                column = replace(column, rounding=_SINGLE_ROUNDING)
            numbers[name] = column.times(storage.unit)
        return numbers


def numbers_frame(names: Sequence[str], values: Floats) -> pd.DataFrame:
    """`values` is columns × rows, and is not copied."""
    return pd.DataFrame(values.T, columns=_index_of(tuple(names)), copy=False)


@lru_cache(maxsize=16)  # every block has the same
def _index_of(names: tuple[str, ...]) -> pd.Index[Any]:
    index: pd.Index[Any] = pd.Index(np.array(names, object), dtype=object)
    return index


def labels_frame(columns: Mapping[str, tuple[Ints, Categories]], size: int) -> pd.DataFrame:
    """From each column's codes and categories."""
    labels = {name: pd.Categorical.from_codes(*column, validate=False) for name, column in columns.items()}
    return pd.DataFrame(labels, index=pd.RangeIndex(size), copy=False)


def _without_unused(codes: Ints, categories: Categories) -> tuple[Ints, Categories]:
    codes = codes.astype(np.intp)
    is_used = np.bincount(codes, minlength=len(categories)) > 0
    if is_used.all():
        return codes, categories
    return (np.cumsum(is_used) - 1).take(codes), categories[is_used]


@dataclass
class ExactBlock:
    """Complete rows: their numbers exact, and their labels as codes."""

    numbers: dict[str, Exact]
    labels: dict[str, Ints]
    rows: Ints  # the number of each row
    position: int = 0  # of the first row among those that enter the fit

    @property
    def size(self) -> int:
        return len(self.rows)

    def take(self, rows: slice | Ints) -> ExactBlock:
        return replace(
            self,
            numbers={name: column.take(rows) for name, column in self.numbers.items()},
            labels={name: codes[rows] for name, codes in self.labels.items()},
            rows=self.rows[rows],
            position=self.position + (rows.start if isinstance(rows, slice) else 0),
        )

    def slices(self, most_rows: int) -> list[ExactBlock]:
        """About equal parts."""
        if self.size <= most_rows:
            return [self]
        count = -(-self.size // most_rows)
        step = -(-self.size // count)
        return [self.take(slice(start, start + step)) for start in range(0, self.size, step)]
