"""Checking one dump from start to end."""

import contextlib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ray_eval import storage
from ray_eval.benchmarks.clips import Clip
from ray_eval.errors import InputError
from ray_eval.pipeline.checking.inspection import MODEL, Findings, Inspection, inspect
from ray_eval.pipeline.checking.withheld import Known, complete, known_objects
from ray_eval.pipeline.engines import Engine
from ray_eval.pipeline.planning.dumps import Dump
from ray_eval.pipeline.planning.pairing import Pairs
from ray_eval.pipeline.planning.plan import open_dumps, pair_dumps
from ray_eval.pipeline.planning.shards import cut
from ray_eval.pipeline.planning.survey import Truth, samples
from ray_eval.pipeline.request import Request, Settings
from ray_eval.pipeline.workers.batches import Work
from ray_eval.storage import text


@dataclass(frozen=True)
class Checked:
    root: str
    findings: Findings
    videos: tuple[int, int]  # with all their masks, of how many
    masks: tuple[int, int]  # present, of how many
    warnings: list[str]
    packed: int = 0  # files


class _Faulty(Exception):
    """Leaves the archive's block, so that no archive appears."""


def check(request: Request, model: str, truth: Truth, engine: Engine, pack: str | None = None) -> Checked:
    """`truth` is surveyed with all its frames. The archive `pack` is written only if there is no fault."""
    uri = request.dumps[model]
    if pack and any(pack == other or pack.startswith(f"{other}/") for other in (uri, request.truth)):
        raise InputError(f"{pack} would be written over or into an input. Choose another place for the archive.")
    dumps, failed = open_dumps(replace(request, dumps={model: uri}), truth.clips, engine)
    if failed:
        raise InputError(failed[model])
    dump, settings = dumps[model], request.settings
    known = [one for one in complete(truth.clips, truth.catalogue.images, dump) if len(one.clip) and one.clip.targets]
    if not known:
        raise InputError(
            f"{request.truth} names no frames to check. Add its JPEGImages or its index, and check --truth."
        )
    skips_ends = settings.protocol.skips_ends and not settings.all_frames
    scored = [replace(one, clip=one.clip.without_ends()) if skips_ends and len(one.clip) > 2 else one for one in known]
    pairs = _pair(dump, scored, settings, engine)
    tasks = [*_inspections(scored, pairs, settings, pack is not None)]
    if pack and (ends := [replace(one, clip=_ends(one.clip)) for one in known if skips_ends and len(one.clip) > 2]):
        unscored = _inspections(ends, _pair(dump, ends, settings, engine), settings, True)
        tasks += (replace(one, optional=True) for one in unscored)
    findings, packed = Findings(faults=pairs.faults, notes=pairs.notes), 0
    with contextlib.suppress(_Faulty), contextlib.ExitStack() as stack:
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(storage.create(pack)), "w")) if pack else None
        names = set[str]()
        for more in stack.enter_context(contextlib.closing(engine.count(inspect, tasks))):
            findings.update(more)
            for name, data in more.packed:
                if archive and name not in names:  # Ref-AVS rows may share a prediction
                    names.add(name)
                    archive.writestr(_member(name), data)
        if findings.faults:
            raise _Faulty
        if archive and dump.rounds and dump.rounds.timings is not None:
            archive.writestr(_member("timings.csv"), _timings_csv(dump.rounds.timings))
        packed = len(names)
    warnings = [*truth.warnings, *findings.notes.messages(dump.tree.uri), *_doubts(known, findings)]
    every = sum(len(one.clip) * len(some) for one, some in zip(known, pairs.predictions, strict=True))
    if skips_ends and 0 < packed < every:
        warnings.append(
            f"{every - packed} first or last frames, which are not scored, are absent or faulty and not packed"
        )
    return Checked(dump.tree.uri, findings, *_coverage(scored, pairs), warnings, packed)


def _pair(dump: Dump, known: list[Known], settings: Settings, engine: Engine) -> Pairs:
    models, failed = pair_dumps({MODEL: dump}, [one.clip for one in known], settings, engine)
    if failed:
        raise InputError(failed[MODEL])
    return models[MODEL].pairs


def _ends(clip: Clip) -> Clip:
    return replace(clip.take(slice(None, None, len(clip) - 1)), objects=known_objects(clip))


def _inspections(known: list[Known], pairs: Pairs, settings: Settings, packs: bool) -> Iterator[Inspection]:
    for shard in cut([one.clip for one in known], settings.protocol):
        works = [Work(known[p.clip].clip, {MODEL: pairs.predictions[p.clip]}).take(p.frames) for p in shard.parts]
        yield Inspection(settings, works, [known[part.clip].size for part in shard.parts], packs)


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
