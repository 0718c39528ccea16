import json
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from reading import use_small_blocks

from lse_cli.cli.main import run

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
PROGRAM = [sys.executable, "-m", "lse_cli"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Report(dict):
    """The tables of a JSON report by name, and its notes by code."""

    def __init__(self, text):
        content = json.loads(text)
        super().__init__(content["tables"])
        self.notes = {note["code"]: note["message"] for note in content["notes"]}

    def column(self, table, field):
        return [row[field] for row in self[table]]

    def row(self, table, key=None):
        [row] = [row for row in self[table] if key is None or next(iter(row.values())) == key]
        return row


class Lse:
    """The real command line, run inside this process."""

    def __init__(self, capfd):
        self._capfd = capfd

    def __call__(self, *arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *self._capfd.readouterr())

    def report(self, *arguments, status=0):
        outcome = self(*arguments, "-f", "json")
        assert outcome.status == status, outcome.err
        return Report(outcome.out)

    def error(self, *arguments, status=1):
        outcome = self(*arguments)
        assert (outcome.status, outcome.out) == (status, ""), outcome.err
        assert 1 <= len(outcome.err.splitlines()) <= 2, outcome.err
        return outcome.err


@pytest.fixture
def lse(capfd):
    return Lse(capfd)


@pytest.fixture
def table(tmp_path):
    """Writes text, bytes or columns to a new file."""
    numbers = count()

    def write(content=None, suffix=".csv", **columns):
        if content is None or isinstance(content, dict):
            columns = content or columns
            rows = [list(columns), *zip(*columns.values(), strict=True)]
            content = "".join(",".join(map(str, row)) + "\n" for row in rows)
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def tiny_blocks(monkeypatch):
    """A few rows to a block, and nothing held in memory, so that small files take the paths of large ones."""
    use_small_blocks(monkeypatch.setattr, size=150)
    monkeypatch.setattr("lse_cli.spool.IN_MEMORY_BYTES", 500)
    monkeypatch.setattr("lse_cli.exact.quantiles.HELD_VALUES", 16)
    monkeypatch.setattr("lse_cli.exact.sums._INT64_ROWS", 25)
    monkeypatch.setattr("lse_cli.model.absorb.factors._FEW_EDGES", 100)
    monkeypatch.setattr("lse_cli.model.timeline._ROWS_A_SAMPLED_TIME", 3)
    monkeypatch.setattr("lse_cli.model.timeline._VALUES_A_PERIOD", 20)
    monkeypatch.setattr("lse_cli.model.absorb.normal_equations._MANY_COMBINATIONS", 100)
    monkeypatch.setattr("lse_cli.data.groups._VALUES_A_FETCH", 200)


def process(*arguments, **settings):
    return subprocess.run([*PROGRAM, *map(str, arguments)], **{"capture_output": True, "timeout": 60} | settings)


def checked(lse, *arguments):
    return lse.report("blue-check", *arguments, "--exit-zero")


def close(expected, digits=12):
    return pytest.approx(expected, rel=10.0**-digits, abs=0)


@pytest.fixture
def faulty(table):
    rng = np.random.default_rng(5)
    x, z, e = rng.uniform(1, 6, 400), rng.normal(size=400), rng.normal(size=400)
    t, firm = rng.permutation(400), np.arange(400) // 10
    waves = np.convolve(rng.normal(size=420), 0.8 ** np.arange(21), "valid")[t]
    responses = {
        "sound": e,
        "fanned": e * x**1.5,
        "curved": e + (x - 3) ** 2,
        "serial": waves,
        "shared": e + rng.normal(size=40)[firm],
    }
    return table(
        {name: (x + z + errors).round(4) for name, errors in responses.items()}
        | {"x": x.round(4), "z": z.round(4), "t": t, "firm": firm}
    )
