"""A fitted model without its data: all that `predict` needs, and its predictions for new rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.design.basis import Basis, Factor
from lse_cli.design.evaluate import Evaluator, Standardising
from lse_cli.design.frame import Frame
from lse_cli.design.layout import Stratum, slice_rows
from lse_cli.distributions.classic import t_critical
from lse_cli.exact.column import ROUNDING
from lse_cli.exact.rational import root
from lse_cli.exact.rowwise import RowMap
from lse_cli.formula.tree import Node, names_in
from lse_cli.model.general import Model
from lse_cli.model.robust import leans_on
from lse_cli.reader.batch import Batch
from lse_cli.reader.labels import loosely
from lse_cli.reader.options import ReadOptions

STATUSES = ("ok", "extrapolated", "missing", "unseen_level", "not_estimable")
_OK, _EXTRAPOLATED, _MISSING, _UNSEEN, _NOT_ESTIMABLE = range(5)
RESULTS = 7  # fitted, its error, two intervals, and the status


@dataclass
class Predictor:
    formula: str
    atoms: list[Node]
    strata: list[Stratum]
    levels: dict[str, list[str]]
    learnt: dict[Node, Standardising]
    ranges: dict[str, tuple[float, float]]
    dates: list[str]
    reading: ReadOptions  # only what gives cells their meaning: --na, --labels and --date-format
    weights: Node | None
    fitted: RowMap
    orthonormal: RowMap  # a row's coordinates on Q, whose squared length is its variance over σ²
    null: RowMap  # zero, to within its resolution, for a row that is estimable
    sigma: float
    df: int
    middle: Floats | None  # of a robust covariance
    rows_of_leverage_one: Floats

    @staticmethod
    def of(model: Model, options: ReadOptions, date_columns: list[str]) -> "Predictor":
        sample, span = model.sample, model.fit.span
        formula, layout = sample.recipe.formula, sample.layout
        own_features = layout.features_of(formula)
        # Leave out the response, and whatever only --against needed.
        kept = [
            [at for at, feature in enumerate(stratum.features) if feature in own_features] for stratum in layout.strata
        ]
        own_factors = {name for term in formula.terms for name in layout.factors_of(term)}
        strata = [
            Stratum(
                tuple(name for name in stratum.factors if name in own_factors),
                [stratum.features[at] for at in positions],
            )
            for stratum, positions in zip(layout.strata, kept)
        ]

        def trimmed(row_map: RowMap) -> RowMap:
            tables = []
            for table, positions, stratum, cells in zip(row_map.coefficients, kept, layout.strata, model.basis.cells):
                own_cells = cells[tuple(slice(None) if name in own_factors else 0 for name in stratum.factors)]
                tables += [table[positions][:, :, np.ravel(own_cells)]] if positions else []
            return RowMap(tables, row_map.bits, row_map.resolution, row_map.blur)

        null = model.maps.of(span.null_vectors)
        null.resolution, null.blur = span.null_noise / root(model.maps.total_weight) * sample.size**0.5, null.blur * 0
        names = [
            name
            for name in names_in(*formula.variables)
            if name not in own_factors or name in sample.recipe.roles.numbers
        ]
        sandwich = model.sandwich if model.inference.robust else None
        return Predictor(
            sample.recipe.request.formula.source.text,
            layout.atoms,
            [stratum for stratum in strata if stratum.features],
            {name: factor.levels for name, factor in sample.factors.items() if name in own_factors},
            sample.learnt,
            _ranges(model, [name for name in names if name in layout.numeric_columns]),
            date_columns,
            ReadOptions(na=options.na, labels=options.labels, date_format=options.date_format),
            sample.recipe.weights,
            trimmed(model.maps.fitted),
            trimmed(model.maps.orthonormal),
            trimmed(null),
            model.sigma,
            model.inference.df,
            sandwich.middle if sandwich else None,
            sandwich.rows_of_leverage_one if sandwich else np.zeros((model.rank, 0)),
        )

    @cached_property
    def numeric_columns(self) -> list[str]:
        used = sorted({atom for stratum in self.strata for feature in stratum.features for atom, _ in feature})
        return names_in(*(self.atoms[atom] for atom in used))

    @cached_property
    def basis(self) -> Basis:
        return Basis(
            self.strata, {name: Factor(levels, np.arange(len(levels))) for name, levels in self.levels.items()}
        )

    @cached_property
    def _level_positions(self) -> dict[str, dict[str, int]]:
        return {name: {self._key(level): at for at, level in enumerate(levels)} for name, levels in self.levels.items()}

    def _key(self, level: str) -> str:
        return loosely(level) if self.reading.labels == "merge" else level

    def predict(self, batch: Batch, level: float) -> Floats:
        """RESULTS × rows. The batch has the weights' columns if the file does."""
        results = np.full((RESULTS, batch.size), np.nan)
        status = results[-1]
        status[:] = _OK
        gaps = batch.missing()
        labels = {}
        for name, positions in self._level_positions.items():
            own = batch.labels[name]
            codes = np.array([*(positions.get(self._key(text), -1) for text in own.names), 0]).take(own.codes)
            status[codes < 0] = _UNSEEN
            labels[name] = codes
        for name in gaps.keys() & {*self.numeric_columns, *self.levels}:
            status[gaps[name]] = _MISSING
        rows = np.flatnonzero(status == _OK)
        if not len(rows):
            return results
        frame = _frame(batch, self.numeric_columns, rows)
        frame.labels = {name: codes[rows] for name, codes in labels.items()}
        size = min(
            slice_rows([f for s in self.strata for f in s.features]), (1 << 19) // (len(self.orthonormal.blur) + 1)
        )
        for part in frame.slices(size):
            results[0, part.rows], results[1, part.rows], status[part.rows] = self._means(part)
        fitted, errors = results[:2]
        critical = t_critical(1 - level, self.df)
        spread = np.hypot(errors, self.sigma / np.sqrt(self._weights(batch, gaps)))
        results[2:6] = [fitted + sign * critical * width for width in (errors, spread) for sign in (-1, 1)]
        return results

    def _means(self, frame: Frame) -> tuple[Floats, Floats, Ints]:
        slabs = self.basis.slabs(Evaluator(frame, self.atoms, self.learnt))
        fitted, q = self.fitted(slabs)[0], self.orthonormal(slabs)
        squares = np.einsum("ij,ij->j", q, q)
        variances = squares if self.middle is None else np.maximum(np.einsum("ij,ij->j", self.middle @ q, q), 0.0)
        errors = np.where(leans_on(q.T, self.rows_of_leverage_one), np.nan, self.sigma * np.sqrt(variances))
        status = np.full(frame.size, _OK)
        for name, (low, high) in self.ranges.items():
            values = frame.numbers[name].doubles()
            status[(values < low) | (values > high)] = _EXTRAPOLATED
        if len(self.null.blur):
            # A row may miss a dependence by as much as the fitted rows could, and by its own rounding.
            allowed = 2 * self.null.resolution[:, None] * (1 + np.sqrt(squares))
            if any(column.rounding for slab in slabs for column in slab.columns):
                allowed = allowed + ROUNDING * self.null.term_sizes(slabs)
            is_lost = (np.abs(self.null(slabs)) > allowed).any(axis=0)
            status[is_lost], fitted[is_lost], errors[is_lost] = _NOT_ESTIMABLE, np.nan, np.nan
        return fitted, errors, status

    def _weights(self, batch: Batch, gaps: dict[str, Flags]) -> Floats:
        """NaN where a weighted model has no weight for the row."""
        if not self.weights:
            return np.ones(batch.size)
        weights, names = np.full(batch.size, np.nan), names_in(self.weights)
        if set(names) <= set(batch.names):
            rows = np.flatnonzero(
                ~np.logical_or.reduce([np.zeros(batch.size, bool), *(gaps[n] for n in names if n in gaps)])
            )
            if len(rows):
                weights[rows] = Evaluator(_frame(batch, names, rows), [], {}).weights(self.weights)
        return np.where(weights > 0, weights, np.nan)


def _frame(batch: Batch, names: list[str], rows: Ints) -> Frame:
    index = np.ix_(np.array([batch.names.index(name) for name in names], np.intp), rows)
    excess = None if batch.excess is None else batch.excess[index]
    return Frame.of(Batch(names, batch.numbers[index], excess, batch.dates & set(names), {}, batch.lines[rows]), rows)


def _ranges(model: Model, names: list[str]) -> dict[str, tuple[float, float]]:
    def extremes(evaluator: Evaluator) -> list[tuple[float, float]]:
        columns = (evaluator.frame.numbers[name].doubles() for name in names)
        return [(float(values.min()), float(values.max())) for values in columns]

    by_column = zip(names, zip(*model.sample.scan(extremes)))
    return {name: (min(low for low, _ in ends), max(high for _, high in ends)) for name, ends in by_column}
