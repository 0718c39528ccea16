"""The analysis of variance, in one stratum or in several."""

from __future__ import annotations

from collections.abc import Sequence

from lse_cli.errors import listing
from lse_cli.report import Note, Value
from lse_cli.tables.declaration import FITS, Analysis, Content, Kind, of_rows, table
from lse_cli.tables.inference import covariance_caption, test_notes


@table(
    "anova",
    "Analysis of variance",
    "term df sum_sq mean_sq statistic p_value partial_eta_squared partial_omega_squared",
    keys="term",
    of=FITS,
    asked_by=("type",),
    has_fixed_rows=True,
)
def anova(analysis: Analysis) -> Content:
    from lse_cli.exact.rational import double
    from lse_cli.model.anova import TermTest, term_tests

    model, ss_type = analysis.model, analysis.questions.ss_type
    if analysis.kind is Kind.ONE_WAY:
        groups = analysis.one_way
        terms, caption = [TermTest(groups.label, groups.between, groups.overall_test())], ""
    else:
        terms = term_tests(analysis.linear, ss_type, analysis.questions.covariance)
        caption = ", ".join(filter(None, [f"type {ss_type}", covariance_caption(analysis)]))
    rows: list[Sequence[Value]] = []
    for term in terms:
        effect_sizes = term.partial_eta_squared(model), term.partial_omega_squared(model)
        test = term.test
        rows.append(
            (term.name, test.df, double(term.sum_sq), term.mean_sq, test.statistic, test.p_value, *effect_sizes)
        )
    variance = None if model.variance is None else double(model.variance)
    rows.append(("Residuals", model.df_residual, double(model.rss), variance, *[None] * 4))
    rows.append(("Total", model.df_total, double(model.tss), *[None] * 5))
    notes = test_notes(term.test for term in terms)
    if empty := [term.name for term in terms if not term.test.df]:
        notes.append(Note("nothing_to_test", f"Other terms leave nothing of {listing(empty)} to test."))
    return of_rows(rows, notes, caption)


@table(
    "strata",
    "Analysis of variance by stratum",
    "stratum term df sum_sq mean_sq statistic p_value epsilon corrected_p_value",
    keys="stratum term",
    of=(Kind.EXPERIMENT,),
    needs_rows=True,
    with_strata=True,
    has_fixed_rows=True,
)
def strata(analysis: Analysis) -> Content:
    from lse_cli.exact.rational import double
    from lse_cli.model.strata import corrected_p_value, greenhouse_geisser, strata

    model, ss_type = analysis.linear, analysis.questions.ss_type
    found = strata(model, ss_type)
    rows: list[Sequence[Value]] = []
    for stratum in found:
        epsilon = greenhouse_geisser(stratum, found) if stratum.terms else None
        for term in stratum.tests(ss_type):
            test = term.test
            tested = test.statistic, test.p_value, epsilon, corrected_p_value(test, epsilon)
            rows.append((stratum.name, term.name, test.df, double(term.sum_sq), term.mean_sq, *tested))
        variance = None if stratum.variance is None else double(stratum.variance)
        rows.append((stratum.name, "Residuals", stratum.df_residual, double(stratum.rss), variance, *[None] * 4))

    counts = (f"{stratum.name} {stratum.units.count if stratum.units else model.n:,}" for stratum in found)
    notes = [Note("units", f"Units in each stratum: {', '.join(counts)}.")]
    if uneven := [stratum.name for stratum in found if stratum.units and not stratum.units.is_equal]:
        message = f"The units of {listing(uneven)} differ in size, so the tests between them are only approximate."
        notes.append(Note("unequal_units", message))
    if untested := [stratum.name for stratum in found if stratum.terms and not stratum.variance]:
        message = f"Nothing is left to estimate the error in {listing(untested)}, so the terms there have no test."
        message += " Nor has any mean a standard error." * (untested[0] == found[0].name)
        notes.append(Note("no_residual_df", message))
    return of_rows(rows, notes, f"type {ss_type}")
