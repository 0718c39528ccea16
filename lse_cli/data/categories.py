"""From the texts of a column of labels to its categories."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from lse_cli.data.block import Categories
from lse_cli.data.evidence import Fact, Spellings
from lse_cli.data.labels import bare_codes, is_plain_number, label_key, without_zero_fraction
from lse_cli.data.numbers import LEVELS_BESIDE_NUMBERS, MISSING_LABELS, NumberForm, plain_spellings
from lse_cli.data.options import ReadOptions
from lse_cli.data.raw import Texts, spelt
from lse_cli.data.survey import MISSING, SurveyedColumn
from lse_cli.errors import InputError

_PLAIN_WHOLES = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17})\0)*+")
_WITH_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")


def spelt_labels(survey: SurveyedColumn, is_numbered: bool, decimal: str, obeys_marks: bool = True) -> Texts:
    """Each label as it was spelt, but for the file's own marks in numbers. Those that are missing become empty."""
    names = list(survey.texts.texts)
    for form, chosen in survey.forms.items():
        if form == MISSING:
            new = ["" if _is_gap(text, is_numbered) else text for text in survey.of(chosen)]
            survey.note(Fact.NA, chosen[[text == "NA" for text in survey.of(chosen)]])
        elif isinstance(form, NumberForm) and not form.sign and not form.is_bracketed:
            new = survey.of(chosen)
            if is_numbered and obeys_marks and decimal in form.marks:
                new = plain_spellings(new, decimal)
            elif decimal == ",":
                new = [text.replace(",", ".") if _WITH_DECIMAL_COMMA.fullmatch(text) else text for text in new]
            if form.last_mark or form.has_minus:
                new = list(map(without_zero_fraction, new))
        else:
            continue
        for index, name in zip(chosen.tolist(), new):
            names[index] = name
    return survey.texts.renamed(names)


def _is_gap(mark: str, is_numbered: bool) -> bool:
    return mark in MISSING_LABELS or (is_numbered and mark.lower() not in LEVELS_BESIDE_NUMBERS)


def spellings_of(labels: Texts, merged: Texts, categories: Categories, options: ReadOptions) -> Spellings:
    """`merged` has the names of the categories, which differ from the `labels` under --labels merge."""
    spellings = Spellings(ranks=dict(merged.ranks), value_labels=set(labels.value_labels))
    if categories.dtype.kind == "i" and not options.merges_labels:
        spellings.wholes = [categories.to_numpy()]
    else:
        spellings.texts = set(labels.texts)
    if options.merges_labels:
        spellings.counts = Counter(dict(zip(labels.texts, labels.counts.tolist())))
    return spellings


def categories_of(names: list[str]) -> Categories:
    are_wholes = not names or (names[0].lstrip("-").isdigit() and _PLAIN_WHOLES.fullmatch("\0".join(names) + "\0"))
    array = np.fromiter(map(int, names), np.int64, len(names)) if are_wholes else np.array(names, object)
    categories: Categories = pd.Index(array, dtype=array.dtype, copy=False)
    return categories


class KnownLevels:
    """The levels of a fit, to which the labels of new rows are matched."""

    def __init__(self, levels: Sequence[str], options: ReadOptions, are_plain: bool) -> None:
        self._levels = frozenset(levels)
        # Each program has its own letter case for truth values.
        self._merges = options.merges_labels or sorted(map(str.lower, levels)) == ["false", "true"]
        numbers = [level for level in levels if level.lower() not in LEVELS_BESIDE_NUMBERS]
        self.is_numbered = bool(numbers) and all(map(is_plain_number, numbers))
        self.obeys_marks = not are_plain  # in version 1 of a model, 1.000 was the level 1 whatever the file's marks
        self._joins_spellings = are_plain or (self.is_numbered and options.labels != "keep")

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {self._key(level): level for level in sorted(self._levels)}

    def _key(self, label: str) -> str:
        return label_key(label, self._joins_spellings, self._merges)

    def are_codes_of(self, value_labels: Mapping[float, str], column: str) -> bool:
        """Whether the fit had the numbers that these labels stand for."""
        pairs = [(spelt(code), label) for code, label in value_labels.items()]
        do_codes_fit = self.is_numbered and bool(bare_codes(pairs, self._levels))
        if do_codes_fit and any(label in self._levels and label != code for code, label in pairs):
            raise InputError(
                f"in column '{column}', both the codes and their value labels are levels of the model. "
                "Save the column as the plain levels that are meant."
            )
        return do_codes_fit

    def name_of(self, label: str) -> str:
        return label if label in self._levels else self._by_key.get(self._key(label), label)
