"""AVSBench: the objects that make a sound, in five frames a video, from one source (S4) or several (MS3)."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

from ray_eval.errors import InputError
from ray_eval.problems import Problem
from ray_eval.protocol import index_entries
from ray_eval.protocol.accents import spellings
from ray_eval.protocol.array_rules import InRowOrder
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.clips import Clip, Target, TrackKey
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import Metrics
from ray_eval.protocol.predictions.layout import Dump, Layout
from ray_eval.protocol.predictions.outlines import TruthOutline
from ray_eval.protocol.predictions.pairing import Pairer
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Labels, NotInTruth, Selection
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import listed_frames, true_frames
from ray_eval.scores import in_fours, j_and_f
from ray_eval.scores.frames import Columns, region_j
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks
from ray_eval.storage import Tree, join, text

_FRAMES = range(1, 6)  # as the truth numbers them
_SPLITS = "train", "val", "test"
_UNCLEAR_NUMBERING = Problem(
    "videos whose frames could be numbered from 0 or from 1",
    "",
    "Give exactly five files, numbered 0 to 4 as the official code saves them, or 1 to 5 as the truth has them.",
)


@dataclass(frozen=True)
class SoundingVideo:
    name: str
    targets: tuple[Target, ...]  # one for each of its rows. Truth and prediction have the same folders

    @property
    def folders(self) -> list[str]:
        return [spelling for target in self.targets for spelling in spellings(target.folder)]

    def clips(self, tree: Tree) -> list[Clip]:
        frames, clips = [f"{self.name}_{number}" for number in _FRAMES], []
        for target in self.targets:
            files, stems = true_frames(tree, target.folder)
            withheld = len(stems) == 1
            source = files if withheld else listed_frames(files, stems, frames, target.folder)
            clips.append(Clip(self.name, "/".join(frames), (source,), "binary", (target,), withheld=withheld))
        return clips


def read(tree: Tree, selection: Selection, setting: str, columns: dict[str, int]) -> Catalogue:
    """`columns` are the positions in the index of what a video's folders are named after, the outer one first."""
    index = f"{setting}_meta_data.csv"
    root = folders.find_root(tree, {index})
    if root is None:
        raise NotInTruth(f"{tree.uri} has no {index}. Give --truth the folder that holds it and {setting}_data/.")
    rows = list(text.csv_rows(root.read(index), root.where(index), ["split"], by_position=columns))
    for place, row in ((place, row) for place, row in rows if row["split"].lower() not in _SPLITS):
        raise InputError(f"{place}: the split {row['split']!r} is none of {', '.join(_SPLITS)}. Correct it.")
    if selection.split not in (known := {row["split"].lower() for _, row in rows}):
        raise folders.unknown_split(selection.split, known, root.where(index))
    targets, tags, repeats = (
        defaultdict(list),
        dict[TrackKey, tuple[str, ...]](),
        defaultdict[str, Counter[str]](Counter),
    )
    for place, row in ((place, row) for place, row in rows if row["split"].lower() == selection.split):
        parts = [index_entries.plain_name(row[column], place) for column in columns]
        track = index_entries.numbered("1", repeats[row["name"]])
        targets[row["name"]].append(Target(join(*parts), track))
        tags[row["name"], track] = ()  # which keeps the tracks in the index's order
    videos = [SoundingVideo(name, tuple(own)) for name, own in targets.items()]
    masks = root.subtree(f"{setting}_data/gt_masks/{selection.split}")
    return Catalogue(masks, videos, selection.split, labels=Labels(tags))


class EitherNumbering(Pairer):
    """The official code saves frames 1 to 5 under the numbers 0 to 4. Each video's files show which they follow."""

    def names_wanted(self, clip: Clip, path: str, stems: list[str]) -> list[str]:
        endings = (stem.rpartition("_")[2] for stem in stems)
        numbers = {int(ending) for ending in endings if ending.isascii() and ending.isdigit()}
        from_0, from_1 = 0 in numbers, _FRAMES[-1] in numbers
        # With neither end there, a frame is missing either way. Only scoring the others needs to know which.
        is_open = self.missing in ("zero", "empty") and not (from_0 or from_1) and not numbers.isdisjoint(_FRAMES)
        if is_open or (from_0 and from_1):
            self.pairs.faults.add(_UNCLEAR_NUMBERING, path)
        return [f"{clip.video}_{int(frame[-1]) - 1}" for frame in clip.frames] if from_0 else clip.frames


class SoundDump(Dump):
    pairer = EitherNumbering


class SoundLayout(Layout):
    def locate(self, tree: Tree, truth: TruthOutline, work: str) -> Dump:
        return SoundDump(super().locate(tree, truth, work).tree)


def frame_scores(frames: Columns) -> Columns:
    return {"J": region_j(frames), "J_official": in_fours.frame_j(frames)}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    sums = in_fours.f_sums(frames, tracks)
    scores = {"J_official": tracks.mean(frames["J_official"]), "F_single": in_fours.f_alone(sums)}
    return scores | {"J": tracks.mean(frames["J"])} | j_and_f.diagnostics(frames, tracks) | sums


def _benchmark(setting: str, columns: dict[str, int], summary: str, folder: str) -> Benchmark:
    return Benchmark(
        f"avsbench-{setting}",
        Manual(
            f"AVSBench, {summary}; its F is a lower bound",
            f"`{setting}_meta_data.csv`, and binary `{setting}_data/gt_masks/<split>/{folder}/<name>_<t>.png` for t "
            "from 1 to 5.",
            f"Binary `{folder}/<name>_<t>.png`, for t from 0 to 4, as the official code saves them, or from 1 to 5.",
            "`J_official` is the papers' mIoU and `F_official` their F-score. Both follow the official code, which "
            "pools the index's rows in fours, rewards background where the truth is empty, and leaves such frames out "
            "of F. `F_single` pools no rows, and `J` is as in DAVIS. The official code tries 255 thresholds on a "
            "model's probabilities and keeps the best, so **F from binary masks is a lower bound** of the published "
            "kind. `J_official` is exact.",
            "the AVSBench code (OpenNLPLab/AVSBench, f7414af), to the precision of its 32-bit floats",
            ours="A video's track is `1`, and `1#2` if the index lists it again.",
        ),
        Truth(partial(read, setting=setting, columns=columns), "test"),
        Measure(),
        Metrics(
            frame_scores,
            track_scores,
            (in_fours.J_OFFICIAL, in_fours.F_OFFICIAL, mean_of("F_single"), mean_of("J"), *j_and_f.DIAGNOSTICS),
            ("J_official", "F_official", "F_single"),
            (mean_of("J"),),
            caveat="F from binary masks is a lower bound: published F-scores take the best threshold on probabilities.",
        ),
        SoundLayout(),
        arrays=InRowOrder(default_track="1"),
    )


S4 = _benchmark("s4", {"category": 2, "name": 0}, "one source of sound", "<category>/<name>")
MS3 = _benchmark("ms3", {"name": 0}, "several sources of sound", "<name>")
