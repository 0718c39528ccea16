"""The value of each distinct text of a column, as the schema would have it. What does not fit is NaN."""

import numpy as np

from lse_cli.arrays import Floats, Ints
from lse_cli.data.dates import (
    Order,
    Times,
    WrittenDates,
    by_pattern,
    has_short_year,
    is_doubtful_year,
    period_of,
    years_of,
)
from lse_cli.data.evidence import ColumnEvidence, Fact
from lse_cli.data.numbers import NumberForm, to_doubles
from lse_cli.data.survey import YES_NO, OtherForm, SurveyedColumn, is_in_hundreds

_ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")


def as_numbers(survey: SurveyedColumn, decimal: str) -> tuple[Floats, Floats | None]:
    """With their remainders."""
    values = np.full(len(survey.texts.texts), np.nan)
    remainders = None
    for form, chosen in survey.forms.items():
        if isinstance(form, NumberForm) and decimal in form.marks:
            values[chosen], over = to_doubles(survey.of(chosen), decimal, form.sign)
            if over is not None:
                remainders = np.full(len(values), np.nan) if remainders is None else remainders
                remainders[chosen] = over
            nonzero = chosen[values[chosen] != 0]
            survey.note(Fact.DECIMALS, nonzero, str(form.decimals if form.last_mark == decimal else 0))
            if not form.sign:
                survey.note(Fact.SIGN, nonzero)
            if not form.last_mark:
                survey.note(Fact.HUNDREDS, chosen[is_in_hundreds(values[chosen])])
    return np.where(np.isinf(values), np.nan, values), remainders


def as_yes_no(survey: SurveyedColumn) -> Floats:
    return np.array([YES_NO.get(text.lower(), np.nan) for text in survey.texts.texts])


def as_periods(survey: SurveyedColumn) -> Floats:
    return np.array([period[0] if (period := period_of(text)) else np.nan for text in survey.texts.texts])


def as_dates_by_pattern(survey: SurveyedColumn, pattern: str, first_year: int | None) -> Times:
    times = by_pattern(survey.texts.texts, pattern, first_year)
    fitting = np.flatnonzero(~np.isnan(times.seconds))
    survey.note(Fact.FITS, fitting, pattern)
    if has_short_year(pattern):
        survey.note(Fact.DOUBTFUL_YEAR, fitting[is_doubtful_year(years_of(times.seconds[fitting]))], pattern)
    return times


def as_dates(survey: SurveyedColumn, order: Order, first_year: int | None, seen: ColumnEvidence) -> Times:
    size = len(survey.texts.texts)
    times = Times(np.full(size, np.nan), np.zeros(size))
    for form, chosen in survey.forms.items():
        if isinstance(form, OtherForm) and form.fact is Fact.DATE:
            dates = WrittenDates(form.detail, survey.of(chosen))
            read = dates.times(order, first_year)
            times.seconds[chosen], times.nanoseconds[chosen] = read.seconds, read.nanoseconds
            times.is_clock |= dates.is_clock  # with dates beside it, the run stops
            if dates.is_clock:
                survey.note(Fact.CLOCK, chosen)
            if dates.has_short_year:
                survey.note(Fact.DOUBTFUL_YEAR, chosen[is_doubtful_year(dates.field("year"))])
            if dates.needs_order:
                _note_order(survey, dates, chosen)
            if dates.needs_order and dates.has_short_year:
                _note_spans(survey, dates, chosen, first_year, seen)
    return times


def _note_order(survey: SurveyedColumn, dates: WrittenDates, chosen: Ints) -> None:
    left, middle = dates.field("left"), dates.field("middle")
    survey.note(Fact.PROVES_ORDER, chosen[(left > 12) & (middle <= 12)], "dmy")
    survey.note(Fact.PROVES_ORDER, chosen[(left <= 12) & (middle > 12)], "mdy")
    survey.note(Fact.SWAPPABLE, chosen[(left <= 12) & (middle <= 12) & (left != middle)])


def _note_spans(
    survey: SurveyedColumn, dates: WrittenDates, chosen: Ints, first_year: int | None, seen: ColumnEvidence
) -> None:
    survey.note(Fact.SHORT_YEAR, chosen, dates.parts["by"])
    for order in _ORDERS:
        days = dates.days(order, first_year)
        is_valid = ~np.isnan(days)
        if is_valid.any():
            seen.note_span(order, float(days[is_valid].min()), float(days[is_valid].max()))
        if order == "ymd":
            survey.note(Fact.NOT_YEAR_FIRST, chosen[~is_valid])
