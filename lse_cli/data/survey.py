"""Sort the texts of a column by their form, and note what they show. None of this depends on any guess."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.data.dates import is_date_shape, period_of
from lse_cli.data.evidence import ColumnEvidence, Fact, Sighting
from lse_cli.data.numbers import CURRENCY_CODES, NumberForm, is_missing_mark, number_form, shapes_of
from lse_cli.data.options import ReadOptions
from lse_cli.data.raw import Texts, spelt

YES_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

# A quick test that spares most words the full ones: short, or without letters, or a date, a month or a price.
_MAY_BE_MORE_THAN_A_WORD = re.compile(
    r".{1,5}$|[^a-z]*(?:e[^a-z]*)?$|[01]+[-/.:mq ]|1{1,2}[adfjmnos][aceopu][bcglnprtvy]|[a-z]{3,9}\.? 1|q1 "
    rf"|\W?(?:[a-z]{{1,2}}\$|(?:{CURRENCY_CODES}) )|[^a-z]*(?:{CURRENCY_CODES})\)?$",
    re.IGNORECASE,
)
_MAY_BE_PERIOD = re.compile(r"1111[-/mq ]{1,2}11?|(?:q1 |11?/)1111", re.IGNORECASE)


class OtherForm(NamedTuple):
    fact: Fact | None  # None for a usual mark of a missing number
    detail: str = ""  # the shape of a date, or the pattern of a period


Form: TypeAlias = NumberForm | OtherForm

MISSING, WORD, _PERIOD = OtherForm(None), OtherForm(Fact.WORD), OtherForm(Fact.PERIOD)


class SurveyedColumn:
    """One column of one block."""

    def __init__(self, texts: Texts, with_marks: Texts, options: ReadOptions, seen: ColumnEvidence) -> None:
        """`with_marks` also has cells that are --na marks only under the present guess, but are still clues."""
        self.texts, self._seen = with_marks, seen
        self.forms = _by_form(with_marks.texts, options)
        for form, chosen in self.forms.items():
            if isinstance(form, NumberForm):
                self._note_spelling(form, chosen)
        if texts is not with_marks:
            self.texts, self.forms = texts, _by_form(texts.texts, options)
        for form, chosen in self.forms.items():
            if isinstance(form, OtherForm) and form.fact:
                self.note(form.fact, chosen, form.detail if form.fact is Fact.PERIOD else "")
            elif isinstance(form, NumberForm) and not form.is_bracketed:
                self.note(Fact.NUMBER, chosen)

    def of(self, chosen: Ints) -> list[str]:
        return [self.texts.texts[index] for index in chosen.tolist()]

    def note(self, fact: Fact, chosen: Ints, detail: str = "") -> None:
        """`chosen` are the positions of the texts that show the fact, if any do."""
        if len(chosen):
            self._seen.note(fact, detail, Sighting(*self.texts.first_of(chosen), int(self.texts.counts[chosen].sum())))

    def _note_spelling(self, form: NumberForm, chosen: Ints) -> None:
        if form.last_mark and not self.texts.decimal:
            if form.is_ambiguous:
                self.note(Fact.AMBIGUOUS, chosen, form.last_mark)
            else:
                self.note(Fact.PROVES_MARK, chosen, form.marks)
        if form.is_bracketed:  # it is a mark only among numbers, and so must count as one
            self.note(Fact.NUMBER, chosen)
            self.note(Fact.BRACKETED, chosen)
        if form.has_minus:
            self.note(Fact.MINUS, chosen)
        if form.sign:
            self.note(Fact.SIGN, chosen, form.sign)


def note_rows(seen: ColumnEvidence, fact: Fact, is_so: Flags, values: Floats | None = None, detail: str = "") -> None:
    """As `SurveyedColumn.note`, for a column that is not text."""
    if count := int(np.count_nonzero(is_so)):
        row = int(is_so.argmax())
        seen.note(fact, detail, Sighting(row, "" if values is None else spelt(float(values[row])), count))


def is_in_hundreds(values: Floats) -> Flags:
    return (np.abs(values) >= 100) & (np.abs(values) < 1000)


def _by_form(texts: list[str], options: ReadOptions) -> dict[Form, Ints]:
    shapes = shapes_of(texts)
    ids: dict[Form, int] = {WORD: 0}
    id_of_shape = dict.fromkeys(shapes, 0)
    for shape in filter(_MAY_BE_MORE_THAN_A_WORD.match, list(id_of_shape)):
        id_of_shape[shape] = ids.setdefault(_form_of(shape, options.thousands, options.has_usual_marks), len(ids))
    form_ids = np.fromiter(map(id_of_shape.__getitem__, shapes), np.intp, len(shapes))
    if _PERIOD in ids:  # its shape does not tell 2020-12 from 2020-21
        periods = defaultdict(list)
        for index in np.flatnonzero(form_ids == ids[_PERIOD]).tolist():
            period = period_of(texts[index])
            periods[OtherForm(Fact.PERIOD, period[1]) if period else WORD].append(index)
        for form, indices in periods.items():
            form_ids[indices] = ids.setdefault(form, len(ids))
    forms = {form: np.flatnonzero(form_ids == form_id) for form, form_id in ids.items()}
    return {form: chosen for form, chosen in forms.items() if len(chosen)}


@lru_cache(maxsize=4096)
def _form_of(shape: str, thousands: str | None, has_usual_marks: bool) -> Form:
    if has_usual_marks and is_missing_mark(shape):
        return MISSING
    if number := number_form(shape, thousands):
        return number
    if is_date_shape(shape):
        return OtherForm(Fact.DATE, shape)
    if shape.lower() in YES_NO:
        return OtherForm(Fact.YES_NO)
    return _PERIOD if _MAY_BE_PERIOD.fullmatch(shape) else WORD
