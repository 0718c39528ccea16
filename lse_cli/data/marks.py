"""The marks of --na. One that is a number stands for it in any spelling: -999 also for -999.0."""

from collections.abc import Sequence
from math import nan

import numpy as np

from lse_cli.arrays import Floats
from lse_cli.data.raw import Texts


class MissingMarks:
    def __init__(self, marks: Sequence[str], decimal: str) -> None:
        self._texts, self._decimal = frozenset(filter(None, marks)), decimal
        values = map(self._value, self._texts)
        self._values = {value for value in values if value == value}

    def _value(self, text: str) -> float:
        try:
            return nan if "_" in text else float(text.replace(self._decimal, "."))
        except ValueError:
            return nan

    def among_numbers(self, values: Floats) -> Floats:
        return np.where(np.isin(values, list(self._values)), np.nan, values) if self._values else values

    def among_texts(self, column: Texts) -> Texts:
        if not self._values and self._texts.isdisjoint(column.texts):
            return column
        return column.renamed(["" if self._is_mark(text) else text for text in column.texts])

    def _is_mark(self, text: str) -> bool:
        return text in self._texts or (bool(self._values) and self._value(text) in self._values)
