"""The basis: every (cell, feature) pair of some term blocks, numbered once the levels are known."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Bigs, Flags, Ints
from lse_cli.design.features import Feature, Features
from lse_cli.exact.rowwise import CellColumns


class TermBlock(NamedTuple):
    factors: tuple[str, ...]
    features: list[Feature]


class Factor(NamedTuple):
    levels: list[str]  # in order
    ids: Ints  # of each level, as blocks of rows hold them

    @property
    def positions(self) -> Ints:
        """Of each id among the levels."""
        positions = np.zeros(self.ids.max() + 1, np.intp)
        positions[self.ids] = np.arange(len(self.ids))
        return positions


class Basis:
    def __init__(self, blocks: Sequence[TermBlock], factors: Mapping[str, Factor], occurs: Flags | None = None) -> None:
        """Every cell is numbered, empty or not, unless `occurs` picks those of the one block that has factors."""
        self.blocks, self.factors = blocks, factors
        self.cells: list[Ints] = []  # for each block, the number of each cell, by levels; −1 for none
        self._cells_by_id: list[Ints] = []
        self.starts = [0]
        for block in blocks:
            shape = tuple(len(factors[name].levels) for name in block.factors)
            cells = np.arange(math.prod(shape)).reshape(shape)
            if occurs is not None and shape:
                cells = np.where(occurs, np.cumsum(occurs).reshape(shape) - 1, -1)
            self.cells.append(cells)
            self._cells_by_id.append(cells[np.ix_(*(factors[name].positions for name in block.factors))])
            self.starts.append(self.starts[-1] + (int(cells.max()) + 1) * len(block.features))

    @property
    def size(self) -> int:
        return self.starts[-1]

    def positions(self, block: int, cells: Ints, feature: Ints | int) -> Ints:
        return self.starts[block] + cells * len(self.blocks[block].features) + feature

    def values(self, features: Features) -> list[CellColumns]:
        """In some rows: for each term block, the features and the cell that each row is in."""
        values = []
        for block, by_id in zip(self.blocks, self._cells_by_id):
            ids = [features.block.labels[name] for name in block.factors]
            cells = by_id.take(flat_cells(ids, by_id.shape)) if ids else None
            values.append(CellColumns([features.feature(feature) for feature in block.features], cells))
        return values

    def by_block(self, multipliers: Bigs) -> list[Bigs]:
        """From positions × outputs to the tables of a RowMap: features × outputs × cells for each block."""
        tables = []
        for block, start, end in zip(self.blocks, self.starts, self.starts[1:]):
            shape = (end - start) // len(block.features), len(block.features), multipliers.shape[1]
            tables.append(multipliers[start:end].reshape(shape).transpose(1, 2, 0))
        return tables


def flat_cells(codes: Sequence[Ints], shape: Sequence[int]) -> Ints:
    cells = codes[0]
    for more, count in zip(codes[1:], shape[1:]):
        cells = cells * count + more
    return cells
