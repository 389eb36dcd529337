"""DAVIS 2016 and 2017: semi-supervised, unsupervised and interactive."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ray_eval.benchmarks import layout, official
from ray_eval.benchmarks.clips import Catalogue, Selection, Target
from ray_eval.benchmarks.label_video import LabelVideo
from ray_eval.benchmarks.protocol import DAVIS, INTERACTIVE, Benchmark, Manual
from ray_eval.errors import InputError
from ray_eval.storage import Tree, text

EVALUATOR = "the DAVIS 2017 evaluator (davisvideochallenge/davis2017-evaluation, ac7c43f)"
ROOT_MARKERS = ("ImageSets", "Annotations", "Annotations_unsupervised")
ROUNDS_ARGUMENT = "start_[1-9][0-9]*/round_[1-8]", "a round, such as round_1 or start_2/round_8"
ROUNDS_LAYOUT = (
    "`start_<s>/round_<k>/<video>/<frame>.png` with ids, s and k from 1; with one start, that level may be left out. "
    "`timings.csv` beside those has the columns video, start, round and seconds (of that round alone)."
)
ROUNDS_RULES = (
    "Every frame gets plain J and F. A sample is a video under one start; it has 8 rounds, and 240 s per object. "
    "One that stops early keeps its last scores, and rounds that end after its time are dropped. "
    "Subset `round_<k>` has `J&F` and the mean `seconds` so far. `all` has the last round's scores, `AUC` (the area "
    "under J&F against time, over the time limit) and `J&F@60s`; those two are null without timings."
)


def read_2016(tree: Tree, selection: Selection) -> Catalogue:
    found, listed = find_videos(tree, selection.split, "Annotations", ("ImageSets/2016", "ImageSets/480p"))
    videos = [LabelVideo(name, name, (Target(name, "1"),), "binary", frames) for name, frames in listed.items()]
    return replace(found, videos=videos)


def read_2017(tree: Tree, selection: Selection, annotations: str = "Annotations") -> Catalogue:
    found, listed = find_videos(tree, selection.split, annotations)
    return replace(found, videos=[LabelVideo(name, name, (Target(name),), "first frame") for name in listed])


def find_videos(
    tree: Tree, split: str | None, annotations: str, list_folders: Sequence[str] = ("ImageSets/2017",)
) -> tuple[Catalogue, dict[str, str]]:
    """A catalogue without its videos; and their names, each with its frames if the split's list has them."""
    root = layout.find_root(tree, ROOT_MARKERS)
    if root is None:
        masks = layout.folder_of_videos(tree)
        return Catalogue(masks, [], None), dict.fromkeys(layout.every_video(masks), "")
    masks = layout.folder_of_videos(root.subtree(annotations))
    images = root.subtree("JPEGImages/480p")
    lists = {
        name.removesuffix(".txt"): f"{folder}/{name}"
        for folder in reversed(list_folders)
        for name in layout.names_in(root, folder)[1]
        if name.endswith(".txt")
    }
    if not lists:
        return Catalogue(masks, [], None, images=images), dict.fromkeys(layout.every_video(masks), "")
    frames: dict[str, dict[str, None]] = {}
    for part in layout.split_parts(split, lists, root.uri):
        where = root.where(lists[part])
        lines = text.lines(root.read(lists[part]), where)
        if not lines:
            raise InputError(f"{where} lists no video. Copy the data set again, or choose another --split.")
        for line in lines:
            # The 2016 release lists frames: an image's path, then its mask's.
            *_, video, frame = line.split()[-1].split("/") if "/" in line else (line, "")
            frames.setdefault(layout.plain_name(video, where), {})[frame.rpartition(".")[0]] = None
    return Catalogue(masks, [], split, images=images), {name: "/".join(stems) for name, stems in frames.items()}


DAVIS16 = Benchmark(
    "davis16",
    Manual(
        "DAVIS 2016: one object per video, also for language-guided methods",
        "`Annotations/480p/<video>/<frame>.png`, where non-zero is the object. "
        "`ImageSets/2016/<split>.txt` or `ImageSets/480p/<split>.txt` lists the videos.",
        "Binary `<video>/<frame>.png`.",
        "The first and last frames are not scored. Each video has one track, named `1`.",
        f"{EVALUATOR}, and the DAVIS site's per-frame J and F for 16 leaderboard entries",
    ),
    read_2016,
    DAVIS,
    "val",
    official.davis_files,
    skips_ends=True,
)
DAVIS17 = Benchmark(
    "davis17",
    Manual(
        "DAVIS 2017, semi-supervised",
        "`Annotations/480p/<video>/<frame>.png` with object ids. `ImageSets/2017/<split>.txt` lists the videos; "
        "`train+val` joins splits.",
        "`<video>/<frame>.png` with the same ids.",
        "The first and last frames are not scored. The objects are 1 up to the highest id in the first true frame; "
        "255 (void) is background. A higher predicted id is an error. Decay stays right past 256 frames, where the "
        "official code overflows.",
        EVALUATOR,
    ),
    read_2017,
    DAVIS,
    "val",
    official.davis_files,
    objects="first frame",
    skips_ends=True,
)
DAVIS17_UNSUPERVISED = Benchmark(
    "davis17-unsupervised",
    Manual(
        "DAVIS 2017 with up to 20 proposals per video",
        "As davis17, in `Annotations_unsupervised/480p`.",
        "`<video>/<frame>.png` with proposal ids 1 to 20.",
        "Every frame is scored, with void pixels cleared from both masks. Each object gets one proposal for the whole "
        "video, by the assignment with the highest sum of J&F; the column `proposal` records it. Tracks are named by "
        "the true id, also in the per-sequence file, which the official code numbers in proposal order.",
        EVALUATOR,
    ),
    partial(read_2017, annotations="Annotations_unsupervised"),
    DAVIS,
    "val",
    official.davis_files,
    objects="first frame",
    assigned_by="F",
    clears_void=True,
)
DAVIS17_INTERACTIVE = Benchmark(
    "davis17-interactive",
    Manual(
        "DAVIS 2017, refined over rounds of scribbles",
        "As davis17.",
        ROUNDS_LAYOUT,
        ROUNDS_RULES,
        f"per-frame scores of {EVALUATOR}, summarised by albertomontesg/davis-interactive (1fdb0c8)",
        ours="The layout of the prediction: the official program scores a live session.",
    ),
    read_2017,
    INTERACTIVE,
    "val",
    objects="first frame",
    has_rounds=True,
    track_argument=ROUNDS_ARGUMENT,
)
