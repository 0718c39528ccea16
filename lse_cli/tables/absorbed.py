"""The absorbed factors, and the clusters."""

from lse_cli.formula.terms import Crossed
from lse_cli.model.standard_errors import Clustered
from lse_cli.report import Note
from lse_cli.tables.declaration import GENERAL, Analysis, Content, Kind, of_rows, table


def _clusters(analysis: Analysis) -> tuple[Crossed, ...]:
    kind = analysis.questions.covariance
    return kind.factors if isinstance(kind, Clustered) else ()


@table(
    "absorbed",
    "Absorbed effects",
    "factor levels df nested",
    keys="factor",
    of=(Kind.REGRESSION,),
    applies=lambda analysis: bool(analysis.linear.absorbed),
    with_absorbed=True,
    has_fixed_rows=True,
)
def absorbed(analysis: Analysis) -> Content:
    if not (effects := analysis.linear.absorbed):
        return of_rows([])
    costs, nested = effects.costs(range(len(effects.factors))), effects.are_nested(analysis.model, _clusters(analysis))
    message = (
        "With three absorbed factors or more, their df is an upper bound, so the errors may be a little too large."
    )
    return of_rows(
        ((factor.name, factor.levels, df, is_nested) for factor, df, is_nested in zip(effects.factors, costs, nested)),
        [Note("absorbed_df", message)] if len(effects.factors) > 2 else [],
    )


@table(
    "clusters",
    "Clusters",
    "factor levels",
    keys="factor",
    of=GENERAL,
    needs_rows=True,
    applies=lambda analysis: bool(_clusters(analysis)),
    with_absorbed=True,
    has_fixed_rows=True,
)
def clusters(analysis: Analysis) -> Content:
    from lse_cli.model.meat import cluster_count

    return of_rows((":".join(factor), analysis.model.once(cluster_count, factor)) for factor in _clusters(analysis))
