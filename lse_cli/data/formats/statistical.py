"""Stata, SPSS and SAS files, which pyreadstat reads in chunks."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import count
from typing import IO, Any, NamedTuple

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.data.dates import SECONDS_A_DAY, Times
from lse_cli.data.files.origin import LocalFile, Origin, opened, optional_library
from lse_cli.data.objects import of_objects
from lse_cli.data.raw import Numbers, Raw, spelt
from lse_cli.data.stored import StoredPiece, StoredTable, rows_a_block
from lse_cli.data.table import HEAD_ROWS, ColumnRequest, Names, RawRows
from lse_cli.errors import InputError

_PROGRAMS = {"dta": "Stata", "sav": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
_BLOCKS_A_CHUNK = 5  # to reach a chunk of a compressed file, the library unpacks all before it
_TRANSPORT_RECORD = 80  # bytes
_TRANSPORT_HEADER = re.compile(rb"HEADER RECORD\*{7}OBS(?:V8|  )   HEADER RECORD!{7}")  # the last before a table's rows
_STATA_EPOCH = _SAS_EPOCH = -3653 * SECONDS_A_DAY  # 1960-01-01
_SPSS_EPOCH = -141_428 * SECONDS_A_DAY  # 1582-10-14


class _Clock(NamedTuple):
    """How a number stands for a time."""

    formats: str  # of display, which are all that tells a date from a number
    seconds: float  # of one step
    epoch: int | None  # in seconds since 1970; None for a duration


# The library would convert only the commonest formats, and cut durations off at 24 hours.
_CLOCKS = {
    "Stata": [_Clock(r"%-?t[cC].*", 1e-3, _STATA_EPOCH), _Clock(r"%-?t?d.*", SECONDS_A_DAY, _STATA_EPOCH)],
    "SPSS": [_Clock(r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR", 1, _SPSS_EPOCH), _Clock(r"[DM]?TIME", 1, None)],
    "SAS": [
        _Clock(r"DATETIME|DATEAMPM|MDYAMPM|NLDATM[A-Z]*|EURDFDT|(?:[BE]|IS)8601(?:D[NTXZ]|LX)", 1, _SAS_EPOCH),
        _Clock(r"DT(?:DATE|MONYY|WKDATX|YEAR|YYQC)", 1, _SAS_EPOCH),
        _Clock(r"(?:DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?|(?:[BE]|IS)8601DA", SECONDS_A_DAY, _SAS_EPOCH),
        _Clock(r"DATE|NLDATE[A-Z]*|EURDF[A-Z]+|WEEKDAT[EX]|WORDDAT[EX]|MONYY|YYMON|JULIAN", SECONDS_A_DAY, _SAS_EPOCH),
        # These show only a part of the date that is stored.
        _Clock(r"YEAR|QTRR?|MONTH|MONNAME|(?:YY)?WEEK[UVW]|(?:WEEK|JUL)?DAY|DOWNAME", SECONDS_A_DAY, _SAS_EPOCH),
        _Clock(r"TIME|TIMEAMPM|NLTIM(?:E|AP)|HOUR|HHMM|MMSS|TOD|(?:[BE]|IS)8601(?:T[MXZ]|LZ)", 1, None),
    ],
}


@dataclass(frozen=True)
class _File:
    origin: Origin
    kind: str
    encoding: str | None

    @property
    def what(self) -> str:
        return f"{_PROGRAMS[self.kind]} file"

    def read(self, **settings: Any) -> tuple[dict[str, list[Any]], Any]:
        """The columns and the metadata."""
        library = optional_library("pyreadstat", "formats", self.origin.name, f"a {self.what}")
        with opened(self.origin, self.what) as file:
            source = self.origin.path if isinstance(self.origin, LocalFile) else file
            try:
                read = getattr(library, f"read_{self.kind}")
                columns, metadata = read(source, output_format="dict", encoding=self.encoding, **settings)
            except (UnicodeError, library.ReadstatError) as error:
                if isinstance(error, UnicodeError) or "convert string" in str(error):
                    cause = f"the {self.what} is damaged, or its text is not in"
                    advice = "the encoding it states. For a sound file from Windows, try --encoding cp1252"
                    raise InputError(f"{self.origin.name}: {cause} {self.encoding or advice}.") from None
                raise
        return columns, metadata

    def require_whole(self, metadata: Any) -> None:
        """The library reads what there is, and does not say if that is less or more than one table."""
        with opened(self.origin, self.what) as file:
            if self.kind == "xport":
                _check_transport(self.origin.name, file, sum(metadata.variable_storage_width.values()))
            elif self.kind == "dta" and file.read(1) == b"<":
                file.seek(-64, os.SEEK_END)  # with room for stray bytes after the tag
                if b"</stata_dta>" not in file.read():
                    raise EOFError
            elif self.kind == "dta" and set(metadata.variable_to_label.values()) - set(metadata.value_labels):
                # Before Stata 13 there is no closing tag, and a sound file too may name labels that it lacks.
                file.seek(0)
                import_module("pyreadstat").read_dta(
                    watched := _Watched(file), metadataonly=True, output_format="dict", encoding=self.encoding
                )
                if watched.fell_short:
                    raise EOFError


class _Watched:
    """A file that notes if a read got only part of what it asked for."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell
        self.fell_short = False

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self.fell_short |= 0 < len(data) < size
        return data


