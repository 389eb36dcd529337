import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image


def draw_video(folder, columns):
    """Three frames of one object that is `columns` wide."""
    folder.mkdir(parents=True)
    mask = np.zeros((32, 32), np.uint8)
    mask[8:24, 8 : 8 + columns] = 1
    image = Image.fromarray(mask)
    image.putpalette([0, 0, 0, 128, 0, 0])
    for frame in range(3):
        image.save(folder / f"{frame:05}.png")


class Job:
    """A job file at jobs/sweep.yaml under `root`, whose models `early` and `late` have a J of 0.25 and 0.75."""

    def __init__(self, root):
        self.root, self.file = root, root / "jobs/sweep.yaml"
        draw_video(root / "truth/Annotations/480p/bear", 16)
        (root / "truth/ImageSets/2017").mkdir(parents=True)
        (root / "truth/ImageSets/2017/val.txt").write_text("bear\n")
        draw_video(root / "models/early/bear", 4)
        draw_video(root / "models/late/bear", 12)
        run = {"name": "davis", "benchmark": "davis17", "truth": f"{root}/truth", "pred": f"{root}/models/{{model}}"}
        self.file.parent.mkdir()
        self.file.write_text(yaml.safe_dump({"out": f"{root}/out", "runs": [run]}))

    def scores(self):
        models = json.loads((self.root / "out/davis/scores.json").read_text())["models"]
        return {name: model["scores"]["all"]["J"] for name, model in models.items()}


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture
def activated(monkeypatch):
    """Put this environment's commands on PATH."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
