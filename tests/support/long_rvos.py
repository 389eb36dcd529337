"""Long-RVOS: its files, and its protocol in plain NumPy."""

import numpy as np
from support import cases, datasets, oracle

EXPRESSIONS = {"0": (2, "static"), "1": (1, "dynamic"), "2": (2, "static+dynamic"), "10": (1, "static")}


def write_truth(root, videos, expressions):
    """`expressions` maps an id to its object and its type. A mask that is empty gets no file."""
    listed = {key: {"exp": "the one that waits", "obj_id": n, "type": kind} for key, (n, kind) in expressions.items()}
    entries = {name: {"frames": datasets.frame_names(len(ids)), "expressions": listed} for name, ids in videos.items()}
    masks = {
        f"{name}/{n}": [mask if mask.any() else None for mask in ids == n]
        for name, ids in videos.items()
        for n, _ in expressions.values()
    }
    datasets.dump(root / "valid/Annotations", masks)
    return datasets.write(root / "valid/meta_expressions.json", {"videos": entries})


def build(benchmark, truth, pred, names, seed):
    rng = np.random.default_rng(seed)
    videos = {name: cases.wandering(rng, 7 - at % 2, 2) for at, name in enumerate(names)}
    write_truth(truth, videos, EXPRESSIONS)
    masks = {f"{name}/{key}": videos[name] == n for name in names for key, (n, _) in EXPRESSIONS.items()}
    tracks = {key: (own, cases.flawed(rng, own)) for key, own in masks.items()}
    datasets.dump(pred, {key: guess for key, (_, guess) in tracks.items()})
    return tracks


def additions(benchmark, tracks):
    subsets = {key: kind.replace("static+dynamic", "hybrid") for key, (_, kind) in EXPRESSIONS.items()}
    return [((video, *masks), {"track": key, "subsets": subsets[key]}) for (video, key), masks in tracks.items()]


def overlap_in_time(truths, preds):
    either = [(g, p) for g, p in zip(truths, preds, strict=True) if g.any() or p.any()]
    both = [(g, p) for g, p in either if g.any() and p.any()]
    if not either:
        return {"tIoU": 1, "vIoU": 1}
    return {"tIoU": len(both) / len(either), "vIoU": sum(oracle.region_j(g, p) for g, p in both) / len(either)}
