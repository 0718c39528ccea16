import random

import pytest
from awkward import disagreement
from reading import read


@pytest.mark.parametrize("seed", range(60))
def test_no_arrangement_of_the_rows_changes_what_is_read(tmp_path, seed):
    assert disagreement(random.Random(seed), tmp_path, arrangements=2) is None


def test_labels_of_two_sorts_may_be_split_among_text_files(table):
    assert read([table("g\n772\n"), table("g\n12:30\n")], factors="g")["g"] == ["772", "12:30"]
