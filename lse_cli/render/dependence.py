"""Dependent columns summed up by term: a factor of 500 levels is one line to read, and not 500."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from lse_cli.errors import listing
from lse_cli.formula.estimands import OF_A_REFERENCE, columns_in, is_confounded

_MOST_IN_AN_EQUATION = 5
_MOST_ROWS_OF_A_TERM = 5  # more rows that say the same become one
_LEVEL = re.compile(r"(?<=\S)\[.*?\](?=:|$)")  # in `g[b]:x`, but not in the name `mass [kg]`

Columns: TypeAlias = dict[str, list[Any]]


def _term_of(column: str) -> str:
    return _LEVEL.sub("", column)


def _terms_of(columns: Iterable[str]) -> str:
    return listing(dict.fromkeys(map(_term_of, columns)))


def _short_estimand(estimand: str | None) -> str | None:
    """A coefficient that takes on the share of many dependent columns names only their terms."""
    columns = columns_in(estimand or "0")
    if len(columns) <= _MOST_IN_AN_EQUATION:
        return estimand
    return f"itself, mixed with {len(columns) - 1:,} columns of {_terms_of(columns[1:])}"


def _summed_up(term: str, aliases: list[tuple[str, str]]) -> tuple[str, str]:
    """One row for all the dependent columns of a term, each of which comes with the sum that it equals."""
    sums = [columns_in(equals) for _, equals in aliases]
    terms = _terms_of(column for columns in sums for column in columns)
    if len(aliases) == 1:
        name, equals = aliases[0]
        return name, equals if len(sums[0]) <= _MOST_IN_AN_EQUATION else f"a combination of {terms}"
    name, empty = f"{term} ({len(aliases):,} columns)", sums.count([])
    if empty == len(aliases):
        return name, "0 in every row"
    return name, f"combinations of {terms}" + (f"; {empty:,} of them 0 in every row" if empty else "")


def _rows_by_term(columns: Columns, rows: Iterable[int]) -> dict[tuple[str | None, str], list[int]]:
    """These rows, for each level of --by and each term."""
    groups: dict[tuple[str | None, str], list[int]] = {}
    for row in rows:
        if (name := columns["term"][row]) is not None:  # a level that could not be fitted has a row of nulls
            level = columns["by"][row] if "by" in columns else None
            groups.setdefault((level, _term_of(name)), []).append(row)
    return groups


def _without(columns: Columns, rows: set[int]) -> Columns:
    return {field: [value for row, value in enumerate(values) if row not in rows] for field, values in columns.items()}


def aliases_by_term(columns: Columns) -> Columns:
    """The table aliases, with one row for each term."""
    names, sums = list(columns["term"]), list(columns["equals"])
    merged: set[int] = set()
    for (_, term), rows in _rows_by_term(columns, range(len(names))).items():
        names[rows[0]], sums[rows[0]] = _summed_up(term, [(names[row], sums[row]) for row in rows])
        merged.update(rows[1:])
    return _without(columns | {"term": names, "equals": sums}, merged)


def coefficients_by_term(columns: Columns) -> Columns:
    """The table coefficients, in which a term's many empty rows, or its many estimands, are one."""
    names, levels = list(columns["term"]), columns.get("by") or [None] * len(columns["term"])
    references: dict[str | None, set[str]] = {level: set() for level in levels}
    zeros = [row for row, estimand in enumerate(columns["estimand"]) if estimand == OF_A_REFERENCE]
    for row in zeros:
        references[levels[row]].add(names[row])
    estimands = [
        _short_estimand(estimand) if is_confounded(estimand, references[level]) else None
        for estimand, level in zip(columns["estimand"], levels)
    ]
    mixed = (row for row, estimand in enumerate(estimands) if estimand)
    for (_, term), rows in _rows_by_term(columns, mixed).items():
        if len(rows) > _MOST_ROWS_OF_A_TERM:
            others = _terms_of(column for row in rows for column in columns_in(columns["estimand"][row])[1:])
            for row in rows:
                estimands[row] = None
            tails = {columns["estimand"][row].removeprefix(names[row]) for row in rows}
            [tail, *_] = tails
            is_difference = len(tails) == 1 and len(columns_in("a" + tail)) == 2
            what = f"itself{tail}" if is_difference else f"itself, mixed with {others}"
            estimands[rows[0]] = f"{what}; so do {len(rows) - 1:,} more columns of {term}"
    for row in zeros:
        estimands[row] = "0: the reference"
    empty = (row for row, estimate in enumerate(columns["estimate"]) if estimate is None and not estimands[row])
    merged: set[int] = set()
    for (_, term), rows in [*_rows_by_term(columns, empty).items(), *_rows_by_term(columns, zeros).items()]:
        if len(rows) > _MOST_ROWS_OF_A_TERM:
            names[rows[0]] = f"{term} ({len(rows):,} columns)"
            merged.update(rows[1:])
    return _without(columns | {"term": names, "estimand": estimands}, merged)
