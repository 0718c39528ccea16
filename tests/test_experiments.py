"""Error strata, --stack and the other tables of experiments. Figures are from R 4, by the calls beside them."""

import shlex
from itertools import product

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close
from scipy import stats

import lse_cli

CARS, OATS, TEETH = (SAMPLES / f"{name}.csv" for name in ("cars", "oats", "teeth"))
SPLIT_PLOT = "yield ~ variety * nitrogen + Error(block/variety)"
VISITS = (
    "id,g,t1,t2,t3,t4\n1,a,3,4,6,9\n2,a,2,5,5,4\n3,a,4,4,8,12\n4,b,1,3,3,2\n5,b,2,2,5,7\n6,b,3,5,4,1\n7,b,2,4,4,6\n"
)
REPEATED, STACK = "value ~ g * t + Error(id/t)", ("--stack", "t=t1,t2,t3,t4")


def layout(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(product(*map(range, rng.integers(2, 5, 4))), columns=["block", "a", "b", "c"])
    return data.assign(x=rng.normal(size=len(data)).round(2), y=(rng.normal(size=len(data)) + data.block).round(2))


def advised_where(message):
    return shlex.split(message[message.index("--where") :].strip().removesuffix("."))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "right",
    [
        "a * b + Error(block/a)",
        "a * b * c + Error(block/a/b)",
        "a * b + Error(block/(a * b))",
        "block + a + Error(block:a)",
        "center(x) + a * b + Error(block/a)",
        "a + Error(block + c)",
    ],
)
def test_the_strata_add_up_to_the_total(lse, table, seed, right):
    data = layout(seed)
    report = lse.report("anova", f"y ~ {right}", table(dict(data)), "--type", "1", "-t", "strata")
    assert sum(report.column("strata", "sum_sq")) == close(data.y.var() * (len(data) - 1))
    assert sum(report.column("strata", "df")) == len(data) - 1


@pytest.mark.parametrize("seed", range(4))
def test_two_conditions_within_subjects_give_the_paired_t_test(lse, table, seed):
    rng = np.random.default_rng(seed)
    pre, post = (rng.normal(size=(2, 5 + seed)) + rng.normal(0, 5, 5 + seed)).round(2)
    path, test = table(id=range(len(pre)), pre=pre, post=post), stats.ttest_rel(post, pre)
    report = lse.report("anova", "value ~ t + Error(id/t)", path, "--stack", "t=pre,post", "--compare", "tukey")
    row, pair = report["strata"][1], report.row("comparisons")
    assert (row["statistic"], row["p_value"], row["epsilon"]) == (close(test.statistic**2), close(test.pvalue), None)
    assert (pair["statistic"], pair["p_value"]) == close((test.statistic, test.pvalue), 8)
    assert (pair["conf_low"], pair["conf_high"]) == close(tuple(test.confidence_interval()), 8)


def test_a_split_plot_tests_each_term_in_its_stratum(lse):
    report = lse.report(
        "anova", SPLIT_PLOT, OATS, "--means", "variety", "--means", "variety | nitrogen", "--compare", "tukey"
    )
    # summary(m <- aov(yield ~ variety * nitrogen + Error(block/variety))), with nitrogen as a factor
    squares = [15875.277778, 1786.3611111, 6013.3055556, 20020.5, 321.75, 7968.75]
    assert report.column("strata", "sum_sq") == close(squares, 9)
    assert [p for p in report.column("strata", "p_value") if p] == close(
        [0.27238685674, 2.4577095546e-12, 0.932198759], 8
    )
    # emmeans(m, "variety")
    assert (report["means"][0]["std_error"], report["means"][0]["conf_low"]) == close((7.7975393792, 86.820938682), 9)
    # contrast(emmeans(m, ~ variety | nitrogen), "revpairwise"), which draws on two strata
    assert report.column("comparisons", "std_error")[3:] == close([9.7150251139] * 12, 9)
    assert report.column("comparisons", "p_value")[3:6] == close([0.77325035485, 0.65995707772, 0.27768495993], 7)
    assert "block 6, block:variety 18, Within 72" in report.notes["units"]


@pytest.mark.parametrize("covariate", ["center(x)", "I(x + 100)"])
def test_a_covariate_adjusts_each_effect_by_the_slope_of_its_stratum(lse, table, covariate):
    path = table(dict(pd.read_csv(OATS).assign(x=np.arange(1, 73) ** 2 % 11)))
    formula = f"yield ~ {covariate} + variety + nitrogen + Error(block/variety)"
    report = lse.report("anova", formula, path, "--compare", "tukey")
    # emmeans(aov(yield ~ x + variety + nitrogen + Error(block/variety)), "variety"), with x centred
    assert report.column("means", "estimate")[:3] == close([104.17406775, 109.46573442, 98.276864501], 9)
    assert report.column("means", "conf_low")[:3] == close([86.584949126, 91.876615792, 80.437744267], 9)
    # contrast(emmeans(...), "revpairwise"), for variety and then the first pair of nitrogen
    assert report.column("comparisons", "estimate")[:4] == close(
        [5.2916666667, -5.8972032492, -11.188869916, 19.436155215], 9
    )
    assert report.column("comparisons", "std_error")[:4] == close(
        [7.4190413668, 8.0142094295, 8.0142094295, 4.257301635], 9
    )


