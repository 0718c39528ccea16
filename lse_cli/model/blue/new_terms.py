"""Which change to the right side of the formula would supply what the mean misses?"""

from itertools import combinations

from lse_cli.formula.terms import term_text
from lse_cli.formula.tree import Chain, Name, Node, Wrapped, names_in, quoted, show
from lse_cli.model.blue.auxiliary import numeric_predictors
from lse_cli.model.blue.finding import Finding
from lse_cli.model.blue.trials import Trial, Trials

_MOST_CROSSED = 6  # main effects: all pairs of more make a formula that nobody would fit
_MOST_CROSSED_IN_FULL = 4
_MOST_SQUARED_SINGLY = 5
_MOST_CHECKED = 6  # the checks cost several times what the fit does


def _next_powers(trials: Trials, variable: Node, count: int = 1) -> str:
    own = (term for term in trials.model.design.terms if names_in(*term.variables) == names_in(variable))
    degree = sum(len(term.columns) for term in own)
    base = Wrapped("(", variable) if isinstance(variable, Chain | Wrapped) else variable
    return " + ".join(f"I({show(base, quoted)}^{degree + step + 1})" for step in range(count))


def _interactions(trials: Trials) -> list[str]:
    """Each pair of main effects, then all the pairs. Of a predictor and its powers only the first counts."""
    by_input: dict[tuple[str, ...], str] = {}
    for term in trials.formula.terms:
        if len(term) == 1:
            by_input.setdefault(tuple(names_in(*term)), term_text(term))
    effects = list(by_input.values())
    if len(effects) > _MOST_CROSSED:
        return []
    pairs = [f"{one}:{other}" for one, other in combinations(effects, 2)]
    in_full = [" * ".join(effects)] if 2 < len(effects) <= _MOST_CROSSED_IN_FULL else []
    return [*in_full, *pairs, *([f"({' + '.join(effects)})^2"] if len(effects) > 2 else [])]


def _additions(trials: Trials, predictors: list[Node], blamed: Node | None) -> list[str]:
    """The likeliest first."""
    additions = [] if trials.model.is_centred else ["1"]
    additions += [_next_powers(trials, blamed, count) for count in (1, 2)] if blamed else []
    additions += [_next_powers(trials, variable) for variable in predictors[:_MOST_SQUARED_SINGLY]]
    interactions = _interactions(trials)
    if predictors:
        squares = " + ".join(_next_powers(trials, variable) for variable in predictors)
        additions += [squares, *(f"{squares} + {all_pairs}" for all_pairs in interactions[-1:])]
    return list(dict.fromkeys([*additions, *interactions]))


def new_terms(trials: Trials, finding: Finding) -> Trial | None:
    """Of the changes that mend the mean, the one of least cost; or else the best of those that improve the fit."""
    before, predictors = trials.unchanged, list(numeric_predictors(trials.model.unconstrained))
    if not before:
        return None
    blamed = finding.curved or (predictors[0] if len(predictors) == 1 else None)
    tried = [
        trials.fit(trials.response, f"{trials.right} + {addition}", f"{trials.typed.right_text} + {addition}")
        for addition in _additions(trials, predictors, blamed)
    ]
    if isinstance(blamed, Name) and blamed.name in trials.wide_predictors and not trials.model.parent:
        tried.append(trials.fit(trials.response, trials.with_logarithms([blamed.name])))
    dependent = len(before.solution.span.dependent)
    better = [
        trial
        for trial in tried
        if trial and trial.model.sigma < before.sigma and len(trial.model.solution.span.dependent) <= dependent
    ]
    better = sorted(better, key=lambda trial: trial.cost)[:_MOST_CHECKED]
    return next((trial for trial in better if not trial.found.mean.is_violated), next(iter(better), None))
