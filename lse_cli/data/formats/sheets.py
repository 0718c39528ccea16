"""The cells of a workbook's sheets, which python-calamine reads whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import python_calamine as calamine

from lse_cli.data.files.origin import Origin, opened
from lse_cli.errors import InputError

Corner: TypeAlias = tuple[int, int]  # a row and a column, from 0

_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Sheet:
    name: str
    start: Corner  # of `rows`
    rows: list[list[Any]]  # all of one length. An empty cell is None


class Workbook:
    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._name, self._file = name, file
        try:
            self._book = calamine.CalamineWorkbook.from_filelike(file)
        except calamine.CalamineError:  # given no path, it does not tell a password from damage
            file.seek(0)
            if _ENCRYPTED_XLSX in file.read():
                raise InputError(f"{name} is encrypted. Save it without a password.") from None
            cause = "the workbook is damaged or cut off, or has a password"
            raise InputError(f"{name}: {cause}. Fetch or save it again.") from None
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]

    def sheet(self, name: str) -> Sheet:
        try:
            cells, merged = self._cells(name)
        except calamine.CalamineError as error:
            if "limit exceeded" not in str(error):
                raise
            raise InputError(
                f"{self._name}: sheet '{name}' spans more cells than the limit of 100 million. "
                "Delete any stray cell far from the table, or export it as CSV."
            ) from None
        sheet = Sheet(name, cells.start or (0, 0), cells.to_python(preserve_errors=True, empty_as_none=True))
        for first, last in merged:
            _fill(sheet, first, last)
        return sheet

    def _cells(self, name: str) -> tuple[calamine.CalamineSheet, list[tuple[Corner, Corner]]]:
        """With the corners of each merged range."""
        try:
            cells = self._book.get_sheet_by_name(name, load_merged_cells=True)
            return cells, cells.merged_cell_ranges or []
        except calamine.MergedCellsNotSupported:
            return self._book.get_sheet_by_name(name, load_merged_cells=False), _merged_in_ods(self._file, name)


@contextmanager
def open_workbook(origin: Origin) -> Iterator[Workbook]:
    with opened(origin, "workbook") as file:
        yield Workbook(origin.name, file)


def _fill(sheet: Sheet, first: Corner, last: Corner) -> None:
    """A merged cell has its value in every place, unless it is a title with a row to itself."""
    top, left, bottom, right = (at - start for corner in (first, last) for at, start in zip(corner, sheet.start))
    if min(top, left) < 0 or top >= len(sheet.rows) or left >= len(row := sheet.rows[top]):
        return
    if isinstance(row[left], str) and right > left and row.count(None) == len(row) - 1:
        return
    for other in sheet.rows[top : bottom + 1]:
        other[left : right + 1] = [row[left]] * len(other[left : right + 1])


def _merged_in_ods(file: IO[bytes], name: str) -> list[tuple[Corner, Corner]]:
    """The library does not give these, and without them a group's label would be missing from most of its rows."""
    from xml.etree.ElementTree import iterparse
    from zipfile import ZipFile

    def count(element: Any, attribute: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{attribute}", 1))

    merged: list[tuple[Corner, Corner]] = []
    with ZipFile(file) as archive:
        if "content.xml" not in archive.namelist() or b"-spanned" not in archive.read("content.xml"):
            return merged
        row = 0
        for _, element in iterparse(archive.open("content.xml")):
            if element.tag == f"{_ODS_TABLE}table-row":
                column = 0
                for cell in element:
                    last = row + count(cell, "rows-spanned") - 1, column + count(cell, "columns-spanned") - 1
                    merged += [((row, column), last)] if last != (row, column) else []
                    column += count(cell, "columns-repeated")
                row += count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_ODS_TABLE}table":
                if element.get(f"{_ODS_TABLE}name") == name:
                    break
                merged, row = [], 0
    return merged


def plain_cell(cell: Any) -> Any:
    """An error or a truth value as the text that the sheet shows."""
    if isinstance(cell, calamine.CellError):
        return cell.value
    return str(cell).upper() if isinstance(cell, bool) else cell
