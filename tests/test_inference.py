import json
import random

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close
from scipy import linalg, stats

CARS, FIRMS, PLANTS = SAMPLES / "cars.csv", SAMPLES / "firms.csv", SAMPLES / "plants.csv"


def panel(seed, rows=90):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["y", "x", "z", "known"])
    data = data.assign(w=rng.uniform(0.2, 3, rows), firm=rng.integers(0, 12, rows), t=rng.permutation(rows))
    return data.assign(g=np.resize(list("abc"), rows), site=np.resize(["east", "west"], rows)).round(3)


class Textbook:
    """Dense matrices, as in any course: β = β₀ + Nθ, weights by √w, and the sandwich in full."""

    def __init__(self, data, is_weighted, se, is_constrained):
        root = np.sqrt(data.w.to_numpy()) if is_weighted else np.ones(len(data))
        x = np.column_stack([np.ones(len(data)), data.x, data.z, data.g == "b", data.g == "c"]) * root[:, None]
        constraint = np.array([[0, 1, 2, 0, 0]])
        free = linalg.null_space(constraint) if is_constrained else np.eye(5)
        start = np.linalg.pinv(constraint)[:, 0] * 0.5 * is_constrained
        y, reduced = (data.y - data.known).to_numpy() * root - x @ start, x @ free
        weights_on_y = np.linalg.pinv(reduced)
        e, self.leverage = y - reduced @ weights_on_y @ y, np.diag(reduced @ weights_on_y)
        n, k = reduced.shape
        self.df, self.estimates, self.residuals = n - k, start + free @ weights_on_y @ y, e / root
        firms, lags = data.firm.nunique(), int(4 * (n / 100) ** (2 / 9))
        place = data.t.rank().to_numpy()
        omega = {
            "classical": np.eye(n) * (e @ e) / (n - k),
            "hc0": np.diag(e**2),
            "hc1": np.diag(e**2) * n / (n - k),
            "hc2": np.diag(e**2 / (1 - self.leverage)),
            "hc3": np.diag((e / (1 - self.leverage)) ** 2),
            "cluster": np.outer(e, e)
            * np.equal.outer(*[data.firm.to_numpy()] * 2)
            * firms
            / (firms - 1)
            * (n - 1)
            / (n - k),
            "hac": np.outer(e, e) * np.maximum(0, 1 - abs(place - place[:, None]) / (lags + 1)) * n / (n - k),
        }[se]
        self.df = firms - 1 if se == "cluster" else self.df
        self.covariance = free @ weights_on_y @ omega @ weights_on_y.T @ free.T

    def wald(self, rows, values):
        rows = np.array(rows)
        gap = rows @ self.estimates - values
        statistic = gap @ np.linalg.solve(rows @ self.covariance @ rows.T, gap) / len(rows)
        return statistic, stats.f.sf(statistic, len(rows), self.df)


