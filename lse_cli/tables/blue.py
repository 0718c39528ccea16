"""The tables of a check of the Gauss-Markov conditions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lse_cli.errors import listing
from lse_cli.formula.tree import quoted
from lse_cli.report import Note, Value, values_of
from lse_cli.tables.declaration import Analysis, Content, Kind, of_rows, table

if TYPE_CHECKING:
    from lse_cli.model.blue.diagnosis import Diagnosis
    from lse_cli.model.blue.rivals import EstimatorComparison

_OF = (Kind.GAUSS_MARKOV,)
_LOW_POWER_ROWS = 50
_SAME_VARIANCE = 1e-9


def diagnosis(analysis: Analysis) -> Diagnosis:
    from lse_cli.model.blue.diagnosis import diagnose

    return analysis.linear.once(diagnose, analysis.questions.blue)


def comparison(analysis: Analysis) -> EstimatorComparison:
    from lse_cli.model.blue.rivals import EstimatorComparison

    return analysis.linear.once(EstimatorComparison, analysis.questions.blue)


@table(
    "conditions",
    "Conditions",
    "condition status test statistic p_value effect advice",
    keys="condition",
    of=_OF,
    needs_rows=True,
    has_fixed_rows=True,
)
def conditions(analysis: Analysis) -> Content:
    found = diagnosis(analysis)
    rows: list[Sequence[Value]] = []
    for name, condition in found.conditions.items():
        tested: Sequence[Value] = ["null space of X" if name == "full_rank" else None, None, None]
        if finding := condition.finding:
            tested = finding.test, None if math.isnan(finding.statistic) else finding.statistic, finding.p_value
        rows.append((name, condition.status.value, *tested, condition.effect, found.advice.get(name)))
    return of_rows(rows, list(_cautions(analysis)), "p-values corrected within each condition, but not across them")


def _cautions(analysis: Analysis) -> Iterator[Note]:
    from lse_cli.model.blue.numbered import numbered_levels

    if names := numbered_levels(analysis.linear):
        has = "has only a few whole values, and is fitted as a slope"
        if len(names) > 1:
            has = "have only a few whole values, and are fitted as slopes"
        remedy = f"If they number groups, write factor({quoted(names[0])})"
        yield Note("numbered_levels", f"{listing(names, 4)} {has}. {remedy}{' and so on' * (len(names) > 1)}.")
    if analysis.model.df_residual < _LOW_POWER_ROWS:
        yield Note("low_power", "With so few rows, these tests miss all but gross violations. Look at --plot too.")


def _outlying_rows(analysis: Analysis) -> Sequence[Sequence[Value]]:
    rows = diagnosis(analysis).of_residuals.rows
    return rows.listed if rows else []


@table(
    "outliers",
    "Rows to look at",
    "row student_residual p_value leverage cooks_distance",
    keys="row",
    of=_OF,
    needs_rows=True,
    applies=lambda analysis: bool(_outlying_rows(analysis)),
)
def outliers(analysis: Analysis) -> Content:
    return of_rows(_outlying_rows(analysis), caption="Bonferroni's p-values")


@table("box_cox", "Box-Cox power of the response", "lambda conf_low conf_high", of=_OF, needs_rows=True)
def box_cox(analysis: Analysis) -> Content:
    from lse_cli.model.blue.box_cox import NoBoxCoxError, box_cox

    try:
        profile = box_cox(analysis.linear, analysis.questions.level)
    except NoBoxCoxError as cause:
        return of_rows([[None] * 3], [Note("no_box_cox", f"There is no Box-Cox power: {cause}.")])
    note = Note("no_box_cox", "An end of the Box-Cox interval lies beyond ±5, and is left empty.")
    return of_rows([(profile.power, profile.low, profile.high)], [note] if None in (profile.low, profile.high) else [])


@table("rivals", "Rivals", "rival term unbiased variance_ratio", keys="rival term", of=_OF, needs_rows=True)
def rivals(analysis: Analysis) -> Content:
    from lse_cli.model.blue.conditions import Fault
    from lse_cli.model.blue.rivals import GLS

    compared = comparison(analysis)
    rows: list[Sequence[Value]] = []
    notes = []
    for rival in compared.estimators[1:]:
        names, ratios = [compared.terms[term] for term in rival.terms], compared.variance_ratios(rival)
        rows += zip([rival.name] * len(names), names, rival.is_unbiased.tolist(), values_of(ratios))
        if lost := [name for name, is_defined in zip(names, rival.is_defined) if not is_defined]:
            notes.append(
                Note("rival_undefined", f"The rows that {rival.name} uses cannot estimate {listing(lost, 4)}.")
            )
        elif not rival.is_unbiased.all():
            biased = (
                f"{name} by {bias:+.4g}"
                for name, bias, is_so in zip(names, compared.biases(rival), rival.is_unbiased)
                if not is_so
            )
            message = (
                f"The rival in the file is biased (AX ≠ I): at the fitted coefficients it misses {listing(biased)}. "
                "The theorem does not speak of biased estimators."
            )
            notes.append(Note("biased_rival", message))
        elif rival.name == GLS and names and ratios.min() < 1 - _SAME_VARIANCE:
            message = (
                "Under this --variance least squares is not the best: "
                f"gls has {1 - ratios.min():.1%} less variance for "
                f"{names[ratios.argmin()]}. Fit it with --weights set to 1 over the variance."
            )
            notes.append(Note("not_best", message))
    faults = diagnosis(analysis).of_residuals.contradicted
    if analysis.questions.blue and analysis.questions.blue.variance:  # the ratios are then under that variance
        faults = [fault for fault in faults if fault is not Fault.UNEQUAL_VARIANCE]
    if not faults:
        return of_rows(rows, notes, "variance over that of least squares")
    message = (
        f"The rivals' ratios assume the conditions, and the data show {listing(map(str, faults))}: "
        "a rival may in truth do better."
    )
    return of_rows(rows, [*notes, Note("ratios_do_not_apply", message)], "not true here: only if the conditions held")


@table("identities", "Identities", "identity error", keys="identity", of=_OF, needs_rows=True)
def identities(analysis: Analysis) -> Content:
    from lse_cli.model.blue.theorem import identities

    errors, rival = identities(comparison(analysis))
    return of_rows(errors.items(), caption=f"relative errors; the rival is {rival}")


@table(
    "simulation",
    "Simulation",
    "estimator term true_value mean variance theory_variance",
    keys="estimator term",
    of=_OF,
    needs_rows=True,
    asked_by=("simulate",),
    needs_option=True,
)
def simulation(analysis: Analysis) -> Content:
    from lse_cli.model.blue.theorem import simulation

    options = analysis.questions.blue
    assert options
    results = simulation(comparison(analysis), options.draws, options.seed, options.errors)
    return of_rows(results, caption=f"{options.draws:,} draws, {options.errors} errors, seed {options.seed}")