def _check_transport(name: str, file: IO[bytes], row_bytes: int) -> None:
    """The format has no count of rows. They run to the end of the file, where blanks fill the last record."""
    starts, size = [], 0
    for records in iter(partial(file.read, _TRANSPORT_RECORD << 14), b""):
        starts += [size + header.start() + _TRANSPORT_RECORD for header in _TRANSPORT_HEADER.finditer(records)]
        size += len(records)
    if len(starts) > 1:
        raise InputError(f"{name} is a SAS transport file with {len(starts)} tables. Export the one you need alone.")
    file.seek(size - (size - starts[0]) % row_bytes)
    if size % _TRANSPORT_RECORD or file.read().strip(b" "):
        raise EOFError


class _Variable(NamedTuple):
    name: str
    is_single: bool
    value_labels: Mapping[float, str]
    clock: _Clock | None


class StatisticalTable(StoredTable):
    def __init__(self, origin: Origin, kind: str, encoding: str | None) -> None:
        self._file = _File(origin, kind, encoding)
        _, metadata = self._file.read(metadataonly=True)
        self._file.require_whole(metadata)
        self._rows = metadata.number_rows
        self.names = Names(origin.name, metadata.column_names)
        self._variables = [
            _Variable(
                name,
                metadata.readstat_variable_types[name] == "float",
                _distinct_labels(metadata.variable_value_labels.get(name, {})),
                _clock_of(_PROGRAMS[kind], metadata.original_variable_types.get(name) or ""),
            )
            for name in metadata.column_names
        ]

    def _chunks(self, request: ColumnRequest) -> "_Chunks":
        variables = {position: self._variables[position] for position in self.fetched(request)}
        return _Chunks(self._file, self.names, variables, self._rows)

    def head(self, request: ColumnRequest) -> RawRows:
        pieces = self._chunks(request).pieces(0, HEAD_ROWS, HEAD_ROWS)
        return pieces[0].parse(request) if pieces else RawRows(0, {})

    def parts(self, request: ColumnRequest) -> list["_Chunks"]:
        return [self._chunks(request)]


def _clock_of(program: str, display: str) -> _Clock | None:
    return next((clock for clock in _CLOCKS[program] if re.fullmatch(rf"(?:{clock.formats})[\d.]*", display)), None)


def _distinct_labels(labels: Mapping[Any, str]) -> dict[float, str]:
    """Two codes with one label are still two levels."""
    named = {float(code): label.strip() for code, label in labels.items() if not isinstance(code, str)}
    uses = Counter(named.values())
    return {code: label if uses[label] == 1 else f"{label} ({spelt(code)})" for code, label in named.items() if label}


@dataclass(frozen=True)
class _Chunks:
    file: _File
    names: Names
    variables: Mapping[int, _Variable]
    stated_rows: int | None

    def __iter__(self) -> Iterator[StoredPiece]:
        step = rows_a_block(len(self.variables))
        for start in count(0, step * _BLOCKS_A_CHUNK):
            pieces = self.pieces(start, step * _BLOCKS_A_CHUNK, step)
            end = start + sum(piece.size for piece in pieces)
            yield from pieces
            if end == self.stated_rows or end < start + step * _BLOCKS_A_CHUNK:
                if end < (self.stated_rows or 0):
                    raise InputError(f"{self.names.source} is cut off after row {end:,}. Fetch or save it again.")
                return

    def pieces(self, start: int, rows: int, step: int) -> list[StoredPiece]:
        names = [variable.name for variable in self.variables.values()]
        columns, _ = self.file.read(usecols=names, row_offset=start, row_limit=rows, disable_datetime_conversion=True)
        size = len(columns.get(names[0], ()))
        pieces = []
        for first in range(0, size, step):
            arrays = {
                at: _raw_column(own, columns[own.name][first : first + step]) for at, own in self.variables.items()
            }
            pieces.append(StoredPiece(self.names, arrays, min(step, size - first), _as_it_is))
        return pieces


def _as_it_is(column: Raw | None) -> Raw | None:
    """A chunk is converted at once, as Python's numbers take four times the memory."""
    return column


def _raw_column(variable: _Variable, cells: list[Any]) -> Raw | None:
    column = of_objects(cells, are_stored=True)
    if not isinstance(column, Numbers):
        return column
    if variable.clock:
        return _times(column.values, variable.clock)
    column = Numbers.of(column.values.astype(np.float32)) if variable.is_single else column
    return replace(column, value_labels=variable.value_labels)


def _times(steps: Floats, clock: _Clock) -> Times:
    """To the microsecond, which is as fine as these doubles are."""
    seconds = steps * clock.seconds
    whole = np.floor(seconds)
    carry, microseconds = np.divmod(np.rint(np.nan_to_num(seconds - whole) * 1e6), 1e6)
    return Times(whole + carry + (clock.epoch or 0), microseconds * 1000, is_clock=clock.epoch is None)
