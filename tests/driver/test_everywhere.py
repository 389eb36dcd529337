"""Every benchmark in the registry works everywhere, and gives the same results wherever and however it is scored."""

import functools
import json
import os
import pickle
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pyarrow.compute as pc
import pytest
from support import arrays, cases, datasets, s3, tables
from support.scoring import has
from support.sweeps import SMALL, Process, command, contents, cut_small, files, shard_files

import ray_eval
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.masks import dense
from ray_eval.report.frames import drawing
from ray_eval.report.frames.reader import FrameReaders
from ray_eval.report.page import write_report


@dataclass(frozen=True)
class Case:
    benchmark: str
    truth: Path
    pred: Path
    tracks: dict
    run: ray_eval.Run  # from folders, in one shard

    def score(self, out, truth=None, pred=None):
        models = dict.fromkeys("ab", pred or self.pred)
        return ray_eval.score(self.benchmark, truth or self.truth, models, out=out, engine="local")


def results(out):
    out = Path(out)
    official = {path: (out / path).read_bytes() for path in files(out, "official/**/*")}
    return contents(out), (out / "scores.json").read_text(), official


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    @functools.cache
    def made(benchmark):
        root = tmp_path_factory.mktemp("everywhere")
        truth, pred = root / "truth", root / "pred"
        tracks = cases.build(benchmark, truth, pred)
        run = ray_eval.score(benchmark, truth, dict.fromkeys("ab", pred), out=root / "run", engine="local")
        return Case(benchmark, truth, pred, tracks, run)

    return made


@pytest.fixture(params=BENCHMARKS)
def case(request, case_of):
    return case_of(request.param)


def test_each_is_registered_under_its_own_name():
    assert [benchmark.name for benchmark in BENCHMARKS.values()] == list(BENCHMARKS)


def test_on_ray_in_small_pieces(case_of, tmp_path):
    every_case = {name: case_of(name) for name in BENCHMARKS}
    runs = [
        {"name": name, "benchmark": name, "truth": str(one.truth), "pred": dict.fromkeys("ab", str(one.pred))}
        for name, one in every_case.items()
    ]
    job = datasets.write(tmp_path / "job.yaml", {"out": f"{tmp_path}/out", "engine": "ray", "runs": runs})
    environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
    ended = Process(["run", job], environment, sizes=SMALL | {"SMALLEST_PIECE": 12, "LARGEST_PIECE": 12}).ended()
    assert ended.status == 0, ended.stderr
    assert [name for name, one in every_case.items() if results(tmp_path / "out" / name) != results(one.run.uri)] == []


def test_in_the_smallest_pieces_and_resumed(case, tmp_path, monkeypatch):
    cut_small(monkeypatch)
    case.score(tmp_path)
    whole = shard_files(tmp_path)
    assert len(whole) > len(shard_files(case.run.uri))
    lost = min(whole)
    for path in (lost, "scores.json"):
        (tmp_path / path).unlink()
    case.score(tmp_path)
    assert [path for path, identity in shard_files(tmp_path).items() if identity != whole[path]] == [lost]
    assert results(tmp_path) == results(case.run.uri)
    assert bool(files(tmp_path, "official/a/**/*")) == bool(BENCHMARKS[case.benchmark].official)


def test_with_all_masks_kept_as_pixels(case, tmp_path, monkeypatch):
    monkeypatch.setattr(dense, "most_runs", lambda pixels: 0)
    case.score(tmp_path)
    assert results(tmp_path) == results(case.run.uri)


def test_from_a_store_and_from_wrapped_archives(case, tmp_path, bucket):
    truth, pred = (
        datasets.zipped(side, tmp_path / f"{side.name}.zip", f"my [1] dump/lr=0.1/{side.name}/")
        for side in (case.truth, case.pred)
    )
    assert case.score(tmp_path / "zipped", truth, pred).scores == case.run.scores
    remote = s3.upload(case.truth, f"{bucket}/data/truth"), s3.upload(pred, f"{bucket}/pred.zip")
    assert contents(case.score(f"{bucket}/run", *remote).uri) == contents(case.run.uri)


