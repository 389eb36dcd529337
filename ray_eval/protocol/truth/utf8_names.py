"""The truth's names go into Parquet and CSV files, which hold nothing but UTF-8."""

from ray_eval.protocol.clips import Clip
from ray_eval.protocol.truth.catalogue import TruthError


def with_utf8_names(clip: Clip) -> Clip:
    """Return the clip, or raise TruthError if the name of its video, a frame or a track is in another encoding."""
    try:
        "/".join([clip.video, clip.joined_frames, *(target.track or "" for target in clip.targets)]).encode()
    except UnicodeEncodeError as error:
        name = error.object.split("/")[error.object.count("/", 0, error.start)]
        advice = "Rename them, for example with convmv."
        raise TruthError("names in the truth that are not UTF-8", advice, clip.video, detail=ascii(name)) from None
    return clip
