"""What holds for all benchmarks, on a random case of each."""

import shutil
import unicodedata

import numpy as np
import pytest
from scipy.integrate import trapezoid
from support import cases, datasets, oracle, s3
from support.scoring import has

from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.protocol.metrics import Balanced

INTERACTIVE = [name for name in BENCHMARKS if "interactive" in name]
WITH_OWN_TESTS = "ref-avs", "ytvos", "revos", "phrasecut"
BY_NUMBER = "phrasecut", *cases.FAMILIES["refcoco"]  # their images are 7 and 8
BY_NAME = [name for name in BENCHMARKS if name not in BY_NUMBER]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("benchmark", sorted(set(cases.WITH_PNG_PREDICTIONS).difference(WITH_OWN_TESTS, INTERACTIVE)))
def test_video_scores_follow_the_formulas(benchmark, seed, score, truth, pred):
    tracks, mose = cases.build(benchmark, truth, pred, seed=seed), "mose" in benchmark
    result = score(benchmark)
    assert result.tracks.keys() == tracks.keys()
    for name, row in result.tracks.items():
        has(row, oracle.track_scores(*tracks[name], mose))
    assert result["all"] == pytest.approx(oracle.subset_scores(tracks.values(), mose), abs=1e-12)
    assert not result.warnings


@pytest.mark.parametrize("benchmark", INTERACTIVE)
def test_interactive_scores_follow_the_formulas(benchmark, score, truth, pred):
    tracks = cases.build(benchmark, truth, pred)
    result = score(benchmark)
    first, second = (
        oracle.subset_scores([masks for name, masks in tracks.items() if f"round_{k}" in name]) for k in (1, 2)
    )
    times, heights = [0, 21.5, 63, 8 * 30 * 2.5], [0, first["J&F"], second["J&F"], second["J&F"]]
    assert result.tracks.keys() == tracks.keys()
    has(result["round_1"], {"J&F": heights[1], "seconds": times[1]})
    has(result["round_8"], {"J&F": heights[2], "seconds": times[2]})
    has(result["all"], {"AUC": trapezoid(heights, times) / times[-1], "J&F@60s": np.interp(60, times, heights)})
    has(result["all"], {name: second[name] for name in ("J", "F", "J_jitter", "box_IoU")})
    assert not result.warnings


def test_ref_avs_scores_follow_the_formulas(score, truth, pred):
    tracks = cases.build("ref-avs", truth, pred)
    result = score("ref-avs")
    assert list(result.scores) == ["seen", "unseen", "null"]
    for subset in result.scores:
        expected = oracle.ref_avs_scores([masks for name, masks in tracks.items() if f"_{subset[0]}_" in name])
        has(result[subset], {name: value for name, value in expected.items() if ("S" in name) == (subset == "null")})
    assert not result.warnings


def test_phrasecut_scores_follow_the_formulas(score, truth, pred):
    tracks = cases.build("phrasecut", truth, pred)
    result = score("phrasecut")
    assert result["all"] == pytest.approx(oracle.phrase_scores(tracks.values()), abs=1e-12)
    has(result["d_cocotv"], oracle.phrase_scores([masks for name, masks in tracks.items() if name.startswith("7/")]))
    assert not result.warnings


@pytest.mark.parametrize("benchmark", ["davis17", "ref-ytvos", "phrasecut"])
def test_loose_predictions_on_s3(benchmark, score, truth, pred, bucket):
    cases.build(benchmark, truth, pred)
    s3.upload(pred, f"{bucket}/run/wrapper")
    archive = s3.upload(datasets.zipped(truth, f"{truth}.zip"), f"{bucket}/truth.zip")
    assert score(benchmark, archive, f"{bucket}/run").scores == score(benchmark).scores


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_videos_and_subsets_choose_the_same_tracks(benchmark, score, truth, pred, tmp_path):
    tracks = cases.build(benchmark, truth, pred)
    video = "8" if benchmark in BY_NUMBER else "kite"
    alone = score(benchmark, videos=datasets.write(tmp_path / "videos.txt", f"{video}\n"))
    tagged = score(benchmark, subsets=datasets.write(tmp_path / "subsets.csv", f"video,subset\n{video},mine\n"))
    assert alone.tracks.keys() == {name for name in tracks if name.startswith(f"{video}/")}
    whole, part = ("seen", "seen/mine") if benchmark == "ref-avs" else ("all", "mine")
    if isinstance(BENCHMARKS[benchmark].metrics.subsets, Balanced):  # while a user's subset is a plain mean
        assert tagged[part]["J"] == pytest.approx(np.mean([*alone.column("J").values()]))
    else:
        has(tagged[part], alone[whole])
    assert tagged[part] != tagged[whole]


