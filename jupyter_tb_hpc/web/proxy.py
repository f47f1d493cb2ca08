"""A board's URL: TensorBoard or Runs when it runs, and otherwise a page that says why not.

A browser has six connections to Jupyter, so nothing may wait for ever, and yet a slow answer must
be left alone. While a reply keeps us waiting, the worker is pinged. After three seconds with no
answer and no CPU time used, all requests get 504 until it answers.
"""

import asyncio
import contextlib
import json
import re
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any
from urllib.parse import unquote

from jupyter_server_proxy.handlers import ProxyHandler
from tornado import web

from .. import dashboard
from ..blocking import in_thread
from ..boards.board import Board
from ..boards.spec import FIRST_ID
from ..errors import RefusedError, TooLargeError, UnknownError
from ..launch.process import SilentWorkerError
from ..launch.transport import Reply
from ..magic.stock import request_behind_port
from ..portable import wire
from ..service import Service
from ..validation import TEXTS, Schema, check
from . import origin, pages, upstream
from .api import Call, status_of
from .handlers import authorize
from .job_news import PAGE_PATIENCE, tell_of_jobs

# All else stays here, so that no cookie or token reaches a plugin, whatever a site calls it.
PASSED_HEADERS = re.compile(
    r"Accept.*|Cache-Control|Content-Type|If-.*|Range|Sec-Fetch-Mode|User-Agent|X-Tensorboard.*",
    re.I,
)
WRAPPED_METHODS = ("write", "redirect", "set_header", "set_cookie", "set_status", "flush", "finish")
VIEW = re.compile(r"^(experiment/[^/]*/)+")
MAX_VIEW = 2**18
SECRET_ARGUMENTS = {"token", "_xsrf"}
MAX_BODY = 16 * 2**20
QUICK_START = 1.5  # seconds that a page load waits before it shows progress instead
STATUS_OF_STATE = {"starting": 202, "asleep": 409, "stopped": 409, "failed": 502}
HIDING: Schema = {
    "type": "object",
    "title": "a JSON object with the ids of runs, and whether to hide them",
    "required": ["ids", "isHidden"],
    "properties": {"ids": TEXTS, "isHidden": {"type": "boolean", "title": "true or false"}},
}


