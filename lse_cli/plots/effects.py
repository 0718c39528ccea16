"""Panels of what a model estimates: curves, coefficients and means."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.data.block import Block, labels_frame, numbers_frame
from lse_cli.data.levels import Levels
from lse_cli.data.options import ReadOptions
from lse_cli.design.matrix import Design, DesignTerm
from lse_cli.design.naming import find_references
from lse_cli.errors import RowError
from lse_cli.figure import Marks, Panel
from lse_cli.formula.tree import Name, show
from lse_cli.model.cells import cells_of
from lse_cli.model.covariance import Estimates
from lse_cli.model.linear import LinearModel
from lse_cli.model.means import MeansSpec
from lse_cli.model.moments import usual_step
from lse_cli.model.predictor import Predictor
from lse_cli.model.references import needed_zeros
from lse_cli.plots.sampling import Sample
from lse_cli.report import Table
from lse_cli.tables import means as tables
from lse_cli.tables.declaration import Analysis

MOST_NAMES = 30
_MOST_GROUPS = 300
_MOST_LINES = 14
_MOST_EVENT_STUDIES = 6
_ACROSS = 45  # the characters that fit side by side in a panel


def _response(analysis: Analysis) -> str:
    absorbed = getattr(analysis.model, "absorbed", None)
    return show(absorbed.response if absorbed else analysis.model.stats.spec.response)


def _percent(analysis: Analysis) -> str:
    return f"{analysis.questions.level * 100:.10g}%"


def _line(analysis: Analysis, predictor: Predictor, column: str, x: Floats, level: dict[str, str]) -> Marks:
    """The fitted mean along a column, with its band."""

    def at(values: Floats) -> Marks:
        codes = np.zeros(len(values), np.intp)
        labels = {
            name: (codes, Levels(np.array([label], object)).categories(codes[:1])) for name, label in level.items()
        }
        block = Block(numbers_frame([column], values[None]), labels_frame(labels, len(values)), np.arange(len(values)))
        found = predictor.predict(block, analysis.questions.level)
        return Marks("line", values, found.fitted, found.conf_low, found.conf_high)

    try:
        return at(np.linspace(x.min(), x.max(), 200))
    except RowError:  # the formula has no value somewhere between the rows
        return at(np.unique(x))


def data_and_fit(analysis: Analysis, sample: Sample, column: str, factor: str | None) -> Panel | None:
    """With a factor, a line for each of its levels."""
    model, points = analysis.linear, sample.points
    predictor = replace(Predictor.of(model, analysis.vcov, "", ReadOptions()), weights=None, dates=[])
    observed = points.fitted + points.residual
    if not factor:
        line = replace(_line(analysis, predictor, column, points.x, {}), label=f"fit, with {_percent(analysis)} band")
        centre = Marks("named", np.array(sample.means[:1]), np.array(sample.means[1:]), label="the means of x and y")
        return Panel("Data and fit", column, _response(analysis), [Marks("points", points.x, observed), line, centre])
    levels = model.stats.factors[factor]
    if len(levels.levels) > _MOST_LINES:
        return None
    marks = []
    for label, level_id in zip(levels.levels, levels.ids):
        if (is_own := points.group == level_id).any():
            line = _line(analysis, predictor, column, points.x[is_own], {factor: label})
            marks += [
                replace(line, low=None, high=None, label=label),
                Marks("members", points.x[is_own], observed[is_own]),
            ]
    return Panel("Data, and the fit in each group", column, _response(analysis), marks, legend_title=factor)


def _dots(estimates: Estimates, level: float, rows: list[int], scales: Floats | float = 1.0) -> list[Marks]:
    values, low, high = (column[rows] * scales for column in (estimates.values, *estimates.interval(level)))
    guide = Marks("guide", np.array([-0.5, len(rows) - 0.5]), np.zeros(2))
    return [guide, Marks("estimates", np.arange(len(rows), dtype=float), values, low, high)]


def coefficients(analysis: Analysis) -> Panel | None:
    """A numeric term's coefficient is per standard deviation of its column, so that all are in the response's unit."""
    model, design = analysis.linear, analysis.linear.unconstrained.design
    estimates = model.coefficients(analysis.questions.covariance)
    first_slope = 1 if design.formula.has_intercept and len(model.names) > 1 else 0
    rows = [row for row in range(first_slope, len(model.names)) if model.has_estimate[row]]
    title = "Coefficients"
    if len(rows) > MOST_NAMES:
        title = f"The {MOST_NAMES} of {len(model.names):,} coefficients with the largest |t|"
        rows = sorted(sorted(rows, key=lambda row: -np.nan_to_num(abs(estimates.t[row])))[:MOST_NAMES])
    if not rows:
        return None
    numeric = {column for term in design.terms if not term.is_categorical for column in term.columns}
    columns = [min(design.coefficients[row].multipliers) for row in rows]
    scales = np.array([usual_step(model.unconstrained, column) if column in numeric else 1.0 for column in columns])
    what = f"change in {_response(analysis)}" + ", per SD of a numeric term" * bool(numeric)
    marks = _dots(estimates, analysis.questions.level, rows, scales)
    return Panel(
        f"{title}, with {_percent(analysis)} intervals",
        "",
        what,
        marks,
        [model.names[row] for row in rows],
        is_sideways=True,
    )


def event_studies(analysis: Analysis) -> list[Panel]:
    """For each factor(t):treated with a --reference of t: the estimates in order of t, and the reference at zero."""
    model, panels = analysis.linear, list[Panel | None]()
    stats = model.stats_as_read
    references = find_references(stats, analysis.questions.references)
    for term in model.design.terms:
        factors = {name: variable for variable in term.variables if (name := stats.plan.factor_of(variable))}
        time = max(sorted(factors), key=lambda name: (len(stats.factors[name].levels), name in references), default="")
        if time in references and _is_event_study(model, term):
            levels = stats.factors[time].levels
            series = _series(model.design, term, show(factors[time]), levels)
            at_reference = {columns[references[time]] for columns in series.values() if references[time] in columns}
            if at_reference.issubset(model.solution.span.dependent):  # in every arm, or one would be missing
                for name, columns in series.items():
                    panels.append(_event_study(analysis, name, time, levels, references[time], columns))
    return [panel for panel in panels if panel][:_MOST_EVENT_STUDIES]


def _is_event_study(model: LinearModel, term: DesignTerm) -> bool:
    """Time by treatment; or factor(time since treatment) alone, beside effects of units and periods."""
    if any(term.variables < other.variables for other in model.design.terms):
        return False
    absorbed = len(model.absorbed.factors) if model.absorbed else 0
    if len(term.variables) == 1:
        [variable] = term.variables
        return absorbed > 1 and not isinstance(variable, Name)
    return not term.is_categorical or absorbed > 0 or not model.zeros.references.isdisjoint(term.columns)


def _series(design: Design, term: DesignTerm, label: str, levels: list[str]) -> dict[str, dict[int, int]]:
    """A term's column at each level of one factor: for factor(t):g, under factor(t):g[a], factor(t):g[b] and so on."""
    places = {f"{label}[{level}]": place for place, level in enumerate(levels)}
    series: dict[str, dict[int, int]] = {}
    for column in term.columns:
        pieces = design.columns[column].pieces
        name = ":".join(label if piece in places else piece for piece in pieces)
        series.setdefault(name, {}).update({places[piece]: column for piece in pieces if piece in places})
    return series


