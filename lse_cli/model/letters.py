"""The compact letter display: a letter for every largest set of means among which no pair differs significantly."""

from collections.abc import Iterator
from itertools import islice
from string import ascii_lowercase

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.model.comparisons import Comparisons


def _members(bits: int) -> list[int]:
    return [at for at in range(bits.bit_length()) if (bits >> at) & 1]


def _cliques(neighbours: list[int], candidates: int) -> Iterator[int]:
    """Bron and Kerbosch's search with a pivot. Sets are bits."""
    stack = [(0, candidates, 0)]
    while stack:
        clique, candidates, excluded = stack.pop()
        if not candidates | excluded:
            yield clique
            continue
        pivot = max(_members(candidates | excluded), key=lambda at: (neighbours[at] & candidates).bit_count())
        for member in _members(candidates & ~neighbours[pivot]):
            stack.append((clique | (1 << member), candidates & neighbours[member], excluded & neighbours[member]))
            candidates &= ~(1 << member)
            excluded |= 1 << member


def letters(means: Floats, comparisons: Comparisons, level: float) -> list[str | None] | None:
    """`a` goes to the set with the highest means. None if the alphabet runs out, or if a pair could not be tested."""
    is_known = ~np.isnan(means)
    later, earlier = comparisons.differences.later, comparisons.differences.earlier
    if not is_known.any() or np.isnan(comparisons.p_values[is_known[later] & is_known[earlier]]).any():
        return None
    is_alike = comparisons.p_values >= 1 - level
    neighbours = [0] * len(means)
    for one, other in zip(later[is_alike].tolist(), earlier[is_alike].tolist()):
        neighbours[one] |= 1 << other
        neighbours[other] |= 1 << one
    known = sum(1 << at for at in np.flatnonzero(is_known).tolist())
    sets = [_members(clique) for clique in islice(_cliques(neighbours, known), len(ascii_lowercase) + 1)]
    if len(sets) > len(ascii_lowercase):
        return None
    sets.sort(key=lambda members: (sorted(-means[members]), members))
    marks = [""] * len(means)
    for letter, members in zip(ascii_lowercase, sets):
        for member in members:
            marks[member] += letter
    return [mark or None for mark in marks]
