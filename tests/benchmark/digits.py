"""Correct digits on NIST's hardest sets, for lse and its peers: digits.py FOLDER PYTHON FIXEST_RSCRIPT.

FOLDER holds the Statistical Reference Datasets as filip.csv, longley.csv, wampler5.csv (columns y, x or x1 to x6) and
smls09.csv (y, g). The right answers are computed here in fractions; they agree with NIST's certificates.
"""

import csv
import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from oracle import LeastSquares

LSE = str(Path(sys.executable).with_name("lse"))
DEGREES = {"filip": 10, "wampler5": 5, "longley": 1}
READ = "import sys, pandas as pd; d = pd.read_csv(sys.argv[1]); "
POWERS = (
    "x = pd.DataFrame({f'{c}_{k}': "
    "d[c].astype(float) ** k for c in d if c != 'y' for k in range(1, int(sys.argv[2]) + 1)}); "
)
STATSMODELS = "import statsmodels.api as sm; print(*sm.OLS(d.y, sm.add_constant(x)).fit().params)"
POLARS = (
    "import polars as pl, polars_ds as pds; report = pds.lin_reg_report(*x, target='y', add_bias=True).alias('r'); "
    "*slopes, intercept = pl.from_pandas(x.assign(y=d.y.astype(float))).select(report).unnest('r')['beta']; "
    "print(intercept, *slopes)"
)
SCIPY = "from scipy import stats; print(stats.f_oneway(*(y for _, y in d.groupby('g').y)).statistic)"


def numbers(*command):
    words = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout.split()
    return [math.nan if word == "NA" else float(word) for word in words]


def in_r(program, path, expression):
    return numbers(program, "-e", f'd <- read.csv("{path}"); cat(sprintf("%.17g", {expression}))')


def fewest_digits(found, exact):
    if len(found) != len(exact) or any(map(math.isnan, found)):
        return "drops a column"
    worst = max(abs(Fraction(value) / right - 1) for value, right in zip(found, exact))
    return f"{min(15, max(0, -math.log10(worst))) if worst else 15:.1f}"


def columns_of(path):
    with open(path) as file:
        return {name: list(map(Fraction, values)) for name, *values in zip(*csv.reader(file))}


def main(folder, python, fixest):
    print("| Set | lse | R | fixest | statsmodels, scipy | polars-ds |\n|---|--:|--:|--:|--:|--:|")
    for name, degree in DEGREES.items():
        path = Path(folder) / f"{name}.csv"
        data = columns_of(path)
        powers = [(column, power) for column in data if column != "y" for power in range(1, degree + 1)]
        design = [[1] * len(data["y"]), *([value**power for value in data[column]] for column, power in powers)]
        exact = list(LeastSquares(design, data["y"]).estimates.values())
        formula = "y ~ " + " + ".join(f"I({column}^{power})" for column, power in powers)
        report = subprocess.run([LSE, "fit", formula, path, "-f", "csv"], capture_output=True, text=True).stdout
        found = [
            [float(row["estimate"]) for row in csv.DictReader(report.splitlines())],
            in_r("Rscript", path, f"coef(lm({formula}, d))"),
            in_r(fixest, path, f"coef(fixest::feols({formula}, d))"),
            *(numbers(python, "-c", READ + POWERS + fit, path, degree) for fit in (STATSMODELS, POLARS)),
        ]
        print(f"| {name.capitalize()} |", " | ".join(fewest_digits(each, exact) for each in found), "|")

    path = Path(folder) / "smls09.csv"
    data = columns_of(path)
    full = LeastSquares([[int(label == level) for label in data["g"]] for level in set(data["g"])], data["y"])
    mean = LeastSquares([[1] * len(data["y"])], data["y"])
    exact = [(mean.rss - full.rss) / (mean.df - full.df) / (full.rss / full.df)]
    own, r, scipy = (
        fewest_digits(found, exact)
        for found in (
            numbers(LSE, "anova1", "y ~ g", path, "--get", "f_statistic"),
            in_r("Rscript", path, "anova(lm(y ~ factor(g), d))$F[1]"),
            numbers(python, "-c", READ + SCIPY, path),
        )
    )
    print(f"| SmLs09, F | {own} | {r} | | {scipy} | |")


if __name__ == "__main__":
    main(*sys.argv[1:])
