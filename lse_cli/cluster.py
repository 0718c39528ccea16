"""The executor of a Dask cluster. A task is one part of the data, which a worker reads for itself."""

import logging
import pickle
import re
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from threading import Thread
from typing import Any, TypeAlias, TypeVar

from lse_cli.allocator import tune_malloc
from lse_cli.arrays import strict_arithmetic
from lse_cli.errors import InputError, UsageError, missing_extra
from lse_cli.executor import Staged, thread_count
from lse_cli.version import __version__

try:
    import cloudpickle
    import distributed
except ImportError:
    raise missing_extra("--scheduler", "cluster") from None

Item = TypeVar("Item")
Result = TypeVar("Result")
_PartResults: TypeAlias = tuple[list[bytes], Exception | None]  # each pickled, and the failure that ended them

_PATIENCE = 4  # seconds for the scheduler to answer, and for a cluster without workers to get one
_TASKS_A_THREAD = 2  # in flight: enough that none idles, and few enough that their results do not pile up


class Cluster:
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self._kept: dict[tuple[bytes, int], Any] = {}  # the futures of first stages, by their work and part
        self._threads = self._await_workers()
        for worker, version in client.run(metadata.version, "lse-cli", on_error="return").items():
            if version != __version__:
                has = f"lse {version}" if isinstance(version, str) else "no lse"
                raise InputError(f"the worker {worker} has {has}, and this is lse {__version__}. Install it there.")

    def run(self, work: Callable[[Item], Result], parts: Iterable[Iterable[Item]]) -> Iterator[Result]:
        # As bytes, so that the scheduler neither opens them nor needs what is in them.
        first = cloudpickle.dumps(work.first if isinstance(work, Staged) else work)
        then = cloudpickle.dumps(work.then) if isinstance(work, Staged) else None
        submit = partial(self._client.submit, pure=False)
        pending: deque[Any] = deque()
        for index, part in enumerate(parts):
            future = self._kept.get((first, index)) or submit(_run_part, __version__, first, cloudpickle.dumps(part))
            if then:
                self._kept[first, index] = future
                future = submit(_continue_part, then, future)
            pending.append(future)
            if len(pending) >= _TASKS_A_THREAD * self._threads:
                yield from self._results(pending.popleft())
        while pending:
            yield from self._results(pending.popleft())

    def _results(self, future: Any) -> Iterator[Any]:
        pickled, failure = self._outcome(future)
        yield from map(pickle.loads, pickled)
        if isinstance(failure, InputError) and str(failure).startswith("cannot read"):
            raise InputError(f"a worker {failure} Every worker must see the files at the same paths.")
        if failure:
            raise failure

    def _outcome(self, future: Any) -> _PartResults:
        """The scheduler hands the task of a worker that dies to another."""
        try:
            while True:
                try:
                    outcome: _PartResults = future.result(timeout=1)
                    return outcome
                except TimeoutError:
                    self._await_workers()
        except distributed.KilledWorker:
            raise InputError("several workers died on one part of the data. Give them more memory.") from None
        except (OSError, distributed.CancelledError):
            raise InputError(f"the scheduler at {self._name} has stopped answering.") from None

    def _await_workers(self) -> int:
        """How many threads they have."""
        deadline = time.monotonic() + _PATIENCE
        while not (threads := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise InputError(f"the scheduler at {self._name} has no workers. Start some with dask worker.")
            time.sleep(0.1)
        return int(threads)


def _client(address: str) -> Any:
    """On a thread of its own, since Dask's timeout does not cover a port that accepts and then says nothing."""
    client: Future[Any] = Future()

    def connect() -> None:
        try:
            client.set_result(distributed.Client(address, timeout=_PATIENCE, set_as_default=False))
        except Exception as failure:
            client.set_exception(failure)

    Thread(target=connect, daemon=True).start()
    return client.result(_PATIENCE)


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    name = re.sub(r"[^/]*@", "", address)  # without credentials
    with _quiet():
        try:
            client = _client(address)
        except OSError:
            raise InputError(f"no Dask scheduler answers at {name}.") from None
        except (ValueError, TypeError, RuntimeError):
            raise UsageError(f"--scheduler takes an address such as tcp://host:8786, and not '{name}'.") from None
        try:
            yield Cluster(client, name)
        finally:
            client.close()


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs and warns of what becomes a plain error here."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logger.setLevel(level)


@cache
def _prepare_worker() -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # for good, as the worker's other threads may be in the midst of a sum
    tune_malloc()


def _run_part(version: str, pickled_work: bytes, pickled_part: bytes) -> _PartResults:
    """On a worker. A failure comes back after the results before it, as it would from threads."""
    if version != __version__:  # it has joined since the workers were checked
        return [], InputError(f"a worker has lse {__version__}, and this is lse {version}. Install it there.")
    return _applied(pickled_work, pickle.loads(pickled_part))


def _continue_part(pickled_work: bytes, earlier: _PartResults) -> _PartResults:
    pickled, earlier_failure = earlier
    results, failure = _applied(pickled_work, map(pickle.loads, pickled))
    return results, failure or earlier_failure


def _applied(pickled_work: bytes, items: Iterable[Any]) -> _PartResults:
    _prepare_worker()
    work, results = pickle.loads(pickled_work), []
    try:
        with thread_count(1), strict_arithmetic():
            for item in items:
                results.append(pickle.dumps(work(item), pickle.HIGHEST_PROTOCOL))
    except Exception as failure:
        return results, failure
    return results, None
