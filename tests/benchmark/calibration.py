"""How often blue-check raises a false alarm, and how often it catches a real fault. Seeded; prints Markdown.

It runs the real command, inside this process for speed.
"""

import argparse
import json
import os
import tempfile
from itertools import product
from multiprocessing import Pool

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from lse_cli.cli.main import run

ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
    "heavy": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
}


def statuses(x, errors, *options, **more):
    columns = {"y": 1 + x.sum(axis=1) + errors} | {f"x{at}": x[:, at] for at in range(x.shape[1])} | more
    formula = "y ~ " + " + ".join(f"x{at}" for at in range(x.shape[1]))
    with tempfile.TemporaryDirectory() as folder:
        data, report = f"{folder}/data.csv", f"{folder}/report.json"
        np.savetxt(data, np.column_stack(list(columns.values())), "%.4f", ",", header=",".join(columns), comments="")
        assert run(["blue-check", formula, data, "-t", "conditions", "--exit-zero", "-o", report, *options]) == 0
        with open(report) as file:
            return {row["condition"]: row["status"] for row in json.load(file)["tables"]["conditions"]}


def sound(rng, rows, predictors, errors, looks_for_correlation):
    x, options = rng.normal(size=(rows, predictors)), ["--order", "t", "--cluster", "g"] * looks_for_correlation
    return statuses(x, ERRORS[errors](rng, rows), *options, t=np.arange(rows), g=np.arange(rows) % (rows // 4))


def spread(rng, predictors, *options):
    x = rng.uniform(size=(200, predictors))
    return statuses(x, rng.normal(size=200) * (1 + 4 * x[:, 0]), *options)


def curve(rng, predictors):
    x = rng.normal(size=(200, predictors))
    return statuses(x, rng.normal(size=200) + (x[:, 0] ** 2 - 1) / 2**0.5)


def serial(rng, predictors, *options):
    x, errors = rng.normal(size=(200, predictors)), rng.normal(size=200)
    x[:, 0] = np.arange(200) / 50
    for row in range(1, 200):
        errors[row] += 0.7 * errors[row - 1]
    return statuses(x, errors, "--order", "t", *options, t=np.arange(200))


def clustered(rng, predictors, *options):
    x, groups = rng.normal(size=(200, predictors)), np.arange(200) // 10
    x[:, 0] = rng.normal(size=20)[groups]
    return statuses(x, rng.normal(size=200) + rng.normal(size=20)[groups], "--cluster", "g", *options, g=groups)


def shares(job):
    """For each condition, and for any, the share of runs in which it is violated."""
    draws, scenario, *arguments = job
    results = [scenario(np.random.default_rng(seed), *arguments) for seed in range(draws)]
    found = {name: np.mean([result[name] == "violated" for result in results]) for name in results[0]}
    return found | {"any": np.mean(["violated" in result.values() for result in results])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    draws = parser.parse_args().draws
    with Pool() as pool:
        print(f"Exit 3 on sound models: the worst of 1 to 5 predictors, {draws} draws each.\n")
        print("| Rows | Options |", " | ".join(ERRORS), "|\n|--:|---|--:|--:|--:|")
        for rows, looks in product((24, 100, 1000), (False, True)):
            found = pool.map(
                shares, [(draws, sound, rows, count, errors, looks) for errors in ERRORS for count in range(1, 6)]
            )
            worst = [f"{max(each['any'] for each in found[at : at + 5]):.1%}" for at in (0, 5, 10)]
            print(f"| {rows:,} | {'`--order`, `--cluster`' if looks else 'none'} |", " | ".join(worst), "|", flush=True)
        print("\n| Fault, at 200 rows | Caught | Blamed on linear_mean | Exit 3 after the advice |\n|---|--:|--:|--:|")
        for name, scenario, condition, remedy in [
            ("spread growing fivefold", spread, "constant_variance", "hc3"),
            ("missed curve as large as σ", curve, "linear_mean", None),
            ("lag-one correlation 0.7 on a trend", serial, "uncorrelated", "hac"),
            ("correlation 0.5 within 20 clusters", clustered, "uncorrelated", "cluster"),
        ]:
            found = pool.map(shares, [(draws, scenario, count) for count in (1, 3, 5)])
            blamed = after = ""
            if remedy:
                mended = pool.map(shares, [(draws, scenario, count, "--se", remedy) for count in (1, 3, 5)])
                blamed = f"{max(each['linear_mean'] for each in found):.1%}"
                after = f"{max(each['any'] for each in mended):.1%}"
            print(f"| {name} | {min(each[condition] for each in found):.1%} | {blamed} | {after} |", flush=True)


if __name__ == "__main__":
    main()
