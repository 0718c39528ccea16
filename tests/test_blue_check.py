import shlex

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, checked, close
from scipy import optimize, stats

import lse_cli

OXYGEN, TEETH, TREES = (SAMPLES / f"{name}.csv" for name in ("oxygen", "teeth", "trees"))


def statuses(report):
    return {row["condition"]: row["status"] for row in report["conditions"]}


@pytest.mark.parametrize(
    ("formula", "options", "condition"),
    [
        ("fanned ~ x + z", [], "constant_variance"),
        ("curved ~ x + z", [], "linear_mean"),
        ("serial ~ x + z", ["--order", "t"], "uncorrelated"),
        ("shared ~ x + z", ["--cluster", "firm"], "uncorrelated"),
        ("sound ~ x + z + I(x + z)", [], "full_rank"),
        ("sound ~ z + x + factor(firm)", ["--coding", "none"], "full_rank"),
    ],
)
def test_each_fault_is_found_alone_and_following_the_advice_ends_in_a_pass(
    lse, faulty, tiny_blocks, formula, options, condition
):
    report = lse.report("blue-check", formula, faulty, *options, status=3)
    assert [name for name, status in statuses(report).items() if status == "violated"] == [condition]
    _, command, *advised = shlex.split(report.row("conditions", condition)["advice"])
    assert lse(command, *advised).status == 0
    expected = "allowed_for" if command == "fit" else "holds" if condition == "full_rank" else "not_detected"
    assert statuses(lse.report("blue-check", *advised))[condition] == expected


def test_correlation_in_time_counts_even_if_it_misstates_only_the_overall_level(lse, faulty):
    report = lse.report("blue-check", "serial ~ x + z", faulty, "--order", "t", status=3)
    assert "the fitted mean is understated" in report.row("conditions", "uncorrelated")["effect"]


def test_the_right_weights_remove_the_violation(lse, faulty):
    assert (
        statuses(lse.report("blue-check", "fanned ~ x + z", faulty, "--weights", "1/x^3"))["constant_variance"]
        == "not_detected"
    )


def test_a_violation_prints_the_report_and_leaves_the_output_file_alone(lse, faulty, tmp_path):
    target = tmp_path / "report.txt"
    outcome = lse("blue-check", "fanned ~ x", faulty, "-o", target)
    assert (
        outcome.status == 3
        and "spread changes from row to row" in outcome.out.replace("\n", " ")
        and not target.exists()
    )
    assert (
        lse("blue-check", "fanned ~ x", faulty, "-o", target, "--exit-zero").status == 0
        and target.read_text() == outcome.out
    )


def test_a_significant_but_slight_drift_is_minor(lse, table):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=40_000).round(3)
    report = lse.report("blue-check", "y ~ x", table(y=(x + rng.normal(size=len(x)) * (1 + 0.15 * x)).round(3), x=x))
    assert statuses(report)["constant_variance"] == "minor"


def test_with_factors_only_the_mean_cannot_curve_or_the_test_is_of_interaction(lse, table):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 3, (2, 200))
    path = table(y=(a * b * 2 + rng.normal(size=200)).round(2), a=np.array(list("pqr"))[a], b=np.array(list("uvw"))[b])
    assert statuses(lse.report("blue-check", "y ~ a * b", path))["linear_mean"] == "holds"
    assert "a:b" in lse.report("blue-check", "y ~ a + b", path, status=3).row("conditions", "linear_mean")["advice"]


@pytest.mark.parametrize(
    ("y", "x", "status"),
    [
        ([1, 3, 5, 7, 9], [1, 2, 3, 4, 5], 0),
        ([1, 4, 2], [1, 2, 3], 0),
        ([1, 4, 2, 8, 5, 7], [2] * 6, 3),
        ([1, 2], [1, 2], 0),
    ],
)
def test_degenerate_data_give_a_sensible_report(lse, table, y, x, status):
    report = lse.report(
        "blue-check", "y ~ x", table(y=y, x=x), *["-t", "conditions", "-t", "rivals", "-t", "identities"], status=status
    )
    assert statuses(report)["constant_variance"] == "untestable" and "low_power" in report.notes
    assert max(report.column("identities", "error")) < 1e-12


