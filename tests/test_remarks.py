"""Remarks and second tables mean the same in text and in a sheet, and a footer is never cut off inside a cell."""

import csv
import io
import random
import re

import openpyxl
import pytest
from reading import read, use_small_blocks

from lse_cli.errors import InputError

HEADER, ROWS = ["y", "x", "z"], [[row % 7, row, 1] for row in range(30)]


@pytest.fixture(autouse=True, params=[25, 10**6], ids=["small blocks", "one block"])
def blocks(monkeypatch, request):
    use_small_blocks(monkeypatch.setattr, request.param)


def as_text(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


@pytest.fixture(params=["text", "padded text", "sheet"])
def saved(request, table):
    def save(rows):
        if request.param == "text":
            return table(as_text(rows))
        if request.param == "padded text":
            return table(as_text(row + [""] * (len(rows[0]) - len(row)) for row in rows))
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path := table("", suffix=".xlsx"))
        return path

    return save


@pytest.mark.parametrize(
    "between", [[["#"]], [["# note"]], [["# wet, then dry"]], [["# note", "more"]], [["#"], HEADER], [["# b"], HEADER]]
)
def test_a_remark_is_skipped_however_it_was_saved(saved, between):
    for names in ("y x z", "x"):
        found = read(saved([HEADER, *ROWS, *between, *ROWS]), names)
        assert found["x"] == [*range(30)] * 2 and "rows_skipped" in found.notes


@pytest.mark.parametrize("row", [["# 5", 7, 1], ["# 5", 7, ""], ["#", 7, ""], ["# 5", "", 1], ["# 5", 7, 1, "", ""]])
def test_a_row_with_data_is_no_remark(saved, row):
    assert read(saved([HEADER, *ROWS, row, *ROWS]), "x z").reading.size == 61


def test_a_short_row_holds_data_under_fill(table):
    assert read(table(as_text([HEADER, *ROWS, ["# 5", 7], ["# wet"]])), "x", fill=True)["x"] == [*range(30), 7]


def test_a_label_on_its_own_in_a_whole_row_is_data(table):
    assert read(table("g,y\na,1\n# 5,\nb,2\n"), "g")["g"] == ["a", "# 5", "b"]


@pytest.mark.parametrize("between", [[[]], [["Part 2"]], [["# note"], [], ["#"]]])
def test_a_second_table_stops_with_the_footer_to_skip(saved, between):
    with pytest.raises(InputError, match="second table") as error:
        read(path := saved([HEADER, *ROWS, *between, HEADER, *ROWS]), "y x")
    assert read(path, "y x", skip_footer=re.search(r"footer (\d+)", str(error.value))[1]).reading.size == 30


@pytest.mark.parametrize("seed", range(6))
def test_skip_footer_leaves_whole_rows_or_stops(table, seed):
    rng = random.Random(seed)
    notes = [rng.choice(["ok", "a\nb", "a\n", "a\n\n7,8,c", 'a\n"b"\nc']) for _ in range(25)]
    path = table(as_text([["y", "x", "note"], *([row % 7, row, note] for row, note in enumerate(notes))]))
    lines = [sum(bool(line.strip('"')) for line in f"1,{note}".split("\n")) for note in notes]
    whole = {sum(lines[kept:]): kept for kept in range(26)}  # the rows left by each count of lines that ends a row
    for count in range(7):
        if count not in whole:
            with pytest.raises(InputError, match="cuts into") as error:
                read(path, "x note", skip_footer=count, quotes="double")
            count = int(re.search(r"footer (\d+)", str(error.value))[1])
        assert read(path, "x note", skip_footer=count, quotes="double")["note"] == [
            note.strip() for note in notes[: whole[count]]
        ]
