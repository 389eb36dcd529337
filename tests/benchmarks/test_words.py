"""What every benchmark says in words: its tracks' text, and what its subsets hold."""

import json
import shutil

import numpy as np
import pytest
from support import cases, datasets

import ray_eval
from ray_eval.benchmarks.registry import BENCHMARKS, TASKS
from ray_eval.report.comparison import wording
from ray_eval.report.comparison.sources import of_run
from ray_eval.report.comparison.standings import standings_of

WITH_WORDS = {name for task, names in TASKS.items() if "language" in task for name in names} | {
    "ref-avs",
    "saco-veval",
}
ON_IMAGES = {name for task, names in TASKS.items() if task.startswith("Images") for name in names}


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_tracks_have_the_truths_words_and_subsets_their_meaning(benchmark, score, truth, pred):
    cases.build(benchmark, truth, pred)
    if benchmark == "ref-davis17":
        datasets.ref_davis17_texts(truth, dict.fromkeys(cases.NAMES, 3))
    run = score(benchmark).run
    assert ("text" in run.tracks.column_names) == (benchmark in WITH_WORDS)
    rankings = standings_of([of_run(run)]).rankings
    if benchmark in WITH_WORDS:
        index = b"".join(
            path.read_bytes() for path in truth.rglob("*") if path.suffix in (".json", ".txt", ".csv", ".p")
        )
        for text in set(run.tracks["text"].to_pylist()):
            assert text and (text.encode() in index or json.dumps(text).encode() in index)
        assert list(wording.texts_in(rankings[0]).values()) != []
    for ranking in rankings:
        assert ranking.noun == ("image" if benchmark in ON_IMAGES else "video")
        found = wording.breakdowns(ranking, ranking.baseline)
        for groups in filter(None, (found.by_length, found.by_targets)):
            keys = sorted(key for group in groups for key in group.tracks)
            assert keys == sorted(ranking.baseline.entry.subjects(ranking.baseline.subset.tracks))
    assert [name for name in run.scores["model"] if not rankings[0].meaning_of(name)] == []


def test_each_expression_gets_its_own_words_and_number_of_targets(score, truth, pred):
    cases.build("mevisv2", truth, pred)
    index = json.loads((path := truth / "valid_u/meta_expressions_v2.json").read_text())
    for key, words in {"0": "half a pair \ud800", "1": None, "10": 7}.items():
        index["videos"]["kite"]["expressions"][key]["exp"] = words
    datasets.write(path, index)
    result = score("mevisv2")
    assert result.run.tracks.column_names[-3:] == ["subsets", "text", "targets"]
    assert {name: (row["text"], row["targets"]) for name, row in result.tracks.items() if "kite" in name} == {
        "kite/0": ("half a pair ?", 1),
        "kite/1": ("", 0),
        "kite/10": ("7", 2),
    }


def test_a_model_that_skips_the_videos_without_a_number_of_targets_stands_beside_one_that_does_not(truth, tmp_path):
    ids = np.ones((3, 4, 4), np.uint8)
    datasets.referring(truth, {"bear": ids, "kite": ids}, {"bear": {"0": [1]}, "kite": {"0": [1]}}, "folders")
    index = truth / "valid/meta_expressions.json"
    datasets.edit_json(index, lambda content: content["videos"]["bear"]["expressions"]["0"].update(obj_id=1))
    whole, part = (shutil.copytree(truth / "valid/Annotations", tmp_path / name) for name in ("whole", "part"))
    shutil.rmtree(part / "kite")
    run = ray_eval.score("ref-ytvos", truth, [whole, part], out=tmp_path / "run", missing="skip", workers=1)
    assert (len(run.tracks), run.tracks.column_names[-1]) == (3, "text")


@pytest.mark.parametrize(
    ("benchmark", "track"), [("ref-davis17", "kite/anno_2/2"), ("ref-davis17-expressions", "kite/6")]
)
def test_ref_davis_takes_each_annotators_own_line(benchmark, track, score, truth, pred):
    cases.build(benchmark, truth, pred)
    datasets.ref_davis17_texts(truth, {"bear": 3, "kite": 2})
    path = truth / "davis_text_annotations/Davis17_annot2.txt"
    path.write_bytes(path.read_bytes().replace(b'kite 2 "un', b'kite 2 "the "other"'))
    texts = score(benchmark).column("text")
    assert (texts.pop(track), set(texts.values())) == ('the "other" café', {"un café"})


def test_words_that_cannot_be_read_cost_no_score(score, truth, pred, tmp_path):
    cases.build("ref-davis17", truth, pred)
    datasets.write(truth / "davis_text_annotations/Davis17_annot1.txt", "nonsense")
    result = score("ref-davis17")
    assert "Davis17_annot1.txt, line 1" in result.warnings and "text" not in result.run.tracks.column_names

    cases.build("ref-avs", truth := tmp_path / "sounds", pred := tmp_path / "heard")
    (truth / "metadata.csv").write_bytes((truth / "metadata.csv").read_bytes().replace(b"loud", b"l\xf6ud"))
    assert set(score("ref-avs", truth, pred).column("text").values()) == {"The l\ufffdud one, on the left."}


def test_messages_call_an_image_an_image(refused, truth, pred, tmp_path):
    cases.build("phrasecut", truth, pred)
    refused("phrasecut", videos=datasets.write(tmp_path / "list.txt", "other"), saying=["Its images are 7, 8."])
    for image in (7, 8):
        next(pred.glob(f"{image}__*.png")).unlink()
    refused("phrasecut", missing="skip", saying=["every image has missing predictions"])


def test_subsets_that_users_bring_are_explained_where_the_benchmark_knows_them():
    assert BENCHMARKS["davis16"].manual.meaning_of("OCC") == "occlusion"
    assert BENCHMARKS["mevis"].manual.meaning_of("OCC") == ""
    assert BENCHMARKS["ref-avs"].manual.meaning_of("null/mine").endswith("no object, within your subset mine")
    rules = BENCHMARKS["phrasecut"].metrics.subsets
    assert all(map(BENCHMARKS["phrasecut"].manual.meaning_of, rules.hidden))
