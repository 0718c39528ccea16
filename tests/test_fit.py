import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close

OXYGEN, CARS, PLANTS = (SAMPLES / name for name in ("oxygen.csv", "cars.csv", "plants.csv"))


def test_the_oxygen_example_has_the_textbooks_figures(lse):
    report = lse.report("fit", "time ~ center(oxy)", OXYGEN, "-t", "coefficients", "-t", "moments", "-t", "covariance")
    assert report.column("coefficients", "estimate") == [826.5, pytest.approx(-12.87, abs=0.005)]
    moments = report.row("moments")
    assert (round(moments["sxx"], 2), int(moments["sxy"]), round(moments["r"], 2)) == (783.14, -10077, -0.81)
    assert report.column("covariance", "correlation") == [1, 0, 0, 1]


def test_the_default_report_fits_one_screen(lse):
    lines = lse("fit", "mpg ~ wt + hp", CARS).out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert lines[0].split() == ["mpg", "~", "wt", "+", "hp", "n", "=", "32"]
    assert len({line.index(".", 12) for line in lines[5:8]}) == 1


def test_a_singular_design_says_what_each_coefficient_estimates(lse, table):
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 99, (2, 12)) * 3
    path = table(
        {"y": rng.integers(0, 99, 12), "a": a, "net worth": b, "t-1": (a / 3 - 2.5 * b), "c": rng.integers(0, 9, 12)}
    )
    report = lse.report("fit", "y ~ .", path)
    assert report["aliases"] == [{"term": "t-1", "equals": "0.3333333333333333*a - 2.5*net worth"}]
    estimands = report.column("coefficients", "estimand")
    assert estimands == [None, "a + 0.3333333333333333*`t-1`", "net worth - 2.5*`t-1`", None, None]
    pasted = lse.report("fit", "y ~ .", path, "--estimate", estimands[1], "--estimate", estimands[2])
    assert pasted.column("estimates", "estimate") == close(report.column("coefficients", "estimate")[1:3], 15)
    assert "t-1 = " in report.notes["rank_deficient"]


def test_the_three_codings_describe_the_same_group_means(lse):
    means = pd.read_csv(PLANTS).groupby("group")["weight"].mean().to_numpy()

    def estimates(*options):
        return lse.report("fit", "weight ~ group", PLANTS, *options).column("coefficients", "estimate")

    assert estimates() == close([means[0], *means[1:] - means[0]])
    assert estimates("--reference", "group=trt1") == close([means[1], *means[::2] - means[1]])
    assert estimates("--coding", "sum") == close([means.mean(), *means - means.mean()])
    assert estimates("--coding", "none") == [*map(close, [means[2], *means[:2] - means[2]]), None]


def test_r_squared_is_centred_whenever_the_constant_is_in_the_column_space(lse):
    with_constant, without = (
        lse.report("fit", formula, PLANTS).row("model") for formula in ("weight ~ group", "weight ~ 0 + group")
    )
    assert with_constant.pop("within_r_squared") is without.pop("within_r_squared") is None
    assert without == close(with_constant, 14)
    data = pd.read_csv(OXYGEN)
    uncentred = (data.time @ data.oxy) ** 2 / (data.time @ data.time) / (data.oxy @ data.oxy)
    assert lse.report("fit", "time ~ 0 + oxy", OXYGEN).row("model")["r_squared"] == close(uncentred)


def test_vif_is_the_ratio_of_determinants(lse):
    data = pd.read_csv(CARS)
    r = np.corrcoef([data.wt, data.hp, data.cyl == 6, data.cyl == 8])
    expected = [
        *np.linalg.inv(r).diagonal()[:2],
        np.linalg.det(r[:2, :2]) * np.linalg.det(r[2:, 2:]) / np.linalg.det(r),
    ]
    assert lse.report("fit", "mpg ~ wt + hp + factor(cyl)", CARS, "-t", "vif").column("vif", "vif") == close(expected)


def test_the_condition_number_is_that_of_unit_columns(lse):
    x = np.column_stack([np.ones(32), pd.read_csv(CARS)[["wt", "hp"]]])
    expected = np.linalg.cond(x / np.linalg.norm(x, axis=0))
    assert lse.report("fit", "mpg ~ wt + hp", CARS).row("rank")["condition_number"] == close(expected)


