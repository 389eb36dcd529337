"""What a benchmark says about its truth: videos, the clips that they are scored in, and where predictions lie."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from ray_eval.storage import Files, Tree

TrackKey = tuple[str, str]  # video, track


@dataclass(frozen=True)
class Polygons:
    """One record of masks.polygons per frame."""

    height: int
    width: int
    records: tuple[bytes, ...]

    def take(self, frames: slice) -> "Polygons":
        return replace(self, records=self.records[frames])


@dataclass(frozen=True)
class Target:
    """One folder of a prediction, and the truth that it is set against.

    With a `track`, the prediction is binary, and its truth is the union of the clip's `sources` (of their `ids`,
    where they hold ids). Without, it holds ids, and its tracks are `prefix` and an object's id.
    """

    folder: str
    track: str | None = None
    prefix: str = ""
    sources: tuple[int, ...] = (0,)
    ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Clip:
    """Frames of one video whose truth is decoded once for all its targets and all models."""

    video: str
    joined_frames: str  # their names between slashes: one string per clip keeps the driver small
    sources: tuple[Files | Polygons, ...]  # each has one mask per frame
    values: Literal["ids", "binary"]  # what the sources hold
    targets: tuple[Target, ...]
    objects: tuple[int, ...] | None = ()  # None: the ids that the scored true frames show
    end_ids: tuple[int, ...] = ()  # with `objects` None: those of the first and last frames, where they count too
    white_is_object: bool = False  # the only object is drawn as 255
    ends: tuple[str, ...] = ()  # the first and last frames, where they were cut off as not scored
    withheld: bool = False  # the truth is not public: `sources` has at most the first frame

    @property
    def frames(self) -> list[str]:
        return self.joined_frames.split("/") if self.joined_frames else []

    def __len__(self) -> int:
        return self.joined_frames.count("/") + 1 if self.joined_frames else 0

    def take(self, frames: slice) -> "Clip":
        sources = tuple(source.take(frames) for source in self.sources)
        return replace(self, joined_frames="/".join(self.frames[frames]), sources=sources)

    def without_ends(self) -> "Clip":
        frames = self.frames
        return replace(self.take(slice(1, -1)), ends=(frames[0], frames[-1]))


class Video(Protocol):
    """What the index says about one video. It is sent to a task, which lists and checks its files."""

    @property
    def name(self) -> str: ...

    @property
    def folders(self) -> Sequence[str]:
        """Those that `clips` looks into."""

    def clips(self, tree: Tree) -> list[Clip]:
        """With all frames, scored or not. Raises TruthError."""


class TruthError(Exception):
    """Something wrong with one video's truth. Those of all videos are reported together."""

    def __init__(self, kind: str, advice: str, folder: str, names: Sequence[str] = ("",), detail: str = "") -> None:
        self.kind, self.advice, self.folder, self.names, self.detail = kind, advice, folder, names, detail


@dataclass(frozen=True)
class Catalogue:
    """A split, from its index files alone."""

    tree: Tree
    videos: Sequence[Video]
    split: str | None  # None where no list says what the split is, so that every video found is scored
    subsets: Sequence[str] = ()  # the benchmark's own, in the order shown
    tags: dict[TrackKey, tuple[str, ...]] = field(default_factory=dict)  # tracks' subsets, in the index's order
    images: Tree | None = None  # where <video>/<frame>.jpg would be


@dataclass(frozen=True)
class Selection:
    """What a benchmark's reader is asked for."""

    split: str | None
    work: str  # a folder for converted files
    vocabulary: str | None = None
