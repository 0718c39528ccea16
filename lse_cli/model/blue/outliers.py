"""The rows that stand far from the others, or that decide the fit."""

import math
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.data.group_sums import GroupSums
from lse_cli.distributions.classic import t_critical, t_tails
from lse_cli.model.blue.finding import NOTHING, Misstated, added_up, leverage_divisor, most_misstated
from lse_cli.model.influence import influence, leverages
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows

MOST_LISTED, MOST_DESCRIBED = 10, 3
NOTABLE_HC3 = 2.0  # the factor between an HC3 error and a classical one that is worth a mention
_OUTLYING, _GROSS = 0.05, 0.001  # Bonferroni's p-values
_LARGE_COOK = 1.0
_NOTICEABLE_DROP, _DECISIVE_DROP = 0.9, 0.5  # of σ, without one row, and without all the gross ones
_FAR = 2.5  # a studentised residual. Slips in a tenth of the rows swell σ so much that none gets beyond 3


class Outlier(NamedTuple):
    row: int  # from 1
    student_residual: float | None  # None also if the other rows fit perfectly
    p_value: float | None
    leverage: float
    cooks_distance: float | None

    @property
    def is_gross(self) -> bool:
        return self.p_value is not None and self.p_value < _GROSS

    @property
    def in_words(self) -> str:
        if self.p_value is None:
            return f"row {self.row:,} alone sets a coefficient"
        cook = self.cooks_distance or 0
        pulls = f"pulls hard on the fit (Cook's distance {cook:,.{0 if cook >= 10 else 2}f})"
        if self.p_value >= _OUTLYING:
            return f"row {self.row:,} {pulls}"
        far = "off a fit that is otherwise perfect"
        if self.student_residual is not None:
            far = f"{abs(self.student_residual):,.1f} standard deviations off"
        return f"row {self.row:,} is {far}" + (f" and {pulls}" if cook > _LARGE_COOK else "")


class LeftOut(NamedTuple):
    rows: int
    sigma: float  # without them, over σ̂


class Outliers(NamedTuple):
    listed: list[Outlier]  # the worst first
    most_extreme: Outlier | None
    most_influential: Outlier | None
    is_decisive: bool
    gross: LeftOut  # listed or not
    far: LeftOut
    hc3: Misstated | None  # a coefficient whose HC3 error is far from its classical one

    @property
    def hide_each_other(self) -> bool:
        """Several rows together do what none does alone."""
        return self.far.rows > len(self.listed) and self.far.sigma <= _DECISIVE_DROP and not self.is_decisive


class _Sums(NamedTuple):
    suspects: list[tuple[Outlier, list[int]]]  # each with the cell that it has in every term block
    hc3_meat: Floats
    gross: Floats  # the cross-products of q, e and 1 over those rows
    far: Floats


def _sums(model: LinearModel, rows: FittedRows) -> _Sums:
    n, df = model.n, model.df_residual
    hat = leverages(model, rows)
    found, residuals = influence(model, rows, hat), rows.scaled_residuals()
    # Without its row, σ̂ is zero.
    is_infinite = np.isnan(found.student_residual) & ~np.isnan(found.std_residual)
    sizes = np.where(is_infinite, np.inf, np.nan_to_num(np.abs(found.student_residual)))
    is_suspect = (sizes > t_critical(_OUTLYING / n, df - 1)) & _lowers_sigma(sizes, df)
    is_suspect |= (found.cooks_distance > _LARGE_COOK) | (found.leverage == 1)
    is_suspect[[sizes.argmax(), np.nan_to_num(found.cooks_distance).argmax()]] = True
    suspects = []
    for at in np.flatnonzero(is_suspect).tolist():
        p_value = min(1.0, n * float(t_tails(sizes[at], df - 1))) if found.leverage[at] < 1 else None
        student, cook = (
            None if math.isnan(value) else float(value)
            for value in (found.student_residual[at], found.cooks_distance[at])
        )
        outlier = Outlier(int(rows.block.rows[at]) + 1, student, p_value, float(found.leverage[at]), cook)
        suspects.append((outlier, [-1 if group.cells is None else int(group.cells[at]) for group in rows.inputs]))
    scores = hat.q * (residuals / leverage_divisor(hat))

    def products(is_chosen: Flags) -> Floats:
        columns = np.vstack([hat.q[:, is_chosen], residuals[is_chosen], np.ones(is_chosen.sum())])
        return np.asarray(columns @ columns.T)

    is_gross = sizes > t_critical(_GROSS / n, df - 1)
    return _Sums(suspects, np.dot(scores, scores.T), products(is_gross), products(sizes > _FAR))


