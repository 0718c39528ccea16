"""Sheets: their layout, their cells, and their limits."""

import sys
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from odf import opendocument
from odf import table as ods
from odf import text as ods_text
from reading import read, use_small_blocks

import lse_cli
from lse_cli.errors import InputError

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    use_small_blocks(monkeypatch.setattr)


def workbook(folder, *merged, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(path := folder / "book.xlsx")
    return path


ROWS = [["g", "y", "x"], ["a", 1.5, 10], ["b", 2, 20], ["a", 4, 30]]


def test_a_sheet_is_laid_out_as_text_is(tmp_path):
    rows = [["Trial 7"], [], ROWS[0], [None, "kg", "m"], ROWS[1], ["# wet"], ROWS[2], ROWS[0], [None, " 4", "NA"]]
    found = read(workbook(tmp_path, "B1:D1", notes=[["Read me"]], data=[[None, *row] for row in rows]), "g y x")
    assert found.columns == {"g": ["a", "b", None], "y": [1.5, 2, 4], "x": [10, 20, None]}
    assert "row 4" in found.notes["rows_skipped"] and found.reading.place(2).endswith("sheet 'data', row 9")


@pytest.mark.parametrize(
    ("more", "words", "remedy"),
    [
        ([["c", 5, "#DIV/0!"]], "cell C5: .*#DIV/0!", {"na": "#DIV/0!"}),
        ([["c", 5, date(2024, 1, 2)]], "cell C5: .*2024-01-02", {"skip_footer": 1}),
        ([["c", 5, True]], "cell C5: .*TRUE", {"na": "TRUE"}),
        ([[], ["Total", 7.5, 60]], "row 6: .* --skip-footer 1 ", {"skip_footer": 1}),
        ([[], ["Yearly"], *ROWS], "row 7: .* --skip-footer 5 ", {"skip_footer": 5}),
    ],
)
def test_a_sheet_stops_at_the_cell_or_row_at_fault(tmp_path, more, words, remedy):
    path = workbook(tmp_path, data=ROWS + more)
    with pytest.raises(InputError, match=words):
        read(path, "y x")
    assert list(filter(None, read(path, "y x", **remedy)["x"])) == [10, 20, 30]


def test_the_sheet_must_be_clear(tmp_path):
    path = workbook(tmp_path, first=ROWS, second=ROWS[:2], empty=[])
    for names, options, words in [("y", {}, "all have"), ("z", {}, "none of"), ("y", {"sheet": "third"}, "no sheet")]:
        with pytest.raises(InputError, match=words) as error:
            read(path, names, **options)
        assert all(word in str(error.value) for word in ("'first'", "'second'", "--sheet"))
    assert read(path, "y", sheet="Second")["y"] == [1.5]


def test_a_merged_cell_fills_its_range(tmp_path):
    assert read(workbook(tmp_path, "A2:A3", data=ROWS), "g y")["g"] == ["a", "a", "a"]
    document, sheet = opendocument.OpenDocumentSpreadsheet(), ods.Table(name="data")
    for cells in (["g", "y"], ["a", "1"], [None, "2"]):
        sheet.addElement(row := ods.TableRow())
        for text in cells:
            span = {"numberrowsspanned": 2} if text == "a" else {}
            row.addElement(cell := ods.TableCell(valuetype="string", **span) if text else ods.CoveredTableCell())
            cell.addElement(ods_text.P(text=text or ""))
    document.spreadsheet.addElement(sheet)
    document.save(path := tmp_path / "book.ods")
    assert read(path, "g y").columns == {"g": ["a", "a"], "y": [1, 2]}


def test_times_in_a_sheet_are_days(tmp_path):
    rows = [["t", "d"], [time(6), datetime(1970, 1, 2, 12)], [timedelta(hours=36), "1970-01-04"]]
    assert read(workbook(tmp_path, data=rows), "t d").columns == {"t": [0.25, 1.5], "d": [1.5, 3]}


def test_a_merged_label_of_a_summary_is_still_one(tmp_path):
    with pytest.raises(InputError, match="'Mean' looks like a summary"):
        read(
            workbook(
                tmp_path, "A5:B5", data=[["id", *ROWS[0]], *([7, *row] for row in ROWS[1:]), ["Mean", None, 2, 20]]
            ),
            "y x",
        )


def test_a_sheet_may_have_an_index_and_numbers_for_names(tmp_path):
    assert read(workbook(tmp_path, data=[[None, 2020, 2021], [0, 1.5, 2], [1, 2.5, 7]]), "2021")["2021"] == [2, 7]


def test_a_zero_in_an_unnamed_column_of_a_sheet_is_a_value(tmp_path):
    path = workbook(tmp_path, data=[["y", None, "x"], *[[1, None, 2]] * 200, [1, 0, 2]])
    with pytest.raises(lse_cli.LseError, match="a column without a name"):
        lse_cli.fit("y ~ .", path)


def test_a_workbook_too_large_to_hold_is_refused(tmp_path, monkeypatch):
    book = openpyxl.load_workbook(path := workbook(tmp_path, data=ROWS))
    book["data"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="stray cell"):
        read(path, "y")
    monkeypatch.setattr("lse_cli.data.files.kinds.MOST_WORKBOOK_BYTES", 10)
    with pytest.raises(InputError, match="would unpack past"):
        read(path, "y")


def test_dates_of_which_a_spreadsheet_has_swapped_some_stop(tmp_path):
    """Opened month first, 11/03/2024 becomes a date in November, and 13/03/2024 stays text."""
    rows = [["d"], [date(2024, 11, 3)], [date(2024, 12, 3)], ["13/03/2024"]]
    with pytest.raises(InputError, match=r"cell A4: .* swapped"):
        read(workbook(tmp_path, data=rows), "d")
    assert read(workbook(tmp_path, data=[*rows, [date(2024, 3, 14)]]), "d").reading.size == 4
