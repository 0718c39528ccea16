"""The seam between the sources and the engine: blocks, rows, second reads, pipes and DataFrames."""

import os
import random
import subprocess
import sys
import time
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from reading import Pickling, fifo, read, source_of, use_small_blocks

from lse_cli.data.labels import as_read, find_level, label_key, sort_order
from lse_cli.data.options import ReadOptions
from lse_cli.data.source import Columns
from lse_cli.errors import InputError, RowError, UsageError
from lse_cli.executor import Threads


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    use_small_blocks(monkeypatch.setattr)


def test_work_and_parts_survive_pickling(table):
    paths = [table(y=range(100), g="ab" * 50), table("g;y\nc;1,5\n")]
    found = read(paths, "y g", executor=Pickling(), roles={"with_text": True})
    assert found["y"] == [*range(100), Fraction(3, 2)] and found["g"] == [*"ab" * 50, "c"]
    assert read(pd.DataFrame({"y": range(100)}), "y", executor=Pickling())["y"] == [*range(100)]


@pytest.mark.parametrize("with_row_numbers", [False, True])
def test_rows_count_through_all_files_and_know_their_lines(table, with_row_numbers):
    first = table("Title\n\ny,note\n" + "".join(f'{at},"two\nlines"\n\n' for at in range(50)))
    second = table(y=range(50, 150), note="a" * 100)

    def rows(block):
        return block.rows, block.numbers["y"].to_numpy()

    columns = Columns(("y",), with_row_numbers=with_row_numbers)
    results, reading = source_of(first, second).read(columns, rows, list, Threads())
    assert all((offset + own == y).all() and not (offset and with_row_numbers) for offset, (own, y) in results)
    assert reading.size == 150 and all((own == y).all() for own, y in reading.again(rows))
    assert [reading.place(row) for row in (0, 49, 149)] == [
        f"{first}, line 4",
        f"{first}, line 151",
        f"{second}, line 101",
    ]


def test_a_row_error_gets_its_place_but_only_under_a_guess_that_holds(table):
    def refuse_small(block):
        if len(small := np.flatnonzero(block.numbers["y"] < 10)):
            raise RowError(int(block.rows[small[0]]), "too small.")

    with pytest.raises(InputError, match="line 102: too small"):
        source_of(table(y=[50] * 100 + [3], x=[1] * 101)).read(Columns(("y",)), refuse_small, list, Threads())
    thousands = table("y;x\n" + "1.200;1\n" * 100 + "11,5;1\n")
    assert source_of(thousands).read(Columns(("y",)), refuse_small, list, Threads())[1].size == 101


def test_text_is_kept_as_typed(table):
    path = table('"",y,,note\n' + 'r1,1.50,,"a, ""b"""\n' * 2)
    source = source_of(path)
    [(_, text)], _ = source.read(Columns(("y",), with_text=True), lambda block: block.text, list, Threads())
    assert source.columns == ["y", "note"] and text.names == ["", "y", "note"]
    assert list(text.cells(1)) == [[["r1"], ["1.50"], ['a, "b"']]] * 2


@pytest.mark.parametrize(
    ("labels", "kind"), [(["7", "123456789012345678", "123456789012345679"], "i"), (["07", "8"], "O")]
)
def test_plain_whole_labels_stay_integers(table, labels, kind):
    source = source_of(table(y=range(len(labels)), g=labels))
    [(_, categories)], _ = source.read(Columns(labels=("g",)), lambda block: block.categories("g"), list, Threads())
    assert categories.dtype.kind == kind and list(map(str, categories)) == labels


def test_a_pipe_is_read_again_after_a_wrong_guess(tmp_path, monkeypatch):
    monkeypatch.setattr("lse_cli.data.files.pipe.HELD_BYTES", 100)
    path = fifo(tmp_path, "y;x\n" + "1.200;1\n" * 5000 + "2,5;1\n")
    assert read(path, "y")["y"] == [1200] * 5000 + [Fraction(5, 2)]