def _lowers_sigma(studentised: Floats | float, df: int) -> Flags:
    """σ̂(i)² / σ̂² = df / (df − 1 + t²)."""
    return np.asarray(np.abs(studentised) >= math.sqrt(df / _NOTICEABLE_DROP**2 - df + 1))


def _lone_cells(model: LinearModel) -> list[set[int]]:
    """For each term block, the cells that have one row."""

    def counts(rows: FittedRows) -> GroupSums:
        blocks = [(at, group.cells) for at, group in enumerate(rows.inputs) if group.cells is not None]
        keys: list[Ints] = [
            np.repeat([at for at, _ in blocks], rows.size),
            np.concatenate([cells for _, cells in blocks]),
        ]
        return GroupSums.of(keys, np.ones((1, len(keys[0]))))

    lone: list[set[int]] = [set() for _ in model.basis.blocks]
    if model.stats.factors:
        total = GroupSums.total(model.scan(counts, len(lone)))
        for block, cell in zip(*(keys[total.sums[0] == 1].tolist() for keys in total.keys)):
            lone[block].add(cell)
    return lone


def _left_out(model: LinearModel, products: Floats) -> LeftOut:
    """Leaving out a set S lowers the RSS by e'(I − Hₛₛ)⁻¹e = e'e + (Qₛ'e)'(I − Qₛ'Qₛ)⁻¹(Qₛ'e)."""
    df, rank, rows = model.df_residual, model.rank, int(products[-1, -1])
    if not 0 < rows < df:
        return LeftOut(rows, 1.0)
    inverse = np.linalg.pinv(np.eye(rank) - products[:rank, :rank], rtol=NOTHING, hermitian=True)
    drop = products[rank, rank] + products[rank, :rank] @ inverse @ products[rank, :rank]
    return LeftOut(rows, math.sqrt(max(df - drop, 0.0) / (df - rows)))


def outliers(model: LinearModel) -> Outliers:
    """The fit must have a σ̂ above zero, and two residual degrees of freedom."""
    sums = added_up(model.scan(lambda rows: _sums(model, rows), 2 * model.rank + 8))
    lone = _lone_cells(model) if any(outlier.leverage == 1 for outlier, _ in sums.suspects) else []

    def is_listed(outlier: Outlier, cells: list[int]) -> bool:
        if outlier.p_value is None:
            return not any(cell in own for cell, own in zip(cells, lone))
        is_outlying = outlier.p_value < _OUTLYING and bool(_lowers_sigma(_size(outlier), model.df_residual))
        return is_outlying or (outlier.cooks_distance or 0) > _LARGE_COOK

    def badness(outlier: Outlier) -> tuple[float, float, float, int]:
        """By p-value. Those whose p is capped at 1 go by Cook's distance, and rows that have none come last."""
        p_value = math.inf if outlier.p_value is None else outlier.p_value
        pull = (outlier.cooks_distance or 0) if p_value == 1 else 0
        return p_value, -pull, -_size(outlier), outlier.row

    listed = sorted((outlier for outlier, cells in sums.suspects if is_listed(outlier, cells)), key=badness)
    tested = [outlier for outlier, _ in sums.suspects if outlier.p_value is not None]
    gross = _left_out(model, sums.gross)
    is_decisive = any(
        (each.cooks_distance or 0) > _LARGE_COOK or gross.sigma <= _DECISIVE_DROP for each in listed if each.is_gross
    )
    hc3 = most_misstated(model, sums.hc3_meat, np.eye(model.rank), with_mean=False, factor=NOTABLE_HC3)
    has_pinned_row = any(outlier.p_value is None for outlier, _ in sums.suspects)
    return Outliers(
        listed=listed[:MOST_LISTED],
        most_extreme=max(tested, key=_size, default=None),
        most_influential=max(tested, key=lambda outlier: outlier.cooks_distance or 0, default=None),
        is_decisive=is_decisive,
        gross=gross,
        far=_left_out(model, sums.far),
        hc3=None if has_pinned_row else hc3,
    )


def _size(outlier: Outlier) -> float:
    return math.inf if outlier.student_residual is None else abs(outlier.student_residual)
