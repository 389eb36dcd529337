"""Bringing each model of a run up to date, from wherever its work had got to."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ray_eval.driver.groups import ModelGroup, OpenedDump
from ray_eval.driver.progress import RunProgress
from ray_eval.driver.request import Request
from ray_eval.driver.session import log
from ray_eval.driver.shards import SMALLEST_PIECE, masks_in, model_groups, piece_size, tasks_wanted
from ray_eval.driver.tasks import REDUCE, Tasks
from ray_eval.driver.truths import Truth
from ray_eval.errors import InputError, RayEvalError
from ray_eval.execution import concerning, gather
from ray_eval.problems import samples
from ray_eval.runs.digests import code_digest, key_of
from ray_eval.runs.folder import RunFolder, StoredShard
from ray_eval.runs.manifest import ModelRecord
from ray_eval.stages.reduce.model import reduce_model
from ray_eval.stages.reduce.shard import ReducedShard
from ray_eval.stages.reduce.tracks import Grouping
from ray_eval.stages.reduce.user_subsets import UserSubsets

_ATTEMPTS = 3
_SECONDS_BETWEEN_SAVES = 10
_INCOMPLETE = "some of its counts are absent or damaged. Name it with --pred again to finish it."
_ALL_SKIPPED = "nothing is left to score: every {} has missing predictions or no object. Check --pred and --truth."


class ModelScorer:
    """Records each model in the folder's manifest as it ends, scored or failed."""

    def __init__(
        self, request: Request, folder: RunFolder, truth: Truth, users: UserSubsets, tasks: Tasks, progress: RunProgress
    ) -> None:
        self._request, self._folder, self._truth, self._tasks, self._progress = request, folder, truth, tasks, progress
        self._grouping = Grouping(truth.index.subsets, truth.labels, users)  # type: ignore[arg-type]  # a task gets their value
        self._settings = replace(request.settings, split=truth.index.split)
        self._common_inputs = key_of(
            code_digest(), self._settings, truth.index.subsets, truth.index.labels_digest, truth.videos_chosen, users
        )
        self._saved = time.monotonic()
        self.errors: dict[str, InputError] = {}

    @property
    def subsets(self) -> list[str]:
        return self._grouping.names

    def is_reduced(self, record: ModelRecord) -> bool:
        """Whether the model's scores and official files are there, and would come out the same again."""
        return record.reduced_from == self._inputs_of(record) and self._folder.holds(record.files)

    async def score(self, names: Sequence[str], opened: dict[str, OpenedDump], runs_at_work: int) -> None:
        """Score these models from their dumps. `opened` has those that are open already, and is emptied."""
        shards, tasks = self._truth.shards, tasks_wanted(self._tasks.engine.width, runs_at_work)
        groups = model_groups(names, shards)
        size = piece_size(shards, len(groups), tasks)
        others = len(self._folder.manifest.standing) - len(names)
        self._progress.expect(names, others, masks_in(shards), len(shards))

        async def take_turns(waiting: Iterator[Sequence[str]]) -> None:
            for group in waiting:
                with concerning(samples(group)):
                    await self._score_group(group, {name: opened.pop(name) for name in group if name in opened}, size)

        # Enough groups to fill the workers, and no more: each holds its listings until it is counted.
        at_once, waiting = 2 + tasks * size // (4 * masks_in(shards) or 1), iter(groups)
        await gather(*(take_turns(waiting) for _ in range(min(at_once, len(groups)))))

    async def keep(self, name: str) -> None:
        """Score a model that is not named from the counts that the folder has of it, if anything has changed."""
        record = self._folder.manifest.models[name]
        if not self.is_reduced(record):
            shards = self._folder.stored_shards(name, record.shards)
            if not shards or await self._reduce(name, record, shards):
                self._fail(name, InputError(f"{record.root}: {_INCOMPLETE}"))

    async def require_binary_masks(self, names: Sequence[str]) -> None:
        """Refuse a threshold if there are faultless models, and each has masks of ids."""
        any_paired = False
        for name in names:
            group = ModelGroup(self._request, self._truth, self._tasks, {name: ()})
            await group.pair({}, SMALLEST_PIECE)
            if any(shard.has_binary_masks for member in group.members.values() for shard in member.paired):
                return
            any_paired |= bool(group.members)
        if any_paired:
            raise InputError(
                f"{self._settings.benchmark_name} does not take --threshold for masks of object ids, only for a "
                "folder of binary masks per object. Drop it."
            )

    async def _score_group(self, names: Sequence[str], opened: Mapping[str, OpenedDump], masks_per_piece: int) -> None:
        """Count and reduce, and do so again for models whose stored shards turn out to be damaged."""
        folder, progress = self._folder, self._progress
        finished = {name: folder.shards_of(name) for name in names}
        counted: dict[str, dict[str, ReducedShard]] = {name: {} for name in names}
        for _ in range(_ATTEMPTS):
            done = {name: {*finished[name], *counted[name]} for name in names}
            group = ModelGroup(self._request, self._truth, self._tasks, done)
            await group.pair(opened, masks_per_piece)
            await group.count(folder, progress)
            for name, error in group.failed.items():
                self._fail(name, error)
            reducing = []
            for name, member in group.members.items():
                record = member.record(self._request.dumps[name])
                counted[name] |= member.counted
                shards = [counted[name].get(key) or finished[name][key] for key in record.shards]
                reducing.append(self._reduce(name, record, shards))
            lost = dict(zip(group.members, await gather(*reducing), strict=True))
            names, progress = [name for name in lost if lost[name]], RunProgress.unseen()
            if not names:
                return
            log.warning(
                "%d files under frames/ are absent or damaged, and are counted again", sum(map(len, lost.values()))
            )
            for name in names:
                finished[name] = {key: shard for key, shard in finished[name].items() if shard[0] not in lost[name]}
        raise RayEvalError(f"files written to {folder.uri} keep vanishing or changing. Check that storage.")

    async def _reduce(self, name: str, record: ModelRecord, shards: Sequence[ReducedShard | StoredShard]) -> list[str]:
        """Record the model's outcome; or return the paths of the stored shards that are absent or damaged."""
        folder, earlier = self._folder, self._folder.found.models.get(name)
        inputs, is_stored = self._inputs_of(record), not any(isinstance(shard, ReducedShard) for shard in shards)
        if earlier and is_stored and earlier.reduced_from == inputs and (earlier.failed or folder.holds(earlier.files)):
            files = earlier.files
        else:
            folder.withdraw_results()
            slim = replace(record, sightings=[], files={})
            common = self._grouping, self._truth.videos_chosen, self._settings, folder.uri, folder.fence
            with concerning(name):
                reduced = await self._tasks.run(REDUCE, reduce_model, name, slim, shards, *common)
            if reduced.lost:
                return reduced.lost
            if reduced.refusal:
                self._fail(name, reduced.refusal)
                return []
            files = reduced.files
        if not files:
            cause = _ALL_SKIPPED.format(self._settings.benchmark.metrics.noun)
            self._fail(name, InputError(f"{record.root}: {cause}"), inputs)
            return []
        folder.record(name, replace(record, reduced_from=inputs, files=files))
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            folder.save_progress()  # so that a resumed sweep need not open this model again
            self._saved = time.monotonic()
        return []

    def _inputs_of(self, record: ModelRecord) -> str:
        return key_of(self._common_inputs, record.root, record.shards, record.attributes, record.warnings)

    def _fail(self, name: str, error: InputError, reduced_from: str = "") -> None:
        uri = self._request.dumps.get(name) or self._folder.manifest.models[name].uri
        self.errors[name] = error
        self._folder.record(name, ModelRecord(uri, uri, failed=str(error), reduced_from=reduced_from))
