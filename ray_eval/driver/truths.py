"""The truth of a run. Runs that use the same one open, convert, index and list it once."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ray_eval.driver.request import Request
from ray_eval.driver.shards import Shard, cut_shards
from ray_eval.driver.tasks import INDEX, LIST, OPEN, SURVEY, Tasks
from ray_eval.errors import InputError
from ray_eval.execution import Ref, gather
from ray_eval.problems import counted, samples
from ray_eval.protocol.accents import composed
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.predictions.outlines import TruthOutline
from ray_eval.protocol.truth.catalogue import Images, Labels, NotInTruth
from ray_eval.runs.digests import key_of
from ray_eval.runs.settings import Settings
from ray_eval.stages.index import catalogue
from ray_eval.stages.index.catalogue import IndexRequest, TruthIndex, VideoChunk
from ray_eval.stages.index.survey import Survey, VideoClips, clips_in, survey_videos
from ray_eval.stages.unread import unread_files
from ray_eval.storage import Sighting, Tree

Result = TypeVar("Result")
_Listing = tuple[list[Sighting], list[Ref[Tree]]]


@dataclass(frozen=True)
class Truth:
    tree: Ref[Tree]
    request: IndexRequest
    index: TruthIndex
    labels: Ref[Labels]
    known: Ref[Any]  # what predictions are checked against
    shards: list[Shard]
    videos_chosen: int  # also those that have nothing to score
    has_binary_targets: bool
    layout_digest: str  # of the videos, tracks and frames, in whatever order
    objects_digest: str  # of which objects count, and which of them each expression means
    files_digest: str  # of all that, and of the files' sizes and times
    sightings: list[Sighting]
    warnings: list[str]

    @property
    def videos(self) -> list[tuple[Ref[list[VideoClips]], slice]]:
        return [some for shard in self.shards for some in shard.videos]

    @property
    def outline(self) -> TruthOutline:
        return TruthOutline(self.request.settings.benchmark_name, [shard.outline for shard in self.shards], self.known)


class Truths:
    """Converted copies go under `work`."""

    def __init__(self, tasks: Tasks, work: str) -> None:
        self._tasks, self._work = tasks, work
        self._begun: dict[Hashable, asyncio.Task[Any]] = {}
        self._listings: dict[tuple[str, str], asyncio.Task[_Listing]] = {}  # by root and folder
        self._indexing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def survey(self, request: Request, for_scoring: bool = True) -> Truth:
        """Return the truth. With `for_scoring`, clips hold the scored frames only, and none may be withheld."""
        # Runs that differ only in how they read and measure predictions share their truth.
        settings = replace(request.settings, videos=None, missing="error", threshold=None, resize=False, tolerance=None)
        asked = IndexRequest(settings, request.files, self._work)
        key = request.truth, asked, request.videos, for_scoring
        return await self._once(key, lambda: self._survey(request, asked, for_scoring))

    async def close(self) -> None:
        """Cancel the work that nobody waits for any more, and wait for tasks that may still write a copy."""
        if unfinished := [task for task in (*self._begun.values(), *self._listings.values()) if not task.done()]:
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    def _once(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Result]]) -> Awaitable[Result]:
        if key not in self._begun:
            self._begun[key] = asyncio.create_task(work())
        return asyncio.shield(self._begun[key])

    async def _survey(self, request: Request, asked: IndexRequest, for_scoring: bool) -> Truth:
        tasks = self._tasks.reading([request.truth, *dict(request.files).values()]).running(asked.settings.plugin)
        opening = asked.settings.benchmark.truth.open, request.truth, self._work
        sightings, [tree] = await self._once(opening, lambda: tasks.run_keeping(OPEN, catalogue.open_truth, *opening))
        try:
            truth = await self._survey_tree(tree, request, asked, for_scoring, tasks)
        except NotInTruth as error:
            unread = await tasks.run(INDEX, unread_files, tree, self._work)
            raise InputError("\n".join([error.cause, *unread]) if unread else str(error)) from None
        return replace(truth, sightings=[*sightings, *truth.sightings])

    async def _survey_tree(
        self, tree: Ref[Tree], request: Request, asked: IndexRequest, for_scoring: bool, tasks: Tasks
    ) -> Truth:
        settings = asked.settings

        async def read_index() -> tuple[TruthIndex, list[Ref[Any]]]:
            async with self._indexing[request.truth]:  # so that the second to need a converted file finds it
                return await tasks.run_keeping(INDEX, catalogue.read_index, tree, asked)

        index, [labels, known, *chunks] = await self._once((request.truth, asked), read_index)

        async def survey_chunk(chunk: Ref[VideoChunk], videos: list[str]) -> tuple[Survey, Ref[list[VideoClips]]]:
            listings = await self._listed(tasks, index, chunk, videos)
            trees = [listed for _, [listed] in listings]
            found, [clips] = await tasks.run_keeping(
                SURVEY, survey_videos, chunk, set(videos), trees, settings, for_scoring
            )
            found.sightings += [sighting for seen, _ in listings for sighting in seen]
            return found, clips

        chosen = list(zip(chunks, _chosen_videos(index, request), strict=True))
        surveys = await gather(*(survey_chunk(chunk, videos) for chunk, videos in chosen if videos))
        whole = Survey(sightings=[*index.sightings])
        for found, _ in surveys:
            whole.update(found)
        if whole.faults:
            if not whole.public and not whole.withheld:
                held = await tasks.run(INDEX, catalogue.folders_found, tree, asked)
                causes, advice = whole.faults.causes_and_advice(index.where)
                raise NotInTruth(f"{causes}\nIt holds {held}.", advice)
            raise InputError(whole.faults.message(index.where))
        if for_scoring:
            _refuse_withheld(whole, settings, index.where)
        if not whole.videos:
            raise InputError(
                f"{index.where} has nothing to score: no video has an object and a frame other than its first frame "
                "and its last. Check --truth and --split."
            )
        warnings = [*index.warnings, *whole.warnings.messages(index.where)]
        if index.split is None and settings.split is not None:
            warnings.append(f"no split list was found in {request.truth}, so every video there counts")
        shards = cut_shards([(clips, found.videos) for found, clips in surveys])
        digests = key_of(whole.layout_digest), key_of(whole.objects_digest), key_of(whole.files_digest)
        seen = list(dict.fromkeys(whole.sightings))
        count, is_binary = sum(len(videos) for _, videos in chosen), whole.has_binary_targets
        return Truth(tree, asked, index, labels, known, shards, count, is_binary, *digests, seen, warnings)

    async def _listed(
        self, tasks: Tasks, index: TruthIndex, chunk: Ref[VideoChunk], videos: list[str]
    ) -> list[_Listing]:
        """Return listings that cover the videos' folders in a store, reusing those that any run has asked for."""
        keys = [(index.where, folder) for video in videos for folder in index.remote_folders.get(video, ())]
        if new := [key for key in keys if key not in self._listings]:
            listing = tasks.run_keeping(LIST, catalogue.list_folders, chunk, [folder for _, folder in new])
            self._listings |= dict.fromkeys(new, asyncio.create_task(listing))
        return await gather(*map(asyncio.shield, dict.fromkeys(self._listings[key] for key in keys)))


