"""Marginal means, comparisons and letters. Figures are from R 4 with emmeans 1.8.4, by the calls beside them."""

import shlex
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close

ANOREXIA, BARLEY, CARS, TEETH = (SAMPLES / f"{name}.csv" for name in ("anorexia", "barley", "cars", "teeth"))
ANCOVA = "after ~ therapy + center(before)"


def unbalanced(seed):
    rng = np.random.default_rng(seed)
    cells = [(a, b) for a in "pqrs" for b in "uvw" for _ in range(rng.integers(2, 5))]
    data = pd.DataFrame(cells, columns=["a", "b"]).assign(x=rng.uniform(1, 9, len(cells)).round(2))
    return data.assign(y=(rng.normal(size=len(data)) + data.a.map("pqrs".index) + data.x / 3).round(3))


@pytest.mark.parametrize(
    ("arguments", "estimates", "std_errors"),
    [
        (  # emmeans(lm(after ~ therapy + before), "therapy")
            [ANCOVA, ANOREXIA],
            [85.574328314, 81.477262786, 90.137390967],
            [1.2966091734, 1.3753853247, 1.6976244568],
        ),
        (  # emmeans(lm(after ~ therapy * before), "therapy", at = list(before = 90))
            ["after ~ therapy * center(before)", ANOREXIA, "--at", "before=90"],
            [91.895589778, 79.97486544, 96.65011409],
            [2.2338675561, 2.3303629085, 2.7280603756],
        ),
        (  # emmeans(lm(mpg ~ cyl * am), "cyl"), with cyl and am as factors from here on
            ["mpg ~ cyl * am", CARS, "--means", "cyl"],
            [25.4875, 19.845833333, 15.225],
            [1.0264238924, 1.1579623207, 1.1579623207],
        ),
        (  # emmeans(lm(mpg ~ cyl * am), ~ cyl | am)
            ["mpg ~ cyl * am", CARS, "--means", "cyl | am"],
            [22.9, 19.125, 15.05, 28.075, 20.566666667, 15.4],
            [1.7506744732, 1.5161285675, 0.8753372366, 1.0720647913, 1.7506744732, 2.1441295825],
        ),
        (  # emmeans(lm(mpg ~ cyl + poly(wt, 2) + log(hp) + am), "cyl", cov.keep = character(0)), with am as a number
            ["mpg ~ cyl + poly(wt, 2) + log(hp) + I(am)", CARS],
            [19.231649305, 18.250585271, 19.015079391],
            [1.5246147447, 0.90820785629, 0.9972062421],
        ),
        (  # emmeans(lm(mpg ~ cyl + am, weights = 1 / wt), "cyl")
            ["mpg ~ cyl + am", CARS, "--means", "cyl", "--weights", "1/wt"],
            [26.517448398, 19.899319397, 16.336946982],
            [0.92599105377, 1.2467813627, 1.0904750046],
        ),
        (  # emmeans(m <- lm(mpg ~ cyl + am), "cyl", vcov. = sandwich::vcovHC(m, "HC3"))
            ["mpg ~ cyl + am", CARS, "--means", "cyl", "--se", "hc3"],
            [26.081828704, 19.925710979, 16.01426918],
            [1.2260452464, 0.57991061189, 0.83349114568],
        ),
    ],
)
def test_means_are_those_of_emmeans(lse, arguments, estimates, std_errors):
    report = lse.report("anova", *arguments)
    assert report.column("means", "estimate") == close(estimates, 9)
    assert report.column("means", "std_error") == close(std_errors, 9)


@pytest.mark.parametrize(
    ("arguments", "method", "p_values"),
    [
        # contrast(emmeans(lm(after ~ therapy + before), "therapy"), "revpairwise", adjust = method)
        ([ANCOVA, ANOREXIA], "tukey", [0.084876713934, 0.089578231047, 0.00054841093347]),
        ([ANCOVA, ANOREXIA], "holm", [0.067998629441, 0.067998629441, 0.0005670713941]),
        # summary(multcomp::glht(lm(after ~ therapy + before), mcp(therapy = "Dunnett")))
        ([ANCOVA, ANOREXIA], "dunnett", [0.063734803266, 0.067435610276]),
        # with(t.test(one, other), ptukey(abs(statistic) * sqrt(2), 3, parameter, lower.tail = FALSE))
        (["mpg ~ cyl", CARS], "games-howell", [0.0010960254128, 4.6610946174e-06, 0.00012865004947]),
    ],
)
def test_each_method_gives_the_p_values_of_r(lse, arguments, method, p_values):
    report = lse.report("anova", *arguments, "--compare", method)
    assert report.column("comparisons", "p_value") == close(p_values, 5)  # as far as ptukey goes


