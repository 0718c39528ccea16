"""The conditions table and its verdict. A violation must be both significant and large enough to matter."""

from dataclasses import astuple, dataclass

import numpy as np

from lse_cli.analyses.blue import advice
from lse_cli.analyses.blue.evidence import Evidence
from lse_cli.analyses.blue.finding import MATERIAL_FACTOR, Finding, Misstated
from lse_cli.analyses.coefficients import describe_dependence
from lse_cli.analyses.comparisons import holm
from lse_cli.errors import listing
from lse_cli.model.general import Model
from lse_cli.report import Note, Table

_ALPHA = 0.05
_SKEWED, _ALPHA_IF_SKEWED = 0.75, 0.02  # with skewed errors these tests reject about twice as often as they should
_MATERIAL_CURVE = 0.2
_LOW_POWER_ROWS = 50
_FEWEST_DF = 3


@dataclass
class Condition:
    condition: str
    status: str
    test: str | None = None
    statistic: float | None = None
    p_value: float | None = None
    effect: str | None = None
    advice: str | None = None


def check(model: Model) -> tuple[Table, str]:
    """The table, and the verdict."""
    is_singular = model.rank < len(model.column_names)
    rank = Condition("full_rank", "holds", "null space of X")
    if is_singular:
        rank = Condition(
            "full_rank", "violated", rank.test, effect=describe_dependence(model), advice=advice.for_singular(model)
        )
    exogeneity = Condition(
        "exogeneity", "untestable", effect="residuals cannot show it; it rests on how the data arose"
    )
    notes = []
    if model.variance and model.df_residual >= _FEWEST_DF and model.rank:
        mean, variance, correlation, normality = _from_residuals(model if model.is_restricted else model.unconstrained)
    else:
        cause = "the fit is perfect" if model.df_residual and not model.rss else "too few residual degrees of freedom"
        names = "linear_mean", "constant_variance", "uncorrelated", "normality"
        mean, variance, correlation, normality = (Condition(name, "untestable", effect=cause) for name in names)
    if model.df_residual < _LOW_POWER_ROWS:
        notes.append(
            Note("low_power", "With so few rows, these tests miss all but gross violations. Look at --plot too.")
        )
    conditions = [rank, mean, exogeneity, variance, correlation, normality]
    table = Table.of_rows("conditions", map(astuple, conditions), notes, "p-values before Holm's correction")
    return table, _verdict({each.condition: each.status for each in conditions}, model.sample.recipe.request.se)


def _misstatement(misstated: Misstated | None) -> str:
    if not misstated:
        return "no standard error is affected"
    direction, share = (
        ("understated", 1 - 1 / misstated.ratio) if misstated.ratio > 1 else ("overstated", 1 / misstated.ratio - 1)
    )
    return f"the classical standard error of {misstated.term} is {direction} by {share:.0%}"


