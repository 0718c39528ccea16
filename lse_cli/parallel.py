"""Work on several threads whose results come back in order, so that threads never change a digit."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextvars import copy_context
from itertools import chain, islice
from queue import SimpleQueue
from threading import Lock, Semaphore, Thread
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_chosen_threads: int | None = None


def use_threads(count: int | None) -> None:
    global _chosen_threads
    _chosen_threads = count


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item], affordable: int = 4) -> Iterator[Result]:
    """Like `map`, failures included, with only a few items in flight.

    Unless the user chose a number, it runs on every core, but on no more threads than are `affordable` in memory.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = _chosen_threads or min(cores, affordable)
    source = iter(items)
    if threads > 1:
        # The first item is done here: most jobs have no second, and are not worth a thread.
        yield from map(work, islice(source, 1))
        if second := list(islice(source, 1)):
            yield from _Crew(work, chain([second.pop()], source), threads).results()
    else:
        yield from map(work, source)


class _Crew(Generic[Item, Result]):
    """Each thread fetches its own item, so that the bytes are still in its cache when it works on them."""

    def __init__(self, work: Callable[[Item], Result], source: Iterator[Item], threads: int) -> None:
        self._work, self._source, self._threads = work, source, threads
        self._outcomes: SimpleQueue[Future[Result] | None] = SimpleQueue()
        self._room, self._fetching = Semaphore(threads + 1), Lock()

    def results(self) -> Iterator[Result]:
        for _ in range(self._threads):
            Thread(target=copy_context().run, args=[self._serve], daemon=True).start()  # with numpy's error state
        try:
            while outcome := self._outcomes.get():
                result = outcome.result()
                self._room.release()
                yield result
        finally:
            self._source = iter(())
            self._room.release(self._threads)

    def _serve(self) -> None:
        while self._room.acquire() and self._do_one():
            pass

    def _do_one(self) -> bool:
        outcome: Future[Result] = Future()
        with self._fetching:
            try:
                item = next(self._source)
            except StopIteration:
                self._outcomes.put(None)
                return False
            except Exception as failure:
                outcome.set_exception(failure)
            self._outcomes.put(outcome)
        if not outcome.done():
            try:
                outcome.set_result(self._work(item))
            except Exception as failure:
                outcome.set_exception(failure)
        return not outcome.exception()
