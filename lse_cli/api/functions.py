"""The public functions. Nothing heavy is imported until one is called, and its options have been checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, Unpack

from lse_cli.api.commands import ANOVA, ANOVA1, ANOVA2, BLUE_CHECK, FIT, Job
from lse_cli.api.keywords import BlueKeywords, FitKeywords, OneWayKeywords, Path, PredictKeywords, TwoWayKeywords
from lse_cli.api.options import Options
from lse_cli.api.result import Result

if TYPE_CHECKING:
    from lse_cli.data.frame import DataFrame

Data: TypeAlias = "DataFrame | Path | Sequence[Path]"


def run(job: Job, data: Data) -> Result:
    from lse_cli.api.analyse import analyse

    return analyse(job, data)


def fit(formula: str, data: Data, **options: Unpack[FitKeywords]) -> Result:
    """Fit a linear model by least squares, as in `fit("log(wage) ~ educ | firm", frame, cluster="firm")`."""
    return run(Job.of(FIT, formula, options), data)


def anova(formula: str, data: Data, **options: Unpack[FitKeywords]) -> Result:
    """Analyse a designed experiment. A bare column is a factor, and a covariate is written as `center(x)`."""
    return run(Job.of(ANOVA, formula, options), data)


def anova1(formula: str, data: Data, **options: Unpack[OneWayKeywords]) -> Result:
    """Compare the means of groups: `y ~ g`, or `~ a + b + c` with one group to a column."""
    return run(Job.of(ANOVA1, formula, options), data)


def anova2(formula: str, data: Data, **options: Unpack[TwoWayKeywords]) -> Result:
    """Analyse two factors: crossed (`a * b`), additive (`a + b`) or nested (`a / b`)."""
    return run(Job.of(ANOVA2, formula, options), data)


def blue_check(formula: str, data: Data, **options: Unpack[BlueKeywords]) -> Result:
    """Test the conditions of the Gauss-Markov theorem. See the result's `verdict` and `has_violation`."""
    return run(Job.of(BLUE_CHECK, formula, options), data)


def predict(model: Path | Result, data: Data, **options: Unpack[PredictKeywords]) -> Result:
    """Apply a model to new rows. `model` is a saved file, or the result of a fit with `save=True`."""
    checked = Options.of(options, PredictKeywords.__annotations__)
    from lse_cli.api.predictions import predictions

    return predictions(model, data, checked)
