"""Results as plain data. A table has the same fields whatever the data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from lse_cli.arrays import Floats

Value: TypeAlias = str | int | float | bool | None
Column: TypeAlias = "Sequence[Value] | Floats"  # in an array, NaN stands for an undefined value

_INFERENCE = "estimate std_error statistic p_value conf_low conf_high"
_F_TEST = "df df_residual statistic p_value"
_TEST_OF_SPREAD = "statistic df df_residual p_value"

# The fields that name a row, and those that hold its results.
_SCHEMAS = {
    "coefficients": ("term", f"{_INFERENCE} estimand"),
    "model": (
        "",
        "n n_dropped df_model df_residual rss sigma r_squared adj_r_squared f_statistic f_p_value "
        "log_likelihood aic bic",
    ),
    "residual_summary": ("", "min q1 median q3 max"),
    "rank": ("", "columns rank condition_number"),
    "aliases": ("term", "equals"),
    "vif": ("term", "df vif"),
    "covariance": ("term other", "covariance correlation"),
    "moments": ("term", "mean sxx sxy syy r"),
    "anova": ("term", "df sum_sq mean_sq statistic p_value partial_eta_squared partial_omega_squared"),
    "estimates": ("expression", _INFERENCE),
    "tests": ("hypothesis", _F_TEST),
    "observations": ("row", "fitted residual leverage std_residual student_residual cooks_distance"),
    "predictions": ("row", "fitted std_error conf_low conf_high pred_low pred_high status"),
    "groups": ("level", "n mean sd std_error conf_low conf_high"),
    "welch": ("", _TEST_OF_SPREAD),
    "equal_variance": ("", _TEST_OF_SPREAD),
    "comparisons": ("factor level other", _INFERENCE),
    "cells": ("level_a level_b", "n mean sd"),
    "means": ("factor level", "estimate std_error conf_low conf_high"),
    "simple_effects": ("factor at", "df sum_sq statistic p_value"),
    "nonadditivity": ("", _TEST_OF_SPREAD),
    "conditions": ("condition", "status test statistic p_value effect advice"),
    "rivals": ("rival term", "unbiased variance_ratio"),
    "identities": ("identity", "error"),
    "simulation": ("estimator term", "true_value mean variance theory_variance"),
}
KEYS = {name: tuple(keys.split()) for name, (keys, _) in _SCHEMAS.items()}
FIELDS = {name: (*KEYS[name], *results.split()) for name, (_, results) in _SCHEMAS.items()}
PER_ROW = ("observations", "predictions")


@dataclass(frozen=True)
class Note:
    code: str
    message: str


@dataclass(frozen=True)
class Schema:
    """What a table is, whatever the data."""

    name: str
    title: str
    fields: tuple[str, ...]  # in the order of the output
    keys: tuple[str, ...] = ()  # the fields that name a row. Without any, the table is one record
    headings: Mapping[str, str] = field(default_factory=dict)  # for people, where the usual one will not do
    is_per_row: bool = False  # it has a row for each row of the input, whose columns come first
    is_long: bool = False  # it may be too long to hold as text, as every per-row table is


_TITLES = {
    "residual_summary": "Residuals",
    "aliases": "Dependent columns",
    "vif": "Variance inflation",
    "anova": "Analysis of variance",
    "welch": "Welch's test",
    "equal_variance": "Test of equal variance",
    "means": "Marginal means",
    "nonadditivity": "Test of nonadditivity",
}
SCHEMAS = {
    name: Schema(
        name,
        _TITLES.get(name, name.replace("_", " ").capitalize()),
        FIELDS[name],
        KEYS[name],
        is_per_row=name in PER_ROW,
        is_long=name in (*PER_ROW, "covariance"),
    )
    for name in FIELDS
}


@dataclass
class Table:
    name: str
    fields: Sequence[str]  # those of the schema, after `by` and the input's own columns if it has them
    chunks: Callable[[], Iterable[Sequence[Column]]]  # each a column for every field; only per-row tables have several
    notes: list[Note] = field(default_factory=list)
    caption: str = ""  # for people: how these figures were made

    @property
    def schema(self) -> Schema:
        return SCHEMAS[self.name]

    @staticmethod
    def of_columns(name: str, columns: Sequence[Column], notes: Iterable[Note] = (), caption: str = "") -> Table:
        return Table(name, FIELDS[name], lambda: [columns], list(notes), caption)

    @staticmethod
    def of_rows(name: str, rows: Iterable[Sequence[Value]], notes: Iterable[Note] = (), caption: str = "") -> Table:
        return Table.of_columns(name, list(zip(*rows)) or [()] * len(FIELDS[name]), notes, caption)

    def columns(self) -> dict[str, list[Any]]:
        """The whole table in memory."""
        columns: dict[str, list[Any]] = {name: [] for name in self.fields}
        for chunk in self.chunks():
            for whole, column in zip(columns.values(), chunk):
                whole += values_of(column)
        return columns


def values_of(column: Column) -> Sequence[Value]:
    return column if isinstance(column, Sequence) else [None if value != value else value for value in column.tolist()]


@dataclass
class Report:
    command: str
    formula: str
    tables: list[Table]
    notes: list[Note]
    rows: int | None = None  # that entered the fit
    verdict: str = ""
    has_violation: bool = False
    preamble: list[str] = field(default_factory=list)  # for people: a line or two on how the formula was taken
    settings: dict[str, Any] = field(default_factory=dict)  # for programs: the options behind the figures
