"""What is a row of a text file, and that each remedy which an error offers does work."""

import csv
import re
import shlex

import pandas as pd
import pytest
from reading import read, source_of, use_small_blocks

from lse_cli.data.open import open_source
from lse_cli.data.options import ReadOptions
from lse_cli.data.source import Columns
from lse_cli.errors import InputError
from lse_cli.executor import Threads

HEADER = "y,x,note\n"
ROWS = "".join(f"{row}.5,{row},ok\n" for row in range(60))


@pytest.fixture(autouse=True, params=[25, 10**6], ids=["small blocks", "one block"])
def blocks(monkeypatch, request):
    use_small_blocks(monkeypatch.setattr, request.param)


def joined(*parts):
    return b"".join(part if isinstance(part, bytes) else part.encode() for part in parts)


@pytest.mark.parametrize(
    ("content", "is_noted"),
    [
        ((HEADER + ROWS * 2).encode("utf-16"), False),
        (HEADER + ROWS * 2 + "\x1a", False),
        (joined(HEADER, ROWS, ROWS.replace("ok", "é").encode("latin-1")), False),
        (HEADER + ROWS + ROWS.replace("\n", ',, ,""\n', 7).replace("ok\n", "ok,\n", 7), False),
        (HEADER + ROWS + ROWS.replace("\n", "\r"), False),
        (HEADER + ROWS + " , , \n,,\n" + ROWS, False),
        (HEADER + ROWS + ROWS.replace("ok", "ok\0\0\0\0\0"), False),
        ("Station,Oslo,2024\nHeight,94,m\n" + HEADER + ROWS * 2, False),
        (HEADER + ROWS.replace("ok", '"hi\n#tag"', 1) + ROWS[:-3] + '"code\n```"\n', False),
        (HEADER + ROWS + ROWS.replace("ok", '"12 High St, 4, b\nOslo, Norway, EU"', 3), False),
        ((HEADER + ROWS + "# run 2\n" + ROWS).replace(",", " "), True),
        ("Site,North,\nYear,,\n" + HEADER + ROWS * 2, False),
        (HEADER + ROWS + ROWS.replace("ok", '"Flat 4, Rose Court\n12, 3, High Street, Leeds"', 1), False),
        (HEADER + ROWS + HEADER + ROWS, True),
        ((("\ufeff# part\n" + HEADER + "kg,1/s,\n" + ROWS) * 2).replace("\n", "\r\n"), True),
        ((HEADER + ROWS + "# wet\n" + HEADER + ROWS).replace(",", "  "), True),
        (HEADER + ROWS + "# restarted, twice\n" + ROWS + "# end\n", True),
        (HEADER + '"How tall\nare you?",Age,Notes\n{id: a},{id: b},{id: c}\n' + ROWS * 2, True),
    ],
)
def test_an_untidy_file_gives_all_its_rows_and_no_others(table, content, is_noted):
    found = read(table(content), "y x")
    assert found["x"] == [*range(60)] * 2 and ("rows_skipped" in found.notes) == is_noted


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (HEADER + "<0.5,ND,first\n" + ROWS, "line 2"),
        (HEADER + "lost,lost,ok\n" + ROWS, "line 2"),
        (HEADER + "a,b,\n" * 4 + ROWS, "line 2"),
        ("Variables,x,y\nid,y,x\n" + ROWS.replace("ok", "1"), "line 2"),
        (HEADER + ROWS + "1,2,a,b\n" + ROWS, "line 62: the row has 4 fields"),
        (HEADER + ROWS + "1,2\n1,2,a,b\n" + ROWS, "line 62: the row has 2 fields"),
        (HEADER + ROWS + "\0" * 40, "line 62: .*NUL"),
        (HEADER + ROWS + "\0" * 40 + ROWS, "line 62: .*NUL"),
        (HEADER + ROWS + "1,2,o" + "\0" * 512 + "k\n" + ROWS, "line 62: .*NUL"),
        ("1,2,a\n3,,b\n5,6,c\n" + HEADER + ROWS, "line 4: the header stands below"),
        ("1,2,a\nNA,,b\n" + HEADER + ROWS, "line 3: the header stands below"),
        (HEADER + ROWS + '1,2,"Bob\nNA,,Cy\n3,4,Ed"\n', "line 62: a quote opens"),
        ((HEADER + ROWS + '1,2,"Bob\n3,4,Ed"\n').replace(",", " "), "line 62: a quote opens"),
        ("1,2,ok\n" + HEADER + ROWS, "line 2: the header stands below"),
        ("y,x\n" + ROWS.replace("ok", "7"), "line 2: .*row names"),
        ("y,x\n" + ROWS.replace(".5", "").replace("ok", "7") + "0,1,7\n", "line 2: .*row names"),
        ("y,x\n" + ROWS.replace(".5", "").replace("ok", "").replace(",\n", ",redo\n", 1), "line 2: .*row names"),
        ("y,x\n" + ROWS.replace("ok", "") * 3 + "1,2,redo\n", "line 182"),
    ],
)
def test_what_may_be_data_is_never_skipped_or_shifted(table, content, words):
    with pytest.raises(InputError, match=words):
        read(table(content), "y x")