@pytest.mark.parametrize("has_room", [False, True])
def test_a_pipe_that_cannot_be_kept_stops_only_on_a_wrong_guess(tmp_path, monkeypatch, has_room):
    monkeypatch.setattr("lse_cli.data.files.pipe.HELD_BYTES", 20_000)
    if has_room:
        monkeypatch.setattr("lse_cli.data.files.pipe.MOST_COPIED_BYTES", 30_000)
    else:
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    content = "y;x\n" + "1.200;1\n" * 6000 + "2,5;1\n"
    with pytest.raises(InputError, match="--decimal ','"):
        read(path := fifo(tmp_path, content), "y")
    path.unlink()
    assert read(fifo(tmp_path, content), "y", decimal="comma").reading.size == 6001


def test_standard_input_that_does_not_block_is_read_to_its_end():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    code = "from reading import read; print(flush=True); print(sum(read('-', 'y')['y']))"
    settings = {"stdin": reader, "stdout": subprocess.PIPE, "cwd": os.path.dirname(__file__)}
    with subprocess.Popen([sys.executable, "-c", code], **settings) as child:
        child.stdout.readline()
        for part in (b"y,x\n1,", b"1\n2,1\n", b"4,1\n"):
            time.sleep(0.05)
            os.write(writer, part)
        os.close(writer), os.close(reader)
        assert child.stdout.read() == b"7\n"


def test_new_rows_get_the_levels_of_a_fit(table):
    path = table(g=["01", "1.50", "NaN", "3"], y=range(4))

    def labels(levels, has_plain_levels=False, **options):
        roles = {"known_levels": {"g": levels}, "has_plain_levels": has_plain_levels}
        return read(path, factors="g", roles=roles, **options)["g"]

    assert labels(["1", "1.5"]) == ["1", "1.5", None, "3"]
    assert labels(["1", "1.5", "a"]) == ["01", "1.50", "NaN", "3"]
    assert labels(["1", "1.5", "a"], has_plain_levels=True) == ["1", "1.5", "NaN", "3"]
    assert labels(["1.5", "1.50"], labels="keep")[1] == "1.50"
    assert labels(["NAN", "a"], labels="merge")[2] == "NAN"


def test_a_typed_level_is_found_by_name_then_number_then_letter_case():
    assert [find_level(typed, ["1.1", "1.10", "2", "Low"]) for typed in ("1.10", "02", "low", "1.100")] == [
        1,
        2,
        3,
        None,
    ]
    assert as_read(" 1.0 ") == "1" and label_key("Inc.", merges=True) == label_key("INC", merges=True)
    assert sort_order(["10", "9", "1.5"]) == [2, 1, 0] and sort_order(["Q1 2021", "Q4 2020"]) == [1, 0]


def test_short_decimals_are_exact_beside_long_ones_unless_nearly_all_are_long(table):
    rng = random.Random(0)
    short = ["0.1", "1000000000000.4", "1.23456789012345e-20", "9007199254740993", "-123456789.012345"]
    long = [text for text in (repr(rng.random()) for _ in range(1000)) if len(text) > 18]
    found = read(table(y=short * 20 + long[:5], x=range(105)), "y")["y"]
    assert found == [*map(Fraction, short * 20), *(Fraction(float(text)) for text in long[:5])]
    assert read(table(y=["0.1"] * 40 + long, x=range(40 + len(long))), "y")["y"][0] == Fraction(0.1)


