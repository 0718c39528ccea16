"""Runs a pure function on every block. Results come back in order, so that the executor never changes a digit."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from itertools import chain, islice
from queue import SimpleQueue
from threading import Lock, Semaphore, Thread
from typing import Any, Generic, Protocol, TypeVar

from lse_cli.machine import default_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_SPARE_SLOTS = 2  # finished items that may wait for their turn while every thread works on another

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)


@dataclass(frozen=True)
class Staged(Generic[Item, Result]):
    """Work whose first stage is the same in several passes, so that an executor may keep what that makes."""

    first: Callable[[Item], Any]
    then: Callable[[Any], Result]

    def __call__(self, item: Item) -> Result:
        return self.then(self.first(item))


class Executor(Protocol):
    def run(self, work: Callable[[Item], Result], parts: Iterable[Iterable[Item]]) -> Iterator[Result]:
        """`work` on each item of each part, in order. A part, such as a file, is what one machine reads.

        An executor on other machines pickles `work`, the parts and the results.
        """


class Threads:
    """The executor of this machine."""

    def run(self, work: Callable[[Item], Result], parts: Iterable[Iterable[Item]]) -> Iterator[Result]:
        return ordered_map(work, chain.from_iterable(parts), at_once=True)


@contextmanager
def thread_count(count: int | None) -> Iterator[None]:
    """Use this many threads within the block. None stands for the default."""
    token = _thread_count.set(count)
    try:
        yield
    finally:
        _thread_count.reset(token)


def without_threads() -> AbstractContextManager[None]:
    """For many small items, on which threads would mostly wait for the GIL. The user's choice still holds."""
    return thread_count(_thread_count.get() or 1)


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], most_threads: int = 256, at_once: bool = False
) -> Iterator[Result]:
    """Like `map`, failures included, with only a few items in flight. The user's choice overrides `most_threads`."""
    threads = _thread_count.get() or min(default_threads(), most_threads)
    source = iter(items)
    if threads == 1:
        yield from map(work, source)
        return
    if not at_once:  # most jobs have no second item, and are not worth a thread
        yield from map(work, islice(source, 1))
    if second := list(islice(source, 1)):
        yield from _Pool(work, chain([second.pop()], source)).results(threads)


class _Pool(Generic[Item, Result]):
    """Each thread fetches its own item, so that the bytes are still in its cache when it works on them."""

    def __init__(self, work: Callable[[Item], Result], source: Iterator[Item]) -> None:
        self._work, self._source = work, source
        self._outcomes: SimpleQueue[Future[Result] | None] = SimpleQueue()
        self._free_slots, self._fetching = Semaphore(_SPARE_SLOTS), Lock()

    def results(self, threads: int) -> Iterator[Result]:
        started = list(filter(None, (self._start_thread() for _ in range(threads))))
        if not started:
            yield from map(self._work, self._source)
            return
        try:
            while outcome := self._outcomes.get():
                result = outcome.result()
                self._free_slots.release()
                yield result
        finally:
            self._source = iter(())
            self._free_slots.release(len(started))
        for thread in started:  # one that is still inside a library when Python exits can abort it
            thread.join()

    def _start_thread(self) -> Thread | None:
        thread = Thread(target=copy_context().run, args=[self._serve], daemon=True)  # with numpy's error state
        try:
            thread.start()
        except RuntimeError:  # no memory for its stack, so fewer threads do the work
            return None
        self._free_slots.release()
        return thread

    def _serve(self) -> None:
        _thread_count.set(1)  # work that is itself a map starts no threads of its own
        while self._free_slots.acquire() and self._do_one():
            pass

    def _do_one(self) -> bool:
        outcome: Future[Result] = Future()
        with self._fetching:
            try:
                item = next(self._source)
            except StopIteration:
                self._outcomes.put(None)
                return False
            except BaseException as failure:
                outcome.set_exception(failure)
            self._outcomes.put(outcome)
        if not outcome.done():
            try:
                outcome.set_result(self._work(item))
            except BaseException as failure:
                outcome.set_exception(failure)
        return not outcome.exception()
