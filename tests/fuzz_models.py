"""Targets for fuzz.py: conditions, the options of experiments and panels, and models that are saved and applied.

The functions named check_ raise on a wrong answer, which ends the run. The tests call them too.
"""

import math
import operator
from fractions import Fraction

import pandas as pd

import lse_cli
from lse_cli.errors import ModelError

HEADER = ("y", "x", "z", "k", "w", "g", "h", "ok", "day")
COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
TOKENS = [*"&|!<>=()\"'`,%-\\ \n", "==", "%in%", "c(", "is.na(", "row()", "TRUE", "NA", "center(", "log(", "pmin("]
TOKENS += ["factor(", "x", "g", "day", "1e999", "0", '"2020Q1"', '"25:00"', '"0001-01-01T00:00+23:59"']
TERMS = ["x", "z", "g", "h", "ok", "day", "factor(k)", "k", "g:h", "g * x", "g / h", "x:z", "z:h", "I(2 * x)"]
TERMS += ["log(x)", "poly(x, 2)", "poly(z, 3, raw=TRUE)", "center(x):g", "scale(z)", "exp(scale(x) / 9)", "offset(z)"]
TERMS += ["asinh(z)", "pmin(x, z)", "pmax(x, 4):h", "I(x / k)", "I(center(z) > 0)", 'center(g == "a")', "I(row())"]


def random_rows(rng, count, gaps=0.05):
    """As text. Few values, so that comparisons meet ties."""
    pools = {
        "y": [f"{rng.uniform(1, 50):.{rng.choice([2, 2, 15])}f}" for _ in range(count)],
        "x": [f"{tenths / 10}" for tenths in rng.sample(range(1, 90), 12)],
        "z": [f"{tenths / 10}" for tenths in range(-9, 10)],
        "k": ["4", "6", "10"],
        "w": ["0", "0.5", "1", "1", "2", "3"],
        "g": "abc",
        "h": "ab",
        "ok": rng.choice([("TRUE", "FALSE"), ("True", "False")]),
        "day": [f"2021-{month:02}-15" for month in range(1, 13)],
    }
    return [{name: "" if rng.random() < gaps else rng.choice(pools[name]) for name in HEADER} for _ in range(count)]


def written(rows, path):
    path.write_text("".join(",".join(line) + "\n" for line in [HEADER, *(row.values() for row in rows)]))
    return str(path)


def _comparison(rng):
    """Its text, and its truth in a row and that row's number: True, False, or None where it is unknown."""
    symbol = rng.choice(list(COMPARISONS))
    holds, equal = getattr(operator, COMPARISONS[symbol]), rng.choice(["==", "!="])
    bound, month, label = f"{rng.randint(-9, 50) / 10}", rng.randint(1, 12), rng.choice("abc")

    def on(names, truth):
        return lambda row, _: truth(*(row[name] for name in names)) if all(row[name] for name in names) else None

    return rng.choice(
        [
            (f"x {symbol} {bound}", on("x", lambda x: holds(Fraction(x), Fraction(bound)))),
            (f"x {symbol} k", on("xk", lambda x, k: holds(Fraction(x), Fraction(k)))),
            (f"3 * z + 0.1 {symbol} x", on("zx", lambda z, x: holds(3 * Fraction(z) + Fraction("0.1"), Fraction(x)))),
            (f"pmax(z, 0) {symbol} 0", on("z", lambda z: holds(max(Fraction(z), 0), 0))),
            (f'"2021-{month:02}-15" {symbol} day', on(["day"], lambda day: holds(month, int(day[5:7])))),
            (f'g {equal} "{label}"', on("g", lambda g: (g == label) == (equal == "=="))),
            (f"g {equal} h", on("gh", lambda g, h: (g == h) == (equal == "=="))),
            ("ok == TRUE", on(["ok"], lambda ok: ok.upper() == "TRUE")),
            (f'g %in% c("{label}", "b")', lambda row, _: row["g"] in (label, "b")),
            ("k %in% c(4, 10)", lambda row, _: row["k"] in ("4", "10")),
            (f'factor(k) {equal} "6"', on("k", lambda k: (k == "6") == (equal == "=="))),
            ("is.na(z)", lambda row, _: not row["z"]),
            (f"row() {symbol} {3 * month}", lambda _, number: holds(number, 3 * month)),
        ]
    )


