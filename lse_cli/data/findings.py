"""What a source turned out to hold: the Reading that a confirmed pass leaves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from typing import TypeVar

from lse_cli.data.advice import date_format_option
from lse_cli.data.block import Block
from lse_cli.data.evidence import Fact
from lse_cli.data.labels import is_plain_number, label_key, plainly, sort_order
from lse_cli.data.scan import Scan
from lse_cli.data.schema import ColumnKind
from lse_cli.errors import InputError, listing, shorten
from lse_cli.formula.tree import quoted
from lse_cli.report import Note

Result = TypeVar("Result")


class Findings:
    def __init__(self, scan: Scan) -> None:
        self._scan, self._evidence = scan, scan.evidence
        self._shown: dict[str, dict[str, str]] = {}
        self._kinds = {name: column.kind for name, column in scan.schema.columns.items()}
        self.size = scan.size
        self.dates = ColumnKind.DATES.among(self._kinds)
        signs = {name: max(self._evidence.seen[name].details(Fact.SIGN), default="") for name in scan.schema.numbers}
        self.signs: Mapping[str, str] = {name: sign for name, sign in signs.items() if sign}
        self._check_units()
        self.notes = [*self._layout_notes(), *self._column_notes()]

    def _check_units(self) -> None:
        """A row that was skipped as units was data after all, if a label of it comes again."""
        for table, notes in zip(self._scan.tables, self._scan.layout_notes):
            for cells in notes.units:
                for name, spellings in self._evidence.spellings.items():
                    if (label := cells.get(table.names.position(name))) in spellings.texts:
                        raise InputError(
                            f"{table.names.source}: a row under the header has words in place of numbers, but its "
                            f"'{shorten(label)}' is a label of later rows too. Delete the row, or empty those cells."
                        )

    def _layout_notes(self) -> Iterator[Note]:
        files = [(table.names.source, notes) for table, notes in zip(self._scan.tables, self._scan.layout_notes)]
        if skipped := [f"{what} in {source}" for source, notes in files for what in notes.skipped]:
            yield Note("rows_skipped", f"Skipped as not being data: {listing(skipped, 4)}.")
        if named := [source for source, notes in files if notes.has_row_names]:
            message = f"The header of {listing(named, 3)} is one name short, so its first column is taken as row names."
            yield Note("row_names", message)

    def _column_notes(self) -> Iterator[Note]:
        if names := ColumnKind.YES_NO.among(self._kinds):
            yield Note("yes_no", f"In {listing(names)}, TRUE or yes counts as 1, and FALSE or no as 0.")
        roles = self._scan.plan.roles
        bare = set(roles.either).difference(roles.labels, roles.unmodelled)
        for name in filter(bare.__contains__, ColumnKind.NUMBERS.among(self._kinds)):
            if 0 < self._evidence.seen[name].rows(Fact.VALUE_LABEL) == self._evidence.cells(name):
                message = f"Every value of {name} has a label, but it enters as a number."
                yield Note("value_labels", f"{message} For its levels, write factor({quoted(name)}).")
        for name in filter(bare.__contains__, ColumnKind.LABELS.among(self._kinds)):
            periods = self._evidence.seen[name].details(Fact.PERIOD)
            are_all = len(periods) == 1 and self._evidence.seen[name].rows(Fact.PERIOD) == self._evidence.cells(name)
            if are_all:
                option = date_format_option(name, next(iter(periods)))
                yield Note("periods", f"Each period of {name} is a level. For a slope in time, use {option} instead.")

    def value_labels(self, column: str) -> Mapping[float, str]:
        return self._evidence.seen[column].value_labels

    def unit(self, column: str) -> str | None:
        seen = self._evidence.seen[column]
        if column in self.dates:
            return "times without a date" if seen.rows(Fact.CLOCK) else "dates"
        if column in self.signs:
            return f"numbers with {self.signs[column]}"
        return "numbers with no sign" if seen.rows(Fact.SIGN) or self._evidence.counts(column).unsigned else None

    def levels(self, column: str, categories: Sequence[str]) -> tuple[list[str], list[int]]:
        if column not in self._shown:
            self._shown[column] = self._shown_names(column)
        shown = self._shown[column]
        names = [shown.get(category, category) for category in map(str, categories)]
        order = sort_order(names)
        if ranks := self._evidence.spellings[column].ranks:
            order.sort(key=lambda position: ranks.get(categories[position], inf))
        return names, order

    def _shown_names(self, column: str) -> dict[str, str]:
        """Of the categories that are not shown as they are."""
        spellings, options = self._evidence.spellings[column], self._scan.plan.options
        if options.merges_labels:
            is_numbered = self._scan.schema.columns[column].is_numbered
            commonest_last = sorted(spellings.counts, key=lambda text: (-spellings.counts[text], text), reverse=True)
            return {label_key(text, is_numbered, merges=True): label_key(text, is_numbered) for text in commonest_last}
        if options.labels is None and all(map(is_plain_number, spellings.texts)):
            return {text: plainly(text) for text in spellings.texts}
        return {}

    def place(self, row: int) -> str:
        return self._scan.place(row)

    def again(self, work: Callable[[Block], Result]) -> Iterator[Result]:
        return self._scan.again(work)
