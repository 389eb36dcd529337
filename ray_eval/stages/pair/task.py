"""The pairing task: one shard of the truth against the dumps of some models."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.problems import Problems, samples
from ray_eval.protocol.predictions.layout import Dump
from ray_eval.protocol.predictions.paired import PairedClip, Pairs
from ray_eval.runs.digests import key_of
from ray_eval.runs.settings import Settings
from ray_eval.stages.index.survey import VideoRange, stamped_clips
from ray_eval.stages.pair.pieces import cut
from ray_eval.storage import Files, Sighting

# Raise this whenever the same files would give other rows.
COUNTING_VERSION = 2


@dataclass(frozen=True)
class PairedShard:
    """What the driver learns of one model's files for one shard."""

    key: str  # names the shard's file by all that goes into it
    faults: Problems
    warnings: Problems
    any_match: bool
    has_binary_masks: bool
    sightings: list[Sighting]


@dataclass(frozen=True)
class PairingOutcome:
    models: dict[str, PairedShard]
    piece_masks: list[int]
    piece_videos: list[str]  # in words
    errors: dict[str, InputError] = field(compare=False)  # of the other models


def pair_shard(
    videos: Sequence[VideoRange],
    dumps: Mapping[str, Dump],
    finished: Mapping[str, Collection[str]],
    settings: Settings,
    masks_per_piece: int,
) -> tuple[PairingOutcome, list[list[PairedClip]]]:
    """Return the outcome; and as parts the pieces to measure, for faultless models whose keys are not `finished`."""
    clips, stamps = zip(*stamped_clips(videos), strict=True)
    match, models, errors, waiting = settings.benchmark.match, {}, {}, {}
    for name, dump in dumps.items():
        try:
            sightings, pairs = storage.with_sightings(dump.pair, clips, match, settings.missing)
            _require_readable(pairs)
        except storage.CredentialsError:
            raise
        except InputError as error:
            errors[name] = error
            continue
        key = key_of(COUNTING_VERSION, settings.to_json(), dump.tree.uri, b"".join([*stamps, pairs.digest()]))
        is_binary = any(one.is_binary for some in pairs.predictions for one in some)
        models[name] = PairedShard(key, pairs.faults, pairs.warnings, pairs.any_match, is_binary, sightings)
        if not pairs.faults and key not in finished[name]:
            waiting[name] = pairs
    pieces = cut(clips, match, masks_per_piece) if waiting else []
    paired = [
        PairedClip(clip, {name: pairs.predictions[index] for name, pairs in waiting.items()})
        for index, clip in enumerate(clips)
    ]
    parts = [[paired[index].take(frames) for index, frames in piece.ranges] for piece in pieces]
    names = [samples(list(dict.fromkeys(clips[index].video for index, _ in piece.ranges))) for piece in pieces]
    return PairingOutcome(models, [piece.masks for piece in pieces], names, errors), parts


def _require_readable(pairs: Pairs) -> None:
    """A policy may allow listing a bucket and not reading it, which would show as a fault in every loose file."""
    sources = (layer.source for some in pairs.predictions for prediction in some for layer in prediction.layers)
    files = next((source for source in sources if isinstance(source, Files)), None)
    if files and files.remote and files.source.kind == "loose":
        [[content]] = storage.fetch([files.take(slice(0, 1))])
        if isinstance(content, storage.Refused):
            raise content
