"""Results that a stray long value, a unit or the order of things once changed."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close

import lse_cli
from lse_cli.exact.column import Exact


@pytest.mark.parametrize("scale", [Fraction(1, 10**17), Fraction(7, 3**50), Fraction(10**40), Fraction(1, 86400)])
@pytest.mark.parametrize("limbs", [1, 2, 3, 6])
def test_the_doubles_of_a_column_are_the_nearest(scale, limbs):
    parts = np.random.default_rng(limbs).integers(-(2**19), 2**19, (limbs, 300)).astype(float)
    column = Exact(parts, scale, "limbs", 2.0**19)
    assert column.doubles().tolist() == [float(column.at(row)) for row in range(300)]


def test_one_long_value_leaves_the_others_equal_to_what_was_typed(lse, table, tiny_blocks):
    x = [f"{at % 29 / 10 + 0.1:.1f}" for at in range(116)]
    y = np.random.default_rng(0).normal(size=117).round(2)
    path = table(y=y, x=[*x[:50], "0.30000000000000004", *x[50:]])
    is_low = np.array([*x[:50], "0.3", *x[50:]], float) <= 0.7
    slope = lse.report("fit", "y ~ I(x <= 0.7)", path).column("coefficients", "estimate")[1]
    assert slope == close(y[is_low].mean() - y[~is_low].mean())
    assert lse.report("fit", "y ~ x", path, "-t", "lack_of_fit").row("lack_of_fit")["df"] == 30 - 2


def test_a_huge_first_value_does_not_merge_the_small_ones():
    frame = pd.DataFrame({"x": np.repeat([1, 2, 3, 4, 5, 1e17], 2), "y": np.random.default_rng(0).normal(size=12)})
    for rows in (frame, frame[::-1]):
        assert lse_cli.fit("y ~ log(x)", rows, tables="lack_of_fit")["lack_of_fit"].df[0] == 4


def test_clipped_eigenvalues_do_not_depend_on_the_order_of_terms_in_very_different_units():
    checked = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("yxzu"))
        frame = frame.assign(z=frame.z * 1e9, a=rng.integers(0, 4, 40), b=rng.integers(0, 4, 40))
        reports = [lse_cli.fit(formula, frame, cluster=["a", "b"]) for formula in ("y ~ x + z + u", "y ~ z + u + x")]
        one, other = (report["coefficients"].set_index("term").std_error.sort_index().to_numpy() for report in reports)
        assert one == close(other, 7)
        checked += any(note.code == "negative_eigenvalues" for note in reports[0].notes)
    assert checked > 5


def test_a_group_of_huge_spread_leaves_the_others_their_robust_errors():
    y = np.random.default_rng(0).normal(size=(3, 30)) * [[1e8], [1], [1]]
    frame = pd.DataFrame({"y": y.ravel(), "g": np.repeat(list("abc"), 30)})
    report = lse_cli.fit("y ~ g", frame, se="hc2", compare="holm", save=True)
    assert report["comparisons"].std_error[2] == close(np.sqrt(y[1:].var(axis=1, ddof=1).sum() / 30), 9)
    assert np.isnan(lse_cli.predict(report, frame.tail(1))["predictions"].std_error.iloc[0])


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("mpg ~ factor(cyl) + offset(wt)", "--means cyl --compare games-howell", "offset"),
        ("mpg ~ factor(cyl) + wt:cyl", "--means cyl", "numeric term"),
    ],
)
def test_means_that_would_mean_nothing_are_refused(lse, formula, options, words):
    assert words in lse.error("fit", formula, SAMPLES / "cars.csv", *options.split())
