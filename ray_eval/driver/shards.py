"""How the work is cut: into shards, which are stored, and into groups and pieces, which are not."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from ray_eval.execution import Ref
from ray_eval.execution.engine import LEAST_CLUSTER_WIDTH
from ray_eval.protocol.predictions.outlines import ShardOutline, VideoOutline
from ray_eval.stages.index.survey import VideoClips

Item = TypeVar("Item")

# All sizes are in predicted masks.
SHARDS_WANTED, SMALLEST_SHARD, LARGEST_SHARD = 4, 1024, 16_384
SMALLEST_PIECE, LARGEST_PIECE = 160, 4096
MOST_MODELS_TOGETHER, MOST_MASKS_TOGETHER = 16, 98_304


@dataclass(frozen=True)
class Shard:
    """Whole videos whose rows share one file for each model."""

    videos: list[tuple[Ref[list[VideoClips]], slice]]
    outline: ShardOutline
    masks: int  # per model


def cut_shards(surveyed: Sequence[tuple[Ref[list[VideoClips]], list[VideoOutline]]]) -> list[Shard]:
    """Return the shards in order. Models and workers play no part, so a later run finds the same ones."""
    total = sum(video.masks for _, videos in surveyed for video in videos) or 1
    size = total / math.ceil(total / min(max(total / SHARDS_WANTED, SMALLEST_SHARD), LARGEST_SHARD))
    positions: dict[float, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))  # by shard and chunk
    masks_before = 0
    for chunk, (_, videos) in enumerate(surveyed):
        for position, video in enumerate(videos):
            positions[(masks_before + video.masks / 2) // size][chunk].append(position)
            masks_before += video.masks
    shards = []
    for by_chunk in positions.values():
        ranges = [(surveyed[chunk][0], slice(some[0], some[-1] + 1)) for chunk, some in by_chunk.items()]
        outlines = [surveyed[chunk][1][position] for chunk, some in by_chunk.items() for position in some]
        shards.append(Shard(ranges, ShardOutline.of(outlines), sum(video.masks for video in outlines)))
    return shards


def model_groups(models: Sequence[Item], shards: Sequence[Shard]) -> list[Sequence[Item]]:
    """Return groups of about equal size. The models of one share their tasks, and so the decoded truth."""
    largest = min(max(MOST_MASKS_TOGETHER * len(shards) // max(masks_in(shards), 1), 1), MOST_MODELS_TOGETHER)
    count = math.ceil(len(models) / largest)
    return [models[len(models) * index // count : len(models) * (index + 1) // count] for index in range(count)]


def tasks_wanted(width: int, runs: int) -> int:
    """Return how many measuring tasks of each run keep so many workers busy to the end. Each costs the driver time."""
    return math.ceil(min(32 * width, 2 * max(LEAST_CLUSTER_WIDTH, width)) / runs)


def piece_size(shards: Sequence[Shard], groups: int, tasks: int) -> int:
    """Return the masks per model of a measuring task. It grows with the groups, since each reads the truth again."""
    return min(max(masks_in(shards) * groups // tasks, SMALLEST_PIECE), LARGEST_PIECE)


def masks_in(shards: Sequence[Shard]) -> int:
    return sum(shard.masks for shard in shards)
