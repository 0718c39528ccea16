"""Folders, archives and URLs."""

import os
import random
import sys
from datetime import date
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import fsspec
import pandas as pd
import pytest
from reading import Pickling, read, source_of, use_small_blocks, write_folder, zipped

from lse_cli.errors import InputError

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    use_small_blocks(monkeypatch.setattr)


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


@pytest.mark.parametrize("cell", ["1,5", "1"])
def test_a_key_has_a_decimal_point_whatever_its_files_have(tmp_path, cell):
    write_folder(tmp_path, {f"dose={dose}/a.csv": f"y;x\n{cell};1\n".encode() for dose in ("0.5", "1.250", "2.500")})
    found = read(tmp_path, "y dose", factors="dose")
    assert found["dose"] == [0.5, 1.25, 2.5] and found.levels["dose"] == ["0.5", "1.25", "2.5"]
