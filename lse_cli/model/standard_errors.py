"""The kinds of covariance that `vcov` can estimate."""

import math
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from lse_cli.formula.terms import Crossed


@dataclass(frozen=True)
class Classical:
    """σ̂²(X'X)⁻¹."""


@dataclass(frozen=True)
class HC0:
    """White's, for unequal variances: each squared residual stands for its row's variance."""

    leverage_power: ClassVar[int] = 0  # the squares are divided by (1 − h) to this power


class HC1(HC0):
    """White's, times n/(n − k)."""


class HC2(HC0):
    leverage_power = 1


class HC3(HC0):
    leverage_power = 2


@dataclass(frozen=True)
class Clustered:
    """Liang and Zeger's; with several factors, that of Cameron, Gelbach and Miller."""

    factors: tuple[Crossed, ...]


@dataclass(frozen=True)
class NeweyWest:
    """Along a column of times. Where rows share a time it is Driscoll and Kraay's."""

    time: str
    lags: int | None = None


CovarianceKind: TypeAlias = Classical | HC0 | Clustered | NeweyWest


def default_lags(times: int) -> int:
    """⌊4(T/100)^(2/9)⌋. The tiny addend keeps an exact whole number from falling just short."""
    return math.floor(4 * math.pow(times / 100, 2 / 9) + 1e-12)
