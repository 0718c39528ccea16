import math

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close


@pytest.fixture
def data(table):
    rng = np.random.default_rng(0)
    numbers = {name: rng.uniform(1, 9, 40).round(2) for name in ("y", "x", "z")}
    return table(numbers | {"a": ["p", "q"] * 20, "b": list("uuvvwwuvwu") * 4})


@pytest.mark.parametrize(
    ("formula", "terms"),
    [  # as R's model.matrix names them
        ("y ~ x:z + x", "1 x x:z"),
        ("y ~ (x + z + a)^2 - x:z", "1 x z a[q] x:a[q] z:a[q]"),
        ("y ~ a * b", "1 a[q] b[v] b[w] a[q]:b[v] a[q]:b[w]"),
        ("y ~ a / b", "1 a[q] a[p]:b[v] a[q]:b[v] a[p]:b[w] a[q]:b[w]"),
        ("y ~ 0 + x + b + a", "x b[u] b[v] b[w] a[q]"),
        ("y ~ 0 + x:b + x:a", "x:b[u] x:b[v] x:b[w] x:a[q]"),
        ("y ~ x:a - 1", "x:a[p] x:a[q]"),
        ("y ~ . - b", "1 x z a[q]"),
        ("y ~ -1 + x + 1", "1 x"),
        ("Y ~ ` X `", "1 x"),
        (
            "y ~ poly(x,2):a + I( x/z )",
            "1 I(x/z) poly(x,2)[1]:a[p] poly(x,2)[2]:a[p] poly(x,2)[1]:a[q] poly(x,2)[2]:a[q]",
        ),
    ],
)
def test_columns_have_rs_names_and_order(lse, data, formula, terms):
    names = lse.report("fit", formula, data).column("coefficients", "term")
    assert [name.replace("(Intercept)", "1").replace(" ", "") for name in names] == terms.split()


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x^2", "I(x^2)"),
        ("y ~ .^0.5", "whole number"),
        ("y ~ x +", "x +[here]"),
        ("y ~ (x + z", "[here](x + z"),
        ("y ~ x z", "x [here]z"),
        ("y = x", "~"),
        ("~ x", "response"),
        ("y ~ 2*x", "I(2*x)"),
        ("y ~ ln(x)", "log()"),
        ("y ~ __import__('os')", "no function"),
        ("y ~ poly(x)", "degree"),
        ("y ~ log(x, 2)", "too many"),
        ("y ~ x:offset(z)", "offset"),
        ("y ~ log(.)", "dot"),
        ("y ~ y + x", "also among"),
        ("y ~ 0", "no terms"),
        ("y ~ `x", "backtick"),
        ("y ~ " + "(" * 101 + "x" + ")" * 101, "100 levels"),
    ],
)
def test_a_malformed_formula_is_a_usage_error_that_points_at_the_place(lse, data, formula, words):
    assert words in lse.error("fit", formula, data, status=2)


def test_a_hundred_levels_of_nesting_run(lse, data):
    nested = lse.report("fit", "y ~ " + "abs(1 * " * 100 + "x" + ")" * 100, data)
    assert nested["model"] == lse.report("fit", "y ~ x", data)["model"]


def test_arithmetic_has_the_usual_precedence(lse, table):
    x = np.arange(1.0, 9.0)
    path = table(y=-(x**2) / 4 + 2**-x * 3 - (x - 1 - 2), x=x)
    report = lse.report("fit", "y ~ 0 + I(-x^2/4 + 2^-x * 3 - (x - 1 - 2))", path)
    assert report.column("coefficients", "estimate") == [1]


