"""Times inside Python, by threads, and on a cluster: scaling.py FILE [COPIES], for the tall.csv of `run --keep`.

It needs statsmodels beside lse. The cluster is two workers of one thread on loopback, and reads COPIES of the file.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf
from distributed import LocalCluster

import lse_cli

LSE = str(Path(sys.executable).with_name("lse"))


def seconds(jobs, repeat):
    """Medians of interleaved runs."""
    times = [[] for _ in jobs]
    for _ in range(repeat):
        for own, job in zip(times, jobs):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return list(map(statistics.median, times))


def command(*arguments):
    return lambda: subprocess.run([LSE, "fit", "y ~ .", *arguments], check=True, stdout=subprocess.DEVNULL)


def main(path, copies="20"):
    frame = pd.read_csv(path)
    formula = "y ~ " + " + ".join(frame.columns[1:])
    for rows, repeat in ((frame, 3), (frame.head(400_000), 5), (frame.head(100), 30)):
        jobs = [lambda d=rows: lse_cli.fit(formula, d), lambda d=rows: smf.ols(formula, d).fit().summary()]
        own, other = seconds(jobs, repeat)
        print(f"DataFrame of {len(rows):,}: {own:.3f} s, statsmodels {other / own:.1f}×")

    small = Path(path).with_name("tiny.csv")
    one, two, start_up = seconds([command(path, "--threads", "1"), command(path), command(small)], 5)
    print(f"One thread {one:.2f} s, all {two:.2f} s: {(one - start_up) / (two - start_up):.2f}× without start-up")

    paths = [path] * int(copies)
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback) as cluster:
        jobs = [command(*paths, "--threads", "2"), command(*paths, "--scheduler", cluster.scheduler_address)]
        local, remote = seconds(jobs, 1)
    print(f"{copies} files: {local:.1f} s on two threads, {remote:.1f} s on two workers: {remote / local:.2f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
