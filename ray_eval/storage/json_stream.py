"""JSON files too large to parse whole, read one member at a time by the standard library's own scanner.

ijson and msgspec silently keep the last of two equal keys, and refuse UTF-16 and a byte-order mark.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ray_eval.errors import InputError
from ray_eval.storage.text import JSON_DECODER, invalid_json

_CHUNK = 1 << 22
# Of one value, which is built whole. A number takes up to 40 bytes of memory, and a string, list or object up to 250.
_MOST_CHARACTERS, _MOST_ITEMS, _MOST_COMPOUNDS = 100_000_000, 16_000_000, 2_000_000
_SPACE = re.compile(r"\s*")


def members(file: BinaryIO, where: str, shape: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the values below the outer containers, each with the keys that lead to it.

    `shape` has those containers' opening brackets: "{{" is an object of objects, and "[" is a list. A last "?"
    is a list where there is one; any other value there is yielded whole.
    """
    scanner = _Scanner(file, where)
    try:
        yield from scanner.members(shape, ())
        if scanner.peek():
            raise ValueError("something follows its end")
    except (ValueError, RecursionError) as error:
        raise invalid_json(where, error) from None


class _Scanner:
    """A window on a file's text: `_at` is the position in it, and `_passed` counts the characters before it."""

    def __init__(self, file: BinaryIO, where: str) -> None:
        self._file, self._where = file, where
        self._decoder: codecs.IncrementalDecoder | None = None
        self._text, self._at, self._passed = "", 0, 0

    def members(self, shape: str, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
        if shape == "?":
            shape = "[" if self.peek() == "[" else ""
        if not shape:
            yield keys, self._value(keys)
            return
        if self.peek() not in (shape[0], ""):
            kind = "an object" if shape[0] == "{" else "a list"
            raise InputError(
                f"{self._where}: {'/'.join(keys) or 'the top level'} is not {kind}. "
                "See `ray-eval benchmarks NAME` for the layout."
            )
        self._expect(shape[0])
        closer, seen = "}" if shape[0] == "{" else "]", set[str]()
        while self.peek() != closer:
            if seen:
                self._expect(",")
            key = self._key() if closer == "}" else str(len(seen))
            if key in seen:
                raise ValueError(f"the key {key!r} occurs twice in one object")
            seen.add(key)
            if shape[1:]:
                yield from self.members(shape[1:], (*keys, key))
            else:  # without a generator for each of what may be millions
                yield (*keys, key), self._value((*keys, key))
        self._at += 1

    def peek(self) -> str:
        """Return the next character after any spaces, or '' at the end."""
        if (ahead := self._text[self._at : self._at + 1]).strip():
            return ahead
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read():
                return self._text[self._at : self._at + 1]

    def _expect(self, character: str) -> None:
        if not (ahead := self.peek()):
            raise ValueError("it is cut short")
        if ahead != character:
            raise ValueError(f"expected {character} at character {self._passed + self._at}")
        self._at += 1

    def _key(self) -> str:
        self._expect('"')
        self._at -= 1
        key = self._value(())
        self._expect(":")
        return key

    def _value(self, keys: tuple[str, ...]) -> Any:
        self.peek()
        while True:
            try:
                value, end = JSON_DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.pos >= len(self._text) - 16 or error.msg.startswith("Unterminated string")
                if not ran_out:
                    raise ValueError(f"{error.msg.lower()}, at character {self._passed + error.pos}") from None
                if not self._read_on(keys):
                    raise ValueError("it is cut short, or malformed at its end") from None
                continue
            # A number near the end of the text may go on in the next chunk.
            if end < len(self._text) - 16 or not self._read_on(keys):
                self._at = end
                return value

    def _read_on(self, keys: tuple[str, ...]) -> bool:
        """Append more of the value that starts here: all of it, if it is long. Return False at the file's end."""
        if len(self._text) - self._at < _CHUNK // 2:
            return self._read()
        from ray_eval.storage import json_extent_kernel as extent  # Numba takes a second to import.

        pieces, length, tally = [self._text[self._at :]], 0, np.zeros(extent.TALLY_LENGTH, np.int64)
        while not extent.reaches_end(np.frombuffer(pieces[-1].encode(errors="replace"), np.uint8), tally):
            length += len(pieces[-1])
            self._require_bounded(keys, length, tally[extent.COMMAS], tally[extent.COMPOUNDS])
            if (more := self._next_text()) is None:
                break
            pieces.append(more)
        self._require_bounded(keys, length, tally[extent.COMMAS], tally[extent.COMPOUNDS])
        if len(pieces) == 1:
            return self._read()
        self._text, self._passed, self._at = "".join(pieces), self._passed + self._at, 0
        return True

    def _require_bounded(self, keys: tuple[str, ...], characters: int, items: int, compounds: int) -> None:
        for count, limit, unit in (
            (characters, _MOST_CHARACTERS, "characters"),
            (items, _MOST_ITEMS, "items"),
            (compounds, _MOST_COMPOUNDS, "strings, lists and objects"),
        ):
            if count > limit:
                raise InputError(
                    f"{self._where}: the value at {'/'.join(keys)[:200] or 'the top level'} holds more than {limit} "
                    f"{unit}, the limit for one entry. Write each mask as an RLE string, and leave out other bulk."
                )

    def _read(self) -> bool:
        """Append the next chunk. Return False at the end."""
        if (more := self._next_text()) is None:
            return False
        self._text, self._passed, self._at = self._text[self._at :] + more, self._passed + self._at, 0
        return True

    def _next_text(self) -> str | None:
        data = self._file.read(_CHUNK)
        self._decoder = self._decoder or codecs.getincrementaldecoder(json.detect_encoding(data))()
        more = self._decoder.decode(data, final=not data)
        return more if data else None