def test_koenker_is_that_of_r(lse):
    # lmtest::bptest(lm(len ~ supp * factor(dose), ToothGrowth)): equal leverages cancel.
    found = checked(lse, "len ~ supp * factor(dose)", TEETH).row("conditions", "constant_variance")
    assert [found["statistic"], found["p_value"]] == close([8.152506687072, 0.1480285534802], 10)
    # 24 * summary(lm(rstandard(m)^2 ~ oxy))$r.squared
    found = checked(lse, "time ~ oxy", OXYGEN).row("conditions", "constant_variance")
    assert found["statistic"] == close(0.5319926230638, 10)


def test_reset_is_that_of_r_and_its_p_value_is_doubled_twice(lse):
    # lmtest::resettest(lm(Volume ~ Girth, trees)). Once for heavy tails, and once for the test of lack of fit.
    found = checked(lse, "Volume ~ Girth", TREES).row("conditions", "linear_mean")
    assert found["test"] == "RESET, F"
    assert [found["statistic"], found["p_value"]] == close([9.923411049418, 4 * 0.0005877991963474], 10)


def test_the_robust_reset_is_the_score_test_of_its_matrices(lse, faulty, tiny_blocks):
    data = pd.read_csv(faulty)
    x = np.column_stack([data.x**0, data.x])
    hat = x @ np.linalg.pinv(x)
    e, curves = data.fanned - hat @ data.fanned, (np.eye(400) - hat) @ np.column_stack([data.x**2, data.x**3])
    e = e.to_numpy()
    expected = e @ curves @ np.linalg.solve(curves.T * e**2 / (1 - hat.diagonal()) @ curves, curves.T @ e)
    found = checked(lse, "fanned ~ x", faulty).row("conditions", "linear_mean")
    assert (found["test"], found["statistic"]) == ("RESET", close(expected, 8))


def test_jarque_bera_has_the_exact_moments_of_24_rows(lse):
    skewness, kurtosis = 0.960493250704, 3.857133182775  # in R, of resid(lm(time ~ oxy))
    expected = skewness**2 / (6 * 22 / (25 * 27)) + (kurtosis - 69 / 25) ** 2 / (24 * 24 * 22 * 21 / (25**2 * 27 * 29))
    found = checked(lse, "time ~ oxy", OXYGEN).row("conditions", "normality")
    assert [found["statistic"], found["p_value"]] == close([expected, stats.chi2.sf(expected, 2)], 10)


def test_an_outlier_has_the_figures_of_r(lse, tiny_blocks):
    # car::outlierTest(m), hatvalues(m)[4] and cooks.distance(m)[4]
    report = checked(lse, "time ~ oxy", OXYGEN)
    expected = [4, 3.526192187124, 0.04810908770658, 0.0447179754567, 0.1914989623847]
    assert list(report.row("outliers").values()) == close(expected, 10) and statuses(report)["outliers"] == "minor"


def test_lack_of_fit_is_that_of_r_and_tests_the_mean(lse):
    # anova(lm(len ~ dose, ToothGrowth), lm(len ~ factor(dose), ToothGrowth))
    report = checked(lse, "len ~ dose", TEETH, "-t", "conditions", "-t", "lack_of_fit")
    assert list(report.row("lack_of_fit").values())[:3] == close([11.23190956663, 1, 57], 10)
    found = report.row("conditions", "linear_mean")
    assert (found["status"], found["test"]) == ("violated", "lack of fit")


def test_a_few_repeated_rows_are_not_taken_for_pure_error(lse, faulty, table):
    data = pd.read_csv(faulty)
    repeated = pd.concat([data, data[:8].assign(sound=data.sound[:8] + 0.001)])
    assert statuses(checked(lse, "sound ~ x + z", table(repeated.to_dict("list"))))["linear_mean"] == "not_detected"


