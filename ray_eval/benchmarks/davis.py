"""DAVIS 2016 and 2017: semi-supervised and unsupervised."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ray_eval.counting import Disk
from ray_eval.errors import InputError
from ray_eval.protocol import faults, index_entries
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import Target, White
from ray_eval.protocol.match import ByAssignment
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import ALL, J_AND_F
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Selection
from ray_eval.protocol.truth.objects import in_first_frame
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import PngVideo, video_of_ids
from ray_eval.protocol.truth.scored_frames import without_ends
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.storage import Tree, text

EVALUATOR = "the DAVIS 2017 evaluator (davisvideochallenge/davis2017-evaluation, ac7c43f)"
ROOT_MARKERS = ("ImageSets", "Annotations", "Annotations_unsupervised")
_OFFICIAL_NAMES = {
    "J&F-Mean": "J&F",
    "J-Mean": "J",
    "J-Recall": "J_recall",
    "J-Decay": "J_decay",
    "F-Mean": "F",
    "F-Recall": "F_recall",
    "F-Decay": "F_decay",
}
MEASURE = Measure(Disk.DAVIS)
# The subsets that DAVIS's file of attributes makes, when it is given as --subsets.
ATTRIBUTES = {
    "AC": "appearance change",
    "BC": "background clutter",
    "CS": "camera shake",
    "DB": "dynamic background",
    "DEF": "deformation",
    "EA": "edge ambiguity",
    "FM": "fast motion",
    "HO": "heterogeneous object",
    "IO": "interacting objects",
    "LR": "low resolution",
    "MB": "motion blur",
    "OCC": "occlusion",
    "OV": "out of view",
    "ROT": "rotation",
    "SC": "shape complexity",
    "SV": "scale variation",
}


def read_2016(tree: Tree, selection: Selection) -> Catalogue:
    found, listed = find_videos(tree, selection.split, "Annotations", ("ImageSets/2016", "ImageSets/480p"))
    videos = [
        PngVideo(name, name, (Target(name, "1"),), "binary", joined_frames=frames) for name, frames in listed.items()
    ]
    return replace(found, videos=videos)


def read_2017(tree: Tree, selection: Selection, annotations: str = "Annotations") -> Catalogue:
    found, listed = find_videos(tree, selection.split, annotations)
    return replace(found, videos=[video_of_ids(name) for name in listed])


def find_videos(
    tree: Tree,
    split: str | None,
    annotations: str,
    list_folders: Sequence[str] = ("ImageSets/2017",),
    jpegs: str = "JPEGImages/480p",
) -> tuple[Catalogue, dict[str, str]]:
    """Return a catalogue without its videos; and their names, each with its frames if the split's list has them."""
    own = [f"{folder}/{part}.txt" for folder in list_folders for part in (split or "").split("+")]
    root = folders.find_root(tree, ROOT_MARKERS, own)
    masks = folders.folder_of_videos(root.subtree(annotations) if root else tree)
    if root is None:
        masks, names = folders.videos_in(masks)
        return Catalogue(masks, [], None), dict.fromkeys(names, "")
    found = Catalogue(masks, [], split, images=Images(root.subtree(jpegs)), advice=_other_sizes(root, annotations))
    lists = {
        name.removesuffix(".txt"): f"{folder}/{name}"
        for folder in reversed(list_folders)
        for name in folders.names_in(root, folder)[1]
        if name.endswith(".txt")
    }
    if not lists:
        folders.refuse_export(folders.names_in(root)[0], root.uri)
        masks, names = folders.videos_in(masks)
        return replace(found, tree=masks, split=None), dict.fromkeys(names, "")
    frames: dict[str, dict[str, None]] = {}
    for part in folders.split_parts(split, lists, root.uri):
        where = root.where(lists[part])
        lines = text.lines(root.read(lists[part]), where)
        if not lines:
            raise InputError(f"{where} lists no video. Copy the data set again, or choose another --split.")
        for line in lines:
            # The 2016 release lists frames: an image's path, then its mask's.
            *_, video, frame = line.split()[-1].split("/") if "/" in line else (line, "")
            frames.setdefault(index_entries.plain_name(video, where), {})[frame.rpartition(".")[0]] = None
    return found, {name: "/".join(stems) for name, stems in frames.items()}


def _other_sizes(root: Tree, annotations: str) -> dict[str, str]:
    """Return advice for predictions of another size, where the download has its masks in several."""
    sizes = folders.names_in(root, annotations)[0]
    if "480p" not in sizes or len(sizes) == 1:
        return {}
    others = " or ".join(root.where(f"{annotations}/{size}") for size in sizes if size != "480p")
    return {
        faults.WRONG_SIZE: f"The official scores are at 480p. To score at another size, give --truth {others}, and "
        "--videos the split's list in ImageSets/."
    }


def official_files(tracks: Columns, scores: SubsetScores, split: str, subset: str = ALL) -> dict[str, bytes]:
    folder = "" if subset == ALL else f"{subset}/"
    overall = {heading: scores[subset][name] for heading, name in _OFFICIAL_NAMES.items()}
    rows = [
        (f"{video}_{track.removeprefix(folder)}", j, f)
        for video, track, j, f in rows_of(tracks, "video", "track", "J", "F")
        if track.startswith(folder)
    ]
    return {folder + name: data for name, data in result_files(split, overall, ["J-Mean", "F-Mean"], rows).items()}


def result_files(
    split: str, overall: Mapping[str, float | None], headings: Sequence[str], rows: Iterable[tuple]
) -> dict[str, bytes]:
    """Return the two tables of the DAVIS evaluator and its heirs. A row is a track's name, then its scores."""

    def cells(values: Iterable[float | None]) -> list[str]:
        return ["" if value is None else f"{value:.3f}" for value in values]

    by_track = [["Sequence", *headings], *([name, *cells(values)] for name, *values in rows)]
    return {
        f"global_results-{split}.csv": text.csv_bytes([overall, cells(overall.values())]),
        f"per-sequence_results-{split}.csv": text.csv_bytes(by_track),
    }


DAVIS16 = Benchmark(
    "davis16",
    Manual(
        "DAVIS 2016: one object per video, also for language-guided methods",
        "`Annotations/480p/<video>/<frame>.png`, where non-zero is the object. "
        "`ImageSets/2016/<split>.txt` or `ImageSets/480p/<split>.txt` lists the videos.",
        "Binary `<video>/<frame>.png`.",
        "The first and last frames are not scored. Each video has one track, named `1`.",
        f"{EVALUATOR}, and the DAVIS site's per-frame J and F for 16 leaderboard entries",
        subsets=ATTRIBUTES,
    ),
    Truth(read_2016, "val", scored_frames=without_ends),
    MEASURE,
    J_AND_F,
    arrays=ArrayRules(default_track="1"),
    official=official_files,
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
        subsets=ATTRIBUTES,
    ),
    Truth(read_2017, "val", in_first_frame, without_ends),
    MEASURE,
    J_AND_F,
    official=official_files,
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
        subsets=ATTRIBUTES,
    ),
    Truth(partial(read_2017, annotations="Annotations_unsupervised"), "val", in_first_frame, white=White.VOID),
    MEASURE,
    J_AND_F,
    match=ByAssignment(scores=("J", "F")),
    official=official_files,
)
