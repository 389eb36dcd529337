"""Both forms of the page in headless Chromium. All tests share one browser, and many one file."""

import csv
import io
import json
import shlex
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
from support import cases, datasets, lab, s3
from support.serving import served

import ray_eval
from ray_eval import storage
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.report.comparison.sources import of_run
from ray_eval.report.comparison.tables import signed
from ray_eval.report.page import Effort, write_page, write_report
from ray_eval.report.score_table import number, percent
from ray_eval.runs.run import benchmark_of

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
RELEASED = Path(__file__).parents[1] / "released"
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def tab():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser.new_page(viewport={"width": 1280, "height": 800})
        browser.close()


@pytest.fixture
def visit(tab):
    """Opens a file or a server's address. Any error, and any request that goes elsewhere, fails the test."""
    troubles, allowed = [], ["data:", "blob:"]
    listeners = {
        "pageerror": lambda error: troubles.append(error.stack),
        "console": lambda message: troubles.append(message.text),  # blocked requests are reported here
        "request": lambda request: request.url.startswith(tuple(allowed)) or troubles.append(request.url),
    }

    def open_page(place, **chosen):
        allowed.append(place if str(place).startswith("http") else Path(place).as_uri())
        tab.goto(f"{allowed[-1]}#{urlencode(chosen)}")
        tab.wait_for_selector("body[data-ready]")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert troubles == []


@pytest.fixture(scope="module")
def sweep_file(sweep, tmp_path_factory):
    return write_report([sweep], str(tmp_path_factory.mktemp("page")))


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    """For each benchmark, a run of a fair model and a poor one."""
    runs = {}
    for benchmark in BENCHMARKS:
        root = tmp_path_factory.mktemp("two")
        cases.build(benchmark, root / "truth", root / "fair")
        cases.build(benchmark, root / "other", root / "poor", seed=1)
        models = {name: root / name for name in ("fair", "poor")}
        runs[benchmark] = ray_eval.score(benchmark, root / "truth", models, out=root / "run", engine="local")
    return runs


READ_TABLES = """() => Object.fromEntries(["leaderboard", "track-table", "wording-tables"].map((id) => [id,
  [...document.querySelectorAll(`#${id} tbody tr`)].map((row) => Object.fromEntries([...row.cells].map((cell, x) => [
    row.closest("table").rows[0].cells[x].textContent.replaceAll("\\u200b", ""),
    cell.textContent.replaceAll("\\u2212", "-").replace(/^\\u2013$/, "-")])))]))"""


def rows(page, table):
    return page.evaluate(READ_TABLES)[table]


def column(page, table, title):
    return [row[title] for row in rows(page, table)]


def labels(page, chart):
    """What each bar or point says to a screen reader."""
    script = "(shapes) => shapes.map((one) => one.ariaLabel.replaceAll('\\u2212', '-'))"
    return page.locator(f"#{chart} [role=button]").evaluate_all(script)


def chosen(page):
    return dict(parse_qsl(page.evaluate("location.hash.slice(1)")))


def viewed(page):
    """The viewer's title and its captions, once it has stopped loading."""
    page.wait_for_selector("#viewer[open] #viewer-panels[aria-busy=false]")
    return [page.inner_text("#viewer-title"), *page.locator("#viewer figcaption").all_text_contents()]


def saved(page, section, form):
    with page.expect_download() as download:
        page.click(f"#{section} .save:text-is('{form}')")
    return Path(download.value.path()).read_text("utf-8")


def assert_agrees(page, run, subset, score_name):
    """The page must show this subset and score, with the second model against the first."""
    found, metrics = ray_eval.compare(run, subset=subset, score=score_name), benchmark_of(run).metrics
    score, tables, ranked = metrics.by_name[score_name], page.evaluate(READ_TABLES), found.ranking.to_pylist()
    assert [(row["Model"], row[score_name], row[f"95% of {score_name}"]) for row in tables["leaderboard"]] == [
        (
            one["model"],
            number(score, one["value"]),
            "" if one["low"] is None else f"{number(score, one['low'])} to {number(score, one['high'])}",
        )
        for one in ranked
    ]
    gap, shown = ranked[1], tables["leaderboard"][1]
    assert (shown["Gap"], shown[""]) == (
        signed(score, gap["difference"]),
        gap["verdict"] if gap["difference"] else "tie",
    )
    assert shown["p"] == ("-" if gap["p"] is None else "<0.001" if gap["p"] < 0.001 else f"{gap['p']:.3f}")

    moves = found.moves.to_pylist()
    bars = [label.partition("\n")[0].replace("baseline: ", "") for label in labels(page, "duel-chart")]
    assert [bar.removesuffix(" not in J") for bar in bars] == [
        f"{one['video']}: {number(score, one['value'])} against {number(score, one['baseline_value'])}, "
        f"{signed(score, one['difference'])} {(one['cause'] or '').replace('_', ' ')}".strip()
        for one in moves
        if one["unit"] == "video"
    ]
    gaps = {(row[metrics.noun.title()], row["Track"]): row["Gap"] for row in tables["track-table"]}
    assert {key: gap for key, gap in gaps.items() if gap[0] in "+-" and gap != "-"} == {
        (one["video"], one["track"]): signed(score, one["difference"]) for one in moves if one["unit"] == "track"
    }
    assert labels(page, "losses:not([hidden])") == [
        f"{one['model']}, {one['cause'].replace('_', ' ')}: {percent(one['lost_J'])}"
        for one in found.causes.to_pylist()
        if one["lost_J"] > 0
    ]
    return len(bars)


