"""All the conditions, and the advice for each."""

from dataclasses import replace
from typing import NamedTuple

from lse_cli.model.aliasing import describe_dependence
from lse_cli.model.blue.conditions import Assessment, ResidualConditions, Status, residual_conditions
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.blue.remedies import for_singular, remedies
from lse_cli.model.blue.transformations import Transformation
from lse_cli.model.blue.verdict import verdict
from lse_cli.model.linear import LinearModel

_EXOGENEITY = Assessment(Status.UNTESTABLE, effect="residuals cannot show it; it rests on how the data arose")


class Diagnosis(NamedTuple):
    conditions: dict[str, Assessment]
    advice: dict[str, str]  # commands, by condition
    of_residuals: ResidualConditions
    transformation: Transformation | None
    verdict: str

    @property
    def has_violation(self) -> bool:
        return any(condition.is_violated for condition in self.conditions.values())


def diagnose(model: LinearModel, options: BlueOptions) -> Diagnosis:
    fit = model if model.is_restricted else model.unconstrained
    found = residual_conditions(fit, options)
    advised = remedies(fit, options, found)
    advice = {name: options.command(remedy) for name, remedy in advised.by_condition.items()}
    rank = Assessment(Status.HOLDS)
    if model.solution.span.dependent:
        rank = Assessment(Status.VIOLATED, effect=describe_dependence(model))
        advice["full_rank"] = options.command(for_singular(model, options))
    conditions = {
        "full_rank": rank,
        "linear_mean": found.mean,
        "exogeneity": _EXOGENEITY,
        "constant_variance": found.variance,
        "uncorrelated": found.correlation,
        "normality": found.normality,
        "outliers": found.outliers,
    }
    if advised.blames_rows:  # their advice is that of the rows, and is given once
        for name in ("linear_mean", "constant_variance"):
            if (each := conditions[name]).is_violated:
                conditions[name] = replace(each, effect=f"{each.effect}; this goes away without the rows listed")
    words = verdict(fit, options, found, advised, is_singular=rank.is_violated)
    return Diagnosis(conditions, advice, found, advised.transformation, words)
