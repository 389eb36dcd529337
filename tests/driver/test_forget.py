"""`ray-eval forget`."""

import shutil

from support import datasets
from support.sweeps import command, contents, files, scores_json

from ray_eval import storage


def test_a_run_is_left_as_if_it_had_never_had_the_model(sweep):
    (sweep.c / "pigs/00002.png").write_bytes(b"not a picture")
    sweep.score(sweep.a, sweep.b, sweep.c)
    expected = sweep.score(sweep.b, out=sweep.inputs / "alone").uri
    ended = command("forget", sweep.out, "--model", "a", "--model", "c")
    assert (ended.status, ended.stdout) == (0, f"removed a, c from {sweep.out}\n")
    assert contents(sweep.out) == contents(expected) and scores_json(sweep.out) == scores_json(expected)
    before = files(sweep.out)
    assert before.keys() == files(expected).keys()
    sweep.score(sweep.b)
    assert files(sweep.out) == before

    assert command("forget", sweep.out, "--model", "b").status == 0
    assert sorted(files(sweep.out)) == ["run.json", "work/status.json"]
    assert command("status", sweep.out).stdout.startswith("finished")
    assert list(sweep.score(sweep.a).scores) == ["a"]


def test_a_wrong_name_or_a_busy_folder_changes_nothing(sweep):
    sweep.score(sweep.a)
    before = files(sweep.out)
    ended = command("forget", sweep.out, "--model", "a", "--model", "typo")
    assert ended.status == 2 and "no model named typo" in ended.stderr and "Its models are a" in ended.stderr
    with storage.hold(str(sweep.out)):
        assert "is busy" in command("forget", sweep.out, "--model", "a").stderr
    assert "holds no run" in command("forget", sweep.inputs, "--model", "a").stderr
    assert files(sweep.out) == before


def test_a_jobs_summary_follows(sweep, s3_bucket):
    shutil.rmtree(sweep.c)
    sweep.b.rename(sweep.b.with_name("=b"))
    out, run = f"{s3_bucket}/out", f"benchmark: davis17, truth: {sweep.truth}, pred: '{sweep.inputs}/models/{{model}}'"
    runs = f"  - {{name: val, {run}}}\n  - {{name: upload, pack: true, {run}}}\n"
    assert command("run", datasets.write(sweep.inputs / "job.yaml", f"out: {out}\nruns:\n{runs}")).status == 0
    lines = storage.read(f"{out}/summary.csv").decode().splitlines()

    assert command("forget", out, "--model", "a").stdout == f"removed a from {out}/val\nremoved a from {out}/upload\n"
    assert storage.read(f"{out}/summary.csv").decode().splitlines() == [line for line in lines if ",a," not in line]
    assert not [path for path in storage.walk(out) if "/a-" in path or "/a/" in path or path.endswith("/a.zip")]
    assert command("forget", f"{out}/val", "--model", "=b").status == 0
    assert storage.read(f"{out}/summary.csv").decode().splitlines()[1:] == ["upload,'=b,,,,packed,"]
