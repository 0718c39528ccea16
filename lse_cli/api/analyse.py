"""From a job and its data to a report."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from lse_cli.api.advice import advice_notes, check_factors, with_advice
from lse_cli.api.cautions import cautions
from lse_cli.api.commands import ANOVA, ANOVA1, BLUE_CHECK, Job
from lse_cli.api.destination import Destination, commit_all, open_destinations
from lse_cli.api.engine import engine, opened, paths_of
from lse_cli.api.options import require
from lse_cli.api.resolve import Resolved, resolve
from lse_cli.api.result import Result
from lse_cli.api.slips import require_quoted_dates
from lse_cli.data.source import Reading
from lse_cli.data.store import RowStore
from lse_cli.design.accumulate import accumulate
from lse_cli.design.naming import find_references
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import ModelError, listing
from lse_cli.executor import Executor, Threads
from lse_cli.formula.tree import show
from lse_cli.model.base import Model
from lse_cli.model.linear import LinearModel
from lse_cli.model.oneway import OneWayModel
from lse_cli.progress import step
from lse_cli.render.formats import plot_format
from lse_cli.render.sheet import Style
from lse_cli.report import Note, Report, Table
from lse_cli.tables.declaration import Analysis, TableSpec
from lse_cli.tables.inference import sandwich_of
from lse_cli.tables.notes import filter_notes, fit_notes
from lse_cli.tables.per_row import stored_table
from lse_cli.version import __version__


def analyse(job: Job, data: Any) -> Result:
    options, paths = job.options, paths_of(data)
    with engine(options), ExitStack() as stack:
        destinations = _destinations(job, paths or [], stack)
        resolved = resolve(job, opened(data, options.reading, job.typed_columns), paths)
        executor: Executor = Threads()
        if options.scheduler:
            from lse_cli.cluster import connected

            require(paths and "-" not in paths, "--scheduler needs files that its workers can open.")
            executor = stack.enter_context(connected(options.scheduler))
        with with_advice(job, resolved.spec, resolved.wide_columns):
            result = _of_groups(job, resolved) if resolved.by else _of_all_rows(job, resolved, executor)
        _write_outputs(job, result, destinations)
    has_own_rows = paths is None and not options.stack and any(spec.schema.is_per_row for spec in job.tables)
    return replace(result, frame=data.copy(deep=False)) if has_own_rows else result


def _destinations(job: Job, paths: list[str], stack: ExitStack) -> dict[str, Destination]:
    """Files are named here only from Python. The command line writes its own."""
    named = {name: path for name in ("plot", "save") if isinstance(path := getattr(job.options, name), str)}
    if "plot" in named:
        plot_format(named["plot"])
    return open_destinations(named, paths, stack)


def _write_outputs(job: Job, result: Result, destinations: dict[str, Destination]) -> None:
    if result.figure and isinstance(job.options.plot, str):
        from lse_cli.render.plot import render

        destinations["plot"].write([render(result.figure, plot_format(job.options.plot))])
    if result.model and "save" in destinations:
        destinations["save"].write([result.model])
    commit_all(destinations.values())


def _needs_rows(job: Job) -> bool:
    options, formula = job.options, job.formula
    by_options = options.save or options.plot or job.se != "classical" or job.command is BLUE_CHECK
    return bool(
        by_options or formula.absorbed or formula.has_error_terms or any(spec.needs_rows for spec in job.tables)
    )


def _fitted(job: Job, stats: SufficientStats) -> Model:
    references = job.options.reference
    if job.command is ANOVA1:
        find_references(stats, references)  # a wrong one is an error whichever tables are asked for
        return OneWayModel.fit(stats)
    if stats.spec.formula.absorbed:
        from lse_cli.model.absorb.within import fit_absorbed

        return fit_absorbed(stats, job.coding, references)
    model = LinearModel.fit(stats, job.coding, references)
    return model.constrained(job.options.constraint) if job.options.constraint else model


def _analysis(
    job: Job, resolved: Resolved, stats: SufficientStats, store: RowStore | None
) -> tuple[Analysis, list[Note]]:
    check_factors(job, stats, resolved.wide_columns, resolved.by)
    model = _fitted(job, stats)
    analysis = Analysis(job.command.kind, model, resolved.questions, store)
    advice = advice_notes(job, model, resolved.questions.covariance) if isinstance(model, LinearModel) else []
    return analysis, [*fit_notes(analysis), *advice, *cautions(job, stats)]


def _applies(job: Job, spec: TableSpec, analysis: Analysis) -> bool:
    return job.options.tables is not None or not spec.applies or spec.applies(analysis)


def _new_store(job: Job) -> RowStore | None:
    return RowStore() if any(spec.schema.is_per_row for spec in job.tables) else None


def _of_all_rows(job: Job, resolved: Resolved, executor: Executor) -> Result:
    store = _new_store(job)
    stats = accumulate(resolved.source, resolved.spec, _needs_rows(job), store, executor)
    assert stats.reading
    require_quoted_dates(resolved.spec, stats.reading.dates)
    step("Computing")
    analysis, notes = _analysis(job, resolved, stats, store)
    tables: list[Table] = []
    for spec in job.tables:
        if _applies(job, spec, analysis):
            table = spec.table(analysis)
            notes += table.notes
            tables.append(stored_table(spec.schema, store) if store and spec.schema.is_per_row else table)
    notes = [*filter_notes(stats.counts), *dict.fromkeys(notes), *reading_notes(stats.reading)]
    report = _report(job, tables, notes, analysis.model.n, _lags_used(job, analysis))
    if job.command is BLUE_CHECK:
        from lse_cli.tables.blue import diagnosis

        report.verdict, report.has_violation = diagnosis(analysis).verdict, diagnosis(analysis).has_violation
    if job.command is ANOVA:
        report.preamble = _what_is_a_factor(stats, with_levels=True)
    result = Result(report, Style(job.options.digits, job.options.level))
    if job.options.save:
        result = replace(result, model=_saved(job, analysis))
    if job.options.plot:
        from lse_cli.plots.figures import figure_of

        result = replace(result, figure=figure_of(analysis, job.formula.text))
    return result


def _of_groups(job: Job, resolved: Resolved) -> Result:
    from lse_cli.api.by_group import GroupOutcome, by_group

    store = _new_store(job)
    preamble: list[str] = []

    def outcome_of(stats: SufficientStats) -> GroupOutcome:
        if job.command is ANOVA:
            preamble[:] = _what_is_a_factor(stats, with_levels=False)  # each group has levels of its own
        analysis, notes = _analysis(job, resolved, stats, store)
        outcome = GroupOutcome(analysis.model.n, notes, lags=_lags_used(job, analysis))
        if job.command is BLUE_CHECK:
            from lse_cli.tables.blue import diagnosis

            outcome.has_violation = diagnosis(analysis).has_violation
        for spec in job.tables:
            try:
                if _applies(job, spec, analysis):
                    outcome.add(spec.table(analysis))
            except ModelError as error:
                outcome.fail(error, [spec])
        analysis.forget()
        return outcome

    def advised(stats: SufficientStats) -> GroupOutcome:
        with with_advice(job, resolved.spec, resolved.wide_columns):
            return outcome_of(stats)

    always = [spec for spec in job.tables if job.options.tables is not None or not spec.applies]
    grouped = by_group(resolved, job.tables, always, _needs_rows(job), store, advised)
    report = _report(job, grouped.tables, [*grouped.notes, *reading_notes(grouped.reading)], grouped.rows, grouped.lags)
    if grouped.with_tied_times:
        report.settings["tied_times"] = grouped.with_tied_times
    report.preamble = preamble
    by = ":".join(resolved.by)
    if job.command is BLUE_CHECK:
        report.has_violation = bool(grouped.violating)
        report.verdict = "No violation was detected in any group that could be fitted."
        if grouped.violating:
            report.verdict = f"A condition is violated for {by} = {listing(grouped.violating)}."
    return Result(report, Style(job.options.digits, job.options.level, by))


def reading_notes(reading: Reading) -> list[Note]:
    dates = Note("dates", f"Dates in {listing(reading.dates)} are taken as days since 1970-01-01.")
    return [*reading.notes, dates] if reading.dates else list(reading.notes)


def _lags_used(job: Job, analysis: Analysis) -> int | None:
    return sandwich.lags if job.se == "hac" and (sandwich := sandwich_of(analysis)) else None


def _report(job: Job, tables: list[Table], notes: list[Note], rows: int, lags: int | None) -> Report:
    options = job.options
    settings = {
        "version": __version__,
        "se": job.se,
        "cluster": list(options.cluster) or None,
        "order": options.order,
        "lags": options.lags if lags is None else lags,
        "weights": options.weights,
        "where": list(options.where) or None,
        "level": options.level,
    } | ({"by": options.by} if options.by else {})
    return Report(job.command.name, job.formula.text, tables, notes, rows, settings=settings)


def _what_is_a_factor(stats: SufficientStats, with_levels: bool) -> list[str]:
    plan = stats.plan
    factors = [name + f" ({len(factor.levels):,} levels)" * with_levels for name, factor in stats.factors.items()]
    covariates = [show(variable) for variable in stats.spec.formula.variables if not plan.factor_of(variable)]
    lists = {"Factor": factors, "Covariate": covariates}
    return ["   ".join(f"{kind}{'s' * (len(names) > 1)}: {', '.join(names)}" for kind, names in lists.items() if names)]


def _saved(job: Job, analysis: Analysis) -> str:
    from lse_cli.model.predictor import Predictor
    from lse_cli.model.saved import dumps

    model = analysis.linear
    predictor = Predictor.of(model, analysis.vcov, job.formula.text, job.options.reading)
    return dumps(predictor, dict(zip(model.names, model.coef.tolist())))
