"""What a benchmark's reader makes of a data set's index files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ray_eval.errors import InputError
from ray_eval.protocol.clips import Clip, TrackKey
from ray_eval.storage import Tree

RESTORE = "Check --truth and --split, or copy the data set again."


class Video(Protocol):
    """What the index says about one video. It is sent to a task, which lists and checks its files."""

    @property
    def name(self) -> str: ...

    @property
    def folders(self) -> Sequence[str]:
        """Those that `clips` looks into."""

    def clips(self, tree: Tree) -> list[Clip]:
        """Return its clips with all frames, scored or not. Raises TruthError."""


@dataclass(frozen=True)
class ListedVideo:
    """A video whose index says all that there is to know."""

    listed: Sequence[Clip]
    folders = ()

    @property
    def name(self) -> str:
        return self.listed[0].video

    def clips(self, tree: Tree) -> list[Clip]:
        return list(self.listed)


class NotInTruth(InputError):
    """The index or the masks were not found at all. They may lie there in a form that is not read.

    `advice` is a way out that holds only if they do not.
    """

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause, advice)
        self.cause, self.advice = cause, advice

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.cause, self.advice]))


class TruthError(Exception):
    """Something wrong with one video's truth. Those of all videos are reported together."""

    def __init__(self, kind: str, advice: str, folder: str, names: Sequence[str] = ("",), detail: str = "") -> None:
        self.kind, self.advice, self.folder, self.names, self.detail = kind, advice, folder, names, detail


class Regrouping(NamedTuple):
    """A file beside the truth has put tracks into the benchmark's subsets, in place of the benchmark's own rule."""

    signature: tuple[str, str]  # a name and a value, which tells one such file from another
    caveat: str


class Wording(NamedTuple):
    """What a track was asked for with."""

    text: str  # the expression or phrase; empty where the index has none
    targets: int | None = None  # how many objects it names, where the index says so


def as_words(value: object) -> str:
    """Return an index's expression as text that can be stored. No score rests on it, so nothing is refused."""
    return "" if value is None else str(value).encode(errors="replace").decode()


@dataclass(frozen=True)
class Labels:
    """What the index says about tracks. Where it gives their subsets, it also gives their order."""

    subsets: Mapping[TrackKey, tuple[str, ...]] = field(default_factory=dict)
    texts: Mapping[str, Mapping[TrackKey, str]] = field(default_factory=dict)  # more columns for tracks.parquet
    regrouping: Regrouping | None = None
    wordings: Mapping[TrackKey, Wording] = field(default_factory=dict)  # of the tracks that have words


@dataclass(frozen=True)
class Images:
    """Where the videos' JPEG frames would be. Scoring never needs them."""

    tree: Tree
    path: str = "{video}/{frame}.jpg"
    are_turned: bool = False  # whether the masks fit them as their EXIF orientation turns them

    @property
    def has_video_folders(self) -> bool:
        return self.path.startswith("{video}/")

    def folder_of(self, video: str) -> str:
        return self.path.rpartition("/")[0].format(video=video)


@dataclass(frozen=True)
class Catalogue:
    """A split, from its index files alone."""

    tree: Tree
    videos: Sequence[Video]
    split: str | None  # None where no list says what the split is, so that every video found is scored
    subsets: Sequence[str] = ()  # the benchmark's own, in the order shown
    labels: Labels = field(default_factory=Labels)
    images: Images | None = None
    known: Any = None  # what the benchmark's predictions are checked against, such as its categories
    warnings: Sequence[str] = ()
    advice: Mapping[str, str] = field(
        default_factory=dict
    )  # by kind of fault in a dump: what in the truth may explain it


@dataclass(frozen=True)
class Selection:
    """What a benchmark's reader is asked for."""

    split: str | None
    work: str  # a folder for converted files
