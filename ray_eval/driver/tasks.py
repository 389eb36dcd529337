"""The stages that tasks are named after, and the way a run starts them."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ray_eval import storage
from ray_eval.errors import InputError, PluginError
from ray_eval.execution import Engine, KeptDying, Ref, SharedPath, Stage
from ray_eval.plugins.plugin import Plugin

Result = TypeVar("Result")
Part = TypeVar("Part")

# Later stages go first, so that work is finished and stored before more is begun.
LOOK = Stage("look")
OPEN = Stage("open")
INDEX = Stage("index", 1)
LIST = Stage("list", 1)
SURVEY = Stage("survey", 1)
VERIFY = Stage("verify", 1)
LOCATE = Stage("locate", 1)
CONVERT = Stage("convert", 1)
PAIR = Stage("pair", 2)
INSPECT = Stage("inspect", 3)
MEASURE = Stage("measure", 3, counts=True)
STORE = Stage("store", 4)
REDUCE = Stage("reduce", 5)
PUBLISH = Stage("publish", 6)

# The first outlasts the half second for which a process keeps a missed look-up.
CREDENTIALS_PAUSES_SECONDS = 0.6, 2, 4, 8


@dataclass(frozen=True)
class Tasks:
    """Starts tasks that need to see certain local paths of the driver's."""

    engine: Engine
    shared: tuple[SharedPath, ...] = ()
    plugin: Plugin | None = None  # whose code they run

    def running(self, plugin: Plugin | None) -> "Tasks":
        """Return tasks whose crashes count against this plug-in, and so end only its own run."""
        return replace(self, plugin=plugin)

    def reading(self, uris: Iterable[str | None]) -> "Tasks":
        """Return tasks that need these inputs too. One that even the driver lacks is another fault."""
        if not self.engine.joined:
            return self
        local = (uri for uri in uris if uri and not storage.is_remote(uri) and os.path.exists(uri))
        return replace(self, shared=(*self.shared, *(SharedPath(path, path) for path in local)))

    def writing(self, folder: str, fence: storage.Fence) -> "Tasks":
        """Return tasks that need this folder too. Its lock is the proof: each node may have a folder of that name."""
        return (
            self if storage.is_remote(folder) else replace(self, shared=(*self.shared, SharedPath(folder, fence.lock)))
        )

    async def require_shared(self) -> None:
        await self.engine.require_shared(self.shared)

    async def run(self, stage: Stage, function: Callable[..., Result], *args: Any) -> Result:
        return await self._result_of(lambda: self.engine.run(stage, function, *args, shared=self.shared))

    async def run_keeping(
        self, stage: Stage, function: Callable[..., tuple[Result, Sequence[Part]]], *args: Any
    ) -> tuple[Result, list[Ref[Part]]]:
        return await self._result_of(lambda: self.engine.run_keeping(stage, function, *args, shared=self.shared))

    async def _result_of(self, run: Callable[[], Awaitable[Result]]) -> Result:
        try:
            return await _despite_missed_credentials(run)
        except KeptDying as error:
            if self.plugin is None:
                raise
            raise PluginError(f"the plug-in {self.plugin.origin} may be crashing its workers: {error}") from None


async def _despite_missed_credentials(run: Callable[[], Awaitable[Result]]) -> Result:
    """Return a task's result. Start it again if its worker found no credentials, unless the driver finds none either.

    A cloud's metadata service turns away some of the workers that ask it at the same moment.
    """
    for pause in CREDENTIALS_PAUSES_SECONDS:
        try:
            return await run()
        except storage.MissingCredentials as missing:
            await asyncio.sleep(pause)
            try:
                storage.backend(missing.uri).stat(missing.uri)
            except InputError as error:
                if isinstance(error, storage.CredentialsError):  # any other, such as a denial, took credentials to get
                    raise
    return await run()
