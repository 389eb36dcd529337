"""`ray-eval report --serve`: the page and any of its frames, for this machine alone."""

import asyncio
import contextlib
import os
import secrets
import signal
import socket
from collections.abc import Callable, Collection, Sequence

from aiohttp import web

from ray_eval.errors import InputError
from ray_eval.report.comparison.contests import gather
from ray_eval.report.comparison.sources import Source
from ray_eval.report.frames.reader import FrameReaders
from ray_eval.report.page import SERVED, render_page
from ray_eval.report.server.panels import Panels
from ray_eval.report.server.routes import application

LOOPBACK = "127.0.0.1"
_GRACE_SECONDS = 1  # for requests that are under way when it stops


def serve(sources: Sequence[Source], models: Collection[str], port: int, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C or SIGTERM. The address is announced once any frame can be had at once. Port 0 is any."""
    with _listening(port) as listener, FrameReaders() as readers:
        panels = Panels([entry for contest in gather(sources, models) for entry in contest.entries], readers)
        page, token = render_page(sources, models, SERVED), secrets.token_urlsafe(24)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(_until_stopped(application(token, page, panels), listener, lambda: announce(address)))


def _listening(port: int) -> socket.socket:
    """The port is taken first, so that a refusal does not wait for the page."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot listen on port {port}: {cause}. Give --serve another port, or none.") from None


async def _until_stopped(app: web.Application, listener: socket.socket, announce: Callable[[], None]) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # on Windows, where Ctrl-C arrives as KeyboardInterrupt
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_GRACE_SECONDS)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        announce()
        await stopped.wait()
    finally:
        await runner.cleanup()
