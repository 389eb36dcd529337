"""`ray-eval report`: one HTML file with its data, scripts and pictures inside."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from ray_eval.report.comparison.contests import gather
from ray_eval.report.comparison.ranking import rank_all
from ray_eval.report.comparison.sources import Source, of_run
from ray_eval.report.frames.drawing import COLOURS
from ray_eval.report.frames.reader import FrameReaders
from ray_eval.report.page.board import Board, Study, further_studies
from ray_eval.report.page.destination import destination, write_to
from ray_eval.report.page.model_frames import ModelFrames
from ray_eval.report.page.packing import compressed
from ray_eval.report.page.page_data import fitted
from ray_eval.report.page.pictures import Picture, pictures_of
from ray_eval.report.page.ranking_data import Detail, hardest
from ray_eval.report.page.wanted_frames import WantedFrame, in_turn, wanted_frames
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


THOROUGH, QUICK, SERVED = Effort(2000, 4), Effort(120, 0.5), Effort(0, 4)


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

    def page_with(pictures: str) -> bytes:
        return template.render(parts, pictures=pictures).encode(errors="backslashreplace")

    room = PAGE_BYTES - len(page_with(_packed_pictures(boards, [], 0)))
    return page_with(_packed_pictures(boards, _most_wanted(boards, further, detail, effort.pictures), room))


def _most_wanted(
    boards: Sequence[Board], further: Sequence[tuple[Board, Study]], detail: Detail, most: int
) -> list[WantedFrame]:
    def of(board: Board) -> Iterator[WantedFrame]:
        studies = [study for own, study in further[: detail.studies] if own is board]
        return wanted_frames(board, studies, set(hardest(board, detail.tracks)))

    wanted, candidates = dict[WantedFrame, None](), in_turn(map(of, boards))
    while len(wanted) < most and (one := next(candidates, None)):
        wanted[one] = None
    return list(wanted)


def _packed_pictures(boards: Sequence[Board], wanted: Sequence[WantedFrame], room: int) -> str:
    """Return them by board and model."""
    by_model: dict[ModelFrames, list[Picture]] = {own: [] for board in boards for own in board.models}
    with FrameReaders() as readers:
        for one, picture in pictures_of(wanted, room, readers).items():
            by_model[one.model].append(picture)
    return compressed(json.dumps([[by_model[own] for own in board.models] for board in boards], separators=(",", ":")))


def _asset(path: str) -> str:
    return resources.files(__name__).joinpath(path).read_text("utf-8")
