"""Columns as text for programs: every number is the shortest text that reads back to the same double."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from lse_cli.report import Column, Table, Value, values_of

_MANY = 1000


def bare(value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    return repr(float(value) + 0.0) if isinstance(value, float) else str(value)  # adding zero turns −0 into 0


def is_long_array(column: Column) -> bool:
    return not isinstance(column, Sequence) and len(column) > _MANY


def joined_doubles(columns: Sequence[Column], separator: str, null: str) -> list[str]:
    """One text for each row of these arrays. orjson gives the digits that repr gives, ten times as fast."""
    import numpy as np  # here, since a table without arrays can be written without it
    import orjson

    text = orjson.dumps(
        np.column_stack([np.asarray(column) for column in columns]) + 0.0, option=orjson.OPT_SERIALIZE_NUMPY
    )[2:-2].decode()
    text = text.replace("null", null) if "n" in text else text
    return text.replace(",", separator).split(f"]{separator}[")


def column_texts(
    column: Column, spell: Callable[[Value], str], escape: Callable[[Sequence[str]], Sequence[str]]
) -> Sequence[str]:
    """`escape` makes a whole column of text safe for the format, and `spell` writes any other value."""
    if isinstance(column, range):
        return list(map(str, column))
    if is_long_array(column):
        return joined_doubles([column], ",", spell(None))
    values = values_of(column)
    try:
        return escape(values)  # type: ignore[arg-type]
    except TypeError:  # not all text
        return [escape([value])[0] if isinstance(value, str) else spell(value) for value in values]


def sizeable_chunks(table: Table) -> Iterator[Sequence[Column]]:
    """The table's chunks, with runs of small ones joined and huge ones cut, and no empty ones."""
    waiting: list[Sequence[Column]] = []
    size = 0
    for chunk in table.chunks():
        for start in range(0, len(chunk[0]), 20 * _MANY):
            waiting.append([column[start : start + 20 * _MANY] for column in chunk])
            size += len(waiting[-1][0])
            if size > _MANY or size * len(chunk) > 100 * _MANY:
                yield _joined(waiting)
                waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(chunks: list[Sequence[Column]]) -> Sequence[Column]:
    def join(parts: Iterable[Column]) -> Column:
        parts = list(parts)
        if not any(isinstance(part, Sequence) for part in parts):
            import numpy as np

            return np.concatenate(parts)  # type: ignore[arg-type]
        return list(chain.from_iterable(map(values_of, parts)))

    return chunks[0] if len(chunks) == 1 else [join(parts) for parts in zip(*chunks)]
