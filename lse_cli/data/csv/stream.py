"""A text file as UTF-8 bytes. What is UTF-8 already is passed on untouched."""

import codecs
import io
import re
from contextlib import ExitStack

from lse_cli.data.advice import NOT_UTF8
from lse_cli.data.csv.dialect import count_lines
from lse_cli.data.files.origin import Origin, plain_failures
from lse_cli.data.options import ReadOptions
from lse_cli.data.table import LineFault

_ESCAPED = re.compile(rb'\\(["\\])')


def encoding_of(start: bytes, options: ReadOptions) -> str:
    return options.encoding or ("utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8")


class TextStream:
    def __init__(self, origin: Origin, encoding: str, options: ReadOptions, stack: ExitStack) -> None:
        self._name, self._encoding = origin.name, encoding
        self._has_backslashes = options.quotes == "backslash"
        self.is_exhausted = False
        self._counted = 0
        with plain_failures(self._name):
            self._file, self._base = origin.open(stack)
        self._text = None
        if encoding not in ("utf-8", "utf-8-sig"):
            self._text = stack.enter_context(io.TextIOWrapper(self._file, encoding, "surrogateescape", newline=""))

    def new_bytes(self) -> int:
        """How many were taken from the file since the last call."""
        before, self._counted = self._counted, self._base.tell()
        return self._counted - before

    def extend(self, buffer: bytes, size: int) -> bytes:
        """Append that many characters, unless the input ends first: a pipe is cut just where a file is."""
        data = self._read(buffer, size)
        if self._has_backslashes:
            while data.endswith(b"\\") and not self.is_exhausted and (len(data) - len(data.rstrip(b"\\"))) % 2:
                data += self._read(buffer, 1)
            data = _ESCAPED.sub(lambda found: b'""' if found[1] == b'"' else b"\\", data)
        return b"".join([buffer, data])  # unlike +, this lets other threads run

    def _read(self, buffer: bytes, size: int) -> bytes:
        with plain_failures(self._name):
            try:
                content = (self._text or self._file).read(size)
                self.is_exhausted = len(content) < size
                return content.encode() if isinstance(content, str) else content
            except UnicodeError as error:
                before = error.object.count("\n", 0, error.start) if isinstance(error, UnicodeEncodeError) else 0
        raise LineFault(count_lines(buffer) + before, f"these bytes are not {self._encoding} text. {NOT_UTF8}")
