"""`lse table`. The figures of the cars are those that R's lm gives for mtcars."""

import csv
import io
import json
import random
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import fuzz
import fuzz_table
import pytest
from conftest import PROGRAM, SAMPLES, process

REPORTS = Path(__file__).with_name("reports")
PLAIN, ROBUST, BY, SINGULAR = (REPORTS / f"0.1.0_{name}.json" for name in ("plain", "robust", "by", "singular"))
ABSORBED = REPORTS / "absorbed.json"
CARS = SAMPLES / "cars.csv"
AWKWARD = "[CO₂] ≥ 5 µg m⁻³ & α_β̂ 50% <b>é</b> $#{}~^\\ Ω"


@pytest.fixture
def grid(lse):
    def read(*arguments):
        outcome = lse("table", *arguments, "-f", "csv")
        assert outcome.status == 0, outcome.err
        return list(csv.reader(io.StringIO(outcome.out)))

    return read


@pytest.fixture
def edited(table):
    def write(change):
        content = json.loads(ABSORBED.read_text())
        change(content)
        return table(json.dumps(content), ".json")

    return write


def labels(rows):
    return [row[0] for row in rows[1:] if row[0]]


def test_a_report_of_the_first_release_opens_and_its_errors_are_not_guessed(grid):
    assert grid(PLAIN) == [
        ["term", "mpg"],
        ["(Intercept)", "37.285"],
        ["", "(1.878)"],
        ["wt", "-5.344"],
        ["", "(0.559)"],
        ["n", "32"],
        ["R²", "0.753"],
        ["Std. errors", "not recorded"],
    ]


def test_a_fresh_report_can_be_piped_in():
    report = process("fit", "mpg ~ wt", CARS, "-f", "json").stdout
    assert b"-5.344" in process("table", input=report).stdout


def test_each_level_of_by_is_a_column(grid):
    rows = grid(BY, "--decimals", "1")
    assert (rows[0], rows[3], rows[5]) == (
        ["term", "mpg: 0", "mpg: 1"],
        ["wt", "-3.8", "-9.1"],
        ["n", "19", "13"],
    )


def test_a_level_that_could_not_be_fitted_does_not_hide_the_rest(lse, grid, table, tmp_path):
    data = table(y=[1, 3, 2, 5, "NA"], x=[1, 2, 3, 4, 5], g="aaaab")
    lse("fit", "y ~ x", data, "--by", "g", "-o", tmp_path / "by.json")
    assert grid(tmp_path / "by.json")[3][:2] == ["x", "1.100"]


def test_absorbed_factors_clusters_and_null_estimates(lse, grid):
    assert grid(PLAIN, ABSORBED, "--keep", "educ|black")[1:] == [
        ["educ", "", "0.081"],
        ["", "", "(0.010)"],
        ["black", "", "—"],
        ["", "", ""],
        ["firm effects", "no", "yes"],
        ["state:year effects", "no", "yes"],
        ["n", "32", "120000"],
        ["R²", "0.753", "0.610"],
        ["Within R²", "", "0.125"],
        ["Std. errors", "not recorded", "clustered"],
        ["", "", "by firm, year"],
    ]
    text = " ".join(lse("table", PLAIN, ABSORBED).out.split())
    assert "In (2), they are clustered by firm (1,500 clusters) and year (10 clusters)." in text
    assert "weighted by w" in text and "age >= 18" in text and "A dash marks" in text


def test_with_only_its_coefficients_a_report_still_shows_what_was_absorbed(lse, grid, edited):
    path = edited(lambda content: content.update(tables={"coefficients": content["tables"]["coefficients"]}))
    assert labels(grid(path))[3:] == ["firm effects", "state:year effects", "Std. errors"]
    assert "-t model" in lse("table", path).err


