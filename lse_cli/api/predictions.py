"""predict: from a saved model and new rows to a report."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lse_cli.api.engine import engine, opened, paths_of
from lse_cli.api.options import Options, require
from lse_cli.api.result import Result
from lse_cli.arrays import Floats, Ints
from lse_cli.data.block import Block, RowText
from lse_cli.data.labels import recoded
from lse_cli.data.source import Reading, Source
from lse_cli.data.store import RowStore
from lse_cli.errors import InputError, counted, listing, shorten
from lse_cli.executor import Threads
from lse_cli.formula.terms import TypedFormula
from lse_cli.formula.tree import names_in, quoted
from lse_cli.model.back_transform import BackTransform
from lse_cli.model.predictor import Predictions, Predictor, RowStatus
from lse_cli.model.saved import load, loads
from lse_cli.render.sheet import Style
from lse_cli.report import Column, Note, Report
from lse_cli.tables.per_row import PREDICTIONS, stored_table
from lse_cli.version import __version__

_STATUS_NAMES = [status.name.lower() for status in RowStatus]


@dataclass
class _Totals:
    store: RowStore = field(default_factory=RowStore)
    statuses: Ints = field(default_factory=lambda: np.zeros(len(RowStatus), np.int64))
    lacks_error: bool = False
    lacks_weight: bool = False
    unseen: tuple[str, str] | None = None  # the first such label, after its column
    peaks: dict[str, float] = field(default_factory=dict)  # the largest size in each column of numbers


class _Predicted(NamedTuple):
    """Of one block."""

    text: RowText | None
    found: Predictions
    unseen: tuple[str, str] | None
    peaks: dict[str, float]


def _predictor(model: Any, options: Options) -> Predictor:
    if isinstance(model, Result):
        require(model.model, "this result holds no model. Fit it with save=True.")
        predictor = loads(model.model or "", "the result")
    else:
        require(
            isinstance(model, str | os.PathLike), "the model is a saved file, or the result of a fit with save=True."
        )
        predictor = load(os.fspath(model))
    typed, saved = options.reading, predictor.reading
    meanings = {
        name: getattr(typed, name) or getattr(saved, name) for name in ("na", "labels", "date_format", "first_year")
    }
    return replace(predictor, reading=replace(typed, has_scenarios=True, **meanings))


def _has_columns(source: Source, names: list[str]) -> bool:
    with suppress(InputError):
        return all(map(source.find_column, names))
    return False


def predictions(model: Any, data: Any, options: Options) -> Result:
    require(set(options.tables or ()) <= {PREDICTIONS.name}, f"predict has only the table {PREDICTIONS.name}.")
    with engine(options):
        predictor = _predictor(model, options)
        response = TypedFormula.parse(predictor.formula).left if options.back_transform else None
        undo = BackTransform.of(response) if response else None
        wanted = predictor.columns(with_weights=False).names
        source = opened(data, predictor.reading, wanted, keeps_every_row=True, may_have_spare_patterns=True)
        has_weights = _has_columns(source, names_in(predictor.weights))
        columns = replace(predictor.columns(has_weights), with_text=True)

        def work(block: Block) -> _Predicted:
            found = predictor.predict(block, options.level, has_weights)
            peaks = np.fmax.reduce(np.abs(block.numbers.to_numpy()), initial=0).tolist()
            unseen = predictor.first_unseen(block, found.status)
            return _Predicted(block.text, found, unseen, dict(zip(block.numbers.columns, peaks)))

        totals, reading = source.read(columns, work, partial(_fold, undo), Threads())
    if not totals.store.size:
        raise InputError(f"{source.name} has no rows of data.")
    _require_same_units(predictor, reading, totals.peaks, source.name)

    def as_columns(results: Floats) -> list[Column]:
        return [*results[:-1], [_STATUS_NAMES[code] for code in results[-1].astype(np.intp).tolist()]]

    table = stored_table(PREDICTIONS, totals.store, as_columns=as_columns)
    notes = [*_notes(predictor, totals, undo), *reading.notes]
    settings = dict.fromkeys(("version", "se", "cluster", "order", "lags", "weights", "where", "level"))
    report = Report(
        "predict",
        predictor.formula,
        [table],
        notes,
        settings=settings | {"version": __version__, "level": options.level},
    )
    return Result(report, Style(options.digits, options.level), frame=None if paths_of(data) else data.copy(deep=False))


def _fold(undo: BackTransform | None, results: Iterator[tuple[int, _Predicted]]) -> _Totals:
    totals = _Totals()
    for _, (text, found, unseen, peaks) in results:
        assert text
        totals.peaks = {name: max(peak, totals.peaks.get(name, 0)) for name, peak in peaks.items()}
        totals.unseen = totals.unseen or unseen
        totals.statuses += np.bincount(found.status, minlength=len(RowStatus))
        totals.lacks_error |= bool((~np.isnan(found.fitted) & np.isnan(found.std_error)).any())
        totals.lacks_weight |= bool((~np.isnan(found.std_error) & np.isnan(found.pred_low)).any())
        if undo:
            of_mean = undo.interval(found.fitted, found.conf_low, found.conf_high)
            of_row = undo.interval(found.fitted, found.pred_low, found.pred_high)
            found = Predictions(undo.values(found.fitted), found.std_error * np.nan, *of_mean, *of_row, found.status)
        start, size = totals.store.size, len(found.status)
        totals.store.add_text(text, np.ones(size, bool))
        totals.store.add_results(np.arange(start, start + size), np.array(found))
    return totals


def _require_same_units(predictor: Predictor, reading: Reading, peaks: Mapping[str, float], name: str) -> None:
    for column, fitted_sign in predictor.signs.items():
        sign, fitted_peak = reading.signs.get(column, ""), max(map(abs, predictor.ranges.get(column, [0])))
        if sign and fitted_sign and sign != fitted_sign:
            raise InputError(
                f"{name}: column '{column}' is in {sign}, but the model was fitted on {fitted_sign}. Convert it."
            )
        # A workbook holds 12% as 0.12, and its export as CSV holds 12%, which is 12.
        by_sign = {sign: peaks.get(column, 0), fitted_sign: fitted_peak}
        if by_sign.keys() == {"%", ""} and 0 < by_sign[""] <= 1 < by_sign["%"]:
            here, there = ("per cent", "fractions") if sign else ("fractions", "per cent")
            raise InputError(
                f"{name}: column '{column}' seems to hold {here}, but the model was fitted on {there}. Convert it."
            )
    for column, labels in predictor.value_labels.items():
        if cause := recoded(column, labels, reading.value_labels(column)):
            raise InputError(f"{name}: {cause} Give it the codes of the fit, or fit factor({quoted(column)}).")


def _notes(predictor: Predictor, totals: _Totals, undo: BackTransform | None) -> list[Note]:
    notes = []
    failed = {
        _STATUS_NAMES[status]: int(totals.statuses[status]) for status in RowStatus if status >= RowStatus.MISSING
    }
    if any(failed.values()):
        causes = listing(f"{name} ({count:,})" for name, count in failed.items() if count)
        message = f"{counted(sum(failed.values()), 'row')} could not be predicted: {causes}."
        # So many are no new level, but another coding, such as codes in place of their value labels.
        if totals.unseen and 2 * totals.statuses[RowStatus.UNSEEN_LEVEL] > totals.store.size:
            name, label = totals.unseen
            levels = listing(map(shorten, predictor.levels[name]), 4)
            message += f" Column '{name}' has '{shorten(label)}', but the model's levels are {levels}."
        notes.append(Note("not_predicted", message))
    if totals.lacks_error and not predictor.df:
        notes.append(Note("no_residual_df", "The model has no estimate of σ, so there are no errors or intervals."))
    elif totals.lacks_error and predictor.is_clustered:
        message = "A prediction of a cluster's own mean has no clustered error: the residuals there sum to zero."
        notes.append(Note("residuals_cancel", message))
    elif totals.lacks_error:
        notes.append(
            Note("leverage_one", "A prediction that rests on a fitted row of leverage 1 has no HC2 or HC3 error.")
        )
    if totals.lacks_weight:
        message = (
            "The model is weighted, so a prediction interval needs a positive weight "
            f"from {listing(names_in(predictor.weights))}."
        )
        notes.append(Note("no_weight", message))
    if undo:
        notes.append(
            Note("back_transformed", f"The values are back on the scale of {undo.column}, where they are medians.")
        )
    return notes
