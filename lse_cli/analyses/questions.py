"""--estimate, --test and --against."""

from collections.abc import Sequence

from lse_cli.analyses.coefficients import error_notes, estimand_text
from lse_cli.core.constraints import ContradictionError, eliminate
from lse_cli.core.functions import Functions, Linear
from lse_cli.core.hypothesis import all_zero
from lse_cli.errors import ModelError, listing, shorten
from lse_cli.formula.linear import Expression
from lse_cli.model.fitted import Fitted
from lse_cli.model.general import Model
from lse_cli.model.inference import FTest, Inference
from lse_cli.report import Note, Table


def estimable(
    fit: Fitted, expressions: list[Expression], texts: Sequence[str]
) -> tuple[Inference, list[Linear], Functions]:
    inference, linears = fit.linear(expressions)
    functions = Functions(inference.fit, linears)
    for text, leans in zip(texts, functions.leans()):
        if leans and isinstance(fit, Model):
            dependent = listing((fit.column_names[lean.column] for lean in leans), 4)
            is_plain = text.strip() in fit.names and text.strip() not in (
                fit.column_names[lean.column] for lean in leans
            )
            advice = (
                f"Try '{shorten(estimand_text(fit, text.strip(), leans), 100)}'" if is_plain else "Ask for a difference"
            )
            raise ModelError(
                f"'{text}' is not estimable: {dependent} cannot be told from other columns, "
                f"so equally good fits give it different values.",
                f"{advice}, or add a --constraint.",
            )
    return inference, linears, functions


def estimates(fit: Fitted) -> Table:
    request = fit.sample.recipe.request
    expressions = [fit.vocabulary.expression(text, "--estimate") for text in request.estimates]
    inference, _, functions = estimable(fit, expressions, request.estimates)
    found = inference.estimate(functions)
    return Table.of_columns(
        "estimates", [request.estimates, *found.inference(request.level)], error_notes(inference, found)
    )


def _test(fit: Fitted, text: str) -> FTest:
    equations = fit.vocabulary.equations(text, "--test")
    inference, linears, _ = estimable(fit, equations, [text] * len(equations))
    try:
        eliminate(linears)
    except ContradictionError:
        raise ModelError(f"--test '{text}' contradicts itself, the coding or a constraint.") from None
    return inference.f_test(all_zero(inference.fit, linears))


def tests(fit: Fitted) -> Table:
    recipe = fit.sample.recipe
    results = [(text, _test(fit, text)) for text in recipe.request.tests]
    for typed, smaller in zip(recipe.request.against, recipe.against):
        assert isinstance(fit, Model)
        hypothesis = fit.beyond(smaller)
        if not hypothesis:
            raise ModelError(
                f"--against '{typed.source.text}' is not nested in the model: "
                "it can fit something that the model cannot. "
                "Give the larger formula first."
            )
        results.append((typed.source.text, fit.inference.f_test(hypothesis)))
    notes = [note for _, test in results for note in test.notes]
    notes += [
        Note("nothing_to_test", f"'{text}' always holds in this model, so it has no F.")
        for text, test in results
        if not test.df
    ]
    rows = [(text, test.df, test.df_residual, test.statistic, test.p_value) for text, test in results]
    return Table.of_rows("tests", rows, notes)
