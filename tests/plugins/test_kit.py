"""Benchmarks and metrics of the user's own: what they may build on, edits, and what is said when they break."""

import csv
import os

import numpy as np
import pytest
from support import cases, datasets, lab, lvos
from support.scoring import has, strips
from support.sweeps import Process, command, contents, cut_small, files

import ray_eval
from ray_eval import InputError

IOU = """
kit.Metric("counted", from_counts=lambda counts: counts["intersection"] / counts["union"]),
kit.Metric("drawn", from_pixels=lambda truth, pred: (truth & pred).sum() / (truth | pred).sum()),
"""


@pytest.fixture
def plugin(tmp_path):
    def write(arguments, above=""):
        source = f"import numpy as np\nfrom ray_eval import kit\n{above}\nMINE = kit.Benchmark('mine', {arguments})\n"
        return datasets.write(tmp_path / "code/mine.py", source)

    return write


@pytest.mark.parametrize("benchmark", cases.WITH_PNG_PREDICTIONS)
def test_pixels_are_those_that_are_counted_and_the_rest_is_unchanged(benchmark, plugin, score, truth, pred):
    cases.build(benchmark, truth, pred)
    plain, extended = score(benchmark), score(plugin(f"extends={benchmark!r}, metrics=[{IOU}]"))
    frames = extended.run.frames
    assert frames["drawn"].equals(frames["counted"]) and frames["drawn"].null_count < len(frames)
    assert frames.drop_columns(["drawn", "counted"]).equals(plain.run.frames)
    for name, scores in plain.scores.items():
        assert extended[name] == scores | dict.fromkeys(["counted", "drawn"], extended[name]["drawn"])


@pytest.mark.parametrize("benchmark", ["davis17", "davis17-interactive", "ytvos"])
def test_a_metric_is_averaged_as_the_benchmarks_own_are(benchmark, plugin, score, truth, pred):
    cases.build(benchmark, truth, pred)
    both = 'kit.Metric("both", from_counts=lambda counts: (counts["J"] + counts["F"]) / 2)'
    for scores in score(plugin(f"extends={benchmark!r}, metrics=[{both}]")).scores.values():
        assert scores["both"] == pytest.approx(scores["J&F"])


def test_binary_tracks_choose_their_ids_and_frames(plugin, score, truth, pred):
    datasets.dump(truth, {"ids/cat": strips("12.", "12.", "1.2"), "drawn/cat": strips("v..", ".v.", "..v")})
    datasets.dump(pred, {f"cat/{name}": strips("1..", "1..", "1..") for name in ("both", "late", "drawn")})
    tracks = """[
        kit.Track("cat", "both", "ids/cat", ids=np.array([1, 2]), text="two cats"),
        kit.Track("cat", "late", "ids/cat", ids=[1], frames=["00001", "00002"]),
        kit.Track("cat", "drawn", "drawn/cat"),
    ]"""
    result = score(plugin(f"predictions='binary', tracks=lambda files, split: {tracks}"))
    assert result.column("J") == {"cat/both": 1 / 2, "cat/late": 1, "cat/drawn": 1 / 3}
    assert result.column("frames") == {"cat/both": 3, "cat/late": 2, "cat/drawn": 3}
    assert result.column("text") == {"cat/both": "two cats", "cat/late": "", "cat/drawn": ""}


