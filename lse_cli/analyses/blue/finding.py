"""What a test of one condition found, and how much it matters."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lse_cli.analyses.coefficients import Reported
from lse_cli.arrays import Floats
from lse_cli.exact.fixed import to_floats
from lse_cli.formula.tree import Node
from lse_cli.model.general import Model

MATERIAL_FACTOR = 1.2
NOTHING = 1e-9  # of a squared length, what is left when a column depends on others


@dataclass
class Misstated:
    """The coefficient whose standard error is furthest off, and the honest error over the stated one."""

    term: str
    ratio: float

    @property
    def factor(self) -> float:
        return max(self.ratio, 1 / self.ratio)


@dataclass
class Finding:
    test: str
    statistic: float
    p_value: float
    size: float = 0.0  # of a missed curve over σ, of a correlation, or the gain from weighting
    misstated: Misstated | None = None
    remedy: str = ""  # the --se that allows for it
    curved: Node | None = None  # the predictor to blame, if there is one


def strongest(findings: list[Finding]) -> Finding | None:
    """The most significant, with Bonferroni's correction for having looked at all."""
    if not findings:
        return None
    best = min(findings, key=lambda finding: (finding.p_value, -finding.statistic))
    best.p_value = min(1.0, best.p_value * len(findings))
    return best


def most_misstated(model: Model, honest: Floats, stated: Floats) -> Misstated | None:
    """From two covariances of Q'y."""
    reported = Reported(model)
    span = model.fit.span
    # Correlation in time can leave every slope alone and still misstate the error of the overall level.
    directions = np.vstack(
        [reported.functions.rough_directions, to_floats(span.coordinates([model.constant]).T, span.bits)]
    )
    tops, bottoms = (((directions @ middle) * directions).sum(axis=1) for middle in (honest, stated))
    is_known = (bottoms > 0) & (tops > NOTHING * bottoms)
    is_known[reported.undefined] = False
    if not is_known.any():
        return None
    known = np.flatnonzero(is_known)
    ratios = np.sqrt(tops[known] / bottoms[known])
    departures = np.abs(np.log(ratios))
    if is_known[-1] and departures[:-1].max(initial=0) >= np.log(MATERIAL_FACTOR):
        departures[-1] = 0.0  # a coefficient is easier to speak of
    worst = int(departures.argmax())
    return Misstated([*model.names, "the fitted mean"][known[worst]], float(ratios[worst]))


def totals(parts: Iterable[list[Floats]]) -> list[Floats]:
    """Add up lists of arrays, in their order."""
    sums: list[Floats] = []
    for part in parts:
        sums = [total + more for total, more in zip(sums, part)] if sums else part
    return sums
