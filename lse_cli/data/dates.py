"""Dates and times as people write them. Month names are English, whatever the locale.

A date's shape tells where its digits stand, so all the texts of one shape are read at once.
"""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.data.numbers import joined_plainly, shapes_of
from lse_cli.data.options import QUARTER
from lse_cli.errors import UsageError

SECONDS_A_DAY = 86_400
DOUBTFUL_YEARS = range(30, 69)  # Excel puts these in the 1900s, and POSIX in the 2000s

Order: TypeAlias = Literal["dmy", "mdy", "ymd"]

_USUAL_FIRST_YEAR = 1969
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_CLOCK = (
    r"(?P<hour>\d{1,5}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})\d*)?)?\s*(?P<half>[ap]m)?"
    r"\s*(?:z|utc|(?P<zone>[+-])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d))?)?"
)
_DAYS = (
    r"(?P<year>\d{4})(?P<by>[-/.])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)",
    r"(?P<left>\d\d?)(?P<by>[-/.])(?P<middle>\d\d?)(?P=by)(?P<year>\d{4}|\d\d)",
    rf"(?P<day>\d\d?)\.?[- ]?{_MONTH}[- ]?(?P<year>\d{{4}}|\d\d)",
    rf"{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}})",
)
_FORMS = [
    *(re.compile(rf"{day}(?:(?:t|,?\s+){_CLOCK})?", re.IGNORECASE | re.ASCII) for day in _DAYS),
    re.compile(_CLOCK, re.IGNORECASE | re.ASCII),
]
_PERIODS = {
    "%Y-%m": r"(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])",
    "%Y/%m": r"(?P<year>\d{4})/(?P<month>0[1-9]|1[0-2])",
    "%YM%m": r"(?P<year>\d{4})M(?P<month>0?[1-9]|1[0-2])",
    "%m/%Y": r"(?P<month>0?[1-9]|1[0-2])/(?P<year>\d{4})",
    "%YQ%q": r"(?P<year>\d{4})Q(?P<quarter>[1-4])",
    "%Y-Q%q": r"(?P<year>\d{4})-Q(?P<quarter>[1-4])",
    "%Y Q%q": r"(?P<year>\d{4}) Q(?P<quarter>[1-4])",
    "Q%q %Y": r"Q(?P<quarter>[1-4]) (?P<year>\d{4})",
}
_PERIOD_FORMS = {pattern: re.compile(form, re.IGNORECASE | re.ASCII) for pattern, form in _PERIODS.items()}
_WITHOUT_DASHES = re.compile(r"^([0-9]{4})([0-9]{2})([0-9]{2})$")
_DIRECTIVE = re.compile("%(.)")
_OF_THE_CLOCK = frozenset("HIMSfpXzZ%")
_DIRECTIVE_DIGITS = {"Y": 4, "G": 4, "j": 3, **dict.fromkeys("ymdHIMSUWV", 2)}


@dataclass
class Times:
    """A column of moments."""

    seconds: Floats  # whole ones since 1970-01-01 in UTC, or NaN
    nanoseconds: Floats
    is_clock: bool = False  # they are times of day or durations, and have no date

    @staticmethod
    def of(stamps: "np.ndarray[tuple[int, ...], np.dtype[np.datetime64 | np.timedelta64]]") -> "Times":
        """From numpy's dates or durations, in any unit."""
        whole = stamps.astype(f"{stamps.dtype.kind}8[s]")
        is_missing = np.isnat(stamps)
        nanoseconds = (stamps - whole).astype("m8[ns]").view(np.int64)
        return Times(
            np.where(is_missing, np.nan, whole.view(np.int64)),
            np.where(is_missing, 0.0, nanoseconds),
            stamps.dtype.kind == "m",
        )

    def has_late_day(self) -> Flags:
        """Whether the day of the month is past the twelfth, and so could not be a month."""
        days = np.nan_to_num(self.seconds).astype(np.int64).astype("M8[s]").astype("M8[D]")
        return np.asarray(days - days.astype("M8[M]"), np.int64) + 1 > len(_MONTHS)

    def with_remainders(self) -> tuple[Floats, Floats | None]:
        """In seconds, as a Block has them."""
        if not self.nanoseconds.any():
            return self.seconds, None
        seconds = self.seconds + self.nanoseconds / 1e9
        return seconds, (self.nanoseconds + (self.seconds - np.rint(seconds)) * 1e9) / 1e9


