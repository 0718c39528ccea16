"""Which change to the right side of the formula would supply what the mean misses?"""

import math
from fractions import Fraction
from itertools import combinations, count, islice

from lse_cli.formula.derived import is_fitted_transform
from lse_cli.formula.tree import Call, Chain, Name, Node, Number, RowNumber, Wrapped, bare, names_in, quoted, show
from lse_cli.model.blue.auxiliary import distinct_effects, numeric_predictors
from lse_cli.model.blue.finding import Finding
from lse_cli.model.blue.trials import Trial, Trials

_MOST_CROSSED = 6  # main effects: all pairs of more make a formula that nobody would fit
_MOST_CROSSED_IN_FULL = 4
_MOST_SQUARED_SINGLY = 5
_HUGE_POWER = Fraction(10**6)  # stands for any larger one, which might not be a double
_MOST_CHECKED = 6  # the checks cost several times what the fit does


def _degree(node: Node, variable: Node) -> float:
    """Of an expression as a polynomial in the variable. NaN if it is none."""
    node = bare(node)
    if node == variable:
        return 1
    if is_fitted_transform(node):
        return node.degree * _degree(node.operand, variable)
    match node:
        case Number():
            return 0
        case Wrapped(_, operand):
            return _degree(operand, variable)
        case Chain("^", (base, exponent)) if isinstance(power := bare(exponent), Number):
            return _degree(base, variable) * float(min(power.value, _HUGE_POWER))
        case Chain(operators, operands) if operators != "^":
            degrees = [_degree(operand, variable) for operand in operands]
            if operators[0] in "+-":
                return math.nan if any(map(math.isnan, degrees)) else max(degrees)
            return sum(-degree if operator == "/" else degree for operator, degree in zip("*" + operators, degrees))
    return math.nan


def _next_powers(trials: Trials, variable: Node, how_many: int = 1) -> str:
    """The lowest powers that the model lacks."""
    # The powers of a line in x, such as x/10, are as good as those of x.
    unit = next((Name(name) for name in names_in(variable) if _degree(variable, Name(name)) == 1), variable)
    present: set[float] = set()
    for term in trials.model.unconstrained.design.terms:
        highest = sum(_degree(each, unit) for each in term.variables)
        present.update(highest - lower for lower in range(len(term.columns)))  # poly() has a column for each
    missing = (power for power in count(2) if power not in present)
    base = variable if isinstance(variable, Name | Call | RowNumber) else Wrapped("(", variable)
    return " + ".join(f"I({show(base, quoted)}^{power})" for power in islice(missing, how_many))


def _interactions(trials: Trials) -> list[str]:
    """Each pair of main effects, then all the pairs."""
    main_effects = distinct_effects(term[0] for term in trials.formula.terms if len(term) == 1)
    effects = [show(effect, quoted) for effect in main_effects]
    if len(effects) > _MOST_CROSSED:
        return []
    pairs = [f"{one}:{other}" for one, other in combinations(effects, 2)]
    in_full = [" * ".join(effects)] if 2 < len(effects) <= _MOST_CROSSED_IN_FULL else []
    return [*in_full, *pairs, *([f"({' + '.join(effects)})^2"] if len(effects) > 2 else [])]


def _additions(trials: Trials, predictors: list[Node], blamed: Node | None) -> list[str]:
    """The likeliest first."""
    additions = [] if trials.model.is_centred else ["1"]
    additions += [_next_powers(trials, blamed, how_many) for how_many in (1, 2)] if blamed else []
    additions += [_next_powers(trials, variable) for variable in predictors[:_MOST_SQUARED_SINGLY]]
    interactions = _interactions(trials)
    if predictors:
        squares = " + ".join(_next_powers(trials, variable) for variable in predictors)
        additions += [squares, *(f"{squares} + {all_pairs}" for all_pairs in interactions[-1:])]
    return list(dict.fromkeys([*additions, *interactions]))


def new_terms(trials: Trials, finding: Finding) -> Trial | None:
    """Of the changes that mend the mean, the one of least cost; or else the best of those that improve the fit."""
    before = trials.unchanged
    if not before:
        return None
    predictors = trials.with_three_values(list(numeric_predictors(trials.model.unconstrained)))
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
