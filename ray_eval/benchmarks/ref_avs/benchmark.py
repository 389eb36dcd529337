"""The index of Ref-AVS, its subsets, and the parts that it is put together from."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ray_eval.benchmarks.ref_avs import scores
from ray_eval.errors import InputError
from ray_eval.protocol import index_entries
from ray_eval.protocol.accents import spellings
from ray_eval.protocol.array_rules import Addition, InRowOrder
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.clips import Clip, Target, TrackKey
from ray_eval.protocol.measure import AtNetworkSize
from ray_eval.protocol.metrics import J_AND_F, Members, Metrics, ModelTracks, SubsetRules
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Labels, NotInTruth, Selection, Wording
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import listed_frames, true_frames
from ray_eval.scores.frames import select
from ray_eval.scores.subsets import Score, Subset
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
    root = folders.find_root(tree, {_INDEX})
    if root is None:
        raise NotInTruth(f"{tree.uri} has no {_INDEX}. Give --truth the folder that holds it and gt_mask/.")
    rows = list(text.csv_rows(root.read(_INDEX), root.where(_INDEX), ("vid", "uid", "split", "fid"), unchecked=["exp"]))
    splits = _splits(selection.split, {row["split"].lower() for _, row in rows}, root.where(_INDEX))
    targets: dict[str, dict[str, list[Target]]] = defaultdict(lambda: defaultdict(list))
    tags, wordings, repeats = dict[TrackKey, tuple[str, ...]](), {}, Counter[str]()
    for place, row in rows:
        split = row["split"].lower()
        # The published index has rows of no split, but a test split misspelt would lose a row in silence.
        if split.startswith("test") and split not in _SUBSETS:
            raise InputError(f"{place}: {row['split']!r} is not test_s, test_u or test_n. Correct it.")
        if split not in splits:
            continue
        video, uid = index_entries.plain_name(row["vid"], place), index_entries.plain_name(row["uid"], place)
        target = Target(uid, index_entries.numbered(uid, repeats))
        if split == "test_n":
            targets[video][""].append(replace(target, sources=()))
        else:
            fid = text.plain_number(row["fid"])
            if not fid.isascii() or not fid.isdigit():
                raise InputError(f"{place}: the fid {fid!r} is not a whole number. Correct it.")
            targets[video][f"{uid.rsplit('_', 2)[0]}/fid_{fid}"].append(target)
        tags[video, str(target.track)] = (_SUBSETS[split],)
        if "exp" in row:
            wordings[video, str(target.track)] = Wording(row["exp"])
    videos = [SoundingVideo(name, dict(by_folder)) for name, by_folder in targets.items()]
    subsets, labels = [_SUBSETS[split] for split in splits], Labels(tags, wordings=wordings)
    return Catalogue(root.subtree("gt_mask"), videos, selection.split, subsets, labels)


def _splits(asked: str | None, present: set[str], where: str) -> list[str]:
    tests = ["test_s", "test_u", "test_n"]
    known = present & _SUBSETS.keys() | ({"test"} if present & {*tests} else set())
    parts = folders.split_parts(asked, known, where)
    return [split for split in _SUBSETS if split in parts or (split in tests and "test" in parts)]


class NeverMerged(SubsetRules):
    """There is no `all`. A subset of the user's own is scored within each of the benchmark's, as `seen/<name>`."""

    def arranged(self, tracks: ModelTracks, members: Members, every_score: tuple[Score, ...]) -> list[Subset]:
        users = {name for tags in tracks.columns["subsets"] for name in tags[1:]}
        own = {name: rows for name, rows in members.items() if name in self.leading and name not in users}
        within = {
            f"{part}/{name}": common
            for name, rows in members.items()
            for part in own
            if name not in own and len(common := np.intersect1d(rows, own[part]))
        }
        families = {True: scores.NULL_SCORES, False: scores.REFERRED_SCORES}
        return [
            Subset(name, select(tracks.columns, rows), families[name.partition("/")[0] == "null"])
            for name, rows in (own | within).items()
        ]


class RowArrays(InRowOrder):
    """A null row has no truth, and a subset without rows is not listed."""

    def target(self, added: Addition) -> Target:
        return replace(super().target(added), sources=() if "null" in added.subsets else (0,))

    def subset_names(self, present: Collection[str]) -> list[str]:
        return [name for name in super().subset_names(present) if name in present]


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
        subsets={
            "seen": "expressions for objects of a category in the training set",
            "unseen": "expressions for objects of a category that is not in the training set",
            "null": "expressions that fit no object",
            "val": "the validation split",
            "train": "the training split",
        },
    ),
    Truth(read, "test"),
    AtNetworkSize(side=256),
    Metrics(
        scores.frame_scores,
        scores.track_scores,
        scores.REFERRED_SCORES + scores.NULL_SCORES,
        ("J_official", "F_official", "S_official", "J", "F", "S"),
        (*J_AND_F.curves, scores.S),
        "Set the _official scores beside published numbers; J, F and S follow the paper's definitions. "
        "Lower S is better.",
        NeverMerged(leading=tuple(_SUBSETS.values())),
    ),
    arrays=RowArrays(".+", "the uid", one_of=tuple(_SUBSETS.values())),
)
