"""What `Evaluator.add` must be told in place of a benchmark's index and layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ray_eval.errors import InputError
from ray_eval.protocol import index_entries
from ray_eval.protocol.clips import Target
from ray_eval.protocol.frame_names import natural_key
from ray_eval.scores.frames import Columns, rows_of


@dataclass(frozen=True)
class Addition:
    """The arguments of one call, other than its masks."""

    video: str
    track: str | None
    subsets: tuple[str, ...]
    row: int | None
    seconds: float | None
    declined: bool | None = None


@dataclass(frozen=True)
class ArrayRules:
    """With a `track` the masks are binary, and without they hold ids. Other rules derive from these."""

    track: str = ""  # a pattern for that argument
    meaning: str = "none"  # the same in words
    default_track: str | None = None
    one_of: tuple[str, ...] = ()  # subsets of which each track must name one
    other_masks: tuple[str, ...] = ()  # that must be given beside the truth
    single_frame: bool = False
    may_decline: bool = False  # whether a model can say, beside its mask, that the track has no target

    def target(self, added: Addition) -> Target:
        """Return what the masks are scored as. Raises InputError if the arguments do not fit the benchmark."""
        if self.one_of and len(set(self.one_of).intersection(added.subsets)) != 1:
            raise InputError(f"{added.video}: `subsets` must name one of: {', '.join(self.one_of)}.")
        if not re.fullmatch(self.track, added.track or ""):
            raise InputError(f"{added.video}: `track` cannot be {added.track!r} here. Give {self.meaning}.")
        if added.declined is not None and not self.may_decline:
            raise InputError(f"{added.video}: this benchmark does not take `declined`. Drop it.")
        return Target(added.video, added.track or self.default_track)

    def repeat(self, added: Addition) -> int:
        """Return what tells additions of one video and track apart, where the index may list a track twice."""
        return 0

    def subset_names(self, present: Collection[str]) -> list[str]:
        return [*self.one_of, *sorted(set(present).difference(self.one_of), key=natural_key)]

    def combined(self, additions: Sequence[tuple[Addition, Target]], tracks: Columns) -> tuple[Columns, Any]:
        """Return the tracks of all additions as files would give them, and the attributes of their dump."""
        return tracks, None


class InRowOrder(ArrayRules):
    """For scores that depend on the order of an index's rows. A track may be in several rows."""

    def target(self, added: Addition) -> Target:
        if added.row is None:
            raise InputError(f"{added.video}: this benchmark needs `row`, its place in the index.")
        return super().target(added)

    def repeat(self, added: Addition) -> int:
        return added.row or 0

    def combined(self, additions: Sequence[tuple[Addition, Target]], tracks: Columns) -> tuple[Columns, None]:
        seen = defaultdict[str, Counter[str]](Counter)
        names = [index_entries.numbered(track, seen[video]) for video, track in rows_of(tracks, "video", "track")]
        return tracks | {"track": np.array(names, object)}, None