@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_missing_predictions_under_each_policy(benchmark, score, refused, truth, pred, tmp_path):
    cases.build(benchmark, truth, pred)
    whole = score(benchmark)
    lost, kept, pattern = ("8", "7", "8__1.png") if benchmark == "phrasecut" else ("kite", "bear", "00002.png")
    file = min(path for path in pred.rglob(pattern) if lost in str(path.relative_to(pred)) and "_n_" not in str(path))
    file.unlink()
    refused(benchmark, saying=[str(file.relative_to(pred)), "--missing"])

    zero = score(benchmark, missing="zero")
    absent = [row for row in zero.run.frames.to_pylist() if row["missing"]]
    assert {(row["video"], row["frame"]) for row in absent} == {(lost, file.stem)}
    for row in absent:
        assert (row["intersection"], row["union"]) == (0, 100 * 130)
        assert {row[name] for name in ("J", "F", "Fdot", "IoU", "J_official") if name in row} == {0}
    assert zero.tracks.keys() == whole.tracks.keys()
    assert "missing:zero" in zero.run.signatures["model"] and file.name in zero.warnings

    skip = score(benchmark, missing="skip")
    assert skip.scores == score(benchmark, videos=datasets.write(tmp_path / "videos.txt", kept)).scores
    assert skip.run.coverage["model"]["partial"] and "partial:1/2" in skip.run.signatures["model"]
    assert skip.run.coverage["model"]["tracks"]["of"] == len(whole.tracks)


@pytest.mark.parametrize("missing", ["error", "zero", "empty", "skip"])
@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_a_dump_in_which_no_frame_matches_is_refused(benchmark, missing, refused, truth, pred):
    cases.build(benchmark, truth, pred, names=["bear"])
    for number, path in enumerate(sorted(pred.rglob("*.png"))):
        path.rename(path.with_name(f"other-{900 + number}.png"))
    refused(benchmark, missing=missing, saying=["7__" if benchmark == "phrasecut" else "00001.png", "other-9"])


@pytest.mark.parametrize("benchmark", BY_NAME)
def test_names_that_look_like_numbers_or_dates_stay_names(benchmark, score, truth, pred, tmp_path):
    names = ["0001", "1e5", "NA"] if benchmark == "ref-avs" else ["0001", "1", "1e5", "2024-01-01", "NA"]
    tracks = cases.build(benchmark, truth, pred, names)
    listed = datasets.write(tmp_path / "videos.txt", "\n".join(names))
    tags = datasets.write(tmp_path / "tags.csv", "video,subset\n0001,007\n")
    result = score(benchmark, videos=listed, subsets=tags)
    assert result.tracks.keys() == tracks.keys()
    assert {name.partition("/")[0] for name, tags in result.column("subsets").items() if "007" in tags} == {"0001"}


@pytest.mark.parametrize("benchmark", BY_NAME)
def test_accents_match_in_either_spelling(benchmark, score, truth, pred, tmp_path):
    """macOS takes accents apart in file names, while lists keep them composed."""
    cases.build(benchmark, truth, pred, ["café", "kite"])
    lists = {
        "videos": datasets.write(tmp_path / "videos.txt", "café\nkite"),
        "subsets": datasets.write(tmp_path / "tags.csv", "video,subset\ncafé,mine\n"),
    }
    expected = score(benchmark, **lists).scores
    for side in (pred, truth):
        for path in sorted(side.rglob("*é*"), reverse=True):
            shutil.move(path, path.with_name(unicodedata.normalize("NFD", path.name)))
        zips = [datasets.zipped(side, f"{side}.zip") for side in (truth, pred)]
        assert score(benchmark, **lists).scores == score(benchmark, *zips, **lists).scores == expected


@pytest.mark.parametrize("benchmark", [name for name in BENCHMARKS if name != "vos"])
def test_an_unknown_split_gets_the_known_ones(benchmark, refused, truth, pred):
    cases.build(benchmark, truth, pred, ["bear"])
    refused(benchmark, split="tset", saying=[str(truth), "'tset'", f"one of: {BENCHMARKS[benchmark].truth.split}"])


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_an_empty_folder_as_either_side_is_refused(benchmark, refused, truth, pred, tmp_path):
    cases.build(benchmark, truth, pred, ["bear"])
    (tmp_path / "void").mkdir()
    refused(benchmark, tmp_path / "void", saying=[str(tmp_path / "void"), "--truth"])
    refused(benchmark, truth, tmp_path / "void", saying=[str(tmp_path / "void"), "expected"])


@pytest.mark.parametrize(
    ("benchmark", "options", "saying"),
    [
        ("davis17", {"all_frames": True}, ["--all-frames", "only vos"]),
        ("davis17", {"vocabulary": "words.json"}, ["--vocabulary", "only phrasecut"]),
        ("davis17", {"threshold": 0.5}, ["does not take --threshold"]),
        ("davis17", {"threshold": 50}, ["--threshold", "fraction"]),
        ("davis17", {"missing": "ignore"}, ["error, zero, empty, skip"]),
        ("vos", {"split": "val"}, ["does not take --split", "--videos"]),
        ("davis2017", {}, ["Did you mean davis17?"]),
    ],
)
def test_an_option_that_does_not_apply_is_refused(benchmark, options, saying, refused, truth, pred):
    cases.build("davis17", truth, pred)
    refused(benchmark, saying=saying, **options)
