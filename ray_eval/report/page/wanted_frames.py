"""Which frames the page's tables point to, in the order in which a reader will come to them."""

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ray_eval.protocol.clips import TrackKey
from ray_eval.report.comparison.losses import Breakdown
from ray_eval.report.page.board import Board, Study
from ray_eval.report.page.model_frames import ModelFrames
from ray_eval.scores.sizes import size_classes

_IN_GALLERY, _LOSING_BARS, _GAINING_BARS = 8, 20, 8  # as in gallery.js and duel.js
_MOST_FRAMES_READ = 50_000  # a video's first picture needs all its truth, to tell which objects it has
_CANDIDATES_PER_PICTURE = 50  # most come again and again, or are of videos that are not read

_T = TypeVar("_T")
_Lead = tuple[str, TrackKey]  # a subset, and a track that a click brings to the top of its table


@dataclass(frozen=True)
class WantedFrame:
    model: ModelFrames
    key: TrackKey  # the track as all models know it
    name: str  # that of an earlier take, or else the track's
    frame: str
    track_length: int


def in_turn(each: Iterable[Iterable[_T]]) -> Iterator[_T]:
    """Yield the first of each, then the second of each, and so on."""
    return (one for some in itertools.zip_longest(*each) for one in some if one is not None)


class WantedFrames:
    """Those of one board, among the tracks that the page has room for. A frame may come several times."""

    def __init__(self, board: Board, further: Sequence[Study], kept: Collection[TrackKey]) -> None:
        self._board, self._further, self._kept = board, further, kept
        self._earlier = functools.cache(lambda own, subset: own.earlier_takes(subset))
        self._worst_first = functools.cache(lambda at: list(dict.fromkeys(_worst_first(board.main, at) + board.keys)))

    def needed(self) -> Iterator[WantedFrame]:
        """Yield the worst frame of each model's tracks, and the same frame of its default rival."""
        return in_turn(self._needed_for(at) for at in range(len(self._board.models)))

    def of_other_rivals(self) -> Iterator[WantedFrame]:
        """Yield the same frames for whichever model the reader may set it against."""
        models, whole = self._board.models, self._board.ranking.subset

        def beside(at: int) -> Iterator[WantedFrame]:
            return (one for key in self._worst_first(at) for one in self._worst(models[at], models, whole, key))

        return in_turn(map(beside, range(len(models))))

    def _needed_for(self, at: int) -> Iterator[WantedFrame]:
        board, worst_first = self._board, self._worst_first(at)
        rival_at = 0 if at else min(1, len(board.models) - 1)
        own, rival = board.models[at], board.models[rival_at]
        for lead in _leads(board, self._further, worst_first, at, rival_at):
            yield from self._worst(own, [own, rival], *lead)
        others = [(board.ranking.subset, key) for key in worst_first]
        others += [(name, key) for name in board.subsets for key in worst_first if key in self._earlier(own, name)]
        for shown in (own, rival):
            yield from (wanted for lead in others for wanted in self._worst(own, [shown], *lead))

    def _worst(
        self, own: ModelFrames, shown: Sequence[ModelFrames], subset: str, key: TrackKey
    ) -> Iterator[WantedFrame]:
        """Yield one model's worst frame of a track, for each of the shown models that was scored on it."""

        def take_of(model: ModelFrames) -> int | None:
            return self._earlier(model, subset).get(key, model.final.get(key))

        if key not in self._kept or (own_take := take_of(own)) is None:
            return
        from_end = own.lengths[own_take] - own.worst[own_take]  # models may start a track late, but end it together
        frames = self._board.frame_names[key]
        for model in shown:
            if (take := take_of(model)) is not None and from_end <= model.lengths[take]:
                name = key[1] if take == model.final.get(key) else model.names[take]
                yield WantedFrame(model, key, name, frames[-from_end], len(frames))


def most_wanted(each: Sequence[WantedFrames], most: int) -> tuple[list[WantedFrame], int]:
    """Return the first frames of all boards, each once; and how many of those are needed. Other rivals' follow."""
    wanted, videos, frames_read = dict[WantedFrame, None](), set[tuple[str, str]](), 0

    def add(candidates: Iterator[WantedFrame]) -> int:
        nonlocal frames_read
        for one in itertools.islice(candidates, _CANDIDATES_PER_PICTURE * most):
            if len(wanted) == most:
                break
            if (video := (one.model.entry.run.uri, one.key[0])) not in videos and frames_read < _MOST_FRAMES_READ:
                videos.add(video)
                frames_read += one.track_length
            if video in videos:
                wanted[one] = None
        return len(wanted)

    needed = add(in_turn(one.needed() for one in each))
    add(in_turn(one.of_other_rivals() for one in each))
    return list(wanted), needed


def _leads(board: Board, further: Sequence[Study], worst_first: list[TrackKey], at: int, rival: int) -> Iterator[_Lead]:
    """Yield the gallery's tracks, and then the first behind each number and bar of the model."""
    whole, own, tracks = board.ranking.subset, board.models[at], board.main.losses[at].tracks
    firsts = {key[0]: key for key in reversed(worst_first)}
    yield from ((whole, key) for key in [key for key in worst_first if firsts[key[0]] == key][:_IN_GALLERY])

    def first_of(members: Collection[TrackKey]) -> list[TrackKey]:
        return list(itertools.islice((key for key in worst_first if key in members), 1))

    keys, classes = list(tracks.places), size_classes(own.track_means.sizes)
    groups = [{key for key, take in own.final.items() if classes[take] == size} for size in np.unique(classes)]
    groups += [set(group.tracks) for some in board.wording[at].by_kind.values() for group in some]
    yield from in_turn(
        [
            ((whole, key) for key in _moved_most(board.main, at, rival)),
            ((whole, keys[np.nan_to_num(lost).argmax()]) for lost in tracks.causes.values() if np.nansum(lost)),
            ((whole, key) for members in groups for key in first_of(members)),
            ((study.ranking.subset, _worst_first(study, at)[0]) for study in further),
            ((name, key) for name, members in board.members.items() for key in first_of(members)),
        ]
    )


def _merits(study: Study, breakdown: Breakdown) -> np.ndarray:
    return -breakdown.values if study.ranking.score.lower_is_better else breakdown.values


def _worst_first(study: Study, at: int) -> list[TrackKey]:
    keys = list(study.losses[at].tracks.places)
    return [keys[row] for row in np.argsort(_merits(study, study.losses[at].tracks), kind="stable")]


def _moved_most(study: Study, at: int, rival: int) -> list[TrackKey]:
    """Return, for each bar of the head to head, the track in its video that did worst against the rival."""

    def by_gain(own: Breakdown, base: Breakdown) -> list[Any]:
        ours, theirs = _merits(study, own), _merits(study, base)
        gains = {key: ours[row] - theirs[base.places[key]] for key, row in own.places.items() if key in base.places}
        return sorted((key for key, gain in gains.items() if not np.isnan(gain)), key=gains.__getitem__)

    own, base = study.losses[at], study.losses[rival]
    videos, firsts = by_gain(own.videos, base.videos), {key[0]: key for key in by_gain(own.tracks, base.tracks)[::-1]}
    bars = in_turn([videos[:_LOSING_BARS], videos[::-1][:_GAINING_BARS]])
    return [firsts[video] for video in bars if video in firsts]
