"""The verdict and the advice, on data whose right treatment is known."""

import shlex

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close

import lse_cli

ANSCOMBE_3 = {
    "x": [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5],
    "y": [7.46, 6.77, 12.74, 7.11, 7.81, 8.84, 6.08, 5.39, 8.15, 6.42, 5.73],
}
ANSCOMBE_4 = {"x": [8] * 7 + [19] + [8] * 3, "y": [6.58, 5.76, 7.71, 8.84, 8.47, 7.04, 5.25, 12.5, 5.56, 7.91, 6.89]}
# Box and Cox (1964): cycles to failure of worsted yarn, in a 3³ design.
CYCLES = (
    "674 370 292 338 266 210 170 118 90 1414 1198 634 1022 620 438 443 332 220 "
    "3636 3184 2000 1568 1070 566 1140 884 360"
)
WOOL = dict(zip(["len", "amp", "load"], np.indices((3, 3, 3)).reshape(3, -1))) | {"y": list(map(int, CYCLES.split()))}

_rng = np.random.default_rng(1)
X, Z = _rng.uniform(1, 9, (2, 300)).round(3)
E, COUNTS = _rng.normal(size=300), _rng.poisson(np.array([1, 4, 16]).repeat(100))
GROUP = np.array(list("abc")).repeat(100)


class Checked:
    def __init__(self, formula, columns, **options):
        self.report = lse_cli.blue_check(formula, pd.DataFrame(columns), **options)
        conditions = self.report["conditions"].set_index("condition")
        self.verdict, self.status = self.report.verdict, conditions.status.to_dict()
        self.advice = {name: shlex.split(advice) for name, advice in conditions.advice.dropna().items()}
        self.formulas = {words[2] for words in self.advice.values()} - {formula}


@pytest.mark.parametrize(
    ("formula", "columns", "advised"),
    [
        ("y ~ len + amp + load", WOOL, "log(y) ~ len + amp + load"),
        ("y ~ x", {"y": np.exp(0.4 * X + 0.3 * E), "x": X}, "log(y) ~ x"),
        ("y ~ x", {"y": 1e150 * np.exp(0.4 * X + 0.3 * E), "x": X}, "log(y) ~ x"),
        ("y ~ x", {"y": 1 / (X + 2 + 0.3 * E), "x": X}, "1/y ~ x"),
        ("y ~ x", {"y": np.exp(0.7 * X + 0.3 * E), "x": np.exp(X)}, "log(y) ~ log(x)"),
        ("y ~ g", {"y": COUNTS, "g": GROUP}, "sqrt(y) ~ g"),
        ("y ~ x + z", {"y": 10 + (X - 4) ** 2 + Z + E, "x": X, "z": Z}, "y ~ x + z + I(x^2)"),
        ("y ~ x + z", {"y": X + Z + E - 9, "x": np.exp(X), "z": Z}, "y ~ log(x) + z"),
        ("y ~ x + g", {"y": (X - 5) * (GROUP == "a") + E, "x": X, "g": GROUP}, "y ~ x + g + x:g"),
    ],
)
def test_the_advice_is_the_model_that_made_the_data_and_it_passes(formula, columns, advised):
    found = Checked(formula, columns)
    assert found.report.has_violation and found.formulas == {advised} and "the checks pass" in found.verdict
    assert not Checked(advised, columns).report.has_violation


def test_a_spread_that_follows_a_predictor_is_sent_to_robust_errors():
    found = Checked("y ~ x + z", {"y": 40 + 3 * X + E * Z, "x": X, "z": Z})
    assert not found.formulas and found.advice["constant_variance"][-2:] == ["--se", "hc3"]


def test_a_large_file_is_tried_on_a_sample_but_no_logarithm_is_advised_of_one_negative_row(monkeypatch):
    monkeypatch.setattr("lse_cli.model.blue.trials._TRIAL_ROWS", 140)
    y = np.exp(0.4 * X + 0.3 * E)
    found = Checked("y ~ x", {"y": y, "x": X})
    assert found.formulas == {"log(y) ~ x"} and "on a sample" in found.verdict
    for row in range(4):
        with_negative = Checked("y ~ x", {"y": np.where(np.arange(300) == row, -1, y), "x": X})
        assert all(formula.startswith("y ~") for formula in with_negative.formulas)


