"""Scores against those of the official programs, which the JSON files beside this one record with their source."""

import json
from pathlib import Path

import pytest
from official.layouts import DATA_SETS

import ray_eval

RECORDS = [
    pytest.param(path.stem, record, id="-".join([record["data_set"], *record["options"]]))
    for path in sorted(Path(__file__).parent.glob("*.json"))
    for record in json.loads(path.read_text("utf-8"))
]


def assert_agree(found, official, tolerance):
    """Both have the same rows, which agree in every score that the official program gives."""
    assert found.keys() == official.keys()
    expected = {(row, score): value for row, scores in official.items() for score, value in scores.items()}
    assert {(row, score): found[row][score] for row, score in expected} == pytest.approx(expected, abs=tolerance)


def test_every_data_set_has_official_numbers():
    assert {case.values[1]["data_set"] for case in RECORDS} == DATA_SETS.keys()


@pytest.mark.parametrize(("name", "record"), RECORDS)
def test_scores_are_the_official_ones(name, record, tmp_path):
    draw, write = DATA_SETS[record["data_set"]]
    drawing = draw()
    assert drawing.digest() == record["digest"], "the drawing is no longer the one that the official program scored"

    truth, pred = tmp_path / "truth", tmp_path / "pred"
    options = record["options"] | (write(drawing, truth, pred) or {})
    run = ray_eval.score(name, truth, {"model": pred}, out=tmp_path / "run", engine="local", **options)

    tolerance = 1e-6 if name == "ref-avs" else 1e-12  # Ref-AVS computes in 32-bit floats
    assert_agree({f"{row['video']}/{row['track']}": row for row in run.tracks.to_pylist()}, record["tracks"], tolerance)
    assert_agree(run.scores["model"], record["scores"], tolerance)
