"""report.html in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from support import cases, lab

import ray_eval
from ray_eval.report.page import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS))
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some runs. Any error, and any request but for the file itself, fails the test."""
    page, troubles, path = browser.new_page(), [], Path(tmp_path, "report.html")
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("console", lambda message: troubles.append(message.text))  # blocked requests are reported here
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or troubles.append(request.url))

    def open_report(*runs):
        page.goto(Path(write_report(runs, str(path))).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert troubles == []


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


def test_the_leaderboard_agrees_with_compare(show, sweep, cli):
    page = show(sweep)
    shown = [row.replace("\u2212", "-").split() for row in page.locator("#leaderboard tbody tr").all_inner_texts()]
    assert [row[1:] for row in shown] == [line.split()[1:] for line in cli("compare", sweep.uri).splitlines()[3:8]]
    page.select_option("#baseline", "thin")
    assert column(page, "leaderboard", 11)[0] == "better"


def test_from_a_model_to_its_failure(show, sweep):
    page = show(sweep)
    page.click("#leaderboard td[title=stays]")
    assert "stays is worse than exact on 1 of 8 videos" in page.inner_text("#duel-summary")
    assert "ghost" in page.text_content("#duel-chart")
    assert page.locator("#subset-table tfoot td").last.inner_text().startswith("stays")
    assert page.inner_text("#timeline h3") == "v0/1 over time"
    assert page.locator("#timeline svg [aria-description=absences] rect").count() == 4  # two frames, under J and F
    assert page.evaluate("document.querySelector('#pictures img').naturalWidth") > 0
    page.select_option("#model", "strays")
    page.locator("#duel-chart [aria-label=bar] rect").first.click()
    assert column(page, "track-table", 1) == ["v5"]


def test_tracks_sort_and_filter(show, sweep):
    page = show(sweep)
    page.select_option("#model", "thin")
    page.click("#track-table th button:text-is('too little')")
    assert column(page, "track-table", 1) == [f"v{at}" for at in reversed(range(8))]
    page.click("#track-table th button:text-is('too little')")
    assert column(page, "track-table", 1)[0] == "v0"
    page.fill("#filter", "V3")
    assert (column(page, "track-table", 1), page.inner_text("#timeline h3")) == (["v3"], "v3/1 over time")
    page.fill("#filter", "nothing")
    assert column(page, "track-table", 1) == []
    assert page.is_hidden("#steps")


def test_markup_in_names_stays_text(show, own_bench, tmp_path):
    root, video, markup = own_bench.root, "<b onclick=x>&lt;", own_bench.markup
    for folder in ("truth/Annotations", "exact", "thin"):
        (root / folder / "v7").rename(root / folder / video)
    (root / "subsets.csv").write_text(f"video,subset\n{video},<script>window.hacked=1\n")
    models = {f"{markup} step 1": "thin", f"{markup} step 2": "exact", f"{markup}!": "nowhere"}
    page = show(own_bench.score(tmp_path / "run", models, subsets=root / "subsets.csv"))
    assert column(page, "leaderboard", 2) == [f"{markup} step 2", f"{markup} step 1", f"{markup}!"]
    assert column(page, "track-table", 1)[0] == video
    assert "<script>window.hacked=1" in page.inner_text("#subset-table")
    assert page.locator("#step-chart circle").count() == 2
    assert page.locator("img[src=x], b[onclick]").count() == 0
    assert page.evaluate("window.hacked") is None


def test_several_benchmarks_have_a_tab_each(show, sweep, shared_run):
    cases = ["ref-avs/test", "phrasecut/test", "davis17-interactive/val", "mosev2/train"]
    page = show(sweep, *(shared_run(f"conformance/{case}") for case in cases))
    assert page.locator("#overview th").count() == 8
    for tab in page.locator("#tabs button").all():
        tab.click()
        assert page.inner_text("h1") == tab.inner_text()
        assert page.locator("#track-table tbody tr").count() > 0
        assert page.locator("#pictures img").count() > 0
        assert not {"NaN", "undefined"} & set(page.inner_text("main").split())


@pytest.mark.parametrize("benchmark", ["ytvos", "revos", "ytvis"])
def test_balanced_and_ranked_scores_are_shown(benchmark, show, tmp_path):
    cases.build(benchmark, tmp_path / "truth", tmp_path / "pred")
    models = dict.fromkeys("ab", tmp_path / "pred")
    run = ray_eval.score(benchmark, tmp_path / "truth", models, out=tmp_path / "run", engine="local")
    page, headline = show(run), next(iter(run.scores["a"]["all"].values()))
    assert column(page, "leaderboard", 3) == [f"{100 * headline:.1f}"] * 2
    assert page.locator("#pictures img").count() and "on 0 of 2 videos" in page.inner_text("#duel-summary")


def test_a_plugins_metric_is_shown_in_its_own_unit(show, tmp_path):
    lab.write(tmp_path / "truth", tmp_path / "pred")
    file = lab.EXAMPLE / "lab_tools.py"
    page = show(ray_eval.score(file, tmp_path / "truth", tmp_path / "pred", out=tmp_path / "run", engine="local"))
    assert "88.9 Dice" in page.inner_text("#lead") and page.locator("#pictures img").count() == 2
    page.select_option("#subset-score", "drift")
    assert page.locator("#subset-table tbody td").all_text_contents() == ["pred", "0.8", "1.7", "0.0"]


def test_a_caveat_stands_under_the_lead(show, tmp_path):
    cases.build("ytvos", tmp_path / "truth", tmp_path / "pred")
    run = ray_eval.score("ytvos", tmp_path / "truth", tmp_path / "pred", out=tmp_path / "run", engine="local")
    assert "second-hand" in show(run).locator("#caveats").inner_text()
