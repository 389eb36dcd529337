"""A seeded random data set and prediction for each benchmark, with the masks that every track must be scored on."""

import importlib
import itertools

import numpy as np
from support import datasets, oracle

# Between them, these take every way of reading a folder of PNG files. The tests of inputs go through them.
WITH_PNG_PREDICTIONS = (
    *("davis16", "davis17", "davis17-unsupervised", "davis17-interactive", "mosev2", "mosev2-unsupervised"),
    *("ytvos", "vos", "ref-davis17", "ref-davis17-expressions", "ref-ytvos", "mevis", "revos", "ref-avs", "phrasecut"),
)
FAMILIES = {  # the modules beside this one that make a benchmark's case
    "avsbench": ("avsbench-s4", "avsbench-ms3"),
    "long_rvos": ("long-rvos",),
    "lvos": ("lvos", "lvos-2023"),
    "ovis": ("ovis",),
    "reasonseg": ("reasonseg",),
    "refcoco": ("refcoco", "refcoco+", "refcocog", "grefcoco"),
    "revos": ("revos",),
    "saco_veval": ("saco-veval",),
    "ytvis": ("ytvis",),
    "ytvos": ("ytvos",),
}
NAMES = "bear", "kite"
SHAPE = 100, 130  # the tolerance is 1.3 pixels, so MOSEv2 has both small and large objects


def wandering(rng, frames, objects):
    """Boxes that drift, overlap and sometimes vanish. The first two frames show them all."""
    ids = np.zeros((frames, *SHAPE), np.uint8)
    for label in range(1, objects + 1):
        (top, left), (height, width) = (20, 35 * label - 20), rng.integers(4, 11 if label == 2 else 50, 2)
        for t in range(frames):
            y, x = rng.integers(-8, 9, 2) + np.array([top, left])
            if t < 2 or rng.random() < 0.7:
                ids[t, y : y + height, x : x + width] = label
    return ids


def flawed(rng, ids):
    """Shifted frame by frame; now and then from another time."""
    times = np.where(rng.random(len(ids)) < 0.2, rng.integers(len(ids), size=len(ids)), range(len(ids)))
    return np.array([np.roll(ids[t], rng.integers(-3, 4, 2), (0, 1)) for t in times])


def family_of(benchmark):
    """Its module has `build` and, unless masks alone cannot be scored, `additions`. Those modules import this one."""
    return next((importlib.import_module(f"support.{name}") for name in FAMILIES if benchmark in FAMILIES[name]), None)


def build(benchmark, truth, pred, names=NAMES, seed=0):
    """Writes both folders. Returns {"<video>/<track>": (true masks, predicted masks)}, of the scored frames."""
    if family := family_of(benchmark):
        return family.build(benchmark, truth, pred, names, seed)
    rng = np.random.default_rng(seed)
    if benchmark == "phrasecut":
        return _phrases(rng, truth, pred)
    if benchmark == "ref-avs":
        return _sounds(rng, truth, pred, names)
    videos = {name: wandering(rng, 7 - at % 2, 3 - at % 2) for at, name in enumerate(names)}
    if benchmark in ("ref-ytvos", "mevis", "mevisv2", "ref-davis17-expressions"):
        return _expressions(benchmark, rng, truth, pred, videos)
    return _objects(benchmark, rng, truth, pred, videos)


