"""Event studies and other panels: what the notes, plots and tables for papers say of them."""

import numpy as np
import pandas as pd
import pytest
from conftest import close

import lse_cli


@pytest.fixture
def panel():
    """Odd units are treated from t = 3. `since` is the time since a treatment that every unit gets, sooner or later."""
    frame = pd.DataFrame({"unit": np.repeat(range(40), 6), "t": np.tile(range(6), 40)})
    frame = frame.assign(treated=frame.unit % 2, since=frame.t - 2 - frame.unit % 3, region=frame.unit // 8)
    noise, x = np.random.default_rng(0).normal(size=(2, len(frame)))
    return frame.assign(y=noise + frame.treated * (frame.t > 2), x=x, group=np.where(frame.treated, "yes", "no"))


@pytest.fixture
def paper(lse, table, tmp_path):
    """The outcome of lse table, on a fit for each list of arguments."""

    def of(frame, *fits):
        data, paths = table(dict(frame)), [tmp_path / f"{at}.json" for at in range(len(fits))]
        for (formula, *options), path in zip(fits, paths):
            assert lse("fit", formula, data, *options, "-o", path).status == 0
        return lse("table", *paths, "-f", "csv")

    return of


def test_crossed_effects_keep_the_order_that_was_typed(panel):
    report = lse_cli.fit("y ~ x | region:t + treated:t + region^treated + t:region", panel)
    assert list(report["absorbed"].factor) == ["region:t", "treated:t", "region:treated"]


def test_dummies_count_as_effects_in_a_table_for_a_paper(panel, paper):
    formulas = "y ~ x | t + group", "y ~ x + factor(t) + group", "y ~ factor(t):x + group:x"
    out = paper(panel, *([formula] for formula in formulas)).out
    assert "t effects,yes,yes,no" in out and "group effects,yes,yes,no" in out


def test_clusters_are_crossed_as_after_the_bar(panel):
    one, other = (lse_cli.fit("y ~ x", panel, cluster=f"region{sign}t") for sign in ":^")
    assert one["coefficients"].equals(other["coefficients"]) and list(other["clusters"].levels) == [30]


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("y ~ x | t + unit[t]", "Put factor(unit):t among"),
        ("y ~ x | unit + treated:I(t>5)", "Put treated:I(t > 5) among"),
        ("y ~ x | 0", "Leave that part out"),
        ("y ~ factor(t - start)", "Make t - start a column"),
        ("y ~ factor(t > 2)", "write I(t > 2)"),
    ],
)
def test_habits_from_fixest_are_told_what_to_type(lse, formula, advice):
    assert advice in lse.error("fit", formula, "unread.csv", status=2)


@pytest.mark.parametrize(
    ("form", "right", "wrong"), [("2024-01-0{}", "2024-01-03", "06:15"), ("0{}:15", "03:15", "2024-01-03")]
)
def test_at_does_not_take_a_time_for_a_date(lse, table, panel, form, right, wrong):
    data = table(dict(panel.assign(d=[form.format(t + 1) for t in panel.t])))
    assert "--at d needs one" in lse.error("fit", "y ~ group + d", data, "--at", f"d={wrong}", status=2)
    found = lse.report("fit", "y ~ group + d", data, "--at", f"d={right}").column("means", "estimate")
    assert found == close(lse.report("fit", "y ~ group + t", data, "--at", "t=2").column("means", "estimate"), 9)


def differences_in_differences(panel):
    """Of the cell means, against t = 2. In a balanced panel these are the event study's estimates."""
    means = panel.pivot_table("y", "t", "treated")
    gaps = means[1] - means[0]
    return list((gaps - gaps[2]).drop(2))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ factor(t):treated | unit + t",
        "y ~ factor(t):group | unit + t",
        "y ~ factor(t) * treated | unit",
        "y ~ factor(t) * group | unit",
    ],
)
def test_each_way_to_write_an_event_study_draws_the_same_one(panel, formula):
    report = lse_cli.fit(formula, panel, reference="t=2", plot=True)
    [study] = (each for each in report.figure.panels if each.title.startswith("Event study"))
    _, estimates, zeros = study.marks
    assert list(estimates.y) == close(differences_in_differences(panel), 12)
    assert (list(estimates.x), list(zeros.x)) == ([0, 1, 3, 4, 5], [2])
    assert not any("arbitrary" in note.message or "Drop" in note.message for note in report.notes)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ factor(since) | unit + t", {"reference": "since=-1"}),
        ("y ~ factor(since) | unit + t", {}),
        ("y ~ factor(t) * treated", {"reference": "t=2", "where": "t != 2 | treated == 0"}),
    ],
)
def test_an_event_study_that_is_not_identified_says_so(panel, formula, options):
    assert any("arbitrary choice" in note.message for note in lse_cli.fit(formula, panel, **options).notes)


