"""The little that is needed of the truth to cut it into shards, and to find its videos in a dump."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ray_eval.protocol.clips import Clip, Target

_BETWEEN = "\0"  # one string pickles a hundred times faster than a list of its parts


class VideoOutline(NamedTuple):
    name: str
    masks: int  # predicted ones, per model
    joined_folders: str  # where a dump has them
    joined_entries: str  # the names that this puts in the dump's root


class ShardOutline(NamedTuple):
    joined_videos: str
    joined_folders: str
    joined_entries: str

    @classmethod
    def of(cls, videos: Sequence[VideoOutline]) -> "ShardOutline":
        names, _, folders, entries = zip(*videos, strict=True)
        return cls(*map(_BETWEEN.join, (names, folders, entries)))

    @property
    def videos(self) -> list[str]:
        return self.joined_videos.split(_BETWEEN)

    @property
    def folders(self) -> list[str]:
        return self.joined_folders.split(_BETWEEN)

    @property
    def deepest(self) -> int:
        """The most slashes in a video's name."""
        return max(video.count("/") for video in self.videos) if "/" in self.joined_videos else 0

    @property
    def entries(self) -> list[str]:
        return self.joined_entries.split(_BETWEEN)


class TruthOutline(NamedTuple):
    benchmark: str  # its name, for messages
    shards: Sequence[ShardOutline]
    known: Any  # as the catalogue has it


def outline_of(clips: Sequence[Clip]) -> VideoOutline:
    """Return the outline of the one video that these clips are of."""
    folders = folders_to_list(clips[0].video, (target for clip in clips for target in clip.targets))
    if folders == [""]:
        entries = [frame for clip in clips for frame in clip.frames]
    else:
        entries = [folder.partition("/")[0] for folder in folders]
    masks = sum(len(clip) * len(clip.targets) for clip in clips)
    return VideoOutline(clips[0].video, masks, _BETWEEN.join(folders), _BETWEEN.join(entries))


def folders_to_list(video: str, targets: Iterable[Target]) -> list[str]:
    """Return the targets' folders; or the video's own for those below it, as in a bucket each costs a request."""
    return list(dict.fromkeys(video if one.folder.startswith(f"{video}/") else one.folder for one in targets))
