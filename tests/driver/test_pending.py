"""Models that are not ready, whose frames are missing, or whose dumps have gone."""

import shutil
import time
from unittest import mock

import pytest
from support import datasets
from support.sweeps import command, files, scores_json
from support.watching import statuses

import ray_eval


def test_a_model_waits_for_its_marker(sweep):
    (sweep.a / "_SUCCESS").touch()
    shutil.move(sweep.b / "pigs", sweep.inputs / "pigs")
    arguments = sweep.arguments(sweep.a, sweep.b, ready="_SUCCESS", missing="zero")
    ended, written = command(*arguments), scores_json(sweep.out)
    assert ended.status == 0 and "pending: b" in ended.stdout and "warning" not in ended.stderr
    assert (list(written["models"]), written["failed"]) == (["a"], {})
    assert list(written.items())[-1] == ("pending", {"b": f"waiting for {sweep.b}/_SUCCESS"})
    before = files(sweep.out)
    assert command(*arguments).stdout == ended.stdout and files(sweep.out) == before

    shutil.move(sweep.inputs / "pigs", sweep.b / "pigs")
    (sweep.b / "_SUCCESS").touch()
    assert command(*arguments).status == 0 and "pending" not in scores_json(sweep.out)
    assert ray_eval.load(sweep.out).coverage["b"]["missing_frames"] == 0


def test_with_no_model_ready_nothing_is_written(sweep):
    run = sweep.score(sweep.a, sweep.inputs / "later.zip", settle=3600)
    assert (run.scores, run.failed, list(run.pending), len(run.tracks), len(run.frames)) == (
        {},
        {},
        ["a", "later"],
        0,
        0,
    )
    ended = command(*sweep.arguments(sweep.a, ready="_SUCCESS"))
    assert (ended.status, ended.stdout) == (0, "pending: a\n") and not sweep.out.exists()
    ended = command(*sweep.arguments(sweep.a, ready="_SUCCESS", truth=sweep.inputs / "typo"))
    assert ended.status == 2 and "typo does not exist" in ended.stderr
    with mock.patch("time.time", return_value=time.time() + 3601):
        assert list(sweep.score(sweep.a, settle=3600).scores) == ["a"]


def test_an_archive_has_its_marker_beside_it(sweep):
    (folder := sweep.inputs / "zips").mkdir()
    for model in sweep.a, sweep.b:
        datasets.zipped(model, folder / f"{model.name}.zip")
    (folder / "a.done").touch()
    run = sweep.score(f"{folder}/{{model}}.zip", ready="{model}.done")
    assert (list(run.scores), run.pending) == (["a"], {"b": f"waiting for {folder}/b.done"})
    (folder / "a.done").rename(folder / "_SUCCESS")
    run = sweep.score(f"{folder}/{{model}}", ready="_SUCCESS", out=sweep.inputs / "other")
    assert (list(run.scores), run.failed, run.pending) == (["a.zip", "b.zip"], {}, {})


def test_a_pending_model_keeps_its_scores_but_not_its_failure(sweep):
    (sweep.b / "pigs/00002.png").unlink()
    first = sweep.score(sweep.a, sweep.b)
    shutil.rmtree(sweep.a / "pigs")
    run = sweep.score(sweep.a, sweep.b, ready="_SUCCESS")
    assert (run.scores, list(first.failed), run.failed, list(run.pending)) == (first.scores, ["b"], {}, ["a", "b"])
    assert ray_eval.load(sweep.out).pending == run.pending
    assert (
        "a (the scores shown are of its earlier files), b"
        in command(*sweep.arguments(sweep.a, sweep.b, ready="x")).stdout
    )


@pytest.mark.parametrize(
    "option", ["ready=/_SUCCESS", "ready=", "ready=s3://a/b", "ready=a/", "settle=-1", "settle=nan"]
)
def test_a_senseless_condition_is_refused(tmp_path, option):
    ended = command("score", "davis17", "--truth", tmp_path, "--pred", tmp_path, f"--{option}")
    assert ended.status == 2 and f"`{option.partition('=')[0]}`" in ended.stderr


def run_job(sweep, *lines):
    run = ["benchmark: davis17", "name: val", f"truth: {sweep.truth}", f"pred: {sweep.inputs}/models/{{model}}", *lines]
    text = f"out: {sweep.out}\nruns:\n  - " + "\n    ".join(run)
    return command("run", datasets.write(sweep.inputs / "job.yaml", text))


def test_a_failed_model_goes_with_its_dump(sweep):
    (sweep.b / "pigs/00002.png").write_bytes(b"not a picture")
    assert run_job(sweep).status == 3
    shutil.rmtree(sweep.b)
    ended = run_job(sweep)
    assert ended.status == 0 and " failed" not in ended.stdout and statuses(sweep.out) == {"a": "ok", "c": "ok"}
    assert "b had failed, and is dropped" in ended.stderr and not files(sweep.out, "**/b-*/*")


def test_missing_frames_are_marked_in_every_table(sweep):
    shutil.rmtree(sweep.c)
    shutil.rmtree(sweep.a)
    shutil.rmtree(sweep.b / "long")
    table = run_job(sweep, "missing: zero").stdout
    assert " incomplete " in table and " ok " not in table and "40 missing frames scored as failures" in table
    assert statuses(sweep.out) == {"b": "incomplete"}
    assert "b (missing frames)" in command(*sweep.arguments(sweep.b, missing="zero", out=sweep.out / "val")).stdout
    assert command("compare", sweep.out).status == 0
