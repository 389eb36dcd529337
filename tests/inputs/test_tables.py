"""Predictions as Parquet or JSON Lines score as the same masks do in PNG files."""

import base64
import gzip
import json
import pickle
import shutil

import numpy as np
import pyarrow as pa
import pytest
from support import cases, datasets, s3, tables
from support.scoring import strips

from ray_eval.stages import convert

TRUE = {"bear": strips("1.2.", "11.2", ".122", "..12"), "0007": strips("1...", "11..", ".11.", "..11")}
GUESSED = {"bear": strips("1.2.", "1..2", "...2", "1.12"), "0007": strips("1...", "1...", "....", "..11")}
EXPECTED = {"bear/1": 0.25, "bear/2": 0.75, "0007/1": 0.25}
ROWS = tables.rows_of(GUESSED)
WHOLE_FRAMES = [
    {"video": video, "frame": f"{frame:05}", "png": datasets.png(ids)}
    for video, masks in GUESSED.items()
    for frame, ids in enumerate(masks)
]


@pytest.fixture(autouse=True)
def davis(truth):
    datasets.davis17(truth, TRUE)


def changed(column, change, rows=ROWS):
    return [row | {column: change(row[column])} for row in rows]


def is_empty(row):
    return row["rle"] == datasets.rle(np.zeros((4, 20)))


def as_list(rle):
    row = next(row for row in ROWS if row["rle"] == rle)
    return datasets.rle(GUESSED[row["video"]][row["frame"]] == row["track"], as_list=True)


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(ROWS, id="plain"),
        pytest.param(ROWS + ROWS[:5], id="some rows twice"),
        pytest.param(changed("rle", lambda rle: rle | {"counts": rle["counts"].encode()}), id="counts as bytes"),
        pytest.param(changed("rle", as_list), id="counts as a list"),
        pytest.param(changed("rle", json.dumps), id="RLE as JSON text"),
        pytest.param([row | {"rle": None} if is_empty(row) else row for row in ROWS], id="null for empty"),
        pytest.param(changed("frame", "JPEGImages/x/{:05}.jpg".format), id="frames as paths"),
        pytest.param(changed("track", float, changed("frame", float)), id="whole numbers as fractions"),
        pytest.param(changed("track", "{:03}".format), id="padded ids"),
        pytest.param([{name.upper(): cell for name, cell in row.items()} | {"gpu": [1]} for row in ROWS], id="columns"),
        pytest.param(WHOLE_FRAMES, id="PNG of ids"),
        pytest.param([row | {"png": None} if at == 6 else row for at, row in enumerate(WHOLE_FRAMES)], id="null PNG"),
        pytest.param(
            [
                row | {"rle": None, "png": datasets.png(GUESSED[row["video"]][row["frame"]] == row["track"])}
                if row["frame"] == 1
                else row | {"png": None}
                for row in ROWS
            ],
            id="binary PNG among RLE",
        ),
    ],
)
def test_forms_of_parquet(rows, score, tmp_path):
    result = score("davis17", pred=tables.parquet(tmp_path / "masks.parquet", rows))
    assert (result.column("J"), result.warnings) == (EXPECTED, "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("masks.jsonl", tables.lines(ROWS)),
        ("masks.ndjson", tables.lines(ROWS).replace("\n", "\r\n\r\n").encode("utf-16")),
        ("masks.jsonl", tables.lines(ROWS[:3]).encode("utf-8-sig") + tables.lines(ROWS[3:]).encode("utf-8-sig")),
        ("masks.jsonl.gz", gzip.compress(tables.lines(ROWS).encode())),
        ("part-0000.json", tables.lines(ROWS)),
        ("masks.jsonl", tables.lines(changed("png", lambda png: base64.b64encode(png).decode(), WHOLE_FRAMES))),
    ],
    ids=["plain", "UTF-16", "joined", "gzip", "as Spark names it", "Base64"],
)
def test_forms_of_json_lines(name, content, score, pred):
    file = datasets.write(pred / name, content)
    assert score("davis17", pred=file).column("J") == score("davis17").column("J") == EXPECTED


