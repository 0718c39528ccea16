"""Totals, means and other summaries, which are no rows of data."""

import re
import shlex

import pytest
from reading import read, use_small_blocks

from lse_cli.errors import InputError

HEADER = "y,x,note\n"
ROWS = "".join(f"{row}.5,{row},ok\n" for row in range(60))


@pytest.fixture(autouse=True, params=[25, 10**6], ids=["small blocks", "one block"])
def blocks(monkeypatch, request):
    use_small_blocks(monkeypatch.setattr, request.param)


def test_a_row_of_sums_stops_under_any_name(table):
    for names, footer, rows in [("y x", "1800,1770,\n", 1), ("x", ",1770,Razem\n,,Quelle\n", 2)]:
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


def test_states_and_people_are_no_summaries(table):
    assert read(table("g,y\nRU,1\nSD,2\nSE,3\n"), "y")["y"] == [1, 2, 3]
    assert read(table("g,y\nAnn,1\nMax,2\n"), "y")["y"] == [1, 2]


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


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y\nA1,1,5.1\nA2,3,5.9\nMean,2,5.5\nSD,1,0.4\nB1,4,7.0\nB2,6,7.2\nMean,5,7.1\nSD,1,0.1\n",
        "g,rep,y\nA,1,5.1\nA,2,5.5\nA,Total,10.6\nB,1,7.0\nB,2,7.7\nB,Total,14.7\n",
        "g,rep,y\nA,1,5.1\nA,2,5.5\nA,Mean,5.3\nB,1,7.0\nB,2,7.8\nB,Mean,7.4\n",
        "g,x,y\nA,1,5.1\nA,2,5.5\nA Total,3,10.6\nB,1,7.0\nB,2,7.7\nB Total,3,14.7\n",
        "g,x,y\nA,1,5.1\nA,2,5.5\nA Average,1.5,5.3\nB,1,7\nB,2,8\nB Average,1.5,7.5\nGrand Average,1.5,6.4\n",
    ],
)
def test_summaries_under_each_group_stop(table, text):
    with pytest.raises(InputError, match="--where"):
        read(table(text), "y")


@pytest.mark.parametrize("labels", ["Avg.", "Grand mean", "Gesamtergebnis", "Total général", "合計", "SEm±;CD (5%)"])
def test_summaries_are_known_under_their_usual_names(table, labels):
    footer = [f"{label},3.7,5.2" for label in labels.replace("SEm", "Means;SEm").split(";")]
    with pytest.raises(InputError, match=f"--skip-footer {len(footer)} "):
        read(table(f"id,x,y\n{MEASURED}" + "\n".join(footer)), "y x")


@pytest.mark.parametrize("labels", ["AML CML ALL", "W N SE", "knn mean knn mean", "poor average good poor average"])
def test_ordinary_labels_are_no_summaries(table, labels):
    assert read(table(g=labels.split(), y=range(len(labels.split()))), "y").reading.size == len(labels.split())
