"""A table of masks beside a zip of the same masks as PNG files: CPU time and memory of the whole command.

    python perf/tables.py [--rows 1000000]

The table's rows are shuffled over 100 Parquet files. Each mask is one expression's, at 480p.
"""

import argparse
import resource
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from generated import SD, rle, save, scene, write
from timing import command

FRAMES, EXPRESSIONS, FILES = 68, 4, 100


def build(root, rows):
    """Return the number of masks. Every video is a link to one folder of truth."""
    ids, true_files, binary_files = scene(0, FRAMES)
    frames, videos = [f"{t:05}" for t in range(FRAMES)], [f"v{n:05}" for n in range(rows // FRAMES // EXPRESSIONS + 1)]
    save(root / "masks", true_files)
    (root / "truth/valid/Annotations").mkdir(parents=True)
    for video in videos:
        (root / "truth/valid/Annotations" / video).symlink_to(root / "masks")
    entry = {"frames": frames, "expressions": {str(k): {"obj_id": 1 + k % 2} for k in range(EXPRESSIONS)}}
    write(root / "truth/valid/meta_expressions.json", {"videos": dict.fromkeys(videos, entry)})

    keys = np.indices((len(videos), EXPRESSIONS, FRAMES)).reshape(3, -1)
    with zipfile.ZipFile(root / "masks.zip", "w") as archive:
        for video, track, t in keys.T.tolist():
            archive.writestr(f"{videos[video]}/{track}/{frames[t]}.png", binary_files[track % 2][t - 1])
    counts = pa.array([rle(ids[t - 1] == label)["counts"] for label in (1, 2) for t in range(FRAMES)])
    (root / "table").mkdir()
    for part, some in enumerate(np.array_split(np.random.default_rng(0).permutation(keys.shape[1]), FILES)):
        video, track, t = keys[:, some]
        masks = [pa.array([SD] * len(some)), counts.take(track % 2 * FRAMES + t)]
        columns = {"video": pa.array(videos).take(video), "track": track, "frame": t}
        table = pa.table(columns | {"rle": pa.StructArray.from_arrays(masks, ["size", "counts"])})
        # Real masks do not repeat, so a dictionary would not shrink them.
        pq.write_table(table, root / f"table/part-{part:03}.parquet", use_dictionary=False)
    return keys.shape[1]


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(rows):
    lines = []
    with tempfile.TemporaryDirectory() as scratch:
        masks = build(root := Path(scratch), rows)
        for dump in ("masks.zip", "table"):
            before = cpu_of_children()
            timed = command("score", "ref-ytvos", "--truth", root / "truth", "--pred", root / dump, out=root / "out")
            each = (cpu_of_children() - before) / masks * 1e6
            lines.append(f"{dump:10}{masks} masks, {each:.0f} µs each, {timed.seconds:.0f} s, {timed.megabytes:.0f} MB")
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    measure(FILES)  # which compiles the kernels
    print(*measure(rows), sep="\n")
