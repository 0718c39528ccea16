import bz2
import gzip
import lzma
import random
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from conftest import close

CLEAN = "y,x,g\n1.5,1200.5,a\n2.25,30,b\n4,2500,a\n3.5,45.5,b\n8,7,b\n"
FILLER = "".join(f"{row % 7}.5,{row},{'ab'[row % 2]}\n" for row in range(80))


def saved_at_random(rng, rows):
    separator, line_end = rng.choice(",;\t| "), rng.choice(["\n", "\r\n", "\r"])
    mark, quotes_all, gap = rng.choice(".,"), rng.random() < 0.3, " " * (rng.random() < 0.2)

    def cell(value):
        text = str(value).replace(".", mark) if isinstance(value, Decimal) else value
        needs_quotes = (
            quotes_all or any(special in text for special in (separator, "\n")) or text.startswith('"') or not text
        )
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    lines = [(separator + gap).join(map(cell, row)) for row in rows]
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randrange(1, len(lines)), rng.choice(["", "  ", separator * (len(rows[0]) - 1)]))
    titles = rng.choice(
        [[], ["Orchard survey", ""], ["# exported on 2024-01-02", "# units: kg, m"], ["Trial 7" + separator * 3]]
    )
    return (
        rng.choice(["", "\ufeff"])
        + "\n".join(titles + lines).replace("\n", line_end)
        + rng.choice(["", line_end, line_end * 3])
    )


@pytest.mark.parametrize("seed", range(80))
def test_any_dialect_in_tiny_blocks_gives_the_clean_files_result_to_the_bit(lse, table, request, seed):
    rng = random.Random(seed)
    remarks = ["ok", "wet, then dry", '5" pipe', 'said "no"; left', "two\nlines|", ""]
    rows = [["y", "x", "g", "remark"]] + [
        [
            *(Decimal(rng.randrange(-9999, 9999)).scaleb(-rng.randrange(3)) for _ in "yx"),
            rng.choice(["a", "b c", "ü"]),
            rng.choice(remarks),
        ]
        for _ in range(50)
    ]
    expected = lse.report("fit", "y ~ x + g", table("".join(",".join(map(str, row[:3])) + "\n" for row in rows)))
    request.getfixturevalue("tiny_blocks")
    assert lse.report("fit", "y ~ x + g", table(saved_at_random(rng, rows))) == expected


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("sep=;\n" + CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", "^"), ["--sep", "^"]),
        (CLEAN.replace(",", "\t\t"), []),
        (CLEAN.replace("\n", ",\n"), []),
        (CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"), []),
        (CLEAN.replace("g\n", "g,\n"), []),
        ("```csv\n" + CLEAN + "```\n", []),
        ("# " + CLEAN.replace(",", " "), []),
        ("#\n" * 500 + CLEAN, []),
        ("money,size,kind\n" + CLEAN, []),
        ("Exported,2024\nBy,someone\n\n" + CLEAN, []),
        ("1,2,3\n" + CLEAN + "end of file\n", ["--skip", "1", "--skip-footer", "1"]),
        (
            "| y | x | g |\n|---|---|---|\n"
            + "".join(f"| {line.replace(',', ' | ')} |\n" for line in CLEAN.split()[1:]),
            [],
        ),
        ('"",' + "".join(f"{line}\n{at}," for at, line in enumerate(CLEAN.split()))[:-3], []),
        ("y,x,g\n" + "".join(f"r{at},{line}\n" for at, line in enumerate(CLEAN.split()[1:])), []),
        (CLEAN.replace("1200.5", '"1,200.5"').replace("2500", '"2,500"'), []),
        ("y;x;g\n1,5%;1.200,5 €;a\n2,25%;30 €;b\n4%;2.500 €;a\n3,5%;45,5 €;b\n8%;7 €;b\n", []),
        ("y;x;g\n1,5;1\u202f200,5;a \n2,25;３０;b\n4;2\u00a0500; a\n3,5;4,55e1;b\0\n8;+7;b\n", []),
        (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
        *((pack(CLEAN.encode()), []) for pack in (gzip.compress, bz2.compress, lzma.compress)),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(lse, table, content, options):
    assert lse.report("fit", "y ~ .", table(content), *options) == lse.report("fit", "y ~ .", table(CLEAN))


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1.5,broken,a", "--na broken"),
        ("1.5,inf,a", "--na inf"),
        ("1.5,1e999,a", "1e999"),
        ("1.5,TRUE,a", "factor(x)"),
        ("1.5,10²,a", "10²"),
        ("1.5,12%,a", "one unit"),
        ('1.5,"2,5",a', "decimal mark"),
        ("1.5,2", "2 fields, not 3"),
        ("1.5,2,a,b\n1.5,2", "4 fields, not 3"),
        ("1.5,2\n1.5,2,a,b", "2 fields, not 3"),
        ('1.5,2,"a', "quote"),
        ('1.5,2,"a\n1,2,b\n1,2,"b"', "quote"),
        (b"1.5,2,\xfc", "--encoding"),
    ],
)
@pytest.mark.parametrize("is_late", [False, True])
def test_a_bad_row_stops_with_its_true_line_early_or_late(lse, table, tiny_blocks, row, words, is_late):
    before = "Title\n\n" + CLEAN + (FILLER + '1,2,"a\n"\n\n') * is_late
    path = table(before.encode() + (row if isinstance(row, bytes) else row.encode()) + b"\n" + FILLER.encode())
    message = lse.error("fit", "y ~ x + g", path)
    assert f"line {before.count(chr(10)) + 1}:" in message and words in message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("y\tx\n1\t1,234\n2\t2,500\n4\t3,100\n", "--decimal"),
        ("y;x\n1;1.234\n2;987\n4;3.100\n", "--thousands"),
        ("y,x\n1,01/02/2024\n2,03/04/2024\n4,05/06/2024\n", "--date-format"),
        ("y,x\n1,13/02/2024\n2,02/13/2024\n4,05/06/2024\n", "line 3"),
        ("y,x\n1,EU\n2,NA\n4,APAC\n", "--na"),
        ("y,x\n1,a\n2,#REF!\n4,a\n", "spreadsheet error"),
        ("y,x\n1,Aa\n2,AA\n4,Aa\n", "--labels"),
        ("y,x\n1,Inc\n2,Inc.\n4,Inc\n", "--labels"),
        ("y,x\n1,A\n2,Ａ\n4,A\n", "--labels"),
        ("name,y,x\na,1,2\nb,2,5\nc,4,4\nTotal,7,11\n,,\n", "--skip-footer 1"),
        ("y,x,x\n1,2,3\n", "more than one"),
        ("1,2\n3,4\n5,7\n", "--no-header"),
        ("y,x\n", "no rows"),
        ("y,x\n1,\n2,\n", "missing x"),
        ("\n\n", "empty"),
        (gzip.compress((CLEAN + FILLER).encode())[:-20], "cut off"),
        (b"PK\x03\x04\x14\0", "workbook"),
        (b"PAR1\x15\x04", "Parquet"),
    ],
)
def test_what_can_be_read_in_two_ways_stops_with_its_cause(lse, table, content, words):
    assert words in lse.error("fit", "y ~ x", table(content))


