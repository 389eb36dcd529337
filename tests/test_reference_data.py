"""The product against official evaluators' results and published data, where a copy of those lies beside it."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import ray_eval
from ray_eval import storage
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.errors import InputError
from ray_eval.protocol.truth.catalogue import Selection

SHARED = Path(__file__).resolve().parents[2] / "shared"
LEADERBOARD = SHARED / "real/leaderboard"
CASES = sorted(path for folder in ("conformance", "inputs") for path in (SHARED / folder).rglob("*.case.json"))

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data is not beside the repository")


def score(args, folder, out):
    """Takes the command's arguments, whose paths are relative to `folder`."""
    benchmark, *words = args
    options = {"pred": []}
    while words:
        name = words.pop(0).removeprefix("--").replace("-", "_")
        if name == "pred":
            options[name].append(words.pop(0))
        elif name in ("resize", "all_frames"):
            options[name] = True
        else:
            options[name] = float(words.pop(0)) if name == "threshold" else words.pop(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return ray_eval.score(benchmark, out=out, engine="local", **options)


def assert_expected(run, case):
    tracks = {(row["model"], f"{row['video']}/{row['track']}"): row for row in run.tracks.to_pylist()}
    assert len(tracks) == len(run.tracks)
    for model, expected in case["models"].items():
        assert ("all" in run.scores[model]) == ("all" in expected["scores"])
        pairs = [(run.scores[model][subset], scores) for subset, scores in expected["scores"].items()]
        if "tracks" in expected:
            assert {track for owner, track in tracks if owner == model} == expected["tracks"].keys()
            pairs += [(tracks[model, track], scores) for track, scores in expected["tracks"].items()]
        for found, scores in pairs:
            assert {name: found[name] for name in scores} == pytest.approx(scores, abs=case.get("tolerance", 1e-12))


@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.name.partition('.')[0]}")
def test_case(path, tmp_path, caplog):
    case, out = json.loads(path.read_bytes()), tmp_path / "run"
    if case.get("refused"):
        with pytest.raises(InputError) as refusal:
            score(case["args"], path.parent, out)
        said = str(refusal.value)
        assert not (out / "scores.json").exists()
    else:
        run = score(case["args"], path.parent, out)
        said = caplog.text + str(run.signatures)
        if "models" in case:
            assert_expected(run, case)
        else:
            assert run.scores == score(case["same_as"], path.parent, tmp_path / "clean").scores
    assert [word for word in case.get("mentions", ()) if word.lower() not in said.lower()] == []


@pytest.mark.parametrize("name", ["language", "sweep"])
def test_leaderboard_entries_get_their_published_scores_frame_by_frame(name, tmp_path):
    case = json.loads((LEADERBOARD / f"{name}.case.json").read_bytes())
    run = score([*case["args"], "--subsets", "../tags/db_info.yaml"], LEADERBOARD, tmp_path / "run")
    assert_expected(run, case)
    ours = defaultdict(list)
    for row in sorted(run.frames.select(["model", "video", "frame", "J", "F"]).to_pylist(), key=lambda r: r["frame"]):
        ours[row["model"], row["video"]].append([row["J"], row["F"]])
    published = {model: json.loads((LEADERBOARD / f"published/{model}.json").read_bytes()) for model in case["models"]}
    assert len(ours) == 20 * len(published)
    for (model, video), frames in ours.items():
        theirs = np.array([published[model][video][score] for score in "JF"], float).T
        np.testing.assert_allclose(frames, theirs, rtol=0, atol=0.000501, err_msg=f"{model} on {video}")
        assert 0 < run.scores[model]["OCC"]["J&F"] != run.scores[model]["all"]["J&F"]


def test_every_row_of_the_real_ref_avs_index_is_a_track(tmp_path):
    tree = storage.open_tree(str(SHARED / "real/ref-avs"), str(tmp_path))
    catalogue = BENCHMARKS["ref-avs"].truth.read(tree, Selection("test", str(tmp_path)))
    subsets = [tags[0] for tags in catalogue.labels.subsets.values()]
    assert [subsets.count(name) for name in ("seen", "unseen", "null")] == [2288, 1656, 1028]
    folders = {
        target.track: (target.folder, truth)
        for video in catalogue.videos
        for truth, targets in video.targets.items()
        for target in targets
    }
    repeats = [(folders[track], folders[track.partition("#")[0]]) for track in folders if "#" in track]
    assert len({again[0] for again, _ in repeats}) == 11
    assert all(again[0] == first[0] for again, first in repeats)
    assert len({again[0] for again, first in repeats if again[1] != first[1]}) == 1