def test_every_benchmark_agrees_with_compare(visit, run_of, tmp_path):
    """One page has a tab for each, which is far quicker than a page for each."""
    file = write_page([*map(of_run, run_of.values())], str(tmp_path), effort=Effort(pictures=0, work=0))
    bars = {}
    for run in run_of.values():
        for first in ray_eval.compare(run).ranking.to_pylist()[::2]:
            title = first["title"] if first["subset"] == "all" else f"{first['title']} {first['subset']}"
            page = visit(file, benchmark=title)
            assert page.inner_text("h1") == title
            bars[title] = assert_agrees(page, run, first["subset"], first["score"])
            assert not {"NaN", "undefined", "Infinity"} & {*page.inner_text("main").split()}
    assert page.locator("#tabs button").count() == len(bars) == len(BENCHMARKS) + 2  # Ref-AVS has three
    assert sum(count > 0 for count in bars.values()) > len(bars) - 3
    assert "second-hand" in visit(file, benchmark="ytvos valid").inner_text("#caveats")
    assert "paper's definitions" in visit(file, benchmark="ref-avs test null").inner_text("#ranking")
    assert "on 2 images" in visit(file, benchmark="refcoco val").inner_text("#lead")
    page = visit(file, benchmark="phrasecut test")
    assert "count" in rows(page, "leaderboard")[0] and "count" not in page.inner_text("#score").split()
    shown = rows(visit(file, benchmark="ytvis valid"), "track-table")[0]
    stored = [row for row in run_of["ytvis"].tracks.to_pylist() if row["video"] == shown["Video"]]
    assert (shown["Track"], shown["IoU"]) in [(row["track"], percent(row["IoU"])) for row in stored]
    assert "ray-eval compare" in visit(file, benchmark="davis17 val", score="F").inner_text("#duel")


def test_another_score_and_subset_agree_too(visit, run_of, tmp_path):
    page = visit(write_page([of_run(run_of["ytvos"])], str(tmp_path)))
    page.click("#leaderboard th button:text-is('F')")
    assert assert_agrees(page, run_of["ytvos"], "all", "F")
    page.select_option("#subset", "unseen")
    assert assert_agrees(page, run_of["ytvos"], "unseen", "F")
    assert page.inner_text("#subset-about").startswith("unseen: ")


def test_a_round_leads_to_its_own_frames(visit, run_of, tmp_path):
    root = Path(run_of["davis17-interactive"].uri).parent
    (shutil.copytree(root / "fair", tmp_path / "untimed") / "timings.csv").unlink()
    models = {"untimed": tmp_path / "untimed", "fair": root / "fair"}
    run = ray_eval.score("davis17-interactive", root / "truth", models, out=tmp_path / "run", engine="local")
    page = visit(write_report([run]))
    assert [(row["#"], row["Model"]) for row in rows(page, "leaderboard")] == [
        ("1", "fair"),
        ("-", "untimed (no timings)"),
    ]
    first = run.scores["fair"]["round_1"]
    point = f"fair, round 1: {percent(first['J&F'])} J&F after {first['seconds']:.1f} seconds"
    page.locator(f"#stages [aria-label='{point}']").last.click()
    assert {name.split("/")[1] for name in column(page, "track-table", "Track")} == {"round_1"}
    page.locator("#track-table .frame.held").first.click()
    assert "/round_1/" in viewed(page)[0] and page.locator("#viewer img").count() == 2


def test_from_a_score_to_its_frame_by_keyboard(visit, sweep_file):
    page = visit(sweep_file, model="strays")
    page.locator("#duel-chart [role=button]").first.press("Enter")
    assert column(page, "track-table", "Video") == ["v5"]
    page.press("#pictures button", "Enter")
    assert viewed(page) == [
        "v5/1",
        "straysframe 00006 · J 0.0 · F 0.0 · wrong thing",
        "exactframe 00006 · J 100.0 · F 100.0",
    ]
    assert page.locator("#viewer img").evaluate_all("(all) => all.map((one) => one.naturalWidth > 0)") == [True] * 2
    page.keyboard.press("Escape")
    curve = page.locator("#timeline .curve").first
    curve.press("Home")
    curve.press("Enter")
    assert viewed(page)[1] == "straysframe 00001"
    assert "--model strays --video v5 --track 1 --frame 00001" in page.inner_text("#viewer")


