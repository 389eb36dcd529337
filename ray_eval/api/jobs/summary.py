"""A job's summary.csv."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from ray_eval import storage
from ray_eval.api.jobs.job_file import SUMMARY
from ray_eval.runs import paths
from ray_eval.storage import Fence, text

COLUMNS = ("run", "model", "subset", "score", "value", "status", "signature")


class Summary:
    """A job's summary.csv, which is there only while it agrees with the runs."""

    def __init__(self, out: str, fence: Fence) -> None:
        self._uri, self._report, self._fence = storage.join(out, SUMMARY), storage.join(out, paths.REPORT), fence
        self._is_withdrawn = False

    def withdraw(self) -> None:
        """Remove it, once; and an older report, which would go on showing scores that change or go."""
        if not self._is_withdrawn:
            self._fence.remove([self._uri])
            self._remove_report()
            self._is_withdrawn = True

    def publish(self, rows: Iterable[Sequence[Any]]) -> None:
        contents = text.csv_bytes([COLUMNS, *rows])
        self._fence.check()
        if list(storage.read_each([self._uri])) != [contents]:
            self._remove_report()
            self._fence.write(self._uri, contents)

    def _remove_report(self) -> None:
        if storage.stat(self._report) and b"<footer>Written by ray-eval" in storage.read(self._report):
            self._fence.remove([self._report])


def read_rows(out: str) -> list[list[str]] | None:
    """Return the rows below the header, with names as they were given; None if the folder has no summary of ours."""
    [data] = storage.read_each([uri := storage.join(out, SUMMARY)])
    if data is None or not data.removeprefix(b"\xef\xbb\xbf").startswith(",".join(COLUMNS).encode()):
        return None
    _, *rows = csv.reader(io.StringIO(text.decode(data, uri), newline=""))
    return [list(map(text.without_guard, row)) for row in rows if len(row) >= len(COLUMNS)]
