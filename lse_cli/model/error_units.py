"""The units that the terms of Error() name, such as blocks and plots, and the sums of a model's columns in each."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lse_cli.arrays import Bigs, Floats, Ints
from lse_cli.data.group_sums import GroupSums, total_by_id
from lse_cli.data.levels import Crossing, distinct, first_rows
from lse_cli.design.basis import flat_cells
from lse_cli.design.features import CONSTANT
from lse_cli.errors import ModelError, counted
from lse_cli.exact.rational import ONE, WholeCombinations, bigs
from lse_cli.exact.sums import CrossSums, Products, cross_products
from lse_cli.formula.parser import NUMBER
from lse_cli.formula.terms import Crossed
from lse_cli.formula.tree import quoted
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows

_MOST_LEFT_OUT = 50  # units in a --where that is still fit to paste
_COMMON = 0.25  # a size is common if it has this share of the commonest's units


@dataclass(frozen=True, eq=False)
class Units:
    """A partition of the rows. With no columns, all the rows are one unit."""

    columns: Crossed
    crossing: Crossing
    of_cells: Ints  # the unit of each cell of all the error columns
    sizes: Ints  # the rows in each unit

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def is_equal(self) -> bool:
        return bool(self.sizes.min() == self.sizes.max())

    def ids(self, rows: FittedRows) -> Ints:
        return self.crossing.ids([rows.block.labels[name] for name in self.columns])

    def lies_within(self, other: Units) -> bool:
        return distinct([self.of_cells, other.of_cells])[1] == self.count

    @property
    def full_size(self) -> int:
        """The largest size that is common. Dropping out makes many small units, and a row typed twice a few large."""
        sizes, counts = np.unique(self.sizes, return_counts=True)
        is_common = (counts == counts.max()) | ((counts > 1) & (counts >= _COMMON * counts.max()))
        return int(sizes[is_common][-1])

    def labels(self, model: LinearModel) -> dict[str, list[str]]:
        """For each column, its label in each unit."""
        factors = {column: model.stats.factor(column) for column in self.columns}
        ids = self.crossing.parts(np.arange(self.count))
        return {name: [own.levels[at] for at in own.positions[each]] for (name, own), each in zip(factors.items(), ids)}


def incomplete(model: LinearModel, partitions: Sequence[Units], cause: str) -> ModelError:
    """Names the finest unit of an odd size, and gives the --where that leaves out each block or subject with one."""
    uneven = [units for units in partitions if not units.is_equal]
    outer, inner = uneven[0], [units for units in uneven if units.lies_within(uneven[0])][-1]
    [column, *_], labels = outer.columns, outer.labels(model)
    is_numeric = len(labels) == 1 and all(NUMBER.fullmatch(label.lstrip("-")) for label in labels[column])
    if is_numeric and 2 * (outer.sizes == 1).sum() > outer.count and any("." in label for label in labels[column]):
        return ModelError(
            f"{column} looks like a measurement, and Error() takes only factors.",
            f"For a covariate, take it out of Error() and add center({quoted(column)}) to the formula.",
        )
    if group := _renumbered_within(model, outer, partitions):
        return ModelError(
            f"the units of {outer.name} differ in size, so {cause}. They are all alike within each {group}.",
            f"If they are numbered afresh in each {group}, write {quoted(group)}:{quoted(column)} in Error().",
        )
    is_odd = inner.sizes != inner.full_size
    inner_labels = inner.labels(model)
    first = min(np.flatnonzero(is_odd).tolist(), key=lambda unit: [own[unit] for own in inner_labels.values()])
    named = ", ".join(f"{name} {own[first]}" for name, own in inner_labels.items())
    state = "is incomplete" if inner.sizes[first] < inner.full_size else "has too many rows"
    rows = counted(int(inner.sizes[first]), "row")
    problem = f"{named} {state}: it has {rows} where others have {inner.full_size:,}, so {cause}."
    left_out = np.unique(outer.of_cells[is_odd[inner.of_cells]]).tolist()
    if len(left_out) > min(_MOST_LEFT_OUT, outer.count - 2):
        fixed = f"Or drop Error(), and add {':'.join(map(quoted, outer.columns))} to the formula as a fixed block."
        return ModelError(problem, f"Error() needs complete units, and {is_odd.sum():,} are not. Mend them. {fixed}")
    which = "it" if is_odd.sum() == 1 else f"all {is_odd.sum():,}"
    where = shlex.quote(_without(labels, left_out))
    return ModelError(problem, f"Error() needs complete units. Mend {which}, or add --where {where}.")


def _renumbered_within(model: LinearModel, units: Units, partitions: Sequence[Units]) -> str | None:
    """A factor within whose levels the units are of one size, as when each group's subjects are numbered from 1."""
    in_error = {name for each in partitions for name in each.columns}
    if len(units.columns) == 1 and not partitions[-1].is_equal and len(partitions) > 2:
        for factor in (name for name in model.stats.factors if name not in in_error):
            sizes = _cell_counts(model, [*units.columns, factor]).sums[0]
            if sizes.min() == sizes.max() > 1:
                return factor
    return None


