"""An interactive model's predictions, as folders of starts and rounds or as arrays."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.benchmarks.interactive.rounds import ROUNDS, Round, Timings, sample_of
from ray_eval.benchmarks.interactive.timings import TIMINGS, find_timings, read_timings, timings_csv
from ray_eval.errors import InputError
from ray_eval.problems import Problem
from ray_eval.protocol.array_rules import Addition, ArrayRules
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.match import ByName
from ray_eval.protocol.predictions.layout import Dump, Layout
from ray_eval.protocol.predictions.outlines import ShardOutline, TruthOutline, folders_to_list
from ray_eval.protocol.predictions.paired import Pairs
from ray_eval.protocol.predictions.roots import RootSearch
from ray_eval.scores.frames import Columns
from ray_eval.storage import Tree, join

_ROOT_NAMES = frozenset(
    f"{level}_{number:0{digits}}" for level in ("start", "round") for number in range(10) for digits in (1, 2, 3)
)
_UNTIMED = Problem("rounds without a row in timings.csv", "", "Add their times, or remove the file to score without.")


@dataclass(frozen=True)
class RoundsDump(Dump):
    starts: int
    round_folders: Mapping[Round, str]
    reached: Mapping[str, int]  # by sample, the last round with masks or a time
    timings: Timings | None  # NaN where a round has no time

    @property
    def attributes(self) -> Timings | None:
        """The timings without gaps. A round without a time is one without masks, which took none."""
        if self.timings is None:
            return None
        return {sample: np.nan_to_num(times).tolist() for sample, times in self.timings.items()}

    def targets(self, clip: Clip) -> tuple[Target, ...]:
        return self._targets(clip.video)

    def folders(self, shard: ShardOutline) -> list[str]:
        return [folder for video in shard.videos for folder in folders_to_list(video, self._targets(video))]

    def pair(self, clips: Sequence[Clip], match: ByName, missing: str) -> Pairs:
        pairs = super().pair(clips, match, missing)
        for clip, predictions in zip(clips, pairs.predictions, strict=True):
            for prediction in predictions:
                start, number = prediction.target.variant
                times = (self.timings or {}).get(sample_of(clip.video, start))
                if times and math.isnan(times[number - 1]) and prediction.layers[0].source:
                    pairs.faults.add(_UNTIMED, prediction.target.folder)
        return pairs

    def files_to_upload(self) -> dict[str, bytes]:
        return {} if self.timings is None else {TIMINGS: timings_csv(self.timings)}

    def _targets(self, video: str) -> tuple[Target, ...]:
        """Every start needs its first round, and all rounds up to the last that it reached."""
        rounds = (
            Round(start, number + 1)
            for start in range(1, self.starts + 1)
            for number in range(self.reached.get(sample_of(video, start), 1))
        )
        return tuple(Target(join(self.round_folders.get(one, str(one)), video), variant=one) for one in rounds)


class RoundsLayout(Layout):
    has_variants, side_files = True, (TIMINGS,)

    def search(self, truth: TruthOutline) -> RootSearch:
        return RootSearch(truth.benchmark, _ROOT_NAMES, ["start_1", "round_1"], may_nest=True)

    def locate(self, tree: Tree, truth: TruthOutline, work: str) -> Dump:
        root = super().locate(tree, truth, work).tree
        starts = _numbered(root, "", "start")
        if starts and _numbered(root, "", "round"):
            raise InputError(f"{root.uri} holds both start_ and round_ folders. Move the rounds into a start.")
        found = {
            Round(start, number): folder
            for start, parent in (starts or {1: ""}).items()
            for number, folder in _numbered(root, parent, "round").items()
            if number <= ROUNDS
        }
        reached: dict[str, int] = defaultdict(int)
        for (start, number), (videos, _) in zip(found, root.names_many(found.values()), strict=True):
            for sample in (sample_of(video, start) for video in videos):
                reached[sample] = max(reached[sample], number)
        path = find_timings(tree, root)
        if path is None:
            return RoundsDump(root, max(starts, default=1), found, dict(reached), None)
        seconds = read_timings(tree, path)
        for (sample, number), spent in seconds.items():
            # A round that took time needs masks. One of 0 seconds may just say that the sample had stopped.
            reached[sample] = max(reached[sample], number if spent else 1)
        timings = {
            sample: [seconds.get((sample, k + 1), math.nan) for k in range(last)] for sample, last in reached.items()
        }
        timed_starts = [int(sample.rpartition("_")[2]) for sample, _ in seconds]
        return RoundsDump(root, max([1, *starts, *timed_starts]), found, dict(reached), timings)


class RoundArrays(ArrayRules):
    def target(self, added: Addition) -> Target:
        name = f"start_1/{added.track}" if (added.track or "").startswith("round_") else added.track
        super().target(replace(added, track=name))
        return Target(added.video, variant=Round.named(name or ""))

    def combined(self, additions: Sequence[tuple[Addition, Target]], tracks: Columns) -> tuple[Columns, Timings | None]:
        timings: dict[str, list[float]] = defaultdict(list)
        timed = any(added.seconds is not None for added, _ in additions)
        for added, target in sorted(additions, key=lambda pair: pair[1].variant):
            video, seconds, own = added.video, added.seconds, target.variant
            times = timings[sample_of(video, own.start)]
            if own.number != len(times) + 1:
                raise InputError(f"{video} has {own} but not round_{len(times) + 1}. Add that too.")
            if timed and (seconds is None or not seconds >= 0):
                raise InputError(f"{video}, {own}: `seconds` is {seconds}. Give it for all rounds or none.")
            times.append(seconds or 0.0)
        videos, starts = {added.video for added, _ in additions}, {target.variant.start for _, target in additions}
        if len(timings) < len(videos) * len(starts):
            raise InputError("some videos lack a start that others have. Add every start of every video.")
        return tracks, timings if timed else None


def _numbered(root: Tree, parent: str, level: str) -> dict[int, str]:
    """Return the folders such as `round_2`, by their number."""
    found: dict[int, str] = {}
    for name in root.names_many([parent])[0][0]:
        if match := re.fullmatch(f"{level}_([0-9]{{1,3}})", name):
            number, folder = int(match[1]), join(parent, name)
            if number == 0 or found.setdefault(number, folder) != folder:
                raise InputError(f"{root.where(folder)}: {level}s are numbered from 1, once each. Rename the folders.")
    return found
