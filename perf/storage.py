"""What reading from S3 costs over reading from disk, in this process's CPU time per mask, listing included.

    python perf/storage.py PATH_OF_MINIO

It starts that MinIO on loopback, and exits with status 1 if a limit is passed.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

from ray_eval import storage

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import s3

FRAMES, GROUP, VIDEOS_PER_TASK, MASK_BYTES = 80, 40, 10, 3000
ZIP_LIMIT, LOOSE_LIMIT, BARE_GET_FACTOR = 75, 400, 1.5


def masks(videos):
    """Yield bytes that deflate as little as PNGs do, shuffled within each folder as `zip -r` leaves them."""
    generator = random.Random(0)
    for video in range(videos):
        for frame in generator.sample(range(FRAMES), FRAMES):
            yield f"video-{video:04}/{frame:05}.png", generator.randbytes(MASK_BYTES - 300) + bytes(300)


def read_everything(uri):
    """Open, list and fetch as a run does: a few videos to a task, and a few dozen masks to a group."""
    tree = storage.open_tree(uri, work="")
    videos, count = tree.list("").folders, 0
    for first in range(0, len(videos), VIDEOS_PER_TASK):
        mine = videos[first : first + VIDEOS_PER_TASK]
        listings = tree.only(mine).loaded(mine).list_many(mine)
        groups = (each.files.take(slice(i, i + GROUP)) for each in listings for i in range(0, FRAMES, GROUP))
        count += sum(len(content) == MASK_BYTES for contents in storage.fetch(groups) for content in contents)
    return count


def bare_gets(endpoint, keys):
    from obstore.store import S3Store

    options = {"allow_http": True}
    store = S3Store(
        "perf", endpoint=endpoint, access_key_id=s3.KEY, secret_access_key=s3.SECRET, client_options=options
    )
    return sum(len(store.get(key).bytes()) == MASK_BYTES for key in keys)


def open_only(uri):
    return len(storage.open_tree(uri, work="").list("").folders) * FRAMES


def microseconds_each(jobs, rounds):
    """Return each job's median CPU time per file. The jobs take turns, and a first round warms them up."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, (job, files) in jobs.items():
            start = time.process_time()
            if job() != files:
                sys.exit(f"{name}: some files were not read")
            times[name].append((time.process_time() - start) / files * 1e6)
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("minio", help="the path of a minio binary")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    zipped_videos, loose_videos = 400, 30

    with tempfile.TemporaryDirectory() as folder, s3.running_server(arguments.minio) as endpoint:
        for variable in [variable for variable in os.environ if variable.startswith("AWS_")]:
            del os.environ[variable]
        os.environ.update(s3.environment(endpoint))
        with zipfile.ZipFile(f"{folder}/dump.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in masks(zipped_videos):
                archive.writestr(path, content)
        for path, content in masks(loose_videos):
            storage.write(f"{folder}/loose/{path}", content)
        s3.client().create_bucket(Bucket="perf")
        s3.upload(folder, "s3://perf")

        members, keys = zipped_videos * FRAMES, [f"loose/{path}" for path, _ in masks(loose_videos)]
        jobs = {
            "zip directory": (partial(open_only, f"{folder}/dump.zip"), members),
            "zip on disk": (partial(read_everything, f"{folder}/dump.zip"), members),
            "zip on S3": (partial(read_everything, "s3://perf/dump.zip"), members),
            "loose on disk": (partial(read_everything, f"{folder}/loose"), len(keys)),
            "loose on S3": (partial(read_everything, "s3://perf/loose"), len(keys)),
            "bare obstore GET": (partial(bare_gets, endpoint, keys), len(keys)),
        }
        cost = microseconds_each(jobs, arguments.rounds)

    for name, each in cost.items():
        print(f"{name:18}{each:8.1f} µs")
    zip_extra, loose_extra = (cost[f"{kind} on S3"] - cost[f"{kind} on disk"] for kind in ("zip", "loose"))
    loose_limit = max(LOOSE_LIMIT, BARE_GET_FACTOR * cost["bare obstore GET"])
    print(f"S3 adds {zip_extra:.0f} µs per zip member (limit {ZIP_LIMIT})")
    print(f"S3 adds {loose_extra:.0f} µs per loose object (limit {loose_limit:.0f})")
    sys.exit(zip_extra > ZIP_LIMIT or loose_extra > loose_limit)


if __name__ == "__main__":
    main()
