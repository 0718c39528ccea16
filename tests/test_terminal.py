"""How reports look. The tables are made by hand, so that nothing here depends on a fit."""

import json
import math
import re
from dataclasses import dataclass

import numpy as np
import pytest

from lse_cli.render.formats import render
from lse_cli.render.screen import Screen
from lse_cli.render.sheet import Style
from lse_cli.report import Report, Schema, values_of

INFERENCE = "estimate std_error statistic p_value conf_low conf_high"
TERMINAL = Screen(80, has_colour=True)


@dataclass
class Given:
    """All of a table that a renderer may use."""

    schema: Schema
    data: list
    caption: str = ""

    @property
    def name(self):
        return self.schema.name

    @property
    def fields(self):
        return self.schema.fields

    def chunks(self):
        return [self.data]

    def columns(self):
        return {field: list(values_of(column)) for field, column in zip(self.fields, self.data)}


def made(name, fields, keys, rows):
    schema = Schema(name, name.capitalize(), tuple(fields.split()), tuple(keys.split()))
    return Given(schema, list(zip(*rows)) or [()] * len(schema.fields))


def shown(*tables, format="table", screen=None, **extras):
    report = Report("fit", "y ~ x", list(tables), [], **extras)
    return "".join(render(report, format, Style(), screen or Screen()))


def body(table, **settings):
    """The lines below the table's title."""
    return shown(table, **settings).splitlines()[3:]


def test_a_rule_lies_under_the_headings_and_decimal_points_are_in_line():
    table = made("vif", "term vif p_value", "term", [("a", 1234.5678, 0.5), ("日本", 0.012345, 2e-9), ("c", None, 0.0)])
    assert body(table) == [
        "Term         VIF         p",
        "──────────────────────────",
        "a     1235         0.500",
        "日本     0.01235   2.00e-9",
        "c                 <1e-300",
    ]


def test_an_estimate_and_its_interval_share_their_decimals():
    table = made("means", "level estimate conf_low conf_high", "level", [("a", 10.6051, 8.9772, 12.2331)])
    assert body(table)[2].split() == ["a", "10.605", "8.977", "12.233"]


def test_colour_picks_out_small_p_values_and_violations_on_a_terminal_only():
    tests = made("tests", "hypothesis p_value", "hypothesis", [("a", 0.049), ("b", 0.051)])
    conditions = made(
        "conditions",
        "condition status p_value",
        "condition",
        [("linear_mean", "not_detected", 0.04), ("outliers", "violated", 0.001)],
    )
    coloured = re.findall(r"\x1b\[1;38;5;\d+m(.*?)\x1b\[0m", shown(tests, conditions, screen=TERMINAL))
    assert coloured == ["0.0490", "violated"]
    assert "\x1b" not in shown(tests, conditions)


def test_the_environment_does_not_colour_or_cut_a_pipe(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "20")
    name = "[red]mass [kg] :smile: " * 10 + "end"
    assert body(made("tests", "hypothesis p_value", "hypothesis", [(name, 0.001)]))[2] == f"{name}  0.00100"


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_people_read_words_and_not_codes(format):
    table = made("conditions", "condition status", "condition", [("linear_mean", "not_detected")])
    text = shown(table, format=format)
    assert "Linear mean" in text and "not rejected" in text and "_" not in text


TUKEY = made(
    "comparisons",
    f"factor level other {INFERENCE} at",
    "factor level other at",
    [("Species", "versicolor", "virginica", -0.6520, 0.10296, -6.3327, 8.29e-19, -0.8958, -0.4082, None)] * 2,
)
THREE_FACTORS = made(
    "anova",
    "term df sum_sq mean_sq statistic p_value partial_eta_squared partial_omega_squared",
    "term",
    [
        ("fertiliser", 2, 20020.5, 10010.25, 137.686, 2.46e-12, 0.7153, 0.6981),
        ("fertiliser:irrigation:variety", 12, 321.75, 26.8125, 0.3028, 0.932, 0.0388, 0.0112),
    ],
)


@pytest.mark.parametrize("table", [TUKEY, THREE_FACTORS], ids=["Tukey", "three factors"])
def test_ordinary_tables_stay_in_one_piece_at_80_columns(table):
    lines = body(table, screen=Screen(80))
    assert "" not in lines and max(map(len, lines)) <= 80


@pytest.mark.parametrize("table", [TUKEY, THREE_FACTORS], ids=["Tukey", "three factors"])
@pytest.mark.parametrize("width", [1, 30, 45, 60, 70, 80])
def test_nothing_is_cut_at_any_width(table, width):
    def words(screen):
        return set(re.findall(r"[^\s:─]+", "\n".join(body(table, screen=screen)))) - {"Factor"}

    assert words(Screen(width)) == words(Screen())


