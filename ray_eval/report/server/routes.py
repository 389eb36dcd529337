"""The two things that are served, and who gets them. No part of a request ever names a file."""

import asyncio
import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

from ray_eval.report.frames.stored import NotInRun
from ray_eval.report.server.panels import Panels

# With any port, as a tunnel has its own. A web site that points its own name at this machine sends that name.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page has the rest of its policy inside
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Server": "ray-eval",
    "X-Content-Type-Options": "nosniff",
}
_MOST_MODELS = 2


def application(token: str, page: bytes, panels: Panels) -> web.Application:
    """The token is the first part of every path. Unlike a cookie, it is not sent to other ports of this machine."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not _OWN_HOST.fullmatch(host) or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="This server answers only its own page, at 127.0.0.1 or localhost.")
        given = request.raw_path.partition("?")[0].removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that `ray-eval report --serve` printed last.")
        return await handler(request)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    async def add_slash(_: web.Request) -> web.Response:
        raise web.HTTPFound(f"/{token}/")

    async def send_page(_: web.Request) -> web.Response:
        return web.Response(body=page, content_type="text/html", charset="utf-8")

    async def send_frame(request: web.Request) -> web.Response:
        query = request.query
        runs, models, tracks = (query.getall(name, []) for name in ("run", "model", "track"))
        if not (0 < len(runs) == len(models) == len(tracks) <= _MOST_MODELS and {"video", "frame"} <= query.keys()):
            raise web.HTTPBadRequest(text="Give a video, a frame and one or two runs, each with a model and a track.")
        wanted = [*zip(runs, models, tracks, strict=True)], query["video"], query["frame"]
        try:
            return web.json_response(await asyncio.to_thread(panels.of, *wanted, query.get("zoom") == "1"))
        except NotInRun as error:
            raise web.HTTPNotFound(text=str(error)) from None

    app = web.Application(middlewares=[guard])
    app.on_response_prepare.append(add_headers)
    app.router.add_get(f"/{token}", add_slash)
    app.router.add_get(f"/{token}/", send_page)
    app.router.add_get(f"/{token}/frame", send_frame)
    return app
