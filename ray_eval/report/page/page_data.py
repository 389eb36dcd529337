"""All the page's data but its pictures, with as much detail as there is room for."""

import json
import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ray_eval.report.comparison import latex
from ray_eval.report.comparison.columns import columns_of
from ray_eval.report.comparison.contests import Contest
from ray_eval.report.comparison.main_table import main_table
from ray_eval.report.comparison.short_names import short_names
from ray_eval.report.frames.drawing import COLOURS
from ray_eval.report.page.board import Board, Study
from ray_eval.report.page.packing import compressed
from ray_eval.report.page.ranking_data import BoardData, Detail, Json
from ray_eval.scores.causes import CAUSES
from ray_eval.scores.differences import LEVEL
from ray_eval.scores.sizes import SIZES

log = logging.getLogger("ray_eval")

DATA_BYTES = 7_500_000  # the libraries take half a megabyte, and the pictures get the rest
_MOST_POINTS, _FEWEST_POINTS, _POINTS_IN_ALL = 600, 16, 1_600_000
_ROWS_IN_ALL, _MOST_EXACT_ROWS = 400_000, 10_000  # a row is one model's track


def fitted(
    contests: Sequence[Contest], boards: Sequence[Board], further: Sequence[tuple[Board, Study]], is_served: bool
) -> tuple[str, Detail]:
    """Return the data as compressed text, and the detail that it has."""
    rows, most = sum(len(one.keys) * len(one.models) for one in boards), max(len(one.keys) for one in boards)
    points = min(max(_POINTS_IN_ALL // rows, _FEWEST_POINTS), _MOST_POINTS)
    detail = Detail(points, max(min(most, most * _ROWS_IN_ALL // rows), 1), len(further), rows <= _MOST_EXACT_ROWS)
    shared = {"causes": CAUSES, "sizes": SIZES, "level": LEVEL, "colours": COLOURS, "isServed": is_served}
    shared["overview"] = _overview(contests, boards)
    while True:
        kept = further[: detail.studies]
        each = [BoardData(board, [study for own, study in kept if own is board], detail).as_json() for board in boards]
        packed = compressed(_with_latex(shared | {"boards": each}))
        if len(packed) <= DATA_BYTES or (coarser := _coarser(detail, DATA_BYTES / len(packed))) == detail:
            break
        detail = coarser
    if detail.tracks < most:
        log.warning("to stay under 10 MB, the report lists the hardest videos only: up to %d tracks", detail.tracks)
    return packed, detail


def _coarser(detail: Detail, share_that_fits: float) -> Detail:
    """Curves give way first, then the further studies, and last the easiest videos."""
    shrink = min(share_that_fits, 0.9) ** 2
    if detail.points > _FEWEST_POINTS:
        return replace(detail, points=max(int(detail.points * shrink), _FEWEST_POINTS))
    if detail.studies:
        return replace(detail, studies=int(detail.studies * shrink**2))
    return replace(detail, tracks=max(int(detail.tracks * shrink), 1))


def _overview(contests: Sequence[Contest], boards: Sequence[Board]) -> Json | None:
    """Return the main table, where there are several boards or a run without any scores."""
    rankings = [board.ranking for board in boards]
    if len(contests) == len(rankings) == 1:
        return None
    table = main_table(contests, rankings)
    return {
        **{name: getattr(table, name) for name in ("title", "header", "rows", "notes", "caveats")},
        "labels": list(short_names(row[0] for row in table.rows).values()),
        "best": sorted(table.best),
        "boards": [one.ranking and rankings.index(one.ranking) for one in columns_of(contests, rankings)],
    }


def _with_latex(data: Json) -> str:
    """Return the data as JSON, with the LaTeX for each of its characters that is not its own."""
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    characters = {*unicodedata.normalize("NFC", text), *map(chr, range(128)), "\N{HORIZONTAL ELLIPSIS}"}
    commands = {one: command for one in sorted(characters) if (command := latex.literal(one)) != one}
    return f'{text[:-1]},"latex":{json.dumps(commands)}}}'
