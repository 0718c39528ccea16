import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close, process
from fuzz_models import check_saved
from scipy import stats

from lse_cli.model.saved import VERSION

CARS, OXYGEN = SAMPLES / "cars.csv", SAMPLES / "oxygen.csv"


@pytest.fixture
def save(lse, tmp_path):
    def saved(*arguments):
        assert lse("fit", *arguments, "--save", tmp_path / "model.json").status == 0
        return tmp_path / "model.json"

    return saved


def test_intervals_have_the_textbook_form(lse, save):
    data, x = pd.read_csv(OXYGEN), np.array([45, 55, 70])
    line, rss = np.polyfit(data.oxy, data.time, 1, full=True)[:2]
    share = 1 / 24 + (x - data.oxy.mean()) ** 2 / data.oxy.var() / 23
    report = lse.report("predict", save("time ~ oxy", OXYGEN), SAMPLES / "runners.csv", "--level", "0.9")
    for field, spread in (("conf_high", share), ("pred_high", share + 1)):
        assert report.column("predictions", field) == close(
            np.polyval(line, x) + stats.t.ppf(0.95, 22) * np.sqrt(rss / 22 * spread)
        )
    assert report.column("predictions", "status") == ["ok", "ok", "extrapolated"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["log(mpg) ~ poly(wt, 3) + I(scale(hp)^2) + factor(cyl) * center(wt) + offset(am/10)"],
        ["mpg ~ wt + factor(cyl) * factor(am)", "--coding", "sum", "--weights", "1/wt", "--se", "hc3"],
        ["mpg ~ wt + hp + I(wt + hp)", "--constraint", "wt = 2*hp"],
        ["mpg ~ factor(cyl)", "--against", "mpg ~ cyl"],
        ["mpg ~ 1"],
    ],
)
def test_predicting_the_fitted_rows_gives_the_fitted_values(lse, save, table, arguments):
    fitted = lse.report("fit", *arguments, CARS, "-t", "observations").column("observations", "fitted")
    some_rows = table(dict(pd.read_csv(CARS).drop(columns="mpg")[:5]))
    assert lse.report("predict", save(*arguments, CARS), some_rows).column("predictions", "fitted") == close(
        fitted[:5], 15
    )


def test_a_cubic_in_epoch_seconds_keeps_its_digits(lse, save, table):
    steps = np.arange(30)
    model = save("y ~ poly(t, 3, raw=TRUE)", table(y=steps**3 - 7 * steps, t=1_718_000_000 + steps))
    assert lse.report("predict", model, table(t=[1_718_000_040])).column("predictions", "fitted") == [63720]


def test_rows_that_cannot_be_predicted_say_why(lse, save, table):
    a, b = np.array([1, 2, 3, 4, 5, 6]), np.array([3, 1, 4, 1, 5, 9])
    model = save(
        "y ~ a + b + total + g", table(y=[2, 7, 1, 8, 2, 8], a=a / 10, b=b / 10, total=(a + b) / 10, g="pqpqpp")
    )
    new = table(a=[0.1, 0.1, 0.1, "", 0.1], b=[0.2] * 5, total=[0.3, 0.1 + 0.2, 0.31, 0.3, 0.3], g="ppppz")
    report = lse.report("predict", model, new)
    assert report.column("predictions", "status") == ["ok", "ok", "not_estimable", "missing", "unseen_level"]
    assert report.column("predictions", "fitted")[2:] == [None] * 3 and "not_predicted" in report.notes


def test_a_weighted_model_needs_weights_for_prediction_intervals(lse, save, table):
    model = save("mpg ~ hp", CARS, "--weights", "wt")
    assert lse.report("predict", model, table(hp=[100])).column("predictions", "pred_low") == [None]
    sigma = lse.report("fit", "mpg ~ hp", CARS, "--weights", "wt").row("model")["sigma"]
    row = lse.report("predict", model, table(hp=[100], wt=[4])).row("predictions")
    assert row["pred_high"] - row["fitted"] == close(stats.t.ppf(0.975, 30) * np.hypot(row["std_error"], sigma / 2))


