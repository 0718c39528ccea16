"""The (cell, feature) pairs of a layout, numbered once the levels are known."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lse_cli.arrays import Bigs, Flags, Ints
from lse_cli.design.evaluate import Evaluator
from lse_cli.design.layout import Stratum
from lse_cli.exact.rowwise import Slab
from lse_cli.reader.labels import sort_order


@dataclass
class Factor:
    levels: list[str]  # sorted
    ids: Ints  # of each level, as frames hold them

    @staticmethod
    def of(names_by_id: list[str]) -> "Factor":
        order = sort_order(names_by_id)
        return Factor([names_by_id[index] for index in order], np.array(order, np.intp))


class Basis:
    def __init__(self, strata: Sequence[Stratum], factors: Mapping[str, Factor], occurs: Flags | None = None) -> None:
        """Every cell is numbered, empty or not, unless `occurs` picks those of the one stratum that has factors."""
        self.strata, self.factors = strata, factors
        self.cells: list[Ints] = []  # for each stratum, the number of each cell by sorted level; −1 for none
        self._cells_by_id: list[Ints] = []
        self.starts = [0]
        for stratum in strata:
            shape = tuple(len(factors[name].levels) for name in stratum.factors)
            cells = np.arange(math.prod(shape)).reshape(shape)
            if occurs is not None and shape:
                cells = np.where(occurs, np.cumsum(occurs).reshape(shape) - 1, -1)
            self.cells.append(cells)
            self._cells_by_id.append(cells[np.ix_(*(np.argsort(factors[name].ids) for name in stratum.factors))])
            self.starts.append(self.starts[-1] + (int(cells.max()) + 1) * len(stratum.features))

    @property
    def size(self) -> int:
        return self.starts[-1]

    def positions(self, stratum: int, cells: Ints, feature: Ints | int) -> Ints:
        return self.starts[stratum] + cells * len(self.strata[stratum].features) + feature

    def slabs(self, evaluator: Evaluator) -> list[Slab]:
        slabs = []
        for stratum, by_id in zip(self.strata, self._cells_by_id):
            ids = [evaluator.frame.labels[name] for name in stratum.factors]
            cells = by_id.take(flat_cells(ids, by_id.shape)) if ids else None
            slabs.append(Slab([evaluator.monomial(feature) for feature in stratum.features], cells))
        return slabs

    def by_slab(self, coefficients: Bigs) -> list[Bigs]:
        """From positions × outputs to the tables of a RowMap."""
        outputs = coefficients.shape[1]
        return [
            coefficients[start:end]
            .reshape((end - start) // len(stratum.features), len(stratum.features), outputs)
            .transpose(1, 2, 0)
            for stratum, start, end in zip(self.strata, self.starts, self.starts[1:])
        ]


def flat_cells(codes: Sequence[Ints], shape: Sequence[int]) -> Ints:
    cells = codes[0]
    for more, count in zip(codes[1:], shape[1:]):
        cells = cells * count + more
    return cells
