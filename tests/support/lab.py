"""Data for the example plug-in, whose scores can be worked out by hand."""

from pathlib import Path

from support import datasets
from support.scoring import strips

EXAMPLE = Path(__file__).parents[2] / "docs/example_plugin"
TRUTH = strips("11.2", "11.2", "11..")
# Object 1 loses half in two frames: Dice 2/3 and 2.5 pixels of drift. Object 2 is right, and gone in the last frame.
PRED = strips("1..2", "1..2", "11..")
SCORES = {"Dice": (7 / 9 + 1) / 2, "drift": (5 / 3 + 0) / 2, "J": (2 / 3 + 1) / 2}


def write(truth, pred, videos=("liver", "colon")):
    datasets.dump(truth / "masks", dict.fromkeys(videos, TRUTH))
    rows = "".join(f"{video},1,grasper\n{video},2,hook\n" for video in videos)
    datasets.write(truth / "test.csv", f"video,id,kind\n{rows}")
    datasets.dump(pred, dict.fromkeys(videos, PRED))
