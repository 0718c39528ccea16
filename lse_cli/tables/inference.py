"""What the tables of estimates and tests share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from lse_cli.errors import counted, listing
from lse_cli.model.standard_errors import Clustered, NeweyWest
from lse_cli.report import Column, Note, Value

if TYPE_CHECKING:
    from lse_cli.model.covariance import Estimates, FTest
    from lse_cli.model.sandwich import Sandwich
    from lse_cli.tables.declaration import Analysis

ONE_TEST = "statistic df df_residual p_value"


def inference_columns(estimates: Estimates, level: float) -> list[Column]:
    return [estimates.values, estimates.std_errors, estimates.t, estimates.p_values, *estimates.interval(level)]


def one_test(test: FTest) -> list[list[Value]]:
    return [[test.statistic, test.df, test.df_residual, test.p_value]]


def sandwich_of(analysis: Analysis) -> Sandwich | None:
    from lse_cli.model.sandwich import Sandwich

    return analysis.vcov if isinstance(analysis.vcov, Sandwich) else None


def covariance_caption(analysis: Analysis) -> str:
    if not (sandwich := sandwich_of(analysis)):
        return ""
    if isinstance(sandwich.kind, Clustered):
        names = listing(":".join(factor) for factor in sandwich.kind.factors)
        return f"errors clustered by {names}, {listing(f'{count:,}' for count in sandwich.clusters)} clusters"
    if isinstance(sandwich.kind, NeweyWest):
        return f"{'Driscoll-Kraay' if sandwich.tied_times else 'Newey-West'} errors, {counted(sandwich.lags, 'lag')}"
    return f"{type(sandwich.kind).__name__} errors"


def error_notes(analysis: Analysis, estimates: Estimates) -> list[Note]:
    notes = []
    if analysis.model.variance and (estimates.std_errors == 0).any():
        message = (
            "An estimate with a standard error of 0 has no t or p. It is fixed, or the rows behind it do not vary."
        )
        notes.append(Note("zero_variance", message))
    if estimates.cancels_in_clusters:
        group = "cluster" if isinstance(analysis.questions.covariance, Clustered) else "time"
        message = (
            f"Some estimates have no standard error: the model fits each {group}'s own mean, so the residuals sum to "
            f"zero in every {group} and cannot show how those vary. Use another --se."
        )
        notes.append(Note("residuals_cancel", message))
    return notes


def test_notes(tests: Iterable[FTest]) -> list[Note]:
    message = (
        "An F test is undefined because the robust covariance of what it tests is singular or undefined: "
        "there are too few clusters or rows for so many coefficients."
    )
    return [Note("singular_covariance", message)] if any(test.is_singular for test in tests) else []