def test_an_edit_is_never_served_old_scores(plugin, truth, pred, tmp_path):
    cases.build("davis17", truth, pred)
    metric = "extends='davis17', metrics=[kit.Metric('level', from_pixels=lambda *_: limits.LEVEL * {})]"

    def level(models):
        run = ray_eval.score(file, truth, dict.fromkeys(models, pred), out=tmp_path / "run", engine="local")
        return {name: scores["all"]["level"] for name, scores in run.scores.items()}

    file = plugin(metric.format(1), "import limits")
    neighbour = datasets.write(file.with_name("limits.py"), "LEVEL = 1")
    assert level("a") == {"a": 1} and level("b") == {"a": 1, "b": 1}
    plugin(metric.format(2), "import limits")
    with pytest.raises(InputError, match=r"before mine was changed. Name those models too \(b\)"):
        level("a")
    assert level("ab") == {"a": 2, "b": 2}
    times = neighbour.stat()
    neighbour.write_text("LEVEL = 3")
    os.utime(neighbour, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert level("ab") == {"a": 6, "b": 6}


def test_runs_of_two_versions_are_not_compared(plugin, score, truth, pred):
    cases.build("davis17", truth, pred)
    runs = [score(plugin(f"extends='davis17', version={version}")).run.uri for version in (1, 2)]
    ended = command("compare", *runs)
    assert ended.status == 2 and "version is 1+" in ended.stderr


def test_a_changed_index_of_its_own_is_noticed(score, truth, pred, tmp_path):
    lab.write(truth, pred)
    score(lab.EXAMPLE / "lab_tools.py", out=tmp_path / "run")
    (truth / "test.csv").write_text((truth / "test.csv").read_text().replace("hook", "scissors"))
    assert "scissors" in score(lab.EXAMPLE / "lab_tools.py", out=tmp_path / "run").scores


def metric(keywords):
    return f"extends='davis17', metrics=[kit.Metric('odd', {keywords})]"


def listing(tracks):
    return f"tracks=lambda files, split: [{tracks}]"


@pytest.mark.parametrize(
    ("arguments", "above", "saying"),
    [
        ("extends='davis17'", "def", ["SyntaxError", "line 3"]),
        ("extends='davis17'", "import not_installed", ["not_installed", "line 3"]),
        ("extends='davis17'", "raise SystemExit(1)", ["SystemExit"]),
        ("extends='davis17'", "OTHER = kit.Benchmark('other', extends='vos')", ["other, mine", "FILE:NAME"]),
        ("", "", ["either `extends` or `tracks`", "line 4"]),
        ("extends='davis17', split='train'", "", ["`split` and `predictions` go with `tracks`"]),
        ("extends='davis17', predictions='binary'", "", ["`split` and `predictions` go with `tracks`"]),
        (metric("from_counts=len, decimals=2.5"), "", ["`decimals`"]),
        ("extends='ytvis'", "", ["cannot extend 'ytvis'"]),
        ("extends='davis17', headline='Dice'", "", ["'Dice' is none of its scores"]),
        ("extends='davis17', metrics=[kit.Metric('union', from_counts=len)]", "", ["named union already"]),
        (metric("from_counts=len, lower_is_better=True"), "", ["`worst`"]),
        (metric("from_counts=lambda counts: counts['area']"), "", ["metric odd", "KeyError", "line 4"]),
        (metric("from_counts=lambda counts: 0.5"), "", ["metric odd", "not a value for each"]),
        (metric("from_counts=lambda counts: counts['width'] / 0"), "", ["infinity"]),
        (metric("from_pixels=lambda *_: np.empty(1 << 60, bool)"), "", ["metric odd", "MemoryError"]),
        (metric("from_pixels=lambda truth, pred: None"), "", ["metric odd, on bear"]),
        (metric("from_pixels=lambda *_: LOCK"), "import threading; LOCK = threading.Lock()", ["lock"]),
        (metric("from_counts=late"), "def late(counts):\n  import mine", ["function late", "imports mine", "the top"]),
        (listing(""), "", ["finds no track"]),
        (listing("'bear'"), "", ["not a Track"]),
        (listing("kit.Track('bear', 'left', 'bear')"), "", ["'left' is not an object id"]),
        (listing("kit.Track('bear', 1, '../bear')"), "", ["'..' cannot be"]),
        (listing("kit.Track('bear', 1, 'bear'), kit.Track('bear', '01', 'bear')"), "", ["track 1 of bear twice"]),
    ],
)
def test_a_broken_one_is_named(arguments, above, saying, plugin, refused, truth, pred):
    cases.build("davis17", truth, pred, ["bear"])
    file = plugin(arguments, above)
    refused(file, saying=[f"the plug-in {file}", *saying])


def test_one_of_several_is_chosen_by_name(plugin, score, truth, pred):
    cases.build("davis17", truth, pred)
    file = plugin("extends='vos'", "OTHER = kit.Benchmark('other', extends='davis17')")
    result = score(f"{file}:other")
    assert result.run.benchmark == "other"
    has(result["all"], score("davis17")["all"])


def test_broken_ones_cost_a_job_only_their_own_runs(plugin, truth, pred, tmp_path):
    cases.build("davis17", truth, pred)
    names = [datasets.write(tmp_path / "torn.py", "def"), plugin(metric("from_pixels=lambda *_: 1 / 0")), "davis17"]
    runs = ", ".join(f"{{benchmark: {name}, truth: {truth}, pred: {pred}}}" for name in names)
    ended = command("run", datasets.write(tmp_path / "job.yaml", f"out: {tmp_path}/out\nengine: local\nruns: [{runs}]"))
    with open(tmp_path / "out/summary.csv") as file:
        statuses = {row["run"]: row["status"] for row in csv.DictReader(file)}
    assert ended.status == 3 and statuses == {"torn_py": "failed", "mine-val": "failed", "davis17-val": "ok"}


def test_a_metric_cannot_change_a_count(plugin, score, truth, pred):
    cases.build("davis17", truth, pred)
    result = score(plugin(metric("from_counts=lambda counts: np.negative(counts['union'], out=counts['union'])")))
    assert np.array_equal(result.run.frames["odd"], -result.run.frames["union"].to_numpy()) and result["all"]["odd"] < 0


@pytest.mark.parametrize("decimals", ["2.0", "np.int64(2)"])
def test_decimals_may_be_any_whole_number(decimals, plugin, truth, pred, tmp_path):
    cases.build("davis17", truth, pred, ["bear"])
    file = plugin(metric(f"from_pixels=lambda *_: 7.126, decimals={decimals}"))
    ended = command("score", file, "--truth", truth, "--pred", pred, "--out", tmp_path / "run", "--engine", "local")
    assert ended.status == 0 and " 7.13 " in ended.stdout


def test_a_frame_that_lvos_does_not_read_gets_the_worst(plugin, score, truth, pred):
    ids = strips(*["11.2."] * 6)
    lvos.write_truth(truth, {"bear": ids}, {"bear": {1: lvos.frame_range(0, 6, end=16)}})
    lvos.dump(pred, {"bear": ids})
    metrics = """
    kit.Metric("drawn", from_pixels=lambda *_: 10, lower_is_better=True, worst=50),
    kit.Metric("counted", from_counts=lambda counts: 40 / counts["height"], lower_is_better=True, worst=50),
    """
    result = score(plugin(f"extends='lvos', metrics=[{metrics}]"))
    has(result.tracks["bear/1"], {"frames": 4, "J": 2 / 4, "drawn": 30, "counted": 30})


@pytest.mark.parametrize(
    "typo",
    ["from_counts=lambda counts: counts['j']", "from_pixels=lambda truth, _: 1 / (truth.shape[1] - 10)"],
    ids=["at once", "on the last video"],
)
def test_a_typo_costs_no_finished_result(typo, plugin, truth, pred, tmp_path, monkeypatch):
    cut_small(monkeypatch)
    videos, out = {"bear": strips(*["1.."] * 3), "kite": strips(*["1."] * 3)}, tmp_path / "run"
    datasets.davis17(truth, videos)
    datasets.dump(pred, videos)

    def odd(keywords, models):
        run = ray_eval.score(plugin(metric(keywords)), truth, dict.fromkeys(models, pred), out=out, engine="local")
        return {name: scores["all"]["odd"] for name, scores in run.scores.items()}

    first, second = "from_pixels=lambda *_: 1", "from_pixels=lambda *_: 2"
    odd(first, "ab")
    before = contents(out), sorted(files(out, "[fo]*/**/*"))
    with pytest.raises(InputError, match="in its metric odd"):
        odd(typo, "ab")
    assert (contents(out), sorted(files(out, "[fo]*/**/*"))) == before
    with pytest.raises(InputError, match=r"Name those models too \(b\)"):
        odd(second, "a")
    assert odd(first, "a") == {"a": 1, "b": 1} and odd(second, "ab") == {"a": 2, "b": 2}


def test_one_that_crashes_its_workers_costs_a_job_only_its_own_run(plugin, truth, pred, tmp_path):
    cases.build("davis17", truth, pred)
    file = plugin(metric("from_pixels=lambda *_: os._exit(1)"), "import os")
    runs = ", ".join(f"{{benchmark: {name}, truth: {truth}, pred: {pred}}}" for name in (file, "davis17"))
    job = datasets.write(tmp_path / "job.yaml", f"out: {tmp_path}/out\nengine: local\nruns: [{runs}]")
    two_workers_and_two_attempts = """
from ray_eval.execution import engine, pool, scheduler
engine.usable_cores, pool.LocalPool.most_deaths, scheduler.NODE_NOTICE_SECONDS = lambda: 2, 2, 0
"""
    ended = Process(["run", job], os.environ, two_workers_and_two_attempts).ended()
    with open(tmp_path / "out/summary.csv") as summary:
        statuses = {row["run"]: row["status"] for row in csv.DictReader(summary)}
    assert ended.status == 3 and statuses == {"mine-val": "failed", "davis17-val": "ok"}
    assert f"the plug-in {file} may be crashing" in ended.stderr
