"""What cells mean: marks, labels, numbers and dates, each decided from the whole column."""

from datetime import date
from fractions import Fraction

import pytest
from reading import read, use_small_blocks

from lse_cli.errors import InputError


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    use_small_blocks(monkeypatch.setattr)


@pytest.fixture
def column(table):
    """Reads some cells as the column x, beside one that counts the rows."""

    def read_cells(cells, role="either", separator="\t", **options):
        path = table(f"row{separator}x\n" + "".join(f"{row}{separator}{cell}\n" for row, cell in enumerate(cells)))
        return read(path, **{role: "x"}, **options)

    return read_cells


def days(*day):
    return (date(*day) - date(1970, 1, 1)).days


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("01", "001"), ("1E2", "10E1"), ("7", "007")])
def test_two_spellings_of_a_number_stop_unless_told_or_beside_a_word(column, pair):
    cells = [pair[0]] * 60 + [pair[1]]
    with pytest.raises(InputError, match="--labels"):
        column(cells, "factors")
    assert column(cells, "factors", labels="keep")["x"] == cells
    assert len(column(cells, "factors", labels="merge").levels["x"]) == 1
    assert column([*cells, "2B3"], "factors")["x"] == [*cells, "2B3"]


def test_a_whole_number_is_one_level_with_or_without_its_fraction(column):
    assert column(["1", "1.0", "2.50"], "factors").levels["x"] == ["1", "2.5"]
    assert column(["1", "1.0", "a"], "factors", labels="keep").levels["x"] == ["1", "a"]


def test_numbered_levels_obey_the_marks_of_the_file(column):
    assert column(["1", "1.000"] * 40 + ["0,5"], "factors", ";").levels["x"] == ["0.5", "1", "1000"]
    with pytest.raises(InputError, match="--thousands"):
        column(["1", "1.000"], "factors", ";")


@pytest.mark.parametrize("mark", ["NaN", "N/A", ".", "..", "-nan"])
def test_a_mark_is_missing_among_numbered_levels_and_a_level_among_words(column, mark):
    assert column([mark] * 90 + ["1", "2"], "factors").levels["x"] == ["1", "2"]
    assert mark in column(["1", mark] * 45 + ["a"], "factors").levels["x"]


def test_none_is_a_level_even_in_a_file_of_its_own(table):
    paths = [table(y=[1, 2], g=["None"] * 2), table(y=[1, 2, 3], g=["Low", "High", "\\N"])]
    assert read(paths, "g").levels == read(paths[::-1], "g").levels == {"g": ["High", "Low", "None"]}


def test_na_adds_to_the_usual_marks_unless_it_is_empty(column):
    assert column(["1", "-999.0", "n/a", "..", "-NaN"], na="-999")["x"] == [1, None, None, None, None]
    assert column(["a", "NA", "-999"], na="-999")["x"] == ["a", None, None]
    assert column(["a", "NA", "?"], na=["", "?"])["x"] == ["a", "NA", None]
    with pytest.raises(InputError, match="may be a code"):
        column(["EU", "NA", "APAC"], na="-999")


def test_the_commonest_spelling_of_all_blocks_names_a_merged_level(column):
    assert column(["north"] * 40 + ["North"] * 41 + ["NORTH."], labels="merge").levels["x"] == ["North"]


def test_the_last_row_may_settle_the_decimal_mark_and_so_may_an_unused_column(column, table):
    assert column(["1.300"] * 90 + ["2,5"])["x"][0] == 1300
    assert column(["1.300"] * 90 + ["2.5"])["x"][0] == Fraction("1.3")
    with pytest.raises(InputError, match="--thousands"):
        column(["1.300"] * 90 + ["902"])
    rows = "x,z\n" + "1.300,1\n" * 90 + '1.200,"2?5"\n'
    for separator in ";\t":
        assert read(table(rows.replace(",", separator).replace("?", ",")), "x")["x"][0] == 1300
    with pytest.raises(InputError, match="--thousands"):  # between commas, "2,5" may be a list
        read(table(rows.replace("?", ",")), "x")


def test_each_file_has_its_own_conventions_and_borrows_those_it_leaves_open(table):
    german, english = table("x\td\n1,5\t13/01/2024\n"), table("x\td\n1.5\t01/13/2024\n")
    unclear = table("x\td\n1.200\t02/01/2024\n")
    assert read([german, english], "x d").columns == {"x": [1.5, 1.5], "d": [days(2024, 1, 13)] * 2}
    assert read([unclear, german], "x d").columns == {"x": [1200, 1.5], "d": [days(2024, 1, 2), days(2024, 1, 13)]}
    with pytest.raises(InputError, match="day or the month"):
        read([german, english, unclear], "d")


def test_brackets_are_a_minus_only_where_nothing_speaks_against_it(column):
    assert column(["1.25"] * 90 + ["(2.50)", "0"])["x"][-2:] == [-2.5, 0]
    assert column(["(1)", "(2)"]).levels["x"] == ["(1)", "(2)"]
    for other in ("-1.25", "1.5"):
        with pytest.raises(InputError, match="negative number or a remark") as error:
            column([other] + ["1.25"] * 90 + ["(2.50)"])
        assert "--na" not in str(error.value)