def _event_study(
    analysis: Analysis, name: str, time: str, levels: list[str], reference: int, columns: dict[int, int]
) -> Panel | None:
    """None unless the estimates are differences from the reference. A level that says nothing is left blank."""
    model = analysis.linear
    rows = {place: model.vocabulary.position(model.design.columns[at].name) for place, at in columns.items()}
    rows = {place: row for place, row in rows.items() if model.has_estimate[row]}
    if not rows or (model.design.coding == "sum" and reference not in columns):
        return None
    arbitrary = needed_zeros(model, columns.values()).intersection(model.zeros.arbitrary)
    zeros = sorted({reference, *(place for place, at in columns.items() if at in arbitrary)})
    _, dots = _dots(model.coefficients(analysis.questions.covariance), analysis.questions.level, [*rows.values()])
    label = "reference" if len(zeros) == 1 else "set to 0: the data cannot tell"
    marks = [
        Marks("guide", np.array([-0.5, len(levels) - 0.5]), np.zeros(2)),
        replace(dots, x=np.array([*rows], float)),
        Marks("named", np.array(zeros, float), np.zeros(len(zeros)), label=label),
    ]
    title = f"Event study{', not identified' * bool(arbitrary)}: {name}, with {_percent(analysis)} intervals"
    return Panel(title, time, f"effect on {_response(analysis)}", marks, levels)


def _lettered(x: Floats, tops: Floats, letters: list[str | None]) -> list[Marks]:
    rows = [row for row, mark in enumerate(letters) if mark and not math.isnan(tops[row])]
    return [Marks("letters", x[rows], tops[rows], names=[letters[row] or "" for row in rows])] if rows else []


def _ranked(title: str, label: str, response: str, values: Floats, low: Floats, high: Floats) -> Panel:
    """Too many means to name."""
    ranks = np.unique(np.linspace(0, len(values) - 1, _MOST_GROUPS).round().astype(int))
    chosen = np.argsort(values, kind="stable")[ranks]
    marks = [Marks("estimates", ranks + 1.0, values[chosen], low[chosen], high[chosen])]
    title += f": {len(chosen):,} of {len(values):,}" * (len(chosen) < len(values))
    return Panel(title, f"{label}, ranked by mean", response, marks)