def test_parts_among_other_files_wherever_they_lie(score, pred, tmp_path, bucket, monkeypatch):
    monkeypatch.setattr(convert, "SLICE_BYTES", 300)
    tables.parquet(pred / "job/part-0.snappy.parquet", ROWS[:7], row_group_size=2)
    datasets.write(pred / "job/rank1.jsonl", tables.lines(ROWS[6:]))
    datasets.write(pred / "job/rank2.jsonl", "")
    datasets.write(pred / "job/log.jsonl", tables.lines([{"step": 1, "loss": 0.5}]))
    datasets.write(pred / "job/_temporary/0/part-9.parquet", "half written")
    datasets.write(pred / "job/_SUCCESS", "")
    result = score("davis17")
    assert result.column("J") == EXPECTED
    assert len([*tmp_path.glob("run*/work/converted/*.pack")]) > 3
    packed = datasets.zipped(pred, tmp_path / "pred.zip"), shutil.make_archive(tmp_path / "pred", "gztar", pred)
    for dump in (*packed, s3.upload(pred, f"{bucket}/pred")):
        assert score("davis17", pred=dump, out=f"{bucket}/run").scores == result.scores


def test_folders_of_a_partitioned_table_give_their_columns(score, pred):
    for video in GUESSED:
        own = [{name: row[name] for name in ("frame", "track", "rle")} for row in ROWS if row["video"] == video]
        tables.parquet(pred / f"video={video}/part-0.parquet", own)
    assert score("davis17").column("J") == EXPECTED


def test_a_changed_part_is_read_again_and_an_unchanged_table_is_not(score, pred, tmp_path, monkeypatch):
    tables.parquet(pred / "part-0.parquet", ROWS)
    score("davis17", out=tmp_path / "run")
    with monkeypatch.context() as patched:
        patched.delattr(convert, "plan")
        assert score("davis17", out=tmp_path / "run").column("J") == EXPECTED
    tables.parquet(pred / "part-0.parquet", tables.rows_of(TRUE))
    assert score("davis17", out=tmp_path / "run")["all"]["J"] == 1


def test_rows_only_where_the_model_sees_something(score, refused, command, truth, pred, tmp_path):
    tables.parquet(pred / "part-0.parquet", [row for row in ROWS if not is_empty(row)])
    refused("davis17", saying=["bear/1", "00002", "--missing empty"])
    result = score("davis17", missing="empty")
    assert result.column("J") == EXPECTED
    assert result.run.coverage["model"]["taken_as_empty"] == 2 and "missing:empty" in result.run.signatures["model"]
    inputs = "davis17", "--truth", truth, "--pred", pred, "--missing", "empty"
    assert "2 missing masks taken as empty" in command("score", *inputs, "--out", tmp_path / "run").output
    assert "packed 8 masks" in command("check", *inputs, "--pack", tmp_path / "upload.zip").output
    assert score("davis17", pred=tmp_path / "upload.zip").column("J") == EXPECTED


@pytest.mark.parametrize(("column", "cell", "saying"), [("video", "Bear", "scored: Bear"), ("frame", "none", "/none")])
def test_a_misspelt_row_does_not_pass_for_an_empty_mask_in_silence(column, cell, saying, score, pred):
    datasets.write(pred / "masks.jsonl", tables.lines([ROWS[0] | {column: cell}, *ROWS[1:]]))
    assert saying in score("davis17", missing="empty").warnings


@pytest.mark.parametrize(
    ("rows", "saying"),
    [
        ([*ROWS, ROWS[0] | {"rle": datasets.rle(np.ones((4, 20)))}], ["two different", ROWS[0]["video"], "frame"]),
        (changed("frame", lambda frame: frame + 1), ["one off"]),
        (changed("frame", lambda frame: frame + 0.5), ["line 1", "`frame` cannot be"]),
        (changed("video", lambda video: f"../{video}"), ["line 1", "cannot be the name"]),
        (changed("video", lambda video: [video]), ["line 1", "a name or a number"]),
        (changed("video", lambda video: f"x{video}"), ["expected: 0007, bear", "x0007, xbear"]),
        (changed("track", lambda track: None), ["line 1", "no `track`"]),
        (changed("track", lambda track: track - 1), ["0 is the background"]),
        (changed("track", "obj_{}".format), ["'obj_", "no object's id"]),
        (changed("rle", lambda rle: rle | {"size": [20, 5]}), ["runs add up to 80"]),
        (changed("rle", lambda rle: rle | {"size": [8, 10]}), ["wrong size", "10 x 8"]),
        ([row | {"png": "AAAA"} for row in ROWS], ["line 1", "both"]),
        ([*ROWS, {"video": "bear", "frame": 9, "track": 1}], ["line 13", "neither", "null"]),
        ([{"clip": "bear", "t": 0, "rle": None}], ["clip, t, rle", "needs video, frame"]),
        ([{"video": "bear", "frame": 0, "track": 1, "mask": None}], ["track, mask", "needs video, frame"]),
        ([{"checkpoint": "last"}, *ROWS], ["line 1", "`video` cannot be None"]),
        ([], ["no rows"]),
    ],
)
@pytest.mark.parametrize("missing", ["error", "empty"])
def test_bad_rows_are_refused(rows, saying, missing, refused, tmp_path):
    table = datasets.write(tmp_path / "masks.jsonl", tables.lines(rows))
    refused("davis17", pred=table, missing=missing, saying=[str(table), *saying])