def random_condition(rng, depth=2):
    """With Kleene's logic of three values, as in R."""
    if not depth or rng.random() < 0.3:
        return _comparison(rng)
    symbol = rng.choice("&||!")
    (one_text, one), (other_text, other) = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
    if symbol == "!":
        return f"!({one_text})", lambda *row: None if one(*row) is None else not one(*row)

    def joined(*row):
        truths, decisive = (one(*row), other(*row)), symbol == "|"
        return decisive if decisive in truths else None if None in truths else not decisive

    return f"({one_text}) {symbol} ({other_text})", joined


def _tables(formula, data, **options):
    """None if the rows cannot answer."""
    try:
        return dict(lse_cli.fit(formula, data, **options))
    except ModelError:
        return None


def check_where(rng, folder):
    """--where gives the numbers of the same rows chosen beforehand. Returns whether there were any."""
    rows, (text, truth) = random_rows(rng, 60), random_condition(rng)
    truths = [truth(row, number) for number, row in enumerate(rows, 1)]
    kept = [row for row, is_true in zip(rows, truths) if is_true]
    whole = written(rows, folder / "whole")

    shown = _tables(f"y ~ 0 + I(1 + ({text}))", whole, tables="cross_products")
    known = [is_true for row, is_true in zip(rows, truths) if row["y"] and is_true is not None]
    assert shown["cross_products"].value[0] == sum((1 + is_true) ** 2 for is_true in known), text

    if len(kept) < 10:  # a column of so few may be all gaps, which is then not known to hold labels
        return False
    formula = "y ~ " + " + ".join(rng.sample(["x", "g", "center(z)", "poly(x, 2)", "factor(k)", "day"], 2))
    options = rng.choice([{}, {"weights": "w"}, {"se": "hc1"}, {"by": "h"}, {"cluster": "k:h"}])
    options["tables"] = ["coefficients", "model", "residual_summary"]
    found = _tables(formula, whole, where=text, **options)
    expected = _tables(formula, written(kept, folder / "kept"), **options)
    assert (found is None) == (expected is None), text
    if found and "by" in options:  # a group may have only rows for which the condition is unknown
        found = {name: table[table.by.isin(expected[name].by)].reset_index(drop=True) for name, table in found.items()}
    elif found:
        assert found["model"].n_dropped[0] == expected["model"].n_dropped[0] + truths.count(None), text
    for name in found or ():
        sides = (tables[name].drop(columns="n_dropped", errors="ignore") for tables in (found, expected))
        pd.testing.assert_frame_equal(*sides, rtol=1e-9, atol=1e-12, check_dtype=False, obj=text)
    return bool(found)


def check_saved(rng, folder):
    """A saved model gives its own rows their fitted values, and errors of σ√(h/w). Returns whether it was fitted."""
    rows = random_rows(rng, rng.choice([12, 20, 50]), gaps=rng.choice([0, 0.03]))
    terms = rng.sample(TERMS, rng.randint(1, 3)) + [f"I({random_condition(rng, 1)[0]})"] * (rng.random() < 0.3)
    formula = f"{rng.choice(['y', 'log(y)', 'y - k', 'ok'])} ~ {rng.choice(['', '', '0 + '])}{' + '.join(terms)}"
    weights, weight_of = rng.choice(
        [
            (None, lambda row: 1),
            ("w", lambda row: float(row["w"])),
            ("k", lambda row: float(row["k"])),
            ('1 + (h == "a")', lambda row: 1 + (row["h"] == "a")),
        ]
    )
    options = {"weights": weights, "coding": rng.choice(["treatment", "sum", "none"])}
    options |= rng.choice([{}, {}, {}, {"se": "hc3"}, {"cluster": "k"}, {"se": "hac", "order": "day"}])
    options |= rng.choice([{}, {}, {"where": "x > 1"}, {"against": f"~ 0 + {terms[0]}"}, {"constraint": "x = 1"}])
    path, model = written(rows, folder / "rows"), folder / "model.json"
    try:
        fit = lse_cli.fit(formula, path, tables=["observations", "model"], save=model, **options)
    except lse_cli.LseError:
        return False
    predictions, sigma = lse_cli.predict(model, path)["predictions"], fit["model"].sigma[0]
    is_classical = not {"se", "cluster"} & options.keys()
    for own in fit["observations"].dropna(subset="fitted").itertuples():
        new = predictions.iloc[own.row - 1]
        assert new.status == "ok" and math.isclose(new.fitted, own.fitted, rel_tol=1e-13, abs_tol=1e-13), formula
        if is_classical and not math.isnan(sigma):
            std_error = sigma * math.sqrt(own.leverage / weight_of(rows[own.row - 1]))
            assert math.isclose(new.std_error, std_error, rel_tol=1e-9, abs_tol=1e-13), formula
            assert new.pred_low <= new.conf_low <= new.fitted, formula
    return True


