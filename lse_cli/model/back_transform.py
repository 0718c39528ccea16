"""From the scale of a formula's left side back to that of its column."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.errors import UsageError
from lse_cli.formula.tree import Call, Chain, Name, Node, Number, bare, show

_INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda values: 10.0**values,
    "log1p": np.expm1,
    "sqrt": lambda values: np.maximum(values, 0.0) ** 2,
}


class BackTransform(NamedTuple):
    column: str
    function: str | None  # None for a reciprocal

    @staticmethod
    def of(response: Node) -> "BackTransform":
        match bare(response):
            case Call(function, Name(column)) if function in _INVERSES:
                return BackTransform(column, function)
            case Chain("/", (Number(1), Name(column))):
                return BackTransform(column, None)
        raise UsageError(
            "--back-transform undoes log, log2, log10, log1p, sqrt or 1/ of a column, "
            f"and the left side is {show(response)}."
        )

    def values(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            undone = _INVERSES[self.function](values) if self.function else 1 / values
        return np.where(np.isfinite(undone), undone, np.nan)

    def interval(self, values: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        if self.function:
            return self.values(low), self.values(high)
        # A reciprocal swaps the ends, and one that has crossed zero is unbounded.
        return tuple(self.values(np.where(np.sign(end) == np.sign(values), end, np.nan)) for end in (high, low))  # type: ignore[return-value]
