"""What a run's tables say about one track: its frames, with the counts and scores of each."""

import difflib
import functools
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ray_eval.errors import InputError
from ray_eval.problems import samples
from ray_eval.protocol.clips import TrackKey
from ray_eval.runs import arrow
from ray_eval.runs.manifest import Manifest
from ray_eval.runs.run import Run, benchmark_of, intact_shards, shard_uris
from ray_eval.scores import causes
from ray_eval.scores.frames import Columns, select
from ray_eval.scores.subsets import Score
from ray_eval.scores.tracks import Tracks

if TYPE_CHECKING:
    import pyarrow as pa

_SHARDS_KEPT, _TRACKS_KEPT = 8, 64


class NotInRun(InputError):
    """The run has no such model, video, track or frame."""


@dataclass(frozen=True, eq=False)
class StoredTrack:
    model: str
    video: str
    name: str  # as in tracks.parquet
    text: str  # its expression or phrase; empty where it has none
    frames: list[str]
    columns: Columns  # by frame
    curves: tuple[Score, ...]  # the frames' scores that are defined for it
    is_unread: np.ndarray  # which frames the benchmark counts as the worst without reading them

    def position_of(self, frame: str) -> int:
        """Return where a frame is among the track's. A number may come without its zeros."""
        if frame in self.frames:
            return self.frames.index(frame)
        alike = [at for at, name in enumerate(self.frames) if name.lstrip("0") == frame.lstrip("0")]
        if frame and len(alike) == 1:
            return alike[0]
        raise NotInRun(
            f"{self.model} was not scored on a frame {frame!r} of {self.video}/{self.name}. "
            f"Choose one of the {len(self.frames)} that count, from {self.frames[0]} to {self.frames[-1]}."
        )

    def scores_at(self, position: int) -> dict[Score, float | None]:
        values = {score: float(self.columns[score.name][position]) for score in self.curves}
        return {score: None if np.isnan(value) else value for score, value in values.items()}

    def worst_position(self) -> int:
        whole = Tracks(np.zeros(1, np.intp), len(self.frames))
        return worst_positions(self.columns, self.curves[0], self.is_unread, whole).item()

    def cause_at(self, position: int) -> str | None:
        """Return the cause that costs the frame most; None if it loses nothing."""
        if self.curves[0].lower_is_better:
            return None
        row = {name: column[position : position + 1] for name, column in self.columns.items()}
        lost = causes.frame_causes(row, row[self.curves[0].name])
        cause = max(lost, key=lambda name: lost[name][0])
        return cause if lost[cause][0] > 0 else None


def worst_positions(columns: Columns, score: Score, is_unread: np.ndarray, tracks: Tracks) -> np.ndarray:
    """Return each track's frame with the worst score that was read; of several, that with the most wrong pixels."""
    wrong_pixels = columns["truth_area"] + columns["pred_area"] - 2 * columns["intersection"]
    badness = np.nan_to_num(columns[score.name] if score.lower_is_better else 1 - columns[score.name])
    is_worst = np.ones(len(badness), bool)
    for measure in (~is_unread, badness, wrong_pixels, np.arange(len(badness))):
        left = np.where(is_worst, measure, -np.inf)
        is_worst = left == np.repeat(np.maximum.reduceat(left, tracks.starts), tracks.lengths)
    return np.flatnonzero(is_worst) - tracks.starts