def test_a_suggested_command_keeps_names_whole(visit, bench, tmp_path):
    name = "it's  $HOME; `x`"
    run = bench.score(tmp_path / "two  spaces", {name: "thin"})
    page = visit(write_page([of_run(run)], effort=Effort(pictures=0, work=0)), track="v1/1", frame="00002")
    viewed(page)
    serve, show = map(shlex.split, page.locator("#viewer code").all_inner_texts())
    assert (serve[2], show[2:5]) == (run.uri, [run.uri, "--model", name])


def test_the_address_keeps_every_choice(visit, sweep_file):
    page = visit(sweep_file)
    page.select_option("#score", "J")
    page.select_option("#baseline", "thin")
    page.click("#subset-table tbody tr:has-text('stays') td:last-child button")
    assert page.locator("#timeline [aria-description=absences] rect").count() == 4  # two frames, under J and F
    page.locator("#track-table .frame").first.click()
    before, address = viewed(page), chosen(page)
    assert address == {
        "benchmark": "vos",
        "model": "stays",
        "against": "thin",
        "score": "J",
        "subset": "hidden",
        "track": "v0/1",
        "frame": "00004",
    }
    page.reload()
    assert (viewed(page), chosen(page)) == (before, address)
    page.go_back()
    page.wait_for_selector("#viewer", state="hidden")
    assert column(page, "track-table", "Video") == ["v0", "v1"]
    assert "model “gone”" in visit(sweep_file, model="gone").inner_text("#unknown")


def test_tracks_sort_and_filter(visit, sweep_file):
    page = visit(sweep_file, model="thin")
    page.click("#track-table th button:text-is('too little')")
    assert column(page, "track-table", "Video") == [f"v{at}" for at in reversed(range(8))]
    page.fill("#filter", "V3")
    assert (column(page, "track-table", "Video"), page.inner_text("#timeline h3")) == (["v3"], "v3/1 over time")
    page.fill("#filter", "nothing")
    assert rows(page, "track-table") == []
    assert page.locator("nav button:visible").all_inner_texts() == [
        *("Ranking", "Head to head", "Causes", "Subsets", "Tracks", "Frames")
    ]


def test_printing_keeps_marks_and_colours(visit, sweep_file):
    page = visit(sweep_file)
    page.emulate_media(media="print")
    dot, header = page.locator("#leaderboard .of-gap .dot").first, page.locator("header")
    shown = dot.is_visible(), dot.evaluate("(one) => getComputedStyle(one).printColorAdjust"), header.is_visible()
    page.emulate_media(media="screen")
    assert shown == (True, "exact", False)


def test_long_names_and_markup_in_them(visit, own_bench, tmp_path):
    root, video, markup = own_bench.root, "<b onclick=x>&lt;", own_bench.markup
    for folder in ("truth/Annotations", "exact", "thin"):
        (root / folder / "v7").rename(root / folder / video)
    (root / "subsets.csv").write_text(f"video,subset\n{video},<script>window.hacked=1\n")
    models = {f"{markup} step 1": "thin", f"{markup} step 2": "exact", f"{markup} step 3": "exact", "=gone": "nowhere"}
    page = visit(write_report([own_bench.score(tmp_path / "run", models, subsets=root / "subsets.csv")]))
    assert [name[-2:] for name in column(page, "leaderboard", "Model")] == [" 2", " 3", " 1", "ne"]
    assert column(page, "leaderboard", "") == ["baseline", "tie", "worse", "failed"]
    assert " tie at 100.0 J&F on 8 videos" in page.inner_text("#lead")
    verdict = page.locator("#leaderboard .pill").first.bounding_box()
    assert verdict["x"] + verdict["width"] < page.viewport_size["width"]
    assert "1 video<script>window.hacked=1" in page.text_content("#subset-table")
    assert page.locator("#step-chart circle").count() == 3

    table = list(csv.DictReader(io.StringIO(saved(page, "leaderboard", "CSV"))))
    assert [row["Model"] for row in table] == [*(f"{markup} step {step}" for step in (2, 3, 1)), "'=gone"]
    assert r"\&amp;\{\{7{*}7\}\}\textbar{}\_\% step 2 & 100.0" in saved(page, "leaderboard", "LaTeX")
    page.select_option("#model", f"{markup} step 1")
    assert video in ElementTree.fromstring(saved(page, "duel", "SVG")).itertext()
    assert page.locator("img[src=x], b[onclick]").count() == 0 and page.evaluate("window.hacked") is None