def test_a_late_row_settles_the_decimal_mark_and_the_order_of_day_and_month(lse, table, tiny_blocks):
    rows = [(f"{at % 9 + 1},{at:03}", date(2024, at % 12 + 1, at % 11 + 1)) for at in range(200)] + [
        ("7,5", date(2024, 1, 31))
    ]
    saved = "y;day\n" + "".join(f"{y};{day:%d.%m.%Y}\n" for y, day in rows)
    clean = "y,day\n" + "".join(f"{y.replace(',', '.')},{(day - date(1970, 1, 1)).days}\n" for y, day in rows)
    report = lse.report("fit", "y ~ day", table(saved))
    assert report == lse.report("fit", "y ~ day", table(clean)) and "dates" in report.notes


@pytest.mark.parametrize(("late", "terms"), [(["1,5", "2", "4"], ["x"]), (["p", "q", "q"], ["x[q]"])])
@pytest.mark.parametrize("by", [[], ["--by", "site"]])
def test_a_column_that_was_empty_until_late_holds_what_then_comes(lse, table, tiny_blocks, late, terms, by):
    empty = "y;x;site\n" + "1;;s\n" * 300
    rows = "".join(f"{y};{x};s\n" for y, x in zip((1, 5, 2), late))
    for paths in ([table(empty + rows)], [table(empty), table("y;x;site\n" + rows)]):
        report = lse.report("fit", "y ~ x", *paths, *by)
        assert report.column("coefficients", "term")[1:] == terms and report.row("model")["n_dropped"] == 300


def test_labels_that_turn_into_numbers_late_do_not_become_a_factor(lse, table, tiny_blocks):
    content = "y,x\n" + "1,pending\n" * 150 + "".join(f"{at},{at}.5\n" for at in range(9))
    assert "--na pending" in lse.error("fit", "y ~ x", table(content))