def test_from_a_table_named_as_the_frames_are(case, tmp_path):
    """It has rows only where something is predicted, in no order."""
    frames, rows = defaultdict(list), []
    for row in case.run.frames.filter(pc.field("model") == "a").to_pylist():
        if "#" not in row["track"]:  # an index's repeated row, which the same masks answer
            frames[row["video"], row["track"]].append(row["frame"])
    if BENCHMARKS[case.benchmark].arrays is None:
        with pytest.raises(ray_eval.InputError, match="JSON list of tracks"):
            case.score(tmp_path / "run", pred=tables.parquet(tmp_path / "masks.parquet", [{"video": "bear"}]))
        return
    for (video, track), names in frames.items():
        masks = case.tracks[f"{video}/{track}"][1]
        # YouTube-VOS's case has the prompt as well.
        own = zip(names, masks[len(masks) - len(names) :], strict=True)
        rows += [{"video": video, "track": track, "frame": name, "rle": datasets.rle(m)} for name, m in own if m.any()]
    tables.parquet(tmp_path / "table/part-0.parquet", rows[::-2])
    datasets.write(tmp_path / "table/part-1.jsonl", tables.lines(rows[-2::-2]))
    for file in case.pred.glob("*.csv"):
        shutil.copy(file, tmp_path / "table")
    run = ray_eval.score(case.benchmark, case.truth, {"a": tmp_path / "table"}, out=tmp_path / "run", missing="empty")
    assert run.scores["a"] == case.run.scores["a"]


def test_checked_and_packed(case, tmp_path):
    packed = tmp_path / "upload.zip"
    ended = command("check", case.benchmark, "--truth", case.truth, "--pred", case.pred, "--pack", packed)
    assert (ended.status, "no faults" in ended.stdout) == (0, True), ended.stderr
    assert case.score(tmp_path / "run", pred=packed).scores == case.run.scores


def test_compared_and_reported(case, tmp_path, caplog, monkeypatch):
    run = ray_eval.load(shutil.copytree(case.run.uri, tmp_path / "run"))
    rankings = json.loads(command("compare", run.uri, "--format", "json").stdout)["rankings"]
    for ranking in rankings:
        first, second = ranking["models"]
        assert first["value"] == run.scores["a"][ranking["subset"]][ranking["score"]]
        assert second["against_baseline"]["difference"] == 0
        if ranking["score"] == "J&F":
            assert sum(first["lost_J"].values()) == pytest.approx(1 - run.scores["a"]["all"]["J"])
    drawn, draw = [], drawing.draw
    monkeypatch.setattr(drawing, "draw", lambda scene, *more: drawn.append(scene) or draw(scene, *more))
    write_report([run])
    assert rankings and drawn and "left out" not in caplog.text


def test_any_frame_can_be_read_again(case):
    rows = case.run.frames.filter(pc.field("model") == "b").to_pylist()
    with FrameReaders() as readers:
        reader = readers.of(case.run)
        for row in rows[:: max(len(rows) // 12, 1)]:
            scene = reader.scene(reader.track("b", row["video"], row["track"]), row["frame"])
            areas = [mask.sum() for mask in (scene.truth, scene.pred, scene.truth & scene.pred)]
            assert areas == [row["truth_area"], row["pred_area"], row["intersection"]]


def test_seeds_and_the_gate_on_every_score(case):
    stored = case.run.scores["a"]
    names = [*dict.fromkeys(name for scores in stored.values() for name in scores)]
    ranked = {row["subset"] for row in ray_eval.compare(case.run).ranking.to_pylist()}
    names = [name for name in names if any(name in stored[subset] for subset in ranked)]
    found = ray_eval.compare(case.run, score=names, group={"both": "*"})
    for row in found.ranking.to_pylist():
        value = stored[row["subset"]][row["score"]]
        assert (row["seeds"], row["value"], row["std"]) == (2, value, None if value is None else 0)
    assert found.causes.num_rows and not found.moves.num_rows
    assert ray_eval.compare(case.run, baseline="a", fail_if_worse=0).regressions.num_rows == 0


def test_as_arrays_however_they_are_shared_out(case):
    if BENCHMARKS[case.benchmark].arrays is None:
        with pytest.raises(ray_eval.InputError, match="not arrays"):
            ray_eval.Evaluator(case.benchmark)
        return
    every, expected = arrays.additions(case.benchmark, case.truth, case.pred, case.tracks), case.run.scores["a"]
    whole = arrays.evaluated(case.benchmark, every)
    # PhraseCut's other subsets come from its index, which an evaluator never sees.
    assert set(whole.scores()) == ({"all", "s_large", "s_mid"} if case.benchmark == "phrasecut" else set(expected))
    for subset, scores in whole.scores().items():
        has(scores, expected[subset])
    assert {f"{row['video']}/{row['track']}" for row in whole.tracks().to_pylist()} == case.tracks.keys()

    # As a distributed sampler does, the second rank repeats one of the first's.
    first, second = (arrays.evaluated(case.benchmark, some) for some in (every[1::2], [*every[::2], every[1]]))
    assert first.merge(pickle.loads(pickle.dumps(second))).scores() == whole.scores()
