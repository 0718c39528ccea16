"""Commands that deal with a violation, ready to paste."""

from shlex import join

from lse_cli.analyses.blue.evidence import numeric_predictors
from lse_cli.analyses.blue.finding import Finding
from lse_cli.formula.linear import pasteable
from lse_cli.formula.terms import Term
from lse_cli.formula.tree import Chain, Wrapped, names_in, quoted, show
from lse_cli.model.general import Model


def _term_text(term: Term) -> str:
    return ":".join(show(variable, quoted) for variable in term)


def _check_again(model: Model, formula: str, *more: str) -> str:
    request = model.sample.recipe.request
    options = {
        "--se": request.se if request.se != "classical" else None,
        "--cluster": request.cluster,
        "--order": request.order,
    }
    chosen = [word for option, value in options.items() if value for word in (option, value)]
    return join(["lse", "blue-check", formula, *request.arguments, *chosen, *more])


def _typed(model: Model) -> str:
    return model.sample.recipe.request.formula.source.text.strip()


def for_singular(model: Model) -> str:
    """Drop the terms that add nothing, and pin the other dependent columns at zero."""
    recipe, kept = model.sample.recipe, model.fit.span.kept
    if model.unconstrained is model and not recipe.request.references:
        terms = zip(recipe.formula.terms, model.design.terms)
        idle = {_term_text(term): coded.columns for term, coded in terms if not kept[coded.columns].any()}
        if sum(map(len, idle.values())) == len(kept) - model.rank:
            return _check_again(model, " - ".join([_typed(model), *idle]))
    pinned = ", ".join(f"{pasteable(name)} = 0" for name, is_kept in zip(model.column_names, kept) if not is_kept)
    return _check_again(model, _typed(model), "--constraint", pinned)


def for_curve(model: Model, finding: Finding) -> str:
    formula = model.sample.recipe.formula
    assert formula.response
    predictors = list(numeric_predictors(model.unconstrained))
    inputs = names_in(*formula.variables)
    if not formula.has_intercept and not model.is_centred:
        return _check_again(model, f"{_typed(model)} + 1")
    variable = finding.curved or (predictors[0] if predictors and len(inputs) == 1 else None)
    main_effects = [_term_text(term) for term in formula.terms if len(term) == 1]
    if not variable and len(main_effects) > 1 and len(main_effects) == len(formula.terms):
        return _check_again(model, f"{_typed(model)} + ({' + '.join(main_effects)})^2")
    variable = variable or next(iter(predictors), None)
    if not variable:
        return _check_again(model, f"{_typed(model)} + {' * '.join(show(each, quoted) for each in formula.variables)}")
    own_terms = (term for term in model.design.terms if names_in(*term.variables) == names_in(variable))
    power = sum(len(term.columns) for term in own_terms) + 1
    base = Wrapped("(", variable) if isinstance(variable, Chain | Wrapped) else variable
    return _check_again(model, f"{_typed(model)} + I({show(base, quoted)}^{power})")


def for_errors(model: Model, remedy: str) -> str:
    request = model.sample.recipe.request
    needs = {"cluster": ["--cluster", request.cluster or ""], "hac": ["--order", request.order or ""]}.get(remedy, [])
    return join(["lse", "fit", _typed(model), *request.arguments, "--se", remedy, *needs])
