import random

import pytest
from awkward import disagreement


@pytest.mark.parametrize("seed", range(60))
def test_no_arrangement_of_the_rows_changes_what_is_read(tmp_path, seed):
    assert disagreement(random.Random(seed), tmp_path, arrangements=2) is None