def _mutated(rng, text):
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *TOKENS]) + text[at + rng.choice([0, 0, 1, 3]) :]
    return text


def conditions(rng, folder):
    if rng.random() < 0.3:
        check_where(rng, folder)
    text, path = _mutated(rng, random_condition(rng)[0]), written(random_rows(rng, 20, 0.2), folder / "data")
    return rng.choice(
        [
            ["fit", "y ~ x", path, f"--where={text}", *rng.choice([[], ["--by=g:h"], ["-t", "observations"]])],
            ["fit", f"y ~ g * I({text})", path, *rng.choice([[], ["--save=-"], ["--means=g"], ["--plot=-"]])],
            ["fit", "y ~ x", path, f"--weights={text}"],
            ["blue-check", "y ~ x", path, f"--variance=1 + ({text})"],
            ["anova1", "--", f"{text} ~ g", path],
        ]
    )


def saved(rng, folder):
    """Then the same model meets other rows."""
    (folder / "model.json").unlink(missing_ok=True)
    check_saved(rng, folder)
    others = written(random_rows(rng, rng.choice([1, 5]), gaps=0.3), folder / "others")
    return ["predict", str(folder / "model.json"), others, *rng.choice([[], ["--back-transform"], ["-f", "json"]])]


def designs(rng, folder):
    """Small designs, balanced or not, under random combinations of the options for experiments and panels."""
    rows = random_rows(rng, rng.choice([2, 5, 18, 18, 36]), gaps=rng.choice([0, 0, 0.1]))
    if rng.random() < 0.6:
        for at, row in enumerate(rows):
            row.update(g="abc"[at % 3], h="ab"[at // 3 % 2], k=str(at // 6 + 1), w=str(at // 3 + 1))
    shared = ["--by ok", "--by ok:h", "--where x>2", '--where g!="a"', "--where row()!=1", "--levels g=c,a,b"]
    shared += ["--levels h=b", "--reference g=b", "--estimate g[b]/x", "--estimate exp(g[c])", "--plot -", "-f json"]
    shared += ["-f html", "-f csv", "--get estimate[g,b]", "--get p_value[g]"]
    errors = ["--weights w", "--se hc1", "--se hc3", "--cluster k", "--cluster g:h", "--se hac --order day"]
    means = ["--means g", "--means g:h", "--means g|h", "--at x=2", "--at h=a", "--back-transform", "--coding sum"]
    means += ["--type 1", "--type 3", *(f"--compare {name}" for name in ("tukey", "holm", "dunnett", "games-howell"))]
    others = ["-t lack_of_fit", "-t observations", "-t vif -t moments", "--test x=0", "--coding none", "--save -"]
    stacked = ["value ~ t * g + Error(w / t)", "value ~ t + h", "value ~ t * center(y)"]
    command, formulas, choices = rng.choice(
        [
            (
                "anova",
                ["y ~ g * h", "log(y) ~ g + center(x)", "1/y ~ g / h + k", "y ~ 0 + g:h"],
                means + errors + others,
            ),
            ("anova", ["y ~ g * h + Error(k / h)", "sqrt(y) ~ g * h + Error(w)", "y ~ g + I(x) + Error(k/g)"], means),
            ("anova --stack t=x,z", stacked, [*means, "--means t", "--means t|g", "-t observations"]),
            ("fit", ["y ~ x | g", "y ~ x + g | k + h", "ok ~ x * z | g:h + k", "y ~ 1 | w"], errors + others),
            ("fit", ["log(y) ~ x * g + h", 'y ~ g + I(h == "a" | x > 3) + x'], means + errors + others),
            ("anova2", ["y ~ g * h", "log(y) ~ g / h"], means),
            ("blue-check", ["y ~ x + g", "ok ~ x"], [*errors, "-t box_cox", "-t lack_of_fit"]),
        ]
    )
    chosen = [*rng.sample(choices, rng.randrange(4)), *rng.sample(shared, rng.randrange(3))]
    return [*command.split(), rng.choice(formulas), written(rows, folder / "data"), *" ".join(chosen).split()]


MODEL_TARGETS = conditions, designs, saved
