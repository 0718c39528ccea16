"""--get: bare values, one a line."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from lse_cli.errors import ModelError, UsageError, suggestion
from lse_cli.formula.linear import squeezed
from lse_cli.render.escape import one_line
from lse_cli.render.exact_text import bare
from lse_cli.report import Report, Schema, Table, Value, values_of

# The codes of the notes that explain an undefined value.
_CAUSE = re.compile(
    r"no_.*|not_(?:estimable|fitted|predicted)|nothing_to_test|constant_response|perfect_fit|rank_.*|empty_cells|nested"
    r"|leverage_one|residuals_cancel|singular_covariance|single_row|zero_variance|.*undefined.*|back_transformed"
)
_PATTERN = re.compile(r"\s*(?:(\w+)\.)?(\w+)\s*(?:\[(.*)\])?\s*", re.DOTALL)
_NO_VALUE = "NA"  # for one group of --by among others
# Ways to match a key, the strictest first.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, squeezed, lambda text: squeezed(text).casefold())


class _Row(NamedTuple):
    group: str | None
    key: str
    value: Value


class Getter(NamedTuple):
    text: str
    tables: tuple[str, ...]  # to look in, in this order
    field: str
    key: str | None

    @staticmethod
    def parse(text: str, schemas: Mapping[str, Schema], asked: Sequence[str], has_groups: bool) -> "Getter":
        """`schemas` are those of all the command's tables, and `asked` the tables that its options ask for."""
        match = _PATTERN.fullmatch(text)
        if not match:
            raise UsageError(f"--get takes FIELD, FIELD[KEY] or TABLE.FIELD[KEY], as in 'estimate[x]', not '{text}'.")
        table, field, key = match.groups()
        if table and table not in schemas:
            raise UsageError(f"--get: there is no table '{table}'. {suggestion(table, schemas, 'tables')}")
        candidates = [table] if table else list(schemas)
        having = [name for name in candidates if field in schemas[name].fields or (has_groups and field == "by")]
        if not having:
            fields = (field for name in candidates for field in schemas[name].fields)
            raise UsageError(f"--get: there is no field '{field}'. {suggestion(field, fields, 'fields')}")
        return Getter(text, (having[0], *(name for name in having[1:] if name in asked and key)), field, key)

    def rows(self, report: Report) -> list[_Row]:
        tables = [table for name in self.tables for table in report.tables if table.name == name]
        for table in tables:
            if rows := self._find(table):
                if all(row.value is None for row in rows):
                    causes = (note.message for note in report.notes if _CAUSE.fullmatch(note.code))
                    raise ModelError(f"--get {self.text}: the value is undefined.", *islice(causes, 1))
                return rows
        table = tables[0]
        keys = [] if table.schema.is_per_row else [row.key for row in self._rows_of(table)]
        raise ModelError(f"--get {self.text}: {table.name} has no such row. {suggestion(self.key or '', keys, 'rows')}")

    def _rows_of(self, table: Table) -> Iterator[_Row]:
        has_groups = table.fields[0] == "by"
        positions = [table.fields.index(name) for name in (*table.schema.keys, self.field)]
        for chunk in table.chunks():
            groups = chunk[0] if has_groups else [None] * len(chunk[0])
            for group, *key, value in zip(groups, *(values_of(chunk[position]) for position in positions)):
                named = ", ".join(str(part) for part in key if part is not None)
                yield _Row(None if group is None else str(group), named, value)

    def _find(self, table: Table) -> list[_Row]:
        """Under --by, a key without the level gives a row for each level, in the same order whatever is asked for."""
        rows = list(self._rows_of(table)) if self.key is None or not table.schema.is_per_row else None
        if rows is not None and self.field == "by" and self.key is None:
            return [_Row(None, "", group) for group in dict.fromkeys(row.group for row in rows)]
        if self.key is None:
            assert rows is not None
            if not table.schema.is_per_row and len({row.key for row in rows}) > 1:
                raise UsageError(f"--get {self.text}: say which row, as in '{self.text.strip()}[{rows[0].key}]'.")
            return rows
        for spell in _SPELLINGS:
            wanted = spell(self.key)
            if with_group := [
                row for row in rows or self._rows_of(table) if row.group is not None and spell(_full_key(row)) == wanted
            ]:
                return [with_group[0]._replace(group=None)] if len(with_group) == 1 else []
            found = [row for row in rows or self._rows_of(table) if spell(row.key) == wanted]
            if len({row.key for row in found}) == 1:
                by_group = {row.group: row for row in found}
                if rows and len(by_group) == len(found):
                    return [
                        by_group.get(group, _Row(group, "", None)) for group in dict.fromkeys(row.group for row in rows)
                    ]
                return found
        return []


def _full_key(row: _Row) -> str:
    return f"{row.group}, {row.key}" if row.key else row.group or ""


def render(report: Report, getters: Sequence[Getter], names_groups: bool) -> list[str]:
    """With `names_groups`, each value for a level of --by comes after that level and a tab."""
    lines = []
    for row in (row for getter in getters for row in getter.rows(report)):
        group = f"{one_line(row.group)}\t" if names_groups and row.group is not None else ""
        lines.append(f"{group}{_NO_VALUE if row.value is None else one_line(bare(row.value))}\n")
    return lines
