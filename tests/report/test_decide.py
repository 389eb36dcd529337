"""A paper's table, two jobs side by side, the gate against regressions, and the same from Python."""

import csv
import io
import json
import shutil
import statistics
import subprocess
import unicodedata

import pytest
from support.sweeps import command

import ray_eval
from ray_eval.api.jobs.sweep import hold_job
from ray_eval.errors import InputError
from ray_eval.report.comparison.latex import literal

GROUPS = "--group", "ours=ours-*", "--group", "base=base-[12]"
SEEDS = {"ours-1": "exact", "ours-2": "stays", "ours-3": "exact", "base-1": "thin", "base-2": "strays", "solo": "thin"}


def run_job(bench, out, runs):
    """`runs` has each run's models, as names of drawn folders. The run `ends` scores all frames."""
    listed = [
        {"name": name, "benchmark": "vos", "truth": f"{bench.root}/truth", "all_frames": name == "ends"}
        | {"pred": {model: str(bench.root / folder) for model, folder in models.items()}}
        for name, models in runs.items()
    ]
    out.with_suffix(".yaml").write_text(json.dumps({"out": str(out), "runs": listed}))
    assert command("run", out.with_suffix(".yaml"), "--engine", "local").status in (0, 3)
    return out


@pytest.fixture(scope="module")
def paper(bench, tmp_path_factory):
    """One seed fails on `ends`."""
    runs = {"inner": SEEDS, "ends": SEEDS | {"ours-3": "nowhere"}}
    return run_job(bench, tmp_path_factory.mktemp("paper") / "job", runs)


@pytest.fixture(scope="module")
def old_and_new(bench, tmp_path_factory):
    """The new job has its runs in another order, and a worse `a` on one of them."""
    root, models = tmp_path_factory.mktemp("jobs"), {"a": "exact", "b": "thin"}
    old = run_job(bench, root / "old", dict.fromkeys(["inner", "ends", "again"], models))
    return old, run_job(
        bench, root / "new", {"again": models | {"b": "none"}, "ends": models | {"a": "stays"}, "inner": models}
    )


@pytest.fixture
def published(tmp_path):
    def write(text):
        (tmp_path / "papers.csv").write_text(text, "utf-8")
        return tmp_path / "papers.csv"

    return write


def by_model(text):
    return {row["model"]: row for row in csv.DictReader(io.StringIO(text))}


def rows(table, **wanted):
    return [row for row in table.to_pylist() if wanted.items() <= row.items()]


def test_each_score_gets_a_column(cli, paper):
    scores = "--score", "F", "--score", "J", "--score", "F"
    table, stored = by_model(cli("compare", paper, *scores, "--format", "csv")), ray_eval.load(paper / "ends").scores
    assert list(table["solo"]) == ["model", "inner F", "inner J", "ends F", "ends J", "partial", "failed"]
    assert [float(table["solo"][f"ends {name}"]) for name in "FJ"] == [stored["solo"]["all"][name] for name in "FJ"]
    assert r" & \multicolumn{2}{c}{inner} & \multicolumn{2}{c}{ends}" in cli(
        "compare", paper, *scores, "--format=latex"
    )
    of_run = cli("compare", paper / "inner", *scores)
    assert [of_run.count(words) for words in ("Models by", ": F on 8", ": J on 8", "Why J is lost")] == [1] * 4
    with pytest.raises(InputError, match="no score 'G'"):
        cli("compare", paper, *scores, "--score", "G")


def test_a_group_is_the_mean_of_its_seeds(cli, paper):
    values = [ray_eval.load(paper / "inner").scores[f"ours-{seed}"]["all"]["J&F"] for seed in "123"]
    mean, std = statistics.mean(values), statistics.stdev(values)
    table = by_model(cli("compare", paper, *GROUPS, "--format", "csv"))
    assert list(table) == ["ours", "solo", "base"]
    assert [float(table["ours"][f"inner J&F{end}"]) for end in ("", " std", " seeds")] == pytest.approx([mean, std, 3])
    text = cli("compare", paper, *GROUPS)
    assert (
        f"{100 * mean:.1f} ± {100 * std:.1f}" in text and "(2 of 3 seeds)" in text and "ours-3 failed on ends" in text
    )
    [ranking] = json.loads(cli("compare", paper / "inner", *GROUPS, "--format", "json"))["rankings"]
    assert [seed["value"] for seed in ranking["models"][0]["seeds"]] == values
    assert ranking["comparisons"] == 3 and ranking["models"][0]["interval"][0] < mean < 1
    assert ranking["models"][0]["interval"][1] == 1
    assert "solo is worse than ours" in cli("compare", paper / "inner", *GROUPS, "--model", "ours", "--model", "solo")


