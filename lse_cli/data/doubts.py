"""Once all rows are seen: whatever can still be read in two ways, each with the option that settles it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lse_cli.data.advice import date_format_option, has_undecoded_bytes, na_option, stray_cause
from lse_cli.data.dates import DOUBTFUL_YEARS, is_date_shape
from lse_cli.data.decide import Judge
from lse_cli.data.evidence import ColumnEvidence, Fact, Sighting, Spellings
from lse_cli.data.labels import bare_codes, is_plain_number, label_key, recoded
from lse_cli.data.numbers import is_missing_mark, number_form, shapes_of
from lse_cli.data.schema import ColumnKind
from lse_cli.errors import listing, shorten
from lse_cli.formula.tree import quoted

_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?"})
_CODE = re.compile(r"(?!(?:TRUE|FALSE|YES|NO)$)[A-Z]{2,6}")
# As a spreadsheet shows 12 digits or more, and as a double holds 17 or more. 1e+12 may well be a dose.
_ROUNDED_ID = re.compile(r"[1-9](?:[.,][0-9]{3,}[eE]\+1[1-5]|(?:[.,][0-9]+)?[eE]\+(?:1[6-9]|2[0-9]))")
_LEAP_DAYS = 1  # by which two readings of the same run of months can differ in length


class Doubt(NamedTuple):
    row: int | None
    column: str
    cause: str


def misfits(judge: Judge) -> Iterator[Doubt]:
    """Whole columns that are not what they are used as. These explain more than any one cell of theirs."""
    for name, kind in judge.kinds.items():
        seen = judge.evidence.seen[name]
        stored = seen.details(Fact.STORED)
        if "text" in stored and len(stored) > 1 and name in judge.roles.either:
            (first, _), (second, later) = sorted(stored.items(), key=lambda pair: pair[1])[:2]
            cause = f"column '{name}' is stored as {second} here, but as {first} before. Save it with one type."
            yield Doubt(later.row, name, cause)
        yield from _numbers_in_other_files(name, seen, judge)
        word = seen.first(Fact.WORD, Fact.YES_NO, Fact.PERIOD)
        if (
            kind is ColumnKind.NUMBERS
            and word
            and not judge.evidence.numbers(name)
            and not has_undecoded_bytes(word.text)
        ):
            cause = f"column '{name}' must hold numbers here, but holds labels such as '{shorten(word.text)}'."
            if pattern := seen.commonest(Fact.PERIOD):
                cause += f" With {date_format_option(name, pattern)} they are dates."
            yield Doubt(None, name, cause)
        if kind is ColumnKind.LABELS and name not in judge.roles.labels and not stored.get("text"):
            yield from _words_among_values(name, seen, judge)
    yield from _pattern_doubts(judge)


def doubts(judge: Judge) -> Iterator[Doubt]:
    for sighting, name, mark, _ in judge.usage.doubtful_numbers(judge.numeric):
        cause = f"in column '{name}', {sighting.text} could be a decimal or a number of thousands."
        yield Doubt(sighting.row, name, f"{cause} Use --decimal '{mark}' or --thousands '{mark}' to say which.")
    for name, column in judge.schema.columns.items():
        seen = judge.evidence.seen[name]
        if column.kind is ColumnKind.NUMBERS:
            yield from _sign_doubts(name, seen, judge.evidence.counts(name).unsigned)
            yield from _bracket_doubts(name, seen)
            yield from _code_doubts(name, judge)
        if column.kind is ColumnKind.DATES:
            yield from _date_doubts(name, seen, judge)
        if name in judge.evidence.spellings:
            yield from _label_doubts(name, seen, judge)


def _numbers_in_other_files(name: str, seen: ColumnEvidence, judge: Judge) -> Iterator[Doubt]:
    """Some files have True or a date where the others have 1 or a count of days. As labels, each level would be two."""
    evidence, spellings = judge.evidence, judge.evidence.spellings.get(name, Spellings())
    has_types = None in judge.separators.values()  # text files say the same however they are split
    if len(evidence.by_table) < 2 or not has_types or judge.schema.columns[name].pattern or not evidence.numbers(name):
        return
    if spellings.value_labels or (judge.options.labels == "keep" and judge.kinds[name] is ColumnKind.LABELS):
        return
    files = [columns[name] for columns in evidence.by_table.values()]
    for fact, what in ((Fact.YES_NO, "truth values"), (Fact.DATE, "dates")):
        is_the_rest = seen.rows(fact) + evidence.numbers(name) == evidence.cells(name)
        is_apart = not any(file.rows(fact) and file.rows(Fact.NUMBER) for file in files)
        if is_the_rest and is_apart and (first := seen.first(fact)):
            cause = f"column '{name}' holds {what} here, but numbers in another file. Save it with one type."
            yield Doubt(first.row, name, cause)


def _words_among_values(name: str, seen: ColumnEvidence, judge: Judge) -> Iterator[Doubt]:
    """Many rows of one word, such as `pending`, do not turn a few numbers or dates into labels."""
    word = seen.first(Fact.WORD, Fact.YES_NO, Fact.PERIOD)
    if not word or seen.rows(Fact.NUMBER, Fact.DATE) == seen.rows(Fact.BRACKETED):
        return
    spellings = judge.evidence.spellings[name]
    wholes = spellings.distinct_wholes()
    texts = [text for text in spellings.texts if not is_missing_mark(text)]
    shapes = shapes_of(texts)
    is_number = {shape: bool(number_form(shape, None)) for shape in set(shapes)}
    numbers = {text for text, shape in zip(texts, shapes) if is_number[shape]} | set(map(str, wholes.tolist()))
    dates = sum(map(is_date_shape, shapes)) if seen.rows(Fact.DATE) else 0
    distinct = len(numbers.union(texts))
    for kind, count in ((ColumnKind.NUMBERS, len(numbers)), (ColumnKind.DATES, dates)):
        if 2 * count > distinct + 1:
            yield Doubt(word.row, name, stray_cause(name, kind, word.text, may_be_labels=True))


def _pattern_doubts(judge: Judge) -> Iterator[Doubt]:
    evidence = judge.evidence
    bare = {
        name: column.pattern
        for name, column in judge.schema.columns.items()
        if column.pattern and name not in judge.named_patterns
    }
    digits = [name for name in bare if evidence.numbers(name) == evidence.cells(name)]
    for name, pattern in bare.items():
        rivals = [other for other in digits if bare[other] == pattern]
        if len(rivals) > 1:
            cause = f"--date-format '{pattern}' fits the plain numbers of {listing(rivals)}."
            yield Doubt(None, name, f"{cause} Name its column in its place: {date_format_option(rivals[-1], pattern)}")
        fits = evidence.seen[name].details(Fact.FITS)
        if sum(sighting.rows == fits[pattern].rows for sighting in fits.values()) > 1:
            cause = f"several patterns of --date-format fit column '{name}'."
            yield Doubt(None, name, f"{cause} Name the right one, as in {date_format_option(name, pattern)}")


def _sign_doubts(name: str, seen: ColumnEvidence, unsigned: int) -> Iterator[Doubt]:
    signs = seen.details(Fact.SIGN)
    rows = {sign: sighting.rows for sign, sighting in signs.items()}
    if unsigned:
        rows[""] = rows.get("", 0) + unsigned
    if len(rows) > 1:
        usual = max(rows, key=rows.__getitem__)
        if unusual := [sighting for sign, sighting in signs.items() if sign != usual]:
            blamed, other = min(unusual), usual
        else:  # the numbers without a sign came parsed, and left no cell to point at
            blamed, other = signs[usual], ""
        cause = f"column '{name}' has {blamed.text}, but its other numbers have {other or 'no sign'}."
        yield Doubt(blamed.row, name, f"{cause} Use one unit throughout.")


def _bracket_doubts(name: str, seen: ColumnEvidence) -> Iterator[Doubt]:
    """(2.50) is an accountant's −2.50 only if it is spelt as the rest are, and nothing else has a minus."""
    bracketed = seen.first(Fact.BRACKETED)
    if bracketed and (
        seen.rows(Fact.MINUS)
        or len(seen.details(Fact.DECIMALS)) > 1
        or seen.rows(Fact.BRACKETED) == seen.rows(Fact.NUMBER)
    ):
        cause = f"in column '{name}', {bracketed.text} could be a negative number or a remark."
        yield Doubt(bracketed.row, name, f"{cause} Write it with a minus, or without the brackets.")


