"""One pass over all the files under one schema, which the rows then bear out or overturn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, compress
from typing import Any, TypeVar

from lse_cli.data.block import Block
from lse_cli.data.conventions import Extent
from lse_cli.data.decide import Judge
from lse_cli.data.doubts import Doubt, doubts, misfits
from lse_cli.data.evidence import Evidence
from lse_cli.data.footer import LAST_ROWS, footer_cause, summary_cause
from lse_cli.data.interpret import CellFault
from lse_cli.data.places import Places
from lse_cli.data.plan import ReadPlan
from lse_cli.data.schema import Conventions, InputSchema
from lse_cli.data.table import Layout, LayoutNotes, LineFault
from lse_cli.data.tables import Tables
from lse_cli.data.tasks import Outcome, Part, on_tasks
from lse_cli.errors import InputError, LseError, RowError
from lse_cli.executor import Executor

Result = TypeVar("Result")


class WrongGuess(Exception):
    def __init__(self, better: InputSchema) -> None:
        super().__init__()
        self.better = better


class Scan:
    def __init__(
        self, tables: Tables, plan: ReadPlan, guess: InputSchema, trusted_rows: float, executor: Executor
    ) -> None:
        """The guess rests on `trusted_rows`. Once more than those are seen, the pass may end early for a better one."""
        self.tables, self.plan, self._executor = tables, plan, executor
        self._conventions = dict(guess.conventions)  # it grows as files are opened
        self.schema = replace(guess, conventions=self._conventions)
        self._trusted_rows = trusted_rows
        self.evidence = Evidence(guess.numbers)
        self.size = self.bytes_read = 0
        self.is_complete = False
        self.rows: Counter[int] = Counter()  # of each file
        self.layouts: dict[int, Layout] = defaultdict(Layout)
        self.layout_notes: list[LayoutNotes] = []  # of each file, once the pass is complete
        self._lines: Counter[int] = Counter()
        self._places = Places()
        self._first_rows: dict[tuple[int, int], list[int]] = defaultdict(list)  # of the blocks of each part
        self._cell_fault: CellFault | None = None
        self._row_error: RowError | None = None

    def results(self, work: Callable[[Block], Result]) -> Generator[tuple[int, Result], None, None]:
        """Each with the number to add to its block's rows. It ends in peace only if the guess was right."""
        # A block learns its first row's number only here, once the blocks before it have been counted.
        is_local = self.plan.roles.with_row_numbers
        remote: Callable[[Block], Any] = _unchanged if is_local else work
        for outcome in self._executor.run(on_tasks(remote), self._parts({})):
            first_row, had_fault = self.size, self._has_fault
            self._take_in(outcome)
            if not had_fault and (self._has_fault or self.size > 2 * self._trusted_rows):
                self._reconsider()
            if self._has_fault:
                continue
            for result in outcome.results:
                if not is_local:
                    yield first_row, result
                    continue
                result.rows += first_row
                try:
                    local = work(result)
                except RowError as error:
                    self._row_error = error
                else:
                    yield 0, local
        self._conclude()

    def again(self, work: Callable[[Block], Result]) -> Iterator[Result]:
        blocks = (first_row for first_rows in self._first_rows.values() for first_row in first_rows)
        size = 0
        for outcome in self._executor.run(on_tasks(work), self._parts(self._first_rows)):
            if isinstance(outcome.fault, RowError):
                raise self.placed(outcome.fault)
            if isinstance(outcome.fault, LseError):
                raise outcome.fault
            if outcome.fault or next(blocks, None) != size:
                break
            size += outcome.size
            yield from outcome.results
        if size != self.size:
            raise InputError(f"{self.tables.name} changed while it was being read.")

    def _parts(self, first_rows: Mapping[tuple[int, int], list[int]]) -> Iterator[Part]:
        latest: dict[str | None, Conventions] = {}  # of each kind of file
        for index, table in enumerate(self.tables):
            if index not in self._conventions:
                self._conventions[index] = latest.get(table.separator) or self.plan.guess_conventions(
                    table, self.schema
                )
            latest[table.separator] = self._conventions[index]
            interpreter = self.plan.interpreter(self.schema, self._conventions[index], table.may_have_footer)
            request = self.plan.request(table, self.schema, interpreter)
            for number, pieces in enumerate(table.parts(request)):
                yield Part(index, number, pieces, request, interpreter, first_rows.get((index, number), ()))

    @property
    def _has_fault(self) -> bool:
        return bool(self._cell_fault or self._row_error)

    def _take_in(self, outcome: Outcome[Any]) -> None:
        table, fault, first_row = outcome.table, outcome.fault, self.size
        if isinstance(fault, LineFault):
            raise InputError(f"{self.tables[table].place(self._lines[table] + fault.line, None)}: {fault.cause}")
        self._first_rows[table, outcome.part].append(first_row)
        if outcome.summary:
            self._places.add(first_row, table, self._lines[table], outcome.lines)
            self.evidence.add(outcome.summary, table, first_row)
        if outcome.layout:
            self.layouts[table].add(outcome.layout)
        self.size += outcome.size
        self.rows[table] += outcome.size
        self._lines[table] += outcome.line_count
        self.bytes_read += outcome.bytes_read
        if isinstance(fault, CellFault):
            self._cell_fault = self._cell_fault or replace(fault, row=first_row + fault.row)
        elif isinstance(fault, RowError):
            self._row_error = self._row_error or RowError(first_row + fault.row, fault.cause)
        elif fault and not self._has_fault:
            raise fault

    def _judge(self, extent: Extent) -> Judge:
        guess = replace(self.schema, conventions=dict(self._conventions))
        separators = {index: self.tables[index].separator for index in self.evidence.by_table}
        return self.plan.judge(self.evidence, guess, separators, extent)

    def _reconsider(self) -> None:
        """Starting again now is cheaper than at the end, and only changes the guess, never the decision."""
        if self.size > self._trusted_rows and self.tables.can_be_read_again:
            self._trusted_rows = self.size
            judge = self._judge(Extent.SOME_BLOCKS)
            if judge.schema != judge.guess:
                raise WrongGuess(judge.schema)

    def explain(self) -> None:
        """After a limit was passed: raise what lies behind it, if that is a wrong guess or a stray word."""
        if not self.is_complete:
            self._reconsider()
            self._refuse(misfits(self._judge(Extent.SOME_BLOCKS)))

    def _conclude(self) -> None:
        self.is_complete = True
        self.layout_notes = [
            table.conclude(self.layouts[index], self.rows[index]) for index, table in enumerate(self.tables)
        ]
        judge = self._judge(Extent.ALL)
        if judge.schema != judge.guess and self.tables.can_be_read_again:
            raise WrongGuess(judge.schema)
        if difference := judge.schema.difference_from(judge.guess):
            cause, remedy = difference
            raise InputError(
                f"{self.tables.name}: only later rows show that {cause}, and the pipe was too long to read again.",
                f"Save it as a file first{remedy and ', or ' + remedy}.",
            )
        self._refuse(chain(misfits(judge), self._stray_cell(), doubts(judge), self._summary_rows()))
        if self._row_error:
            raise self.placed(self._row_error)

    def _rows_of(self, table: int) -> range:
        first = self._first_rows[table, 0][0]
        return range(first, first + self.rows[table])

    def _stray_cell(self) -> Iterator[Doubt]:
        """A sentence below the last number of a file starts a footer, which --na would not mend."""
        if not (fault := self._cell_fault):
            return
        table, cause = self._places.find(fault.row)[0], fault.cause
        if (ends := self.evidence.ends.get(table)) and ends.rows[-1] < fault.row and " " in fault.text:
            rows = self._rows_of(table).stop - int(ends.rows[-1]) - 1
            if rows <= LAST_ROWS:
                lines = rows + self.layouts[table].skipped_at_end
                cause = footer_cause(fault.text, lines, self.plan.options.skip_footer or 0)
        yield Doubt(fault.row, fault.column, cause)

    def _summary_rows(self) -> Iterator[Doubt]:
        skipped = self.plan.options.skip_footer
        if skipped == 0:
            return
        for table, ends in self.evidence.ends.items():
            for summary in ends.summaries():
                if summary.statistic == "mean" and self.plan.options.has_scenarios:
                    continue
                names = list(compress(self.schema.numbers, summary.columns))
                lines = self._rows_of(table).stop - summary.row + self.layouts[table].skipped_at_end
                yield Doubt(summary.row, names[0], summary_cause(summary, names, lines, skipped or 0))

    def _refuse(self, found: Iterable[Doubt]) -> None:
        for doubt in found:
            place = self.tables.name if doubt.row is None else self.place(doubt.row, doubt.column)
            raise InputError(f"{place}: {doubt.cause}")

    def placed(self, error: RowError) -> InputError:
        return InputError(f"{self.place(error.row)}: {error.cause}")

    def place(self, row: int, column: str | None = None) -> str:
        index, line = self._places.find(row)
        table = self.tables[index]
        return table.place(line, None if column is None else table.names.position(column))


def _unchanged(block: Block) -> Block:
    return block
