"""Workbooks, Parquet, Arrow, the statistical programs' files, archives, folders and URLs."""

import bz2
import gzip
import io
import lzma
import os
import random
import subprocess
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import fsspec
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from odf import opendocument
from odf import table as ods
from odf import text as ods_text
from reading import Pickling, fifo, read, source_of, use_small_blocks

import lse_cli
from lse_cli.data.source import Columns
from lse_cli.errors import InputError
from lse_cli.executor import Threads

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    use_small_blocks(monkeypatch.setattr)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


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


def workbook(folder, *merged, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(path := folder / "book.xlsx")
    return path


ROWS = [["g", "y", "x"], ["a", 1.5, 10], ["b", 2, 20], ["a", 4, 30]]


def test_a_sheet_is_laid_out_as_text_is(tmp_path):
    rows = [["Trial 7"], [], ROWS[0], [None, "kg", "m"], ROWS[1], ["# wet"], ROWS[2], ROWS[0], [None, " 4", "NA"]]
    found = read(workbook(tmp_path, "B1:D1", notes=[["Read me"]], data=[[None, *row] for row in rows]), "g y x")
    assert found.columns == {"g": ["a", "b", None], "y": [1.5, 2, 4], "x": [10, 20, None]}
    assert "row 4" in found.notes["rows_skipped"] and found.reading.place(2).endswith("sheet 'data', row 9")


@pytest.mark.parametrize(
    ("more", "words", "remedy"),
    [
        ([["c", 5, "#DIV/0!"]], "cell C5: .*#DIV/0!", {"na": "#DIV/0!"}),
        ([["c", 5, date(2024, 1, 2)]], "cell C5: .*2024-01-02", {"skip_footer": 1}),
        ([["c", 5, True]], "cell C5: .*TRUE", {"na": "TRUE"}),
        ([[], ["Total", 7.5, 60]], "row 6: .* --skip-footer 1 ", {"skip_footer": 1}),
        ([[], ["Yearly"], *ROWS], "row 7: .* --skip-footer 5 ", {"skip_footer": 5}),
    ],
)
def test_a_sheet_stops_at_the_cell_or_row_at_fault(tmp_path, more, words, remedy):
    path = workbook(tmp_path, data=ROWS + more)
    with pytest.raises(InputError, match=words):
        read(path, "y x")
    assert list(filter(None, read(path, "y x", **remedy)["x"])) == [10, 20, 30]


def test_the_sheet_must_be_clear(tmp_path):
    path = workbook(tmp_path, first=ROWS, second=ROWS[:2], empty=[])
    for names, options, words in [("y", {}, "all have"), ("z", {}, "none of"), ("y", {"sheet": "third"}, "no sheet")]:
        with pytest.raises(InputError, match=words) as error:
            read(path, names, **options)
        assert all(word in str(error.value) for word in ("'first'", "'second'", "--sheet"))
    assert read(path, "y", sheet="Second")["y"] == [1.5]


def test_a_merged_cell_fills_its_range(tmp_path):
    assert read(workbook(tmp_path, "A2:A3", data=ROWS), "g y")["g"] == ["a", "a", "a"]
    document, sheet = opendocument.OpenDocumentSpreadsheet(), ods.Table(name="data")
    for cells in (["g", "y"], ["a", "1"], [None, "2"]):
        sheet.addElement(row := ods.TableRow())
        for text in cells:
            span = {"numberrowsspanned": 2} if text == "a" else {}
            row.addElement(cell := ods.TableCell(valuetype="string", **span) if text else ods.CoveredTableCell())
            cell.addElement(ods_text.P(text=text or ""))
    document.spreadsheet.addElement(sheet)
    document.save(path := tmp_path / "book.ods")
    assert read(path, "g y").columns == {"g": ["a", "a"], "y": [1, 2]}


def test_times_in_a_sheet_are_days(tmp_path):
    rows = [["t", "d"], [time(6), datetime(1970, 1, 2, 12)], [timedelta(hours=36), "1970-01-04"]]
    assert read(workbook(tmp_path, data=rows), "t d").columns == {"t": [0.25, 1.5], "d": [1.5, 3]}


def test_a_merged_label_of_a_summary_is_still_one(tmp_path):
    with pytest.raises(InputError, match="'Mean' looks like a summary"):
        read(
            workbook(
                tmp_path, "A5:B5", data=[["id", *ROWS[0]], *([7, *row] for row in ROWS[1:]), ["Mean", None, 2, 20]]
            ),
            "y x",
        )


def test_a_sheet_may_have_an_index_and_numbers_for_names(tmp_path):
    assert read(workbook(tmp_path, data=[[None, 2020, 2021], [0, 1.5, 2], [1, 2.5, 7]]), "2021")["2021"] == [2, 7]


def test_a_zero_in_an_unnamed_column_of_a_sheet_is_a_value(tmp_path):
    path = workbook(tmp_path, data=[["y", None, "x"], *[[1, None, 2]] * 200, [1, 0, 2]])
    with pytest.raises(lse_cli.LseError, match="a column without a name"):
        lse_cli.fit("y ~ .", path)


def test_a_workbook_too_large_to_hold_is_refused(tmp_path, monkeypatch):
    book = openpyxl.load_workbook(path := workbook(tmp_path, data=ROWS))
    book["data"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="stray cell"):
        read(path, "y")
    monkeypatch.setattr("lse_cli.data.files.kinds.MOST_WORKBOOK_BYTES", 10)
    with pytest.raises(InputError, match="would unpack past"):
        read(path, "y")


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


def write_folder(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


FOLDER = {
    "year=2021/site=b%20c/0.csv": b"y\n3\n",
    "year=2020/site=__HIVE_DEFAULT_PARTITION__/0": pd.DataFrame({"y": [1.5, 2]}).to_parquet(),
    **dict.fromkeys(["_SUCCESS", ".hidden/a.csv", "README.md"], b"y\n9\n"),
}
IN_FOLDER = {"y": [1.5, 2, 3], "year": [2020, 2020, 2021], "site": [None, None, "b c"]}


def test_a_folder_is_its_data_files_with_their_keys(tmp_path):
    write_folder(tmp_path, FOLDER)
    os.symlink(tmp_path, tmp_path / "loop")
    assert read(tmp_path, "y year site", executor=Pickling(), roles={"with_text": True}).columns == IN_FOLDER
    assert source_of(tmp_path).columns == ["y", "year", "site"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"_SUCCESS": b""}, "without data files"),
        ({"a": zipped(**{"a.csv": "y\n1", "b.csv": "y\n2"})}, "a.csv and b.csv"),
        (
            {"a": pd.DataFrame({"y": [1]}).to_parquet(), "b": pd.DataFrame({"y": ["1"]}).to_parquet()},
            "b, row 1: .* text",
        ),
        ({"a": b"PARE\x10\0\0\0"}, "encrypted"),
        ({"a": b"\xd0\xcf\x11\xe0" + bytes(508) + "EncryptedPackage".encode("utf-16-le")}, "without a password"),
        ({"a.csv": b"y\n1\n", "b.parquet": b""}, "b.parquet is empty"),
        ({"a.csv": b"y\n1\n", "a.csv~": b"y\n1\n"}, "a.csv~ looks like a backup"),
        ({"a.csv": b"y\n1\n", "a.csv.bak": b"y\n1\n"}, "a.csv.bak looks like a backup"),
        ({"a.csv": b"y\n1\n", "_delta_log/0.json": b"{}"}, "Delta Lake"),
        ({"t/a.csv": b"y\n1\n", "t/.hoodie/0.commit": b"{}"}, "Hudi"),
        ({"a": b"SQLite format 3\0"}, "SQLite"),
        ({"a": b"\xd0\xcf\x11\xe0" + random.Random(0).randbytes(2000)}, "damaged"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        read(write_folder(tmp_path, files), "y")


def test_a_url_may_be_a_folder():
    system = fsspec.filesystem("memory")
    system.pipe({f"/bucket/{name}": content for name, content in FOLDER.items()})
    assert read("memory://bucket", "y year site").columns == IN_FOLDER
    system.rm("/bucket", recursive=True)


def test_a_url_is_read_and_its_credentials_are_never_shown(tmp_path):
    write_folder(tmp_path, {"a.csv": b"y\n" + b"1\n" * 999 + b"lost\n", "b": pd.DataFrame({"y": [2]}).to_parquet()})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://ann:secret@127.0.0.1:{server.server_port}/{{}}?key=secret".format
        assert sum(filter(None, read([url("a.csv"), url("b")], "y", na="lost")["y"])) == 1001
        for name, words in [("a.csv", "a.csv, line 1001"), ("gone.csv", "no such file")]:
            with pytest.raises(InputError, match=words) as error:
                read(url(name), "y")
            assert "secret" not in str(error.value) and "ann:" not in str(error.value)
        server.shutdown()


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


def test_a_folder_keeps_a_table_of_licences_and_passes_over_markers(tmp_path):
    files = {"license.csv": b"y\n1\n", "LICENSE.txt": b"MIT", "README.rtf~": b"Hi", "DONE": b"", "z.csv": b"y\n2\n"}
    assert read(write_folder(tmp_path, files), "y")["y"] == [1, 2]


def test_an_empty_part_is_in_order_if_spark_completed_the_write(tmp_path):
    files = {"part-0.csv": b"", "part-1.csv": b"y\n2\n", "_SUCCESS": b""}
    assert read(write_folder(tmp_path, files), "y")["y"] == [2]


def test_a_member_of_an_archive_may_start_with_a_dot_and_a_slash(table):
    assert read(table(zipped(**{"./": "", "./d.csv": "y\n1\n", "./._d.csv": "x"})), "y")["y"] == [1]


@pytest.mark.parametrize(("others", "what"), [([True, False], "truth values"), ([date(2020, 1, 18)] * 2, "dates")])
@pytest.mark.parametrize("role", ["either", "factors"])
@pytest.mark.parametrize("numbers", [[1], [0, 1, 1]])
def test_files_must_agree_on_the_type_of_a_column(tmp_path, others, what, role, numbers):
    files = {name: pd.DataFrame({"k": cells}).to_parquet() for name, cells in (("a", numbers), ("b", others))}
    write_folder(tmp_path, files)
    for names in ("ab", "ba"):
        with pytest.raises(InputError, match=f"b, row 1: column 'k' holds {what} here, but numbers"):
            read([tmp_path / name for name in names], **{role: "k"})


def test_uuids_are_labels(tmp_path):
    pq.write_table(pa.table({"u": pa.array([bytes(15) + b"\x1f", None], pa.uuid())}), path := tmp_path / "a")
    assert read(path, "u")["u"] == ["00000000-0000-0000-0000-00000000001f", None]


def test_a_negative_duration_is_shown_with_a_minus():
    frame = pd.DataFrame({"t": pd.to_timedelta([-3600, -0.25, 90_061.5], unit="s")})
    assert read(frame, factors="t")["t"] == ["-01:00:00", "-00:00:00.25", "25:01:01.5"]
