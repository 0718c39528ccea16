"""Exact order statistics of more numbers than fit in memory, by counting passes."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from lse_cli.arrays import Floats

HELD_VALUES = 1 << 20
_DIGIT_BITS = 16
_DIGITS = 1 << _DIGIT_BITS


def order_statistics(chunks: Iterable[Floats], count: int, ranks: Sequence[int]) -> list[float]:
    """The values at these ranks, from 0. `chunks` is read more than once.

    Doubles of one sign are ordered as their bits are, so each pass settles the next 16 bits of every wanted value,
    until few enough numbers share those bits to be held and sorted.
    """
    if count <= HELD_VALUES:
        found: list[float] = np.sort(np.concatenate(list(chunks)))[list(ranks)].tolist()
        return found
    values: dict[int, float] = {}
    # For each prefix of bits: how many numbers have it, and which ranks overall are which ranks among those.
    searches = {0: (count, {rank: rank for rank in ranks})}
    for known in range(0, 64, _DIGIT_BITS):
        held: dict[int, list[Floats]] = {prefix: [] for prefix, (size, _) in searches.items() if size <= HELD_VALUES}
        tallies = {prefix: np.zeros(_DIGITS, np.int64) for prefix in searches if prefix not in held}
        for chunk in chunks if searches else ():
            prefixes = chunk.view(np.uint64) >> np.uint64(64 - known) if known else None
            for prefix in searches:
                chosen = chunk if prefixes is None else chunk[prefixes == prefix]
                if prefix in held:
                    held[prefix].append(chosen)
                else:
                    digits = chosen.view(np.int64) >> 64 - known - _DIGIT_BITS & _DIGITS - 1
                    tallies[prefix] += np.bincount(digits, minlength=_DIGITS)
        narrower: dict[int, tuple[int, dict[int, int]]] = {}
        for prefix, (_, wanted) in searches.items():
            if prefix in held:
                ordered = np.sort(np.concatenate(held[prefix]))
                values |= {rank: float(ordered[place]) for rank, place in wanted.items()}
                continue
            ascending = _ascending_digits(prefix, known)
            sizes = tallies[prefix][ascending]
            ends = np.cumsum(sizes)
            for rank, place in wanted.items():
                at = int(np.searchsorted(ends, place, "right"))
                search = narrower.setdefault(prefix << _DIGIT_BITS | ascending[at], (int(sizes[at]), {}))
                search[1][rank] = place - int(ends[at] - sizes[at])
        searches = narrower
    for bits, (_, wanted) in searches.items():
        values |= dict.fromkeys(wanted, float(np.uint64(bits).view(np.float64)))
    return [values[rank] for rank in ranks]


def _ascending_digits(prefix: int, known: int) -> list[int]:
    if not known:
        return [*range(_DIGITS - 1, _DIGITS // 2 - 1, -1), *range(_DIGITS // 2)]
    return list(range(_DIGITS))[:: -1 if prefix >> known - 1 else 1]


def quantiles(chunks: Iterable[Floats], count: int, shares: Sequence[Fraction]) -> list[float]:
    """R's default quantiles, which interpolate between neighbours."""
    places = [divmod(share * (count - 1), 1) for share in shares]
    ranks = [min(int(low) + step, count - 1) for low, _ in places for step in (0, 1)]
    values = [Fraction(value) for value in order_statistics(chunks, count, ranks)]
    return [float(low + (high - low) * part) for low, high, (_, part) in zip(values[::2], values[1::2], places)]
