"""A table as people read it: headings in words, rounded numbers, and no column that says nothing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from lse_cli.render.escape import one_line
from lse_cli.render.exact_text import sizeable_chunks
from lse_cli.report import FIELDS, KEYS, PER_ROW, Table, Value, values_of

DEFAULT_DIGITS = 4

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
_HEADINGS = {
    "std_error": "Std. error",
    "p_value": "p",
    "f_p_value": "p",
    "estimand": "Really estimates",
    "n": "n",
    "n_dropped": "Left out",
    "df": "df",
    "df_model": "Model df",
    "df_residual": "Residual df",
    "rss": "RSS",
    "sigma": "σ",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "f_statistic": "F",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "vif": "VIF",
    "r": "r",
    "sd": "SD",
    "sum_sq": "Sum sq.",
    "mean_sq": "Mean sq.",
    "partial_eta_squared": "Part. η²",
    "partial_omega_squared": "Part. ω²",
    "std_residual": "Standardized",
    "student_residual": "Studentized",
    "cooks_distance": "Cook's D",
    "pred_low": "Pred. low",
    "pred_high": "Pred. high",
    "theory_variance": "In theory",
}
_LOCATIONS = {"estimate", "mean", "conf_low", "conf_high", "fitted", "pred_low", "pred_high", "true_value"}
_THREE_DIGITS = {"p_value", "f_p_value", "partial_eta_squared", "partial_omega_squared", "error"}
MODEL_LINES = (
    ("r_squared", "adj_r_squared", "sigma", "rss"),
    ("f_statistic", "f_p_value", "df_model", "df_residual"),
    ("log_likelihood", "aic", "bic"),
)


@dataclass(frozen=True)
class Style:
    digits: int | None = None
    level: float = 0.95
    by: str | None = None


@dataclass
class SheetColumn:
    field: str
    heading: str
    cells: list[str]
    is_numeric: bool


def title(table: Table) -> str:
    text = _TITLES.get(table.name, table.name.replace("_", " ").capitalize())
    return one_line(f"{text} ({table.caption})" if table.caption else text)


def rounded(value: float, digits: int, scale: float | None = None) -> str:
    """Whole digits are never dropped. With a `scale`, such as a standard error, its first two digits show too."""
    if not value:
        return "0"
    exponent = math.floor(math.log10(abs(value)))
    if scale:
        digits = min(17, max(digits, exponent - math.floor(math.log10(scale)) + 2))
    scientific = f"{value:.{digits - 1}e}"
    mantissa, _, power = scientific.partition("e")
    if -4 < int(power) < max(9, digits):
        return f"{value:.{max(0, digits - 1 - int(power))}f}"
    return f"{mantissa}e{int(power)}"


def _heading(table: Table, field: str, style: Style) -> str:
    if field not in (*FIELDS[table.name], "by"):
        return one_line(field)
    if field == "by" and style.by:
        return one_line(style.by)
    if field == "statistic":
        return "Statistic" if table.name == "conditions" else "t" if "std_error" in table.fields else "F"
    if field in ("conf_low", "conf_high"):
        return f"{style.level * 100:.10g}% {field[5:]}"
    return _HEADINGS.get(field, field.replace("_", " ").capitalize())


def _cells(field: str, values: Sequence[Value], scales: Sequence[Value] | None, style: Style) -> list[str]:
    digits = style.digits or (3 if field in _THREE_DIGITS else DEFAULT_DIGITS)
    is_scaled = scales is not None and field in _LOCATIONS and not style.digits

    def cell(row: int, value: Value) -> str:
        if isinstance(value, float):
            if not value and field.endswith("p_value"):
                return "<1e-300"
            scale = scales[row] if scales and is_scaled else None
            return rounded(value, digits, scale if isinstance(scale, float) else None)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "" if value is None else one_line(str(value))

    return [cell(row, value) for row, value in enumerate(values)]


def sheets(table: Table, style: Style) -> Iterator[list[SheetColumn]]:
    """The whole table at once; or, if it has a row for each input row or each pair of terms, a part at a time."""
    is_long = table.name in (*PER_ROW, "covariance")
    parts = (
        ([values_of(column) for column in chunk] for chunk in sizeable_chunks(table))
        if is_long
        else [table.columns().values()]
    )
    for part in parts:
        columns = dict(zip(table.fields, part))
        scales = next((columns[field] for field in ("std_error", "sd") if field in FIELDS[table.name]), None)
        order = ["by", "n", "n_dropped", *chain(*MODEL_LINES)] if table.name == "model" else table.fields
        yield [
            SheetColumn(
                field,
                _heading(table, field, style),
                _cells(field, columns[field], scales, style),
                not any(isinstance(value, str | bool) for value in columns[field]),
            )
            for field in order
            if field in columns and (is_long or _says_something(table, field, columns[field]))
        ]


def _says_something(table: Table, field: str, values: Sequence[Value]) -> bool:
    if field == "n_dropped":
        return any(values)
    return field in KEYS[table.name] or any(value is not None for value in values)


def is_one_record(table: Table) -> bool:
    return not KEYS[table.name] and table.fields[0] != "by"


def upright(table: Table, style: Style) -> Iterator[list[SheetColumn]]:
    """For a page: a wide single record becomes a column of names and one of values."""
    for sheet in sheets(table, style):
        if is_one_record(table) and len(sheet) > 6:
            names, values = [column.heading for column in sheet], [column.cells[0] for column in sheet]
            yield [SheetColumn("statistic", "Statistic", names, False), SheetColumn("value", "Value", values, True)]
        else:
            yield sheet
