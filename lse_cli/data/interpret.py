"""From raw columns to a block, under a schema. This is pure, and reports what it saw beside what it made of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
import pandas as pd

from lse_cli.arrays import Floats, Ints
from lse_cli.data import values as read
from lse_cli.data.advice import NOT_UTF8, has_undecoded_bytes, stray_cause
from lse_cli.data.block import SINGLE_WHOLE, Block, Categories, Storage, labels_frame, numbers_frame
from lse_cli.data.categories import KnownLevels, categories_of, spellings_of, spelt_labels
from lse_cli.data.dates import SECONDS_A_DAY, Times
from lse_cli.data.evidence import ColumnEvidence, Counts, Fact, Spellings, Summary
from lse_cli.data.labels import label_key
from lse_cli.data.marks import MissingMarks, marks_of
from lse_cli.data.numbers import form_of_number, is_number
from lse_cli.data.options import ReadOptions, sample_date
from lse_cli.data.raw import Numbers, Raw, Texts, as_texts, overlaid, parts_of
from lse_cli.data.schema import ColumnKind, ColumnSchema, Conventions, InputSchema
from lse_cli.data.source import Columns
from lse_cli.data.survey import MISSING, SurveyedColumn, note_rows
from lse_cli.data.table import RawRows
from lse_cli.data.totals import Ends
from lse_cli.exact.decimals import VARYING, FixedPoint, count_long, peaks_of

_DATES = Storage(Fraction(1, SECONDS_A_DAY), is_date=True)
_CLOCKS = replace(_DATES, is_clock=True)


@dataclass(frozen=True, order=True)
class CellFault:
    """A cell that does not fit the schema: either it or the guess is wrong."""

    row: int
    column: str
    cause: str
    text: str = ""


@dataclass(frozen=True)
class Interpreter:
    """All that is needed to make sense of the blocks of one file."""

    roles: Columns
    options: ReadOptions
    schema: InputSchema
    conventions: Conventions
    patterns: Mapping[str, tuple[str, ...]]  # those of --date-format that each column may follow
    known_levels: Mapping[str, KnownLevels]
    may_have_footer: bool = False

    @property
    def columns(self) -> Mapping[str, ColumnSchema]:
        return self.schema.columns

    @cached_property
    def numbers(self) -> list[str]:
        return self.schema.numbers

    @cached_property
    def labels(self) -> list[str]:
        forced = set(self.roles.labels)
        return [name for name, column in self.columns.items() if column.kind is ColumnKind.LABELS or name in forced]

    @cached_property
    def numbered(self) -> frozenset[str]:
        """As in Block."""
        return frozenset(
            name for name, column in self.columns.items() if column.is_numbered and not column.keeps_spellings
        )

    def may_be_digit_dates(self, name: str) -> bool:
        """Whether a pattern for the column, such as %Y%m%d, could fit what are also plain numbers."""
        return any(is_number(sample_date(pattern)) for pattern in self.patterns.get(name, ()))

    @cached_property
    def marks(self) -> MissingMarks:
        return marks_of(self.options)

    def decimal_of(self, texts: Texts) -> str:
        return texts.decimal or self.conventions.decimal

    @cached_property
    def storage(self) -> dict[str, Storage]:
        dates = {name: _DATES for name, column in self.columns.items() if column.kind is ColumnKind.DATES}
        return dates | {name: Storage(is_computed=True) for name, column in self.columns.items() if column.is_computed}


class Interpretation:
    """Of one block."""

    def __init__(self, interpreter: Interpreter, raw: RawRows) -> None:
        self._how, self._raw = interpreter, raw
        self._seen: dict[str, ColumnEvidence] = defaultdict(ColumnEvidence, raw.clues)
        self._spellings: dict[str, Spellings] = {}
        self._faults: list[CellFault] = []
        self._remainders: dict[str, Floats] = {}
        self._storage = dict(interpreter.storage)
        self._labels: dict[str, tuple[Ints, Categories]] = {}
        self._values = self._plain_values()

        rows = {name: row for row, name in enumerate(interpreter.numbers)}
        labels = set(interpreter.labels)
        for name, column in raw.columns.items():
            parts = self._surveyed(name, column)
            if name in rows:
                self._fill(name, parts, self._values[rows[name]])
            if name in labels:
                self._labels[name] = self._categorised(name, parts)
        self.summary, self._fixed = self._summarised()

    @property
    def fault(self) -> CellFault | None:
        return min(self._faults, default=None)

    def block(self, first_row: int) -> Block:
        size = self._raw.size
        numbers = numbers_frame(self._how.numbers, self._values)
        labels = labels_frame({name: self._labels[name] for name in self._how.labels}, size)
        rows = np.arange(first_row, first_row + size)
        block = Block(numbers, labels, rows, self._storage, self._remainders, self._raw.text, self._how.numbered)
        block.fixed = self._fixed
        return block

    def _plain_values(self) -> Floats:
        names, plain, plain_names = self._how.numbers, self._raw.plain, self._raw.plain_names
        if plain is None:
            return np.empty((len(names), self._raw.size))
        plain = self._how.marks.among_numbers(plain, self._how.conventions.decimal)
        if len(plain_names) == len(names):
            is_written_to = not self._raw.columns.keys().isdisjoint(names)
            return plain.copy() if is_written_to and not plain.flags.writeable else plain
        values = np.empty((len(names), self._raw.size))
        rows = {name: row for row, name in enumerate(names)}
        values[[rows[name] for name in plain_names]] = plain
        return values

    def _surveyed(self, name: str, column: Raw) -> list[SurveyedColumn | Numbers | Times]:
        """Each part of the column, without what --na names, and with its facts noted."""
        how, seen = self._how, self._seen[name]
        parts: list[SurveyedColumn | Numbers | Times] = []
        for part in parts_of(column):
            if isinstance(part, Times):
                part = how.marks.among_times(part)
                note_rows(seen, Fact.DATE, ~np.isnan(part.seconds))
                note_rows(seen, Fact.STORED, ~np.isnan(part.seconds), detail="dates")
                if part.is_clock:
                    note_rows(seen, Fact.CLOCK, ~np.isnan(part.seconds))
                elif how.may_have_footer:
                    note_rows(seen, Fact.LATE_DAY, part.has_late_day())
                parts.append(part)
                continue
            if isinstance(part, Numbers):
                part = how.marks.among_stored(part, how.conventions.decimal)
                if not how.may_be_digit_dates(name):
                    is_present = ~np.isnan(part.values)
                    note_rows(seen, Fact.NUMBER, is_present, part.values)
                    seen.value_labels |= part.value_labels
                    if len(part.value_labels) > 2:  # with two, a slope says what the factor would
                        note_rows(seen, Fact.VALUE_LABEL, np.isin(part.values, list(part.value_labels)))
                    if part.is_single:
                        note_rows(seen, Fact.PAST_SINGLE, np.abs(part.values) > SINGLE_WHOLE, part.values)
                    if part.is_stored:
                        note_rows(seen, Fact.STORED, is_present, part.values, "numbers")
                    parts.append(part)
                    continue
                part = part.as_texts(how.conventions.decimal)
            parts.append(self._surveyed_texts(name, part))
        return parts

    def _surveyed_texts(self, name: str, part: Texts) -> SurveyedColumn:
        how = self._how
        has_brackets = name in how.columns and how.columns[name].has_brackets
        with_marks, texts = how.marks.among_texts(part.tidied(), how.decimal_of(part), has_brackets)
        survey = SurveyedColumn(texts, with_marks, how.options, self._seen[name])
        if name not in how.columns:  # it is only asked about the decimal mark
            return survey
        if has_undecoded_bytes("".join(texts.texts)):
            row, _ = texts.first_of(np.flatnonzero(list(map(has_undecoded_bytes, texts.texts))))
            advice = "Save it as UTF-8 text." if texts.is_stored else NOT_UTF8  # --encoding would not apply
            self._faults.append(CellFault(row, name, f"column '{name}' has bytes that are not UTF-8. {advice}"))
        if texts.is_stored:
            for form, chosen in survey.forms.items():
                if form != MISSING:
                    survey.note(Fact.STORED, chosen, "text")
        for pattern in how.patterns.get(name, ()):
            if pattern != how.columns[name].pattern:
                read.as_dates_by_pattern(survey, pattern, how.options.first_year)
        return survey

    def _fill(self, name: str, parts: list[SurveyedColumn | Numbers | Times], values: Floats) -> None:
        for index, part in enumerate(parts):
            own, remainders = (
                self._from_texts(name, part) if isinstance(part, SurveyedColumn) else self._stored(name, part)
            )
            if remainders is not None:
                self._remainders[name] = np.where(np.isnan(own), self._remainders.get(name, np.nan), remainders)
            values[:] = np.where(np.isnan(own), values, own) if index else own

    def _stored(self, name: str, part: Numbers | Times) -> tuple[Floats, Floats | None]:
        column, seen = self._how.columns[name], self._seen[name]
        values, remainders = self._of_times(name, part) if isinstance(part, Times) else (part.values, part.remainders)
        is_own_kind = column.kind is (ColumnKind.DATES if isinstance(part, Times) else ColumnKind.NUMBERS)
        is_stray = np.isinf(values) if is_own_kind else ~np.isnan(values)
        if is_stray.any():
            texts = as_texts(part)
            self._refuse(name, *texts.first_of(texts.codes[is_stray]))
            return np.full(len(values), np.nan), None
        if isinstance(part, Numbers):
            note_rows(seen, Fact.SIGN, np.abs(values) > 0, values)
            if column.has_brackets:
                note_rows(seen, Fact.DECIMALS, np.abs(values) > 0, values, "any")
            if part.is_single:
                self._storage[name] = Storage(is_computed=column.is_computed, is_single=True)
        return values, remainders

    def _from_texts(self, name: str, survey: SurveyedColumn) -> tuple[Floats, Floats | None]:
        how, column = self._how, self._how.columns[name]
        remainders = times = None
        if column.kind is ColumnKind.NUMBERS:
            values, remainders = read.as_numbers(survey, how.decimal_of(survey.texts))
        elif column.pattern:
            times = read.as_dates_by_pattern(survey, column.pattern, how.options.first_year)
            if times.is_clock:
                survey.note(Fact.CLOCK, np.flatnonzero(~np.isnan(times.seconds)))
        elif column.kind is ColumnKind.DATES:
            times = read.as_dates(survey, how.conventions.order(name), how.options.first_year, self._seen[name])
        else:
            values = read.as_yes_no(survey) if column.kind is ColumnKind.YES_NO else read.as_periods(survey)
        is_stray = np.isnan(times.seconds if times else values)
        is_stray[survey.forms.get(MISSING, [])] = False
        if is_stray.any():
            self._refuse(name, *survey.texts.first_of(np.flatnonzero(is_stray)))
        if times:
            values, remainders = self._of_times(name, how.marks.among_times(times))
        return survey.texts.spread(values), None if remainders is None else survey.texts.spread(remainders)

    def _of_times(self, name: str, times: Times) -> tuple[Floats, Floats | None]:
        if times.is_clock and self._storage.get(name) == _DATES and not np.isnan(times.seconds).all():
            self._storage[name] = _CLOCKS
        return times.with_remainders()

    def _refuse(self, name: str, row: int, text: str) -> None:
        how, kind = self._how, self._how.columns[name].kind
        decimal, number = how.conventions.decimal, form_of_number(text, how.options.thousands)
        if has_undecoded_bytes(text):
            return  # that is its fault already
        if kind is ColumnKind.NUMBERS and number and decimal not in number.marks:
            cause = f"column '{name}' has {text}, but the file's decimal mark is '{decimal}'. Use one mark throughout."
        else:
            cause = stray_cause(name, kind, text, name not in how.roles.numbers)
        self._faults.append(CellFault(row, name, cause, text))

    def _categorised(self, name: str, parts: list[SurveyedColumn | Numbers | Times]) -> tuple[Ints, Categories]:
        how, is_numbered = self._how, self._how.columns[name].is_numbered
        only, known = parts[0], how.known_levels.get(name)
        if known and isinstance(only, Numbers) and known.are_codes_of(only.value_labels, name):
            parts = [only := replace(only, value_labels={}), *parts[1:]]
        needs_counts = how.options.merges_labels and not is_numbered  # to find the commonest spelling
        are_bare_numbers = len(parts) == 1 and not needs_counts
        if are_bare_numbers and isinstance(only, Numbers) and not only.value_labels and (wholes := only.as_wholes()):
            self._spellings[name] = Spellings(wholes=[wholes[1]])
            return wholes[0], pd.Index(wholes[1], copy=False)

        def labels_of(part: SurveyedColumn | Numbers | Times) -> Texts:
            if isinstance(part, SurveyedColumn):
                return spelt_labels(part, is_numbered, how.decimal_of(part.texts), not known or known.obeys_marks)
            return part.as_labels() if isinstance(part, Numbers) else as_texts(part)

        spelt = labels = overlaid(list(map(labels_of, parts)))
        if known:
            labels = spelt.renamed(list(map(known.name_of, spelt.texts)))
        elif how.options.merges_labels:
            labels = spelt.renamed([label_key(label, is_numbered, merges=True) for label in spelt.texts])
        categories = categories_of(labels.texts)
        if not known:
            self._spellings[name] = spellings_of(spelt, labels, categories, how.options)
        return labels.codes, categories

    def _summarised(self) -> tuple[Summary, FixedPoint | None]:
        """With the numbers as integers, which are a by-product if they have no gaps."""
        how, values = self._how, self._values
        present = np.full(len(values), self._raw.size)
        peaks = peaks_of(values)
        is_missing = np.isnan(values) if np.isnan(peaks).any() else None
        if is_missing is not None:
            present -= list(map(np.count_nonzero, is_missing))
            values = np.fmax(values, 0.0) + np.fmin(values, 0.0)  # 0 for NaN, and far quicker than by a mask
            peaks = peaks_of(values)
        fixed = FixedPoint.of(values, peaks)
        long = np.zeros(len(values), np.int64)
        for row in np.flatnonzero(fixed.places == VARYING).tolist():
            long[row] = count_long(values[row], self._remainders.get(how.numbers[row]))
        is_plain = np.array([name not in self._raw.columns for name in how.numbers], bool)
        plain = present * is_plain
        by_field = {"plain": plain, "unsigned": plain * (peaks > 0), "present": present, "long": long}
        counts = np.array([by_field[field] for field in Counts._fields])
        ends = Ends.of(values, peaks, present, is_missing) if how.may_have_footer else None
        return Summary(dict(self._seen), self._spellings, counts, ends), fixed if is_missing is None else None