def test_a_groups_causes_and_moves_are_its_seeds_means(paper):
    options = {"score": "J", "baseline": "ours-1"}
    apart, joined = (ray_eval.compare(paper / "inner", group=group, **options) for group in (None, {"base": "base-*"}))
    for table, column, key in (("causes", "lost_J", {"cause": "wrong_thing"}), ("moves", "value", {"video": "v5"})):
        seeds = [rows(getattr(apart, table), model=f"base-{seed}", **key)[0][column] for seed in "12"]
        assert rows(getattr(joined, table), model="base", **key)[0][column] == pytest.approx(statistics.mean(seeds))
        assert seeds[0] != seeds[1]


@pytest.mark.parametrize(
    ("groups", "refusal"),
    [
        (["ours"], "not NAME=GLOB"),
        (["x=nope*"], "matches no model. The models are: ours-1"),
        (["x=ours-*", "y=*-1"], "ours-1 is in two groups"),
        (["solo=ours-*"], "name of a model outside it"),
    ],
)
def test_unclear_groups_are_refused(paper, groups, refusal):
    with pytest.raises(InputError, match=refusal):
        ray_eval.compare(paper, group=groups)


def test_published_numbers_are_marked_and_not_ranked(cli, paper, published):
    file = published("Table 2\nModel;Inner J&F;ends j&f;other J;source\nXMem;86,2;-;1;Cheng 2022\nsolo;0.5%;70\n")
    ended = command("compare", paper, "--published", file)
    assert ["XMem", "(published)", "86.2", "-"] in [line.split() for line in ended.stdout.splitlines()]
    assert "not scored here" in ended.stdout and "left out other j" in ended.stderr
    table = by_model(cli("compare", paper, "--published", file, "--format", "csv"))
    assert (table["solo (published)"]["inner J&F"], table["XMem (published)"]["published"]) == ("0.005", "Cheng 2022")
    ranking = ray_eval.compare(paper, published=file).ranking
    [row] = rows(ranking, model="XMem")
    assert (row["status"], row["value"], row["rank"], row["p"]) == ("published", 0.862, None, None)
    assert rows(ranking, status="ok") == rows(ray_eval.compare(paper).ranking, status="ok")


