"""LVOS: its files, and its protocol in plain NumPy."""

import numpy as np
from support import cases, datasets, oracle


def frame_range(first, count, end=None):
    """Of `count` frames from the video's frame `first`, counted from 0. By default `end` cuts none of them off."""
    start = 1 + 5 * first
    return {"start": start, "end": start + 5 * count if end is None else end, "frame_nums": count}


def dump(root, videos):
    """Frames are numbered 1, 6, 11 and so on."""
    for name, masks in videos.items():
        for at, mask in enumerate(masks):
            datasets.write(root / name / f"{1 + 5 * at:08}.png", mask)


def write_truth(root, videos, ranges, unseen=None, folder="valid", meta="valid_meta.json"):
    """`ranges` maps a video to {id: its frame_range}."""
    dump(root / folder / "Annotations", videos)
    entries = {
        name: {"objects": {str(label): {"frame_range": one} for label, one in own.items()}}
        for name, own in ranges.items()
    }
    datasets.write(root / folder / meta, {"videos": entries})
    if unseen is not None:
        datasets.write(root / folder / "unseen_videos.txt", "\n".join(unseen))


def draw(names, seed):
    """By video: true ids, predicted ids and each object's frames. Object 2 starts late, and object 3 ends early."""
    rng = np.random.default_rng(seed)
    videos = {name: cases.wandering(rng, 7, 3 - at % 2) for at, name in enumerate(names)}
    own = {
        name: dict(zip(range(1, ids.max() + 1), (range(7), range(1, 7), range(5)), strict=False))
        for name, ids in videos.items()
    }
    return videos, {name: cases.flawed(rng, ids) for name, ids in videos.items()}, own


def whole_tracks(names, seed):
    videos, guesses, own = draw(names, seed)
    return {
        f"{name}/{label}": (videos[name][frames] == label, guesses[name][frames] == label)
        for name in names
        for label, frames in own[name].items()
    }


def build(benchmark, truth, pred, names, seed):
    """The first video is unseen."""
    videos, guesses, own = draw(names, seed)
    ranges = {name: {n: frame_range(one.start, len(one)) for n, one in some.items()} for name, some in own.items()}
    write_truth(truth, videos, ranges, names[:1])
    dump(pred, guesses)
    scored = slice(1, -1) if benchmark == "lvos" else slice(None)
    return {key: (true[scored], guess[scored]) for key, (true, guess) in whole_tracks(names, seed).items()}


def additions(benchmark, tracks):
    return [
        ((key[:-2], *masks), {"track": key[-1], "subsets": "unseen" if key[:-2] == cases.NAMES[0] else "seen"})
        for key, masks in whole_tracks(cases.NAMES, 0).items()
    ]


def track_scores(truths, preds):
    j, f = np.array(
        [(oracle.region_j(*frame), oracle.boundary_f(*frame)) for frame in zip(truths, preds, strict=True)]
    ).T
    return {"J&F": (j.mean() + f.mean()) / 2, "J": j.mean(), "F": f.mean(), "V": round(np.var((j + f) / 2), 4) ** 0.5}
