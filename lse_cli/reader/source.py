"""A file or standard input as UTF-8 with LF line ends, whatever its compression, encoding and line ends were."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from lse_cli.errors import InputError

_ARCHIVES: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_ARCHIVES |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 9)}
_EXPORT = "Export the table as CSV."
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook (.xlsx, .ods) or a zip archive. Save the sheet as CSV, or unzip it.",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls). Save the sheet as CSV.",
    b"PAR1\x15": f"a Parquet file. {_EXPORT}",
    b"ARROW1\0": f"an Arrow (Feather) file. {_EXPORT}",
    b"SQLite format": f"an SQLite database. {_EXPORT}",
    b"<stata_dta>": f"a Stata file. {_EXPORT}",
    b"$FL2": f"an SPSS file. {_EXPORT}",
    b"X\n\0\0": f"an R data file. {_EXPORT}",
    b"RDX3\n": f"an R data file. {_EXPORT}",
    b"\x89HDF": f"an HDF5 file. {_EXPORT}",
    b"%PDF-": f"a PDF document. {_EXPORT}",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Pipe it in through zstd -dc.",
}


def count_lines(data: bytes, end: int | None = None) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[:end] == ord("\n")))


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


class Source:
    def __init__(self, path: str, encoding: str) -> None:
        self.name, self._encoding = display_name(path), encoding
        self.is_exhausted = False
        self._bytes = 0
        try:
            self._file = open(0 if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
            start = self._file.peek(16)
            unpack = next((opener for magic, opener in _ARCHIVES.items() if start.startswith(magic)), None)
            binary = unpack(self._file) if unpack else self._file
            self._refuse_binary(binary.peek(16))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            self._fail(error)
        self._text = io.TextIOWrapper(binary, encoding, "surrogateescape")

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def _refuse_binary(self, start: bytes) -> None:
        for magic, what in _NOT_TEXT.items():
            if start.startswith(magic):
                raise InputError(f"{self.name} is {what}")
        if self._encoding == "utf-8" and start.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise InputError(f"{self.name} is not UTF-8 text. If it is Excel's Unicode Text, add --encoding utf-16.")
        if self._encoding == "utf-8" and b"\0" in start[:16]:
            raise InputError(f"{self.name} is binary, or text that needs --encoding (such as utf-16-le). {_EXPORT}")

    def _fail(self, error: Exception, line: int = 1) -> NoReturn:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"cannot read {self.name}: {error.strerror}.") from None
        raise InputError(
            f"{self.name}, line {line} or later: the archive is damaged or cut off. Fetch it again."
        ) from None

    @property
    def progress(self) -> int:
        """Bytes taken from the file."""
        return self._bytes

    def extend(self, buffer: bytes, characters: int, first_line: int) -> bytes:
        """Append that many characters, unless the input ends first: a pipe is cut just where a file is."""
        try:
            text = self._text.read(characters)
            self.is_exhausted = len(text) < characters
            # Joined files have byte order marks inside.
            # NUL pads fixed-width exports, and would end a field early in the C parser.
            data = text.replace("\ufeff", "").encode().replace(b"\0", b" ")
        except UnicodeError as error:
            before = error.object.count("\n", 0, error.start) if isinstance(error, UnicodeEncodeError) else 0
            raise InputError(
                f"{self.name}, line {first_line + count_lines(buffer) + before}: "
                f"these bytes are not {self._encoding} text. "
                "Name the encoding, as in --encoding cp1252 for a CSV from Excel on Windows."
            ) from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            self._fail(error, first_line + count_lines(buffer))
        self._bytes = self._file.tell() if self._file.seekable() else self._bytes + len(data)
        if self.is_exhausted:
            self._file.close()
        return buffer + data
