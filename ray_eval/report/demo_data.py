"""A small data set in DAVIS's layout, and models with typical flaws. It is drawn here; nothing is downloaded."""

from collections.abc import Callable

import numpy as np

from ray_eval import storage
from ray_eval.masks.png_writer import id_png

VIDEOS, FRAMES, HEIGHT, WIDTH = 12, 24, 240, 432
# From the true ids of all frames to the predicted ones.
Model = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def draw(folder: str) -> dict[str, str]:
    """Writes the truth under `truth`, with `subsets.csv` beside it. Returns the models' folders by name."""
    rng, names = np.random.default_rng(7), [f"scene-{number:02}" for number in range(VIDEOS)]
    models = {name: storage.join(folder, "models", name) for name in _MODELS}
    for number, video in enumerate(names):
        truth = _video(rng, objects=1 + number % 3, occluded=number % 2 == 1)
        _save(storage.join(folder, "truth/Annotations/480p", video), truth)
        for name, model in _MODELS.items():
            _save(storage.join(models[name], video), model(truth, rng))
    storage.write(storage.join(folder, "truth/ImageSets/2017/val.txt"), "\n".join(names).encode())
    rows = ["video,subset", *(f"{video},{'occluded' if number % 2 else 'clear'}" for number, video in enumerate(names))]
    storage.write(storage.join(folder, "subsets.csv"), "\n".join(rows).encode())
    return models


def _video(rng: np.random.Generator, objects: int, occluded: bool) -> np.ndarray:
    """Wobbling shapes that cross the frame, perhaps behind a wall in its middle."""
    ids = np.zeros((FRAMES, HEIGHT, WIDTH), np.uint8)
    ys, xs = np.ogrid[:HEIGHT, :WIDTH]
    for label in range(1, objects + 1):
        radius, lobes, lane = rng.uniform(12, 42), rng.integers(3, 6), HEIGHT * label / (objects + 1)
        for frame, x in enumerate(np.linspace(50, WIDTH - 50, FRAMES)[:: rng.choice([-1, 1])]):
            dy, dx = (ys - lane - 12 * np.sin(frame / 3)).astype(np.float32), (xs - x).astype(np.float32)
            ids[frame][np.hypot(dy, dx) < radius * (1 + 0.2 * np.sin(lobes * np.arctan2(dy, dx) + frame / 4))] = label
    ids[:, :, WIDTH // 2 - 50 : WIDTH // 2 + 50] *= not occluded
    return ids


def _shaky(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.stack([np.roll(frame, rng.integers(-2, 3, 2), (0, 1)) for frame in truth])


def _bloated(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.max([np.roll(_shaky(truth, rng), 4 * sign, axis) for sign in (-1, 1) for axis in (1, 2)], 0)


def _forgetful(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Never finds an object again once it was hidden."""
    pred = _shaky(truth, rng)
    for label in range(1, truth.max() + 1):
        lost = np.maximum.accumulate(~(truth == label).any((1, 2)))
        pred[lost[:, None, None] & (pred == label)] = 0
    return pred


def _lagging(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _shaky(np.concatenate([truth[:1], truth[:-1]]), rng)


_MODELS: dict[str, Model] = {
    "steady": _shaky,
    "steady-twin": _shaky,
    "bloated": _bloated,
    "forgetful": _forgetful,
    "lagging": _lagging,
}


def _save(folder: str, frames: np.ndarray) -> None:
    for number, ids in enumerate(frames):
        storage.write(storage.join(folder, f"{number:05}.png"), id_png(ids))
