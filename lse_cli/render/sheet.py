"""A table as people read it, in any format: words for codes, rounded numbers, and no column that says nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, TypeAlias

from lse_cli.render.dependence import aliases_by_term, coefficients_by_term
from lse_cli.render.escape import one_line
from lse_cli.render.exact_text import sizeable_chunks
from lse_cli.render.numbers import common_decimals, rounded
from lse_cli.render.words import CODED_FIELDS, HEADINGS, in_words
from lse_cli.report import Table, Value, values_of

DEFAULT_DIGITS = 4
MANY_ROWS = 1000  # past these, a table is for searching rather than reading, and speed counts for more than looks

# The fit, the test of the whole model, and what compares models.
MODEL_GROUPS = (
    ("r_squared", "adj_r_squared", "within_r_squared", "sigma"),
    ("f_statistic", "f_p_value", "df_model", "df_residual"),
    ("rss", "log_likelihood", "aic", "bic"),
)
# Keys that hold for a run of rows, the outermost first. Each is shown once, at the head of its run.
GROUPING_KEYS = ("stratum", "factor", "at", "rival", "estimator")

_LOCATIONS = {"estimate", "mean", "conf_low", "conf_high", "fitted", "pred_low", "pred_high", "true_value"}
_THREE_DIGITS = {"partial_eta_squared", "partial_omega_squared", "epsilon", "error"}
_EMPHASIS_OF_STATUS = {
    "holds": "good",
    "minor": "doubtful",
    "allowed_for": "doubtful",
    "extrapolated": "doubtful",
    "violated": "bad",
}
_WIDEST_RECORD_ON_A_PAGE = 6

Columns: TypeAlias = Mapping[str, Sequence[Value]]


class Style(NamedTuple):
    digits: int | None = None
    level: float = 0.95
    by: str | None = None


@dataclass(frozen=True)
class SheetColumn:
    field: str  # empty for a column that is no field of the table, such as one of the input's
    heading: str
    cells: list[str]
    is_numeric: bool = False
    is_key: bool = False
    emphases: Sequence[str] = ()  # none, or for each cell: "significant", "good", "doubtful", "bad" or ""
    is_rigid: bool = False  # it is laid out already, so its heading and cells must not be broken


Sheet: TypeAlias = list[SheetColumn]


def title(table: Table) -> str:
    return one_line(f"{table.schema.title} ({table.caption})" if table.caption else table.schema.title)


def is_one_record(table: Table) -> bool:
    return not table.schema.keys and "by" not in table.fields


def in_place_of(table: Table) -> str:
    """What to say of a table that has nothing to show. Under "Lack of fit", "none" would read as a finding."""
    return "undefined" if is_one_record(table) else "none"


def sheets(table: Table, style: Style) -> Iterator[Sheet]:
    """The whole table at once; or, if it may be too long to hold as text, a part at a time."""
    if table.schema.is_long:
        for chunk in sizeable_chunks(table):
            columns = dict(zip(table.fields, map(values_of, chunk)))
            yield _sheet(table, _in_order(table), columns, style)
        return
    whole = table.columns()
    if table.name == "aliases":
        whole = aliases_by_term(whole)
    elif table.name == "coefficients":
        whole = coefficients_by_term(whole)
    fields = [field for field in _in_order(table) if _says_something(table, field, whole[field])]
    if fields:
        yield _sheet(table, fields, whole, style)


def upright(table: Table, style: Style) -> Iterator[Sheet]:
    """For a page: a wide single record becomes a column of names and one of values."""
    for sheet in sheets(table, style):
        if is_one_record(table) and len(sheet) > _WIDEST_RECORD_ON_A_PAGE:
            yield names_and_values(sheet)
        else:
            yield sheet


def names_and_values(record: Sheet) -> Sheet:
    names = [column.heading for column in record]
    values = [column.cells[0] for column in record]
    emphases = [column.emphases[0] if column.emphases else "" for column in record]
    return [SheetColumn("", "Statistic", names), SheetColumn("", "Value", values, is_numeric=True, emphases=emphases)]


def _in_order(table: Table) -> list[str]:
    """What names a row comes first."""
    if table.schema.is_per_row:
        return list(table.fields)
    keys = table.schema.keys
    first = ["by", *(key for key in GROUPING_KEYS if key in keys), *keys]
    if table.name == "model":
        first += ["n", "n_dropped", *chain(*MODEL_GROUPS)]
    return [field for field in dict.fromkeys([*first, *table.fields]) if field in table.fields]


def _says_something(table: Table, field: str, values: Sequence[Value]) -> bool:
    if field == "n_dropped":
        return any(values)
    if (table.name, field) == ("cells", "n"):
        return len(set(values)) > 1
    return any(value is not None for value in values)


def _sheet(table: Table, fields: list[str], columns: Columns, style: Style) -> Sheet:
    sheet = [_column(table, field, columns, style) for field in fields]
    if len(sheet[0].cells) > MANY_ROWS:
        return sheet
    return _without_repeats(sheet if style.digits else _with_even_decimals(sheet, columns))


def _without_repeats(sheet: Sheet) -> Sheet:
    """Blank a grouping key where it, and every key before it, is as in the row above."""
    keys = [column for column in sheet if column.is_key]
    shown = list(sheet)
    for index, column in enumerate(keys[:-1]):
        if column.field in GROUPING_KEYS:
            runs = list(zip(*(key.cells for key in keys[: index + 1])))
            cells = ["" if run == above else run[-1] for run, above in zip(runs, [(), *runs])]
            shown[index] = replace(column, cells=cells)
    return shown


def _column(table: Table, field: str, columns: Columns, style: Style) -> SheetColumn:
    values = columns[field]
    if field not in table.schema.fields:  # the level of --by, or a column of the input
        heading = style.by if field == "by" and style.by else field
        return SheetColumn("", one_line(heading), list(map(_text, values)), is_key=field == "by")
    is_numeric = not any(isinstance(value, str | bool) for value in values)
    if is_numeric:
        cells = _numbers(table, field, columns, style)
    elif field == "at":  # a blank would read as "the same as above"
        cells = ["overall" if value is None else _text(value) for value in values]
    elif field in CODED_FIELDS:
        cells = [in_words(_text(value)) for value in values]
    else:
        cells = list(map(_text, values))
    emphases = _emphases(table, field, columns, style)
    return SheetColumn(field, _heading(table, field, style), cells, is_numeric, field in table.schema.keys, emphases)


def _heading(table: Table, field: str, style: Style) -> str:
    if field == "statistic" and table.name != "conditions":
        return "t" if "std_error" in table.schema.fields else "F"
    if field in ("conf_low", "conf_high"):
        return f"{style.level * 100:.10g}% {field.removeprefix('conf_')}"
    return HEADINGS.get(field, field.replace("_", " ").capitalize())


def _text(value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else one_line(str(value))


def _numbers(table: Table, field: str, columns: Columns, style: Style) -> list[str]:
    values, is_p_value = columns[field], field.endswith("p_value")
    digits = style.digits or (3 if is_p_value or field in _THREE_DIGITS else DEFAULT_DIGITS)
    scales: Sequence[Value] = [None] * len(values)
    if field in _LOCATIONS and not style.digits:
        scales = next((columns[name] for name in ("std_error", "sd") if name in table.schema.fields), scales)

    def cell(value: Value, scale: Value) -> str:
        if not isinstance(value, float):
            return _text(value)
        if is_p_value and not value:
            return "<1e-300"
        return rounded(value, digits, scale if isinstance(scale, float) else None)

    return list(map(cell, values, scales))


def _with_even_decimals(sheet: Sheet, columns: Columns) -> Sheet:
    """Give the numbers of a column the same decimals, and an estimate those of its interval."""
    numeric = [column for column in sheet if column.is_numeric and not column.field.endswith("p_value")]
    of_locations = common_decimals(cell for column in numeric if column.field in _LOCATIONS for cell in column.cells)
    evened = {}
    for column in numeric:
        shares_decimals = column.field in _LOCATIONS and of_locations is not None
        decimals = of_locations if shares_decimals else common_decimals(column.cells)
        if decimals is not None:
            values = columns[column.field]
            cells = [f"{value + 0.0:.{decimals}f}" if isinstance(value, float) else _text(value) for value in values]
            evened[column.field] = replace(column, cells=cells)
    return [evened.get(column.field, column) for column in sheet]


def _emphases(table: Table, field: str, columns: Columns, style: Style) -> list[str]:
    if field == "status":
        return [_EMPHASIS_OF_STATUS.get(str(status), "") for status in columns[field]]
    # A condition's p-value is shown before its correction, so only its status says whether it counts.
    if field.endswith("p_value") and table.name != "conditions":
        alpha = 1 - style.level
        return ["significant" if isinstance(p, float) and p < alpha else "" for p in columns[field]]
    return []
