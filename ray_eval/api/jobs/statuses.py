"""What a job's summary.csv says has become of each model."""

import csv
import io

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.storage import text


def read_statuses(summary: str) -> dict[str, dict[str, str]]:
    """Return the statuses by run and model."""
    runs: dict[str, dict[str, str]] = {}
    try:
        for row in csv.DictReader(io.StringIO(text.decode(storage.read(summary), summary), newline=""), restval=""):
            runs.setdefault(_as_typed(row["run"]), {})[_as_typed(row["model"])] = row["status"]
    except (KeyError, csv.Error):
        raise InputError(f"{summary} was not written by `ray-eval run`. Give a run's folder or a job's.") from None
    return runs


def _as_typed(cell: str) -> str:
    """Without the apostrophe that was added to keep it from being a formula."""
    return cell[1:] if cell.startswith("'") and text.csv_bytes([[cell[1:]]]) == text.csv_bytes([[cell]]) else cell