def _objects(benchmark, rng, truth, pred, videos):
    mose, proposals = "mose" in benchmark, "unsupervised" in benchmark or benchmark == "ref-davis17"
    clean = {name: ids.copy() for name, ids in videos.items()}
    if "davis17" in benchmark:
        for ids in videos.values():
            ids[:, 30:34] = 255
    write = datasets.davis17_unsupervised if proposals else datasets.davis17
    others = {"davis16": datasets.davis16, "vos": datasets.dump, "vost": datasets.vost}
    (datasets.mosev2 if mose else others.get(benchmark, write))(truth, videos)
    prefixes = [f"anno_{k}/" for k in range(4)] if benchmark == "ref-davis17" else [""]
    if "interactive" in benchmark:
        prefixes = [f"start_{s}/round_{k}/" for s in (1, 2) for k in (1, 2)]
        rows = [f"{name},{s},{k},{20 * k + s}\n" for name in videos for s in (1, 2) for k in (1, 2)]
        datasets.write(pred / "timings.csv", "".join(["video,start,round,seconds\n", *rows]))
    scored, tracks = slice(1, -1) if benchmark in ("davis16", "davis17", "mosev2", "vos", "vost") else slice(None), {}
    for prefix, (name, ids) in itertools.product(prefixes, videos.items()):
        guess = flawed(rng, clean[name])
        if proposals:
            guess = np.array([0, *rng.permutation(4) + 1])[guess]
        datasets.dump(pred, {prefix + name: guess})
        if benchmark == "davis16":
            ids, guess = np.minimum(ids, 1), np.minimum(guess, 1)
        objects = [ids == n for n in range(1, datasets.object_count(ids) + 1)]
        guesses = [guess == n for n in range(1, max(guess.max(), len(objects)) + 1)]
        if proposals:
            guesses = oracle.assigned(objects, [masks & (ids != 255) for masks in guesses], mose)
        for n, masks in enumerate(objects):
            tracks[f"{name}/{prefix}{n + 1}"] = masks[scored], guesses[n][scored]
    return tracks


def _expressions(benchmark, rng, truth, pred, videos):
    if benchmark == "ref-davis17-expressions":
        wanted = {name: {str(k): [k // 4 + 1] for k in range(4 * ids.max())} for name, ids in videos.items()}
        datasets.ref_davis17(truth, videos)
    elif benchmark == "mevisv2":
        wanted = dict.fromkeys(videos, {"0": [2], "1": [], "10": [1, 2]})  # noqa: RUF024
        datasets.mevisv2(truth, videos, wanted)
    else:
        wanted = dict.fromkeys(videos, {"0": [2], "1": [1], "10": [1, 2]})  # noqa: RUF024
        datasets.referring(truth, videos, wanted, *(("anno_id", "valid_u") if benchmark == "mevis" else ()))
    masks = {f"{name}/{key}": np.isin(videos[name], ids) for name in videos for key, ids in wanted[name].items()}
    tracks = {key: (own, flawed(rng, own)) for key, own in masks.items()}
    datasets.dump(pred, {key: guess for key, (_, guess) in tracks.items()})
    return tracks


def _sounds(rng, truth, pred, names):
    """The videos' rows take turns, so that groups of four cut across them."""
    rows, tracks = [], {}
    for number, split in enumerate(["test_s", "test_n", "test_s", "test_u"] * 2 + ["test_s", "test_n"] * 3):
        name, masks = names[number % 3 % len(names)], wandering(rng, 10, 1) > 0
        uid, guess = f"{name}_{split[-1]}_{number}", flawed(rng, masks)
        rows.append((uid, split, None if split == "test_n" else masks))
        tracks[f"{name}/{uid}"] = masks & (split != "test_n"), guess
        datasets.dump(pred, {uid: guess})
    datasets.ref_avs(truth, rows)
    return tracks


def _phrases(rng, truth, pred):
    tasks, tracks = [], {}
    for number in range(12):
        image, mask, boxes = 7 + number % 2, np.zeros((1, *SHAPE), bool), []
        for left, top, width, height in rng.integers(3, 60, (1 + number % 3, 4)).tolist():
            boxes.append((left, top, left + width, top + height))
            mask[0, top : top + height + 1, left : left + width + 1] = True
        tasks.append(datasets.phrase(f"{image}__{number}", boxes))
        tracks[f"{image}/{image}__{number}"] = mask, flawed(rng, mask)
        datasets.write(pred / f"{image}__{number}.png", tracks[f"{image}/{image}__{number}"][1][0])
    datasets.phrasecut(truth, tasks, SHAPE)
    return tracks
