"""A job matched with the columns of a source: what to fit, and what to ask of it."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lse_cli.api.advice import command_line
from lse_cli.api.commands import ANOVA1, ANOVA2, BLUE_CHECK, Job
from lse_cli.api.options import flag, name_and_list, require
from lse_cli.api.slips import find_column
from lse_cli.data.source import Source
from lse_cli.data.stack import VALUE, Stack, StackedSource
from lse_cli.design.spec import ModelSpec
from lse_cli.errors import InputError, UsageError, listing
from lse_cli.formula.terms import Crossed, Formula
from lse_cli.formula.tree import Name, names_in, quoted, renamed, show
from lse_cli.model.back_transform import BackTransform
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.standard_errors import HC0, HC1, HC2, HC3, Classical, Clustered, CovarianceKind, NeweyWest
from lse_cli.tables.declaration import Questions

WIDE_FACTOR = "group"  # with one group to a column, the table is restated as this and `value`
_BY_NAME: dict[str, CovarianceKind] = {"classical": Classical(), "hc0": HC0(), "hc1": HC1(), "hc2": HC2(), "hc3": HC3()}


class Resolved(NamedTuple):
    source: Source
    spec: ModelSpec
    questions: Questions
    by: Crossed
    wide_columns: tuple[str, ...]


def _crossed(find: Callable[[str], str], text: str) -> Crossed:
    """One column, or several joined by : or ^, as after the bar."""
    names = re.split("[:^]", text)
    if len(names) > 1:
        with suppress(InputError):
            return (find(text),)
    return tuple(dict.fromkeys(find(name.strip().strip("`")) for name in names))


def _stacked(source: Source, factor: str, typed: list[str]) -> Source:
    columns = tuple(map(source.find_column, typed))
    require(len(set(columns)) == len(columns) > 1, "--stack needs two different columns or more, each named once.")
    others = {name.casefold() for name in source.columns if name not in columns}
    if factor.casefold() in {VALUE, *others, *map(str.casefold, columns)}:
        raise InputError(
            f"--stack: the name '{factor}' is taken. Choose another, as in --stack {factor}2={','.join(typed)}."
        )
    return StackedSource(source, Stack(factor, columns))


def _level_orders(source: Source, texts: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    orders: dict[str, tuple[str, ...]] = {}
    for text in texts:
        typed, levels = name_and_list("--levels", text, "tension=L,M,H")
        column = source.find_column(re.sub(r"^factor\(`?(.*?)`?\)$", r"\1", typed))
        require(orders.setdefault(column, levels) == levels, f"--levels gives {column} two orders.")
    return orders


def _check_shape(job: Job, formula: Formula) -> None:
    """anova1 and anova2 take only a few shapes of formula; say which command takes this one."""
    command, variables = job.command, formula.variables
    names = [show(variable, quoted) for variable in variables]
    if not formula.response:
        is_wide = len(names) > 1 and all(len(term) == 1 and isinstance(term[0], Name) for term in formula.terms)
        require(is_wide, "with one group per column, name two columns or more, as in '~ a + b + c' or '~ .'.")
        return
    left = show(formula.response, quoted)
    if formula.computed_variables or formula.offsets or not formula.has_intercept or len(names) not in (1, 2):
        shape = "one factor, as in 'y ~ g'" if command is ANOVA1 else "two factors, as in 'y ~ a * b'"
        raise UsageError(f"{command.name} takes {shape}. For any other model use lse anova.")
    if len(names_in(*variables)) < len(names):
        raise UsageError(f"{listing(names)} are the same factor. Use lse anova1 '{left} ~ {names[0]}'.")
    if command is ANOVA1:
        require(len(names) == 1, f"anova1 takes one factor. For two use lse anova2 '{left} ~ {' * '.join(names)}'.")
    else:
        require(len(names) == 2, f"anova2 takes two factors. For one use lse anova1 '{left} ~ {names[0]}'.")
        require(
            len(formula.terms) > 1, f"anova2 needs a main effect: write '{left} ~ {' * '.join(names)}', or use + or /."
        )


def _check_formula(job: Job, formula: Formula, smaller: list[Formula]) -> None:
    require(
        all(each.response in (None, formula.response) for each in smaller),
        "--against needs a formula with the same response.",
    )
    has_something = formula.terms or formula.has_intercept or formula.absorbed
    require(has_something, "the formula has no terms and no intercept. For the mean alone, write 'y ~ 1'.")
    if job.command in (ANOVA1, ANOVA2):
        _check_shape(job, formula)
    if formula.error_terms:
        require(formula.has_intercept, "Error() needs the intercept. Take out the 0 or the - 1.")
        covariates = names_in(*formula.computed_variables)
        for name in (name for term in formula.error_terms for name in term if name in covariates):
            raise UsageError(
                f"{name} is a covariate, and Error() takes only factors. Take it out of Error(), or write it bare."
            )
    if len(formula.absorbed) > 1:
        require(
            job.se not in ("hc2", "hc3"),
            f"--se {job.se} needs leverages, which take only one absorbed factor. Use hc1.",
        )
        require(not job.options.scheduler, "--scheduler absorbs only one factor.")
    if job.options.back_transform and formula.response:
        BackTransform.of(formula.response)


def resolve(job: Job, source: Source, paths: list[str] | None) -> Resolved:
    options = job.options
    source = _stacked(source, *job.stack) if job.stack else source
    find = partial(find_column, job, source)
    by = _crossed(find, options.by) if options.by else ()
    clusters = tuple(dict.fromkeys(_crossed(find, text) for text in options.cluster))
    cluster_columns = tuple(dict.fromkeys(name for factor in clusters for name in factor))
    time = find(options.order) if options.order else None
    expressions = {name: renamed(node, find) for name, node in job.expressions.items()}
    taken = {*by, *cluster_columns, time, *names_in(expressions.get("weights"))}
    dot_columns = [name for name in source.columns if name not in taken]
    formula, *smaller = (typed.resolve(find, dot_columns) for typed in (job.formula, *job.against))
    _check_formula(job, formula, smaller)
    where = tuple(renamed(node, find) for node in job.where)

    wide_columns: tuple[str, ...] = ()
    if not formula.response:
        wide_columns = tuple(names_in(*formula.variables))
        source = StackedSource(source, Stack(WIDE_FACTOR, wide_columns, is_ragged=True))
        formula = Formula(Name(VALUE), ((Name(WIDE_FACTOR),),), (), has_intercept=True)
    is_few_factors = job.command in (ANOVA1, ANOVA2)
    spec = ModelSpec(
        formula,
        weights=expressions.get("weights"),
        where=where,
        bare_columns_are_factors=job.command.takes_factors,
        level_orders=_level_orders(source, options.levels),
        merges_labels=options.reading.merges_labels,
        cluster_columns=cluster_columns,
        time_column=time,
        positive=tuple((flag(name), node) for name, node in expressions.items() if name != "weights"),
        smaller=tuple(smaller),
        with_products=job.command is not ANOVA1,
        with_cells=is_few_factors or (options.compare == "games-howell" and _is_saturated(formula)),
        with_column_means=not is_few_factors and _needs_means(job),
        is_nested=job.command is ANOVA2 and [*map(len, formula.terms)] == [1, 2],
    )
    for name in by:
        message = f"--by {name} leaves one value of {name} in each analysis, so it cannot be in the model too."
        require(name not in (*spec.selection.used.names, *wide_columns), message)

    covariance = _BY_NAME.get(job.se) or (
        Clustered(clusters) if job.se == "cluster" else NeweyWest(time or "", options.lags)
    )
    questions = Questions(
        level=options.level,
        covariance=covariance,
        ss_type=options.type or 2,
        estimates=options.estimate,
        tests=options.test,
        against=[(typed.text, resolved) for typed, resolved in zip(job.against, smaller)],
        means=options.means,
        at=options.at,
        compare=options.compare,
        references=options.reference,
        back_transform=options.back_transform,
    )
    if job.command is BLUE_CHECK:
        blue = BlueOptions(
            job.formula,
            partial(command_line, job, paths),
            covariance,
            clusters,
            time,
            has_references=bool(options.reference),
            estimates=options.estimate,
            variance=expressions.get("variance"),
            rival_weights=expressions.get("rival_weights"),
            rival=options.rival,
            draws=options.simulate or 0,
            seed=options.seed or 0,
            errors=options.errors or "normal",
        )
        questions = replace(questions, blue=blue)
    return Resolved(source, spec, questions, by, wide_columns)


def _is_saturated(formula: Formula) -> bool:
    return bool(formula.terms) and len(formula.terms[-1]) == len(formula.variables)


def _needs_means(job: Job) -> bool:
    return bool(job.options.plot) or any(spec.needs_means for spec in job.tables)
