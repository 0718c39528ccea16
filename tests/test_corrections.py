"""Answers that the first release got wrong without a word, other than in reading files."""

import re
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close

CARS, FIRMS = SAMPLES / "cars.csv", SAMPLES / "firms.csv"


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    person, year = np.repeat(np.arange(8), 4), np.tile(np.arange(4), 8)
    columns = {"person": person, "year": year, "black": person % 2, "age": 20 + person**2 + year}
    columns |= {"race": np.array(list("pqr"))[person % 3], "x": rng.integers(0, 50, 32)}
    return pd.DataFrame(columns | {"y": rng.normal(size=32).round(2)})


def test_names_in_options_match_in_any_letter_case(lse):
    def answers(wt, cyl):
        options = ["--reference", f"{cyl}=6", "--estimate", f"2*{wt}", "--test", f"factor({cyl})[4] = {wt}"]
        getters = [f"estimate[{wt}]", f"estimate[factor({cyl})[8]]", "estimates.estimate", "tests.p_value"]
        return lse("fit", "mpg ~ WT + factor(Cyl)", CARS, *options, *(f"--get={text}" for text in getters)).out

    assert answers("WT", "CYL") == answers("wt", "cyl") and len(answers("wt", "cyl").split()) == 4


def test_a_name_in_its_own_letter_case_wins(lse, table):
    data = table(y=[3, 1, 5, 7], a=[1, 0, 1, 2], A=[0, 1, 2, 1])
    assert lse("fit", "y ~ 0 + a + A", data, "--get", "estimate[A]", "--get", "estimate[a]").out == "1.0\n3.0\n"


@pytest.mark.parametrize("term", ["black", "age", "race"])
def test_a_term_that_later_factors_explain_is_the_one_without_an_estimate(lse, table, people, term):
    data, rest = table(dict(people)), "x + factor(person) + factor(year)"
    report, without = lse.report("fit", f"y ~ {term} + {rest}", data), lse.report("fit", f"y ~ {rest}", data)
    estimates = {row["term"]: row["estimate"] for row in report["coefficients"] if row["estimate"] is not None}
    assert estimates == close({row["term"]: row["estimate"] for row in without["coefficients"]})
    assert re.search(rf"{term} (is explained by|=) factor\(person\)", report.notes["rank_deficient"])


def test_type_1_keeps_the_order_of_the_formula(lse, table, people):
    report = lse.report("fit", "y ~ black + factor(person)", table(dict(people)), "--type", "1")
    assert report.column("anova", "df")[:2] == [1, 6]
    assert report.row("anova", "black")["sum_sq"] == close(32 * people.groupby("black").y.mean().var(ddof=0))


def test_a_reference_makes_a_fully_coded_factor_an_event_study(lse, table, people):
    formula = "y ~ factor(person) + factor(year) + factor(year):black"
    report = lse.report("fit", formula, table(dict(people)), "--reference", "year=1")
    means = people.groupby(["year", "black"]).y.mean().unstack()
    gaps = means[1] - means[0]
    found = report.column("coefficients", "estimate")[-4:]
    assert found.pop(1) is None and found == close(list((gaps - gaps[1]).drop(1)))


@pytest.mark.parametrize("kind", ["2", "3"])
def test_types_2_and_3_do_not_depend_on_how_the_constant_is_written(lse, kind):
    one, other = (
        lse.report("fit", f"mpg ~ {start} + factor(cyl) * wt", CARS, "--type", kind).row("anova", "factor(cyl)")
        for start in "01"
    )
    assert (one["df"], one["sum_sq"]) == (2, close(other["sum_sq"]))


@pytest.mark.parametrize(
    ("lags", "expected"),
    [  # R: vcovPL(m, cluster = ~firm, order.by = ~year, lag = L, adjust = FALSE) * 20/19 * 219/217
        ([], [11.2585211429107, 0.0117833245116843, 0.0501358823165718]),  # L = 2, as is fixest's DK(2)
        (["--lags", "0"], [9.13241307122229, 0.00784809245367489, 0.0386968704912071]),
        (["--lags", "5"], [10.9373977436027, 0.0142868274208675, 0.0506357277488716]),
    ],
)
def test_tied_times_give_driscoll_and_kraays_errors_in_any_order(lse, table, tiny_blocks, lags, expected):
    for data in (FIRMS, table(dict(pd.read_csv(FIRMS).sample(frac=1, random_state=0)))):
        report = lse.report("fit", "invest ~ value + capital", data, "--se", "hac", "--order", "year", *lags)
        assert report.column("coefficients", "std_error") == close(expected) and "tied_times" in report.notes


@pytest.mark.parametrize("errors", [["--cluster", "year"], ["--se", "hac", "--order", "year"]])
def test_an_error_that_is_zero_because_residuals_cancel_is_null(lse, errors):
    report = lse.report("fit", "invest ~ factor(year)", FIRMS, *errors)
    assert set(report.column("coefficients", "std_error")) == {None} and "residuals_cancel" in report.notes


@pytest.mark.parametrize("successes", [0, 1])
def test_threads_that_cannot_start_leave_the_work_to_the_others(lse, tiny_blocks, monkeypatch, successes):
    arguments, attempts = ("fit", "invest ~ value", FIRMS, "--se", "hc3", "--threads", "4"), iter(range(10**9))
    expected = lse.report(*arguments)

    class Failing(Thread):
        def start(self):
            if next(attempts) % 4 >= successes:
                raise RuntimeError("can't start new thread")
            super().start()

    monkeypatch.setattr("lse_cli.executor.Thread", Failing)
    assert lse.report(*arguments) == expected and next(attempts)
