"""What holds for every kind of file; and Parquet, Arrow and the statistical programs' files."""

import bz2
import gzip
import lzma
import os
import subprocess
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from reading import Pickling, fifo, read, source_of, use_small_blocks, write_folder, zipped

from lse_cli.data.source import Columns
from lse_cli.errors import InputError
from lse_cli.executor import Threads

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    use_small_blocks(monkeypatch.setattr)


def packed(pack):
    return lambda frame, path: path.write_bytes(pack(frame.to_csv(index=False).encode()))


def arrow_stream(frame, path):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=7)


WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
    "ods": lambda frame, path: frame.to_excel(path, index=False, engine="odf"),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=11),
    "feather": lambda frame, path: frame.to_feather(path),
    "arrows": arrow_stream,
    "dta": lambda frame, path: pyreadstat.write_dta(frame, path),
    "old.dta": lambda frame, path: pyreadstat.write_dta(frame, path, version=12),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path, row_compress=True),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
    "zip": packed(lambda data: zipped(**{"a.csv": data, "__MACOSX/._a.csv": b"\0", "README.txt": b"Hello"})),
    "zst": packed(zstd.compress),
    "parquet.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_parquet())),
}


def random_frame(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(20, 90))
    frame = pd.DataFrame(
        {
            "y": rng.normal(0, 1000, size).round(rng.integers(6)),
            "n": rng.integers(-5, 10**6, size),
            "g": rng.choice(["a", "b c", "None", "d"], size),
            "k": rng.integers(1, 4, size),
            "d": [date(1950, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 30_000, size)],
        }
    )
    frame.loc[rng.random(size) < 0.1, "y"] = np.nan
    return frame


def saved(frame, folder, kind):
    WRITERS[kind](frame, path := folder / f"table.{kind}")
    return path.rename(folder / "table")  # the name must not matter


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_values_of_the_csv(tmp_path, table, kind, seed):
    frame = random_frame(seed)
    expected = read(table(frame.to_csv(index=False)), "y n g d", factors="k")
    path = saved(frame, tmp_path, kind)
    if seed == 1:
        path = fifo(tmp_path, path.read_bytes())
    executor = Pickling() if seed == 2 and kind != "parquet.gz" else None
    found = read(path, "y n g d", factors="k", executor=executor)
    assert (found.columns, found.levels, found.reading.dates) == (expected.columns, expected.levels, ["d"])


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_can_show_its_rows(tmp_path, kind):
    frame = pd.DataFrame({"y": [1.5, 2.25], "g": ["a", "b"], "d": [date(2024, 1, 31)] * 2})
    source = source_of(saved(frame, tmp_path, kind))
    texts, _ = source.read(Columns(("y",), with_text=True), lambda block: block.text, list, Threads())
    rows = [row for _, text in texts for columns in text.cells(1) for row in zip(*columns)]
    assert texts[0][1].names == ["y", "g", "d"] and rows == [("1.5", "a", "2024-01-31"), ("2.25", "b", "2024-01-31")]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_cut_off_file_of_any_kind_stops(tmp_path, kind):
    path = saved(random_frame(0), tmp_path, kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 | 1])
    with pytest.raises(InputError, match="cut off"):
        read(path, "y")


def test_files_of_different_kinds_stack(tmp_path, table):
    pd.DataFrame({"G": [2, 1], "y": [0.5, 1]}).to_parquet(path := tmp_path / "a.parquet")
    found = read([path, table("y;g\n2,5;1,0\n")], "y", factors="g")
    assert found.columns == {"y": [0.5, 1, 2.5], "g": ["2", "1", "1"]}


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, gzip.compress, zstd.compress])
def test_every_stream_of_an_archive_is_read_or_refused(table, pack):
    first, second = pack(b"y\n1\n2\n"), pack(b"3\n4\n" * 50)
    assert len(read(table(first + bytes(8) + second + bytes(4)), "y")["y"]) == 102
    for spoilt in (b"?" + second[1:], second[:-3], second[:12] + bytes(9) + second[21:]):
        with pytest.raises(InputError, match="damaged"):
            read(table(first + spoilt), "y")