class StoredTracks:
    """Looks tracks up by name, reading only the shard that holds each."""

    def __init__(self, run: Run, manifest: Manifest) -> None:
        self._run, self._manifest, self._metrics = run, manifest, benchmark_of(run).metrics
        self._videos_in: dict[int, set[str]] = {}  # by shard. Those are cut from the truth alone, so models share this
        self._columns = functools.cache(lambda: arrow.columns(run.tracks))
        self._names = functools.cache(self._read_names)
        self._uris = functools.cache(self._list_shards)
        self._shard = functools.lru_cache(_SHARDS_KEPT)(self._read_shard)
        self._track = functools.lru_cache(_TRACKS_KEPT)(self._read_track)

    @property
    def videos(self) -> list[str]:
        return list(dict.fromkeys(self._columns()["video"]))

    def find(self, model: str, video: str, name: str | None) -> StoredTrack:
        """Return a track by its name or its subject; without either, the video's only one. Raises NotInRun."""
        if model not in self._run.scores:
            raise NotInRun(self._no_scores(model))
        videos = self._names(model)
        if video not in videos:
            raise NotInRun(f"{model} has no scored video {video!r} in {self._run.uri}.{_offer(video, videos)}")
        rows = videos[video]
        if name is None and len({*rows.values()}) == 1:
            name = next(iter(rows))
        if name not in rows:
            wish = "has several tracks, so --track is needed" if name is None else f"has no track {name!r}"
            raise NotInRun(f"{video} {wish}. Choose from:\n{self._listed(rows.values())}")
        return self._track(model, rows[name])

    def counterpart(self, track: StoredTrack, model: str) -> StoredTrack:
        """Return another model's track of the same name, or else its last word on the same subject."""
        is_named_alike = model in self._run.scores and track.name in self._names(model).get(track.video, ())
        name = track.name if is_named_alike else self._metrics.subsets.subject_of(track.name)
        return self.find(model, track.video, name)

    def prepare(self, model: str) -> None:
        """Learn which shard holds each video, and where this model's shards lie."""
        self._names(model)
        for shard in range(len(self._uris(model))):
            if shard not in self._videos_in:
                self._shard(model, shard)

    def _no_scores(self, model: str) -> str:
        run = self._run
        if model in run.failed or model in run.pending:
            state = "failed" if model in run.failed else "is pending"
            return f"{model} {state} in {run.uri}, so it has no frames to show. Choose from: {', '.join(run.scores)}."
        return f"there is no model {model!r} in {run.uri}.{_offer(model, run.scores)}"

    def _listed(self, rows: Iterable[int], most: int = 30) -> str:
        lines = [f"  {self._columns()['track'][row]}  {self._text(row)}".rstrip() for row in dict.fromkeys(rows)]
        return "\n".join(lines if len(lines) <= most else [*lines[:most], f"  and {len(lines) - most} more"])

    def _text(self, row: int) -> str:
        return (self._columns()["text"][row] or "") if "text" in self._columns() else ""

    def _read_names(self, model: str) -> dict[str, dict[str, int]]:
        """Return the model's rows of tracks.parquet by video, and then by each name that a track goes by."""
        is_own, rules = self._columns()["model"] == model, self._metrics.subsets
        own, names = select(self._columns(), is_own), dict[str, dict[str, int]]()
        rows = np.flatnonzero(is_own).tolist()
        for row, video, track, is_final in zip(rows, own["video"], own["track"], rules.final_rows(own), strict=True):
            names.setdefault(video, {})[track] = row
            if is_final:
                names[video].setdefault(rules.subject_of(track), row)
        return names

    def _list_shards(self, model: str) -> list[str]:
        return shard_uris(self._run, model, self._manifest.models[model].shards)

    def _read_shard(self, model: str, shard: int) -> tuple["pa.Table", dict[TrackKey, slice]]:
        """Return a shard's table, and the rows of each track in it."""
        [(_, data)] = intact_shards([self._uris(model)[shard]], model)
        table, metadata = arrow.read_intact(data, without=("model", "video", "track"))
        places, start = {}, 0
        for video, track, length in json.loads(metadata)["tracks"]:
            places[video, track] = slice(start, start + length)
            start += length
        self._videos_in[shard] = {video for video, _ in places}
        return table, places

    def _read_track(self, model: str, row: int) -> StoredTrack:
        video, name = self._columns()["video"][row], self._columns()["track"][row]
        own, metrics = self._frame_rows(model, (video, name), self._columns()["frames"][row]), self._metrics
        frames, views = own["frame"].to_pylist(), arrow.columns(own.drop_columns(["frame"]))
        columns = {name: view.copy() for name, view in views.items()}  # a view would keep its whole shard in memory
        curves = tuple(curve for curve in metrics.curves if not np.isnan(columns[curve.name]).all())
        unread = metrics.unread(columns) if metrics.unread else np.zeros(len(frames), bool)
        return StoredTrack(model, video, name, self._text(row), frames, columns, curves or metrics.curves[:1], unread)

    def _frame_rows(self, model: str, key: TrackKey, count: int) -> "pa.Table":
        """A shard holds whole videos, but the first format could cut a track between shards."""
        import pyarrow as pa

        parts = {}
        for shard in sorted(
            range(len(self._uris(model))), key=lambda shard: key[0] not in self._videos_in.get(shard, ())
        ):
            table, places = self._shard(model, shard)
            if key in places:
                parts[shard] = table[places[key]]
                if sum(map(len, parts.values())) == count:
                    return pa.concat_tables(parts[shard] for shard in sorted(parts))
        raise InputError(f"{self._run.uri} changed while it was read. Wait until its scoring has finished.")


def _offer(wanted: str, known: Collection[str]) -> str:
    """Return the sentences that follow an unknown name."""
    nearest = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(wanted, known, 1))
    return f"{nearest} There are: {', '.join(known) if len(known) <= 20 else samples(list(known))}"