def test_a_model_remembers_what_marks_a_gap(lse, save, table):
    model = save(
        "y ~ x + g",
        table(y=[1, 2, 4, 9, 3], x=[1, 2, 3, 5, -999], g=["EU", "NA", "EU", "NA", "EU"]),
        "--na=",
        "--na=-999",
    )
    assert lse.report("predict", model, table(x=[2, -999], g=["NA", "NA"])).column("predictions", "status") == [
        "ok",
        "missing",
    ]


def test_a_model_can_be_piped():
    model = process("fit", "time ~ oxy", OXYGEN, "--save", "-").stdout
    assert (
        process("predict", "-", SAMPLES / "runners.csv", input=model).stdout.splitlines()[1].startswith(b"A,45,1,872.")
    )


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_model_of_every_format_version_opens(lse, table, version):
    """Expected from R: lm(log(mpg) ~ poly(wt, 2) + I(scale(hp)^2) + factor(cyl), weights = wt)."""
    report = lse.report(
        "predict",
        Path(__file__).with_name("saved_models") / f"version_{version}.json",
        table(wt=[3], hp=[150], cyl=[6]),
    )
    row = report.row("predictions")
    assert (row["fitted"], row["pred_low"]) == close((3.00573953714583, 2.72083315279888), 11)


def test_a_damaged_or_newer_model_is_refused(lse, save, table):
    text = save("time ~ oxy", OXYGEN).read_text()
    content = json.loads(text)
    assert lse("predict", table(json.dumps(content, indent=4, sort_keys=True)), OXYGEN).status == 0
    assert "cut-off" in lse.error("predict", table(text[:300]), OXYGEN)
    assert "edited" in lse.error("predict", table(json.dumps(content | {"sigma": 1.0})), OXYGEN)
    assert "newer lse" in lse.error("predict", table(json.dumps(content | {"version": VERSION + 1})), OXYGEN)
    assert "MODEL FILE" in lse.error("predict", OXYGEN, OXYGEN)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_model_predicts_its_own_rows(tmp_path, seed):
    check_saved(random.Random(seed), tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        ["mpg ~ factor(cyl)", "--weights", "cyl"],
        ["mpg ~ factor(cyl) + wt", "--se", "hac", "--order", "cyl"],
        ["mpg / cyl ~ factor(cyl)"],
    ],
)
def test_a_factor_may_also_have_been_a_number(lse, save, arguments):
    fitted = lse.report("fit", *arguments, CARS, "-t", "observations").column("observations", "fitted")
    assert lse.report("predict", save(*arguments, CARS), CARS).column("predictions", "fitted") == close(fitted)


def test_such_a_model_opens_as_the_first_release_saved_it(lse, table):
    """From lse 0.1.0: fit 'mpg ~ factor(cyl)' cars.csv --weights cyl --save. The mean of the six-cylinder cars."""
    model = Path(__file__).with_name("saved_models") / "version_1_weighted_by_factor.json"
    assert lse.report("predict", model, table(cyl=[6])).row("predictions")["fitted"] == close(138.2 / 7)


def test_an_offset_outside_its_range_is_an_extrapolation(lse, save, table):
    report = lse.report("predict", save("mpg ~ wt + offset(hp/100)", CARS), table(wt=[3, 3], hp=[100, 9000]))
    assert report.column("predictions", "status") == ["ok", "extrapolated"]


@pytest.mark.parametrize("term", ["price", "I(price > 2 | x > 3)"])
def test_another_currency_is_refused(lse, save, table, term):
    model = save(f"y ~ {term}", table(y=[1, 3, 2, 5], x=[1, 2, 3, 4], price=["$1", "$2", "$4", "$5"]))
    assert "fitted on $" in lse.error("predict", model, table(x=[1], price=["€2"]))
    assert lse("predict", model, table(x=[1], price=[2])).status == 0


