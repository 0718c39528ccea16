import random

import pytest
from conftest import SAMPLES, close, process
from fuzz_models import check_where

CARS = SAMPLES / "cars.csv"
ROWS = """y,x,z,g,h,day,ok,month,clock
1.5,0,3,a,a,2020-01-01,True,2020-01,08:00
2.5,1,,b,b,2020-02-01,False,2020-02,09:30
3.1,2,5,a,b,2020-03-01,True,2020-03,12:00
4.7,3,0.3,,a,2020-04-01,False,2020-04,12:30
5.2,,2,b,b,,,2020-10,23:59
"""


@pytest.fixture
def data(table):
    return table(ROWS)


@pytest.mark.parametrize("seed", range(25))
def test_where_gives_the_numbers_of_the_rows_chosen_beforehand(tmp_path, seed):
    check_where(random.Random(seed), tmp_path)


@pytest.mark.parametrize("seed", range(25, 30))
def test_where_does_so_in_small_blocks(tmp_path, tiny_blocks, seed):
    check_where(random.Random(seed), tmp_path)


@pytest.mark.parametrize(
    ("condition", "fates"),
    [  # of each row: kept, turned away, or unknown
        ("x >= 2", "--kk?"),
        ("z + 0.6 != 0.9", "k?k-k"),
        ("x > 0 & log(x) > 0.5", "--kk?"),
        ("x > 2 | z < 3", "-?-kk"),
        ("x > 2 & z < 3", "---k?"),
        ("is.na(x > 2 | z < 3)", "-k---"),
        ("is.na(z) == FALSE", "k-kkk"),
        ('G != "a"', "-k-?k"),
        ('!g %in% c("a", "c")', "-k-kk"),
        ("g == h", "kk-?k"),
        ("TRUE == ok", "k-k-?"),
        ("ok != True", "-k-k?"),
        ('day >= "2020-03-01"', "--kk?"),
        ('month > "2020M3"', "---kk"),
        ('clock <= "12:00"', "kkk--"),
        ("row() != 2", "k-kkk"),
    ],
)
def test_a_row_is_kept_turned_away_or_missing(lse, data, condition, fates):
    report = lse.report("fit", "y ~ 1", data, "--where", condition, "-t", "observations", "-t", "model")
    found = {row["row"]: "?" if row["fitted"] is None else "k" for row in report["observations"]}
    assert "".join(found.get(row, "-") for row in range(1, 6)) == fates
    assert report.row("model")["n_dropped"] == fates.count("?") and "rows_filtered" in report.notes


@pytest.mark.parametrize(
    ("condition", "status", "words"),
    [
        ("x >", 2, "x >[here]"),
        ("g = 1", 2, "write =="),
        ("x => 1", 2, "<= or >="),
        ("x <> 1", 2, "!="),
        ("x > 1 and z > 1", 2, "write &"),
        ("1 < x < 3", 2, "Join two with &"),
        ("g %notin% c(1)", 2, "!(g %in%"),
        ("ok", 2, "ok == TRUE"),
        ("center(x) > 0", 2, "cannot be part"),
        ("g == a", 1, "'g == \"a\"'"),
        ("z != NA", 1, "is.na"),
        ('x == "a"', 1, "x holds numbers"),
        ("g > 1", 1, "g holds labels"),
        ('g > "a"', 1, "no order"),
        ('month < "2020Q2"', 1, "both be months"),
        ('day > "3/1/2020"', 1, "year-month-day"),
        ("day > 2020-03-01", 2, "date in quotes"),
        ("2020 <= day", 2, "date in quotes"),
        ("y > 9", 1, "leaves none of the 5 rows"),
        ('h == "A"', 1, 'No row has h == "A"'),
    ],
)
def test_a_bad_condition_says_what_to_type(lse, data, condition, status, words):
    assert words in lse.error("fit", "y ~ 1", data, "--where", condition, status=status)


def test_a_date_without_quotes_is_refused_wherever_it_is_compared(lse, data):
    assert "date in quotes" in lse.error("fit", "y ~ I(day > 2020-03-01)", data, status=2)
    assert "date in quotes" in lse.error("fit", "y ~ 1", data, "--by", "h", "--where", "day > 2020", status=2)


def test_a_label_that_no_row_has_gets_a_note(lse, data):
    assert "'c'" in lse.report("fit", "y ~ 1", data, "--where", 'g != "c"').notes["unknown_label"]


