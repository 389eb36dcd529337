"""The RefCOCO family: its files, and its protocols in plain NumPy."""

import pickle

import numpy as np
from support import cases, datasets, oracle, polygon_rules

NAMES = "refcoco", "refcoco+", "refcocog", "grefcoco"
FILES = dict(zip(NAMES, ["refs(unc).p", "refs(unc).p", "refs(umd).p", "grefs(unc).json"], strict=True))


def box(left, top, right, bottom):
    """A polygon that covers the columns from `left` up to `right`, and the rows likewise."""
    return [left, top, right, top, right, bottom, left, bottom]


def annotation(key, image, *polygons, iscrowd=0):
    return {"segmentation": list(polygons), "iscrowd": iscrowd, "image_id": image, "id": key}


def reference(image, ann_id, *sent_ids, split="val"):
    sentences = [{"sent_id": key, "sent": f"thing {key}", "raw": f"Thing {key}."} for key in sent_ids]
    return {"ref_id": sent_ids[0], "image_id": image, "ann_id": ann_id, "split": split, "sentences": sentences}


def write_truth(root, benchmark, sizes, annotations, references):
    """`sizes` maps an image's id to its height and width."""
    images = [{"id": key, "height": height, "width": width} for key, (height, width) in sizes.items()]
    datasets.write(root / benchmark / "instances.json", {"info": {}, "images": images, "annotations": annotations})
    content = references if benchmark == "grefcoco" else pickle.dumps(references, 2)
    return datasets.write(root / benchmark / FILES[benchmark], content)


def write_pngs(root, masks):
    for sent_id, mask in masks.items():
        datasets.write(root / f"{sent_id}.png", mask)
    return root


def write_json(path, masks, flags=None):
    entries = [{"sent_id": sent_id, "segmentation": datasets.rle(mask)} for sent_id, mask in masks.items()]
    for entry in (entry for entry in entries if entry["sent_id"] in (flags or {})):
        entry["no_target"] = flags[entry["sent_id"]]
    return datasets.write(path, entries)


def build(benchmark, truth, pred, names, seed):
    """Writes both folders. Returns {"<image>/<sent_id>": (true masks, predicted masks)}, of one frame each.

    Image 7 has the sentences 0, 1, 4, 5, 8 and 9, and image 8 the others up to 11. In grefcoco, 8 to 11 have no target.
    """
    rng, annotations, references, tracks = np.random.default_rng(seed), [], [], {}
    for number in range(6):
        image, sent_ids = 7 + number % 2, (2 * number, 2 * number + 1)
        corners = [
            rng.uniform(5, 50, 2) + rng.uniform(0.6, 1.4, (4, 2)) * [[0, 0], [45, 9], [40, 35], [9, 30]] for _ in "ab"
        ]
        polygons = [points.round(2).ravel().tolist() for points in corners[: 1 + number % 2]]
        annotations.append(annotation(100 + number, image, *polygons))
        layers = sum(polygon_rules.coco(polygon, *cases.SHAPE) for polygon in polygons)[None]
        mask, ann_id = layers == 1, 100 + number
        if benchmark == "grefcoco":
            mask, ann_id = (layers > 0, [ann_id]) if number < 4 else (np.zeros_like(mask), [-1])
        references.append(reference(image, ann_id, *sent_ids))
        for sent_id in sent_ids:
            is_declined = benchmark == "grefcoco" and sent_id in (0, 8, 9, 10)
            tracks[f"{image}/{sent_id}"] = mask, cases.flawed(rng, np.zeros_like(mask) if is_declined else layers > 0)
    write_truth(truth, benchmark, dict.fromkeys([7, 8], cases.SHAPE), annotations, references)
    write_pngs(pred, {name.partition("/")[2]: guess[0] for name, (_, guess) in tracks.items()})
    return tracks


def additions(benchmark, tracks):
    return [((image, *masks), {"track": sent_id}) for (image, sent_id), masks in tracks.items()]


def scores(benchmark, tracks):
    """Those of `all`, from pairs of true and predicted masks. An empty one has no target, or declines."""
    rows = [((g & p).sum(), (g | p).sum(), g.any(), p.any()) for g, p in tracks]
    ious = [common / union if union else float(benchmark == "grefcoco") for common, union, _, _ in rows]
    of_targets = [iou for iou, (_, _, has_target, _) in zip(ious, rows, strict=True) if has_target]
    found = {
        "mean_IoU": oracle.mean(ious),
        "cum_IoU": sum(row[0] for row in rows) / sum(row[1] for row in rows),
        "count": len(rows),
    }
    if benchmark != "grefcoco":
        return found | {f"Pr@{t}": oracle.mean(iou >= t for iou in ious) for t in (0.5, 0.6, 0.7, 0.8, 0.9)}
    return found | {
        "N_acc": oracle.mean(not answers for _, _, has_target, answers in rows if not has_target),
        "T_acc": oracle.mean(answers for _, _, has_target, answers in rows if has_target),
        **{f"Pr@{t}": oracle.mean(iou >= t for iou in of_targets) for t in (0.7, 0.8, 0.9)},
    }
