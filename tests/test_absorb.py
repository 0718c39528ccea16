"""Effects after a bar, against the same model in dummies."""

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, close
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import lse_cli
from lse_cli.model.absorb.factors import connected_sets

FIRMS = SAMPLES / "firms.csv"
SHAPES = ["random", "disconnected", "chained", "offset", "tiny"]


def panel(seed, shape):
    """Unbalanced, and without singletons."""
    rng = np.random.default_rng(seed)
    worker = np.repeat(np.arange(40), rng.integers(3, 9, 40))
    rows = len(worker)
    firm = rng.integers(0, 6, rows)
    if shape == "disconnected":
        firm = worker % 3 * 2 + rng.integers(0, 2, rows)
    if shape == "chained":
        firm = worker // 2 + np.arange(rows) % 2
    effects = rng.normal(size=40)[worker] + rng.normal(size=21)[firm]
    x, z = (rng.normal(size=(2, rows)) + effects).round(3)
    y = (x - 2 * z + effects + rng.normal(size=rows)).round(3)
    if shape == "offset":
        x, y = (x + 1e9 + worker * 1e6).round(3), (y + firm * 1e8).round(3)
    if shape == "tiny":
        x = x * 2.0**-80
    others = {"year": rng.integers(0, 4, rows), "w": rng.integers(1, 30, rows) / 10}
    return pd.DataFrame({"y": y, "x": x, "z": z, "worker": worker, "firm": firm} | others)


@pytest.mark.parametrize("factors", [["worker"], ["worker", "firm"], ["worker", "firm", "year"]], ids=len)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", [{}, {"weights": "w", "se": "hc1"}], ids=["plain", "weighted"])
def test_absorbed_effects_agree_with_dummies_to_twelve_digits(shape, factors, options):
    frame = panel(SHAPES.index(shape), shape)
    options = options | {"tables": ["coefficients", "model", "observations"]}
    absorbed = lse_cli.fit(f"y ~ x + z | {' + '.join(factors)}", frame, **options)
    dummies = lse_cli.fit("y ~ x + z + " + " + ".join(f"factor({name})" for name in factors), frame, **options)
    fields = ["estimate", "std_error"]
    assert absorbed["coefficients"][fields].to_numpy() == close(dummies["coefficients"][fields].to_numpy()[1:3])
    fields = ["n", "df_residual", "rss", "sigma", "r_squared", "adj_r_squared", "aic"]
    assert absorbed["model"][fields].to_numpy() == close(dummies["model"][fields].to_numpy())
    residuals = dummies["observations"].residual.to_numpy()
    assert absorbed["observations"].residual.to_numpy() == pytest.approx(residuals, abs=1e-12 * residuals.std())


