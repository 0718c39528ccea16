"""The largest of several |t| statistics: Tukey's studentized range, and Dunnett's comparisons with a control.

Each is M / s, where M depends on normal variables alone and s² is χ²/df. The logarithm of M's upper tail is
tabulated once, as Chebyshev series on short panels, and then averaged over s.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from lse_cli.arrays import Floats

_PANEL, _NODES = 0.25, 8
_LAST = 37.0  # beyond this, a normal tail is too small for a double
_PANELS = round(_LAST / _PANEL)
_STEPS = np.arange(-6.6, 4.2, 0.04)  # of t, in log s = peak + width · sinh t
_REACH = 9  # standard deviations from an integrand's peak, past which lies less than 1e-18 of it
_RANGE_STEP = 0.1  # the trapezoid rule converges geometrically on so smooth an integrand
_FINEST_STEP = 2e-4  # bounds the work where two statistics are all but identical
_PEAK_BISECTIONS = 16  # the peak is needed only to a fraction of its width
_DF_NODES = 32  # of the interpolant. Fewer distinct degrees of freedom are solved one by one
_CHUNK = 1024
_BISECTIONS = 8  # enough to leave a stretch that is nearly straight, also at a level near 0
_MOST_SECANTS = 30  # about four are needed
_SETTLED = 1e-13  # a relative step that is only the rounding of the tail


class LargestT:
    def __init__(self, normal_tail: Callable[[Floats], Floats], comparisons: int) -> None:
        self._comparisons = comparisons
        self._solved: dict[tuple[float, float], float] = {}  # many families ask for the same critical value
        nodes = chebyshev.chebpts1(_NODES)
        logs = [np.log(np.minimum(normal_tail((panel + (nodes + 1) / 2) * _PANEL), 1.0)) for panel in range(_PANELS)]
        self._powers = np.linalg.solve(np.vander(nodes), np.array(logs).T)

    @staticmethod
    def of_all_pairs(groups: int) -> "LargestT":
        """The studentized range over √2."""

        def tail(sizes: Floats) -> Floats:
            ranges = math.sqrt(2) * sizes[:, None]
            largest = ranges / 2 + np.arange(-_REACH, _REACH, _RANGE_STEP)
            below = special.ndtr(largest)
            with np.errstate(divide="ignore"):
                all_near = (groups - 1) * np.log1p(-np.minimum(special.ndtr(largest - ranges) / below, 1.0))
            density = groups * _normal_density(largest) * below ** (groups - 1)
            total: Floats = (density * -np.expm1(all_near)).sum(axis=1) * _RANGE_STEP
            return total

        return LargestT(tail, groups * (groups - 1) // 2)

    @staticmethod
    def against_control(loadings: Floats) -> "LargestT":
        """For statistics whose correlations are the products of these loadings."""
        values, counts = np.unique(np.abs(loadings), return_counts=True)
        rests = np.sqrt(1 - values**2)
        step = min(max(float(rests.min()) / 4, _FINEST_STEP), 0.25)  # four points across the sharpest edge

        def tail(sizes: Floats) -> Floats:
            start = max(0.0, float(sizes.min() * values.min()) - _REACH)
            shared = np.arange(start + step / 2, sizes.max() * values.max() + _REACH, step)
            all_inside = np.zeros((len(sizes), len(shared)))
            for loading, rest, count in zip(values, rests, counts):
                outside = special.ndtr((loading * shared - sizes[:, None]) / rest)
                outside += special.ndtr((-loading * shared - sizes[:, None]) / rest)
                with np.errstate(divide="ignore"):
                    all_inside += count * np.log1p(-np.minimum(outside, 1.0))
            total: Floats = -np.expm1(all_inside) @ _normal_density(shared) * 2 * step
            return total

        return LargestT(tail, len(loadings))

    def _log_normal_tail(self, sizes: Floats) -> Floats:
        inside = np.minimum(sizes, _LAST)
        panels = np.minimum((inside / _PANEL).astype(np.intp), _PANELS - 1)
        places = 2 * (inside / _PANEL - panels) - 1
        logs = self._powers[0].take(panels)
        for coefficients in self._powers[1:]:
            logs *= places
            logs += coefficients.take(panels)
        result: Floats = logs - (sizes**2 - inside**2) / 2
        return result

    def tails(self, statistics: Floats, df: Floats | float) -> Floats:
        """P(the largest |t| exceeds |statistic|); NaN where that is."""
        sizes, dfs = np.broadcast_arrays(np.minimum(np.abs(statistics), 1e100), np.asarray(df, float))
        tails = np.full(len(sizes), np.nan)
        known = np.flatnonzero(~np.isnan(sizes + dfs))
        for start in range(0, len(known), _CHUNK):
            rows = known[start : start + _CHUNK]
            tails[rows] = self._averaged(sizes[rows, None], dfs[rows, None])
        return tails

    def _averaged(self, sizes: Floats, df: Floats) -> Floats:
        def log_density(logs: Floats) -> Floats:
            """Of log s, up to a constant."""
            return df * (logs - np.expm1(2 * logs) / 2)

        def log_integrand(logs: Floats) -> Floats:
            return log_density(logs) + self._log_normal_tail(sizes * np.exp(logs))

        width = np.minimum(0.15, 1 / np.sqrt(2 * df))
        # The integrand is log-concave. Its peak is near where it would be for one comparison, or above that.
        low, high = -np.log1p(sizes**2 / df) / 2 - width, np.zeros_like(sizes)
        for _ in range(_PEAK_BISECTIONS):
            middle = (low + high) / 2
            is_rising = log_integrand(middle + width / 8) > log_integrand(middle - width / 8)
            low, high = np.where(is_rising, middle, low), np.where(is_rising, high, middle)
        offsets, weights = width * np.sinh(_STEPS), np.cosh(_STEPS)
        tails: Floats = (np.exp(log_integrand(low + offsets)) @ weights) / (np.exp(log_density(offsets)) @ weights)
        return np.minimum(tails, 1.0)

    def critical(self, tails: float, df: Floats) -> Floats:
        """The size that the largest |t| exceeds with this probability, for each df."""
        distinct = np.unique(df[~np.isnan(df)])
        if len(distinct) <= _DF_NODES:
            if new := [each for each in distinct.tolist() if (tails, each) not in self._solved]:
                self._solved |= {(tails, each): size for each, size in zip(new, self._solve(tails, np.array(new)))}
            solved = [self._solved[tails, each] for each in distinct.tolist()]
            return np.append(solved, np.nan)[np.searchsorted(distinct, df)]
        # Its logarithm is smooth in 1/√df.
        domain = distinct[[-1, 0]] ** -0.5
        series = chebyshev.Chebyshev.interpolate(lambda at: np.log(self._solve(tails, at**-2.0)), _DF_NODES - 1, domain)
        critical: Floats = np.exp(series(df**-0.5))
        return critical

    def _solve(self, tails: float, df: Floats) -> Floats:
        """Bisection, then secants, in logarithms between the values for one comparison and from Bonferroni's bound."""

        def excess(logs: Floats) -> Floats:
            ratios: Floats = np.log(self.tails(np.exp(logs), df) / tails)
            return ratios

        low, high = (np.log(-special.stdtrit(df, tails / 2 / count)) for count in (1, self._comparisons))
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_short = excess(middle) > 0
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        last, last_excess, guess = low, excess(low), high
        for _ in range(_MOST_SECANTS):
            own = excess(guess)
            is_moving = (np.abs(guess - last) > _SETTLED) & (own != last_excess)
            if not is_moving.any():
                break
            step = np.where(is_moving, own * (guess - last) / np.where(is_moving, last_excess - own, 1.0), 0.0)
            last, last_excess, guess = guess, own, np.clip(guess + step, low, high)
        critical: Floats = np.exp(guess)
        return critical


def _normal_density(values: Floats) -> Floats:
    density: Floats = np.exp(-(values**2) / 2) / math.sqrt(2 * math.pi)
    return density
