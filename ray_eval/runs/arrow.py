"""NumPy columns to Arrow and Parquet, and back. NaN here is null there. PyArrow is slow to import, so it comes late."""

import operator
from collections.abc import Collection, Mapping, Sequence, Sized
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

    # Not `pa.array`: wherever pandas is installed, that takes half a second to import it, in every process.
    def array(name: str, column: Any) -> pa.Array:
        if isinstance(column, pa.Array):
            return column
        if isinstance(column, list) or column.dtype == object:
            return _lists(column) if name == _LISTS else _strings(column)
        return _numbers(column)

    return pa.Table.from_arrays([array(name, column) for name, column in named.items()], list(named))


def _numbers(column: np.ndarray) -> "pa.Array":
    import pyarrow as pa

    data = _bits(column) if column.dtype == bool else pa.py_buffer(np.ascontiguousarray(column))
    validity = _bits(~np.isnan(column)) if column.dtype.kind == "f" else None
    return pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), len(column), [validity, data])


def _strings(cells: Sequence[str | None]) -> "pa.Array":
    import pyarrow as pa

    octets = [cell.encode() if cell else b"" for cell in cells]
    validity = _bits(np.array([cell is not None for cell in cells])) if None in cells else None
    offsets, data = pa.py_buffer(_offsets(octets)), pa.py_buffer(b"".join(octets))
    return pa.StringArray.from_buffers(len(cells), offsets, data, validity)


def _lists(cells: Sequence[Sequence[str]]) -> "pa.Array":
    import pyarrow as pa

    return pa.ListArray.from_arrays(_numbers(_offsets(cells)), _strings([name for cell in cells for name in cell]))


def _offsets(parts: Sequence[Sized]) -> np.ndarray:
    return np.append(0, np.fromiter(map(len, parts), np.int64, len(parts)).cumsum()).astype(np.int32)


def _bits(flags: np.ndarray) -> "pa.Buffer":
    import pyarrow as pa

    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def repeated(names: list[str], times: Sequence[int]) -> "pa.Array":
    """Return a column of strings that has each name so many times in a row."""
    import pyarrow as pa

    octets, lengths = [name.encode() for name in names], np.array(times, np.intp)
    offsets = np.append(0, np.repeat(np.array([*map(len, octets)], np.intp), lengths).cumsum()).astype(np.int32)
    data = b"".join(map(operator.mul, octets, times))
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def columns(source: "pa.Table") -> Columns:
    return {name: column.to_numpy() for name, column in zip(source.column_names, source.columns, strict=True)}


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
