"""The commands that take a formula: which tables each shows, and which combinations of options mean nothing."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lse_cli.api.keywords import BlueKeywords, FitKeywords, OneWayKeywords, TwoWayKeywords
from lse_cli.api.options import TOO_DEEP, Options, flag, name_and_list, require
from lse_cli.errors import UsageError, suggestion
from lse_cli.formula.parser import parse_arithmetic, parse_condition
from lse_cli.formula.terms import TypedFormula
from lse_cli.formula.tree import Node, RowNumber, names_in, walk
from lse_cli.tables.declaration import Kind, TableSpec, tables_of

_MOST_CLUSTERS = 3
_STATA_WEIGHTS = re.compile(r"\[([apf])w(?:eights?)? *= *(\w+)\]$")
# `--get` takes a field from the first table that has it, so these keep their order. Other tables follow.
_SEARCH_ORDER = (
    *("coefficients", "model", "residual_summary", "rank", "aliases", "vif", "covariance", "moments", "anova"),
    *("equal_variance", "means", "comparisons", "simple_effects", "estimates", "tests", "observations"),
    *("identities", "simulation"),
)
_SEARCHED_LATE = ("absorbed", "clusters", "outliers")  # after those, although they are shown by default


@dataclass(frozen=True)
class Command:
    name: str
    kind: Kind
    shown: tuple[str, ...]  # by default, where they apply
    keywords: Collection[str]

    @cached_property
    def tables(self) -> dict[str, TableSpec]:
        declared = tables_of(self.kind)
        return {name: declared[name] for name in (*self.shown, *_SEARCH_ORDER, *declared) if name in declared}

    @property
    def takes_factors(self) -> bool:
        """Whether a bare column is a factor even when it holds numbers."""
        return self.kind in (Kind.EXPERIMENT, Kind.ONE_WAY, Kind.TWO_WAY)


FIT = Command(
    "fit",
    Kind.REGRESSION,
    ("coefficients", "model", "residual_summary", "rank", "aliases", "absorbed", "clusters"),
    FitKeywords.__annotations__,
)
ANOVA = Command("anova", Kind.EXPERIMENT, ("anova", "strata", "means"), FitKeywords.__annotations__)
ANOVA1 = Command(
    "anova1",
    Kind.ONE_WAY,
    ("anova", "groups", "welch", "model", "residual_summary", "rank"),
    OneWayKeywords.__annotations__,
)
ANOVA2 = Command(
    "anova2",
    Kind.TWO_WAY,
    ("anova", "coefficients", "cells", "model", "residual_summary", "rank", "nonadditivity"),
    TwoWayKeywords.__annotations__,
)
BLUE_CHECK = Command(
    "blue-check", Kind.GAUSS_MARKOV, ("conditions", "rivals", "outliers"), BlueKeywords.__annotations__
)


@dataclass(frozen=True)
class Job:
    """A command, a formula and options that go together. No file has been opened yet."""

    command: Command
    formula: TypedFormula
    options: Options
    against: list[TypedFormula]
    where: list[Node]
    expressions: dict[str, Node]  # of --weights, --variance and --rival-weights

    @staticmethod
    def of(command: Command, formula: str, keywords: Mapping[str, Any]) -> Job:
        require(isinstance(formula, str), "the formula comes first, as text: 'y ~ x'.")
        options = Options.of(keywords, command.keywords)
        _refuse_stata_weights(formula, options.weights)
        names = [name for name in ("weights", "variance", "rival_weights") if options.is_given(name)]
        try:
            job = Job(
                command,
                TypedFormula.parse(formula),
                options,
                [TypedFormula.parse(text, "--against") for text in options.against],
                [parse_condition(text, "--where") for text in options.where],
                {name: parse_arithmetic(getattr(options, name), flag(name)) for name in names},
            )
        except RecursionError:  # Python's usual stack ends before our own limit on nesting
            raise UsageError(TOO_DEEP) from None
        job._check_formula()
        job._check_errors()
        job._check_others()
        job._check_tables()
        return job

    @property
    def coding(self) -> str:
        return "sum" if self.command is ANOVA2 else self.options.coding or "treatment"

    @property
    def se(self) -> str:
        """In blue-check, --cluster only says where to look."""
        return self.options.se or (
            "cluster" if self.options.cluster and self.command is not BLUE_CHECK else "classical"
        )

    @property
    def typed_columns(self) -> list[str]:
        """The names that tell a file's header from its title."""
        options = self.options
        crossed = [name for text in (options.by, *options.cluster) if text for name in text.split(":")]
        names = [name for formula in (self.formula, *self.against) for name in formula.names]
        names += [*names_in(*self.expressions.values(), *self.where), *crossed]
        if self.stack:
            factor, columns = self.stack
            names = [*(name for name in names if name not in (factor, "value")), *columns]
        return list(dict.fromkeys(filter(None, [*names, options.order])))

    @property
    def stack(self) -> tuple[str, list[str]] | None:
        """The factor of --stack, and its columns as they were typed."""
        if not self.options.stack:
            return None
        factor, columns = name_and_list("--stack", self.options.stack, "time=t1,t2,t3")
        return factor, [name.strip("`") for name in columns]

    def _why_not(self, spec: TableSpec) -> str | None:
        """Why this formula cannot have that table, if it cannot."""
        name = spec.schema.name
        if self.formula.absorbed and not spec.with_absorbed:
            return f"the table {name} needs the effects that the bar absorbs. Add them as terms."
        if self.formula.has_error_terms and not spec.with_strata:
            return f"the table {name} takes one error variance, and Error() has several. See strata."
        if name == "strata" and not self.formula.has_error_terms:
            return "the table strata comes from Error() in the formula, as in 'y ~ a * b + Error(block/a)'."
        return None

    @property
    def asked_tables(self) -> list[str]:
        """Those that options ask for."""
        tables = self.command.tables.items()
        optional = {name: spec for name, spec in tables if name not in self.command.shown or spec.needs_means}
        return [name for name, spec in optional.items() if any(map(self.options.is_given, spec.asked_by))]

    @property
    def default_tables(self) -> list[str]:
        possible = [name for name in self.command.shown if not self._why_not(self.command.tables[name])]
        return list(dict.fromkeys(possible + self.asked_tables))

    @property
    def tables(self) -> list[TableSpec]:
        names = self.default_tables if self.options.tables is None else dict.fromkeys(self.options.tables)
        return [self.command.tables[name] for name in names]

    @property
    def searched_tables(self) -> dict[str, TableSpec]:
        """In the order in which --get looks for a field. Tables that this formula cannot have come last."""

        def lateness(name: str) -> tuple[bool, bool, bool]:
            is_void = bool(self._why_not(tables[name])) or (name == "absorbed" and not self.formula.absorbed)
            return is_void, name not in (*self.command.shown, *_SEARCH_ORDER), name in _SEARCHED_LATE

        tables = self.command.tables
        return {name: tables[name] for name in sorted(tables, key=lateness)}

    def with_tables(self, names: Sequence[str] | None) -> Job:
        job = replace(self, options=replace(self.options, tables=None if names is None else tuple(names)))
        job._check_tables()
        return job

    def _check_formula(self) -> None:
        formula, options, name = self.formula, self.options, self.command.name
        require(
            formula.left or self.command is ANOVA1, "the formula has no response. Name one before the ~, as in 'y ~ x'."
        )
        for smaller in self.against:
            require(
                not (smaller.absorbed or smaller.has_error_terms), "--against takes a formula without a bar or Error()."
            )
        if formula.has_error_terms:
            require(self.command is ANOVA, f"Error() belongs to lse anova, and not to lse {name}.")
            require(not formula.absorbed, "Error() cannot go with a bar: each is a way to allow for the same groups.")
            for option in ("weights", "cluster", "constraint", "test", "against", "save"):
                require(
                    not options.is_given(option), f"{flag(option)} takes one error variance, and Error() has several."
                )
            require(self.se == "classical", "--se cannot go with Error(), whose strata give the errors.")
            require(
                options.compare != "games-howell", "games-howell takes rows to be independent. With Error(), use tukey."
            )
        if formula.absorbed:
            require(
                self.command is FIT, f"effects after a bar are absorbed by lse fit. In lse {name}, add them as terms."
            )
            for option in ("constraint", "against", "save", "means", "at", "compare", "type"):
                message = f"{flag(option)} needs the effects that the bar absorbs. Add them as terms, with factor()."
                require(not options.is_given(option), message)

    def _check_errors(self) -> None:
        options, se = self.options, self.se
        require(options.cluster or se != "cluster", "--se cluster needs --cluster COLUMN.")
        require(
            options.order or se != "hac", "--se hac needs --order COLUMN, since the order of the rows may mean nothing."
        )
        require(se == "hac" or options.lags is None, "--lags belongs with --se hac.")
        require(len(set(options.cluster)) <= _MOST_CLUSTERS, f"--cluster can be given at most {_MOST_CLUSTERS} times.")
        if self.command is not BLUE_CHECK:  # which also tests along them
            require(
                se == "cluster" or not options.cluster, f"--cluster means --se cluster, so it cannot go with --se {se}."
            )
            require(se == "hac" or not options.order, "--order belongs with --se hac.")
        is_robust = se != "classical" or options.weights
        require(
            not (is_robust and options.compare == "games-howell"),
            "games-howell has errors of its own. With --se or --weights, use tukey.",
        )

    def _check_others(self) -> None:
        options = self.options
        if options.reference and options.compare != "dunnett":
            require(
                self.command not in (ANOVA1, ANOVA2),
                f"in {self.command.name}, --reference names the control of --compare dunnett.",
            )
            require(self.coding != "sum", "--coding sum has no baseline for --reference to pick.")
        for name in ("seed", "errors"):
            require(options.simulate or not options.is_given(name), f"{flag(name)} belongs with --simulate N.")
        if options.by:
            require(not options.plot, "--plot draws one analysis, so it cannot go with --by.")
            require(not options.rival, "--rival is one estimator on all the rows, so it cannot go with --by.")
            require(
                not options.save,
                "--save holds one model, so it cannot go with --by. Cross the formula with that factor instead.",
            )
        if options.scheduler:
            for name in ("by", "plot"):
                require(
                    not options.is_given(name),
                    f"{flag(name)} needs the rows on this machine, so it cannot go with --scheduler.",
                )
            sides = (
                side for formula in (self.formula, *self.against) for side in (formula.left, formula.right) if side
            )
            nodes = *sides, *self.where, *self.expressions.values()
            uses_row = any(isinstance(part, RowNumber) for node in nodes for part in walk(node))
            require(not uses_row, "row() counts through all the files in turn, so it cannot go with --scheduler.")
            require(
                self.se != "hac", "--se hac needs the rows in order on this machine, so it cannot go with --scheduler."
            )

    def _check_tables(self) -> None:
        options, known = self.options, self.command.tables
        for name in options.tables or ():
            if name not in known:
                raise UsageError(f"{self.command.name} has no table '{name}'. {suggestion(name, known, 'tables')}")
        for spec in self.tables:
            name, needed = spec.schema.name, [option for option in spec.asked_by if option in self.command.keywords]
            is_asked = not spec.needs_option or any(map(options.is_given, needed))
            require(is_asked, f"the table {name} comes from {' or '.join(map(flag, needed))}.")
            if cause := self._why_not(spec):
                raise UsageError(cause)
            require(
                not (options.scheduler and spec.is_local),
                f"the table {name} needs the rows on this machine, so it cannot go with --scheduler.",
            )
        if options.back_transform:
            has_means = "means" in self.default_tables or "means" in (options.tables or ())
            require(has_means, "--back-transform is for means. Add --means FACTOR, or give it to lse predict.")


def _refuse_stata_weights(formula: str, weights: str | None) -> None:
    if found := _STATA_WEIGHTS.search(formula.strip()) or _STATA_WEIGHTS.match(f"[{(weights or '').strip('[] ')}]"):
        kind, column = found.groups()
        require(kind != "f", "lse has no frequency weights. Repeat each row as often as it counts.")
        raise UsageError(f"for Stata's [{kind}w={column}], use --weights {column}{' --se hc1' * (kind == 'p')}.")
