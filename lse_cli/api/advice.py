"""Advice that names a command or rewrites a formula, and the checks that end in such advice."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from fractions import Fraction

from lse_cli.api.commands import ANOVA1, ANOVA2, FIT, Job
from lse_cli.api.options import flag
from lse_cli.data.labels import find_level
from lse_cli.data.stack import MixedStackError
from lse_cli.design.coding import OneLevelError
from lse_cli.design.naming import no_such_factor
from lse_cli.design.plan import TooWideError
from lse_cli.design.spec import ModelSpec
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import InputError, ModelError, listing, suggestion
from lse_cli.formula.parser import NUMBER
from lse_cli.formula.terms import Formula, right_side_text
from lse_cli.formula.tree import Name, names_in, quoted, show
from lse_cli.model.blue.options import Remedy
from lse_cli.model.cells import Cells
from lse_cli.model.linear import LinearModel
from lse_cli.model.standard_errors import Clustered, CovarianceKind
from lse_cli.report import Note

_MANY_DUMMIES = 200  # from here on, a bar is much quicker
_MOST_TERMS_SPELT_OUT = 30
_LONG_RUN = 6  # of consecutive numbers. Shorter ones could be measurements, unless they start at 0 or 1
_DEFINE_THE_MODEL = ("where", "stack", "levels", "coding", "reference", "constraint", "weights", "by")


def command_line(job: Job, paths: list[str] | None, remedy: Remedy) -> str:
    """The job again with a remedy applied, ready to paste."""
    options = job.options
    given = {name: getattr(options, name) for name in _DEFINE_THE_MODEL}
    for field in fields(options.reading):
        value = getattr(options.reading, field.name)
        given[field.name] = None if value == field.default else value
    se = remedy.se or options.se
    is_fit = remedy.se is not None
    given |= {"se": se, "cluster": options.cluster if se == "cluster" or not is_fit else ()}
    given |= {"order": options.order if se == "hac" or not is_fit else None, "lags": None if is_fit else options.lags}
    words = _input_words(paths)
    for name, value in given.items():
        words += _option_words(name, value)
    command = FIT.name if is_fit else job.command.name
    return shlex.join(["lse", command, remedy.formula or job.formula.text.strip(), *words, *remedy.options])


def _input_words(paths: list[str] | None) -> list[str]:
    if paths is None:
        return ["DATA"]
    return [] if paths == ["-"] else [os.fsencode(path).decode(errors="replace") for path in paths]


def _option_words(name: str, value: object) -> list[str]:
    if isinstance(value, tuple):
        return [word for each in value for word in _option_words(name, each)]
    if value is None:
        return []
    return [flag(name)] if value is True else [flag(name), str(value)]


def _without(job: Job, formula: Formula, column: str) -> str:
    variable = next((each for each in formula.variables if names_in(each) == [column]), Name(column))
    if job.formula.absorbed:
        return _spelt_out(formula, column, formula.absorbed)
    return f"{job.formula.text.strip()} - {show(variable, quoted)}"


def _spelt_out(formula: Formula, without: str, absorbed: Sequence[tuple[str, ...]]) -> str:
    assert formula.response
    terms = tuple(term for term in formula.terms if len(term) > 1 or names_in(*term) != [without])
    right = right_side_text(replace(formula, terms=terms, has_intercept=True))
    bar = " + ".join(":".join(map(quoted, factor)) for factor in absorbed)
    return f"{show(formula.response, quoted)} ~ {right} | {bar}"


def _with_bar(job: Job, formula: Formula, column: str) -> str | None:
    """The formula with a factor absorbed, if that factor is a term by itself and in no other."""
    uses = [term for term in formula.terms if column in names_in(*term)]
    if not formula.response or len(uses) != 1 or len(uses[0]) != 1:
        return None
    if len(formula.terms) > _MOST_TERMS_SPELT_OUT and not formula.absorbed:
        return f"{_without(job, formula, column)} | {quoted(column)}"
    return _spelt_out(formula, column, [*formula.absorbed, (column,)])


@contextmanager
def with_advice(job: Job, spec: ModelSpec, wide_columns: Sequence[str]) -> Iterator[None]:
    """Add to the engine's errors what to type instead."""
    formula = spec.formula
    try:
        yield
    except TooWideError as error:
        raise InputError(f"{error} {_for_too_wide(job, formula, error.column)}") from None
    except OneLevelError as error:
        response = show(spec.response, quoted)
        others = "".join(show(variable, quoted) for variable in formula.variables if show(variable) != error.label)
        advice = {
            ANOVA1.name: f"For the mean alone use lse fit '{response} ~ 1'.",
            ANOVA2.name: f"Use lse anova1 '{response} ~ {others}'.",
        }
        raise ModelError(f"{error} {advice.get(job.command.name, 'Take it out of the formula.')}") from None
    except MixedStackError as error:
        if not wide_columns:
            raise
        dates = listing(error.dates)
        raise ModelError(f"{dates} holds dates, and so is no group. {_leave_out_groups(job, error.dates)}") from None


