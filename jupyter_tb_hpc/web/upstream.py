"""HTTP towards a worker: version 1.0, so a reply is a head and then bytes until the end."""

import contextlib
from collections.abc import AsyncIterator, Iterable
from http.client import responses
from typing import Any

from tornado import httputil
from tornado.web import RequestHandler

from ..launch.process import WorkerProcess
from ..launch.transport import Reply
from ..portable.wire import END_OF_STREAM, STREAM_HEADER

MAX_HEAD = 2**16
DROPPED_HEADERS = {"Connection", "Date", "Server", "Set-Cookie", "Transfer-Encoding", STREAM_HEADER}


def encode_request(
    method: str, target: str, headers: Iterable[tuple[str, str]] = (), body: bytes = b""
) -> bytes:
    lines = [f"{method} {target} HTTP/1.0", "Host: localhost", f"Content-Length: {len(body)}"]
    lines += [f"{name}: {value}" for name, value in headers]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


async def read_head(reply: Reply) -> tuple[int, httputil.HTTPHeaders, bytes]:
    """The status, the headers, and as much of the body as came with them."""
    data = b""
    while b"\r\n\r\n" not in data:
        piece = await reply.read()
        if not piece or len(data) > MAX_HEAD:
            raise ConnectionResetError
        data += piece
    head, _, start = data.partition(b"\r\n\r\n")
    status_line, _, fields = head.decode("latin-1").partition("\r\n")
    return int(status_line.split()[1]), httputil.HTTPHeaders.parse(fields), start


async def body_of(
    reply: Reply, headers: httputil.HTTPHeaders, start: bytes
) -> AsyncIterator[bytes]:
    """Yield the body piece by piece. Raises `ConnectionResetError` if it is cut short.

    A download has no length beforehand, so the worker ends it with a mark.
    """
    left = int(headers.get("Content-Length", -1))
    mark = END_OF_STREAM if STREAM_HEADER in headers else b""
    held = b""  # the last bytes are held back, since they may be the mark
    while left:
        piece = start or await reply.read()
        start = b""
        if not piece:
            break
        left -= len(piece)
        held += piece
        if (ready := len(held) - len(mark)) > 0:
            yield held[:ready]
            held = held[ready:]
    if left > 0 or held != mark:
        raise ConnectionResetError


async def fetch(worker: WorkerProcess, target: str) -> bytes:
    return await answer_to(worker, encode_request("GET", target))


async def answer_to(worker: WorkerProcess, request: bytes) -> bytes:
    with contextlib.closing(await worker.request(request)) as reply:
        _, headers, start = await read_head(reply)
        return b"".join([piece async for piece in body_of(reply, headers, start)])


async def relay(reply: Reply, handler: RequestHandler, board_url: str) -> None:
    """Pass a reply on, reading no faster than the browser does. The caller finishes the request.

    If it breaks off once it has begun, so does the connection: no download passes for whole.
    """
    status, headers, start = await read_head(reply)
    handler.set_status(status, None if status in responses else "Unknown")
    for name in ("Content-Type", "X-Content-Type-Options"):
        handler.clear_header(name)
    for name, value in headers.get_all():
        if name == "Location" and value.startswith("/"):
            value = board_url + value.lstrip("/")
        if name not in DROPPED_HEADERS:
            handler.add_header(name, value)
    if handler.request.method == "HEAD" or status in (204, 304):
        return
    is_under_way = False
    try:
        async for piece in body_of(reply, headers, start):
            handler.write(piece)
            is_under_way = True
            await handler.flush()
    except OSError:
        if not is_under_way:
            handler.clear()
            raise
        connection: Any = handler.request.connection
        connection.close()
