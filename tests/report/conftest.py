"""A small data set of boxes, and models whose faults are known to the pixel."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import ray_eval
from ray_eval.cli import commands

SHARED = Path(__file__).parents[3] / "shared"
VIDEOS, FRAMES, ABSENT = [f"v{at}" for at in range(8)], 8, (3, 4)
MARKUP = '<img src=x onerror="window.hacked=1"></script>&amp;{{7*7}}|_%'


def box(left=10, right=30):
    ids = np.zeros((40, 64), np.uint8)
    ids[10:30, left:right] = 1
    return ids


def true_mask(video, frame):
    """The object of v0 is hidden for two of its six scored frames."""
    return box() * (video != 0 or frame not in ABSENT)


MODELS = {
    "exact": true_mask,
    "thin": lambda video, frame: box(right=29 - video) * true_mask(video, frame),
    "stays": lambda video, frame: box(),
    "strays": lambda video, frame: box(40, 60) if video == 5 else box(right=34) * true_mask(video, frame).max(),
}


class Bench:
    markup = MARKUP

    def __init__(self, root):
        self.root = root
        self.draw("truth/Annotations", true_mask)
        for name, mask in MODELS.items():
            self.draw(name, mask)
        (root / "subsets.csv").write_text("video,subset\nv0,hidden\nv1,hidden\n")

    def draw(self, folder, mask):
        for video, name in enumerate(VIDEOS):
            (self.root / folder / name).mkdir(parents=True)
            for frame in range(FRAMES):
                image = Image.fromarray(mask(video, frame).astype(np.uint8))
                image.putpalette([0, 0, 0, 128, 0, 0])
                image.save(self.root / folder / name / f"{frame:05}.png")

    def score(self, out, models, truth="truth", **options):
        """`models` are names of drawn folders, or a mapping from other names to those."""
        folders = models if isinstance(models, dict) else {name: name for name in models}
        pred = {name: str(self.root / folder) for name, folder in folders.items()}
        return ray_eval.score("vos", self.root / truth, pred, out=out, engine="local", **options)


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("bench"))


@pytest.fixture
def own_bench(tmp_path):
    """One that a test may change."""
    return Bench(tmp_path / "bench")


@pytest.fixture(scope="session")
def sweep(bench):
    return bench.score(bench.root / "sweep", [*MODELS, "absent"], subsets=bench.root / "subsets.csv")


@pytest.fixture(scope="session")
def cli():
    """Runs a command and gives what it printed. Errors are raised."""

    def invoke(*arguments):
        result = CliRunner().invoke(commands, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code in (0, 3), result.output
        return result.stdout

    return invoke


@pytest.fixture(scope="session")
def shared_run(tmp_path_factory, cli):
    """Scores a case under ../shared, once, and gives its run."""
    root = tmp_path_factory.mktemp("cases")

    def score(case, *more):
        path, out = SHARED / f"{case}.case.json", root / case.replace("/", "-")
        if not path.exists():
            pytest.skip("needs ../shared")
        if not out.exists():
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(path.parent)
                cli("score", *json.loads(path.read_text())["args"], *more, "--out", out, "--engine", "local")
        return ray_eval.load(out)

    return score


CASES = """davis17/val davis17-interactive/val davis17-unsupervised/val mevis/png mevis/rle-json mosev2/train
mosev2-unsupervised/train phrasecut/test ref-avs/test ref-davis17/expressions ref-davis17/merged ref-ytvos/valid
vos/labels vos/sav"""


@pytest.fixture(params=CASES.split())
def any_benchmark(request, shared_run):
    return shared_run(f"conformance/{request.param}")
