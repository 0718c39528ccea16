"""What the residuals say about the mean, the variance and the shape of the errors.

Everything is summed over rows of Q and of the residuals over σ̂, which are well scaled, so doubles are enough.
"""

import math
from dataclasses import dataclass

import numpy as np

from lse_cli.analyses.blue.correlation import correlations
from lse_cli.analyses.blue.finding import NOTHING, Finding, most_misstated, strongest, totals
from lse_cli.arrays import Floats
from lse_cli.distributions.classic import chi_square_tail, f_tail
from lse_cli.exact.fixed import to_floats
from lse_cli.exact.rational import root
from lse_cli.formula.parser import LEARNT_FUNCTIONS
from lse_cli.formula.tree import Call, Node, bare, names_in, show
from lse_cli.model.fitted import Rows
from lse_cli.model.general import Model
from lse_cli.model.robust import default_lags, summed_scores

_SUSPECT = 0.05  # a p-value below this makes the other tests allow for that fault
_PLAIN_CURVE = 0.001
_CAUTION = 10  # multiplies the p-value of a second look, by a test that rejects too often
_LEAST_CAP = 9.0
_SPREAD_BINS = [-0.9, 0.0, 0.9]  # in standard deviations of the fitted variance
_FEWEST_IN_A_BIN = 5
_LONGEST_MEMORY = 0.95


def _whitening(products: Floats, sizes: Floats) -> Floats:
    """Combinations with unit products and none between them. `sizes` say, for each column, what counts as nothing."""
    scales = 1 / np.sqrt(np.where(sizes > 0, sizes, np.inf))
    values, axes = np.linalg.eigh(products * scales * scales[:, None])
    whitening: Floats = axes[:, values > NOTHING] / np.sqrt(values[values > NOTHING]) * scales[:, None]
    return whitening


def numeric_predictors(model: Model) -> dict[Node, int]:
    """Each numeric variable that is a term by itself, and its column; of several from one input, only the first."""
    found: dict[tuple[str, ...], tuple[Node, int]] = {}
    for term in model.design.terms if model.unconstrained is model else ():
        variable, *others = term.variables
        if not others and not model.sample.layout.factor_of(variable):
            is_learnt = isinstance(variable, Call) and variable.function in LEARNT_FUNCTIONS
            base = bare(variable.operand if isinstance(variable, Call) and is_learnt else variable)
            found.setdefault(tuple(names_in(base)), (base, term.columns[0]))
    return dict(found.values())


@dataclass
class _Curve:
    """Some curves that the model may have missed, made orthonormal and orthogonal to X."""

    variable: Node | None  # None for powers of the fitted value
    whitening: Floats  # all curves × these
    scores: Floats  # their products with the residuals
    classical_p: float


