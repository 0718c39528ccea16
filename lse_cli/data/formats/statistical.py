"""Stata, SPSS and SAS files, which pyreadstat reads in chunks."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from lse_cli.data.files.origin import LocalFile, Origin, opened, optional_library
from lse_cli.data.objects import of_objects
from lse_cli.data.raw import Numbers, Raw, spelt
from lse_cli.data.stored import StoredPiece, StoredTable, rows_a_block
from lse_cli.data.table import HEAD_ROWS, Names, RawRows, Request
from lse_cli.errors import InputError

_PROGRAMS = {"dta": "Stata", "sav": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
_BLOCKS_A_CHUNK = 5  # to reach a chunk of a compressed file, the library unpacks all before it
_TRANSPORT_RECORD = 80  # bytes. The format has no count of rows, so only this shows that it was cut off
# The library knows the commonest formats of dates by their full names. Their many variants start alike.
_TIME_FORMATS = {
    "extra_datetime_formats": r"%-?tc.*|(?:DATETIME|YMDHMS|DATEAMPM|MDYAMPM|[BE]8601D[TXZ]|NLDATM)[\d.]*",
    "extra_date_formats": r"%-?t?d.*|(?:[AEJS]?DATE|(?:DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|MONYY|MOYR|QYR|WKYR|WEEKDAT[EX]"
    r"|WORDDAT[EX]|[BE]8601DA|NLDATE|YYMON)[\d.]*",
}


@dataclass(frozen=True)
class _File:
    origin: Origin
    kind: str
    settings: Mapping[str, Any]

    @property
    def what(self) -> str:
        return f"{_PROGRAMS[self.kind]} file"

    def read(self, **settings: Any) -> tuple[dict[str, list[Any]], Any]:
        """The columns and the metadata."""
        library = optional_library("pyreadstat", "formats", self.origin.name, f"a {self.what}")
        with opened(self.origin, self.what) as file:
            if self.kind == "xport" and file.seek(0, os.SEEK_END) % _TRANSPORT_RECORD:
                raise EOFError
            file.seek(0)
            source = self.origin.path if isinstance(self.origin, LocalFile) else file
            try:
                read = getattr(library, f"read_{self.kind}")
                columns, metadata = read(source, output_format="dict", **self.settings, **settings)
            except (UnicodeError, library.ReadstatError) as error:
                if isinstance(error, UnicodeError) or "convert string" in str(error):
                    advice = "Name it, as in --encoding cp1252 for a file from Windows."
                    raise InputError(
                        f"{self.origin.name}: its text is not in the encoding it states. {advice}"
                    ) from None
                raise
        return columns, metadata


@dataclass(frozen=True)
class _Variable:
    name: str
    is_single: bool
    value_labels: Mapping[float, str]


class StatisticalTable(StoredTable):
    def __init__(self, origin: Origin, kind: str, encoding: str | None) -> None:
        file = _File(origin, kind, {"encoding": encoding})
        _, metadata = file.read(metadataonly=True)
        formats = set(filter(None, metadata.original_variable_types.values()))
        extra = {key: [name for name in formats if re.fullmatch(form, name)] for key, form in _TIME_FORMATS.items()}
        self._file = replace(file, settings={**file.settings, **extra})
        self._rows = metadata.number_rows
        self.names = Names(origin.name, metadata.column_names)
        self._variables = [
            _Variable(
                name,
                metadata.readstat_variable_types[name] == "float",
                _distinct_labels(metadata.variable_value_labels.get(name, {})),
            )
            for name in metadata.column_names
        ]

    def _chunks(self, request: Request) -> "_Chunks":
        variables = {position: self._variables[position] for position in self.fetched(request)}
        return _Chunks(self._file, self.names, variables, self._rows)

    def head(self, request: Request) -> RawRows:
        pieces = self._chunks(request).pieces(0, HEAD_ROWS, HEAD_ROWS)
        return pieces[0].parse(request) if pieces else RawRows(0, {})

    def parts(self, request: Request) -> list["_Chunks"]:
        return [self._chunks(request)]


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
        columns, _ = self.file.read(usecols=names, row_offset=start, row_limit=rows)
        size = len(columns.get(names[0], ()))
        pieces = []
        for first in range(0, size, step):
            arrays = {at: (own, columns[own.name][first : first + step]) for at, own in self.variables.items()}
            pieces.append(StoredPiece(self.names, arrays, min(step, size - first), _raw_column))
        return pieces


def _raw_column(array: tuple[_Variable, list[Any]]) -> Raw | None:
    variable, cells = array
    column = of_objects(cells, are_stored=True)
    if not isinstance(column, Numbers):
        return column
    column = Numbers.of(column.values.astype(np.float32)) if variable.is_single else column
    return replace(column, value_labels=variable.value_labels)
