"""Dates and times as people write them. Month names are English, whatever the locale."""

import re

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.reader.cells import seconds_since_1970

SECONDS_A_DAY = 86_400

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_CLOCK = (
    r"(?P<hour>\d\d?)(?P<clock>:\d\d(?::\d\d(?:\.\d+)?)?)\s*(?P<half>[ap]m)?\s*(?P<zone>z|utc|[+-]\d\d(?::?\d\d)?)?"
)
_DAYS = (
    r"(?P<year>\d{4})(?P<by>[-/.])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)",
    r"(?P<first>\d\d?)(?P<by>[-/.])(?P<second>\d\d?)(?P=by)(?P<year>\d{4}|\d\d)",
    rf"(?P<day>\d\d?)\.?[- ]?{_MONTH}[- ]?(?P<year>\d{{4}}|\d\d)",
    rf"{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}})",
)
_PATTERNS = [
    *(re.compile(rf"{day}(?:(?:t|,?\s+){_CLOCK})?", re.IGNORECASE | re.ASCII) for day in _DAYS),
    re.compile(_CLOCK, re.IGNORECASE | re.ASCII),
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[-+:.\dZ]*)?", re.ASCII)


def date_parts(text: str) -> dict[str, str] | None:
    match = next(filter(None, (pattern.fullmatch(text.strip()) for pattern in _PATTERNS)), None)
    return match.groupdict("") if match else None


def day_first_evidence(texts: list[str]) -> tuple[bool | None, int | None]:
    """Whether days come before months, if some text shows it; and the first text that could be read both ways."""
    doubtful = None
    for index, text in enumerate(texts):
        parts = None if _ISO.fullmatch(text) else date_parts(text)
        if parts and "first" in parts:
            first, second = int(parts["first"]), int(parts["second"])
            may_be_year_first = parts["by"] == "-" and len(parts["year"]) == 2
            if (first > 12) != (second > 12) and not may_be_year_first:
                return first > 12, None
            if doubtful is None:
                doubtful = index
    return None, doubtful


def to_seconds(texts: list[str], is_day_first: bool | None, pattern: str | None) -> Floats:
    """Seconds since 1970-01-01, in UTC where a zone is given; NaN for what is not a date."""
    if pattern:
        return seconds_since_1970([text.strip() for text in texts], pattern)
    iso = [text if _ISO.fullmatch(text) else _to_iso(text, is_day_first) for text in texts]
    return seconds_since_1970(iso, "ISO8601") if iso else np.empty(0)


def _to_iso(text: str, is_day_first: bool | None) -> str:
    parts = date_parts(text)
    if not parts or ("first" in parts and is_day_first is None):
        return ""
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["second"])[:: 1 if is_day_first else -1]
    elif "name" in parts:
        parts["month"] = str(_MONTHS.index(parts["name"].lower()) + 1)
    year = parts.get("year", "1970")
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year  # as strptime does
    day = f"{year}-{int(parts.get('month', 1)):02}-{int(parts.get('day', 1)):02}"
    if not parts["hour"]:
        return day
    hour = int(parts["hour"]) % 12 + 12 * (parts["half"].lower() == "pm") if parts["half"] else int(parts["hour"])
    return f"{day}T{hour:02}{parts['clock']}{parts['zone'] if parts['zone'][:1] in '+-' else 'Z'}"
