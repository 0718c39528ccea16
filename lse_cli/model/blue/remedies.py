"""What to do about each fault. A new formula is advised only after it has been fitted and checked in its turn."""

from typing import NamedTuple

from lse_cli.formula.linear import pasteable
from lse_cli.formula.terms import term_text
from lse_cli.model.blue.conditions import ResidualConditions
from lse_cli.model.blue.new_terms import new_terms
from lse_cli.model.blue.options import BlueOptions, Remedy
from lse_cli.model.blue.transformations import CLEARLY_CLOSER, Transformation, transformation
from lse_cli.model.blue.trials import Trial, Trials
from lse_cli.model.linear import LinearModel


class Remedies(NamedTuple):
    by_condition: dict[str, Remedy]
    trial: Trial | None  # the new formula that is advised
    transformation: Transformation | None  # if that formula is one
    without_rows: ResidualConditions | None  # of the fit that leaves out the rows listed
    blames_rows: bool  # for whatever is wrong with the mean and the variance
    clears_rows: bool  # the transformation makes the rows listed ordinary


def for_singular(model: LinearModel, options: BlueOptions) -> Remedy:
    """Drop the terms that add nothing, or else pin the dependent columns at zero."""
    dependent, design = set(model.solution.span.dependent), model.design
    if not (model.parent or options.has_references):
        idle = {
            term_text(term): coded.columns
            for term, coded in zip(design.formula.terms, design.terms)
            if dependent.issuperset(coded.columns)
        }
        if sum(map(len, idle.values())) == len(dependent):
            # An interaction takes over the columns of a term that is dropped from under it, so this must be tried.
            trials = Trials(model, options)
            trial = trials.fit(trials.response, " - ".join([trials.right, *idle]))
            if trial and not trial.model.solution.span.dependent:
                return Remedy(" - ".join([options.formula.text.strip(), *idle]))
    pinned = ", ".join(f"{pasteable(design.columns[column].name)} = 0" for column in sorted(dependent))
    return Remedy(options=("--constraint", pinned))


def _without_rows(rows: list[int]) -> Remedy:
    return Remedy(options=("--where", " & ".join(f"row() != {row}" for row in sorted(rows))))


def _outdoes(longer: Trial, rescaled: Transformation, trials: Trials) -> bool:
    """New terms mend the mean, and fit clearly more closely on a common scale, even after their penalty."""
    assert trials.unchanged
    sigma = rescaled.sigma_ratio * trials.unchanged.sigma
    is_closer = longer.model.sigma < CLEARLY_CLOSER * sigma and longer.cost < rescaled.trial.cost_at(sigma)
    return is_closer and not longer.found.mean.is_violated


def _new_formula(trials: Trials, found: ResidualConditions) -> tuple[Trial | None, Transformation | None]:
    """A transformation that mends; or else new terms that do; or else whichever is a step forward."""
    rescaled = transformation(trials, found)
    # Logarithms of the predictors can excuse a power that is far from λ, as in a power law. But they cannot turn.
    if rescaled and rescaled.is_far_from_lambda and found.mean.finding:
        longer = new_terms(trials, found.mean.finding)
        if longer and _outdoes(longer, rescaled, trials):
            # New terms are advised only for a violated mean. For a lesser doubt, nothing is.
            return (longer if found.mean.is_violated else None), None
    if rescaled and not rescaled.trial.found.is_misspecified:
        return rescaled.trial, rescaled
    longer = new_terms(trials, found.mean.finding) if found.mean.is_violated and found.mean.finding else None
    if rescaled and not (longer and not longer.found.is_misspecified):
        return rescaled.trial, rescaled
    return longer, None


def _are_rows_to_blame(found: ResidualConditions, trial: Trial | None, rescaled: Transformation | None) -> bool:
    """Given that the fit passes without them. A model must not be bent to fit a slip."""
    if found.outliers.is_violated:
        return not rescaled or rescaled.trial.found.outliers.is_violated
    return found.mean.is_violated and bool(found.gross_rows) and not (trial and not trial.found.gross_rows)


def _clears(trial: Trial, rows: list[int], size: int) -> bool:
    """A trial on a sample may simply have lost them."""
    is_whole = trial.model.n == size and trial.found.rows is not None
    return is_whole and {each.row for each in trial.found.named_rows}.isdisjoint(rows)


def _doubted(found: ResidualConditions) -> str:
    """The condition under which to offer a transformation that no violation calls for."""
    if found.mean.is_hinted:
        return "linear_mean"
    return "constant_variance" if found.variance.is_hinted else "normality"


def remedies(model: LinearModel, options: BlueOptions, found: ResidualConditions) -> Remedies:
    trials, advised = Trials(model, options), {}
    trial, rescaled = _new_formula(trials, found)
    first = Remedy(trial.formula) if trial else None
    listed = found.rows.listed if found.rows else []
    checkable = [outlier.row for outlier in listed if outlier.p_value is not None]
    without = trials.without_rows(checkable) if checkable else None
    blames_rows = bool(without and not without.is_misspecified and _are_rows_to_blame(found, trial, rescaled))
    if blames_rows:
        trial, rescaled, first = None, None, None
    clears_rows = bool(listed and rescaled and _clears(rescaled.trial, [each.row for each in listed], model.n))
    if listed and not clears_rows:
        advised["outliers"] = _without_rows(checkable or [listed[0].row])

    if found.mean.is_violated and first:
        advised["linear_mean"] = first
    if found.correlation.is_violated and found.correlation.finding:
        advised["uncorrelated"] = Remedy(se=found.correlation.finding.remedy)
    if found.variance.is_violated and not blames_rows:  # errors that allow for correlation allow for this too
        advised["constant_variance"] = first or advised.get("uncorrelated") or Remedy(se="hc3")
    if first and rescaled and not found.is_misspecified:
        advised["outliers" if clears_rows else _doubted(found)] = first
    is_as_advised = not model.parent  # the advice keeps the constraints, and the trial did not
    return Remedies(
        advised, trial if is_as_advised else None, rescaled, None if rescaled else without, blames_rows, clears_rows
    )
