"""Set fits side by side: a grid of text, which every format shows in its own way."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from lse_cli.errors import InputError, UsageError, counted, listing, shorten
from lse_cli.paper.footnote import STARS, UNDEFINED, footnote, kind_of_errors
from lse_cli.paper.labels import Labels
from lse_cli.paper.reports import Coefficient, Fit
from lse_cli.report import Note

_PART = re.compile(r"(?:\[[^]]*\]|[^:])+")  # of an interaction. A level may hold a colon
_DUMMY = re.compile(r"(?:factor\((.+?)\)|(.+?))\[.*\]")


class Choices(NamedTuple):
    keep: Sequence[re.Pattern[str]]
    drop: Sequence[re.Pattern[str]]
    renames: Sequence[str]
    headings: Sequence[str]
    decimals: int
    has_stars: bool


class Cell(NamedTuple):
    text: str = ""
    is_decimal: bool = False  # its point lines up with the others of its column
    stars: str = ""


class Line(NamedTuple):
    label: str
    cells: list[Cell]  # one for each fit


class PaperTable(NamedTuple):
    headings: list[str]
    estimates: list[Line]  # two for each term: its estimates, then their standard errors
    summary: list[Line]
    footnote: str
    has_stars: bool
    notes: list[Note]  # for whoever makes the table, and no part of it


def arrange(fits: Sequence[Fit], choices: Choices) -> PaperTable:
    fits = _in_one_spelling(fits)
    terms = list(dict.fromkeys(term for fit in fits for term in fit.coefficients))
    factors = list(dict.fromkeys(factor for fit in fits for factor in fit.absorbed))
    labels = Labels(
        choices.renames,
        dict.fromkeys(
            [*terms, *factors, *(fit.response for fit in fits), *filter(None, (fit.settings.by for fit in fits))]
        ),
    )
    rows = _rows(fits, _chosen(terms, choices), labels)
    estimates = []
    for label, coefficients in rows.items():
        estimates.append(Line(label, [_estimate(coefficient, choices) for coefficient in coefficients]))
        estimates.append(Line("", [_std_error(coefficient, choices) for coefficient in coefficients]))
    has_undefined = any(UNDEFINED in cell.text for line in estimates for cell in line.cells)
    not_dropped = [Note("not_dropped", message) for message in _unmatched("--drop", choices.drop, terms)]
    return PaperTable(
        _headings(fits, labels, choices),
        estimates,
        _absorbed_lines(fits, factors, labels) + _summary_lines(fits, choices),
        footnote(fits, has_undefined),
        choices.has_stars,
        [*not_dropped, *labels.notes, *_notes(fits, rows, choices)],
    )


def _in_one_spelling(fits: Sequence[Fit]) -> list[Fit]:
    """b:a in one formula is a:b in another."""
    first: dict[tuple[str, ...], str] = {}

    def spelt(names: Collection[str]) -> list[str]:
        common = [first.setdefault(tuple(sorted(_PART.findall(name))), name) for name in names]
        return common if len(set(common)) == len(common) else list(names)

    return [
        replace(
            fit,
            coefficients=dict(zip(spelt(fit.coefficients), fit.coefficients.values())),
            absorbed=spelt(fit.absorbed),
        )
        for fit in fits
    ]


def _unmatched(option: str, patterns: Sequence[re.Pattern[str]], terms: list[str]) -> list[str]:
    """A message for each pattern that matches no term."""
    messages = []
    for pattern in patterns:
        if not any(map(pattern.search, terms)):
            typed = pattern.pattern
            if any(typed in term for term in terms):  # as with factor(year)
                advice = f"It is a regular expression, so type {shlex.quote(re.escape(typed))}."
            else:
                advice = f"The terms are {listing(map(shorten, terms))}." if terms else ""
            messages.append(f"{option} '{shorten(typed)}' matches no term. {advice}")
    return messages


def _chosen(terms: list[str], choices: Choices) -> list[str]:
    if messages := _unmatched("--keep", choices.keep, terms):
        raise InputError(messages[0])
    kept = [term for term in terms if not choices.keep or any(pattern.search(term) for pattern in choices.keep)]
    chosen = [term for term in kept if not any(pattern.search(term) for pattern in choices.drop)]
    if terms and not chosen:
        raise InputError("--drop leaves no term.")
    return chosen


def _rows(fits: Sequence[Fit], terms: list[str], labels: Labels) -> dict[str, list[Coefficient | None]]:
    """Terms of different fits that are given one label share a row."""
    rows: dict[str, list[Coefficient | None]] = {}
    for term in terms:
        label = labels.of(term)
        row = rows.setdefault(label, [None] * len(fits))
        for column, fit in enumerate(fits):
            if term in fit.coefficients:
                if row[column]:
                    raise UsageError(f"--rename gives two terms of {fit.source} the label '{shorten(label)}'.")
                row[column] = fit.coefficients[term]
    return rows


def _headings(fits: Sequence[Fit], labels: Labels, choices: Choices) -> list[str]:
    if not choices.headings:
        return [labels.of(fit.response) + _level_text(fit, labels) for fit in fits]
    if len(choices.headings) != len(fits):
        given = counted(len(choices.headings), "heading")
        raise UsageError(f"the table has {counted(len(fits), 'column')}, and {given}. Give one --heading for each.")
    return list(choices.headings)


def _level_text(fit: Fit, labels: Labels) -> str:
    if fit.level is None:
        return ""
    return f", {labels.of(fit.settings.by)} = {fit.level}" if fit.settings.by else f": {fit.level}"


def _decimal(value: float, choices: Choices) -> str:
    return f"{value:.{choices.decimals}f}"


def _estimate(coefficient: Coefficient | None, choices: Choices) -> Cell:
    if coefficient is None:
        return Cell()
    if coefficient.estimate is None:
        return Cell("ref." if coefficient.is_reference else UNDEFINED)
    stars = ""
    if choices.has_stars and coefficient.p_value is not None:
        stars = max((marks for limit, marks in STARS if coefficient.p_value < limit), key=len, default="")
    return Cell(_decimal(coefficient.estimate, choices), is_decimal=True, stars=stars)


def _std_error(coefficient: Coefficient | None, choices: Choices) -> Cell:
    if coefficient is None or coefficient.estimate is None:
        return Cell()
    if coefficient.std_error is None:
        return Cell(f"({UNDEFINED})")
    return Cell(f"({_decimal(coefficient.std_error, choices)})", is_decimal=True)


def _absorbed_lines(fits: Sequence[Fit], factors: list[str], labels: Labels) -> list[Line]:
    factors_by_label: dict[str, set[str]] = {}
    for factor in factors:
        label = labels.of(factor) if labels.has_own(factor) else f"{labels.of(factor)} effects"
        factors_by_label.setdefault(label, set()).add(factor)
    return [
        Line(label, [Cell("yes" if any(_has_effects(fit, each) for each in named) else "no") for fit in fits])
        for label, named in factors_by_label.items()
    ]


def _has_effects(fit: Fit, factor: str) -> bool:
    """Absorbed, or as a term of dummies."""

    def factors_in(term: str) -> set[str | None]:
        dummies = map(_DUMMY.fullmatch, _PART.findall(term))
        return {dummy and (dummy[1] or dummy[2]) for dummy in dummies}

    return factor in fit.absorbed or any(factors_in(term) == set(factor.split(":")) for term in fit.coefficients)


def _summary_lines(fits: Sequence[Fit], choices: Choices) -> list[Line]:
    def share(value: float | None) -> Cell:
        return Cell() if value is None else Cell(_decimal(value, choices), is_decimal=True)

    kinds, details = zip(*map(kind_of_errors, fits))
    lines = [
        Line("n", [Cell("" if fit.n is None else f"{fit.n:,}") for fit in fits]),
        Line("R²", [share(fit.r_squared) for fit in fits]),
        Line("Within R²", [share(fit.within_r_squared) for fit in fits]),
        Line("Std. errors", list(map(Cell, kinds))),
        Line("", list(map(Cell, details))),
    ]
    return [line for line in lines if any(cell.text for cell in line.cells)]


def _notes(fits: Sequence[Fit], rows: dict[str, list[Coefficient | None]], choices: Choices) -> list[Note]:
    def is_lost(figure: float | None) -> bool:
        return bool(figure and not float(_decimal(figure, choices)))

    notes = []
    if lost := [label for label, row in rows.items() if any(each and is_lost(each.std_error) for each in row)]:
        message = f"A standard error of {listing(lost)} rounds to zero. Give more --decimals, or rescale the column."
        notes.append(Note("rounded_away", message))
    if mixed := [label for label, row in rows.items() if any(each and each.is_confounded for each in row)]:
        message = f"An estimate of {listing(mixed)} also holds the effects of terms without one: see its estimand."
        notes.append(Note("rank_deficient", message))
    fitted = [fit for fit in fits if any(each.estimate is not None for each in fit.coefficients.values())]
    if sources := dict.fromkeys(fit.source for fit in fitted if fit.n is None):
        notes.append(Note("not_shown", f"n and R² are not in {listing(sources)}. Add -t model to its fit."))
    return notes
