"""From the evidence to a schema. The rules use only totals and whether something was seen, never where or when."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from lse_cli.data.conventions import Extent, Usage
from lse_cli.data.evidence import Evidence, Fact, Spellings
from lse_cli.data.labels import is_plain_number, label_key
from lse_cli.data.options import ReadOptions
from lse_cli.data.schema import ColumnKind, ColumnSchema, InputSchema
from lse_cli.data.source import Columns

_COMPUTED_SHARE = 0.75  # of doubles printed in full, about nine in ten need more than 15 digits


@dataclass
class Judge:
    evidence: Evidence
    guess: InputSchema  # under which the evidence was gathered
    roles: Columns
    options: ReadOptions
    named_patterns: Mapping[str, str]  # from --date-format COLUMN=PATTERN
    separators: Mapping[int, str | None]  # of each file
    extent: Extent

    @cached_property
    def schema(self) -> InputSchema:
        conventions = {**self.guess.conventions, **self.usage.conventions}
        columns = {name: self._column(name) for name in self.guess.columns}
        needs_witnesses = self.extent is Extent.ALL and self.usage.needs_witnesses(self.numeric)
        return InputSchema(columns, conventions, self.guess.is_thorough or needs_witnesses)

    @cached_property
    def usage(self) -> Usage:
        guesses, named_mark = self.guess.conventions, self.options.decimal_mark
        return Usage(self.evidence, self.extent, self.kinds, guesses, self.separators, named_mark)

    @cached_property
    def numeric(self) -> list[str]:
        """The columns to which the decimal mark matters."""
        return [name for name, kind in self.kinds.items() if kind is ColumnKind.NUMBERS or self._is_numbered(name)]

    def _may_be_labels(self, name: str) -> bool:
        return name not in self._forced_numbers

    @cached_property
    def _forced_numbers(self) -> frozenset[str]:
        return frozenset(self.roles.numbers)

    @cached_property
    def kinds(self) -> dict[str, ColumnKind]:
        free = self._forced_numbers | set(self.roles.either)
        return {name: self._kind(name) if name in free else ColumnKind.LABELS for name in self.guess.columns}

    def _kind(self, name: str) -> ColumnKind:
        seen, cells = self.evidence.seen[name], self.evidence.cells(name)
        numbers, dates = self.evidence.numbers(name), seen.rows(Fact.DATE)
        if self._pattern(name):
            return ColumnKind.DATES
        are_all_bracketed = 0 < numbers == seen.rows(Fact.BRACKETED)
        if self._may_be_labels(name) and (are_all_bracketed or "text" in seen.details(Fact.STORED)):
            return ColumnKind.LABELS
        if 2 * numbers >= cells:
            return ColumnKind.NUMBERS
        if 2 * dates >= cells:
            return ColumnKind.DATES
        if name in self.roles.yes_no and 2 * seen.rows(Fact.YES_NO) >= cells:
            return ColumnKind.YES_NO
        if name in self.roles.times and 2 * seen.rows(Fact.PERIOD) >= cells:
            return ColumnKind.PERIODS
        if self._may_be_labels(name):
            return ColumnKind.LABELS
        return ColumnKind.DATES if dates > numbers else ColumnKind.NUMBERS

    def _pattern(self, name: str) -> str | None:
        if name in self.named_patterns or not self.options.date_format:
            return self.named_patterns.get(name)
        fits = self.evidence.seen[name].details(Fact.FITS)
        best = max(sorted(fits), key=lambda pattern: fits[pattern].rows, default=None)
        return best if best and 2 * fits[best].rows >= self.evidence.cells(name) else None

    def _column(self, name: str) -> ColumnSchema:
        kind, seen, counts = self.kinds[name], self.evidence.seen[name], self.evidence.counts(name)
        pattern, is_numbered = self._pattern(name) if kind is ColumnKind.DATES else None, self._is_numbered(name)
        column = ColumnSchema(kind, pattern, is_numbered, is_numbered and self._keeps_spellings(name))
        if kind is not ColumnKind.NUMBERS:
            return column
        is_grouped = any("." in proof.text and "," in proof.text for proof in seen.details(Fact.PROVES_MARK).values())
        return replace(
            column,
            is_computed=counts.long > _COMPUTED_SHARE * counts.present,
            has_brackets=bool(seen.rows(Fact.BRACKETED)),
            is_decorated=is_grouped or any(seen.details(Fact.SIGN)),
        )

    def _keeps_spellings(self, name: str) -> bool:
        """Without --labels, 01 and 1 stop the run, unless a level such as None makes them two labels among words."""
        if self.options.labels:
            return self.options.labels == "keep"
        known = self.roles.known_levels.get(name)
        spellings = Spellings(set(known)) if known else self.evidence.spellings.get(name, Spellings())
        if spellings.value_labels or all(map(is_plain_number, spellings.texts)):
            return False
        levels = spellings.all_texts()
        return len({label_key(level, is_numbered=True) for level in levels}) < len(levels)

    def _is_numbered(self, name: str) -> bool:
        if name in self.roles.known_levels:
            return self.guess.columns[name].is_numbered
        if self.kinds[name] is not ColumnKind.LABELS and name not in self.roles.labels:
            return False
        return 0 < self.evidence.numbers(name) == self.evidence.cells(name) and not self.usage.has_other_mark(name)
