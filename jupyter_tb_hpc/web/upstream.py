"""HTTP towards a worker: version 1.0, so a reply is a head and then bytes until the end."""

import contextlib
from collections.abc import Iterable

from tornado import httputil

from ..launch.process import WorkerProcess
from ..launch.transport import Reply

MAX_HEAD = 2**16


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


async def fetch(worker: WorkerProcess, target: str) -> bytes:
    with contextlib.closing(await worker.request(encode_request("GET", target))) as reply:
        _, _, body = await read_head(reply)
        while piece := await reply.read():
            body += piece
    return body
