"""A lab's own benchmark: tools in videos, listed in a CSV file, with two more metrics."""

import csv
import io

import numpy as np
from scipy import ndimage

from ray_eval import kit


def tracks(files, split):
    """<split>.csv has a row for each object, with the columns video, id and kind."""
    for row in csv.DictReader(io.StringIO(files.text(f"{split}.csv"))):
        yield kit.Track(row["video"], row["id"], f"masks/{row['video']}", subsets=[row["kind"]])


def dice(counts):
    """Two empty masks give 0 / 0, which is NaN, and so stay out of the mean."""
    return 2 * counts["intersection"] / (counts["truth_area"] + counts["pred_area"])


def drift(truth, pred):
    """The distance between the two centres, in pixels."""
    if not truth.any() or not pred.any():
        return np.nan
    return np.linalg.norm(np.subtract(ndimage.center_of_mass(truth), ndimage.center_of_mass(pred)))


TOOLS = kit.Benchmark(
    "lab-tools",
    version=1,
    summary="Tools in our own videos",
    tracks=tracks,
    split="test",
    metrics=[
        kit.Metric("Dice", from_counts=dice),
        kit.Metric("drift", from_pixels=drift, lower_is_better=True, worst=1000, decimals=1),
    ],
    headline="Dice",
)
