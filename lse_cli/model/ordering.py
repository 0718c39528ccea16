"""Values computed row by row, handed back in the order of the --order column."""

from collections.abc import Iterable, Iterator

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.design.evaluate import Evaluator
from lse_cli.model.sample import Sample
from lse_cli.spool import Buckets

_VALUES_A_CHUNK = 1 << 19


class Ordering:
    """Rows that are already in order cost no memory. Ties keep the order of the input."""

    def __init__(self, sample: Sample) -> None:
        name = sample.recipe.order
        assert name
        origin = next(sample.scan(lambda evaluator: evaluator.frame.numbers[name].at(0)))

        def keys(evaluator: Evaluator) -> Floats:
            return evaluator.frame.numbers[name].sort_keys(origin)

        self._places: Ints | None = None
        last = -np.inf
        for chunk in sample.scan(keys):
            if chunk[0] < last or (chunk[1:] < chunk[:-1]).any():
                order = np.argsort(np.concatenate(list(sample.scan(keys))), kind="stable")
                self._places = np.empty(len(order), np.min_scalar_type(len(order)))
                self._places[order] = np.arange(len(order), dtype=self._places.dtype)
                break
            last = chunk[-1]

    def arrange(self, chunks: Iterable[Floats], width: int) -> Iterator[Floats]:
        """`chunks` are `width` × rows, in the order of a scan."""
        if self._places is None:
            yield from chunks
            return
        size = max(256, _VALUES_A_CHUNK // (width + 1))
        buckets, start = Buckets(), 0
        for chunk in chunks:
            places = self._places[start : start + chunk.shape[1]].astype(np.intp)
            buckets.add(places // size, np.column_stack([places % size, chunk.T]))
            start += chunk.shape[1]
        for index in range(-(-start // size)):
            arranged = np.empty((min(size, start - index * size), width))
            for records in buckets.chunks(index):
                arranged[records[:, 0].astype(np.intp)] = records[:, 1:]
            yield arranged.T
