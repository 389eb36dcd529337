"""A group of models on its way through the stages that they share: locate, pair, measure and store."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ray_eval.driver.dumps import Opened, Result, search_dump
from ray_eval.driver.progress import RunProgress
from ray_eval.driver.request import Request
from ray_eval.driver.tasks import LOCATE, MEASURE, OPEN, PAIR, STORE, Tasks
from ray_eval.driver.truths import Truth
from ray_eval.errors import InputError, SetupError
from ray_eval.execution import Ref, concerning, gather
from ray_eval.problems import Problems, samples
from ray_eval.protocol.faults import MISSING
from ray_eval.protocol.predictions.layout import Dump
from ray_eval.protocol.predictions.paired import PairedClip
from ray_eval.runs.folder import RunFolder
from ray_eval.runs.manifest import ModelRecord
from ray_eval.stages.measure.task import Counts, measure
from ray_eval.stages.pair.dumps import DumpRoot, explain_no_match, locate_dump, open_dump
from ray_eval.stages.pair.task import PairedShard, pair_shard
from ray_eval.stages.reduce.shard import ReducedShard, store_shard
from ray_eval.stages.unread import data_beside_masks
from ray_eval.storage import Sighting, Tree

OpenedDump = tuple[list[Sighting], Ref[Tree]] | InputError
Pieces = list[tuple[Ref[list[PairedClip]], int, str]]  # each with its masks per model, and its videos in words


@dataclass
class GroupMember:
    """A model that has not failed so far."""

    root: DumpRoot
    tree: Ref[Tree] | None  # all of the dump, kept until it is paired in case a fault needs explaining
    dump_parts: list[Ref[Dump]]
    sightings: list[Sighting]
    paired: list[PairedShard] = field(default_factory=list)  # by shard
    counted: dict[str, ReducedShard] = field(default_factory=dict)  # by key
    faults: Problems = field(default_factory=Problems)  # found in its pixels

    def record(self, uri: str) -> ModelRecord:
        warnings = Problems()
        for shard in self.paired:
            warnings.update(shard.warnings)
        keys, root = [shard.key for shard in self.paired], self.root.uri
        sightings = [*self.sightings, *(sighting for shard in self.paired for sighting in shard.sightings)]
        messages = [*self.root.warnings, *warnings.messages(root)]
        return ModelRecord(uri, root, keys, self.root.attributes, messages, sightings=sightings)


async def open_model(request: Request, name: str, tasks: Tasks) -> OpenedDump:
    """Return the opened dump, or the error, which fails this model only."""
    uri = request.dumps[name]
    try:
        with concerning(name):
            sightings, [tree] = await tasks.reading([uri]).run_keeping(
                OPEN, open_dump, uri, request.settings, request.work
            )
    except SetupError:
        raise
    except InputError as error:
        return error
    return sightings, tree


class ModelGroup:
    """`finished` has, for each of its models, the keys of the shards that need no counting."""

    def __init__(self, request: Request, truth: Truth, tasks: Tasks, finished: Mapping[str, Collection[str]]) -> None:
        self._request, self._truth, self._finished = request, truth, finished
        self._tasks = tasks.reading(request.dumps[name] for name in finished)
        self._pieces: list[Pieces] = []
        self.members: dict[str, GroupMember] = {}
        self.failed: dict[str, InputError] = {}

    async def pair(self, opened: Mapping[str, OpenedDump], masks_per_piece: int) -> None:
        """Find every fault that shows without reading pixels, so that no counting is spent on such a model."""
        await gather(*(self._locate(name, opened.get(name)) for name in self._finished))
        if not self.members:
            return
        paired = await gather(*(self._pair(index, masks_per_piece) for index in range(len(self._truth.shards))))
        self._pieces = [pieces for _, pieces in paired]
        for name in list(self.members):
            await self._judge(name, [by_model[name] for by_model, _ in paired])

    async def count(self, folder: RunFolder, progress: RunProgress) -> None:
        """Measure and store the shards that are not finished."""
        pieces_by_shard, self._pieces = self._pieces, []
        counting = [self._count(index, pieces, folder, progress) for index, pieces in enumerate(pieces_by_shard)]
        del pieces_by_shard  # each shard's pairing is freed as soon as that shard is stored
        await gather(*counting)
        if not counting:
            progress.skip(len(self._finished) * sum(shard.masks for shard in self._truth.shards))
        for name, member in list(self.members.items()):
            if member.faults:
                self._fail(name, InputError(member.faults.advised(self._truth.index.advice).message(member.root.uri)))

    def _fail(self, name: str, error: InputError) -> None:
        self.members.pop(name, None)
        self.failed[name] = error

    async def _locate(self, name: str, opened: OpenedDump | None) -> None:
        request, outline = self._request, self._truth.outline
        opened = opened or await open_model(request, name, self._tasks)
        if isinstance(opened, InputError):
            return self._fail(name, opened)
        sightings, tree = opened
        try:
            with concerning(name):
                converted, (root, parts) = await self._search(
                    lambda dump: self._tasks.run_keeping(
                        LOCATE, locate_dump, dump, outline, request.settings, request.work
                    ),
                    tree,
                )
        except SetupError:
            raise
        except InputError as error:
            return self._fail(name, error)
        self.members[name] = GroupMember(root, tree, parts, [*sightings, *converted, *root.sightings])
        return None

    async def _search(
        self, search: Callable[[Opened], Awaitable[Result]], dump: Opened
    ) -> tuple[list[Sighting], Result]:
        return await search_dump(search, dump, self._truth, self._request.settings, self._tasks, self._request.work)

    async def _pair(self, index: int, masks_per_piece: int) -> tuple[dict[str, PairedShard | InputError], Pieces]:
        dumps = {name: one.dump_parts[min(index, len(one.dump_parts) - 1)] for name, one in self.members.items()}
        videos, settings = self._truth.shards[index].videos, self._request.settings
        outcome, pieces = await self._tasks.run_keeping(
            PAIR, pair_shard, videos, dumps, self._finished, settings, masks_per_piece
        )
        return outcome.models | outcome.errors, list(
            zip(pieces, outcome.piece_masks, outcome.piece_videos, strict=True)
        )

    async def _judge(self, name: str, shards: Sequence[PairedShard | InputError]) -> None:
        member, faults = self.members[name], Problems()
        for shard in shards:
            if isinstance(shard, InputError):
                return self._fail(name, shard)
            member.paired.append(shard)
            faults.update(shard.faults)
        messages = faults.advised(self._truth.index.advice).messages(member.root.uri)
        tree, member.tree, member.dump_parts = member.tree, None, []
        assert tree is not None
        lacks_masks = faults.has(MISSING) or any(shard.warnings.has(MISSING) for shard in member.paired)
        if lacks_masks and not member.root.is_converted:
            (messages if messages else member.root.warnings).extend(
                await self._tasks.run(LOCATE, data_beside_masks, member.root.uri, tree)
            )
        if not any(shard.any_match for shard in member.paired):
            request, truth = self._request, self._truth
            arguments = truth.outline, truth.videos, request.settings, request.work
            _, explanation = await self._search(
                lambda dump: self._tasks.run(LOCATE, explain_no_match, dump, *arguments), tree
            )
            messages.insert(0, explanation)
        return self._fail(name, InputError("\n".join(messages))) if messages else None

    async def _count(self, index: int, pieces: Pieces, folder: RunFolder, progress: RunProgress) -> None:
        settings, device = self._request.settings, self._tasks.engine.device
        keys = {name: member.paired[index].key for name, member in self.members.items()}
        keys = {name: key for name, key in keys.items() if key not in self._finished[name]}
        progress.skip((len(self._finished) - len(keys)) * self._truth.shards[index].masks)
        if not keys:
            return
        models = list(keys)
        progress.start_counting()

        async def measure_piece(piece: Ref[list[PairedClip]], masks: int, videos: str) -> Ref[dict[str, Counts]]:
            with concerning(f"{samples(models)} on {videos}"):
                faults, [counts] = await self._tasks.run_keeping(MEASURE, measure, piece, models, settings, device)
            folder.fence.check()
            for name, found in faults.items():
                self.members[name].faults.update(found)
                keys.pop(name, None)
            progress.add_counted(masks * len(models))
            return counts

        counts = await gather(*(measure_piece(*piece) for piece in pieces))
        if keys:
            folder.withdraw_results()
            stored = await self._tasks.run(STORE, store_shard, counts, keys, settings, folder.uri, folder.fence)
            for name, shard in stored.items():
                self.members[name].counted[keys[name]] = shard