def test_a_damaged_part_is_never_taken_for_missing_rows(refused, pred):
    tables.parquet(pred / "part-0.parquet", ROWS[:6])
    part = tables.parquet(pred / "part-1.parquet", ROWS[6:])
    part.write_bytes(part.read_bytes()[:-20])
    refused("davis17", missing="empty", saying=[str(part), "cut short"])
    part.unlink()
    part = datasets.write(pred / "part-1.jsonl", tables.lines(ROWS[6:])[:-20])
    refused("davis17", missing="empty", saying=[f"{part}, line 6"])
    part.unlink()
    datasets.write(pred / "rank-0.json", tables.lines(ROWS[6:9]))
    part = datasets.write(pred / "rank-1.json", tables.lines(ROWS[9:])[:20])
    refused("davis17", missing="empty", saying=[f"{part}, line 1"])


def test_a_few_png_files_do_not_hide_a_table_in_silence(score, refused, pred):
    tables.parquet(pred / "masks.parquet", ROWS)
    datasets.dump(pred / "debug", {"bear": GUESSED["bear"]})
    refused("davis17", saying=["masks.parquet", "not read"])
    assert "masks.parquet" in score("davis17", missing="empty").warnings


def test_expressions_that_are_numbered_otherwise_get_a_warning(score, tmp_path):
    truth = datasets.referring(tmp_path / "mevis", {"bear": TRUE["bear"]}, {"bear": {"0": [1], "1": [2]}})
    table = tables.parquet(tmp_path / "masks.parquet", tables.rows_of({"bear": GUESSED["bear"]}))
    assert "lack one: 1 in" in score("ref-ytvos", truth, table, missing="empty").warnings


def test_an_extension_type_is_not_asked_for_its_objects(refused, tmp_path):
    class Pickled(pa.ExtensionScalar):
        def as_py(self, **options):
            raise AssertionError("unpickled")

    class Objects(pa.ExtensionType):
        def __init__(self):
            super().__init__(pa.binary(), "tests.objects")

        def __arrow_ext_serialize__(self):
            return b""

        @classmethod
        def __arrow_ext_deserialize__(cls, storage_type, serialized):
            return cls()

        def __arrow_ext_scalar_class__(self):
            return Pickled

    pickles = pa.ExtensionArray.from_storage(Objects(), pa.array([pickle.dumps(row["rle"]) for row in ROWS]))
    table = pa.Table.from_pylist(ROWS).drop_columns("rle").append_column("rle", pickles)
    pa.register_extension_type(Objects())
    try:
        refused("davis17", pred=tables.parquet(tmp_path / "masks.parquet", table), saying=["unreadable COCO RLE"])
    finally:
        pa.unregister_extension_type("tests.objects")


def test_what_a_table_cannot_say_about_sentences_is_refused(refused, tmp_path):
    truth, row = tmp_path / "coco", {"video": 7, "frame": 0, "track": 0, "rle": datasets.rle(np.ones((480, 480)))}
    cases.build("grefcoco", truth, tmp_path / "unused")
    table = tables.parquet(tmp_path / "masks.parquet", [row])
    refused("grefcoco", truth, table, missing="empty", saying=["480 x 480", "no size"])
    refused("grefcoco", truth, tables.parquet(table, [row | {"no_target": True}]), saying=["`no_target`", "JSON"])
