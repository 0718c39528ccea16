"""The status of each condition. A violation must be both significant and large enough to matter."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

import numpy as np

from lse_cli.model.blue.auxiliary import Auxiliary
from lse_cli.model.blue.correlation import correlations
from lse_cli.model.blue.finding import MATERIAL_FACTOR, SUSPECT, Finding, Missed, Misstated
from lse_cli.model.blue.mean_tests import is_saturated, missed_curve
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.blue.outliers import MOST_DESCRIBED, Outlier, Outliers, outliers
from lse_cli.model.blue.variance_tests import Shape, jarque_bera, unequal_variance
from lse_cli.model.comparisons import holm
from lse_cli.model.linear import LinearModel
from lse_cli.model.standard_errors import Classical, Clustered, NeweyWest, default_lags
from lse_cli.model.timeline import Timeline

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


class Fault(Enum):
    """What a violation is called."""

    CURVE = "a missed curve"
    UNEQUAL_VARIANCE = "unequal variance"
    CORRELATION = "correlated errors"
    OUTLIERS = "outlying rows"

    def __str__(self) -> str:
        return self.value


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
    def of_the_theorem(self) -> dict[Fault, Assessment]:
        return {Fault.CURVE: self.mean, Fault.UNEQUAL_VARIANCE: self.variance, Fault.CORRELATION: self.correlation}

    def faults(self, *statuses: Status) -> list[Fault]:
        """Those whose condition has one of these statuses."""
        conditions = self.of_the_theorem | {Fault.OUTLIERS: self.outliers}
        return [fault for fault, condition in conditions.items() if condition.status in statuses]

    @property
    def contradicted(self) -> list[Fault]:
        """The faults found, whether or not the standard errors allow for them."""
        return self.faults(Status.VIOLATED, Status.ALLOWED_FOR)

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


def _of_mean(model: LinearModel, curve: Finding | None, is_significant: bool) -> Assessment:
    if not curve and is_saturated(model):
        return Assessment(Status.HOLDS, effect="the model leaves the mean no room to curve")
    if not curve:
        return Assessment(Status.UNTESTABLE, effect="the model's columns take too few values to show a curve")
    missed = "an interaction" if curve.missed is Missed.INTERACTION else "a curve"
    effect = f"the model misses {missed} {curve.size:.2g} times as large as σ"
    if curve.missed is Missed.MEANS_OF_EQUAL_ROWS:
        effect = f"the model misses the means of equal rows by {curve.size:.2g} times their own spread"
    return _judged(curve, is_significant, curve.size >= _MATERIAL_CURVE, False, effect)


def _variance_matters(heteroscedasticity: Finding) -> bool:
    return _misstates(heteroscedasticity) or heteroscedasticity.size >= MATERIAL_FACTOR


def _of_variance(finding: Finding | None, is_significant: bool, options: BlueOptions) -> Assessment:
    if not finding:
        return Assessment(Status.UNTESTABLE, effect="no predictor varies, so none can show a change")
    effect = _misstatement(finding.misstated)
    if finding.size >= MATERIAL_FACTOR:
        effect += f"; the right --weights could shrink errors by about {1 - 1 / finding.size:.0%}"
    return _judged(finding, is_significant, _variance_matters(finding), options.covariance != Classical(), effect)


def _allows_for(model: LinearModel, options: BlueOptions, finding: Finding) -> bool:
    kind = options.covariance
    if isinstance(kind, NeweyWest) and finding.remedy == "hac":
        return kind.lags is None or kind.lags >= default_lags(model.once(Timeline, kind.time).count)
    return isinstance(kind, Clustered) and finding.remedy == "cluster"


def _gravity(condition: Assessment) -> tuple[int, float]:
    """The gravest is the least: by status, then by how far a standard error is off, or else by the p-value."""
    assert condition.finding
    rank, misstated = list(Status).index(condition.status), condition.finding.misstated
    if misstated and condition.status is not Status.NOT_DETECTED:
        return rank, -misstated.factor
    return rank, condition.finding.p_value


def _of_correlation(
    model: LinearModel, options: BlueOptions, findings: list[Finding], are_significant: list[bool]
) -> Assessment:
    each_kind = []
    for finding, is_significant in zip(findings, are_significant):
        where = "within clusters" if finding.remedy == "cluster" else "in time"
        harm = _misstatement(finding.misstated, "the standard error")
        effect = f"the correlation {where} is {finding.size:.2f}; if it is ignored, {harm}"
        is_allowed_for = _allows_for(model, options, finding)
        each_kind.append(_judged(finding, is_significant, _misstates(finding), is_allowed_for, effect))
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


def _of_normality(shape: Shape | None) -> Assessment:
    if not shape:
        return Assessment(Status.UNTESTABLE, effect="too few distinct residuals")
    effect = f"skewness {shape.skewness:.2f}, excess kurtosis {shape.excess_kurtosis:.2f}"
    effect += "; the theorem does not need normal errors, but exact intervals do"
    is_significant = shape.finding.p_value < ALPHA
    return _judged(shape.finding, is_significant, is_material=False, is_allowed_for=False, effect=effect)


def _obstacle(model: LinearModel) -> str | None:
    """Why the residuals cannot be tested at all."""
    if model.df_residual and not model.rss:
        return "the fit is perfect"
    if model.df_residual < _FEWEST_DF:
        return "too few residual degrees of freedom"
    return None if model.rank else "the model estimates no coefficient"


def residual_conditions(model: LinearModel, options: BlueOptions) -> ResidualConditions:
    if obstacle := _obstacle(model):
        untestable = Assessment(Status.UNTESTABLE, effect=obstacle)
        return ResidualConditions(untestable, untestable, untestable, untestable, untestable)
    auxiliary = Auxiliary(model)
    correlated = correlations(model, options, auxiliary.meat_of_q)
    heteroscedasticity = unequal_variance(auxiliary)
    shape = jarque_bera(auxiliary)
    suspected = [finding for finding in correlated if finding.p_value < SUSPECT and finding.size > 0]
    strongest_correlation = min(suspected, key=lambda finding: finding.p_value, default=None)
    alpha = _ALPHA_IF_SKEWED if shape and abs(shape.skewness) > _SKEWED else ALPHA
    family = 2 + max(len(correlated), 1)
    doubts_variance, has_one_sigma = False, True
    if heteroscedasticity:
        doubts_variance = heteroscedasticity.p_value < SUSPECT
        has_one_sigma = not (heteroscedasticity.p_value < alpha / family and _variance_matters(heteroscedasticity))
    curve = missed_curve(auxiliary, options, strongest_correlation, doubts_variance, has_one_sigma)

    p_values = [finding.p_value if finding else np.nan for finding in (curve, heteroscedasticity, *correlated)]
    p_values += [] if correlated else [1.0]  # correlation keeps its place in the family even when it is not checked
    has_curve, is_heteroscedastic, *has_correlations = (holm(np.array(p_values)) < alpha).tolist()

    rows = outliers(model)
    return ResidualConditions(
        _of_mean(model, curve, has_curve),
        _of_variance(heteroscedasticity, is_heteroscedastic, options),
        _of_correlation(model, options, correlated, has_correlations),
        _of_normality(shape),
        _of_outliers(rows),
        rows,
    )
