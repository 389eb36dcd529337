"""Checking one dump from start to end."""

import contextlib
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ray_eval import storage
from ray_eval.api.checking.inspection import MODEL, Findings, Inspection, inspect
from ray_eval.api.checking.withheld import Known, complete, known_objects
from ray_eval.benchmarks.clips import Clip
from ray_eval.driver.request import Request
from ray_eval.driver.tasks import INSPECT, LOCATE, PAIR, Tasks
from ray_eval.driver.truths import Truths, clips_and_images
from ray_eval.errors import InputError
from ray_eval.execution import Stage, gather
from ray_eval.problems import samples
from ray_eval.runs.settings import Settings
from ray_eval.stages.pair.dumps import find_dump
from ray_eval.stages.pair.pairing import PairedClip, Pairs, pair
from ray_eval.stages.pair.pieces import cut
from ray_eval.storage import Fence, Sighting, text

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
    clips, images = await clips_and_images(truth, settings, tasks)
    sightings = list(truth.sightings)

    async def witnessed(stage: Stage, function: Callable[..., Result], *args: Any) -> Result:
        seen, result = await tasks.run(stage, storage.with_sightings, function, *args)
        sightings.extend(seen)
        return result

    dump = await witnessed(LOCATE, find_dump, uri, truth.outlines, settings, request.work)
    known = [
        one for one in await witnessed(LOCATE, complete, clips, images, dump) if len(one.clip) and one.clip.targets
    ]
    if not known:
        raise InputError(
            f"{request.truth} names no frames to check. Add its JPEGImages or its index, and check --truth."
        )
    skips_ends = settings.protocol.skips_ends and not settings.all_frames
    scored = [replace(one, clip=one.clip.without_ends()) if skips_ends and len(one.clip) > 2 else one for one in known]
    pairs = await witnessed(PAIR, pair, [one.clip for one in scored], dump, settings)
    inspections = [*_inspections(scored, pairs, settings, pack is not None)]
    if pack and (ends := [replace(one, clip=_ends(one.clip)) for one in known if skips_ends and len(one.clip) > 2]):
        end_pairs = await witnessed(PAIR, pair, [one.clip for one in ends], dump, settings)
        inspections += (replace(one, optional=True) for one in _inspections(ends, end_pairs, settings, True))
    findings, packed = Findings(faults=pairs.faults, notes=pairs.notes), 0
    with contextlib.suppress(_Faulty), contextlib.ExitStack() as stack:
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(storage.create(pack)), "w")) if pack else None
        names = set[str]()

        async def take_in(inspection: Inspection) -> None:
            more = await tasks.run(INSPECT, inspect, inspection)
            findings.update(more)
            for name, data in more.packed:
                if archive and name not in names:  # Ref-AVS rows may share a prediction
                    names.add(name)
                    archive.writestr(_member(name), data)

        await gather(*map(take_in, inspections))
        if findings.faults:
            raise _Faulty
        if archive and dump.rounds and dump.rounds.timings is not None:
            archive.writestr(_member("timings.csv"), _timings_csv(dump.rounds.timings))
        packed = len(names)
        if fence:
            fence.check(afresh=True)
    warnings = [*truth.warnings, *findings.notes.messages(dump.tree.uri), *_doubts(known, findings)]
    every = sum(len(one.clip) * len(some) for one, some in zip(known, pairs.predictions, strict=True))
    if skips_ends and 0 < packed < every:
        warnings.append(
            f"{every - packed} first or last frames, which are not scored, are absent or faulty and not packed"
        )
    return Checked(dump.tree.uri, findings, *_coverage(scored, pairs), warnings, packed, sightings)


def _ends(clip: Clip) -> Clip:
    return replace(clip.take(slice(None, None, len(clip) - 1)), objects=known_objects(clip))


def _inspections(known: list[Known], pairs: Pairs, settings: Settings, packs: bool) -> Iterator[Inspection]:
    for piece in cut([one.clip for one in known], settings.protocol, _MASKS_PER_TASK):
        clips = [PairedClip(known[at].clip, {MODEL: pairs.predictions[at]}).take(frames) for at, frames in piece.ranges]
        yield Inspection(settings, clips, [known[at].size for at, _ in piece.ranges], packs)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr, member.compress_type = 0o100644 << 16, zipfile.ZIP_DEFLATED
    return member


def _timings_csv(timings: dict[str, list[float]]) -> bytes:
    rows = [
        (*sample.rsplit("/start_", 1), number, seconds)
        for sample, times in timings.items()
        for number, seconds in enumerate(times, 1)
        if seconds >= 0
    ]
    return text.csv_bytes([("video", "start", "round", "seconds"), *rows])


def _coverage(known: list[Known], pairs: Pairs) -> tuple[tuple[int, int], tuple[int, int]]:
    presence = [
        (one.clip.video, stream.presence)
        for one, predictions in zip(known, pairs.predictions, strict=True)
        for prediction in predictions
        for stream in prediction.streams
    ]
    videos, lacking = {video for video, _ in presence}, {video for video, flags in presence if 0 in flags}
    masks = sum(sum(flags) for _, flags in presence), sum(len(flags) for _, flags in presence)
    return (len(videos - lacking), len(videos)), masks


def _doubts(known: list[Known], findings: Findings) -> list[str]:
    doubts = []
    if guessed := [one.clip.video for one in known if one.guessed]:
        doubts.append(
            f"the truth has neither a list of frames nor JPEGImages for {len(guessed)} videos ({samples(guessed)}), "
            "so frames missing at their ends, or numbered one off, cannot be noticed"
        )
    if unsized := list(dict.fromkeys(one.clip.video for one in known if one.clip.withheld and not one.size)):
        doubts.append(
            f"the truth has no JPEGImages for {len(unsized)} videos ({samples(unsized)}), so sizes are unchecked"
        )
    if findings.masks and findings.empty_masks == findings.masks and not findings.faults:
        doubts.append("every predicted mask is empty")
    return doubts