def test_a_formula_that_leaves_a_fault_is_not_said_to_pass():
    waves = np.convolve(np.tile(E, 2), 0.8 ** np.arange(21))[20:320]
    found = Checked("y ~ x", {"y": np.exp(0.5 * X + 0.1 * waves), "x": X, "t": np.arange(300)}, order="t")
    assert "still shows correlated errors: try log(y) ~ x" in found.verdict


def test_a_stray_point_is_named_and_the_check_passes_without_it(lse, table):
    report = lse.report("blue-check", "y ~ x", table(ANSCOMBE_3), status=3)
    # car::outlierTest(lm(y3 ~ x3, anscombe))
    assert list(report.row("outliers").values())[:3] == close([3, 1203.539463832, 2.798461849847e-21], 8)
    assert lse(*shlex.split(report.row("conditions", "outliers")["advice"])[1:]).status == 0
    verdict = Checked("y ~ x", ANSCOMBE_3).verdict
    assert verdict.startswith("Row 3 ") and "from 1.236 to 0.003082" in verdict and "not a cure" in verdict


def test_a_row_that_sets_a_slope_is_named_but_not_one_alone_in_its_level():
    assert "Row 8 alone sets a coefficient" in Checked("y ~ x", ANSCOMBE_4).verdict
    assert Checked("y ~ factor(x)", ANSCOMBE_4).status["outliers"] == "not_detected"


def test_a_model_is_not_bent_to_fit_a_slip():
    found = Checked("y ~ x", {"y": X + E - 5, "x": np.where(np.arange(300) == 11, 100 * X, X)})
    assert found.status["outliers"] == found.status["linear_mean"] == "violated"
    assert [words[-1] for words in found.advice.values()] == ["row() != 12"]
    assert "goes away when it is left out" in found.verdict and "(HC3) standard error" in found.verdict


def test_a_fault_that_a_slip_hides_is_not_said_to_be_absent():
    verdict = Checked("y ~ x", {"y": (X - 5) ** 2 / 4 + E + 900 * (np.arange(300) == 5), "x": X}).verdict
    assert "Without it the data show a missed curve" in verdict and verdict.count("a missed curve") == 1


def test_slips_that_hide_each_other_are_counted():
    verdict = Checked("y ~ x", {"y": X + E + 60 * (np.arange(300) % 15 == 0), "x": X}).verdict
    assert "20 rows lie apart" in verdict and "Nothing was found" not in verdict


def test_a_small_p_value_that_fails_the_correction_is_mentioned():
    found = Checked("y ~ len + amp + load", WOOL)
    assert found.status["constant_variance"] == "not_detected" and "a hint of unequal variance" in found.verdict


def test_sound_data_get_no_advice_and_are_told_what_is_assumed():
    found = Checked("y ~ x + z", {"y": 20 + X + Z + E, "x": X, "z": Z})
    assert not found.advice and "Looked for and not found" in found.verdict and "Assumed" in found.verdict


def test_the_plot_marks_the_rows_named_and_shows_the_profile_behind_the_advice(lse, table, tmp_path):
    def drawn(formula, path):
        lse("blue-check", formula, path, "--exit-zero", "--plot", tmp_path / "plot.svg")
        return (tmp_path / "plot.svg").read_text()

    wool, oxygen = drawn("y ~ len + amp + load", table(WOOL)), drawn("time ~ oxy", SAMPLES / "oxygen.csv")
    assert "row 19" in wool and "Box-Cox: λ = -0.06" in wool and "Sampling distributions" not in wool
    assert "row 4" in oxygen and "Box-Cox" not in oxygen


def test_a_curve_that_turns_gets_a_square_though_logarithms_pass_the_checks():
    rng = np.random.default_rng(38)
    x, z = rng.uniform(10, 95, 40), rng.normal(20, 4, 40)
    columns = {"y": 20 + 1.5 * x - 0.01 * x**2 + z + rng.normal(0, 3, 40), "x": x, "z": z}
    assert not Checked("log(y) ~ log(x) + z", columns).report.has_violation
    assert Checked("y ~ x + z", columns).formulas == {"y ~ x + z + I(x^2)"}


