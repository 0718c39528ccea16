"""Two conventions that hold for a whole file, and that any row may settle: the decimal mark, and day or month first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from lse_cli.data.evidence import Evidence, Fact, Sighting
from lse_cli.data.schema import ColumnKind, Conventions


class Extent(Enum):
    """How much the evidence covers."""

    HEAD = auto()
    SOME_BLOCKS = auto()
    ALL = auto()


class AmbiguousNumber(NamedTuple):
    sighting: Sighting
    column: str
    mark: str
    table: int


@dataclass
class Usage:
    """What the evidence shows about the conventions of each file."""

    evidence: Evidence
    extent: Extent
    kinds: Mapping[str, ColumnKind]
    guesses: Mapping[int, Conventions]
    separators: Mapping[int, str | None]  # files with the same one may settle each other's doubts
    named_mark: str | None  # by an option

    @cached_property
    def conventions(self) -> dict[int, Conventions]:
        """What is left open stays as it was guessed, but in the end the decimal mark is a point."""
        conventions = {}
        for table in self.evidence.by_table:
            guess = self.guesses[table]
            decimal = self._marks[table] or ("." if self.extent is Extent.ALL else guess.decimal)
            month_first = set()
            for name, shown in self.orders.items():
                if (shown[table] or guess.order(name)) == "mdy":
                    month_first.add(name)
            conventions[table] = Conventions(decimal, frozenset(month_first))
        return conventions

    @cached_property
    def orders(self) -> dict[str, dict[int, str | None]]:
        """For each column of dates and each file, whether the day or the month is shown to come first."""
        orders = {}
        for name in ColumnKind.DATES.among(self.kinds):
            own = {}
            for table in self.evidence.by_table:
                own[table] = self._one_of(
                    self._proofs(table, [name], Fact.PROVES_ORDER), self.guesses[table].order(name)
                )
            orders[name] = self._shared(own)
        return orders

    def has_other_mark(self, name: str) -> bool:
        """As versions such as 1.1 have in a file of decimal commas."""
        return any(
            self._proofs(table, [name], Fact.PROVES_MARK).keys() - {conventions.decimal}
            for table, conventions in self.conventions.items()
        )

    def doubtful_numbers(self, names: Sequence[str]) -> list[AmbiguousNumber]:
        """Of these columns, the first one first."""
        return sorted(filter(self._is_doubtful, self._ambiguous_numbers(names)))

    def needs_witnesses(self, names: Sequence[str]) -> bool:
        """Whether a closer look, at these columns and at those not in use, could change a decimal mark."""
        if self.named_mark:
            return False
        with_commas = set()
        for table, columns in self.evidence.by_table.items():
            for seen in columns.values():
                if seen.details(Fact.UNSEEN_PROOF).keys() - {self.conventions[table].decimal}:
                    return True
                if seen.rows(Fact.COMMAS_ELSEWHERE):
                    with_commas.add(self.separators[table])
        return any(
            self._is_doubtful(number) or self.separators[number.table] in with_commas
            for number in self._ambiguous_numbers(names)
            if self.separators[number.table] and not self._marks[number.table]
        )

    @cached_property
    def _marks_of_numbers(self) -> dict[int, str | None]:
        """Those that each file's own numbers in use prove."""
        numbers = ColumnKind.NUMBERS.among(self.kinds)
        return {
            table: self._one_of(self._proofs(table, numbers, Fact.PROVES_MARK), self.guesses[table].decimal)
            for table in self.evidence.by_table
        }

    @cached_property
    def _marks(self) -> dict[int, str | None]:
        """The numbers in use speak first, and any other column of numbers if they leave it open."""
        if self.named_mark:
            return dict.fromkeys(self.evidence.by_table, self.named_mark)
        witnesses = list(filter(self._is_witness, list(self.evidence.seen)))
        witnessed = {table: set(self._proofs(table, witnesses, Fact.PROVES_MARK)) for table in self.evidence.by_table}
        # Witnesses that disagree within one file count in no file of its kind, as they would not in one whole file.
        divided = {self.separators[table] for table, marks in witnessed.items() if len(marks) > 1}
        own = {}
        for table, mark in self._marks_of_numbers.items():
            own[table] = mark or (None if self.separators[table] in divided else next(iter(witnessed[table]), None))
        return self._shared(own)

    def _is_witness(self, name: str) -> bool:
        is_other = self.kinds.get(name, ColumnKind.LABELS) is ColumnKind.LABELS
        return is_other and 2 * self.evidence.numbers(name) >= self.evidence.cells(name)

    def _proofs(self, table: int, names: list[str], fact: Fact) -> dict[str, int]:
        """How many rows prove each convention, the earliest first."""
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
        """A file that leaves a convention open follows the others with its separator, if they agree."""
        proven: dict[str | None, set[str]] = {self.separators[table]: set() for table in own}
        for table, convention in own.items():
            proven[self.separators[table]].update(filter(None, [convention]))
        common = {separator: all_proven.pop() for separator, all_proven in proven.items() if len(all_proven) == 1}
        return {table: convention or common.get(self.separators[table]) for table, convention in own.items()}

    def _ambiguous_numbers(self, names: Sequence[str]) -> list[AmbiguousNumber]:
        """Those that no number in use explains."""
        return [
            AmbiguousNumber(sighting, name, mark, table)
            for table, columns in self.evidence.by_table.items()
            if not self.named_mark and (not self._proven[table] or self._is_contested(table))
            for name in columns.keys() & set(names)
            for mark, sighting in columns[name].details(Fact.AMBIGUOUS).items()
        ]

    @cached_property
    def _proven(self) -> dict[int, str | None]:
        return self._shared(self._marks_of_numbers)

    def _is_contested(self, table: int) -> bool:
        """Whether the other files' numbers speak for one mark, and this file's other columns for the other."""
        return len({self._proven[table], self._marks[table]} - {None}) > 1

    def _is_doubtful(self, number: AmbiguousNumber) -> bool:
        if self._is_contested(number.table):
            return True
        separator, witnessed = self.separators[number.table], self._marks[number.table]
        if separator == "," and number.mark == ".":
            return witnessed == ","  # there, another column's "2,5" may as well be a list
        if witnessed:
            return False
        # 1.234 is in doubt only where a decimal comma is at home, or beside whole numbers that stop short of it.
        has_hundreds = bool(separator and self.evidence.seen[number.column].rows(Fact.HUNDREDS))
        return number.mark == "," or separator == ";" or has_hundreds
