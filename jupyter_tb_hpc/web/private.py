"""The API on a Unix socket, for the magic and the command line.

They cannot use Jupyter's URL: there may be no token, or a certificate that nobody trusts. Here
the directory's permissions are the login, since only this user can reach the socket.
"""

import asyncio
import contextlib
import functools
import os
import sys
from collections.abc import Awaitable
from typing import Any

from jupyter_server.serverapp import ServerApp
from tornado import web

from ..blocking import in_thread
from ..errors import RefusedError, UnknownError
from ..logdirs import mounts
from ..magic import arguments
from ..magic.real import container, mount_table
from ..service import Service
from . import api

MAGIC_WAIT = 15.0  # after this the frame shows the progress; the magic gives up at 60
SIGNAL_SPREAD = 1.0  # seconds in which a signal to a whole session ends its workers too
SHOW_EVENT = "https://jupyter-tb-hpc.invalid/events/show"


class PrivateHandler(web.RequestHandler):
    """Serves the same routes with no login, to whoever can open the socket."""

    def initialize(self, service: Service, routes: dict[str, api.Route]) -> None:
        self._service = service
        self._routes = routes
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

    post = patch = delete = get


def origin_of(call: api.Call) -> str:
    """Where users reach this server, as a browser has shown, or else as it is configured."""
    public = (
        os.environ.get("JUPYTERHUB_PUBLIC_URL") or call.handler.settings["server"].connection_url
    )
    return call.service.browser_origin or "/".join(public.split("/")[:3])


async def describe_server(call: api.Call) -> Any:
    return {
        "pid": os.getpid(),
        "home": os.path.expanduser("~"),
        "started": call.handler.settings["started"],
        "origin": origin_of(call),
    }


async def settled_board(call: api.Call) -> Any:
    return call.service.describe(await call.service.boards.settled(call.id))


async def open_for_magic(call: api.Call) -> Any:
    """Open a board for a stand-in, in the caller's Python and with our names for its folders."""
    service = call.service
    asked = call.body()
    body = arguments.request_from(asked["arguments"], asked["cwd"])
    if body is None:
        return {"python": sys.executable}
    note: str | None = "This runs inside a container, so the default environment serves the board."
    if asked["container"] in (None, container()):
        body["environment"], note = await service.environments.for_caller(
            asked.get("python"), asked["binary"], asked.get("python_variables")
        )
    theirs = mounts.parse(asked.get("mounts", ""))
    ours = mounts.parse(mount_table())
    logdirs = body["logdirs"]
    body["logdirs"], hidden = await in_thread(
        lambda: mounts.as_seen_here(logdirs, asked["cwd"], asked["variables"], theirs, ours),
        asked["cwd"],
    )
    request = await service.requests.read(body, asked["variables"])
    request.warnings.extend(filter(None, [note, *hidden]))
    was_active = False
    with contextlib.suppress(RefusedError):
        was_active = (await service.boards.get(request.spec.id)).is_active
    board, _ = await service.boards.open(request)
    port = arguments.port_in(asked["arguments"])
    service.ports.claim(port, board.id)
    has_left = not await first_of(call, service.boards.settled(board.id, MAGIC_WAIT))
    if has_left and asked.get("is_typed") and not was_active:
        await service.boards.stop(board.id)  # Ctrl-C came before the caller knew what to stop
    board = await service.boards.get(board.id)
    link = origin_of(call) + service.url_of(board)
    return {"board": service.describe(board), "link": link, "port": port, "was_active": was_active}


async def first_of(call: api.Call, *events: Awaitable[Any]) -> bool:
    """Wait for one of `events`, or for the client to leave. True if the first event came."""
    assert isinstance(call.handler, PrivateHandler)
    waits = [asyncio.ensure_future(e) for e in (*events, call.handler.client_left.wait())]
    done, _ = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    for wait in waits:
        wait.cancel()
    return done == {waits[0]}


async def hold_for_magic(call: api.Call) -> Any:
    """Answer when the board stops. The magic trusts any info file, so none may outlast that."""
    service = call.service
    board = await call.board()
    info = call.body()["info"]
    port = call.body()["port"]
    reminder = os.path.join(service.runtime.path, os.path.basename(info))
    with contextlib.suppress(OSError):
        os.symlink(info, reminder)  # for the next server, should we and the stand-in be killed
    ports = service.ports
    is_replaced = await first_of(
        call,
        ports.until_lost(port, board.id) if port else ports.until_claimed_for(board.id),
        service.boards.until(board.id, lambda now: not now.is_active),
    )
    for path in (reminder, info):
        with contextlib.suppress(OSError, RefusedError):
            await in_thread(functools.partial(os.unlink, path), path)
    return {"goes_on": is_replaced}


async def kill_for_magic(call: api.Call) -> None:
    """`!kill` stops the board. The end of a session signals its worker too, and must not."""
    board = await call.service.boards.until(call.id, lambda now: not now.is_active, SIGNAL_SPREAD)
    if board.is_active:
        await call.service.boards.stop(call.id)


async def hold_for_terminal(call: api.Call) -> Any:
    """Answer when the board is stopped or fails. One that sleeps is still there for its link."""
    boards = call.service.boards
    await first_of(call, boards.until(call.id, lambda now: now.state in ("stopped", "failed")))
    with contextlib.suppress(UnknownError):
        return {"error": (await call.board()).error}
    return {"error": None}


async def show_board(call: api.Call) -> None:
    """Have JupyterLab open the board's tab: in the window with the caller's terminal, if any."""
    server: ServerApp = call.handler.settings["server"]
    terminals = getattr(server.web_app.settings.get("terminal_manager"), "terminals", {})
    session = call.body()["session"]
    name = next((name for name, term in terminals.items() if term.ptyproc.pid == session), "")
    assert server.event_logger is not None
    server.event_logger.emit(schema_id=SHOW_EVENT, data={"id": call.id, "terminal": name})


CLIENT_ROUTES = [
    api.Route("GET", "/server", describe_server),
    api.Route("GET", "/settled/{id}", settled_board),
    api.Route("POST", "/magic", open_for_magic),
    api.Route("POST", "/magic/{id}/hold", hold_for_magic),
    api.Route("POST", "/magic/{id}/kill", kill_for_magic),
    api.Route("POST", "/terminal/{id}/hold", hold_for_terminal),
    api.Route("POST", "/show/{id}", show_board),
]


def app(service: Service, server: ServerApp, started: float) -> web.Application:
    return web.Application(
        [
            (pattern, PrivateHandler, {"service": service, "routes": methods})
            for pattern, methods in api.by_pattern(api.ROUTES + CLIENT_ROUTES).items()
        ],
        server=server,
        started=started,
        log_function=lambda _: None,
    )
