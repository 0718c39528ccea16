"""The theorem at work: its identities checked on the rows, and its estimators tried on simulated responses."""

import math
from typing import NamedTuple

import numpy as np

from lse_cli import limits
from lse_cli.arrays import Floats
from lse_cli.errors import InputError, ModelError
from lse_cli.exact.rational import double
from lse_cli.model.blue.finding import added_up
from lse_cli.model.blue.rivals import EstimatorComparison
from lse_cli.model.rows import FittedRows

_DRAWS_A_CHUNK = 1 << 20


def _relative_error(error: Floats | float, size: Floats | float) -> float:
    return float(np.linalg.norm(error) / (np.linalg.norm(size) or 1.0))


class _FirstPass(NamedTuple):
    q_residuals: Floats  # Q'e
    q_probes: Floats  # Q'u and Q'v
    rss: float
    trace: float
    recovered: float  # a'Qt, for the rival's weights a on y
    rival_variance: float
    best_variance: float
    difference: float  # ‖a − a(least squares)‖²


class _SecondPass(NamedTuple):
    q_projected: Floats  # Q'Pv
    crossed: Floats  # u'Pv and v'Pu


def identities(comparison: EstimatorComparison) -> tuple[dict[str, float], str]:
    """Each identity's relative error, and the rival used.

    The n × n matrices are never formed: each identity is tried on fixed random vectors u and v, and a vector t.
    """
    model, (best, *rivals) = comparison.model, comparison.estimators
    rival = next((each for each in rivals if each.is_unbiased.all() and each.terms), best)
    generator = np.random.default_rng(0)
    term_mix = generator.standard_normal(len(rival.terms))  # makes one function of all the terms
    true_mean = generator.standard_normal(model.rank)  # t, on the basis Q
    directions = comparison.contrasts.directions_as_floats[rival.terms]
    term_mix /= np.linalg.norm(directions, axis=1)

    def probes(rows: FittedRows) -> Floats:
        return np.random.default_rng(rows.block.position + 1).standard_normal((2, rows.size))

    def first_pass(rows: FittedRows) -> _FirstPass:
        q, residuals = model.q(rows), rows.weighted(rows.residuals())
        own, least = term_mix @ rival.a @ rival.instruments(rows, q), term_mix @ directions @ q
        sums = (
            residuals @ residuals,
            (q * q).sum(),
            own @ (true_mean @ q),
            own @ own,
            least @ least,
            (own - least) @ (own - least),
        )
        return _FirstPass(q @ residuals, probes(rows) @ q.T, *map(float, sums))

    first = added_up(model.scan(first_pass, 3 * model.rank))

    def second_pass(rows: FittedRows) -> _SecondPass:
        q = model.q(rows)
        projected = first.q_probes @ q
        return _SecondPass(q @ projected[1], (probes(rows) * projected[::-1]).sum(axis=1))

    second = added_up(model.scan(second_pass, 3 * model.rank))
    errors = {
        "X'R = 0": _relative_error(first.q_residuals, math.sqrt(first.rss)),
        "P² = P": _relative_error(second.q_projected - first.q_probes[1], first.q_probes[1]),
        "P' = P": _relative_error(
            second.crossed[0] - second.crossed[1], math.prod(np.linalg.norm(first.q_probes, axis=1))
        ),
        "trace P = rank": _relative_error(first.trace - model.rank, model.rank),
        "AX = I": _relative_error(
            first.recovered - term_mix @ directions @ true_mean,
            math.sqrt(first.best_variance * (true_mean @ true_mean)),
        ),
        "cov(rival) − cov(β̂) = σ²BB'": _relative_error(
            first.rival_variance - first.best_variance - first.difference, first.rival_variance
        ),
    }
    return errors, rival.name


def _draw(generator: np.random.Generator, kind: str, shape: tuple[int, int]) -> Floats:
    """Errors of mean 0 and variance 1."""
    if kind == "skewed":
        return generator.standard_exponential(shape) - 1
    return generator.standard_t(5, shape) * math.sqrt(3 / 5) if kind == "heavy" else generator.standard_normal(shape)


class Simulated(NamedTuple):
    estimator: str
    term: str
    true_value: float
    mean: float
    variance: float
    theory_variance: float


def simulation(comparison: EstimatorComparison, draws: int, seed: int, errors: str) -> list[Simulated]:
    """Every estimator is linear, so its error is its weights times the errors drawn, plus its bias."""
    model, estimators = comparison.model, comparison.estimators
    if model.variance is None:
        raise ModelError("--simulate needs an estimate of σ, and the model has no residual degrees of freedom.")
    count = sum(len(estimator.terms) for estimator in estimators)
    if draws * count > limits.SIMULATED_VALUES:
        most = limits.SIMULATED_VALUES // count
        raise InputError(
            f"--simulate passes the limit of {limits.SIMULATED_VALUES:,} estimates. Use {most} draws or fewer."
        )

    def weights(rows: FittedRows) -> Floats:
        q = model.q(rows)
        stacked = np.vstack([estimator.a @ estimator.instruments(rows, q) for estimator in estimators])
        stacked *= np.sqrt(comparison.variances(rows) / comparison.mean_variance)
        return stacked

    generator, noise = np.random.default_rng(seed), np.zeros((count, draws))
    step = max(1, _DRAWS_A_CHUNK // draws)
    for chunk in model.scan(weights, 2 * count):
        for start in range(0, chunk.shape[1], step):
            part = chunk[:, start : start + step]
            noise += part @ _draw(generator, errors, (part.shape[1], draws))

    truths, outcomes = [double(value) for value in comparison.contrasts.estimates], iter(noise)
    results = []
    for estimator in estimators:
        for term, bias, variance, is_defined in zip(
            estimator.terms, comparison.biases(estimator), estimator.variances, estimator.is_defined
        ):
            scale = comparison.units[term] * model.sigma
            drawn = next(outcomes) * scale
            if is_defined:
                moments = truths[term] + bias + drawn.mean(), drawn.var(ddof=1), variance * scale**2
                results.append(Simulated(estimator.name, comparison.terms[term], truths[term], *map(float, moments)))
    return results
