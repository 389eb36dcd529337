"""`ray-eval run`."""

import csv
import socket
import zipfile
from pathlib import Path

import pytest
from support import datasets
from support.sweeps import LENGTHS, command, files, scores_json, shard_files

from ray_eval import storage
from ray_eval.api.jobs.job_file import read_job

EXAMPLES = sorted((Path(__file__).parents[2] / "jobs").glob("*.yaml"))
RUN = "  - benchmark: davis17\n    truth: inputs/truth\n    pred: inputs/models/{model}\n"
JOB = f"out: out\nruns:\n{RUN}"


@pytest.fixture
def run_job(sweep, tmp_path, monkeypatch):
    """The job file lies in a folder of its own, and its paths start from the current one."""
    monkeypatch.chdir(tmp_path)
    return lambda text, *options: command("run", datasets.write(tmp_path / "jobs/job.yaml", text), *options)


def summary(out):
    with (out / "summary.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def statuses(out):
    return {(row["run"], row["model"]): row["status"] for row in summary(out)}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_parse(example):
    job = read_job(str(example))
    assert job.runs and all(run.out == f"{job.out}/{run.name}" for run in job.runs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JOB + "    mising: zero\n", "line 6 (run 1): unknown key `mising`. Did you mean `missing`?"),
        (JOB.replace("out:", "output:"), "line 1 (the job): unknown key `output`. Did you mean `out`?"),
        (JOB.replace("    truth: inputs/truth\n", ""), "line 3 (run 1): the key `truth` is missing"),
        (JOB.replace("davis17", "davis71"), "davis17"),
        (JOB + "    missing: ignore\n", "error, zero, empty, skip"),
        (JOB + "    resize: maybe\n", "line 6 (run 1): `resize` cannot be 'maybe'"),
        (JOB + "    threshold: 0,5\n", "a number such as 0.5"),
        (JOB + "    threshold: nan\n", "from 0 to below 1"),
        (JOB + "    split: [val]\n", "`split` cannot be"),
        (JOB + "    all_frames: true\n", "davis17 does not take"),
        (JOB + "    pred: again\n", "given twice"),
        (JOB + "    name: ../up\n", "cannot be the name of a folder"),
        (JOB + "    name: Summary.CSV\n", "cannot be the name of a folder"),
        (JOB + f"    name: {'x' * 300}\n", "cannot be the name of a folder"),
        (JOB + RUN, "line 6 (run 2): two runs would write"),
        (JOB + "    workers: 1\nworkers: 2\n", "all runs share one cluster"),
        (JOB + "workers: 0\n", "at least 1"),
        (JOB + "engine: spark\n", "auto, local, ray"),
        (JOB.replace("inputs/models/{model}", "{model}/a.zip"), "uote"),
        (JOB.replace("  - ", "    "), "a list of runs"),
        (JOB.replace("out: out", "out:\xa0out"), "non-breaking spaces"),
        ("", "must have the keys out, runs"),
    ],
)
def test_a_wrong_job_is_refused_before_anything_runs(run_job, sweep, text, message):
    ended = run_job(text)
    assert ended.status == 2 and "job.yaml" in ended.stderr and message in ended.stderr, ended.stderr
    assert not sweep.out.exists()


def test_a_dry_run_shows_the_plan_and_what_would_fail(run_job, sweep):
    ended = run_job(JOB, "--dry-run")
    assert ended.status == 0 and "davis17-val: score 3 models" in ended.stdout and f"b = {sweep.b}" in ended.stdout
    ended = run_job(JOB + RUN.replace("truth\n", "typo\n") + "    name: second\n", "--dry-run")
    assert ended.status == 2 and f"second: {sweep.inputs}/typo does not exist" in ended.stderr
    assert not sweep.out.exists()


def test_a_job_is_summarised_and_resumes(run_job, sweep):
    job = JOB + "  - {name: two, benchmark: vos, truth: inputs/truth/Annotations/480p, pred: [x=inputs/models/a]}\n"
    ended, rows = run_job(job), summary(sweep.out)
    assert ended.status == 0 and ended.stdout.count(" ok ") == 4
    assert list(rows[0]) == ["run", "model", "subset", "score", "value", "status", "signature"]
    assert [list(row.values()) for row in rows] == [
        [run, name, subset, score, "" if value is None else repr(value), "ok", model["signature"]]
        for run in ("davis17-val", "two")
        for name, model in scores_json(sweep.out / run)["models"].items()
        for subset, scores in model["scores"].items()
        for score, value in scores.items()
    ]
    shards = shard_files(sweep.out / "davis17-val")
    sweep.c.rename(sweep.c.with_name("d"))
    assert run_job(job).status == 0
    assert shards.items() < shard_files(sweep.out / "davis17-val").items()
    assert [model for run, model in statuses(sweep.out) if run != "two"] == ["a", "b", "c", "d"]


