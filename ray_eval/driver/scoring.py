"""One run from start to end: claim the folder, find what has changed, score that, and publish."""

import asyncio
from dataclasses import replace
from typing import Any

from ray_eval import storage
from ray_eval.driver import changes
from ray_eval.driver.groups import OpenedDump, open_model
from ray_eval.driver.models import ModelScorer
from ray_eval.driver.request import Request
from ray_eval.driver.session import Session, log
from ray_eval.driver.tasks import PUBLISH, Tasks
from ray_eval.driver.truths import Truth, Truths
from ray_eval.errors import InputError, PluginError
from ray_eval.execution import gather
from ray_eval.runs.digests import code_digest
from ray_eval.runs.folder import RunFolder, claim, tidy
from ray_eval.runs.manifest import PENDING, Manifest, ModelRecord, read_manifest
from ray_eval.runs.run import Run
from ray_eval.stages.publish import publish
from ray_eval.stages.reduce.user_subsets import UserSubsets, read_subsets

Results = dict[str, Any]  # what scores.json holds
_OPENED_AHEAD = 4


class ModelsFailed(InputError):
    """None of the named models could be scored. `kept` has the folder's other models, if there are any."""

    def __init__(self, causes: dict[str, str], kept: Run | None = None) -> None:
        super().__init__("\n\n".join(f"{name}: {cause}" for name, cause in causes.items()))
        self.causes, self.kept = causes, kept

    def __reduce__(self) -> tuple:
        return InputError, self.args


async def score_run(request: Request, session: Session) -> Run:
    """Return the finished run. Raises InputError if models are ready, and none of them gets a score."""
    for name, reason in request.pending.items():
        log.info("%s is pending: %s", name, reason)
    if not request.dumps and (request.replace or not _has_standing_models(request.out)):
        return _run_without_scores(request)
    with (
        claim(request.out, request.settings, request.truth, session.before_change) as folder,
        session.progress.of_run(request, folder),
    ):
        found = folder.found
        if found.standing and not request.replace:
            request = changes.fitted_to(found, request)
        if request.dumps.keys() - found.standing:
            session.engine.expect_counting()
        tasks = Tasks(session.engine).writing(request.out, folder.fence).reading([request.truth])
        tasks = tasks.running(request.settings.plugin)
        everywhere = tasks.reading([*request.dumps.values(), *dict(request.files).values()])
        await everywhere.require_shared()
        unchanged = await changes.unchanged_models(request, folder, everywhere)
        lapsed = changes.lapsed_failures(found, request)
        results = None if lapsed else await _standing_results(request, folder, unchanged, everywhere)
        if results is None:
            with session.at_work():
                results = await _update(request, folder, unchanged, lapsed, session, tasks)
        if results is not None:
            results = folder.publish_pending(results, request.pending)
    for name in sorted(lapsed - request.pending.keys()):
        log.info("%s had failed, and is dropped now that %s is gone", name, found.models[name].uri)
    for warning in () if request.replace else changes.replacements(found, folder.manifest):
        log.warning(warning)
    for name in found.standing:
        if name in folder.manifest.failed and name not in request.dumps:
            log.warning("%s has no scores: %s", name, folder.manifest.failed[name])
    if not request.dumps:
        return Run(request.out, results) if results else _run_without_scores(request)
    if results is None or not results["models"].keys() & request.dumps.keys():
        causes = {name: folder.manifest.failed[name] for name in request.dumps}
        raise ModelsFailed(causes, Run(request.out, results) if results else None)
    for name in request.dumps:
        for warning in results["models"].get(name, {}).get("warnings", ()):
            log.warning("%s: %s", name, warning)
    return Run(request.out, results)


def _has_standing_models(out: str) -> bool:
    manifest = read_manifest(out)
    return manifest is not None and bool(manifest.standing)


def _run_without_scores(request: Request) -> Run:
    """Return a run that is still waiting for its first model. Its folder is left alone."""
    settings = request.settings
    if changes.is_absent(request.truth):  # or a mistyped path would show only when the first model has come
        raise InputError(f"{request.truth} does not exist. Check the path.")
    about = {"benchmark": settings.benchmark_name, "split": settings.split, "settings": settings.to_json()}
    return Run(request.out, {**about, "subsets": [], "models": {}, "failed": {}, PENDING: dict(request.pending)})


async def _standing_results(request: Request, folder: RunFolder, unchanged: set[str], tasks: Tasks) -> Results | None:
    """Return the folder's results if there is nothing to do."""
    if unchanged != request.dumps.keys() or (request.replace and unchanged != folder.found.models.keys()):
        return None
    results = folder.published_results()
    if results is None or not await changes.is_truth_unchanged(request, folder.found, tasks):
        return None
    for warning in folder.found.warnings:
        log.warning(warning)
    return results