def _code_doubts(name: str, judge: Judge) -> Iterator[Doubt]:
    """Labelled numbers are no quantity if each file has numbered the labels in its own way."""
    earlier: dict[float, str] = {}
    for columns in judge.evidence.by_table.values():
        if cause := recoded(name, earlier, columns[name].value_labels):
            yield Doubt(None, name, f"{cause} Write factor({quoted(name)}), or give the files the same codes.")
        earlier |= columns[name].value_labels


def _date_doubts(name: str, seen: ColumnEvidence, judge: Judge) -> Iterator[Doubt]:
    clock = seen.first(Fact.CLOCK)
    if clock and seen.rows(Fact.CLOCK) < seen.rows(Fact.DATE):
        yield Doubt(
            clock.row,
            name,
            f"column '{name}' holds dates, but {clock.text or 'this cell'} is only a time. Give it its date.",
        )
    for table, order in judge.usage.orders[name].items():
        own = judge.evidence.by_table[table][name]
        if not order and (swappable := own.first(Fact.SWAPPABLE)):
            cause = f"in column '{name}', {swappable.text} could have the day or the month first."
            yield Doubt(swappable.row, name, f"{cause} Use {_patterns(swappable, 'dmy', 'mdy')} to say which.")
        has_only_early_cells = "dates" in own.details(Fact.STORED) and not own.rows(Fact.LATE_DAY)
        if has_only_early_cells and not own.rows(Fact.SWAPPABLE) and (text := own.first(Fact.PROVES_ORDER)):
            cause = f"in column '{name}', {text.text} is text, and only days up to the twelfth are dates."
            advice = "The spreadsheet may have swapped their day and month: use the file that it was made from."
            yield Doubt(text.row, name, f"{cause} {advice}")
    if (short := seen.first(Fact.SHORT_YEAR)) and not seen.rows(Fact.NOT_YEAR_FIRST):
        order = seen.commonest(Fact.PROVES_ORDER) or "dmy"
        lengths = {order: last - first for order, (first, last) in seen.spans.items()}
        if "-" in seen.details(Fact.SHORT_YEAR) or lengths["ymd"] < lengths.get(order, np.inf) - _LEAP_DAYS:
            cause = f"in column '{name}', {short.text} could have the year first or last."
            yield Doubt(short.row, name, f"{cause} Use {_patterns(short, 'ymd', order)} to say which.")
    year = seen.details(Fact.DOUBTFUL_YEAR).get(judge.schema.columns[name].pattern or "")
    if year and not judge.options.first_year:
        cause = f"in column '{name}', {year.text} could lie in the 1900s or the 2000s."
        firsts = f"--first-year {1900 + DOUBTFUL_YEARS.start} or --first-year {1900 + DOUBTFUL_YEARS.stop}"
        yield Doubt(year.row, name, f"{cause} Name the first of the hundred years, as in {firsts}")


