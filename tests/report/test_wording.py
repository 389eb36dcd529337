"""`compare` on tracks that have words."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import cases, datasets
from support.sweeps import command

import ray_eval
from ray_eval.report.comparison.short_names import short_names

RELEASED = Path(__file__).parents[1] / "released"
HOSTILE = "=SUM(A1) | \\input{x} <b>\x1b[2J\nbehind"
SAID = {
    "0": ("the dog", [1]),
    "1": ("the brown cat that sits", [2]),
    "2": ("the one behind the old wooden fence", [2]),
    "3": ("both animals", [1, 2]),
    "4": ("the elephant", []),
}


@pytest.fixture(scope="module")
def worded(tmp_path_factory):
    """`blind` finds nothing of what is behind something, and half of it in all videos but v0."""
    root, ids = tmp_path_factory.mktemp("worded"), np.zeros((2, 20, 40), np.uint8)
    ids[:, 4:16, 2:18], ids[:, 4:16, 22:38] = 1, 2
    videos = {f"v{at}": ids for at in range(8)}
    datasets.mevisv2(root / "truth", videos, {name: {key: own for key, (_, own) in SAID.items()} for name in videos})
    index = json.loads((path := root / "truth/valid_u/meta_expressions_v2.json").read_text())
    for name, video in index["videos"].items():
        for key, (words, _) in SAID.items():
            video["expressions"][key]["exp"] = HOSTILE if (name, key) == ("v0", "2") else words
    datasets.write(path, index)
    exact = {f"{name}/{key}": np.isin(ids, own) for name in videos for key, (_, own) in SAID.items()}
    blind = exact | {f"{name}/2": (ids == 2) & (np.arange(40) < 22 + at) for at, name in enumerate(videos)}
    dumps = {"exact": exact, "twin": exact, "blind": blind}
    pred = {name: datasets.results_json(root / f"{name}.json", masks) for name, masks in dumps.items()}
    return ray_eval.score("mevisv2", root / "truth", pred, out=root / "run", engine="local")


def test_groups_are_scored_as_subsets_are(worded):
    rows = {row["group"]: row for row in ray_eval.compare(worded).words.to_pylist() if row["model"] == "blind"}
    tracks = [row for row in worded.tracks.to_pylist() if row["model"] == "blind"]
    assert list(rows) == [
        *("2 words", "5 words", "7 words", "no target", "1 target", "2 targets"),
        *("behind", "one + old + wooden"),
    ]
    assert rows["1 target"]["value"] == pytest.approx(worded_mean(tracks, "012"))
    assert rows["behind"]["value"] == pytest.approx(worded_mean(tracks, "2"))
    assert (rows["behind"]["tracks"], rows["behind"]["videos"], rows["no target"]["value"]) == (8, 8, 1)


def worded_mean(tracks, expressions):
    return np.mean([row["J&F"] for row in tracks if row["track"] in expressions])


@pytest.mark.parametrize("models", [(), ("--model", "blind", "--model", "exact")])
def test_a_track_is_named_with_its_words_which_stay_text(worded, models):
    def printed(form):
        return command("compare", worded.uri, *models, "--format", form).stdout

    assert r"=SUM(A1) | \input{x} <b>\x1b[2J behind" in printed("table")
    assert r"=SUM(A1) \| \\input{x} \<b\>\\x1b\[2J behind" in printed("markdown")
    row = next(row for row in csv.DictReader(io.StringIO(printed("csv"))) if row["model"] == "blind")
    assert (row["worst_video"], row["worst_track"], row["worst_text"][:9]) == ("v0", "2", "'=SUM(A1)")
    assert row["failing_words"].startswith("behind; ") and float(row["J&F 2 targets"]) == 1
    model = json.loads(printed("json"))["rankings"][0]["models"][-1]
    assert (model["tracks"]["losses"][0]["text"], model["by_words"]["word"][0]["group"]) == (HOSTILE, "behind")
    assert HOSTILE in ray_eval.compare(worded).moves["text"].to_pylist()


def test_a_tie_is_called_one_and_subsets_are_explained(worded):
    lines = [" ".join(line.split()) for line in command("compare", worded.uri).stdout.splitlines()]
    assert "1 twin 100.0 100.0 to 100.0 0.0 0.0 to 0.0 1.000 1.000 tie" in lines
    assert "no_target 8 3 tied at 100.0 none expressions that fit no object" in lines
    assert "exact 100.0 100.0 100.0 100.0 100.0 100.0 none" in lines


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_a_released_run_has_no_words_until_it_meets_some(release, tmp_path):
    old = shutil.copytree(RELEASED / release / "phrasecut", tmp_path / "old")
    assert ray_eval.compare(old).words.num_rows == 0 and set(ray_eval.compare(old).moves["text"].to_pylist()) == {None}
    truth, pred = tmp_path / "truth", tmp_path / "third"
    cases.build("phrasecut", truth, pred)
    new = ray_eval.score("phrasecut", truth, pred, out=tmp_path / "new", engine="local")
    mixed = ray_eval.compare(old, new, baseline="first")
    assert {row["text"] for row in mixed.moves.to_pylist() if row["unit"] == "track"} == {"dog"}
    assert set(mixed.words["model"].to_pylist()) == {"first", "second", "third"}

    columns = ray_eval.load(old).tracks.column_names
    datasets.write(old / "run.json", json.loads((old / "run.json").read_text()) | {"truth": str(truth)})
    grown = ray_eval.score("phrasecut", truth, pred, out=old, engine="local").tracks
    assert (grown.column_names, set(grown["text"].to_pylist())) == ([*columns, "text", "targets"], {"dog"})


def test_images_are_called_images_and_a_count_has_no_best():
    folder = RELEASED / "format-2/phrasecut"
    printed = command("compare", folder).stdout
    assert "on 2 images" in printed and "video" not in printed
    assert "**" not in command("compare", folder, "--score", "count", "--format", "markdown").stdout


def test_a_model_without_timings_does_not_change_the_score_that_ranks(tmp_path):
    cases.build("davis17-interactive", tmp_path / "truth", tmp_path / "timed", names=["bear"])
    (shutil.copytree(tmp_path / "timed", tmp_path / "untimed") / "timings.csv").unlink()
    dumps = "--pred", tmp_path / "untimed", "--pred", tmp_path / "timed", "--engine", "local"
    scored = command("score", "davis17-interactive", "--truth", tmp_path / "truth", *dumps, "--out", tmp_path / "run")
    assert "untimed has no timings" in scored.stdout and "1 of 1 video, " in scored.stdout
    found = ray_eval.compare(tmp_path / "run")
    rows = [(row["model"], row["score"], row["rank"]) for row in found.ranking.to_pylist()]
    assert rows == [("timed", "AUC", 1), ("untimed", "AUC", None)] and "untimed has no timings" in found.caveats[0]
    assert "untimed (no timings)" in command("compare", tmp_path / "run", "--score", "J&F").stdout
    assert command("compare", tmp_path / "run", "--baseline", "timed", "--fail-if-worse", 1).status == 4
    assert "untimed has no AUC" in command("compare", tmp_path / "run", "--baseline", "untimed").stderr
    alone = ray_eval.compare(tmp_path / "run", model="untimed")
    assert alone.ranking["score"].to_pylist() == ["J&F"] and alone.caveats


def test_long_names_keep_what_tells_them_apart():
    stem = "sam2.1_hiera_large_finetune_lr{}_bs16_augmented_step_{}_ema_weights"
    names = [stem.format(rate, step) for rate in ("1e-4", "3e-4") for step in (1000, 2000)]
    labels = short_names([*names, "short", "x" * 40 + "a", "x" * 40 + "b"])
    assert len(set(labels.values())) == 7 and labels["short"] == "short"
    assert all(len(labels[name]) <= 30 for name in names)
    assert all(part in labels[names[3]] for part in ("sam2", "lr3e", "2000"))
