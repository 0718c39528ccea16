"""What --plot shows for each command."""

import math
from dataclasses import replace

import numpy as np

from lse_cli.analyses.oneway import group_means
from lse_cli.analyses.sampling import Shown, sample_rows
from lse_cli.analyses.study import Study
from lse_cli.arrays import Floats
from lse_cli.core.sandwich import cluster_totals
from lse_cli.design.evaluate import RowError
from lse_cli.distributions.classic import normal_quantiles
from lse_cli.figure import Figure, Marks, Panel
from lse_cli.formula.tree import names_in, show
from lse_cli.model.fitted import Fitted
from lse_cli.model.general import Model
from lse_cli.model.inference import Estimates
from lse_cli.model.oneway import OneWay
from lse_cli.model.predictor import Predictor
from lse_cli.model.twoway import TwoWay
from lse_cli.reader.batch import Batch
from lse_cli.reader.options import ReadOptions

_MOST_NAMES = 30
_MOST_GROUPS = 300


def figure_of(study: Study) -> Figure:
    fit = study.fit
    title = f"{fit.sample.recipe.request.formula.source.text.strip()}    n = {fit.sample.size:,}"
    if isinstance(fit, TwoWay):
        return Figure(title, [_interaction(fit)])
    shown = sample_rows(fit, _only_predictor(fit))
    if shown.size < fit.sample.size and not (isinstance(fit, OneWay) and fit.rank > _MOST_NAMES):
        title += f" ({shown.size:,} drawn, the extremes among them)"
    if isinstance(fit, OneWay):
        return Figure(title, [_groups(fit, shown)])
    if study.command == "blue-check":
        return Figure(title, _evidence(study, shown))
    main = _curve(study.model, shown) if _only_predictor(fit) else _coefficients(study)
    return Figure(title, [main, _residuals(shown), _quantiles(shown, fit.sample.size), _leverage(shown)])


def _response(fit: Fitted) -> str:
    response = fit.sample.recipe.formula.response
    return show(response) if response else ""


def _percent(fit: Fitted) -> str:
    return f"{fit.sample.recipe.request.level * 100:.10g}%"


def _only_predictor(fit: Fitted) -> str | None:
    formula = fit.sample.recipe.formula
    names = names_in(*formula.variables, *formula.offsets)
    return names[0] if len(names) == 1 and formula.terms and names[0] not in fit.sample.factors else None


def _ends(values: Floats) -> Floats:
    return np.array([values.min(), values.max()]) if len(values) else np.zeros(2)


def _curve(model: Model, shown: Shown) -> Panel:
    name = _only_predictor(model) or ""
    predictor = replace(Predictor.of(model, ReadOptions(), []), weights=None)

    def line(x: Floats) -> Marks:
        results = predictor.predict(
            Batch([name], x[None], None, frozenset(), {}, np.arange(len(x))), model.sample.recipe.request.level
        )
        return Marks("line", x, results[0], results[2], results[3], f"fit, with {_percent(model)} band")

    try:
        curve = line(np.linspace(shown.predictor.min(), shown.predictor.max(), 200))
    except RowError:  # the formula has no value somewhere between the rows
        curve = line(np.unique(shown.predictor))
    centre = Marks("named", np.array([shown.means[0]]), np.array([shown.means[1]]), label="the means of x and y")
    return Panel(
        "Data and fit",
        name,
        _response(model),
        [Marks("points", shown.predictor, shown.fitted + shown.residual), curve, centre],
    )


