"""`design/` and `model/` as a library, on DataFrames, against dense textbook matrices."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from conftest import close

import lse_cli
from lse_cli.data.cache import RowsNotKeptError
from lse_cli.data.open import open_source
from lse_cli.data.options import ReadOptions
from lse_cli.design.accumulate import accumulate
from lse_cli.design.spec import ModelSpec
from lse_cli.model.linear import LinearModel
from lse_cli.model.standard_errors import HC3


def stats_of(formula, frame, **settings):
    source = open_source(frame, ReadOptions(), ())
    return accumulate(source, ModelSpec.of(formula, source), **settings)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x, g = rng.normal(50, 3, 90).round(2), np.repeat(["b", "c", "a"], 30)
    return pd.DataFrame({"y": (x * (1 + (g == "b")) + rng.normal(size=90)).round(3), "x": x, "g": g})


def dense(frame):
    return np.column_stack([np.ones(len(frame)), frame.x, frame.g == "b", frame.g == "c"])


def test_the_statistics_of_parts_pickle_and_merge_to_those_of_the_whole(frame):
    formula = "y ~ poly(x, 2) * g"
    whole = LinearModel.fit(stats_of(formula, frame))
    for order in ([0, 1, 2], [2, 0, 1]):
        parts = [stats_of(formula, frame.iloc[30 * at : 30 * at + 30]) for at in order]  # each has one level
        total, *others = (pickle.loads(pickle.dumps(part)) for part in parts)
        for other in others:
            total.merge(other)
        merged = LinearModel.fit(pickle.loads(pickle.dumps(total)))
        assert (merged.names, merged.coef.tolist()) == (whole.names, whole.coef.tolist())
        assert merged.sigma == whole.sigma


def test_one_fit_answers_several_questions(frame):
    model, x = LinearModel.fit(stats_of("y ~ x + g", frame, keeps_rows=True)), dense(frame)
    coef, [rss], *_ = np.linalg.lstsq(x, frame.y)
    assert model.coef == close(coef, 9) and model.r_squared == close(1 - rss / (frame.y.var() * 89))
    bread = np.linalg.inv(x.T @ x)
    scores = x.T * ((frame.y - x @ coef) / (1 - np.einsum("ij,jk,ik->i", x, bread, x))).to_numpy()
    robust = np.sqrt((bread @ scores @ scores.T @ bread).diagonal())
    assert model.coefficients(HC3()).std_errors == close(robust, 9)
    assert model.coefficients().std_errors == close(np.sqrt(bread.diagonal() * rss / 86), 9)
    assert model.test("x = 1").statistic == close((coef[1] - 1) ** 2 / (bread[1, 1] * rss / 86), 9)


def test_codings_of_the_same_statistics_fit_alike(frame):
    stats = stats_of("y ~ x + g", frame)
    treatment, by_sum = (LinearModel.fit(stats, coding) for coding in ("treatment", "sum"))
    assert treatment.sigma == by_sum.sigma and by_sum.coef[2:].sum() == pytest.approx(0, abs=1e-13)


def test_rows_that_were_not_kept_cannot_be_had(frame):
    model = LinearModel.fit(pickle.loads(pickle.dumps(stats_of("y ~ x", frame))))
    with pytest.raises(RowsNotKeptError):
        model.residual_quartiles()


def many_factors(seed, rows=400):
    rng = np.random.default_rng(seed)
    labels = {f"f{at}": rng.choice(["p", "q", "r"][: 2 + at % 2], rows) for at in range(7)}
    numbers = {"x": rng.normal(size=rows).round(2), "w": rng.integers(1, 9, rows) / 4}
    return pd.DataFrame(labels | numbers | {"y": rng.normal(size=rows)})


ALL_PAIRS = "y ~ (f0 + f1 + f2 + f3 + f4 + f5 + f6 + x)^2"


def test_many_interactions_agree_with_dense_dummies():
    frame = many_factors(1)
    groups = [pd.get_dummies(frame[f"f{at}"], drop_first=True).to_numpy(float).T for at in range(7)] + [[frame.x]]
    pairs = [a * b for one, other in combinations(groups, 2) for b in other for a in one]
    x = np.column_stack([np.ones(400), *(column for group in groups for column in group), *pairs])
    root = np.sqrt(frame.w.to_numpy())
    coef = np.linalg.lstsq(x * root[:, None], frame.y * root)[0]
    assert lse_cli.fit(ALL_PAIRS, frame, weights="w")["coefficients"].estimate.to_numpy() == close(coef, 8)


@pytest.mark.parametrize(
    "options",
    [{"coding": "sum", "type": 3}, {"weights": "w", "se": "hc3", "means": ["f1"]}, {"reference": ["f1=r"], "by": "f7"}],
)
def test_the_two_ways_to_sum_many_interactions_give_the_same_report(monkeypatch, options):
    frame = many_factors(2).assign(f7=["a", "b"] * 200)
    frame = frame if "type" in options else frame[(frame.f0 != "p") | (frame.f1 != "q")]  # an empty cell
    by_corners = str(lse_cli.fit(ALL_PAIRS, frame, digits=12, **options))
    monkeypatch.setattr("lse_cli.design.plan._CORNER_PAIR", 1e9)
    assert str(lse_cli.fit(ALL_PAIRS, frame, digits=12, **options)) == by_corners


def test_statistics_of_different_models_do_not_merge(frame):
    with pytest.raises(ValueError, match="another model"):
        stats_of("y ~ g", frame).merge(stats_of("y ~ g", frame.assign(g=1.5)))
