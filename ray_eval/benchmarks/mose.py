"""MOSEv2: semi-supervised, unsupervised and interactive."""

from typing import Any

from ray_eval.benchmarks import layout, official
from ray_eval.benchmarks.clips import Catalogue, Selection, Target
from ray_eval.benchmarks.davis import ROUNDS_ARGUMENT, ROUNDS_LAYOUT, ROUNDS_RULES
from ray_eval.benchmarks.label_video import LabelVideo
from ray_eval.benchmarks.protocol import INTERACTIVE, MOSE, Benchmark, Manual
from ray_eval.storage import Tree, text

_EVALUATOR = "the MOSEv2 evaluator (henghuiding/MOSE-api, 241977a)"


def read(tree: Tree, selection: Selection) -> Catalogue:
    split = selection.split or ""
    root = layout.find_root(tree, {split, "train", "valid", "Annotations"}) or tree
    known = layout.folders_holding(root, {"Annotations"})
    if known and split not in known:
        raise layout.unknown_split(split, known, root.uri)
    base = root.subtree(split) if known else root
    masks, images = layout.folder_of_videos(base), base.subtree("JPEGImages")
    meta = layout.first_file(root, [f"meta_{split}.json", f"{split}/meta.json" if known else "meta.json"])
    if meta is None:
        videos = [LabelVideo(name, name, (Target(name),), "any frame") for name in layout.every_video(masks)]
        return Catalogue(masks, videos, split if known else None, images=images)
    where = root.where(meta)
    entries = text.field(text.json_value(root.read(meta), where), "videos", dict, where)
    videos = [
        _video(layout.plain_name(name, where), entry, f"{where}, video {name}") for name, entry in entries.items()
    ]
    return Catalogue(masks, videos, None if meta == "meta.json" else split, images=images)


def _video(name: str, entry: Any, place: str) -> LabelVideo:
    objects = layout.object_ids(list(text.field(entry, "objects", list | dict, place)), place)
    frames = layout.frame_stems(text.field(entry, "frames", list, place), place) if "frames" in entry else ""
    return LabelVideo(name, name, (Target(name),), objects, frames)


MOSEV2 = Benchmark(
    "mosev2",
    Manual(
        "MOSEv2, with mask, box or point prompts",
        "`<split>/Annotations/<video>/<frame>.png` with ids. `meta_<split>.json` or `<split>/meta.json` lists the "
        "objects; without it, they are the ids in the truth. The public `valid` split has first frames only: "
        "use `ray-eval check --pack` for its server, or score `train`.",
        "`<video>/<frame>.png` with the same ids. Ids that are no object are ignored, with a warning.",
        "The first and last frames are not scored. J is (I + 1) / (U + 1). `Fdot` narrows the tolerance for small "
        "objects to a tenth of the root of their area. Large objects are matched with the official code's off-centre "
        "disk. `J&Fdot_d` and `J&Fdot_r` average over a track's disappearances and reappearances.",
        _EVALUATOR,
    ),
    read,
    MOSE,
    "valid",
    official.mose_files,
    objects="any frame",
    skips_ends=True,
    other_ids="ignored",
)
MOSEV2_UNSUPERVISED = Benchmark(
    "mosev2-unsupervised",
    Manual(
        "MOSEv2 with up to 20 proposals per video",
        "As mosev2.",
        "`<video>/<frame>.png` with proposal ids 1 to 20.",
        "The formulas of mosev2, on every frame. Proposals are assigned as in davis17-unsupervised, by J&Fdot.",
        f"the formulas of {_EVALUATOR}",
        ours="The whole protocol, after the paper: no official program exists.",
    ),
    read,
    MOSE,
    "valid",
    official.mose_files,
    objects="any frame",
    assigned_by="Fdot",
)
MOSEV2_INTERACTIVE = Benchmark(
    "mosev2-interactive",
    Manual(
        "MOSEv2, refined over rounds of clicks or scribbles",
        "As mosev2.",
        ROUNDS_LAYOUT,
        ROUNDS_RULES,
        "nothing of its own: it shares all its scoring with davis17-interactive",
        ours="The layout of the prediction.",
    ),
    read,
    INTERACTIVE,
    "valid",
    objects="any frame",
    other_ids="ignored",
    has_rounds=True,
    track_argument=ROUNDS_ARGUMENT,
)
