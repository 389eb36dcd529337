"""Opening one model's predictions, and finding where in them the videos lie."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ray_eval import storage
from ray_eval.benchmarks import Benchmark, rle_files
from ray_eval.benchmarks.accents import composed, spellings
from ray_eval.benchmarks.clips import Clip, Target
from ray_eval.benchmarks.frame_names import is_mask
from ray_eval.errors import InputError
from ray_eval.problems import samples
from ray_eval.runs.settings import Settings
from ray_eval.stages.pair.outlines import ShardOutline, folders_to_list
from ray_eval.stages.pair.rounds import ROOT_NAMES, Rounds, read_rounds
from ray_eval.storage import Sighting, Tree, join

_DEEPEST = 64
_RESULTS = "results.json"


@dataclass(frozen=True)
class Dump:
    tree: Tree  # at the root of the benchmark's layout
    rounds: Rounds | None = None

    def targets(self, clip: Clip) -> tuple[Target, ...]:
        return self.rounds.targets(clip.video) if self.rounds else clip.targets

    def folders(self, shard: ShardOutline) -> list[str]:
        """Return every folder that may hold predictions for the shard, in all its spellings."""
        folders = shard.folders
        if rounds := self.rounds:
            folders = [folder for video in shard.videos for folder in folders_to_list(video, rounds.targets(video))]
        return [spelling for folder in dict.fromkeys(folders) for spelling in spellings(folder)]


@dataclass(frozen=True)
class DumpRoot:
    """What the driver learns of a dump before it is paired."""

    uri: str
    timings: dict[str, list[float]] | None
    sightings: list[Sighting]


def open_dump(uri: str, settings: Settings, work: str) -> tuple[list[Sighting], list[Tree]]:
    """Return what was seen, and the tree as the only part. A tar or a JSON file is converted under `work`."""
    with storage.witnessed() as witness:
        if not uri.lower().endswith(".json") or storage.stat(uri) is None:
            tree = storage.open_tree(uri, work)
        elif settings.protocol.takes_json:
            tree = rle_files.open_results(uri, work)
        else:
            raise InputError(f"{uri}: {settings.benchmark} takes PNG files, not JSON. Give a folder or an archive.")
    return witness.sightings(), [tree]


def find_dump(opened: Tree | str, shards: Sequence[ShardOutline], settings: Settings, work: str) -> Dump:
    """Return the dump whose root lies somewhere in a tree, or at a URI that is still to be opened."""
    tree = opened if isinstance(opened, Tree) else open_dump(opened, settings, work)[1][0]
    benchmark = settings.protocol
    if benchmark.has_rounds:
        root = _find_root(tree, ROOT_NAMES, benchmark, work)
        return Dump(root, read_rounds(tree, root))
    return Dump(_find_root(tree, {composed(name) for shard in shards for name in shard.entries}, benchmark, work))


def locate_dump(
    opened: Tree | str, shards: Sequence[ShardOutline], settings: Settings, work: str
) -> tuple[DumpRoot, list[Dump]]:
    """Return the root, and as parts the dump cut to each shard. A dump of one folder is one part for them all."""
    with storage.witnessed() as witness:
        dump = find_dump(opened, shards, settings, work)
        if settings.protocol.frames_are_tracks:
            parts = [replace(dump, tree=dump.tree.loaded([""]))]
        else:
            parts = [replace(dump, tree=dump.tree.only(dump.folders(shard))) for shard in shards]
    return DumpRoot(dump.tree.uri, dump.rounds.known_timings() if dump.rounds else None, witness.sightings()), parts


def _find_root(tree: Tree, expected: Collection[str], protocol: Benchmark, work: str) -> Tree:
    """A results.json counts only where there are no PNG masks: beside those, it is as likely a file of scores."""
    roots: dict[str, int] = {}  # how many expected names each holds
    level, seen, results = [""], list[str](), list[str]()
    for _ in range(_DEEPEST):
        deeper = []
        for folder, (folders, files) in zip(level, tree.names_many(level), strict=True):
            names = [name[:-4] for name in files if is_mask(name)] if protocol.frames_are_tracks else folders
            matches = [name for name in names if composed(name) in expected]
            if len(matches) == 1 and _wraps_videos(tree, join(folder, matches[0]), expected, protocol):
                matches = []
            has_masks = protocol.frames_are_tracks or _holds_masks(tree, [join(folder, name) for name in matches])
            # Inside a root, an unscored video's numbered folders may happen to be named like a few videos.
            outer = max(
                (count for root, count in roots.items() if folder.startswith(f"{root}/".lstrip("/"))), default=1
            )
            if len(matches) >= outer and has_masks:
                roots[folder] = len(matches)
            videos = set(matches if folder in roots else ())
            deeper += [join(folder, name) for name in folders if name not in videos]
            seen = max(seen, names, key=len)
            results += [join(folder, _RESULTS)] * (protocol.takes_json and _RESULTS in files)
        _require_one(tree, roots)
        if not (level := deeper):
            break
    if results and not roots and not _holds_masks(tree, [""], _DEEPEST):
        _require_one(tree, results)
        return _find_root(rle_files.open_results_in(tree, results[0], work), expected, protocol, work)
    if not roots:
        wanted = ["start_1", "round_1"] if protocol.has_rounds else sorted(expected)
        raise InputError(_no_names(tree.uri, wanted, seen or tree.names_many([""])[0][1], protocol))
    return tree.subtree(next(iter(roots)))


def _wraps_videos(tree: Tree, folder: str, expected: Collection[str], protocol: Benchmark) -> bool:
    """A wrapper may be named like a video: DAVIS's split `train` has a video `train`. Numbers may be objects."""
    if protocol.frames_are_tracks or protocol.has_rounds:
        return False
    [(inner, files)] = tree.names_many([folder])
    return not any(map(is_mask, files)) and any(composed(name) in expected and not name.isdigit() for name in inner)


