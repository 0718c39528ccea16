"""The auxiliary regressions behind the tests of the mean and the variance: their columns, and two passes of sums.

Everything is summed over rows of Q and of the residuals over σ̂, which are well scaled, so doubles are enough.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.distributions.classic import f_tail
from lse_cli.exact.fixed import to_floats
from lse_cli.exact.rational import root
from lse_cli.formula.derived import is_fitted_transform
from lse_cli.formula.tree import Condition, Name, Node, bare, names_in, show
from lse_cli.model.blue.finding import NOTHING, Missed, added_up, leverage_divisor, whitening
from lse_cli.model.influence import leverages
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows

_CLEAR_CURVE = 0.001  # a curve this significant is taken out before the spread is judged, so that one fault is not two
_LEAST_CAP = 9.0  # on a squared residual, or one row among heavy-tailed errors would pass for a change of variance
_MOST_PRODUCTS = 10  # their number grows as the square of the columns', and the cost of a pass as the square of that


def _base(variable: Node) -> Node:
    """Without I(), center(), scale() or poly()."""
    return bare(variable.operand if is_fitted_transform(variable) else variable)


def distinct_effects(variables: Iterable[Node]) -> list[Node]:
    """Of several variables made from the same columns, one: the column itself, or else the first.

    An indicator such as I(x > 2) marks a group and is no curve in x, so it does not stand for x.
    """
    by_input: dict[tuple[bool, tuple[str, ...]], list[Node]] = {}
    for variable in variables:
        is_indicator = isinstance(_base(variable), Condition)
        by_input.setdefault((is_indicator, tuple(names_in(variable))), []).append(variable)
    return [next((each for each in alike if isinstance(_base(each), Name)), alike[0]) for alike in by_input.values()]


def numeric_predictors(model: LinearModel) -> dict[Node, int]:
    """The distinct numeric main effects, each with its column. Constraints leave no predictor a column of its own."""
    columns = {
        variable: term.columns[0]
        for term in (() if model.parent else model.design.terms)
        if len(term.variables) == 1 and not term.is_categorical
        for variable in term.variables
    }
    return {_base(variable): columns[variable] for variable in distinct_effects(columns)}


def _pairs_of_columns(model: LinearModel, predictors: list[int]) -> list[tuple[int, int]]:
    """Those whose products make every interaction of two main effects; none if there are too many."""
    factors = [term for term in model.design.terms if term.is_categorical and len(term.variables) == 1]
    effects = [*([column] for column in predictors), *(list(term.columns) for term in factors)]
    count = sum(len(one) * len(other) for one, other in combinations(effects, 2))
    if model.parent or count > min(_MOST_PRODUCTS, model.df_residual // 2):
        return []
    return [pair for one, other in combinations(effects, 2) for pair in product(one, other)]


def _standardising(model: LinearModel, columns: list[int]) -> Floats:
    """Directions that turn a row of Q into the standardised fitted part of each of these columns."""
    span, constant_column = model.solution.span, model.design.constant_column
    coordinates = span.coordinates(columns).T
    if span.holds([constant_column]):
        constant = span.coordinates([constant_column])[:, 0]
        coordinates = coordinates - np.outer(coordinates @ constant, constant) // (constant @ constant)
    directions = to_floats(coordinates, span.bits)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    scaled: Floats = (
        directions * root(model.maps.total_weight) / np.where(lengths > span.relative_error, lengths, np.inf)
    )
    return scaled


@dataclass(frozen=True, eq=False)
class Curve:
    """Some curves that the model may have missed, made orthonormal and orthogonal to X."""

    name: str
    kind: Missed
    variable: Node | None  # if it is one predictor's square
    combinations: Floats  # all curves × these
    scores: Floats  # their products with the residuals
    classical_f: float
    classical_p: float


class FirstSums(NamedTuple):
    plain: Floats  # Z'Z, of the auxiliary columns
    weighted: Floats  # Z'WZ
    with_residuals: Floats  # Z'√W·e
    powers: Floats  # Σe, Σe², Σe³ and Σe⁴


class SecondSums(NamedTuple):
    meat: Floats  # HC2, of Q and then the curves
    with_squares: Floats  # Z'u, for the squared residuals u
    square_of_squares: float  # u'u
    clearest_meat: Floats  # HC3, of the clearest curve once it is in the model


class RowParts(NamedTuple):
    columns: Floats
    scores: Floats  # of Q, and of the curves less X
    squares: Floats  # u: the squared residuals, with the clearest curve in the model
    clearest_scores: Floats


class Auxiliary:
    """The columns Z are 1, then X as Q, then the curves: each predictor's square, ŷ², ŷ³, and products of pairs."""

    def __init__(self, model: LinearModel) -> None:
        self.model, self.predictors = model, numeric_predictors(model)
        self._standardised = _standardising(model, [*self.predictors.values(), model.design.response_column])
        pairs = _pairs_of_columns(model, list(self.predictors.values()))
        self._pairs = [_standardising(model, list(side)) for side in zip(*pairs)]  # the left factors, and the right
        self.through_squares = 1 + model.rank + len(self._standardised)  # how many columns come before ŷ³
        self._count = self.through_squares + 1 + len(pairs)
        self.width = 3 * self._count
        self._of_x, self._of_curves = slice(1, model.rank + 1), slice(model.rank + 1, None)
        self.first = added_up(model.scan(self._first_sums, self.width))
        self._overlap = self.first.weighted[self._of_curves, self._of_x]
        self.curves = self._candidate_curves()
        clear = [curve for curve in self.curves if curve.classical_p < _CLEAR_CURVE]
        no_curve = Curve("", Missed.CURVE, None, np.zeros((len(self._overlap), 0)), np.zeros(0), 0.0, 1.0)
        self.clearest = max(
            clear, key=lambda curve: (-curve.classical_p, curve.scores @ curve.scores), default=no_curve
        )
        self.second = added_up(model.scan(self._second_sums, self.width))

    @property
    def meat_of_q(self) -> Floats:
        return self.second.meat[: self.model.rank, : self.model.rank]

    @property
    def meat_of_curves(self) -> Floats:
        return self.second.meat[self.model.rank :, self.model.rank :]

    def _columns(self, rows: FittedRows, q: Floats) -> Floats:
        """Without the weights."""
        columns = np.empty((self._count, rows.size))
        columns[0], columns[self._of_x] = 1.0, rows.unweighted(q)
        standardised = self._standardised @ columns[self._of_x]
        cube = self.through_squares
        np.square(standardised, out=columns[self._of_curves.start : cube])
        columns[cube] = columns[cube - 1] * standardised[-1]
        if self._pairs:
            left, right = (side @ columns[self._of_x] for side in self._pairs)
            np.multiply(left, right, out=columns[cube + 1 :])
        return columns

    def _first_sums(self, rows: FittedRows) -> FirstSums:
        columns, residuals = self._columns(rows, self.model.q(rows)), rows.scaled_residuals()
        weighted, products, squares = rows.weighted(columns), np.dot(columns, columns.T), residuals**2
        powers = np.array([residuals.sum(), squares.sum(), squares @ residuals, squares @ squares])
        weighted_products = products if weighted is columns else np.dot(weighted, weighted.T)
        return FirstSums(products, weighted_products, weighted @ residuals, powers)

    def _candidate_curves(self) -> list[Curve]:
        """With the classical test of adding each: F = (s's / q) / ((df − s's) / (df − q))."""
        own = self.first.weighted[self._of_curves, self._of_curves]
        beyond_x = own - self._overlap @ self._overlap.T
        fitted, df_residual = len(self._standardised) - 1, self.model.df_residual
        candidates: list[tuple[str, Missed, Node | None, list[int]]] = [
            ("RESET", Missed.CURVE, None, [fitted, fitted + 1])
        ]
        # With a single slope that is not zero, the fitted value is the predictor, and RESET has its square.
        if not (self.model.rank - self.model.is_centred == 1 and self._standardised[fitted].any()):
            candidates += [
                (f"square of {show(each)}", Missed.CURVE, each, [at]) for at, each in enumerate(self.predictors)
            ]
        if self._pairs:
            candidates.append(("interactions", Missed.INTERACTION, None, list(range(fitted + 2, len(own)))))
        curves = []
        for name, kind, variable, chosen in candidates:
            orthonormal = whitening(beyond_x[np.ix_(chosen, chosen)], own.diagonal()[chosen])
            if df := orthonormal.shape[1]:
                of_all = np.eye(len(beyond_x))[:, chosen] @ orthonormal
                scores = self.first.with_residuals[self._of_curves] @ of_all
                explained = float(scores @ scores)
                statistic = explained / df / max((df_residual - explained) / (df_residual - df), NOTHING)
                p_value = f_tail(statistic, df, df_residual - df)
                curves.append(Curve(name, kind, variable, of_all, scores, statistic, p_value))
        return curves

    def parts(self, rows: FittedRows) -> RowParts:
        q, _, one_minus_leverage = hat = leverages(self.model, rows)
        columns, residuals = self._columns(rows, q), rows.scaled_residuals()
        scores = np.vstack([q, rows.weighted(columns[self._of_curves]) - self._overlap @ q])
        clearest = self.clearest.combinations.T @ scores[self.model.rank :]
        rest = residuals - self.clearest.scores @ clearest
        rest_divisor = one_minus_leverage - (clearest**2).sum(axis=0)
        rest_divisor[rest_divisor < NOTHING] = np.inf
        scores *= residuals / np.sqrt(leverage_divisor(hat))
        squares = np.minimum(rest**2 / rest_divisor, max(_LEAST_CAP, math.sqrt(self.model.n)))
        return RowParts(columns, scores, squares, clearest * (rest / rest_divisor))

    def _second_sums(self, rows: FittedRows) -> SecondSums:
        columns, scores, squares, clearest = self.parts(rows)
        return SecondSums(np.dot(scores, scores.T), columns @ squares, float(squares @ squares), clearest @ clearest.T)
