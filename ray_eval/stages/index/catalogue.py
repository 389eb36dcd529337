"""Opening the truth, and reading its index files into a list of videos that is cut for the survey's tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ray_eval import storage
from ray_eval.benchmarks import find
from ray_eval.benchmarks.clips import Selection, Video
from ray_eval.problems import samples
from ray_eval.runs.digests import key_of
from ray_eval.storage import Sighting, Tree

_CHUNKS_WANTED, _FEWEST_VIDEOS, _MOST_VIDEOS = 32, 16, 128


@dataclass(frozen=True)
class VideoChunk:
    """Some videos, and just enough of the truth's tree to list them."""

    tree: Tree
    videos: Sequence[Video]


@dataclass(frozen=True)
class TruthIndex:
    """What the driver learns from the index files."""

    where: str  # the folder of videos
    split: str | None
    subsets: Sequence[str]
    tags_digest: str
    videos_by_chunk: list[list[str]]
    remote_folders: dict[str, Sequence[str]]  # by video, if listing them takes requests
    sightings: list[Sighting]


def open_truth(uri: str, work: str) -> tuple[list[Sighting], list[Tree]]:
    """Return what was seen, and the tree as the only part. A tar is converted under `work`."""
    sightings, tree = storage.with_sightings(storage.open_tree, uri, work)
    return sightings, [tree]


def read_index(tree: Tree, benchmark: str, selection: Selection) -> tuple[TruthIndex, list[Any]]:
    """Return the index; and as parts the tracks' tags, then each chunk of videos."""
    sightings, catalogue = storage.with_sightings(find(benchmark).read, tree, selection)
    videos, masks = catalogue.videos, catalogue.tree
    size = min(max(len(videos) // _CHUNKS_WANTED, _FEWEST_VIDEOS), _MOST_VIDEOS)
    groups = [videos[first : first + size] for first in range(0, len(videos), size)]
    chunks = [VideoChunk(masks.only(folder for video in some for folder in video.folders), some) for some in groups]
    index = TruthIndex(
        masks.uri,
        catalogue.split,
        catalogue.subsets,
        key_of(catalogue.tags),
        [[video.name for video in some] for some in groups],
        {video.name: video.folders for video in videos} if masks.lists_by_request else {},
        sightings,
    )
    return index, [catalogue.tags, *chunks]


def list_folders(chunk: VideoChunk, folders: Sequence[str]) -> tuple[list[Sighting], list[Tree]]:
    """Return what was seen, and as the only part a tree that knows these folders of a store."""
    sightings, tree = storage.with_sightings(chunk.tree.loaded, folders)
    return sightings, [tree]


def folders_found(tree: Tree, benchmark: str, selection: Selection) -> str:
    """Return some of the names that lie where the videos should, for a message."""
    return samples(find(benchmark).read(tree, selection).tree.names_many([""])[0][0])


def images_of(tree: Tree, benchmark: str, selection: Selection) -> Tree | None:
    """Return the folder of the videos' JPEG frames, where the layout has one."""
    return find(benchmark).read(tree, selection).images