def test_a_power_law_gets_logarithms_though_lambda_is_far_from_zero():
    columns = {"y": np.exp(0.25 * X + 0.03 * E), "x": np.exp(0.5 * X)}
    assert lse_cli.blue_check("y ~ x", pd.DataFrame(columns), tables=["box_cox"])["box_cox"].conf_low[0] > 1
    assert Checked("y ~ x", columns).formulas == {"log(y) ~ log(x)"}


def test_no_profile_is_drawn_beside_a_power_that_it_rejects(lse, table, tmp_path):
    path = table({"y": (X + 0.05 * E) ** (-1 / 3), "x": X})  # λ = −3
    report = lse.report("blue-check", "y ~ x", path, "--plot", tmp_path / "plot.svg", status=3)
    assert report.row("conditions", "linear_mean")["advice"] and "Box-Cox" not in (tmp_path / "plot.svg").read_text()


def test_a_row_that_is_ordinary_on_the_advised_scale_is_not_offered_for_leaving_out():
    x, errors = X[:40], np.where(np.arange(40) == X[:40].argmax(), 2.2, E[:40])
    found = Checked("y ~ x", {"y": np.exp(0.2 * x + 0.3 * errors), "x": x})
    assert found.status["outliers"] in ("minor", "violated") and found.formulas == {"log(y) ~ x"}
    assert "no longer stand" in found.verdict and "leaving" not in found.verdict
    assert not any("--where" in words for words in found.advice.values())


def test_a_slope_is_spoken_of_before_the_intercept():
    rng, subject, day = np.random.default_rng(2), np.arange(300) // 10, np.arange(300) % 10
    y = day + rng.normal(0, 3, 30)[subject] + rng.normal(0, 0.6, 30)[subject] * (day - 4.5) + E
    columns = {"y": y, "day": day - 4.5, "subject": subject}
    assert "the standard error of day is understated" in Checked("y ~ day", columns, cluster="subject").verdict


def test_a_term_under_an_interaction_is_not_dropped_to_restore_the_rank(lse, table):
    subject = np.arange(300) // 10
    path = table({"y": X + E, "x": X, "subject": [f"s{each}" for each in subject], "g": GROUP, "h": ["u", "v"] * 150})
    for formula, is_dropped in ("y ~ subject + g*h", False), ("y ~ subject + g + h", True):
        advice = lse.report("blue-check", formula, path, status=3).row("conditions", "full_rank")["advice"]
        again = lse.report(*shlex.split(advice)[1:], "--exit-zero")
        assert again.row("conditions", "full_rank")["status"] == "holds" and ("- g" in advice) == is_dropped


@pytest.mark.parametrize(
    ("right", "mean", "added"),
    [
        ("x + I(row() > 30)", (X - 5) ** 2, "I(x^2)"),
        ("x + I(z > 7 | x > 8)", (X - 5) ** 2, "I(x^2)"),
        ("I(x > 2) + x + z", (X - 5) ** 2, "I(x^2)"),
        ("x + I(x^3) + z", (X - 5) ** 2, "I(x^2)"),
        ("x + exp(x) + z", (X - 5) ** 2, "I(x^2)"),
        ("poly(x, 2) + z", (X - 5) ** 3, "I(x^3)"),
        ("x + I((x - 5) * x/2) + z", (X - 5) ** 3, "I(x^3)"),
        ("I(x/10) + I(x^2) + z", (X - 5) ** 3, "I((x/10)^3)"),
        ("x + z + d", (X - 5) ** 2 + (Z - 5) ** 2, "I(x^2) + I(z^2)"),
    ],
)
def test_the_power_advised_is_the_lowest_that_is_missing_and_never_of_an_indicator(right, mean, added):
    columns = {"y": mean + E - 9, "x": X, "z": Z, "d": np.arange(300) % 2}
    assert Checked(f"y ~ {right}", columns).formulas == {f"y ~ {right} + {added}"}