def _patterns(date: Sighting, *orders: str) -> str:
    """The options that read a date of three numbers in each of these orders."""
    day, clock = re.split(r"(?=[Tt, ])|$", date.text, maxsplit=1)
    by = re.sub(r"\d", "", day)[0]
    year = "%Y" if re.search(r"\d{4}", day) else "%y"
    half = re.search("[ap]m", clock, re.IGNORECASE)
    clock = re.sub(r"(?<=\d)(\s*)(?:[+-]\d\d:?\d\d|Z)$", r"\1%z", clock)
    for directive in ("%I" if half else "%H", "%M", "%S", "%f"):
        clock = re.sub(r"\d+", directive, clock, count=1)
    clock = clock.replace(half[0], "%p") if half else clock
    days = [by.join(year if field == "y" else f"%{field}" for field in order) for order in orders]
    return " or ".join(f"--date-format '{day}{clock}'" for day in days)


def _label_doubts(name: str, seen: ColumnEvidence, judge: Judge) -> Iterator[Doubt]:
    options, spellings = judge.options, judge.evidence.spellings[name]
    texts = spellings.texts
    if na := seen.first(Fact.NA):
        codes = list(filter(_CODE.fullmatch, texts))
        if codes and 2 * len(codes) > len(spellings.all_texts()):
            cause = f"NA in column '{name}' may be a code like {min(codes)}, or a missing value."
            yield Doubt(na.row, name, f"{cause} Use --na '' if it is a code, or --na NA if it is missing.")
    levels = spellings.all_texts() if spellings.value_labels else texts
    for code, label in bare_codes(spellings.value_labels, levels):
        cause = f"in column '{name}', {code} has the value label '{shorten(label)}' in one file and none in another."
        yield Doubt(None, name, f"{cause} Save all the files with the labels, or all without.")
    if not options.labels and (pair := _alike(spellings)):
        cause = f"column '{name}' has both '{shorten(pair[0])}' and '{shorten(pair[1])}'."
        yield Doubt(None, name, f"{cause} Use --labels merge if they are one level, or --labels keep if they are two.")
    if options.labels != "keep" and (rounded := _rounded_id(seen, texts)):
        cause = f"column '{name}' has labels such as {rounded}, which have lost digits, so IDs may have merged."
        yield Doubt(None, name, f"{cause} Save the column as text, or use --labels keep if they are meant so.")
    for error in sorted(_SPREADSHEET_ERRORS & texts):
        cause = f"column '{name}' has the spreadsheet error {error}."
        yield Doubt(None, name, f"{cause} Correct it, or use {na_option(error)} to leave its rows out.")


def _rounded_id(seen: ColumnEvidence, texts: set[str]) -> str | None:
    if single := seen.first(Fact.PAST_SINGLE):
        return single.text
    return min(filter(_ROUNDED_ID.fullmatch, texts), default=None) if "+" in "".join(texts) else None


def _alike(spellings: Spellings) -> tuple[str, str] | None:
    """Two labels that may be one."""
    texts = spellings.texts
    are_numbers = all(map(is_plain_number, texts))
    joined = "".join(texts)
    only_case_matters = not are_numbers and joined.isascii() and "." not in joined
    if only_case_matters and len(set(map(str.lower, texts))) == len(texts):  # quick, for a great many IDs
        return None
    changed = sorted((new, text) for text in texts if (new := label_key(text, are_numbers, merges=True)) != text)
    levels = spellings.all_texts() if changed else texts
    for index, (new, text) in enumerate(changed):
        if new in levels:
            return new, text
        if index and changed[index - 1][0] == new:
            return changed[index - 1][1], text
    return None
