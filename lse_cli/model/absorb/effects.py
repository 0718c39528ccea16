"""The effects α that minimise ‖√w·(z − Dα)‖, for the indicators D of the absorbed factors and several columns z."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.errors import ModelError
from lse_cli.executor import in_background, ordered_map
from lse_cli.progress import step

_TOLERANCE = 1e-13  # of the normal equations' residual. Looser, and a long chain of levels costs digits
_MOST_ITERATIONS = 10_000


@contextmanager
def _one_thread_a_solve() -> Iterator[None]:
    """The solver's last digits move with its own threads, and this variable is its only control of them."""
    name = "RAYON_NUM_THREADS"
    before = os.environ.get(name)
    os.environ[name] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


def solve_effects(ids: list[Ints], is_used: list[Flags], weights: Floats, means: Floats) -> list[Floats]:
    """For each factor, columns × its ids. The inputs are by combination of levels: its ids, Σw, and columns' means.

    `is_used` tells which ids of each factor occur. To spare memory, `ids` is emptied and the means are overwritten.
    """
    import within

    compact = np.empty((len(weights), len(ids)), np.uint32, order="F")
    for column, used in zip(compact.T, is_used):
        column[:] = ids.pop(0) if used.all() else (np.cumsum(used) - 1)[ids.pop(0)]
    design, options = within.Design(compact), within.LsmrOptions(tol=_TOLERANCE, maxiter=_MOST_ITERATIONS)
    del compact, column
    own_weights = None if (weights == 1).all() else weights / weights.mean()

    def solve(solver: within.Solver, z: Floats) -> Floats:
        scale = max(z.max(), -z.min()) or 1.0
        z /= scale
        result = solver.solve(np.asarray(z, np.float64), options)
        if not result.converged:
            raise ModelError(
                f"the absorbed effects did not converge in {_MOST_ITERATIONS:,} steps. Absorb fewer factors."
            )
        effects: Floats = result.x * scale
        return effects

    def solve_all() -> list[Floats]:
        # The first column finds out which preconditioner is needed. The others each start from there, and so do not
        # depend on one another's timing.
        first = within.Solver(design, own_weights)
        step(f"Absorbing 1 of {len(means)}")
        found = [solve(first, means[0])]
        others = ordered_map(
            lambda z: solve(within.Solver(design, own_weights, first.preconditioner), z), means[1:], at_once=True
        )
        step(f"Absorbing 2 of {len(means)}")
        for effects in others:
            found.append(effects)
            step(f"Absorbing {min(len(found) + 1, len(means))} of {len(means)}")
        return found

    with _one_thread_a_solve():
        solutions = np.array(in_background(solve_all))
    step("Computing")
    by_factor: list[Floats] = [np.zeros((len(means), len(used))) for used in is_used]
    ends = np.cumsum([used.sum() for used in is_used])
    for values, used, solved in zip(by_factor, is_used, np.split(solutions, ends[:-1], axis=1)):
        values[:, used] = solved
    return by_factor
