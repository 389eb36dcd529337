import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from support.s3 import upload

import ray_eval
from ray_eval.errors import InputError

FORMATS = ["table", "markdown", "latex", "csv", "json"]


@pytest.fixture
def rankings(cli):
    return lambda *arguments: json.loads(cli("compare", *arguments, "--format", "json"))["rankings"]


def by_name(ranking):
    return {model["model"]: model for model in ranking["models"]}


def test_models_are_ranked_against_the_best(rankings, sweep):
    [ranking] = rankings(sweep.uri, "--score", "J")
    models = by_name(ranking)
    assert list(models) == ["exact", "stays", "thin", "strays"]
    assert (ranking["baseline"], ranking["comparisons"], models["exact"]["against_baseline"]) == ("exact", 6, None)
    gap = models["thin"]["against_baseline"]
    assert gap["difference"] == pytest.approx(sweep.scores["thin"]["all"]["J"] - 1)
    assert gap["interval"][0] < gap["difference"] < gap["interval"][1] < 0
    assert gap["p"] < gap["p_corrected"] < 0.05
    assert (gap["verdict"], models["stays"]["against_baseline"]["verdict"]) == ("worse", "unclear")
    [move] = models["stays"]["tracks"]["losses"]
    assert (move["video"], move["track"], move["cause"]) == ("v0", "1", "ghost")
    assert move["cause_difference"] == pytest.approx(1 / 3)
    assert models["stays"]["by_size"] == pytest.approx({"large": models["stays"]["value"]})


def test_a_baseline_a_subset_and_models_can_be_chosen(rankings, sweep):
    [ranking] = rankings(sweep.uri, "--baseline", "thin", "--score", "J")
    assert (ranking["comparisons"], by_name(ranking)["exact"]["against_baseline"]["verdict"]) == (3, "better")
    assert by_name(ranking)["exact"]["videos"]["gains"][0]["video"] == "v7"
    [ranking] = rankings(sweep.uri, "--subset", "hidden", "--score", "J", "--model", "stays", "--model", "thin")
    assert (ranking["videos"], list(by_name(ranking))) == (2, ["thin", "stays"])


def test_lower_is_better_and_ties_share_a_rank(rankings, sweep):
    [ranking] = rankings(sweep.uri, "--score", "J_jitter")
    assert ranking["models"][0]["model"] == "exact"
    assert ranking["models"][-1]["model"] == "stays"
    assert [model["rank"] for model in rankings(sweep.uri, "--score", "J_recall")[0]["models"]] == [1, 1, 3, 4]


def test_the_default_output_says_why(cli, sweep):
    text = cli("compare", sweep.uri)
    assert "v5 -100.0 wrong thing" in text
    assert next(line for line in text.splitlines() if line.startswith("hidden")).split()[4] == "stays"
    assert "v7 +40.0 baseline: too little" in cli("compare", sweep.uri, "--baseline", "thin", "--score", "J")
    assert "stays is worse than exact on 1 of 8" in cli("compare", sweep.uri, "--model", "stays", "--model", "exact")


@pytest.mark.parametrize("option", ["--baseline", "--score", "--subset", "--model"])
def test_an_unknown_name_is_refused_with_the_choices(cli, sweep, option):
    with pytest.raises(InputError, match=f"'nope'.*Choose {option} from: \\w"):
        cli("compare", sweep.uri, option, "nope")


@pytest.mark.parametrize("form", FORMATS)
def test_failed_and_partial_models_are_marked(cli, own_bench, tmp_path, form):
    shutil.rmtree(own_bench.root / "thin/v3")
    run = own_bench.score(tmp_path / "run", ["thin", "nowhere"], missing="skip")
    text = cli("compare", run.uri, "--format", form).replace(run.signatures["thin"], "").replace(str(tmp_path), "")
    assert all(word in text for word in ("partial", "nowhere", "failed"))


def test_names_stay_text(cli, bench, tmp_path):
    run = bench.score(tmp_path / "run", {bench.markup: "thin", "@SUM(A1)": "exact"})
    assert r"\<img src=x" in cli("compare", run.uri, "--format", "markdown")
    assert r"\&amp;\{\{7{*}7\}\}\textbar{}\_\%" in cli("compare", run.uri, "--format", "latex")
    rows = list(csv.DictReader(io.StringIO(cli("compare", run.uri, "--format", "csv"))))
    assert [row["model"] for row in rows] == ["'@SUM(A1)", bench.markup]
    assert float(rows[1]["difference"]) == pytest.approx(float(rows[1]["value"]) - 1)


def test_one_name_in_two_runs_is_two_models(rankings, bench, tmp_path):
    runs = [bench.score(tmp_path / day / "run", {"net": model}).uri for day, model in (("a", "thin"), ("b", "exact"))]
    [ranking] = rankings(*runs, runs[0])
    assert list(by_name(ranking)) == ["net [b/run]", "net [a/run]"]


