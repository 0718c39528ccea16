from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import SAMPLES
from matplotlib.figure import Figure

import lse_cli

COMMANDS = [
    ("fit", "time ~ oxy", "oxygen.csv", "Data and fit"),
    ("fit", "mpg ~ wt + factor(cyl)", "cars.csv", "the fit in each group"),
    ("anova1", "weight ~ group", "plants.csv", "trt2"),
    ("anova2", "len ~ supp * dose", "teeth.csv", "Cell means"),
    ("anova", "yield ~ site + variety", "barley.csv", "bc"),
    ("blue-check", "time ~ oxy", "oxygen.csv", "Linear mean: not rejected"),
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


def test_means_within_different_factors_get_a_panel_each_in_the_order_of_levels(tmp_path):
    options = {"means": ["variety | block", "variety | nitrogen"], "levels": "variety=Victory,Golden.rain,Marvellous"}
    result = lse_cli.anova(
        "yield ~ block + variety * nitrogen", SAMPLES / "oats.csv", plot=tmp_path / "a.svg", **options
    )
    first, second = result.figure.panels[:2]
    assert (first.legend_title, second.legend_title) == ("block", "nitrogen")
    assert first.categories == ["Victory", "Golden.rain", "Marvellous"]


def test_a_coefficient_is_drawn_per_standard_deviation_of_its_column(tmp_path):
    plain, scaled = (
        lse_cli.fit(f"mpg ~ wt + {hp} + am", SAMPLES / "cars.csv", plot=tmp_path / "a.svg").figure.panels[0].marks[-1].y
        for hp in ("hp", "I(hp * 1000)")
    )
    assert scaled == pytest.approx(plain)


@pytest.mark.parametrize("options", [["--means", "a"], ["--means", "a", "--means", "b", "--means", "b | c"]])
def test_a_crowded_figure_has_no_gaps_and_no_labels_over_each_other(lse, table, tmp_path, monkeypatch, options):
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda self, *args, **kw: (save(self, *args, **kw), drawn.append(self)))
    a, b, c = np.indices((30, 4, 10)).reshape(3, -1)
    path = table(y=(np.random.default_rng(0).normal(size=1200) + a / 10 + b / 4).round(2), a=a, b=b, c=c)
    lse("anova", "y ~ a + b * c", path, *options, "--plot", tmp_path / "plot.png")
    [figure] = drawn
    assert all(row.axes[-1].get_tightbbox().x1 > 0.9 * figure.bbox.width for row in figure.subfigs)
    for axes in figure.axes:
        for texts in (axes.texts, axes.get_xticklabels(), axes.get_yticklabels()):
            boxes = [text.get_window_extent() for text in texts]
            assert all(box.count_overlaps(boxes) == 1 for box in boxes)
