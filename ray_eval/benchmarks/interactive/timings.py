"""timings.csv: the seconds that each round took."""

import math
import re

from ray_eval.benchmarks.interactive.rounds import ROUNDS, Timings, sample_of
from ray_eval.errors import InputError
from ray_eval.storage import Tree, join, text

TIMINGS = "timings.csv"


def find_timings(top: Tree, root: Tree) -> str | None:
    """Return the path of the file beside the starts, or else in the nearest wrapper round them."""
    steps = root.root.removeprefix(top.root).strip("/").split("/")
    folders = ["/".join(steps[:depth]) for depth in range(len(steps), -1, -1)]
    listed = zip(folders, top.names_many(folders), strict=True)
    return next((join(at, name) for at, (_, files) in listed for name in files if name.lower() == TIMINGS), None)


def read_timings(tree: Tree, path: str) -> dict[tuple[str, int], float]:
    """Return the seconds by sample and round."""
    seconds = {}
    for place, row in text.csv_rows(tree.read(path), tree.where(path), ("video", "round", "seconds"), ["start"]):
        start, k = (_count(row[column] or "1", column, place) for column in ("start", "round"))
        key = sample_of(row["video"], start), k
        if key in seconds:
            raise InputError(f"{place}: {key[0]}, round {k} has a time already. Keep one row.")
        seconds[key] = _seconds(row["seconds"], place)
    return {key: value for key, value in seconds.items() if key[1] <= ROUNDS}


def timings_csv(timings: Timings) -> bytes:
    rows = [
        (*sample.rsplit("/start_", 1), number, seconds)
        for sample, times in timings.items()
        for number, seconds in enumerate(times, 1)
        if not math.isnan(seconds)
    ]
    return text.csv_bytes([("video", "start", "round", "seconds"), *rows])


def _count(cell: str, column: str, place: str) -> int:
    match = re.fullmatch(f"(?:{column}_)?0*([1-9][0-9]{{0,2}})(?:[.,]0+)?", cell)
    if match is None:
        raise InputError(f"{place}: the {column} {cell!r} is not a whole number from 1. Correct it.")
    return int(match[1])


def _seconds(cell: str, place: str) -> float:
    # A decimal comma is read, except where it could also separate thousands.
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", cell) or not re.fullmatch(
        r"([0-9]{1,9}([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?", cell
    ):
        raise InputError(f"{place}: {cell!r} is not a clear number of seconds. Write it like 12.5.")
    return float(cell.replace(",", "."))