@pytest.mark.parametrize(
    ("response", "expected"),
    [  # summary(emmeans(lm(response ~ cyl + am), "cyl"), type = "response")[1, ]
        ("log(mpg)", [25.672433297, 23.218874257, 28.385262098]),
        ("sqrt(mpg)", [25.880985613, 23.716766083, 28.139686802]),
        ("1/mpg", [25.217691733, 21.764018428, 29.974219703]),
    ],
)
def test_back_transformed_means_have_their_ends_in_order(lse, response, expected):
    row = lse.report("anova", f"{response} ~ cyl + am", CARS, "--back-transform")["means"][0]
    assert [row["estimate"], row["conf_low"], row["conf_high"]] == close(expected, 9)
    assert (row["std_error"], row["letters"]) == (None, "a")


@pytest.mark.parametrize("seed", range(3))
def test_means_do_not_depend_on_the_coding_or_the_order_of_rows(lse, table, tiny_blocks, seed):
    data = unbalanced(seed)

    def means(formula, rows, *options):
        report = lse.report("anova", formula, table(dict(rows)), "--means", "a", "--means", "a | b", *options)
        return {(row["level"], row["at"]): (row["estimate"], row["std_error"]) for row in report["means"]}

    expected = means("y ~ a * b + center(x)", data)
    assert means("y ~ a * b + center(x)", data.sample(frac=1, random_state=seed)) == expected
    for formula, *options in [
        ("y ~ a * b + center(x)", "--coding", "sum"),
        ("y ~ a * b + center(x)", "--coding", "none"),
        ("y ~ a * b + center(x)", "--reference", "a=r", "--levels", "b=w,u,v"),
        ("y ~ 0 + I(x) + b:a",),
    ]:
        found = means(formula, data, *options)
        assert np.array([found[key] for key in expected]) == close(np.array(list(expected.values())), 14)


@pytest.mark.parametrize("seed", range(4))
def test_means_share_a_letter_just_when_they_do_not_differ(lse, table, seed):
    report = lse.report("anova", "y ~ a * b", table(dict(unbalanced(seed))), "--means", "a:b", "--compare", "tukey")
    letters = {row["level"]: set(row["letters"]) for row in report["means"]}
    for row in report["comparisons"]:
        assert bool(letters[row["level"]] & letters[row["other"]]) == (row["p_value"] >= 0.05)
    sets = [{level for level in letters if letter in letters[level]} for letter in set().union(*letters.values())]
    assert not any(one <= other or other <= one for one, other in combinations(sets, 2))
    assert "a" in max(report["means"], key=lambda row: row["estimate"])["letters"]


def test_a_block_trial_is_one_screen_with_letters(lse):
    lines = lse("anova", "yield ~ site + variety", BARLEY).out.splitlines()
    assert len(lines) <= 25 and max(map(len, lines)) <= 80
    # The sets of multcomp::cld(glht(lm(yield ~ site + variety), mcp(site = "Tukey")))
    assert [line.split()[-1] for line in lines[-11:-5]] == ["b", "c", "c", "c", "bc", "a"]


def test_levels_orders_the_means(lse):
    report = lse.report("anova", "len ~ dose", TEETH, "--levels", "dose=2,0.5,1")
    assert report.column("means", "level") == ["2", "0.5", "1"]
    assert report.column("means", "estimate") == close([26.1, 10.605, 19.735])


