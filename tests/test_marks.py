"""--na: a mark stands for its number or date in any spelling and any kind of file, and for nothing else."""

from datetime import datetime, timedelta
from fractions import Fraction

import pandas as pd
import pytest
from reading import read, use_small_blocks

from lse_cli.errors import InputError

LONG = 2**53


@pytest.fixture(autouse=True, params=[25, 10**6], ids=["small blocks", "one block"])
def blocks(monkeypatch, request):
    use_small_blocks(monkeypatch.setattr, request.param)


def with_x(cells):
    return "y;x\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("mark", "cells", "values"),
    [
        ("-999", ["12%", "-999%", "-999.0 %"], [12, None, None]),
        ("-999", ["$1.50", "-$999.00", "($999.00)"], [1.5, None, None]),
        ("-999", ["1.50", "(999.00)", "(2.50)"], [1.5, None, -2.5]),
        ("-9999", ["1,200.5", "-9,999", "-9 999"], [1200.5, None, None]),
        ("-9,999", ["0.5", "-9999", "-9.999"], [0.5, None, Fraction("-9.999")]),
        ("99", ["0,5", "99.000", "99", "99,000"], [0.5, 99_000, None, None]),
        ("99.000", ["0,5", "99.000", "99", "99000"], [0.5, None, 99, None]),
        ("-9.999", ["0,5", "-9,999"], [0.5, None]),
        ("-999", ["1 %", "-999,0", "2 %"], [1, None, 2]),
        ("-999", ["0,5", "-999.0", "-999,0"], [0.5, None, None]),
        ("0%", ["5", "0", "0.0%"], [5, 0, None]),
        ("(1)", ["5", "-1", "(1)"], [5, -1, None]),
        ("inf", ["5", "Inf"], [5, None]),
        (LONG + 1, [LONG, LONG + 1], [LONG, None]),
        (LONG, [LONG, LONG + 1, "0.5"], [None, LONG + 1, 0.5]),
        ("1e20", [10**20, 10**20 + 1], [None, 10**20 + 1]),
        ("9999-12-31", ["02/01/1970", "31/12/9999"], [1, None]),
        ("1900-01-01", ["1970-01-02 12:00", "1900-01-01 00:00"], [1.5, None]),
        ("00:00", ["1970-01-01", "1970-01-02"], [0, 1]),
    ],
)
def test_a_mark_is_its_value_in_any_order_of_rows(table, mark, cells, values):
    for step in (1, -1):
        found = read(table(with_x([cell for cell in cells[::step] for _ in range(40)])), "x", na=mark)
        assert found["x"][::40] == values[::step]


def test_a_mark_with_the_only_decimal_comma_is_no_level(table):
    assert read(table(with_x([1, 2, "-999,0", 1])), factors="x", na=-999)["x"] == ["1", "2", None, "1"]


def test_a_cell_that_is_a_mark_under_only_one_decimal_mark_stops(table):
    with pytest.raises(InputError, match="--thousands"):
        read(table(with_x([5, "99.000", 7])), "x", na=99)


@pytest.mark.parametrize("mark", ["9999-12-31", "31/12/9999"])
@pytest.mark.parametrize("kind", ["parquet", "excel"])
def test_a_stored_date_can_be_a_mark(tmp_path, kind, mark):
    frame = pd.DataFrame({"d": pd.Series([datetime(1970, 1, 3), datetime(9999, 12, 31)], dtype="M8[us]")})
    getattr(frame, f"to_{kind}")(path := tmp_path / "dates.xlsx", index=False)
    assert read(path, "d", na=mark)["d"] == [2, None]


def test_a_stored_duration_or_long_number_can_be_a_mark():
    frame = pd.DataFrame({"t": [timedelta(hours=12), timedelta(hours=99)], "k": [LONG + 1, LONG]})
    assert read(frame, "t k", na=["99:00:00", LONG + 1]).columns == {"t": [0.5, None], "k": [None, LONG]}


def test_a_value_label_can_be_a_mark(tmp_path):
    pd.DataFrame({"g": pd.Categorical(["No", "Refused", "Yes"])}).to_stata(path := tmp_path / "g.dta")
    found = read(path, "g", factors="g", na="Refused")
    assert (found["factor(g)"], found["g"]) == (["No", None, "Yes"], [0, None, 2])


def test_a_mark_in_another_spelling_does_not_make_numbers_of_dates(table):
    found = read(table(d=["-999.000", "1970-01-02", "-999.000", "-999.000", "1970-01-04"]), "d", na="-999")
    assert found.reading.dates == ["d"] and found["d"].count(None) == 3