def test_box_cox_is_that_of_r(lse):
    # MASS::boxcox(lm(Volume ~ Girth + Height, trees), lambda = seq(0, 1, 1e-5))
    found = checked(lse, "Volume ~ Girth + Height", TREES, "-t", "box_cox").row("box_cox")
    assert list(found.values()) == pytest.approx([0.30658, 0.11764, 0.49217], abs=1e-5)
    assert "no_box_cox" in checked(lse, "log(Volume) ~ Girth", TREES, "-t", "box_cox").notes


def test_box_cox_under_weights_is_the_maximum_of_the_weighted_likelihood(lse):
    data, powers = pd.read_csv(TREES), np.arange(0.1, 0.6, 1e-4)
    y, root = data.Volume.to_numpy()[:, None], np.sqrt(data.Girth.to_numpy())[:, None]
    z = (y**powers - 1) / powers / stats.gmean(y) ** (powers - 1)
    rss = np.linalg.lstsq(np.column_stack([y**0, data.Girth]) * root, z * root)[1]
    found = checked(lse, "Volume ~ Girth", TREES, "--weights", "Girth", "-t", "box_cox").row("box_cox")
    assert found["lambda"] == pytest.approx(powers[rss.argmin()], abs=1e-4)


@pytest.mark.parametrize(("rows", "slope", "noise"), [(60, 60, 0.01), (60, 600, 1), (20_000, 16, 0.1)])
def test_box_cox_is_right_when_the_response_spans_many_powers_of_ten(rows, slope, noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(-0.5, 0.5, rows)
    logs = slope * x + noise * rng.normal(size=rows)

    def deviance(power):
        z = np.expm1(power * (logs - logs.mean())) / power
        return rows * np.log(np.linalg.lstsq(np.column_stack([x**0, x]), z)[1][0])

    best = optimize.minimize_scalar(deviance, bounds=(-0.01, 0.011), options={"xatol": 1e-12})
    cutoff = best.fun + stats.chi2.ppf(0.95, 1)
    low, high = (optimize.brentq(lambda power: deviance(power) - cutoff, best.x, end) for end in (-0.01, 0.01))
    found = lse_cli.blue_check("y ~ x", pd.DataFrame({"y": np.exp(logs), "x": x}), tables=["box_cox"])["box_cox"]
    assert found.iloc[0].tolist() == pytest.approx([best.x, low, high], abs=1e-4 * (high - low))


@pytest.fixture
def panel():
    rng = np.random.default_rng(2)
    t, x = np.arange(360) // 6, rng.integers(0, 40, 360)
    return pd.DataFrame({"y": (x + rng.normal(size=360) + rng.normal(size=60).cumsum()[t]).round(3), "x": x, "t": t})


def test_no_test_depends_on_the_order_of_tied_rows(lse, table, panel, tiny_blocks):
    def statistics(report):
        return [each for each in report.column("conditions", "statistic") if each is not None]

    first, *others = (
        checked(lse, "y ~ x", table(rows.to_dict("list")), "--order", "t", "-t", "conditions")
        for rows in (panel, panel.sort_values(["t", "y"]), panel.sample(frac=1, random_state=0))
    )
    assert statuses(first)["uncorrelated"] == "violated"
    for other in others:
        assert statuses(other) == statuses(first)
        assert statistics(other) == close(statistics(first), 10)


@pytest.mark.parametrize(("lags", "status"), [(0, "violated"), (1, "violated"), (12, "allowed_for")])
def test_too_few_lags_do_not_allow_for_correlation(lse, table, panel, lags, status):
    arguments = "y ~ x", table(panel.to_dict("list")), "--order", "t", "--se", "hac", "--lags", lags
    found = checked(lse, *arguments).row("conditions", "uncorrelated")
    assert found["status"] == status and "--lags" not in (found["advice"] or "")


@pytest.mark.parametrize("scale", ["1e300", "1e-310"])
def test_only_the_ratios_of_a_variance_matter(lse, scale):
    plain, scaled = (
        checked(lse, "time ~ oxy", OXYGEN, "--variance", variance).column("rivals", "variance_ratio")
        for variance in ("oxy^2", f"{scale} * oxy^2")
    )
    assert scaled == close(plain, 9)


@pytest.mark.parametrize(
    ("formula", "values", "is_noted"),
    [
        ("y ~ x", [1, 2, 3] * 40, True),
        ("y ~ x", sorted([10, 20, 30, 40] * 30), True),
        ("y ~ factor(x)", [1, 2, 3] * 40, False),
        ("y ~ x + I(x^2)", [1, 2, 3] * 40, False),
        ("y ~ x", [0, 1] * 60, False),
        ("y ~ x", [0.5, 1, 2] * 40, False),
        ("y ~ x", sorted(list(range(12)) * 10), False),
        ("y ~ x", [1, 2, 3] * 39 + [1, 2, 4], False),
    ],
)
def test_a_slope_of_numbered_levels_is_noted(lse, table, tiny_blocks, formula, values, is_noted):
    result = lse("blue-check", formula, table({"y": np.sin(np.arange(120)), "x": values}), "--exit-zero")
    assert ("write factor(x)" in " ".join(result.out.split())) == is_noted


def test_the_table_words_its_p_values_and_a_large_kurtosis_truly(lse, table):
    path = table({"y": np.sin(np.arange(200)) + 30 * (np.arange(200) == 7), "x": np.arange(200)})
    shown = lse("blue-check", "y ~ x", path, "--exit-zero").out
    assert "corrected within each condition" in shown and "departure noted" in shown and "minor" not in shown


def test_latex_ends_with_the_verdict_unless_one_table_is_asked_for(lse):
    arguments = "blue-check", "Volume ~ Girth", TREES, "-f", "latex"
    assert lse(*arguments).out.splitlines()[-1].startswith("The model misses a curve 0.63 times")
    assert lse(*arguments, "-t", "conditions").out.endswith("\\end{tabular}\n")


def test_a_curve_is_found_though_the_fitted_line_is_flat(lse, table):
    x = np.arange(-10, 11)
    y = x**2 + 9 * (x % 2)
    rss = np.linalg.lstsq(np.vander(x, 3), y)[1][0]
    found = lse.report("blue-check", "y ~ x", table(y=y, x=x), status=3).row("conditions", "linear_mean")
    assert (found["test"], found["statistic"]) == ("square of x, F", close((21 * y.var() - rss) / (rss / 18), 9))
    assert "I(x^2)" in found["advice"]


@pytest.mark.parametrize("right", ["0 + x + z", "I(x > 0) + x + z", "I(x^3) + x + z", "pmax(x, 1.5) + x + z"])
def test_each_predictor_has_its_square_tested(lse, table, right):
    x, z, e = np.random.default_rng(0).normal(size=(3, 200)).round(2)
    path = table(y=(x**2 + 30 * z + e).round(2), x=x, z=z)
    found = checked(lse, f"y ~ {right}", path).row("conditions", "linear_mean")
    assert found["status"] == "violated" and found["test"].startswith("square of x")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["curved ~ x", "--constraint", "x = 0"], "untestable"),
        (["curved ~ offset(x)"], "untestable"),
        (["curved ~ I(x > 3)"], "untestable"),
        (["curved ~ 1"], "holds"),
        (["curved ~ factor(firm) + offset(firm^2)"], "holds"),
    ],
)
def test_the_mean_holds_only_if_each_distinct_row_has_its_own(lse, faulty, arguments, status):
    arguments = arguments[0], faulty, *arguments[1:]
    assert statuses(checked(lse, *arguments))["linear_mean"] == status
    shown = " ".join(lse("blue-check", *arguments).out.split())
    assert ("The mean could not be tested" in shown) == (status == "untestable")


def test_a_model_that_is_fixed_in_full_is_not_said_to_lack_rows(lse, faulty):
    report = checked(lse, "sound ~ x", faulty, "--constraint", "x = 1, (Intercept) = 0")
    assert report.row("conditions", "linear_mean")["effect"] == "the model estimates no coefficient"
