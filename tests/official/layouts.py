"""Writes each drawing as its benchmark's files, with every field that the official program reads."""

from official import drawings
from support import datasets
from support.datasets import dump, frame_names, write
from support.revos import foreground_entry
from support.ytvis import Annotation, Case, Guess


def davis17(drawing, truth, pred):
    datasets.davis17(truth, drawing.truth)
    dump(pred, drawing.pred)


def davis17_unsupervised(drawing, truth, pred):
    datasets.davis17_unsupervised(truth, drawing.truth)
    dump(pred, drawing.pred)


def mosev2(drawing, truth, pred):
    videos = {
        name: dict(zip(("length", "height", "width"), masks.shape, strict=True), objects=drawing.index[name])
        for name, masks in drawing.truth.items()
    }
    write(truth / "meta_valid.json", {"videos": videos})
    dump(truth / "valid/Annotations", drawing.truth)
    dump(pred, drawing.pred)


def mevis(drawing, truth, pred):
    videos = {
        video: {
            "frames": frame_names(len(drawing.pred[f"{video}/0"])),
            "expressions": {key: {"exp": "what moves", "anno_id": targets} for key, targets in expressions.items()},
        }
        for video, expressions in drawing.index.items()
    }
    rles = {key: [datasets.rle(mask) if mask.any() else None for mask in masks] for key, masks in drawing.truth.items()}
    write(truth / "valid_u/meta_expressions.json", {"videos": videos})
    write(truth / "valid_u/mask_dict.json", rles)
    dump(pred, drawing.pred)


def ref_avs(drawing, truth, pred):
    rows = [(uid, split, drawing.truth.get(str(row))) for row, (uid, split) in enumerate(drawing.index["rows"])]
    datasets.ref_avs(truth, rows)
    dump(pred, drawing.pred)


def phrasecut(drawing, truth, pred):
    tasks = [
        task | {"phrase": task["phrase_structure"]["name"], "instance_boxes": [_box(one) for one in task["Polygons"]]}
        for task in drawing.index["tasks"]
    ]
    counts = {kind: [[f"{kind}{rank}", 1000 - rank] for rank in range(1, 600)] for kind in ("cat", "att", "rel")}
    write(truth / "refer_test.json", tasks)
    write(truth / "image_data_split.json", [image | {"split": "test"} for image in drawing.index["images"]])
    write(truth / "name_att_rel_count.json", counts)
    for task_id, mask in drawing.pred.items():
        write(pred / f"{task_id}.png", mask)
    return {"vocabulary": write(truth / "vocabulary.json", drawing.index["vocabulary"])}


def _box(polygons):
    xs, ys = zip(*(point for polygon in polygons for point in polygon), strict=True)
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]


def vos(drawing, truth, pred):
    dump(truth, drawing.truth)
    dump(pred, drawing.pred)


def revos(drawing, truth, pred):
    videos, foregrounds = {}, {}
    for video, expressions in drawing.index.items():
        parts = [masks for key, masks in drawing.truth.items() if key.startswith(f"{video}/foreground")]
        foregrounds[video] = foreground_entry(map(list, zip(*parts, strict=True)) if parts[1:] else parts[0])
        entries = {key: {"exp": "it", "type_id": kind, "anno_id": ids} for key, (kind, ids) in expressions.items()}
        videos[video] = {"frames": frame_names(len(parts[0])), "expressions": entries}
    annotations = {key: masks for key, masks in drawing.truth.items() if key.isdigit()}
    rles = {key: [datasets.rle(mask) if mask.any() else None for mask in masks] for key, masks in annotations.items()}
    write(truth / "meta_expressions_valid_.json", {"videos": videos})
    write(truth / "mask_dict.json", rles)
    write(truth / "mask_dict_foreground.json", foregrounds)
    dump(pred, drawing.pred)


def ytvis(drawing, truth, pred):
    index = drawing.index
    annotations = [Annotation(key, drawing.truth[str(key)], *rest) for key, *rest in index["annotations"]]
    guesses = [Guess(score, drawing.pred[str(at)], *rest) for at, (score, *rest) in enumerate(index["guesses"])]
    Case(annotations, guesses, dict(index["videos"]), dict(index["categories"])).write(truth, pred)


# By name, what draws a data set and what writes it. A writer may return options that scoring its files needs.
DATA_SETS = {
    "davis17": (drawings.davis17, davis17),
    "davis17-unsupervised": (drawings.davis17_unsupervised, davis17_unsupervised),
    "mosev2": (drawings.mosev2, mosev2),
    "mevis": (drawings.mevis, mevis),
    "ref-avs": (drawings.ref_avs, ref_avs),
    "phrasecut": (drawings.phrasecut, phrasecut),
    "vos-ids": (drawings.vos_ids, vos),
    "vos-folders": (drawings.vos_folders, vos),
    "revos": (drawings.revos, revos),
    "ytvis": (drawings.ytvis, ytvis),
}
