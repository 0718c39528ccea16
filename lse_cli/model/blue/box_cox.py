"""Box and Cox's power λ of the response, by its profile likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from lse_cli.arrays import Floats
from lse_cli.distributions.classic import normal_quantiles
from lse_cli.formula.tree import Name, bare
from lse_cli.model.blue.finding import added_up
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows

_GRID = np.array([-5, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 5], float)
_NODES, _NODES_FOR_MANY_ROWS, _MANY_ROWS = 40, 12, 20_000  # with many rows the interval is short
_LEAST_RSS = 1e-15  # of the transformed response's own squares: what doubles leave of a perfect fit
_LARGEST_EXPONENT = 300.0
_STEPS = 60


@dataclass(frozen=True)
class BoxCox:
    """An end of the interval is None if it lies beyond ±5."""

    power: float
    low: float | None
    high: float | None
    powers: Floats  # for a plot of the profile
    log_likelihoods: Floats  # less their maximum
    cutoff: float


class NoBoxCoxError(Exception):
    """Its argument says why."""


class _Sums(NamedTuple):
    squares: Floats  # z'Wz for each λ
    with_q: Floats  # Q'√W·z
    logs: float  # Σ log(y/c)
    not_positive: int


def _residual_sums(model: LinearModel, powers: Floats, centre: float) -> Floats:
    """The RSS of z = ((y/c)^λ − 1)/λ for each λ, over the square of the Jacobian's n-th root."""
    response = model.stats.spec.response

    def of_block(rows: FittedRows) -> _Sums:
        values = rows.features.value(response).doubles()
        logs = np.log(np.where(values > 0, values, centre)) - np.log(centre)
        z = np.expm1(np.minimum(np.outer(powers, logs), _LARGEST_EXPONENT))
        z[powers == 0] = logs
        z = rows.weighted(z)
        return _Sums(np.einsum("ij,ij->i", z, z), model.q(rows) @ z.T, float(logs.sum()), int((values <= 0).sum()))

    sums = added_up(model.scan(of_block, model.rank + len(powers)))
    if sums.not_positive:
        raise NoBoxCoxError("the response is not positive in every row")
    rss = np.maximum(sums.squares - (sums.with_q**2).sum(axis=0), _LEAST_RSS * sums.squares)
    scaled: Floats = (
        rss / np.where(powers == 0, 1.0, powers) ** 2 * np.exp(np.clip(-2 * powers * sums.logs / model.n, -300, 100))
    )
    return scaled


def box_cox(model: LinearModel, level: float = 0.95) -> BoxCox:
    """ℓ(λ) = −n/2 · log RSS(λ) + (λ − 1)·Σ log y. The interval has the λ whose ℓ is within χ²/2 of the maximum.

    One pass brackets the interval, and a second interpolates the RSS within the bracket.
    """
    design = model.design
    if not isinstance(bare(model.stats.spec.response), Name) or design.known:
        raise NoBoxCoxError("the left side is not a plain column, or the model has an offset or a fixed part")
    if not (model.variance and model.solution.span.holds([design.constant_column])):
        raise NoBoxCoxError("it needs a constant in the model, and residuals that vary")
    centre = float(design.gram.product(design.response_column, design.constant_column) / model.maps.total_weight)
    if centre <= 0:
        raise NoBoxCoxError("the response is not positive in every row")
    cutoff = float(normal_quantiles(np.array((1 - level) / 2)) ** 2 / 2)
    coarse = -model.n / 2 * np.log(_residual_sums(model, _GRID, centre))
    inside = np.flatnonzero(coarse >= coarse.max() - cutoff)
    start, end = _GRID[max(inside[0] - 1, 0)], _GRID[min(inside[-1] + 1, len(_GRID) - 1)]

    nodes = (
        chebyshev.chebpts1(_NODES if model.n < _MANY_ROWS else _NODES_FOR_MANY_ROWS) * (end - start) / 2
        + (start + end) / 2
    )
    values = _residual_sums(model, nodes, centre)
    rss = Chebyshev.fit(nodes, values, len(nodes) - 1, [start, end])
    powers = np.linspace(start, end, 401)
    lowest = int(rss(powers).argmin())
    best = _crossing(rss.deriv(), 0.0, powers[max(lowest - 1, 0)], powers[min(lowest + 1, len(powers) - 1)])
    if best is None:
        raise NoBoxCoxError(f"the likelihood still rises at λ = {powers[lowest]:g}")
    least = max(float(rss(best)), _LEAST_RSS * values.max())
    at_cutoff = least * np.exp(2 * cutoff / model.n)
    low, high = (_crossing(rss, at_cutoff, best, edge) for edge in (start, end))
    if low is not None and high is not None:
        powers = np.linspace(max(start, 2.5 * low - 1.5 * best), min(end, 2.5 * high - 1.5 * best), 101)
    return BoxCox(best, low, high, powers, -model.n / 2 * np.log(np.maximum(rss(powers), least) / least), -cutoff)


def _crossing(function: Chebyshev, value: float, below: float, above: float) -> float | None:
    """By bisection, between a point where the function is below the value and one where it is above."""
    if not function(below) <= value <= function(above):
        return None
    for _ in range(_STEPS):
        middle = (below + above) / 2
        below, above = (middle, above) if function(middle) < value else (below, middle)
    return float(below)
