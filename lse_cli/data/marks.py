"""The marks of --na. One that is a number or a date stands for it in any spelling: -999 also for -999.0 and -999%."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lse_cli.arrays import Flags, Floats
from lse_cli.data.dates import Times, typed_time
from lse_cli.data.numbers import NumberForm, form_of_number, number_form, shapes_of, to_doubles
from lse_cli.data.options import ReadOptions
from lse_cli.data.raw import Numbers, Texts
from lse_cli.exact.column import WHOLE

_INFINITY = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE)


class _Number(NamedTuple):
    value: float
    remainder: float  # as in Block, but 0 if there is none
    sign: str  # of a currency, or %. A mark that has one stands only for cells that have it

    def matches(self, values: Floats, remainders: Floats | None) -> Flags:
        is_same: Flags = values == self.value
        if remainders is not None and abs(self.value) >= WHOLE:  # there, one double stands for many whole numbers
            is_same &= np.isnan(remainders) | (remainders == self.remainder)
        return is_same


class MissingMarks:
    def __init__(self, options: ReadOptions) -> None:
        self._texts, self._thousands = frozenset(filter(None, options.na)), options.thousands
        self._numbers = {mark: list(filter(None, (_typed(text, mark) for text in self._texts))) for mark in ".,"}
        self._times = list(filter(None, map(typed_time, self._texts)))

    def among_numbers(self, values: Floats, decimal: str, remainders: Floats | None = None) -> Floats:
        if not self._numbers[decimal]:
            return values
        return np.where(self._are_marked(values, remainders, decimal), np.nan, values)

    def among_stored(self, part: Numbers, decimal: str) -> Numbers:
        """A value label may be a mark too."""
        if not self._texts:
            return part
        values = self.among_numbers(part.values, decimal, part.remainders)
        if codes := [code for code, label in part.value_labels.items() if label.strip() in self._texts]:
            values = np.where(np.isin(values, codes), np.nan, values)
        return replace(part, values=values)

    def among_times(self, times: Times) -> Times:
        for mark in self._times:
            if mark.is_clock == times.is_clock:
                is_marked = (times.seconds == mark.seconds) & (times.nanoseconds == mark.nanoseconds)
                times = replace(times, seconds=np.where(is_marked, np.nan, times.seconds))
        return times

    def among_texts(self, column: Texts, decimal: str, has_brackets: bool) -> tuple[Texts, Texts]:
        """Without the cells that are marks however the file is read; and without all those that are marks in this way.

        99.000 is the mark 99 only under a decimal point, and (9.00) is the mark -9 only if brackets mean a minus. What
        such a cell shows must count under any guess, or else the guess would bear itself out, or flip for ever.
        """
        if not self._numbers[decimal] and self._texts.isdisjoint(column.texts):
            return column, column
        is_marked = self._are_marks(column.texts, decimal, has_brackets)
        is_sure = is_marked & self.are_surely_marks(column.texts) if is_marked.any() else is_marked
        with_marks = column.without(is_sure)
        return with_marks, with_marks if (is_sure == is_marked).all() else column.without(is_marked)

    def are_surely_marks(self, texts: list[str]) -> Flags:
        return self._are_marks(texts, ".", has_brackets=False) & self._are_marks(texts, ",", has_brackets=False)

    def _are_marks(self, texts: list[str], decimal: str, has_brackets: bool) -> Flags:
        is_marked = np.fromiter(map(self._texts.__contains__, texts), bool, len(texts))
        if not self._numbers[decimal]:
            return is_marked
        by_shape = defaultdict(list)
        for index, shape in enumerate(shapes_of(texts)):
            by_shape[shape].append(index)
        for shape, chosen in by_shape.items():
            form = number_form(shape, self._thousands)
            if form and (has_brackets or not form.is_bracketed):
                values, remainders = to_doubles([texts[at] for at in chosen], _mark_of(form, decimal), form.sign)
                is_marked[chosen] |= self._are_marked(values, remainders, decimal, form.sign)
            elif _INFINITY.fullmatch(shape):
                is_marked[chosen] |= self._are_marked(np.array([float(shape)]), None, decimal)
        return is_marked

    def _are_marked(self, values: Floats, remainders: Floats | None, decimal: str, sign: str = "") -> Flags:
        is_marked = np.zeros(values.shape, bool)
        for number in self._numbers[decimal]:
            if number.sign in ("", sign):
                is_marked |= number.matches(values, remainders)
        return is_marked


@lru_cache(maxsize=4)  # every block has the same
def marks_of(options: ReadOptions) -> MissingMarks:
    return MissingMarks(options)


def _mark_of(form: NumberForm, decimal: str) -> str:
    """The file's decimal mark, unless the text is a number only under the other."""
    return decimal if decimal in form.marks else form.marks


def _typed(text: str, decimal: str) -> _Number | None:
    if _INFINITY.fullmatch(text):
        return _Number(float(text), 0.0, "")
    form = form_of_number(text)
    if not form or form.is_bracketed:  # (1) may well be a footnote's
        return None
    # A point is a decimal mark, as in every option. But 99.000 can only have been copied from the file.
    is_typed_freely = form.last_mark == "." and not text.endswith(".000")
    values, remainders = to_doubles([text], _mark_of(form, "." if is_typed_freely else decimal), form.sign)
    return _Number(values[0], 0.0 if remainders is None else remainders[0], form.sign)
