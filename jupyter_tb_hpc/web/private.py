"""The API on a Unix socket, for the magic and the command line.

They cannot use Jupyter's URL: there may be no token, or a certificate that nobody trusts. Here
the directory's permissions are the login, since only this user can reach the socket.
"""

import asyncio
import contextlib
import os
import socket
import sys
import time
from typing import Any

from jupyter_server.serverapp import ServerApp
from tornado import httpserver, netutil, web

from ..blocking import in_thread
from ..errors import RefusedError
from ..magic import arguments
from ..magic.connection import SOCKET_NAME, SOCKET_VARIABLE
from ..magic.standin import container
from ..service import Service
from . import api

MAGIC_PATIENCE = 15.0  # after this the frame shows the progress; the magic gives up at 60


class PrivateHandler(web.RequestHandler):
    """Serves the same routes with no login, to whoever can open the socket."""

    def initialize(self, service: Service, routes: dict[str, api.Route]) -> None:
        self._service, self._routes = service, routes
        self.client_left = asyncio.Event()

    def on_connection_close(self) -> None:
        self.client_left.set()

    async def get(self, board_id: str = "0") -> None:
        entry = self._routes.get(str(self.request.method))
        if entry is None:
            raise web.HTTPError(405)
        body, kind = await api.respond(entry, api.Call(self._service, self, int(board_id)))
        self.set_header("Content-Type", kind)
        self.finish(body)

    post = delete = get


async def describe_server(call: api.Call) -> Any:
    server: ServerApp = call.handler.settings["server"]
    public = os.environ.get("JUPYTERHUB_PUBLIC_URL") or server.connection_url
    return {
        "pid": os.getpid(),
        "home": os.path.expanduser("~"),
        "started": call.handler.settings["started"],
        "origin": call.service.browser_origin or "/".join(public.split("/")[:3]),
    }


async def settled_board(call: api.Call) -> Any:
    return call.service.describe(await call.service.boards.settled(call.id))


async def open_for_magic(call: api.Call) -> Any:
    service, asked = call.service, call.body()
    body = arguments.request_from(asked["arguments"], asked["cwd"])
    if body is None:
        return {"python": sys.executable}
    note: str | None = (
        "The kernel runs inside a container, so the default environment serves this board."
    )
    if asked["container"] in (None, container()):
        body["environment"], note = await service.environments.for_magic(
            asked["python"], asked["binary"]
        )
    request = await service.requests.read(body, asked["variables"])
    request.warnings.extend(filter(None, [note]))
    board, _ = await service.boards.open(request)
    board = await service.boards.settled(board.id, MAGIC_PATIENCE)
    return {"board": service.describe(board)}


async def hold_for_magic(call: api.Call) -> None:
    """Answer when the board stops. The magic trusts any info file, so none may outlast that."""
    assert isinstance(call.handler, PrivateHandler)
    board, info = await call.board(), call.body()["info"]
    reminder = os.path.join(call.service.runtime.path, os.path.basename(info))
    os.symlink(info, reminder)  # for the next server, should this one and the stand-in be killed
    waits = [
        asyncio.ensure_future(call.service.boards.until(board.id, lambda now: not now.is_active)),
        asyncio.ensure_future(call.handler.client_left.wait()),
    ]
    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    for wait in waits:
        wait.cancel()
    with contextlib.suppress(OSError, RefusedError):
        os.unlink(reminder)
        await in_thread(lambda: os.unlink(info), info)


CLIENT_ROUTES = [
    api.Route("GET", "/server", "read", describe_server),
    api.Route("GET", "/settled/{id}", "read", settled_board),
    api.Route("POST", "/magic", "execute", open_for_magic),
    api.Route("POST", "/magic/{id}/hold", "execute", hold_for_magic),
]


def bind(service: Service) -> socket.socket:
    path = os.path.join(service.runtime.path, SOCKET_NAME)
    listener = netutil.bind_unix_socket(path, mode=0o600)
    os.environ[SOCKET_VARIABLE] = path
    return listener


def serve(service: Service, listener: socket.socket, server: ServerApp) -> None:
    app = web.Application(
        [
            (pattern, PrivateHandler, {"service": service, "routes": methods})
            for pattern, methods in api.by_pattern(api.ROUTES + CLIENT_ROUTES).items()
        ],
        server=server,
        started=time.time(),
        log_function=lambda _: None,
    )
    httpserver.HTTPServer(app).add_socket(listener)
