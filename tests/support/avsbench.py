"""The files of AVSBench."""

import numpy as np
from support import cases, datasets

CATEGORY = "dog_barking"


def dump(root, videos, first, setting="ms3"):
    """Five masks a video, numbered from `first`. None leaves one out."""
    for name, masks in videos.items():
        for number, mask in enumerate(masks, first):
            if mask is not None:
                datasets.write(root / (CATEGORY if setting == "s4" else "") / name / f"{name}_{number}.png", mask)


def write_truth(root, videos, rows=None, setting="ms3", split="test"):
    """`rows` are the names as the index lists them."""
    dump(root / f"{setting}_data/gt_masks/{split}", videos, 1, setting)
    header, cells = ("name,start,category", f",0,{CATEGORY}") if setting == "s4" else ("video_id", "")
    lines = [f"{header},split", *(f"{name}{cells},{split}" for name in rows or videos)]
    return datasets.write(root / f"{setting}_meta_data.csv", "\n".join(lines))


def build(benchmark, truth, pred, names, seed):
    """Each video is listed three times, so that groups of four cut across them."""
    rng, setting = np.random.default_rng(seed), benchmark.removeprefix("avsbench-")
    videos = {name: cases.wandering(rng, 5, 1) > 0 for name in names}
    guesses = {name: cases.flawed(rng, masks) for name, masks in videos.items()}
    write_truth(truth / "sources", videos, [*names] * 3, setting)
    dump(pred, guesses, 0, setting)
    return {f"{name}/{track}": (videos[name], guesses[name]) for track in ("1", "1#2", "1#3") for name in names}


def additions(benchmark, tracks):
    return [((video, *masks), {"row": row}) for row, ((video, _), masks) in enumerate(tracks.items())]
