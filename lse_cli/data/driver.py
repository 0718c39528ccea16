"""The one Source, for every kind of file: guess a schema, read, decide, and read again if the guess was wrong."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from math import inf
from typing import TypeVar

from lse_cli.data.block import Block
from lse_cli.data.findings import Findings
from lse_cli.data.options import ReadOptions
from lse_cli.data.plan import ReadPlan
from lse_cli.data.scan import Scan, WrongGuess
from lse_cli.data.source import Columns, Reading
from lse_cli.data.tables import Tables
from lse_cli.errors import InputError, LseError, RowError
from lse_cli.executor import Executor, without_threads

Result = TypeVar("Result")
Total = TypeVar("Total")

_MOST_EARLY_RESTARTS = 3
_MOST_PASSES = 12  # each whole pass settles one more of a short chain: kinds, witnesses, marks, digits


class Driver:
    def __init__(self, tables: Tables, options: ReadOptions, wanted: Collection[str]) -> None:
        self._tables, self._options, self._wanted = tables, options, wanted
        self._names = tables[0].names
        self._scan: Scan | None = None

    @property
    def name(self) -> str:
        return self._tables.name

    @property
    def columns(self) -> Sequence[str]:
        return self._names.listed

    @property
    def is_cheap_to_read(self) -> bool:
        return self._tables.is_cheap_to_read

    @property
    def progress(self) -> tuple[int, int | None]:
        scan, total = self._scan, self._tables.total_bytes
        if scan is None:
            return 0, total
        if scan.is_complete:
            return total or scan.bytes_read, total or scan.bytes_read
        return scan.bytes_read, total

    def find_column(self, typed: str) -> str:
        return self._names.names[self._names.position(typed)]

    def read(
        self,
        columns: Columns,
        work: Callable[[Block], Result],
        fold: Callable[[Iterator[tuple[int, Result]]], Total],
        executor: Executor,
    ) -> tuple[Total, Reading]:
        plan = ReadPlan(columns, self._options, self._wanted, self._names)
        guess, head_rows = plan.first_guess(self._tables[0])
        trusted_rows: float = head_rows
        for attempt in range(1, _MOST_PASSES + 1):
            self._scan = scan = Scan(self._tables, plan, guess, trusted_rows, executor)
            try:
                with without_threads() if self._tables.are_small else nullcontext():
                    return _folded(scan, work, fold), Findings(scan)
            except WrongGuess as wrong:
                guess = wrong.better
                trusted_rows = inf if scan.is_complete or attempt >= _MOST_EARLY_RESTARTS else scan.size
        raise InputError(f"{self.name} changed while it was being read.")


def _folded(
    scan: Scan, work: Callable[[Block], Result], fold: Callable[[Iterator[tuple[int, Result]]], Total]
) -> Total:
    results = scan.results(work)
    try:
        total = fold(results)
        for _ in results:  # the guess is confirmed only at their end
            pass
    except RowError as error:
        raise scan.placed(error) from None
    except InputError:
        raise
    except LseError:
        scan.explain()
        raise
    finally:
        results.close()
    return total
