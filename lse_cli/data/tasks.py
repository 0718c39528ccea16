"""The work on one block, as an executor sees it. All of it can be pickled, and none of it knows any other block."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any, Generic, TypeVar

from lse_cli.data.block import Block
from lse_cli.data.evidence import Summary
from lse_cli.data.interpret import CellFault, Interpretation, Interpreter
from lse_cli.data.places import Lines
from lse_cli.data.table import ColumnRequest, Layout, LineFault, Piece
from lse_cli.errors import LseError, RowError
from lse_cli.executor import Staged

Result = TypeVar("Result")


@dataclass
class Part:
    """Some pieces of one file, with all that is needed to parse them."""

    table: int
    index: int  # within the file
    pieces: Iterable[Piece]
    request: ColumnRequest
    interpreter: Interpreter
    first_rows: Sequence[int] = ()  # of each piece, if an earlier pass has counted them

    def __iter__(self) -> Iterator["Task"]:
        try:
            for piece, first_row in zip(self.pieces, chain(self.first_rows, repeat(0))):
                yield Task(self, piece, first_row)
        except LineFault as fault:  # it waits its turn, as only the blocks before it can tell its line
            yield Task(self, fault, 0)


@dataclass
class Task:
    part: Part
    piece: Piece | LineFault
    first_row: int


@dataclass
class Outcome(Generic[Result]):
    table: int
    part: int
    size: int = 0
    line_count: int = 0
    lines: Lines | None = None
    bytes_read: int = 0
    layout: Layout | None = None
    summary: Summary | None = None
    results: tuple[Result, ...] = ()  # one, unless the block is empty or has a fault
    fault: LineFault | CellFault | RowError | LseError | None = None


def on_tasks(work: Callable[[Block], Result]) -> Callable[[Task], Outcome[Result]]:
    if isinstance(work, Staged):
        return Staged(partial(_perform, work.first), partial(_continued, work.then))
    return partial(_perform, work)


def _continued(work: Callable[[Any], Result], outcome: Outcome[Any]) -> Outcome[Result]:
    return replace(outcome, results=tuple(map(work, outcome.results)))


def _perform(work: Callable[[Block], Result], task: Task) -> Outcome[Result]:
    part = task.part
    outcome: Outcome[Result] = Outcome(part.table, part.index)
    try:
        if isinstance(task.piece, LineFault):
            raise task.piece
        raw = task.piece.parse(part.request)
    except LineFault as fault:
        outcome.fault = fault
        return outcome
    outcome.size, outcome.layout, outcome.bytes_read = raw.size, raw.layout, raw.bytes_read
    outcome.line_count = raw.size if raw.line_count is None else raw.line_count
    if not raw.size:
        return outcome
    outcome.lines = None if raw.lines is None else Lines.of(raw.lines)
    read = Interpretation(part.interpreter, raw)
    outcome.summary, outcome.fault = read.summary, read.fault
    if not outcome.fault:
        block = read.block(task.first_row)
        del raw, read  # the work needs their memory
        try:
            outcome.results = (work(block),)
        except (RowError, LseError) as fault:
            outcome.fault = fault
    return outcome