@pytest.mark.parametrize("seed", range(42))
def test_combinations_of_options_agree_with_dense_matrices(lse, table, tiny_blocks, seed):
    rng, data = random.Random(seed), panel(seed)
    se = ["classical", "hc0", "hc1", "hc2", "hc3", "cluster", "hac"][seed % 7]
    is_weighted, is_constrained, is_grouped = (rng.random() < 0.5 for _ in range(3))
    options = ["--se", se, *{"cluster": ["--cluster", "firm"], "hac": ["--order", "t"]}.get(se, [])]
    options += (
        ["--weights", "w"] * is_weighted
        + ["--constraint", "x + 2*z = 0.5"] * is_constrained
        + ["--by", "site"] * is_grouped
    )
    options += ["--estimate", "2*x - g[c] + 1", "--test", "x = 0.1, g[b] = g[c]"]
    options += [] if is_constrained else ["--against", "y ~ x + offset(known + z)", "-t", "anova"]
    options += [
        word for name in ("coefficients", "covariance", "estimates", "tests", "observations") for word in ("-t", name)
    ]
    report = lse.report("fit", "y ~ x + z + g + offset(known)", table(dict(data)), *options)

    for site, rows in data.groupby("site") if is_grouped else [(None, data)]:
        book = Textbook(rows, is_weighted, se, is_constrained)

        def column(name, field, site=site):
            return [row[field] for row in report[name] if row.get("by") == site]

        assert column("coefficients", "estimate") == close(book.estimates, 9)
        margins = stats.t.ppf(0.975, book.df) * np.sqrt(book.covariance.diagonal())
        assert column("coefficients", "conf_high") == close(book.estimates + margins, 9)
        assert column("covariance", "covariance") == pytest.approx(book.covariance.ravel(), abs=1e-13)
        contrast = np.array([0, 2, 0, 0, -1])
        assert column("estimates", "estimate") == close([contrast @ book.estimates + 1], 9)
        assert column("estimates", "std_error") == close([np.sqrt(contrast @ book.covariance @ contrast)], 9)
        tests = list(zip(column("tests", "statistic"), column("tests", "p_value")))
        assert tests[0] == close(book.wald([[0, 1, 0, 0, 0], [0, 0, 0, 1, -1]], [0.1, 0]), 9)
        if not is_constrained:
            assert tests[1] == close(book.wald(np.eye(5)[2:], [1, 0, 0]), 9)
            assert column("anova", "statistic")[:3] == close(
                [book.wald(np.eye(5)[at], 0)[0] for at in ([1], [2], [3, 4])], 9
            )
        assert column("observations", "residual") == close(book.residuals, 8)
        assert column("observations", "leverage") == close(book.leverage, 9)


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "y ~ poly(x, 2) + g", "--type", "3", "--cluster", "firm"],
        ["fit", "y ~ I(center(x)^2) + z", "-t", "vif", "-t", "moments", "-t", "residual_summary"],
        ["anova1", "y ~ g", "--compare", "tukey"],
        ["anova1", "~ x + z"],
        ["anova2", "y ~ g + firm", "-t", "anova", "-t", "cells", "-t", "means"],
        ["blue-check", "y ~ x", "--exit-zero", "-t", "rivals"],
    ],
)
def test_by_gives_the_numbers_of_separate_runs(lse, table, command):
    data = panel(0)
    together = lse.report(*command, table(dict(data)), "--by", "site")
    for site, rows in data.groupby("site"):
        alone = lse.report(*command, table(dict(rows)))
        assert {name: [{"by": site} | row for row in rows] for name, rows in alone.items()} == {
            name: [row for row in rows if row["by"] == site] for name, rows in together.items()
        }


def test_a_group_that_cannot_be_fitted_gets_nulls_and_the_others_go_on(lse, table):
    path = table(y=[1, 2, 4, 7, 3, 5, "NA", 9], g="aabbaaab", site=[*"eeeeww", "north", ""])
    report = lse.report("fit", "y ~ g", path, "--by", "site")
    assert [(row["by"], row["estimate"]) for row in report["coefficients"]] == [
        ("e", 1.5), ("e", 4), ("north", None), ("north", None), ("w", None), ("w", None)
    ]  # fmt: skip
    assert "only one level" in report.notes["not_fitted"] and "no site" in report.notes["rows_dropped"]


def test_only_estimable_functions_are_answered(lse):
    singular = "fit", "weight ~ group", PLANTS, "--coding", "none"
    assert lse.report(*singular, "--estimate", "group[trt1] - group[ctrl]").row("estimates")["estimate"] == close(
        4.661 - 5.032
    )
    assert "group[ctrl] - group[trt2]" in lse.error(*singular, "--estimate", "group[ctrl]")
    assert "not estimable" in lse.error(*singular, "--test", "group[trt2] = 0")


def test_a_constraint_that_only_identifies_gives_sum_coding(lse):
    constraint = "--coding", "none", "--constraint", "group[ctrl] + group[trt1] + group[trt2] = 0"
    constrained, coded = (
        lse.report("fit", "weight ~ group", PLANTS, "--type", "2", *options)
        for options in (constraint, ("--coding", "sum"))
    )
    assert all(constrained[name] == coded[name] for name in ("coefficients", "model", "anova"))


def test_constraints_can_fix_every_coefficient(lse, table):
    report = lse.report(
        "fit", "y ~ x", table(y=[1, 2, 5], x=[1, 2, 3]), "--constraint", "x = 1, (Intercept) = 0", "--se", "hc3"
    )
    model = report.row("model")
    assert (model["rss"], model["df_residual"], model["f_statistic"]) == (4, 3, None)
    assert report.column("coefficients", "std_error") == [0, 0]