def test_a_row_that_is_turned_away_may_have_no_logarithm():
    outcome = process("fit", "y ~ log(x)", "--where", "x > 0", "--where", "x < 3", "--get", "n", input=ROWS.encode())
    assert (outcome.returncode, outcome.stdout) == (0, b"2\n")


def test_factor_compares_what_looks_like_numbers_as_labels(lse, table):
    data = table(y=[1, 2, 4, 8], code=["01", "2", "x", "2"])
    assert "factor(code)" in lse.error("fit", "y ~ 1", data, "--where", 'code != "x"')
    for condition in ('factor(code) != "x"', 'factor(code) %in% c("01", "2")'):
        assert lse("fit", "y ~ 1", data, "--where", condition, "--get", "n").out == "3\n"
    assert "cannot be part" in lse.error("fit", "y ~ 1", data, "--where", "factor(code) > 1", status=2)


def test_a_condition_can_be_a_weight(lse, data):
    assert lse("fit", "y ~ 1", data, "--weights", 'g == "a"', "--get", "estimate").out == "2.3\n"


def test_by_crosses_columns_and_says_whose_each_value_is(lse):
    lines = lse("fit", "mpg ~ wt", CARS, "--by", "cyl:am", "--get", "by", "--get", "std_error[wt]").out.split()
    assert lines[:6] == ["4:0", "4:1", "6:0", "6:1", "8:0", "8:1"] and lines[11] == "NA"
    alone = lse.report("fit", "mpg ~ wt", CARS, "--where", "cyl == 4 & am == 1")
    assert float(lines[7]) == close(alone.row("coefficients", "wt")["std_error"])


def kept(lse, data, condition, *options):
    report = lse.report("fit", "y ~ 1", data, "--where", condition, *options, "-t", "observations")
    return [row["row"] for row in report["observations"]]


@pytest.mark.parametrize("options", [(), ("--cluster", "d"), ("--by", "d")])
def test_a_date_is_compared_as_a_date_whatever_else_it_is_used_for(lse, table, options):
    data = table(y=[1, 2, 4, 4, 6, 7], d=["02/01/2024"] * 2 + ["13/01/2024"] * 2 + ["15/01/2024"] * 2)
    assert kept(lse, data, 'd != "2024-01-13"', *options) == [1, 2, 5, 6]
    assert kept(lse, data, 'd > "2024-01-02"', *options) == [3, 4, 5, 6]
    assert kept(lse, data, 'factor(d) != "02/01/2024"', *options) == [3, 4, 5, 6]


def test_a_time_is_compared_with_a_date_in_no_block(lse, table, tiny_blocks):
    data = table(y=range(60), t=[""] * 58 + ["06:00", "07:00"], u=["6h"] * 60, d=["2024-01-01 05:00"] * 60)
    assert kept(lse, data, 't < "07:30" & !is.na(t)') == [59, 60]
    for condition in ('t < "2024-01-01"', "d > t", 'u < "2024-01-01"'):
        assert "without a date" in lse.error("fit", "y ~ 1", data, "--where", condition, "--date-format", "u=%Hh")
    assert "only a time" in lse.error("fit", "y ~ 1", data, "--where", 'd > "06:15"')


def test_a_typed_time_keeps_its_nanoseconds(lse, table):
    data = table(y=[1, 2, 4, 8], t=[f"2024-01-01 05:00:00.000000{step}00" for step in range(1, 5)])
    assert kept(lse, data, 't > "2024-01-01 05:00:00.000000250"') == [3, 4]
    assert kept(lse, data, 't <= "2024-01-01T06:00:00.0000002+01:00"') == [1, 2]


@pytest.mark.parametrize(
    ("last", "options", "label", "turned_away"),
    [
        ("03", (), "2", ["02"]),
        ("03", (), "02", ["02"]),
        ("None", (), "2", ["02"]),
        ("03", ("--labels", "merge"), "01", ["01"]),
        ("1", ("--labels", "merge"), "001", ["01", "1"]),
        ("1", ("--labels", "keep"), "1", ["1"]),
        ("x", (), "1", []),
        ("1 None", (), "1", ["1"]),
    ],
)
def test_a_typed_label_means_just_one_level(lse, table, tiny_blocks, last, options, label, turned_away):
    labels = ["01", "02"] * 30 + last.split()
    data = table(y=[row % 7 for row in range(len(labels))], g=labels)
    expected = [row for row, own in enumerate(labels, 1) if own not in turned_away]
    assert kept(lse, data, f'factor(g) != "{label}"', *options) == expected
