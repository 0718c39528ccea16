"""The kind of a file, told from its first bytes and never from its name."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from lse_cli.data.files.finding import is_data_file
from lse_cli.data.files.origin import Origin, opened
from lse_cli.data.files.packing import Decompressed, ZipMember
from lse_cli.data.files.pipe import seekable
from lse_cli.errors import InputError, listing

Kind: TypeAlias = Literal[
    "text", "zip", "workbook", "parquet", "arrow", "arrow stream", "dta", "sav", "sas7bdat", "xport"
]

MOST_WORKBOOK_BYTES = 4 << 30  # unpacked. A full sheet of 30 columns takes about 1.3 GB

_SIGNATURES: dict[bytes, Kind] = {
    rb"PK(?:\x03\x04|\x05\x06)": "zip",
    rb"\xd0\xcf\x11\xe0": "workbook",
    rb"PAR1(?:[\x00-\x08\x10-\x1f]|(?s:.{1,3})\0)": "parquet",  # an encrypted column starts with a length
    rb"ARROW1\0": "arrow",
    rb"\xff\xff\xff\xff": "arrow stream",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0": "dta",
    rb"\$FL[23]@": "sav",
    rb"\0{12}\xc2\xea\x81\x60": "sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "xport",
}
_UNREADABLE = {
    rb"PARE[\x00-\x08\x10-\x1f]|PARE.{0,4}\0": "an encrypted Parquet file",
    rb"FEA1\0": "a Feather file of version 1",
    rb"SQLite format": "an SQLite database",
    rb"X\n\0\0|RD[AX][23]\n": "an R data file",
    rb"\x89HDF": "an HDF5 file",
    rb"%PDF-": "a PDF document",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]": "a tar, 7z or rar archive",
    rb".{28}ENCRYPTED|\x1c\0{7}ENCRYPTED": "an encrypted SPSS file",
    rb".{40,200}SPSS PORT FILE": "an SPSS portable file",
}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_START_BYTES = 512
_MOST_LAYERS = 4  # as in a gzipped file in a zip archive


@dataclass(frozen=True)
class FileContent:
    origin: Origin  # unpacked; and seekable, unless it is text or a stream
    kind: Kind
    start: bytes


def content_of(origin: Origin) -> FileContent:
    for _ in range(_MOST_LAYERS):
        with opened(origin) as file:
            start = file.read(_START_BYTES)
        if unpacked := Decompressed.of(origin, start):
            origin = unpacked
            continue
        for signature, what in _UNREADABLE.items():
            if re.match(signature, start, re.DOTALL):
                raise InputError(f"{origin.name} is {what}, which lse does not read. Export the table as CSV.")
        kind: Kind = next((own for signature, own in _SIGNATURES.items() if re.match(signature, start)), "text")
        origin = origin if kind in ("text", "arrow stream") else seekable(origin)
        if kind != "zip":
            return FileContent(origin, kind, start)
        if not (member := _only_table(origin)):
            return FileContent(origin, "workbook", start)
        origin = member
    raise InputError(f"{origin.name} is packed more than {_MOST_LAYERS - 1} times over. Unpack it first.")


def _only_table(archive: Origin) -> ZipMember | None:
    """None if the archive is a workbook."""
    from zipfile import ZipFile

    with opened(archive, "zip archive or workbook") as file, ZipFile(file) as members:
        sizes = {member.filename: member.file_size for member in members.infolist()}
    if not _WORKBOOK_MEMBERS.isdisjoint(sizes):
        if sum(sizes.values()) > MOST_WORKBOOK_BYTES:
            limit = f"{MOST_WORKBOOK_BYTES >> 30} GB"
            raise InputError(f"{archive.name} would unpack past the limit of {limit}. Export the table as CSV.")
        return None
    tables = sorted(filter(is_data_file, sizes))
    if len(tables) != 1:
        held = (
            f"several files ({listing(tables, 4)}). Unzip it, and name the table or the folder"
            if tables
            else "no table"
        )
        raise InputError(f"{archive.name} is a zip archive with {held}.")
    return ZipMember(archive, tables[0])
