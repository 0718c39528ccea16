import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close
from scipy import stats

CARS, PLANTS, TEETH = (SAMPLES / name for name in ("cars.csv", "plants.csv", "teeth.csv"))


def experiment(seed, is_balanced=True):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(2, 5, 3)
    cells = [(i, j) for i in range(a) for j in range(b) for _ in range(c if is_balanced else rng.integers(2, 6))]
    data = pd.DataFrame(cells, columns=["a", "b"])
    return data.assign(y=(rng.normal(size=len(data)) + data.a * data.b).round(4)), (a, b, c)


def rss(y, *blocks):
    x = np.column_stack([np.ones(len(y)), *blocks]).astype(float)
    return ((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum()


def sum_coded(column):
    indicators = pd.get_dummies(column).to_numpy(float)
    return indicators[:, :-1] - indicators[:, -1:]


@pytest.mark.parametrize("seed", range(6))
def test_balanced_effects_and_all_three_types_have_the_closed_forms(lse, table, seed):
    data, (a, b, c) = experiment(seed)
    y = data.y.to_numpy().reshape(a, b, c)
    mu = y.mean()
    alpha, beta = y.mean((1, 2)) - mu, y.mean((0, 2)) - mu
    gamma = y.mean(2) - mu - alpha[:, None] - beta
    squares = [b * c * alpha @ alpha, a * c * beta @ beta, c * (gamma**2).sum(), c * y.var(2).sum(), y.size * y.var()]
    for kind in "123":
        report = lse.report("anova2", "y ~ a * b", table(dict(data)), "--type", kind)
        assert report.column("anova", "sum_sq") == close(squares, 10)
    assert report.column("coefficients", "estimate") == pytest.approx([mu, *alpha, *beta, *gamma.T.ravel()], abs=1e-13)
    assert (report.row("rank")["columns"], report.row("rank")["rank"]) == (1 + a + b + a * b, a * b)
    assert f"{a + b + 1} sum-to-zero constraints" in report.notes["constraints"]


@pytest.mark.parametrize("seed", range(4))
def test_unbalanced_types_are_differences_of_residual_sums(lse, table, seed):
    data, _ = experiment(seed, is_balanced=False)
    y, a, b = data.y.to_numpy(), sum_coded(data.a), sum_coded(data.b)
    ab = (a[:, :, None] * b[:, None]).reshape(len(y), -1)
    full = rss(y, a, b, ab)
    expected = {
        "1": [rss(y) - rss(y, a), rss(y, a) - rss(y, a, b)],
        "2": [rss(y, b) - rss(y, a, b), rss(y, a) - rss(y, a, b)],
        "3": [rss(y, b, ab) - full, rss(y, a, ab) - full],
    }
    path = table(dict(data))
    commands = [
        ["anova2", "y ~ a * b"],
        *(["fit", "y ~ factor(a) * factor(b)", "--coding", coding] for coding in ("treatment", "sum", "none")),
    ]
    for kind, main_effects in expected.items():
        for command in commands:
            report = lse.report(*command, path, "--type", kind, "-t", "anova")
            assert report.column("anova", "sum_sq")[:4] == close([*main_effects, rss(y, a, b) - full, full], 8)


@pytest.mark.parametrize("seed", range(4))
def test_row_order_and_level_names_change_nothing(lse, table, tiny_blocks, seed):
    data, _ = experiment(seed, is_balanced=False)
    renamed = data.sample(frac=1, random_state=seed).assign(
        a=lambda d: d.a.map(dict(enumerate("zebra"))), b=lambda d: 90 - d.b
    )
    for command in (["anova1", "y ~ a"], ["anova2", "y ~ a * b", "--type", "3"], ["anova2", "y ~ a / b"]):
        one, other = (lse.report(*command, table(dict(each))) for each in (data, renamed))
        assert (one["anova"], one["model"], one["residual_summary"]) == (
            other["anova"],
            other["model"],
            other["residual_summary"],
        )


@pytest.mark.parametrize("seed", range(4))
def test_f_is_t_squared_for_two_groups(lse, table, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=7).round(3), rng.normal(1, 3, 11).round(3)
    report = lse.report("anova1", "y ~ g", table(y=[*first, *second], g=[1] * 7 + [2] * 11))
    for row, is_pooled in ((report.row("anova", "g"), True), (report.row("welch"), False)):
        test = stats.ttest_ind(first, second, equal_var=is_pooled)
        assert (row["statistic"], row["p_value"]) == close((test.statistic**2, test.pvalue), 11)


def test_a_huge_offset_costs_no_digits(lse, table):
    y = ["1000000000000." + digit for digit in "435324546"]
    report = lse.report("anova1", "y ~ g", table(y=y, g=list("aaabbbccc")))
    assert report.column("anova", "sum_sq") == [0.06, 0.06, 0.12] and report.row("anova", "g")["statistic"] == 3


def test_brown_forsythe_agrees_with_scipy_for_small_and_large_groups(lse, table, monkeypatch):
    monkeypatch.setattr("lse_cli.exact.quantiles.HELD_VALUES", 24)
    groups = [group.mpg for _, group in pd.read_csv(CARS).groupby("cyl")]
    row = lse.report("anova1", "mpg ~ cyl", CARS, "-t", "equal_variance").row("equal_variance")
    assert (row["statistic"], row["p_value"]) == close(tuple(stats.levene(*groups)))


def test_one_group_per_column_equals_the_long_form(lse, table):
    wide = lse.report("anova1", "~ .", table("b,a\n1,4\n2,7\n5,\n"))
    long = lse.report("anova1", "y ~ group", table(y=[1, 2, 5, 4, 7], group="bbbaa"))
    assert wide == long and not wide.notes


def test_constant_groups_and_a_group_of_one_give_nulls_not_noise(lse, table):
    report = lse.report("anova1", "log(y) ~ g", table(y=[0.1, 0.1, 0.1, 0.7, 0.7, 3], g="aaabbc"), "--compare", "tukey")
    assert report.row("anova", "g")["statistic"] is None and report.row("welch")["statistic"] is None
    assert report.column("groups", "sd") == [0, 0, None] and report.column("comparisons", "p_value") == [None] * 3
    assert {"perfect_fit", "zero_variance"} <= set(report.notes)


def test_the_report_says_to_believe_welch_when_the_tests_disagree(lse, table):
    report = lse.report("anova1", "y ~ g", table(y=[0, 1, -1] * 10 + [-5, 4, 13], g="a" * 30 + "bbb"))
    assert "Believe Welch's" in report.notes["unequal_spreads"]


def test_an_empty_cell_costs_a_degree_of_freedom_and_rules_out_type_3(lse, table):
    data = pd.read_csv(TEETH).query("not (supp == 'VC' and dose == 2)")
    report = lse.report(
        "anova2",
        "len ~ supp * dose",
        table(dict(data)),
        "-t",
        "anova",
        "-t",
        "means",
        "-t",
        "cells",
        "-t",
        "simple_effects",
    )
    assert report.column("anova", "df") == [1, 2, 1, 45, 49] and "VC:2" in report.notes["empty_cells"]
    assert [mean is None for mean in report.column("means", "estimate")] == [False, True, False, False, True]
    assert report.column("simple_effects", "df") == [1, 1, 0, 2, 1]
    assert "--type 2" in lse.error("anova2", "len ~ supp * dose", table(dict(data)), "--type", "3")


def test_labels_that_are_unique_within_a_factor_are_fitted_as_nested(lse, table):
    path = table(y=[1, 3, 4, 6, 10, 12, 20, 22, 27, 29], a="ppppqqqqqq", b=[1, 1, 2, 2, 3, 3, 4, 4, 5, 5])
    assert "a / b" in lse.report("anova2", "y ~ a * b", path).notes["nested"]
    report = lse.report("anova2", "y ~ a / b", path)
    assert report.column("anova", "df") == [1, 3, 5, 9]
    assert report.column("coefficients", "estimate") == [11.75, -8.25, 8.25, -1.5, 1.5, -9, 1, 8]


def test_tukeys_test_of_nonadditivity_has_its_closed_form(lse, table):
    y = np.random.default_rng(0).normal(size=(4, 5)).round(2) + np.outer(range(4), range(5))
    alpha, beta = y.mean(1) - y.mean(), y.mean(0) - y.mean()
    explained = (alpha @ y @ beta) ** 2 / (alpha @ alpha) / (beta @ beta)
    rest = ((y - y.mean() - alpha[:, None] - beta) ** 2).sum() - explained
    report = lse.report("anova2", "y ~ a + b", table(y=y.ravel().round(2), a=np.repeat(range(4), 5), b=[*range(5)] * 4))
    assert report.row("nonadditivity")["statistic"] == close(explained / (rest / 11), 10)


@pytest.mark.parametrize("method", ["tukey", "games-howell"])
def test_all_pairs_agree_with_scipy(lse, method):
    expected = stats.tukey_hsd(
        *(group.mpg for _, group in pd.read_csv(CARS).groupby("cyl")), equal_var=method == "tukey"
    )
    report = lse.report("anova1", "mpg ~ cyl", CARS, "--compare", method)
    pairs = ([1, 2, 2], [0, 0, 1])
    assert report.column("comparisons", "p_value") == close(expected.pvalue[pairs], 5)
    assert report.column("comparisons", "conf_low") == close(expected.confidence_interval().low[pairs], 7)


def test_games_howell_does_not_depend_on_the_unit(lse):
    options = CARS, "--compare", "games-howell", "-t", "comparisons"
    usual = lse.report("anova1", "mpg ~ cyl", *options).column("comparisons", "p_value")
    tiny = lse.report("anova1", "I(mpg / 1e170) ~ cyl", *options).column("comparisons", "p_value")
    assert tiny == close(usual)


def test_holm_steps_down_from_the_smallest_p(lse):
    report = lse.report("anova1", "weight ~ group", PLANTS, "--compare", "holm")
    raw = 2 * stats.t.sf(np.abs(report.column("comparisons", "statistic")), 27)
    assert report.column("comparisons", "p_value") == close([raw[0], 2 * raw[1], 3 * raw[2]])


def test_comparisons_of_margins_equal_those_of_groups_when_the_other_factor_is_idle(lse, table):
    y = [1, 4, 2, 9, 5, 6, 3, 8, 7]
    path = table(y=y + y, a=list("pppqqqrrr") * 2, b="u" * 9 + "v" * 9)
    for method in ("tukey", "dunnett", "games-howell"):
        two = lse.report("anova2", "y ~ a * b", path, "--compare", method)["comparisons"]
        one = lse.report("anova1", "y ~ a", path, "--compare", method)["comparisons"]
        assert [row["estimate"] for row in two] == [*(row["estimate"] for row in one), 0]


def test_planned_contrasts_of_group_means(lse):
    means = pd.read_csv(PLANTS).groupby("group")["weight"].mean()
    report = lse.report(
        "anova1",
        "weight ~ group",
        PLANTS,
        "--estimate",
        "group[trt2] - (group[ctrl] + group[trt1])/2",
        "--test",
        "group[ctrl] = group[trt1] = group[trt2]",
    )
    row = report.row("estimates")
    assert (row["estimate"], row["std_error"]) == close(
        (means @ [-0.5, -0.5, 1], report.row("model")["sigma"] * 0.15**0.5)
    )
    assert report.row("tests")["statistic"] == close(report.row("anova", "group")["statistic"], 15)


@pytest.mark.parametrize(
    ("command", "formula", "words"),
    [
        ("anova1", "len ~ supp + dose", "lse anova2"),
        ("anova2", "len ~ supp", "lse anova1"),
        ("anova1", "len ~ log(dose)", "lse anova"),
        ("anova2", "len ~ supp:dose", "supp * dose"),
    ],
)
def test_a_formula_of_the_wrong_shape_names_what_to_use(lse, command, formula, words):
    assert words in lse.error(command, formula, TEETH, status=2)


def test_a_factor_of_one_level_names_what_to_use(lse, table):
    path = table(y=[1, 2, 3, 5], a="pppp", b="uuvv")
    assert "lse fit 'y ~ 1'" in lse.error("anova1", "y ~ a", path)
    assert "lse anova1 'y ~ b'" in lse.error("anova2", "y ~ a * b", path)


@pytest.mark.parametrize("column", [[1, 2, 3], ["2024-01-01", "2024-01-02", "2024-01-05"]])
def test_a_column_that_counts_or_dates_the_rows_is_no_group(lse, table, column):
    path = table(run=column, a=[1, 5, 2], b=[7, 4, 9])
    assert "'~ . - run'" in lse.error("anova1", "~ .", path)
    assert lse.report("anova1", "~ . - run", path).column("groups", "level") == ["a", "b"]


@pytest.mark.parametrize(("command", "right"), [("anova", "cyl + {}"), ("anova1", "{}"), ("anova2", "cyl + {}")])
def test_a_bare_measurement_is_not_taken_for_groups(lse, command, right):
    message = lse.error(command, f"mpg ~ {right.format('wt')}", CARS)
    assert "center(wt)" in message and "factor(wt)" in message
    assert lse(command, f"mpg ~ {right.format('factor(wt)')}", CARS).status == 0


@pytest.mark.parametrize("kind", "23")
@pytest.mark.parametrize("right", ["cyl + am", "cyl * am", "center(wt) + cyl"])
def test_types_2_and_3_do_not_depend_on_writing_the_intercept(lse, kind, right):
    with_it, without = (lse.report("anova", f"mpg ~ {one} + {right}", CARS, "--type", kind) for one in "10")
    for field in ("df", "sum_sq"):
        assert without.column("anova", field) == close(with_it.column("anova", field), 14)


def test_a_sum_of_squares_between_the_signed_and_unsigned_limits_is_exact(lse, table):
    small = [3, 1, 4, 1, 5, 9, 2, 6, 5]
    large = [1_200_000_000 + value for value in small]
    assert 2**63 < sum(value**2 for value in large) < 2**64
    near, far = (lse.report("anova2", "y ~ a + b", table(y=y, a="pppqqqrrr", b="uvw" * 3)) for y in (small, large))
    assert (far["anova"], far["nonadditivity"]) == (near["anova"], near["nonadditivity"])