def test_other_settings_truth_coverage_or_members_are_refused(cli, own_bench, tmp_path):
    root, score = own_bench.root, own_bench.score
    first = score(tmp_path / "first", ["exact"], subsets=root / "subsets.csv")
    with pytest.raises(InputError, match="settings differ: all-frames"):
        cli("compare", first.uri, score(tmp_path / "ends", ["thin"], all_frames=True).uri)

    (root / "subsets.csv").write_text("video,subset\nv0,hidden\nv2,hidden\n")
    other = score(tmp_path / "members", ["thin"], subsets=root / "subsets.csv")
    assert "hidden" not in cli("compare", first.uri, other.uri)
    with pytest.raises(InputError, match=r"subset hidden differs: only exact has v1/1.*only thin has v2/1"):
        cli("compare", first.uri, other.uri, "--subset", "hidden")

    with pytest.raises(InputError, match="true masks differ"):
        cli("report", first.uri, score(tmp_path / "truth", ["thin"], truth="stays").uri)

    shutil.rmtree(root / "thin/v3")
    with pytest.raises(InputError, match="coverage differs: only exact has v3"):
        cli("compare", score(tmp_path / "skip", ["exact", "thin"], missing="skip").uri)


def test_another_release_or_a_moved_truth_is_no_obstacle(rankings, own_bench, tmp_path):
    old = own_bench.score(tmp_path / "old", ["exact"])
    for path in (tmp_path / "old").glob("*.json"):
        path.write_text(path.read_text().replace(ray_eval.__version__, "0.0.1"))
    (own_bench.root / "truth").rename(own_bench.root / "moved")
    [ranking] = rankings(old.uri, own_bench.score(tmp_path / "new", ["thin"], truth="moved").uri)
    assert ranking["models"][0]["signature"].endswith("0.0.1")


def test_ref_avs_subsets_rank_apart(rankings, shared_run):
    run = shared_run("conformance/ref-avs/test")
    found = [(one["subset"], one["score"], one["lower_is_better"]) for one in rankings(run.uri)]
    assert found == [("seen", "J_official", False), ("unseen", "J_official", False), ("null", "S_official", True)]
    assert [one["subset"] for one in rankings(run.uri, "--score", "S")] == ["null"]


@pytest.fixture(scope="module")
def job(cli, bench, tmp_path_factory):
    root = tmp_path_factory.mktemp("job")
    run = {"benchmark": "vos", "truth": f"{bench.root}/truth"}
    pred = {name: f"{bench.root}/{name}" for name in ("thin", "exact")}
    runs = [
        run | {"name": "inner", "pred": pred},
        run | {"name": "-ends", "all_frames": True, "pred": pred | {"thin": f"{root}/none"}},
        run | {"name": "lost", "pred": {"@x": f"{root}/none"}},
        run | {"name": "typo", "pred": f"{root}/none/{{model}}"},
    ]
    (root / "job.yaml").write_text(json.dumps({"out": f"{root}/out", "runs": runs}))
    cli("run", root / "job.yaml", "--engine", "local")
    return root / "out"


def test_a_job_is_one_table_of_models_by_benchmarks(cli, job):
    _, header, _, *rows = (line.split() for line in cli("compare", job).splitlines()[:6])
    assert header == ["model", "inner", "J&F", "-ends", "J&F", "lost", "typo"]
    assert rows[0] == ["exact", "100.0", "100.0", "-", "failed"]
    assert rows[1][2:] == ["failed", "-", "failed"]
    assert rows[2] == ["@x", "-", "-", "failed", "failed"]
    assert r"exact & \textbf{100.0} & \textbf{100.0}" in cli("compare", job, "--format", "latex")
    assert "| exact | **100.0** |" in cli("compare", job, "--format", "markdown")
    assert cli("compare", job, "--format", "csv").splitlines()[1] == "exact,1.0,1.0,,,,typo"
    assert len(json.loads(cli("compare", job, "--format", "json"))["failed"]) == 3


def test_a_job_on_s3(cli, job, bucket):
    remote = upload(job, f"{bucket}/job")
    assert cli("compare", remote) == cli("compare", job)
    assert cli("compare", f"{remote}/inner") == cli("compare", job / "inner")
    assert cli("report", remote) == f"written to {remote}/report.html\n"
    assert b"Models by benchmarks" in ray_eval.storage.read(f"{remote}/report.html")


def test_an_unfinished_job_points_to_its_runs(cli, job, tmp_path):
    shutil.copytree(job / "inner", tmp_path / "inner")
    with pytest.raises(InputError, match=f"has not finished.*such as {tmp_path}/inner"):
        cli("compare", tmp_path)


def test_other_folders_are_refused(cli, tmp_path):
    with pytest.raises(InputError, match=r"has no scores\.json"):
        cli("compare", tmp_path)
    Path(tmp_path, "summary.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="was not written by"):
        cli("compare", tmp_path)


def test_the_three_questions_about_the_davis_leaderboard(cli, shared_run):
    run = shared_run("real/leaderboard/sweep", "--subsets", "../tags/db_info.yaml")
    lines = [" ".join(line.split()) for line in cli("compare", run.uri).splitlines()]
    assert any(line.startswith("2 ranet 87.1") and line.endswith("unclear") for line in lines)
    assert any(line.startswith("voswl 19 of 20 drift-chicane -25.5 too little") for line in lines)
    assert any(line.startswith("OCC 6 stm 89.1 cut -9.1") for line in lines)