def test_centring_inside_a_function_is_learnt_from_the_rows_used(lse, table, tiny_blocks):
    rng = np.random.default_rng(0)
    x, y = rng.normal(5, 2, 50).round(2), rng.normal(size=50).round(2)
    z = (x - x.mean()) / x.std(ddof=1)
    expected = np.linalg.lstsq(np.column_stack([z**0, z**2, np.exp(z)]), y - y.mean())[0]
    report = lse.report("fit", "center(y) ~ I(scale(x)^2) + exp(scale(center(x)))", table(y=[*y, "NA"], x=[*x, 99]))
    assert report.column("coefficients", "estimate") == close(expected, 10)


def test_orthogonal_polynomials_are_those_of_a_qr_decomposition(lse, table):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 3, 30).round(2), rng.normal(size=30).round(2)
    q, r = np.linalg.qr(np.vander(x, 5, increasing=True))
    report = lse.report("fit", "y ~ poly(x, 4)", table(y=y, x=x))
    assert report.column("coefficients", "estimate")[1:] == close((y @ q * np.sign(r.diagonal()))[1:], 10)


def test_a_polynomial_needs_enough_different_values(lse, table):
    assert "3 different values" in lse.error("fit", "y ~ poly(x, 2)", table(y=[1, 2, 3, 5], x=[1, 1, 2, 2]))


def test_a_result_that_is_not_finite_names_its_line(lse, table):
    path = table("y,x\n1,2\n\n2,0\n3,4\n")
    for formula in ("y ~ log(x)", "y ~ I(1/x)", "y ~ sqrt(x - 1)"):
        assert "line 4" in lse.error("fit", formula, path)


def test_a_column_named_like_an_interaction_keeps_its_backticks(lse, table):
    rng = np.random.default_rng(0)
    path = table({name: rng.integers(0, 99, 9) for name in ("y", "a", "b", "a:b")})
    report = lse.report("fit", "y ~ a * b + `a:b`", path, "--estimate", "`a:b`", "--estimate", "a:b")
    assert report.column("coefficients", "term")[3:] == ["`a:b`", "a:b"]
    assert report.column("estimates", "estimate") == report.column("coefficients", "estimate")[3:]


def test_comparisons_and_the_functions_of_several_arguments_are_rs(lse):
    """R: coef(lm(formula, mtcars))."""
    formula = "mpg ~ asinh(hp) + asin(wt/6) + pmin(wt, 3) + pmax(hp, 150, 30 * cyl) + I(wt >= 3.44)"
    expected = [68.2206495860628, -5.71811417777399, -7.99810430360966, -4.65211410913495, 0.00593274645044848]
    report = lse.report("fit", formula, SAMPLES / "cars.csv")
    assert report.column("coefficients", "estimate") == close([*expected, -0.270886126773682], 10)


@pytest.mark.parametrize(
    ("formula", "status", "words"),
    [
        ("y ~ lag(x)", 2, "no lags"),
        ("y ~ L.x", 1, "no lags"),
        ("y ~ i.a", 1, "factor(a)"),
        ("y ~ x [aw=z]", 2, "use --weights z."),
        ("y ~ x [pweight = z]", 2, "--weights z --se hc1"),
        ("y ~ a##b", 2, "a * b"),
        ("y ~ b %in% a", 2, "a / b"),
        ("y ~ x | a | x ~ z", 2, "no instruments"),
        ("cbind(y, z) ~ x", 2, "one response at a time"),
        ("y ~ tan(x)", 2, "asinh, pmin, pmax"),
        ("y ~ x > 3", 2, "I(x > 5)"),
        ('y ~ I(center(x) > 0 & a == "p")', 2, "its own I()"),
    ],
)
def test_a_habit_from_r_or_stata_is_told_what_to_type(lse, data, formula, status, words):
    assert words in lse.error("fit", formula, data, status=status)


