"""Where the bytes of a file come from. An origin holds no open file, so it can be read often, and on any machine."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import IO, Any, NamedTuple, Protocol

from lse_cli.errors import InputError, LseError, missing_extra


class Stream(NamedTuple):
    file: IO[bytes]
    base: IO[bytes]  # what lies under any decompression. Its position is the progress


class Origin(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_seekable(self) -> bool: ...

    def open(self, stack: ExitStack) -> Stream:
        """From the first byte."""


@dataclass(frozen=True)
class LocalFile:
    name: str
    path: str
    is_seekable = True

    @staticmethod
    def of(path: str) -> "LocalFile":
        return LocalFile(path, os.path.join(os.getcwd(), path) if not os.path.isabs(path) else path)

    def open(self, stack: ExitStack) -> Stream:
        file = stack.enter_context(open(self.path, "rb"))  # noqa: SIM115
        return Stream(file, file)


@contextmanager
def plain_failures(name: str, what: str = "archive") -> Iterator[None]:
    """Around a library's reading of a file. Each has its own many ways to say that the file is broken."""
    try:
        yield
    except (LseError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.strerror:
            raise InputError(f"cannot read {name}: {os.strerror(error.errno)}.") from None
        if any(word in str(error).lower() for word in ("encrypt", "decrypt", "password")):
            raise InputError(f"{name} is encrypted. Save it without a password.") from None
        raise InputError(f"{name}: the {what} is damaged or cut off. Fetch or save it again.") from None


@contextmanager
def opened(origin: Origin, what: str = "archive") -> Iterator[IO[bytes]]:
    with ExitStack() as stack, plain_failures(origin.name, what):
        yield origin.open(stack).file


def optional_library(module: str, extra: str, name: str, what: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(f"{name} is {what}, which", extra) from None
