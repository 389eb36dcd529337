"""Reading shard files again: those of an earlier or an interrupted run."""

from collections.abc import Iterator, Sequence

from ray_eval import storage
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.runs import paths, shard_files
from ray_eval.runs.manifest import Stamps
from ray_eval.runs.shard_files import ShardRemarks
from ray_eval.stages.reduce.shard import ReducedShard
from ray_eval.stages.reduce.tracks import Rows, reduce_frames
from ray_eval.storage import Fence


def read_shards(
    out: str, files: Stamps, benchmark: Benchmark, unparking: Fence | None = None
) -> tuple[ReducedShard, list[str]]:
    """Return the tracks in some consecutive shard files, and the paths of those that are absent or damaged.

    With a fence, parked files are put back under frames/.
    """
    remarks, intact, lost = ShardRemarks(), {}, []

    def rows_of(some: Sequence[str]) -> Iterator[Rows]:
        for path, data in zip(some, storage.read_each([storage.join(out, path) for path in some]), strict=True):
            if data is None or not paths.is_intact(path, data):
                lost.append(path)
                continue
            home = path.removeprefix(f"{paths.PARKED}/")
            intact[home] = (
                unparking.write(storage.join(out, home), data).stamp if unparking and home != path else files[path]
            )
            tracks, frames, more = shard_files.decode(data)
            remarks.update(more)
            yield tracks, frames

    return ReducedShard(reduce_frames(rows_of(list(files)), benchmark), remarks, intact), lost
