"""How often blue-check raises a false alarm, catches a real fault, and gives the right advice. Seeded; prints Markdown.

Tune with one --first-seed, and publish the figures of another.
"""

import argparse
import os
import shlex
from itertools import count, product

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

import lse_cli

ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "exponential": lambda rng, n: rng.exponential(size=n) - 1,
    "t₄": lambda rng, n: rng.standard_t(4, n) / 2**0.5,
}
FAULT_ROWS = 200


def checked(x, y, more=None, **options):
    """The conditions, by name."""
    predictors = {f"x{at}": x[:, at].round(4) for at in range(x.shape[1])}
    frame = pd.DataFrame({"y": y.round(4)} | predictors | (more or {}))
    report = lse_cli.blue_check("y ~ " + " + ".join(predictors), frame, tables=["conditions"], threads=1, **options)
    return report["conditions"].set_index("condition")


def linear(x):
    return 1 + x.sum(axis=1)


def plain(rng, predictors, rows, errors):
    x = rng.normal(size=(rows, predictors))
    return checked(x, linear(x) + ERRORS[errors](rng, rows))


def ordered_and_clustered(rng, predictors, rows, errors):
    x, more = rng.normal(size=(rows, predictors)), {"t": np.arange(rows), "g": np.arange(rows) % (rows // 4)}
    return checked(x, linear(x) + ERRORS[errors](rng, rows), more, order="t", cluster="g")


def replicated(rng, predictors, rows, errors, more=None, **options):
    x = rng.normal(size=(rows // 4, min(predictors, rows // 8))).repeat(4, axis=0)
    return checked(x, linear(x) + ERRORS[errors](rng, rows), more, **options)


def constant_in_clusters(rng, predictors, rows, errors):
    return replicated(rng, predictors, rows, errors, {"g": np.arange(rows) // 4}, cluster="g")


def spread(rng, predictors, **options):
    x = rng.uniform(size=(FAULT_ROWS, predictors))
    return checked(x, linear(x) + rng.normal(size=FAULT_ROWS) * (1 + 4 * x[:, 0]), **options)


def curve(rng, predictors):
    x = rng.normal(size=(FAULT_ROWS, predictors))
    return checked(x, linear(x) + rng.normal(size=FAULT_ROWS) + (x[:, 0] ** 2 - 1) / 2**0.5)


def jagged(rng, predictors):
    x = rng.normal(size=(FAULT_ROWS // 4, predictors)).repeat(4, axis=0)
    return checked(x, linear(x) + rng.normal(size=FAULT_ROWS) + rng.normal(size=FAULT_ROWS // 4).repeat(4))


def serial(rng, predictors, **options):
    x, errors = rng.normal(size=(FAULT_ROWS, predictors)), rng.normal(size=FAULT_ROWS)
    x[:, 0] = np.arange(FAULT_ROWS) / 50
    for row in range(1, FAULT_ROWS):
        errors[row] += 0.7 * errors[row - 1]
    return checked(x, linear(x) + errors, {"t": np.arange(FAULT_ROWS)}, order="t", **options)


def clustered(rng, predictors, constant=1, **options):
    x, groups = rng.normal(size=(FAULT_ROWS, predictors)), np.arange(FAULT_ROWS) // 10
    x[:, :constant] = x[groups, :constant]
    errors = rng.normal(size=FAULT_ROWS) + rng.normal(size=20)[groups]
    return checked(x, linear(x) + errors, {"g": groups}, cluster="g", **options)


def clustered_and_constant(rng, predictors, **options):
    return clustered(rng, predictors, predictors, **options)


def slip(rng, predictors):
    x, errors = rng.normal(size=(FAULT_ROWS, predictors)), rng.normal(size=FAULT_ROWS)
    errors[0] += 30
    return checked(x, linear(x) + errors)


def multiplying(rng, predictors):
    x = rng.uniform(1, 5, size=(FAULT_ROWS, predictors))
    return checked(x, np.exp(1 + 0.5 * x.sum(axis=1) / predictors**0.5 + 0.3 * rng.normal(size=FAULT_ROWS)))


def adding(rng, predictors):
    """The last predictor sets the spread, and has no effect on the mean."""
    x = rng.uniform(1, 5, size=(FAULT_ROWS, predictors + 1))
    return checked(x, 15 + 3 * x[:, :-1].sum(axis=1) + rng.normal(size=FAULT_ROWS) * x[:, -1])


def advised_responses(conditions):
    return {shlex.split(advice)[2].split(" ~ ")[0] for advice in conditions.advice.dropna()}


class Draws:
    """No two samples of a run share a seed. They take 1 to 5 predictors in turn."""

    def __init__(self, first_seed, draws):
        self.seeds, self.draws = count(first_seed), draws

    def __call__(self, scenario, *arguments, **options):
        rngs = (np.random.default_rng(next(self.seeds)) for _ in range(self.draws))
        return [scenario(rng, 1 + at % 5, *arguments, **options) for at, rng in enumerate(rngs)]


def share(flags):
    return f"{np.mean(list(flags)):.1%}"


def violated(results, *names):
    return share((each.status[list(names)] == "violated").any() for each in results)


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


OTHERS = "linear_mean", "constant_variance", "uncorrelated"


def false_alarms(draw):
    designs = {
        "plain": plain,
        "with `--order` and `--cluster`": ordered_and_clustered,
        "each row four times": replicated,
        "the same, each four a `--cluster`": constant_in_clusters,
    }
    sizes, by_size = (24, 100, 1000), {}
    print("Sound models in which a condition other than `outliers` is violated:\n")
    print_row("Rows", "Design", *ERRORS)
    print("|--:|---|--:|--:|--:|")
    for rows, (name, design) in product(sizes, designs.items()):
        found = {errors: draw(design, rows, errors) for errors in ERRORS}
        print_row(f"{rows:,}", name, *(violated(results, *OTHERS) for results in found.values()))
        for errors, results in found.items():
            by_size.setdefault((rows, errors), []).extend(results)
    print("\nThe same samples, the four designs together: the other conditions / `outliers`:\n")
    print_row("Rows", *ERRORS)
    print("|--:|--:|--:|--:|")
    for rows in sizes:
        pooled = [by_size[rows, errors] for errors in ERRORS]
        print_row(f"{rows:,}", *(f"{violated(each, *OTHERS)} / {violated(each, 'outliers')}" for each in pooled))


def power(draw):
    print_row(f"Fault, at {FAULT_ROWS} rows", "Caught", "Blamed on `linear_mean`", "Exit 3 with `--se`")
    print("|---|--:|--:|--:|")
    for name, scenario, condition, se in [
        ("spread growing fivefold", spread, "constant_variance", "hc3"),
        ("missed curve as large as σ", curve, "linear_mean", None),
        ("means of replicates off by σ", jagged, "linear_mean", None),
        ("lag-one correlation 0.7 on a trend", serial, "uncorrelated", "hac"),
        ("correlation 0.5 within 20 clusters", clustered, "uncorrelated", "cluster"),
        ("the same, all predictors constant within them", clustered_and_constant, "uncorrelated", "cluster"),
        ("one slip of 30σ", slip, "outliers", None),
    ]:
        found = draw(scenario)
        blamed = violated(found, "linear_mean") if condition != "linear_mean" else ""
        after = violated(draw(scenario, se=se), *OTHERS, "outliers") if se else ""
        print_row(name, violated(found, condition), blamed, after)


def advice(draw):
    print_row(f"Errors, at {FAULT_ROWS} rows", "Advice is the logarithm", "Advice is any transformation")
    print("|---|--:|--:|")
    for name, scenario in ("multiply", multiplying), ("add, with a spread that follows a predictor", adding):
        responses = [advised_responses(each) for each in draw(scenario)]
        print_row(name, share("log(y)" in each for each in responses), share(bool(each - {"y"}) for each in responses))


def main():
    parts = {part.__name__: part for part in (false_alarms, power, advice)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400, help="samples for each figure")
    parser.add_argument("--first-seed", type=int, default=1_000_000)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    draw = Draws(arguments.first_seed, arguments.draws)
    for name, part in parts.items():
        if arguments.only in (None, name):
            part(draw)
            print()


if __name__ == "__main__":
    main()
