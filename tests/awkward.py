"""Random awkward tables. However their rows are ordered, split among files and cut into blocks, they must give one
answer, or always an error."""

from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from reading import read, use_small_blocks

from lse_cli.errors import LseError

MARKS = ["", "NA", "N/A", "NaN", ".", "..", "-", "None", "null", "-nan", "\\N", "-999", "-999{0}0", "-999{0}000"]
STRAYS = ["pending", "<0.5", "inf", "TRUE", "#REF!", "12:30", "(2.50)", "12%", "$3", "1e999", "2024-01-02", "7"]
LABELS = [
    ["a", "b", "c d"],
    ["Low", "High", "None", "low"],
    ["EU", "APAC", "NA"],
    ["1", "2", "10", "1.0"],
    ["1", "01", "001", "2"],
    ["1{0}1", "1{0}10", "1{0}2"],
    ["1E2", "10E1", "2B3"],
    ["1", "10", "1{1}000"],
    ["123456789012345678", "123456789012345679", "9223372036854775807"],
    ["Inc", "Inc.", "Zu\u0308rich", "Zürich"],
    ["2020Q1", "2020Q2", "2019Q4"],
    ['5" pipe', "wet, dry; cold", "two\nlines"],
]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y/%m/%d", "%d-%m-%y", "%d %b %Y", "%Y%m%d"]
OPTIONS = [
    {"na": "-999"},
    {"na": ("-999", "1", "0", "2024-01-02")},
    {"na": ""},
    {"na": "pending"},
    {"labels": "merge"},
    {"labels": "keep"},
    {"first_year": 1950},
    {"date_format": "%d/%m/%Y"},
    {"date_format": "%Y%m%d"},
]


@dataclass
class AwkwardTable:
    separator: str
    rows: list
    roles: dict
    options: dict
    may_be_split: bool  # not if it has two conventions, as each file may have its own

    def text(self, rows, line_end):
        def cell(text):
            needs_quotes = any(special in text for special in (self.separator, "\n"))
            return '"' + text.replace('"', '""') + '"' if needs_quotes else text

        return "".join(self.separator.join(map(cell, row)) + line_end for row in [["row", *"abc"], *rows])


def number_maker(rng, decimal, thousands):
    def written(value, places, is_grouped=False):
        text = f"{value:{',' * is_grouped}.{places}f}"
        return text.translate({ord("."): decimal, ord(","): thousands})

    return rng.choice(
        [
            lambda: str(rng.randrange(-50, 2000)),
            lambda: written(rng.uniform(-9, 9), 2),
            lambda: written(rng.uniform(1, 9), 3),
            lambda: written(rng.uniform(1000, 9000), 0, True),
            lambda: written(rng.uniform(900, 3000), 0, True),
            lambda: written(rng.uniform(0, 3e6), 2, True),
            lambda: repr(rng.random() * 10 ** rng.randrange(-3, 4)).replace(".", decimal),
            lambda: str(1718000000123456789 + rng.randrange(999)),
            lambda: "$" + written(rng.uniform(0, 50), 2),
            lambda: rng.choice(["({})", "{}"]).format(written(rng.uniform(0, 50), 2)),
            lambda: "0",
        ]
    )


def date_maker(rng, pattern):
    start, days = date(rng.choice([1965, 1999, 2024]), 1, 1), rng.choice([12, 400])
    clock = rng.choice(["", "", " 06:15", " 06:15:00.000000001"]) * (pattern != "%Y%m%d")
    return lambda: (start + timedelta(rng.randrange(days))).strftime(pattern) + clock


def awkward_table(rng):
    size, marks = rng.choice([3, 12, 45, 90]), rng.choice([".,", ".,", ",."])
    may_be_split, columns = True, []
    for _ in "abc":
        kind = rng.choice(["numbers", "numbers", "labels", "dates"])
        if kind == "numbers":
            has_other_mark = rng.random() < 0.05
            makers = [number_maker(rng, *marks), number_maker(rng, *marks[:: -1 if has_other_mark else 1])]
            may_be_split &= not has_other_mark
        elif kind == "dates":
            patterns = rng.choices(DATES, k=2) if rng.random() < 0.1 else [rng.choice(DATES)] * 2
            makers = [date_maker(rng, pattern) for pattern in patterns]
            may_be_split &= patterns[0] == patterns[1]
        else:
            labels = [label.format(*marks) for label in rng.choice(LABELS)]
            may_be_split &= not ("1.0" in labels and marks == ",.")
            makers = [lambda pool=labels[:-1]: rng.choice(pool), lambda pool=labels: rng.choice(pool)]
        share_of_second = rng.choice([0, 0.03, 0.5])
        cells = [makers[rng.random() < share_of_second]() for _ in range(size)]
        for pool, chance in ((MARKS, 0.5), (STRAYS, 0.1)):
            if rng.random() < chance:
                odd = rng.choice(pool).format(*marks)
                may_be_split &= not (odd == "(2.50)" and marks == ",.")
                for row in rng.sample(range(size), rng.choice([1, 1, size // 2, size - 1])):
                    cells[row] = odd
        columns.append(cells)
    roles = {"either": "", "numbers": "row", "factors": ""}
    for name in rng.sample("abc", rng.randint(1, 3)):
        roles[rng.choice(["either", "either", "either", "factors"])] += f" {name}"
    options = {name: value for option in rng.sample(OPTIONS, rng.randrange(3)) for name, value in option.items()}
    rows = [[str(row), *cells] for row, cells in enumerate(zip(*columns), 2)]  # 0 and 1 may be marks
    return AwkwardTable(rng.choice(",;\t"), rows, roles, options, may_be_split)


def outcome(table, rng, folder, is_rearranged):
    """All that was read, with the rows in their first order; or the error."""
    rows, parts = list(table.rows), 1
    with pytest.MonkeyPatch.context() as patch:
        if is_rearranged:
            rng.shuffle(rows)
            if rng.random() < 0.5:  # sorted rows keep whatever is odd together, often out of the head
                column = rng.randint(1, 3)
                rows.sort(key=lambda row: (len(row[column]), row[column]), reverse=rng.random() < 0.5)
            parts = rng.choice([1, 2, 3]) if table.may_be_split else 1
            if rng.random() < 0.8:
                use_small_blocks(patch.setattr, rng.choice([20, 150, 600]))
        edges = [0, *sorted(rng.sample(range(len(rows)), parts - 1)), len(rows)]
        paths = [folder / f"part{part}.csv" for part in range(parts)]
        for path, start, end in zip(paths, edges, edges[1:]):
            path.write_bytes(table.text(rows[start:end], rng.choice(["\n", "\n", "\r\n"])).encode())
        try:
            found = read(paths, **table.roles, **table.options)
        except LseError as error:
            return error
    order = sorted(range(len(rows)), key=found["row"].__getitem__)
    columns = {name: [values[row] for row in order] for name, values in found.columns.items()}
    return columns, found.levels, sorted(found.notes), found.reading.dates, found.reading.signs


def disagreement(rng, folder, arrangements=4):
    """How two arrangements of a random table differ, or None."""
    table = awkward_table(rng)
    first = outcome(table, rng, folder, is_rearranged=False)
    for _ in range(arrangements):
        other = outcome(table, rng, folder, is_rearranged=True)
        are_errors = isinstance(first, LseError) and isinstance(other, LseError)
        if (first != other and not are_errors) or "changed while" in str(other):
            return f"{table.roles} {table.options}\n{table.text(table.rows, chr(10))}\n{first!r}\n{other!r}"
    return None
