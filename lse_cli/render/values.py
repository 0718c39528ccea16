"""--get: bare values, one a line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from lse_cli.errors import ModelError, UsageError, suggestion
from lse_cli.formula.linear import squeezed
from lse_cli.render.escape import one_line
from lse_cli.report import FIELDS, KEYS, PER_ROW, Report, Table, Value, values_of

_NOT_CAUSES = ("rows_dropped", "dates", "constraints", "unbalanced", "low_power", "uncentred", "not_shown")
_PATTERN = re.compile(r"\s*(?:(\w+)\.)?(\w+)\s*(?:\[(.*)\])?\s*", re.DOTALL)


@dataclass(frozen=True)
class Getter:
    text: str
    tables: tuple[str, ...]  # to look in, in this order
    field: str
    key: str | None

    @staticmethod
    def parse(text: str, tables: Sequence[str], asked: Sequence[str]) -> "Getter":
        """`tables` are all those of the command, and `asked` those that its options ask for."""
        match = _PATTERN.fullmatch(text)
        if not match:
            raise UsageError(f"--get takes FIELD, FIELD[KEY] or TABLE.FIELD[KEY], as in 'estimate[x]', not '{text}'.")
        table, field, key = match.groups()
        if table and table not in tables:
            raise UsageError(f"--get: there is no table '{table}'. {suggestion(table, tables, 'tables')}")
        candidates = [table] if table else tables
        having = [name for name in candidates if field in FIELDS[name]]
        if not having:
            fields = dict.fromkeys(field for name in candidates for field in FIELDS[name])
            raise UsageError(f"--get: there is no field '{field}'. {suggestion(field, fields, 'fields')}")
        return Getter(text, (having[0], *(name for name in having[1:] if name in asked and key)), field, key)

    def values(self, report: Report) -> list[Value]:
        tables = [table for name in self.tables for table in report.tables if table.name == name]
        for table in tables:
            if values := self._find(table):
                if None in values:
                    causes = (note.message for note in report.notes if note.code not in _NOT_CAUSES)
                    raise ModelError(f"--get {self.text}: the value is undefined.", *islice(causes, 1))
                return values
        table = tables[0]
        keys = [] if table.name in PER_ROW else [", ".join(key) for key, _ in self._keyed(table)]
        raise ModelError(f"--get {self.text}: {table.name} has no such row. {suggestion(self.key or '', keys, 'rows')}")

    def _keyed(self, table: Table) -> Iterator[tuple[tuple[str, ...], Value]]:
        names = ["by"] * (table.fields[0] == "by") + list(KEYS[table.name])
        positions = [table.fields.index(name) for name in (*names, self.field)]
        for chunk in table.chunks():
            for *key, value in zip(*(values_of(chunk[position]) for position in positions)):
                yield tuple(map(str, key)), value

    def _find(self, table: Table) -> list[Value]:
        """Under --by, a key without the level gives a value for each level."""
        has_by = table.fields[0] == "by"
        if self.key is None:
            rows = list(self._keyed(table)) if table.name not in PER_ROW else []
            if len({key[has_by:] for key, _ in rows}) > 1:
                raise UsageError(
                    f"--get {self.text}: say which row, as in '{self.text.strip()}[{', '.join(rows[0][0][has_by:])}]'."
                )
            return [value for _, value in rows or self._keyed(table)]
        wanted = squeezed(self.key)
        exact, loose = [], []
        for key, value in self._keyed(table):
            for text in {", ".join(key), ", ".join(key[has_by:])}:
                if text == self.key:
                    exact.append(value)
                elif squeezed(text) == wanted:
                    loose.append(value)
        return exact or loose


def render(report: Report, getters: Sequence[Getter]) -> list[str]:
    from lse_cli.render.exact_text import bare

    return [one_line(bare(value)) + "\n" for getter in getters for value in getter.values(report)]
