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

_ROWS_AFTER_A_TOTAL = 2  # under any label. Notes may be more
_TOTAL = re.compile(r"(?:grand |sub)?total[es]?|sum|summe|gesamt")
_SUBTOTAL = re.compile(r"sub-?total.*|(?!grand ).+ total")  # "East Total", as spreadsheets write them
_SUMMARY = re.compile(r"all|overall|mean|average|avg|mittelwert|moyenne|median|st(?:d|andard)?\.? ?(?:dev|err)[a-z.]*")
# These may as well be a name or a code, so they count only in company.
_STATISTIC = re.compile(r"mode|min(?:imum)?|max(?:imum)?|range|n|count|s\.?[de]\.?m?|std|var(?:iance)?|cv|iqr|%? ?rsd")
# These stand among summaries, but are too often data (Q1, 25%) to count for anything.
_COMPANION = re.compile(
    r"q[1-3]|p\d\d?|[\d.]+%|.*\b(?:ci|qu|quartile|percentile|skew(?:ness)?|kurtosis)\b.*|unique|top|freq"
)
_ASIDE = re.compile(r"\s*\(.*\)$")  # as in "Mean (n = 6)"
_COUNTRIES = {"sd", "se", "cv"}
_SUBTOTAL_ADVICE = "Delete all such rows; or add --skip-footer 0, and leave them out with --where."


def summary_footer(
    rows: Iterable[list[str]], occurs_once: Callable[[str], bool], options: ReadOptions
) -> tuple[int, str] | None:
    """How many of a table's rows, given from the last upwards, are summaries; and what to say about the first of them.

    A word that nearby rows have too, as in poor, average and good, is a level.
    """
    skipped = options.skip_footer or 0
    labels, start = [], None
    words: list[str] = []  # of the unbroken run of summaries that ends the table, or nearly
    has_seen_numbers, data_rows = False, 0
    for back, cells in enumerate(rows, 1):
        filled = [cell.strip() for cell in cells if cell.strip()]
        searched = filled[:1] if has_seen_numbers else filled  # the last row's label may stand in any column
        labels.append(next((cell for cell in searched if cell[0].isalpha()), ""))
        has_numbers = any(map(is_number, filled))
        has_seen_numbers |= has_numbers
        is_note = not has_numbers and (len(filled) < 2 or len(filled) < len(cells))
        may_be_data = not is_note and not (_COMPANION.fullmatch(filled[0].lower()) and occurs_once(filled[0]))
        data_rows += may_be_data
        word = _ASIDE.sub("", labels[-1].rstrip(": ")).lower()
        # Recurring totals are subtotals. But whoever has skipped a footer has seen them, and may filter them.
        is_total = _TOTAL.fullmatch(word) and (not skipped or occurs_once(labels[-1]))
        if _SUBTOTAL.fullmatch(word) and (start or (skipped and back == 1 and occurs_once(labels[-1]))):
            return back, f"the row '{labels[-1]}' looks like a subtotal, and there may be more. {_SUBTOTAL_ADVICE}"
        is_statistic = (_SUMMARY.fullmatch(word) or _STATISTIC.fullmatch(word)) and not options.has_scenarios
        if is_total or (is_statistic and occurs_once(labels[-1])):
            words.append(word)
            start = back if _are_summaries(words) else start
        elif may_be_data and data_rows > _ROWS_AFTER_A_TOTAL:
            break
    if not start:
        return None
    label = labels[start - 1]
    others = "" if occurs_once(label) else " Leave out any more such rows with --where."
    return start, f"the row '{label}' looks like a summary. {_summary_advice(start, skipped)}{others}"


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


def _are_summaries(words: list[str]) -> bool:
    is_plain = any(_TOTAL.fullmatch(word) or _SUMMARY.fullmatch(word) for word in words)
    return is_plain or (len(words) > 1 and not _COUNTRIES.issuperset(words))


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
