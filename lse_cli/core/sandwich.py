"""The middle of a sandwich covariance, summed from scores (quantities × rows) a chunk at a time."""

from collections.abc import Iterable

import numpy as np

from lse_cli.arrays import Floats, Ints


def cluster_totals(chunks: Iterable[tuple[Ints, Floats]], size: int, clusters: int) -> Floats:
    """Quantities × clusters."""
    totals = np.zeros((size, clusters))
    for ids, scores in chunks:
        for total, score in zip(totals, scores):
            np.add.at(total, ids, score)
    return totals


def newey_west(chunks: Iterable[Floats], size: int, lags: int) -> Floats:
    """Bartlett's weights count how many windows of lags + 1 rows hold both rows of a pair, so sum over windows."""
    middle = np.zeros((size, size))
    recent: Floats = np.zeros((size, lags))

    def add(scores: Floats) -> Floats:
        padded = np.hstack([np.zeros((size, 1)), recent, scores])
        running = np.cumsum(padded, axis=1)
        windows = running[:, lags + 1 :] - running[:, : -lags - 1]
        middle[...] += windows @ windows.T
        return padded[:, padded.shape[1] - lags :]

    for scores in chunks:
        recent = add(scores)
    add(np.zeros((size, lags)))
    return middle / (lags + 1)
