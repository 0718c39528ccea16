"""The words for a cell that does not belong in its column. Every option in them can be pasted."""

import re
from shlex import quote

from lse_cli.data.schema import ColumnKind
from lse_cli.errors import shorten
from lse_cli.formula.tree import quoted

NOT_UTF8 = "Name the encoding, as in --encoding cp1252 for a CSV from Excel on Windows."

_LONGEST_MARK = 200  # characters. A longer cell is no mark of a missing value
_UNDECODED = re.compile("[\udc80-\udcff]")


def has_undecoded_bytes(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))


def na_option(text: str) -> str:
    mark = f"'{text}'" if quote(text) == text and not text[-1].isalnum() else quote(text)
    return f"--na={mark}" if text.startswith("-") else f"--na {mark}"


def date_format_option(column: str, pattern: str) -> str:
    return f"--date-format {quote(f'{column}={pattern}')}"


def stray_cause(column: str, kind: ColumnKind, text: str, may_be_labels: bool) -> str:
    remedies = ["Correct it"]
    if kind is ColumnKind.DATES:
        remedies.append("give its pattern with --date-format")
    if may_be_labels:
        remedies.append(f"write factor({quoted(column)}) if the column holds labels")
    if len(text) <= _LONGEST_MARK and text.isprintable() and text:
        # A cell with digits, such as <0.5, is likely to be data, and calling it missing would bias the result.
        is_data = any(map(str.isdigit, text))
        remedies.append(
            f"use {na_option(text)} {'only if it is not data' if is_data else 'if it marks a missing value'}"
        )
    return f"column '{column}' holds {kind.value}, but has '{shorten(text)}'. {', or '.join(remedies)}."
