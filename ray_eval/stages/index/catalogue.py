"""Opening the truth, and reading its index files into a list of videos that is cut for the survey's tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ray_eval import storage
from ray_eval.problems import samples
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Selection, Video
from ray_eval.runs.digests import key_of
from ray_eval.runs.settings import Settings
from ray_eval.storage import Sighting, Tree

_CHUNKS_WANTED, _FEWEST_VIDEOS, _MOST_VIDEOS = 32, 16, 128


@dataclass(frozen=True)
class VideoChunk:
    """Some videos, and just enough of the truth's tree to list them."""

    tree: Tree
    videos: Sequence[Video]
    jpegs: Images | None  # with a folder of frames for each video


@dataclass(frozen=True)
class TruthIndex:
    """What the driver learns from the index files."""

    where: str  # the folder of videos
    split: str | None
    subsets: Sequence[str]
    labels_digest: str
    videos_by_chunk: list[list[str]]
    remote_folders: dict[str, Sequence[str]]  # by video, if listing them takes requests
    sightings: list[Sighting]
    warnings: Sequence[str]
    advice: Mapping[str, str]


@dataclass(frozen=True)
class IndexRequest:
    settings: Settings
    files: tuple[tuple[str, str], ...]  # the benchmark's own options that name a file, each with its URI
    work: str

    def read(self, tree: Tree) -> Catalogue:
        truth = self.settings.benchmark.configured(dict(self.files)).truth
        return truth.read(tree, Selection(self.settings.split, self.work))


def open_truth(opener: Callable[[str, str], Tree], uri: str, work: str) -> tuple[list[Sighting], list[Tree]]:
    """Return what was seen, and the tree as the only part. A tar is converted under `work`."""
    sightings, tree = storage.with_sightings(opener, uri, work)
    return sightings, [tree]


def read_index(tree: Tree, request: IndexRequest) -> tuple[TruthIndex, list[Any]]:
    """Return the index; and as parts the catalogue's `labels` and `known`, then each chunk of videos."""
    sightings, catalogue = storage.with_sightings(request.read, tree)
    videos, masks = catalogue.videos, catalogue.tree
    size = min(max(len(videos) // _CHUNKS_WANTED, _FEWEST_VIDEOS), _MOST_VIDEOS)
    groups = [videos[first : first + size] for first in range(0, len(videos), size)]
    jpegs = catalogue.images if catalogue.images and catalogue.images.has_video_folders else None
    chunks = [
        VideoChunk(
            masks.only(folder for video in some for folder in video.folders),
            some,
            jpegs and replace(jpegs, tree=jpegs.tree.only(jpegs.folder_of(video.name) for video in some)),
        )
        for some in groups
    ]
    index = TruthIndex(
        masks.uri,
        catalogue.split,
        catalogue.subsets,
        key_of(catalogue.labels),
        [[video.name for video in some] for some in groups],
        {video.name: video.folders for video in videos} if masks.lists_by_request else {},
        sightings,
        catalogue.warnings,
        catalogue.advice,
    )
    return index, [catalogue.labels, catalogue.known, *chunks]


def list_folders(chunk: VideoChunk, folders: Sequence[str]) -> tuple[list[Sighting], list[Tree]]:
    """Return what was seen, and as the only part a tree that knows these folders of a store."""
    sightings, tree = storage.with_sightings(chunk.tree.loaded, folders)
    return sightings, [tree]


def folders_found(tree: Tree, request: IndexRequest) -> str:
    """Return some of the names that lie where the videos should, for a message."""
    return samples(request.read(tree).tree.names_many([""])[0][0])


def images_of(tree: Tree, request: IndexRequest) -> Images | None:
    """Return the folder of the videos' JPEG frames, where the layout has one."""
    return request.read(tree).images
