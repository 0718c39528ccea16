import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close, process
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
