"""--by and --stack over files that differ in their types, names and units."""

import numpy as np
import pandas as pd
import pytest
from conftest import close


def test_each_group_has_the_precision_of_its_own_rows(lse, tmp_path):
    x, z, y = np.random.default_rng(1).random((3, 8))
    frame = pd.DataFrame({"y": y, "x": x, "z": z, "w": x + z})
    frame.astype("f4").assign(g="a").to_parquet(single := tmp_path / "single.parquet")
    frame.assign(g="b", w=x + z + 1e-8 * y**2).to_parquet(double := tmp_path / "double.parquet")

    def estimates(*arguments):
        return lse.report("fit", "y ~ x + z + w", *arguments).column("coefficients", "estimate")

    alone = estimates(single) + estimates(double)
    assert alone[3] is None and alone[7] is not None
    grouped = estimates(single, double, "--by", "g")
    assert grouped == estimates(double, single, "--by", "g")
    # Whether long values count as their doubles is decided over all the rows, which costs a few digits here.
    assert grouped[:4] == alone[:4] and grouped[4:] == close(alone[4:], 5)


def test_crossed_groups_never_share_a_name(lse, table):
    for last, names in [("q:r", ['p:"q:r"', '"p:q":r']), ("s", ["p:s", "p:q:r"])]:
        data = table(y=[1, 2, 4, 8], a=["p:q", "p:q", "p", "p"], b=["r", "r", last, last])
        assert lse.report("fit", "y ~ 1", data, "--by", "a:b").column("coefficients", "by") == names


def test_stacked_columns_may_be_spelt_otherwise_in_a_later_file(lse, table):
    files = table(a=[1, 3], b=[2, 5]), table(B=[7], A=[4])
    report = lse.report("fit", "value ~ k", *files, "--stack", "k=a,b", "-t", "observations")
    assert list(map(int, report.column("observations", "value"))) == [1, 2, 3, 5, 4, 7]
    assert "A" not in report["observations"][0]


@pytest.mark.parametrize(
    ("a", "b"),
    [(["$1", "$3"], ["€2", "€5"]), (["1%", "3%"], [0.2, 0.5]), (["06:00", "07:00"], ["2024-01-01", "2024-01-02"])],
)
def test_columns_in_different_units_are_not_stacked(lse, table, a, b):
    assert "one unit" in lse.error("fit", "value ~ k", table(a=a, b=b), "--stack", "k=a,b")
    assert "one unit" in lse.error("anova1", "~ a + b", table(a=a, b=b))


def test_zero_needs_no_sign_to_be_stacked(lse, table):
    data = table(a=[0, 0], b=["$2", "$5"])
    assert lse.report("fit", "value ~ k", data, "--stack", "k=a,b").column("coefficients", "estimate") == [0, 3.5]


def test_the_stacked_value_hides_a_column_of_that_name(lse, table):
    data = table(a=[1, 3], b=[2, 5], value=["x", "y"])
    report = lse.report("fit", "value ~ .", data, "--stack", "k=a,b", "-t", "coefficients", "-t", "observations")
    assert report.column("coefficients", "estimate") == [2, 1.5] and "stacked_value" in report.notes
    assert report.column("observations", "value_input") == [*"xxyy"]
    data = table(a=[1, 3], b=[2, 5], Value=[10, 20])
    assert lse.report("fit", "value ~ Value", data, "--stack", "k=a,b").row("coefficients", "Value")["estimate"] == 0.25