def test_keys_come_first_once_for_each_run_and_not_at_all_if_null():
    rows = [("a", "p", 1.0, "b", "x"), ("a", "q", 2.0, "a", "x"), ("a", "p", 3.0, "a", "y")]
    table = made("means", "factor level estimate letters at", "factor level at", rows)
    assert body(table) == [
        "Factor  At  Level  Estimate  Letters",
        "────────────────────────────────────",
        "a       x   p         1.000  b",
        "            q         2.000  a",
        "        y   p         3.000  a",
    ]
    assert "At" not in shown(TUKEY)


def test_cells_leave_out_equal_counts_and_absent_deviations():
    def cells(counts, deviation):
        rows = [(a, b, n, 1.5, deviation) for (a, b), n in zip(["px", "py", "qx", "qy"], counts)]
        lines = body(made("cells", "level_a level_b n mean sd", "level_a level_b", rows))
        return [line.split()[0] for line in lines[2::2]]

    assert cells([1, 1, 1, 1], None) == ["Mean"]
    assert cells([2, 2, 2, 3], 0.5) == ["Mean", "SD", "n"]


def test_dependent_columns_are_summed_up_by_term():
    rows = [
        ("mass [kg]", "0.4536*`mass [lb]`"),
        ("black", " + ".join(f"person[{level} - a]" for level in range(50))),
        *((f"firm[{level}]", f"-2.5e-05*(Intercept) + log(x + 1):plant[{level}]") for level in range(500)),
        *((f"a[{level}]:b[x]", "0") for level in range(3)),
    ]
    assert [re.split(r"  +", line) for line in body(made("aliases", "term equals", "term", rows))[2:]] == [
        ["mass [kg]", "0.4536*`mass [lb]`"],
        ["black", "a combination of person"],
        ["firm (500 columns)", "combinations of (Intercept) and log(x + 1):plant"],
        ["a:b (3 columns)", "0 in every row"],
    ]


def test_a_term_with_many_dependent_columns_takes_few_lines_among_the_coefficients():
    rows = [(f"plant[{level}]", 1.5, f"plant[{level}] + firm[{level}]") for level in range(6)]
    rows += [(f"firm[{level}]", None, None) for level in range(500)]
    lines = body(made("coefficients", "term estimate estimand", "term", rows))
    assert len(lines) == 13 and lines[8] == "firm (500 columns)"
    assert lines[-1] == "plant[0]  itself, mixed with firm; so do 5 more columns of plant"


def test_a_mean_over_all_levels_is_not_taken_for_one_at_the_level_above():
    table = made("means", "factor level at", "factor level at", [("a", "p", "x"), ("a", "p", None)])
    assert body(table)[-1].split() == ["overall", "p"]


def test_a_very_long_table_looks_like_a_short_one():
    short, long, longer = (body(made("vif", "term vif", "term", [("日", 1.5)] * size)) for size in (3, 101, 1001))
    assert long[:5] == longer[:5] == short


def test_a_block_trial_fits_one_screen():
    anova = made("anova", "term df", "term", [(term, 1) for term in ("block", "variety", "Residuals", "Total")])
    levels = [("block", level) for level in "123"] + [("variety", level) for level in "ABCDEF"]
    means = made("means", "factor level at letters", "factor level at", [(*level, None, "a") for level in levels])
    assert len(shown(anova, means, screen=TERMINAL, preamble=["Factors: block, variety"]).splitlines()) <= 24


def test_an_empty_table_says_so():
    assert body(made("outliers", "row leverage", "row", [])) == ["none"]
    assert body(made("lack_of_fit", "statistic p_value", "", [(None, None)])) == ["undefined"]


def test_the_preamble_is_for_people_and_the_settings_for_programs():
    extras = {"preamble": ["Factors: a"], "settings": {"cluster": ["firm", 'a"b'], "lags": None, "level": 0.9}}
    assert shown(**extras) == "y ~ x\nFactors: a\n"
    content = json.loads(shown(format="json", **extras))
    assert list(content) == ["command", "formula", "tables", "notes", "settings"]
    assert content["settings"] == extras["settings"]
    assert "settings" not in shown(format="json")


@pytest.mark.parametrize("make", [list, np.array, lambda values: np.array(values * 400)])
def test_json_never_holds_infinity_or_nan(make):
    table = Given(Schema("vif", "", ("vif",)), [make([math.inf, -math.inf, math.nan])])
    content = json.loads(shown(table, format="json", settings={"level": math.nan}), parse_constant=pytest.fail)
    assert {row["vif"] for row in content["tables"]["vif"]} == {None}
