"""One sample under one command: its fit, its notes, and any of its tables by name."""

from __future__ import annotations

from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from lse_cli.analyses import coefficients, summary
from lse_cli.model.fitted import Fitted
from lse_cli.model.general import Model
from lse_cli.model.oneway import OneWay
from lse_cli.model.sample import Sample
from lse_cli.model.twoway import TwoWay
from lse_cli.report import Note, Table

if TYPE_CHECKING:
    from lse_cli.analyses.blue.rivals import Contest

# The function that makes each table, by module and name, so that a run imports only what it shows.
_OF_A_FIT = {
    "coefficients": "coefficients.coefficients",
    "aliases": "coefficients.aliases",
    "covariance": "coefficients.covariance",
    "model": "summary.model_table",
    "residual_summary": "summary.residual_summary",
    "rank": "summary.rank_table",
    "vif": "moments.vif",
    "moments": "moments.moments",
    "estimates": "questions.estimates",
    "tests": "questions.tests",
    "anova": "anova.anova",
}
_OF_TWO_WAY = {
    "rank": "twoway.rank",
    "cells": "twoway.cells",
    "means": "twoway.means",
    "simple_effects": "twoway.simple_effects",
    "nonadditivity": "twoway.nonadditivity",
    "comparisons": "comparisons.of_margins",
}
_OF_ONE_WAY = {
    "anova": "oneway.anova",
    "groups": "oneway.groups",
    "welch": "oneway.welch",
    "equal_variance": "oneway.equal_variance",
    "comparisons": "comparisons.of_groups",
}
_OF_A_CONTEST = {
    "rivals": "blue.rivals.rivals",
    "identities": "blue.theorem.identities",
    "simulation": "blue.theorem.simulation",
}
NEED_ROWS_AGAIN = {"residual_summary", "observations", "equal_variance", "conditions", *_OF_A_CONTEST}
SHOWN_AT_TIMES = ("aliases", "nonadditivity")


class Study:
    def __init__(self, sample: Sample) -> None:
        self.command = sample.recipe.request.command
        self.fit: Fitted = (
            OneWay(sample)
            if self.command == "anova1"
            else TwoWay(sample)
            if self.command == "anova2"
            else Model.of(sample)
        )
        self.fit.references  # noqa: B018  # a wrong --reference is an error whichever tables are asked for

    @property
    def model(self) -> Model:
        assert isinstance(self.fit, Model)
        return self.fit

    @cached_property
    def contest(self) -> Contest:
        from lse_cli.analyses.blue.rivals import Contest

        return Contest(self.model)

    @cached_property
    def _checked(self) -> tuple[Table, str]:
        from lse_cli.analyses.blue.conditions import check

        return check(self.model)

    @property
    def verdict(self) -> str:
        return self._checked[1] if self.command == "blue-check" else ""

    @property
    def has_violation(self) -> bool:
        return self.command == "blue-check" and "violated" in self._checked[0].columns()["status"]

    def notes(self) -> list[Note]:
        notes = summary.general_notes(self.fit)
        if isinstance(self.fit, TwoWay):
            from lse_cli.analyses.twoway import layout_notes

            return notes + layout_notes(self.fit)
        return notes + coefficients.design_notes(self.fit) if isinstance(self.fit, Model) else notes

    def is_worth_showing(self, name: str) -> bool:
        """Whether a table belongs in the default report of these data."""
        if name == "aliases":
            return self.model.rank < len(self.model.column_names)
        return name != "nonadditivity" or (isinstance(self.fit, TwoWay) and self.fit.has_one_per_cell)

    def table(self, name: str) -> Table:
        if name == "conditions":
            return self._checked[0]
        makers = _OF_A_FIT | _OF_A_CONTEST | {"anova1": _OF_ONE_WAY, "anova2": _OF_TWO_WAY}.get(self.command, {})
        module, _, function = makers[name].rpartition(".")
        make = getattr(import_module(f"lse_cli.analyses.{module}"), function)
        table: Table = make(self.contest if name in _OF_A_CONTEST else self.fit)
        return table