def test_words_in_both_forms_from_a_bucket(visit, bucket, bench, tmp_path):
    """`blind` finds little of what is behind something. Its track 1 is sound, and 10 is not."""
    ids, said = np.zeros((3, 20, 40), np.uint8), {"1": "the cat", "10": f"{bench.markup} behind", "2": "both of them"}
    ids[:, 4:16, 2:18], ids[:, 4:16, 22:38] = 1, 2
    videos, targets = {f"v{at}": ids for at in range(8)}, {"1": [1], "10": [2], "2": [1, 2]}
    index = datasets.referring(tmp_path / "truth", videos, dict.fromkeys(videos, targets), "anno_id", "valid_u")
    written = json.loads((index := index / "valid_u/meta_expressions.json").read_text())
    for video in written["videos"].values():
        video["expressions"] = {key: one | {"exp": said[key]} for key, one in video["expressions"].items()}
    datasets.write(index, written)
    exact = {f"{name}/{key}": np.isin(ids, own) for name in videos for key, own in targets.items()}
    blind = exact | {f"{name}/10": (ids == 2) & (np.arange(40) < 22 + at) for at, name in enumerate(videos)}
    pred = {
        name: s3.upload(datasets.results_json(tmp_path / f"{name}.json", masks), f"{bucket}/{name}.json")
        for name, masks in {"exact": exact, "blind": blind}.items()
    }
    truth = s3.upload(tmp_path / "truth", f"{bucket}/truth")
    run = ray_eval.score("mevis", truth, pred, out=f"{bucket}/run", engine="local")
    (file := tmp_path / "report.html").write_bytes(storage.read(write_report([run])))
    groups = {one["group"]: one for one in ray_eval.compare(run).words.to_pylist() if one["model"] == "blind"}

    with served(run.uri) as address:
        for place in (file, address):
            page = visit(place)
            by_targets = rows(page, "wording-tables")[-1]
            assert by_targets["16 tracks1 target"] == percent(groups["1 target"]["value"])
            page.locator("#failing-words td button").first.click()
            assert column(page, "track-table", "Words") == [said["10"]] * 8
            page.click("#tracks .chip")
            page.fill("#filter", "v3 CAT")
            assert column(page, "track-table", "Track") == ["1"]
            page.fill("#filter", "v3")
            page.click("#pictures figure:has(b:text-is('v3/1')) img[src]")
            assert (viewed(page)[0], page.inner_text("#viewer-text")) == ("v3/1", "the cat")
            page.keyboard.press("Escape")
            page.locator("#track-table .frame").first.click()
            assert (viewed(page)[0], page.text_content("#viewer-text")) == ("v3/10", said["10"])
            assert page.locator("#viewer img").count() == 2
            assert page.locator("img[src=x]").count() == 0 and page.evaluate("window.hacked") is None
        page.keyboard.press("Home")
        assert viewed(page)[1].startswith("blindframe 00000 · J 18.8")
        page.keyboard.press("Z")
        assert page.get_attribute("#viewer-zoom", "aria-pressed") == "true"
        page.keyboard.press("Space")
        page.wait_for_selector("#viewer figcaption:has-text('frame 00002')")
        page.wait_for_selector("#viewer-play:text-is('Play')")
        page.goto("about:blank")


def test_a_plugins_metric_is_shown_in_its_own_unit(visit, tmp_path):
    lab.write(tmp_path / "truth", tmp_path / "pred")
    file = lab.EXAMPLE / "lab_tools.py"
    run = ray_eval.score(file, tmp_path / "truth", tmp_path / "pred", out=tmp_path / "run", engine="local")
    page = visit(write_report([run]))
    assert "88.9 Dice" in page.inner_text("#lead") and page.locator("#pictures img").count() > 0
    page.select_option("#score", "drift")
    assert page.locator("#subset-table tbody td").all_text_contents() == ["pred", "0.8", "1.7", "0.0"]


def test_released_runs_open_without_their_masks(visit, tmp_path):
    runs = [ray_eval.load(shutil.copytree(one, tmp_path / one.name)) for one in RELEASED.glob("format-1/*")]
    page = visit(write_page([*map(of_run, runs)], str(tmp_path), effort=Effort(pictures=20, work=0)))
    for button in page.locator("#tabs button").all():
        button.press("Enter")
        assert rows(page, "track-table") and "Words" not in rows(page, "track-table")[0]
        assert "the worst frame of 0 of" in page.inner_text("#picture-note")
    assert page.locator("#tabs button").count() == 7
