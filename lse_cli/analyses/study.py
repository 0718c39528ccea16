"""One sample under one command: its fit, its notes, and any of its tables by name."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from lse_cli.analyses import anova, coefficients, comparisons, moments, oneway, questions, summary, twoway
from lse_cli.analyses.blue import conditions, rivals, theorem
from lse_cli.model.cells import OneWay
from lse_cli.model.fitted import Fitted
from lse_cli.model.general import Model
from lse_cli.model.sample import Sample
from lse_cli.report import Note, Table

_Makers = dict[str, Callable[[Any], Table]]

_OF_ANY_FIT: _Makers = {
    "model": summary.model_table,
    "residual_summary": summary.residual_summary,
    "rank": summary.rank_table,
    "estimates": questions.estimates,
    "tests": questions.tests,
}
_OF_GENERAL_MODEL: _Makers = {
    "coefficients": coefficients.coefficients,
    "aliases": coefficients.aliases,
    "covariance": coefficients.covariance,
    "vif": moments.vif,
    "moments": moments.moments,
    "anova": anova.anova,
}
_OF_ONE_WAY: _Makers = {
    "anova": oneway.anova,
    "groups": oneway.groups,
    "welch": oneway.welch,
    "equal_variance": oneway.equal_variance,
    "comparisons": comparisons.of_groups,
}
_OF_TWO_WAY: _Makers = {
    "cells": twoway.cells,
    "means": twoway.means,
    "simple_effects": twoway.simple_effects,
    "nonadditivity": twoway.nonadditivity,
    "comparisons": comparisons.of_margins,
}
_OF_CONTEST: _Makers = {"rivals": rivals.rivals, "identities": theorem.identities, "simulation": theorem.simulation}
NEED_ROWS_AGAIN = {"residual_summary", "observations", "equal_variance", "conditions", *_OF_CONTEST}


class Study:
    def __init__(self, sample: Sample) -> None:
        self.command = sample.recipe.request.command
        kinds: dict[str, Callable[[Sample], Fitted]] = {"anova1": OneWay, "anova2": twoway.TwoWay}
        self.fit = kinds.get(self.command, Model.of)(sample)
        self.fit.references  # noqa: B018  # a wrong --reference is an error whichever tables are asked for

    @property
    def model(self) -> Model:
        assert isinstance(self.fit, Model)
        return self.fit

    @cached_property
    def contest(self) -> rivals.Contest:
        return rivals.Contest(self.model)

    @cached_property
    def _checked(self) -> tuple[Table, str]:
        return conditions.check(self.model)

    @property
    def verdict(self) -> str:
        return self._checked[1] if self.command == "blue-check" else ""

    @property
    def has_violation(self) -> bool:
        return self.command == "blue-check" and "violated" in self._checked[0].columns()["status"]

    def notes(self) -> list[Note]:
        notes = summary.general_notes(self.fit)
        if isinstance(self.fit, twoway.TwoWay):
            return notes + twoway.layout_notes(self.fit)
        return notes + coefficients.design_notes(self.fit) if isinstance(self.fit, Model) else notes

    def is_worth_showing(self, name: str) -> bool:
        """Whether a table that is shown by default only at times belongs in this report."""
        if name == "aliases":
            return self.model.rank < len(self.model.column_names)
        return name != "nonadditivity" or (isinstance(self.fit, twoway.TwoWay) and self.fit.has_one_per_cell)

    def table(self, name: str) -> Table:
        if name == "conditions":
            return self._checked[0]
        if name in _OF_CONTEST:
            return _OF_CONTEST[name](self.contest)
        own = _OF_ONE_WAY if self.command == "anova1" else _OF_GENERAL_MODEL | _OF_TWO_WAY
        return (_OF_ANY_FIT | own)[name](self.fit)
