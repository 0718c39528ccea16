"""The files of one run. Each is opened when its turn comes, as one writer may fill several named pipes in a row."""

from collections.abc import Callable, Iterator, Sequence
from threading import Lock

from lse_cli.data.files.pipe import Pipe
from lse_cli.data.table import InputTable

_SMALL_BYTES = 500_000  # files of half this size are read quicker by one thread than by two


class Tables:
    def __init__(
        self,
        name: str,
        openers: Sequence[Callable[[], InputTable]],
        total_bytes: int | None,
        pipes: Sequence[Pipe] = (),
    ) -> None:
        self.name, self.total_bytes = name, total_bytes
        self._openers, self._pipes = openers, pipes
        self._opened: dict[int, InputTable] = {}
        self._opening = Lock()

    def __getitem__(self, index: int) -> InputTable:
        if index not in self._opened:
            with self._opening:
                if index not in self._opened:
                    self._opened[index] = self._openers[index]()
        return self._opened[index]

    def __iter__(self) -> Iterator[InputTable]:
        return map(self.__getitem__, range(len(self._openers)))

    @property
    def are_small(self) -> bool:
        """On average. Then most of the work on each is Python's."""
        return self.total_bytes is not None and self.total_bytes < _SMALL_BYTES * len(self._openers)

    @property
    def can_be_read_again(self) -> bool:
        return all(pipe.can_be_read_again for pipe in self._pipes)

    @property
    def is_cheap_to_read(self) -> bool:
        return not self._pipes and all(table.is_cheap_to_read for table in self)
