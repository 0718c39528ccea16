"""The keywords of each function. They are the options of its command, with _ for -."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Texts: TypeAlias = str | Sequence[str]  # for a repeatable option


class ReadKeywords(TypedDict, total=False):
    sep: str
    decimal: str
    thousands: str
    na: Texts
    labels: str
    date_format: Texts
    first_year: int
    quotes: str
    fill: bool
    sheet: str
    encoding: str
    skip: int
    skip_footer: int
    no_header: bool


class _Common(ReadKeywords, total=False):
    tables: Texts
    level: float
    digits: int
    threads: int


class PredictKeywords(_Common, total=False):
    back_transform: bool


class _Analysis(_Common, total=False):
    where: Texts
    by: str
    stack: str
    levels: Texts
    reference: Texts
    estimate: Texts
    plot: Path | bool  # True keeps the figure in the result, and writes no file


class _General(_Analysis, total=False):
    coding: str
    constraint: Texts
    weights: str
    se: str
    cluster: Texts
    order: str
    lags: int


class OneWayKeywords(_Analysis, total=False):
    test: Texts
    compare: str
    scheduler: str


class TwoWayKeywords(OneWayKeywords, total=False):
    type: int
    means: Texts
    at: Texts
    back_transform: bool


class FitKeywords(_General, TwoWayKeywords, total=False):
    against: Texts
    save: Path | bool  # True keeps the model in the result, and writes no file


class BlueKeywords(_General, total=False):
    variance: str
    rival_weights: str
    rival: Path
    simulate: int
    seed: int
    errors: str
