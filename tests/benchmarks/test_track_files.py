"""JSON files of tracks, whose masks are read where they stand: every spelling scores alike, and no fault slips by."""

import json
import re

import numpy as np
import pytest
from support import cases, datasets, ytvis

import ray_eval
from ray_eval.errors import InputError
from ray_eval.masks.rle_track import list_masks
from ray_eval.protocol.instances import track_text
from ray_eval.protocol.instances.annotations import read_annotations
from ray_eval.protocol.rle_files import open_file_or_tree


def with_decoys(text):
    """The key in other places, as a real one and within strings."""
    decoys = r'"é": "\"segmentations\": [null]", "a\"segmentations": [null], "b": {"segmentations": [null]}'
    return text.replace('"video_id"', f'{decoys}, "video_id"').replace('"name"', '"segmentations": [null], "name"')


SPELLINGS = {
    "indented": lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "escapes": lambda text: re.sub(r'(?<="counts": ")\d', lambda digit: rf"\u003{digit[0]}", text).encode(),
    "further keys": lambda text: text.replace('"counts"', '"area": 1, "counts"').encode(),
    "decoys": lambda text: with_decoys(text).encode(),
}


def respell(folder, spelt):
    [file] = folder.rglob("*.json")
    file.write_bytes(spelt(file.read_text()))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_scores_and_signature(spelling, score, truth, pred, monkeypatch):
    cases.build("ytvis", truth, pred)
    expected = score("ytvis")
    respell(truth, SPELLINGS[spelling])
    respell(pred, SPELLINGS[spelling])
    monkeypatch.setattr(track_text, "_CHUNK", 37)
    found = score("ytvis")
    assert (found.scores, found.tracks) == (expected.scores, expected.tracks)
    assert found.run.signatures == expected.run.signatures


def test_lists_too_long_to_leave_unparsed_score_the_same(score, truth, pred, monkeypatch):
    cases.build("ytvis", truth, pred)
    expected = score("ytvis").scores
    monkeypatch.setattr(track_text, "_LONGEST_LIST", 100)
    assert score("ytvis").scores == expected


def test_masks_are_not_copied_unless_their_file_lies_in_an_archive(score, truth, pred, tmp_path):
    case = ytvis.draw()
    case.write(truth, pred)
    masks = (mask for entry in case.results_json() for mask in entry["segmentations"] if mask)
    longest = json.dumps(max(masks, key=lambda mask: len(mask["counts"]))).encode()
    for dump, is_copied in ((pred, False), (datasets.zipped(pred, f"{pred}.zip"), True)):
        score("ytvis", truth, dump, out=(out := tmp_path / f"run-{is_copied}"))
        assert any(longest in copy.read_bytes() for copy in out.glob("work/**/*.pack")) == is_copied


def test_a_file_that_changes_after_it_was_indexed_is_not_misread(truth, pred, tmp_path):
    cases.build("ytvis", truth, pred)
    file = read_annotations(open_file_or_tree(str(truth / "valid.json"), ""), "", str(tmp_path / "work"))
    respell(truth, lambda text: f" {text}".encode())
    with pytest.raises(InputError, match=r"valid\.json/annotation \d+ is damaged"):
        list_masks(source for clip in file.clips.values() for source in clip.sources)


@pytest.mark.parametrize("damage", ["\n", "\\x", '"'])
def test_invalid_json_in_a_mask_that_is_never_scored_is_refused_with_its_place(damage, refused, truth, pred):
    case = ytvis.draw()
    case.write(truth, pred)
    results = case.results_json()
    unlisted = results[0] | {"category_id": 777, "segmentations": [{"size": [2, 2], "counts": "1DAMAGE3"}]}
    text = json.dumps([*results, unlisted, results[0]]).replace("DAMAGE", damage)
    (pred / "results.json").write_text(text)
    with pytest.raises(json.JSONDecodeError) as error:
        json.loads(text)
    refused("ytvis", saying=["results.json is not valid JSON", f"at character {error.value.pos}"])


def test_a_true_mask_whose_runs_fall_short_is_refused_by_its_place(refused, truth, pred):
    case = ytvis.draw()
    case.write(truth, pred)
    index = case.truth_json()
    annotation = index["annotations"][0]
    annotation["segmentations"][1] = {"size": case.annotations[0].masks.shape[1:], "counts": [3, 4]}
    datasets.write(truth / "valid.json", index)
    refused("ytvis", saying=[f"valid.json/annotation {annotation['id']}/000001", "add up to 7"])


def test_resized_tracks_score_as_if_they_had_been_saved_so(score, truth, pred):
    case = ytvis.draw()
    case.write(truth, pred)
    expected, results = score("ytvis"), case.results_json()
    for number, (entry, guess) in enumerate(zip(results, case.guesses, strict=True)):
        for frame in range(number % 2, len(guess.masks)):  # so that some tracks have two sizes
            entry["segmentations"][frame] = datasets.rle(np.kron(guess.masks[frame], np.ones((2, 2), bool)))
    datasets.write(pred / "results.json", results)
    found = score("ytvis", resize=True)
    assert (found.scores, found.tracks) == (expected.scores, expected.tracks)


@pytest.mark.parametrize("benchmark", ["ytvis", "saco-veval"])
def test_a_truth_that_was_saved_again_in_another_spelling_is_still_the_runs(benchmark, truth, pred, tmp_path):
    cases.build(benchmark, truth, pred)
    ray_eval.score(benchmark, truth, {"a": pred}, out=tmp_path / "run", workers=1)
    respell(truth, SPELLINGS["indented"])
    run = ray_eval.score(benchmark, truth, {"b": pred}, out=tmp_path / "run", workers=1)
    assert run.scores["a"] == run.scores["b"]
