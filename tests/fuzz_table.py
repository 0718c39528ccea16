"""A target for fuzz.py: damaged reports and odd options for `lse table`."""

import json
from pathlib import Path

REPORTS = sorted(Path(__file__).with_name("reports").glob("*.json"))
VALUES = [None, True, 0, -1, 10**400, 1e308, 5e-324, float("nan"), float("inf"), [], [[]], [1], [None], {}, [{}]]
VALUES += ["", "x", "hac", "cluster", "\ud800", "\x1b[2J", "a\nb", "`", "~|", "y ~ x | ", "日本^2", "[bold]", "\\1"]
BYTES = [b"", b"{", b"}", b"[" * 20_000, b'"', b",", b"\0", b"\xff", b"NaN", b"9" * 5000, b"\\"]
OPTIONS = ["--stars", "--decimals=0", "--decimals=17", "--heading=", "--heading=a\nb", "--keep=wt", "--keep=("]
OPTIONS += ["--drop=.", "--drop=[[a]", "--drop=a{99999999999}", "--rename=wt=", "--rename==", "--rename=wt=(Intercept)"]
OPTIONS += ["--rename=firm=\\g<9>", "--rename=wt"]


def _places(holder):
    """Every container of a JSON document, with each of its keys."""
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _damaged(rng, path):
    content = json.loads(path.read_bytes())
    for holder, key in rng.sample(list(_places(content)), rng.choice([0, 1, 1, 2, 6])):
        if isinstance(holder, dict) and rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = rng.choice(VALUES)
    data = json.dumps(content).encode()
    if rng.random() < 0.15:
        at = rng.randrange(len(data))
        data = data[:at] + rng.choice(BYTES) + data[at + rng.choice([0, 1, 40, len(data)]) :]
    return data


def table(rng, folder):
    paths = [folder / f"report{number}" for number in range(rng.choice([1, 1, 2, 3]))]
    for path in paths:
        path.write_bytes(_damaged(rng, rng.choice(REPORTS)))
    format = rng.choice(["table", "markdown", "latex", "html", "csv", "tsv"])
    return ["table", *map(str, paths), "-f", format, *rng.sample(OPTIONS, rng.choice([0, 0, 1, 2]))]