def is_date_shape(shape: str) -> bool:
    return any(form.fullmatch(shape) for form in _FORMS)


class WrittenDates:
    """Texts of one shape, for which `is_date_shape` holds."""

    def __init__(self, shape: str, texts: list[str]) -> None:
        self._match = next(filter(None, (form.fullmatch(shape) for form in _FORMS)))
        self.parts = {name: text for name, text in self._match.groupdict().items() if text}
        characters = np.frombuffer((joined_plainly(texts) + "\0").encode(), np.uint8)
        self._characters = characters.reshape(len(texts), -1)

    @property
    def is_clock(self) -> bool:
        return "year" not in self.parts

    @property
    def has_short_year(self) -> bool:
        return len(self.parts.get("year", "")) == 2

    @property
    def needs_order(self) -> bool:
        """Whether day and month could stand either way round."""
        return "left" in self.parts

    def field(self, name: str) -> Ints:
        """Zero where the shape lacks it."""
        values = np.zeros(len(self._characters), np.int64)
        for place in range(*self._match.span(name)) if name in self.parts else ():
            values = values * 10 + (self._characters[:, place] - ord("0"))
        return values

    def times(self, order: Order, first_year: int | None) -> Times:
        """NaN for what is not in the calendar or on the clock."""
        seconds = self._seconds_of_day() + (0 if self.is_clock else self.days(order, first_year) * SECONDS_A_DAY)
        return Times(seconds, self.field("fraction") * 10.0 ** (9 - len(self.parts.get("fraction", ""))), self.is_clock)

    def days(self, order: Order, first_year: int | None) -> Floats:
        year, month, day = self.field("year"), self.field("month"), self.field("day")
        if self.needs_order:
            fields = dict(zip(order, (self.field("left"), self.field("middle"), year)))
            year, month, day = fields["y"], fields["m"], fields["d"]
        elif "name" in self.parts:
            month = month + _MONTHS.index(self.parts["name"].lower()) + 1
        if self.has_short_year:
            year = full_years(year, first_year)
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        start, end = (first.astype("M8[D]").view(np.int64) for first in (months, months + 1))
        is_valid = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        return np.where(is_valid, start + day - 1, np.nan)

    def _seconds_of_day(self) -> Floats:
        hour, minute, second = self.field("hour"), self.field("minute"), self.field("second")
        is_valid = (minute < 60) & (second < 60)
        if "half" in self.parts:
            is_valid &= hour <= 12
            hour = hour % 12 + 12 * (self.parts["half"].lower() == "pm")
        elif not (self.is_clock and "second" in self.parts):  # 25:02:00 is a duration, but 25:02 may be minutes
            is_valid &= hour * 3600 + minute * 60 + second <= SECONDS_A_DAY
        zone = self.field("zone_hour") * 3600 + self.field("zone_minute") * 60
        seconds = hour * 3600 + minute * 60 + second + (zone if self.parts.get("zone") == "-" else -zone)
        return np.where(is_valid, seconds, np.nan)


def typed_time(text: str) -> Times | None:
    """One date or time from an option. None if it is neither, or if it leaves the month or the century open."""
    text = _WITHOUT_DASHES.sub(r"\1-\2-\3", text.strip())
    shape = shapes_of([text])[0]
    if not is_date_shape(shape) or (written := WrittenDates(shape, [text])).has_short_year:
        return None
    readings = [written.times("dmy", None), written.times("mdy", None)]
    valid = {float(times.seconds[0]): times for times in readings if not np.isnan(times.seconds[0])}
    return next(iter(valid.values())) if len(valid) == 1 else None


def full_years(two_digits: Ints, first_year: int | None) -> Ints:
    first = first_year or _USUAL_FIRST_YEAR
    return first + (two_digits - first) % 100


def is_doubtful_year(years: Ints) -> Flags:
    return (years % 100 >= DOUBTFUL_YEARS.start) & (years % 100 < DOUBTFUL_YEARS.stop)


def years_of(seconds: Floats) -> Ints:
    return np.nan_to_num(seconds).astype(np.int64).astype("M8[s]").astype("M8[Y]").view(np.int64) + 1970


