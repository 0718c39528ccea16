"""What the engine asks of a table, wherever it is stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from lse_cli.data.block import Block
from lse_cli.executor import Executor
from lse_cli.report import Note

Result = TypeVar("Result")
Total = TypeVar("Total")


@dataclass(frozen=True)
class Columns:
    """The columns to read, and as what. One can be read in two ways, as in `dose + factor(dose)`."""

    numbers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    either: tuple[str, ...] = ()  # whichever they hold

    unmodelled: tuple[str, ...] = ()  # those of `either` that only choose rows, so how they enter a model is no matter
    yes_no: tuple[str, ...] = ()  # those of `numbers` that may hold TRUE and FALSE, or yes and no, for 1 and 0
    times: tuple[str, ...] = ()  # those of `numbers` that only order the rows, and so may hold 2020-01 or 2020Q1
    # For `predict`: the levels of the fit. A cell that the fit would have read as one of them gets that name.
    known_levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    has_plain_levels: bool = False  # the fit is the first release's, which wrote 01 as 1 even beside words

    with_text: bool = False  # blocks carry every column as it was typed, to be shown beside results
    with_row_numbers: bool = False  # `Block.rows` counts from the source's first row, which costs some speed

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.numbers + self.either + self.labels))


class Reading(Protocol):
    """What a source turned out to hold, known once all its rows have been seen."""

    @property
    def size(self) -> int:
        """The number of rows."""

    @property
    def dates(self) -> Sequence[str]:
        """The columns that were read as dates."""

    @property
    def signs(self) -> Mapping[str, str]:
        """The currency or percent sign of each column that has one."""

    @property
    def notes(self) -> Sequence[Note]: ...

    def value_labels(self, column: str) -> Mapping[float, str]:
        """Stata's and SPSS's names for the numbers of a column."""

    def unit(self, column: str) -> str | None:
        """In words, what a column of numbers holds, as in `numbers with $`. None if it has only zeros and gaps."""

    def levels(self, column: str, categories: Sequence[str]) -> tuple[list[str], list[int]]:
        """The name to show for each of some categories of a column, and their positions in order."""

    def place(self, row: int) -> str:
        """Where a row is, as in `a.csv, line 7`. Rows count from 0 through the whole source."""

    def again(self, work: Callable[[Block], Result]) -> Iterator[Result]:
        """Another pass over the same blocks, whose `rows` now count through the whole source. Not for a pipe."""


class Source(Protocol):
    @property
    def name(self) -> str:
        """For messages, as in `a.csv and b.csv`."""

    @property
    def columns(self) -> Sequence[str]:
        """Those that `.` in a formula stands for."""

    @property
    def is_cheap_to_read(self) -> bool:
        """Whether later passes should read it again, rather than keep a copy of the columns in use."""

    @property
    def progress(self) -> tuple[int, int | None]:
        """The bytes read so far, and the total if that is known."""

    def find_column(self, typed: str) -> str:
        """The column of that name, or else the one that differs only in letter case and outer spaces."""

    def read(
        self,
        columns: Columns,
        work: Callable[[Block], Result],
        fold: Callable[[Iterator[tuple[int, Result]]], Total],
        executor: Executor,
    ) -> tuple[Total, Reading]:
        """Apply `work` to every block, and `fold` to the results in the order of the rows.

        Each result comes with the number to add to its block's `rows`. What the columns hold is guessed from the
        first rows; if the rest show the guess wrong, the iterator raises, and `fold` is called afresh.
        A `RowError` from `work` becomes an `InputError` that gives the row's place.
        """
