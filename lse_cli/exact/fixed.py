"""Matrices in fixed point: Python integers that stand for multiples of 2^-bits."""

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.exact.column import LIMB_BITS
from lse_cli.executor import ordered_map

_MASK = (1 << LIMB_BITS) - 1
_PAIR_BYTES = 2 * LIMB_BITS // 8
_PANEL = 128
_COST_OF_AN_ENTRY, _COST_OF_A_CALL = 3, 2000  # of going through limbs, in multiplications of Python integers


def to_floats(matrix: Bigs, bits: int) -> Floats:
    values: Floats = matrix.astype(np.float64) * 2.0**-bits
    return values


def product(left: Bigs, right: Bigs, bits: int) -> Bigs:
    """left @ right, to a few units in the last place. They may share at most EXACT_TERMS terms."""
    rows, inner = left.shape
    columns = right.shape[1] if right.ndim == 2 else 1
    entries = inner * (rows + columns) + rows * columns
    if rows * inner * columns <= _COST_OF_AN_ENTRY * entries + _COST_OF_A_CALL:
        result: Bigs = (left @ right) >> bits
        return result
    left_limbs, left_used = _cut(left), left.astype(bool).any(axis=0)

    def panel(start: int) -> Bigs:
        part = right[:, start : start + _PANEL]
        # Triangles and indicator columns leave much of a panel empty.
        used = np.flatnonzero(left_used & part.astype(bool).any(axis=1))
        if not len(used):
            return np.zeros((rows, part.shape[1]), object)
        span = slice(used[0], used[-1] + 1)
        right_limbs = _cut(part[span])
        # Products that fall two limbs below the last place kept are not formed.
        skipped = max(0, bits // LIMB_BITS - 2)
        sums = np.zeros((max(0, max(left_limbs) + max(right_limbs) - skipped) + 4, rows, part.shape[1]), np.int64)
        for left_place, left_limb in left_limbs.items():
            for right_place, right_limb in right_limbs.items():
                if (place := left_place + right_place - skipped) >= 0:
                    np.add(sums[place], left_limb[:, span] @ right_limb, sums[place], dtype=np.int64, casting="unsafe")
        joined: Bigs = _join(sums) >> (bits - skipped * LIMB_BITS)
        return joined

    return np.hstack(list(ordered_map(panel, range(0, columns, _PANEL))))


def _cut(matrix: Bigs) -> dict[int, Floats]:
    """The limbs of a matrix by place, without those that are zero throughout."""
    sizes = np.abs(matrix).ravel().tolist()
    pairs = -(-max(sizes).bit_length() // (2 * LIMB_BITS))
    length = pairs * _PAIR_BYTES
    data = b"".join([size.to_bytes(length, "little") for size in sizes]) + bytes(8)
    signs = np.where(matrix < 0, -1.0, 1.0)
    limbs = {}
    for pair in range(pairs):
        words = np.ndarray(len(sizes), "<i8", data, pair * _PAIR_BYTES, (length,)).reshape(matrix.shape)
        for half in range(2):
            limb = (words >> (half * LIMB_BITS)) & _MASK
            if limb.any():
                limbs[2 * pair + half] = limb * signs
    return limbs


def _join(sums: Ints) -> Bigs:
    """The integers whose limbs, before carrying, are `sums`. Its last limbs are spare, and take the sign."""
    for place in range(len(sums) - 1):
        sums[place + 1] += sums[place] >> LIMB_BITS
    sums &= _MASK
    sums = sums[: len(sums) // 2 * 2]
    words = np.ascontiguousarray(np.moveaxis(sums[::2] | (sums[1::2] << LIMB_BITS), 0, -1), "<i8")
    length = words.shape[-1] * _PAIR_BYTES
    packed = np.ascontiguousarray(words.view(np.uint8).reshape(-1, 8)[:, :_PAIR_BYTES])
    from_bytes = int.from_bytes
    integers = [
        from_bytes(data, "little", signed=True)
        for data in packed.reshape(-1, length).view(f"V{length}").ravel().tolist()
    ]
    return np.array(integers, object).reshape(sums.shape[1:])
