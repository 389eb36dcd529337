"""What has changed since a folder was last scored, and whether its results may stand beside new ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ray_eval import storage
from ray_eval.driver.request import Request
from ray_eval.driver.tasks import LOOK, VERIFY, Tasks
from ray_eval.driver.truths import Truth
from ray_eval.errors import InputError
from ray_eval.execution import gather
from ray_eval.problems import samples
from ray_eval.runs.digests import code_digest
from ray_eval.runs.folder import RunFolder
from ray_eval.runs.manifest import Manifest
from ray_eval.runs.settings import Settings
from ray_eval.stages import verify
from ray_eval.storage import Sighting

_LISTINGS_PER_TASK = 64


def other_settings(found: Manifest, request: Request) -> list[str]:
    """Return, in words, each way in which the folder's truth or settings differ from the request's."""
    old, new = ({"truth": side.truth, **side.settings.to_json()} for side in (found, request))
    return [f"{key} {old.get(key)}, not {new.get(key)}" for key in old | new if old.get(key) != new.get(key)]


def fitted_to(found: Manifest, request: Request) -> Request:
    """Return the request for a folder that has results. It replaces those of another version of its benchmark.

    Raises InputError if anything else differs, or if a model that is not named would lose its scores.
    """
    same_version = replace(request, settings=replace(request.settings, version=found.settings.version))
    if differences := other_settings(found, same_version):
        raise other_run(request, f"holds a run with {'; '.join(differences)}")
    if request == same_version:
        return request
    if unnamed := [name for name in found.standing if name not in request.dumps]:
        name = request.settings.benchmark_name
        raise other_run(
            request, f"holds scores from before {name} was changed. Name those models too ({samples(unnamed)})"
        )
    return replace(request, replace=True)


def other_run(request: Request, difference: str) -> InputError:
    return InputError(f"{request.out} {difference}. Choose another --out, or pass --replace to discard its results.")


def replacements(found: Manifest, now: Manifest) -> list[str]:
    """Return a warning for each model of the folder whose name has passed to another dump."""
    return [
        f"{name}: the scores of {earlier} are replaced by those of {now.models[name].uri}, which has the same name. "
        "To keep both, give each a name of its own: --pred NAME=URI."
        for name in found.standing
        if name in now.models and (earlier := found.models[name].uri) != now.models[name].uri
    ]


def lapsed_failures(found: Manifest, request: Request) -> set[str]:
    """Return the folder's failed models whose cause no longer holds: their dumps are gone, or are arriving anew."""
    unnamed = [name for name in found.failed if name not in request.dumps]
    return {name for name in unnamed if name in request.pending or is_absent(found.models[name].uri)}


def is_absent(uri: str) -> bool:
    try:
        return not storage.backend(uri).is_folder(uri) and storage.stat(uri) is None
    except InputError:  # What may not be looked at may well be there.
        return False


async def unchanged_models(request: Request, folder: RunFolder, tasks: Tasks) -> set[str]:
    """Return the named models whose dumps, and whose files in the folder, are as they were when last scored."""
    found = folder.found
    if found.code != code_digest() or other_settings(found, request):
        return set()
    return await unchanged_inputs(
        {
            name: record.sightings
            for name, record in found.models.items()
            if record.uri == request.dumps.get(name) and folder.holds(record.files)
        },
        tasks,
    )


async def is_truth_unchanged(request: Request, found: Manifest, tasks: Tasks) -> bool:
    return found.lists == request.lists and bool(await unchanged_inputs({"truth": found.sightings}, tasks))


async def unchanged_inputs(inputs: Mapping[str, Sequence[Sighting]], tasks: Tasks) -> set[str]:
    """Return the inputs that are as they were seen. Only listings need workers: an archive is one look at its time."""
    owned = [(name, sighting) for name, sightings in inputs.items() for sighting in sightings]
    quick = [(name, sighting) for name, sighting in owned if not sighting.listings]
    changed = _changed(quick, storage.still_true([sighting for _, sighting in quick]))

    async def look(batch: list[tuple[str, Sighting]]) -> None:
        answers = await tasks.run(LOOK, storage.still_true, [sighting for _, sighting in batch])
        changed.update(_changed(batch, answers))

    batches, listings = defaultdict(list), 0
    for name, sighting in owned:
        if sighting.listings and name not in changed:
            batches[listings // _LISTINGS_PER_TASK].append((name, sighting))
            listings += sighting.listings
    await gather(*map(look, batches.values()))
    return {name for name, _ in owned} - changed


def _changed(owned: Sequence[tuple[str, Sighting]], still_true: Sequence[bool]) -> set[str]:
    return {name for (name, _), is_true in zip(owned, still_true, strict=True) if not is_true}


async def require_same_truth(request: Request, folder: RunFolder, truth: Truth, tasks: Tasks) -> bool:
    """Return whether the folder's counts are of this truth.

    Other videos or frames are refused. So are other masks, if that would leave an unnamed model with outdated scores.
    """
    found = folder.found
    if found.truth_files == truth.files_digest:
        return True
    if found.format > 1:
        same_layout = found.truth_layout == truth.layout_digest
        may_be_same = same_layout and found.truth_objects == truth.objects_digest
    else:  # whose digest also changes with the order of the videos
        same_layout = found.truth_layout == await tasks.run(VERIFY, verify.format_1_layout, truth.videos)
        may_be_same = True
    verdict = may_be_same and await _met_same_truth(folder, truth, request.settings, tasks)
    if verdict:
        return True
    if not same_layout:
        noun = request.settings.benchmark.metrics.noun
        raise other_run(request, f"was scored on other {noun}s or frames than {request.truth} has now")
    unnamed = [name for name in found.standing if name not in request.dumps]
    if unnamed and verdict is not None:  # a model without all its counts fails in any case
        raise other_run(
            request,
            f"holds scores from before masks in {request.truth} changed. Name those models too ({samples(unnamed)})",
        )
    return False


async def _met_same_truth(folder: RunFolder, truth: Truth, settings: Settings, tasks: Tasks) -> bool | None:
    """Return whether the folder's models met the masks that the truth has now; None if none has all its counts."""
    found, now = folder.found, None
    for name in found.standing:
        if shards := folder.stored_shards(name, found.models[name].shards):
            now = now or await gather(
                *(tasks.run(VERIFY, verify.truth_now, shard.videos, settings) for shard in truth.shards)
            )
            verdict = await tasks.run(VERIFY, verify.met_same_truth, folder.uri, dict(shards), now, settings)
            if verdict is not None:
                return verdict
    return None
