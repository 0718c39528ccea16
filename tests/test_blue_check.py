import shlex

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close

OXYGEN = SAMPLES / "oxygen.csv"


def statuses(report):
    return {row["condition"]: row["status"] for row in report["conditions"]}


@pytest.fixture
def faulty(table):
    rng = np.random.default_rng(5)
    x, z, e = rng.uniform(1, 6, 400), rng.normal(size=400), rng.normal(size=400)
    t, firm = rng.permutation(400), np.arange(400) // 10
    waves = np.convolve(rng.normal(size=420), 0.8 ** np.arange(21), "valid")[t]
    responses = {
        "sound": e,
        "fanned": e * x**1.5,
        "curved": e + (x - 3) ** 2,
        "serial": waves,
        "shared": e + rng.normal(size=40)[firm],
    }
    return table(
        {name: (x + z + errors).round(4) for name, errors in responses.items()}
        | {"x": x.round(4), "z": z.round(4), "t": t, "firm": firm}
    )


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
    assert (
        "(a + b)^2" in lse.report("blue-check", "y ~ a + b", path, status=3).row("conditions", "linear_mean")["advice"]
    )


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