def test_a_mean_that_needs_an_empty_cell_is_null_and_names_it(lse, table):
    report = lse.report("anova", "y ~ a * b", table(dict(unbalanced(0).query("a != 'q' or b != 'w'"))))
    assert [row["level"] for row in report["means"] if row["estimate"] is None] == ["q", "w"]
    assert "a = q, b = w" in report.notes["not_estimable"] and "no_letters" not in report.notes


def test_a_disconnected_design_compares_within_each_of_its_parts(lse, table):
    path = table(y=[1, 3, 2, 6, 10, 15, 12, 19], a="pqpqrsrs", block=[1, 1, 2, 2, 3, 3, 4, 4])
    report = lse.report("anova", "y ~ block + a", path, "--means", "a", "--compare", "holm")
    assert report.column("comparisons", "estimate") == [3, None, None, None, None, 6]


def test_a_nested_factor_is_not_averaged_across_its_parents(lse, table):
    data = unbalanced(1)
    report = lse.report("anova", "y ~ a / b", table(dict(data)))
    found = {(row["at"], row["level"]): row["estimate"] for row in report["means"] if row["factor"] == "b"}
    assert found == close(data.groupby(["a", "b"]).y.mean().to_dict()) and "interaction" not in report.notes


def test_an_interaction_is_noted_once_with_an_option_that_settles_it(lse):
    command = "anova", "len ~ supp * dose", TEETH
    assert lse(*command).out.count("Note:") == 1
    option = shlex.split(lse.report(*command).notes["interaction"].partition("Use ")[2])[:2]
    assert "interaction" not in lse.report(*command, *option).notes
    assert "interaction" not in lse.report(*command, "--at", "dose=1").notes


def test_by_gives_what_each_group_gives_alone(lse):
    command = "anova", "mpg ~ cyl + center(wt)", CARS, "--compare", "tukey"
    together, alone = lse.report(*command, "--by", "am"), lse.report(*command, "--where", "am == 1")
    for name in ("anova", "means", "comparisons"):
        own = [list(row.values())[1:] for row in together[name]][-len(alone[name]) :]
        assert own == [list(row.values()) for row in alone[name]]


def test_twenty_factors_never_build_their_grid(lse, table):
    columns = {f"f{at}": row for at, row in enumerate(np.random.default_rng(0).integers(0, 5, (20, 200)))}
    report = lse.report("anova", "y ~ .", table(y=3 * columns["f0"] + 1, **columns))
    assert report.column("means", "estimate")[:10] == close([1, 4, 7, 10, 13, *[7] * 5])


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("len ~ supp * dose", ["--means", "sup | dose"], "Did you mean 'supp'?"),
        ("len ~ supp * dose", ["--at", "dos=1"], "Did you mean 'dose'?"),
        ("len ~ supp * dose", ["--at", "dose=3"], "0.5, 1 and 2"),
        ("len ~ supp * dose", ["--levels", "supp=VC"], "OJ"),
        ("len ~ supp", ["--levels", "dose=2,1,0.5"], "factors are supp"),
        ("len ~ supp + log(dose)", ["--means", "dose"], "factor(dose)"),
        ("len ~ supp + log(dose)", ["--at", "dose=-1"], "--at"),
    ],
)
def test_an_unknown_factor_or_level_says_what_to_type(lse, formula, options, words):
    assert words in lse.error("anova", formula, TEETH, *options)


def test_at_refuses_a_column_that_it_cannot_set_everywhere(lse):
    arguments = "fit", "mpg ~ factor(am) + wt + I(wt > 3 & hp > 150)", SAMPLES / "cars.csv", "--at", "wt=2"
    assert "inside the condition" in lse.error(*arguments, status=2)


def test_a_function_of_coefficients_takes_the_slopes_of_the_strata(lse, table):
    rng = np.random.default_rng(0)
    block = np.repeat(range(6), 4)
    x = (block + rng.normal(size=24)).round(2)
    path = table(y=(x - 3 * block + rng.normal(size=24)).round(2), x=x, a=list("pqrs") * 6, block=block)
    questions = "--estimate", "a[q]", "--estimate", "exp(a[q])"
    plain, raised = lse.report("anova", "y ~ a + I(x) + Error(block)", path, *questions).column("estimates", "estimate")
    assert raised == close(np.exp(plain))
