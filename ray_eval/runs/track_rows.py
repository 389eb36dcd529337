"""From a model's rows of tracks.parquet back to its subsets."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ray_eval.benchmarks import Benchmark
from ray_eval.scores.frames import Columns
from ray_eval.scores.subsets import Subset


def subsets_of(tracks: Columns, protocol: Benchmark, names: Sequence[str]) -> list[Subset]:
    """Return every subset that has scores. `names` is the list of subsets in scores.json."""
    rows = defaultdict(list)
    for row, tags in enumerate(tracks["subsets"]):
        for tag in tags:
            rows[tag].append(row)
    return protocol.scoring.subsets(tracks, {name: np.array(rows[name], np.intp) for name in names})
