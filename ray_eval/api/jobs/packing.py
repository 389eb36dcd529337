"""A job's run with `pack: true`: it checks each model, and writes an archive for the benchmark's server."""

from typing import Any

from ray_eval import storage
from ray_eval.api.checking.check import check
from ray_eval.driver.changes import unchanged_inputs
from ray_eval.driver.request import Request
from ray_eval.driver.session import Session, log
from ray_eval.driver.tasks import Tasks
from ray_eval.driver.truths import Truths
from ray_eval.errors import InputError, SetupError
from ray_eval.runs import paths
from ray_eval.runs.digests import code_digest, key_of
from ray_eval.storage import Sighting, text

_MARKER, _FORMAT = "pack.json", 1


def packed_models(out: str) -> set[str]:
    """Return the models that have an archive in this folder; none if it is not that of a packing run."""
    [written] = storage.read_each([marker := storage.join(out, _MARKER)])
    recorded = text.json_value(written, marker).get("models", {}) if written else {}
    return {model for model in recorded if storage.stat(archive_of(out, model))}


def archive_of(out: str, model: str) -> str:
    return storage.join(out, f"{paths.file_name(model)}.zip")


async def pack_run(name: str, request: Request, session: Session) -> tuple[dict[str, str], dict[str, str]]:
    """Return the archives by model, and the causes for the others.

    A faulty model loses its older archive, which could be sent by mistake.
    """
    for model, reason in request.pending.items():
        log.info("%s is pending: %s", model, reason)
    out, marker = request.out, storage.join(request.out, _MARKER)
    if not storage.stat(marker) and (others := [path for path in storage.walk(out) if not path.startswith(paths.LOCK)]):
        raise InputError(f"{out} holds other files, such as {min(others)}. Give the run another `name`.")
    archives = {model: archive_of(out, model) for model in request.dumps}

    def identity(model: str) -> str:
        return key_of(
            code_digest(), request.settings, request.truth, request.dumps[model], storage.stat(archives[model])
        )

    with storage.hold(out) as fence:

        def save(records: dict[str, Any]) -> None:
            fence.write(
                marker,
                text.json_bytes({"format": _FORMAT, "benchmark": request.settings.benchmark_name, "models": records}),
            )

        [written] = storage.read_each([marker])
        if written is None:
            save({})
        earlier = text.json_value(written, marker).get("models", {}) if written else {}
        tasks = Tasks(session.engine).writing(out, fence).reading([request.truth, *request.dumps.values()])
        await tasks.require_shared()
        same = [model for model in archives if model in earlier and earlier[model]["identity"] == identity(model)]
        unchanged = await unchanged_inputs(
            {model: [Sighting(*one) for one in earlier[model]["sightings"]] for model in same}, tasks
        )
        truths, records, failed = session.truths or Truths(tasks, request.work), {}, {}
        if unchanged != archives.keys():
            await truths.survey(request, for_scoring=False)  # faulty truth fails the run, and costs no archive
        for model, archive in archives.items():
            if model in unchanged:
                records[model] = earlier[model]
                continue
            try:
                checked = await check(request, model, truths, tasks, archive, fence)
                if checked.findings.faults:
                    raise InputError(checked.findings.faults.message(checked.root))
                records[model] = {
                    "identity": identity(model),
                    "sightings": checked.sightings,
                    "warnings": checked.warnings,
                }
            except SetupError:
                raise
            except InputError as error:
                failed[model] = str(error)
                if archive not in (request.truth, *request.dumps.values()) and storage.stat(archive):
                    session.before_change()
                    fence.remove([archive])
        if records != earlier:
            save(records)
    for model, record in records.items():
        for warning in record["warnings"]:
            log.warning("%s, %s: %s", name, model, warning)
    return {model: archives[model] for model in records}, failed
