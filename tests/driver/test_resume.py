"""Scoring into a folder again: what is kept, what is counted anew, and what is refused."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import datasets
from support.sweeps import command, contents, files, scores_json, shard_files

from ray_eval import InputError, load, score, storage
from ray_eval.runs import shard_files as shard_format

FRAME = "long/00010.png"
TRUE_FRAME = f"Annotations/480p/{FRAME}"


@pytest.fixture
def counted(monkeypatch):
    """The model of each shard that is counted."""
    models, encode = [], shard_format.encode
    monkeypatch.setattr(shard_format, "encode", lambda model, *rest: models.append(model) or encode(model, *rest))
    return models


def afresh(sweep, *preds):
    return contents(sweep.score(*preds, out=sweep.out.with_name("fresh")).uri)


def test_the_same_command_counts_nothing_and_a_new_model_only_its_own(sweep, counted):
    sweep.score(sweep.a)
    shards, first = shard_files(sweep.out), contents(sweep.out)
    assert len(counted) == len(shards) == 4
    counted.clear()
    sweep.score(sweep.a, workers=1)
    assert (counted, contents(sweep.out)) == ([], first)
    sweep.score(sweep.a, sweep.b)
    assert counted == ["b"] * len(shards)
    assert shard_files(sweep.out, "a") == shards
    assert contents(sweep.out) == afresh(sweep, sweep.a, sweep.b)


def test_other_subsets_recount_nothing(sweep, counted, tmp_path):
    sweep.score(sweep.a)
    counted.clear()
    run = sweep.score(sweep.a, subsets=datasets.write(tmp_path / "subsets.csv", "video,subset\n0001,mine\n"))
    mine = [track["J"] for track in run.tracks.to_pylist() if track["video"] == "0001"]
    assert run.scores["a"]["mine"]["J"] == pytest.approx(np.mean(mine))
    assert counted == []


@pytest.mark.parametrize("side", ["prediction", "truth"])
def test_a_changed_file_is_recounted_though_its_size_and_time_are_the_same(sweep, counted, side):
    path = sweep.a / FRAME if side == "prediction" else sweep.truth / TRUE_FRAME
    path.write_bytes(datasets.png(np.full((24, 40), 1)).ljust(2000, b"\0"))
    before, status = sweep.score(sweep.a).scores, path.stat()
    shards = len(counted)
    counted.clear()
    path.write_bytes(datasets.png(np.full((24, 40), 2)).ljust(2000, b"\0"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert sweep.score(sweep.a).scores != before
    assert 0 < len(counted) < shards == len(shard_files(sweep.out))
    assert contents(sweep.out) == afresh(sweep, sweep.a)


def test_a_name_given_to_another_dump_takes_that_dumps_scores(sweep):
    sweep.score(f"best={sweep.a}")
    sweep.score(f"best={sweep.b}")
    assert contents(sweep.out) == afresh(sweep, f"best={sweep.b}")


def test_models_are_kept_when_their_dumps_are_gone(sweep):
    expected = afresh(sweep, sweep.a, sweep.b)
    sweep.score(sweep.a)
    shutil.rmtree(sweep.a)
    sweep.score(sweep.b)
    assert contents(sweep.out) == expected


def test_a_kept_model_that_lost_a_shard_is_not_dropped_in_silence(sweep):
    sweep.score(sweep.a)
    (sweep.out / min(shard_files(sweep.out))).unlink()
    ended = command(*sweep.arguments(sweep.b))
    assert ended.status == 0 and "a has no scores" in ended.stderr
    assert list(scores_json(sweep.out)["failed"]) == ["a"] and not shard_files(sweep.out, "a")


@pytest.mark.parametrize("fault", ["damaged", "missing"])
@pytest.mark.parametrize("others", [True, False])
def test_a_failed_model_loses_its_results_but_not_its_sound_shards(sweep, counted, fault, others):
    preds = [sweep.a, sweep.b] if others else [sweep.a]
    sweep.score(*preds)
    expected, shards, path = contents(sweep.out), len(shard_files(sweep.out, "a")), sweep.a / "pigs/00002.png"
    sound = path.read_bytes()
    path.write_bytes(sound[:-20]) if fault == "damaged" else path.unlink()
    for _ in range(2):
        ended = command(*sweep.arguments(*preds))
        assert ended.status == (3 if others else 2) and "00002.png" in ended.stderr
        assert not shard_files(sweep.out, "a") and not (sweep.out / "official/a").exists()
        if others:
            run = load(sweep.out)
            assert list(run.scores) == ["b"] and set(run.tracks["model"].to_pylist()) == {"b"}
            assert "00002.png" in run.failed["a"]
        else:
            assert not files(sweep.out).keys() & {"scores.json", "tracks.parquet"}
    path.write_bytes(sound)
    counted.clear()
    assert sweep.score(*preds).failed == {}
    assert set(counted) == {"a"} and len(counted) < shards / 2
    assert contents(sweep.out) == expected and not files(sweep.out, "work/parked/**/*")


@pytest.mark.parametrize("change", [{"missing": "zero"}, {"resize": True}, {"split": "train"}, "truth", "videos"])
def test_other_settings_or_truth_need_replace(sweep, tmp_path, change):
    datasets.write(sweep.truth / "ImageSets/2017/train.txt", "bear\n")
    if change == "truth":
        change = {"truth": shutil.copytree(sweep.truth, tmp_path / "copy")}
    elif change == "videos":
        change = {"videos": datasets.write(tmp_path / "list.txt", "bear\n")}
    sweep.score(sweep.a)
    before = files(sweep.out)
    ended = command(*sweep.arguments(sweep.b, **change))
    assert ended.status == 2 and "--replace" in ended.stderr and next(iter(change)) in ended.stderr
    assert files(sweep.out) == before
    assert command(*sweep.arguments(sweep.b, replace=True, **change)).status == 0
    assert list(scores_json(sweep.out)["models"]) == ["b"]
    assert not shard_files(sweep.out, "a") and not (sweep.out / "official/a").exists()


def test_kept_models_are_never_set_beside_those_of_a_changed_truth(sweep):
    sweep.score(sweep.a)
    before = files(sweep.out)
    datasets.write(sweep.truth / TRUE_FRAME, np.full((24, 40), 2))
    with pytest.raises(InputError, match=r"changed. Name those models too \(a\)"):
        sweep.score(sweep.b)
    datasets.write(sweep.truth / "ImageSets/2017/val.txt", "bear\n")
    with pytest.raises(InputError, match="other videos or frames"):
        sweep.score(sweep.a)
    assert files(sweep.out) == before


def reorder(sweep):
    split = sweep.truth / "ImageSets/2017/val.txt"
    split.write_text("\n".join(reversed(split.read_text().split())))


def touch(sweep):
    (sweep.truth / TRUE_FRAME).touch()


def save_again(sweep):
    (sweep.truth / TRUE_FRAME).write_bytes((sweep.truth / TRUE_FRAME).read_bytes() + b"\0")


@pytest.mark.parametrize("change", [reorder, touch, save_again])
def test_a_truth_with_the_same_masks_takes_more_models(sweep, change):
    kept = sweep.score(sweep.a).scores["a"]
    shutil.rmtree(sweep.a)
    change(sweep)
    run = sweep.score(sweep.b)
    assert run.scores["a"] == kept and run.scores["b"] == afresh(sweep, sweep.b)[0]["b"]
    assert command("compare", sweep.out).status == 0


def test_wider_frames_are_another_truth(sweep):
    sweep.score(sweep.a)
    for at, mask in enumerate(sweep.videos["bear"]):
        datasets.write(sweep.truth / f"Annotations/480p/bear/{at:05}.png", np.pad(mask, ((0, 0), (0, 400))))
    with pytest.raises(InputError, match="Name those models too"):
        sweep.score(sweep.b)


def test_expressions_that_swap_objects_of_one_size_are_another_truth(tmp_path):
    videos, truth = {"v": np.array([[[1, 2]]] * 2)}, tmp_path / "truth"
    pred = datasets.dump(tmp_path / "pred", {f"v/{n - 1}": videos["v"] == n for n in (1, 2)})
    datasets.referring(truth, videos, {"v": {"0": [1], "1": [2]}})
    score("ref-ytvos", truth, {"a": pred}, out=tmp_path / "out", engine="local")
    datasets.referring(truth, videos, {"v": {"0": [2], "1": [1]}})
    with pytest.raises(InputError, match="Name those models too"):
        score("ref-ytvos", truth, {"b": pred}, out=tmp_path / "out", engine="local")


def test_an_interrupted_rerun_costs_no_model_whose_dump_then_goes(sweep, tmp_path, monkeypatch):
    kept = sweep.score(sweep.a, sweep.b).scores["a"]
    touch(sweep)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(shard_format, "encode", lambda *_: 1 / 0)
        sweep.score(sweep.a, sweep.b)
    shutil.rmtree(sweep.a)
    assert sweep.score(sweep.b).scores["a"] == kept


def test_a_release_that_counts_otherwise_recounts_each_model_when_it_is_named(sweep, counted, monkeypatch):
    sweep.score(sweep.a, sweep.b)
    monkeypatch.setattr("ray_eval.stages.pair.task.COUNTING_VERSION", -1)
    for module in ("changes", "models", "scoring"):
        monkeypatch.setattr(f"ray_eval.driver.{module}.code_digest", lambda: "another")
    sweep.score(sweep.a)
    counted.clear()
    sweep.score(sweep.a, sweep.b)
    assert counted == ["b"] * 4


@pytest.mark.parametrize("missing", ["error", "skip"])
def test_another_object_in_an_unscored_frame_is_another_truth(sweep, missing):
    sweep.score(sweep.a, missing=missing)
    first = sweep.videos["long"][0].copy()
    first[1, 0] = 3
    datasets.write(sweep.truth / "Annotations/480p/long/00000.png", first)
    with pytest.raises(InputError, match="Name those models too"):
        sweep.score(sweep.b, missing=missing)


def test_a_rerun_with_nothing_to_do_opens_no_mask_and_writes_nothing(sweep, monkeypatch):
    preds = sweep.a, datasets.zipped(sweep.b, f"{sweep.b}.zip")
    scores = sweep.score(*preds).scores
    (sweep.out / "report.html").write_text("of these scores")
    before = files(sweep.out)
    monkeypatch.setattr(storage, "fetch", None)
    monkeypatch.setattr(storage, "open_tree", None)
    assert sweep.score(*preds).scores == sweep.score(sweep.a).scores == scores
    assert files(sweep.out) == before


@pytest.mark.parametrize("missing", ["error", "skip"])
def test_a_rerun_in_which_a_model_fails_as_before_writes_nothing(sweep, missing):
    for path in sweep.b.glob("*/00002.png"):
        path.unlink() if missing == "skip" else path.write_bytes(b"not a picture")
    sweep.score(sweep.a, sweep.b, missing=missing)
    before = files(sweep.out)
    assert list(sweep.score(sweep.a, sweep.b, missing=missing).failed) == ["b"]
    assert files(sweep.out) == before


def test_a_zip_packed_again_with_the_same_masks_changes_no_result(sweep):
    archive = datasets.zipped(sweep.a, f"{sweep.a}.zip")
    sweep.score(archive)
    before = files(sweep.out)
    datasets.zipped(sweep.a, archive)
    sweep.score(archive)
    assert [path for path, _ in files(sweep.out).items() - before.items()] == ["run.json"]


@pytest.mark.parametrize("pattern", ["frames/*/*", "official/a/g*", "work/reduced/*", "tracks.parquet", "scores.json"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{}")], ids=["deleted", "damaged"])
def test_a_rerun_mends_any_file_of_the_folder(sweep, pattern, harm):
    sweep.score(sweep.a)
    path = min(sweep.out.glob(pattern))
    written = path.read_bytes()
    harm(path)
    sweep.score(sweep.a)
    assert path.read_bytes() == written


def test_a_copied_folder_takes_more_models_without_counting_the_others(sweep, counted, tmp_path):
    sweep.score(sweep.a)
    copy = shutil.copytree(sweep.out, tmp_path / "copy", ignore=shutil.ignore_patterns("work"))
    counted.clear()
    assert contents(sweep.score(sweep.b, out=copy).uri) == afresh(sweep, sweep.a, sweep.b)
    assert counted.count("a") == 4  # those of `afresh`


def test_a_changed_list_of_subsets_is_noticed(sweep, tmp_path):
    subsets = datasets.write(tmp_path / "subsets.csv", "video,subset\n0001,mine\n")
    sweep.score(sweep.a, subsets=subsets)
    subsets.write_text("video,subset\n0001,ours\n")
    assert list(sweep.score(sweep.a, subsets=subsets).scores["a"]) == ["all", "ours"]
    assert list(sweep.score(sweep.a).scores["a"]) == ["all"]


def test_replace_discards_nothing_for_a_mistyped_path(sweep):
    sweep.score(sweep.a)
    before = files(sweep.out)
    assert command(*sweep.arguments(sweep.inputs / "typo", replace=True)).status == 2
    assert files(sweep.out) == before


def test_a_first_attempt_that_fails_before_counting_leaves_no_folder(sweep):
    for wrong in sweep.arguments(sweep.inputs / "typo"), sweep.arguments(sweep.a, truth=sweep.inputs / "typo"):
        assert command(*wrong).status == 2
        assert not sweep.out.exists()


def test_a_first_attempt_with_a_bad_dump_does_not_bind_the_settings(sweep):
    datasets.write(sweep.a / FRAME, np.ones((12, 20), int))
    with pytest.raises(InputError, match="--resize"):
        sweep.score(sweep.a)
    run = sweep.score(f"resized={sweep.a}", resize=True)
    assert (list(run.scores), run.failed) == (["resized"], {})
    assert not files(sweep.out, "work/parked/**/*")


def test_a_first_attempt_with_damaged_truth_does_not_bind_the_truth(sweep, tmp_path):
    damaged = shutil.copytree(sweep.truth, tmp_path / "damaged")
    (damaged / "Annotations/480p/pigs/00004.png").write_bytes(b"not a picture")
    ended = command(*sweep.arguments(sweep.a, truth=damaged, workers=1))
    assert ended.status == 2 and "pigs/00004.png" in ended.stderr
    sweep.score(sweep.b)
    assert contents(sweep.out) == afresh(sweep, sweep.b) and not scores_json(sweep.out)["failed"]
