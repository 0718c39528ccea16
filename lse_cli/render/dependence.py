"""Dependent columns summed up by term: a factor of 500 levels is one line to read, and not 500."""

import re
from collections.abc import Iterable
from typing import Any

from lse_cli.errors import listing

_MOST_IN_AN_EQUATION = 5
_LEVEL = re.compile(r"(?<=\S)\[.*?\](?=:|$)")  # in `g[b]:x`, but not in the name `mass [kg]`
# One part of a sum such as `2.5*g[b] - log(x + 1)`. A space ends the name only outside backticks, and before a sign.
_PART = re.compile(r"(?:^-?| [+-] )(?:[\d.]+(?:e[+-]?\d+)?\*)?((?:`[^`]*`|\[[^]]*\]|\([^()]*\)|(?! [+-] ).)+)")


def _term_of(column: str) -> str:
    return _LEVEL.sub("", column)


def _columns_in(sum_text: str) -> list[str]:
    return [] if sum_text == "0" else [name.replace("`", "") for name in _PART.findall(sum_text)]


def _terms_of(columns: Iterable[str]) -> str:
    return listing(dict.fromkeys(map(_term_of, columns)))


def short_estimand(estimand: str | None) -> str | None:
    """A coefficient that takes on the share of many dependent columns names only their terms."""
    columns = _columns_in(estimand or "0")
    if len(columns) <= _MOST_IN_AN_EQUATION:
        return estimand
    return f"itself, mixed with {len(columns) - 1:,} columns of {_terms_of(columns[1:])}"


def _summed_up(term: str, aliases: list[tuple[str, str]]) -> tuple[str, str]:
    """One row for all the dependent columns of a term, each of which comes with the sum that it equals."""
    sums = [_columns_in(equals) for _, equals in aliases]
    terms = _terms_of(column for columns in sums for column in columns)
    if len(aliases) == 1:
        name, equals = aliases[0]
        return name, equals if len(sums[0]) <= _MOST_IN_AN_EQUATION else f"a combination of {terms}"
    name, empty = f"{term} ({len(aliases):,} columns)", sums.count([])
    if empty == len(aliases):
        return name, "0 in every row"
    return name, f"combinations of {terms}" + (f"; {empty:,} of them 0 in every row" if empty else "")


def aliases_by_term(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """The table aliases, with a row for each term, or for each term in each level of --by."""
    levels = columns.get("by", [None] * len(columns["term"]))
    groups: dict[tuple[str | None, str], list[tuple[str, str]]] = {}
    for level, name, equals in zip(levels, columns["term"], columns["equals"]):
        if name is not None:  # a level that could not be fitted has a row of nulls
            groups.setdefault((level, _term_of(name)), []).append((name, equals))
    rows = [_summed_up(term, aliases) for (_, term), aliases in groups.items()]
    summed: dict[str, list[Any]] = {
        "by": [level for level, _ in groups],
        "term": [name for name, _ in rows],
        "equals": [equals for _, equals in rows],
    }
    return {field: values for field, values in summed.items() if field in columns}
