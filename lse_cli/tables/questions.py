"""--estimate, --test and --against."""

from lse_cli.errors import ModelError, listing
from lse_cli.report import Note
from lse_cli.tables.declaration import FITS, INFERENCE, Analysis, Content, of_columns, of_rows, table
from lse_cli.tables.inference import error_notes, inference_columns, test_notes


@table(
    "estimates",
    "Estimates",
    f"expression {INFERENCE}",
    keys="expression",
    of=FITS,
    asked_by=("estimate",),
    needs_option=True,
    with_absorbed=True,
    with_strata=True,
    has_fixed_rows=True,
)
def estimates(analysis: Analysis) -> Content:
    from lse_cli.model.functions import WrittenFunctions

    texts = analysis.questions.estimates
    functions = WrittenFunctions.of(analysis.model, texts)
    found = functions.estimates(analysis.vcov)
    notes = error_notes(analysis, found)
    if curved := [f"'{texts[index]}'" for index in functions.nonlinear_values]:
        message = f"The delta method gives the error of {listing(curved, 3)}, which is right in large samples."
        notes.append(Note("delta_method", message))
    return of_columns([texts, *inference_columns(found, analysis.questions.level)], notes)


@table(
    "tests",
    "Tests",
    "hypothesis df df_residual statistic p_value",
    keys="hypothesis",
    of=FITS,
    asked_by=("test", "against"),
    needs_option=True,
    with_absorbed=True,
    has_fixed_rows=True,
)
def tests(analysis: Analysis) -> Content:
    questions = analysis.questions
    results = [(text, analysis.model.test(text, questions.covariance)) for text in questions.tests]
    for text, smaller in questions.against:
        hypothesis = analysis.linear.nested_hypothesis(smaller)
        if not hypothesis:
            raise ModelError(
                f"--against '{text}' is not nested in the model: it can fit something that the model cannot. "
                "Give the larger formula first."
            )
        results.append((text, analysis.vcov.f_test(hypothesis)))
    notes = test_notes(test for _, test in results)
    for text, test in results:
        if not test.df:
            notes.append(Note("nothing_to_test", f"'{text}' always holds in this model, so it has no F."))
    return of_rows(((text, test.df, test.df_residual, test.statistic, test.p_value) for text, test in results), notes)
