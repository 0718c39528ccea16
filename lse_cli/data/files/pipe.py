"""Standard input and other pipes. What passes is copied, so that a wrong guess can be put right by reading again."""

import io
import os
import select
import stat
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import IO, Any, NoReturn

from lse_cli.data.files.origin import Origin, Stream, opened
from lse_cli.errors import InputError

MOST_COPIED_BYTES = 1 << 30
HELD_BYTES = 4 << 20  # the start stays in memory, so that short input needs no disk
_COPY_STEP = 1 << 20


class _Positioned(io.RawIOBase):
    """One reader's place in bytes that several may read."""

    def __init__(self, owner: "Pipe | OpenFile") -> None:
        self._owner, self._position = owner, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._owner.is_seekable

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._owner.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = self._owner.read_at(self._position, memoryview(buffer).cast("B"))
        self._position += count
        return count


def _stream(owner: "Pipe | OpenFile") -> Stream:
    file = io.BufferedReader(_Positioned(owner))
    return Stream(file, file)


class _OfThisProcess:
    name: str

    def __reduce__(self) -> NoReturn:
        raise InputError(f"{self.name} can be read only on this machine. Save it, unpacked, where the workers see it.")


class OpenFile(_OfThisProcess):
    """A regular file that has no path: standard input after `<`, or a temporary copy."""

    is_seekable = True

    def __init__(self, name: str, descriptor: int, start: int = 0) -> None:
        self.name, self._descriptor, self._start = name, descriptor, start

    @staticmethod
    def temporary(name: str) -> "tuple[OpenFile, IO[bytes]]":
        """With the means to write to it. It vanishes with the last reference to it."""
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        origin = OpenFile(name, file.fileno())
        weakref.finalize(origin, file.close)
        return origin, file

    @property
    def size(self) -> int:
        return os.fstat(self._descriptor).st_size - self._start

    def read_at(self, position: int, buffer: memoryview) -> int:
        return os.preadv(self._descriptor, [buffer], self._start + position)

    def open(self, stack: ExitStack) -> Stream:
        return _stream(self)


def seekable(origin: Origin) -> Origin:
    """For the formats whose contents are listed at their end."""
    if origin.is_seekable:
        return origin
    with opened(origin) as source:
        with _room_needed():
            copy, file = OpenFile.temporary(origin.name)
        while data := source.read(_COPY_STEP):
            with _room_needed():
                _write_all(file, data)
    return copy


@contextmanager
def _room_needed() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot keep a copy of the input: {error.strerror}. Free some space, or set TMPDIR to another folder."
        ) from None


def _write_all(file: IO[bytes], data: bytes | memoryview) -> None:
    while data:
        data = data[file.write(data) :]


class Pipe(_OfThisProcess):
    is_seekable = False

    def __init__(self, name: str, path: str | None) -> None:
        """Standard input has no `path`. Any other is opened only when it is read, as that waits for its writer."""
        self.name, self._path = name, path
        self.size = 0  # so far
        self.can_be_read_again = True
        self._descriptor = -1 if path else 0
        self._has_ended = False
        self._held = bytearray()
        self._copy: tuple[OpenFile, IO[bytes]] | None = None  # of what follows the bytes held
        self._lock = Lock()

    def open(self, stack: ExitStack) -> Stream:
        if self._path and self._descriptor < 0:
            self._descriptor = os.open(self._path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
        return _stream(self)

    def release(self) -> None:
        """Once all of it has been copied elsewhere, which then serves every read."""
        self.can_be_read_again, self._held, self._copy = True, bytearray(), None

    def read_at(self, position: int, buffer: memoryview) -> int:
        with self._lock:
            if position < len(self._held):
                data = self._held[position : position + len(buffer)]
                buffer[: len(data)] = data
                return len(data)
            if position == self.size:
                return self._take(buffer)
            if not self._copy:
                raise InputError(f"{self.name} is too long to keep for a second read. Save it as a file first.")
            return self._copy[0].read_at(position - len(self._held), buffer)

    def _take(self, buffer: memoryview) -> int:
        count = 0
        while not self._has_ended and not count:
            try:
                count = os.readv(self._descriptor, [buffer])
                self._has_ended = not count
            except BlockingIOError:  # whoever shares the pipe made it so, and nothing has come yet
                select.select([self._descriptor], [], [])
        if self.size < HELD_BYTES:
            self._held += buffer[:count]
        elif self.can_be_read_again and count:
            self._keep(buffer[:count])
        self.size += count
        return count

    def _keep(self, data: memoryview) -> None:
        try:
            if self.size < MOST_COPIED_BYTES:
                self._copy = self._copy or OpenFile.temporary(self.name)
                _write_all(self._copy[1], data)
                return
        except OSError:
            pass  # the copy is only a precaution
        self.can_be_read_again, self._copy = False, None


def standard_input() -> Pipe | OpenFile:
    name = "standard input"
    if stat.S_ISREG(os.fstat(0).st_mode):
        return OpenFile(name, 0, os.lseek(0, 0, os.SEEK_CUR))
    return Pipe(name, None)
