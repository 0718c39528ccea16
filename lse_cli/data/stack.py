"""--stack: a source whose rows each become one row for each of some columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from lse_cli.data.block import Block, RowText, Storage, labels_frame, numbers_frame
from lse_cli.data.labels import sort_order
from lse_cli.data.source import Columns, Reading, Source
from lse_cli.data.table import Names
from lse_cli.errors import InputError, ModelError, RowError, listing
from lse_cli.executor import Executor
from lse_cli.report import Note

Result = TypeVar("Result")
Total = TypeVar("Total")

VALUE = "value"
ROW = "row"  # a factor that tells which row of the source a value came from, unless the source has such a column


class MixedStackError(ModelError):
    def __init__(self, dates: list[str]) -> None:
        super().__init__(f"dates in {listing(dates)} cannot be stacked with numbers. Leave them out.")
        self.dates = dates


@dataclass(frozen=True)
class Stack:
    factor: str
    columns: tuple[str, ...]
    # With one group to a column, the columns have no order, and an empty cell only means that its group is smaller.
    is_ragged: bool = False
    labels_rows: bool = False  # it adds ROW

    def apply(self, work: Callable[[Block], Result], block: Block) -> Result:
        try:
            return work(self._stacked(block))
        except RowError as error:
            raise RowError(error.row // len(self.columns), error.cause) from None

    def _stacked(self, block: Block) -> Block:
        count = len(self.columns)
        storages = [block.storage.get(name, Storage()) for name in self.columns]
        if len({storage.is_date for storage in storages}) > 1:
            raise MixedStackError([name for name, storage in zip(self.columns, storages) if storage.is_date])
        repeated = block.take(np.arange(block.size).repeat(count))
        own = {name: block.numbers[name].to_numpy() for name in self.columns}
        values = np.column_stack(list(own.values())).ravel()
        remainders = dict(repeated.remainders)
        if block.remainders.keys() & own.keys():
            remainders[VALUE] = np.column_stack(block.remainders_of(self.columns)).ravel()
        names = [name for name in block.numbers.columns if name != VALUE]
        labels = {str(name): (repeated.codes(str(name)), block.categories(str(name))) for name in block.labels}
        labels[self.factor] = np.tile(np.arange(count), block.size), pd.Index(np.array(self.columns, object))
        if self.labels_rows:
            labels[ROW] = np.arange(block.size).repeat(count), pd.Index(block.rows.astype(np.int64) + 1)
        stacked = Block(
            numbers_frame([VALUE, *names], np.vstack([values, repeated.numbers[names].to_numpy().T])),
            labels_frame(labels, len(values)),
            repeated.rows * count + labels[self.factor][0],
            {**block.storage, VALUE: Storage.shared(storages)},
            remainders,
            _StackedText(block.text, self) if block.text else None,
            block.numbered,
        )
        return stacked.take(np.flatnonzero(~np.isnan(values))) if self.is_ragged else stacked


@dataclass(frozen=True)
class _StackedText:
    text: RowText
    stack: Stack

    @cached_property
    def _stacked(self) -> list[int]:
        """Their positions. Each file may spell the names in its own way."""
        return list(map(Names("", self.text.names).position, self.stack.columns))

    @cached_property
    def _others(self) -> list[int]:
        return [at for at in range(len(self.text.names)) if at not in self._stacked]

    @property
    def names(self) -> list[str]:
        names, added = self.text.names, (self.stack.factor, VALUE)
        others = [names[at] for at in self._others]
        return [*(f"{name}_input" if name in added else name for name in others), *added]

    @property
    def nbytes(self) -> int:
        return self.text.nbytes

    def cells(self, rows: int) -> Iterator[list[list[str]]]:
        stacked = self.stack.columns
        for columns in self.text.cells(max(1, rows // len(stacked))):
            others = [[cell for cell in columns[at] for _ in stacked] for at in self._others]
            values = [cell for row in zip(*(columns[at] for at in self._stacked)) for cell in row]
            yield [*others, list(stacked) * len(columns[0]), values]


@dataclass(frozen=True)
class StackedSource:
    source: Source
    stack: Stack

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def columns(self) -> list[str]:
        gone = (*self.stack.columns, VALUE)
        return [*(name for name in self.source.columns if name not in gone), self.stack.factor, VALUE]

    @property
    def _added(self) -> tuple[str, ...]:
        is_row_free = ROW not in map(str.casefold, (*self.source.columns, self.stack.factor))
        return (self.stack.factor, VALUE, ROW) if is_row_free else (self.stack.factor, VALUE)

    @property
    def is_cheap_to_read(self) -> bool:
        return self.source.is_cheap_to_read

    @property
    def progress(self) -> tuple[int, int | None]:
        return self.source.progress

    def find_column(self, typed: str) -> str:
        if typed != VALUE and typed in self.columns:  # as ever, an exact match wins: the file may have a Value
            return typed
        new = {name.casefold(): name for name in self._added}
        try:
            return new.get(typed.strip().casefold()) or self.source.find_column(typed)
        except InputError as error:
            raise InputError(f"{error} --stack adds {self.stack.factor} and {VALUE}.") from None

    def read(
        self,
        columns: Columns,
        work: Callable[[Block], Result],
        fold: Callable[[Iterator[tuple[int, Result]]], Total],
        executor: Executor,
    ) -> tuple[Total, Reading]:
        if self.stack.factor in columns.numbers or VALUE in columns.labels:
            raise InputError(f"after --stack, {self.stack.factor} holds labels and {VALUE} holds numbers.")

        stack = replace(self.stack, labels_rows=ROW in self._added and ROW in columns.names)
        if stack.labels_rows and ROW in columns.numbers:
            raise InputError(f"after --stack, {ROW} holds labels.")

        def others(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name not in self._added)

        def fold_stacked(results: Iterator[tuple[int, Result]]) -> Total:
            return fold((offset * len(self.stack.columns), result) for offset, result in results)

        own = replace(
            columns,
            numbers=tuple(dict.fromkeys(others(columns.numbers) + self.stack.columns)),
            labels=others(columns.labels),
            either=others(columns.either),
            yes_no=others(columns.yes_no),
            with_row_numbers=columns.with_row_numbers or stack.labels_rows,
        )
        total, reading = self.source.read(own, partial(stack.apply, work), fold_stacked, executor)
        self._require_one_unit(reading)
        hides_value = VALUE in self.source.columns and VALUE not in stack.columns and not stack.is_ragged
        return total, _StackedReading(reading, stack, hides_value)

    def _require_one_unit(self, reading: Reading) -> None:
        """As within one column."""
        by_unit = {unit: name for name in reversed(self.stack.columns) if (unit := reading.unit(name))}
        if len(by_unit) > 1:
            found = listing(f"'{name}' has {unit}" for unit, name in reversed(by_unit.items()))
            raise InputError(f"{self.name}: these columns cannot be taken as one: {found}. Use one unit throughout.")


@dataclass(frozen=True)
class _StackedReading:
    reading: Reading
    stack: Stack
    hides_value: bool  # the source has a column of that name

    @property
    def size(self) -> int:
        return self.reading.size * len(self.stack.columns)

    @property
    def dates(self) -> Sequence[str]:
        dates = self.reading.dates
        return [*dates, VALUE] if self.stack.columns[0] in dates and not self.stack.is_ragged else dates

    @property
    def signs(self) -> Mapping[str, str]:
        signs = {name: sign for name, sign in self.reading.signs.items() if name != VALUE}
        shared = max(self.reading.signs.get(name, "") for name in self.stack.columns)  # zeros may have none
        return signs | {VALUE: shared} if shared else signs

    @property
    def notes(self) -> Sequence[Note]:
        hidden = Note("stacked_value", f"{VALUE} means the stacked numbers. The file's own column {VALUE} is not used.")
        return [*self.reading.notes, hidden] if self.hides_value else self.reading.notes

    def value_labels(self, column: str) -> Mapping[float, str]:
        return self.reading.value_labels(column)

    def unit(self, column: str) -> str | None:
        columns = self.stack.columns if column == VALUE else (column,)
        return next(filter(None, map(self.reading.unit, columns)), None)

    def levels(self, column: str, categories: Sequence[str]) -> tuple[list[str], list[int]]:
        if column == ROW and self.stack.labels_rows:
            return list(categories), sort_order(categories)
        if column != self.stack.factor:
            return self.reading.levels(column, categories)
        names = list(categories)
        as_given = sorted(range(len(names)), key=lambda at: self.stack.columns.index(names[at]))
        return names, sort_order(names) if self.stack.is_ragged else as_given

    def place(self, row: int) -> str:
        return self.reading.place(row // len(self.stack.columns))

    def again(self, work: Callable[[Block], Result]) -> Iterator[Result]:
        return self.reading.again(partial(self.stack.apply, work))
