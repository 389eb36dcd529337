"""ReVOS: its files, and its protocol in plain NumPy."""

import numpy as np
from support import cases, datasets, oracle

SUBSETS = "referring", "reasoning", "no_target"  # in the order of their type_id
EXPRESSIONS = {"0": (0, [2]), "1": (1, [1]), "2": (0, [1]), "3": (2, []), "10": (0, [1, 2])}


def write_truth(root, videos, expressions, foregrounds=None, split="valid"):
    """`expressions` maps a video to {expression id: (type_id, object ids)}.

    A frame's foreground is a mask or a list of masks. By default it is all the objects together.
    """
    entries, mask_dict, foreground_dict = {}, {}, {}
    for at, (name, ids) in enumerate(videos.items()):
        own = {
            key: {"exp": f'the "{key}", at left', "anno_id": [100 * at + n for n in labels], "type_id": type_id}
            for key, (type_id, labels) in expressions[name].items()
        }
        entries[name] = {"frames": datasets.frame_names(len(ids)), "expressions": own}
        for n in {n for _, labels in expressions[name].values() for n in labels}:
            mask_dict[100 * at + n] = [datasets.rle(mask) if mask.any() else None for mask in ids == n]
        foreground_dict[name] = foreground_entry((foregrounds or {}).get(name, ids > 0))
    datasets.write(root / f"meta_expressions_{split}_.json", {"videos": entries})
    datasets.write(root / "mask_dict.json", mask_dict)
    datasets.write(root / "mask_dict_foreground.json", foreground_dict)
    return root


def foreground_entry(frames):
    return {
        "masks_rle": [list(map(datasets.rle, one)) if isinstance(one, list) else datasets.rle(one) for one in frames]
    }


def draw(names=("bear", "kite"), seed=0):
    """True ids and foregrounds by video, and the masks of both sides by track."""
    rng, videos, foregrounds, tracks = np.random.default_rng(seed), {}, {}, {}
    for at, name in enumerate(names):
        ids = videos[name] = cases.wandering(rng, 6 - at % 2, 3)
        foregrounds[name] = (ids > 0) | (cases.wandering(rng, len(ids), 1) > 0)
        for key, (_, labels) in EXPRESSIONS.items():
            guess = cases.flawed(rng, np.isin(ids, labels or [2]))
            guess[-1] &= np.isin(ids[-1], labels)
            guess[-1, 0, : rng.integers(3)] = True  # so few wrong pixels that R_255 may stay above 0
            tracks[f"{name}/{key}"] = np.isin(ids, labels), guess
    return videos, foregrounds, tracks


def build(benchmark, truth, pred, names, seed):
    """Writes both folders. Returns {"<video>/<track>": (true masks, predicted masks)}. Track 3 has no target."""
    videos, foregrounds, tracks = draw(names, seed)
    write_truth(truth, videos, dict.fromkeys(videos, EXPRESSIONS), foregrounds)
    datasets.dump(pred, {key: guess for key, (_, guess) in tracks.items()})
    return tracks


def additions(benchmark, tracks):
    _, foregrounds, _ = draw()
    return [
        ((video, *masks), {"track": key, "subsets": subset_of(key), "other_masks": {"foreground": foregrounds[video]}})
        for (video, key), masks in tracks.items()
    ]


def subset_of(track):
    """For the tracks of `build`."""
    return SUBSETS[EXPRESSIONS[track.rpartition("/")[2]][0]]


def frame_scores(truth, pred, foreground):
    j, f = oracle.region_j(truth, pred), oracle.boundary_f(truth, pred)
    wrong = (pred & ~truth).sum() / (np.sum(foreground) + 1e-6)
    robustness = {"R": max(0, 1 - wrong), "R_255": max(0, 1 - 255 * wrong)}
    return {"J&F": (j + f) / 2, "J": j, "F": f, "A": (truth == pred).mean(), **robustness}


def track_scores(truths, preds, foregrounds):
    return oracle.means(frame_scores(*frame) for frame in zip(truths, preds, foregrounds, strict=True))


def rows(names=("bear", "kite"), seed=0):
    """Each track's scores, for what `build` writes."""
    _, foregrounds, tracks = draw(names, seed)
    return {key: track_scores(*masks, foregrounds[key.rpartition("/")[0]]) for key, masks in tracks.items()}


def scores(rows, subset_of=subset_of):
    """By subset, from each track's scores. Every subset must have tracks."""
    parts = {part: oracle.means(row for key, row in rows.items() if subset_of(key) == part) for part in SUBSETS}
    return {"all": oracle.means([parts["referring"], parts["reasoning"]]), **parts}