def test_a_better_published_number_takes_the_bold_type(cli, paper, published):
    options = "--model", "solo", "--published", published("model,J&F\nXMem,99.5\n"), "--format", "markdown"
    main = cli("compare", paper / "inner", *options).split("###")[1]
    assert main.count("**") == 2 and "| XMem (published) | **99.5** |" in main


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("model,inner J&F\nXMem,0.862\n", "line 2.*could be a fraction"),
        ("model,inner J&F\nXMem,862\n", "over 100"),
        ("model,inner J&F\nXMem,86.2*\n", "not a number"),
        ("model,inner J&F\nXMem,86,2\n", "more cells"),
        ("model,inner J&F\nXMem,86\nXMem,87\n", "line 3: XMem has a row already"),
        ("model,J&F\nXMem,86\n", "could mean 'inner J&F', 'ends J&F'"),
        ("model,davis\nXMem,86\n", "no column of this table"),
        ("model,inner J&F\n", "no row"),
        ("", "no header"),
    ],
)
def test_unclear_published_numbers_are_refused(paper, published, text, refusal):
    with pytest.raises(InputError, match=rf"papers\.csv.*{refusal}"):
        ray_eval.compare(paper, published=published(text))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_compiles(cli, bench, paper, published, tmp_path):
    names = ["[x] *y", "\\input{x} ^^5c ~$#%&", "λ=0.1 ą Müller 模型 🙂", 'a--b !`\' ""', bench.markup.replace('"', "")]
    file = published("model,inner J,source\n" + "".join(f'"{name}",50,"{name}"\n' for name in names))
    options = "--score", "J", "--score", "F", "--group", "[ours]_β=ours-*", "--baseline", "solo", "--format", "latex"
    tables = cli("compare", paper, "--published", file, *options), cli("compare", paper / "ends", *options)
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}", *tables, r"\end{document}"
    (tmp_path / "paper.tex").write_text("\n".join(document), "utf-8")
    compiler = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(compiler, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0 and "Missing character" not in (tmp_path / "paper.log").read_text("latin-1"), (
        done.stdout
    )


def test_latex_spells_what_pdflatex_lacks(cli, paper, published):
    text = cli("compare", paper, *GROUPS, "--published", published("model,ends J&F\nλ é--模,50\n"), "--format", "latex")
    assert "\\midrule\n" + r"$\lambda$ \'{e}-{}-{\ifdefined\Umathcode 模\else[U+6A21]\fi} (published)" in text
    assert r"$\pm$" in text and r"\par{\footnotesize Published numbers were not scored here" in text


def test_latex_keeps_each_greek_letter():
    for name in "alpha", "xi", "pi", "rho", "sigma", "tau", "phi", "psi", "omega":
        assert literal(unicodedata.lookup(f"GREEK SMALL LETTER {name.upper()}")) == rf"$\{name}$"


def test_two_jobs_line_up_by_the_names_of_their_runs(cli, old_and_new):
    table = by_model(cli("compare", *old_and_new, "--format", "csv"))
    assert sorted(table) == ["a [new]", "a [old]", "b [new]", "b [old]"]
    assert list(table["a [old]"].values()) == ["a [old]", "1.0", "1.0", "1.0", "", ""]
    assert float(table["a [new]"]["ends J&F"]) == ray_eval.load(old_and_new[1] / "ends").scores["a"]["all"]["J&F"] < 1
    assert by_model(cli("compare", *old_and_new, "--model", "b", "--format", "csv"))["b [new]"]["failed"] == "again J&F"
    groups = "--group", "before=* [old]", "--group", "after=* [new]"
    assert sorted(by_model(cli("compare", *old_and_new, *groups, "--format", "csv"))) == ["after", "before"]


def test_a_run_without_a_namesake_does_not_take_anothers_place(cli, bench, old_and_new, tmp_path):
    other = run_job(bench, tmp_path / "other", {"extra": {"c": "thin"}, "inner": {"c": "stays"}})
    row = by_model(cli("compare", old_and_new[0], other, "--format", "csv"))["c"]
    assert float(row["inner J&F"]) == ray_eval.load(other / "inner").scores["c"]["all"]["J&F"]
    assert (row["ends J&F"], row["again J&F"]) == ("", "") and row["extra J&F"]


def test_a_regression_exits_with_4_and_says_where(old_and_new):
    def gate(model, points, *more):
        choice = "--model", model, "--baseline", f"{model} [old]"
        return command("compare", *old_and_new, *choice, "--fail-if-worse", points, *more)

    drop = 100 - 100 * ray_eval.load(old_and_new[1] / "ends").scores["a"]["all"]["J&F"]
    assert [gate("a", points).status for points in (0, drop, drop + 0.01)] == [4, 4, 0]
    ended = gate("a", 1, "--format", "json")
    assert ended.stderr == f"error: a [new] is {drop:.4g} worse than a [old] on ends J&F, and the limit is 1.\n"
    assert [one["difference"] for one in json.loads(ended.stdout)["regressions"]] == pytest.approx([-drop / 100])
    ended = gate("b", 99)
    assert (ended.status, ended.stderr) == (4, "error: b [new] has no score on again J&F: it failed.\n")


def test_a_baseline_that_the_newer_job_has_lost_fails_the_gate(bench, old_and_new, tmp_path):
    def gate(newer):
        return command("compare", old_and_new[0], newer, "--baseline", "a", "--fail-if-worse", 99)

    ended = gate(run_job(bench, tmp_path / "lost", {name: {"b": "exact"} for name in ("inner", "ends", "again")}))
    assert (ended.status, ended.stderr) == (4, f"error: a has no score in {tmp_path}/lost: it is not in that job.\n")
    assert (
        gate(run_job(bench, tmp_path / "own", {name: {"c": "exact"} for name in ("inner", "ends", "again")})).status
        == 0
    )


def test_the_gate_knows_direction_and_lost_seeds(paper):
    def failing(*runs, **options):
        return ray_eval.compare(*runs, fail_if_worse=0.5, **options).regressions["message"].to_pylist()

    pair = {"score": "J_jitter", "model": ["ours-1", "ours-2"]}
    assert failing(paper / "inner", baseline="ours-2", **pair) == []
    assert "ours-2 is" in failing(paper / "inner", baseline="ours-1", **pair)[0]
    assert failing(paper, baseline="solo", group="ours=ours-*", model=["ours", "solo"]) == [
        "ours has no score on ends J&F: only 2 of 3 seeds have one."
    ]
    assert failing(paper, baseline="ours-3", model=["ours-1", "ours-3"]) == [
        "ours-3 has no score on ends J&F: it failed."
    ]


@pytest.mark.parametrize(
    "options", ["1", "nan --baseline solo", "-1 --baseline solo", "1 --baseline solo --model solo"]
)
def test_a_gate_that_could_never_close_is_refused(paper, options):
    ended = command("compare", paper, "--fail-if-worse", *options.split())
    assert (ended.status, ended.stdout, "--fail-if-worse" in ended.stderr) == (2, "", True)


def test_missing_frames_are_marked(cli, own_bench, tmp_path):
    (own_bench.root / "thin/v3/00002.png").unlink()
    run = own_bench.score(tmp_path / "run", ["exact", "thin"], missing="zero")
    for form in "table", "markdown", "latex":
        text = cli("compare", run.uri, "--score", "J", "--score", "F", "--format", form)
        assert "thin (missing frames)" in text and "exact (missing" not in text
        assert f"{100 * run.scores['thin']['all']['F']:.1f} (missing frames)" in text
    row = by_model(cli("compare", run.uri, "--format", "csv"))["thin"]
    assert (row["status"], row["missing_frames"]) == ("incomplete", "1")


def test_a_model_that_is_pending_everywhere_is_shown_and_not_judged(paper, tmp_path):
    job = shutil.copytree(paper, tmp_path / "job")
    with open(job / "summary.csv", "a") as summary:
        summary.write("inner,next,,,,pending,\n")
    choice = "--model", "next", "--model", "solo", "--model", "ours-1", "--baseline", "solo"
    ended = command("compare", job, *choice, "--fail-if-worse", 1)
    assert ["next", "pending", "-"] in [line.split() for line in ended.stdout.splitlines()]
    assert (ended.status, "still pending: next" in ended.stderr) == (0, True)


def test_earlier_scores_of_a_pending_model_pass_no_gate(bench, tmp_path):
    models = {name: shutil.copytree(bench.root / "exact", tmp_path / name) for name in ("base", "net")}
    for dump in models.values():
        (dump / "_SUCCESS").touch()
    arguments = "vos", bench.root / "truth", models
    ray_eval.score(*arguments, out=tmp_path / "run", ready="_SUCCESS")
    (models["net"] / "_SUCCESS").unlink()
    ray_eval.score(*arguments, out=tmp_path / "run", ready="_SUCCESS")
    assert by_model(command("compare", tmp_path / "run", "--format", "csv").stdout)["net"]["status"] == "pending"
    ended = command("compare", tmp_path / "run", "--baseline", "base", "--fail-if-worse", 1)
    assert (ended.status, "still pending: net" in ended.stderr) == (2, True)


def test_a_job_with_pending_models_only_says_so_and_whether_it_runs(tmp_path):
    (tmp_path / "summary.csv").write_text("run,model,subset,score,value,status,signature\ndavis,next,,,,pending,\n")
    with pytest.raises(InputError, match="These are pending: next"):
        ray_eval.compare(tmp_path)
    with hold_job(str(tmp_path)), pytest.raises(InputError, match="still running"):
        ray_eval.compare(tmp_path)


def test_python_gets_what_the_command_finds(cli, sweep):
    found = ray_eval.compare(sweep, score="J")
    printed = by_model(cli("compare", sweep.uri, "--score", "J", "--format", "csv"))
    assert found.ranking["model"].to_pylist() == list(printed)
    for row in found.ranking.to_pylist():
        assert all(printed[row["model"]].get(name, "") == str(row[name]) for name in printed["thin"] if row.get(name))
    assert sum(row["lost_J"] for row in rows(found.causes, model="thin")) == pytest.approx(
        1 - float(printed["thin"]["value"])
    )
    moves = rows(found.moves, model="thin", unit="video")
    assert [row["difference"] for row in moves] == pytest.approx(
        [-8 / 20, -7 / 20, -6 / 20, -5 / 20, -4 / 20, -3 / 20, -2 / 20, -1 / 30]
    )
    assert (moves[0]["video"], moves[0]["cause"]) == ("v7", "too_little")
    alone = ray_eval.compare([sweep.uri], model="thin")
    assert (alone.moves.num_rows, alone.moves.schema) == (0, found.moves.schema)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames_take_the_tables(sweep, library):
    module, found = pytest.importorskip(library), ray_eval.compare(sweep, baseline="exact", fail_if_worse=1)
    for table in found.ranking, found.moves, found.causes, found.regressions:
        frame = table.to_pandas() if library == "pandas" else module.from_arrow(table)
        assert frame.shape == table.shape and list(frame["model"]) == table["model"].to_pylist() != []
