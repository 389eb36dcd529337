"""The demo as a newcomer runs it, and the manual's examples on what it leaves."""

import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import ray_eval
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.report import manual

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "jobs/README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language):
    return [code for page in PAGES for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)]


def ray_eval_command(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "ray_eval", *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("newcomer")
    return folder, ray_eval_command("demo", cwd=folder)


def test_the_demo_ends_in_one_screen_with_a_ranking_a_report_and_the_next_step(demo):
    folder, done = demo
    assert done.returncode == 0, done.stderr
    assert re.search(r"^3 +forgetful .* worse$", done.stdout, re.M)
    lines = done.stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 100
    assert lines[-4].split() == ["report:", "runs/demo/run/report.html"] and "ray-eval score vos --truth" in lines[-2]
    assert (folder / "runs/demo/run/report.html").stat().st_size > 100_000
    assert all(line.startswith(("note: ", "progress: ")) for line in done.stderr.splitlines())
    assert ray_eval.load(folder / "runs/demo/run").signatures["steady"] in (ROOT / "docs/run-folder.md").read_text()


def test_the_demo_keeps_out_of_a_folder_that_is_not_its_own(tmp_path):
    (tmp_path / "thesis.tex").touch()
    done = ray_eval_command("demo", "--out", ".", cwd=tmp_path)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["thesis.tex"])
    assert "thesis.tex" in done.stderr


def test_the_python_and_sql_examples_run(demo, monkeypatch, capsys):
    monkeypatch.chdir(demo[0])
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    exec("\n".join(examples("python")), {})
    assert capsys.readouterr().out.splitlines().count("0.6") == 2
    assert [len(duckdb.sql(query).fetchall()) > 0 for query in examples("sql")] == [True] * 3


def test_the_page_on_benchmarks_is_current():
    page = (ROOT / "docs/benchmarks.md").read_text("utf-8")
    assert page.endswith(manual.all_as_markdown()) and manual.contents_as_markdown() in page, (
        "run python docs/update_benchmarks.py"
    )


def test_the_benchmarks_command_shows_the_same_rules(tmp_path):
    assert "Lower S is better" in " ".join(ray_eval_command("benchmarks", "ref-avs", cwd=tmp_path).stdout.split())


def test_the_list_and_the_readme_name_every_benchmark_and_its_limits(tmp_path):
    listed, readme = ray_eval_command("benchmarks", cwd=tmp_path).stdout, (ROOT / "README.md").read_text("utf-8")
    assert re.findall(r"^  (\S+)", listed, re.M) == list(BENCHMARKS)
    for name, words in {"ytvos": "second-hand", "mevisv2": "our own rules", "avsbench-s4": "lower bound"}.items():
        assert re.search(f"^  {name} .*{words}", listed, re.M) and re.search(f"`{name}`.*{words}", readme)
        assert words in BENCHMARKS[name].metrics.caveat
    assert [name for name in BENCHMARKS if f"`{name}`" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in [*anchors, *(f"{one}-1" for one in anchors if anchors.count(one) > 1)]


def test_help_loads_nothing_heavy():
    program = "import sys, ray_eval.cli.group; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "numba", "pyarrow", "ray", "rich", "boto3"} & set(loaded)
