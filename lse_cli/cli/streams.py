"""Standard output and error, and files that are written whole or not at all."""

import locale
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import IO, NoReturn

from lse_cli.errors import InputError, UsageError
from lse_cli.render.escape import in_ascii, one_line, without_controls

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")

on_interrupt: list[Callable[[], object]] = []


def interrupted(number: int, frame: FrameType | None) -> NoReturn:
    for tidy in on_interrupt:
        with suppress(OSError):
            tidy()
    os._exit(128 + number)


def is_terminal(stream: IO[str] | None) -> bool:
    return bool(stream and stream.isatty())


def is_ascii_only(stream: IO[str] | None) -> bool:
    """Files and pipes get UTF-8 whatever the locale; only a terminal, or PYTHONIOENCODING, can ask for less."""
    encoding = os.environ.get("PYTHONIOENCODING") or (locale.getencoding() if is_terminal(stream) else "utf-8")
    return not encoding.lower().startswith("utf")


def write_lines_to_error(lines: Iterable[str]) -> None:
    text = without_controls("".join(line + "\n" for line in lines))
    with suppress(OSError, AttributeError):
        sys.stderr.buffer.write((in_ascii(text) if is_ascii_only(sys.stderr) else text).encode())
        sys.stderr.buffer.flush()


def write_error(message: str, *more: str) -> None:
    # Under an ASCII locale, file names hold UTF-8 that Python has not decoded.
    lines = (line.encode(errors="surrogateescape").decode(errors="replace") for line in (f"lse: {message}", *more))
    write_lines_to_error(map(one_line, lines))


class Destination:
    """Where one output goes. It is checked at once, filled by `write`, and takes its name only in `commit`."""

    def __init__(self, path: str | None, option: str, taken: Sequence[str]) -> None:
        """`taken` are the inputs and the other outputs."""
        self.is_standard = path is None or path in _STANDARD_OUTPUT
        self._name = "standard output" if path is None or self.is_standard else path
        self._target = os.path.realpath(self._name)
        self._staged: IO[bytes] | None = None
        if self.is_standard:
            return
        with self._failing():
            if os.path.isdir(self._name) or self._name.endswith(os.sep):
                raise IsADirectoryError(0, "it is a folder")
            if os.path.exists(self._name) and not os.access(self._name, os.W_OK):
                raise PermissionError(0, "Permission denied")
            if os.path.isfile(self._name) or not os.path.exists(self._name):  # a pipe or a device cannot be replaced
                if any(self._is_same(other) for other in taken):
                    raise UsageError(f"{option} {path} is also an input or another output. Choose another name.")
                self._staged = tempfile.TemporaryFile(dir=os.path.dirname(self._target), buffering=0)  # noqa: SIM115

    def _is_same(self, other: str) -> bool:
        try:
            return os.path.samestat(os.stat(self._name), os.fstat(0) if other == "-" else os.stat(other))
        except OSError:
            return os.path.realpath(other) == self._target

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write {self._name}: {error.strerror}.") from None

    def write(self, parts: Iterable[str | bytes]) -> None:
        with self._failing():
            if self.is_standard and sys.stdout is None:
                raise OSError(0, "it is closed")
            target = self._staged.fileno() if self._staged else sys.stdout.fileno() if self.is_standard else self._name
            with open(target, "wb", closefd=isinstance(target, str)) as file:
                for part in parts:
                    file.write(part.encode() if isinstance(part, str) else part)

    def commit(self) -> None:
        if not self._staged:
            return
        draft = os.path.join(os.path.dirname(self._target), f".lse-{os.urandom(8).hex()}")
        on_interrupt.append(lambda: os.unlink(draft))
        try:
            with self._failing(), self._staged, open(draft, "xb") as file:
                if os.path.exists(self._target):
                    shutil.copymode(self._target, draft)
                self._staged.seek(0)
                shutil.copyfileobj(self._staged, file, 1 << 20)
                file.flush()
                os.replace(draft, self._target)
        finally:
            with suppress(OSError):
                on_interrupt.pop()()

    def close(self) -> None:
        if self._staged:
            self._staged.close()