def _longest(texts: Iterable[str | None]) -> int:
    return max(len(text or "") for text in texts)


def _is_crowded(levels: list[str], letters: list[str | None]) -> bool:
    """Then the levels run down the page."""
    return len(levels) * (_longest([*levels, *letters]) + 1) > _ACROSS


def marginal_means(analysis: Analysis, table: Table, response: str) -> list[Panel]:
    """A panel for each --means, with a series for each level that its means are within."""
    means, columns = analysis.shared(tables.marginal_means), table.columns()
    values, low, high = (np.array(columns[name], float) for name in ("estimate", "conf_low", "conf_high"))
    series: dict[MeansSpec, dict[str | None, list[int]]] = {}
    for row, family in enumerate(each for each in means.families for _ in each.levels):
        series.setdefault(family.spec, {}).setdefault(family.at, []).append(row)
    title, panels = f"Means, with {_percent(analysis)} intervals", []
    for spec, by_at in series.items():
        own = [row for rows in by_at.values() for row in rows]
        factor, levels = columns["factor"][own[0]], list(dict.fromkeys(columns["level"][row] for row in own))
        if np.isnan(values[own]).all():
            continue
        if len(levels) > MOST_NAMES or len(by_at) > _MOST_LINES:
            panels.append(_ranked(title, factor, response, values[own], low[own], high[own]))
            continue
        letters, step = [columns["letters"][row] for row in own], min(0.2, 0.66 / max(1, len(by_at) - 1))
        has_room = len(by_at) == 1 or _longest(letters) <= step * _ACROSS / len(levels)
        marks = []
        for place, (at, rows) in enumerate(by_at.items()):
            x = np.array([levels.index(columns["level"][row]) for row in rows]) + step * (place - (len(by_at) - 1) / 2)
            kind: Literal["profile", "estimates"] = "profile" if spec.within else "estimates"
            marks.append(Marks(kind, x, values[rows], low[rows], high[rows], at or ""))
            if has_room:
                marks += _lettered(x, np.fmax(high[rows], values[rows]), [columns["letters"][row] for row in rows])
        is_sideways = len(by_at) == 1 and _is_crowded(levels, letters)
        own_title = title + "; letters compare along a line" * bool(spec.within and has_room and any(letters))
        panels.append(Panel(own_title, factor, response, marks, levels, is_sideways, ":".join(spec.within)))
    return panels


def group_means(analysis: Analysis, sample: Sample, letters: list[str | None]) -> Panel:
    model, points = analysis.one_way, sample.points
    means = model.group_means()
    low, high = means.interval(analysis.questions.level)
    title = f"Group means, with {_percent(analysis)} intervals"
    if model.rank > MOST_NAMES:
        return _ranked(title, model.label, _response(analysis), means.values, low, high)
    [factor] = model.stats.factors.values()
    groups, places = factor.positions[points.group.astype(int)], np.arange(model.rank, dtype=float)
    jitter = (points.row * (math.sqrt(5) - 1) / 2 % 1 - 0.5) * 0.4
    observed, tops = means.values[groups] + points.residual, np.fmax(high, means.values)
    np.maximum.at(tops, groups, observed)
    marks = [Marks("points", groups + jitter, observed), Marks("estimates", places, means.values, low, high)]
    is_sideways = _is_crowded(model.levels, letters)
    return Panel(
        title, model.label, _response(analysis), marks + _lettered(places, tops, letters), model.levels, is_sideways
    )


def interaction(analysis: Analysis) -> Panel:
    """The factor with more levels runs along the axis. Parallel lines mean no interaction."""
    model, cells = analysis.linear, analysis.linear.once(cells_of)
    labels = list(map(show, model.design.formula.variables))
    levels = [factor.levels for factor in model.stats.factors.values()]
    along = int(cells.shape[1] >= cells.shape[0])
    means, errors = (
        np.moveaxis(values.reshape(cells.shape), along, 1) for values in (cells.means(), cells.std_errors(model.sigma))
    )
    low, high = Estimates(means, errors, model.df_residual).interval(analysis.questions.level)
    lines = levels[1 - along]
    shifts = np.linspace(-1, 1, len(lines)) * min(0.02 * len(lines), 0.2)
    marks = [
        Marks("profile", np.arange(len(levels[along])) + shift, means[at], low[at], high[at], level)
        for at, (level, shift) in enumerate(zip(lines, shifts))
    ]
    title = "Cell means" + (f", with {_percent(analysis)} intervals" if model.variance else "")
    return Panel(title, labels[along], _response(analysis), marks, levels[along], legend_title=labels[1 - along])
