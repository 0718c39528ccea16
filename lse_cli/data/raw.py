"""Columns as a file gives them, before anything is decided about what they mean."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Context, Decimal
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lse_cli.arrays import Flags, Floats, Ints
from lse_cli.data.dates import SECONDS_A_DAY, Times
from lse_cli.exact.column import WHOLE
from lse_cli.exact.decimals import shortest_decimals

_MOST_DIGITS = 76  # of a decimal in Arrow
_EARLY_ROWS = 256  # in which most things that are looked for are found
_LOW_BITS = 11  # a 64-bit integer without these fits a double


@dataclass
class Texts:
    """A column of text, as its distinct values."""

    codes: Ints  # −1 where a cell is empty
    texts: list[str]
    is_stored: bool = False  # the file has types, and calls this text: it is labels, even if they look like numbers
    ranks: Mapping[str, float] = field(default_factory=dict)  # the order of the labels, if the file gives one
    value_labels: set[tuple[str, str]] = field(default_factory=set)  # each code that became a label, with that label
    decimal: str | None = None  # its own mark, if it does not come from the file and so shows nothing about the file's

    @staticmethod
    def of(cells: list[str]) -> Texts:
        codes = {text: code for code, text in enumerate(dict.fromkeys(cells))}
        return Texts(np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells)), list(codes))

    @staticmethod
    def of_categories(codes: Ints, present: Ints, texts: list[str], is_ordered: bool) -> Texts:
        """From codes into a dictionary, of which only the entries at `present` occur. Always labels."""
        new_codes = np.full(present.max(initial=0) + 2, -1)
        new_codes[present] = np.arange(len(present))
        column = Texts(new_codes[codes], [""] * len(texts), is_stored=True).renamed(texts)
        return replace(column, ranks=dict(zip(texts, map(float, present.tolist())))) if is_ordered else column

    @cached_property
    def counts(self) -> Ints:
        """The number of rows of each text."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def first_of(self, chosen: Ints) -> tuple[int, str]:
        """The first row that has one of the `chosen` texts, and that text."""
        is_chosen = np.zeros(len(self.texts) + 1, bool)
        is_chosen[chosen] = True
        early = is_chosen[self.codes[:_EARLY_ROWS]]
        row = int((early if early.any() else is_chosen[self.codes]).argmax())
        return row, self.texts[self.codes[row]]

    def spread(self, values: Floats) -> Floats:
        """From a value for each text to one for each row."""
        return np.append(values, np.nan).take(self.codes)

    def renamed(self, names: list[str]) -> Texts:
        """With a new name for each text. Equal names become one, and an empty name is an empty cell."""
        if names == self.texts and "" not in names:
            return self
        codes = {name: code for code, name in enumerate(filter(None, dict.fromkeys(names)))}
        new_codes = np.array([*(codes.get(name, -1) for name in names), -1])
        ranks: dict[str, float] = {}
        if self.ranks:  # of equal names the last counts, as between blocks
            ranked = sorted((self.ranks[text], name) for text, name in zip(self.texts, names) if text in self.ranks)
            ranks = {name: rank for rank, name in ranked}
        return replace(self, codes=new_codes.take(self.codes), texts=list(codes), ranks=ranks)

    def without(self, is_dropped: Flags) -> Texts:
        """The cells of these texts become empty."""
        if not is_dropped.any():
            return self
        return self.renamed(["" if drop else text for text, drop in zip(self.texts, is_dropped.tolist())])

    def tidied(self) -> Texts:
        """Without outer spaces, empty texts and unused ones, and with accents composed."""
        names = list(map(str.strip, self.texts))
        joined = "".join(names)
        if not joined.isascii() or "\0" in joined:
            names = [unicodedata.normalize("NFC", name.replace("\0", " ").strip()) for name in names]
        for unused in np.flatnonzero(self.counts == 0).tolist():
            names[unused] = ""
        return self.renamed(names)

    def cells(self) -> list[str]:
        cells: list[str] = np.array([*self.texts, ""], object).take(self.codes).tolist()
        return cells


