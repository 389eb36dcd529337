"""The pairing task: one shard of the truth against the dumps of some models."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, field

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.problems import Problems
from ray_eval.runs.digests import key_of
from ray_eval.runs.settings import Settings
from ray_eval.stages.index.survey import VideoRange, clips_in, stamped_clips
from ray_eval.stages.pair.dumps import Dump, find_dump, nothing_matches
from ray_eval.stages.pair.outlines import ShardOutline
from ray_eval.stages.pair.pairing import PairedClip, Pairs, pair
from ray_eval.stages.pair.pieces import cut
from ray_eval.storage import Sighting

# Raise this whenever the same files would give other rows.
COUNTING_VERSION = 2


@dataclass(frozen=True)
class PairedShard:
    """What the driver learns of one model's files for one shard."""

    key: str  # names the shard's file by all that goes into it
    faults: Problems
    notes: Problems
    any_match: bool
    has_binary_masks: bool
    sightings: list[Sighting]


@dataclass(frozen=True)
class PairingOutcome:
    models: dict[str, PairedShard]
    piece_masks: list[int]
    errors: dict[str, InputError] = field(compare=False)  # of the other models


def pair_shard(
    videos: Sequence[VideoRange],
    dumps: Mapping[str, Dump],
    finished: Mapping[str, Collection[str]],
    settings: Settings,
    masks_per_piece: int,
) -> tuple[PairingOutcome, list[list[PairedClip]]]:
    """Return the outcome; and as parts the pieces to measure, for sound models whose keys are not `finished`."""
    clips, stamps = zip(*stamped_clips(videos), strict=True)
    models, errors, waiting = {}, {}, {}
    for name, dump in dumps.items():
        try:
            sightings, pairs = storage.with_sightings(pair, clips, dump, settings)
            _require_readable(pairs)
        except storage.CredentialsError:
            raise
        except InputError as error:
            errors[name] = error
            continue
        key = key_of(COUNTING_VERSION, astuple(settings), dump.tree.uri, b"".join([*stamps, *pairs.stamps]))
        is_binary = any(
            one.target.track is not None or one.streams[0].label for some in pairs.predictions for one in some
        )
        models[name] = PairedShard(key, pairs.faults, pairs.notes, pairs.any_match, is_binary, sightings)
        if not pairs.faults and key not in finished[name]:
            waiting[name] = pairs
    pieces = cut(clips, settings.protocol, masks_per_piece) if waiting else []
    paired = [
        PairedClip(clip, {name: pairs.predictions[index] for name, pairs in waiting.items()})
        for index, clip in enumerate(clips)
    ]
    parts = [[paired[index].take(frames) for index, frames in piece.ranges] for piece in pieces]
    return PairingOutcome(models, [piece.masks for piece in pieces], errors), parts


def _require_readable(pairs: Pairs) -> None:
    """A policy may allow listing a bucket and not reading it, which would show as a fault in every loose file."""
    streams = (stream for some in pairs.predictions for prediction in some for stream in prediction.streams)
    files = next((stream.files for stream in streams if stream.files), None)
    if files and files.remote and files.source.kind == "loose":
        [[content]] = storage.fetch([files.take(slice(0, 1))])
        if isinstance(content, storage.Refused):
            raise content


def explain_no_match(
    uri: str, shards: Sequence[ShardOutline], videos: Sequence[VideoRange], settings: Settings, work: str
) -> str:
    """Return the message for a dump in which no file is named like a true frame."""
    return nothing_matches(find_dump(uri, shards, settings, work), clips_in(videos), settings.protocol)
