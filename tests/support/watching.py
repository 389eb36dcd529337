"""`ray-eval run --watch` in this process, with a test acting between its looks."""

import csv
import io
from types import SimpleNamespace
from unittest import mock

from support.sweeps import command

from ray_eval import storage
from ray_eval.api.jobs import watch
from ray_eval.errors import InputError


def watched(job_file, between_looks, *options):
    """The generator `between_looks` runs to its next `yield` in place of each wait. Its end is Ctrl-C."""

    def wait(_seconds):
        try:
            next(between_looks)
        except StopIteration:
            raise KeyboardInterrupt from None

    with mock.patch.object(watch, "time", SimpleNamespace(sleep=wait)):
        return command("run", "--watch", job_file, *options)


def read_if_there(uri):
    """A watch in another process may remove or write the file at any moment."""
    try:
        return storage.read(uri).decode()
    except InputError:
        return ""


def statuses(out):
    """By model, from the summary of a job with one run; none while there is no summary."""
    rows = csv.DictReader(io.StringIO(read_if_there(f"{out}/summary.csv")))
    return {row["model"]: row["status"] for row in rows}
