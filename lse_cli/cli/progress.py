"""A progress bar on standard error: only on a terminal, and only after a second."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from lse_cli.api.destination import on_interrupt
from lse_cli.cli.streams import is_ascii_only, is_terminal
from lse_cli.progress import Progress, watched

_DELAY, _TICK = 1.0, 0.1
_CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"


@contextmanager
def progress() -> Iterator[None]:
    if not is_terminal(sys.stderr):
        yield
        return
    state, done = Progress(), Event()
    token = watched.set(state)
    thread = Thread(target=_show, args=(state, done), daemon=True)
    with suppress(RuntimeError):  # no memory for its stack, so there is no bar
        thread.start()
    try:
        yield
    finally:
        done.set()
        if thread.ident:
            thread.join()
        watched.reset(token)


def _show(state: Progress, done: Event) -> None:
    if done.wait(_DELAY):
        return
    from rich import progress as bars
    from rich.console import Console

    if is_ascii_only(sys.stderr):
        sys.stderr.reconfigure(encoding="ascii", errors="replace")  # type: ignore[union-attr]
    columns = (
        "{task.description}",
        bars.BarColumn(),
        bars.DownloadColumn(),
        bars.TransferSpeedColumn(),
        bars.TimeElapsedColumn(),
    )
    on_interrupt.append(lambda: os.write(2, _CLEAR_LINE_AND_SHOW_CURSOR))
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task(state.step, total=None)
        while not done.wait(_TICK):
            read, total = state.bytes_read()
            # A finished bar would stop its clock, so after the read it is kept a byte short.
            bar.update(task, description=state.step, completed=read, total=total and max(total, read + 1))
    on_interrupt.pop()
