"""Notes on commands that are right as typed, but are often typed with something else in mind."""

from collections.abc import Iterator

from lse_cli.api.commands import ANOVA, Job
from lse_cli.data.stack import ROW
from lse_cli.design.stats import SufficientStats
from lse_cli.formula.tree import Name, names_in, quoted
from lse_cli.report import Note


def cautions(job: Job, stats: SufficientStats) -> Iterator[Note]:
    options, formula = job.options, stats.spec.formula
    if options.level < 0.5:
        message = f"--level is the confidence, not α: these are {options.level * 100:g}% intervals, and tests at "
        yield Note("low_level", message + f"α = {1 - options.level:g}.")
    if job.stack:
        yield from _on_stacked_rows(job, stats, job.stack[0])
    if job.command is not ANOVA:
        return
    covariates = names_in(*formula.computed_variables)
    for name in (each.name for each in formula.variables if isinstance(each, Name) and each.name in covariates):
        message = f"A bare {name} is a factor, which holds every function of it. For a slope, write I({quoted(name)})."
        yield Note("factor_and_covariate", message)
    has_interaction = any(len(term) > 1 and stats.plan.factors_of(term) for term in formula.terms)
    if options.estimate and has_interaction and job.coding == "treatment":
        message = (
            "In --estimate, the coefficients of a term inside an interaction are its effects at the baseline of the "
            "other factor. For differences of marginal means, add --coding sum."
        )
        yield Note("baseline_effects", message)


def _on_stacked_rows(job: Job, stats: SufficientStats, factor: str) -> Iterator[Note]:
    """The values from one row of a wide file are usually one subject's."""
    formula = stats.spec.formula
    if factor not in stats.factors:
        return
    source_rows = stats.size // len(stats.factors[factor].levels)
    if any(len(levels) >= source_rows for levels in stats.levels.values()) or formula.absorbed or job.options.cluster:
        return
    if formula.error_terms and len(formula.error_terms[0]) > 1:
        return
    error = f"Error({ROW}/{quoted(factor)})"
    if formula.error_terms:
        problem, remedy = f"Each unit of {formula.error_terms[0][0]} holds several rows of the file", f"write {error}"
    else:
        problem = "The values from one row of the file are taken as independent"
        remedy = f"use lse anova with + {error}" if job.command.takes_factors else f"add --cluster {ROW}"
    yield Note("stacked_rows", f"{problem}. If each row is a subject, {remedy}.")