@pytest.mark.parametrize(
    ("text", "options", "days"),
    [
        ("1970-01-03", [], 2),
        ("1970/1/3 6:00", [], 2.25),
        ("1970-01-03T07:00:00+01:00", [], 2.25),
        ("14 Jan 1970", [], 13),
        ("January 3, 1970 6:00 PM", [], 2.75),
        ("1/14/70", [], 13),
        ("18:00:00", [], 0.75),
        ("19700103", ["--date-format", "%Y%m%d"], 2),
    ],
)
def test_dates_are_days_since_1970(lse, table, text, options, days):
    assert lse("fit", "day ~ 1", table(f'day,y\n"{text}",1\n'), *options, "--get", "estimate").out == f"{float(days)}\n"


def test_numbers_as_levels_are_compared_exactly_and_sort_as_numbers(lse, table):
    labels = ["10", "1.0", "1", "2", "9007199254740993", "9007199254740992", "NaN"]
    report = lse.report("anova1", "y ~ factor(g)", table(y=range(7), g=labels))
    assert report.column("groups", "level") == ["1", "2", "10", "9007199254740992", "9007199254740993"]


def test_labels_keep_none_and_merge_only_when_told(lse, table, tiny_blocks):
    path = table(y=range(60), g=["None", "null", "Zu\u0308rich", "zürich", "Zürich ", "x" * 70] * 10)
    assert lse.report("anova1", "y ~ g", path, "--labels", "keep").column("groups", "n") == [10, 10, 10, 20, 10]
    merged = lse.report("anova1", "y ~ g", path, "--labels", "merge")
    assert [(row["level"], row["n"]) for row in merged["groups"]][3:] == [("Zürich", 30)]


def test_a_label_longer_than_any_in_the_head_is_kept_whole(lse, table, tiny_blocks):
    labels = ["a", "b"] * 100 + ["a long label, one", "a long label, two"]
    report = lse.report("anova1", "y ~ g", table(y=range(202), g=[f'"{label}"' for label in labels]))
    assert report.column("groups", "level") == sorted(set(labels))


def test_na_adds_to_the_usual_marks(lse, table):
    path = table("y,x\n1,1\n2,-999.0\n4,3\n3,n/a\n9,4\n")
    assert lse.report("fit", "y ~ x", path).row("model")["n"] == 4
    assert "line 5" in lse.error("fit", "y ~ x", path, "--na", "", "--na=-999")
    assert lse.report("fit", "y ~ x", path, "--na=-999").row("model")["n"] == 3


def test_a_level_called_average_may_be_the_last_row(lse, table):
    assert lse.report("anova1", "y ~ g", table("g,y\nGood,1\nAverage,2\nGood,3\nAverage,5\n")).row("model")["n"] == 4


def test_long_whole_numbers_stay_exact_beside_gaps(lse, table):
    stamps = [1718000000123456789 + step for step in (0, 3, 7)]
    report = lse.report("fit", "y ~ t", table(y=[0, 6, 14, 1], t=[*stamps, "NA"]))
    assert report.column("coefficients", "estimate")[1] == 2 and "perfect_fit" in report.notes


def test_a_single_column_with_decimal_commas_is_not_taken_for_row_names(lse, table):
    assert lse.report("fit", "y ~ 1", table("y\n1,5\n2,25\n3,0\n")).column("coefficients", "estimate") == close([2.25])


def test_an_id_column_is_refused_by_name_even_in_a_small_file(lse, table):
    path = table(y=[1, 2, 4, 3], name="abcd", x=[1, 2, 3, 5])
    assert "'y ~ . - name'" in lse.error("fit", "y ~ .", path)
    assert "no_residual_df" in lse.report("fit", "y ~ name", path).notes


def test_a_footer_is_found_across_blocks_and_behind_blank_rows(lse, table, tiny_blocks):
    rows = "g,y\n" + "".join(f"{'Summer' if at % 2 else 'Winter'},{at}\n" for at in range(200))
    path = table(rows + "Sum,9\n" + ",\n" * 300 + "SD,2\n" + ",\n" * 40_000)
    assert "line 202: the row 'Sum'" in lse.error("anova1", "y ~ g", path)
    assert lse.report("anova1", "y ~ g", path, "--skip-footer", 2) == lse.report("anova1", "y ~ g", table(rows))


