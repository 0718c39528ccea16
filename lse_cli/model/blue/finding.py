"""What a test of one condition found, and how much it matters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.design.matrix import INTERCEPT
from lse_cli.exact.fixed import to_floats
from lse_cli.formula.tree import Node
from lse_cli.model.influence import Leverages
from lse_cli.model.linear import LinearModel

Sums = TypeVar("Sums", bound=tuple[Any, ...])

MATERIAL_FACTOR = 1.2  # a standard error that is off by less changes no conclusion worth having
NOTHING = 1e-9  # of a squared length, what doubles leave of a column that depends on others
SUSPECT = 0.05  # a p-value below this makes the other tests allow for that fault
CAUTION = 10  # multiplies the p-value of a second look, by a test that rejects too often


class Misstated(NamedTuple):
    """A coefficient whose standard error is off, and the honest error over the stated one."""

    term: str
    ratio: float

    @property
    def factor(self) -> float:
        return max(self.ratio, 1 / self.ratio)


class Missed(Enum):
    """What a test of the mean looks for."""

    CURVE = auto()
    INTERACTION = auto()
    MEANS_OF_EQUAL_ROWS = auto()


@dataclass(frozen=True)
class Finding:
    test: str
    statistic: float
    p_value: float
    size: float = 0.0  # of a missed curve over σ, of a correlation, or the gain from weighting
    misstated: Misstated | None = None
    remedy: str = ""  # for a correlation, the --se that allows for it
    missed: Missed | None = None
    curved: Node | None = None  # the predictor to blame, if there is one


def strongest(findings: list[Finding]) -> Finding | None:
    """The most significant, with Bonferroni's correction for having looked at all."""
    if not findings:
        return None
    best = min(findings, key=lambda finding: (finding.p_value, -finding.statistic))
    return replace(best, p_value=min(1.0, best.p_value * len(findings)))


def most_misstated(
    model: LinearModel, honest: Floats, stated: Floats, with_mean: bool = True, factor: float = MATERIAL_FACTOR
) -> Misstated | None:
    """From two covariances of Q'y. It is the worst slope, unless only the intercept or the mean is off by `factor`.

    Correlation can spare every slope and still misstate the error of the mean.
    """
    span = model.solution.span
    of_mean = to_floats(span.coordinates([model.design.constant_column]).T, span.bits)
    directions = np.vstack([model.coefficient_contrasts.directions_as_floats, of_mean])
    honest_variances, stated_variances = (((directions @ meat) * directions).sum(axis=1) for meat in (honest, stated))
    is_known = (stated_variances > 0) & (honest_variances > NOTHING * stated_variances)
    is_known &= np.append(model.has_estimate, with_mean)
    names = [*model.names, "the fitted mean"]
    known = {
        at: Misstated(names[at], math.sqrt(honest_variances[at] / stated_variances[at]))
        for at in np.flatnonzero(is_known).tolist()
    }
    if with_mean and any(each.ratio >= factor for each in known.values()):
        # An error that is too small does more harm than one that is too large.
        known = {at: each for at, each in known.items() if each.ratio > 1}
    coefficients = [each for at, each in known.items() if at < len(model.names)]
    slopes = [each for each in coefficients if each.term != INTERCEPT]
    for group in slopes, coefficients, known.values():  # the easiest to speak of first
        if material := [each for each in group if each.factor >= factor]:
            return max(material, key=lambda each: each.factor)
    return max(slopes or known.values(), key=lambda each: each.factor, default=None)


def leverage_divisor(leverages: Leverages) -> Floats:
    """1 − h. It is infinite in a row of leverage 1, whose residual is zero and says nothing."""
    return np.where(leverages.one_minus_leverage > 0, leverages.one_minus_leverage, np.inf)


def whitening(products: Floats, sizes: Floats) -> Floats:
    """Combinations with unit products and none between them. `sizes` say, for each column, what counts as nothing."""
    scales = 1 / np.sqrt(np.where(sizes > 0, sizes, np.inf))
    values, axes = np.linalg.eigh(products * scales * scales[:, None])
    combinations: Floats = axes[:, values > NOTHING] / np.sqrt(values[values > NOTHING]) * scales[:, None]
    return combinations


def added_up(parts: Iterable[Sums]) -> Sums:
    """The total of named tuples of arrays, field by field."""
    blocks = iter(parts)
    total = next(blocks)
    for part in blocks:
        total = type(total)(*(one + other for one, other in zip(total, part)))
    return total
