"""What one call of `Source.read` asks for, and how that becomes a request to each file and a first guess."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from lse_cli.data.categories import KnownLevels
from lse_cli.data.conventions import Extent
from lse_cli.data.decide import Judge
from lse_cli.data.evidence import Evidence
from lse_cli.data.interpret import Interpretation, Interpreter
from lse_cli.data.labels import folded
from lse_cli.data.options import ReadOptions, split_date_format
from lse_cli.data.schema import ColumnKind, ColumnSchema, Conventions, InputSchema
from lse_cli.data.source import Columns
from lse_cli.data.table import ColumnRequest, InputTable, Names
from lse_cli.errors import InputError

_MOST_WITNESSES = 200
_MOST_GUESSES = 3  # the kinds, then the conventions of those kinds, then the digits under those conventions


class ReadPlan:
    def __init__(self, roles: Columns, options: ReadOptions, wanted: Collection[str], first: Names) -> None:
        self.roles, self.options, self._first = roles, options, first
        self._uses_dot = not set(map(folded, wanted)).issuperset(map(folded, roles.names))
        self._known = {
            name: KnownLevels(levels, options, roles.has_plain_levels) for name, levels in roles.known_levels.items()
        }
        self._named: dict[str, str] = {}
        self._patterns: dict[str, tuple[str, ...]] = {}
        if options.date_format:
            self._assign_patterns(first)

    def _assign_patterns(self, first: Names) -> None:
        formats = list(map(split_date_format, self.options.date_format))
        bare = tuple(pattern for column, pattern in formats if not column)
        for name in self.roles.numbers + self.roles.either:
            for column, pattern in formats:
                if column and first.has(column) and first.position(column) == first.position(name):
                    self._named[name] = pattern
            self._patterns[name] = (self._named[name],) if name in self._named else bare

    def judge(
        self, evidence: Evidence, guess: InputSchema, separators: Mapping[int, str | None], extent: Extent
    ) -> Judge:
        return Judge(evidence, guess, self.roles, self.options, self._named, separators, extent)

    def interpreter(self, schema: InputSchema, conventions: Conventions, may_have_footer: bool = False) -> Interpreter:
        own = InputSchema(schema.columns, {})  # without the conventions of thousands of other files
        return Interpreter(self.roles, self.options, own, conventions, self._patterns, self._known, may_have_footer)

    def request(self, table: InputTable, schema: InputSchema, how: Interpreter) -> ColumnRequest:
        positions = {name: table.names.position(name) for name in schema.columns}
        for name, position in positions.items():
            found = table.names.names[position]
            if found != name and found in self._first.names and name in self._first.names:  # as with t and T
                raise InputError(f"{table.names.source} has no column '{name}', only '{found}'.")
        if schema.is_thorough and table.separator:
            unused = sorted(set(range(len(table.names.names))) - set(positions.values()))
            positions |= {f"\0{position}": position for position in unused[:_MOST_WITNESSES]}  # no name has a NUL
        spelt = {name for name, column in schema.columns.items() if column.has_brackets or how.may_be_digit_dates(name)}
        labels = frozenset(how.labels)
        numbers = tuple(
            name
            for name, column in schema.columns.items()
            if column.kind is ColumnKind.NUMBERS
            and not column.is_decorated
            and name not in spelt
            and name not in labels
        )
        return ColumnRequest(
            self.options,
            positions,
            numbers,
            labels - spelt,
            how.conventions.decimal,
            self.roles.with_text,
            self._uses_dot,
            schema.is_thorough,
        )

    def first_guess(self, table: InputTable) -> tuple[InputSchema, int]:
        """From the head of the first file; with the number of rows in that."""
        free = {*self.roles.numbers, *self.roles.either}
        columns = {
            name: ColumnSchema(ColumnKind.NUMBERS if name in free else ColumnKind.LABELS) for name in self.roles.names
        }
        for name in self._known.keys() & columns.keys():
            columns[name] = replace(columns[name], is_numbered=self._known[name].is_numbered)
        return self._from_head(table, InputSchema(columns, {0: Conventions(self.options.decimal_mark or ".")}))

    def guess_conventions(self, table: InputTable, schema: InputSchema) -> Conventions:
        """Of the first file with its separator."""
        usual = Conventions(self.options.decimal_mark or ".")
        if table.separator is None:
            return usual
        return self._from_head(table, InputSchema(schema.columns, {0: usual}))[0].conventions[0]

    def _from_head(self, table: InputTable, guess: InputSchema) -> tuple[InputSchema, int]:
        request = self.request(table, guess, self.interpreter(guess, guess.conventions[0]))
        head = table.head(replace(request, numbers=(), with_text=False))
        for _ in range(_MOST_GUESSES if head.size else 0):
            evidence = Evidence(guess.numbers)
            evidence.add(Interpretation(self.interpreter(guess, guess.conventions[0]), head).summary, 0, 0)
            better = self.judge(evidence, guess, {0: table.separator}, Extent.HEAD).schema
            # Only a new decimal mark or a new column of dates gives another look anything more to see.
            has_new_dates = any(
                column.kind is ColumnKind.DATES and guess.columns[name].kind is not ColumnKind.DATES
                for name, column in better.columns.items()
            )
            is_settled = better.conventions[0].decimal == guess.conventions[0].decimal and not has_new_dates
            guess = better
            if is_settled:
                break
        return guess, head.size
