"""What a run is doing, for whoever shows its progress."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Progress:
    step: str = "Reading"
    bytes_read: Callable[[], tuple[int, int | None]] = lambda: (0, None)  # and the total, if that is known


watched: ContextVar[Progress | None] = ContextVar("progress", default=None)


def step(description: str) -> None:
    if progress := watched.get():
        progress.step = description
