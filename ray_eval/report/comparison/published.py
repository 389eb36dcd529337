"""`--published FILE.csv`: other papers' numbers, to stand beside ours in the main table."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.report.comparison.ranking import Ranking
from ray_eval.scores.subsets import Score
from ray_eval.storage import text

log = logging.getLogger("ray_eval")

_MODEL, _SOURCE = "model", "source"
_NO_NUMBER = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na", "nan", "#n/a", "null"}
_NUMBER = re.compile(r"(?P<digits>[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?)\s*(?P<percent>%)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class PublishedModel:
    name: str
    source: str  # the user's words for where the numbers are from; may be empty
    values: dict[Ranking, float]  # as ours are held: fractions, for scores that are shown as percent

    @property
    def label(self) -> str:
        return f"{self.name} (published)"


def read_published(uris: Sequence[str], rankings: Sequence[Ranking]) -> list[PublishedModel]:
    """Return the files' rows in their order, each with its numbers for the rankings that are shown."""
    models: dict[str, PublishedModel] = {}
    for uri in dict.fromkeys(map(storage.absolute, uris)):
        data, before = storage.read(uri), len(models)
        headings = text.csv_headings(data, uri, [_MODEL])
        columns = _columns([one for one in headings if one not in (_MODEL, _SOURCE, "")], rankings, uri)
        for place, row in text.csv_rows(data, uri, [_MODEL], [*filter(None, headings)]):
            name = row[_MODEL]
            if name in models:
                raise InputError(f"{place}: {name} has a row already. Join the two, or give them different names.")
            values = {
                ranking: _value(row[heading], ranking.score, f"{place}, column {heading}")
                for ranking, heading in columns.items()
                if row[heading].lower() not in _NO_NUMBER
            }
            models[name] = PublishedModel(name, row.get(_SOURCE, ""), values)
        if len(models) == before:
            raise InputError(f"{uri} has no row below its header. Add one for each published model.")
    return list(models.values())


def _columns(headings: Sequence[str], rankings: Sequence[Ranking], uri: str) -> Mapping[Ranking, str]:
    """Return the heading of each ranking that the file has numbers for."""
    columns: dict[Ranking, str] = {}
    for heading in dict.fromkeys(headings):
        matches = [one for one in rankings if _plain(heading) == _plain(_title(one))]
        matches = matches or [one for one in rankings if _plain(heading) in map(_plain, _short_titles(one))]
        if len(matches) > 1:
            raise InputError(f"{uri}: the column {heading} could mean {_titles(matches)}. Head it with one of those.")
        if matches and columns.setdefault(matches[0], heading) != heading:
            raise InputError(f"{uri}: the columns {columns[matches[0]]} and {heading} mean the same. Remove one.")
    if not columns:
        raise InputError(f"{uri} has no column of this table. Beside `model`, head its columns as {_titles(rankings)}.")
    if unused := [heading for heading in headings if heading not in columns.values()]:
        log.warning("%s: left out %s, as the table has only %s", uri, ", ".join(unused), _titles(rankings))
    return columns


def _title(ranking: Ranking) -> str:
    return f"{ranking.title} {ranking.score.name}"


def _titles(rankings: Sequence[Ranking]) -> str:
    return ", ".join(repr(_title(ranking)) for ranking in rankings)


def _short_titles(ranking: Ranking) -> list[str]:
    """Return the other headings that will do where they fit no other column. A subset must always be named."""
    score = ranking.score.name if ranking.subset == "all" else f"{ranking.subset} {ranking.score.name}"
    return [score, f"{ranking.baseline.entry.run.benchmark} {score}"]


def _plain(heading: str) -> str:
    return " ".join(heading.lower().split())


def _value(cell: str, score: Score, place: str) -> float:
    match = _NUMBER.fullmatch(cell.replace("\N{MINUS SIGN}", "-"))
    if not match:
        raise InputError(f"{place}: {cell!r} is not a number. Write one such as 86.2, or leave the cell empty.")
    if _THOUSANDS_OR_DECIMALS.fullmatch(match["digits"]) and score.decimals is not None:
        raise InputError(f"{place}: the comma in {cell} could mean two things. Write decimals with a point.")
    number = Decimal(match["digits"].replace(",", "."))
    if score.decimals is not None:
        if match["percent"]:
            raise InputError(f"{place}: {score.name} is not shown as percent. Write it as the table does.")
        return float(number)
    if not match["percent"] and 0 < abs(number) <= 1:
        raise InputError(f"{place}: {cell} could be a fraction. Write percent: {number * 100:f}, or else {cell}%.")
    if not match["percent"] and abs(number) > 100:
        raise InputError(f"{place}: {cell} is over 100 percent. Mend it, or write {cell}% if that is meant.")
    return float(number / 100)
