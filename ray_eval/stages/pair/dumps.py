"""Opening one model's predictions, and cutting them to the shards of the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ray_eval import storage
from ray_eval.problems import counted, is_or_are, samples
from ray_eval.protocol.accents import composed
from ray_eval.protocol.frame_names import is_mask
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
    warnings: list[str]
    is_converted: bool
    sightings: list[Sighting]


def open_dump(uri: str, settings: Settings, work: str) -> tuple[list[Sighting], list[Tree]]:
    """Return what was seen, and the tree as the only part. What can be is converted under `work` already."""
    sightings, tree = storage.with_sightings(open_file_or_tree, uri, work)
    settings.benchmark.predictions.prepare(tree, work)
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
        warnings = _unscored_names(dump.tree, truth) if settings.missing == "empty" else []
    return DumpRoot(dump.tree.uri, dump.attributes, warnings, bool(dump.tree.source.copies), witness.sightings()), parts


def _unscored_names(root: Tree, truth: TruthOutline) -> list[str]:
    """Return a warning of masks under names that the truth lacks. A misspelt one would pass for an empty prediction."""
    [(folders, files)], expected = (
        root.names_many([""]),
        {composed(name) for one in truth.shards for name in one.entries},
    )
    names = [name[:-4] for name in files if is_mask(name)] if truth.shards[0].folders[0] == "" else folders
    strays = [name for name in names if composed(name) not in expected]
    if len(strays) in (0, len(names)):  # or the layout has other folders above the videos
        return []
    unscored = f"{counted(len(strays), 'name')} that {is_or_are(len(strays))} not scored"
    return [f"{root.uri} has {unscored}: {samples(strays)}. Check that none is misspelt."]


def explain_no_match(
    opened: Tree | str, truth: TruthOutline, videos: Sequence[VideoRange], settings: Settings, work: str
) -> str:
    """Return the message for a dump in which no file is named like a true frame."""
    return settings.benchmark.predictions.nothing_matches(
        find_dump(opened, truth, settings, work), truth, clips_in(videos)
    )
