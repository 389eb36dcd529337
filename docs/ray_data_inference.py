"""Inference with Ray Data that writes a table of masks for `ray-eval score`.

python ray_data_inference.py DAVIS/JPEGImages/480p s3://my-bucket/checkpoints/mine
"""

import sys
from pathlib import Path

import numpy as np
import ray
from pycocotools import mask as coco


def segment(image: np.ndarray) -> np.ndarray:
    """Return an image of object ids. Put your model here: this one takes red for object 1 and green for 2."""
    return np.select([image[..., 0] > 128, image[..., 1] > 128], [1, 2])


def rows_of(frame: dict) -> list[dict]:
    """Return a row for each object that the model sees, and none for the others."""
    path, ids = Path(frame["path"]), segment(frame["image"])
    return [
        {
            "video": path.parent.name,
            "frame": path.stem,
            "track": track,
            "rle": coco.encode(np.asfortranarray(ids == track, np.uint8)),
        }
        for track in np.unique(ids[ids > 0]).tolist()
    ]


if __name__ == "__main__":
    frames, table = sys.argv[1:]
    ray.data.read_images(frames, mode="RGB", include_paths=True).flat_map(rows_of).write_parquet(table)
