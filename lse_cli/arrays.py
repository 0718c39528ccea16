"""Names for the kinds of array that pass between modules, and the rules of their arithmetic."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Bigs: TypeAlias = NDArray[Any]  # Python integers of any size, in an object array


def any_along(flags: Flags, axis: int | tuple[int, ...]) -> Flags:
    """`flags.any(axis)`, which numpy declares as perhaps a scalar."""
    return np.asarray(flags.any(axis=axis))


def strict_arithmetic() -> np.errstate:
    """An overflow is an error, whatever the caller has set."""
    return np.errstate(all="warn", over="raise", under="ignore")