@pytest.mark.parametrize(
    ("y", "code", "sigma", "r_squared"),
    [
        ([3, 5, 7], "perfect_fit", 0, 1),
        ([0.1, 0.1, 0.1], "constant_response", 0, None),
        ([3, 8], "no_residual_df", None, 1),
    ],
)
def test_degenerate_fits_give_nulls_and_say_why(lse, table, y, code, sigma, r_squared):
    report = lse.report("fit", "y ~ x", table(y=y, x=[1, 2, 3][: len(y)]))
    model = report.row("model")
    assert (model["sigma"], model["r_squared"], model["f_statistic"], model["aic"]) == (sigma, r_squared, None, None)
    assert report.column("coefficients", "p_value") == [None, None] and code in report.notes


def test_a_perfect_fit_through_logs_has_no_rounding_noise(lse, table):
    x = np.arange(1.0, 12.0)
    report = lse.report("fit", "log(y) ~ log(x)", table(y=x**3, x=x))
    assert report.column("coefficients", "estimate") == [0, close(3, 15)] and "perfect_fit" in report.notes


def test_columns_that_differ_by_coarse_rounding_are_kept_with_a_note(lse, table):
    rng = np.random.default_rng(0)
    inches = rng.uniform(50, 80, 30).round(3)
    report = lse.report(
        "fit", "y ~ inches + cm", table(y=rng.normal(size=30), inches=inches, cm=(inches * 2.54).round(4))
    )
    assert report.row("rank")["rank"] == 3 and "inches and cm" in report.notes["nearly_singular"]


def test_rows_left_out_are_counted_by_column_and_take_their_levels_with_them(lse, table):
    report = lse.report("fit", "y ~ g", table("y,g,unused\n1,a,\n2,a,\n4,b,\n6,b,\nNA,c,\n,,\n3,,x\n"))
    assert report.column("coefficients", "term") == ["(Intercept)", "g[b]"]
    assert "2 of 6 rows: missing y (1 row) and missing g (1 row)" in report.notes["rows_dropped"]


def test_common_slips_get_a_hint(lse):
    assert "Did you mean 'oxy'?" in lse.error("fit", "time ~ oxyy", OXYGEN)
    assert "lse fit 'time ~ oxy'" in lse.error("fit", OXYGEN, "time ~ oxy", status=2)
    assert "quotes" in lse.error("fit", "time", "~", "oxy", OXYGEN, status=2)
    assert "cannot read" in lse.error("fit", "time ~ oxy", OXYGEN, "absent.csv")
    assert "'trt1'" in lse.error("fit", "weight ~ group", PLANTS, "--reference", "group=trt")


@pytest.mark.parametrize(
    ("arguments", "figures", "distances"),
    [  # R: AIC(m), BIC(m), logLik(m), summary(m)$adj.r.squared; cooks.distance(m)[c(1, 17, 31)]
        (
            ["mpg ~ wt + hp"],
            [156.652338825641, 162.51528243684, -74.3261694128207, 0.814839620978156],
            [0.0158965233040895, 0.423610901623978, 0.272039748707398],
        ),
        (
            ["mpg ~ wt + hp", "--weights", "cyl"],
            [155.231463195808, 161.094406807007, -73.6157315979041, 0.798479731964234],
            [0.0155426229282678, 0.586059435747805, 0.382754275183667],
        ),
        (
            ["mpg ~ 0 + wt + hp"],
            [250.025229625354, 254.422437333753, -122.012614812677, 0.708187676368365],
            [0.00379790952689785, 0.074556653466647, 0.0159119884679336],
        ),
    ],
)
def test_likelihood_and_influence_agree_with_r(lse, arguments, figures, distances):
    report = lse.report("fit", *arguments, SAMPLES / "cars.csv", "-t", "model", "-t", "observations")
    assert [report.row("model")[name] for name in ("aic", "bic", "log_likelihood", "adj_r_squared")] == close(figures)
    assert [report["observations"][row]["cooks_distance"] for row in (0, 16, 30)] == close(distances)


@pytest.mark.parametrize("words", [("TRUE", "FALSE"), ("yes", "no")])
def test_a_response_of_yes_and_no_is_one_and_zero(lse, table, words):
    report = lse.report("fit", "y ~ 1", table(y=[words[0], *[words[1]] * 3]))
    assert report.row("coefficients")["estimate"] == 0.25 and "yes_no" in report.notes
