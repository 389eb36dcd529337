"""What a run's folder holds, whose it is, and the order in which it changes."""

import duckdb
import pyarrow.dataset
import pytest
from support import datasets
from support.sweeps import LENGTHS, command, files, scores_json, shard_files

import ray_eval
from ray_eval import InputError, RayEvalError, storage
from ray_eval.stages.measure import batches
from ray_eval.storage.stores import local

AWKWARD = ["lr=0.1", "_x", "a/b", "a-b", "..", "<b>", "=1+1", "0001", "Ünï", "a%2Fb"]
KEY = ["model", "video", "track", "frame"]


def test_frames_hold_exactly_the_scored_rows_for_any_reader_and_any_name(sweep):
    sweep.score(f"_x={sweep.b}")
    (sweep.out / "frames/.0123456789abcdef.tmp").write_text("left by a killed worker")
    run = ray_eval.score("davis17", sweep.truth, dict.fromkeys(AWKWARD, sweep.a), out=sweep.out)
    expected = sorted(
        (model, video, track, f"{frame:05}")
        for model in AWKWARD
        for video, length in LENGTHS.items()
        for track in "12"
        for frame in range(1, length - 1)
    )
    frames = duckdb.sql(f"from '{sweep.out}/frames/**/*.parquet'")
    assert sorted(frames.select(*KEY).fetchall()) == expected
    table = pyarrow.dataset.dataset(sweep.out / "frames", partitioning="hive").to_table()
    assert sorted(zip(*table.select(KEY).to_pydict().values(), strict=True)) == expected
    assert frames.columns == table.column_names and {"height", "width", "missing", "J", "F"} < set(frames.columns)
    means = frames.aggregate("model, video, track, avg(J)").fetchall()
    tracks = duckdb.sql(f"select model, video, track, J from '{sweep.out}/tracks.parquet'").fetchall()
    assert {row[:3]: row[3] for row in means} == pytest.approx({row[:3]: row[3] for row in tracks})
    assert sorted(run.scores) == sorted(AWKWARD)
    assert len(list((sweep.out / "official").iterdir())) == len(AWKWARD)
    assert {path.partition("/")[0] for path in files(sweep.out)} == {
        *("frames", "official", "run.json", "scores.json", "tracks.parquet", "work")
    }
    assert not files(sweep.out, "**/*.tmp")


def test_scores_json_has_the_promised_form(sweep):
    ended = command(*sweep.arguments(sweep.a, sweep.inputs / "typo"))
    results = scores_json(sweep.out)
    assert (results["format"], results["benchmark"], results["split"]) == (1, "davis17", "val")
    model = results["models"]["a"]
    assert [model["coverage"][unit] for unit in ("videos", "tracks", "frames")] == [
        {"scored": count, "of": count} for count in (4, 8, 58)
    ]
    assert (
        ended.status == 3
        and results["failed"]["typo"] in ended.stderr
        and results["failed"]["typo"] not in ended.stdout
    )
    assert model["signature"] in ended.stdout and f"{100 * model['scores']['all']['J']:.1f}" in ended.stdout


def test_the_truth_is_decoded_once_for_all_models(sweep, monkeypatch):
    decoded, decode = [], batches.decode
    monkeypatch.setattr(batches, "decode", lambda pngs, *rest: decoded.extend(pngs) or decode(pngs, *rest))
    sweep.score(sweep.a)
    for_one = len(decoded)
    sweep.score(sweep.a, sweep.b, sweep.c, out=sweep.out.with_name("three"))
    assert len(decoded) == 2 * for_one > 0


def test_the_default_folder_is_named_by_the_settings_and_nothing_lands_beside_the_inputs(sweep, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = files(sweep.inputs)
    assert sweep.score(sweep.a, out=None).uri == f"{tmp_path}/runs/davis17-val"
    assert sweep.score(sweep.a, out=None, missing="zero").uri == f"{tmp_path}/runs/davis17-val-missing-zero"
    assert files(sweep.inputs) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["inputs", "runs"]


@pytest.mark.parametrize("inside", ["truth", "a"])
def test_the_default_folder_is_refused_inside_an_input(sweep, monkeypatch, inside):
    monkeypatch.chdir(getattr(sweep, inside))
    before = files(sweep.inputs)
    with pytest.raises(ray_eval.InputError, match="inside the input"):
        sweep.score(sweep.a, out=None)
    assert files(sweep.inputs) == before


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("notes.txt", "mine"),
        ("frames/a/1.png", "mine"),
        ("work/draft", "mine"),
        ("scores.json", {"format": 1}),
        ("run.json", {"format": 1, "models": {}}),
        ("run.json", "not JSON"),
        ("", "a file"),
    ],
)
def test_a_folder_that_is_no_run_is_never_touched(sweep, path, content):
    datasets.write(sweep.out / path, content)
    before = files(sweep.out.parent), sorted(sweep.out.rglob("*"))
    ended = command(*sweep.arguments(sweep.a, replace=True))
    assert ended.status == 2 and str(sweep.out) in ended.stderr
    assert (files(sweep.out.parent), sorted(sweep.out.rglob("*"))) == before


def test_a_run_killed_while_writing_its_first_file_can_be_repeated(sweep):
    datasets.write(sweep.out / "work/lock", "")
    unfinished = storage.create(str(sweep.out / "run.json"))
    unfinished.__enter__()
    assert list(sweep.score(sweep.a).scores) == ["a"]
    assert not files(sweep.out, "*.tmp")


def test_a_busy_folder_is_refused(sweep):
    sweep.score(sweep.a)
    with storage.hold(str(sweep.out)):
        before = files(sweep.out)
        with pytest.raises(InputError, match="is busy"):
            sweep.score(sweep.b, replace=True)
        assert files(sweep.out) == before


def test_scores_json_is_absent_whenever_anything_else_changes(sweep, monkeypatch):
    sweep.score(sweep.a, sweep.b)
    (sweep.out / "report.html").write_text("of the older scores")
    (sweep.b / "pigs/00002.png").unlink()
    scores, changes, create, remove = sweep.out / "scores.json", [], local.create, local.remove

    def removing(paths):
        for path in paths:
            changes.append((path, scores.exists()))
            remove([path])

    monkeypatch.setattr(local, "create", lambda path: changes.append((path, scores.exists())) or create(path))
    monkeypatch.setattr(local, "remove", removing)
    sweep.score(sweep.b, sweep.c)
    assert (changes[0], changes[-1]) == ((str(scores), True), (str(scores), False))
    assert len(changes) > 15 and not any(existed for _, existed in changes[1:])
    assert not (sweep.out / "report.html").exists()


def test_a_run_whose_lock_is_taken_away_stops(sweep, monkeypatch):
    decode = batches.decode

    def unlocking(*arguments):
        if shard_files(sweep.out):
            (sweep.out / "work/lock").unlink(missing_ok=True)
        return decode(*arguments)

    monkeypatch.setattr(batches, "decode", unlocking)
    with pytest.raises(RayEvalError, match="removed during the run"):
        sweep.score(sweep.a, workers=1)
    assert len(shard_files(sweep.out)) == 1
    with pytest.raises(InputError, match="has not finished"):
        ray_eval.load(sweep.out)