def test_the_types_of_parquet_are_exact(tmp_path):
    columns = {
        "cents": pa.array([Decimal("0.10"), None, Decimal("1000000000000.75")], pa.decimal128(18, 2)),
        "long": pa.array([Decimal(10**25 + 1), None, Decimal(-7)], pa.decimal128(38, 4)),
        "fine": pa.array([Decimal("1000000000000012.77"), Decimal("-12345678901234567890.01"), Decimal("0.5")]),
        "stamp": pa.array([1718000000123456789, None, -1], pa.timestamp("ns", "Asia/Tokyo")),
        "clock": pa.array([time(6), None, time(18)]),
        "ratio": pa.array([0.1, np.nan, None], pa.float32()),
        "code": ["1", None, "2"],
        "list": [[1], None, [2]],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    assert read(path, "cents long fine stamp clock ratio code", roles={"with_text": True}).columns == {
        "cents": [Fraction("0.1"), None, Fraction("1000000000000.75")],
        "long": [10**25 + 1, None, -7],
        "fine": [Fraction("1000000000000012.77"), Fraction("-12345678901234567890.01"), 0.5],
        "stamp": [Fraction(1718000000123456789, 86_400 * 10**9), None, Fraction(-1, 86_400 * 10**9)],
        "clock": [0.25, None, 0.75],
        "ratio": [Fraction("0.1"), None, None],
        "code": ["1", None, "2"],
    }
    with pytest.raises(InputError, match=r"'list' holds values such as \[1\]"):
        read(path, "list")


def test_parquet_keeps_the_order_of_levels_and_hides_its_index(tmp_path):
    levels = ["mid", "low", "high"]
    frame = pd.DataFrame({"g": pd.Categorical(levels[::-1] * 9, levels, ordered=True), "y": 1.0})
    frame.set_index(pd.Index(np.arange(27) ** 2, name="id")).to_parquet(path := tmp_path / "a", row_group_size=2)
    source = source_of(path)
    assert read(path, "g").levels == {"g": levels} and source.columns == ["g", "y"] and source.is_cheap_to_read


def test_labelled_numbers_are_numbers_or_levels_in_the_order_of_their_codes(tmp_path):
    frame = pd.DataFrame({"g": [3, 1, 2, 4, 5, 9.0]})
    labels = {"g": {1: "mid", 3: "high", 4: "other", 5: "other"}}
    pyreadstat.write_sav(frame, path := tmp_path / "a", variable_value_labels=labels, missing_ranges={"g": [9]})
    assert read(path, "g")["g"] == [3, 1, 2, 4, 5, None] and not read(path, "g").notes
    assert "factor(g)" in read(path, "g", na=2).notes["value_labels"]
    assert read(path, factors="g").levels["g"] == ["mid", "2", "high", "other (4)", "other (5)"]


def test_stata_dates_of_any_format_and_single_precision(tmp_path):
    frame = pd.DataFrame({"d": [3654.0], "t": [3653.5 * 86_400_000]})
    pyreadstat.write_dta(frame, path := tmp_path / "a", variable_format={"d": "%tdCCYY-NN-DD", "t": "%tcHH:MM"})
    assert read(path, "d t").columns == {"d": [1], "t": [0.5]}
    pd.DataFrame({"x": np.float32([0.1])}).to_stata(path)
    assert read(path, "x")["x"] == [Fraction("0.1")]


def test_a_duration_of_spss_may_pass_a_day(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"t": [36 * 3600.0]}), path := tmp_path / "a", variable_format={"t": "TIME8"})
    assert read(path, "t")["t"] == [1.5]


@pytest.mark.parametrize(
    "ids", [["1.23457E+11"] * 2, [9e17, 9e17 + 1], [2.0**53 + 2] * 2, np.float32([2**25, 2**25 + 1])]
)
def test_ids_that_have_lost_digits_stop(ids):
    with pytest.raises(InputError, match="lost digits"):
        read(frame := pd.DataFrame({"id": ids}), factors="id")
    assert len(read(frame, factors="id", labels="keep").levels["id"]) == 1


