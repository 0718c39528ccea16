"""--scheduler, on a Dask cluster of two processes on loopback."""

import os
import signal
import socket
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from lse_cli.cluster import Cluster, connected
from lse_cli.errors import InputError
from lse_cli.executor import Staged

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 100}


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **LOCAL) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def paths(tmp_path):
    rng = np.random.default_rng(0)
    for part in range(4):
        numbers = {"y": rng.normal(size=300), "x": rng.normal(size=300).round(part + 1), "id": rng.integers(0, 90, 300)}
        frame = pd.DataFrame(numbers | {"a": rng.choice(list("pqrstu"[part:][:3]), 300), "b": rng.choice([1, 2], 300)})
        frame.to_csv(tmp_path / f"{part}.csv", index=False)
    return sorted(tmp_path.glob("*.csv"))


@pytest.mark.parametrize(
    "job",
    [
        ("fit", "y ~ poly(x, 2) + a"),
        ("fit", "y ~ I(center(x)^2) + a", "--se", "hc3", "--where", "x > -1"),
        ("fit", "y ~ x", "--cluster", "id", "--cluster", "a:b", "--weights", "b"),
        ("fit", "y ~ x | id", "--cluster", "a"),
        ("anova", "y ~ a * b + center(x)"),
        ("anova1", "y ~ a"),
        ("anova2", "y ~ a * b"),
    ],
    ids=" ".join,
)
def test_a_cluster_gives_the_bytes_of_a_local_run(lse, address, paths, job):
    local = lse(*job, *paths, "-f", "json")
    assert local.status == 0 and lse(*job, *paths, "-f", "json", "--scheduler", address).out == local.out


def test_a_fault_in_a_file_has_the_same_message(lse, address, paths):
    paths[2].write_text(paths[2].read_text() + "1,broken,3,p,1\n2,2,3,p,1\n")
    assert lse.error("fit", "y ~ x", *paths, "--scheduler", address) == lse.error("fit", "y ~ x", *paths)


def test_the_task_of_a_killed_worker_goes_to_another(address, tmp_path):
    def square(flag, item):
        if item == 5 and not os.path.exists(flag):
            open(flag, "x").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return item * item

    with connected(address) as cluster:
        squares = list(cluster.run(partial(square, str(tmp_path / "killed")), [range(at, at + 3) for at in (0, 3, 6)]))
    assert squares == [item * item for item in range(9)] and (tmp_path / "killed").exists()


def test_workers_keep_a_first_stage_for_the_next_pass(address, tmp_path):
    def square(item):
        with open(tmp_path / "calls", "a") as calls:
            calls.write("x")
        return item * item

    with connected(address) as cluster:
        for then in (str, float):
            assert list(cluster.run(Staged(square, then), [range(2), range(2, 4)])) == list(map(then, [0, 1, 4, 9]))
    assert (tmp_path / "calls").read_text() == "xxxx"


def test_quantiles_of_several_passes_are_those_of_a_local_run(lse, address, paths, monkeypatch):
    monkeypatch.setattr("lse_cli.exact.quantiles.HELD_VALUES", 5)
    job = "fit", "y ~ x", *paths, "-t", "residual_summary", "-f", "json"
    assert lse(*job, "--scheduler", address).out == lse(*job).out != ""


def test_a_file_that_a_worker_cannot_see_is_a_plain_error(lse, address, paths, monkeypatch):
    def run_after_removal(self, work, parts):
        parts = list(parts)
        paths[1].unlink(missing_ok=True)
        return run(self, work, parts)

    run = Cluster.run
    monkeypatch.setattr(Cluster, "run", run_after_removal)
    assert "a worker cannot read" in lse.error("fit", "y ~ x", *paths, "--scheduler", address)


def test_a_worker_of_another_version_is_refused(address, monkeypatch):
    monkeypatch.setattr("lse_cli.cluster.__version__", "0.0.1")
    with pytest.raises(InputError, match=r"this is lse 0\.0\.1"), connected(address):
        pass


def test_a_scheduler_that_does_not_answer_is_a_plain_error(lse, paths, monkeypatch):
    monkeypatch.setattr("lse_cli.cluster._PATIENCE", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in lse.error("fit", "y ~ x", *paths, "--scheduler", address)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ x", "--by a"), ("y ~ x", "-t observations"), ("y ~ x", "--se hac --order id"), ("y ~ x | id + a", "")],
)
def test_what_a_cluster_cannot_do_is_refused_before_connecting(lse, address, paths, formula, options):
    assert "--scheduler" in lse.error("fit", formula, *paths, *options.split(), "--scheduler", address, status=2)
