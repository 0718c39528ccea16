"""The end of a file: blank rows, a code fence, the rows that --skip-footer names, and totals."""

import csv
import re

from lse_cli.errors import InputError
from lse_cli.reader.header import Header
from lse_cli.reader.source import count_lines

SUMMARY_ROWS = 3  # Total may be followed by Mean and SD
_TOTAL = re.compile(r"(?:(?:grand |sub)?total[es]?|sum|summe|gesamt)\s*:?", re.IGNORECASE)
_MEAN = re.compile(r"(?:mean|average|mittelwert|moyenne)\s*:?", re.IGNORECASE)
_STRIDE = 1 << 9


def before_last_rows(data: bytes, header: Header, rows: int) -> int:
    """Where the data end without their last `rows` lines that are not blank, and without the blank lines about them."""
    end = len(data)
    for remaining in range(rows, -1, -1):
        while end and not (tail := data[max(0, end - _STRIDE) : end].rstrip(header.blank_bytes)):
            end = max(0, end - _STRIDE)
        if not end:
            break
        last = max(0, end - _STRIDE) + len(tail)
        end = data.rfind(b"\n", 0, last) + 1 if remaining else data.find(b"\n", last) + 1
    return end


def without_footer(data: bytes, header: Header, rows: int) -> bytes:
    data = data[: before_last_rows(data, header, 0)]
    has_fence = data.startswith(b"```", data.rfind(b"\n", 0, -1) + 1)
    return data[: before_last_rows(data, header, rows + has_fence)]


def refuse_summary_row(data: bytes, previous: bytes, header: Header, first_line: int) -> None:
    """`data` are the last rows of the file, and `previous` some rows before them."""
    for rows in range(SUMMARY_ROWS, 0, -1):
        end = before_last_rows(data, header, rows - 1)
        start = data.rfind(b"\n", 0, max(0, end - 1)) + 1
        fields = csv.reader([data[start:end].decode()], delimiter=header.separator, skipinitialspace=True)
        cells = [cell.strip() for cell in next(fields, []) if cell.strip()]
        label = next((cell for cell in cells[: None if rows == 1 else 1] if cell[0].isalpha()), "")
        # A word that earlier rows have too, as in poor, average and good, is a level.
        is_mean = _MEAN.fullmatch(label) and not re.search(
            rb"\b%b\b" % re.escape(label.encode()), previous + data[:start] + data[end:]
        )
        if is_mean or _TOTAL.fullmatch(label):
            raise InputError(
                f"{header.source}, line {first_line + count_lines(data, start)}: the row '{label}' looks like a "
                f"summary. Leave it out with --skip-footer {rows}, or keep it with --skip-footer 0."
            )
