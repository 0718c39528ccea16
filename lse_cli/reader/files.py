"""The files of one run, stacked by column name and read once."""

import os
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from lse_cli.errors import InputError, listing
from lse_cli.executor import ordered_map
from lse_cli.reader.batch import LINES_A_FILE, Batch, parse_batch
from lse_cli.reader.blocks import Block, affordable_threads, read_blocks
from lse_cli.reader.cells import RAGGED_ERRORS
from lse_cli.reader.header import Header, read_header
from lse_cli.reader.labels import Levels
from lse_cli.reader.options import ReadOptions
from lse_cli.reader.plan import Plan, Roles
from lse_cli.reader.records import Records, check_records, unchecked_records
from lse_cli.reader.source import Source, display_name
from lse_cli.reader.survey import Contents, Survey
from lse_cli.spool import Spool

Result = TypeVar("Result")

_SMALL_FILE = 1 << 17


class Files:
    def __init__(self, paths: Sequence[str], options: ReadOptions, wanted: Collection[str]) -> None:
        """Open the first file. `wanted` are the column names that the user typed."""
        self._paths, self.options, self._wanted = paths, options, wanted
        sizes = [_size(path) for path in paths]
        self.total_bytes = None if None in sizes else sum(filter(None, sizes))
        self._bytes_before = 0
        self._contents = Contents()
        self._open(paths[0])
        self.header: Header = self._header

    def _open(self, path: str) -> None:
        self._source = Source(path, self.options.encoding)
        self._header, self._rest = read_header(self._source, self.options, self._wanted)

    @property
    def bytes_read(self) -> int:
        return self._bytes_before + self._source.progress

    @property
    def is_read(self) -> bool:
        return self._source.is_exhausted and self._source.name == display_name(self._paths[-1])

    @property
    def name(self) -> str:
        return listing(map(display_name, self._paths), 3)

    @property
    def date_columns(self) -> list[str]:
        return self._contents.dates

    def find_column(self, typed: str) -> str:
        return self.header.names[self.header.position(typed)]

    def place(self, line: int) -> str:
        """Where an entry of `Batch.lines` is."""
        file_index, line = divmod(line, LINES_A_FILE)
        return f"{display_name(self._paths[file_index])}, line {line}"

    def check_levels(self, levels: dict[str, Levels], roles: Roles) -> None:
        for name, found in levels.items():
            if doubt := found.doubt(name, self.options, is_forced=name in roles.labels):
                line, cause = doubt
                raise InputError(f"{self.place(line) if line else self.name}: {cause}")

    def read(self, roles: Roles, work: Callable[[Batch], Result], keeps_text: bool = False) -> Iterator[Result]:
        """Parse the blocks and apply `work` to each, on all threads. Results come in the order of the rows."""

        def parse(task: tuple[Block, Plan, int]) -> list[Result]:
            block, plan, file_index = task
            quick = self._quick_batch(block, plan, file_index)
            records = quick[0] if quick else check_records(block, plan.header)
            if not len(records.lines):
                return []
            batch = quick[1] if quick else parse_batch(records, plan, self.options, file_index)
            batch.text = records.text() if keeps_text else None
            return [work(batch)]

        affordable = affordable_threads(len(self.header.names))
        if self.total_bytes and self.total_bytes < _SMALL_FILE * len(self._paths):
            affordable = 1  # small files are mostly Python's own work, which threads only slow down
        for results in ordered_map(parse, self._tasks(roles), affordable):
            yield from results

    def _quick_batch(self, block: Block, plan: Plan, file_index: int) -> tuple[Records, Batch] | None:
        """Parse first and skip the check of each row, if nothing then looks amiss."""
        reads_all = len(set(plan.positions.values())) == len(plan.header.names)
        if reads_all and (records := unchecked_records(block, plan.header)):
            with suppress(InputError, *RAGGED_ERRORS):
                batch = parse_batch(records, plan, self.options, file_index)
                if not batch.has_empty_row():
                    return records, batch
        return None

    def _tasks(self, roles: Roles) -> Iterator[tuple[Block, Plan, int]]:
        for file_index, path in enumerate(self._paths):
            if file_index:
                self._bytes_before = self.bytes_read
                self._open(path)
            survey = Survey(self._header, roles, self._contents, self.options)
            waiting: Spool[Block] = Spool()
            for block in read_blocks(self._source, self._header, self._rest, self.options):
                survey.look(block)
                if survey.is_settled:
                    yield from ((earlier, survey.plan(), file_index) for earlier in waiting)
                    yield block, survey.plan(), file_index
                    waiting = Spool()
                else:
                    waiting.append(block, len(block.data))
            survey.finish()
            yield from ((earlier, survey.plan(), file_index) for earlier in waiting)


def _size(path: str) -> int | None:
    """None for a pipe. Every file is looked up at once, so that a typing slip in the last costs no time."""
    try:
        status = os.fstat(0) if path == "-" else os.stat(path)
    except OSError as error:
        raise InputError(f"cannot read {display_name(path)}: {error.strerror}.") from None
    return status.st_size if stat.S_ISREG(status.st_mode) else None