def _coefficients(study: Study) -> Panel:
    columns = study.table("coefficients").columns()
    values, statistics, low, high = (
        np.array(columns[field], float) for field in ("estimate", "statistic", "conf_low", "conf_high")
    )
    rows = np.arange(len(values))[study.model.sample.recipe.formula.has_intercept and len(values) > 1 :]
    title = "Coefficients"
    if len(rows) > _MOST_NAMES:
        title = f"The {_MOST_NAMES} of {len(values):,} coefficients with the largest |t|"
        rows = np.sort(rows[np.argsort(-np.nan_to_num(np.abs(statistics[rows])), kind="stable")[:_MOST_NAMES]])
    places = np.arange(len(rows), dtype=float)
    marks = [
        Marks("guide", np.array([-0.5, len(rows) - 0.5]), np.zeros(2)),
        Marks("estimates", places, values[rows], low[rows], high[rows]),
    ]
    names = [columns["term"][row] for row in rows]
    return Panel(title, "", f"estimate, with {_percent(study.fit)} interval", marks, names, is_sideways=True)


def _trend(x: Floats, y: Floats) -> Marks:
    """Means of y over about equal shares of the rows by x."""
    known = np.flatnonzero(~np.isnan(y))
    parts = [
        part
        for part in np.array_split(known[np.argsort(x[known], kind="stable")], min(max(len(known) // 10, 3), 12))
        if len(part)
    ]
    return Marks("line", np.array([x[part].mean() for part in parts]), np.array([y[part].mean() for part in parts]))


def _residuals(shown: Shown) -> Panel:
    is_random = shown.is_random
    marks = [Marks("guide", _ends(shown.fitted), np.zeros(2)), Marks("points", shown.fitted, shown.weighted)]
    return Panel(
        "Residuals", "fitted value", "residual", [*marks, _trend(shown.fitted[is_random], shown.weighted[is_random])]
    )


def _quantiles(shown: Shown, rows: int) -> Panel:
    shares, values = shown.distribution(rows)
    expected = normal_quantiles(shares)
    marks = [Marks("guide", _ends(expected), _ends(expected)), Marks("points", expected, values)]
    return Panel("Normal Q-Q", "normal quantile", "standardized residual", marks)


def _leverage(shown: Shown) -> Panel:
    worst = [row for row in np.argsort(-np.nan_to_num(shown.cook), kind="stable")[:3] if shown.cook[row] > 0]
    marks = [
        Marks("guide", _ends(shown.leverage), np.zeros(2)),
        Marks("points", shown.leverage, shown.standardised),
        Marks(
            "named",
            shown.leverage[worst],
            shown.standardised[worst],
            names=[f"row {int(shown.row[at]) + 1:,}" for at in worst],
        ),
    ]
    return Panel("Leverage, and the most influential rows", "leverage", "standardized residual", marks)


def _groups(fit: OneWay, shown: Shown) -> Panel:
    means = group_means(fit)
    low, high = means.interval(fit.sample.recipe.request.level)
    title = f"Group means, with {_percent(fit)} intervals"
    if fit.rank > _MOST_NAMES:
        ranks = np.unique(np.linspace(0, fit.rank - 1, _MOST_GROUPS).round().astype(int))
        groups = np.argsort(means.values, kind="stable")[ranks]
        marks = [Marks("estimates", ranks + 1.0, means.values[groups], low[groups], high[groups])]
        return Panel(f"{title}: {len(groups):,} of {fit.rank:,}", f"{fit.label}, ranked by mean", _response(fit), marks)
    jitter = (shown.row * (math.sqrt(5) - 1) / 2 % 1 - 0.5) * 0.4
    marks = [
        Marks("points", shown.group + jitter, means.values[shown.group.astype(int)] + shown.residual),
        Marks("estimates", np.arange(fit.rank, dtype=float), means.values, low, high),
    ]
    is_crowded = sum(map(len, fit.factor.levels)) > 50
    return Panel(title, fit.label, _response(fit), marks, fit.factor.levels, is_sideways=is_crowded)


def _interaction(model: TwoWay) -> Panel:
    """The factor with more levels runs along the axis. Parallel lines mean no interaction."""
    along = int(model.counts.shape[1] >= model.counts.shape[0])
    counts = np.moveaxis(model.counts, along, 1)
    means = np.moveaxis(model.cells.means().reshape(model.counts.shape), along, 1)
    low, high = Estimates(means, model.sigma / np.sqrt(np.maximum(counts, 1)), model.df_residual).interval(
        model.sample.recipe.request.level
    )
    lines = model.levels[1 - along]
    shifts = np.linspace(-1, 1, len(lines)) * min(0.02 * len(lines), 0.2)
    marks = [
        Marks("profile", np.arange(counts.shape[1]) + shift, means[at], low[at], high[at], level)
        for at, (level, shift) in enumerate(zip(lines, shifts))
    ]
    title = "Cell means" + (f", with {_percent(model)} intervals" if model.variance else "")
    return Panel(
        title, model.labels[along], _response(model), marks, model.levels[along], legend_title=model.labels[1 - along]
    )


def _evidence(study: Study, shown: Shown) -> list[Panel]:
    recipe, is_random = study.fit.sample.recipe, shown.is_random
    sizes = np.abs(shown.standardised)
    spread = [Marks("points", shown.fitted, sizes), _trend(shown.fitted[is_random], sizes[is_random])]
    panels = {
        "linear_mean": _residuals(shown),
        "constant_variance": Panel("", "fitted value", "|standardized residual|", spread),
        "normality": _quantiles(shown, study.fit.sample.size),
    }
    if recipe.order:
        marks = [Marks("guide", _ends(shown.order), np.zeros(2)), Marks("points", shown.order, shown.weighted)]
        panels["uncorrelated"] = Panel("", recipe.order, "residual", marks)
    elif recipe.cluster:
        panels["uncorrelated"] = _against_cluster_mates(study.fit, shown, recipe.cluster)
    columns = study.table("conditions").columns()
    ordered = [
        replace(panels[name], title=f"{name}: {status}")
        for name, status in zip(columns["condition"], columns["status"])
        if name in panels
    ]
    return [*ordered, *_rivals(study)]


def _against_cluster_mates(fit: Fitted, shown: Shown, name: str) -> Panel:
    """A rising cloud means that rows of one cluster err together."""
    chunks = fit.scan(
        lambda rows: (rows.frame.labels[name], np.array([rows.weighted(rows.residuals()), np.ones(rows.frame.size)]))
    )
    sums, counts = cluster_totals(chunks, 2, len(fit.sample.levels[name]))[:, shown.group.astype(int)]
    has_mates = counts > 1
    others, own = (sums - shown.weighted)[has_mates] / (counts[has_mates] - 1), shown.weighted[has_mates]
    is_random = shown.is_random[has_mates]
    marks = [
        Marks("guide", _ends(others), np.zeros(2)),
        Marks("points", others, own),
        _trend(others[is_random], own[is_random]),
    ]
    return Panel("", f"mean residual of the other rows of its {name}", "residual", marks)


def _rivals(study: Study) -> list[Panel]:
    contest, sigma = study.contest, study.fit.sigma
    if not (contest.terms and sigma > 0):
        return []
    last = contest.estimators[-1].terms
    term = (
        last[-1]
        if len(last) < len(contest.terms) or study.fit.sample.recipe.request.estimates
        else last[min(1, len(last) - 1)]
    )
    truth = float(contest.functions.estimates()[term])
    marks = []
    for estimator in contest.estimators:
        at = estimator.terms.index(term)
        error = math.sqrt(estimator.variances[at]) * contest.units[term] * sigma
        if error > 0 and (estimator.is_unbiased[at] or estimator.name == "file"):
            steps = np.linspace(-3.5, 3.5, 101)
            density = np.exp(-(steps**2) / 2) / (error * math.sqrt(2 * math.pi))
            marks.append(
                Marks("line", truth + contest.biases(estimator)[at] + error * steps, density, label=estimator.name)
            )
    return [Panel("Sampling distributions", f"estimate of {contest.terms[term]}", "density", marks)]
