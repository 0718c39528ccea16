"""The analysis of variance table, for any formula."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from lse_cli.analyses.coefficients import covariance_caption
from lse_cli.core import hypothesis
from lse_cli.core.functions import Functions, Linear
from lse_cli.core.hypothesis import Hypothesis
from lse_cli.errors import ModelError, UsageError, listing
from lse_cli.exact.rational import ONE, double
from lse_cli.model.fitted import Fitted
from lse_cli.model.general import Model
from lse_cli.model.inference import FTest
from lse_cli.report import Note, Table, Value


def anova_table(fit: Fitted, terms: Sequence[tuple[str, Fraction, FTest]], caption: str = "") -> Table:
    """From each term's name, sum of squares and test."""
    rows: list[Sequence[Value]] = []
    for name, sum_sq, test in terms:
        eta = omega = None
        if test.df and fit.variance is not None and sum_sq + fit.rss:
            eta = double(sum_sq / (sum_sq + fit.rss))
            omega = max(
                0.0, double((sum_sq - test.df * fit.variance) / (sum_sq + (fit.sample.size - test.df) * fit.variance))
            )
        mean_sq = double(sum_sq / test.df) if test.df else None
        rows.append((name, test.df, double(sum_sq), mean_sq, test.statistic, test.p_value, eta, omega))
    rows.append(
        (
            "Residuals",
            fit.df_residual,
            double(fit.rss),
            None if fit.variance is None else double(fit.variance),
            *[None] * 4,
        )
    )
    rows.append(("Total", fit.sample.size - fit.is_centred, double(fit.tss), *[None] * 5))
    notes = [note for _, _, test in terms for note in test.notes]
    if empty := [name for name, _, test in terms if not test.df]:
        notes.append(Note("nothing_to_test", f"Other terms leave nothing of {listing(empty)} to test."))
    return Table.of_rows("anova", rows, notes, caption)


def anova(model: Model) -> Table:
    if model.is_restricted:
        raise UsageError("an anova table has no meaning under a --constraint that restricts the model. Use --test.")
    model = model.unconstrained
    kind = model.sample.recipe.request.anova_type
    if kind == 3 and model.has_empty_cells:
        raise ModelError(
            "type 3 sums of squares have no single meaning when a cell is empty. Use --type 2 or --type 1."
        )
    tested = zip(model.design.terms, _hypotheses(model, kind))
    terms = [(term.name, found.sum_sq, model.inference.f_test(found)) for term, found in tested]
    return anova_table(model, terms, ", ".join(filter(None, [f"type {kind}", covariance_caption(model)])))


def _hypotheses(model: Model, kind: int) -> Iterator[Hypothesis]:
    """Each term after those before it (1), after those that do not contain it (2), or after all, sum-coded (3)."""
    fit, terms, recipe = model.fit, model.design.terms, model.sample.recipe
    sum_coded = None
    for index, term in enumerate(terms):
        higher = {column for other in terms if term.variables < other.variables for column in other.columns}
        others = [column for column in range(model.constant) if column not in term.columns]
        each_column = [Linear({column: ONE}) for column in term.columns]
        if kind == 1 or term is terms[-1]:
            yield hypothesis.sequential(fit, term.columns)
        elif kind == 2 and higher:
            yield hypothesis.added(fit, [column for column in others if column not in higher], term.columns)
        elif higher and recipe.request.coding != "sum" and model.sample.factors:
            if sum_coded is None:
                design = model.coder.design(recipe.formula, "sum")
                sum_coded = design, *model.extended(design, recipe.formula)
            design, wider, columns, response = sum_coded
            rest = [column for at, column in enumerate(columns) if at not in design.terms[index].columns]
            yield hypothesis.beyond(wider, rest, response)
        elif any(Functions(fit, each_column).leans()):
            yield hypothesis.beyond(fit, others, fit.response)
        else:
            yield hypothesis.all_zero(fit, each_column)
