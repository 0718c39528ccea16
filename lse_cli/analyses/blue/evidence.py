"""What the residuals say about each condition: a test, and the size of what it found.

Everything is summed over rows of Q and of the residuals over σ̂, which are well scaled, so doubles are enough.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from lse_cli.analyses.coefficients import Reported
from lse_cli.arrays import Floats, Ints
from lse_cli.core.fixed import to_floats
from lse_cli.core.sandwich import cluster_totals, newey_west
from lse_cli.distributions.classic import chi_square_tail, f_tail
from lse_cli.formula.parser import LEARNT_FUNCTIONS
from lse_cli.formula.tree import Call, Node, bare, names_in, show
from lse_cli.model.fitted import Rows
from lse_cli.model.general import Model
from lse_cli.model.robust import default_lags, summed_scores

_NOTHING = 1e-9  # of a squared length, what is left when a column depends on others
_SPREAD_BINS = [-0.9, 0.0, 0.9]  # in standard deviations of the fitted variance
_FEWEST_IN_A_BIN = 5
_LONGEST_MEMORY = 0.95


@dataclass
class Misstated:
    """The coefficient whose standard error is furthest off, and the honest error over the stated one."""

    term: str
    ratio: float

    @property
    def factor(self) -> float:
        return max(self.ratio, 1 / self.ratio)


@dataclass
class Finding:
    test: str
    statistic: float
    p_value: float
    size: float = 0.0  # of a missed curve over σ, of a correlation, or the gain from weighting
    misstated: Misstated | None = None
    remedy: str = ""  # the --se that allows for it
    curved: Node | None = None  # the predictor to blame, if there is one


def strongest(findings: list[Finding]) -> Finding | None:
    """The most significant, with Bonferroni's correction for having looked at all."""
    if not findings:
        return None
    best = min(findings, key=lambda finding: (finding.p_value, -finding.statistic))
    best.p_value = min(1.0, best.p_value * len(findings))
    return best


def _whitening(products: Floats, sizes: Floats) -> Floats:
    """Combinations with unit products and none between them. `sizes` say, for each column, what counts as nothing."""
    scales = 1 / np.sqrt(np.where(sizes > 0, sizes, np.inf))
    values, axes = np.linalg.eigh(products * scales * scales[:, None])
    whitening: Floats = axes[:, values > _NOTHING] / np.sqrt(values[values > _NOTHING]) * scales[:, None]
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


