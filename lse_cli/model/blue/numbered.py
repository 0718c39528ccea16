"""Which slopes are of columns that look like the numbered levels of a factor?"""

from collections import Counter

import numpy as np

from lse_cli.design.features import Features
from lse_cli.formula.tree import Name, names_in
from lse_cli.model.linear import LinearModel

_FEWEST, _MOST = 3, 8  # through two values, a slope and a factor give the same fit
_GLANCE = 64  # rows that rule out nearly any measurement, before a block is sorted


def _counts(features: Features, name: str) -> dict[float, int] | None:
    """None unless the values are few and whole."""
    values = features.block.numbers[name].doubles()
    if len(np.unique(values[:_GLANCE])) > _MOST:
        return None
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > _MOST or (distinct % 1).any():
        return None
    return dict(zip(distinct.tolist(), counts.tolist()))


def _only_bare(model: LinearModel) -> list[str]:
    """A column that is also inside a function is surely meant as a number."""
    in_functions = names_in(*(each for each in model.design.formula.variables if not isinstance(each, Name)))
    return [name for name in model.stats.plan.bare_numbers if name not in in_functions]


def numbered_levels(model: LinearModel) -> list[str]:
    """Those with a few whole values, each repeated. The pass ends as soon as every column is ruled out."""
    names = _only_bare(model)
    if not names:
        return []
    totals: dict[str, Counter[float]] = {name: Counter() for name in names}
    for block in model.stats.scan(lambda features: {name: _counts(features, name) for name in names}):
        for name in list(totals):
            totals[name].update(block[name])
            if block[name] is None or len(totals[name]) > _MOST:
                del totals[name]
        if not totals:
            break
    return [name for name, counts in totals.items() if len(counts) >= _FEWEST and min(counts.values()) > 1]
