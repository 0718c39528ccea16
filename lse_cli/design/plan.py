"""Which products to sum, decided before any level is known.

A *term block* is a set of factors with the features that are summed in each of its cells. Every model column, under
any coding or centring, is a linear combination of (cell, feature) pairs, so only the largest interactions need blocks
of their own.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from lse_cli import limits
from lse_cli.design.basis import TermBlock
from lse_cli.design.corners import Corners, corner_count
from lse_cli.design.features import CONSTANT, Feature, feature_of, slice_rows
from lse_cli.design.spec import ModelSpec
from lse_cli.errors import InputError, UsageError
from lse_cli.formula.derived import fitted_in, is_fitted_transform, label_column, numbers_in
from lse_cli.formula.terms import Formula, Term
from lse_cli.formula.tree import Call, Name, Node, bare, names_in, show

_MANY_FACTORS = 12  # from here on, a table for each pair of them costs more than summing them together
_MANY_TABLES = 200  # past this, it is worth a first pass to learn whether corners are cheaper
_WEIGHTED_COPIES = (
    3  # under weights a slice holds each feature, and its product with the weight, which is twice as long
)
_MOST_FEATURES = 2 * limits.MODEL_COLUMNS  # centring gives a column more than one. The columns are counted later
# Measured, in nanoseconds: a table's cost for each row and by itself, and the product of two corners in one row.
_TABLE_ROW, _TABLE, _CORNER_PAIR = 8, 200_000, 0.04


class TooWideError(InputError):
    """`column` is the factor to blame, if one is."""

    column: str | None = None


@dataclass(frozen=True)
class SumTable:
    """Left features times right features, summed in each cell of some factors."""

    index: int  # among the plan's tables
    factors: tuple[str, ...]
    left: list[Feature]
    right: list[Feature]
    is_weighted: bool


class Size(NamedTuple):
    """Of the data, as a first pass has found it."""

    rows: int
    levels: Mapping[str, int]


class SumsPlan:
    def __init__(self, spec: ModelSpec, numeric_columns: Collection[str], known: Size | None = None) -> None:
        self.spec, self.numeric_columns = spec, frozenset(numeric_columns)
        self._formulas = (spec.formula, *spec.smaller)
        self._atoms: dict[Node, int] = {}
        self._degrees: dict[int, int] = {}  # the atoms whose moments are needed, and up to which power
        self._fully_coded: dict[Formula, list[frozenset[Node]]] = {}
        self._checked_counts: tuple[int, ...] | None = None
        self.response = self.feature(spec.response)
        terms = (term for formula in self._formulas for term in formula.terms)
        self.factors = list(dict.fromkeys(name for term in terms for name in self.factors_of(term)))
        self.blocks = self._term_blocks()
        self._homes: dict[Feature, list[tuple[int, int]]] = {}
        for index, block in enumerate(self.blocks):
            for position, feature in enumerate(block.features):
                self._homes.setdefault(feature, []).append((index, position))

        numeric = [variable for variable in spec.formula.variables if not self.factor_of(variable)]
        self.covariates = numbers_in(*numeric, *spec.formula.offsets)  # the numeric columns of the right side
        self.bare_numbers = [variable.name for variable in numeric if isinstance(variable, Name)]
        self.factors_in_arithmetic = [name for name in names_in(*numeric) if name in self.factors]
        self._choose_summing(known)
        self._plan_tables()
        self.atoms = list(self._atoms)
        # center() and scale() inside another expression must be fitted, innermost first, before anything is summed.
        inner = (node for atom in self.atoms for node in fitted_in(atom))
        self.inner_transforms = list(dict.fromkeys(inner))
        summed = self.corners.features if self.corners else [*self._homes]
        self.slice_rows = slice_rows(summed * (_WEIGHTED_COPIES if spec.weights else 1))

    @property
    def needs_second_pass(self) -> bool:
        """Whether nothing can be summed until all the rows have been seen."""
        return self.awaits_size or bool(self.inner_transforms)

    def _term_blocks(self) -> list[TermBlock]:
        uses: dict[Feature, set[frozenset[str]]] = {CONSTANT: {frozenset()}, self.response: {frozenset()}}
        for formula in self._formulas:
            for offset in formula.offsets:
                uses.setdefault(self.feature(offset), set()).add(frozenset())
            for term in formula.terms:
                for feature in self._features(term):
                    uses.setdefault(feature, set()).add(frozenset(self.factors_of(term)))
                if len(uses) > _MOST_FEATURES:
                    raise too_wide()
        by_factors: dict[tuple[str, ...], list[Feature]] = {}
        for feature, factor_sets in uses.items():
            for factors in _largest(factor_sets):
                by_factors.setdefault(self.in_order(factors), []).append(feature)
        return [TermBlock(factors, by_factors[factors]) for factors in sorted(by_factors)]

    def _choose_summing(self, known: Size | None) -> None:
        """Usually there is a table for each pair of term blocks. There are two ways round too many of them."""
        # Many blocks that are a factor and nothing more are summed together.
        plain = {
            index: block.factors[0]
            for index, block in enumerate(self.blocks)
            if len(block.factors) == 1 and block.features == [CONSTANT]
        }
        self.pooled = plain if len(plain) >= _MANY_FACTORS else {}
        tables = math.comb(len(self.blocks) + 1, 2) - math.comb(len(self.pooled) + 1, 2)
        is_many = self.spec.with_products and tables > _MANY_TABLES
        self.awaits_size = is_many and not known
        self.corners: Corners | None = None
        if is_many and known:
            by_corners = known.rows * corner_count(self.blocks, known.levels) ** 2 * _CORNER_PAIR
            if by_corners < tables * (known.rows * _TABLE_ROW + _TABLE):
                self.corners, self.pooled = Corners(self.blocks, known.levels), {}

    def _plan_tables(self) -> None:
        spec = self.spec
        self.tables: list[SumTable] = []

        def table(
            factors: Collection[str], left: list[Feature], right: list[Feature], weighs: bool = False
        ) -> SumTable:
            self.tables.append(SumTable(len(self.tables), self.in_order(factors), left, right, weighs))
            return self.tables[-1]

        self.pair_tables: dict[tuple[int, int], SumTable] = {}
        if spec.with_products and not (self.awaits_size or self.corners):
            for (first, one), (second, other) in combinations_with_replacement(enumerate(self.blocks), 2):
                if not (first in self.pooled and second in self.pooled):
                    factors = {*one.factors, *other.factors}
                    self.pair_tables[first, second] = table(factors, one.features, other.features, bool(spec.weights))
        self.power_tables: dict[int, SumTable] = {}
        for atom, degree in self._degrees.items():
            powers = [feature_of([(atom, power)]) for power in range(degree + 1)]
            self.power_tables[atom] = table((), powers, powers)
        moments = [CONSTANT, self.response]
        self.cell_table = table(self.factors, moments, moments) if spec.with_cells else None
        columns = [self.feature(Name(name)) for name in self.covariates if spec.with_column_means]
        self.mean_table = table((), [CONSTANT], columns) if columns else None
        in_tables = (feature for table in self.tables for feature in (*table.left, *table.right))
        self.summed_features = {*in_tables, *self._homes}

    def in_order(self, factors: Collection[str]) -> tuple[str, ...]:
        return tuple(sorted(factors, key=self.factors.index))

    def atom(self, node: Node) -> int:
        return self._atoms.setdefault(bare(node), len(self._atoms))

    def feature(self, node: Node) -> Feature:
        return ((self.atom(node), 1),)

    def factor_of(self, variable: Node) -> str | None:
        if isinstance(variable, Name):
            is_factor = self.spec.bare_columns_are_factors or variable.name not in self.numeric_columns
            return variable.name if is_factor else None
        return label_column(variable)

    def factors_of(self, term: Collection[Node]) -> list[str]:
        return [name for name in map(self.factor_of, term) if name]

    def home(self, factors: Collection[str], feature: Feature) -> tuple[int, int]:
        """The block that holds a feature in the cells of these factors, and the feature's position there."""
        return next(home for home in self._homes[feature] if set(factors) <= set(self.blocks[home[0]].factors))

    def features_of(self, formula: Formula) -> set[Feature]:
        """Those of its right side."""
        of_terms = (feature for term in formula.terms for feature in self._features(term))
        return {CONSTANT, *map(self.feature, formula.offsets), *of_terms}

    def _features(self, term: Term) -> Iterator[Feature]:
        factors = self.factors_of(term)
        if len(set(factors)) < len(factors):
            raise UsageError(f"the term {':'.join(map(show, term))} crosses a factor with itself.")
        choices = []
        for variable in term:
            if is_fitted_transform(variable):
                atom = self.atom(variable.operand)
                lowest = 1 if variable.is_raw else 0  # a centred polynomial has a constant part
                choices.append([(atom, power) for power in range(lowest, variable.degree + 1)])
                if not variable.is_raw:
                    self._degrees[atom] = max(self._degrees.get(atom, 0), variable.degree)
            elif not self.factor_of(variable):
                choices.append([(self.atom(variable), 1)])
        if math.prod(map(len, choices)) > _MOST_FEATURES:
            raise too_wide()
        return map(feature_of, product(*choices))

    def fully_coded(self, formula: Formula) -> list[frozenset[Node]]:
        """For each term, the factors that have a column for every level.

        R's rule: those for which no earlier term holds the rest of the term; without an intercept, the first too.
        """
        if formula not in self._fully_coded:
            sets = [frozenset(term) for term in formula.terms]
            needs_constant = not formula.has_intercept and not formula.absorbed
            result = []
            for index, term in enumerate(formula.terms):
                full = set()
                for variable in filter(self.factor_of, term):
                    rest = sets[index] - {variable}
                    if needs_constant or (rest and not any(rest <= earlier for earlier in sets[:index])):
                        full.add(variable)
                    needs_constant = False
                result.append(frozenset(full))
            self._fully_coded[formula] = result
        return self._fully_coded[formula]

    def check_size(self, levels: Mapping[str, int]) -> None:
        """Refuse a model that has passed a limit with the levels seen so far."""
        counts = tuple(levels[name] for name in self.factors)
        if counts == self._checked_counts:
            return
        largest = max(self.factors, key=levels.__getitem__, default="")
        if not self.spec.with_products:
            if levels[largest] > limits.GROUPS:
                raise _too_many_levels(largest, levels[largest], f"{limits.GROUPS:,} groups")
        elif max(self._columns(formula, levels) for formula in self._formulas) > limits.MODEL_COLUMNS:
            if largest and levels[largest] > limits.MODEL_COLUMNS // 2:
                raise _too_many_levels(largest, levels[largest], f"{limits.MODEL_COLUMNS:,} model columns")
            raise too_wide(largest)
        self._checked_counts = counts

    def _columns(self, formula: Formula, levels: Mapping[str, int]) -> int:
        if self.spec.is_nested:  # at least
            return max(levels[name] for name in self.factors)

        def width(variable: Node, is_full: bool) -> int:
            if name := self.factor_of(variable):
                return levels[name] if is_full else levels[name] - 1
            return variable.degree if isinstance(variable, Call) else 1

        terms = zip(formula.terms, self.fully_coded(formula))
        return formula.has_intercept + sum(math.prod(width(v, v in full) for v in term) for term, full in terms)


def _largest(sets: Collection[frozenset[str]]) -> list[frozenset[str]]:
    """Those that no other contains."""
    largest: list[frozenset[str]] = []
    for size in sorted(set(map(len, sets)), reverse=True):
        largest += [one for one in sets if len(one) == size and not any(map(one.issubset, largest))]
    return largest


def _too_many_levels(column: str, count: int, limit: str) -> TooWideError:
    error = TooWideError(f"column '{column}' has {count:,} labels or more, which passes the limit of {limit}.")
    error.column = column
    return error


def too_wide(column: str | None = None) -> TooWideError:
    error = TooWideError(f"the model passes the limit of {limits.MODEL_COLUMNS:,} model columns.")
    error.column = column or None
    return error
