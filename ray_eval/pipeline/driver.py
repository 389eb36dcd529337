"""One run from start to end: claim the folder, plan, count what is not there yet, aggregate."""

import contextlib
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from ray_eval import storage
from ray_eval.errors import InputError, RayEvalError
from ray_eval.masks.kernel_cache import is_compiled
from ray_eval.pipeline.aggregation.aggregate import Aggregated, Aggregation, aggregate
from ray_eval.pipeline.aggregation.reduction import Grouping
from ray_eval.pipeline.aggregation.user_subsets import UserSubsets, read_subsets
from ray_eval.pipeline.engines import Engine
from ray_eval.pipeline.engines.stopping import RESUME
from ray_eval.pipeline.folder import run_folder, shard_files
from ray_eval.pipeline.folder.run import Run
from ray_eval.pipeline.folder.run_folder import Manifest, ModelRecord
from ray_eval.pipeline.planning.plan import Plan, make_plan
from ray_eval.pipeline.planning.survey import chunks, samples
from ray_eval.pipeline.problems import Problems
from ray_eval.pipeline.request import Request
from ray_eval.pipeline.workers.batches import Work
from ray_eval.pipeline.workers.worker import Task, count_shard
from ray_eval.storage import Guard

log = logging.getLogger("ray_eval")
Progress = Callable[[int, int], None]  # predicted masks counted, and to count
_ATTEMPTS = 3
_MOST_MASKS_PER_TASK = 250_000


class ModelsFailed(InputError):
    """None of the named models could be scored. `kept` has the folder's other models, if there are any."""

    def __init__(self, causes: dict[str, str], kept: Run | None = None) -> None:
        super().__init__("\n\n".join(f"{name}: {cause}" for name, cause in causes.items()))
        self.causes, self.kept = causes, kept

    def __reduce__(self) -> tuple:
        return InputError, self.args


def run(request: Request, engine: Engine, progress: Progress | None = None) -> Run:
    """Raises InputError unless at least one of the request's models gets a score."""
    with run_folder.claim(request.out, request.settings, request.truth) as (before, guard):
        if not request.replace:
            require_same_settings(before, request)
        engine.require_shared(
            [request.truth, *request.dumps.values(), *filter(None, [request.vocabulary])], request.out
        )
        announce_compiling()
        plan = make_plan(request, engine)
        _require_readable(plan)
        grouping = _grouping(request, plan)
        for warning in (*plan.truth.warnings, *grouping.users.warnings):
            log.warning(warning)
        manifest = _planned(before, request, plan)
        if not plan.models and (request.replace or not before.sound):
            raise ModelsFailed(plan.failed)
        guard.check()
        counting = _Counting(request, plan, engine, guard, progress or (lambda done, total: None))
        try:
            outcome = _complete(counting, manifest, grouping)
        except InputError as error:
            if not before.sound:  # faulty truth, say: a first attempt must not bind the folder to it
                run_folder.write_manifest(request.out, manifest.failing(dict.fromkeys(plan.models, str(error))))
            raise
        except KeyboardInterrupt:
            log.info(RESUME)
            raise
        for name in before.sound:
            if name in outcome.failed and name not in request.dumps:
                log.warning("%s has no scores: %s", name, outcome.failed[name])
        if outcome.results is None or not outcome.results["models"].keys() & request.dumps.keys():
            kept = Run(request.out, outcome.results) if outcome.results else None
            raise ModelsFailed({name: outcome.failed[name] for name in request.dumps}, kept)
    for name in request.dumps:
        for warning in outcome.results["models"].get(name, {}).get("warnings", ()):
            log.warning("%s: %s", name, warning)
    return Run(request.out, outcome.results)


def _complete(counting: "_Counting", manifest: Manifest, grouping: Grouping) -> Aggregated:
    """Counts and aggregates, and does so again if the aggregation finds files lost."""
    out, named = counting.request.out, frozenset(counting.plan.models)
    finished = set(run_folder.begin(out, manifest))
    for _ in range(_ATTEMPTS):
        failed = counting.count(finished, manifest)
        manifest = manifest.failing(failed)
        counting.guard.check()
        if failed:
            run_folder.write_manifest(out, manifest)
        outcome = counting.engine.finish(aggregate, Aggregation(out, manifest, grouping, named))
        if outcome.lost:
            log.warning("%d files under frames/ are absent or damaged, and are counted again", len(outcome.lost))
            finished -= set(outcome.lost)
            continue
        if outcome.results is None:
            run_folder.write_manifest(out, manifest.failing(outcome.failed))
        return outcome
    raise RayEvalError(f"files written to {out} keep vanishing or changing. Check that storage.")


