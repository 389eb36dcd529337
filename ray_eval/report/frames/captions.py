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


def caption(track: StoredTrack, position: int, asked_for: str) -> str:
    """Return those words. Where a subject was asked for, they start with the name of the model's last word on it."""
    words = scores_in_words(track, position)
    return words if track.name == asked_for else f"{track.name} · {words}"
