"""The status of each condition. A violation must be both significant and large enough to matter."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from lse_cli.model.blue.auxiliary import INTERACTIONS, Auxiliary
from lse_cli.model.blue.correlation import correlations
from lse_cli.model.blue.finding import MATERIAL_FACTOR, SUSPECT, Finding, Misstated
from lse_cli.model.blue.mean_tests import LACK_OF_FIT, missed_curve
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.blue.outliers import MOST_DESCRIBED, Outlier, Outliers, outliers
from lse_cli.model.blue.variance_tests import jarque_bera, unequal_variance
from lse_cli.model.comparisons import holm
from lse_cli.model.linear import LinearModel
from lse_cli.model.meat import Timeline
from lse_cli.model.standard_errors import Classical, Clustered, NeweyWest, default_lags

ALPHA = 0.05
_SKEWED, _ALPHA_IF_SKEWED = 0.75, 0.02  # with skewed errors these tests reject about twice as often as they should
_MATERIAL_CURVE = 0.2  # of σ
_FEWEST_DF = 3
_NOTABLE_COOK = 0.5  # the textbooks' "worth a look"


class Status(StrEnum):
    """The gravest first."""

    VIOLATED = auto()
    ALLOWED_FOR = auto()
    MINOR = auto()
    NOT_DETECTED = auto()
    HOLDS = auto()
    NOT_CHECKED = auto()
    UNTESTABLE = auto()


@dataclass(frozen=True)
class Assessment:
    status: Status
    finding: Finding | None = None
    effect: str | None = None  # how much it matters, or why it was not tested

    @property
    def is_violated(self) -> bool:
        return self.status is Status.VIOLATED

    @property
    def is_hinted(self) -> bool:
        """Its p-value is small, but not small enough."""
        return self.status is Status.NOT_DETECTED and self.finding is not None and self.finding.p_value < ALPHA


@dataclass(frozen=True)
class ResidualConditions:
    """Those that the residuals speak of."""

    mean: Assessment
    variance: Assessment
    correlation: Assessment
    normality: Assessment
    outliers: Assessment
    rows: Outliers | None = None

    @property
    def is_misspecified(self) -> bool:
        return self.mean.is_violated or self.variance.is_violated

    @property
    def has_violation(self) -> bool:
        return self.is_misspecified or self.correlation.is_violated or self.outliers.is_violated

    @property
    def gross_rows(self) -> list[Outlier]:
        return [each for each in self.rows.listed if each.is_gross] if self.rows else []

    @property
    def named_rows(self) -> list[Outlier]:
        """Those listed; or else the one that comes nearest to it, if it is worth a mention."""
        if not self.rows or self.rows.listed:
            return self.rows.listed if self.rows else []
        extreme, influential = self.rows.most_extreme, self.rows.most_influential
        if extreme and self.outliers.is_hinted:
            return [extreme]
        is_notable = influential and (influential.cooks_distance or 0) > _NOTABLE_COOK and not self.mean.is_violated
        return [influential] if influential and is_notable else []

    @property
    def has_doubts(self) -> bool:
        """Lesser signs that the response is on the wrong scale."""
        is_minor = Status.MINOR in (self.normality.status, self.outliers.status)
        return is_minor or self.mean.is_hinted or self.variance.is_hinted


def _misstatement(misstated: Misstated | None, error: str = "the classical standard error") -> str:
    if not misstated:
        return "no standard error is affected"
    if misstated.ratio > 1:
        return f"{error} of {misstated.term} is understated by {1 - 1 / misstated.ratio:.0%}"
    return f"{error} of {misstated.term} is overstated by {1 / misstated.ratio - 1:.0%}"


def _misstates(finding: Finding) -> bool:
    return bool(finding.misstated and finding.misstated.factor >= MATERIAL_FACTOR)


def _judged(finding: Finding, is_significant: bool, is_material: bool, is_allowed_for: bool, effect: str) -> Assessment:
    if not is_significant:
        return Assessment(Status.NOT_DETECTED, finding)
    status = Status.MINOR if not is_material else Status.ALLOWED_FOR if is_allowed_for else Status.VIOLATED
    return Assessment(status, finding, effect)


def _of_mean(curve: Finding | None, is_significant: bool) -> Assessment:
    if not curve:
        return Assessment(Status.HOLDS, effect="the model leaves the mean no room to curve")
    missed = "an interaction" if curve.test.startswith(INTERACTIONS) else "a curve"
    effect = f"the model misses {missed} {curve.size:.2g} times as large as σ"
    if curve.test == LACK_OF_FIT:
        effect = f"the model misses the means of equal rows by {curve.size:.2g} times their own spread"
    return _judged(curve, is_significant, curve.size >= _MATERIAL_CURVE, False, effect)


def _spread_matters(spread: Finding) -> bool:
    return _misstates(spread) or spread.size >= MATERIAL_FACTOR


def _of_variance(spread: Finding | None, is_significant: bool, options: BlueOptions) -> Assessment:
    if not spread:
        return Assessment(Status.UNTESTABLE, effect="no predictor varies, so none can show a change")
    effect = _misstatement(spread.misstated)
    if spread.size >= MATERIAL_FACTOR:
        effect += f"; the right --weights could shrink errors by about {1 - 1 / spread.size:.0%}"
    return _judged(spread, is_significant, _spread_matters(spread), options.covariance != Classical(), effect)


def _allows_for(model: LinearModel, options: BlueOptions, finding: Finding) -> bool:
    kind = options.covariance
    if isinstance(kind, NeweyWest) and finding.remedy == "hac":
        return kind.lags is None or kind.lags >= default_lags(model.once(Timeline, kind.time).count)
    return isinstance(kind, Clustered) and finding.remedy == "cluster"


def _gravity(condition: Assessment) -> tuple[int, float]:
    """The gravest is the least: by status, then by how far a standard error is off, or else by the p-value."""
    assert condition.finding
    misstated, is_found = condition.finding.misstated, condition.status is not Status.NOT_DETECTED
    return list(Status).index(
        condition.status
    ), -misstated.factor if is_found and misstated else condition.finding.p_value


def _of_correlation(
    model: LinearModel, options: BlueOptions, findings: list[Finding], are_significant: list[bool]
) -> Assessment:
    each_kind = []
    for finding, is_significant in zip(findings, are_significant):
        effect = (
            f"the correlation {'within clusters' if finding.remedy == 'cluster' else 'in time'} is {finding.size:.2f}; "
        )
        effect += f"if it is ignored, {_misstatement(finding.misstated, 'the standard error')}"
        each_kind.append(
            _judged(finding, is_significant, _misstates(finding), _allows_for(model, options, finding), effect)
        )
    if each_kind:
        return min(each_kind, key=_gravity)
    if options.clusters:
        return Assessment(Status.UNTESTABLE, effect="the clusters are single rows, or the model fits their means")
    if options.time:
        return Assessment(Status.UNTESTABLE, effect="there are too few times, or the model fits their means")
    return Assessment(Status.NOT_CHECKED, effect="name a time with --order, or groups with --cluster")


def _of_outliers(rows: Outliers) -> Assessment:
    extreme = rows.most_extreme
    finding = None
    if extreme and extreme.p_value is not None:
        statistic = np.nan if extreme.student_residual is None else extreme.student_residual
        finding = Finding("Bonferroni t", statistic, extreme.p_value)
    if not rows.listed:
        return Assessment(Status.NOT_DETECTED, finding)
    effect = "; ".join(each.in_words for each in rows.listed[:MOST_DESCRIBED])
    return Assessment(Status.VIOLATED if rows.is_decisive else Status.MINOR, finding, effect)


def residual_conditions(model: LinearModel, options: BlueOptions) -> ResidualConditions:
    if not (model.variance and model.df_residual >= _FEWEST_DF and model.rank):
        cause = "the fit is perfect" if model.df_residual and not model.rss else "too few residual degrees of freedom"
        untestable = Assessment(Status.UNTESTABLE, effect=cause)
        return ResidualConditions(untestable, untestable, untestable, untestable, untestable)
    auxiliary = Auxiliary(model)
    correlated, spread, shape = (
        correlations(model, options, auxiliary.meat_of_q),
        unequal_variance(auxiliary),
        jarque_bera(auxiliary),
    )
    suspected = [finding for finding in correlated if finding.p_value < SUSPECT and finding.size > 0]
    strongest_correlation = min(suspected, key=lambda finding: finding.p_value, default=None)
    alpha = _ALPHA_IF_SKEWED if shape and abs(shape.skewness) > _SKEWED else ALPHA
    family = 2 + max(len(correlated), 1)
    has_one_sigma = not (spread and spread.p_value < alpha / family and _spread_matters(spread))
    suspected_spread = spread if spread and spread.p_value < SUSPECT else None
    curve = missed_curve(auxiliary, options, strongest_correlation, suspected_spread, has_one_sigma)

    p_values = [finding.p_value if finding else np.nan for finding in (curve, spread, *correlated)]
    p_values += [] if correlated else [1.0]  # correlation keeps its place in the family even when it is not checked
    has_curve, has_spread, *has_correlations = (holm(np.array(p_values)) < alpha).tolist()

    normality = Assessment(Status.UNTESTABLE, effect="too few distinct residuals")
    if shape:
        effect = f"skewness {shape.skewness:.2f}, excess kurtosis {shape.excess_kurtosis:.2f}"
        effect += "; the theorem does not need normal errors, but exact intervals do"
        normality = _judged(shape.finding, shape.finding.p_value < ALPHA, False, False, effect)
    rows = outliers(model)
    return ResidualConditions(
        _of_mean(curve, has_curve),
        _of_variance(spread, has_spread, options),
        _of_correlation(model, options, correlated, has_correlations),
        normality,
        _of_outliers(rows),
        rows,
    )
