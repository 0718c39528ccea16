"""Families of marginal means, as `a`, `a:b` or `a | b` names them."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice, product
from typing import NamedTuple

from lse_cli import limits
from lse_cli.core.contrasts import Contrasts
from lse_cli.data.conditions import days_since_1970
from lse_cli.data.dates import typed_time
from lse_cli.design.naming import assignments, find_factor, level_position, no_such_factor
from lse_cli.design.stats import SufficientStats
from lse_cli.errors import InputError, ModelError, UsageError, listing, suggestion
from lse_cli.formula.derived import derived_in, numbers_in
from lse_cli.formula.parser import NUMBER
from lse_cli.formula.terms import Formula
from lse_cli.formula.tree import names_in, quoted, show
from lse_cli.model.anova import term_test
from lse_cli.model.grid import ReferenceGrid
from lse_cli.model.linear import LinearModel
from lse_cli.model.standard_errors import CovarianceKind
from lse_cli.model.strata import split_terms, strata


class MeansSpec(NamedTuple):
    factors: tuple[str, ...]
    within: tuple[str, ...] = ()

    @staticmethod
    def parse(grid: ReferenceGrid, model: LinearModel, text: str) -> MeansSpec:
        plan = model.stats.plan

        def factors(part: str) -> tuple[str, ...]:
            names = [part] if find_factor(plan, part) else part.replace("*", ":").split(":")
            for name in names:
                if find_factor(plan, name) not in grid.factors:
                    raise no_such_factor(plan, "--means", name)
            return tuple(find_factor(plan, name) or "" for name in names)

        before, _, after = (text, "", "") if find_factor(plan, text) else text.partition("|")
        spec = MeansSpec(factors(before), factors(after) if after.strip() else ())
        if len({*spec.factors, *spec.within}) < len(spec.factors) + len(spec.within):
            raise UsageError(f"--means '{text}' names a factor twice. Write it as in 'a', 'a:b' or 'a | b'.")
        return spec

    def within_parents(self, grid: ReferenceGrid, held: Collection[str]) -> MeansSpec:
        """Block 1 of one replicate has nothing to do with block 1 of another, so in rep / block they stay apart."""
        shown = {*self.factors, *self.within, *held}
        outer = [name for inner in (*self.factors, *self.within) for name in grid.reusing_parents(inner)]
        return MeansSpec(self.factors, (*self.within, *dict.fromkeys(name for name in outer if name not in shown)))


class Held(NamedTuple):
    """The values of --at."""

    covariates: dict[str, Fraction]
    levels: dict[str, int]

    @staticmethod
    def parse(model: LinearModel, texts: Sequence[str]) -> Held:
        held = Held({}, {})
        plan = model.stats.plan
        covariates = {name.casefold(): name for name in plan.covariates} | {name: name for name in plan.covariates}
        for text in texts:
            if not assignments(text):
                raise UsageError(f"--at takes COLUMN=VALUE, as in --at x=2.5, and not '{text}'.")
            for typed, value in assignments(text):
                typed = typed.strip(" `")
                factor, covariate = find_factor(plan, typed), covariates.get(typed, covariates.get(typed.casefold()))
                _refuse_inside_condition(plan.spec.formula, typed)
                if factor in held.levels or covariate in held.covariates:
                    raise UsageError(f"--at gives {typed} two values. Run once for each.")
                if factor:
                    held.levels[factor] = level_position("--at", factor, model.stats.factors[factor].levels, value)
                elif covariate:
                    held.covariates[covariate] = _number(covariate, value, model.stats)
                if factor or covariate:
                    break
            else:
                typed = assignments(text)[0][0].strip()
                hint = suggestion(typed, [*plan.covariates, *plan.factors], "predictors")
                raise ModelError(f"--at: the model has no predictor '{typed}'. {hint}")
        return held


def _refuse_inside_condition(formula: Formula, typed: str) -> None:
    """Such a condition is worked out as the rows are read, and is from then on a column that --at cannot reach."""
    for condition in derived_in(*formula.variables, *formula.offsets):
        if typed.casefold() in map(str.casefold, names_in(condition)):
            raise UsageError(f"--at cannot set {typed} inside the condition {show(condition)}. Make that a column.")


def _number(column: str, text: str, stats: SufficientStats) -> Fraction:
    unit = stats.reading.unit(column) if stats.reading and column in stats.dates else None
    typed, is_clock = text.strip("\"' "), unit == "times without a date"
    if column in stats.dates and (time := typed_time(typed)) and time.is_clock == is_clock:
        return days_since_1970(typed) or Fraction(0)
    if not NUMBER.fullmatch(text.strip().removeprefix("-")) or len(text) > 400:
        what, example = ("date", "2024-01-31") if column in stats.dates else ("number", "2.5")
        what, example = ("time of day", "06:15") if is_clock else (what, example)
        raise UsageError(f"--at {column} needs one {what}, as in --at {column}={example}.")
    return Fraction(text.strip())


class MeansFamily(NamedTuple):
    """Means that are compared with each other."""

    spec: MeansSpec
    label: str
    at: str | None  # the level that they are within
    levels: list[str]
    points: list[dict[str, int]]  # for each mean, the levels that are fixed
    contrasts: Contrasts

    def control(self, references: Mapping[str, int]) -> int:
        """The mean that is at the reference level of each of its factors that has one, or else the first."""
        wanted = {(name, level) for name, level in references.items() if name in self.spec.factors}
        return next((at for at, point in enumerate(self.points) if wanted <= point.items()), 0)


def _points(grid: ReferenceGrid, factors: tuple[str, ...], fixed: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """The first factor runs fastest, as in emmeans."""
    choices = [[fixed[name]] if name in fixed else range(len(grid.levels(name))) for name in factors[::-1]]
    for levels in product(*choices):
        point = {**fixed, **dict(zip(factors[::-1], levels))}
        if grid.is_possible(point):
            yield point


def _families(model: LinearModel, grid: ReferenceGrid, spec: MeansSpec, held: Mapping[str, int]) -> list[MeansFamily]:
    def name(factors: tuple[str, ...], point: dict[str, int]) -> str:
        return ":".join(grid.levels(factor)[point[factor]] for factor in factors)

    solution = model.solution_of_effects
    found, count = [], 0
    for within in _points(grid, spec.within, held):
        points = []
        for point in _points(grid, spec.factors, within):
            points.append(point)
            if count + len(points) > limits.MEANS:
                raise InputError(f"--means passes the limit of {limits.MEANS:,} means. Cross fewer factors.")
        count += len(points)
        contrasts = Contrasts(solution, [grid.mean(point) for point in points])
        label, levels = ":".join(map(grid.label, spec.factors)), [name(spec.factors, point) for point in points]
        found.append(MeansFamily(spec, label, name(spec.within, within) or None, levels, points, contrasts))
    return found


class HiddenInteraction(NamedTuple):
    term: str
    labels: list[str]  # of the means that average over it
    options: list[str]  # for each, what to ask for instead


class MarginalMeans(NamedTuple):
    model: LinearModel
    grid: ReferenceGrid
    held: Held
    families: list[MeansFamily]
    in_two_strata: list[str]  # these were asked for, and have none

    @staticmethod
    def of(model: LinearModel, texts: Sequence[str] = (), at: Sequence[str] = ()) -> MarginalMeans:
        """Without `texts`, the means of each factor."""
        held = Held.parse(model, at)
        grid = ReferenceGrid(model, held.covariates)
        if not grid.factors and not texts:
            raise ModelError("the model has no factor, so it has no means to give. For levels, write factor(x).")
        specs = [MeansSpec.parse(grid, model, text) for text in texts]
        if not specs:
            is_lopsided = model.stats.spec.is_nested and (model.basis.cells[-1] < 0).any()
            specs = [MeansSpec((name,)) for name in grid.factors if not (is_lopsided and grid.parents[name])]
        if not model.stats.spec.is_nested:  # anova2 reports the margins of its table of cells
            specs = [spec.within_parents(grid, held.levels) for spec in specs]
        split = split_terms(strata(model)) if model.design.formula.error_terms else []
        split_factors = [set(names_in(*term.variables)) for term in split if term.is_categorical]
        lost = [spec for spec in specs if any(factors <= {*spec.factors, *spec.within} for factors in split_factors)]
        specs = [spec for spec in dict.fromkeys(specs) if spec not in lost]
        families = [family for spec in specs for family in _families(model, grid, spec, held.levels)]
        return MarginalMeans(model, grid, held, families, [":".join(spec.factors) for spec in lost])

    def description(self) -> str:
        """Where the other predictors are held."""
        values = [f"{name} = {float(value):.6g}" for name, value in self.grid.covariates.items()]
        values += [f"{name} = {self.grid.levels(name)[level]}" for name, level in self.held.levels.items()]
        return f"at {listing(values, 4)}" if values else ""

    def _lacking(self) -> Iterator[tuple[MeansFamily, int]]:
        for family in self.families:
            yield from ((family, at) for at, is_so in enumerate(family.contrasts.is_estimable) if not is_so)

    def not_estimable(self) -> list[str]:
        return [f"{family.label}[{family.levels[at]}]" for family, at in self._lacking()]

    def empty_cells(self) -> list[str]:
        """Some of those that the means without an estimate need."""
        cells = (
            cell for family, at in islice(self._lacking(), 20) for cell in self.grid.empty_cells(family.points[at])
        )
        return [f"({cell})" for cell in dict.fromkeys(cells)]

    def hidden_interactions(self, ss_type: int, kind: CovarianceKind, alpha: float) -> list[HiddenInteraction]:
        """The significant interactions that some means average over, each once."""
        model, found = self.model.unconstrained, dict[str, HiddenInteraction]()
        for spec, label in {family.spec: family.label for family in self.families if len(family.levels) > 1}.items():
            shown = {*spec.factors, *spec.within, *self.held.levels, *self.held.covariates}
            for index, term in reversed(list(enumerate(model.design.terms))):
                factors = [name for name in self.grid.factors if name in model.stats.plan.factors_of(term.variables)]
                others = [name for name in factors if name not in shown and not self.grid.parents[name]]
                numeric = (variable for variable in term.variables if not model.stats.plan.factor_of(variable))
                covariates = sorted(name for name in numbers_in(*numeric) if name not in shown)
                is_hidden = not set(spec.factors).isdisjoint(factors) and (others or covariates)
                if is_hidden and self._p_value(index, ss_type, kind) < alpha:
                    by_level = " | ".join(
                        ":".join(map(quoted, side)) for side in (spec.factors, [*spec.within, *others])
                    )
                    advice = f"--means {shlex.quote(by_level)}" if others else f"--at {covariates[0]}=VALUE"
                    hidden = found.setdefault(term.name, HiddenInteraction(term.name, [], []))
                    hidden.labels.append(label)
                    hidden.options.append(advice)
                    break
        return list(found.values())

    def _p_value(self, index: int, ss_type: int, kind: CovarianceKind) -> float:
        model = self.model.unconstrained
        ss_type = 2 if model.design.has_empty_cells and ss_type == 3 else ss_type
        if model.design.formula.error_terms:
            name = model.design.terms[index].name
            tests = [test for stratum in strata(model, ss_type) for test in stratum.tests(ss_type) if test.name == name]
        else:
            tests = [model.once(term_test, index, ss_type, kind)]
        return min((test.test.p_value for test in tests if test.test.p_value is not None), default=1.0)
