import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES

import lse_cli
from lse_cli.render.numbers import rounded

OXYGEN, CARS = SAMPLES / "oxygen.csv", SAMPLES / "cars.csv"
AWKWARD = [
    "=1+1",
    "[bold]x",
    ":smile:",
    "a|b",
    "50%_x",
    "red\x1b[31m",
    "-2+3",
    "@a",
    "$x$ & {y}\\",
    'two\n"lines"',
    "-",
    "日本",
]


@pytest.fixture
def awkward(table):
    cells = ['"' + label.replace('"', '""') + '"' for label in AWKWARD]
    return table({"y": [at**2 % 11 for at in range(24)], "=g": cells * 2})


def test_labels_come_out_whole_in_json_and_harmless_in_csv(lse, awkward):
    command = "anova1", "y ~ `=g`", awkward, "-t", "groups"
    assert sorted(lse.report(*command).column("groups", "level")) == sorted(AWKWARD)
    expected = {
        "'" + label if label[0] in "=@-" and label != "-" else label.replace("\x1b", "\\x1b") for label in AWKWARD
    }
    for format, separator in (("csv", ","), ("tsv", "\t")):
        assert {
            row["level"] for row in csv.DictReader(io.StringIO(lse(*command, "-f", format).out), delimiter=separator)
        } == expected
    assert lse("fit", "y ~ 1", awkward, "-t", "observations").out.startswith("y,'=g,row,")


@pytest.mark.parametrize(
    ("format", "texts"),
    [
        ("table", ["=1+1", "[bold]x", ":smile:", "a|b", "50%_x", "red\\x1b[31m", 'two\\n"lines"']),
        ("markdown", [r"\[bold\]x", r"\:smile:", r"a\|b", r"50%\_x", r"\$x\$ \& {y}\\"]),
        ("html", ["$x$ &amp; {y}", "two\\n&quot;lines&quot;", "&#26085;&#26412;"]),
        ("latex", ["{[}bold{]}x", r"a\textbar{}b", r"50\%\_x", r"\$x\$ \& \{y\}\textbackslash{}"]),
    ],
)
def test_labels_are_escaped_for_people(lse, awkward, format, texts):
    out = lse("anova1", "y ~ `=g`", awkward, "-f", format).out
    assert all(text in out for text in texts) and "\x1b" not in out


def test_errors_hold_no_control_characters(lse, table):
    assert "\\x1b[2J" in lse.error("fit", "y ~ x", table("y,x\n1,2\n2,\x1b[2J\n3,4\n"))


def test_every_exact_format_gives_the_same_doubles(lse, table):
    rng = np.random.default_rng(0)
    command = (
        "fit",
        "y ~ x",
        table(y=rng.normal(size=1500) * 1e-7, x=[*rng.normal(size=1499), "NA"]),
        "-t",
        "observations",
    )
    residuals = lse.report(*command).column("observations", "residual")
    for format, separator in (("csv", ","), ("tsv", "\t")):
        rows = csv.DictReader(io.StringIO(lse(*command, "-f", format).out), delimiter=separator)
        assert [float(row["residual"]) if row["residual"] else None for row in rows] == residuals
    assert lse(*command, "--get", "residual[3]").out == f"{residuals[2]!r}\n"


def test_get_finds_fields_by_table_and_key(lse):
    command = "fit", "mpg ~ log(wt) + poly(hp, 2)", CARS
    report = lse.report(*command, "--type", "2")
    getters = [
        "estimate[ log( wt ) ]",
        "std_error[poly(hp,2)[2]]",
        "r_squared",
        "anova.p_value[log(wt)]",
        "correlation[log(wt), log(wt)]",
    ]
    expected = [
        report["coefficients"][1]["estimate"],
        report["coefficients"][3]["std_error"],
        report.row("model")["r_squared"],
        report["anova"][0]["p_value"],
        1.0,
    ]
    assert lse(*command, *(word for getter in getters for word in ("--get", getter))).out.split() == list(
        map(repr, expected)
    )
    assert lse("fit", "mpg ~ wt", CARS, "--by", "am", "--get", "n", "--get", "n[1]").out.split() == ["19", "13", "13"]