def by_pattern(texts: list[str], pattern: str, first_year: int | None) -> Times:
    """NaN where a text does not fit the strptime `pattern`."""
    nanoseconds = np.zeros(len(texts))
    if "%f" in pattern:  # pandas would drop these digits, or else narrow the range of years
        past_microseconds = re.compile(r"(?<=[.,][0-9]{6})[0-9]{1,3}")
        nanoseconds += [int("".join(past_microseconds.findall(text)[:1]).ljust(3, "0")) for text in texts]
        texts = [past_microseconds.sub("", text, 1) for text in texts]
    if QUARTER in pattern:
        texts = [re.sub(r"[Qq]([0-9]+)", lambda found: f"Q{3 * int(found[1]) - 2}", text) for text in texts]
        pattern = pattern.replace(QUARTER, "Q%m")
    if padded := _padded_form(pattern):
        texts = [text if padded.fullmatch(text) else "" for text in texts]
    if has_short_year(pattern):
        texts, pattern = _with_full_years(texts, pattern, first_year)
    # The suffix supplies what the pattern leaves open, and keeps pandas from reading `today` as the clock.
    directives, values = _defaults(pattern)
    completed = pd.Index([f"{text}|{values}" for text in texts], dtype=object)
    try:
        stamps = pd.to_datetime(completed, format=f"{pattern}|{directives}", utc=True, errors="coerce")
    except (ValueError, re.error):
        raise UsageError(f"--date-format '{pattern}' gives the day, the year or the zone in two ways.") from None
    times = Times.of(stamps.tz_localize(None).as_unit("us").to_numpy())
    return Times(times.seconds, times.nanoseconds + nanoseconds, _OF_THE_CLOCK.issuperset(_DIRECTIVE.findall(pattern)))


def has_short_year(pattern: str) -> bool:
    return not {"y", "x"}.isdisjoint(_DIRECTIVE.findall(pattern))


def _with_full_years(texts: list[str], pattern: str, first_year: int | None) -> tuple[list[str], str]:
    """The century is written out before parsing, since leap days and the days of the week depend on it."""
    pattern = _DIRECTIVE.sub(lambda found: "%m/%d/%y" if found[1] == "x" else found[0], pattern)
    pieces = re.findall(r"%.|\s+|.", pattern)
    finder = re.compile("".join(map(_loose_form, pieces)), re.IGNORECASE)
    years = full_years(np.arange(100), first_year).tolist()

    def completed(text: str) -> str:
        found = finder.fullmatch(text)
        return f"{text[: found.start(1)]}{years[int(found[1])]:04}{text[found.end(1) :]}" if found else ""

    return list(map(completed, texts)), "".join("%Y" if piece == "%y" else piece for piece in pieces)


def _loose_form(piece: str) -> str:
    """Of a directive or a letter of a pattern. It need only find the year, as the parser checks the rest."""
    if piece == "%y":
        return "([0-9]{2})"
    if piece.startswith("%"):
        return f" ?[0-9]{{1,{_DIRECTIVE_DIGITS[piece[1]]}}}" if piece[1] in _DIRECTIVE_DIGITS else ".*?"
    return r"\s+" if piece.isspace() else re.escape(piece)


def _defaults(pattern: str) -> tuple[str, str]:
    """More directives and their values: the year 1970, and the first day of a numbered week."""
    used = set(_DIRECTIVE.findall(pattern))
    defaults = {} if used & set("YGc") else {"%Y": "1970"}
    if used & set("UW") and not used & set("aAwudj"):
        defaults["%w"] = "0" if "U" in used else "1"
    return " ".join(defaults), " ".join(defaults.values())


def _padded_form(pattern: str) -> re.Pattern[str] | None:
    """Fields with nothing between them need all their digits: 185011 is not 1850-1-1."""
    letters = "".join(_DIRECTIVE_DIGITS)
    runs = re.findall(rf"(?:%[{letters}]){{2,}}", pattern)
    widths = [sum(_DIRECTIVE_DIGITS[letter] for letter in run[1::2]) for run in runs]
    digit_runs = ".*".join(f"[0-9]{{{width}}}" for width in widths)
    return re.compile(f".*{digit_runs}.*") if runs else None


def period_of(text: str) -> tuple[int, str] | None:
    """For a month or a quarter: the count of months to its start, and the pattern that reads it as a date."""
    for pattern, form in _PERIOD_FORMS.items():
        if match := form.fullmatch(text):
            parts = match.groupdict()
            month = int(parts["month"]) if "month" in parts else 3 * int(parts["quarter"]) - 2
            return 12 * (int(parts["year"]) - 1970) + month - 1, pattern
    return None
