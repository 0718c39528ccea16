"""The auxiliary regressions behind the tests of the mean and the variance: their columns, and two passes of sums.

Everything is summed over rows of Q and of the residuals over σ̂, which are well scaled, so doubles are enough.
"""

import math
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.distributions.classic import f_tail
from lse_cli.exact.fixed import to_floats
from lse_cli.exact.rational import root
from lse_cli.formula.derived import is_fitted_transform
from lse_cli.formula.tree import Call, Node, bare, names_in, show
from lse_cli.model.blue.finding import NOTHING, added_up, whitening
from lse_cli.model.influence import leverages
from lse_cli.model.linear import LinearModel
from lse_cli.model.rows import FittedRows

INTERACTIONS = "interactions"
_PLAIN_CURVE = 0.001  # a curve this significant is taken out before the spread is judged, so that one fault is not two
_LEAST_CAP = 9.0  # on a squared residual, or one row among heavy-tailed errors would pass for a change of variance
_MOST_PRODUCTS = 10  # their number grows as the square of the columns', and the cost of a pass as the square of that


def numeric_predictors(model: LinearModel) -> dict[Node, int]:
    """Each numeric variable that is a term by itself, and its column; of several from one input, only the first."""
    found: dict[tuple[str, ...], tuple[Node, int]] = {}
    for term in () if model.parent else model.design.terms:
        variable, *others = term.variables
        if not others and not term.is_categorical:
            base = bare(variable.operand if isinstance(variable, Call) and is_fitted_transform(variable) else variable)
            found.setdefault(tuple(names_in(base)), (base, term.columns[0]))
    return dict(found.values())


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
    plainest_meat: Floats  # HC3, of the plainest curve once it is in the model


class RowParts(NamedTuple):
    columns: Floats
    scores: Floats  # of Q, and of the curves less X
    squares: Floats  # u: the squared residuals, with the plainest curve in the model
    plainest_scores: Floats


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
        plain = [curve for curve in self.curves if curve.classical_p < _PLAIN_CURVE]
        no_curve = Curve("", None, np.zeros((len(self._overlap), 0)), np.zeros(0), 0.0, 1.0)
        self.plainest = max(
            plain, key=lambda curve: (-curve.classical_p, curve.scores @ curve.scores), default=no_curve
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
        candidates: list[tuple[str, Node | None, list[int]]] = [("RESET", None, [fitted, fitted + 1])]
        if self.model.rank > 2:  # or else the fitted value is the predictor
            candidates += [(f"square of {show(each)}", each, [at]) for at, each in enumerate(self.predictors)]
        if self._pairs:
            candidates.append((INTERACTIONS, None, list(range(fitted + 2, len(own)))))
        curves = []
        for name, variable, chosen in candidates:
            orthonormal = whitening(beyond_x[np.ix_(chosen, chosen)], own.diagonal()[chosen])
            if df := orthonormal.shape[1]:
                of_all = np.eye(len(beyond_x))[:, chosen] @ orthonormal
                scores = self.first.with_residuals[self._of_curves] @ of_all
                explained = float(scores @ scores)
                statistic = explained / df / max((df_residual - explained) / (df_residual - df), NOTHING)
                curves.append(Curve(name, variable, of_all, scores, statistic, f_tail(statistic, df, df_residual - df)))
        return curves

    def parts(self, rows: FittedRows) -> RowParts:
        q, _, one_minus_leverage = leverages(self.model, rows)
        columns, residuals = self._columns(rows, q), rows.scaled_residuals()
        scores = np.vstack([q, rows.weighted(columns[self._of_curves]) - self._overlap @ q])
        plainest = self.plainest.combinations.T @ scores[self.model.rank :]
        rest = residuals - self.plainest.scores @ plainest
        rest_divisor = one_minus_leverage - (plainest**2).sum(axis=0)
        rest_divisor[rest_divisor < NOTHING] = np.inf
        scores *= residuals / np.sqrt(np.where(one_minus_leverage > 0, one_minus_leverage, np.inf))
        squares = np.minimum(rest**2 / rest_divisor, max(_LEAST_CAP, math.sqrt(self.model.n)))
        return RowParts(columns, scores, squares, plainest * (rest / rest_divisor))

    def _second_sums(self, rows: FittedRows) -> SecondSums:
        columns, scores, squares, plainest = self.parts(rows)
        return SecondSums(np.dot(scores, scores.T), columns @ squares, float(squares @ squares), plainest @ plainest.T)
