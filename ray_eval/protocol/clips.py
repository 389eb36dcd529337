"""Clips: the frames of a video, their true masks, and the predictions that are set against those."""

import enum
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ray_eval.masks.arrays import Arrays
from ray_eval.masks.polygons import Polygons
from ray_eval.storage import Files

TrackKey = tuple[str, str]  # video, track
Size = tuple[int, int]  # height, width


@dataclass(frozen=True)
class FilesWithGaps:
    """Files for some of the frames. The others' masks are empty."""

    files: Files
    has_file: bytes  # 1 or 0 for each frame

    @property
    def present(self) -> np.ndarray:
        return np.frombuffer(self.has_file, bool)

    def take(self, frames: slice | list[int]) -> "FilesWithGaps":
        positions, present = np.cumsum(self.present)[frames] - 1, self.present[frames]
        return FilesWithGaps(self.files.take(positions[present]), present.tobytes())

    def fingerprint(self) -> bytes:
        return self.has_file + self.files.fingerprint()


MaskSource = Files | FilesWithGaps | Polygons | Arrays  # one mask per frame


class Numbering(NamedTuple):
    """The numbers in the names of some frames."""

    first: int
    last: int
    frames: int

    @property
    def has_gaps(self) -> bool:
        return self.last - self.first >= self.frames


class White(enum.Enum):
    """What the value 255 means among true ids."""

    BACKGROUND = "no object"
    VOID = "cut out of both masks"
    ID = "an id like any other"


@dataclass(frozen=True)
class Target:
    """One folder of a prediction, and the truth that it is set against.

    With a `track`, the prediction is binary, and its truth is the union of the clip's `sources` (of their `ids`,
    where they hold ids). Without, it holds ids, and each object is a track. With no `folder`, its files lie in the
    dump's root. A `variant` tells several predictions of the same objects apart, such as those of two annotators.
    """

    folder: str
    track: str | None = None
    variant: Any = None
    sources: tuple[int, ...] = (0,)
    ids: tuple[int, ...] = ()

    def name_of(self, object_id: int) -> str:
        """Return the name under which the object's track is written."""
        if self.track is not None:
            return self.track
        return str(object_id) if self.variant is None else f"{self.variant}/{object_id}"


@dataclass(frozen=True)
class Clip:
    """Frames of one video whose truth is decoded once for all its targets and all models."""

    video: str
    joined_frames: str  # their names between slashes: one string per clip keeps the driver small
    sources: tuple[MaskSource, ...]
    values: Literal["ids", "binary", "instances"]  # what the sources hold. Instances are binary, and never united
    targets: tuple[Target, ...]
    objects: tuple[int, ...] | None = ()  # None: no index lists them, so they are found in the masks
    end_ids: tuple[int, ...] = ()  # with `objects` None: those of the first and last frames, where they count too
    white: White = White.BACKGROUND
    void: int = 0  # an id that the user has marked as cut out of both masks
    white_is_object: bool = False  # the only object is drawn as 255
    own_frames: tuple[tuple[int, str], ...] = ()  # each object's joined frames, where those are not all
    other_masks: tuple[tuple[str, tuple[int, ...]], ...] = ()  # by name, the sources that are no target's truth
    ends: tuple[str, str] = "", ""  # the first and the last frame, where it was cut off as not scored
    with_unscored: str = ""  # all its joined frames, where others than the `ends` were cut off
    filmed: Numbering | None = None  # of the video's JPEG frames, where only some have true masks
    withheld: bool = False  # the truth is not public: `sources` has at most each object's first mask
    size: Size | None = None  # of its frames, where that is known without their masks
    details: Any = None  # what else the benchmark's match needs to know

    @property
    def frames(self) -> list[str]:
        return self.joined_frames.split("/") if self.joined_frames else []

    @property
    def joined_whole(self) -> str:
        """The names of all its true frames, scored or not."""
        return self.with_unscored or "/".join(filter(None, [self.ends[0], self.joined_frames, self.ends[1]]))

    @property
    def lacks_masks(self) -> bool:
        """Whether a withheld clip is known to have more frames than masks. If not, it may merely be short."""
        return not self.sources or (isinstance(self.sources[0], Files) and len(self.sources[0]) != len(self))

    def __len__(self) -> int:
        return self.joined_frames.count("/") + 1 if self.joined_frames else 0

    def frames_of(self, object_id: int) -> set[str] | None:
        """Return the frames on which the object is scored, or None if it is scored on all."""
        return next((set(joined.split("/")) for owner, joined in self.own_frames if owner == object_id), None)

    def take(self, frames: slice | list[int]) -> "Clip":
        names = self.frames
        taken = names[frames] if isinstance(frames, slice) else [names[at] for at in frames]
        return replace(self, joined_frames="/".join(taken), sources=tuple(one.take(frames) for one in self.sources))
