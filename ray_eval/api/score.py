"""`ray_eval.score`."""

from collections.abc import Iterable
from typing import Literal

from ray_eval.api.model_names import Pred
from ray_eval.api.readiness import Readiness
from ray_eval.api.request import URI, make_request
from ray_eval.driver.progress import Progress, ShowProgress
from ray_eval.driver.request import Request
from ray_eval.driver.scoring import score_run
from ray_eval.driver.session import Session, drive_resumable
from ray_eval.driver.session import log as logger
from ray_eval.execution import Compute, Engine
from ray_eval.runs.run import Run
from ray_eval.trackers import installed_trackers


def score(
    benchmark: URI,
    truth: URI,
    pred: Pred,
    *,
    out: URI | None = None,
    replace: bool = False,
    split: str | None = None,
    videos: URI | None = None,
    subsets: URI | None = None,
    missing: Literal["error", "zero", "empty", "skip"] = "error",
    threshold: float | None = None,
    resize: bool = False,
    all_frames: bool = False,
    vocabulary: URI | None = None,
    tolerance: str | float | None = None,
    void: int | None = None,
    ready: str | None = None,
    settle: float | None = None,
    log: str | Iterable[str] | None = None,
    engine: Literal["auto", "local", "ray"] = "auto",
    address: str | None = None,
    workers: int | None = None,
    device: Literal["auto", "cpu", "gpu"] = "auto",
) -> Run:
    """Does what `ray-eval score` does, with its options under the same names, and returns the finished run.

    `pred` is a URI, a list of `[NAME=]URI`, or a mapping from names to URIs. Raises InputError if no model can be
    scored; where only some fail, they are in `Run.failed`. Those that are not ready are in `Run.pending`.
    Warnings go to the logger `ray_eval`.
    """
    readiness, trackers = Readiness(ready, settle), installed_trackers(log)
    request = make_request(
        benchmark,
        truth,
        pred,
        out=out,
        replace=replace,
        split=split,
        videos=videos,
        subsets=subsets,
        missing=missing,
        threshold=threshold,
        resize=resize,
        all_frames=all_frames,
        vocabulary=vocabulary,
        tolerance=tolerance,
        void=void,
    )
    request = readiness.applied(request)
    with Engine(Compute(engine, address, workers, device)) as running:
        run = score_request(request, running)
    for name in request.dumps:
        if name in run.failed:
            logger.warning("%s failed: %s", name, run.failed[name])
    if trackers:
        from ray_eval.trackers.delivery import deliver

        deliver(run, trackers)
    return run


def score_request(request: Request, engine: Engine, show_progress: ShowProgress | None = None) -> Run:
    """Return the finished run. Raises InputError unless at least one of the request's models gets a score."""
    return drive_resumable(engine, score_run(request, Session(engine, Progress(engine, show_progress))))