def _from_residuals(model: Model) -> list[Condition]:
    evidence, recipe = Evidence(model), model.sample.recipe
    se = recipe.request.se
    curve, spread = evidence.curve(), evidence.spread
    findings = [curve, spread, *evidence.correlations]
    p_values = [finding.p_value if finding else np.nan for finding in findings]
    shape = evidence.shape()
    alpha = _ALPHA_IF_SKEWED if shape and abs(shape[1]) > _SKEWED else _ALPHA
    # Correlation keeps its place in the family even when it is not checked.
    is_significant = holm(np.array(p_values + [1.0] * (not evidence.correlations))) < alpha

    def judged(name: str, index: int, is_material: bool, is_covered: bool, effect: str, remedy: str) -> Condition:
        finding = findings[index]
        assert finding
        condition = Condition(name, "not_detected", finding.test, finding.statistic, finding.p_value)
        if is_significant[index]:
            condition.status = "minor" if not is_material else "allowed_for" if is_covered else "violated"
            condition.effect, condition.advice = effect, remedy if condition.status == "violated" else None
        return condition

    def misstates(finding: Finding) -> bool:
        return bool(finding.misstated and finding.misstated.factor >= MATERIAL_FACTOR)

    mean = Condition("linear_mean", "holds", effect="the model leaves the mean no room to curve")
    if curve:
        effect = f"the model misses a curve {curve.size:.2g} times as large as σ"
        mean = judged("linear_mean", 0, curve.size >= _MATERIAL_CURVE, False, effect, advice.for_curve(model, curve))

    correlation = Condition("uncorrelated", "not_checked", effect="name a time with --order, or groups with --cluster")
    if recipe.cluster:
        correlation = Condition(
            "uncorrelated", "untestable", effect="the clusters are single rows, or the model fits their means"
        )
    each_kind = [
        judged(
            "uncorrelated",
            index,
            misstates(finding),
            se == finding.remedy,
            f"the correlation is {finding.size:.2f}; {_misstatement(finding.misstated)}",
            advice.for_errors(model, finding.remedy),
        )
        for index, finding in enumerate(evidence.correlations, 2)
    ]
    severity = ["violated", "allowed_for", "minor", "not_detected"]
    correlation = min(each_kind, key=lambda condition: severity.index(condition.status), default=correlation)

    variance = Condition("constant_variance", "untestable", effect="no predictor varies, so none can show a change")
    if spread:
        effect = _misstatement(spread.misstated)
        if spread.size >= MATERIAL_FACTOR:
            effect += f"; the right --weights could shrink errors by about {1 - 1 / spread.size:.0%}"
        remedy = correlation.advice or advice.for_errors(model, spread.remedy)  # errors for correlation cover this too
        variance = judged(
            "constant_variance",
            1,
            misstates(spread) or spread.size >= MATERIAL_FACTOR,
            se != "classical",
            effect,
            remedy,
        )

    normality = Condition("normality", "untestable", effect="too few distinct residuals")
    if shape:
        finding, skewness, kurtosis = shape
        normality = Condition("normality", "not_detected", finding.test, finding.statistic, finding.p_value)
        if finding.p_value < _ALPHA:
            normality.status, normality.effect = "minor", f"skewness {skewness:.2f}, excess kurtosis {kurtosis:.2f}"
    return [mean, variance, correlation, normality]


def _verdict(status: dict[str, str], se: str) -> str:
    sentences = []
    if status["full_rank"] == "violated":
        sentences.append("X is singular, so only estimable functions of the coefficients have a best estimator.")
    faults = {"constant_variance": "unequal variances", "uncorrelated": "correlated errors"}
    violated = [fault for name, fault in faults.items() if status[name] == "violated"]
    allowed = [fault for name, fault in faults.items() if status[name] == "allowed_for"]
    if status["normality"] == status["linear_mean"] == "untestable":
        sentences.append(
            "The residuals hold too little to tell A1 (normal errors), A2 (constant variance, "
            "no correlation) and A3 apart."
        )
        sentences.append("Whether least squares is best here rests on what you know of the data.")
    elif status["linear_mean"] == "violated":
        sentences.append(
            "The model misses a curve in the mean, so the errors do not average zero and none of A1, A2 and A3 fits."
        )
        sentences.append("Do not trust the estimates, standard errors or intervals until the formula is mended.")
    elif violated or allowed:
        sentences.append(
            f"The data show {listing(violated + allowed)}, so they are consistent only with A3, not with A1 or A2."
        )
        trust = (
            "its standard errors and intervals cannot be trusted"
            if violated
            else f"--se {se} keeps its standard errors honest in large samples"
        )
        sentences.append(f"Least squares is unbiased but not the best estimator, and {trust}.")
    else:
        is_checked = status["uncorrelated"] not in ("not_checked", "untestable")
        spread = "constant variance" + (" and no correlation" if is_checked else "; correlation was not checked")
        if status["normality"] == "not_detected":
            sentences.append(f"The data are consistent with A1 (normal errors of {spread}).")
            trust = "its standard errors and intervals can be trusted"
        else:
            sentences.append(f"The data are consistent with A2 ({spread}), but cast doubt on A1 (normal errors).")
            trust = "its standard errors can be trusted, but small-sample intervals are only approximate"
        sentences.append(f"Then least squares is the best linear unbiased estimator, and {trust}.")
    return " ".join(sentences)
