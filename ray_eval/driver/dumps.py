"""Finding a dump's masks. Where it has no PNG files, its tables or arrays are converted first."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from ray_eval import storage
from ray_eval.driver.tasks import CONVERT, LOCATE, Tasks
from ray_eval.driver.truths import Truth
from ray_eval.errors import InputError
from ray_eval.execution import Ref, gather
from ray_eval.protocol.predictions.layout import Dump
from ray_eval.protocol.predictions.roots import NoMasksFound
from ray_eval.runs.settings import Settings
from ray_eval.stages import convert
from ray_eval.stages.pair.dumps import find_dump
from ray_eval.stages.unread import unread_files
from ray_eval.storage import Sighting, Tree

Result = TypeVar("Result")
Opened = Ref[Tree] | str  # a dump's tree, or its URI


async def search_dump(
    search: Callable[[Opened], Awaitable[Result]],
    dump: Opened,
    truth: Truth,
    settings: Settings,
    tasks: Tasks,
    work: str,
) -> tuple[list[Sighting], Result]:
    """Return what any conversion saw, and the result of `search`, which runs a task that looks for the dump's root."""
    try:
        return [], await search(dump)
    except NoMasksFound as error:
        plan, slices = await tasks.run_keeping(LOCATE, convert.plan, dump, truth.videos, settings, work)
        if not slices:
            unread = await tasks.run(LOCATE, unread_files, dump, work)
            raise InputError("\n".join([str(error), *unread])) from None
    converted = await gather(*(tasks.run_keeping(CONVERT, convert.convert, piece, work) for piece in slices))
    copies = [copy for _, [copy] in converted]
    _, [tree] = await tasks.run_keeping(LOCATE, convert.join_copies, plan, copies, truth.videos, settings)
    return plan.sightings, await search(tree)


async def whole_dump(
    uri: str, truth: Truth, settings: Settings, tasks: Tasks, work: str
) -> tuple[list[Sighting], Dump]:
    """Bring a dump's listing to the driver, with what was seen. Scoring has no need of that."""

    def search(dump: Opened) -> Awaitable[tuple[list[Sighting], Dump]]:
        return tasks.run(LOCATE, storage.with_sightings, find_dump, dump, truth.outline, settings, work)

    converted, (seen, dump) = await search_dump(search, uri, truth, settings, tasks, work)
    return [*converted, *seen], dump
