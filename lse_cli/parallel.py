"""Work on several threads whose results come back in order, so that threads never change a digit."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a block of text and its parse; four stay under 300 MB.
MOST_BY_DEFAULT = 4

_threads = 1


def use_threads(count: int | None) -> None:
    global _threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    _threads = count or min(cores, MOST_BY_DEFAULT)


def thread_count() -> int:
    return _threads


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with only a few items in flight. The failure raised is the one that `map` would raise."""
    failures: list[Exception] = []

    def until_failure() -> Iterator[Item]:
        try:
            yield from items
        except Exception as failure:
            failures.append(failure)

    source = until_failure()
    first = deque(islice(source, 2))
    is_serial = len(first) < 2 or _threads == 1
    source = chain((first.popleft() for _ in range(len(first))), source)
    if is_serial:
        yield from map(work, source)
    else:
        pool = ThreadPoolExecutor(_threads)
        running: deque[Future[Result]] = deque()
        try:
            for item in source:
                running.append(pool.submit(work, item))
                if len(running) > _threads + 1:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    if failures:
        raise failures[0]
