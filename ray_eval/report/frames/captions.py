"""The words that go with a picture."""

from ray_eval.report.frames.stored import StoredTrack
from ray_eval.report.score_table import number


def scores_in_words(track: StoredTrack, position: int) -> str:
    """Return a frame's stored scores and what cost it most, such as `J 71.2 · F 80.4 · too little`."""
    scores = [f"{score.name} {number(score, value)}" for score, value in track.scores_at(position).items()]
    cause = "no_file" if track.columns["missing"][position] else track.cause_at(position)
    if track.is_unread[position]:
        cause = "the benchmark counts this frame without reading it"
    return " · ".join([*scores, cause.replace("_", " ")] if cause else scores)
