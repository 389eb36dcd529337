"""`ray-eval report`: one HTML file with its data, scripts and pictures inside."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from ray_eval.report.comparison.contests import gather
from ray_eval.report.comparison.ranking import rank_all
from ray_eval.report.comparison.sources import Source, of_run
from ray_eval.report.frames.drawing import COLOURS
from ray_eval.report.page.board import Board, further_studies
from ray_eval.report.page.destination import destination, write_to
from ray_eval.report.page.model_frames import ModelFrames
from ray_eval.report.page.packing import compressed
from ray_eval.report.page.page_data import fitted
from ray_eval.report.page.pictures import Picture, pictures_of
from ray_eval.report.page.ranking_data import hardest
from ray_eval.report.page.wanted_frames import WantedFrames, most_wanted
from ray_eval.runs.run import Run
from ray_eval.version import __version__

PAGE_BYTES = 10_000_000
_FURTHER_CELLS = 500_000
# They are joined into one module, so a constant must come before the scripts that read it while they load.
_SCRIPTS = """unpack format dom address save table chart overview leaderboard progress duel losses subsets wording
timeline gallery tracks viewer main"""


@dataclass(frozen=True)
class Effort:
    """How much is done for a page, beyond each board's main ranking."""

    pictures: int
    work: float  # on further studies, in estimated seconds


THOROUGH, QUICK, SERVED = Effort(4000, 4), Effort(240, 0.5), Effort(0, 4)


def write_report(runs: Sequence[Run], out: str | None = None) -> str:
    """Write a quick report, for when nobody asked for one, and return its URI: by default in the first run's folder."""
    return write_page([of_run(run) for run in runs], out, effort=QUICK)


def write_page(
    sources: Sequence[Source], out: str | None = None, models: Collection[str] = (), effort: Effort = THOROUGH
) -> str:
    uri = destination(sources, out)
    write_to(uri, render_page(sources, models, effort), sources, out, models)
    return uri


def render_page(sources: Sequence[Source], models: Collection[str], effort: Effort) -> bytes:
    """Return the page. One made with the effort SERVED asks its own server for every picture."""
    contests, is_served = gather(sources, models), effort is SERVED
    boards = [Board(ranking) for ranking in rank_all(contests)]
    further = further_studies(boards, effort.work, _FURTHER_CELLS)
    data, detail = fitted(contests, boards, further, is_served)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(_asset("assets/page.html"))
    parts = {
        "title": ", ".join(contest.title for contest in contests),
        "colours": COLOURS,
        "version": __version__,
        "is_served": is_served,
        "data": data,
        "style": _asset("assets/page.css") + _asset("assets/viewer.css"),
        "libraries": [(_asset(f"vendor/{name}.LICENSE"), _asset(f"vendor/{name}.min.js")) for name in ("d3", "plot")],
        "script": "\n".join(_asset(f"assets/{name}.js") for name in _SCRIPTS.split()),
    }

    def page_with(pictures: Mapping[ModelFrames, list[Picture]]) -> bytes:
        by_board = json.dumps([[pictures.get(own, []) for own in board.models] for board in boards])
        return template.render(parts, pictures=compressed(by_board)).encode(errors="backslashreplace")

    def wanted_by(board: Board) -> WantedFrames:
        studies = [study for own, study in further[: detail.studies] if own is board]
        return WantedFrames(board, studies, set(hardest(board, detail.tracks)))

    wanted, needed = most_wanted([*map(wanted_by, boards)], effort.pictures)
    return page_with(pictures_of(wanted, needed, PAGE_BYTES - len(page_with({}))))


def _asset(path: str) -> str:
    return resources.files(__name__).joinpath(path).read_text("utf-8")
