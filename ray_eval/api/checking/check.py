"""Checking one dump from start to end."""

import contextlib
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ray_eval import storage
from ray_eval.api.checking.inspection import MODEL, Findings, Inspection, inspect
from ray_eval.api.checking.withheld import complete, known_objects
from ray_eval.driver.dumps import whole_dump
from ray_eval.driver.request import Request
from ray_eval.driver.tasks import INSPECT, LOCATE, PAIR, Tasks
from ray_eval.driver.truths import Truths, clips_and_images
from ray_eval.errors import InputError
from ray_eval.execution import Stage, gather
from ray_eval.problems import counted, samples
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.predictions.paired import ABSENT, PRESENT, PairedClip, Pairs
from ray_eval.runs.settings import Settings
from ray_eval.stages.pair.pieces import cut
from ray_eval.storage import Fence, Sighting

Result = TypeVar("Result")
_MASKS_PER_TASK = 512


@dataclass(frozen=True)
class Checked:
    root: str
    findings: Findings
    videos: tuple[int, int]  # with all their masks, of how many
    masks: tuple[int, int]  # present, of how many
    warnings: list[str]
    packed: int  # files
    sightings: list[Sighting]  # of the truth and the dump


class _Faulty(Exception):
    """Leaves the archive's block, so that no archive appears."""


async def check(
    request: Request, model: str, truths: Truths, tasks: Tasks, pack: str | None = None, fence: Fence | None = None
) -> Checked:
    """Return all that was found. The archive `pack` is written only if there is no fault, and any `fence` holds."""
    uri, settings = request.dumps[model], request.settings
    if pack and any(pack == other or pack.startswith(f"{other}/") for other in (uri, request.truth)):
        raise InputError(f"{pack} would be written over or into an input. Choose another place for the archive.")
    truth = await truths.survey(request, for_scoring=False)
    clips, images = await clips_and_images(truth, tasks)
    sightings, dump = await whole_dump(uri, truth, settings, tasks, request.work)
    sightings += truth.sightings

    async def witnessed(stage: Stage, function: Callable[..., Result], *args: Any) -> Result:
        seen, result = await tasks.run(stage, storage.with_sightings, function, *args)
        sightings.extend(seen)
        return result

    clips, guessed = await witnessed(LOCATE, complete, clips, images, dump)
    if not (clips := [clip for clip in clips if len(clip) and clip.targets]):
        raise InputError(
            f"{request.truth} names no frames to check. Add its JPEGImages or its index, and check --truth."
        )
    benchmark = settings.benchmark
    scored = [some if len(some := benchmark.truth.scored_frames(clip)) else clip for clip in clips]
    pairs = await witnessed(PAIR, dump.pair, scored, benchmark.match, settings.missing)
    inspections = [*_inspections(scored, pairs, settings, pack is not None)]
    unscored = [_unscored(clip, some) for clip, some in zip(clips, scored, strict=True) if len(some) < len(clip)]
    if pack and unscored:
        more = await witnessed(PAIR, dump.pair, unscored, benchmark.match, settings.missing)
        inspections += (replace(one, optional=True) for one in _inspections(unscored, more, settings, True))
    videos, masks = _coverage(scored, pairs)
    findings, packed = Findings(faults=pairs.faults, warnings=pairs.warnings), 0
    with contextlib.suppress(_Faulty), contextlib.ExitStack() as stack:
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(storage.create(pack)), "w")) if pack else None
        names = set[str]()

        async def take_in(inspection: Inspection) -> None:
            more = await tasks.run(INSPECT, inspect, inspection)
            findings.update(more)
            for name, data in more.packed:
                if archive and name not in names:  # tracks may share a prediction
                    names.add(name)
                    archive.writestr(_member(name), data)

        await gather(*map(take_in, inspections))
        if findings.faults:
            raise _Faulty
        if two_sizes := benchmark.measure.two_sizes:
            two_sizes.name_of(findings.protocols, dump.tree.uri)
        if archive:
            for name, data in (await tasks.run(INSPECT, dump.files_to_upload)).items():
                archive.writestr(_member(name), data)
            packed = len(names) if benchmark.predictions.upload_folder is not None else masks[0]
        if fence:
            fence.check(afresh=True)
    findings.faults = findings.faults.advised(truth.index.advice)
    warnings = [*truth.warnings, *findings.warnings.messages(dump.tree.uri), *_unchecked(clips, guessed, findings)]
    every = sum(len(clip) * len(some) for clip, some in zip(clips, pairs.predictions, strict=True))
    if unscored and 0 < packed < every:
        warnings.append(
            f"{every - packed} first or last frames, which are not scored, are absent or faulty and not packed"
        )
    return Checked(dump.tree.uri, findings, videos, masks, warnings, packed, sightings)


def _unscored(clip: Clip, scored: Clip) -> Clip:
    """Return the clip's other frames, which a server may want all the same."""
    counted = set(scored.frames)
    others = clip.take([at for at, frame in enumerate(clip.frames) if frame not in counted])
    return replace(others, objects=known_objects(clip))


def _inspections(clips: list[Clip], pairs: Pairs, settings: Settings, packs: bool) -> Iterator[Inspection]:
    for piece in cut(clips, settings.benchmark.match, _MASKS_PER_TASK):
        paired = [PairedClip(clips[at], {MODEL: pairs.predictions[at]}).take(frames) for at, frames in piece.ranges]
        yield Inspection(settings, paired, packs)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr, member.compress_type = 0o100644 << 16, zipfile.ZIP_DEFLATED
    return member


def _coverage(clips: list[Clip], pairs: Pairs) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the whole videos and all videos; and the masks that are present and all that are needed."""
    lacking, states = set(), Counter[int]()
    for clip, predictions in zip(clips, pairs.predictions, strict=True):
        if not all(prediction.is_whole for prediction in predictions):
            lacking.add(clip.video)
        states.update(b"".join(layer.presence for prediction in predictions for layer in prediction.layers))
    videos = len({clip.video for clip in clips})
    return (videos - len(lacking), videos), (states[PRESENT], states[PRESENT] + states[ABSENT])


def _unchecked(clips: list[Clip], guessed: list[str], findings: Findings) -> list[str]:
    """Return warnings of what could not be checked, or passed and may still be wrong."""
    warnings = []
    if guessed:
        warnings.append(
            f"the truth has neither a list of frames nor JPEGImages for {counted(len(guessed), 'video')} "
            f"({samples(guessed)}), so frames missing at their ends, or numbered one off, cannot be noticed"
        )
    if unsized := list(dict.fromkeys(clip.video for clip in clips if clip.withheld and not clip.size)):
        warnings.append(
            f"the truth has no JPEGImages for {counted(len(unsized), 'video')} ({samples(unsized)}), "
            "so sizes are unchecked"
        )
    if findings.masks and findings.empty_masks == findings.masks and not findings.faults:
        warnings.append("every predicted mask is empty")
    return warnings
