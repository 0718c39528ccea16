"""The theorem at work: its identities checked on the rows, and its estimators tried on simulated responses."""

import math

import numpy as np

from lse_cli import limits
from lse_cli.analyses.blue.finding import totals
from lse_cli.analyses.blue.rivals import Contest
from lse_cli.arrays import Floats
from lse_cli.errors import InputError, ModelError
from lse_cli.exact.rational import double
from lse_cli.model.fitted import Rows
from lse_cli.report import Table, Value

_DRAWS_A_CHUNK = 1 << 20


def _relative(error: Floats | float, size: Floats | float) -> float:
    return float(np.linalg.norm(error) / (np.linalg.norm(size) or 1.0))


def identities(contest: Contest) -> Table:
    """The n × n matrices are never formed: each identity is tried on fixed random vectors u and v, and a vector t."""
    model = contest.model
    rival = next(
        (each for each in contest.estimators[1:] if each.is_unbiased.all() and each.terms), contest.estimators[0]
    )
    generator = np.random.default_rng(0)
    blend, t = generator.standard_normal(len(rival.terms)), generator.standard_normal(model.rank)
    directions = contest.functions.rough_directions[rival.terms]
    blend /= np.linalg.norm(directions, axis=1)

    def probes(rows: Rows) -> Floats:
        return np.random.default_rng(rows.frame.position + 1).standard_normal((2, rows.frame.size))

    def first(rows: Rows) -> list[Floats]:
        q, residuals = model.q(rows), rows.weighted(rows.residuals())
        own, best = blend @ rival.mixes @ rival.instruments(rows, q), blend @ directions @ q
        sums = [
            residuals @ residuals,
            (q * q).sum(),
            own @ (t @ q),
            own @ own,
            best @ best,
            (own - best) @ (own - best),
        ]
        return [q @ residuals, probes(rows) @ q.T, np.array(sums)]

    with_residuals, coordinates, (rss, trace, recovered, own, best, gap) = totals(model.scan(first, 3 * model.rank))

    def second(rows: Rows) -> list[Floats]:
        q = model.q(rows)
        projected = coordinates @ q
        return [q @ projected[1], (probes(rows) * projected[::-1]).sum(axis=1)]

    twice, (u_pv, v_pu) = totals(model.scan(second, model.rank))
    errors = {
        "X'R = 0": _relative(with_residuals, math.sqrt(rss)),
        "P² = P": _relative(twice - coordinates[1], coordinates[1]),
        "P' = P": _relative(u_pv - v_pu, math.prod(np.linalg.norm(coordinates, axis=1))),
        "trace P = rank": _relative(trace - model.rank, model.rank),
        "AX = I": _relative(recovered - blend @ directions @ t, math.sqrt(best * (t @ t))),
        "cov(rival) − cov(β̂) = σ²BB'": _relative(own - best - gap, own),
    }
    return Table.of_rows("identities", errors.items(), caption=f"relative errors; the rival is {rival.name}")


def _draw(generator: np.random.Generator, kind: str, shape: tuple[int, int]) -> Floats:
    """Errors of mean 0 and variance 1."""
    if kind == "skewed":
        return generator.standard_exponential(shape) - 1
    return generator.standard_t(5, shape) * math.sqrt(3 / 5) if kind == "heavy" else generator.standard_normal(shape)


def simulation(contest: Contest) -> Table:
    model, estimators = contest.model, contest.estimators
    request = model.sample.recipe.request
    if model.variance is None:
        raise ModelError("--simulate needs an estimate of σ, and the model has no residual degrees of freedom.")
    draws, count = request.simulate or 0, sum(len(estimator.terms) for estimator in estimators)
    if draws * count > limits.SIMULATED_VALUES:
        raise InputError(
            f"--simulate passes the limit of {limits.SIMULATED_VALUES:,} estimates. "
            f"Use {limits.SIMULATED_VALUES // count} draws or fewer."
        )

    def weights(rows: Rows) -> Floats:
        q = model.q(rows)
        stacked = np.vstack([estimator.mixes @ estimator.instruments(rows, q) for estimator in estimators])
        stacked *= np.sqrt(contest.variances(rows) / contest.mean_variance)
        return stacked

    # Every estimator is linear, so its error is its weights times the errors drawn, plus its bias.
    generator, noise = np.random.default_rng(request.seed), np.zeros((count, draws))
    step = max(1, _DRAWS_A_CHUNK // draws)
    for chunk in model.scan(weights, 2 * count):
        for start in range(0, chunk.shape[1], step):
            part = chunk[:, start : start + step]
            noise += part @ _draw(generator, request.errors, (part.shape[1], draws))

    truths, outcomes = [double(value) for value in contest.functions.estimates()], iter(noise)
    rows: list[tuple[Value, ...]] = []
    for estimator in estimators:
        for term, bias, variance, is_unbiased in zip(
            estimator.terms, contest.biases(estimator), estimator.variances, estimator.is_unbiased
        ):
            errors = next(outcomes) * (scale := contest.units[term] * model.sigma)
            if is_unbiased or estimator.name == "file":
                results = truths[term] + bias + errors.mean(), errors.var(ddof=1), variance * scale**2
                rows.append((estimator.name, contest.terms[term], truths[term], *map(float, results)))
    return Table.of_rows("simulation", rows, caption=f"{draws:,} draws, {request.errors} errors, seed {request.seed}")