def test_a_group_near_zero_keeps_its_robust_error_beside_a_huge_one(lse, table):
    tiny, huge = np.array([1.2, 1.5, 1.1, 1.9]), np.array([4e6, 9e6, 1e6, 2e6])
    path = table(y=[*(f"{value}e-9" for value in tiny), *huge, 5, 5], g="aaaabbbbcc")
    errors = lse.report("fit", "y ~ 0 + g", path, "--se", "hc0").column("coefficients", "std_error")
    assert errors == close([tiny.std() / 2e9, huge.std() / 2, 0])


def test_too_few_clusters_are_said_and_void_a_test_of_more_coefficients(lse):
    report = lse.report("fit", "mpg ~ wt + hp + am", CARS, "--cluster", "cyl")
    assert report.row("model")["f_statistic"] is None and {"few_clusters", "singular_covariance"} <= set(report.notes)


def test_a_far_outlier_in_x_keeps_its_digits_in_the_diagnostics(lse, table):
    x, y = np.array([1, 2, 3, 4, 5, 1e7]), np.array([2, 1, 4, 3, 6, 9.0])
    line, rss = np.polyfit(x[:-1], y[:-1], 1, full=True)[:2]
    expected = (y[-1] - np.polyval(line, x[-1])) / np.sqrt(rss[0] / 3 * (1 + 1 / 5 + (x[-1] - 3) ** 2 / 10))
    report = lse.report("fit", "y ~ x", table(y=y, x=x), "-t", "observations")
    assert report["observations"][-1]["student_residual"] == close(expected, 10)


def test_a_gross_outlier_in_y_keeps_its_studentized_residual(lse, table):
    def last(y):
        return lse.report("fit", "y ~ 1", table(y=y), "-t", "observations")["observations"][-1]["student_residual"]

    assert last([-1, 0, 1, 999_999_999]) == close(999_999_999 / (4 / 3) ** 0.5, 14)
    assert last([1, 1, 1, 999_999_999]) is None


def test_observations_show_the_input_as_typed_and_every_row(lse, table):
    first, second = table('y,x,row,note\n1.50,1,a,"p, q"\n\nNA,2,b,\n3,3,c,=1+1\n'), table("x,y,extra\n5,4.0,z\n")
    lines = lse("fit", "y ~ x", first, second, "-t", "observations").out.splitlines()
    assert lines[0].startswith("y,x,row_input,note,extra,row,fitted,")
    starts = ['1.50,1,a,"p, q",,1,1.58', "NA,2,b,,,2,,,,,,", "3,3,c,'=1+1,,3,2.83", "4.0,5,,,z,4,4.08"]
    assert all(line.startswith(start) for line, start in zip(lines[1:], starts, strict=True))


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--constraint wt=1 --constraint 2*wt=3", 1, "contradict"),
        ("--test wt=1,wt=2", 1, "contradicts"),
        ("--against mpg~am", 1, "not nested"),
        ("--against hp~wt", 2, "same response"),
        ("--test wt*hp=0", 2, "linear"),
        ("--estimate wtt", 1, "'wt'"),
        ("--estimate 3", 2, "no coefficient"),
        ("--weights wt-3", 1, "line 2"),
        ("--weights scale(wt)", 2, "scale"),
        ("--se hc3 --cluster cyl", 2, "--cluster"),
        ("--se cluster", 2, "--cluster"),
        ("--se hac", 2, "--order"),
        ("--order am", 2, "--se hac"),
        ("--lags 2", 2, "--se hac"),
        ("--coding sum --reference cyl=4", 2, "baseline"),
        ("--by am --save model.json", 2, "--by"),
        ("--by wt", 2, "in the model"),
        ("--constraint wt=1 -t anova", 2, "restricts"),
        ("-t estimates", 2, "--estimate"),
        ("-t model -t rank -f csv", 2, "one table"),
        ("--level nan", 2, "between 0 and 1"),
    ],
)
def test_questions_without_a_meaning_are_refused(lse, options, status, words):
    assert words in lse.error("fit", "mpg ~ wt + hp", CARS, *options.split(), status=status)


