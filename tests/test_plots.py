from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import SAMPLES

COMMANDS = [
    ("fit", "time ~ oxy", "oxygen.csv", "Data and fit"),
    ("fit", "mpg ~ wt + factor(cyl)", "cars.csv", "the fit in each group"),
    ("anova1", "weight ~ group", "plants.csv", "trt2"),
    ("anova2", "len ~ supp * dose", "teeth.csv", "Cell means"),
    ("blue-check", "time ~ oxy", "oxygen.csv", "Linear mean: no evidence against"),
]


def texts_of(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


@pytest.mark.parametrize(("command", "formula", "file", "words"), COMMANDS)
def test_each_command_draws_to_a_file_and_in_the_terminal(lse, tmp_path, command, formula, file, words):
    assert lse(command, formula, SAMPLES / file, "--plot", tmp_path / "plot.svg").status == 0
    assert words in texts_of(tmp_path / "plot.svg")
    drawing = lse(command, formula, SAMPLES / file, "--plot", "-", "-o", tmp_path / "report.txt").out
    assert words in drawing and "┌" in drawing


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_same_input_gives_the_same_bytes(lse, tmp_path, suffix, start):
    pictures = []
    for name in "ab":
        lse("anova1", "weight ~ group", SAMPLES / "plants.csv", "--plot", tmp_path / f"{name}.{suffix}")
        pictures.append((tmp_path / f"{name}.{suffix}").read_bytes())
    assert pictures[0] == pictures[1] and pictures[0].startswith(start)


def test_a_large_file_gives_a_small_svg_that_names_its_outlier(lse, table, tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 50_000)).round(3)
    x[31_415], y[31_415] = 9, 40
    lse("fit", "`$y$` ~ x", table({"$y$": y, "x": x}), "--plot", tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").stat().st_size < 800_000
    assert "row 31,416" in texts_of(tmp_path / "plot.svg") and "$y$" in texts_of(tmp_path / "plot.svg")


def test_a_missing_extra_is_reported_before_any_data_is_read(lse, monkeypatch):
    monkeypatch.setattr("lse_cli.render.formats.find_spec", lambda name: None)
    assert "pip install '.[plot]'" in lse.error("fit", "y ~ x", "absent.csv", "--plot", "plot.png")
