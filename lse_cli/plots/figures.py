"""Which panels each kind of analysis gets."""

import math
from dataclasses import replace

import numpy as np

from lse_cli.errors import ModelError
from lse_cli.figure import Figure, Marks, Panel
from lse_cli.formula.derived import derived_in
from lse_cli.formula.tree import names_in, show
from lse_cli.model.blue.box_cox import BoxCox
from lse_cli.plots import effects, residuals
from lse_cli.plots.sampling import Sample, sample_rows
from lse_cli.tables.blue import comparison, diagnosis
from lse_cli.tables.declaration import Analysis, Kind
from lse_cli.tables.means import means
from lse_cli.tables.oneway import groups

_MOST_MEANS_PANELS = 6


def figure_of(analysis: Analysis, formula: str) -> Figure:
    title = f"{formula.strip()}    n = {analysis.model.n:,}"
    sample, panels = _PANELS[analysis.kind](analysis)
    if sample and sample.size < analysis.model.n:
        title += f" ({sample.size:,} drawn, the extremes among them)"
    if not any(panels):
        raise ModelError("there is nothing to plot: the model has no estimates and no residuals.")
    return Figure(title, [panel for panel in panels if panel])


def _few_predictors(analysis: Analysis) -> tuple[str | None, str | None]:
    """The one numeric column and the one factor, if the model has just that column and at most that factor."""
    model = analysis.linear
    formula, plan = model.design.formula, model.stats.plan
    if model.absorbed or not formula.terms or derived_in(*formula.variables):
        return None, None
    factors = plan.factors_of(formula.variables)
    is_simple = len(plan.covariates) == 1 and len(factors) <= 1 and plan.covariates[0] not in factors
    return (plan.covariates[0], next(iter(factors), None)) if is_simple else (None, None)


def _means_panels(analysis: Analysis) -> list[Panel]:
    response = analysis.model.stats.spec.response
    label = names_in(response)[0] if analysis.questions.back_transform else show(response)
    return effects.marginal_means(analysis, means.table(analysis), label)[:_MOST_MEANS_PANELS]


def _of_general(analysis: Analysis) -> tuple[Sample, list[Panel | None]]:
    column, factor = _few_predictors(analysis)
    sample = sample_rows(analysis.model, column, factor)
    main: list[Panel | None] = []
    if analysis.questions.means or (analysis.kind is Kind.EXPERIMENT and means.applies and means.applies(analysis)):
        main += _means_panels(analysis)
    main += [effects.data_and_fit(analysis, sample, column, factor)] if column else []
    if not any(main):
        main = [*effects.event_studies(analysis)] or [effects.coefficients(analysis)]
    checks = [residuals.against_fitted(sample), residuals.normal_quantile(sample, analysis.model.n)]
    return sample, [*main, *checks, residuals.leverage(sample) if analysis.kind is Kind.REGRESSION else None]


def _of_one_way(analysis: Analysis) -> tuple[Sample | None, list[Panel | None]]:
    sample = sample_rows(analysis.model, None, analysis.model.stats.plan.factors[0])
    panel = effects.group_means(analysis, sample, groups.table(analysis).columns()["letters"])
    return (sample if analysis.model.rank <= effects.MOST_NAMES else None), [panel]


def _of_two_way(analysis: Analysis) -> tuple[None, list[Panel | None]]:
    return None, [effects.interaction(analysis), *(_means_panels(analysis) if analysis.questions.means else [])]


def _of_gauss_markov(analysis: Analysis) -> tuple[Sample, list[Panel | None]]:
    model, options, found = analysis.model, analysis.questions.blue, diagnosis(analysis)
    assert options
    cluster = next((factor for factor in options.clusters if len(factor) == 1), None)
    sample = sample_rows(model, options.time, cluster[0] if cluster else None)
    named = [outlier.row for outlier in found.of_residuals.named_rows]
    evidence = {
        "linear_mean": residuals.against_fitted(sample, named),
        "constant_variance": residuals.spread(sample, named),
        "uncorrelated": residuals.along_time(sample, options.time, named) if options.time else None,
        "normality": residuals.normal_quantile(sample, model.n),
        "outliers": residuals.leverage(sample, named) if named else None,
    }
    correlation = found.of_residuals.correlation.finding
    if cluster and not (options.time and (not correlation or correlation.remedy == "hac")):
        evidence["uncorrelated"] = residuals.against_cluster_mates(model, sample, cluster)
    panels = [
        replace(panel, title=f"{name}: {found.conditions[name].status}") for name, panel in evidence.items() if panel
    ]
    chosen_by = found.transformation.profile if found.transformation else None
    profile = _box_cox(chosen_by) if chosen_by else None
    return sample, [*panels, profile, None if found.of_residuals.contradicted else _rivals(analysis)]


def _box_cox(profile: BoxCox) -> Panel:
    cutoff = Marks("guide", residuals.ends(profile.powers), np.full(2, profile.cutoff))
    best = Marks("named", np.array([profile.power]), np.zeros(1), names=[""])
    marks = [cutoff, Marks("line", profile.powers, profile.log_likelihoods), best]
    return Panel(
        f"Box-Cox: λ = {profile.power:.2f}, and the 95% cutoff",
        "power λ of the response (0 is the logarithm)",
        "log-likelihood",
        marks,
    )


def _rivals(analysis: Analysis) -> Panel | None:
    compared = comparison(analysis)
    if not (compared.terms and analysis.model.sigma > 0):
        return None
    terms = compared.estimators[-1].terms
    is_chosen = len(terms) < len(compared.terms) or analysis.questions.estimates
    term = terms[-1] if is_chosen else terms[min(1, len(terms) - 1)]  # the first slope
    truth, steps, marks = float(compared.contrasts.estimates[term]), np.linspace(-3.5, 3.5, 101), []
    for estimator in compared.estimators:
        at = estimator.terms.index(term)
        error = compared.std_error(estimator, term)
        if error > 0 and estimator.is_defined[at]:
            density = np.exp(-(steps**2) / 2) / (error * math.sqrt(2 * math.pi))
            marks.append(
                Marks(
                    "line",
                    truth + compared.biases(estimator)[at] + error * steps,
                    density,
                    label=estimator.name.replace("_", " "),
                )
            )
    return Panel("Sampling distributions", f"estimate of {compared.terms[term]}", "density", marks)


_PANELS = {
    Kind.REGRESSION: _of_general,
    Kind.EXPERIMENT: _of_general,
    Kind.ONE_WAY: _of_one_way,
    Kind.TWO_WAY: _of_two_way,
    Kind.GAUSS_MARKOV: _of_gauss_markov,
}
