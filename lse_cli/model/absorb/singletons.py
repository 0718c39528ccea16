"""A row that is alone in its level is fitted exactly by that level's effect, and so says nothing of the rest."""

from dataclasses import replace
from functools import partial

import numpy as np

from lse_cli.arrays import Flags, Ints
from lse_cli.data.block import ExactBlock
from lse_cli.data.cache import ChangedRows
from lse_cli.data.group_sums import GroupSums
from lse_cli.design.accumulate import of_some_rows
from lse_cli.design.features import Features
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import ModelError, listing
from lse_cli.model.absorb.factors import AbsorbedFactor


def _counts_without_singletons(stats: SufficientStats, factors: list[AbsorbedFactor]) -> list[Ints]:
    """Leaving out one such row can leave another alone, so it goes on until none is."""
    if len(factors) == 1:
        return [np.where(factors[0].counts == 1, 0, factors[0].counts)]

    def by_combination(features: Features) -> GroupSums:
        return GroupSums.counts([factor.ids(features.block) for factor in factors])

    keys = GroupSums.joined(stats.scan(by_combination)).keys
    counts = [factor.counts.copy() for factor in factors]
    # The sum of the positions of a level's remaining combinations is, when one is left, that one's position.
    positions = np.arange(len(keys[0]))
    position_sums = [np.zeros(len(own), np.int64) for own in counts]
    for sums, ids in zip(position_sums, keys):
        np.add.at(sums, ids, positions)
    suspects = [np.flatnonzero(own == 1) for own in counts]
    while any(map(len, suspects)):
        alone = np.unique(np.concatenate([sums[levels] for sums, levels in zip(position_sums, suspects)]))
        suspects = []
        for own, sums, ids in zip(counts, position_sums, keys):
            np.subtract.at(own, ids[alone], 1)
            np.subtract.at(sums, ids[alone], alone)
            suspects.append(ids[alone][own[ids[alone]] == 1])
    return counts


def _kept_rows(factors: list[AbsorbedFactor], block: ExactBlock) -> ExactBlock:
    is_kept: Flags = np.all([factor.counts[factor.ids(block)] > 0 for factor in factors], axis=0)
    return block if is_kept.all() else block.take(np.flatnonzero(is_kept))


def without_singletons(
    stats: SufficientStats, factors: list[AbsorbedFactor]
) -> tuple[SufficientStats, list[AbsorbedFactor]]:
    if not any((factor.counts == 1).any() for factor in factors):
        return stats, factors
    counts = _counts_without_singletons(stats, factors)
    factors = [replace(factor, counts=own) for factor, own in zip(factors, counts)]
    if not counts[0].any():
        names = listing(factor.name for factor in factors)
        raise ModelError(f"every row is alone in a level of {names}, or is left so. Absorb a coarser factor.")
    return of_some_rows(stats, ChangedRows(stats.rows, partial(_kept_rows, factors), stats.plan.slice_rows)), factors
