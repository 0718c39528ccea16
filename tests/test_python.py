import doctest
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, SAMPLES
from threadpoolctl import threadpool_info

import lse_cli
from lse_cli.api import commands
from lse_cli.api.keywords import PredictKeywords
from lse_cli.cli.main import lse as program

CARS = SAMPLES / "cars.csv"


@pytest.fixture
def cars():
    return pd.read_csv(CARS)


def test_the_examples_of_the_manual_print_what_it_shows(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / "docs" / "python.md").read_text("utf-8").replace("\n```", "\n\n```")
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    ("command", "formula", "keywords"),
    [
        ("fit", "log(mpg) ~ wt + hp | am", {"cluster": "cyl", "where": "hp < 300", "estimate": "wt / hp"}),
        ("fit", "mpg ~ wt", {"by": "cyl:am", "level": 0.9, "weights": "1/hp"}),
        ("anova", "mpg ~ cyl + center(wt)", {"compare": "tukey", "type": 3}),
        ("anova1", "mpg ~ cyl", {"levels": "cyl=8,6,4"}),
        ("anova2", "mpg ~ cyl * am", {"means": "cyl | am"}),
        ("blue-check", "log(mpg) ~ log(wt)", {"simulate": 20, "seed": 1}),
    ],
)
def test_a_function_gives_what_its_command_prints(lse, cars, command, formula, keywords):
    arguments = [command, formula, CARS, *(f"--{name}={value}" for name, value in keywords.items())]
    for data in (cars, CARS, [str(CARS)]):
        result = getattr(lse_cli, command.replace("-", "_"))(formula, data, **keywords)
        assert json.loads(result.text("json"))["tables"] == lse.report(*arguments)
    assert f"{result}\n" == lse(*arguments).out


def test_every_option_of_a_command_is_a_keyword():
    own = {command.name: command.keywords for command in vars(commands).values() if type(command) is commands.Command}
    for name, keywords in (own | {"predict": PredictKeywords.__annotations__}).items():
        options = {option.name for option in program.commands[name].params}
        only_typed = {"formula", "model", "files", "table", "format", "get", "output", "exit_zero"}
        assert options - only_typed == set(keywords) - {"tables"}, name


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"wt": "float32", "hp": "uint16", "mpg": "Sparse[float]"}),
        lambda frame: frame.set_index(["cyl", "am"]).iloc[::-1],
        lambda frame: frame.assign(unused=[[1]] * 32),
    ],
)
def test_the_types_and_the_index_of_a_frame_change_no_number(cars, change):
    assert lse_cli.fit("mpg ~ wt + hp", change(cars))["model"].equals(lse_cli.fit("mpg ~ wt + hp", CARS)["model"])


def test_rows_come_back_with_their_index_and_their_types(cars):
    cars = cars.set_index("model").rename(columns={"am": "fitted"}).astype({"cyl": "category"})
    cars.iloc[1] = np.nan
    result = lse_cli.fit("mpg ~ wt", cars, where="row() != 3", by="cyl", tables="observations")
    expected = cars.drop(cars.index[2]).rename(columns={"fitted": "fitted_input"})
    cars.iloc[0, 0] = 0.0  # too late to matter
    rows = result["observations"]
    pd.testing.assert_frame_equal(rows[expected.columns], expected)
    assert np.allclose(rows.fitted + rows.residual, rows.mpg, equal_nan=True)


def test_predict_takes_a_result_or_a_file(cars, tmp_path):
    result = lse_cli.fit("mpg ~ wt", cars, save=tmp_path / "model.json")
    new = pd.DataFrame({"wt": [3, None, 4]}, index=list("abc"))
    expected = np.polyval(np.polyfit(cars.wt, cars.mpg, 1), new.wt)
    for model in (result, tmp_path / "model.json"):
        fitted = lse_cli.predict(model, new)["predictions"].fitted
        assert list(fitted.index) == list("abc") and np.allclose(fitted, expected, equal_nan=True)
    with pytest.raises(lse_cli.LseError, match="save=True"):
        lse_cli.predict(lse_cli.fit("mpg ~ wt", cars), new)


def test_an_undefined_number_is_nan(cars):
    assert np.isnan(lse_cli.fit("mpg ~ wt", cars)["model"].within_r_squared).all()


def test_a_result_can_be_pickled(cars):
    result = lse_cli.fit("mpg ~ wt", cars, tables=["coefficients", "observations"], save=True, plot=True)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.text("json"), copy.model) == (result.text("json"), result.model)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"clusters": "cyl"}, "Did you mean 'cluster'"),
        ({"robust": True}, "se='hc1'"),
        ({"zzz": 1}, "weights and where"),
        ({"weights": np.ones(32)}, "takes text"),
        ({"lags": True}, "whole number"),
        ({"level": 95}, "between 0 and 1"),
        ({"save": "-"}, "takes a path"),
        ({"data": {"mpg": [1]}}, "DataFrame"),
        ({"data": pd.DataFrame()}, "no columns"),
        ({"data": "no such file"}, "cannot read"),
        ({"data": "a\0b"}, "NUL"),
        ({"formula": "mpg ~ weight"}, "no column 'weight'"),
    ],
)
def test_a_failure_is_an_lse_error_and_prints_nothing(capfd, arguments, words):
    with pytest.raises(lse_cli.LseError, match=words):
        lse_cli.fit(**{"formula": "mpg ~ wt", "data": CARS} | arguments)
    assert capfd.readouterr() == ("", "")


def test_calls_from_several_threads_agree_and_leave_blas_as_it_was(cars):
    def call(_):
        return lse_cli.fit("mpg ~ wt * hp", cars, se="hc3").text("json")

    alone, before = call(0), threadpool_info()
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(call, range(30))) == {alone}
    assert threadpool_info() == before


def test_importing_and_calling_change_nothing_in_the_process():
    script = f"""
import gc, os, signal, sys, numpy
os.environ.pop("KMP_DUPLICATE_LIB_OK", None)
def state():
    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    return dict(os.environ), handlers, sys.getrecursionlimit(), gc.get_threshold(), numpy.geterr()
before = state()
import lse_cli
lse_cli.fit("mpg ~ wt", {str(CARS)!r})
try:
    lse_cli.fit("mpg ~ " + "(" * 99 + "wt" + ")" * 99, {str(CARS)!r})
except lse_cli.LseError:
    pass
assert state() == before and "click" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_a_column_in_the_index_is_pointed_out():
    frame = pd.read_csv(CARS).set_index("wt")
    with pytest.raises(lse_cli.LseError, match="index has wt: call reset_index"):
        lse_cli.fit("mpg ~ wt", frame)


def test_an_experiment_by_group_says_what_is_a_factor():
    assert "Factor: cyl   Covariate: I(wt)" in str(lse_cli.anova("mpg ~ cyl + I(wt)", CARS, by="am"))