@pytest.mark.parametrize(
    ("settings", "codes", "expected"),
    [
        ({"se": "classical"}, [], ["classical"]),
        ({"se": "hc1"}, [], ["HC1"]),
        ({"se": "hac", "lags": 3}, [], ["Newey-West", "3 lags"]),
        ({"se": "hac", "lags": 1}, ["tied_times"], ["Driscoll-Kraay", "1 lag"]),
    ],
)
def test_the_kind_of_errors_comes_last(grid, edited, settings, codes, expected):
    path = edited(lambda content: content.update(settings=settings, notes=[{"code": code} for code in codes]))
    assert [row[1] for row in grid(path)[-len(expected) :]] == expected


@pytest.mark.parametrize(("p_value", "stars"), [(0.1, ""), (0.099, "*"), (0.05, "*"), (0.01, "**"), (0, "***")])
def test_stars_mark_p_values_below_their_limits(grid, edited, p_value, stars):
    path = edited(lambda content: content["tables"]["coefficients"][0].update(p_value=p_value))
    assert grid(path, "--stars")[1] == ["educ", "0.081" + stars]


def test_terms_are_kept_dropped_and_renamed(grid):
    assert labels(grid(ROBUST, "--keep", "wt", "--keep", "cyl", "--drop", r"\^|8"))[:-3] == ["wt", "factor(cyl)[6]"]
    rows = grid(ROBUST, "--rename", "factor(cyl)=Cylinders", "--rename", "factor(cyl)[8]=V8", "--rename", "mpg=Miles")
    assert rows[0][1] == "Miles" and labels(rows)[3:5] == ["Cylinders[6]", "V8"]
    rows = grid(ABSORBED, "--rename", "I(age >= 40)=Age = 40+", "--rename", "firm=Firm FE", "--heading", "All")
    assert rows[0][1] == "All" and labels(rows)[1:4] == ["Age = 40+", "black", "Firm FE"]


def test_terms_of_different_reports_with_one_label_share_a_row(grid):
    assert grid(PLAIN, ABSORBED, "--rename", "wt=x", "--rename", "educ=x")[3] == ["x", "-5.344", "0.081"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([PLAIN, "--rename", "wts=Weight"], "Did you mean 'wt'?"),
        ([ROBUST, "--drop", "factor(cyl)"], r"'factor\(cyl\)'"),
        ([ABSORBED, "--decimals", "1"], "educ rounds to zero"),
        ([SINGULAR], "wt also holds the effects"),
    ],
)
def test_what_may_mislead_gets_a_note(lse, arguments, words):
    outcome = lse("table", *arguments)
    assert outcome.status == 0 and words in " ".join(outcome.err.split())


def test_decimal_points_are_in_line_in_the_terminal(lse):
    lines = lse("table", ROBUST, "--stars").out.splitlines()
    assert len({match.end() for line in lines[3:13] if (match := re.search(r"\d\.", line))}) == 1
    assert lines[-1] == "* p < 0.1, ** p < 0.05, *** p < 0.01"


def test_html_holds_the_same_grid_and_no_tag_of_a_label(lse, grid):
    class Cells(HTMLParser):
        def __init__(self):
            super().__init__()
            self.tags, self.texts = set(), []

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, text):
            self.texts.append(text.strip().replace("−", "-"))

    arguments = PLAIN, "--rename", f"wt={AWKWARD}"
    page = Cells()
    page.feed(lse("table", *arguments, "-f", "html").out)
    assert "b" not in page.tags and {cell for row in grid(*arguments)[1:] for cell in row} <= set(page.texts)