def test_every_type_of_a_frame_is_read_and_the_frame_is_left_alone():
    stamps = pd.to_datetime(["1970-01-02 06:00", None, "1970-01-01 00:00:00.000000001"], format="ISO8601")
    days = [Fraction(5, 4), None, Fraction(1, 86_400 * 10**9)]
    cases = {
        "float": ([0.1, np.nan, 2], [Fraction(1, 10), None, 2]),
        "single": (np.float32([0.1, 3.3333333, 1e-30]), list(map(Fraction, ["0.1", "3.3333333", "1e-30"]))),
        "int": ([2**63 - 1, -(2**63), 5], [2**63 - 1, -(2**63), 5]),
        "unsigned": (np.uint64([2**64 - 1, 0, 5]), [2**64 - 1, 0, 5]),
        "nullable": (pd.array([2**60 + 1, None, 5]), [2**60 + 1, None, 5]),
        "arrow": (pd.array([2**60 + 1, None, 5], "int64[pyarrow]"), [2**60 + 1, None, 5]),
        "decimal": ([Decimal("0.10"), None, 10**25 + 1], [Fraction(1, 10), None, 10**25 + 1]),
        "bool": ([True, False, True], ["True", "False", "True"]),
        "flags": (pd.array([True, None, False]), ["True", None, "False"]),
        "text": (["1", None, " 2"], ["1", None, "2"]),
        "object": (np.array(["a", np.nan, None], object), ["a", None, None]),
        "codes": (pd.Categorical([3, None, 1]), ["3", None, "1"]),
        "stamps": (stamps, days),
        "zoned": (stamps.tz_localize("UTC").tz_convert("Asia/Tokyo"), days),
        "dates": ([date(1970, 1, 3), None, date(1, 1, 1)], [2, None, -719162]),
        "ordered": (pd.Categorical(["mid", "low", "high"], ["low", "mid", "high"], True), ["mid", "low", "high"]),
    }
    frame = pd.concat([pd.DataFrame({name: values for name, (values, _) in cases.items()})] * 20)
    before = frame.copy()
    found = read(frame, " ".join(cases), na="-999", roles={"with_text": True})
    assert found.columns == {name: expected * 20 for name, (_, expected) in cases.items()}
    assert found.levels["ordered"] == ["low", "mid", "high"] and found.reading.dates == ["stamps", "zoned", "dates"]
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("values", "words"),
    [([1, np.inf, 2], "row 2: .* --na inf"), ([1, 2, "lost"], "row 3: .* --na lost"), ([[1], [2], [3]], "not single")],
)
def test_a_frame_stops_at_what_is_no_number(values, words):
    with pytest.raises(InputError, match=words):
        read(pd.DataFrame({"y": values}), "y")


@pytest.mark.parametrize(
    "keywords",
    [
        {"sep": "ab"},
        {"decimal": "space"},
        {"decimal": "comma", "thousands": ","},
        {"skip": -1},
        {"skip": "1.5"},
        {"date_format": "yyyy"},
        {"date_format": ["d=%Y", "d=%y"]},
        {"encoding": "hex"},
        {"quotes": "single"},
    ],
)
def test_options_are_checked_once_for_all_callers(keywords):
    with pytest.raises(UsageError, match="--" + next(iter(keywords)).replace("_", "-")):
        ReadOptions.of(**keywords)


def test_options_take_words_and_lone_values():
    given = ReadOptions.of(sep="tab", decimal="comma", na=-999, date_format=(), skip="2", skip_footer=0, fill=False)
    assert given == ReadOptions(sep="\t", decimal=",", na=("-999",), skip=2, skip_footer=0)


@pytest.mark.parametrize("labels", [None, "merge"])
@pytest.mark.parametrize(
    ("given", "shown"),
    [(["1.0", "0.0", "0.50"], ["1", "0", "0.5"]), (["3", "1", "2"],) * 2, ([" z", "e\u0301", "A"], ["z", "é", "A"])],
)
def test_an_ordered_dictionary_keeps_its_order_when_labels_are_respelt(given, shown, labels):
    frame = pd.DataFrame({"g": pd.Categorical(given[::-1], categories=given, ordered=True)})
    assert read(frame, "g", labels=labels).levels["g"] == shown


def test_odd_objects_are_values_or_plain_errors():
    def column(*cells):
        return read(pd.DataFrame({"x": pd.Series(cells, dtype=object)}), "x", roles={"with_text": True})["x"]

    assert column(np.timedelta64(36, "h"), np.timedelta64("NaT", "s"), None) == [1.5, None, None]
    assert column(np.datetime64("1970-01-03"), np.datetime64("NaT", "s")) == [2, None]
    assert column(Decimal(1), Decimal("sNaN"), np.float32(0.1)) == [1, None, Fraction(1, 10)]
    for cell in (10**5000, np.timedelta64(1, "M"), np.datetime64("20000-01-01"), np.timedelta64(10**15, "s")):
        with pytest.raises(InputError, match="column 'x'"):
            column(1, cell)
