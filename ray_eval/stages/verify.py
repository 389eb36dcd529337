"""Whether a truth whose files were touched, copied or listed in another order is still the one that was scored on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ray_eval.protocol.clips import TrackKey
from ray_eval.protocol.predictions.paired import PairedClip, Prediction
from ray_eval.runs.manifest import Stamps
from ray_eval.runs.settings import Settings
from ray_eval.runs.shard_files import track_rows
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.stages.index.survey import VideoRange, clips_in, layout_of
from ray_eval.stages.measure.task import measure
from ray_eval.stages.reduce.shard import join_pieces
from ray_eval.stages.reduce.stored import read_shards
from ray_eval.stages.reduce.tracks import reduce_frames


@dataclass(frozen=True)
class TruthSeen:
    """The pixels' digest misses the frames' sizes, and which objects count. The tracks tell that."""

    digest: int
    areas: dict[TrackKey, tuple[int, float]]  # the true pixels, and the mean size of a frame


def truth_now(videos: Sequence[VideoRange], settings: Settings) -> TruthSeen:
    """Return what a model that predicts nothing meets in these videos."""
    benchmark = settings.benchmark
    piece = [
        PairedClip(clip, {"": tuple(Prediction.absent(target, len(clip)) for target in clip.targets)})
        for clip in clips_in(videos)
    ]
    _, [counts] = measure(piece, [""], replace(settings, missing="zero"), "cpu")
    tracks, frames, remarks = join_pieces(counts.values(), benchmark)
    return TruthSeen(remarks.truth_digest, _areas(reduce_frames([(track_rows(tracks), frames)], benchmark)))


def met_same_truth(out: str, shards: Stamps, now: Sequence[TruthSeen], settings: Settings) -> bool | None:
    """Return whether the model with these shard files was scored on the truth as it is now; None if some are lost."""
    benchmark = settings.benchmark
    reduced, lost = read_shards(out, shards, benchmark)
    if lost:
        return None
    then, today = _areas(reduced.tracks), {key: area for seen in now for key, area in seen.areas.items()}
    skipped = {_key(video, track) for video, track, _ in reduced.remarks.skipped}
    if (
        then.keys() | skipped != today.keys()
        or reduced.remarks.truth_digest != sum(seen.digest for seen in now) % 2**64
    ):
        return False
    resized = {key for key, (area, size) in then.items() if area and size != today[key][1]}
    if resized and not benchmark.measure.other_size:
        return False
    return all(then[key][0] == today[key][0] for key in then.keys() - resized)


def format_1_layout(videos: Sequence[VideoRange]) -> str:
    """Return the digest of the videos, tracks and frames as format 1 has it, which follows their order."""
    return hashlib.sha256(b"\n".join(map(layout_of, clips_in(videos)))).hexdigest()[:16]


def _areas(tracks: Columns | None) -> dict[TrackKey, tuple[int, float]]:
    if tracks is None:
        return {}
    rows = rows_of(tracks, "video", "track", "truth_area", "pixels", "frames")
    return {_key(video, track): (area, pixels / frames) for video, track, area, pixels, frames in rows}


def _key(video: str, track: str) -> TrackKey:
    """Return the track less any variant: models may differ in those."""
    return video, track.rpartition("/")[2]