async def clips_and_images(truth: Truth, tasks: Tasks) -> tuple[list[Clip], Images | None]:
    """Bring the truth's clips to the driver, with the folder of its JPEG frames. Scoring needs neither there."""
    clips = await tasks.run(SURVEY, clips_in, truth.videos)
    return clips, await tasks.run(INDEX, catalogue.images_of, truth.tree, truth.request)


def _chosen_videos(index: TruthIndex, request: Request) -> Sequence[list[str]]:
    if request.videos is None:
        return index.videos_by_chunk
    known = {composed(video): None for videos in index.videos_by_chunk for video in videos}
    if unknown := [name for name in request.videos if composed(name) not in known]:
        raise InputError(
            f"--videos lists {len(unknown)} that are not in this split of {request.truth}: {samples(unknown)}\n"
            f"Its videos are {samples(list(known))}. Write one name per line, and check --split."
        )
    wanted = set(map(composed, request.videos))
    return [[video for video in videos if composed(video) in wanted] for videos in index.videos_by_chunk]


def _refuse_withheld(survey: Survey, settings: Settings, where: str) -> None:
    # The survey names a video once for each of its clips.
    public, lacking = ([*dict.fromkeys(names)] for names in (survey.public, survey.lacking))
    if survey.withheld and (not public or len(set(survey.prompted)) > len(public)):
        other = "choose another --split" if settings.split == "train" else "score the training split with --split train"
        other = other if settings.split else "score the training split. For single images, pass --all-frames"
        raise NotInTruth(
            f"{where} has objects' first frames only, or no annotations at all: this split is scored by a server.\n"
            f"Prepare an upload with `ray-eval check {settings.benchmark_name} --pack OUT.zip`, or {other}."
        )
    if lacking:
        raise InputError(
            f"{where} lacks the true masks of {counted(len(lacking), 'listed video')}: {samples(lacking)}\n"
            f"It has those of {samples(public)}. Copy the data set again, or choose videos with --videos."
        )