async def _update(
    request: Request, folder: RunFolder, unchanged: set[str], lapsed: set[str], session: Session, tasks: Tasks
) -> Results | None:
    """Score what has changed, and return the results, unless no model is left."""
    session.announce_compiling()
    found, truths = folder.found, session.truths or Truths(tasks, request.work)
    try:
        truth, opened = await _open_inputs(request, unchanged, truths, tasks)
    finally:
        if not session.truths:
            await truths.close()
    users = _begin_manifest(request, folder, truth)
    keeps_models = bool(found.standing) and not request.replace
    if keeps_models:
        _carry_over(folder, await changes.require_same_truth(request, folder, truth, tasks))

    scorer = ModelScorer(request, folder, truth, users, tasks, session.progress.of(request.out))
    same_files, outdated = found.truth_files == truth.files_digest, []
    for name, uri in request.dumps.items():
        if name in unchanged and same_files and scorer.is_reduced(found.models[name]):
            folder.record(name, found.models[name])
            continue
        outdated.append(name)
        if name in folder.manifest.standing:  # its earlier counts stand, should this run be interrupted
            folder.record(name, replace(folder.manifest.models[name], sightings=[]))
        else:
            folder.record(name, ModelRecord(uri, uri))
    if request.settings.threshold is not None and not truth.has_binary_targets and not unchanged:
        await scorer.require_binary_masks(outdated)
    try:
        await scorer.score(outdated, opened, session.runs_at_work)
    except InputError as error:
        if isinstance(error, PluginError) and found.standing:
            folder.restore_results()
        elif folder.is_withdrawn and not keeps_models:  # a first attempt must not bind the folder to faulty truth
            for name, uri in request.dumps.items():
                folder.record(name, ModelRecord(uri, uri, failed=str(error)))
            folder.save_manifest()
        raise

    if request.dumps and not folder.is_withdrawn and scorer.errors.keys() >= request.dumps.keys():
        storage.raise_unless_separate([scorer.errors[name] for name in request.dumps])
        if not keeps_models:
            raise ModelsFailed({name: str(scorer.errors[name]) for name in request.dumps})
    await gather(*(scorer.keep(name) for name in folder.manifest.standing if name not in request.dumps))
    folder.drop(lapsed | (folder.manifest.failed.keys() & request.pending.keys()))
    session.progress.before_publishing()
    return await _publish(folder, scorer.subsets, tasks)


def _carry_over(folder: RunFolder, same_truth: bool) -> None:
    """Enter the folder's models in its new manifest, each with as much of its record as still holds."""
    for name, record in folder.found.models.items():
        if record.failed is None and not same_truth:
            record = ModelRecord(record.uri, record.root)
        folder.record(name, record if folder.found.code == code_digest() else replace(record, sightings=[]))


async def _open_inputs(
    request: Request, unchanged: set[str], truths: Truths, tasks: Tasks
) -> tuple[Truth, dict[str, OpenedDump]]:
    """Return the truth, and the first of the dumps that can be opened meanwhile."""
    opens_early = request.settings.benchmark.predictions.opens_early
    early = [name for name, uri in request.dumps.items() if name not in unchanged and opens_early(uri)][:_OPENED_AHEAD]
    opened: dict[str, OpenedDump] = {}

    async def open_ahead(name: str) -> None:
        opened[name] = await open_model(request, name, tasks)

    surveying = asyncio.ensure_future(truths.survey(request))
    await gather(surveying, *map(open_ahead, early))
    return surveying.result(), opened


def _begin_manifest(request: Request, folder: RunFolder, truth: Truth) -> UserSubsets:
    """Give the folder a manifest of this truth, as yet without models. Return the user's subsets."""
    with storage.witnessed() as witness:
        videos = dict.fromkeys(video for shard in truth.shards for video in shard.outline.videos)
        metrics = request.settings.benchmark.metrics
        taken = {*metrics.subsets.reserved, *truth.index.subsets}
        users = read_subsets(request.subsets, videos, taken, metrics.noun) if request.subsets else UserSubsets()
    folder.manifest = Manifest(
        request.settings,
        request.truth,
        truth.index.split,
        truth.layout_digest,
        truth.files_digest,
        truth_objects=truth.objects_digest,
        code=code_digest(),
        lists=request.lists,
        sightings=[*truth.sightings, *witness.sightings()],
        warnings=[*truth.warnings, *users.warnings],
    )
    for warning in folder.manifest.warnings:
        log.warning(warning)
    return users


async def _publish(folder: RunFolder, subsets: list[str], tasks: Tasks) -> Results | None:
    found, manifest = folder.found, folder.manifest
    if _outcomes(manifest) == _outcomes(found) and (results := folder.published_results()):
        folder.manifest = replace(manifest, scores_digest=found.scores_digest, tracks_stamp=found.tracks_stamp)
        if folder.manifest != found:  # inputs were touched, to no effect
            folder.save_manifest()
        return results
    folder.withdraw_results()
    folder.leave_manifest_to_task()
    if manifest.standing:
        return await tasks.run(PUBLISH, publish, folder.uri, manifest, subsets, folder.fence)
    await tasks.run(PUBLISH, tidy, folder.uri, manifest, folder.fence)
    folder.save_manifest()
    return None


def _outcomes(manifest: Manifest) -> list[tuple]:
    return [(name, record.files, record.failed) for name, record in manifest.models.items()]
