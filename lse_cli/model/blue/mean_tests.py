"""Is the mean linear in the columns of X? Tests of a curve that the model has missed."""

import math

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.distributions.classic import chi_square_tail, f_tail
from lse_cli.model.blue.auxiliary import Auxiliary, Curve
from lse_cli.model.blue.finding import CAUTION, Finding, Missed, strongest, whitening
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.covariance import FTest
from lse_cli.model.lack_of_fit import lack_of_fit
from lse_cli.model.linear import LinearModel
from lse_cli.model.meat import meat_of_clusters
from lse_cli.model.rows import FittedRows
from lse_cli.model.standard_errors import default_lags
from lse_cli.model.timeline import Timeline

_LARGEST_LAG_ONE = 0.95  # a lag-one correlation beyond this would make the allowance for it endless
_HEAVY_TAILS = 2  # multiplies the classical p-value: one wild error in an extreme row looks like a curve
_LEAST_PURE_SHARE = 0.1  # of the residual degrees of freedom. A few chance ties do not speak for the other rows' σ


def _finding(curve: Curve, form: str, statistic: float, p_value: float, rows: int) -> Finding:
    size = math.sqrt(curve.scores @ curve.scores / rows)
    return Finding(curve.name + form, statistic, p_value, size, missed=curve.kind, curved=curve.variable)


def score_test(curve: Curve, meat: Floats, rows: int) -> Finding:
    """Ramsey's RESET in its score form, s'M⁻¹s ~ χ², which unequal variance does not fool."""
    own_meat = curve.combinations.T @ meat @ curve.combinations
    standardised = curve.scores @ whitening(own_meat, np.ones(len(curve.scores)))
    statistic = float(standardised @ standardised)
    return _finding(curve, "", statistic, chi_square_tail(statistic, max(1, len(standardised))), rows)


def hc3_test(auxiliary: Auxiliary) -> Finding:
    """F = s'M⁻¹s / q with the clearest curve in the model. It counts only as far as the classical F agrees.

    The score form is weak in small samples, since a large curve swells its own M.
    """
    curve, meat, model = auxiliary.clearest, auxiliary.second.clearest_meat, auxiliary.model
    df = len(curve.scores)
    statistic = float(curve.scores @ np.linalg.pinv(meat, hermitian=True) @ curve.scores) / df
    p_value = f_tail(statistic, df, model.df_residual - df) if meat.any() else 0.0
    return _finding(curve, ", HC3 F", statistic, CAUTION * max(p_value, curve.classical_p), model.n)


def _meat_under_correlation(auxiliary: Auxiliary, options: BlueOptions, correlation: Finding) -> Floats:
    model, size = auxiliary.model, len(auxiliary.meat_of_curves)

    def scores(rows: FittedRows) -> Floats:
        return auxiliary.parts(rows).scores[model.rank :]

    if correlation.remedy == "cluster":
        return sum(
            (meat_of_clusters(model, (factor,), scores, size) for factor in options.clusters), np.zeros((size, size))
        )
    timeline = model.once(Timeline, options.time)
    lags = min(default_lags(timeline.count), timeline.count - 1)
    # Add what a first-order autoregression has beyond Bartlett's window.
    rho = min(correlation.size, _LARGEST_LAG_ONE)
    in_window = 1 + 2 * sum((1 - lag / (lags + 1)) * rho**lag for lag in range(1, lags + 1))
    return timeline.meat(scores, size, lags) * (1 + rho) / (1 - rho) / in_window


def _has_replicates(model: LinearModel, test: FTest) -> bool:
    return (test.df_residual or 0) >= _LEAST_PURE_SHARE * model.df_residual


def missed_curve(
    auxiliary: Auxiliary, options: BlueOptions, correlation: Finding | None, doubts_variance: bool, has_one_sigma: bool
) -> Finding | None:
    """The strongest evidence of a curve. None if there is no test of one.

    F tests would blame a suspected `correlation` or unequal variance on the mean. But a jagged mean itself casts doubt
    on the variance, so the test against pure error is kept for as long as the errors may have one σ.
    """
    model, findings = auxiliary.model, []
    meat = auxiliary.meat_of_curves
    if correlation and auxiliary.curves:
        meat = _meat_under_correlation(auxiliary, options, correlation)
    for curve in auxiliary.curves:
        tests = [score_test(curve, meat, model.n)]
        tests += [hc3_test(auxiliary)] if curve is auxiliary.clearest and not correlation else []
        if not (correlation or doubts_variance):
            tests.append(_finding(curve, ", F", curve.classical_f, _HEAVY_TAILS * curve.classical_p, model.n))
        findings.append(min(tests, key=lambda finding: finding.p_value))
    if has_one_sigma and not correlation:
        found = model.once(lack_of_fit)
        if found.test and found.test.statistic is not None and _has_replicates(model, found.test):
            statistic, p_value = found.test.statistic, found.test.p_value or 0.0
            findings.append(Finding("lack of fit", statistic, p_value, found.size, missed=Missed.MEANS_OF_EQUAL_ROWS))
    return strongest(findings)


def is_saturated(model: LinearModel) -> bool:
    """Whether the rank is the number of distinct rows, so that each set of equal rows has a mean of its own."""
    test = model.once(lack_of_fit).test
    return test is not None and test.df == 0
