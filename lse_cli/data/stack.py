"""--stack: a source whose rows each become one row for each of some columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from lse_cli.data.block import Block, RowText, Storage, labels_frame, numbers_frame
from lse_cli.data.labels import sort_order
from lse_cli.data.source import Columns, Reading, Source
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

    @property
    def names(self) -> list[str]:
        return [*(name for name in self.text.names if name not in self.stack.columns), self.stack.factor, VALUE]

    @property
    def nbytes(self) -> int:
        return self.text.nbytes

    def cells(self, rows: int) -> Iterator[list[list[str]]]:
        stacked = self.stack.columns
        for columns in self.text.cells(max(1, rows // len(stacked))):
            by_name = list(zip(self.text.names, columns))
            others = [[cell for cell in cells for _ in stacked] for name, cells in by_name if name not in stacked]
            values = [cell for row in zip(*(dict(by_name)[name] for name in stacked)) for cell in row]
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
        return [*(name for name in self.source.columns if name not in self.stack.columns), self.stack.factor, VALUE]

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
        return total, _StackedReading(reading, stack)


@dataclass(frozen=True)
class _StackedReading:
    reading: Reading
    stack: Stack

    @property
    def size(self) -> int:
        return self.reading.size * len(self.stack.columns)

    @property
    def dates(self) -> Sequence[str]:
        dates = self.reading.dates
        return [*dates, VALUE] if self.stack.columns[0] in dates and not self.stack.is_ragged else dates

    @property
    def signs(self) -> Mapping[str, str]:
        return self.reading.signs

    @property
    def notes(self) -> Sequence[Note]:
        return self.reading.notes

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
