"""Random models against exact fractions."""

import random
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pytest
from conftest import close
from oracle import LeastSquares, quartiles

from lse_cli.exact.decimals import count_long

ROWS = 60


def random_numbers(rng):
    """With a huge offset or a tiny unit, and with more decimals in the last rows than in the first."""
    offset, exponent = rng.choice([(0, 0), (0, -12), (0, -40), (0, 25), (10**9, 0), (-(10**6), 0), (2 * 10**18, 0)])
    places = 0 if offset > 10**15 else rng.randrange(3)
    steps = [places + (row > 50 and offset < 10**15) for row in range(ROWS)]
    return [(offset + Decimal(rng.randrange(-999, 999)).scaleb(-step)).scaleb(exponent) for step in steps]


def random_labels(rng, count):
    """The first level in sorted order turns up only in the last rows."""
    return [rng.choice("pqrs"[:count]) if row < ROWS - 4 else "late" for row in range(ROWS)]


def random_model(rng):
    data = {name: random_numbers(rng) for name in "yxz"} | {"g": random_labels(rng, 3), "h": random_labels(rng, 1)}
    data["h"] = rng.sample(data["h"] + ["q"] * ROWS, ROWS)
    data["u"] = [Decimal(rng.randrange(9999)) / 100 for _ in range(ROWS)]
    data["v"] = [Decimal(rng.randrange(9999)) / 10 for _ in range(ROWS)]
    data["total"] = [Decimal("2.54") * u - v + 7 for u, v in zip(data["u"], data["v"])]
    data["w"] = [Decimal(rng.randrange(1, 9999)) / 1000 for _ in range(ROWS)]
    variables = {name: [(name, list(map(Fraction, data[name])))] for name in ("x", "z", "u", "v", "total")}
    variables["I(u^2 - v/4)"] = [("I(u^2 - v/4)", [Fraction(u * u - v / 4) for u, v in zip(data["u"], data["v"])])]
    mean = Fraction(sum(data["z"])) / ROWS
    variables["center(z)"] = [("center(z)", [Fraction(z) - mean for z in data["z"]])]
    for name in "gh":
        levels = sorted(set(data[name]))[1:]
        variables[name] = [(f"{name}[{level}]", [int(label == level) for label in data[name]]) for level in levels]
    mains = rng.sample(list(variables), rng.randrange(1, 7))
    terms = [[name] for name in mains] + ([mains[:2]] if len(mains) > 1 and rng.random() < 0.6 else [])
    columns = {"(Intercept)": [1] * ROWS}
    for term in terms:
        for chosen in product(*(variables[name] for name in reversed(term))):
            columns[":".join(name for name, _ in reversed(chosen))] = [
                prod(row) for row in zip(*(c for _, c in chosen))
            ]
    return data, "y ~ " + " + ".join(map(":".join, terms)), columns


@pytest.mark.parametrize("seed", range(60))
def test_random_models_agree_with_fractions_to_13_digits(lse, table, tiny_blocks, seed):
    rng = random.Random(seed)
    data, formula, columns = random_model(rng)
    weights = list(map(Fraction, data["w"])) if seed % 3 == 0 else None
    exact = LeastSquares(list(columns.values()), list(map(Fraction, data["y"])), weights)
    tables = ("coefficients", "model", "residual_summary", "observations")
    options = [*(word for name in tables for word in ("-t", name)), *(["--weights", "w"] if weights else [])]
    report = lse.report("fit", formula, table(data), *options)

    assert report.column("coefficients", "term") == list(columns)
    for at, row in enumerate(report["coefficients"]):
        expected = (
            (close(float(exact.estimates[at]), 13), close(exact.errors[at], 13)) if at in exact.kept else (None, None)
        )
        assert (row["estimate"], row["std_error"]) == expected
    assert report.row("model")["rss"] == close(float(exact.rss), 13)
    assert report.column("observations", "residual") == close(list(map(float, exact.residuals)), 13)
    assert report.column("observations", "leverage")[::20] == close(
        [float(exact.leverage(at)) for at in (0, 20, 40)], 13
    )
    if not weights:
        assert list(report.row("residual_summary").values()) == close(list(map(float, quartiles(exact.residuals))), 13)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_model_of_many_factors_agrees_with_fractions(lse, table, tiny_blocks, is_weighted):
    rng = random.Random(0)
    factors = {f"f{at}": rng.choices("abcdefghijklmnop"[: 16 if at == 5 else 2], k=80) for at in range(14)}
    y, x, w = ([Decimal(rng.randrange(1, 10**7)) / 1000 for _ in range(80)] for _ in range(3))
    columns = [[1] * 80, list(map(Fraction, x))]
    columns += [
        [int(label == level) for label in labels] for labels in factors.values() for level in sorted(set(labels))[1:]
    ]
    exact = LeastSquares(columns, list(map(Fraction, y)), list(map(Fraction, w)) if is_weighted else None)
    path = table({"y": y, "x": x, "w": w} | factors)
    report = lse.report("fit", "y ~ . - w", path, *["--weights", "w"] * is_weighted)
    assert report.column("coefficients", "estimate") == close(list(map(float, exact.estimates.values())), 14)