def test_text_needs_no_extra_and_other_files_name_theirs(tmp_path):
    files = {"a.csv": b"y,g,note\n1,a,\xff\n2,b,\n", "b.parquet": b"PAR1\x15", "c.dta": b"<stata_dta>"}
    write_folder(tmp_path, files | {"d.xz": lzma.compress(b"y\n1\n")})
    code = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["pyarrow", "pyreadstat", "fsspec", "_lzma"]))
        from reading import read
        for path in sys.argv[1:]:
            try:
                print(read(path, "y g").levels)
            except Exception as error:
                print(error)
    """
    paths = [*sorted(tmp_path.iterdir()), "memory://a"]
    done = subprocess.run([sys.executable, "-c", code, *paths], cwd=os.path.dirname(__file__), capture_output=True)
    expected = ["['a', 'b']", ".[formats]", ".[formats]", "lacks the module lzma", ".[cluster]"]
    assert all(words in line for words, line in zip(expected, done.stdout.decode().splitlines(), strict=True))


def test_a_transport_file_has_one_table_of_whole_rows(tmp_path, table):
    for version in (5, 8):
        frame = pd.DataFrame({"y": np.arange(31.0), "x": 1.5, "z": 2.5})
        pyreadstat.write_xport(frame, path := tmp_path / "a", file_format_version=version)
        content = path.read_bytes()
        assert read(path, "y")["y"] == list(range(31))
        with pytest.raises(InputError, match="with 2 tables"):
            read(table(content + content[240:]), "y")
        with pytest.raises(InputError, match="cut off"):
            read(table(content[:-160]), "y")


@pytest.mark.parametrize(("display", "days"), [("MONNAME3.", 86_400), ("YEAR4.", 86_400), ("DTMONYY7.", 1)])
def test_a_date_of_sas_is_a_date_whatever_part_of_it_is_shown(tmp_path, display, days):
    pyreadstat.write_xport(pd.DataFrame({"d": [86_400.0]}), path := tmp_path / "a", variable_format={"d": display})
    assert read(path, "d")["d"] == [days - 3653]


def test_bad_text_is_not_blamed_on_the_encoding_alone(tmp_path, table):
    pyreadstat.write_sav(pd.DataFrame({"g": ["abcd"]}), path := tmp_path / "a")
    path = table(path.read_bytes().replace(b"abcd", b"a\xe8cd"))
    with pytest.raises(InputError, match=r"damaged, or .* --encoding cp1252"):
        read(path, "g")
    with pytest.raises(InputError, match=r"damaged, or its text is not in utf-8\.$"):
        read(path, "g", encoding="utf-8")
    assert read(path, "g", encoding="cp1252")["g"] == ["aècd"]


def test_a_portable_file_is_named(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"Y": [1.0]}), path := tmp_path / "a")
    with pytest.raises(InputError, match="SPSS portable"):
        read(path, "y")


def test_parquet_with_a_plain_footer_may_be_encrypted(tmp_path):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class Keys(encryption.KmsClient):
        def wrap_key(self, key, name):
            return key.hex()

    settings = encryption.EncryptionConfiguration("key", column_keys={"key": ["y"]}, plaintext_footer=True)
    factory = encryption.CryptoFactory(lambda _: Keys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), settings)
    pq.write_table(pa.table({"y": [1.0, 2.0]}), path := tmp_path / "a", encryption_properties=properties)
    with pytest.raises(InputError, match="is encrypted"):
        read(path, "y")


def test_uuids_are_labels(tmp_path):
    pq.write_table(pa.table({"u": pa.array([bytes(15) + b"\x1f", None], pa.uuid())}), path := tmp_path / "a")
    assert read(path, "u")["u"] == ["00000000-0000-0000-0000-00000000001f", None]


def test_a_negative_duration_is_shown_with_a_minus():
    frame = pd.DataFrame({"t": pd.to_timedelta([-3600, -0.25, 90_061.5], unit="s")})
    assert read(frame, factors="t")["t"] == ["-01:00:00", "-00:00:00.25", "25:01:01.5"]
