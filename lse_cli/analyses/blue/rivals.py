"""Other linear estimators beside least squares.

Each is (Z'X)⁻¹Z'Y for some Z, so cross-products give its variance and no n × n matrix is needed. X is taken as Q, and
under weights the model is that of √w·Y on √w·X.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from lse_cli.analyses.blue.finding import totals
from lse_cli.analyses.blue.rival_file import RivalFile
from lse_cli.analyses.coefficients import Reported
from lse_cli.analyses.questions import estimable
from lse_cli.arrays import Flags, Floats
from lse_cli.core.functions import Functions
from lse_cli.errors import listing
from lse_cli.exact.fixed import to_floats
from lse_cli.exact.quantiles import order_statistics
from lse_cli.exact.rational import double
from lse_cli.model.fitted import Rows
from lse_cli.model.general import Model
from lse_cli.report import Note, Table, Value
from lse_cli.spool import Spool

LEAST_SQUARES = "least_squares"
_UNBIASED = 1e-6  # lets through weights that were typed with seven digits

Instruments = Callable[[Rows, Floats], Floats]  # from some rows and their Q to their Z, both with rows last


@dataclass
class Estimator:
    """It estimates term `terms[i]` by mixes[i] · Z'Y, in that term's unit."""

    name: str
    instruments: Instruments
    terms: list[int]
    mixes: Floats
    misses: Floats  # AX − I, on the basis Q
    variances: Floats  # over σ²
    is_unbiased: Flags


class Contest:
    def __init__(self, model: Model) -> None:
        self.model = model
        recipe = model.sample.recipe
        reported = Reported(model)
        expressions = [model.vocabulary.expression(text, "--estimate") for text in recipe.request.estimates]
        linears = [*model.coefficients, *estimable(model, expressions, recipe.request.estimates)[1]]
        names = [
            *(estimand or name for estimand, name in zip(reported.estimands, model.names)),
            *recipe.request.estimates,
        ]
        is_moving = [direction.any() for direction in Functions(model.fit, linears).rough_directions]
        self._chosen = [at for at in range(len(names)) if at not in reported.undefined and is_moving[at]]
        self.terms = [names[at] for at in self._chosen]
        self.functions = Functions(model.fit, [linears[at] for at in self._chosen])
        self.units = np.array([double(unit) for unit in self.functions.units])

        instruments = {LEAST_SQUARES: lambda rows, q: q, **_lines_through_groups(model), **self._general()}
        file = RivalFile(recipe.request.rival, model, self.terms) if recipe.request.rival else None
        if file:
            instruments["file"] = lambda rows, q: rows.unweighted(file.weights(rows.frame.rows))

        def sums(rows: Rows) -> list[Floats]:
            q, variances = model.q(rows), self.variances(rows)
            parts = [np.array([variances.sum()])]
            for instrument in instruments.values():
                z = instrument(rows, q)
                parts += [z @ q.T, (z * variances if recipe.variance else z) @ z.T]
            return parts

        total, *products = totals(model.scan(sums, 4 * model.rank))
        self.mean_variance = float(total[0]) / model.sample.size
        self.estimators = [
            self._estimator(
                name, instrument, with_basis, with_itself / self.mean_variance, file if name == "file" else None
            )
            for (name, instrument), with_basis, with_itself in zip(instruments.items(), products[::2], products[1::2])
        ]

    def variances(self, rows: Rows) -> Floats:
        """Of the weighted errors, up to a factor."""
        variance = self.model.sample.recipe.variance
        return (
            rows.weighted(rows.weighted(rows.evaluator.value(variance).doubles()))
            if variance
            else np.ones(rows.frame.size)
        )

    def _general(self) -> dict[str, Instruments]:
        recipe = self.model.sample.recipe
        rivals: dict[str, Instruments] = {
            "odd_rows": lambda rows, q: q * (np.arange(1, rows.frame.size + 1) + rows.frame.position & 1)
        }
        if weights := recipe.rival_weights:
            rivals["weighted"] = lambda rows, q: (
                q * rows.unweighted(rows.unweighted(rows.evaluator.value(weights).doubles()))
            )
        if recipe.variance:
            rivals["gls"] = lambda rows, q: q / self.variances(rows)
        return rivals

    def _estimator(
        self, name: str, instruments: Instruments, with_basis: Floats, with_itself: Floats, file: RivalFile | None
    ) -> Estimator:
        terms = file.terms if file else list(range(len(self.terms)))
        directions = self.functions.rough_directions[terms]
        mixes = np.diag(1 / self.units[terms]) if file else directions @ np.linalg.pinv(with_basis, rcond=1e-13)
        misses = mixes @ with_basis - directions
        is_unbiased = np.linalg.norm(misses, axis=1) <= _UNBIASED * np.linalg.norm(directions, axis=1)
        return Estimator(
            name, instruments, terms, mixes, misses, ((mixes @ with_itself) * mixes).sum(axis=1), is_unbiased
        )

    def biases(self, estimator: Estimator) -> Floats:
        """If the coefficients were as estimated."""
        fit = self.model.fit
        mean = to_floats(fit.projection.coordinates, fit.span.bits) * double(fit.response_length)
        return np.where(estimator.is_unbiased, 0.0, estimator.misses @ mean * self.units[estimator.terms])


def _lines_through_groups(model: Model) -> dict[str, Instruments]:
    """With one numeric predictor: the lines through the mean points of its lowest and its highest rows."""
    sample = model.sample
    if sample.factors or not sample.recipe.formula.has_intercept or not model.rank == len(model.names) == 2:
        return {}
    [slope] = model.design.columns[1:]
    features = sample.layout.strata[0].features
    feature = features[max(slope, key=lambda at: len(features[at]))]
    origin: Fraction = next(sample.scan(lambda evaluator: evaluator.monomial(feature).at(0)))

    def predictor(rows: Rows) -> Floats:
        return rows.evaluator.monomial(feature).sort_keys(origin)

    values: Spool[Floats] = Spool()
    for chunk in model.scan(predictor):
        values.append(chunk, chunk.nbytes)
    sizes = {"endpoints": 1, "two_groups": sample.size // 2, "three_groups": max(1, sample.size // 3)}
    ranks = [rank for size in sizes.values() for rank in (size - 1, sample.size - size)]
    edges = np.array(order_statistics(values, sample.size, ranks)).reshape(3, 2, 1)
    signs = np.array([[1], [-1]])
    beyond, tied = totals(
        [((chunk - edges) * signs < 0).sum(axis=2) * 1.0, (chunk == edges).sum(axis=2) * 1.0] for chunk in values
    )
    # Rows that tie on an edge share the places left, so that their order does not matter.
    shares = ((np.array(list(sizes.values()))[:, None] - beyond) / tied)[:, :, None]

    def line(index: int) -> Instruments:
        def instruments(rows: Rows, q: Floats) -> Floats:
            distances = (predictor(rows) - edges[index]) * signs
            return rows.unweighted((distances < 0) + (distances == 0) * shares[index])

        return instruments

    return {name: line(index) for index, name in enumerate(sizes)}


def rivals(contest: Contest) -> Table:
    best, *others = contest.estimators
    rows: list[tuple[Value, ...]] = []
    notes = []
    for rival in others:
        ratios = (rival.variances / best.variances[rival.terms]).tolist()
        names = [contest.terms[term] for term in rival.terms]
        is_defined = rival.is_unbiased | (rival.name == "file")
        rows += [
            (rival.name, name, bool(is_unbiased), ratio if defined else None)
            for name, is_unbiased, ratio, defined in zip(names, rival.is_unbiased, ratios, is_defined)
        ]
        if lost := [name for name, defined in zip(names, is_defined) if not defined]:
            notes.append(
                Note("rival_undefined", f"The rows that {rival.name} uses cannot estimate {listing(lost, 4)}.")
            )
        elif not rival.is_unbiased.all():
            biased = (
                f"{name} by {bias:+.4g}"
                for name, bias, is_so in zip(names, contest.biases(rival), rival.is_unbiased)
                if not is_so
            )
            message = (
                f"The rival in the file is biased (AX ≠ I): at the fitted coefficients it misses {listing(biased)}."
            )
            notes.append(Note("biased_rival", f"{message} The theorem does not speak of biased estimators."))
        if rival.name == "gls" and ratios and min(ratios) < 1 - 1e-9:
            gain, name = 1 - min(ratios), names[ratios.index(min(ratios))]
            message = (
                f"Under this --variance least squares is not the best: gls has {gain:.1%} less variance for {name}."
            )
            notes.append(Note("not_best", f"{message} Fit it with --weights set to 1 over the variance."))
    return Table.of_rows("rivals", rows, notes, "variance over that of least squares")
