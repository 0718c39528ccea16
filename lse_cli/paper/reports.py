"""Read what a table for a paper needs from the JSON reports of `fit`, of any release."""

import json
import math
import sys
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

from lse_cli.errors import InputError, shorten
from lse_cli.formula.estimands import OF_A_REFERENCE, is_confounded
from lse_cli.paper.formula_text import absorbed_in, response_of

_HEAD_BYTES = 4096
_BEFORE_JSON = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # white space, and the byte order marks that Windows' shells add
_HOW_TO_WRITE_ONE = "Write a report with: lse fit FORMULA FILE -o report.json"

Row: TypeAlias = dict[str, Any]
T = TypeVar("T")


class Coefficient(NamedTuple):
    estimate: float | None
    std_error: float | None
    p_value: float | None
    is_confounded: bool  # it also holds the effects of columns that have no estimate
    is_reference: bool


class Settings(NamedTuple):
    se: str | None  # None in a report that records no settings
    cluster: list[str]
    lags: int | None
    has_tied_times: bool
    weights: str | None
    where: list[str]
    by: str | None


@dataclass(frozen=True)
class Fit:
    """One column of the table: a report, or one level of its --by."""

    source: str
    response: str
    level: str | None
    coefficients: dict[str, Coefficient]
    absorbed: list[str]
    clusters: dict[str, int | None]  # how many each factor has
    n: int | None
    r_squared: float | None
    within_r_squared: float | None
    settings: Settings


class _DamageError(Exception):
    """Its argument is the field that does not hold what it should."""


def read_fits(path: str) -> list[Fit]:
    """`-` is standard input."""
    name = "standard input" if path == "-" else path
    content = _read_json(path, name)
    if content.get("format") == "lse-model":
        raise InputError(f"{name} is a saved model, which is for lse predict.", _HOW_TO_WRITE_ONE)
    command, tables = content.get("command"), content.get("tables")
    if not (isinstance(command, str) and isinstance(tables, dict)):
        raise _not_a_report(name)
    if command != "fit":
        raise InputError(f"{name} is a report of lse {shorten(command)}, and not of lse fit.", _HOW_TO_WRITE_ONE)
    if "coefficients" not in tables:
        raise InputError(f"{name} lacks its coefficients. Write it again without -t, or add -t coefficients.")
    try:
        return _fits(name, content)
    except _DamageError as error:
        raise InputError(f"{name} is damaged, in its '{error}'. Write it again with lse fit.") from None


def _not_a_report(name: str) -> InputError:
    return InputError(f"{name} is not a JSON report of lse fit.", _HOW_TO_WRITE_ONE)


def _read_json(path: str, name: str) -> Row:
    try:
        if path == "-" and sys.stdin is None:
            raise OSError(0, "it is closed")
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            content: Row = json.loads(_whole_if_an_object(file, name))
            return content
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is cut short, or is not JSON.", _HOW_TO_WRITE_ONE) from None


def _whole_if_an_object(file: IO[bytes], name: str) -> bytes:
    """A data file given by mistake may be huge, so look at the head first."""
    head = file.read(_HEAD_BYTES) or b""
    if not head.lstrip(_BEFORE_JSON).startswith(b"{"):
        raise _not_a_report(name)
    return head + (file.read() or b"")


def _value(row: Row, field: str, kind: type[T]) -> T | None:
    value = row.get(field)
    if value is not None and type(value) is not kind:
        raise _DamageError(field)
    return value


def _required(row: Row, field: str, kind: type[T]) -> T:
    value = _value(row, field, kind)
    if value is None:
        raise _DamageError(field)
    return value


def _list(row: Row, field: str, kind: type[T]) -> list[T]:
    items = _value(row, field, list) or []
    if any(type(item) is not kind for item in items):
        raise _DamageError(field)
    return items


def _number(row: Row, field: str) -> float | None:
    """jq and its like write 2.0 as 2."""
    value = row.get(field)
    if value is None:
        return None
    if type(value) not in (int, float) or abs(value) > sys.float_info.max or math.isnan(value):
        raise _DamageError(field)
    return float(value)


def _by_level(tables: Row, name: str) -> dict[str | None, list[Row]]:
    """A table's rows for each level of --by, which is None without it."""
    levels: dict[str | None, list[Row]] = {}
    for row in _list(tables, name, dict):
        levels.setdefault(_value(row, "by", str), []).append(row)
    return levels


def _settings(content: Row, level: str | None) -> Settings:
    settings = _value(content, "settings", dict) or {}
    is_noted = any(note.get("code") == "tied_times" for note in _list(content, "notes", dict))
    return Settings(
        se=_value(settings, "se", str),
        cluster=_list(settings, "cluster", str),
        lags=_value(settings, "lags", int),
        has_tied_times=is_noted if level is None else level in _list(settings, "tied_times", str),
        weights=_value(settings, "weights", str),
        where=_list(settings, "where", str),
        by=_value(settings, "by", str),
    )


def _coefficients(rows: list[Row]) -> dict[str, Coefficient]:
    coefficients = {}
    references = {_required(row, "term", str) for row in rows if row.get("estimand") == OF_A_REFERENCE}
    for row in rows:
        term = _required(row, "term", str)
        if term in coefficients:
            raise _DamageError("term")
        figures = _number(row, "estimate"), _number(row, "std_error"), _number(row, "p_value")
        coefficients[term] = Coefficient(
            *figures, is_confounded(_value(row, "estimand", str), references), term in references
        )
    return coefficients


def _fits(name: str, content: Row) -> list[Fit]:
    formula = _required(content, "formula", str)
    coefficients, models, absorbed, clusters = (
        _by_level(content["tables"], table) for table in ("coefficients", "model", "absorbed", "clusters")
    )
    # A level that could not be fitted has null keys, and -t can leave the table out. The formula still tells.
    factors = [factor for rows in absorbed.values() for row in rows if (factor := _value(row, "factor", str))]
    factors = list(dict.fromkeys(factors or absorbed_in(formula)))
    fits = []
    for level in coefficients | models or [None]:
        model, settings = models.get(level, [{}])[0], _settings(content, level)
        counts = {_value(row, "factor", str): _value(row, "levels", int) for row in clusters.get(level, [])}
        fit = Fit(
            source=name,
            response=response_of(formula),
            level=level,
            coefficients=_coefficients(coefficients.get(level, [])),
            absorbed=factors,
            clusters={
                factor: counts.get(factor) or counts.get(factor.replace("^", ":")) for factor in settings.cluster
            },
            n=_value(model, "n", int),
            r_squared=_number(model, "r_squared"),
            within_r_squared=_number(model, "within_r_squared"),
            settings=settings,
        )
        fits.append(fit)
    return fits
