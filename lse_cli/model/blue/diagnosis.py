"""All the conditions, the advice for each, and a verdict in plain sentences."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lse_cli.errors import listing
from lse_cli.model.aliasing import describe_dependence
from lse_cli.model.blue.conditions import ALPHA, Condition, ResidualConditions, Status, residual_conditions
from lse_cli.model.blue.options import BlueOptions, Remedy
from lse_cli.model.blue.remedies import Transformation, Trials, for_singular, without_rows
from lse_cli.model.linear import LinearModel
from lse_cli.model.standard_errors import Classical

_TWICE = 2.0
_EXOGENEITY = Condition(Status.UNTESTABLE, effect="residuals cannot show it; it rests on how the data arose")
_FAULTS = {
    "linear_mean": "a missed curve",
    "constant_variance": "unequal variance",
    "uncorrelated": "correlated errors",
    "normality": "non-normal errors",
    "outliers": "outlying rows",
}


@dataclass(frozen=True)
class Diagnosis:
    conditions: dict[str, Condition]
    advice: dict[str, str]  # commands, by condition
    found: ResidualConditions
    transformation: Transformation | None
    verdict: str

    @property
    def has_violation(self) -> bool:
        return any(condition.is_violated for condition in self.conditions.values())

    @property
    def contradicted(self) -> list[str]:
        """The faults found that the theorem rules out."""
        names = "linear_mean", "constant_variance", "uncorrelated"
        return [
            _FAULTS[name] for name in names if self.conditions[name].status in (Status.VIOLATED, Status.ALLOWED_FOR)
        ]


def diagnose(model: LinearModel, options: BlueOptions) -> Diagnosis:
    rank = Condition(Status.HOLDS)
    remedies: dict[str, Remedy | None] = {}
    if model.solution.span.dependent:
        rank, remedies["full_rank"] = (
            Condition(Status.VIOLATED, effect=describe_dependence(model)),
            for_singular(model, options),
        )
    fit = model if model.is_restricted else model.unconstrained
    found, trials = residual_conditions(fit, options), Trials(fit, options)
    could_be_scale = found.mean.is_violated or found.variance.is_violated or found.outliers.is_violated
    transformation = trials.transformation(found) if could_be_scale and not model.parent else None
    rescaled = Remedy(transformation.formula) if transformation else None
    if found.mean.is_violated and found.mean.finding:
        remedies["linear_mean"] = rescaled or trials.new_terms(found.mean.finding)
    if found.correlation.is_violated and found.correlation.finding:
        remedies["uncorrelated"] = Remedy(se=found.correlation.finding.remedy)
    if found.variance.is_violated:  # errors that allow for correlation allow for this too
        remedies["constant_variance"] = rescaled or remedies.get("uncorrelated") or Remedy(se="hc3")
    if found.rows and found.rows.listed:
        checkable = [outlier.row for outlier in found.rows.listed if outlier.p_value is not None]
        remedies["outliers"] = without_rows(checkable or [found.rows.listed[0].row])

    conditions = {
        "full_rank": rank,
        "linear_mean": found.mean,
        "exogeneity": _EXOGENEITY,
        "constant_variance": found.variance,
        "uncorrelated": found.correlation,
        "normality": found.normality,
        "outliers": found.outliers,
    }
    advice = {name: options.command(remedy) for name, remedy in remedies.items() if remedy}
    diagnosis = Diagnosis(conditions, advice, found, transformation, "")
    return replace(diagnosis, verdict=" ".join(_sentences(diagnosis, options)))


def _sentences(diagnosis: Diagnosis, options: BlueOptions) -> list[str]:
    conditions, found = diagnosis.conditions, diagnosis.found
    sentences = []
    if conditions["full_rank"].is_violated:
        sentences.append(
            "Some columns depend on the others, so only certain combinations of the coefficients can be estimated."
        )
    if not found.rows:
        return [
            *sentences,
            f"The residuals cannot be tested: {found.mean.effect}.",
            "Whether least squares is best here rests on what you know of the data.",
        ]
    on_rows, on_model = _on_rows(diagnosis), _on_model(diagnosis, options)
    sentences += on_rows + on_model if found.outliers.is_violated else on_model + on_rows
    if transformation := diagnosis.transformation:
        mends = (
            "these rows are ordinary"
            if not diagnosis.contradicted
            else "the checks pass"
            if transformation.clears_outliers
            else "the mean and the variance pass"
        )
        sentences.append(f"With {transformation.words}, {mends}: try {transformation.formula} first.")
    hc3 = found.rows.hc3
    if hc3 and hc3.factor > _TWICE and options.covariance == Classical():
        size = f"{hc3.ratio:.2g} times" if hc3.ratio > 1 else f"{hc3.ratio:.2f} of"
        sentences.append(f"The robust (HC3) standard error of {hc3.term} is {size} the classical one.")
    return sentences + _on_what_was_not_found(diagnosis)


def _on_rows(diagnosis: Diagnosis) -> list[str]:
    rows, condition = diagnosis.found.rows, diagnosis.found.outliers
    if not (rows and rows.listed):
        return []
    is_one = len(rows.listed) == 1
    named = f"Row{'' if is_one else 's'} {listing((f'{each.row:,}' for each in rows.listed), 10)}"
    them, verb = ("it", "s") if is_one else ("them", "")
    if condition.is_violated:
        what = f"lie{verb} far from the others and {'decides' if is_one else 'decide'} the result"
        what += (
            f": without {them} σ is {rows.sigma_without:.0%} of what it is now" if 0 < rows.sigma_without < 0.9 else ""
        )
    elif all(each.p_value is None for each in rows.listed):
        what = f"alone set{verb} a coefficient, so nothing in the data can check {them}"
    else:
        what = f"stand{verb} out or weigh{verb} heavily on the fit"
    return [f"{named} {what}.", f"Look at {them}; leaving {them} out is a check, and not a cure."]


def _on_model(diagnosis: Diagnosis, options: BlueOptions) -> list[str]:
    found, sentences = diagnosis.found, []
    if found.mean.is_violated:
        effect = (found.mean.effect or "").capitalize().replace("Σ", "σ")
        return [f"{effect}, so its estimates, standard errors and intervals describe the wrong model."]
    for condition, fault in (
        (found.variance, "The errors' spread changes from row to row"),
        (found.correlation, "The errors are correlated"),
    ):
        if condition.is_violated:
            sentences.append(f"{fault}: {(condition.effect or '').replace('; ', ', and ')}.")
        elif condition.status is Status.ALLOWED_FOR:
            sentences.append(f"{fault}, which the chosen --se allows for in large samples.")
    if sentences:
        sentences.append("Least squares is then still unbiased, but not the most precise estimator (A3 and not A2).")
    elif not found.outliers.is_violated:
        sentences.append(
            "Nothing was found that would keep least squares from being the best linear unbiased estimator."
        )
    if small := [
        _FAULTS[name]
        for name in ("linear_mean", "constant_variance", "uncorrelated")
        if diagnosis.conditions[name].status is Status.MINOR
    ]:
        sentences.append(f"The data show {listing(small)}, but too little to matter.")
    if found.normality.status is Status.MINOR and not (diagnosis.contradicted or found.outliers.is_violated):
        sentences.append(
            "The errors do not look normal, so in a small sample intervals are only approximate (A2 and not A1)."
        )
    return sentences


def _on_what_was_not_found(diagnosis: Diagnosis) -> list[str]:
    unfound = {name: each for name, each in diagnosis.conditions.items() if each.status is Status.NOT_DETECTED}
    doubtful = {
        name: each.finding.p_value for name, each in unfound.items() if each.finding and each.finding.p_value < ALPHA
    }
    sentences = []
    for name, p_value in doubtful.items():
        why = (
            "it changes σ by less than a tenth"
            if name == "outliers"
            else "that does not pass the correction for making several tests"
        )
        sentences.append(
            f"There is a hint of {'an outlying row' if name == 'outliers' else _FAULTS[name]} "
            f"(p = {p_value:.2g}), but {why}."
        )
    if clear := [_FAULTS[name] for name in unfound if name not in doubtful]:
        sentences.append(f"Looked for and not found: {listing(clear)}.")
    assumed = "that the errors are unrelated to the predictors"
    if diagnosis.found.correlation.status in (Status.NOT_CHECKED, Status.UNTESTABLE):
        return [*sentences, f"Assumed, and not tested: {assumed}, and to each other."]
    return [*sentences, f"Assumed, as no test can show it: {assumed}."]
