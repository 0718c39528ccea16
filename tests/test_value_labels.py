"""Numbers that Stata and SPSS have names for."""

import pandas as pd
import pyreadstat
import pytest
from conftest import close
from reading import read

from lse_cli.errors import InputError

ROWS = {"k": [1, 1, 2, 2, 5, 5], "y": [1.0, 3, 4, 8, 10, 11]}
MEANS = [2, 2, 6, 6, 10.5, 10.5]
LABELS = {1: "low", 2: "mid", 5: "high"}


def labelled(folder, labels=LABELS, **settings):
    pyreadstat.write_dta(pd.DataFrame(ROWS), path := folder / "a.dta", variable_value_labels={"k": labels}, **settings)
    return path


def test_a_label_that_spells_another_code_is_another_level(tmp_path):
    assert read(labelled(tmp_path, {1: "2"}), factors="k").levels["k"] == ["2", "2 (no label)", "5"]
    assert read(labelled(tmp_path, {1: "2", 2: "1"}), factors="k").levels["k"] == ["2", "1", "5"]


def test_labels_stack_with_their_text_but_not_with_bare_codes(tmp_path, table):
    path = labelled(tmp_path, {1: "no", 2: "yes"})
    assert read([path, table(k=["yes", "no"])], factors="k").levels["k"] == ["no", "yes", "5"]
    assert read([path, table(k=[5, 7])], factors="k").levels["k"] == ["no", "yes", "5", "7"]
    assert read([path, table(ROWS)], "k")["k"] == ROWS["k"] * 2
    for paths in ([path, table(ROWS)], [table(ROWS), path]):
        with pytest.raises(InputError, match="1 has the value label 'no' in one file and none in another"):
            read(paths, factors="k")


@pytest.mark.parametrize("version", [12, 15])
@pytest.mark.parametrize("lost", [3, 40, 70])
def test_a_file_cut_off_in_its_labels_stops(tmp_path, table, version, lost):
    with pytest.raises(InputError, match="cut off"):
        read(table(labelled(tmp_path, version=version).read_bytes()[:-lost]), "y")


def test_an_old_file_may_name_labels_that_it_lacks(tmp_path, table):
    before, _, after = labelled(tmp_path, version=12).read_bytes().rpartition(b"k0\0")
    assert read(table(before + b"j0\0" + after), factors="k").levels["k"] == ["1", "2", "5"]


@pytest.mark.parametrize("labels", [LABELS, {1: "2010", 2: "2020"}])
def test_labelled_rows_are_predicted_from_a_fit_on_codes_or_labels(lse, tmp_path, table, labels):
    path, model = labelled(tmp_path, labels), tmp_path / "model.json"
    for fitted_on in (table(ROWS), path):
        assert lse("fit", "y ~ factor(k)", fitted_on, "--save", model).status == 0
        assert lse.report("predict", model, path).column("predictions", "fitted") == close(MEANS)


def test_predict_stops_if_codes_and_labels_both_fit(lse, tmp_path, table):
    lse("fit", "y ~ factor(k)", table(ROWS), "--save", model := tmp_path / "model.json")
    assert "both the codes and their value labels" in lse.error("predict", model, labelled(tmp_path, {1: "2"}))


def test_codes_given_to_a_fit_on_labels_are_named(lse, tmp_path, table):
    lse("fit", "y ~ factor(k)", labelled(tmp_path), "--save", model := tmp_path / "model.json")
    note = lse.report("predict", model, table(ROWS)).notes["not_predicted"]
    assert "'k' has '1', but the model's levels are low, mid and high" in note


def test_the_advice_for_choosing_rows_by_a_label_works(lse, tmp_path):
    command = "fit", "y ~ 1", labelled(tmp_path), "--where"
    for condition in ('k == "low"', "k == low"):
        error = lse.error(*command, condition)
        assert 'factor(k) == "low"' in error and "Leave out" not in error
    assert lse.report(*command, 'factor(k) == "low"').column("coefficients", "estimate") == [2]


def test_files_that_number_their_labels_differently_do_not_mix_as_numbers(lse, tmp_path):
    (other := tmp_path / "other").mkdir()
    first, second = labelled(tmp_path), labelled(other, {1: "mid", 2: "low", 5: "high"})
    assert "'mid' is 2 in one file and 1 in another" in lse.error("fit", "y ~ k", first, second)
    assert lse("fit", "y ~ factor(k)", first, second).status == 0
    lse("fit", "y ~ k", first, "--save", model := tmp_path / "model.json")
    assert "'mid' is 2 in one file and 1 in another" in lse.error("predict", model, second)
    reworded = labelled(other, {1: "Low (1)", 2: "mid", 5: "high"})
    assert lse("fit", "y ~ k", first, reworded).status == lse("predict", model, reworded).status == 0
