"""Names and ids in an index file. `place` says, in a message, where in the file an entry stands."""

import re
import reprlib
from collections import Counter
from collections.abc import Sequence

from ray_eval.errors import InputError
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.storage import text


def plain_name(name: object, place: str) -> str:
    """Return a video's, track's or frame's name. It becomes one part of a path."""
    spelt = str(name) if type(name) in (str, int) else ""
    if not spelt or spelt.startswith(".") or "/" in spelt or "\\" in spelt or not spelt.isprintable():
        raise InputError(f"{place}: {reprlib.repr(name)} cannot be the name of a file or folder. Correct the entry.")
    return spelt


def plain_path(path: object, place: str) -> str:
    """Return a name that may have several parts, between slashes."""
    return "/".join(plain_name(part, place) for part in (path.split("/") if isinstance(path, str) else [path]))


def numbered(name: str, seen: Counter[str]) -> str:
    """Return the name, or `<name>#2` and so on if it is among those `seen`. It is added to them."""
    seen[name] += 1
    return name if seen[name] == 1 else f"{name}#{seen[name]}"


def frame_stems(names: Sequence[object], place: str) -> str:
    """Return an index's frame names, without image suffixes, joined by slashes."""
    stems = [re.sub(r"\.(jpe?g|png)$", "", plain_name(name, place), flags=re.IGNORECASE) for name in names]
    if len(set(stems)) < len(stems):
        raise InputError(f"{place}: a frame is listed twice. Correct the entry.")
    return "/".join(stems)


def object_ids(ids: Sequence[object], place: str) -> tuple[int, ...]:
    for value in ids:
        digits = str(value) if type(value) in (str, int) else ""
        if not re.fullmatch("[0-9]{1,5}", digits) or not 0 < int(digits) < 1 << 16:
            raise InputError(f"{place}: {reprlib.repr(value)} is not an object id from 1 to 65535. Correct the entry.")
    return tuple(sorted({int(str(value)) for value in ids}))


def whole_number(entry: object, key: str, place: str) -> int:
    """Return `entry[key]`, which may be a number or a string of digits."""
    value = text.field(entry, key, int | str, place)
    if not re.fullmatch("[0-9]{1,18}", str(value)):
        raise InputError(f"{place}: `{key}` cannot be {reprlib.repr(value)}. It is a whole number.")
    return int(value)


def frame_size(entry: object, place: str) -> tuple[int, int]:
    """Return the entry's `height` and `width`."""
    height, width = (text.field(entry, key, int, place) for key in ("height", "width"))
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise InputError(f"{place}: {width} x {height} is outside the limit of 1 to {MAX_SIDE} pixels a side.")
    return height, width


def is_crowd(annotation: dict[str, object], place: str) -> bool:
    """Return the annotation's `iscrowd`, which may be left out."""
    value = annotation.get("iscrowd")
    if value not in (None, 0, 1):
        raise InputError(f"{place}: `iscrowd` cannot be {reprlib.repr(value)}. Write the number 0 or 1.")
    return bool(value)