def test_the_delta_method_agrees_with_car(lse):
    """R: car::deltaMethod(lm(mpg ~ wt + hp), text), then its SE with vcov. = vcovHC(m, "HC3")."""
    expected = {
        "wt/hp": (122.04819227445, 50.096883671747, 52.4397345765291),
        "wt/(1-hp)": (-3.75841482735807, 0.635398608164495, 0.762391659975514),
        "exp(wt)-1": (-0.979304329235688, 0.0130948440811873, 0.0159050172423072),
        "sqrt(wt*hp)": (0.351012977800277, 0.037762993855533, 0.0459149407498444),
        "wt^2*log(-hp)": (-51.8666896882557, 20.0012065552744, 23.0862316573364),
        "(-wt)^hp": (0.957852854232065, 0.00923978439212326, 0.0105782906112394),
    }
    arguments = "fit", "mpg ~ wt + hp", CARS, *(f"--estimate={text}" for text in expected)
    classical, robust = lse.report(*arguments), lse.report(*arguments, "--se", "hc3")
    for text, figures in expected.items():
        row = classical.row("estimates", text)
        assert (row["estimate"], row["std_error"], robust.row("estimates", text)["std_error"]) == close(figures)
    assert "delta_method" in classical.notes


def test_a_small_percentage_effect_keeps_its_digits(lse):
    report = lse.report("fit", "mpg ~ wt", CARS, "--estimate", "exp(wt/1e12) - 1")
    slope = report.row("coefficients", "wt")["estimate"]
    assert report.column("estimates", "estimate") == close([np.expm1(slope / 1e12)])
    assert "no value" in lse.error("fit", "mpg ~ wt", CARS, "--estimate", "exp(1000 * wt)")


def test_a_curved_function_needs_estimable_arguments_and_a_slope(lse):
    arguments = "fit", "weight ~ group", PLANTS, "--coding", "none", "--estimate"
    assert lse(*arguments, "exp(group[trt1] - group[ctrl])").status == 0
    for text in ("group[trt2]^2", "cos(group[trt2])", "group[ctrl] / group[trt1]"):
        assert "not estimable" in lse.error(*arguments, text)
    assert "no value" in lse.error("fit", "mpg ~ wt", CARS, "--estimate", "log(wt)")


@pytest.mark.parametrize(
    ("lags", "used", "expected"),
    [  # R: sandwich::NeweyWest(m, lag = L, prewhite = FALSE, adjust = TRUE)
        (["--lags", "0"], 0, [4.90420007523953, 0.0326560228980761, 0.0933127259098699]),
        ([], 2, [5.13433542753588, 0.0364499024348767, 0.105316718921837]),
        (["--lags", "5"], 5, [3.91121135621486, 0.0287985475129196, 0.0851819488158424]),
    ],
)
def test_newey_west_agrees_with_sandwich_and_the_settings_give_its_lags(lse, lags, used, expected):
    arguments = "fit", "invest ~ value + capital", FIRMS, "--se=hac", "--order=year", *lags, "-f", "json"
    report = json.loads(lse(*arguments, "--where", 'firm == "IBM"').out)
    assert [row["std_error"] for row in report["tables"]["coefficients"]] == close(expected)
    assert report["settings"]["lags"] == json.loads(lse(*arguments, "--by", "firm").out)["settings"]["lags"] == used


@pytest.mark.parametrize(
    ("clusters", "expected"),
    [  # R: vcovCL(m, type = "HC0", cadjust = FALSE, fix = TRUE) * G/(G - 1) * 31/29, for the fewest clusters G
        (["cyl:am"], [2.97132247351862, 0.899881488809556, 0.00671719366827715]),
        (["cyl", "am"], [3.12900111080169, 0.763875180394464, 0.00306943355296333]),
        (["cyl", "am", "hp"], [3.13486531048659, 0.769262778220874, 0.00304172007543764]),
    ],
)
def test_crossed_and_multiway_clusters_agree_with_sandwich(lse, clusters, expected):
    report = lse.report("fit", "mpg ~ wt + hp", CARS, *(f"--cluster={name}" for name in clusters))
    assert report.column("coefficients", "std_error") == close(expected, 10)
