"""What limits the trust in a benchmark's scores is said wherever they are shown."""

import json

import pytest
from support import cases
from support.pages import unpacked

import ray_eval
from ray_eval.report.score_table import score_table

CAVEATS = {"ytvos": "second-hand", "mevisv2": "our own rules", "avsbench-ms3": "lower bound", "refcoco": "own size"}


@pytest.fixture(scope="module")
def job(cli, tmp_path_factory):
    """Its folder, and what `run` printed. PhraseCut has a mere pointer under its table."""
    root, runs = tmp_path_factory.mktemp("caveats"), []
    for name in [*CAVEATS, "phrasecut"]:
        truth, pred = root / name / "truth", root / name / "pred"
        cases.build(name, truth, pred)
        runs.append({"name": name, "benchmark": name, "truth": str(truth), "pred": str(pred)})
    (root / "job.yaml").write_text(json.dumps({"out": f"{root}/out", "runs": runs}))
    return root / "out", cli("run", root / "job.yaml", "--engine", "local")


def test_a_jobs_tables_have_the_caveats_and_no_pointers(cli, job):
    out, printed = job
    compared = [cli("compare", out, "--format", form) for form in ("table", "markdown", "latex")]
    cli("report", out)
    for shown in (printed, *compared, json.dumps(unpacked(out / "report.html")["overview"])):
        assert [words for words in CAVEATS.values() if words not in shown] == []
        assert "other subsets" not in shown


@pytest.mark.parametrize("name", CAVEATS)
def test_a_runs_tables_have_its_caveat(name, cli, job):
    run = job[0] / name
    assert CAVEATS[name] in score_table(ray_eval.load(run)) and CAVEATS[name] in cli("compare", run)


def test_latex_prints_a_caveat_as_text(cli, job):
    last = cli("compare", job[0] / "mevisv2", "--format", "latex").splitlines()[-1]
    assert last.startswith(r"\par{\footnotesize mevisv2 valid\_u: N\_acc, T\_acc and Final follow our own rules")


def test_json_and_python_carry_the_caveats(cli, job):
    record = json.loads(cli("compare", job[0], "--format", "json"))
    assert {list(one)[-1] for one in (record, *record["rankings"])} == {"caveats"}
    by_title = {one["title"]: " ".join(one["caveats"]) for one in record["rankings"]}
    assert all(words in by_title[name] for name, words in CAVEATS.items()) and not by_title["phrasecut"]
    assert ray_eval.compare(job[0]).caveats == record["caveats"] != []
