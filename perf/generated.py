"""Generated masks for the benchmarks: ragged, drifting shapes whose files are about as large as real ones."""

import functools
import io
import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from ray_eval.masks.png_writer import binary_png, id_png

SD, HD, UHD = (480, 854), (1080, 1920), (2160, 3840)
MASKS = 6000  # predicted ones per benchmark, roughly


def video(seed, size, frames, objects, scale=1.0):
    """Ids of (frames, height, width). Each object is a bump plus smooth noise, cut at a level."""
    rng, (height, width) = np.random.default_rng(seed), size
    ids = np.zeros((frames, height, width), np.uint8)
    ys, xs = np.ogrid[-1:1:60j, -1:1:60j]
    for label in range(1, objects + 1):
        radius = int(height * scale * rng.uniform(0.25, 0.45) / max(objects, 2) ** 0.35)
        place, noise = rng.uniform(0, 1, 2), rng.normal(size=(2, 60, 60))
        for frame in range(frames):
            turn = frame / 6
            ragged = noise[0] * np.cos(turn) + noise[1] * np.sin(turn)
            field = 0.55 - ys**2 - xs**2 + 0.05 * ragged + 0.2 * np.sin(5 * xs + label) * np.cos(4 * ys + turn)
            shape = np.asarray(Image.fromarray(field.astype(np.float32)).resize((2 * radius, 2 * radius), 3)) > 0
            place = np.clip(place + rng.normal(0, 0.012, 2), 0, 1)
            top, left = (place * (height - 2 * radius, width - 2 * radius)).astype(int)
            ids[frame, top : top + 2 * radius, left : left + 2 * radius][shape] = label
    return ids


def late(masks):
    """The prediction: the truth, one frame late."""
    return [masks[0], *masks[:-1]]


def encoded(masks):
    return [binary_png(mask) if mask.dtype == bool else id_png(mask) for mask in masks]


@functools.cache
def scene(seed, frames, objects=2):
    """A video's ids, their files, and each object's binary files."""
    ids = video(seed, SD, frames, objects)
    return ids, encoded(ids), [encoded(ids == label) for label in range(1, objects + 1)]


def rle(mask):
    flat = mask.T.ravel()
    counts = np.diff([0, *np.flatnonzero(np.diff(flat, prepend=False)), flat.size]).tolist()
    text = (rle_number(count - (counts[at - 2] if at > 2 else 0)) for at, count in enumerate(counts))
    return {"size": list(mask.shape), "counts": "".join(text)}


@functools.cache
def rle_number(number):
    """One number of a COCO string."""
    rest, group = divmod(number, 32)
    return chr(48 + group) if rest == (-1 if group & 16 else 0) else chr(80 + group) + rle_number(rest)


def pillow_png(pixels):
    """Grey or RGB, with Pillow's choice of row filters: mostly Up and Paeth."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def save(folder, files, name="{:05}".format):
    folder.mkdir(parents=True)
    for frame, data in enumerate(files):
        (folder / f"{name(frame)}.png").write_bytes(data)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def davis(root, videos, copies=1, link=False):
    """`videos` are lists of true PNG files. With `link`, copies after the first are links to its folders."""
    names = []
    for number, files in enumerate(videos):
        for copy in range(copies):
            names.append(f"video-{number}-{copy}")
            for side, content in (("truth/Annotations/480p", files), ("pred", late(files))):
                if link and copy:
                    (root / side / names[-1]).symlink_to(f"video-{number}-0")
                else:
                    save(root / side / names[-1], content)
    write(root / "truth/ImageSets/2017/val.txt", "\n".join(names))
    return copies * sum(len(files) - 2 for files in videos)


def fresh(path):
    shutil.rmtree(path, ignore_errors=True)
    return Path(path)