def _require_one(tree: Tree, candidates: Collection[str]) -> None:
    if len(candidates) > 1:
        first, second, *_ = map(tree.where, candidates)
        raise InputError(f"both {first} and {second} hold predictions. Give --pred the one that is meant.")


def nothing_matches(dump: Dump, clips: Sequence[Clip], protocol: Benchmark) -> str:
    """The message for a dump whose root was found, but no frame below it: the names where the two sides part."""
    wanted = [
        join(target.folder, f"{frame}.png").split("/")
        for clip in clips
        for target in dump.targets(clip)
        for frame in clip.frames[:5]
    ]
    tree = dump.tree
    while True:
        [(folders, files)] = tree.names_many([""])
        present = set(folders)
        step = next((parts[0] for parts in wanted if len(parts) > 1 and parts[0] in present), None)
        if step is None:
            return _no_names(tree.uri, list(dict.fromkeys(parts[0] for parts in wanted)), folders + files, protocol)
        tree, wanted = tree.subtree(step), [parts[1:] for parts in wanted if parts[0] == step]


def _no_names(where: str, expected: Sequence[str], found: Sequence[str], protocol: Benchmark) -> str:
    has_json = protocol.takes_json and any(name.lower().endswith(".json") for name in found)
    return (
        f"{where} has no PNG masks under a name that the truth has.\n"
        f"  expected: {samples(expected)}\n  found:    {samples(found)}\n"
        f"Check --split, or rename them: `ray-eval benchmarks {protocol.name}` shows the layout."
        + (" For predictions in JSON, give --pred that file itself." if has_json else "")
    )


def _holds_masks(tree: Tree, folders: list[str], depth: int = 4) -> bool:
    """Tells predictions from a sibling folder of JPEG frames or previews. Usually the first look settles it."""
    for folder in folders:
        [(inner, files)] = tree.names_many([folder])
        if any(map(is_mask, files)) or (depth and _holds_masks(tree, [join(folder, n) for n in inner], depth - 1)):
            return True
    return False
