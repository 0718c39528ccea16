"""Would the model do better with the response on another scale?"""

import math
from dataclasses import dataclass

import numpy as np

from lse_cli.formula.tree import Name, bare
from lse_cli.model.blue.box_cox import BoxCox, NoBoxCoxError, box_cox
from lse_cli.model.blue.conditions import ResidualConditions
from lse_cli.model.blue.trials import Trial, Trials
from lse_cli.model.linear import LinearModel

_ROUND_POWERS = {
    -1.0: ("1/{}", "the reciprocal"),
    0.0: ("log({})", "the logarithm"),
    0.5: ("sqrt({})", "the square root"),
}
CLEARLY_CLOSER = 0.85  # of σ on a common scale: enough to advise a change that does not mend everything
_NEAR = 0.25  # to λ's interval: half the step from the logarithm to the square root, since many rows leave it no width


@dataclass(frozen=True, eq=False)
class Transformation:
    trial: Trial
    words: str  # as in "the logarithm of y"
    sigma_ratio: float  # its σ over the original's, on a common scale
    profile: BoxCox | None  # if that is what chose it, and bears it out
    is_far_from_lambda: bool = False


def _profile(model: LinearModel) -> BoxCox | None:
    try:
        return box_cox(model)
    except NoBoxCoxError:
        return None


def _is_far(power: float, profile: BoxCox | None) -> bool:
    """Without a profile, the likelihood is greatest beyond ±5."""
    if not profile:
        return True
    is_below = profile.low is not None and power < profile.low - _NEAR
    return is_below or (profile.high is not None and power > profile.high + _NEAR)


def _of_positive(trials: Trials, model: LinearModel, column: str) -> list[Transformation]:
    """The round power nearest λ, then logarithms throughout; each only if it fits more closely."""
    logs = model.stats.scan(lambda features: float(np.log(features.block.numbers[column].doubles()).sum()))
    geometric_mean = math.exp(sum(logs) / model.n)

    def sigma_ratio(trial: Trial, power: float) -> float:
        """σ of y^λ / (λ·ẏ^(λ − 1)), for the geometric mean ẏ. The likelihood is its −n-th power."""
        return float(trial.model.sigma / geometric_mean**power / (abs(power) or 1) * (geometric_mean / model.sigma))

    found, profile = [], _profile(model)
    power = min([*_ROUND_POWERS, 1.0], key=lambda power: abs(power - profile.power)) if profile else 1.0
    if profile and power != 1 and profile.high is not None and profile.high < 1:
        left, words = _ROUND_POWERS[power]
        if trial := trials.fit(left.format(trials.response), trials.right, trials.typed.right_text):
            words, is_far = f"{words} of {trials.response}", _is_far(power, profile)
            found.append(Transformation(trial, words, sigma_ratio(trial, power), None if is_far else profile, is_far))
    wide = trials.wide_predictors
    if wide and (trial := trials.fit(f"log({trials.response})", trials.with_logarithms(wide))):
        both = Transformation(trial, "logarithms on both sides", sigma_ratio(trial, 0), None, _is_far(0, profile))
        is_the_better_logarithm = power == 0 and found and both.sigma_ratio < CLEARLY_CLOSER * found[0].sigma_ratio
        found = [both] if is_the_better_logarithm else [*found, both]
    return [each for each in found if each.sigma_ratio < 1]


def _candidates(trials: Trials) -> list[Transformation]:
    response = bare(trials.model.stats.spec.response)
    is_plain = trials.model.is_centred and not (trials.model.parent or trials.model.design.known)
    if not (is_plain and isinstance(response, Name)):
        return []
    least = trials.extremes[response.name][0]
    if least == 0:  # as counts are. There is then no likelihood, and of the round powers only this one exists
        trial = trials.fit(f"sqrt({trials.response})", trials.right, trials.typed.right_text)
        return [Transformation(trial, f"the square root of {trials.response}", 1.0, None)] if trial else []
    model = trials.unchanged if least > 0 else None
    return _of_positive(trials, model, response.name) if model and model.sigma else []


def transformation(trials: Trials, before: ResidualConditions) -> Transformation | None:
    """The less that is wrong with the fit, the more a transformation must do to be advised."""
    if not (before.is_misspecified or before.outliers.is_violated or before.has_doubts):
        return None
    candidates = _candidates(trials)
    mending = [each for each in candidates if not each.trial.found.is_misspecified]
    clearing = [each for each in mending if not each.trial.found.outliers.is_violated]
    closer = [each for each in candidates if each.sigma_ratio < CLEARLY_CLOSER]
    if before.mean.is_violated:
        choices = [*clearing, *mending, *closer]
    elif before.variance.is_violated:
        # --se copes with this, so a step must not bend the mean, or leave --se needed anyway.
        steps = [each for each in closer if not (each.trial.found.mean.is_violated or before.correlation.is_violated)]
        choices = [*clearing, *mending, *steps]
    elif before.outliers.is_violated:
        choices = clearing
    else:
        choices = [each for each in clearing if each in closer or not each.trial.found.has_doubts]
    return next(iter(choices), None)
