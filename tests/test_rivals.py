"""The estimators that blue-check sets against least squares."""

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, checked, close

OXYGEN = SAMPLES / "oxygen.csv"


@pytest.mark.parametrize("variance", [None, "oxy^2"])
def test_rivals_have_the_variances_of_their_matrices(lse, table, tiny_blocks, variance):
    oxy = pd.read_csv(OXYGEN).oxy.to_numpy()
    x, rank = np.column_stack([oxy**0, oxy]), oxy.argsort().argsort()
    v = oxy**2 if variance else oxy**0
    instruments = {
        name: np.column_stack([rank < size, rank >= 24 - size])
        for name, size in (("endpoints", 1), ("two_groups", 12), ("three_groups", 8))
    }
    instruments |= {"odd_rows": x * (np.arange(24) % 2 == 0)[:, None], "weighted": x / oxy[:, None]} | (
        {"gls": x / v[:, None]} if variance else {}
    )
    matrices = {name: np.linalg.solve(z.T @ x, z.T) for name, z in instruments.items()}
    matrices["file"] = matrices["two_groups"]
    own = table({"(Intercept)": matrices["file"][0], "oxy": matrices["file"][1]})
    options = ["--rival-weights", "1/oxy", "--rival", own, *(["--variance", variance] if variance else [])]
    report = lse.report("blue-check", "time ~ oxy", OXYGEN, *options)
    expected = [a**2 @ v / (np.linalg.pinv(x) ** 2 @ v) for a in matrices.values()]
    assert report.column("rivals", "rival")[::2] == list(matrices) and all(report.column("rivals", "unbiased"))
    assert report.column("rivals", "variance_ratio") == close(np.concatenate(expected), 9)
    assert ("not_best" in report.notes) == bool(variance)


def test_a_biased_rival_is_called_so_with_its_bias(lse, table):
    oxy = pd.read_csv(OXYGEN).oxy
    report = lse.report(
        "blue-check", "time ~ oxy", OXYGEN, "--rival", table(oxy=(oxy - oxy.mean()) / oxy.var() / 23 / 2)
    )
    assert report["rivals"][-1] == {"rival": "file", "term": "oxy", "unbiased": False, "variance_ratio": close(0.25)}
    assert "+6.434" in report.notes["biased_rival"]
    assert "24" in lse.error("blue-check", "time ~ oxy", OXYGEN, "--rival", table(oxy=[1, 2]))


@pytest.mark.parametrize("errors", ["normal", "skewed", "heavy"])
def test_simulated_estimators_match_the_theory_and_repeat(lse, errors):
    arguments = "blue-check", "time ~ oxy", OXYGEN, "--simulate", 20_000, "--errors", errors, "--seed", 3
    report = lse.report(*arguments)
    assert report == lse.report(*arguments) and len(report["simulation"]) == 10
    for row in report["simulation"]:
        assert row["variance"] == close(row["theory_variance"], 1)
        assert abs(row["mean"] - row["true_value"]) < 4 * (row["theory_variance"] / 20_000) ** 0.5
    assert report["simulation"][1]["theory_variance"] == close(1.986**2, 3)


def test_the_rivals_are_not_presented_as_true_when_a_condition_fails(lse, faulty):
    assert "ratios_do_not_apply" in checked(lse, "fanned ~ x + z", faulty).notes
    assert "ratios_do_not_apply" not in checked(lse, "sound ~ x + z", faulty).notes


@pytest.mark.parametrize("right", ["center(x):center(z)", "scale(x):poly(z, 1)", "I(center(x) * center(z))"])
def test_the_groups_of_a_rival_are_those_of_the_column_as_fitted(lse, faulty, tiny_blocks, right):
    data = pd.read_csv(faulty)
    column = np.sort((data.x - data.x.mean()) * (data.z - data.z.mean()))
    expected = [
        2 / size / (column[-size:].mean() - column[:size].mean()) ** 2 * 400 * column.var() for size in (1, 200, 133)
    ]
    ratios = checked(lse, f"sound ~ {right}", faulty, "-t", "rivals").column("rivals", "variance_ratio")
    assert ratios[1:6:2] == close(expected, 9)


def test_a_rival_may_lack_a_weight_only_in_a_row_that_is_left_out(lse, table):
    rival = table(x=[-0.25, "NA", 0, 0, 0.25])
    complete, with_gap = (table(y=[1, second, 2.9, 4, 6], x=[1, 2, 3, 4, 5]) for second in (2.5, "NA"))
    assert "'x' in row 2" in lse.error("blue-check", "y ~ x", complete, "--rival", rival)
    found = checked(lse, "y ~ x", with_gap, "--rival", rival)["rivals"][-1]
    assert found["variance_ratio"] == close(2 * 0.25**2 * 4 * np.var([1, 3, 4, 5]))
