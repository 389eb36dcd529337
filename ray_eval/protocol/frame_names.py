"""Frames' file names, and the numbers in them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ray_eval.masks import rle
from ray_eval.storage import Files

_DIGITS = re.compile(r"([0-9]{1,18})")


def is_mask(name: str, converted: bool = True) -> bool:
    return name[-4:].lower() == ".png" or (converted and name.endswith(rle.SUFFIX))


def masks_among(files: Files) -> tuple[Files, list[str]]:
    """Return the mask files of a folder, and their stems."""
    names, converted = files.names, files.source.kind == "converted"
    if f"{files.joined}/".count(".png/") == len(files):  # as nearly always
        return files, f"{files.joined}/".split(".png/")[:-1]
    kept = [index for index, name in enumerate(names) if is_mask(name, converted)]
    return files if len(kept) == len(names) else files.take(kept), [names[index][:-4] for index in kept]


def natural_key(name: str) -> list[str | int]:
    """Return a key that sorts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(_DIGITS.split(name))]


def are_numbers(stems: Sequence[str]) -> bool:
    digits = "".join(stems)
    return digits.isascii() and digits.isdigit() and all(stems)


def frame_numbers(stems: Sequence[str]) -> list[int | None]:
    """Return each name's frame number. Of several numbers, it is the one that varies among names of the same pattern.

    None where a name has no number, or several vary.
    """
    if are_numbers(stems):
        return list(map(int, stems))
    split = [_DIGITS.split(stem) for stem in stems]
    patterns = defaultdict(list)
    for parts in split:
        patterns[tuple(parts[::2])].append(parts[1::2])
    places = {pattern: _varying(rows) for pattern, rows in patterns.items()}
    return [None if (at := places[tuple(parts[::2])]) is None else int(parts[1 + 2 * at]) for parts in split]


def _varying(rows: list[list[str]]) -> int | None:
    varying = [at for at, column in enumerate(zip(*rows, strict=True)) if len(set(column)) > 1]
    if not varying and rows[0]:
        longest = max(map(len, rows[0]))
        varying = [at for at, digits in enumerate(rows[0]) if len(digits) == longest]
    return varying[0] if len(varying) == 1 else None