def test_doubles_of_17_digits_are_taken_exactly_across_many_magnitudes(lse, table, tiny_blocks):
    rng = np.random.default_rng(1)
    x = (rng.normal(size=50) * 10.0 ** rng.integers(-12, 6, 50)).tolist()
    y = (np.array(x) * 3 + rng.normal(size=50)).tolist()
    exact = LeastSquares([[1] * 50, list(map(Fraction, x))], list(map(Fraction, y)))
    report = lse.report("fit", "y ~ x", table(y=y, x=x))
    assert report.column("coefficients", "estimate") == close([float(exact.estimates[at]) for at in (0, 1)], 14)


def test_a_quintic_with_known_coefficients_comes_out_to_the_bit(lse, table):
    x = range(21)
    y = [sum(Decimal(value) ** power / 10**power for power in range(1, 6)) + 1 for value in x]
    report = lse.report("fit", "y ~ poly(x, 5, raw=TRUE)", table(y=y, x=x))
    assert report.column("coefficients", "estimate") == [1, 0.1, 0.01, 0.001, 0.0001, 0.00001]
    assert "perfect_fit" in report.notes


def test_copies_of_a_file_give_the_same_estimates_to_the_bit(lse, table, tiny_blocks):
    data, formula, _ = random_model(random.Random(7))
    path = table(data)
    once, ten_times = (lse.report("fit", formula, *[path] * copies) for copies in (1, 10))
    assert once.column("coefficients", "estimate") == ten_times.column("coefficients", "estimate")


def test_a_wide_ill_conditioned_model_recovers_its_coefficients_and_its_dependence(lse, table):
    rng = np.random.default_rng(2)
    x = 10**9 + np.cumsum(rng.integers(-5, 6, (200, 90)), axis=1)
    x[:, 70] = x[:, 3] + x[:, 50] - x[:, 8]
    truth = rng.integers(-9, 10, 90)
    truth[70] = 0
    report = lse.report("fit", "y ~ .", table({"y": x @ truth + 4} | {f"x{at}": x[:, at] for at in range(90)}))
    assert report.column("coefficients", "estimate") == [4, *truth[:70], None, *truth[71:]]
    assert report["aliases"] == [{"term": "x70", "equals": "x3 - x8 + x50"}]


def test_a_difference_that_was_rounded_is_dependent_in_any_column_order(lse, table):
    rng = np.random.default_rng(3)
    a = 1e6 + rng.normal(size=30) * 1e5
    b = a + rng.normal(size=30)
    path = table(
        {
            name: [f"{v:.15g}" for v in values]
            for name, values in {"y": rng.normal(size=30), "a": a, "b": b, "net": a - b}.items()
        }
    )
    for formula in ("y ~ a + b + net", "y ~ net + a + b", "y ~ b + net + a"):
        assert lse.report("fit", formula, path).row("rank")["rank"] == 3


def test_results_beyond_the_range_of_doubles_are_refused(lse, table):
    assert "Rescale" in lse.error("fit", "y ~ x", table(y=["1e200", "3e200", "2e200"], x=[1, 2, 3]))
    assert "Rescale" in lse.error("fit", "y ~ x", table(y=["1e-200", "3e-200", "2e-200"], x=[1, 2, 3]))


def test_long_values_are_counted_as_their_shortest_spelling_says():
    rng = np.random.default_rng(5)
    sizes = rng.uniform(1, 10, 40_000) * 10.0 ** rng.integers(-30, 30, 40_000) * rng.choice([-1, 1], 40_000)
    values = np.array([float(f"{size:.{digits}g}") for size, digits in zip(sizes, rng.integers(13, 18, 40_000))])
    is_short = [float(f"{value:.15g}") == value or (value.is_integer() and abs(value) < 2**53) for value in values]
    assert count_long(values) == is_short.count(False)