def test_a_row_of_units_was_data_if_its_label_comes_again(table):
    with pytest.raises(InputError, match="'late' is a label"):
        read(table(HEADER + "lost,lost,late\n" + ROWS * 3 + "1,2,late\n"), "y note", na=["", "x"])


def test_lines_about_the_data_are_no_header_even_if_no_name_is_wanted(table):
    assert source_of(table("Station,Oslo\nUnit,mm\n\ny,x\n1,2\n2,5\n"), wanted="").columns == ["y", "x"]


def test_without_a_header_a_sparse_first_row_is_data(table):
    assert read(table("1,,,,\n2,3,4,1,1\n4,4,5,1,1\n"), "c1", no_header=True)["c1"] == [1, 2, 4]


def test_predict_skips_no_units(table):
    source = open_source([str(table(HEADER + "kg,m,\n" + ROWS))], ReadOptions(), ["x"], keeps_every_row=True)
    with pytest.raises(InputError, match="line 2"):
        source.read(Columns(("x",)), repr, list, Threads())


@pytest.mark.parametrize("name", ["{}", '"r {}"'])
def test_row_names_are_noted(table, name):
    found = read(table("y,x\n" + "".join(f"{name.format(row)},{row}.5,1\n" for row in range(60))), "y x")
    assert found["y"][:2] == [0.5, 1.5] and "row_names" in found.notes


def test_an_empty_row_of_a_single_column_is_a_row(table):
    assert read(table("y\n" + '1\n\n""\n2\n' * 30 + "\n\n"), "y")["y"] == [1, None, None, 2] * 30


def test_a_dot_does_not_pass_over_a_column_that_looked_empty(table):
    path = table("y,,x\n" + "1,,2\n" * 200 + "1,5,2\n")
    assert read(path, "y c2")["c2"][-1] == 5
    with pytest.raises(InputError, match="line 202: a column without a name"):
        source_of(path).read(Columns(("y", "x")), repr, list, Threads())


def test_a_cell_may_be_long_without_a_lasting_change_for_short_ones(table):
    csv.field_size_limit(limit := 1 << 17)
    read(table(HEADER + ROWS), "y")
    assert csv.field_size_limit() == limit
    assert len(read(table(HEADER + '1,2,"' + "a" * (limit + 1) + '"\n'), "note")["note"][0]) == limit + 1
    csv.field_size_limit(limit)


def test_a_fact_above_the_header_is_noted_since_it_could_be_a_row(table):
    found = read(table("Year,2024\nname,y\nAnn,1\nBo,2\n"), "y")
    assert found["y"] == [1, 2] and "above the header" in found.notes["rows_skipped"]


def test_a_padded_fact_above_a_wider_table_is_no_row(table):
    assert read(table("Site,North,\nYear,2024,\nplot,x,y\na,1,2\nb,2,5\n"), "y x")["y"] == [2, 5]


def test_a_row_or_a_header_may_start_with_a_hash(table):
    assert read(table("# made in May\n#N/A,1,2\n#ff0000,3,5\n3,4,4\n"), "c2", no_header=True)["c2"] == [1, 3, 4]
    assert read(table("#T 300\n1 2\n2 4\n"), "c2", no_header=True)["c2"] == [2, 4]
    assert read(table("#id,g\nx1,a\nx2,b\n"), "g")["g"] == ["a", "b"]


def test_a_short_row_is_found_wherever_a_block_starts(table):
    for before in range(40, 46):
        with pytest.raises(InputError, match=f"line {before + 2}: the row has 2 fields"):
            read(table(HEADER + "1,2,ok\n" * before + "1,2\n" + ROWS), "y")


def test_a_parser_out_of_memory_is_not_taken_for_a_bad_file(table, monkeypatch):
    def fail(*arguments, **settings):
        raise pd.errors.ParserError("Error tokenizing data. C error: out of memory")

    monkeypatch.setattr(pd, "read_csv", fail)
    with pytest.raises(MemoryError):
        read(table(HEADER + ROWS), "y")


def with_x(*cells, separator=","):
    return "y,x\n".replace(",", separator) + "".join(f"{row}{separator}{cell}\n" for row, cell in enumerate(cells))


