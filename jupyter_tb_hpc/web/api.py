"""The REST API as a table, served both under Jupyter's login and on the private socket.

In its routes and fields, a board's copy of its job's logs is called its mirror.
"""

import asyncio
import contextlib
import json
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tornado.web import RequestHandler

from .. import errors
from ..blocking import in_thread
from ..boards.board import Board
from ..boards.copies import prepare_copy, proposed_directory
from ..boards.requests import MAX_TITLE, plain_title
from ..boards.spec import Spec
from ..logdirs.finder import SEARCH_WAIT
from ..logdirs.resolve import check_text
from ..magic import stock
from ..portable.wire import RUNS_ROUTES
from ..service import Service
from ..validation import TEXT, TEXT_OR_NULL, Schema, check
from . import upstream
from .job_news import API_PATIENCE, tell_of_jobs
from .rechecks import recheck

SCALARS_ARGUMENTS = ("runs", "tags", "start", "stop", "superseded")
RUNS_ARGUMENTS = ("tags", "rank", "goal", "by", "group_by")
MAX_BODY = 2**20
STATUS = {
    errors.NotAllowedError: 403,
    errors.UnknownError: 404,
    errors.NotRunningError: 409,
    errors.TooLargeError: 413,
    errors.UnavailableError: 424,
    errors.TooManyError: 429,
}
COPY_REQUEST: Schema = {
    "type": "object",
    "title": 'a JSON object that says where to keep the logs, as in {"directory": "~/logs"}',
    "required": ["directory"],
    "properties": {"directory": TEXT},
}

RENAMING: Schema = {
    "type": "object",
    "title": 'a JSON object with the new title, as in {"title": "Baseline"}',
    "required": ["title"],
    "additionalProperties": False,
    "properties": {
        "title": {
            **TEXT_OR_NULL,
            "maxLength": MAX_TITLE,
            "refusals": {"maxLength": f"The title is too long. Keep it to {MAX_TITLE} characters."},
        }
    },
}


def status_of(error: errors.RefusedError) -> int:
    return STATUS.get(type(error), 400)


@dataclass
class Call:
    """One request to a route, from the browser or from the private socket."""

    service: Service
    handler: RequestHandler
    id: int

    def body(self) -> Any:
        raw = self.handler.request.body
        if len(raw) > MAX_BODY:
            raise errors.TooLargeError(
                "The request is over 1 MB. Use a parent directory or a glob."
            )
        try:
            return json.loads(raw)
        except (ValueError, RecursionError) as error:
            raise errors.RefusedError(f"The request is not JSON ({error}). Send JSON.") from error

    def query(self, name: str) -> str:
        return os.fsdecode(self.handler.request.query_arguments.get(name, [b""])[-1])

    async def board(self) -> Board:
        return await self.service.boards.get(self.id)


class Relayed(NamedTuple):
    """The route has written the body itself."""

    content_type: str


class Route(NamedTuple):
    method: str
    path: str
    answer: Callable[[Call], Awaitable[Any]]  # JSON, plain text, `Relayed`, or None for no content


ROUTES: list[Route] = []


def route(method: str, path: str) -> Callable[[Any], Any]:
    """Enter the decorated function into `ROUTES`."""

    def register(answer: Callable[[Call], Awaitable[Any]]) -> Any:
        ROUTES.append(Route(method, f"/api/tensorboard/{path}", answer))
        return answer

    return register


def by_pattern(routes: list[Route]) -> dict[str, dict[str, Route]]:
    """Group routes by the regular expression for their path, and then by method."""
    patterns: dict[str, dict[str, Route]] = {}
    for entry in routes:
        patterns.setdefault(entry.path.replace("{id}", "([0-9]{1,20})"), {})[entry.method] = entry
    return patterns


async def respond(entry: Route, call: Call) -> tuple[str | None, str]:
    """Run a route and set the status. Returns the body and its type."""
    try:
        content = await entry.answer(call)
    except errors.RefusedError as error:
        call.handler.set_status(status_of(error))
        content = {"message": str(error)}
    if content is None:
        call.handler.set_status(204)
        return None, "text/plain"
    if isinstance(content, Relayed):
        return None, content.content_type
    if isinstance(content, str):
        return content, "text/plain; charset=utf-8"
    return json.dumps(content), "application/json"


async def make_copy_folder(service: Service, spec: Spec, text: str, cwd: str = "") -> str:
    check_text(text)
    base = os.path.join(service.root, cwd)
    return await in_thread(lambda: prepare_copy(spec, text, base, service.policy), text, place=base)


async def review(service: Service, boards: list[Board]) -> bool:
    """Bring what we say of these boards up to date. Returns whether any may have changed."""
    return any(await asyncio.gather(service.upkeep.review(boards), recheck(boards)))


@route("GET", "boards")
async def list_boards(call: Call) -> Any:
    recent = call.query("recent")
    if recent and not re.fullmatch("[0-9]{1,9}", recent):
        raise errors.RefusedError(f"recent is {recent[:40]!r}. Give a number of boards.")
    count = int(recent) if recent else None
    boards, older = await call.service.boards.listing(count)
    if await review(call.service, boards):
        boards, older = await call.service.boards.listing(count)
    return {
        "boards": list(map(call.service.describe, boards)),
        "older": older,
        "warnings": list(call.service.store.problems.copy().values()),
    }