@pytest.mark.parametrize(
    ("formula", "column", "own", "other"),
    [
        ("y ~ a + `a[q]`", "a[q]", "`a[q]`", "a[q]"),
        ("y ~ poly(x, 2) + `poly(x, 2)[1]`", "poly(x, 2)[1]", "`poly(x, 2)[1]`", "poly(x, 2)[1]"),
        ("y ~ z:log(x) + z:`log(x)`", "log(x)", "z:`log(x)`", "z:log(x)"),
        ("y ~ I(x + z) + I(`x + z`)", "x + z", "I(`x + z`)", "I(x + z)"),
    ],
)
def test_no_two_coefficients_share_a_name(lse, data, table, formula, column, own, other):
    frame = pd.read_csv(data).assign(w=np.sin(np.arange(40)))
    plain = lse.report("fit", formula.replace(f"`{column}`", "w"), table(frame.to_dict("list")))
    path = table(frame.rename(columns={"w": f'"{column}"'}).to_dict("list"))
    report = lse.report("fit", formula, path, "--estimate", own, "--estimate", other)
    expected = [plain.row("coefficients", name)["estimate"] for name in (own.replace(f"`{column}`", "w"), other)]
    assert report.column("estimates", "estimate") == expected
    assert [report.row("coefficients", name)["estimate"] for name in (own, other)] == expected


def test_levels_that_spell_one_name_twice_are_refused(lse, table):
    path = table(y=range(8), a=["p", "p]:b[u"] * 4, b=["u]:b[v", "u]:b[v", "v", "v"] * 2)
    assert "both be named" in lse.error("fit", "y ~ 0 + a:b", path)


@pytest.mark.parametrize(
    "arguments", [["y ~ `row()` + I(row())"], ["y ~ x", "--where", "`row()` + row() > 3"], ["`row()` ~ I(row())"]]
)
def test_a_calculation_does_not_replace_the_column_of_its_name(lse, table, arguments):
    path = table({"y": [1, 4, 2, 8], "x": [3, 1, 4, 1], "row()": [9, 2, 6, 5]})
    assert "Rename" in lse.error("fit", arguments[0], path, *arguments[1:])


def test_a_condition_may_be_spelt_in_two_ways(lse, data):
    y = pd.read_csv(data).y
    report = lse.report("fit", "y ~ I(row() > 30)", data, "--weights", "1 + (row() > 30.0)")
    assert report.column("coefficients", "estimate") == close([y[:30].mean(), y[30:].mean() - y[:30].mean()])


@pytest.mark.parametrize(
    ("formula", "plain"), [("y ~ I((a) != (b))", "y ~ I(a != b)"), ("y ~ (x + z)^(2)", "y ~ x * z")]
)
def test_spare_parentheses_change_nothing(lse, table, formula, plain):
    path = table(y=[1, 4, 2, 8, 5], x=[3, 1, 4, 1, 5], z=[9, 2, 6, 5, 3], a=list("ppqqp"), b=list("pqpqq"))
    one, other = (lse.report("fit", each, path).column("coefficients", "estimate") for each in (formula, plain))
    assert one == other


@pytest.mark.parametrize(
    ("typed", "value"),
    [("10^-3", 0.001), ("log(2)", math.log(2)), ("2^0.5", 2**0.5), ("abs(-1/4)", 0.25), ("exp(-sqrt(4))", math.e**-2)],
)
def test_arithmetic_on_numbers_alone_is_a_constant_of_a_linear_expression(lse, data, typed, value):
    report = lse.report("fit", "y ~ x", data, "--test", f"x = {typed}", "--estimate", f"x * {typed}")
    slope = report.row("coefficients", "x")
    assert report.row("tests")["statistic"] == close(((slope["estimate"] - value) / slope["std_error"]) ** 2)
    assert report.row("estimates")["estimate"] == close(slope["estimate"] * value) and not report.notes


@pytest.mark.parametrize("typed", ["log(0)", "0^-1", "(-8)^0.5", "9^9^9", "exp(1000)"])
def test_a_constant_without_a_value_is_refused(lse, data, typed):
    assert "not a finite number" in lse.error("fit", "y ~ x", data, "--test", f"x = {typed}", status=2)
