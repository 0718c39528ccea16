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


def test_a_row_of_sums_stops_under_any_name(table):
    for names, footer, rows in [("y x", "1800,1770,\n", 1), ("x", ",1770,Insgesamt\n,,Quelle\n", 2)]:
        with pytest.raises(InputError, match=f"line 62: .*sum .* --skip-footer {rows} "):
            read(path := table(HEADER + ROWS + footer), names)
        assert read(path, names, skip_footer=rows).reading.size == 60
        assert read(path, names, skip_footer=0).reading.size == 60 + rows


@pytest.mark.parametrize(
    "y", [[1, 2, 3, 6], [0] * 20 + [50, 50], [1, *(2**k for k in range(12))], [90, -70] * 4 + [80], [1] * 10 + [10]]
)
def test_a_sum_by_chance_is_data(table, y):
    assert read(table(y=y, x=range(len(y))), "y x")["y"] == y


@pytest.mark.parametrize(
    "labels",
    ["count mean std min 25% 50% 75% max", "Mean SD Min Q1 Q3 Max", "Mean SD 95%_CI Min Max", "Mean note note note"],
)
def test_a_footer_is_found_whole_among_quantiles_and_notes(table, labels):
    footer = ["Source: lab,," if label == "note" else f"{label.replace('_', ' ')},1,2" for label in labels.split()]
    rows = "".join(f"id{row},{row},{row % 7}\n" for row in range(60))
    with pytest.raises(InputError, match=f"line 62: .* --skip-footer {len(footer)} "):
        read(table("g,y,x\n" + rows + "\n".join(footer)), "y x")


@pytest.mark.parametrize("total", ["1800,1770,Alle", "1,2,Total"])
def test_skipping_too_little_of_a_footer_still_stops(table, total):
    with pytest.raises(InputError, match=r"line 62: .* --skip-footer 2 "):
        read(table(f"{HEADER}{ROWS}{total}\nSource: lab\n"), "y x", skip_footer=1)


def test_a_fact_above_the_header_is_noted_since_it_could_be_a_row(table):
    found = read(table("Year,2024\nname,y\nAnn,1\nBo,2\n"), "y")
    assert found["y"] == [1, 2] and "above the header" in found.notes["rows_skipped"]


def test_a_padded_fact_above_a_wider_table_is_no_row(table):
    assert read(table("Site,North,\nYear,2024,\nplot,x,y\na,1,2\nb,2,5\n"), "y x")["y"] == [2, 5]


def test_a_small_total_stops_if_no_other_number_speaks_against_it(table):
    with pytest.raises(InputError, match="sum of those above"):
        read(table(site=[*"abc" * 3, "Alle"], y=[1, 2, 3] * 3 + [18]), "y site")


def test_levels_that_look_like_a_footer_are_data(table):
    shares = "g,kind,y\n" + "10%,total,4\n" * 2 + "10%,partial,3\n" * 2
    assert read(table(shares), "y")["y"] == [4, 4, 3, 3]
    assert read(table("kind,ok\n" + "total,yes\n" * 3 + "partial,no\n" * 3), "ok").reading.size == 6
    assert read(table("g,y\nlà ci,1\nqu é,2\n".encode("latin-1")), "y")["y"] == [1, 2]
    by_sex = "sex,y\n" + "Male,1\nFemale,2\nTotal,3\n" * 2 + "Source: census\n"
    with pytest.raises(InputError, match="more such rows with --where"):
        read(table(by_sex), "y")
    assert read(table(by_sex), "y", skip_footer=1).reading.size == 6


def test_a_row_or_a_header_may_start_with_a_hash(table):
    assert read(table("# made in May\n#N/A,1,2\n#ff0000,3,5\n3,4,4\n"), "c2", no_header=True)["c2"] == [1, 3, 4]
    assert read(table("#T 300\n1 2\n2 4\n"), "c2", no_header=True)["c2"] == [2, 4]
    assert read(table("#id,g\nx1,a\nx2,b\n"), "g")["g"] == ["a", "b"]


def test_a_short_row_is_found_wherever_a_block_starts(table):
    for before in range(40, 46):
        with pytest.raises(InputError, match=f"line {before + 2}: the row has 2 fields"):
            read(table(HEADER + "1,2,ok\n" * before + "1,2\n" + ROWS), "y")


def test_states_and_people_are_no_summaries(table):
    assert read(table("g,y\nRU,1\nSD,2\nSE,3\n"), "y")["y"] == [1, 2, 3]
    assert read(table("g,y\nAnn,1\nMax,2\n"), "y")["y"] == [1, 2]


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


MEASURED = "".join(f"s{row},{x},{y}\n" for row, (x, y) in enumerate([(1, 2), (2, 3), (3, 5), (4, 5), (5, 7), (7, 9)]))


@pytest.mark.parametrize(
    "footer",
    [
        ["All,3.7,5.2"],
        ["Mean (n=6),3.7,5.2", "Std. Dev.,2.2,2.6", "%RSD,59,50"],
        [",3.666666667,5.166666667"],
        [",3.666666667,5.166666667", ",2.160246899,2.562550813"],
        [",22,31", ",3.7,5.2"],
    ],
)
def test_summaries_under_any_label_or_none_are_found_whole(table, footer):
    path = table(f"id,x,y\n{MEASURED},,\n" + "\n".join(footer))
    with pytest.raises(InputError, match=f"line 9: .* --skip-footer {len(footer)} "):
        read(path, "y x")
    assert read(path, "y x", skip_footer=len(footer)).reading.size == 6


def test_a_centre_point_is_no_mean(table):
    assert read(table(x=[1, 2, 1, 2, 1.5], y=[10, 12, 11, 13, 11.5]), "y x").reading.size == 5


def test_a_total_in_the_first_row_stops_and_its_advice_works(lse, table):
    path = table(f"id,x,y\nEU,22,31\n{MEASURED}")
    advice = lse.error("fit", "y ~ x", path)
    assert "line 2: this row has the sum of those below" in advice
    options = shlex.split(" ".join(re.findall(r"--skip-footer 0|--where '.*'", advice)))
    assert lse.report("fit", "y ~ x", path, *options).row("model")["n"] == 6


@pytest.mark.parametrize("skipped", [None, 1])
@pytest.mark.parametrize("labels", [("A Total", "B Total"), ("Subtotal A", "Subtotal B")])
def test_subtotals_get_no_advice_that_would_leave_some_in(table, labels, skipped):
    text = "g,x,y\nA,1,2\nA,2,3\n{},3,5\nB,4,5\nB,5,7\n{},9,12\nGrand Total,12,17\n".format(*labels)
    with pytest.raises(InputError, match=r"line 7: .* subtotal, .*--where"):
        read(table(text), "y x", skip_footer=skipped)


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