@route("POST", "boards")
async def open_board(call: Call) -> Any:
    service = call.service
    body = call.body()
    request = await service.requests.read(body)
    copy = None
    if body.get("mirror") and not request.refusal_if_new:
        copy = await make_copy_folder(service, request.spec, body["mirror"], body.get("cwd") or "")
    board, is_new = await service.boards.open(request, copy)
    call.handler.set_status(201 if is_new else 200)
    return service.describe(board)


@route("POST", "preview")
async def preview_board(call: Call) -> Any:
    spec = (await call.service.requests.read(call.body())).spec
    board = None
    with contextlib.suppress(errors.UnknownError):
        board = call.service.describe(await call.service.boards.get(spec.id))
    return {"logdirs": spec.logdirs, "board": board}


@route("GET", "boards/{id}")
async def get_board(call: Call) -> Any:
    await review(call.service, [await call.board()])
    return call.service.describe(await call.board())


@route("PATCH", "boards/{id}")
async def rename_board(call: Call) -> Any:
    body = call.body()
    check(body, RENAMING, "The request")
    title = body["title"] or ""
    check_text(title)
    return call.service.describe(await call.service.boards.amend(call.id, name=plain_title(title)))


@route("DELETE", "boards/{id}")
async def forget_board(call: Call) -> None:
    await call.service.boards.forget(call.id)


@route("POST", "boards/{id}/restore")
async def restore_board(call: Call) -> Any:
    return call.service.describe(await call.service.boards.restore(call.id))


@route("POST", "boards/{id}/touch")
async def touch_board(call: Call) -> Any:
    return call.service.describe(await call.service.boards.touch(call.id))


@route("POST", "boards/{id}/stop")
async def stop_board(call: Call) -> Any:
    return call.service.describe(await call.service.boards.stop(call.id))


@route("POST", "boards/{id}/restart")
async def restart_board(call: Call) -> Any:
    return call.service.describe(await call.service.boards.restart(call.id))


@route("GET", "boards/{id}/mirror")
async def propose_copy(call: Call) -> Any:
    spec = (await call.board()).spec
    policy = call.service.policy
    return {"directory": await in_thread(lambda: proposed_directory(spec, policy), "allowed_roots")}


@route("POST", "boards/{id}/mirror")
async def start_copy(call: Call) -> Any:
    board = await call.board()
    body = call.body()
    if board.record.job_ending:
        raise errors.RefusedError(f"{board.record.job_ending} It is too late to copy its logs.")
    check(body, COPY_REQUEST, "The request")
    copy = await make_copy_folder(call.service, board.spec, body["directory"])
    return call.service.describe(await call.service.boards.restart(call.id, copy))


@route("GET", "boards/{id}/log")
async def board_log(call: Call) -> str:
    return (await call.board()).output


@route("GET", "boards/{id}/scalars")
async def board_scalars(call: Call) -> Relayed:
    return await relay_from_worker(call, "/_hpc/scalars", SCALARS_ARGUMENTS)


@route("GET", "boards/{id}/runs")
async def board_runs(call: Call) -> Relayed:
    return await relay_from_worker(call, f"{RUNS_ROUTES}document", RUNS_ARGUMENTS)


async def relay_from_worker(call: Call, path: str, arguments: tuple[str, ...]) -> Relayed:
    """Wake the board, and relay its worker's answer for `path` with these query arguments."""
    boards = call.service.boards
    await boards.view(call.id)
    board = await boards.settled(call.id)
    if board.state != "running" or board.worker is None:
        raise errors.NotRunningError(board.why_not_served)
    asked = call.handler.request.query_arguments
    query = urlencode({name: asked[name] for name in arguments if name in asked}, True)
    try:
        if path.startswith(RUNS_ROUTES):
            await tell_of_jobs(board.worker, call.service.job_memory, API_PATIENCE)
        request = upstream.encode_request("GET", f"{path}?{query}")
        with contextlib.closing(await board.worker.request(request)) as reply:
            await upstream.relay(reply, call.handler, call.service.url_of(board))
    except OSError as error:
        raise errors.UnavailableError(
            "The board's worker does not answer. Try again, or restart the board."
        ) from error
    return Relayed(str(call.handler._headers["Content-Type"]))


@route("GET", "logdirs")
async def list_logdirs(call: Call) -> Any:
    finder = call.service.finder
    near = call.query("near")
    if near:
        return await finder.near(near)
    return await finder.logdirs(0.2 if call.query("quick") else SEARCH_WAIT, call.query("within"))


@route("GET", "completions")
async def list_completions(call: Call) -> Any:
    return {"completions": await call.service.finder.completions(call.query("path"))}


@route("GET", "matches")
async def list_matches(call: Call) -> Any:
    return {"matches": await call.service.finder.matches(call.query("path"))}


@route("GET", "environments")
async def list_environments(call: Call) -> Any:
    return {
        "environments": [
            {"name": e.name, "label": e.label, "kind": e.kind, "python": e.python, "default": not i}
            for i, e in enumerate(await call.service.environments.all())
        ]
    }


@route("GET", "jobs")
async def list_jobs(call: Call) -> Any:
    return await call.service.jobs.describe(bool(call.query("refresh")), call.query("look"))


@route("GET", "stock")
async def list_stock(call: Call) -> Any:
    return {"stock": await in_thread(stock.find_stock, "the process list", 15)}


@route("DELETE", "stock/{id}")
async def end_stock(call: Call) -> None:
    await in_thread(lambda: stock.end_stock(call.id), "the process list", 15)


@route("POST", "prewarm")
async def prewarm(call: Call) -> None:
    if call.service.options.prewarm:
        call.service.launcher.want_spare()
