"""Box and Cox's power λ of the response, by its profile likelihood."""

import math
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
_NODES, _NODES_FOR_MANY_ROWS, _MANY_ROWS = 40, 14, 20_000  # with many rows the interval is short
_LEAST_RSS = 1e-15  # of the transformed response's own squares: what doubles leave of a perfect fit
_NOISE = 100  # times that floor: what rounding in Q and in long sums may add to an RSS
_LAST_TERM = 1e-6  # of the least RSS. A polynomial whose last terms are larger has not followed the curve
_MOST_BRACKETS = 12  # a response that spans 260 powers of ten needs six
# A z beyond e²⁵⁰ is capped, and is still far from the best. Its square times the Jacobian, e¹⁰⁰ at most, is finite.
_LARGEST_EXPONENT, _FAR_CENTRE = 250.0, 10.0
_SEARCHED, _DRAWN = 401, 101  # points of the polynomial
_MARGIN = 1.5  # drawn beyond each end of the interval, in units of that end's distance from the maximum
_STEPS = 60  # of bisection, which exhaust a double


class BoxCox(NamedTuple):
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


class _Profile(NamedTuple):
    powers: Floats
    rss: Floats
    floors: Floats  # the least RSS that doubles can show
    log_centre: float


def _profile(model: LinearModel, powers: Floats, log_centre: float) -> _Profile:
    """The RSS of z = ((y/c)^λ − 1)/λ for each λ, over the square of the Jacobian's n-th root.

    Any centre c gives the same, but one far from the geometric mean overflows, and is moved there.
    """
    response = model.stats.spec.response

    def of_block(rows: FittedRows) -> _Sums:
        values = rows.features.value(response).doubles()
        logs = np.log(np.where(values > 0, values, 1.0)) - log_centre
        z = np.expm1(np.minimum(np.outer(powers, logs), _LARGEST_EXPONENT))
        z[powers == 0] = logs
        z = rows.weighted(z)
        return _Sums(np.einsum("ij,ij->i", z, z), model.q(rows) @ z.T, float(logs.sum()), int((values <= 0).sum()))

    sums = added_up(model.scan(of_block, model.rank + len(powers)))
    if sums.not_positive:
        raise NoBoxCoxError("the response is not positive in every row")
    mean_log = sums.logs / model.n
    if abs(mean_log) > _FAR_CENTRE:
        return _profile(model, powers, log_centre + mean_log)
    scales = np.exp(-2 * powers * mean_log) / np.where(powers == 0, 1.0, powers) ** 2
    floors = _LEAST_RSS * sums.squares
    rss = np.maximum(sums.squares - (sums.with_q**2).sum(axis=0), floors)
    return _Profile(powers, rss * scales, floors * scales, log_centre)


def _interpolated(model: LinearModel, log_centre: float, rise: float) -> tuple[Chebyshev, float]:
    """The RSS as a polynomial, on a bracket around the λ whose RSS is within `rise` times the least; and its floor.

    One pass finds a bracket and a second interpolates. If y spans many powers of ten, the RSS grows exponentially
    within that bracket, and further passes narrow it until a polynomial can follow.
    """
    nodes = chebyshev.chebpts1(_NODES if model.n < _MANY_ROWS else _NODES_FOR_MANY_ROWS)
    profile, start, end = _profile(model, _GRID, log_centre), _GRID[0], _GRID[-1]
    for _ in range(_MOST_BRACKETS):
        inside = np.flatnonzero(profile.rss <= rise * profile.rss.min())
        edges = [start, *profile.powers, end]  # so that edges[i] and edges[i + 2] are the neighbours of power i
        start, end = edges[inside[0]], edges[inside[-1] + 2]
        profile = _profile(model, (start + end) / 2 + nodes * (end - start) / 2, profile.log_centre)
        rss = Chebyshev.fit(profile.powers, profile.rss, len(nodes) - 1, [start, end])
        floor = float(profile.floors[profile.rss.argmin()])
        if np.abs(rss.coef[-2:]).max() <= _LAST_TERM * profile.rss.min() + _NOISE * floor:
            return rss, floor
    raise NoBoxCoxError("the likelihood is too rough for its maximum to be found")


def box_cox(model: LinearModel, level: float = 0.95) -> BoxCox:
    """ℓ(λ) = −n/2 · log RSS(λ) + (λ − 1)·Σ log y. The interval has the λ whose ℓ is within χ²/2 of the maximum."""
    design = model.design
    if not isinstance(bare(model.stats.spec.response), Name) or design.known:
        raise NoBoxCoxError("the left side is not a plain column, or the model has an offset or a fixed part")
    if not (model.variance and model.solution.span.holds([design.constant_column])):
        raise NoBoxCoxError("it needs a constant in the model, and residuals that vary")
    centre = float(design.gram.product(design.response_column, design.constant_column) / model.maps.total_weight)
    if centre <= 0:
        raise NoBoxCoxError("the response is not positive in every row")
    cutoff = float(normal_quantiles(np.array((1 - level) / 2)) ** 2 / 2)
    rise = math.exp(2 * cutoff / model.n)
    rss, floor = _interpolated(model, math.log(centre), rise)
    start, end = rss.domain
    powers = np.linspace(start, end, _SEARCHED)
    lowest = int(rss(powers).argmin())
    best = _crossing(rss.deriv(), 0.0, powers[max(lowest - 1, 0)], powers[min(lowest + 1, len(powers) - 1)])
    if best is None:
        raise NoBoxCoxError(f"the likelihood still rises at λ = {powers[lowest]:g}")
    least = max(float(rss(best)), floor)
    low, high = (_crossing(rss, rise * least, best, edge) for edge in (start, end))
    if low is not None and high is not None:
        first, last = low - _MARGIN * (best - low), high + _MARGIN * (high - best)
        powers = np.linspace(max(start, first), min(end, last), _DRAWN)
    return BoxCox(best, low, high, powers, -model.n / 2 * np.log(np.maximum(rss(powers), least) / least), -cutoff)


def _crossing(function: Chebyshev, value: float, below: float, above: float) -> float | None:
    """By bisection, between a point where the function is below the value and one where it is above."""
    if not function(below) <= value <= function(above):
        return None
    for _ in range(_STEPS):
        middle = (below + above) / 2
        below, above = (middle, above) if function(middle) < value else (below, middle)
    return float(below)
