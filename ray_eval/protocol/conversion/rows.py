"""Reading the rows of Parquet and JSON Lines files, whatever their columns mean."""

import contextlib
import gzip
import io
import itertools
import json
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.storage import Files, text

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

PARQUET, JSON_LINES = (".parquet",), (".jsonl", ".ndjson", ".jsonl.gz")
_LONGEST_LINE, _LONGEST_GLANCE = 32 << 20, 1 << 20
_ROWS_AT_ONCE, _READ_AT_ONCE = 2048, 8 << 20
_FIRST_ROWS = 8

Row = dict[str, Any]  # by the columns' names in lower case


class TableLayout(NamedTuple):
    columns: list[str]
    group_bytes: list[int]  # unpacked, of each row group. JSON Lines are one group


def is_parquet(file: Files) -> bool:
    return file.joined.lower().endswith(PARQUET)


def layout_of(file: Files) -> TableLayout:
    """Return the columns of a table's file, with those that its folders' names give; of JSON Lines, the first rows'."""
    if not is_parquet(file):
        keys = {key: None for _, row in itertools.islice(_json_rows(file), _FIRST_ROWS) for key in row}
        return TableLayout([*keys, *_partition(file)], file.sizes.tolist()) if keys else TableLayout([], [])
    with _parquet(file) as table:
        groups = [table.metadata.row_group(at).total_byte_size for at in range(table.num_row_groups)]
        return TableLayout([*map(str.lower, table.schema_arrow.names), *_partition(file)], groups)


def starts_as_rows(file: Files, key: str) -> bool:
    """Whether a .json file holds JSON Lines with this key, as Spark and Ray Data write them under that suffix."""
    with storage.open_listed(file) as opened, contextlib.suppress(ValueError, RecursionError):
        first = json.loads(opened.readline(_LONGEST_GLANCE))
        return isinstance(first, dict) and isinstance(first.get(key), str | int)
    return False


def numbered_rows(file: Files, groups: Sequence[int], wanted: Collection[str]) -> Iterator[tuple[int, Row]]:
    """Yield the rows of these groups, each with its line or its place in the file, from 1."""
    partition = _partition(file)
    for number, row in _parquet_rows(file, groups, wanted) if is_parquet(file) else _json_rows(file):
        yield number, partition | row if partition else row


def _partition(file: Files) -> Row:
    """Return the columns that folders such as `video=bear` stand for."""
    steps = (step.partition("=") for step in file.folder.split("/"))
    return {name.lower(): unquote(value) for name, sign, value in steps if sign}


def _json_rows(file: Files) -> Iterator[tuple[int, Row]]:
    where, number = file.where(0), 0
    with storage.open_listed(file) as opened:
        data: Any = gzip.GzipFile(fileobj=opened) if file.joined.lower().endswith(".gz") else opened
        try:
            lines = io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4]))
            while line := lines.readline(_LONGEST_LINE):
                number += 1
                if len(line) == _LONGEST_LINE:
                    raise InputError(f"{where}, line {number} is longer than {_LONGEST_LINE >> 20} MB, the limit.")
                # Files that were joined end to end each keep their byte-order mark.
                if line := line.lstrip("\ufeff").strip():
                    row = text.JSON_DECODER.decode(line)
                    if not isinstance(row, dict):
                        raise ValueError("it is not an object")
                    yield number, {name.lower(): value for name, value in row.items()}
            lines.detach()
        except UnicodeError:
            raise InputError(f"{where}: this is not UTF-8 text. Save the file as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply" if isinstance(error, RecursionError) else error)
            raise InputError(
                f"{where}, line {number} is no row ({cause}). Write one JSON object on each line."
            ) from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{where} is damaged or cut short ({error}). Write or copy it again.") from None


@contextlib.contextmanager
def _parquet(file: Files) -> Iterator["pq.ParquetFile"]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with storage.open_seekable(file) as opened:
        try:
            yield pq.ParquetFile(opened, buffer_size=_READ_AT_ONCE, pre_buffer=False, page_checksum_verification=True)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(
                f"{file.where(0)} is damaged, cut short or not Parquet ({error!s:.120}). Write or copy it again."
            ) from None


def _parquet_rows(file: Files, groups: Sequence[int], wanted: Collection[str]) -> Iterator[tuple[int, Row]]:
    with _parquet(file) as table:
        names = [name for name in table.schema_arrow.names if name.lower() in wanted]
        keys = [name.lower() for name in names]
        if len(set(keys)) < len(keys):
            raise InputError(f"{file.where(0)} has two columns of one name among {', '.join(names)}. Remove one.")
        number = sum(table.metadata.row_group(at).num_rows for at in range(groups[0]))
        for batch in table.iter_batches(_ROWS_AT_ONCE, groups, names, use_threads=False):
            for cells in zip(*(_values(batch.column(name)) for name in names), strict=True):
                number += 1
                yield number, dict(zip(keys, cells, strict=True))


def _values(column: "pa.Array") -> list[Any]:
    """Return the cells as plain data. An extension type is never asked for them: Ray's would unpickle its bytes."""
    import pyarrow as pa

    if isinstance(column, pa.ExtensionArray):
        return _values(column.storage)
    if pa.types.is_struct(column.type) and column.type.num_fields:
        names, fields = [field.name for field in column.type], map(_values, column.flatten())
        rows = zip(column.is_valid().to_pylist(), zip(*fields, strict=True), strict=True)
        return [dict(zip(names, cells, strict=True)) if is_valid else None for is_valid, cells in rows]
    return [f"a value of the type {column.type}"] * len(column) if _holds_extension(column.type) else column.to_pylist()


def _holds_extension(kind: "pa.DataType") -> bool:
    import pyarrow as pa

    inner = (kind.field(at).type for at in range(kind.num_fields))
    return isinstance(kind, pa.BaseExtensionType) or any(map(_holds_extension, inner))
