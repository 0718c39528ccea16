"""What may follow the data in a file or a sheet: rows of summaries, or a second table."""

import re
from collections.abc import Callable, Iterable, Sequence

from lse_cli.data.numbers import is_number
from lse_cli.data.options import ReadOptions
from lse_cli.data.remarks import RowForm
from lse_cli.data.totals import SummaryRow
from lse_cli.errors import listing, shorten

LAST_ROWS = 14  # more than any footer has
UNNAMED_VALUE = "a column without a name has a value here, so it is unclear whether . includes it. Name the column."

_LONGEST_LABEL = 60
_ROWS_AFTER_A_TOTAL = 2  # under any label. Notes may be more
_TOTAL = re.compile(
    r"(?:grand |sub)?total[es]?|sum"
    r"|summe|gesamt(?:ergebnis)?|insgesamt|total g[eé](?:n[eé])?ral|somme|suma|totaal|[合総总][計计]"
)
_SUMMARY = re.compile(
    r"(?:(?:grand|overall|general|trial) )?(?:means?|average)|avg|median|all|overall"
    r"|st(?:d|andard)?\.? ?(?:dev|err)[a-z]*|mittelwert|durchschnitt|moyenne|média|promedio|gemiddelde|平均"
)
_OF_A_GROUP = re.compile(r"(?i)(.*\w) (?:total|average)|sub-?total (.+)")  # as a spreadsheet labels its subtotals
# These may as well be a name or a code, so they count only in company.
_STATISTIC = re.compile(
    r"mode|min(?:imum)?|max(?:imum)?|range|n|count|s\.?[de]\.?m?|std|var(?:iance)?|cv|iqr|%? ?rsd|lsd|cd"
)
# These stand among summaries, but are too often data (Q1, 25%) to count for anything.
_COMPANION = re.compile(
    r"q[1-3]|p\d\d?|[\d.]+%|.*\b(?:ci|qu|quartile|percentile|skew(?:ness)?|kurtosis)\b.*|unique|top|freq"
)
_ASIDE = re.compile(r"\s*\(.*\)$|[\s.:±]+$")  # as in "Mean (n = 6)" and "Avg."
_BEGINS_LIKE_A_WORD = re.compile(r"%? ?[^\W\d]")
_CODES = {"SD", "SE", "CV", "CD", "N", "sd", "se", "cv", "cd"}  # of countries and of winds
_SUBTOTAL_ADVICE = "Delete all such rows; or add --skip-footer 0, and leave them out with --where."


def summary_footer(
    last_rows: Iterable[list[str]], occurs_once: Callable[[str], bool], options: ReadOptions
) -> tuple[int, str] | None:
    """How many of a table's rows, given from the last upwards, are summaries; and what to say about the first."""
    rows, skipped = [list(map(str.strip, cells)) for cells in last_rows], options.skip_footer or 0
    labels: list[str] = []  # of the run of summaries that ends the table, or nearly
    start, data_rows = None, 0
    for back, cells in enumerate(rows, 1):
        filled = list(filter(None, cells))
        label = _summary_label(cells, rows, occurs_once, options)
        if label and _OF_A_GROUP.fullmatch(label) and not _is_plain(label):
            return back, f"the row '{label}' looks like a subtotal, and there may be more. {_SUBTOTAL_ADVICE}"
        has_numbers = any(map(is_number, filled))
        is_note = not has_numbers and (len(filled) < 2 or len(filled) < len(cells))
        may_be_data = not is_note and not (_COMPANION.fullmatch(filled[0].lower()) and occurs_once(filled[0]))
        data_rows += may_be_data
        if label:
            labels.append(label)
            is_in_company = len(labels) > 1 and not _CODES.issuperset(labels)
            start = (back, label) if is_in_company or any(map(_is_plain, labels)) else start
        elif may_be_data and data_rows > _ROWS_AFTER_A_TOTAL:
            break
    if not start:
        return None
    count, label = start
    advice = _summary_advice(count, skipped)
    if not occurs_once(label):
        advice = f"{advice} Leave out any more such rows with --where."
    return count, f"the row '{label}' looks like a summary. {advice}"