class Evidence:
    def __init__(self, model: Model) -> None:
        self._model, self._rows, self._rank = model, model.sample.size, model.rank
        reported = Reported(model)
        moving = [
            at
            for at, row in enumerate(reported.functions.rough_directions)
            if at not in reported.undefined and row.any()
        ]
        self._terms = [model.names[at] for at in moving]
        self._directions = reported.functions.rough_directions[moving]
        self.predictors = numeric_predictors(model)
        self._sources = self._standardising([*self.predictors.values(), model.fit.response])
        self._width = 3 * (self._rank + len(self._sources))
        self._first_pass()
        self._second_pass()
        self.correlations = [finding for finding in (self._serial(), self._clustered()) if finding]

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
            directions * model.root_total_weight / np.where(lengths > span.relative_error, lengths, np.inf)
        )
        return standardising

    def _columns(self, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """Unweighted: 1, X as Q, the square of each predictor, and the fitted value's square and cube. Then the
        residuals, as they are and over √(1 − h)."""
        q, _, room = rows.orthonormal(self._model.basis_map)
        columns = np.empty((self._rank + len(self._sources) + 2, rows.frame.size))
        columns[0], columns[1 : self._rank + 1] = 1.0, rows.unweighted(q)
        sources = self._sources @ columns[1 : self._rank + 1]
        np.square(sources, out=columns[self._rank + 1 : -1])
        columns[-1] = columns[-2] * sources[-1]
        errors = rows.errors()
        return columns, errors, errors / np.sqrt(np.where(room > 0, room, np.inf))

    def _first_pass(self) -> None:
        def sums(rows: Rows) -> list[Floats]:
            columns, errors, adjusted = self._columns(rows)
            weighted = rows.weighted(columns)
            products = columns @ columns.T
            squares = adjusted**2
            powers = np.array(
                [errors @ errors, errors.sum(), errors**2 @ errors, errors**2 @ errors**2, squares @ squares]
            )
            return [
                products,
                products if weighted is columns else weighted @ weighted.T,
                weighted @ errors,
                columns @ squares,
                powers,
            ]

        self._plain, weighted, with_errors, self._with_squares, self._powers = totals(
            self._model.scan(sums, self._width)
        )
        basis, curves = slice(1, self._rank + 1), slice(self._rank + 1, None)
        self._overlap = weighted[curves, basis]
        self._curve_sizes = weighted[curves, curves].diagonal()
        self._curve_products = weighted[curves, curves] - self._overlap @ self._overlap.T
        self._curve_scores = with_errors[curves]
        self._spread_tests = [self._koenker(self._rank + 1, "Koenker")]
        wider = self._koenker(len(self._plain) - 1, "Koenker, with squares")
        if wider[2] > self._spread_tests[0][2]:
            self._spread_tests.append(wider)

    def _koenker(self, count: int, name: str) -> tuple[Finding, Floats, int]:
        """n·R² of the squared residuals on the first columns; the standardised fitted variance; and its df."""
        rows, means = self._rows, self._plain[0, :count] / self._rows
        whitening = _whitening(
            self._plain[:count, :count] - rows * np.outer(means, means), self._plain.diagonal()[:count]
        )
        explained = (self._with_squares[:count] - means * self._with_squares[0]) @ whitening
        total = self._powers[4] - self._with_squares[0] ** 2 / rows
        statistic = float(rows * (explained @ explained) / total) if total > _NOTHING * rows else 0.0
        index = np.zeros(len(self._plain))
        index[:count] = whitening @ explained * math.sqrt(rows) / (np.linalg.norm(explained) or 1)
        index[0] -= index[:count] @ means
        return Finding(name, statistic, chi_square_tail(statistic, max(1, len(explained)))), index, len(explained)

    def _scores(self, rows: Rows, columns: Floats, adjusted: Floats) -> Floats:
        """Q, and the curves with X taken out of them, times the residuals."""
        columns[self._rank + 1 :] -= self._overlap @ columns[1 : self._rank + 1]
        columns *= rows.weighted(adjusted)
        return columns[1:]

    def _second_pass(self) -> None:
        _, index, _ = min(self._spread_tests, key=lambda test: test[0].p_value)

        def sums(rows: Rows) -> list[Floats]:
            columns, _, adjusted = self._columns(rows)
            fitted_variance = index @ columns
            bins = sum((fitted_variance > edge for edge in _SPREAD_BINS), np.zeros(rows.frame.size, np.intp))
            by_bin = [np.bincount(bins, weights, len(_SPREAD_BINS) + 1) for weights in (None, adjusted**2)]
            scores = self._scores(rows, columns, adjusted)
            return [scores @ scores.T, np.array(by_bin, float)]

        self._white, self._bins = totals(self._model.scan(sums, self._width))

    def _misstated(self, honest: Floats, stated: Floats) -> Misstated | None:
        tops, bottoms = (((self._directions @ middle) * self._directions).sum(axis=1) for middle in (honest, stated))
        is_known = (bottoms > 0) & (tops > _NOTHING * bottoms)
        ratios = np.sqrt(np.where(is_known, tops, 1) / np.where(is_known, bottoms, 1))
        if not is_known.any():
            return None
        worst = int(np.abs(np.log(ratios)).argmax())
        return Misstated(self._terms[worst], float(ratios[worst]))

    def spread(self) -> Finding | None:
        """None if the model has nothing along which the variance could change."""
        finding = strongest([finding for finding, _, df in self._spread_tests if df])
        if finding:
            finding.remedy = "hc3"
            finding.misstated = self._misstated(self._white[: self._rank, : self._rank], np.eye(self._rank))
            counts, sums = self._bins[:, self._bins[0] >= _FEWEST_IN_A_BIN]
            # Least squares averages the variances, and weighting averages their reciprocals.
            variances = np.maximum(sums / counts, _NOTHING)
            finding.size = (
                math.sqrt((counts @ variances) * (counts @ (1 / variances))) / counts.sum() if len(counts) else 1.0
            )
        return finding

    def curve(self) -> Finding | None:
        """RESET in its score form. None if the model can already fit every such curve."""
        middle = self._curve_covariance()
        fitted = len(self._sources) - 1
        candidates: list[tuple[list[int], Node | None]] = [([fitted, fitted + 1], None)]
        if self._rank > 2:
            candidates += [([index], variable) for index, variable in enumerate(self.predictors)]
        findings = []
        for chosen, variable in candidates:
            block = np.ix_(chosen, chosen)
            whitening = _whitening(self._curve_products[block], self._curve_sizes[chosen])
            scores = self._curve_scores[chosen] @ whitening
            tested = scores @ _whitening(whitening.T @ middle[block] @ whitening, np.ones(len(scores)))
            if len(tested):
                statistic, size = float(tested @ tested), math.sqrt(scores @ scores / self._rows)
                name = f"square of {show(variable)}" if variable else "RESET"
                findings.append(
                    Finding(name, statistic, chi_square_tail(statistic, len(tested)), size, curved=variable)
                )
        return strongest(findings)

    def _curve_covariance(self) -> Floats:
        """It allows for correlation that was found, so that one fault is not reported as two."""
        found = [finding for finding in self.correlations if finding.p_value < 0.05 and finding.size > 0]
        if not found:
            return self._white[self._rank :, self._rank :]
        finding, lags = min(found, key=lambda finding: finding.p_value), default_lags(self._rows)

        def scores(rows: Rows) -> Floats:
            columns, _, adjusted = self._columns(rows)
            return self._scores(rows, columns, adjusted)[self._rank :]

        middle = summed_scores(self._model, finding.remedy, scores, len(self._curve_scores), lags)
        if finding.remedy == "hac":  # add what a first-order autoregression has beyond Bartlett's window
            memory = min(finding.size, _LONGEST_MEMORY)
            window = 1 + 2 * sum((1 - lag / (lags + 1)) * memory**lag for lag in range(1, lags + 1))
            middle *= (1 + memory) / (1 - memory) / window
        return middle

    def _basis_and_errors(self, rows: Rows) -> Floats:
        return np.vstack([rows.weighted(self._model.basis_map(rows.slabs)), rows.errors()])

    def _serial(self) -> Finding | None:
        model, rank = self._model, self._rank
        if not model.sample.recipe.order:
            return None
        lagged, white = np.zeros(3), np.zeros((rank, rank))

        def scores() -> Iterator[Floats]:
            last = np.zeros((rank + 1, 1))
            for chunk in model.ordering.arrange(model.scan(self._basis_and_errors, rank), rank + 1):
                products = chunk * np.hstack([last, chunk[:, :-1]])
                lagged[:] += products[-1].sum(), products[-1] @ products[-1], products[:-1].sum()
                last, own = chunk[:, -1:], chunk[:-1] * chunk[-1]
                white[:] += own @ own.T
                yield own

        middle = newey_west(
            scores(), rank, min(self._rows - 1, model.sample.recipe.request.lags or default_lags(self._rows))
        )
        total, variance, from_fitting = lagged  # fitting alone makes neighbours' residuals correlate by −Σ h(i, i+1)
        statistic = (total + from_fitting) / math.sqrt(variance) if variance else 0.0
        p_value = chi_square_tail(statistic**2, 1)
        return Finding(
            "lag-one correlation", statistic, p_value, total / model.df_residual, self._misstated(middle, white), "hac"
        )

    def _clustered(self) -> Finding | None:
        """An analysis of variance of the residuals by cluster, with the degrees of freedom that the fit has left it."""
        model, rank = self._model, self._rank
        name = model.sample.recipe.cluster
        if not name:
            return None

        def parts(rows: Rows) -> tuple[Ints, Floats]:
            both = self._basis_and_errors(rows)
            return rows.frame.labels[name], np.vstack([both[:-1] * both[-1], both, np.ones(rows.frame.size)])

        sums = cluster_totals(model.scan(parts, 3 * rank), 2 * rank + 2, len(model.sample.levels[name]))
        scores, bases, errors, counts = sums[:rank], sums[rank:-2], sums[-2], sums[-1]
        between, df = (
            float(errors**2 @ (1 / counts)),
            len(counts) - float(np.einsum("ij,ij->j", bases, bases) @ (1 / counts)),
        )
        df_within = model.df_residual - df
        if min(df, df_within) < 0.5 or len(counts) < 2:
            return None
        statistic = between / df / max((model.df_residual - between) / df_within, _NOTHING)
        correlation = (statistic - 1) / (statistic - 1 + self._rows / len(counts))
        middle = scores @ scores.T * len(counts) / (len(counts) - 1) * (self._rows - 1) / model.df_residual
        misstated = self._misstated(middle, self._white[:rank, :rank])
        return Finding(
            "correlation within clusters",
            statistic,
            f_tail(statistic, df, df_within),
            correlation,
            misstated,
            "cluster",
        )

    def shape(self) -> tuple[Finding, float, float] | None:
        """Jarque and Bera's test with the exact moments for n rows; the skewness; the excess kurtosis."""
        n = self._rows
        second, first, third, fourth = self._powers[:4] / n
        variance = second - first**2
        if n < 5 or variance < _NOTHING:
            return None
        skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
        kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2
        statistic = skewness**2 * (n + 1) * (n + 3) / (6 * (n - 2))
        statistic += (
            (kurtosis - 3 * (n - 1) / (n + 1)) ** 2 * (n + 1) ** 2 * (n + 3) * (n + 5) / (24 * n * (n - 2) * (n - 3))
        )
        return Finding("Jarque-Bera", float(statistic), chi_square_tail(statistic, 2)), skewness, kurtosis - 3


def totals(parts: Iterable[list[Floats]]) -> list[Floats]:
    """Add up lists of arrays, in their order."""
    sums: list[Floats] = []
    for part in parts:
        sums = [total + more for total, more in zip(sums, part)] if sums else part
    return sums
