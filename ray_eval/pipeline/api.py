"""`ray_eval.score`."""

from typing import Literal

from ray_eval.pipeline import driver
from ray_eval.pipeline.engines import Compute, Engine
from ray_eval.pipeline.folder.run import Run
from ray_eval.pipeline.model_names import Pred
from ray_eval.pipeline.request import URI, make_request


def score(
    benchmark: str,
    truth: URI,
    pred: Pred,
    *,
    out: URI | None = None,
    replace: bool = False,
    split: str | None = None,
    videos: URI | None = None,
    subsets: URI | None = None,
    missing: Literal["error", "zero", "skip"] = "error",
    threshold: float | None = None,
    resize: bool = False,
    all_frames: bool = False,
    vocabulary: URI | None = None,
    engine: Literal["auto", "local", "ray"] = "auto",
    address: str | None = None,
    workers: int | None = None,
    device: Literal["auto", "cpu", "gpu"] = "auto",
) -> Run:
    """Does what `ray-eval score` does, with its options under the same names, and returns the finished run.

    `pred` is a URI, a list of `[NAME=]URI`, or a mapping from names to URIs. Raises InputError if no model can be
    scored; where only some fail, they are in `Run.failed`. Warnings go to the logger `ray_eval`.
    """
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
    )
    with Engine(Compute(engine, address, workers, device)) as running:
        run = driver.run(request, running)
    for name in request.dumps:
        if name in run.failed:
            driver.log.warning("%s failed: %s", name, run.failed[name])
    return run