def options_in(message):
    """Each as a shell would split it, had it been pasted with whatever touches it."""
    pattern = r"""--(fill|no-header)|--([a-z-]+)[ =]((?:'[^']*'|"[^"]*"|[^\s'"])+)"""
    for flag, name, value in re.findall(pattern, message):
        yield (flag or name).replace("-", "_"), bool(flag) or shlex.split(value)[0]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (with_x(1, 2, "...", 4), 4),
        (with_x(1, 2, "-?", 4), 4),
        (with_x(1, 2, "didn't", 4), 4),
        (with_x(*["M"] * 700, 1, 2, 3, 4), 704),
        (with_x("1,234", "2,500", separator="\t"), 2),
        (with_x("01/02/2024 6:15:07.5 PM", "03/04/2024 6:15:00.0 AM"), 2),
        (with_x("01.02.24 06:15+01:00", "03.04.24 18:15-0200"), 2),
        (with_x("24-03-14", "24-03-15"), 2),
        (with_x("1/15/65", "1/15/70"), 2),
        (with_x("EU", "NA", "APAC"), 3),
        (with_x("a", "A"), 2),
        (with_x("a", "#REF!"), 2),
        ("y,x\n20240101,20240102\n", 1),
        (with_x("a", "é").encode("cp1252"), 2),
        (HEADER + ROWS + "1,2\n" + ROWS, 121),
        (HEADER + ROWS + '1,2,"\n1,2,"\n' + ROWS, (122, 121)),
        (HEADER + ROWS + '1,2,"\n' + ROWS, 121),
        (HEADER + ROWS + '1,2,"Weird Al\n3,4,ok\n5,6,Single 12"\n', (63, 61)),
        (HEADER + ROWS + "1800,1770,Alle\n# exported in May\n", (60, 61)),
        (HEADER + ROWS + '1,2,"a \\"b\\", c"\n', 61),
        (HEADER + ROWS + "\nSource: the agency\nRevised in May\n", 60),
        (
            "g," + HEADER + ROWS.replace("\n", "\ng,")[:-2].join(["g,", ""]) + "n,60,60,\nMean,1,2,\n\nSD,1,2,\n",
            (60, 63),
        ),
        (HEADER + ROWS + ",,\nSource: the agency,,\nNote: revised,,\n", 60),
        (HEADER + ROWS + "\nYearly figures\n" + HEADER + ROWS * 3, 60),
        (HEADER + ROWS + ",,\nYearly,,\n" + HEADER + ROWS + ",,\n", 60),
        ("y,1,b\nc,2,d\n" + HEADER + ROWS, 60),
        ("g,y,x\na,1,2\nb,2,2\nSD,1,0\nn,2,2\n", (2, 4)),
    ],
)
def test_every_option_that_an_error_offers_works_when_pasted(table, content, rows):
    given = {"date_format": "%Y%m%d"} if content[:8] == "y,x\n2024" else {}
    with pytest.raises(InputError) as error:
        read(path := table(content), "y x", **given)
    offered = [pair for pair in options_in(str(error.value)) if pair not in given.items()]
    sizes = tuple(read(path, "y x", **{name: value}).reading.size for name, value in offered)
    assert sizes == (rows if isinstance(rows, tuple) else (rows,) * max(1, len(offered)))


def test_row_names_are_quoted_as_the_header_is(table):
    assert read(table('"x" "y"\n"1" 5 2\n"1.1" 5 2\n"2" 6 4\n'), "x")["x"] == [5, 5, 6]
    with pytest.raises(InputError, match="not row names"):  # R does not quote a time, which so is two fields
        read(table('"id" "x" "t"\n1 5 2024-03-01 08:00:00\n2 7 2024-03-01 09:00:00\n'), "x")


def test_fill_is_not_advised_where_spaces_hide_the_empty_cell(table):
    with pytest.raises(InputError, match="write NA in it"):
        read(table("a b c\n1 2 3\n4  6\n7 8 9\n"), "b")


def test_a_header_and_its_units_may_both_start_with_a_hash(table):
    assert read(table("#YY MM WSPD\n#yr mo m/s\n2024 1 5.5\n2024 2 6.5\n"), "WSPD MM")["WSPD"] == [5.5, 6.5]


@pytest.mark.parametrize(("text", "kind"), [('{"x": 1, "y": 2}\n' * 3, "JSON"), ("<html>\n<td>1</td>\n", "HTML")])
def test_another_format_is_named(table, text, kind):
    with pytest.raises(InputError, match=f"looks like {kind}"):
        read(table(text), "y x")
