"""How the figures of each column were made: the kind of errors, and the footnote."""

from collections.abc import Callable, Sequence

from lse_cli.errors import counted, listing
from lse_cli.paper.reports import Fit

STARS = ((0.1, "*"), (0.05, "**"), (0.01, "***"))
UNDEFINED = "—"
_ROBUST = ("hc0", "hc1", "hc2", "hc3")


def kind_of_errors(fit: Fit) -> tuple[str, str]:
    """A word or two, and a detail for the line below."""
    settings = fit.settings
    if settings.se is None:
        return "not recorded", ""
    if settings.se == "cluster":
        return "clustered", f"by {', '.join(settings.cluster)}" if settings.cluster else ""
    if settings.se == "hac":
        lags = "" if settings.lags is None else counted(settings.lags, "lag")
        return "Driscoll-Kraay" if settings.has_tied_times else "Newey-West", lags
    return settings.se.upper() if settings.se in _ROBUST else settings.se, ""


def footnote(fits: Sequence[Fit], has_undefined: bool) -> str:
    sentences = ["Standard errors are in parentheses."]
    for describe in (_errors, _weights, _rows, _confounding):
        sentences += _sentences(fits, describe)
    if has_undefined:
        sentences.append("A dash marks what the data cannot determine.")
    return " ".join(sentences)


def _sentences(fits: Sequence[Fit], describe: Callable[[Fit], str]) -> list[str]:
    """Each description once, with the columns that it holds for unless it holds for all."""
    columns: dict[str, list[str]] = {}
    for number, fit in enumerate(fits, 1):
        if description := describe(fit):
            columns.setdefault(description, []).append(f"({number})")
    return [
        f"{text[0].upper()}{text[1:]}." if len(numbers) == len(fits) else f"In {listing(numbers, len(fits))}, {text}."
        for text, numbers in columns.items()
    ]


def _errors(fit: Fit) -> str:
    """What the row for the kind of errors has no room for."""
    if fit.settings.se is None:
        return "their kind is not recorded in the report"
    if fit.settings.se in _ROBUST:
        return "they are robust to unequal variances"
    if fit.settings.se == "hac":
        return "they are robust to unequal variances and to correlation in time"
    if fit.settings.se == "cluster" and fit.clusters:
        factors = [f"{name} ({counted(count, 'cluster')})" if count else name for name, count in fit.clusters.items()]
        return f"they are clustered by {listing(factors)}"
    return ""


def _weights(fit: Fit) -> str:
    return f"rows are weighted by {fit.settings.weights}" if fit.settings.weights else ""


def _rows(fit: Fit) -> str:
    where = fit.settings.where
    conditions = [f"({condition})" if "|" in condition and len(where) > 1 else condition for condition in where]
    return f"only rows with {' and '.join(conditions)} are used" if where else ""


def _confounding(fit: Fit) -> str:
    is_confounded = any(each.is_confounded for each in fit.coefficients.values())
    return "some estimates also hold the effects of terms that have none" if is_confounded else ""
