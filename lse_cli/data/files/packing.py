"""Compressed files and zip archives, as origins of what they hold."""

import io
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from typing import IO, Any

from lse_cli.data.files.origin import Origin, Stream
from lse_cli.errors import InputError

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_DECOMPRESSORS = {"bz2": "BZ2Decompressor", "lzma": "LZMADecompressor", _ZSTD: "ZstdDecompressor"}
_SIGNATURES = {
    b"\x1f\x8b": "gzip",
    b"\xfd7zXZ\0": "lzma",
    b"\x28\xb5\x2f\xfd": _ZSTD,
    b"\x50\x2a\x4d\x18": _ZSTD,  # a skippable frame, with which pzstd starts
    **{b"BZh%d%b" % (level, first): "bz2" for level in range(1, 10) for first in (b"1AY", b"\x17rE")},
}
_STEP = 1 << 16


@dataclass(frozen=True)
class Decompressed:
    packed: Origin
    module: str
    is_seekable = False

    @staticmethod
    def of(origin: Origin, start: bytes) -> "Decompressed | None":
        modules = (module for signature, module in _SIGNATURES.items() if start.startswith(signature))
        return next((Decompressed(origin, module) for module in modules), None)

    @property
    def name(self) -> str:
        return self.packed.name

    def open(self, stack: ExitStack) -> Stream:
        try:
            library = import_module(self.module)
        except ImportError:
            raise InputError(
                f"{self.name} is compressed, and this Python lacks the module {self.module}. Unpack it first."
            ) from None
        file, base = self.packed.open(stack)
        if self.module == "gzip":
            return Stream(stack.enter_context(library.open(file)), base)
        return Stream(io.BufferedReader(_Streams(file, getattr(library, _DECOMPRESSORS[self.module]))), base)


class _Streams(io.RawIOBase):
    """Every stream of a file. The libraries' own `open` takes a damaged later one for trailing bytes, and ends."""

    def __init__(self, file: IO[bytes], new_decompressor: Any) -> None:
        self._file, self._new_decompressor = file, new_decompressor
        self._decompressor = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._decompressor.eof:
                if not (packed := self._after_padding(self._decompressor.unused_data)):
                    return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (packed := self._file.read(_STEP)):
                raise EOFError
            data = self._decompressor.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _after_padding(self, packed: bytes) -> bytes:
        while not (packed := packed.lstrip(b"\0")):
            if not (packed := self._file.read(_STEP)):
                break
        return packed


@dataclass(frozen=True)
class ZipMember:
    archive: Origin  # seekable
    member: str
    is_seekable = False

    @property
    def name(self) -> str:
        return self.archive.name

    def open(self, stack: ExitStack) -> Stream:
        from zipfile import ZipFile

        file, base = self.archive.open(stack)
        return Stream(stack.enter_context(stack.enter_context(ZipFile(file)).open(self.member)), base)