def test_latex_has_plain_numbers_and_raised_powers(lse):
    text = lse("table", ROBUST, "-f", "latex", "--decimals", "5").out
    assert "I(wt$^{2}$)" in text and r"\times" not in text and "textasciicircum" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_booktabs_alone(lse, table, tmp_path):
    lse("table", BY, ABSORBED, "--stars", "--rename", f"wt={AWKWARD}", "-o", tmp_path / "paper.tex")
    greek = "αβγδεζηθικλμνξοπρςστυφχψω ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ ≤ ≠ ± °C"
    data = table(y=[1, 2, 4, 7], g=[AWKWARD, greek] * 2)
    lse("anova1", "y ~ g", data, "--compare", "tukey", "-o", tmp_path / "report.tex")
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{paper}\input{report}\end{document}"
    (tmp_path / "main.tex").write_text(document)
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "main"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_a_file_that_is_no_report_of_fit_is_named(lse, table, edited, tmp_path):
    lse("fit", "mpg ~ wt", CARS, "-t", "model", "-o", tmp_path / "bare.json", "--save", tmp_path / "model.json")
    lse("anova1", "mpg ~ cyl", CARS, "-o", tmp_path / "anova.json")
    cases = {
        CARS: "is not a JSON report",
        table("{}"): "is not a JSON report",
        table(""): "is not a JSON report",
        edited(lambda content: content.update(command="\ud800")): "a report of lse \\ud800",
        table(PLAIN.read_bytes()[:200]): "cut short",
        tmp_path / "absent.json": "cannot read",
        tmp_path: "cannot read",
        tmp_path / "bare.json": "lacks its coefficients",
        tmp_path / "anova.json": "a report of lse anova1",
        tmp_path / "model.json": "-o report.json",
        edited(lambda content: content["tables"]["coefficients"][0].update(estimate="1")): "damaged, in its 'estimate'",
    }
    for path, words in cases.items():
        message = lse.error("table", PLAIN, path)
        assert str(path) in message and words in message


def test_a_report_that_a_windows_shell_wrote_opens(grid, table):
    assert grid(table(PLAIN.read_text().encode("utf-16"))) == grid(PLAIN)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--keep", "("], 2, "not a regular expression"),
        (["--keep", "hp"], 1, "The terms are (Intercept) and wt."),
        (["--drop", "."], 1, "leaves no term"),
        (["--rename", "wt"], 2, "OLD=NEW"),
        (["--rename", "wt=(Intercept)"], 2, "two terms"),
        (["--heading", "a", "--heading", "b"], 2, "1 column, and 2 headings"),
        (["-o", "table.json"], 2, "does not write json"),
        (["-o", "table.docx"], 2, ".html"),
    ],
)
def test_options_that_cannot_be_followed_are_refused(lse, arguments, status, words):
    assert words in lse.error("table", PLAIN, *arguments, status=status)


@pytest.mark.parametrize("format", ["table", "latex", "csv"])
def test_it_starts_without_numpy_or_pandas(format):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "table", PLAIN, "-f", format]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "numpy" not in done.stderr and "pandas" not in done.stderr
    assert ("rich.table" in done.stderr) == (format == "table")


def test_damaged_reports_get_a_table_or_a_plain_error(capfd, tmp_path):
    for seed in range(200):
        with capfd.disabled():
            assert fuzz.fault_of(fuzz_table.table(random.Random(seed), tmp_path), tmp_path) is None, seed


def test_one_term_spelt_in_two_ways_has_one_row(lse, tmp_path):
    paths = [tmp_path / "one.json", tmp_path / "other.json"]
    for path, formula in zip(paths, ("mpg ~ wt:I(hp>=100) | cyl:am", "mpg ~ I(hp>=100):wt | am:cyl")):
        assert lse("fit", formula, SAMPLES / "cars.csv", "-o", path).status == 0
    rows = [
        line.split(",") for line in lse("table", *paths, "--rename", "I(hp>=100)=Strong", "-f", "csv").out.splitlines()
    ]
    assert rows[1][0] == "wt:Strong" and rows[1][1] == rows[1][2] and rows[3] == ["cyl:am effects", "yes", "yes"]


def test_only_a_group_with_tied_times_has_driscoll_and_kraays_errors(lse, table, tmp_path):
    rows = range(40)
    path = table(y=[row * 7 % 11 for row in rows], x=rows, g=["a"] * 20 + ["b"] * 20, t=[*range(20), *[*range(10)] * 2])
    lse("fit", "y ~ x", path, "--by", "g", "--se", "hac", "--order", "t", "-o", report := tmp_path / "by.json")
    assert "Newey-West,Driscoll-Kraay" in lse("table", report, "-f", "csv").out
