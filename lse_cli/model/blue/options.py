"""What a check of the Gauss-Markov conditions is told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lse_cli.formula.terms import Crossed, TypedFormula
from lse_cli.formula.tree import Node
from lse_cli.model.standard_errors import CovarianceKind


class Remedy(NamedTuple):
    """What to change. With `se`, the next step is the fit itself; otherwise it is to check again."""

    formula: str | None = None
    options: tuple[str, ...] = ()
    se: str | None = None


@dataclass(frozen=True, eq=False)
class BlueOptions:
    formula: TypedFormula
    command: Callable[[Remedy], str]  # spells a remedy out, ready to paste
    covariance: CovarianceKind  # what the fit allows for
    clusters: tuple[Crossed, ...] = ()  # where to look for correlation
    time: str | None = None
    has_references: bool = False

    estimates: Sequence[str] = ()  # functions to compare the rivals on, beside the coefficients
    variance: Node | None = None
    rival_weights: Node | None = None
    rival: str | None = None  # a file of weights on y
    draws: int = 0
    seed: int = 0
    errors: str = "normal"
