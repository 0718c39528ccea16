"""The coefficients, their covariances, and what they mean when X is singular."""

from collections.abc import Iterator

from lse_cli.report import Column, Note
from lse_cli.tables.declaration import GENERAL, INFERENCE, Analysis, Content, Kind, of_columns, of_rows, table
from lse_cli.tables.inference import covariance_caption, error_notes, inference_columns


@table(
    "coefficients",
    "Coefficients",
    f"term {INFERENCE} estimand",
    keys="term",
    of=(*GENERAL, Kind.TWO_WAY),
    with_absorbed=True,
    with_strata=True,
    has_fixed_rows=True,
)
def coefficients(analysis: Analysis) -> Content:
    from lse_cli.model.aliasing import estimands

    model = analysis.linear
    estimates = model.coefficients(analysis.questions.covariance)
    columns = [model.names, *inference_columns(estimates, analysis.questions.level), estimands(model)]
    return of_columns(columns, error_notes(analysis, estimates), covariance_caption(analysis))


def _is_singular(analysis: Analysis) -> bool:
    return bool(analysis.linear.solution.span.dependent) and not analysis.linear.absorbed


@table("aliases", "Dependent columns", "term equals", keys="term", of=GENERAL, applies=_is_singular, with_absorbed=True)
def aliases(analysis: Analysis) -> Content:
    from lse_cli.model.aliasing import aliases

    caption = "apart from the absorbed effects" if analysis.linear.absorbed else ""
    return of_rows(((alias.name, alias.equals) for alias in analysis.linear.once(aliases)), caption=caption)


@table(
    "covariance",
    "Covariance",
    "term other covariance correlation",
    keys="term other",
    of=GENERAL,
    with_absorbed=True,
    is_long=True,
)
def covariance(analysis: Analysis) -> Content:
    model = analysis.linear
    covariances, correlations = model.coefficient_covariances(analysis.questions.covariance)

    def chunks() -> Iterator[list[Column]]:
        for name, covariance_row, correlation_row in zip(model.names, covariances, correlations):
            yield [[name] * len(model.names), model.names, covariance_row, correlation_row]

    notes = error_notes(analysis, model.coefficients(analysis.questions.covariance))
    return Content(chunks, notes, covariance_caption(analysis))


@table("vif", "Variance inflation", "term df vif", keys="term", of=GENERAL)
def vif(analysis: Analysis) -> Content:
    from lse_cli.model.moments import variance_inflation

    model = analysis.linear.unconstrained
    rows = [(term.name, len(term.columns), variance_inflation(model, term)) for term in model.design.terms]
    note = Note("undefined_vif", "A term that depends exactly on others, or on the constant, has no finite VIF.")
    return of_rows(rows, [note] if any(inflation is None for _, _, inflation in rows) else [])


@table("moments", "Moments", "term mean sxx sxy syy r", keys="term", of=GENERAL)
def moments(analysis: Analysis) -> Content:
    from lse_cli.model.moments import moments

    return of_rows(moments(analysis.linear.unconstrained))


@table("cross_products", "Cross-products", "term other value", keys="term other", of=(Kind.REGRESSION,), is_long=True)
def cross_products(analysis: Analysis) -> Content:
    from lse_cli.formula.tree import show
    from lse_cli.model.moments import cross_products

    model = analysis.linear.unconstrained
    formula = model.design.formula
    response = " - ".join([show(model.stats.spec.response), *(f"offset({show(node)})" for node in formula.offsets)])
    names, products = [*(column.name for column in model.design.columns), response], cross_products(model)
    chunks: list[list[Column]] = [[[name] * len(names), names, row] for name, row in zip(names, products)]
    return Content(lambda: chunks, caption="X'WX and X'Wy" if model.stats.spec.weights else "X'X and X'y")
