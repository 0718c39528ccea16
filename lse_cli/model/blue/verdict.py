"""The verdict in plain sentences: what was found and how much it matters, what to do, and what remains assumed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lse_cli.errors import listing
from lse_cli.model.blue.conditions import Assessment, Fault, ResidualConditions, Status
from lse_cli.model.blue.options import BlueOptions
from lse_cli.model.blue.outliers import MOST_DESCRIBED, MOST_LISTED, NOTABLE_HC3, LeftOut, Outlier, Outliers
from lse_cli.model.blue.remedies import Remedies
from lse_cli.model.linear import LinearModel
from lse_cli.model.standard_errors import Classical, NeweyWest

_LOST_IN_ROUNDING = 1e-5  # of σ. What remains is a difference of squares, so it has half the digits of a double
_MANY_DF = 200  # from here on, the shape of the errors hardly touches a coefficient's interval


def _in_words(faults: Iterable[Fault]) -> str:
    return listing(map(str, faults))


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def verdict(
    model: LinearModel, options: BlueOptions, found: ResidualConditions, advised: Remedies, is_singular: bool
) -> str:
    parts = []
    if is_singular:
        parts.append("some columns depend on the others, so only certain combinations of coefficients can be estimated")
    if not found.rows:
        parts.append(f"the residuals cannot be tested: {found.mean.effect}")
        parts.append("whether least squares is best here rests on what you know of the data")
        return " ".join(map(_sentence, parts))
    rest = _excusing(found) if advised.blames_rows else found
    on_rows = [*_on_rows(found, found.rows, model.sigma), *_on_leaving_out(found, advised)]
    if found.outliers.is_violated or advised.blames_rows:
        parts += [*on_rows, *_on_model(rest, options)]
    else:
        parts += [*_on_model(found, options), *([] if is_singular else _on_passing(found, model.df_residual)), *on_rows]
    parts += [*_on_robust_errors(found.rows, options), *_on_remedy(rest, advised, model.n)]
    if model.parent and rest.mean.is_violated:
        parts.append("the constraints may be the cause, so check it without them too")
    return " ".join(map(_sentence, [*parts, *_on_the_rest(found, _hidden_by_rows(found, advised))]))


def _excusing(found: ResidualConditions) -> ResidualConditions:
    """Without the faults that are the work of a few rows."""
    passed = Assessment(Status.NOT_DETECTED)
    return replace(found, mean=passed, variance=passed if found.variance.is_violated else found.variance)


def _hidden_by_rows(found: ResidualConditions, advised: Remedies) -> list[Fault]:
    without = advised.without_rows.of_the_theorem if advised.without_rows else {}
    return [fault for fault, condition in without.items() if condition.is_violated and fault not in found.contradicted]


def _on_model(found: ResidualConditions, options: BlueOptions) -> Iterator[str]:
    if found.mean.is_violated:
        yield f"{found.mean.effect}, so its estimates and intervals describe the wrong model"
        if also := [fault for fault in found.faults(Status.VIOLATED) if fault not in (Fault.CURVE, Fault.OUTLIERS)]:
            yield f"the data also show {_in_words(also)}, which a wrong mean can cause"
        return
    is_found = False
    for condition, fault in (
        (found.variance, "the errors' spread changes from row to row"),
        (found.correlation, "the errors are correlated"),
    ):
        is_found |= condition.status in (Status.VIOLATED, Status.ALLOWED_FOR)
        if condition.is_violated:
            yield f"{fault}: {(condition.effect or '').replace('; ', ', and ')}"
        elif condition.status is Status.ALLOWED_FOR:
            yield f"{fault}, which the chosen --se allows for in large samples"
    serial = found.correlation.is_violated and found.correlation.finding and found.correlation.finding.remedy == "hac"
    if serial and isinstance(options.covariance, NeweyWest):
        yield f"--lags {options.covariance.lags} is too few to allow for that"
    if is_found and not found.outliers.is_violated:
        yield "that does not bias least squares, but it is no longer the most precise estimator (A3 and not A2)"


def _on_passing(found: ResidualConditions, df: int) -> Iterator[str]:
    if found.contradicted:
        return
    conditions = [*found.of_the_theorem.values(), found.outliers]
    is_doubtful = any(each.is_hinted or each.status is Status.MINOR for each in conditions)
    if is_doubtful or found.mean.status is Status.UNTESTABLE or (found.rows and found.rows.hide_each_other):
        yield "no condition is clearly violated"
    else:
        yield "nothing was found that would keep least squares from being the best linear unbiased estimator"
    if found.normality.status is Status.MINOR and found.outliers.status is not Status.MINOR:
        intervals = "intervals" if df < _MANY_DF else "prediction intervals"
        yield f"the errors do not look normal, so {intervals} are only approximate (A2 and not A1)"


def _named(rows: list[Outlier]) -> str:
    return f"row{'s' * (len(rows) > 1)} {listing((f'{each.row:,}' for each in rows), MOST_LISTED)}"


def _fall(sigma: float, left_out: LeftOut) -> str:
    if left_out.sigma < _LOST_IN_ROUNDING:
        return "σ falls to almost nothing"
    return f"σ falls from {sigma:.4g} to {sigma * left_out.sigma:.4g}"


def _on_decisive_rows(rows: Outliers, sigma: float) -> Iterator[str]:
    gross, others = ([each for each in rows.listed if each.is_gross == is_so] for is_so in (True, False))
    what = "lies far from the others and decides" if len(gross) == 1 else "lie far from the others and decide"
    them = f"the {rows.gross.rows:,} rows that are so far off"
    if rows.gross.rows == len(gross):
        them = "it" if len(gross) == 1 else "them"
    yield f"{_named(gross)} {what} the result: without {them}, {_fall(sigma, rows.gross)}"
    if others:
        yield f"{_named(others)} also stand{'s' * (len(others) == 1)} out"


def _on_rows(found: ResidualConditions, rows: Outliers, sigma: float) -> Iterator[str]:
    if found.outliers.is_violated:
        yield from _on_decisive_rows(rows, sigma)
    elif len(rows.listed) > MOST_DESCRIBED:
        yield f"{_named(rows.listed)} stand out, or pull hard on the fit"
    elif rows.listed:
        yield listing(each.in_words for each in rows.listed)
    elif found.named_rows:
        why = (
            "but by itself it changes σ by less than a tenth"
            if found.outliers.is_hinted
            else "though it is not an outlier"
        )
        yield f"{found.named_rows[0].in_words}, {why}"
    if rows.hide_each_other and rows.far.rows > 1 and not found.mean.is_violated:
        yield (
            f"{rows.far.rows:,} rows lie apart and hide each other from the test: without them all, "
            f"{_fall(sigma, rows.far)}; --plot shows them"
        )


def _on_leaving_out(found: ResidualConditions, advised: Remedies) -> Iterator[str]:
    listed = found.rows.listed if found.rows else []
    if not listed:
        return
    them = "it" if len(listed) == 1 else "them"
    if all(each.p_value is None for each in listed):
        yield f"look at {them}, since no other row can check {them}"
        return
    if advised.clears_rows:
        return
    yield f"look at {them}; leaving {them} out is a check, and not a cure"
    if advised.blames_rows and found.is_misspecified:
        seeming = _in_words(
            [fault for fault in found.faults(Status.VIOLATED) if fault in (Fault.CURVE, Fault.UNEQUAL_VARIANCE)]
        )
        yield f"what looks like {seeming} goes away when {'it is' if len(listed) == 1 else 'they are'} left out"
    if hidden := _hidden_by_rows(found, advised):
        yield f"without {them} the data show {_in_words(hidden)}"


def _on_robust_errors(rows: Outliers, options: BlueOptions) -> Iterator[str]:
    if rows.hc3 and rows.hc3.factor > NOTABLE_HC3 and options.covariance == Classical():
        size = f"{rows.hc3.ratio:,.1f} times" if rows.hc3.ratio > 1 else f"{rows.hc3.ratio:.2g} of"
        yield f"the robust (HC3) standard error of {rows.hc3.term} is {size} the classical one"


def _on_remedy(found: ResidualConditions, advised: Remedies, rows: int) -> Iterator[str]:
    if trial := advised.trial:
        left = trial.found.faults(Status.VIOLATED)
        outcome = f"the fit is closer, but still shows {_in_words(left)}" if left else "the checks pass"
        if not left and trial.model.n < rows:  # a sample has lost the outliers, and each row's neighbours
            outcome = "the mean and the variance pass on a sample of the rows"
        elif not left and (still := trial.found.gross_rows):
            outcome += f", though {_named(still)} still stand{'s' * (len(still) == 1)} out"
        if not advised.transformation:
            yield f"with the formula advised below, {outcome}"
        elif found.has_violation:
            yield f"with {advised.transformation.words}, {outcome}: try {trial.formula} first"
        else:
            yield f"with {advised.transformation.words} the residuals look better: consider {trial.formula}"
        if advised.clears_rows and found.rows:
            listed = found.rows.listed
            yield f"on that scale {_named(listed)} no longer stand{'s' * (len(listed) == 1)} out"
    elif se := next((remedy.se for remedy in advised.by_condition.values() if remedy.se), None):
        fault = "unequal variance" if se == "hc3" else "the correlation"
        yield f"fit it with --se {se}, for standard errors that allow for {fault}"


def _on_the_rest(found: ResidualConditions, hidden: list[Fault]) -> Iterator[str]:
    conditions = {str(fault): each for fault, each in found.of_the_theorem.items() if fault not in hidden}
    small = [fault for fault, each in conditions.items() if each.status is Status.MINOR]
    if small and not found.mean.is_violated:
        yield f"the data show {listing(small)}, but too little to matter"
    hints = [
        f"{fault} (p = {each.finding.p_value:.2g})"
        for fault, each in conditions.items()
        if each.is_hinted and each.finding
    ]
    if hints:
        yield f"there is a hint of {listing(hints)}, which does not pass the correction for making several tests"
    conditions |= {"non-normal errors": found.normality, "a single outlying row": found.outliers}
    if clear := [
        fault for fault, each in conditions.items() if each.status is Status.NOT_DETECTED and not each.is_hinted
    ]:
        yield f"looked for and not found: {listing(clear)}"
    if found.mean.status is Status.UNTESTABLE:
        yield f"the mean could not be tested: {found.mean.effect}"
    assumed = "that the errors are unrelated to the predictors"
    if found.correlation.status in (Status.NOT_CHECKED, Status.UNTESTABLE):
        yield f"assumed, and not tested: {assumed}, and to each other"
    else:
        yield f"assumed, as no test can show it: {assumed}"