@pytest.mark.parametrize(("kind", "f", "p"), [(2, 4.7472527473, 0.075708164013), (3, 5.3076923077, 0.064030355625)])
def test_repeated_measures_of_unequal_groups_have_the_epsilon_of_car(lse, table, kind, f, p):
    report = lse.report("anova", REPEATED, table(VISITS), *STACK, "--type", kind)
    # summary(car::Anova(lm(cbind(t1, t2, t3, t4) ~ g), idata = data.frame(t), idesign = ~t, type = kind))
    group, _, time, both, _ = report["strata"]
    assert [row["statistic"] for row in (group, time, both)] == close([5.8979591837, f, 1.380952381], 9)
    assert (group["epsilon"], time["epsilon"]) == (None, close(0.36119686535, 9))
    assert (time["corrected_p_value"], both["corrected_p_value"]) == close((p, 0.29417145451), 9)


def test_means_of_unequal_groups_are_those_of_the_mixed_model(lse, table):
    report = lse.report(
        "anova", REPEATED, table(VISITS), *STACK, "--means", "t", "--means", "g | t", "--compare", "holm"
    )
    # emmeans(m <- lme4::lmer(value ~ g * t + (1 | id)), "t"); contrast(emmeans(m, ~ g | t), "revpairwise")
    assert report.column("means", "estimate")[:4] == close([2.5, 3.9166666667, 5.1666666667, 6.1666666667], 9)
    assert report["means"][0]["conf_low"] == close(0.95211799605, 6)
    assert report.column("comparisons", "p_value")[6:] == close([0.50711513, 0.57973186, 0.13116797, 0.0085991636], 6)


def test_subsampling_is_the_analysis_of_the_means_of_the_units(lse, table):
    data = layout(5)
    units = data.groupby(["a", "block"]).y.mean()
    row = lse.report("anova", "y ~ a + Error(a:block)", table(dict(data)))["strata"][0]
    assert (row["statistic"], row["p_value"]) == close(tuple(stats.f_oneway(*units.unstack().to_numpy())))


def test_a_term_in_two_strata_is_listed_in_each_and_gets_no_means(lse, table):
    # A balanced incomplete block design. Its sum of squares within blocks is kΣQ²/(λt), for Q = (−9, −7, −4, 20)/3.
    y = [73, 73, 75, 74, 75, 75, 67, 68, 72, 71, 72, 75]
    path = table(y=y, t=[1, 3, 4, 1, 2, 3, 2, 3, 4, 1, 2, 4], block=np.repeat(range(4), 3))
    report = lse.report("anova", "y ~ t + Error(block)", path)
    assert [(row["stratum"], row["sum_sq"]) for row in report["strata"] if row["term"] == "t"] == [
        ("block", 55),
        ("Within", 22.75),
    ]
    assert not report.get("means") and "no_means" in report.notes


def test_huge_differences_between_blocks_do_not_leak_into_comparisons(lse, table):
    data = layout(1)
    options = "--means", "b:a", "--compare", "holm"
    plain, far = (
        lse.report("anova", "y ~ a * b + Error(block/a)", table(dict(data.assign(y=y.round(2)))), *options)
        for y in (data.y, data.y + 10**9 * data.block)
    )
    assert far.column("comparisons", "std_error") == close(plain.column("comparisons", "std_error"))


@pytest.mark.parametrize(
    ("formula", "change", "words", "rows_left"),
    [
        (SPLIT_PLOT, lambda d: d.drop(3), "block I, variety Victory is incomplete", 60),
        (SPLIT_PLOT, lambda d: d.drop([3, 70]), "Mend all 2", 48),
        (SPLIT_PLOT, lambda d: d.drop(range(4)), "block I is incomplete", 60),
        (SPLIT_PLOT, lambda d: pd.concat([d, d[:1]]), "block I, variety Victory has too many rows", 60),
        ("yield ~ variety * nitrogen + Error(variety:block)", lambda d: d.drop([3, 70]), "is incomplete", 64),
    ],
)
def test_odd_units_are_named_with_a_where_that_leaves_them_all_out(lse, table, formula, change, words, rows_left):
    path = table(dict(change(pd.read_csv(OATS))))
    message = lse.error("anova", formula, path)
    report = lse.report("anova", formula, path, *advised_where(message))
    assert words in message and sum(report.column("strata", "df")) == rows_left - 1


def test_subjects_who_dropped_out_are_the_incomplete_ones_even_if_they_are_many(lse, table):
    path = table(VISITS.replace(",9\n", ",\n").replace(",2\n", ",\n").replace(",7\n", ",\n").replace(",1\n", ",\n"))
    message = lse.error("anova", REPEATED, path, *STACK)
    assert message.startswith("lse: id 1 is incomplete") and '"1", "4", "5", "6"' in message
    assert lse("anova", REPEATED, path, *STACK, *advised_where(message)).status == 0


