"""NumPy columns to Arrow and Parquet, and back. NaN here is null there. PyArrow is slow to import, so it comes late.

Arrays are built from buffers and read from them. PyArrow's own conversions, such as `pa.array` and `to_numpy`, import
pandas wherever that is installed, which takes half a second in every process.
"""

import operator
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np

from ray_eval.errors import InputError
from ray_eval.scores.frames import Columns

if TYPE_CHECKING:
    import pyarrow as pa

_LISTS = "subsets"  # the one column whose cells are lists of names
_METADATA = "ray_eval"


def table(named: Mapping[str, Any]) -> "pa.Table":
    """Return a table of NumPy columns, Arrow arrays and lists of strings."""
    import pyarrow as pa

    arrays = [_lists(column) if name == _LISTS else array(column) for name, column in named.items()]
    return pa.Table.from_arrays(arrays, list(named))


def table_of_rows(rows: Iterable[Mapping[str, Any]], types: Mapping[str, str]) -> "pa.Table":
    """Return a table with columns of these types: `string`, or the name of a NumPy type. What a row lacks is null."""
    listed = list(rows)

    def typed(cells: list[Any], kind: str) -> "pa.Array":
        if kind == "string":
            return _strings(cells)
        return _numbers(
            np.array([cell or 0 for cell in cells], kind), np.array([cell is not None for cell in cells], bool)
        )

    return table({name: typed([row.get(name) for row in listed], kind) for name, kind in types.items()})


def array(column: Any) -> "pa.Array":
    """Return a NumPy column or a list of strings as an Arrow array."""
    import pyarrow as pa

    if isinstance(column, pa.Array):
        return column
    if isinstance(column, list) or column.dtype == object:
        return _strings(column)
    return _numbers(column, ~np.isnan(column) if column.dtype.kind == "f" else None)


def repeated(names: Sequence[str], times: Sequence[int]) -> "pa.Array":
    """Return a column of strings that has each name so many times in a row."""
    return _strings(names, times)


def _numbers(column: np.ndarray, is_valid: np.ndarray | None = None) -> "pa.Array":
    import pyarrow as pa

    data = _bits(column) if column.dtype == bool else pa.py_buffer(np.ascontiguousarray(column))
    validity = None if is_valid is None else _bits(is_valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), [validity, data])


def _strings(cells: Sequence[str | None], times: Sequence[int] | None = None) -> "pa.Array":
    import pyarrow as pa

    octets = [cell.encode() if cell else b"" for cell in cells]
    repeats = np.asarray(1 if times is None else times, np.intp)
    validity = _bits(np.repeat([cell is not None for cell in cells], repeats)) if None in cells else None
    offsets = _offsets(_lengths(octets).repeat(repeats))
    data = b"".join(octets if times is None else map(operator.mul, octets, times))
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data), validity)


def _lists(cells: Sequence[Sequence[str]]) -> "pa.Array":
    import pyarrow as pa

    names = _strings([name for cell in cells for name in cell])
    return pa.ListArray.from_arrays(_numbers(_offsets(_lengths(cells))), names)


def _lengths(parts: Sequence[Sized]) -> np.ndarray:
    return np.fromiter(map(len, parts), np.int64, len(parts))


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, lengths.cumsum()).astype(np.int32)


def _bits(flags: np.ndarray) -> "pa.Buffer":
    import pyarrow as pa

    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def columns(source: "pa.Table") -> Columns:
    return {name: column_of(column) for name, column in zip(source.column_names, source.columns, strict=True)}


def column_of(source: "pa.ChunkedArray") -> np.ndarray:
    """Return an Arrow column as a NumPy one. Integers among which some are null become floats."""
    import pyarrow as pa

    if not (pa.types.is_integer(source.type) or source.type in (pa.bool_(), pa.float32(), pa.float64())):
        return objects(source.to_pylist())
    dtype = np.dtype("float32" if source.type == pa.float32() else str(source.type))  # to NumPy, `float` is a double
    if not len(source):
        return np.empty(0, dtype)
    whole = source.chunk(0) if source.num_chunks == 1 else pa.concat_arrays(source.chunks)
    (validity, data), rows = whole.buffers(), slice(whole.offset, whole.offset + len(whole))
    values = _flags(data)[rows] if dtype.kind == "b" else np.frombuffer(data, dtype, rows.stop)[rows]
    return np.where(_flags(validity)[rows], values, np.nan) if whole.null_count else values


def _flags(bits: "pa.Buffer") -> np.ndarray:
    return np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little").view(bool)


def objects(cells: Sequence[Any]) -> np.ndarray:
    """A column of strings, or of tuples of them."""
    return np.fromiter(cells, object, len(cells))


def parquet_bytes(source: "pa.Table", repetitive: Sequence[str], metadata: str | None = None) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink, names = pa.BufferOutputStream(), list(repetitive)
    with pq.ParquetWriter(
        sink, source.schema, use_dictionary=names, write_statistics=names, store_schema=False
    ) as file:
        file.write_table(source)
        file.add_key_value_metadata({_METADATA: metadata} if metadata else {})
    return sink.getvalue().to_pybytes()


def read_intact(data: bytes, without: Collection[str] = ()) -> tuple["pa.Table", str]:
    """Return the table and our metadata, of a file whose checksum was found right."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    found = file.read([name for name in file.schema_arrow.names if name not in without], use_threads=False)
    return found.replace_schema_metadata(), file.metadata.metadata[_METADATA.encode()].decode()


def read_parquet(data: bytes, where: str) -> "pa.Table":
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False).replace_schema_metadata()
    except (pa.ArrowException, OSError):
        raise InputError(f"{where} is damaged. Run the command that wrote it again to mend it.") from None
