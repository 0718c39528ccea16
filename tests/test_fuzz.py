"""A short seeded run of each fuzzer, and what longer runs have found."""

import json
import random
from pathlib import Path

import fuzz
import pytest

from lse_cli.model.saved import checksum


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_mutated_input_gets_a_result_or_a_plain_error(capfd, tmp_path, target):
    for seed in range(100):
        with capfd.disabled():
            assert fuzz.fault_of(fuzz.TARGETS[target](random.Random(seed), tmp_path), tmp_path) is None, seed


def test_a_line_break_in_a_formula_or_a_name_does_not_break_the_message(lse, table):
    assert "y ~ x + [here]" in lse.error("fit", "y ~ x\n+\n", "data.csv", status=2)
    assert "a\\nb\\nc" in lse.error("fit", "y ~ x", table('y,"a\nb\nc"\n1,2\n'))


def test_a_blank_first_row_and_a_long_one_do_not_cancel(lse, table):
    assert "line 3" in lse.error("fit", "y ~ x", table("y,x\n\n1,2,3\n2,5\n4,4\n3,1\n"))


@pytest.mark.parametrize(
    "change", [{"sigma": -1}, {"sigma": 1e308}, {"reading": {"na": [], "labels": None, "date_format": "%Q"}}]
)
def test_a_model_that_was_edited_and_resealed_gets_a_plain_error(lse, table, change):
    content = json.loads((Path(__file__).with_name("saved_models") / "version_1.json").read_text()) | change
    del content["checksum"]
    assert lse.error("predict", table(json.dumps(content | {"checksum": checksum(content)})), fuzz.CARS, "-f", "table")