ROWS = np.arange(600)
TANGLES = {
    "age, period and cohort": [ROWS // 5, ROWS % 5, ROWS % 5 + ROWS // 5 % 17],
    "a chain within regions": [ROWS // 4, (ROWS + 2) // 12, (ROWS + 2) // 120, ROWS % 4],
    "a chain between the smaller factors": [ROWS * 7 % 150, (ROWS + 2) // 8, ROWS // 8],
    "one factor twice": [ROWS // 6, ROWS // 18, ROWS // 6],
}


@pytest.mark.parametrize("tangle", TANGLES)
@pytest.mark.parametrize("decades", [0, 4])
def test_effects_that_are_not_identified_leave_the_residuals_of_dummies(tangle, decades):
    rng = np.random.default_rng(decades)
    factors = {f"f{index}": ids for index, ids in enumerate(TANGLES[tangle])}
    x, y = rng.normal(size=(2, len(ROWS))) + sum(rng.normal(size=ids.max() + 1)[ids] for ids in factors.values())
    frame = pd.DataFrame({"y": y, "x": x, "w": 10 ** rng.uniform(0, decades, len(ROWS))} | factors)
    absorbed = lse_cli.fit(f"y ~ x | {' + '.join(factors)}", frame, weights="w", tables=["observations"])
    roots = np.sqrt(frame.w.to_numpy())
    design = np.column_stack([x, *(np.eye(ids.max() + 1)[ids] for ids in factors.values())]) * roots[:, None]
    residuals = y * roots - design @ np.linalg.lstsq(design, y * roots, rcond=1e-10)[0]
    assert absorbed["observations"].residual.to_numpy() * roots == pytest.approx(residuals, abs=1e-11 * residuals.std())


@pytest.mark.parametrize("bar, dummies", [("firm", "firm"), ("firm + year", "firm + factor(year)")])
def test_nearly_dependent_columns_keep_their_digits(bar, dummies):
    formula = "invest ~ value + value:(year + I(year^2) + I(year^3) + I(year^4) + I(year^5))"
    absorbed = lse_cli.fit(f"{formula} | {bar}", FIRMS, se="hc1")["coefficients"].set_index("term")
    expected = lse_cli.fit(f"{formula} + {dummies}", FIRMS, se="hc1")["coefficients"].set_index("term")
    fields = ["estimate", "std_error"]
    assert absorbed[fields].to_numpy() == close(expected.loc[absorbed.index, fields].to_numpy())


def test_a_nearly_perfect_fit_is_not_called_perfect():
    frame = panel(3, "random")
    sigma = lse_cli.fit("y ~ x + factor(worker) + factor(firm)", frame)["model"].sigma[0]
    assert lse_cli.fit("I(y + 1e12 * x) ~ x | worker + firm", frame)["model"].sigma[0] == close(sigma)


@pytest.mark.parametrize("bar", ["worker", "worker + firm"])
@pytest.mark.parametrize("unit", [2.0**-560, 2.0**400])
def test_the_units_of_weights_and_columns_do_not_matter(bar, unit):
    frame = panel(4, "random")
    scaled = frame.assign(y=frame.y * unit, x=frame.x * unit, w=frame.w * unit)
    reports = [lse_cli.fit(f"y ~ x | {bar}", rows, weights="w", tables=["coefficients"]) for rows in (scaled, frame)]
    assert reports[0]["coefficients"].estimate[0] == close(reports[1]["coefficients"].estimate[0])


def test_light_rows_that_join_heavy_groups_have_the_residuals_of_dummies():
    cells = [(a + start, b + start, 10**10) for start in (0, 100) for a in range(3) for b in range(3)]
    frame = pd.DataFrame([*cells, (0, 100, 1), (101, 1, 1)], columns=["a", "b", "w"])
    frame["x"], frame["y"] = np.random.default_rng(5).integers(0, 99, (2, len(frame)))
    absorbed, dummies = (
        lse_cli.fit(formula, frame, weights="w", tables=["observations"])["observations"].residual.to_numpy()
        for formula in ("y ~ x | a + b", "y ~ x + factor(a) + factor(b)")
    )
    assert absorbed == pytest.approx(dummies, abs=1e-12 * dummies.std())


def test_the_bytes_do_not_change_with_the_threads(lse, table, tiny_blocks):
    path = table(panel(7, "chained").to_dict("list"))
    arguments = (
        "fit",
        "y ~ x + z | worker + firm + year",
        path,
        "--cluster",
        "worker",
        "--cluster",
        "year",
        "-f",
        "json",
    )
    outputs = [lse(*arguments, "--threads", threads) for threads in (1, 2, 5)]
    assert outputs[0].status == 0 and outputs[0] == outputs[1] == outputs[2]


def test_clustered_errors_agree_with_fixest(lse):
    """feols(invest ~ value + capital | firm + year, cluster = ~firm), and with cluster = ~firm + year."""
    arguments = "fit", "invest ~ value + capital | firm + year", FIRMS, "--cluster", "firm"
    report = lse.report(*arguments)
    assert report.column("coefficients", "std_error") == close([0.011475477516534, 0.04788372755703], 10)
    assert report.row("model")["within_r_squared"] == close(0.72526699418869, 10)
    assert report.column("absorbed", "nested") == [True, False] and report.column("absorbed", "df") == [11, 19]
    assert lse.report(*arguments, "--cluster", "year").column("coefficients", "std_error") == close(
        [0.011347580655624, 0.043537107014425], 10
    )


def test_singletons_are_left_out_until_none_is_left():
    frame = panel(1, "random")
    tail = pd.DataFrame({"worker": [0, 50, 50, 51, 51], "firm": [20, 20, 21, 21, 22], "y": 9.0, "x": range(5)})
    with_tail = lse_cli.fit("y ~ x | worker + firm", pd.concat([frame, tail]))
    expected = lse_cli.fit("y ~ x | worker + firm", frame)
    assert with_tail["model"].n[0] == len(frame) and "singletons" in [note.code for note in with_tail.notes]
    assert with_tail["coefficients"].estimate[0] == close(expected["coefficients"].estimate[0])


def test_a_column_that_the_effects_explain_has_no_estimate():
    frame = panel(2, "chained").assign(age=lambda d: d.worker * 0.37 + d.firm * 1.1)
    report = lse_cli.fit("y ~ age + x | worker + firm", frame)
    age, x = report["coefficients"].estimate
    assert np.isnan(age) and x == close(lse_cli.fit("y ~ x | worker + firm", frame)["coefficients"].estimate[0])
    assert any("age" in note.message for note in report.notes)


def test_long_ids_stay_apart(lse, table):
    ids = [10**17 + at // 2 for at in range(8)]
    path = table(y=[1, 2, 4, 3, 9, 7, 2, 5], x=[1, 3, 2, 5, 4, 1, 0, 2], id=ids)
    assert lse.report("fit", "y ~ x | id", path).row("absorbed")["levels"] == 4


def test_crossed_effects_are_those_of_their_cells():
    frame = panel(3, "random").assign(cell=lambda d: d.firm * 10 + d.year)
    crossed, single = (lse_cli.fit(f"y ~ x | worker + {effect}", frame) for effect in ("firm:year", "cell"))
    assert crossed["coefficients"].std_error[0] == close(single["coefficients"].std_error[0])


def test_a_solve_that_has_not_converged_is_an_error(monkeypatch):
    monkeypatch.setattr("lse_cli.model.absorb.conjugate_gradients._MOST_STEPS", 1)
    with pytest.raises(lse_cli.LseError, match="converge"):
        lse_cli.fit("y ~ x | worker + firm + year", panel(2, "chained"))


@pytest.mark.parametrize("options", ["--se hc3", "--save model.json", "--constraint value=1", "-t anova"])
def test_what_needs_the_effects_is_a_usage_error(lse, options):
    assert lse.error("fit", "invest ~ value | firm + year", FIRMS, *options.split(), status=2)


def test_too_many_dummies_get_the_formula_with_a_bar(lse, table):
    path = table(y=range(5000), x=[at % 7 for at in range(5000)], id=[at // 2 for at in range(5000)])
    assert "y ~ x | id" in lse.error("fit", "y ~ x + factor(id)", path)


@pytest.mark.parametrize("edges", [30, 60, 400])
def test_connected_sets_agree_with_scipy(tiny_blocks, edges):
    for seed in range(20):
        one, other = np.random.default_rng(seed).integers(0, [[edges // 2], [25]], (2, edges))
        _, labels = connected_components(coo_array((np.ones(edges), (one, other + edges)), (edges + 25,) * 2))
        assert connected_sets(one, other, (len(set(one)), len(set(other)))) == len(set(labels[one]))


def events(gap=None):
    frame = pd.DataFrame({"unit": np.repeat(range(20), 5), "t": np.tile(range(5), 20)})
    frame = frame.assign(treated=frame.unit % 2, group=np.where(frame.unit % 2, "yes", "no"))
    frame["y"] = np.random.default_rng(0).normal(size=100) + frame.treated * (frame.t > 2)
    return frame[(frame.t != gap) | (frame.treated == 1)]


def test_an_event_study_can_be_tested_with_its_reference_at_zero():
    question = {"reference": "t=2", "test": "factor(t)[0]:treated = 0, factor(t)[1]:treated = 0", "cluster": "unit"}
    full, coded = (lse_cli.fit(f"y ~ factor(t){sign}treated | unit + t", events(), **question) for sign in ":*")
    assert full["tests"].statistic[0] == close(coded["tests"].statistic[0], 10)


def test_a_group_of_labels_has_the_sign_of_one_of_numbers():
    labelled, numbered = (lse_cli.fit(f"y ~ {name}:I(t > 2) | unit + t", events()) for name in ("group", "treated"))
    assert labelled["coefficients"].estimate[1] == close(numbered["coefficients"].estimate[0])


def test_a_second_zero_in_an_event_study_is_named_and_drawn():
    report = lse_cli.fit("y ~ factor(t):treated | unit + t", events(gap=2), reference="t=2", plot=True)
    assert any("factor(t)[4]:treated had to be set to 0" in note.message for note in report.notes)
    assert report.figure.panels[0].marks[-1].x.tolist() == [2, 4]


def test_a_first_level_that_the_effects_explain_by_itself_is_no_reference():
    frame = events().assign(x=lambda d: np.where(d.treated, d.t**2, d.unit))
    with pytest.raises(lse_cli.LseError, match="not estimable"):
        lse_cli.fit("y ~ group:x | unit", frame, estimate="group[yes]:x - group[no]:x")
    assert "explained by" in lse_cli.fit("y ~ group:x | unit", frame).notes[0].message