def _cell_counts(model: LinearModel, columns: Sequence[str]) -> GroupSums:
    def by_cell(rows: FittedRows) -> GroupSums:
        return GroupSums.counts([rows.block.labels[name] for name in columns])

    return GroupSums.total(model.scan(by_cell))


def _without(labels: dict[str, list[str]], units: list[int]) -> str:
    """The condition that is false in these units."""

    def text(label: str) -> str:
        return f"'{label}'" if '"' in label else f'"{label}"'

    for column, own in labels.items():
        if len(set(own)) == len(own):  # this column alone tells the units apart
            listed = ", ".join(sorted(text(own[unit]) for unit in units))
            return f"{quoted(column)} != {listed}" if len(units) == 1 else f"!({quoted(column)} %in% c({listed}))"
    each = (" & ".join(f"{quoted(column)} == {text(own[unit])}" for column, own in labels.items()) for unit in units)
    return " & ".join(f"!({condition})" for condition in sorted(each))


def error_units(model: LinearModel) -> list[Units]:
    """The whole, and then the units of each error term; coarser ones before those within them."""
    terms = model.design.formula.error_terms
    columns = list(dict.fromkeys(name for term in terms for name in term))
    cells = _cell_counts(model, columns)
    counts = cells.sums[0].astype(np.int64)
    found = [Units((), Crossing(1), np.zeros(len(cells), np.intp), counts.sum(keepdims=True))]
    for term in terms:
        crossing = Crossing(len(term))
        ids = crossing.ids([cells.keys[columns.index(name)] for name in term], adds_new=True)
        units = Units(term, crossing, ids, np.bincount(ids, counts).astype(np.int64))
        finer = (at for at, other in enumerate(found) if other.count > units.count and other.lies_within(units))
        found.insert(next(finer, len(found)), units)
    for at, units in enumerate(found):
        for other in found[:at]:
            _require_orthogonal(model, units, other, found[:at], counts)
    return found


def _require_orthogonal(model: LinearModel, one: Units, other: Units, earlier: Sequence[Units], counts: Ints) -> None:
    """Units that cross must do so evenly within the finest units that hold both: n(a, b)·n(both) = n(a)·n(b)."""
    holding = max(
        (units for units in earlier if one.lies_within(units) and other.lies_within(units)), key=lambda u: u.count
    )
    pairs, _ = distinct([one.of_cells, other.of_cells])
    together = np.bincount(pairs, counts).astype(np.int64)[pairs]
    if (together * holding.sizes[holding.of_cells] != one.sizes[one.of_cells] * other.sizes[other.of_cells]).any():
        if not all(units.is_equal for units in (*earlier, one)):
            raise incomplete(model, [*earlier, one], f"{other.name} and {one.name} cannot be told apart")
        raise ModelError(f"{other.name} and {one.name} in Error() are neither nested nor fully crossed.")


def unit_sums(model: LinearModel, units: Units) -> Bigs:
    """Columns of the model's Gram matrix × units: each column's sum in each unit, in that column's unit."""
    design, basis = model.design, model.basis
    cell_counts = [int(cells.max()) + 1 for cells in basis.cells]

    def of_block(rows: FittedRows) -> tuple[Ints, list[Products]]:
        ids = units.ids(rows)
        own, count = distinct([ids])
        ones, tables = [rows.features.feature(CONSTANT)], []
        for group, cells in zip(rows.inputs, cell_counts):
            places = own if group.cells is None else flat_cells([own, group.cells], (count, cells))
            tables.append(cross_products(ones, [column.limbs() for column in group.columns], places, (count, cells)))
        return ids[first_rows(own, count)], tables

    totals = [CrossSums(1, len(block.features), factors=2) for block in basis.blocks]
    for ids, tables in model.scan(of_block, basis.size):
        for total, products, cells in zip(totals, tables, cell_counts):
            total.add(products, [ids, np.arange(cells)])
    on_basis = []
    for total, start in zip(totals, basis.starts):
        own_units = total.right_units()
        ratios = [own / unit for own, unit in zip(own_units, design.products.units[start:])]
        sums = total.total([ONE], own_units) * bigs(r.numerator for r in ratios) // bigs(r.denominator for r in ratios)
        on_basis.append(sums.reshape(units.count, -1).T)
    return WholeCombinations(design.gram_columns, design.products.units).of(np.vstack(on_basis))


def lowest_residuals(model: LinearModel) -> Callable[[FittedRows], Floats]:
    """Those of the last stratum: the residuals less their mean in each unit, for one error term after another."""
    swept: list[tuple[Units, Floats]] = []

    def residuals(rows: FittedRows) -> Floats:
        return rows.residuals() - sum((means[units.ids(rows)] for units, means in swept), np.zeros(rows.size))

    def sums_in(units: Units) -> Floats:
        parts = model.scan(lambda rows: GroupSums.of([units.ids(rows)], residuals(rows)[None]))
        return np.asarray(total_by_id(parts, 1, units.count)[0])

    for units in error_units(model)[1:]:
        if units.count < model.n:
            swept.append((units, sums_in(units) / units.sizes))
    return residuals
