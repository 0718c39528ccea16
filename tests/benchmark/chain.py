"""Correct digits on a long chain of firms: chain.py FILE RSCRIPT PYTHON, where those two have fixest and pyfixest.

The answer comes from a direct sparse factorisation, refined until it no longer moves.
"""

import subprocess
import sys

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu

import lse_cli

FORMULA = "y ~ x1 + x2 | worker + firm + year"
RIDGE = 1e-9  # makes D'D regular; refinement takes its effect away


def direct(data):
    rows = np.arange(len(data))
    factors = [pd.factorize(data[name])[0] for name in ("worker", "firm", "year")]
    dummies = sparse.hstack([sparse.csr_array((np.ones(len(rows)), (rows, ids))) for ids in factors]).tocsr()
    normal = (dummies.T @ dummies + RIDGE * sparse.eye_array(dummies.shape[1])).tocsc()
    solver = splu(normal, permc_spec="NATURAL", diag_pivot_thresh=0)
    left = data[["x1", "x2", "y"]].to_numpy().copy()
    for _ in range(6):
        left -= dummies @ solver.solve(dummies.T @ left)
    products = left.astype(np.longdouble).T @ left.astype(np.longdouble)
    return np.linalg.solve(products[:2, :2].astype(float), products[:2, 2].astype(float))


def main(path, rscript, python):
    in_r = f'cat(sprintf("%.17g", coef(fixest::feols({FORMULA}, data.table::fread("{path}")))))'
    in_python = f"import pandas, pyfixest; print(*pyfixest.feols({FORMULA!r}, pandas.read_csv({path!r})).coef())"
    truth = direct(pd.read_csv(path))
    found = {"lse": lse_cli.fit(FORMULA, path)["coefficients"].estimate}
    for name, command in (("fixest", [rscript, "-e", in_r]), ("pyfixest", [python, "-c", in_python])):
        found[name] = subprocess.run(command, capture_output=True, text=True).stdout.split()
    for name, values in found.items():
        error = np.abs(np.array(values, float) / truth - 1).max() if len(values) else np.nan
        print(f"{name}: {min(15, -np.log10(max(error, 1e-16))):.1f}" if len(values) else f"{name}: no answer")


if __name__ == "__main__":
    main(*sys.argv[1:])
