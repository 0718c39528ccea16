"""From the evidence to a schema. The rules use only totals and whether something was seen, never where or when."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from lse_cli.data.evidence import Evidence, Fact, Sighting
from lse_cli.data.options import ReadOptions
from lse_cli.data.schema import ColumnSchema, Conventions, Kind, Schema
from lse_cli.data.source import Columns

_COMPUTED_SHARE = 0.75  # of doubles printed in full, about nine in ten need more than 15 digits


class Extent(Enum):
    """How much the evidence covers."""

    HEAD = auto()
    SOME_BLOCKS = auto()
    ALL = auto()


@dataclass
class Judge:
    evidence: Evidence
    guess: Schema  # under which the evidence was gathered
    roles: Columns
    options: ReadOptions
    named_patterns: Mapping[str, str]  # from --date-format COLUMN=PATTERN
    separators: Mapping[int, str | None]  # of each file. Files with the same one may settle each other's doubts
    extent: Extent

    @property
    def is_final(self) -> bool:
        return self.extent is Extent.ALL

    @cached_property
    def schema(self) -> Schema:
        conventions = {**self.guess.conventions, **self._conventions}
        columns = {name: self._column(name) for name in self.guess.columns}
        is_thorough = self.guess.is_thorough or (self.is_final and any(map(self._needs_witnesses, self._groups)))
        return Schema(columns, conventions, is_thorough)

    # What each column holds.

    def may_be_labels(self, name: str) -> bool:
        return name not in self._forced_numbers

    @cached_property
    def _forced_numbers(self) -> frozenset[str]:
        return frozenset(self.roles.numbers)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        free = self._forced_numbers | set(self.roles.either)
        return {name: self._kind(name) if name in free else Kind.LABELS for name in self.guess.columns}

    def _kind(self, name: str) -> Kind:
        seen, cells = self.evidence.seen[name], self.evidence.cells(name)
        numbers, dates = self.evidence.numbers(name), seen.rows(Fact.DATE)
        if self._pattern(name):
            return Kind.DATES
        if self.may_be_labels(name) and (
            "text" in seen.details(Fact.STORED) or 0 < numbers == seen.rows(Fact.BRACKETED)
        ):
            return Kind.LABELS
        if 2 * numbers >= cells:
            return Kind.NUMBERS
        if 2 * dates >= cells:
            return Kind.DATES
        if name in self.roles.yes_no and 2 * seen.rows(Fact.YES_NO) >= cells:
            return Kind.YES_NO
        if name in self.roles.times and 2 * seen.rows(Fact.PERIOD) >= cells:
            return Kind.PERIODS
        if self.may_be_labels(name):
            return Kind.LABELS
        return Kind.DATES if dates > numbers else Kind.NUMBERS

    def _pattern(self, name: str) -> str | None:
        if name in self.named_patterns or not self.options.date_format:
            return self.named_patterns.get(name)
        fits = self.evidence.seen[name].details(Fact.FITS)
        best = max(sorted(fits), key=lambda pattern: fits[pattern].rows, default=None)
        return best if best and 2 * fits[best].rows >= self.evidence.cells(name) else None

    def _column(self, name: str) -> ColumnSchema:
        kind, seen, counts = self.kinds[name], self.evidence.seen[name], self.evidence.counts(name)
        column = ColumnSchema(kind, self._pattern(name) if kind is Kind.DATES else None, self._is_numbered(name))
        if kind is not Kind.NUMBERS:
            return column
        is_grouped = any("." in proof.text and "," in proof.text for proof in seen.details(Fact.PROVES_MARK).values())
        return replace(
            column,
            is_computed=counts.long > _COMPUTED_SHARE * counts.present,
            has_brackets=bool(seen.rows(Fact.BRACKETED)),
            is_decorated=is_grouped or any(seen.details(Fact.SIGN)),
        )

    def _is_numbered(self, name: str) -> bool:
        if name in self.roles.known_levels:
            return self.guess.columns[name].is_numbered
        if self.kinds[name] is not Kind.LABELS and name not in self.roles.labels:
            return False
        # Versions such as 1.1 are not numbers in a file of decimal commas.
        has_other_mark = any(
            self.evidence.by_table[table][name].details(Fact.PROVES_MARK).keys() - {conventions.decimal}
            for table, conventions in self._conventions.items()
        )
        return 0 < self.evidence.numbers(name) == self.evidence.cells(name) and not has_other_mark

    # The conventions of each file.

    @cached_property
    def _groups(self) -> dict[str | None, list[int]]:
        groups: dict[str | None, list[int]] = {}
        for table in self.evidence.by_table:
            groups.setdefault(self.separators[table], []).append(table)
        return groups

    @cached_property
    def _conventions(self) -> dict[int, Conventions]:
        conventions = {}
        for table in self.evidence.by_table:
            guess = self.guess.conventions[table]
            decimal = self._marks[table] or ("." if self.is_final else guess.decimal)
            orders = {name: orders[table] for name, orders in self.orders.items()}
            month_first = [
                name for name, order in orders.items() if order == "mdy" or (not order and name in guess.month_first)
            ]
            conventions[table] = Conventions(decimal, frozenset(month_first))
        return conventions

    @cached_property
    def _marks(self) -> dict[int, str | None]:
        """The numbers in use speak first, and any other column of numbers if they leave it open."""
        if self.options.decimal_mark:
            return dict.fromkeys(self.evidence.by_table, self.options.decimal_mark)
        numbers = [name for name, kind in self.kinds.items() if kind is Kind.NUMBERS]
        others = [name for name in list(self.evidence.seen) if self._is_witness(name)]
        own = {}
        for table in self.evidence.by_table:
            proofs = self._proven(table, numbers, Fact.PROVES_MARK)
            witnessed = list(self._proven(table, others, Fact.PROVES_MARK))
            chosen = self._one_of(proofs, self.guess.conventions[table].decimal)
            own[table] = chosen or (witnessed[0] if len(witnessed) == 1 else None)
        return self._shared(own)

    def _is_witness(self, name: str) -> bool:
        is_other = self.kinds.get(name, Kind.LABELS) is Kind.LABELS
        return is_other and 2 * self.evidence.numbers(name) >= self.evidence.cells(name)

    @cached_property
    def orders(self) -> dict[str, dict[int, str | None]]:
        """For each column of dates and each file, whether the day or the month is shown to come first."""
        orders = {}
        for name in (name for name, kind in self.kinds.items() if kind is Kind.DATES):
            own = {}
            for table in self.evidence.by_table:
                guess = "mdy" if name in self.guess.conventions[table].month_first else "dmy"
                own[table] = self._one_of(self._proven(table, [name], Fact.PROVES_ORDER), guess)
            orders[name] = self._shared(own)
        return orders

    def _proven(self, table: int, names: list[str], fact: Fact) -> dict[str, int]:
        """The rows that prove each convention, the earliest first."""
        seen = self.evidence.by_table[table]
        sightings = [pair for name in names if name in seen for pair in seen[name].details(fact).items()]
        rows: dict[str, int] = {}
        for detail, sighting in sorted(sightings, key=lambda pair: pair[1]):
            rows[detail] = rows.get(detail, 0) + sighting.rows
        return rows

    def _one_of(self, proofs: dict[str, int], guess: str) -> str | None:
        """If both are proven, the run stops under either, and the choice only says which cell is blamed."""
        if len(proofs) > 1 and self.extent is not Extent.HEAD:
            return guess
        return max(proofs, key=proofs.__getitem__, default=None)

    def _shared(self, own: dict[int, str | None]) -> dict[int, str | None]:
        """A file that leaves a convention open follows the others of its kind, if they agree."""
        shared: dict[int, str | None] = {}
        for tables in self._groups.values():
            proven = {own[table] for table in tables} - {None}
            common = proven.pop() if len(proven) == 1 else None
            shared |= {table: own[table] or common for table in tables}
        return shared

    def ambiguous_numbers(self, separator: str | None) -> list[tuple[Sighting, str, str]]:
        """Each with its column and its mark, in those files of a kind whose decimal mark is open."""
        names = [name for name, kind in self.kinds.items() if kind is Kind.NUMBERS or self._is_numbered(name)]
        tables = [self.evidence.by_table[table] for table in self._groups[separator] if not self._marks[table]]
        return sorted(
            (sighting, name, mark)
            for seen in tables
            for name in names
            if name in seen
            for mark, sighting in seen[name].details(Fact.AMBIGUOUS).items()
        )

    def doubtful_numbers(self) -> list[tuple[Sighting, str, str]]:
        return sorted(number for separator in self._groups for number in self._doubtful(separator))

    def _doubtful(self, separator: str | None) -> list[tuple[Sighting, str, str]]:
        """1.234 is in doubt only where a decimal comma is at home, or beside whole numbers that stop short of it."""
        return [
            (sighting, name, mark)
            for sighting, name, mark in self.ambiguous_numbers(separator)
            if mark == ","
            or separator == ";"
            or (separator not in (",", None) and self.evidence.seen[name].rows(Fact.HUNDREDS))
        ]

    def _needs_witnesses(self, separator: str | None) -> bool:
        tables = self._groups[separator]
        if separator is None or self.options.decimal_mark:
            return False
        columns = [(table, seen) for table in tables for seen in self.evidence.by_table[table].values()]
        if any(seen.details(Fact.UNSEEN_PROOF).keys() - {self._conventions[table].decimal} for table, seen in columns):
            return True
        has_commas = any(seen.rows(Fact.COMMAS_ELSEWHERE) for _, seen in columns)
        return bool(self._doubtful(separator) or (has_commas and self.ambiguous_numbers(separator)))
