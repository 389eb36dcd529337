"""The scores of LVOS, and the parts that it is put together from."""

from dataclasses import replace
from functools import partial

import numpy as np

from ray_eval.benchmarks import davis
from ray_eval.benchmarks.lvos import index, toolkits
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual, SubsetScores
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.frame_rows import Track
from ray_eval.protocol.match import ByName, FrameColumns, Matched, Measured
from ray_eval.protocol.metrics import ALL, J_AND_F, Balanced, Metrics
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.scored_frames import every_frame, on_own_frames, without_ends
from ray_eval.scores import j_and_f
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.scores.subsets import mean_of
from ray_eval.scores.tracks import Tracks


class WithUnreadFrames(ByName):
    """As by name, but a track ends with a row of zeros for each frame that the toolkit counts and does not read."""

    def matched(self, clip: Clip, measured: Measured, columns_of: FrameColumns) -> Matched:
        matched = super().matched(clip, measured, columns_of)
        if clip.details is None:
            return matched
        # A long clip is measured in parts, and only the last may add them.
        is_last = clip.frames[-1] == clip.details.follow
        unread = {str(label): index.frame_names(numbers) for label, numbers in clip.details.by_object if is_last}
        return Matched([_extended(track, unread.get(track.name, [])) for track in matched.tracks])


def _extended(track: Track, unread: list[str]) -> Track:
    return replace(track, frames=track.frames + unread, rows=np.pad(track.rows, ((0, len(unread)), (0, 0))))


def _scored_frames(clip: Clip, toolkit: toolkits.Toolkit) -> Clip:
    if clip.values == "binary":  # one object's own frames, given as arrays
        return every_frame(clip) if toolkit.scores_ends else without_ends(clip)
    return on_own_frames(clip, also=clip.details.follow if clip.details else None)


def _unread(frames: Columns) -> np.ndarray:
    """Return which frames are not read. Those have no size."""
    return frames["height"] == 0


def frame_scores(frames: Columns) -> Columns:
    return {name: np.where(_unread(frames), 0, score) for name, score in j_and_f.frame_scores(frames).items()}


def track_scores(frames: Columns, tracks: Tracks) -> Columns:
    j, f = tracks.mean(frames["J"]), tracks.mean(frames["F"])
    variability = np.sqrt(np.round(tracks.variance((frames["J"] + frames["F"]) / 2), 4))
    return {"J&F": (j + f) / 2, "J": j, "F": f, "V": variability} | j_and_f.diagnostics(frames, tracks)


def _official_files(tracks: Columns, scores: SubsetScores, split: str) -> dict[str, bytes]:
    overall = {"J&F-Mean": scores[ALL]["J&F"]}
    for name in "JFV":
        overall[f"{name}-Mean"] = scores[ALL][name]
        overall |= {f"{name}-{subset}-Mean": scores[subset][name] for subset in index.SUBSETS}
    return davis.result_files(split, overall, ["J-Mean", "F-Mean", "V-Mean"], rows_of(tracks, "sequence", *"JFV"))


def _benchmark(name: str, toolkit: toolkits.Toolkit, manual: Manual, footnote: str) -> Benchmark:
    return Benchmark(
        name,
        manual,
        Truth(partial(index.read, toolkit=toolkit), "valid", scored_frames=partial(_scored_frames, toolkit=toolkit)),
        davis.MEASURE,
        Metrics(
            frame_scores,
            track_scores,
            (*map(mean_of, ("J&F", "J", "F")), mean_of("V", lower_is_better=True), *j_and_f.DIAGNOSTICS),
            ("J&F", "J", "F", "V"),
            J_AND_F.curves,
            f"`all` is the mean of seen and unseen. Lower V is better. {footnote}",
            Balanced(halves=index.SUBSETS),
            unread=_unread,
        ),
        Layout(),
        WithUnreadFrames(ignores_other_ids=True),
        ArrayRules("[0-9]+", "the object's id, with binary masks of its own frames", one_of=index.SUBSETS),
        _official_files,
    )


_MANUAL = Manual(
    "LVOS v1 and v2: long videos, semi-supervised",
    "`<split>/Annotations/<video>/<frame>.png` with ids, and `<split>/<split>_meta.json`, which gives each object's "
    "range of frames. An `unseen_videos.txt` beside it replaces the toolkit's list of unseen videos. The "
    "result then says so, and its signature has `unseen:` with a checksum of their names.",
    "`<video>/<frame>.png` with the same ids. Ids that are no object are ignored.",
    "Each object is scored on every fifth frame of its own range, less the first and the last. A frame at or past the "
    "range's `end` scores 0, as in the official code, with a warning; its row has the size 0 x 0. `V`, the "
    "variability, is the standard deviation of a track's J&F over its frames. Each score of `all` is the mean of "
    "those of `seen` and `unseen`, which go by video.",
    "the LVOS toolkit (LingyiHongfd/lvos-evaluation, 25cb02d)",
    ours="The folder `val` stands for `valid`, and the meta file may be `meta.json`.",
    subsets={
        ALL: "the mean of seen and unseen",
        "seen": "videos whose objects' categories are in the training set",
        "unseen": "videos that are listed as having a category which is not in the training set",
    },
)
LVOS = _benchmark(
    "lvos", toolkits.CURRENT, _MANUAL, "These are the toolkit's rules since May 2024; see also lvos-2023."
)
LVOS_2023 = _benchmark(
    "lvos-2023",
    toolkits.OF_2023,
    Manual(
        "LVOS v1 as it was scored until May 2024",
        "As lvos.",
        "As lvos.",
        "As lvos, but each object's first and last frames count too, and the list of unseen videos is the older one. "
        "Use it beside numbers that were published before the toolkit changed.",
        "the LVOS toolkit (LingyiHongfd/lvos-evaluation, 9ff733c)",
        subsets=_MANUAL.subsets,
    ),
    "These are the toolkit's rules until May 2024; see also lvos.",
)