class Evidence:
    def __init__(self, model: Model) -> None:
        self._model, self._rows, self._rank = model, model.sample.size, model.rank
        self._predictors = numeric_predictors(model)
        self._sources = self._standardising([*self._predictors.values(), model.fit.response])
        self._width = 3 * (self._rank + len(self._sources))
        self._fit_curves()
        self._sum_scores()
        self.correlations = correlations(model, self._white[: self._rank, : self._rank])
        self.spread = self._spread()

    def _standardising(self, columns: list[int]) -> Floats:
        """Directions that turn a row of Q into the standardised fitted part of each of these columns."""
        model, span = self._model, self._model.fit.span
        coordinates = span.coordinates(columns).T
        if span.holds([model.constant]):
            constant = span.coordinates([model.constant])[:, 0]
            coordinates = coordinates - np.outer(coordinates @ constant, constant) // (constant @ constant)
        directions = to_floats(coordinates, span.bits)
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        standardising: Floats = (
            directions * root(model.maps.total_weight) / np.where(lengths > span.relative_error, lengths, np.inf)
        )
        return standardising

    def _columns(self, rows: Rows, q: Floats) -> Floats:
        """Unweighted: 1, X as Q, the square of each predictor, and the fitted value's square and cube."""
        columns = np.empty((self._rank + len(self._sources) + 2, rows.frame.size))
        columns[0], columns[1 : self._rank + 1] = 1.0, rows.unweighted(q)
        sources = self._sources @ columns[1 : self._rank + 1]
        np.square(sources, out=columns[self._rank + 1 : -1])
        columns[-1] = columns[-2] * sources[-1]
        return columns

    def _fit_curves(self) -> None:
        def sums(rows: Rows) -> list[Floats]:
            columns, errors = (
                self._columns(rows, self._model.q(rows)),
                rows.errors(),
            )
            weighted, products, squares = rows.weighted(columns), np.dot(columns, columns.T), errors**2
            powers = np.array([squares.sum(), errors.sum(), squares @ errors, squares @ squares])
            return [
                products,
                products if weighted is columns else np.dot(weighted, weighted.T),
                weighted @ errors,
                powers,
            ]

        self._plain, weighted, with_errors, self._powers = totals(self._model.scan(sums, self._width))
        basis, curves = slice(1, self._rank + 1), slice(self._rank + 1, None)
        self._overlap = weighted[curves, basis]
        products = weighted[curves, curves] - self._overlap @ self._overlap.T
        fitted, df_residual = len(self._sources) - 1, self._model.df_residual
        candidates: list[tuple[list[int], Node | None]] = [([fitted, fitted + 1], None)]
        if self._rank > 2:
            candidates += [([index], variable) for index, variable in enumerate(self._predictors)]
        self._curves = []
        for chosen, variable in candidates:
            own = _whitening(products[np.ix_(chosen, chosen)], weighted[curves, curves].diagonal()[chosen])
            if df := own.shape[1]:
                whitening = np.eye(len(products))[:, chosen] @ own
                scores = with_errors[curves] @ whitening
                statistic = float(
                    scores @ scores / df / max((df_residual - scores @ scores) / (df_residual - df), NOTHING)
                )
                self._curves.append(_Curve(variable, whitening, scores, f_tail(statistic, df, df_residual - df)))
        # A plain curve is taken out of the residuals before their spread is judged, so that one fault is not two.
        plain = [curve for curve in self._curves if curve.classical_p < _PLAIN_CURVE]
        nothing = _Curve(None, np.zeros((len(products), 0)), np.zeros(0), 1.0)
        self._plainest = max(
            plain, key=lambda curve: (-curve.classical_p, curve.scores @ curve.scores), default=nothing
        )

    def _parts(self, rows: Rows) -> tuple[Floats, Floats, Floats, Floats]:
        """The columns, and the scores of Q and of the curves less X. Then, with the plainest curve in the model, the
        squared residuals and that curve's HC3 scores."""
        q, _, room = rows.orthonormal(self._model.maps.orthonormal)
        columns, errors = self._columns(rows, q), rows.errors()
        scores = np.vstack([q, rows.weighted(columns[self._rank + 1 :]) - self._overlap @ q])
        plainest = self._plainest.whitening.T @ scores[self._rank :]
        rest, rest_room = errors - self._plainest.scores @ plainest, room - (plainest**2).sum(axis=0)
        rest_room[rest_room < NOTHING] = np.inf
        scores *= errors / np.sqrt(np.where(room > 0, room, np.inf))
        # Squares are capped, or one outlier among heavy-tailed errors would pass for a change of variance.
        squares = np.minimum(rest**2 / rest_room, max(_LEAST_CAP, math.sqrt(self._rows)))
        return columns, scores, squares, plainest * (rest / rest_room)

    def _sum_scores(self) -> None:
        def sums(rows: Rows) -> list[Floats]:
            columns, scores, squares, plainest = self._parts(rows)
            return [np.dot(scores, scores.T), columns @ squares, np.array([squares @ squares]), plainest @ plainest.T]

        found = totals(self._model.scan(sums, self._width))
        self._white, self._with_squares, [self._fourth_powers], self._plainest_middle = found

    def _koenker(self, count: int, name: str) -> tuple[Finding, Floats, int]:
        """n·R² of the squared residuals on the first columns; the standardised fitted variance; and its df."""
        rows, means = self._rows, self._plain[0, :count] / self._rows
        whitening = _whitening(
            self._plain[:count, :count] - rows * np.outer(means, means), self._plain.diagonal()[:count]
        )
        explained = (self._with_squares[:count] - means * self._with_squares[0]) @ whitening
        total = self._fourth_powers - self._with_squares[0] ** 2 / rows
        statistic = float(rows * (explained @ explained) / total) if total > NOTHING * rows else 0.0
        index = np.zeros(len(self._plain))
        index[:count] = whitening @ explained * math.sqrt(rows) / (np.linalg.norm(explained) or 1)
        index[0] -= index[:count] @ means
        return (
            Finding(name, statistic, chi_square_tail(statistic, max(1, len(explained))), remedy="hc3"),
            index,
            len(explained),
        )

    def _spread(self) -> Finding | None:
        """None if the model has nothing along which the variance could change."""
        linear, wider = (
            self._koenker(self._rank + 1, "Koenker"),
            self._koenker(len(self._plain) - 1, "Koenker, with squares"),
        )
        wider[0].p_value = min(1.0, _CAUTION * wider[0].p_value)
        tests = [linear, wider] if wider[2] > linear[2] else [linear]
        finding = min((finding for finding, _, df in tests if df), key=lambda finding: finding.p_value, default=None)
        if finding and finding.p_value < _SUSPECT:
            finding.misstated = most_misstated(self._model, self._white[: self._rank, : self._rank], np.eye(self._rank))
            finding.size = self._gain_from_weighting(next(index for tested, index, _ in tests if tested is finding))
        return finding

    def _gain_from_weighting(self, index: Floats) -> float:
        """In standard errors. Least squares averages the variances, and weighting averages their reciprocals."""

        def sums(rows: Rows) -> list[Floats]:
            columns, _, squares, _ = self._parts(rows)
            bins = np.digitize(index @ columns, _SPREAD_BINS)
            return [np.array([np.bincount(bins, weights, len(_SPREAD_BINS) + 1) for weights in (None, squares)], float)]

        [by_bin] = totals(self._model.scan(sums, self._width))
        counts, squares = by_bin[:, by_bin[0] >= _FEWEST_IN_A_BIN]
        variances = np.maximum(squares / counts, NOTHING)
        return (
            math.sqrt((counts @ variances) * (counts @ (1 / variances))) / float(counts.sum()) if len(counts) else 1.0
        )

    def curve(self) -> Finding | None:
        """RESET in its score form, which unequal variance does not fool. None if the model fits every such curve.

        That form is weak in small samples, so a curve also counts if both the classical and the HC3 F test find it.
        """
        correlated = [finding for finding in self.correlations if finding.p_value < _SUSPECT and finding.size > 0]
        middle = self._curve_covariance(correlated)
        findings = []
        for curve in self._curves:
            tested = curve.scores @ _whitening(curve.whitening.T @ middle @ curve.whitening, np.ones(len(curve.scores)))
            statistic = float(tested @ tested)
            p_value = chi_square_tail(statistic, max(1, len(tested)))
            name = f"square of {show(curve.variable)}" if curve.variable else "RESET"
            if curve is self._plainest and not correlated:
                df = len(curve.scores)
                wald = float(curve.scores @ np.linalg.pinv(self._plainest_middle, hermitian=True) @ curve.scores)
                wald_p = f_tail(wald / df, df, self._model.df_residual - df) if self._plainest_middle.any() else 0.0
                if (cautious := _CAUTION * max(wald_p, curve.classical_p)) < p_value:
                    name, statistic, p_value = f"{name}, HC3 F", wald / df, cautious
            size = math.sqrt(curve.scores @ curve.scores / self._rows)
            findings.append(Finding(name, statistic, p_value, size, curved=curve.variable))
        return strongest(findings)

    def _curve_covariance(self, correlated: list[Finding]) -> Floats:
        if not correlated or not self._curves:
            return self._white[self._rank :, self._rank :]
        finding, lags = min(correlated, key=lambda finding: finding.p_value), default_lags(self._rows)
        middle = summed_scores(
            self._model, finding.remedy, lambda rows: self._parts(rows)[1][self._rank :], len(self._overlap), lags
        )
        if finding.remedy == "hac":  # add what a first-order autoregression has beyond Bartlett's window
            memory = min(finding.size, _LONGEST_MEMORY)
            window = 1 + 2 * sum((1 - lag / (lags + 1)) * memory**lag for lag in range(1, lags + 1))
            middle *= (1 + memory) / (1 - memory) / window
        return middle

    def shape(self) -> tuple[Finding, float, float] | None:
        """Jarque and Bera's test with the exact moments for n rows; the skewness; the excess kurtosis."""
        n = self._rows
        second, first, third, fourth = self._powers / n
        variance = second - first**2
        if n < 5 or variance < NOTHING:
            return None
        skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
        kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2
        statistic = skewness**2 * (n + 1) * (n + 3) / (6 * (n - 2))
        statistic += (
            (kurtosis - 3 * (n - 1) / (n + 1)) ** 2 * (n + 1) ** 2 * (n + 3) * (n + 5) / (24 * n * (n - 2) * (n - 3))
        )
        return Finding("Jarque-Bera", float(statistic), chi_square_tail(statistic, 2)), skewness, kurtosis - 3
