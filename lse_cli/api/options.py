"""A command's options, each checked by itself."""

from __future__ import annotations

import csv
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from lse_cli.api.keywords import ReadKeywords
from lse_cli.data.options import ReadOptions
from lse_cli.errors import UsageError, listing, suggestion

CHOICES = {
    "coding": ("treatment", "sum", "none"),
    "se": ("classical", "hc0", "hc1", "hc2", "hc3", "cluster", "hac"),
    "compare": ("tukey", "games-howell", "holm", "dunnett"),
    "errors": ("normal", "skewed", "heavy"),
}
_RANGES = {
    "type": (1, 3),
    "digits": (1, 17),
    "threads": (1, 256),
    "lags": (0, 10**9),
    "simulate": (2, 10**9),
    "seed": (0, 2**128),
}
_ROBUST = "Use --se hc1 for what Stata calls robust, or --se hc3 for the default of R's sandwich."
_HABITS = {
    "robust": _ROBUST,
    "hetero": _ROBUST,
    "white": "Use --se hc0 for White's errors, or hc3 in small samples.",
    "iid": "Use --se classical.",
    "newey-west": "Use --se hac --order COLUMN.",
    "bonferroni": "Use --compare holm, which gives Bonferroni's intervals and is never less powerful.",
}
_KEYWORD_HABITS = {
    **dict.fromkeys(("robust", "vcov", "cov_type"), "Use se='hc1' for what Stata calls robust, or se='hc3'."),
    **dict.fromkeys(("subset", "query"), "Choose rows with where, as in where='age >= 18'."),
    **dict.fromkeys(("format", "output"), "Write the result's text('latex'), or one of its DataFrames."),
    "get": "Take the value from a table of the result, as in result['model'].",
    "alpha": "Give the confidence level, as in level=0.9.",
}
_LEAST_LEVEL = 1e-6
TOO_DEEP = "the formula is nested too deeply."


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def name_and_list(option: str, text: str, example: str) -> tuple[str, tuple[str, ...]]:
    name, _, listed = text.partition("=")
    items = tuple(item.strip() for item in next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True), []))
    require(name.strip() and items and all(items), f"{option} takes a name and a list, as in {option} {example}.")
    return name.strip(" `"), items


def require(condition: object, message: str) -> None:
    if not condition:
        raise UsageError(message)


@dataclass(frozen=True)
class Options:
    """None, False and () mean that an option was not given."""

    reading: ReadOptions
    tables: tuple[str, ...] | None = None
    level: float = 0.95
    digits: int | None = None
    threads: int | None = None
    scheduler: str | None = None
    plot: str | bool = False
    save: str | bool = False

    where: tuple[str, ...] = ()
    by: str | None = None
    stack: str | None = None
    levels: tuple[str, ...] = ()

    coding: str | None = None
    reference: tuple[str, ...] = ()
    constraint: tuple[str, ...] = ()
    weights: str | None = None
    se: str | None = None
    cluster: tuple[str, ...] = ()
    order: str | None = None
    lags: int | None = None

    estimate: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    against: tuple[str, ...] = ()
    type: int | None = None
    means: tuple[str, ...] = ()
    at: tuple[str, ...] = ()
    compare: str | None = None
    back_transform: bool = False

    variance: str | None = None
    rival_weights: str | None = None
    rival: str | None = None
    simulate: int | None = None
    seed: int | None = None
    errors: str | None = None

    @staticmethod
    def of(keywords: Mapping[str, Any], allowed: Collection[str]) -> Options:
        for name in keywords:
            if name not in allowed:
                advice = _KEYWORD_HABITS.get(name) or suggestion(name, sorted(allowed), "options", len(allowed))
                raise UsageError(f"there is no option '{name}' here. {advice}")
        reading = {name: value for name, value in keywords.items() if name in ReadKeywords.__annotations__}
        own = {name: value for name, value in keywords.items() if name not in reading and value is not None}
        return Options(ReadOptions.of(**reading), **{name: _checked(name, value) for name, value in own.items()})

    def is_given(self, name: str) -> bool:
        value = getattr(self, name)
        return value is not None and value is not False and value != ()


_REPEATABLE = {"tables", *(field.name for field in fields(Options) if field.default == ())}
_FLAGS = {field.name for field in fields(Options) if field.default is False}


def _checked(name: str, value: Any) -> Any:
    if name in _REPEATABLE:
        return tuple(_text(name, each) for each in (value if isinstance(value, list | tuple) else [value]))
    if name in _RANGES:
        low, high = _RANGES[name]
        is_whole = isinstance(value, Integral) or (isinstance(value, str) and value.isdecimal() and len(value) < 40)
        is_whole = is_whole and not isinstance(value, bool)
        limits = f"from {low} to {high:,}" if high < 1000 or (is_whole and int(value) > high) else f"of {low} or more"
        require(is_whole and low <= int(value) <= high, f"{flag(name)} takes a whole number {limits}, not {value}.")
        return int(value)
    if name == "level":
        is_valid = isinstance(value, Real) and _LEAST_LEVEL <= float(value) < 1  # also refuses nan
        require(is_valid, "--level must lie between 0 and 1, as in 0.95.")
        return float(value)
    if name in _FLAGS and isinstance(value, bool):
        return value
    require(name != "back_transform", "back_transform is True or False.")
    text = _text(name, value)
    if name in ("save", "plot"):  # the command line writes its own files, and passes only True or False
        require(text != "-" and "\0" not in text, f"{name} takes a path, or True to keep it in the result.")
    if name in CHOICES and (text := text.lower()) not in CHOICES[name]:
        advice = _HABITS.get(text) or f"The choices are {listing(CHOICES[name])}."
        raise UsageError(f"there is no {flag(name)} {text}. {advice}")
    return text


def _text(name: str, value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    example = ' (such as "g=b")' if isinstance(value, Mapping) else ""
    require(
        isinstance(text, str),
        f"{flag(name)} takes text, as on the command line{example}, and not {type(value).__name__}.",
    )
    require(
        text.strip(),
        f"{flag(name)} needs {'the name of a column' if name in ('by', 'cluster', 'order') else 'a value'}.",
    )
    return str(text)