def test_a_level_for_the_never_treated_is_no_cause_for_alarm(panel):
    frame = panel.assign(since=np.where(panel.treated, panel.t - 3, -100))
    report = lse_cli.fit("y ~ factor(since):treated | unit + t", frame, reference="since=-1")
    [note] = report.notes
    assert "[-100]:treated is 0 in every row" in note.message and "does not affect the others" in note.message
    assert list(report["coefficients"].estimate.dropna()) == close(differences_in_differences(panel), 12)


def test_a_table_for_a_paper_marks_the_reference_and_warns_only_of_arbitrary_estimates(panel, paper, lse, tmp_path):
    sound = paper(panel, ["y ~ factor(t):treated | unit + t", "--reference", "t=2"])
    assert "factor(t)[2]:treated,ref." in sound.out and not sound.err
    assert paper(panel, ["y ~ factor(since) | unit + t", "--reference", "since=-1"]).err
    assert "Some estimates also hold" in lse("table", tmp_path / "0.json", "-f", "latex").out


def test_a_level_that_is_subtracted_only_in_part_is_no_reference(panel):
    """The unit effects explain Σ factor(t)[k]:price / price, so β₃ is known only as β₃ − β₀·price₀/price₃."""
    frame, formula = panel.assign(price=panel.t + 1), "y ~ factor(t):price | unit"
    report = lse_cli.fit(formula, frame)
    assert "factor(t)[3]:price - 0.25*factor(t)[0]:price" in str(report) and "arbitrary" in report.notes[0].message
    with pytest.raises(lse_cli.LseError, match="not estimable"):
        lse_cli.fit(formula, frame, estimate="factor(t)[3]:price - factor(t)[0]:price")


def test_a_term_that_repeats_the_event_study_is_named_as_the_cause(panel):
    frame = panel.assign(after=panel.treated * (panel.t > 2))
    [note] = lse_cli.fit("y ~ after + factor(t):treated | unit + t", frame, reference="t=2").notes
    assert "explained by after" in note.message


def test_cell_means_beside_an_intercept_need_a_whole_cell_as_their_reference(panel):
    question = {"reference": ["t=2", "group=no"], "estimate": "group[yes]:factor(t)[4]"}
    report, means = lse_cli.fit("y ~ group:factor(t)", panel, **question), panel.groupby(["group", "t"]).y.mean()
    assert report.notes[0].message.startswith("The reference, group[no]:factor(t)[2], has no estimate.")
    assert report["estimates"].estimate[0] == close(means["yes", 4] - means["no", 2])
    with pytest.raises(lse_cli.LseError, match="not estimable"):
        lse_cli.fit("y ~ group:factor(t)", panel, **question | {"reference": "t=2"})


def test_an_arm_without_rows_at_the_reference_has_no_estimable_effects(panel):
    question = {"where": "t != 2 | treated == 1", "reference": "t=2"}
    report = lse_cli.fit("y ~ factor(t):group | unit", panel, **question)
    table = report["coefficients"]
    assert list(table.term[table.estimand == "0"]) == ["factor(t)[2]:group[yes]"]
    with pytest.raises(lse_cli.LseError, match="not estimable"):
        lse_cli.fit("y ~ factor(t):group | unit", panel, estimate="factor(t)[4]:group[no]", **question)


def test_one_arm_is_not_drawn_without_the_other(panel):
    report = lse_cli.fit("y ~ factor(t):group | region", panel, reference="t=2", plot=True)
    assert not any("Event" in each.title for each in report.figure.panels)


def test_a_sign_inside_a_name_does_not_confound_it(panel, paper):
    assert not paper(panel, ["y ~ factor(t):I(log(region + 1) - 1) | unit + t", "--reference", "t=2"]).err


def test_a_plain_factor_is_not_drawn_as_an_event_study(panel):
    frame = panel.assign(kind=np.array(list("abc"))[panel.x.rank().astype(int) % 3])
    report = lse_cli.fit("y ~ kind + x | unit + t", frame, reference="kind=b", plot=True)
    assert not any("Event" in each.title for each in report.figure.panels)