def _for_too_wide(job: Job, formula: Formula, column: str | None) -> str:
    if not column:
        return "Use fewer terms or levels."
    with_bar = _with_bar(job, formula, column)
    if job.command.takes_factors:
        absorb = f" To allow for it without reporting it, use lse fit {shlex.quote(with_bar)}." if with_bar else ""
        return f"If it is a measurement, write center({quoted(column)}) in lse anova.{absorb}"
    if with_bar and job.command is FIT:
        return f"Absorb it: {shlex.quote(with_bar)}. Or leave it out: {shlex.quote(_without(job, formula, column))}."
    return f"Use fewer terms or levels, or leave it out: {shlex.quote(_without(job, formula, column))}."


def _leave_out_groups(job: Job, columns: Sequence[str]) -> str:
    return f"Leave it out: {shlex.quote(' - '.join([job.formula.text.strip(), *map(quoted, columns)]))}."


def check_factors(job: Job, stats: SufficientStats, wide_columns: Sequence[str], by: Sequence[str]) -> None:
    """Stop where a column was taken for groups that surely are none."""
    _check_level_orders(stats, by)
    if wide_columns:
        if job.formula.has_dot and (key := _row_counter(stats)):
            raise ModelError(f"column '{key}' counts the rows, and so is no group. {_leave_out_groups(job, [key])}")
        return
    typed = {name.casefold().strip() for name in job.formula.names}
    for name in stats.plan.factors:
        counts = stats.levels[name].counts
        if len(counts) == stats.size > 2 and job.formula.has_dot and name.casefold().strip() not in typed:
            advice = f"Leave it out: {shlex.quote(_without(job, stats.spec.formula, name))}."
            raise ModelError(f"column '{name}' has another label in every row, like an ID. {advice}")
        is_bare = job.command.takes_factors and Name(name) in stats.spec.formula.variables
        alone = int((counts == 1).sum())
        if (
            is_bare
            and 2 * alone > len(counts)
            and all(NUMBER.fullmatch(n.lstrip("-")) for n in stats.factors[name].levels)
        ):
            raise ModelError(
                f"{name} looks like a measurement: {alone:,} of its {len(counts):,} values occur only once.",
                f"Write center({quoted(name)}) in lse anova for a covariate, or factor({quoted(name)}) for groups.",
            )


def _check_level_orders(stats: SufficientStats, by: Sequence[str]) -> None:
    has_every_row = stats.counts.in_data == stats.size and not (stats.counts.filtered or by)
    for column, given in stats.spec.level_orders.items():
        if column in by:
            continue
        if column not in stats.plan.factors:
            raise no_such_factor(stats.plan, "--levels", column)
        levels = stats.factors[column].levels
        if has_every_row and (unknown := next((typed for typed in given if find_level(typed, levels) is None), None)):
            raise ModelError(f"--levels: {column} has no level '{unknown}'. {suggestion(unknown, levels, 'levels')}")


def _row_counter(stats: SufficientStats) -> str | None:
    """A group of n whole numbers that has the mean and the variance of a run of n, such as 1 to n."""
    cells, [factor] = Cells(stats), stats.factors.values()
    for level, n, total, spread in zip(factor.levels, cells.counts.tolist(), cells.sums, cells.spreads):
        first = total * cells.unit / n - Fraction(n - 1, 2)
        is_run = n > 2 and first.denominator == 1 and spread * cells.unit**2 == Fraction(n * n * (n * n - 1), 12)
        if is_run and n == cells.counts.max() and (n >= _LONG_RUN or first in (0, 1)):
            return level
    return None


def advice_notes(job: Job, model: LinearModel, covariance: CovarianceKind) -> list[Note]:
    formula = model.design.formula
    if model.stats.spec.is_nested:
        outer, inner = (quoted(name) for name in model.stats.plan.factors)
        message = (
            f"The levels of {inner} are taken as fixed, so {outer} is tested against single rows. If they are sampled "
            f"units, such as subjects or plots, use lse anova '{show(model.stats.spec.response, quoted)} ~ {outer} + "
            f"Error({outer}:{inner})'."
        )
        return [Note("fixed_nesting", message)]
    if job.command is not FIT:
        return []
    stats = model.stats_as_read
    for column, factor in stats.factors.items():
        if not (with_bar := _with_bar(job, formula, column)):
            continue
        if isinstance(covariance, Clustered) and not model.absorbed and _is_within_clusters(model, column, covariance):
            message = (
                f"Each level of {column} lies in one cluster, so the errors of its effects mean little, and counting "
                f"them widens the others. Absorb it: {shlex.quote(with_bar)}."
            )
            return [Note("absorb", message)]
        if len(factor.levels) >= _MANY_DUMMIES:
            message = (
                f"If the {len(factor.levels):,} effects of {column} are not wanted, "
                f"this is quicker: {shlex.quote(with_bar)}."
            )
            return [Note("absorb", message)]
    return []


def _is_within_clusters(model: LinearModel, column: str, covariance: Clustered) -> bool:
    from lse_cli.model.absorb.factors import AbsorbedFactor, is_nested_in

    factor = AbsorbedFactor.of(model.stats, (column,))
    return any(all(is_nested_in(model, factor, name) for name in cluster) for cluster in covariance.factors)
