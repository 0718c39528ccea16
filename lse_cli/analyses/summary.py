"""What is said of any fit: the tables model, residual_summary and rank, and the notes that go with every report."""

import math
from fractions import Fraction

from lse_cli.arrays import Floats
from lse_cli.errors import counted
from lse_cli.exact.quantiles import quantiles
from lse_cli.exact.rational import double
from lse_cli.model.fitted import Fitted
from lse_cli.report import Note, Table
from lse_cli.spool import Spool

_MANY_ROWS = 100_000


def model_table(fit: Fitted) -> Table:
    rows = fit.sample.size
    notes: list[Note] = []
    r_squared = adjusted = None
    if fit.tss:
        r_squared = double(1 - fit.rss / fit.tss)
        if fit.variance is not None:
            adjusted = double(1 - fit.variance / fit.tss * (rows - fit.is_centred))
    test = fit.overall_test() if fit.variance else None
    if test:
        notes += test.notes
    if fit.variance and not (test and test.df):
        cause = "the model has only a constant" if test else "the constraints rule out the model with only a constant"
        notes.append(Note("no_overall_test", f"There is no overall F test, because {cause}."))
    if not fit.is_centred:
        notes.append(
            Note("uncentred", "The model has no constant, so R² and F compare it with zero, not with the mean.")
        )
    likelihood = aic = bic = None
    if fit.variance:
        log_variance = math.log(double(fit.rss / rows))
        likelihood = (fit.sample.summary.log_weights - rows * (math.log(2 * math.pi) + 1 + log_variance)) / 2
        aic, bic = (penalty * (fit.rank + 1) - 2 * likelihood for penalty in (2, math.log(rows)))
    sizes = rows, fit.sample.rows_read - rows, fit.df_model, fit.df_residual
    spread = double(fit.rss), None if fit.variance is None else fit.sigma, r_squared, adjusted
    overall = (test.statistic, test.p_value) if test else (None, None)
    return Table.of_rows("model", [(*sizes, *spread, *overall, likelihood, aic, bic)], notes)


def residual_summary(fit: Fitted) -> Table:
    if not fit.rss:
        return Table.of_rows("residual_summary", [[0.0] * 5])
    residuals: Spool[Floats] = Spool()
    residual_map, noise = fit.residual_map, 0.0
    if fit.sample.size > _MANY_ROWS and fit.sample.summary.rounding(fit.sample.layout.response):
        # A response of 17 digits or from log() is itself rounded, so doubles do as well unless much cancels.
        residual_map, noise = residual_map.coarser(2.0**20), fit.sigma * 2.0**-42
    for chunk in fit.scan(lambda rows: rows.weighted(residual_map(rows.slabs)[0])):
        residuals.append(chunk, chunk.nbytes)
    found = quantiles(residuals, fit.sample.size, [Fraction(quarters, 4) for quarters in range(5)])
    row = [value if abs(value) > noise else 0.0 for value in found]
    return Table.of_rows("residual_summary", [row], caption="times √weight" if fit.sample.recipe.weights else "")


def rank_table(fit: Fitted) -> Table:
    notes = [] if fit.rank else [Note("rank_zero", "No column is left to solve for, so there is no condition number.")]
    return Table.of_rows("rank", [(len(fit.names), fit.rank, fit.condition_number())], notes)


def general_notes(fit: Fitted) -> list[Note]:
    sample = fit.sample
    notes = []
    if dropped := sample.rows_read - sample.size:
        notes.append(
            Note(
                "rows_dropped", f"Left out {dropped:,} of {counted(sample.rows_read, 'row')}: {sample.describe_gaps()}."
            )
        )
    if not fit.tss:
        notes.append(
            Note("constant_response", "The response does not vary, so there is nothing to explain: no R² and no tests.")
        )
    if not fit.df_residual:
        message = (
            "The model has as many coefficients as rows. "
            "Nothing is left to estimate σ, so there are no errors or tests."
        )
        notes.append(Note("no_residual_df", message))
    elif fit.tss and not fit.rss:
        message = (
            "The model fits every row exactly. "
            "σ and the standard errors are 0, so there are no tests and no likelihood."
        )
        notes.append(Note("perfect_fit", message))
    return notes
