"""JSON, one table row a line, streamed."""

import json
import math
from collections.abc import Iterator, Sequence

from lse_cli.render.escape import CONTROLS
from lse_cli.render.exact_text import bare, column_texts, sizeable_chunks
from lse_cli.report import Report, Table, Value

_PLAIN = bytes(set(range(32, 127)) - set(b'"\\')) + b"\0"


def _string(text: str, is_ascii: bool) -> str:
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=is_ascii))


def _literal(value: Value) -> str:
    """JSON has no word for infinity or NaN."""
    is_undefined = value is None or (isinstance(value, float) and not math.isfinite(value))
    return "null" if is_undefined else bare(value)


def _setting(value: Value | Sequence[Value], is_ascii: bool) -> str:
    if isinstance(value, str):
        return _string(value, is_ascii)
    if isinstance(value, Sequence):
        return "[" + ", ".join(_setting(item, is_ascii) for item in value) + "]"
    return _literal(value)


def _rows(table: Table, is_ascii: bool) -> Iterator[str]:
    def escape(texts: Sequence[str]) -> Sequence[str]:
        joined = "\0".join(texts)
        if joined.isascii() and joined.count("\0") < len(texts) and not joined.encode().translate(None, _PLAIN):
            return ('"' + joined.replace("\0", '"\0"') + '"').split("\0")
        escaped = {text: _string(text, is_ascii) for text in set(texts)}
        return list(map(escaped.__getitem__, texts))

    keys = [f", {_string(field, is_ascii)}: " for field in table.fields]
    keys[0] = "},\n      {" + keys[0][2:]
    is_first = True
    for chunk in sizeable_chunks(table):
        parts = [""] * (2 * len(keys) * len(chunk[0]))
        for at, (key, column) in enumerate(zip(keys, chunk)):
            parts[2 * at :: 2 * len(keys)] = [key] * len(column)
            parts[2 * at + 1 :: 2 * len(keys)] = column_texts(column, _literal, escape)
        yield "".join(parts)[2 * is_first :]
        is_first = False
    yield "" if is_first else "}"


def render(report: Report, is_ascii: bool) -> Iterator[str]:
    yield f'{{\n  "command": "{report.command}",\n  "formula": {_string(report.formula, is_ascii)},\n  "tables": {{'
    for index, table in enumerate(report.tables):
        yield f'{"," * bool(index)}\n    "{table.name}": ['
        yield from _rows(table, is_ascii)
        yield "\n    ]"
    notes = (f'\n    {{"code": "{note.code}", "message": {_string(note.message, is_ascii)}}}' for note in report.notes)
    yield '\n  },\n  "notes": [' + ",".join(notes) + "\n  " * bool(report.notes) + "]"
    if report.settings:
        settings = (f'"{name}": {_setting(value, is_ascii)}' for name, value in report.settings.items())
        yield ',\n  "settings": {' + ", ".join(settings) + "}"
    yield "\n}\n"
