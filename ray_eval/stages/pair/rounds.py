"""An interactive dump's starts, rounds and timings."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass

from ray_eval.benchmarks.accents import composed
from ray_eval.benchmarks.clips import Target
from ray_eval.errors import InputError
from ray_eval.scores.rounds import ROUNDS
from ray_eval.storage import Tree, join, text

ROOT_NAMES = frozenset(
    f"{level}_{number:0{digits}}" for level in ("start", "round") for number in range(10) for digits in (1, 2, 3)
)
_TIMINGS = "timings.csv"


@dataclass(frozen=True)
class Rounds:
    starts: int
    folders: dict[tuple[int, int], str]  # by start and round
    reached: dict[str, int]  # the last round with masks or a time, by sample: "<video>/start_<s>"
    timings: dict[str, list[float]] | None  # by sample; NaN where a round has no time

    def targets(self, video: str) -> tuple[Target, ...]:
        """Every start needs its first round, and all rounds up to the last that it reached."""
        return tuple(
            Target(join(self.folders.get((s, k), f"start_{s}/round_{k}"), video), prefix=f"start_{s}/round_{k}/")
            for s in range(1, self.starts + 1)
            for k in range(1, self.reached.get(f"{composed(video)}/start_{s}", 1) + 1)
        )

    def known_timings(self) -> dict[str, list[float]] | None:
        """Return the timings without gaps. A round without a time is one without masks, which took none."""
        if self.timings is None:
            return None
        return {sample: [0.0 if math.isnan(t) else t for t in times] for sample, times in self.timings.items()}


def read_rounds(top: Tree, root: Tree) -> Rounds:
    starts = _numbered(root, "", "start")
    if starts and _numbered(root, "", "round"):
        raise InputError(f"{root.uri} holds both start_ and round_ folders. Move the rounds into a start.")
    folders = {
        (s, k): folder
        for s, start in (starts or {1: ""}).items()
        for k, folder in _numbered(root, start, "round").items()
        if k <= ROUNDS
    }
    reached: dict[str, int] = defaultdict(int)
    for (s, k), (videos, _) in zip(folders, root.names_many(folders.values()), strict=True):
        for sample in (f"{composed(video)}/start_{s}" for video in videos):
            reached[sample] = max(reached[sample], k)
    path = _find_timings(top, root)
    if path is None:
        return Rounds(max(starts, default=1), folders, dict(reached), None)
    seconds = _read_timings(top, path)
    for (sample, k), spent in seconds.items():
        # A round that took time needs masks. One of 0 seconds may just say that the sample had stopped.
        reached[sample] = max(reached[sample], k if spent else 1)
    timings = {
        sample: [seconds.get((sample, k + 1), math.nan) for k in range(last)] for sample, last in reached.items()
    }
    timed_starts = [int(sample.rpartition("_")[2]) for sample, _ in seconds]
    return Rounds(max([1, *starts, *timed_starts]), folders, dict(reached), timings)


def _find_timings(top: Tree, root: Tree) -> str | None:
    """Beside the starts, or else in the nearest wrapper round them."""
    steps = root.root.removeprefix(top.root).strip("/").split("/")
    folders = ["/".join(steps[:depth]) for depth in range(len(steps), -1, -1)]
    listed = zip(folders, top.names_many(folders), strict=True)
    return next((join(at, name) for at, (_, files) in listed for name in files if name.lower() == _TIMINGS), None)


def _numbered(root: Tree, parent: str, level: str) -> dict[int, str]:
    found: dict[int, str] = {}
    for name in root.names_many([parent])[0][0]:
        if match := re.fullmatch(f"{level}_([0-9]{{1,3}})", name):
            number, folder = int(match[1]), join(parent, name)
            if number == 0 or found.setdefault(number, folder) != folder:
                raise InputError(f"{root.where(folder)}: {level}s are numbered from 1, once each. Rename the folders.")
    return found


def _read_timings(tree: Tree, path: str) -> dict[tuple[str, int], float]:
    seconds = {}
    for place, row in text.csv_rows(tree.read(path), tree.where(path), ("video", "round", "seconds"), ["start"]):
        start, k = (_count(row[column] or "1", column, place) for column in ("start", "round"))
        key = f"{composed(row['video'])}/start_{start}", k
        if key in seconds:
            raise InputError(f"{place}: {key[0]}, round {k} has a time already. Keep one row.")
        seconds[key] = _seconds(row["seconds"], place)
    return {key: value for key, value in seconds.items() if key[1] <= ROUNDS}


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
