"""RefCOCO, RefCOCO+ and RefCOCOg: sentences that each name one object in a COCO image."""

from collections.abc import Mapping
from functools import partial

from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.match import EachFrame
from ray_eval.protocol.measure import AtEitherSize
from ray_eval.protocol.metrics import Metrics, never_visible
from ray_eval.protocol.sentences import references
from ray_eval.protocol.sentences.predictions import SentenceLayout
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Selection
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.two_sizes import TwoSizes
from ray_eval.scores import images
from ray_eval.scores.j_and_f import THRESHOLDS
from ray_eval.scores.subsets import CUMULATIVE_IOU, mean_of
from ray_eval.storage import Tree, pickles, text

Splits = Mapping[str, tuple[str, tuple[str, ...]]]  # each one's file, and the splits in it that it is made of

_UNC, _UMD, _GOOGLE = "refs(unc).p", "refs(umd).p", "refs(google).p"
_UNC_SPLITS: Splits = {
    **{split: (_UNC, (split,)) for split in ("val", "testA", "testB", "train")},
    "test": (_UNC, ("testA", "testB")),
}
_G_SPLITS: Splits = {
    **{split: (_UMD, (split,)) for split in ("val", "test", "train")},
    **{f"{split}_google": (_GOOGLE, (split,)) for split in ("val", "train")},
}


def read(name: str, splits: Splits, tree: Tree, selection: Selection) -> Catalogue:
    (folder, photos), split = references.folder_of(name, tree), selection.split or ""
    return references.catalogue(
        folder, photos, _references(folder, splits, split), split, references.polygons, keeps_overlaps=False
    )


@pickles.collector_paused()
def _references(folder: Tree, splits: Splits, split: str) -> list[references.Reference]:
    path, parts = splits.get(split, (splits["val"][0], ()))
    with folder.stream(path) as file:
        found = references.by_split(pickles.plain_value(file, folder.where(path)), folder.where(path))
    if not any(part in found for part in parts):
        in_this_file = [name for name, (its, parts) in splits.items() if its == path and found.keys() & parts]
        in_others = [name for name, (its, _) in splits.items() if its != path and folder.stat(its)]
        raise folders.unknown_split(split, in_this_file + in_others, folder.uri)
    return [
        references.reference(entry, place, (text.field(entry, "ann_id", int, place),))
        for part in parts
        for place, entry in found[part]
    ]


def _benchmark(name: str, summary: str, splits: Splits, files: str) -> Benchmark:
    return Benchmark(
        name,
        Manual(
            summary,
            f"The REFER download's folder `{name}`, or its parent, with `instances.json` and {files} "
            "No JPEG is needed, and nothing in the pickle is run.",
            'Binary `<sent_id>.png`, or one JSON file: `[{"sent_id": <number>, "segmentation": <COCO RLE>}, ...]`. '
            "Sentences of other splits are ignored.",
            "The video is the image id, and a track is a sentence, named by its sent_id. Its truth is the pixels that "
            "exactly one of the object's polygons covers, as pycocotools fills them. Predictions of the images' sizes "
            "are scored as they are, as by LISA and Sa2VA. For predictions of 480 x 480 the truth is resized to that, "
            "as by LAVT. The two protocols' numbers differ: the result says which was used, and a mix is refused. "
            "Papers call `cum_IoU` oIoU or cIoU, and `mean_IoU` mIoU or gIoU. `Pr@t` counts IoU >= t.",
            "LAVT (yz93/LAVT-RIS, 1da0af9) and LISA (dvlab-research/LISA, 3cb2d43); the data set has no evaluator",
            ours="The predictions' layout, since both programs score in memory. Under `--missing zero`, a missing "
            "prediction's union is the whole image at its own size.",
        ),
        Truth(partial(read, name, splits), "val"),
        AtEitherSize(two_sizes=TwoSizes(480, "LISA and Sa2VA", "LAVT")),
        Metrics(
            images.frame_scores,
            images.track_scores,
            (CUMULATIVE_IOU, images.MEAN_IOU, *(images.share("Pr", least) for least in THRESHOLDS), images.COUNT),
            ("cum_IoU", "mean_IoU", "Pr@0.5", "Pr@0.7", "Pr@0.9", "count"),
            (mean_of("IoU"),),
            warnings=never_visible,
            noun="image",
        ),
        SentenceLayout(),
        EachFrame(),
        ArrayRules(".+", "the sent_id", single_frame=True),
    )


_UNC_FILES = f"`{_UNC}`. The splits are `val`, `testA`, `testB`, `test` for both, and `train`."
_G_FILES = f"`{_UMD}` for `val`, `test` and `train`, or `{_GOOGLE}` for `val_google` and `train_google`."

REFCOCO = _benchmark("refcoco", "RefCOCO: short phrases for one object in an image", _UNC_SPLITS, _UNC_FILES)
REFCOCO_PLUS = _benchmark("refcoco+", "RefCOCO+: phrases without words of place", _UNC_SPLITS, _UNC_FILES)
REFCOCOG = _benchmark("refcocog", "RefCOCOg: longer sentences for one object in an image", _G_SPLITS, _G_FILES)
