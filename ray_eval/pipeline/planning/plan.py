"""A run's plan: the truth's shards, and each model's files for them. No predicted pixel is read yet."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ray_eval import storage
from ray_eval.benchmarks.clips import Clip
from ray_eval.errors import InputError
from ray_eval.pipeline.engines import Engine
from ray_eval.pipeline.planning.dumps import Dump, nothing_matches, open_dump
from ray_eval.pipeline.planning.pairing import Pairs, folders_of, pair
from ray_eval.pipeline.planning.shards import Shard, cut, shard_key
from ray_eval.pipeline.planning.survey import Truth, survey
from ray_eval.pipeline.request import Request, Settings

_FRAMES_PER_TASK = 2_000, 50_000


@dataclass(frozen=True)
class Model:
    name: str
    root: str  # where its videos were found
    pairs: Pairs
    timings: dict[str, list[float]] | None
    keys: list[str] = field(default_factory=list)  # of its shards' files


@dataclass(frozen=True)
class Plan:
    truth: Truth
    shards: list[Shard]
    models: dict[str, Model]
    failed: dict[str, str]  # the cause, by model


def make_plan(request: Request, engine: Engine) -> Plan:
    truth = survey(request, engine)
    shards = cut(truth.clips, request.settings.protocol)
    found, failed = find_predictions(request, truth.clips, engine)
    models = {}
    for name, model in found.items():
        if model.pairs.faults:
            failed[name] = model.pairs.faults.message(model.root)
            continue
        stamps = truth.stamps, model.pairs.stamps
        models[name] = replace(model, keys=[shard_key(one, request.settings, model.root, *stamps) for one in shards])
    if request.settings.threshold is not None and models and not any(map(_has_binary_masks, models.values())):
        raise InputError(
            f"{request.settings.benchmark} does not take --threshold for masks of object ids, only for a folder of "
            "binary masks per object. Drop it."
        )
    return Plan(truth, shards, models, failed)


def find_predictions(
    request: Request, clips: Sequence[Clip], engine: Engine
) -> tuple[dict[str, Model], dict[str, str]]:
    """The models whose dumps could be opened and listed, and the cause for each of the others."""
    dumps, unopened = open_dumps(request, clips, engine)
    models, unlisted = pair_dumps(dumps, clips, request.settings, engine)
    for name in [name for name, model in models.items() if not model.pairs.any_match]:
        faults = models.pop(name).pairs.faults.messages(dumps[name].tree.uri)
        unlisted[name] = "\n".join([nothing_matches(dumps[name], clips, request.settings.protocol), *faults])
    return models, unopened | unlisted


def open_dumps(request: Request, clips: Sequence[Clip], engine: Engine) -> tuple[dict[str, Dump], dict[str, str]]:
    if request.settings.protocol.frames_are_tracks:
        expected = frozenset(frame for clip in clips for frame in clip.frames)
    else:
        expected = frozenset(target.folder.partition("/")[0] for clip in clips for target in clip.targets)
    tasks = [(uri, expected, request.settings, request.work) for uri in request.dumps.values()]
    waits = any(map(storage.is_remote, request.dumps.values()))
    opened = dict(zip(request.dumps, engine.map(open_dump, tasks, waits=waits), strict=True))
    storage.raise_unless_separate(opened.values())
    failed = {name: str(dump) for name, dump in opened.items() if isinstance(dump, InputError)}
    return {name: dump for name, dump in opened.items() if isinstance(dump, Dump)}, failed


def pair_dumps(
    dumps: dict[str, Dump], clips: Sequence[Clip], settings: Settings, engine: Engine
) -> tuple[dict[str, Model], dict[str, str]]:
    clips = [replace(clip, sources=()) for clip in clips]
    tasks_wanted = math.ceil(4 * engine.workers / max(len(dumps), 1))
    # An image benchmark's predictions share one folder, which is listed once.
    groups = [clips] if settings.protocol.frames_are_tracks else _whole_videos(clips, tasks_wanted)
    tasks = (
        (group, replace(dump, tree=dump.tree.only(folders_of(group, dump))), settings)
        for dump in dumps.values()
        for group in groups
    )
    results = iter(engine.map(pair, tasks, waits=any(storage.is_remote(dump.tree.uri) for dump in dumps.values())))
    models, failed = {}, {}
    for name, dump in dumps.items():
        pairs = Pairs()
        for result in itertools.islice(results, len(groups)):
            if isinstance(result, storage.CredentialsError):
                raise result
            if isinstance(result, InputError):
                failed[name] = str(result)
            else:
                pairs.update(result)
        if name not in failed:
            models[name] = Model(name, dump.tree.uri, pairs, _known_timings(dump))
    return models, failed


def _whole_videos(clips: Sequence[Clip], tasks_wanted: int) -> list[list[Clip]]:
    total = sum(len(clip) * len(clip.targets) for clip in clips)
    limit = min(max(total // tasks_wanted, _FRAMES_PER_TASK[0]), _FRAMES_PER_TASK[1])
    groups, size = list[list[Clip]](), limit
    for _, same_video in itertools.groupby(clips, lambda clip: clip.video):
        if size >= limit:
            groups.append([])
            size = 0
        for clip in same_video:
            groups[-1].append(clip)
            size += len(clip) * len(clip.targets)
    return groups


def _known_timings(dump: Dump) -> dict[str, list[float]] | None:
    """A round without a time is one without masks, which took none."""
    if dump.rounds is None or dump.rounds.timings is None:
        return None
    return {sample: [0.0 if math.isnan(t) else t for t in times] for sample, times in dump.rounds.timings.items()}


def _has_binary_masks(model: Model) -> bool:
    predictions = itertools.chain.from_iterable(model.pairs.predictions)
    return any(one.target.track is not None or one.streams[0].label for one in predictions)
