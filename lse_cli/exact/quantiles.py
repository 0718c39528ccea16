"""Exact order statistics of more numbers than fit in memory, by counting passes.

Doubles of one sign are ordered as their bits are. So each pass settles the next 16 bits of every wanted value, until
few enough numbers share those bits to be held and sorted.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from lse_cli.arrays import Floats, Ints

HELD_VALUES = 1 << 20
_DIGIT_BITS = 16
_DIGITS = 1 << _DIGIT_BITS

# Applies a function to every chunk of the numbers. It is called once for each pass.
Passes: TypeAlias = Callable[[Callable[[Floats], Any]], Iterable[Any]]


@dataclass
class _Search:
    """Among the numbers whose bits start with `prefix`."""

    prefix: int
    is_small: bool  # they are few enough to hold
    ranks: dict[int, int]  # from each wanted rank to its rank among these numbers


def order_statistics(passes: Passes, count: int, ranks: Sequence[int]) -> list[float]:
    """The values at these ranks, from 0."""
    values: dict[int, float] = {}
    searches = [_Search(0, count <= HELD_VALUES, {rank: rank for rank in ranks})]
    known_bits = 0
    while searches and known_bits < 64:
        held: list[list[Floats]] = [[] for _ in searches]
        tallies = np.zeros((len(searches), _DIGITS), np.int64)
        for findings in passes(partial(_look, searches, known_bits)):
            for index, (numbers, counts) in enumerate(findings):
                if counts is None:
                    held[index].append(numbers)
                else:
                    tallies[index, numbers] += counts
        narrower = []
        for search, numbers, tally in zip(searches, held, tallies):
            if search.is_small:
                ordered = np.sort(np.concatenate(numbers))
                values |= {rank: float(ordered[place]) for rank, place in search.ranks.items()}
            else:
                narrower += _narrowed(search, tally, known_bits)
        searches, known_bits = narrower, known_bits + _DIGIT_BITS
    for search in searches:  # all 64 bits are known
        values |= dict.fromkeys(search.ranks, float(np.uint64(search.prefix).view(np.float64)))
    return [values[rank] for rank in ranks]


def _look(searches: list[_Search], known_bits: int, chunk: Floats) -> list[tuple[Any, Ints | None]]:
    """For a small search its numbers; for a large one the next digits that occur, and how often."""
    digits = np.ascontiguousarray(chunk, "<f8").view("<u2").reshape(-1, 4)[:, ::-1]  # the highest first
    leading = digits[:, 0].copy()
    findings: list[tuple[Any, Ints | None]] = []
    for search in searches:
        rows: slice | Ints = slice(None)
        if known_bits:
            rows = np.flatnonzero(leading == search.prefix >> (known_bits - _DIGIT_BITS))
            prefixes = chunk[rows].view(np.uint64) >> np.uint64(64 - known_bits)
            rows = rows[prefixes == search.prefix]
        if search.is_small:
            findings.append((chunk[rows], None))
        else:
            tally = np.bincount(digits[rows, known_bits // _DIGIT_BITS])
            occurring = np.flatnonzero(tally > 0)
            findings.append((occurring, tally[occurring]))
    return findings


def _narrowed(search: _Search, tally: Ints, known_bits: int) -> list[_Search]:
    ascending = np.arange(_DIGITS)
    if not known_bits:  # the first bit is the sign, and negative numbers run backwards
        positive, negative = np.split(ascending, 2)
        ascending = np.concatenate([negative[::-1], positive])
    elif search.prefix >> (known_bits - 1):
        ascending = ascending[::-1]
    counts = tally[ascending]
    ends = np.cumsum(counts)
    narrower: dict[int, _Search] = {}
    for rank, place in search.ranks.items():
        at = int(np.searchsorted(ends, place, "right"))
        prefix = (search.prefix << _DIGIT_BITS) | int(ascending[at])
        within = narrower.setdefault(prefix, _Search(prefix, counts[at] <= HELD_VALUES, {}))
        within.ranks[rank] = place - int(ends[at] - counts[at])
    return list(narrower.values())


def quantiles(passes: Passes, count: int, shares: Sequence[Fraction]) -> list[float]:
    """R's default quantiles, which interpolate between neighbours."""
    places = [divmod(share * (count - 1), 1) for share in shares]
    ranks = [min(int(low) + step, count - 1) for low, _ in places for step in (0, 1)]
    values = [Fraction(value) for value in order_statistics(passes, count, ranks)]
    return [float(low + (high - low) * part) for low, high, (_, part) in zip(values[::2], values[1::2], places)]
