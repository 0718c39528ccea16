"""A progress bar on standard error: only on a terminal, and only after a second."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import TYPE_CHECKING

from lse_cli.cli.streams import is_ascii_only, is_terminal, on_interrupt

if TYPE_CHECKING:
    from lse_cli.reader.files import Files

_DELAY, _TICK = 1.0, 0.1
_CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"


@contextmanager
def progress(files: Files) -> Iterator[None]:
    if not is_terminal(sys.stderr):
        yield
        return
    done = Event()
    thread = Thread(target=_show, args=(files, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _show(files: Files, done: Event) -> None:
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
        bars.TimeRemainingColumn(),
    )
    on_interrupt.append(lambda: os.write(2, _CLEAR_LINE_AND_SHOW_CURSOR))
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task("Reading", total=files.total_bytes, completed=files.bytes_read)
        while not done.wait(_TICK):
            bar.update(task, completed=files.bytes_read, description="Computing" if files.is_read else "Reading")
    on_interrupt.pop()