def test_a_job_removes_its_older_report_but_nobody_elses(run_job, sweep):
    run_job(JOB)
    assert command("report", sweep.out).stdout == f"written to {sweep.out}/report.html\n"
    (sweep.a / "pigs/00002.png").write_bytes((sweep.b / "pigs/00002.png").read_bytes())
    assert run_job(JOB).status == 0 and not (sweep.out / "report.html").exists()
    mine = datasets.write(sweep.out / "report.html", "mine")
    sweep.c.rename(sweep.c.with_name("d"))
    assert run_job(JOB).status == 0 and mine.exists()


def test_a_job_with_nothing_to_do_writes_nothing(run_job, sweep):
    job = JOB + RUN + "    pack: true\n    name: upload\n"
    first = run_job(job)
    command("report", sweep.out)
    before = files(sweep.out)
    assert run_job(job).stdout == first.stdout and files(sweep.out) == before
    (sweep.a / "pigs/00002.png").write_bytes((sweep.b / "pigs/00002.png").read_bytes())
    run_job(job)
    assert [path for path, _ in files(sweep.out, "*/*.zip").items() - before.items()] == ["upload/a.zip"]


def test_a_job_that_cannot_reach_its_cluster_changes_nothing(run_job, sweep):
    run_job(JOB)
    before = files(sweep.out)
    sweep.c.rename(sweep.c.with_name("d"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ended = run_job(JOB, "--address", f"127.0.0.1:{closed.getsockname()[1]}")
    assert ended.status == 1 and "cannot reach" in ended.stderr and files(sweep.out) == before


def test_failed_models_and_runs_do_not_cost_the_others(run_job, sweep):
    (sweep.b / "pigs/00002.png").unlink()
    runs = {
        "no-truth": RUN.replace("truth\n", "typo\n"),
        "no-match": RUN.replace("models", "typo"),
        "all-bad": RUN.replace("{model}", "b"),
        "strict": RUN,
        "lenient": RUN + "    missing: skip\n",
    }
    named = [f"{run}    name: {name}\n" for name, run in runs.items()]
    ended = run_job("out: out\nruns:\n" + "".join(named))
    assert ended.status == 3 and "strict, b: " in ended.stderr and ended.stdout.count(" failed") == 4
    assert {key: status for key, status in statuses(sweep.out).items() if key[1] not in ("a", "c")} == {
        ("no-truth", ""): "failed",
        ("no-match", ""): "failed",
        ("all-bad", "b"): "failed",
        ("strict", "b"): "failed",
        ("lenient", "b"): "partial",
    }
    assert statuses(sweep.out)["strict", "c"] == "ok" and "`missing: zero`" in ended.stderr
    assert run_job("out: bad\nruns:\n" + "".join(named[:3])).status == 2


def test_names_stay_names(run_job, sweep):
    names = ["0001", "1e5", "2024-01-01", "NA", "no", "null"]
    pred = "".join(f"      {name}: inputs/models/a\n" for name in [*names, "=1+1"])
    runs = "".join(RUN.replace(" inputs/models/{model}\n", f"\n{pred}    name: {name}\n") for name in names)
    assert run_job(f"out: out\nruns:\n{runs}").status == 0
    assert list(statuses(sweep.out)) == [(run, model) for run in names for model in [*names, "'=1+1"]]
    assert list(scores_json(sweep.out / "1e5")["models"]) == [*names, "=1+1"]


def test_pack_writes_an_archive_for_each_sound_model(run_job, sweep):
    (sweep.b / "pigs/00002.png").write_bytes(b"not a picture")
    assert run_job(JOB + "    pack: true\n    name: upload\n").status == 3
    assert sorted(files(sweep.out / "upload", "*.zip")) == ["a.zip", "c.zip"]
    with zipfile.ZipFile(sweep.out / "upload/a.zip") as archive:
        assert sum(name.endswith(".png") for name in archive.namelist()) == sum(LENGTHS.values())
    assert list(statuses(sweep.out).values()) == ["packed", "packed", "failed"]


def test_a_run_may_score_what_an_earlier_one_packs(run_job, sweep):
    packing = JOB + "    pack: true\n    name: upload\n"
    assert run_job(packing + RUN.replace("inputs/models/{model}", "out/upload/a.zip")).status == 0
    assert statuses(sweep.out)["davis17-val", "a"] == "ok"


def test_a_folder_that_is_busy_or_not_the_jobs_is_left_alone(run_job, sweep):
    with storage.hold(str(sweep.out), ".lock"):
        assert "is busy" in run_job(JOB).stderr
    mine = datasets.write(sweep.out / "summary.csv", "my,own\n")
    assert run_job(JOB).status == 2
    assert (list(files(sweep.out)), mine.read_text()) == (["summary.csv"], "my,own\n")


def test_the_command_line_overrides_the_files_cluster(run_job):
    assert run_job(JOB + "engine: ray\naddress: 127.0.0.1:1\n", "--engine", "local").status == 0
