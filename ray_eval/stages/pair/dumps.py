"""Opening one model's predictions, and cutting them to the shards of the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ray_eval import storage
from ray_eval.protocol.predictions.layout import Dump
from ray_eval.protocol.predictions.outlines import TruthOutline
from ray_eval.protocol.rle_files import open_file_or_tree
from ray_eval.runs.settings import Settings
from ray_eval.stages.index.survey import VideoRange, clips_in
from ray_eval.storage import Sighting, Tree


@dataclass(frozen=True)
class DumpRoot:
    """What the driver learns of a dump before it is paired."""

    uri: str
    attributes: Any
    sightings: list[Sighting]


def open_dump(uri: str, work: str) -> tuple[list[Sighting], list[Tree]]:
    """Return what was seen, and the tree as the only part. A tar is converted under `work`."""
    sightings, tree = storage.with_sightings(open_file_or_tree, uri, work)
    return sightings, [tree]


def find_dump(opened: Tree | str, truth: TruthOutline, settings: Settings, work: str) -> Dump:
    """Return the dump whose root lies somewhere in a tree, or at a URI that is still to be opened."""
    tree = opened if isinstance(opened, Tree) else open_file_or_tree(opened, work)
    return settings.benchmark.predictions.locate(tree, truth, work)


def locate_dump(opened: Tree | str, truth: TruthOutline, settings: Settings, work: str) -> tuple[DumpRoot, list[Dump]]:
    """Return the root, and as parts the dump cut to each shard. A dump of one folder is one part for them all."""
    with storage.witnessed() as witness:
        dump = find_dump(opened, truth, settings, work)
        parts = dump.cut(truth.shards)
    return DumpRoot(dump.tree.uri, dump.attributes, witness.sightings()), parts


def explain_no_match(
    opened: Tree | str, truth: TruthOutline, videos: Sequence[VideoRange], settings: Settings, work: str
) -> str:
    """Return the message for a dump in which no file is named like a true frame."""
    return settings.benchmark.predictions.nothing_matches(
        find_dump(opened, truth, settings, work), truth, clips_in(videos)
    )
