"""Which products to sum, decided before any level is known.

An *atom* is a numeric expression, and a *feature* a product of powers of atoms. A *stratum* is a set of factors with
the features that are summed in each of its cells. Every model column, under any coding or centring, is a linear
combination of (cell, feature) pairs, so only the largest interactions need strata of their own.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from lse_cli import limits
from lse_cli.design.evaluate import Monomial
from lse_cli.design.recipe import Recipe, forced_factor, leave_out
from lse_cli.errors import InputError, UsageError
from lse_cli.formula.parser import LEARNT_FUNCTIONS
from lse_cli.formula.terms import Formula, Term
from lse_cli.formula.tree import Call, Name, Node, bare, show, walk

_SLICE_LIMBS = 1 << 21


@dataclass(frozen=True)
class Stratum:
    factors: tuple[str, ...]
    features: list[Monomial]


def monomial_of(powers: Iterator[tuple[int, int]]) -> Monomial:
    total: dict[int, int] = {}
    for atom, power in powers:
        total[atom] = total.get(atom, 0) + power
    return tuple(sorted((atom, power) for atom, power in total.items() if power))


def slice_rows(features: Collection[Monomial]) -> int:
    """How many rows to work on at a time, so that the limbs of these features take a few megabytes."""
    limbs = sum(4 * sum(power for _, power in feature) + 1 for feature in features)
    return min(max(_SLICE_LIMBS // limbs, 1024), 1 << 17)


class Layout:
    def __init__(self, recipe: Recipe, numeric_columns: Collection[str]) -> None:
        self.recipe, self.numeric_columns = recipe, frozenset(numeric_columns)
        self._atoms: dict[Node, int] = {}
        self.learnt_degrees: dict[int, int] = {}  # the atoms whose moments are needed, and up to which power
        assert recipe.formula.response
        formulas = (recipe.formula, *recipe.against)
        self.response = self.feature(recipe.formula.response)
        uses: dict[Monomial, set[frozenset[str]]] = {(): {frozenset()}, self.response: {frozenset()}}
        for formula in formulas:
            for offset in formula.offsets:
                uses.setdefault(self.feature(offset), set()).add(frozenset())
            for term in formula.terms:
                for feature in self._features(term):
                    uses.setdefault(feature, set()).add(frozenset(self.factors_of(term)))
                if len(uses) > 2 * limits.MODEL_COLUMNS:
                    raise _too_wide()
        self.atoms = list(self._atoms)
        self.factors = list(dict.fromkeys(name for f in formulas for term in f.terms for name in self.factors_of(term)))

        by_factors: dict[tuple[str, ...], list[Monomial]] = {}
        for feature, factor_sets in uses.items():
            for factors in factor_sets:
                if not any(factors < other for other in factor_sets):
                    by_factors.setdefault(tuple(sorted(factors, key=self.factors.index)), []).append(feature)
        self.strata = [Stratum(factors, by_factors[factors]) for factors in sorted(by_factors)]
        self._homes: dict[Monomial, list[tuple[int, int]]] = {}
        for index, stratum in enumerate(self.strata):
            for position, feature in enumerate(stratum.features):
                self._homes.setdefault(feature, []).append((index, position))

        # center() and scale() inside another expression must be learnt, innermost first, before anything is summed.
        nested = (node for atom in self.atoms for node in walk(atom))
        self.nested = list(dict.fromkeys(n for n in nested if isinstance(n, Call) and n.function in LEARNT_FUNCTIONS))
        self.slice_rows = slice_rows([*uses] * (3 if recipe.weights else 1))
        self.is_nested_design = recipe.request.command == "anova2" and [*map(len, recipe.formula.terms)] == [1, 2]
        self._full = {formula: self._fully_coded(formula) for formula in formulas}

    def atom(self, node: Node) -> int:
        return self._atoms.setdefault(bare(node), len(self._atoms))

    def feature(self, node: Node) -> Monomial:
        return ((self.atom(node), 1),)

    def factor_of(self, variable: Node) -> str | None:
        if isinstance(variable, Name) and (self.recipe.request.is_anova or variable.name not in self.numeric_columns):
            return variable.name
        return forced_factor(variable)

    def factors_of(self, term: Term) -> list[str]:
        return [name for name in map(self.factor_of, term) if name]

    def home(self, factors: Collection[str], feature: Monomial) -> tuple[int, int]:
        """The stratum that holds a feature in the cells of these factors, and the feature's position there."""
        return next(home for home in self._homes[feature] if set(factors) <= set(self.strata[home[0]].factors))

    def features_of(self, formula: Formula) -> set[Monomial]:
        """Those of its right side."""
        return {(), *map(self.feature, formula.offsets), *(f for term in formula.terms for f in self._features(term))}

    def _features(self, term: Term) -> Iterator[Monomial]:
        factors = self.factors_of(term)
        if len(set(factors)) < len(factors):
            raise UsageError(f"the term {':'.join(map(show, term))} crosses a factor with itself.")
        choices = []
        for variable in term:
            if isinstance(variable, Call) and variable.function in LEARNT_FUNCTIONS:
                atom = self.atom(variable.operand)
                choices.append([(atom, power) for power in range(variable.is_raw, variable.degree + 1)])
                if not variable.is_raw:
                    self.learnt_degrees[atom] = max(self.learnt_degrees.get(atom, 0), variable.degree)
            elif not self.factor_of(variable):
                choices.append([(self.atom(variable), 1)])
        if math.prod(map(len, choices)) > 2 * limits.MODEL_COLUMNS:
            raise _too_wide()
        return (monomial_of(iter(powers)) for powers in product(*choices))

    def _fully_coded(self, formula: Formula) -> list[frozenset[Node]]:
        """R's rule: a factor has a column for every level unless an earlier term holds the rest of its term.

        Without an intercept, so has the first factor.
        """
        sets = [frozenset(term) for term in formula.terms]
        needs_constant = not formula.has_intercept
        result = []
        for index, term in enumerate(formula.terms):
            full = set()
            for variable in filter(self.factor_of, term):
                rest = sets[index] - {variable}
                if needs_constant or (rest and not any(rest <= earlier for earlier in sets[:index])):
                    full.add(variable)
                needs_constant = False
            result.append(frozenset(full))
        return result

    def fully_coded(self, formula: Formula) -> list[frozenset[Node]]:
        """For each term, the factors that have no contrasts in it."""
        return self._full[formula] if formula.terms else []

    def check_size(self, levels: Mapping[str, int]) -> None:
        """Refuse a model that has passed a limit with the levels seen so far."""
        request = self.recipe.request
        largest = max(self.factors, key=levels.__getitem__, default="")
        if request.command == "anova1":
            if levels[largest] > limits.GROUPS:
                raise self._too_many_levels(largest, levels[largest], f"{limits.GROUPS:,} groups")
            return
        for formula, fully_coded in self._full.items():
            columns = int(formula.has_intercept)
            for term, full in zip(formula.terms, fully_coded):
                widths = (
                    levels[name] - (variable not in full and request.coding != "none")
                    if (name := self.factor_of(variable))
                    else getattr(variable, "degree", 1)
                    for variable in term
                )
                columns += math.prod(widths)
            if self.is_nested_design:  # only the cells that occur get columns
                columns = levels[largest]
            if columns > limits.MODEL_COLUMNS:
                if largest and levels[largest] > limits.MODEL_COLUMNS // 2:
                    raise self._too_many_levels(largest, levels[largest], f"{limits.MODEL_COLUMNS:,} model columns")
                raise _too_wide()

    def _too_many_levels(self, column: str, count: int, limit: str) -> InputError:
        return InputError(
            f"column '{column}' has {count:,} labels or more, which passes the limit of {limit}. "
            f"{leave_out(self.recipe, column)}"
        )


def _too_wide() -> InputError:
    return InputError(
        f"the model passes the limit of {limits.MODEL_COLUMNS:,} model columns. Use fewer terms or levels."
    )
