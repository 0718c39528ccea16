import random
from fractions import Fraction

import numpy as np
import pytest

from lse_cli.exact import quantiles
from lse_cli.exact.column import LIMB, Exact
from lse_cli.exact.decimals import recover
from lse_cli.exact.fixed import product
from lse_cli.exact.sums import WIDEST_LIMB, CrossSums, cross_products
from lse_cli.executor import ordered_map
from lse_cli.model.timeline import newey_west


def fractions_of(column):
    return [column.at(row) for row in range(column.size)]


@pytest.mark.parametrize(
    "texts",
    [
        ["0.1", "-2.25", "300"],
        ["1000000000000.4", "1000000000000.3"],
        ["1.00027e-09", "927358", "0"],
        ["6.626e-34", "1.6e-19"],
        ["1e22", "2.5e30"],
        ["9007199254740991", "1"],
        ["0"] * 99 + ["0.001"] + ["0"] * 99,
    ],
)
def test_decimals_are_recovered_as_typed(texts):
    [column] = recover(np.array([list(map(float, texts))]))
    assert fractions_of(column) == list(map(Fraction, texts))
    assert column.rounding == 0


def test_sums_products_and_powers_of_columns_lose_nothing():
    rng = np.random.default_rng(0)
    a, b = recover(np.array([rng.normal(size=40) * 1e9, rng.normal(size=40).round(3)]))
    expected = [abs(x * y - y**5) for x, y in zip(fractions_of(a), fractions_of(b))]
    assert fractions_of(abs(a * b + (b**5).times(Fraction(-1)))) == expected


def test_sums_pass_the_range_of_int64():
    column = Exact.of_integers(np.full(1 << 17, LIMB), LIMB)
    sums, products = CrossSums(1, 1), cross_products([column], [column])
    for _ in range(200):
        sums.add(products)
    assert sums.total([Fraction(1)], [Fraction(1)])[0, 0] == 200 * 2**57


def test_wide_limbs_are_summed_exactly():
    values = WIDEST_LIMB - np.random.default_rng(0).integers(0, 9, 1 << 17)
    column, sums = Exact.of_integers(values, WIDEST_LIMB).limbs(WIDEST_LIMB), CrossSums(1, 1)
    for _ in range(40):
        sums.include(cross_products([column], [column]))
    assert len(column.parts) == 1
    assert sums.total([Fraction(1)], [Fraction(1)])[0, 0] == 40 * sum(int(value) ** 2 for value in values)


def test_sums_by_cell_are_the_same_by_sorting_and_by_scattering():
    rng = np.random.default_rng(0)
    values, cells = rng.integers(-1000, 1000, (8, 5000)), rng.integers(0, 3, 5000)
    columns = [Exact.of_integers(row.astype(float), 1000) for row in values]
    for count in (2, 8):
        expected = [values[:count, cells == cell] @ values[:count, cells == cell].T for cell in range(3)]
        assert (cross_products(columns[:count], columns[:count], cells, (3,)).sums == expected).all()


def test_the_limb_product_agrees_with_python_integers():
    rng = random.Random(0)
    left, right = (
        np.array([[rng.randrange(-(2**bits), 2**bits) for _ in range(columns)] for _ in range(rows)], object)
        for rows, columns, bits in ((30, 40, 300), (40, 140, 200))
    )
    right[20:, 128:] = 0
    assert abs(product(left, right, 260) - ((left @ right) >> 260)).max() <= 100


@pytest.mark.parametrize("draw", ["normal", "poisson", "standard_cauchy"])
def test_order_statistics_by_counting_equal_those_by_sorting(monkeypatch, draw):
    monkeypatch.setattr(quantiles, "HELD_VALUES", 5)
    values = getattr(np.random.default_rng(0), draw)(size=3000) - 1.0
    ranks, chunks = [0, 1, 749, 1500, 2998, 2999], np.split(values, 6)
    assert quantiles.order_statistics(lambda look: map(look, chunks), 3000, ranks) == np.sort(values)[ranks].tolist()


@pytest.mark.parametrize("lags", [0, 1, 7])
def test_window_sums_give_bartletts_weights(lags):
    scores = np.random.default_rng(0).normal(size=(2, 30))
    weights = np.maximum(0, 1 - abs(np.arange(30)[:, None] - np.arange(30)) / (lags + 1))
    assert newey_west(np.split(scores, [3, 4, 20], axis=1), 2, lags) == pytest.approx(scores @ weights @ scores.T)


def test_threads_raise_the_failure_that_comes_first():
    def items():
        yield from range(9)
        raise KeyError

    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(ordered_map(lambda item: 60 // (6 - item), items()))
    assert results == [10, 12, 15, 20, 30, 60]
