"""Files behind URLs, which fsspec opens. No message shows a URL's credentials, or what a library says about it."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from lse_cli.data.files.origin import Stream, optional_library
from lse_cli.errors import InputError

_URL = re.compile(r"(?:[a-z0-9+]+::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_SMALLEST_REQUEST = 1 << 18  # bytes. fsspec's own reading ahead would fetch the columns that are not in use


def is_url(path: str) -> bool:
    return bool(_URL.match(path))


def display_name(path: str) -> str:
    """For messages. A URL loses its user, password and query, any of which may be a secret."""
    if is_url(path):
        without_user = re.sub(r"://[^?#]*@|://[^/]*:.*@", "://", path, flags=re.DOTALL)
        return re.split(r"[?#]", without_user)[0]
    return "standard input" if path == "-" else path


@dataclass(frozen=True)
class Url:
    url: str = field(repr=False)
    inner_path: str | None = None  # of a file under it, as its file system spells that
    below: str = ""  # the same, from the URL on

    @property
    def name(self) -> str:
        return f"{display_name(self.url).rstrip('/')}/{self.below}" if self.below else display_name(self.url)

    @property
    def is_seekable(self) -> bool:
        """Not every web server sends part of a file."""
        return not self.url.lower().startswith("http")

    def open(self, stack: ExitStack) -> Stream:
        with self._file_system() as (system, path):
            settings = {"cache_type": "none"} if self.is_seekable else {"block_size": 0}
            raw = stack.enter_context(system.open(self.inner_path or path, "rb", **settings))
            file = io.BufferedReader(raw, _SMALLEST_REQUEST)  # a network may deliver less than was asked for
        return Stream(file, file)

    def files(self) -> "list[tuple[Url, int | None]] | None":
        """Those under it, with their sizes; None unless it is a folder."""
        with self._file_system() as (system, path):
            if not self.is_seekable or not system.isdir(path):
                return None
            found = system.find(path, detail=True)
        below = {inner: inner.removeprefix(path).lstrip("/") for inner in found}
        return [(Url(self.url, inner, below[inner]), details.get("size")) for inner, details in found.items()]

    @contextmanager
    def _file_system(self) -> Iterator[tuple[Any, str]]:
        fsspec = optional_library("fsspec", "cluster", self.name, "a URL")
        try:
            yield fsspec.core.url_to_fs(self.url)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(f"cannot read {self.name}: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    if isinstance(error, ImportError):
        return "fsspec needs another package for this kind of URL, such as s3fs, gcsfs or adlfs"
    if isinstance(error, PermissionError) or getattr(error, "status", None) in (401, 403):
        return "access is denied"
    if isinstance(error, ValueError):
        return "fsspec does not know this kind of URL"
    return "there is no such file, or its server does not answer"
