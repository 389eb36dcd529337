"""`ray-eval report`: one HTML file with its data, scripts and pictures inside."""

import base64
import gzip
import json
import logging
from collections.abc import Collection, Sequence
from importlib import resources

import jinja2

from ray_eval.report.comparison.contests import gather
from ray_eval.report.comparison.main_table import main_table
from ray_eval.report.comparison.ranking import Ranking, rank_all
from ray_eval.report.comparison.sources import Source, of_run
from ray_eval.report.frames.drawing import COLOURS
from ray_eval.report.frames.reader import FrameReaders
from ray_eval.report.page.destination import destination, write_to
from ray_eval.report.page.model_frames import read_models
from ray_eval.report.page.pictures import pictures_of
from ray_eval.report.page.ranking_data import Detail, RankingPage, page_data
from ray_eval.runs.run import Run
from ray_eval.scores.causes import CAUSES
from ray_eval.scores.differences import LEVEL
from ray_eval.scores.sizes import SIZES
from ray_eval.version import __version__

log = logging.getLogger("ray_eval")

_DATA_BYTES = 8_000_000  # with the libraries, the page stays under 10 MB
_PICTURE_BYTES, _PICTURES, _PICTURES_PER_MODEL = 2_200_000, 300, 8
_MOST_POINTS, _FEWEST_POINTS, _POINTS_IN_ALL, _TRACKS_IN_ALL = 600, 16, 4_000_000, 400_000
_SCRIPTS = ("unpack", "dom", "leaderboard", "duel", "losses", "subsets", "tracks", "viewer", "main")


def write_report(runs: Sequence[Run], out: str | None = None) -> str:
    """Return the file's URI. By default it lies in the first run's folder."""
    return write_page([of_run(run) for run in runs], out)


def write_page(sources: Sequence[Source], out: str | None = None, models: Collection[str] = ()) -> str:
    uri = destination(sources, out)
    with FrameReaders() as readers:
        write_to(uri, render_page(sources, models, readers), sources, out, models)
    return uri


def render_page(
    sources: Sequence[Source], models: Collection[str], readers: FrameReaders, is_served: bool = False
) -> bytes:
    """Return the page. One that `is_served` may ask its own server for frames."""
    contests = gather(sources, models)
    rankings = rank_all(contests)
    entries = sum(len(ranking.models) for ranking in rankings)
    pages = [_page_of(ranking, entries, readers) for ranking in rankings]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(_asset("assets/page.html")).render(
        title=", ".join(contest.title for contest in contests),
        overview=main_table(contests, rankings) if len(contests) > 1 or len(rankings) > 1 else None,
        colours=COLOURS,
        version=__version__,
        is_served=is_served,
        data=_fitted(pages, is_served),
        style=_asset("assets/page.css") + _asset("assets/viewer.css"),
        libraries=[(_asset(f"vendor/{name}.LICENSE"), _asset(f"vendor/{name}.min.js")) for name in ("d3", "plot")],
        script="\n".join(_asset(f"assets/{name}.js") for name in _SCRIPTS),
    )
    return page.encode(errors="backslashreplace")


def _page_of(ranking: Ranking, entries: int, readers: FrameReaders) -> RankingPage:
    models, frame_names = read_models(ranking, min(max(_PICTURES // entries, 1), _PICTURES_PER_MODEL))
    pictures = pictures_of(models, _PICTURE_BYTES * len(models) // entries, readers)
    return RankingPage(ranking, models, frame_names, pictures)


def _fitted(pages: Sequence[RankingPage], is_served: bool) -> str:
    """Return the data as compressed text. Until it fits, curves get coarser, and then the easiest videos go."""
    sizes = [(len(page.keys), len(page.models)) for page in pages]
    rows, most = sum(tracks * models for tracks, models in sizes), max(tracks for tracks, _ in sizes)
    points = min(max(_POINTS_IN_ALL // rows, _FEWEST_POINTS), _MOST_POINTS)
    detail = Detail(points, max(min(most, most * _TRACKS_IN_ALL // rows), 1))
    words = {"causes": CAUSES, "sizes": SIZES, "level": LEVEL, "colours": COLOURS, "isServed": is_served}
    while True:
        data = json.dumps(words | {"boards": [page_data(page, detail) for page in pages]}, separators=(",", ":"))
        packed = base64.b64encode(gzip.compress(data.encode(), 6, mtime=0)).decode()
        if len(packed) <= _DATA_BYTES or detail.tracks == 1:
            break
        shrink = min(_DATA_BYTES / len(packed), 0.9) ** 2
        if detail.points > _FEWEST_POINTS:
            detail = Detail(max(int(detail.points * shrink), _FEWEST_POINTS), detail.tracks)
        else:
            detail = Detail(detail.points, max(int(detail.tracks * shrink), 1))
    if detail.tracks < most:
        log.warning("to stay under 10 MB, the report lists the hardest videos only: up to %d tracks", detail.tracks)
    return packed


def _asset(path: str) -> str:
    return resources.files(__name__).joinpath(path).read_text("utf-8")
