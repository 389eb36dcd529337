"""Lists, CSV and JSON as people, Windows and spreadsheets save them. `where` names the file in messages."""

import csv
import io
import json
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ray_eval.errors import InputError

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def decode(data: bytes, where: str, errors: str = "strict") -> str:
    """Return the text of a file in UTF-8, 16 or 32, with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def lines(data: bytes, where: str) -> list[str]:
    """Return the distinct lines that are not blank, stripped, in order."""
    return list(dict.fromkeys(filter(None, map(str.strip, decode(data, where).splitlines()))))


def csv_rows(
    data: bytes,
    where: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    by_position: Mapping[str, int] | None = None,
    unchecked: Sequence[str] = (),
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's place for messages, and its stripped cells by column. Every cell stays text.

    Columns are found by their headings, except those `by_position`, which are required too. Those `unchecked` are
    given as they are, if the file has them, and never get it refused.
    """
    # Spreadsheets save in the system's code page, which does no harm in a column that is not wanted.
    text = decode(data, where, "replace")
    try:
        separator, header_line, header = _find_header(text, where, required)
        wanted = {name: header.index(name) for name in (*required, *optional) if name in header}
        if twice := [name for name in wanted if header.count(name) > 1]:
            raise InputError(f"{where}, line {header_line}: two columns are named {twice[0]}. Remove one.")
        for name in (name for name in optional if name not in header):
            if near := [cell for cell in header if re.fullmatch(rf"{name}(s|[ _-]?(id|name|number))", cell)]:
                raise InputError(f"{where}, line {header_line}: is the column {near[0]} meant as {name}? Rename it.")
        prose = {name: header.index(name) for name in unchecked if name in header}
        if by_position:
            wanted, required = wanted | dict(by_position), [*required, *by_position]
        reader = _reader(text, separator, strict=True)
        for cells in reader:
            cells, place = [cell.strip() for cell in cells], f"{where}, line {reader.line_num}"
            if reader.line_num <= header_line or not any(cells) or [cell.lower() for cell in cells] == header:
                continue
            if any(cells[len(header) :]):
                raise InputError(f"{place}: more cells than the header has. Quote cells that hold '{separator}'.")
            row = dict.fromkeys((*optional, *required), "")
            row |= {name: cells[at] for name, at in wanted.items() if at < len(cells)}
            if any("\ufffd" in cell for cell in row.values()):
                raise InputError(f"{place}: this is not UTF-8 text. Save the file as UTF-8.")
            if blank := [name for name in required if not row[name]]:
                raise InputError(f"{place}: the column {blank[0]} is empty. Fill it, or remove the row.")
            yield place, row | {name: cells[at] for name, at in prose.items() if at < len(cells)}
    except csv.Error as error:
        raise InputError(f"{where} is not valid CSV ({error}). Check its quotation marks.") from None


def csv_headings(data: bytes, where: str, required: Sequence[str]) -> list[str]:
    """Return the headings, in lower case, of the header that `csv_rows` would find."""
    try:
        return _find_header(decode(data, where, "replace"), where, required)[2]
    except csv.Error as error:
        raise InputError(f"{where} is not valid CSV ({error}). Check its quotation marks.") from None


def _reader(text: str, separator: str, strict: bool) -> Any:
    # Strict reading notices an unclosed quote, which would swallow rows; it also rejects spaces after a closed one.
    text = re.sub(rf'" +(?=[{separator}]|\r|\n|$)', '"', text)
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(text: str, where: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """Return the separator, the header's line number, and its cells in lower case."""
    for number, line in zip(range(1, _TITLE_ROWS + 1), io.StringIO(text, newline=None), strict=False):
        for separator in _SEPARATORS:
            header = [cell.strip().lower() for cell in next(_reader(line, separator, strict=False), [])]
            if set(required) <= set(header):
                return separator, number, header
    first = next(iter(text.strip().splitlines()), "")[:80]
    raise InputError(f"{where} has no header with the columns {', '.join(required)}. It starts with {first!r}.")


def plain_number(cell: str) -> str:
    """Return a whole number that a spreadsheet wrote as 01, 1.0, 1,00 or 1E+00 in plain digits; else the cell."""
    if re.fullmatch(r"[0-9]{1,9}([.,]0{1,2})?|[0-9]([.,][0-9]{1,9})?[eE]\+0[0-8]", cell):
        number = float(cell.replace(",", "."))
        return str(int(number)) if number.is_integer() else cell
    return cell


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    """Return the rows as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([_without_formula(cell) for cell in row] for row in rows)
    return out.getvalue().encode()


def without_guard(cell: str) -> str:
    """Return a cell of `csv_bytes` as it was given, without the apostrophe that keeps it from being a formula."""
    return cell[1:] if cell.startswith("'") and _without_formula(cell[1:]) == cell else cell


def _without_formula(cell: Any) -> Any:
    if not isinstance(cell, str) or cell[:1].isalnum():
        return cell
    return f"'{cell}" if _FORMULA.match(cell) and not re.fullmatch(r"-[\d.]+", cell) else cell


def json_value(data: bytes, where: str) -> Any:
    try:
        return JSON_DECODER.decode(decode(data, where))
    except (ValueError, RecursionError) as error:
        raise invalid_json(where, error) from None


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=1, allow_nan=False).encode() + b"\n"


def invalid_json(where: str, cause: Exception | str) -> InputError:
    cause = "it is nested too deeply" if isinstance(cause, RecursionError) else cause
    return InputError(f"{where} is not valid JSON: {cause}. Write or download it again.")


def field(parent: Any, key: str, kind: Any, place: str) -> Any:
    """Return `parent[key]`, which must be there and be of that type."""
    if not isinstance(parent, dict) or key not in parent:
        raise InputError(f"{place}: the key `{key}` is missing. See `ray-eval benchmarks NAME` for the layout.")
    if not isinstance(parent[key], kind):
        raise InputError(
            f"{place}: `{key}` cannot be {reprlib.repr(parent[key])}. See `ray-eval benchmarks NAME` for the layout."
        )
    return parent[key]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} occurs twice in one object")
            seen.add(key)
    return members


JSON_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
