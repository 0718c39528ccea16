"""What is said of a fit as a whole."""

from lse_cli.report import Note
from lse_cli.tables.declaration import FITS, GENERAL, Analysis, Content, Kind, of_rows, table
from lse_cli.tables.inference import ONE_TEST, one_test, test_notes


@table(
    "model",
    "Model",
    "n n_dropped df_model df_residual rss sigma r_squared adj_r_squared f_statistic f_p_value log_likelihood aic bic "
    "within_r_squared",
    of=FITS,
    with_absorbed=True,
)
def model_table(analysis: Analysis) -> Content:
    from lse_cli.exact.rational import double

    model = analysis.model
    test = model.overall_test(analysis.questions.covariance) if model.variance else None
    notes = test_notes([test] if test else [])
    if model.variance and not (test and test.df):
        cause = "the model has only a constant" if test else "the constraints rule out the model with only a constant"
        cause = "no coefficient has an estimate" if model.df_used > model.rank else cause
        notes.append(Note("no_overall_test", f"There is no overall F test, because {cause}."))
    if not model.is_centred:
        notes.append(
            Note("uncentred", "The model has no constant, so R² and F compare it with zero, not with the mean.")
        )
    sizes = model.n, model.stats.counts.in_data - model.n, model.df_model, model.df_residual
    spread = double(model.rss), None if model.variance is None else model.sigma, model.r_squared, model.adj_r_squared
    overall = (test.statistic, test.p_value) if test else (None, None)
    return of_rows(
        [(*sizes, *spread, *overall, model.log_likelihood, model.aic, model.bic, model.within_r_squared)], notes
    )


@table("residual_summary", "Residuals", "min q1 median q3 max", of=FITS, needs_rows=True, with_absorbed=True)
def residual_summary(analysis: Analysis) -> Content:
    is_weighted = analysis.model.stats.spec.weights and analysis.model.rss
    return of_rows([analysis.model.residual_quartiles()], caption="times √weight" if is_weighted else "")


@table("rank", "Rank", "columns rank condition_number", of=FITS, with_absorbed=True, with_strata=True)
def rank(analysis: Analysis) -> Content:
    model = analysis.model
    notes = (
        [] if model.rank else [Note("rank_zero", "No column is left to solve for, so there is no condition number.")]
    )
    if analysis.kind is Kind.TWO_WAY:
        solved = len(analysis.linear.design.columns)
        effect = "make the estimates unique" if model.rank == solved else "leave some effects undetermined"
        message = (
            f"The design has {len(model.names):,} columns and rank {model.rank:,}; "
            f"{len(model.names) - solved:,} sum-to-zero constraints {effect}."
        )
        notes.append(Note("constraints", message))
    return of_rows([(len(model.names), model.rank, model.condition_number())], notes)


@table("lack_of_fit", "Lack of fit", ONE_TEST, of=(*GENERAL, Kind.GAUSS_MARKOV), needs_rows=True)
def lack_of_fit(analysis: Analysis) -> Content:
    from lse_cli import limits
    from lse_cli.model.lack_of_fit import lack_of_fit

    test = analysis.linear.once(lack_of_fit).test
    if test and test.statistic is not None:
        return of_rows(one_test(test), caption="against the pure error of equal rows")
    if not test:
        cause = f"more than {limits.DISTINCT_ROWS:,} rows differ in their predictors"
    elif not test.df_residual:
        cause = "no two rows have the same predictors, so there is no pure error"
    elif not test.df:
        cause = "the model already fits the mean of every set of equal rows"
    else:
        cause = "rows with the same predictors have the same response, so there is no pure error"
    return of_rows([[None] * 4], [Note("no_lack_of_fit_test", f"Lack of fit cannot be tested: {cause}.")])