def test_a_condition_keeps_its_date_format_and_may_meet_an_empty_column(lse, save, table):
    data = table(y=[1, 3, 7, 9], day=["1/2/2020", "2/2/2020", "1/3/2020", "2/3/2020"], g="abab")
    model = save('y ~ I(day >= "2020-03-01") + I(g == "b")', data, "--date-format", "day=%d/%m/%Y")
    assert lse.report("predict", model, table(day=["1/4/2020"], g="b")).row("predictions")["fitted"] == 9
    assert lse.report("predict", model, table(day=["1/4/2020"], g=[""])).row("predictions")["status"] == "missing"


def test_back_transform_undoes_the_left_side(lse, save, table):
    """R: exp(predict(lm(log(mpg) ~ wt), data.frame(wt = 3), interval = "prediction"))."""
    row = lse.report("predict", save("log(mpg) ~ wt", CARS), table(wt=[3]), "--back-transform").row("predictions")
    assert [row["fitted"], row["pred_low"], row["pred_high"]] == close(
        [20.4209146604272, 15.3925762329784, 27.091875281735]
    )
    assert row["std_error"] is None
    assert "left side is mpg" in lse.error("predict", save("mpg ~ wt", CARS), CARS, "--back-transform", status=2)


def test_an_end_outside_the_range_of_the_transform_is_zero_or_null(lse, save, table):
    root = lse.report("predict", save("sqrt(mpg) ~ wt", CARS), table(wt=[10]), "--back-transform").row("predictions")
    assert root["pred_low"] == 0 < root["fitted"]
    row = lse.report("predict", save("1/mpg ~ wt", CARS), table(wt=[0.3]), "--back-transform").row("predictions")
    assert row["pred_high"] is None and 0 < row["pred_low"] < row["conf_low"] < row["fitted"] < row["conf_high"]


def test_fractions_are_not_taken_for_per_cent(lse, table, tmp_path):
    fractions, shown, plain = (table(y=[1, 2, 4], p=p.split()) for p in ("0.1 0.2 0.4", "10% 20% 40%", "10 20 40"))
    for fitted_on, new in ((fractions, shown), (shown, fractions)):
        lse("fit", "y ~ p", fitted_on, "--save", model := tmp_path / "model.json")
        assert "fractions" in lse.error("predict", model, new)
    assert lse.report("predict", model, plain).column("predictions", "fitted") == close([1, 2, 4])


def test_truth_values_match_in_any_letter_case(lse, table, tmp_path):
    lse("fit", "y ~ b", table(y=[1, 3, 10], b=["FALSE", "FALSE", "TRUE"]), "--save", model := tmp_path / "model.json")
    assert lse.report("predict", model, table(b=["True", "false"])).column("predictions", "fitted") == close([10, 2])


def test_rows_of_scenarios_are_no_footer(lse, save, table):
    model = save("mpg ~ wt", CARS)
    scenarios = table(case=["a", "Min", "Max", "Mean"], wt=[2, 1.5, 5, 2.8333333333])
    assert len(lse.report("predict", model, scenarios)["predictions"]) == 4
    assert "summary" in lse.error("predict", model, table(case=["a", "b", "Total"], wt=[2, 3, 5]))


@pytest.mark.parametrize(
    ("name", "text", "fitted"),
    [
        ("times", "t\n08:00\n09:00\n11:00\n", [1, 2, 10]),
        ("thousands", "g;z\n500;1,5\n1.000;2\n", [1.75, 6]),
    ],
)
def test_rows_are_read_as_the_first_release_read_those_of_its_fit(lse, table, name, text, fitted):
    """From lse 0.1.0: a parabola through three times of day under --date-format %H:%M; and two groups' means."""
    model = Path(__file__).with_name("saved_models") / f"version_1_{name}.json"
    report = lse.report("predict", model, table(text))
    assert report.column("predictions", "fitted") == close(fitted)
    assert set(report.column("predictions", "status")) == {"ok"}
