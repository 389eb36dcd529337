"""Tables of masks, as inference jobs write them."""

import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from support import datasets


def rows_of(videos):
    """A row for each frame and each id of its video, shuffled."""
    rows = [
        {"video": video, "frame": frame, "track": label, "rle": datasets.rle(ids == label)}
        for video, masks in videos.items()
        for frame, ids in enumerate(masks)
        for label in range(1, np.max(masks) + 1)
    ]
    return random.Random(0).sample(rows, len(rows))


def parquet(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), path, **options)
    return path


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)
