"""Ref-AVS: ten frames per row of its index, in subsets that are never merged."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.benchmarks import layout
from ray_eval.benchmarks.accents import spellings
from ray_eval.benchmarks.clips import Catalogue, Clip, Selection, Target, TrackKey
from ray_eval.benchmarks.label_video import listed_frames, true_frames
from ray_eval.benchmarks.protocol import Benchmark, Manual, Scoring
from ray_eval.counting import Tolerance
from ray_eval.errors import InputError
from ray_eval.scores import audio_visual
from ray_eval.scores.frames import Columns
from ray_eval.scores.subsets import Subset, select
from ray_eval.storage import Tree, text

_INDEX = "metadata.csv"
_SUBSETS = {"test_s": "seen", "test_u": "unseen", "test_n": "null", "val": "val", "train": "train"}
_FRAMES = [f"{t:05}" for t in range(10)]


@dataclass(frozen=True)
class SoundingVideo:
    name: str
    targets: dict[str, list[Target]]  # by the folder of their truth; null rows have none

    @property
    def folders(self) -> list[str]:
        videos = dict.fromkeys(folder.partition("/")[0] for folder in self.targets if folder)
        return [spelling for video in videos for spelling in spellings(video)]

    def clips(self, tree: Tree) -> list[Clip]:
        clips = []
        for folder, targets in self.targets.items():
            sources = (listed_frames(*true_frames(tree, folder), _FRAMES, folder),) if folder else ()
            clips.append(Clip(self.name, "/".join(_FRAMES), sources, "binary", tuple(targets)))
        return clips


def read(tree: Tree, selection: Selection) -> Catalogue:
    root = layout.find_root(tree, {_INDEX})
    if root is None:
        raise InputError(f"{tree.uri} has no {_INDEX}. Give --truth the folder that holds it and gt_mask/.")
    rows = list(text.csv_rows(root.read(_INDEX), root.where(_INDEX), ("vid", "uid", "split", "fid")))
    splits = _splits(selection.split, {row["split"].lower() for _, row in rows}, root.where(_INDEX))
    targets: dict[str, dict[str, list[Target]]] = defaultdict(lambda: defaultdict(list))
    tags, repeats = dict[TrackKey, tuple[str, ...]](), Counter[str]()
    for place, row in rows:
        split = row["split"].lower()
        # The published index has rows of no split, but a test split misspelt would lose a row in silence.
        if split.startswith("test") and split not in _SUBSETS:
            raise InputError(f"{place}: {row['split']!r} is not test_s, test_u or test_n. Correct it.")
        if split not in splits:
            continue
        video, uid = layout.plain_name(row["vid"], place), layout.plain_name(row["uid"], place)
        target = Target(uid, layout.numbered(uid, repeats))
        if split == "test_n":
            targets[video][""].append(replace(target, sources=()))
        else:
            fid = text.plain_number(row["fid"])
            if not fid.isascii() or not fid.isdigit():
                raise InputError(f"{place}: the fid {fid!r} is not a whole number. Correct it.")
            targets[video][f"{uid.rsplit('_', 2)[0]}/fid_{fid}"].append(target)
        tags[video, str(target.track)] = (_SUBSETS[split],)
    videos = [SoundingVideo(name, dict(by_folder)) for name, by_folder in targets.items()]
    return Catalogue(root.subtree("gt_mask"), videos, selection.split, [_SUBSETS[split] for split in splits], tags)


def _splits(asked: str | None, present: set[str], where: str) -> list[str]:
    tests = ["test_s", "test_u", "test_n"]
    known = present & _SUBSETS.keys() | ({"test"} if present & {*tests} else set())
    parts = layout.split_parts(asked, known, where)
    return [split for split in _SUBSETS if split in parts or (split in tests and "test" in parts)]


def _subsets(tracks: Columns, members: dict[str, np.ndarray]) -> list[Subset]:
    """A subset of the user's own is scored within each of the benchmark's, as `seen/<name>`."""
    users = {name for tags in tracks["subsets"] for name in tags[1:]}
    own = {name: rows for name, rows in members.items() if name in _SUBSETS.values() and name not in users}
    within = {
        f"{part}/{name}": common
        for name, rows in members.items()
        for part in own
        if name not in own and len(common := np.intersect1d(rows, own[part]))
    }
    families = {True: audio_visual.NULL_SCORES, False: audio_visual.REFERRED_SCORES}
    return [
        Subset(name, select(tracks, rows), families[name.partition("/")[0] == "null"])
        for name, rows in (own | within).items()
    ]


REF_AVS = Benchmark(
    "ref-avs",
    Manual(
        "Ref-AVS: expressions about sight and sound, in seen, unseen and null subsets",
        "`metadata.csv`, and binary `gt_mask/<uid less its last two fields>/fid_<fid>/0000<t>.png`. The split `test` "
        "is `test_s`, `test_u` and `test_n`; each of those, and `val`, can be scored alone.",
        "Binary `<uid>/0000<t>.png` for t from 0 to 9, at the truth's size or at 256 x 256.",
        "`seen`, `unseen` and `null` are never merged. `J_official`, `F_official` and `S_official` follow the code "
        "behind published tables, which pools rows in fours and rewards background where the truth is empty. `J`, `F` "
        "(a region score here) and `S` follow the paper's definitions, and differ by tens of points. Lower S is "
        "better. For a 256 x 256 prediction the truth is shrunk as the official code does. A repeated uid counts "
        "again, as `<uid>#2`.",
        "the Ref-AVS code (GeWu-Lab/Ref-AVS, 82eb688), to the precision of its 32-bit floats",
        ours="The layout of the prediction: the official code scores in memory.",
    ),
    read,
    Scoring(
        Tolerance.NONE,
        audio_visual.frame_scores,
        audio_visual.track_scores,
        audio_visual.REFERRED_SCORES + audio_visual.NULL_SCORES,
        ("J_official", "F_official", "S_official", "J", "F", "S"),
        "Set the _official scores beside published numbers; J, F and S follow the paper's definitions. "
        "Lower S is better.",
        _subsets,
        tuple(_SUBSETS.values()),
    ),
    "test",
    network_side=256,
    track_argument=(".+", "the uid"),
)