@pytest.mark.parametrize("separator", [";", "\t", " "])
def test_without_a_header_decimal_commas_are_not_taken_for_separators(lse, table, separator):
    path = table("1,5;2,5\n2,5;4,25\n".replace(";", separator))
    assert lse("fit", "c1 ~ 1", path, "--no-header", "--get", "estimate").out == "2.0\n"


def test_byte_order_marks_inside_a_file_are_ignored(lse, table):
    assert lse.report("fit", "y ~ 1", table("y\n\ufeff\n1\n\ufeff3\n")).row("model")["n"] == 2


def test_each_limit_is_refused_by_name(lse, table):
    ids = table(y=range(2100), id=[f"p{at}" for at in range(2100)], x=range(2100))
    assert "'y ~ . - id'" in lse.error("fit", "y ~ .", ids)
    assert "2,000 model columns" in lse.error("fit", "y ~ " + " * ".join(f"I(x + {at})" for at in range(40)), ids)
    assert "100,000 comparisons" in lse.error("anova1", "y ~ id", ids, "--compare", "tukey")
    assert "100,000 groups" in lse.error("anova1", "y ~ id", table(y=range(100_001), id=range(100_001)))
    assert "16 MB" in lse.error("fit", "y ~ x", table(CLEAN + FILLER + "1,2," + "a" * (17 << 20) + "\n"))


def test_a_column_named_by_a_year_is_quoted_in_the_advice(lse, table):
    path = table("y,2016\n1,1\n2,2\n4,1\n3,none of them\n")
    assert "factor(`2016`)" in lse.error("fit", "y ~ `2016`", path)
    assert lse.report("fit", "y ~ factor(`2016`)", path).row("model")["n"] == 4


def test_one_long_value_leaves_the_short_ones_beside_it_exact(lse, table):
    y = ["1000000000000.4", "1000000000000.3", "1000000000000.5", "0.12345678901234567", "0.5"]
    assert lse.report("anova1", "y ~ g", table(y=y, g="aaabb")).row("groups", "a")["sd"] == close(0.1, 15)


@pytest.mark.parametrize("write", ["to_parquet", "to_excel", "to_stata"])
def test_reports_rows_and_predictions_of_other_formats_are_those_of_the_csv(lse, table, tmp_path, write):
    path, other, model = table(CLEAN), tmp_path / "table.xlsx", tmp_path / "model.json"
    getattr(pd.read_csv(path), write)(other, **{"write_index" if write == "to_stata" else "index": False})
    assert lse.report("fit", "y ~ .", other, "--save", model) == lse.report("fit", "y ~ .", path)
    assert lse.report("fit", "y ~ x", other, "-t", "observations") == lse.report(
        "fit", "y ~ x", path, "-t", "observations"
    )
    assert lse.report("predict", model, other) == lse.report("predict", model, path)


def test_a_sum_in_single_precision_is_dependent_but_whole_numbers_are_not_rounded(lse, tmp_path):
    a, b, y = np.random.default_rng(0).normal(50, 9, (3, 40)).astype(np.float32)
    year = np.arange(1980, 2020, dtype=np.float32)
    pd.DataFrame({"y": y, "a": a, "b": b, "total": a + b, "year": year}).to_parquet(path := tmp_path / "table")
    assert lse.report("fit", "y ~ a + b + total", path).row("coefficients", "total")["estimate"] is None
    assert None not in lse.report("fit", "y ~ poly(year, 4, raw=TRUE)", path).column("coefficients", "estimate")


def test_predict_gives_an_empty_row_of_one_column_its_place(lse, table, tmp_path):
    lse("fit", "y ~ x", table(CLEAN), "--save", model := tmp_path / "model.json")
    assert lse.report("predict", model, table("x\n30\n\n40\n")).column("predictions", "status") == [
        "ok",
        "missing",
        "ok",
    ]


def test_unused_columns_that_disagree_on_the_decimal_mark_settle_it_in_no_file(lse, table):
    first, second = table("y;b;c\n8,815;1.0;2,5\n"), table("y;b;c\n4,886;;1,75\n2,083;10;4,09\n")
    assert "--decimal" in lse.error("fit", "y ~ 1", first, second)


def test_a_file_whose_labels_contradict_the_other_files_numbers_stops(lse, table):
    first, second = table("y\tc\n0.25\t1,1\n8.923\t1,2\n"), table("y\tc\n5.637\t1,1\n3.715\t1,2\n")
    assert "--decimal" in lse.error("fit", "y ~ factor(c)", first, second)