def test_a_column_has_one_sign_but_zero_needs_none(column):
    found = column(["0"] * 90 + ["€2.50"])
    assert found["x"][-1] == 2.5 and found.reading.signs == {"x": "€"}
    with pytest.raises(InputError, match=r"line 92: .*\$3.* €"):
        column(["€2.50"] * 90 + ["$3"])


def test_yes_and_no_are_numbers_only_where_they_may_be(column):
    found = column(["yes", "No", "", "TRUE"], "numbers", roles={"yes_no": ("x",)})
    assert found["x"] == [1, 0, None, 1] and "yes_no" in found.notes
    with pytest.raises(InputError, match="must hold numbers"):
        column(["yes", "no"], "numbers")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1/15/29", "1/15/69"], {}, [days(2029, 1, 15), days(1969, 1, 15)]),
        (["1/15/68", "1/15/49"], {"first_year": 1950}, [days(1968, 1, 15), days(2049, 1, 15)]),
        (["68 046"], {"first_year": 1950, "date_format": "%y %j"}, [days(1968, 2, 15)]),
        (["06:00"], {"date_format": "%H:%M"}, [0.25]),
        (["06:00", "36:00:00"], {}, [0.25, 1.5]),
        (["2024-01", "2024-10"], {"date_format": "%Y-%W"}, [days(2024, 1, 1), days(2024, 3, 4)]),
        (["2020Q1", "2020Q4"], {"date_format": "x=%YQ%q"}, [days(2020, 1, 1), days(2020, 10, 1)]),
        (["0001-01-01", "1970-01-01 00:00:00.000000864"], {}, [days(1, 1, 1), Fraction(1, 10**11)]),
        (["1.1.1970 0.000000864"], {"date_format": "%d.%m.%Y %S.%f"}, [Fraction(1, 10**11)]),
        (["1969-12-31T23:59:59.136-00:00"], {}, [Fraction(-1, 10**5)]),
        (["1970-01-01 24:00"], {}, [1]),
        (["12:00 AM", "12:00 pm"], {}, [0, 0.5]),
        (["185011", "185722"], {"date_format": "%Y%m%d"}, [185011, 185722]),
    ],
)
def test_dates_are_exact_days(column, cells, options, expected):
    assert column(cells, **options)["x"] == expected


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["1/15/69", "1/15/68"], {}, "line 3: .*--first-year"),
        (["15.01.68"], {"date_format": "%d.%m.%y"}, "--first-year"),
        (["24/03/14", "24/03/15"], {}, "year first or last"),
        (["2024-01-01", "2024-01-02", "06:15"], {}, "line 4: .*only a time"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], {}, "line 4"),
        (["13/01/2024", "14/01/2024", "today"], {"date_format": "%d/%m/%Y"}, "line 4: .*today"),
        (["06:15", "07:15", "25:02"], {}, "line 4"),
        (["01/02/2024"], {"date_format": ["%d/%m/%Y", "%m/%d/%Y"]}, "several patterns"),
        (["01/02/2024"], {"date_format": "z=%d/%m/%Y"}, "no column 'z'"),
    ],
)
def test_doubtful_dates_stop(column, cells, options, words):
    with pytest.raises(InputError, match=words):
        column(cells, **options)


def test_periods_are_labels_in_time_order_or_else_times(column):
    cells = ["Q1 2021", "Q4 2020", "Q2 2020"]
    found = column(cells)
    assert found.levels["x"] == cells[::-1] and "--date-format 'x=Q%q %Y'" in found.notes["periods"]
    first, second, third = column(cells, "numbers", roles={"times": ("x",)})["x"]
    assert first > second > third and not column(["2019-20", "2020-21"]).notes


@pytest.mark.parametrize(
    ("pattern", "text", "first_year", "day"),
    [
        ("%x", "01/02/45", 1900, (1945, 1, 2)),
        ("%y%j", "00061", 1900, (1900, 3, 2)),
        ("%d%b%y", "29Feb00", 1950, (2000, 2, 29)),
        ("%y week %W", "24 week 01", 1900, (1924, 1, 7)),
        ("%d/%m/%y %H%z", "31/12/49 23-0100", 1950, (2050, 1, 1)),
    ],
)
def test_a_pattern_reads_a_short_year_in_the_calendar_of_its_century(column, pattern, text, first_year, day):
    assert column([text], date_format=f"x={pattern}", first_year=first_year)["x"] == [days(*day)]


def test_a_pattern_neither_guesses_a_century_nor_invents_a_leap_day(column):
    with pytest.raises(InputError, match="--first-year"):
        column(["01/02/45"], date_format="%x")
    with pytest.raises(InputError, match="29/02/00"):
        column(["28/02/00", "29/02/00"], date_format="%d/%m/%y", first_year=1900)


@pytest.mark.parametrize("form", ["R$ {}", "US${}", "CHF {}", "{} EUR", "{}円"])
def test_currencies_of_several_letters_are_signs_too(table, form):
    prices = [form.format(price) for price in ("10,50", "1.200,00", "15,25")]
    assert read(table("x;y\n" + "".join(f"{price};1\n" for price in prices)), either="x")["x"] == [10.5, 1200, 15.25]


def test_a_later_file_does_not_lend_a_column_that_the_first_tells_apart(table):
    with pytest.raises(InputError, match="no column 't', only 'T'"):
        read([table(t=[1, 2], T=[20, 25]), table(T=[30])], "t")
