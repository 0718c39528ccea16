"""From what click parsed to a request, refusing every combination that has no meaning before a file is opened."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from lse_cli.cli.streams import is_terminal
from lse_cli.errors import UsageError, listing
from lse_cli.formula.parser import parse_arithmetic
from lse_cli.formula.terms import TypedFormula
from lse_cli.reader.options import ReadOptions
from lse_cli.render.formats import format_of_file
from lse_cli.render.values import Getter
from lse_cli.report import PER_ROW
from lse_cli.request import Request

Given = Mapping[str, Any]

_ASKED_BY = {
    "estimates": ("estimate",),
    "tests": ("test", "against"),
    "comparisons": ("compare",),
    "simulation": ("simulate",),
}
_DEFINE_THE_MODEL = (
    "coding",
    "reference",
    "constraint",
    "weights",
    "by",
    *(field.name for field in fields(ReadOptions)),
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def is_given(given: Given, name: str) -> bool:
    value = given.get(name)
    return value is not None and value is not False and value != ()


def require(condition: object, message: str) -> None:
    if not condition:
        raise UsageError(message)


def input_paths(given: Given, example: str) -> list[str]:
    paths = list(given["files"])
    require(paths or not is_terminal(sys.stdin), f"name a file or pipe one in, as in: {example} data.csv")
    require(paths.count("-") < 2, "standard input can be read only once.")
    return paths or ["-"]


def read_options(given: Given) -> ReadOptions:
    require(not given["decimal"] or given["decimal"] != given["thousands"], "--decimal and --thousands must differ.")
    return ReadOptions(
        **{field.name: given[field.name] for field in fields(ReadOptions) if is_given(given, field.name)}
    )


def _formula(command: str, given: Given) -> TypedFormula:
    text, paths = given["formula"], given["files"]
    if "~" not in text or os.path.isfile(text):
        if formula := next((path for path in paths if "~" in path and not os.path.exists(path)), None):
            require(formula != "~", "the formula must be one argument. Put it in quotes, as in 'y ~ x'.")
            raise UsageError(f"the formula comes before the file: lse {command} '{formula}' {text}")
        require(
            os.path.expanduser("~") not in paths,
            "the shell has replaced the ~. Put the formula in quotes, as in 'y ~ x'.",
        )
        require(not os.path.isfile(text), f"the formula is missing: lse {command} 'y ~ x' {text}")
    typed = TypedFormula.parse(text)
    require(typed.left or command == "anova1", "the formula has no response. Name one before the ~, as in 'y ~ x'.")
    return typed


def _standard_errors(command: str, given: Given) -> str:
    has_cluster, has_order = is_given(given, "cluster"), is_given(given, "order")
    se: str = given.get("se") or ("cluster" if has_cluster and command == "fit" else "classical")
    require(has_cluster or se != "cluster", "--se cluster needs --cluster COLUMN.")
    require(has_order or se != "hac", "--se hac needs --order COLUMN, since the order of the rows may mean nothing.")
    require(se == "hac" or not is_given(given, "lags"), "--lags belongs with --se hac.")
    if command == "fit":  # blue-check also tests along them
        require(se == "cluster" or not has_cluster, f"--cluster means --se cluster, so it cannot go with --se {se}.")
        require(se == "hac" or not has_order, "--order belongs with --se hac.")
    return se


def _model_arguments(given: Given) -> tuple[str, ...]:
    words = [os.fsencode(path).decode(errors="replace") for path in given["files"]]
    for name in (name for name in _DEFINE_THE_MODEL if is_given(given, name)):
        for value in given[name] if isinstance(given[name], tuple) else [given[name]]:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return tuple(words)


def request_of(command: str, given: Given) -> Request:
    formula = _formula(command, given)
    coding = "sum" if command == "anova2" else given.get("coding") or "treatment"
    if given["reference"]:
        if "compare" in given:
            require(given["compare"] == "dunnett", f"in {command}, --reference names the control of --compare dunnett.")
        else:
            require(coding == "treatment", f"--coding {coding} has no baseline for --reference to pick.")
    for name in ("by", "cluster", "order"):
        require(given.get(name) != "", f"{flag(name)} needs the name of a column.")
    weights, variance, rival_weights = (
        parse_arithmetic(given[name], flag(name)) if is_given(given, name) else None
        for name in ("weights", "variance", "rival_weights")
    )
    return Request(
        command,
        formula,
        by=given["by"],
        level=given["level"],
        coding=coding,
        references=given["reference"],
        constraints=given.get("constraint", ()),
        weights=weights,
        se=_standard_errors(command, given),
        cluster=given.get("cluster"),
        order=given.get("order"),
        lags=given.get("lags"),
        estimates=given["estimate"],
        tests=given.get("test", ()),
        against=tuple(TypedFormula.parse(text, "--against") for text in given.get("against", ())),
        anova_type=int(given.get("type") or 2),
        compare=given.get("compare"),
        variance=variance,
        rival_weights=rival_weights,
        rival=given.get("rival"),
        simulate=given.get("simulate"),
        seed=given.get("seed") or 0,
        errors=given.get("errors") or "normal",
        arguments=_model_arguments(given),
    )


@dataclass(frozen=True)
class Selection:
    """Which tables to compute, and how to show them."""

    tables: list[str]
    is_default: bool
    format: str
    getters: list[Getter]
    left_out: list[str]  # asked for by an option, but not shown

    @staticmethod
    def of(given: Given, shown: Sequence[str], others: Sequence[str]) -> "Selection":
        """`shown` are the command's default tables, and `others` the rest."""
        asked = [name for name in others if any(is_given(given, option) for option in _ASKED_BY.get(name, ()))]
        asked = ["anova"] * (is_given(given, "type") and "anova" in others) + asked
        chosen = list(dict.fromkeys(given["table"]))
        getters = [Getter.parse(text, chosen or [*shown, *others], asked) for text in given["get"]]
        if getters:
            require(not given["format"], "--get prints bare values, so it cannot go with --format.")
            chosen = list(dict.fromkeys(name for getter in getters for name in getter.tables))
        for name in chosen:
            needed = [flag(option) for option in _ASKED_BY.get(name, ()) if option in given]
            require(name in asked or not needed, f"the table {name} comes from {' or '.join(needed)}.")
        tables = chosen or [*shown, *asked]
        by_ending = format_of_file(given["output"])
        format = given["format"] or by_ending or ("csv" if len(tables) == 1 and tables[0] in PER_ROW else "table")
        if format in ("csv", "tsv") and not getters:
            require(
                len(chosen) < 2, f"{format} holds one table, not {listing(chosen)}. Use -f json, or one -t at a time."
            )
            tables = tables[:1]
        return Selection(tables, not chosen, format, getters, [name for name in asked if name not in tables])