def _require_readable(plan: Plan) -> None:
    """A policy may allow listing a bucket and not reading it, which would show as a fault in every loose file."""
    firsts = [
        next((s.files for some in model.pairs.predictions for one in some for s in one.streams if s.files), None)
        for model in plan.models.values()
    ]
    probes = [files.take(slice(0, 1)) for files in firsts if files and files.remote and files.source.kind == "loose"]
    if len(probes) == len(firsts):
        storage.raise_unless_separate([content for [content] in storage.fetch(probes)])


def announce_compiling(last_kernel: str = "count_frames") -> None:
    if not is_compiled(last_kernel):
        log.info("compiling the kernels for this machine: about 15 seconds, once")


def require_same_settings(before: Manifest, request: Request) -> None:
    old, new = ({"truth": side.truth, **asdict(side.settings)} for side in (before, request))
    if before.sound and (changed := [f"{key} {old[key]}, not {new[key]}" for key in old if old[key] != new[key]]):
        raise _other_run(request, f"holds a run with {'; '.join(changed)}")


def _other_run(request: Request, difference: str) -> InputError:
    return InputError(f"{request.out} {difference}. Choose another --out, or pass --replace to discard its results.")


def _planned(before: Manifest, request: Request, plan: Plan) -> Manifest:
    """The models that were not named stay, unless the truth that they were counted against has changed."""
    sound = [] if request.replace else before.sound
    kept = dict(before.models) if sound else {}
    layout, files = plan.truth.layout_digest, plan.truth.files_digest
    unnamed = [name for name in sound if name not in request.dumps]
    if sound and before.truth_layout != layout:
        raise _other_run(request, f"was scored on other videos or frames than {request.truth} has now")
    if unnamed and before.truth_files != files:
        raise _other_run(
            request,
            f"holds scores from before files in {request.truth} changed. Name those models too ({samples(unnamed)})",
        )
    for name, uri in request.dumps.items():
        if model := plan.models.get(name):
            warnings = model.pairs.notes.messages(model.root)
            kept[name] = ModelRecord(uri, model.root, model.keys, model.timings, warnings)
        else:
            shards = before.models[name].shards if name in before.models else []
            kept[name] = ModelRecord(uri, uri, shards, failed=plan.failed[name])
    return Manifest(request.settings, request.truth, plan.truth.catalogue.split, layout, files, kept)


def _grouping(request: Request, plan: Plan) -> Grouping:
    catalogue, videos = plan.truth.catalogue, dict.fromkeys(clip.video for clip in plan.truth.clips)
    users = read_subsets(request.subsets, videos, catalogue.subsets) if request.subsets else UserSubsets()
    return Grouping(catalogue.subsets, catalogue.tags, users)


@dataclass
class _Counting:
    request: Request
    plan: Plan
    engine: Engine
    guard: Guard
    progress: Progress

    def count(self, finished: set[str], manifest: Manifest) -> dict[str, str]:
        """Counts the shards that are not `finished`, and adds them to it. Returns the causes of failed models."""
        models = [model for name, model in self.plan.models.items() if manifest.models[name].failed is None]
        waiting = {
            index: names
            for index in range(len(self.plan.shards))
            if (names := [m.name for m in models if shard_files.stem(m.name, m.keys[index]) not in finished])
        }
        done, total = 0, sum(self.plan.shards[index].masks * len(names) for index, names in waiting.items())
        faults: dict[str, Problems] = defaultdict(Problems)
        if waiting:
            self.engine.expect(total)
            self.progress(done, total)
            with contextlib.closing(self.engine.count(count_shard, self._tasks(waiting))) as outcomes:
                for outcome in outcomes:
                    self.guard.check()
                    finished.update(shard_files.stem(name, key) for name, key in outcome.written)
                    for name, problems in outcome.faults.items():
                        faults[name].update(problems)
                    done += outcome.masks
                    self.progress(done, total)
        return {name: problems.message(self.plan.models[name].root) for name, problems in faults.items()}

    def _tasks(self, waiting: dict[int, list[str]]) -> Iterator[Task]:
        """The largest first. A shard's models share a task and its decoded truth, unless workers would idle."""
        plan, tasks_per_shard = self.plan, math.ceil(self.engine.workers / len(waiting))
        for index in sorted(waiting, key=lambda index: -plan.shards[index].masks * len(waiting[index])):
            shard = plan.shards[index]
            clips = [plan.truth.clips[part.clip] for part in shard.parts]
            share = min(math.ceil(len(waiting[index]) / tasks_per_shard), math.ceil(_MOST_MASKS_PER_TASK / shard.masks))
            for names in chunks(waiting[index], share):
                works = [
                    Work(clip, {name: plan.models[name].pairs.predictions[part.clip] for name in names}).take(
                        part.frames
                    )
                    for clip, part in zip(clips, shard.parts, strict=True)
                ]
                keys = {name: plan.models[name].keys[index] for name in names}
                yield Task(self.request.settings, self.request.out, works, keys, shard.masks * len(names))