@pytest.mark.parametrize(
    ("formula", "status", "words"),
    [
        ("mpg ~ cyl + Error(center(wt))", 2, "among the predictors"),
        ("mpg ~ cyl + I(am) + Error(am)", 2, "Take it out of Error()"),
        ("mpg ~ am + Error(wt)", 1, "center(wt)"),
    ],
)
def test_a_covariate_in_error_says_where_it_belongs(lse, formula, status, words):
    assert words in lse.error("anova", formula, CARS, status=status)


def test_stack_is_the_long_form_in_the_order_given(lse, table, tiny_blocks):
    wide = table(VISITS)
    long = table(dict(pd.read_csv(wide).melt(["id", "g"], var_name="t")))
    stacked = lse.report("anova", "value ~ g * t", wide, "--stack", "t=t3,t1,t4,t2")
    assert stacked == lse.report("anova", "value ~ g * t", long, "--levels", "t=t3,t1,t4,t2")


def test_stack_names_what_is_taken_and_what_it_adds(lse, table):
    assert "--stack g2=t1,t2" in lse.error("anova", "value ~ g", table(VISITS), "--stack", "g=t1,t2")
    assert "--stack adds t and value" in lse.error("anova", "y ~ t", table(VISITS), *STACK)


def test_effect_sizes_come_from_the_type_2_table(lse):
    report = lse.report("anova", "mpg ~ cyl * am", CARS)
    # From car::Anova(lm(mpg ~ cyl * am)): SS / (SS + RSS), and (SS - df * MSE) / (SS + (n - df) * MSE)
    assert report.column("anova", "partial_eta_squared")[:3] == close([0.65625753252, 0.13329747017, 0.096169855948], 9)
    assert report.column("anova", "partial_omega_squared")[:3] == close(
        [0.59818187886, 0.085681857051, 0.023391810491], 9
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [  # anova(the model, the model with a mean for each cell)
        (["len ~ supp + dose", TEETH], [7.847262406, 3, 54, 0.00019464169514]),
        (["mpg ~ cyl + am", CARS, "--weights", "wt"], [0.65286692771, 3, 26, 0.58835916091]),
    ],
)
def test_lack_of_fit_is_the_test_against_cell_means(lse, tiny_blocks, arguments, expected):
    assert list(lse.report("fit", *arguments, "-t", "lack_of_fit").row("lack_of_fit").values()) == close(expected, 9)


def test_cross_products_are_those_of_the_weighted_design(lse):
    data = pd.read_csv(CARS)
    z = np.column_stack([np.ones(32), data.hp, data.cyl == 6, data.cyl == 8, data.mpg])
    report = lse.report("fit", "mpg ~ hp + factor(cyl)", CARS, "--weights", "wt", "-t", "cross_products")
    assert report.column("cross_products", "value") == close((z.T * data.wt.to_numpy() @ z).ravel())


def wide_file(table, sizes):
    """Subjects are numbered from 1 in each group."""
    values = np.random.default_rng(0).normal(size=(3, sum(sizes))).round(2)
    ids, groups = [at for size in sizes for at in range(size)], np.repeat(["f", "m"], sizes)
    return table(id=ids, sex=groups, t1=values[0], t2=values[1], t3=values[2]), "--stack", "time=t1,t2,t3"


def test_subjects_numbered_within_groups_get_the_error_term_that_tells_them_apart(lse, table, tiny_blocks):
    unequal = wide_file(table, [9, 6])
    assert "sex:id in Error()" in lse.error("anova", "value ~ sex * time + Error(id/time)", *unequal)
    by_id, by_row = (
        lse.report("anova", f"value ~ sex * time + Error({unit}/time)", *unequal) for unit in ("sex:id", "row")
    )
    assert by_row.column("strata", "p_value") == by_id.column("strata", "p_value")
    assert "stacked_rows" not in by_id.notes | by_row.notes
    for formula in ("value ~ sex * time", "value ~ sex * time + Error(id/time)"):
        assert "Error(row/time)" in lse.report("anova", formula, *wide_file(table, [6, 6])).notes["stacked_rows"]
    assert "the factor row" in lse.error("anova", "value ~ time + Error(factor(row()))", *unequal, status=2)


def test_the_plot_of_a_split_plot_has_the_residuals_of_its_subplots():
    oats = SAMPLES / "oats.csv"
    figure = lse_cli.anova("yield ~ variety * nitrogen + Error(block/variety)", oats, plot=True).figure
    [points] = (marks for marks in figure.panels[-2].marks if marks.kind == "points")
    assert points.y @ points.y == close(7968.75)  # R: the residual sum of squares of Within


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("len ~ dose", "--level", "0.05"), "low_level"),
        (("len ~ dose + I(dose^2)",), "factor_and_covariate"),
        (("len ~ supp * dose", "--estimate", "dose[2]"), "baseline_effects"),
    ],
)
def test_a_command_that_is_often_a_slip_gets_a_note(lse, arguments, code):
    assert code in lse.report("anova", *arguments, SAMPLES / "teeth.csv").notes