def _word(label: str) -> str:
    is_other = label == "ALL" or len(label) > _LONGEST_LABEL  # ALL is a leukaemia
    return "" if is_other else _ASIDE.sub("", label).lower()


def _is_plain(label: str) -> bool:
    return bool(_TOTAL.fullmatch(_word(label)) or _SUMMARY.fullmatch(_word(label)))


def _is_named(label: str) -> bool:
    return _is_plain(label) or bool(_STATISTIC.fullmatch(_word(label)))


def _summary_label(
    cells: list[str], rows: list[list[str]], occurs_once: Callable[[str], bool], options: ReadOptions
) -> str | None:
    """The word that names a row as a summary: its first, or its second if that stands among numbers or IDs."""
    positions = [position for position, cell in enumerate(cells) if _BEGINS_LIKE_A_WORD.match(cell)]
    for position in positions[:2]:
        label, is_first = cells[position], position == positions[0]
        group = _OF_A_GROUP.fullmatch(label)
        if is_first and group and occurs_once(label) and not occurs_once(group[1] or group[2]):
            return label
        is_total = bool(_TOTAL.fullmatch(_word(label)))
        if not is_total and (options.has_scenarios or not _is_named(label)):
            continue
        if is_first and occurs_once(label):
            return label
        if options.skip_footer and not occurs_once(label):  # whoever skips a footer has seen its like, and may filter
            continue
        # A word that recurs among other recurring words, as in poor, average and good, is a level.
        others = [row[position] for row in rows if row[position:] and row[position] and not _is_named(row[position])]
        is_among_ids = others and all(is_number(cell) or occurs_once(cell) for cell in others)
        if is_among_ids or (is_first and is_total and (position == 0 or cells is rows[0])):
            return label
    return None


def _summary_advice(rows: int, skipped: int) -> str:
    if skipped:
        return f"Use --skip-footer {rows + skipped} to leave it out too. If it is data, move it further up."
    return f"Use --skip-footer {rows} to leave it out, or --skip-footer 0 to keep it."


def summary_cause(summary: SummaryRow, columns: Sequence[str], rows: int, skipped: int) -> str:
    """`rows` are those from this one to the end."""
    side = "below" if summary.is_first else "above"
    cause = f"this row has the {summary.statistic} of those {side} it in {listing(columns, 4)}."
    if summary.is_first:
        return f"{cause} Use --skip-footer 0 to keep it, and add --where 'row() != {summary.row + 1}' to leave it out."
    return f"{cause} {_summary_advice(rows, skipped)}"


def footer_cause(text: str, rows: int, skipped: int) -> str:
    option = f"--skip-footer {rows + skipped}"
    return f"'{shorten(text)}' stands below the last number. Correct it, or use {option} if it is a footer."


def second_table(rows: Iterable[list[str]], form: RowForm, rows_from: Callable[[int], int]) -> str | None:
    """What to say of a header that comes again, if it starts a second table. `rows` are those above it, going up.

    It may come directly after a row, as `cat` leaves it, but not after a gap or a title. `rows_from` counts the filled
    rows to the end, starting so many rows above the header.
    """
    is_apart = False
    for between, cells in enumerate(rows):
        if form.is_remark(cells):
            continue
        filled = [cell for cell in cells if cell.strip()]
        is_title = len(form.named) > 1 and len(filled) == 1 and not is_number(filled[0])
        if not filled or is_title:
            is_apart = True
        elif is_apart:
            return (
                "the header comes again, so a second table starts here. "
                f"Save each table as a file, or use --skip-footer {rows_from(between)} to read the first alone."
            )
        else:
            break
    return None
