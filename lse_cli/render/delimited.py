"""CSV and TSV."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from lse_cli.render.escape import without_controls
from lse_cli.render.exact_text import bare, column_texts, is_long_array, joined_doubles, sizeable_chunks
from lse_cli.report import Table

# A spreadsheet runs a cell that starts with one of these, unless it is a number or a lone sign.
_RUNNABLE = r"\s*+(?:[=@]|[+-](?![0-9.,]*+(?:[eE][+-]?[0-9]++)?%?\s*+{end}))"
_RUNNABLE_CELL = re.compile(_RUNNABLE.format(end=r"\Z"))
_RUNNABLE_AMONG_CELLS = re.compile("\0" + _RUNNABLE.format(end="\0"))
_PLAIN = bytes(set(range(32, 127)) - set(b'",'))


def _cell(text: str, separator: str) -> str:
    text = without_controls(text)
    if _RUNNABLE_CELL.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if separator in text or '"' in text or "\n" in text else text


def _escape(texts: Sequence[str], separator: str) -> Sequence[str]:
    joined = "\0".join(texts)
    others = joined.encode().translate(None, b"0123456789.\0")
    is_numbers = others == b"-" * len(others) and f"\0{joined}".count("\0-") == len(others)
    is_plain = is_numbers or not (others.translate(None, _PLAIN) or _RUNNABLE_AMONG_CELLS.search(f"\0{joined}\0"))
    if is_plain and joined.count("\0") < len(texts):  # else a text has a NUL of its own
        return texts
    escaped = {text: _cell(text, separator) for text in set(texts)}
    return list(map(escaped.__getitem__, texts))


def line(texts: Sequence[str], separator: str) -> str:
    return separator.join(_cell(text, separator) for text in texts) + "\n"


def render(table: Table, separator: str) -> Iterator[str]:
    escape = partial(_escape, separator=separator)
    yield line(table.fields, separator)
    for chunk in sizeable_chunks(table):
        texts: list[Sequence[str]] = []
        for is_array, group in groupby(chunk, is_long_array):
            run = list(group)
            texts += (
                [joined_doubles(run, separator, "")] if is_array else [column_texts(each, bare, escape) for each in run]
            )
        yield "\n".join(map(separator.join, zip(*texts))) + "\n"
