"""Raw columns from Arrow's arrays. This is imported only once pyarrow is known to be there."""

from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lse_cli.arrays import Flags
from lse_cli.data.dates import Times
from lse_cli.data.objects import of_objects, texts_of_flags, with_remainders
from lse_cli.data.raw import Numbers, Raw, Texts, as_texts

_SHORT_DECIMAL = 15  # characters, which a double surely holds


def of_arrow(array: Any) -> Raw | None:
    """None for lists, structures and the like."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind, types = array.type, pa.types
    if types.is_floating(kind) or types.is_integer(kind):
        return Numbers.of(_values(array, kind.to_pandas_dtype()), _is_missing(array))
    if types.is_dictionary(kind):
        return _of_dictionary(array)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return _of_dictionary(array.cast(pa.large_string()).dictionary_encode())
    if types.is_binary(kind) or types.is_large_binary(kind):  # as old writers store text
        return _of_dictionary(array.dictionary_encode())
    if getattr(kind, "extension_name", None) == "arrow.uuid":
        return of_objects([cell and str(cell) for cell in array.to_pylist()], are_stored=True)
    if types.is_boolean(kind):
        return texts_of_flags(array.fill_null(False).to_numpy(zero_copy_only=False), _is_missing(array))
    if types.is_decimal(kind):
        return _of_decimals(array)
    if types.is_time(kind):
        return of_arrow(array.cast(pa.time64("ns")).view(pa.duration("ns")))
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return Times.of(array.to_numpy(zero_copy_only=False))
    return Numbers(np.full(len(array), np.nan)) if types.is_null(kind) else None


def _values(array: Any, dtype: Any) -> NDArray[Any]:
    """Without a copy. What stands under a null is arbitrary."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _is_missing(array: Any) -> Flags | None:
    return array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None


def _of_dictionary(array: Any) -> Raw | None:
    indices = array.indices.fill_null(0).to_numpy().astype(np.intp)
    is_missing = _is_missing(array.indices)
    codes = indices if is_missing is None else np.where(is_missing, -1, indices)
    present = np.flatnonzero(np.bincount(codes + 1, minlength=len(array.dictionary) + 1)[1:])
    entries = array.dictionary.take(present)
    if entries.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        cells = entries.cast(pa.large_binary()).to_pylist()
        texts = [(cell or b"").decode(errors="surrogateescape") for cell in cells]
    elif values := of_arrow(entries):
        texts = as_texts(values).cells()
    else:
        return None
    return Texts.of_categories(codes, present, texts, array.type.ordered)


def _of_decimals(array: Any) -> Numbers:
    """Through text, as a cast to doubles does not always give the nearest."""
    import pyarrow.compute as pc  # slow to import, and plain numbers do without it

    texts = array.cast(pa.string()).fill_null("nan")
    lengths = pc.binary_length(pc.ascii_rtrim(texts, "0") if array.type.scale > 0 else texts).to_numpy()
    long = np.flatnonzero(lengths > _SHORT_DECIMAL)
    exact = dict(zip(long.tolist(), map(Decimal, texts.take(long).to_pylist())))
    return with_remainders(texts.cast(pa.float64()).to_numpy(), exact)