def test_get_refuses_what_is_undefined_unknown_or_ambiguous(lse, table):
    assert "fits every row exactly" in lse.error("fit", "y ~ x", table(y=[1, 2, 3], x=[1, 2, 3]), "--get", "p_value[x]")
    assert "'oxy'" in lse.error("fit", "time ~ oxy", OXYGEN, "--get", "estimate[ox]")
    assert "r_squared" in lse.error("fit", "time ~ oxy", OXYGEN, "--get", "rsquared", status=2)
    assert "which row" in lse.error("fit", "time ~ oxy", OXYGEN, "--get", "estimate", status=2)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.csv", "term,"),
        ("a.TSV", "term\t"),
        ("a.json", "{"),
        ("a.md", "**"),
        ("a.tex", "%"),
        ("a.html", "<!DOCTYPE"),
        ("a.txt", "time ~"),
    ],
)
def test_the_extension_gives_the_format(lse, tmp_path, name, start):
    assert lse("fit", "time ~ oxy", OXYGEN, "-o", tmp_path / name).out == ""
    assert (tmp_path / name).read_text().startswith(start)


def test_notes_go_to_standard_error_where_the_format_has_no_place(lse, table):
    path = table(y=[1, 2, 4, "NA"], x=[1, 2, 3, 4])
    assert "Left out" in lse("fit", "y ~ x", path, "-f", "csv").err
    outcome = lse("fit", "y ~ x", path, "-f", "json")
    assert not outcome.err and json.loads(outcome.out)["notes"][0]["code"] == "rows_dropped"


@pytest.mark.parametrize(
    ("value", "scale", "text"),
    [
        (1234567.8, None, "1234568"),
        (0.012345, None, "0.01235"),
        (9.99996, None, "10.00"),
        (-1.5e-7, None, "-1.500e-7"),
        (1e12 + 0.4, 0.1, "1000000000000.40"),
    ],
)
def test_rounding_for_people_keeps_the_digits_that_matter(value, scale, text):
    assert rounded(value, 4, scale) == text


def test_a_model_on_standard_output_by_another_name_empties_no_file(lse, tmp_path):
    (report := tmp_path / "report.txt").write_text("kept")
    lse.error("fit", "mpg ~ wt", SAMPLES / "cars.csv", "--save", "/dev/stdout", "-o", report, status=2)
    assert report.read_text() == "kept"


def test_groups_keep_the_part_of_a_caption_that_they_share():
    report = lse_cli.fit("mpg ~ factor(am) + wt", SAMPLES / "cars.csv", by="cyl", means="am", se="hc1", tables="means")
    assert "HC1" in str(report) and "differ by group" in str(report)


def test_a_nul_in_a_label_stays_in_its_cell():
    frame = pd.DataFrame({"y": [1, 2, 4], "x": [1, 2, 3], "id": ["a\0b", "c", "d"]})
    report = lse_cli.fit("y ~ x", frame, tables="observations")
    assert [row["id"] for row in json.loads(report.text("json"))["tables"]["observations"]] == ["a\0b", "c", "d"]
    assert "\0" not in report.text("csv")


def test_an_undefined_value_is_not_blamed_on_an_unrelated_note(lse):
    arguments = "mpg ~ wt", SAMPLES / "cars.csv", "--level", "0.05", "--get", "within_r_squared"
    assert "--level" not in lse.error("fit", *arguments)


def test_markdown_has_the_verdict():
    report = lse_cli.blue_check("time ~ oxy", SAMPLES / "oxygen.csv")
    assert report.report.verdict[:20] in report.text("markdown").splitlines()[-1]
