"""pandas DataFrames: as a table to read, and as the form of results in Python."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lse_cli.data.dates import Times
from lse_cli.data.objects import of_objects, texts_of_flags
from lse_cli.data.raw import Numbers, Raw, Texts, as_texts
from lse_cli.data.stored import StoredPiece, StoredTable, rows_a_block
from lse_cli.data.table import HEAD_ROWS, ColumnRequest, Names, RawRows
from lse_cli.errors import listing

NAME = "the DataFrame"
DataFrame = pd.DataFrame  # for the layers above, which do not import pandas


def to_frame(columns: Mapping[str, Sequence[Any] | NDArray[Any]]) -> pd.DataFrame:
    return pd.DataFrame(dict(columns))


class FrameTable(StoredTable):
    is_cheap_to_read = True

    def __init__(self, frame: pd.DataFrame, wanted: Collection[str]) -> None:
        self._frame = frame
        in_index = [str(name) for name in frame.index.names if name in wanted and name not in frame.columns]
        hint = f"Its index has {listing(in_index)}: call reset_index() first." if in_index else ""
        self.names = Names(NAME, [str(name).strip() for name in frame.columns.tolist()], hint=hint)
        self._arrays: dict[int, Any] = {}

    def _piece(self, request: ColumnRequest, start: int, stop: int) -> StoredPiece:
        arrays = {}
        for position in self.fetched(request):
            if position not in self._arrays:
                column = self._frame.iloc[:, position]
                self._arrays[position] = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
            arrays[position] = self._arrays[position][start:stop]
        return StoredPiece(self.names, arrays, min(stop, len(self._frame)) - start, _raw_column)

    def head(self, request: ColumnRequest) -> RawRows:
        return self._piece(request, 0, HEAD_ROWS).parse(request)

    def parts(self, request: ColumnRequest) -> Iterator[list[StoredPiece]]:
        step = rows_a_block(len(self.fetched(request)))
        for start in range(0, len(self._frame), step):
            yield [self._piece(request, start, start + step)]


def _raw_column(array: Any) -> Raw | None:
    """From a numpy array or one of pandas' own. None for lists, complex numbers and the like."""
    if isinstance(array, np.ndarray):
        return _of_numpy(array)
    if isinstance(array, pd.Categorical):
        return _of_categorical(array)
    if isinstance(array.dtype, pd.ArrowDtype):
        from lse_cli.data.formats.arrow_columns import of_arrow

        return of_arrow(array.__arrow_array__())
    if isinstance(array.dtype, pd.StringDtype | pd.PeriodDtype | pd.IntervalDtype):
        codes, distinct = array.factorize()
        ranks = {} if isinstance(array.dtype, pd.StringDtype) else _ranks(distinct)
        return Texts(codes, list(map(str, distinct.tolist())), is_stored=True, ranks=ranks)
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        return Times.of(array.tz_convert(None).to_numpy())
    if array.dtype.kind in "iufb" and hasattr(array.dtype, "numpy_dtype"):
        values, is_missing = array.to_numpy(array.dtype.numpy_dtype, na_value=0), np.asarray(array.isna())
        return texts_of_flags(values, is_missing) if array.dtype.kind == "b" else Numbers.of(values, is_missing)
    return _of_numpy(np.asarray(array))


def _ranks(distinct: Any) -> dict[str, float]:
    """Intervals are in the order of their ends, which is the same in every block."""
    return {str(item): float(item.left) for item in distinct if isinstance(getattr(item, "left", None), int | float)}


def _of_numpy(array: NDArray[Any]) -> Raw | None:
    kind = array.dtype.kind
    if kind in "iuf":
        return Numbers.of(array)
    if kind == "b":
        return texts_of_flags(array)
    if kind in "Mm":
        return Times.of(array)
    return of_objects(array.tolist(), are_stored=True) if kind in "OU" else None


def _of_categorical(array: "pd.Categorical[Any]") -> Raw | None:
    """Always labels, even if its categories are numbers."""
    present = np.unique(array.codes[array.codes >= 0])
    categories = array.categories.take(present)
    names = _raw_column(categories.to_numpy() if isinstance(categories.dtype, np.dtype) else categories.array)
    return names and Texts.of_categories(array.codes, present, as_texts(names).cells(), bool(array.ordered))
