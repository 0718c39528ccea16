"""Temporary storage for data that are needed again. The files are private and have no name, so none is left behind."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import IO, Any, Generic, TypeVar

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.errors import InputError

Item = TypeVar("Item")

IN_MEMORY_BYTES = 4 << 20


class _Scratch:
    """An append-only file, made when first written to."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = Lock()
        self.size = 0

    @contextmanager
    def _at(self, position: int) -> Iterator[Any]:
        try:
            with self._lock:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                self._file.seek(position)
                yield self._file
        except OSError as error:
            raise InputError(
                f"cannot keep temporary data: {error.strerror}. Free some space, or set TMPDIR to another folder."
            ) from None

    def append(self, data: bytes | memoryview) -> None:
        with self._at(self.size) as file:
            self.size += file.write(data)
            file.flush()

    def read(self, position: int, size: int) -> Any:
        buffer = np.empty(size, np.uint8)
        with self._at(position) as file:
            file.readinto(buffer)
        return buffer

    def __del__(self) -> None:
        if self._file:
            self._file.raw.close()  # type: ignore[attr-defined]  # closing the buffer would retry a failed write


class Spool(Generic[Item]):
    """A list that moves to disk once it is no longer small."""

    def __init__(self) -> None:
        self._scratch = _Scratch()
        self._held: list[Item] = []
        self.nbytes = 0
        self._part_sizes: list[list[int]] = []

    def append(self, item: Item, size: int) -> None:
        self.nbytes += size
        if self.nbytes <= IN_MEMORY_BYTES:
            self._held.append(item)
            return
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(item, protocol=5, buffer_callback=arrays.append)
        parts = [memoryview(outline), *(array.raw() for array in arrays)]
        for part in parts:
            self._scratch.append(part)
        self._part_sizes.append([part.nbytes for part in parts])

    def __iter__(self) -> Iterator[Item]:
        yield from self._held
        position = 0
        for sizes in self._part_sizes:
            parts = []
            for size in sizes:
                parts.append(self._scratch.read(position, size))
                position += size
            yield pickle.loads(parts[0], buffers=parts[1:])


@dataclass
class _Run:
    keys: Ints  # distinct and ascending
    starts: Ints  # the first record of each key, and the end
    width: int
    position: int
    records: Floats | None  # None once on disk


class Buckets:
    """Records (rows of doubles) filed under whole-number keys, and fetched in the order in which they were added."""

    def __init__(self) -> None:
        self._scratch = _Scratch()
        self._runs: list[_Run] = []
        self._waiting: list[tuple[Ints, Floats]] = []
        self._waiting_bytes = 0
        self._first_fetch = Lock()

    def add(self, keys: Ints, records: Floats) -> None:
        self._waiting.append((keys, records))
        self._waiting_bytes += records.nbytes
        if self._waiting_bytes > IN_MEMORY_BYTES:
            run = self._end_run()
            assert run.records is not None
            self._scratch.append(run.records.data.cast("B"))
            run.records = None

    def _end_run(self) -> _Run:
        keys, records = _sorted(self._waiting)
        self._waiting, self._waiting_bytes = [], 0
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        self._runs.append(
            _Run(keys[firsts], np.append(firsts, len(keys)), records.shape[1], self._scratch.size, records)
        )
        return self._runs[-1]

    def chunks(self, key: int) -> Iterator[Floats]:
        """The records of one key, a few megabytes at a time."""
        waiting, size = [], 0
        for _, records in self._pieces(key, key + 1):
            waiting.append(records)
            size += records.nbytes
            if size > IN_MEMORY_BYTES // 2:
                yield _joined(waiting)
                waiting, size = [], 0
        if waiting:
            yield _joined(waiting)

    def fetch(self, start: int, stop: int) -> Floats:
        """The records of the keys in range(start, stop), sorted by key. There must be some."""
        return _sorted(list(self._pieces(start, stop)))[1]

    def _pieces(self, start: int, stop: int) -> Iterator[tuple[Ints, Floats]]:
        with self._first_fetch:
            if self._waiting:
                self._end_run()
        for run in self._runs:
            low, high = np.searchsorted(run.keys, [start, stop])
            first, last = int(run.starts[low]), int(run.starts[high])
            if first == last:
                continue
            if run.records is None:
                size = 8 * run.width
                data = self._scratch.read(run.position + first * size, (last - first) * size)
                records = data.view(np.float64).reshape(-1, run.width)
            else:
                records = run.records[first:last]
            yield np.repeat(run.keys[low:high], np.diff(run.starts[low : high + 1])), records


def _joined(parts: list[Floats]) -> Floats:
    """Short records are padded with NaN."""
    joined = np.empty((sum(map(len, parts)), max(part.shape[1] for part in parts)))
    start = 0
    for part in parts:
        rows = joined[start : start + len(part)]
        start += len(part)
        rows[:, : part.shape[1]], rows[:, part.shape[1] :] = part, np.nan
    return joined


def _sorted(parts: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    keys = np.concatenate([keys for keys, _ in parts])
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")  # small types sort by radix
    return keys[order], _joined([records for _, records in parts]).take(order, axis=0)


def runs_of_keys(counts: Ints, most_records: int) -> Iterator[tuple[int, int]]:
    """Cut the keys into ranges that are worth one fetch. Only a single key may hold more than `most_records`."""
    ends = np.cumsum(counts)
    start = 0
    while start < len(counts):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] - counts[start] + most_records, "right")))
        yield start, stop
        start = stop