@dataclass
class Numbers:
    values: Floats  # NaN where missing
    remainders: Floats | None = None  # as in Block
    is_stored: bool = True  # as opposed to parsed from text
    is_single: bool = False
    value_labels: Mapping[float, str] = field(default_factory=dict)  # Stata's and SPSS's names for codes

    @staticmethod
    def of(array: NDArray[Any], is_missing: Flags | None = None, is_stored: bool = True) -> Numbers:
        """From numpy's floats or integers of any width. `array` is left as it is."""
        is_single = array.dtype.kind == "f" and array.dtype.itemsize < 8
        values = shortest_decimals(array.astype(np.float32)) if is_single else array.astype(np.float64, copy=False)
        remainders = None
        if array.dtype.kind in "iu" and array.dtype.itemsize == 8 and np.abs(values).max(initial=0) >= WHOLE:
            low = array & ((1 << _LOW_BITS) - 1)
            remainders = ((array - low).astype(np.float64) - values) + low
        if is_missing is not None and is_missing.any():
            values = np.where(is_missing, np.nan, values)
        return Numbers(values, remainders, is_stored, is_single)

    def as_wholes(self) -> tuple[Ints, Ints] | None:
        """Codes and the distinct integers that they stand for, if all values are whole and fit 64 bits with room."""
        is_missing = np.isnan(self.values)
        has_gaps = is_missing.any()
        values = self.values[~is_missing] if has_gaps else self.values
        if not (np.abs(values) < 2.0**62).all() or (np.rint(values) != values).any():
            return None
        integers = values.astype(np.int64)
        is_large = np.abs(values) >= WHOLE
        if self.remainders is not None:
            remainders = np.where(is_large, self.remainders[~is_missing], np.nan_to_num(self.remainders[~is_missing]))
            if (np.rint(remainders) != remainders).any():
                return None
            integers += remainders.astype(np.int64)
        elif is_large.any():
            return None
        if not has_gaps:
            return pd.factorize(integers)
        codes = np.full(len(is_missing), -1)
        codes[~is_missing], distinct = pd.factorize(integers)
        return codes, distinct

    def as_texts(self, decimal: str = ".") -> Texts:
        """As a CSV of them would have them."""
        if self.remainders is None:
            codes, distinct = pd.factorize(self.values)
            texts = Texts(codes, list(map(spelt, distinct.tolist())))
        else:
            texts = Texts.of(list(map(spelt, self.values.tolist(), self.remainders.tolist())))
        return texts.renamed([text.replace(".", decimal) for text in texts.texts])

    def as_labels(self) -> Texts:
        """By their value labels, where they have them, in the order of the codes."""
        if not self.value_labels:
            return self.as_texts()
        codes, distinct = pd.factorize(self.values)
        values = distinct.tolist()
        texts, taken = list(map(spelt, values)), set(self.value_labels.values())
        bare = [f"{text} (no label)" if text in taken else text for text in texts]  # another code's label may spell it
        names = list(map(self.value_labels.get, values, bare))
        pairs = {(text, name) for value, text, name in zip(values, texts, names) if value in self.value_labels}
        return Texts(codes, texts, ranks=dict(zip(texts, values)), value_labels=pairs).renamed(names)


@dataclass
class Mixed:
    """A column whose cells are of several types, as in a workbook. Each row is filled in one part at most."""

    parts: list[Texts | Numbers | Times]


Raw: TypeAlias = Texts | Numbers | Times | Mixed


def parts_of(column: Raw) -> list[Texts | Numbers | Times]:
    return column.parts if isinstance(column, Mixed) else [column]


def overlaid(parts: list[Texts]) -> Texts:
    """One column from several that fill different rows."""
    if len(parts) == 1:
        return parts[0]
    rows = zip(*(part.cells() for part in parts))
    return Texts.of(["".join(cells) for cells in rows]).tidied()  # all but one of a row's cells are empty


def spelt(value: float, remainder: float = np.nan) -> str:
    if value != value:
        return ""
    if remainder == remainder:
        exact = Context(prec=_MOST_DIGITS).add(round(value), Decimal(spelt(remainder)))
        return f"{exact:f}"
    if abs(value) >= WHOLE:
        return np.format_float_scientific(value, trim="-")
    return str(int(value)) if value.is_integer() else repr(value)


def _fraction(nanoseconds: float) -> str:
    return f".{int(nanoseconds):09}".rstrip("0") if nanoseconds else ""


def times_as_texts(times: Times) -> Texts:
    """In ISO's form, without a time of day that is zero."""
    seconds = np.nan_to_num(times.seconds).astype(np.int64)
    codes, distinct = pd.factorize(seconds + 1j * times.nanoseconds)
    whole = distinct.real.astype(np.int64)
    texts = []
    for stamp, second, nanoseconds in zip(whole.astype("M8[s]").astype(str).tolist(), whole, distinct.imag):
        day, _, clock = stamp.partition("T")
        if times.is_clock:
            length, rest = divmod(abs(int(second) * 10**9 + int(nanoseconds)), 10**9)
            sign = "-" if second < 0 else ""
            texts.append(f"{sign}{length // 3600:02}:{length // 60 % 60:02}:{length % 60:02}{_fraction(rest)}")
        else:
            texts.append(f"{day} {clock}{_fraction(nanoseconds)}" if nanoseconds or second % SECONDS_A_DAY else day)
    return Texts(np.where(np.isnan(times.seconds), -1, codes), texts)


def as_texts(column: Raw) -> Texts:
    if isinstance(column, Mixed):
        return overlaid(list(map(as_texts, column.parts)))
    if isinstance(column, Times):
        return times_as_texts(column)
    return column.as_texts() if isinstance(column, Numbers) else column
