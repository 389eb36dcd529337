"""Scoring in this process, with all that a test may want to look at."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import ray_eval
from ray_eval.errors import InputError
from ray_eval.report.comparison import as_text
from ray_eval.report.comparison.sources import of_run
from ray_eval.report.comparison.standings import standings_of


@dataclass(frozen=True)
class Scored:
    run: ray_eval.Run
    warnings: str

    def __getitem__(self, subset):
        return self.scores[subset]

    @property
    def scores(self):
        return self.run.scores["model"]

    @property
    def tracks(self):
        return {f"{row['video']}/{row['track']}": row for row in self.run.tracks.to_pylist()}

    def column(self, name):
        return {track: row[name] for track, row in self.tracks.items()}

    def official(self, name):
        return Path(self.run.uri, "official/model", name).read_text()


@pytest.fixture
def score(tmp_path, caplog):
    """`score(benchmark, truth, pred, **options)`; the folders default to tmp_path's `truth` and `pred`."""

    def run(benchmark, truth=tmp_path / "truth", pred=tmp_path / "pred", out=None, **options):
        caplog.clear()
        out = out or tempfile.mkdtemp(prefix="run", dir=tmp_path)
        done = ray_eval.score(benchmark, truth, {"model": pred}, out=out, engine="local", **options)
        return Scored(done, "\n".join(one.getMessage() for one in caplog.records if one.levelname == "WARNING"))

    return run


@pytest.fixture
def refused(score, tmp_path):
    """As `score`, for input that must be refused with a message that has all of `saying`."""

    def run(*args, saying, **options):
        out = Path(tempfile.mkdtemp(prefix="run", dir=tmp_path))
        with pytest.raises(InputError) as refusal:
            score(*args, out=out, **options)
        message = str(refusal.value)
        assert [part for part in saying if part not in message] == [], message
        assert not (out / "scores.json").exists()
        return message

    return run


@pytest.fixture
def truth(tmp_path):
    return tmp_path / "truth"


@pytest.fixture
def pred(tmp_path):
    return tmp_path / "pred"


def strips(*frames, scale=1):
    """A video drawn as text: "11.2" is a frame of four columns, each 5 pixels wide and 4 high. `v` is 255."""
    ids = [[{".": 0, "v": 255}.get(cell) if cell in ".v" else int(cell) for cell in frame] for frame in frames]
    return np.array(ids)[:, None].repeat(4 * scale, 1).repeat(5 * scale, 2)


def has(found, expected):
    """Asserts that the expected scores are among those found."""
    some = {name: found[name] for name in expected}
    assert some == pytest.approx(expected, abs=1e-12), f"{some} is not {expected}"


def comparison_text(runs, form="table"):
    """What `ray-eval compare` prints for these runs, with no option but the format."""
    return as_text(standings_of([of_run(run) for run in runs]), form)
