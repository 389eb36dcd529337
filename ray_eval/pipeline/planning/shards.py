"""Cutting the truth into shards. Models and workers play no part, so a later run finds the same ones."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from ray_eval.benchmarks import Benchmark
from ray_eval.benchmarks.clips import Clip
from ray_eval.pipeline.request import Settings

# Raise this whenever the same files would give other rows.
COUNTING_VERSION = 1
FEWEST_MASKS, MOST_MASKS, SHARDS_WANTED = 256, 4096, 64


@dataclass(frozen=True)
class Part:
    """A range of one clip's frames."""

    clip: int
    start: int
    stop: int

    @property
    def frames(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True)
class Shard:
    parts: tuple[Part, ...]
    masks: int  # predicted ones, per model


def cut(clips: Sequence[Clip], protocol: Benchmark) -> list[Shard]:
    total = sum(len(clip) * len(clip.targets) for clip in clips)
    limit = min(max(total // SHARDS_WANTED, FEWEST_MASKS), MOST_MASKS)
    shards, parts, masks = [], list[Part](), 0
    for index, clip in enumerate(clips):
        frames = len(clip)
        needed_whole = protocol.assigned_by or protocol.starts_late or clip.objects is None
        step = frames if needed_whole else math.ceil(frames / math.ceil(frames * len(clip.targets) / limit))
        for start in range(0, frames, step):
            stop = min(start + step, frames)
            size = (stop - start) * len(clip.targets)
            if parts and masks + size / 2 > limit:
                shards.append(Shard(tuple(parts), masks))
                parts, masks = [], 0
            parts.append(Part(index, start, stop))
            masks += size
    return [*shards, Shard(tuple(parts), masks)]


def shard_key(shard: Shard, settings: Settings, dump: str, *stamps: Sequence[bytes]) -> str:
    """Names a shard's file by all that goes into it. `stamps` are the truth's and the prediction's, per clip."""
    digest = hashlib.blake2b(ascii((COUNTING_VERSION, astuple(settings), dump)).encode(), digest_size=12)
    for part in shard.parts:
        digest.update(b"%d %d" % (part.start, part.stop) + b"".join(side[part.clip] for side in stamps))
    return digest.hexdigest()
