"""A fitted model without its data: all that a prediction needs, and its predictions for new rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import Block, ExactBlock
from lse_cli.data.conditions import Conditions
from lse_cli.data.evaluate import Standardising
from lse_cli.data.labels import label_key
from lse_cli.data.options import ReadOptions, split_date_format
from lse_cli.data.select import Selection, weights_of
from lse_cli.data.source import Columns
from lse_cli.design.basis import Basis, Factor, TermBlock
from lse_cli.design.features import Features, slice_rows
from lse_cli.distributions.classic import t_critical
from lse_cli.errors import RowError
from lse_cli.exact.column import ROUNDING
from lse_cli.exact.rational import root
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.derived import derived_in, plain_names_in
from lse_cli.formula.tree import Node, names_in
from lse_cli.model.covariance import Covariance
from lse_cli.model.linear import LinearModel
from lse_cli.model.sandwich import Sandwich, rests_on

_VALUES_A_SLICE = 1 << 19
_LOST = 1e-12  # of the largest robust variance: a smaller one has fewer than four digits
_CANCELLED = 1e-13  # a clustered variance this far below the classical one is only rounding


class RowStatus(IntEnum):
    OK = 0
    EXTRAPOLATED = 1
    MISSING = 2
    UNSEEN_LEVEL = 3
    NOT_ESTIMABLE = 4


class Predictions(NamedTuple):
    """NaN where a row has none."""

    fitted: Floats
    std_error: Floats
    conf_low: Floats
    conf_high: Floats
    pred_low: Floats
    pred_high: Floats
    status: Ints


@dataclass(frozen=True)
class Predictor:
    formula: str
    atoms: list[Node]
    blocks: list[TermBlock]
    levels: dict[str, list[str]]
    transforms: Mapping[Node, Standardising]
    ranges: dict[str, tuple[float, float]]
    dates: list[str]
    signs: dict[str, str]  # of currencies, and per cent. Empty for plain numbers, and absent if it is not known
    value_labels: dict[str, dict[float, str]]  # of the columns that entered as numbers
    reading: ReadOptions  # only what gives cells their meaning
    weights: Node | None
    fitted: RowMap
    orthonormal: RowMap  # a row's coordinates on Q, whose squared length is its variance over σ²
    null: RowMap  # zero, to within its resolution, for a row that is estimable
    sigma: float
    df: int
    meat: Floats | None  # of a robust covariance
    is_clustered: bool
    rows_of_leverage_one: Floats
    has_plain_levels: bool = False  # as in version 1 of the format, where the label 01 was always the level 1

    @staticmethod
    def of(model: LinearModel, covariance: Covariance, formula_text: str, options: ReadOptions) -> Predictor:
        stats, span = model.stats, model.solution.span
        formula, plan = model.design.formula, stats.plan
        # Leave out the response, and whatever only another model on the same rows needed.
        own_features = plan.features_of(formula)
        own_factors = {name for term in formula.terms for name in plan.factors_of(term)}
        kept = [[at for at, feature in enumerate(block.features) if feature in own_features] for block in plan.blocks]
        blocks = [
            TermBlock(tuple(name for name in block.factors if name in own_factors), [block.features[at] for at in own])
            for block, own in zip(plan.blocks, kept)
            if own
        ]

        def trimmed(row_map: RowMap) -> RowMap:
            tables = []
            for table, own, block, cells in zip(row_map.coefficients, kept, plan.blocks, model.basis.cells):
                own_cells = cells[tuple(slice(None) if name in own_factors else 0 for name in block.factors)]
                tables += [table[own][:, :, np.ravel(own_cells)]] if own else []
            return RowMap(tables, row_map.bits, row_map.resolution, row_map.tolerance)

        null = model.maps.of(span.null_vectors)
        allowed = span.null_noise / root(model.maps.total_weight) * model.n**0.5
        sandwich = covariance if isinstance(covariance, Sandwich) else None
        numeric = [variable for variable in formula.variables if not plan.factor_of(variable)]
        columns, needed = plain_names_in(*numeric, *formula.offsets), names_in(*numeric, *formula.offsets)
        signs = stats.reading.signs if stats.reading else {}
        return Predictor(
            formula_text,
            plan.atoms,
            blocks,
            {name: factor.levels for name, factor in stats.factors.items() if name in own_factors},
            stats.transforms,
            _ranges(model, columns),
            [name for name in stats.dates if name in columns],
            {name: signs.get(name, "") for name in needed if name in signs or name in columns},
            {name: dict(labels) for name in columns if stats.reading and (labels := stats.reading.value_labels(name))},
            _meanings(options, [*plan.spec.selection.columns.names], needed),
            stats.spec.weights,
            trimmed(model.maps.fitted),
            trimmed(model.maps.orthonormal),
            trimmed(RowMap(null.coefficients, null.bits, allowed, np.zeros(len(allowed)))),
            model.sigma,
            covariance.df,
            sandwich.meat if sandwich else None,
            bool(sandwich and (sandwich.clusters or sandwich.tied_times)),
            sandwich.rows_of_leverage_one if sandwich else np.zeros((model.rank, 0)),
        )

    @cached_property
    def selection(self) -> Selection:
        used = sorted({atom for block in self.blocks for feature in block.features for atom, _ in feature})
        atoms = [self.atoms[atom] for atom in used]
        columns = Columns(
            tuple(plain_names_in(*atoms)),
            tuple(self.levels),
            known_levels=self.levels,
            has_plain_levels=self.has_plain_levels,
        )
        same_label = partial(label_key, merges=self.reading.merges_labels)
        return Selection(columns, derived=tuple(derived_in(*atoms)), label_key=same_label)

    def columns(self, with_weights: bool) -> Columns:
        """What to read of new rows."""
        own, weights = self.selection, self.weights if with_weights else None
        used = replace(own.used, numbers=tuple(dict.fromkeys([*own.used.numbers, *plain_names_in(weights)])))
        return replace(own, used=used, derived=(*own.derived, *derived_in(weights))).columns

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self.blocks, {name: Factor(own, np.arange(len(own))) for name, own in self.levels.items()})

    @cached_property
    def _positions(self) -> dict[str, dict[str, int]]:
        return {name: {level: at for at, level in enumerate(levels)} for name, levels in self.levels.items()}

    def predict(self, block: Block, level: float, has_weights: bool = False) -> Predictions:
        """ŷ ± t·se for the mean, and ŷ ± t·√(se² + σ̂²/w) for one more row."""
        self._require_same_kinds(block)
        fitted, std_error = np.full((2, block.size), np.nan)
        status = np.full(block.size, RowStatus.MISSING)
        complete = self.selection.select(block).block
        if complete.size:
            exact, categories = complete.exact()
            exact.rows = np.searchsorted(block.rows, exact.rows)
            status[exact.rows] = RowStatus.UNSEEN_LEVEL
            for name, positions in self._positions.items():
                own = np.array([positions.get(str(label), -1) for label in categories[name]])
                exact.labels[name] = own.take(exact.labels[name])
            is_seen = np.all([np.ones(exact.size), *(exact.labels[name] >= 0 for name in self.levels)], axis=0)
            features = [feature for each in self.blocks for feature in each.features]
            most_rows = min(slice_rows(features), _VALUES_A_SLICE // (len(self.orthonormal.tolerance) + 1))
            for part in exact.take(np.flatnonzero(is_seen)).slices(most_rows) if is_seen.any() else ():
                numbered = replace(part, rows=block.rows[part.rows])
                fitted[part.rows], std_error[part.rows], status[part.rows] = self._means(numbered)
        weights = np.full(block.size, np.nan if self.weights else 1.0)
        if self.weights and has_weights:
            weights = weights_of(self.weights, Conditions(block, self.selection.label_key), ~np.isnan(fitted))
        spread = np.hypot(std_error, self.sigma / np.sqrt(np.where(weights > 0, weights, np.nan)))
        mean_margin, row_margin = (t_critical(1 - level, self.df) * width for width in (std_error, spread))
        ends = fitted - mean_margin, fitted + mean_margin, fitted - row_margin, fitted + row_margin
        return Predictions(fitted, std_error, *ends, status)

    def first_unseen(self, block: Block, status: Ints) -> tuple[str, str] | None:
        """A column, and a label of it that the fit did not have."""
        rows = np.flatnonzero(status == RowStatus.UNSEEN_LEVEL)
        if not len(rows):
            return None
        labels = ((name, str(block.categories(name)[block.codes(name)[rows[0]]])) for name in self.levels)
        return next((name, label) for name, label in labels if label not in self._positions[name])

    def _require_same_kinds(self, block: Block) -> None:
        for name in self.selection.used.numbers:
            is_date = name in block.storage and block.storage[name].is_date
            if is_date != (name in self.dates) and (filled := block.numbers[name].notna().to_numpy()).any():
                here, there = ("dates", "numbers") if is_date else ("numbers", "dates")
                cause = f"column '{name}' holds {here}, but the model was fitted on {there}."
                raise RowError(int(block.rows[filled.argmax()]), cause)

    def _means(self, block: ExactBlock) -> tuple[Floats, Floats, Ints]:
        inputs = self._basis.values(Features(block, self.atoms, self.transforms))
        fitted, q = self.fitted(inputs)[0], self.orthonormal(inputs)
        squares = np.einsum("ij,ij->j", q, q)
        variances = squares if self.meat is None else np.maximum(np.einsum("ij,ij->j", self.meat @ q, q), 0.0)
        is_undefined = rests_on(q.T, self.rows_of_leverage_one) | (
            self.is_clustered & (variances < _CANCELLED * squares)
        )
        if self.meat is not None:  # without the rows, a variance that is lost in the rounding of others cannot be had
            is_undefined |= variances < _LOST * self.meat.diagonal().max(initial=0.0) * squares
        std_errors = np.where(is_undefined, np.nan, self.sigma * np.sqrt(variances))
        status = np.full(block.size, RowStatus.OK)
        for name, (low, high) in self.ranges.items():
            values = block.numbers[name].doubles()
            status[(values < low) | (values > high)] = RowStatus.EXTRAPOLATED
        if len(self.null.tolerance):
            # A row may miss a dependence by as much as the fitted rows could, and by its own rounding.
            allowed = 2 * self.null.resolution[:, None] * (1 + np.sqrt(squares))
            if any(column.rounding for group in inputs for column in group.columns):
                allowed = allowed + ROUNDING * self.null.term_sizes(inputs)
            is_lost = (np.abs(self.null(inputs)) > allowed).any(axis=0)
            status[is_lost], fitted[is_lost], std_errors[is_lost] = RowStatus.NOT_ESTIMABLE, np.nan, np.nan
        return fitted, std_errors, status


def _meanings(options: ReadOptions, read: list[str], needed: list[str]) -> ReadOptions:
    """A pattern for a column that predictions do not need would name a column that their file need not have."""
    unneeded = {name.casefold() for name in read}.difference(map(str.casefold, needed))
    patterns = [text for text in options.date_format if (split_date_format(text)[0] or "").casefold() not in unneeded]
    return ReadOptions(na=options.na, labels=options.labels, date_format=tuple(patterns), first_year=options.first_year)


def _ranges(model: LinearModel, names: list[str]) -> dict[str, tuple[float, float]]:
    def extremes(features: Features) -> list[tuple[float, float]]:
        columns = (features.block.numbers[name].doubles() for name in names)
        return [(float(values.min()), float(values.max())) for values in columns]

    by_column = zip(names, zip(*model.stats.scan(extremes)))
    return {name: (min(low for low, _ in ends), max(high for _, high in ends)) for name, ends in by_column}
