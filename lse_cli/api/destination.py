"""Outputs: files that are written whole or not at all, and streams that are written as they are."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO

from lse_cli.api.options import flag, require
from lse_cli.errors import InputError, UsageError

_STANDARD_OUTPUT = 1
_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_NUMBERED_STREAM = re.compile(r"/(?:dev|proc/self)/fd/([0-9]{1,9})")
_MOST_LINKS = 40  # as many as Linux follows

on_interrupt: list[Callable[[], object]] = []  # what the command line runs before it dies of a signal


@contextmanager
def failing_to_write(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror}.") from None


def _descriptor_of(path: str) -> int | None:
    """The open stream that a name such as /dev/stderr stands for, also through links."""
    for _ in range(_MOST_LINKS):
        path = os.path.abspath(path)
        if match := _NUMBERED_STREAM.fullmatch(path):
            return int(match[1])
        if path in _STREAMS or not os.path.islink(path):
            break
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    return _STREAMS.get(path)


class Destination:
    """Where one output goes. It is checked at once, filled by `write`, and takes its name only in `commit_all`."""

    def __init__(self, path: str | None, option: str, taken: Sequence[str]) -> None:
        """`taken` are the inputs and the other outputs."""
        self._descriptor = _STANDARD_OUTPUT if path is None or path == "-" else _descriptor_of(path)
        self.is_standard = self._descriptor == _STANDARD_OUTPUT
        self._name = "standard output" if path is None or self.is_standard else path
        self._target = os.path.realpath(self._name)
        self._staged: IO[bytes] | None = None
        if self.is_standard:
            return
        with failing_to_write(self._name):
            if self._descriptor is not None:
                if not os.get_inheritable(self._descriptor):  # then it is a file of our own, and none of the shell's
                    raise OSError(0, "it is not open")
                return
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

    def write(self, parts: Iterable[str | bytes]) -> None:
        with failing_to_write(self._name), self._opened() as file:
            for part in parts:
                file.write(part.encode() if isinstance(part, str) else part)

    def _opened(self) -> IO[bytes]:
        if self.is_standard and sys.stdout is None:
            raise OSError(0, "it is closed")
        stream = sys.stdout if self.is_standard else self._staged
        descriptor = stream.fileno() if stream else self._descriptor
        return open(self._name, "wb") if descriptor is None else open(descriptor, "wb", closefd=False)

    def close(self) -> None:
        if self._staged:
            self._staged.close()

    def _name_beside(self, tidy: ExitStack) -> str:
        """A name for a hidden file in the target's folder, which `tidy` will remove."""
        name = os.path.join(os.path.dirname(self._target), f".lse-{os.urandom(8).hex()}")
        tidy.callback(_quietly, os.unlink, name)
        return name

    def _draft(self, tidy: ExitStack) -> str:
        """Copy what was written to a file that needs only to be renamed."""
        assert self._staged
        draft = self._name_beside(tidy)
        with failing_to_write(self._name), self._staged, open(draft, "xb") as file:
            if os.path.exists(self._target):
                shutil.copymode(self._target, draft)
            self._staged.seek(0)
            shutil.copyfileobj(self._staged, file, 1 << 20)
        return draft

    def _prepare_to_undo(self, undo: ExitStack, tidy: ExitStack) -> None:
        if not os.path.exists(self._target):
            undo.callback(_quietly, os.unlink, self._target)
            return
        old = self._name_beside(tidy)
        with suppress(OSError):  # a file that may be written but not read can still be replaced
            shutil.copy2(self._target, old)
            undo.callback(_quietly, os.replace, old, self._target)


def open_destinations(
    paths: Mapping[str, str | None], inputs: Sequence[str], stack: ExitStack
) -> dict[str, Destination]:
    """One for each option's path, where None is standard output."""
    destinations, taken = {}, list(inputs)
    for name, path in paths.items():
        require(path != "", f"{flag(name)} needs a file name.")
        destinations[name] = stack.enter_context(closing(Destination(path, flag(name), taken)))
        if path and not destinations[name].is_standard:
            taken.append(path)
    return destinations


def commit_all(destinations: Iterable[Destination]) -> None:
    """Give every file its name, or else leave them all as they were. The largest should come last."""
    files = [destination for destination in destinations if destination._staged]
    with ExitStack() as tidy:
        on_interrupt.append(tidy.close)
        tidy.callback(on_interrupt.remove, tidy.close)
        drafts = [file._draft(tidy) for file in files]
        undo = ExitStack()
        for file in files[:-1]:  # nothing can fail after the last
            file._prepare_to_undo(undo, tidy)
        tidy.enter_context(undo)
        for file, draft in zip(files, drafts):
            with failing_to_write(file._name):
                os.replace(draft, file._target)
        undo.pop_all()


def _quietly(action: Callable[..., object], *paths: str) -> None:
    with suppress(OSError):
        action(*paths)