class BoardHandler(ProxyHandler):  # type: ignore[misc]
    """Keeps jupyter-server-proxy's login check, and replaces its buffered relay.

    That class buffers whole replies, and tornado's client cannot hold a sender back.
    Its XSRF check is a no-op, which lets JupyterHub accept the cookie; `origin` takes its place.
    """

    SUPPORTED_METHODS = ("GET", "HEAD", "POST")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # For websockets, the base class wraps these. Its wrappers lose the future of `flush`,
        # and make every request a reference cycle, whose collection stalls Jupyter.
        for name in WRAPPED_METHODS:
            self.__dict__.pop(name, None)

    def initialize(self, service: Service) -> None:
        self._service = service
        self._reply: Reply | None = None
        self._has_retried = False
        # Split by hand: tornado's groups would be unquoted, and TensorBoard's paths must not be.
        below = self.request.path[len(service.base_url) :].removeprefix("tensorboard/")
        number, self._slash, self._path = below.partition("/")
        self._script_id = None
        if number == "scripts":
            number = "0"
            (self._script_id, _, self._path) = self._path.partition("/")
        self._id = int(number)
        self._route = VIEW.sub("", self._path)

    @property
    def content_security_policy(self) -> str:
        """JupyterHub forbids all framing, but boards are made to be shown inside Jupyter."""
        site_rule = re.search(r"frame-ancestors ([^;]*)", super().content_security_policy)
        others = site_rule[1].replace("'none'", "").replace("'self'", "") if site_rule else ""
        return f"frame-ancestors 'self' {others}".strip()

    async def prepare(self) -> None:
        # One new request for each turn of the event loop, so that a burst from busy boards
        # queues here, and not in front of notebooks and terminals.
        async with self.settings.setdefault("tensorboard_turnstile", asyncio.Lock()):
            await asyncio.sleep(0)
        await super().prepare()

    def compute_etag(self) -> None:
        return None

    def on_connection_close(self) -> None:
        if self._reply:
            self._reply.close()

    async def get(self) -> None:
        if self._finished:
            return
        changes = {"_hpc/start": self._start, "_hpc/view": self._save_view, "_hpc/hide": self._hide}
        change = changes.get(self._route) if self.request.method == "POST" else None
        await authorize(self, "execute" if change else "read")
        origin.check(self, self._service)
        if "websocket" in self.request.headers.get("Upgrade", "").lower():
            raise web.HTTPError(400, "Boards have no websockets.")
        is_active = origin.is_page_load(self.request) or "active" in self.request.query_arguments
        if is_active or self._service.options.count_as_activity:
            self.settings["last_activity_times"]["tensorboard"] = datetime.now(timezone.utc)
        try:
            await (change or self._answer)()
        except RefusedError as error:
            await self._refuse(error)

    head = post = get

    async def _answer(self) -> None:
        if not self._slash:
            self.redirect(f"{self.request.path}/?{self.request.query}".removesuffix("?"))
        elif self._route in pages.SCRIPTS:
            self.set_header("Content-Type", "text/javascript; charset=utf-8")
            self.finish(pages.script(self._route))
        elif self._route == "_hpc/around-snapshot":
            self._send_json({"parts": dashboard.around_snapshot()})
        elif self._route == "_hpc/start-view.js":
            await self._send_start_view()
        elif self._route == "_hpc/status":
            await self._report()
        elif self._route == pages.RUNS:
            await self._serve_runs_page()
        else:
            await self._serve_board()

    async def _serve_runs_page(self) -> None:
        """The page does not wait for a starting worker, so that the two start side by side."""
        await self._service.boards.view(self._id)
        board = await self._service.boards.get(self._id)
        if board.is_active and not board.waiting and not board.silence:
            self._send_html(200, pages.runs_page(board.record, self._service.url_of(board)))
        else:
            self._say_why_not(board)

    async def _serve_board(self) -> None:
        """Wake the board and relay its worker's reply, or say why there is none."""
        boards = self._service.boards
        if self._script_id:
            self._id = boards.serving_script(self._script_id)
        else:
            await boards.view(self._id)
        patience = QUICK_START if origin.is_page_load(self.request) else None
        board = await boards.settled(self._id, patience)
        if board.state == "running":
            try:
                await self._relay(board)
                return
            except SilentWorkerError:
                board = replace(board, is_silent=True)
            except OSError:
                board = await boards.until(self._id, lambda now: now.state != "running", 2)
                if board.state == "starting" and not self._has_retried:
                    self._has_retried = True
                    await self._serve_board()
                    return
        self._say_why_not(board)

    def _say_why_not(self, board: Board) -> None:
        status = 504 if board.silence else STATUS_OF_STATE.get(board.state, 502)
        if origin.is_page_load(self.request):
            self._send_page(status, pages.for_board(board))
        else:
            self._send_json({"message": board.why_not_served}, 409 if board.waiting else status)

    async def _report(self) -> None:
        """Answer our scripts' polling. It refreshes the data, but only a person wakes a board."""
        boards = self._service.boards
        if self.request.query_arguments.keys() & {"active", "retry"}:
            await boards.view(self._id)
        board = await boards.settled(self._id, QUICK_START)
        status = None
        if board.state == "running" and board.worker:
            view = self._path.removesuffix(self._route)
            with contextlib.suppress(OSError, ValueError):
                status = wire.decode(await upstream.fetch(board.worker, f"/{view}_hpc/refresh"))
        board = await boards.get(self._id)
        # The worker is asked itself, since the manager hears of its silence a moment later.
        is_silent = bool(board.worker and board.worker.is_silent)
        described = self._service.describe(replace(board, is_silent=is_silent))
        if isinstance(status, wire.Status) and status.revision is not None:
            described["revision"] = f"{described['pid']}:{status.revision}"
            described["unchanged_for"] = status.unchanged_for
            described["is_range_empty"] = status.is_range_empty
        self._send_json(described)

    async def _start(self) -> None:
        service = self._service
        if body := await self._stock_request():
            board, _ = await service.boards.open(await service.requests.read(body))
        else:
            board = await service.boards.restart(self._id)
        self._send_json(service.describe(board))

    async def _send_start_view(self) -> None:
        board = await self._service.boards.get(self._id)
        self.set_header("Content-Type", "text/javascript; charset=utf-8")
        self.set_header("Cache-Control", "no-store")
        self.finish(pages.start_view_script(board.record))

    async def _save_view(self) -> None:
        view = self.request.body.decode("ascii", "replace")
        if len(view) > MAX_VIEW or not pages.SAVED_VIEW.fullmatch(view):
            raise RefusedError("This is not the end of a board's address. Reload the board.")
        field = "runs_view" if view.startswith(pages.RUNS) else "view"
        await self._service.boards.amend(self._id, **{field: view or None})
        self._send_json({})

    async def _hide(self) -> None:
        body = Call(self._service, self, self._id).body()
        check(body, HIDING, "The request")
        await self._service.boards.hide_runs(self._id, body["ids"], body["isHidden"])
        self._send_json({})

    async def _stock_request(self) -> dict[str, Any] | None:
        """The request for a private board, if the id is really a stock TensorBoard's port."""
        if self._id >= FIRST_ID:
            return None
        return await in_thread(lambda: request_behind_port(self._id), "TensorBoard's info files")

    async def _refuse(self, error: RefusedError) -> None:
        if not origin.is_page_load(self.request):
            self._send_json({"message": str(error)}, status_of(error))
        elif body := await self._stock_request():
            self._send_page(404, pages.for_stock_port(self._id, body["logdirs"]))
        elif self._id < FIRST_ID and isinstance(error, UnknownError):
            self._send_page(404, pages.for_unknown_port(self._id))
        else:
            title = "No such board" if isinstance(error, UnknownError) else "The board cannot open"
            self._send_page(status_of(error), pages.Page(title, str(error), "refused"))

    def _send_json(self, content: dict[str, Any], status: int = 200) -> None:
        self.set_status(status)
        self.set_header("Cache-Control", "no-store")
        self.finish(content)

    def _send_page(self, status: int, page: pages.Page) -> None:
        base_url = self._service.base_url
        self._send_html(status, pages.render(page, base_url, f"{base_url}tensorboard/{self._id}/"))

    def _send_html(self, status: int, html: bytes) -> None:
        self.set_status(status)
        self.set_header("Cache-Control", "no-store")
        self.add_header("Content-Security-Policy", pages.POLICY)
        self.finish(html)

    @property
    def _is_runs_question(self) -> bool:
        return self.request.method == "POST" and f"/{self._route}".startswith(wire.RUNS_ROUTES)

    def _upstream_request(self, board: Board) -> bytes:
        if len(self.request.body) > MAX_BODY:
            raise TooLargeError("The request is over 16 MB. Select fewer runs.")
        arguments = self.request.query.split("&")
        query = "&".join(a for a in arguments if unquote(a.split("=")[0]) not in SECRET_ARGUMENTS)
        headers = [
            h for h in self.proxy_request_headers().get_all() if PASSED_HEADERS.fullmatch(h[0])
        ]
        target = f"/{self._path}?{query}"
        body = self.request.body
        if self._is_runs_question:
            # Only the record knows these, so all pages of a board agree on them.
            body = json.dumps(board.record.hidden_runs or []).encode() + b"\n" + body
        return upstream.encode_request(self.request.method, target, headers, body)

    async def _relay(self, board: Board) -> None:
        """Pass the reply on piece by piece, reading no faster than the browser does."""
        assert board.worker is not None
        if self._is_runs_question:
            await tell_of_jobs(board.worker, self._service.job_memory, PAGE_PATIENCE)
        self._reply = await board.worker.request(self._upstream_request(board))
        with contextlib.closing(self._reply):
            await upstream.relay(self._reply, self, self._service.url_of(board))
        self.finish()
