"""Serves a WSGI app, one request a connection, on a Unix socket or over the channel."""

from __future__ import annotations

import contextlib
import io
import os
import socket
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, NoReturn
from urllib.parse import unquote
from wsgiref.handlers import SimpleHandler

from .channel import Channel, Reply

App = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]

# Login nodes cap each user's threads. A browser has six requests in flight at most.
THREADS = 8


class Handler(SimpleHandler):
    """The standard library's WSGI handler, less the process's variables in each request."""

    os_environ: dict[str, str] = {}  # noqa: RUF012


def respond(app: App, request: Any, reply: Any) -> None:
    """Answer one request. The only client is our proxy, which writes plain HTTP/1.0."""
    line = request.readline().decode("latin-1")
    if not line:
        return
    method, target, version = line.split()
    path, _, query = target.partition("?")
    environ = {
        "REQUEST_METHOD": method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": version,
    }
    while line := request.readline().decode("latin-1").strip():
        name, _, value = line.partition(":")
        key = name.upper().replace("-", "_")
        environ[key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"] = value.strip()
    Handler(request, reply, sys.stderr, environ).run(app)


def listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(socket.SOMAXCONN)
    return listener


def serve_socket(app: App, listener: socket.socket) -> NoReturn:
    def handle(connection: socket.socket) -> None:
        with contextlib.suppress(ConnectionError), connection, connection.makefile("rwb") as stream:
            respond(app, stream, stream)

    serve(handle, lambda: listener.accept()[:1])


def serve_channel(app: App, channel: Channel) -> NoReturn:
    def handle(request: bytes, reply: Reply) -> None:
        with reply:
            respond(app, io.BytesIO(request), reply)

    serve(handle, channel.requests.get)


def serve(handle: Callable[..., None], next_request: Callable[[], tuple[Any, ...]]) -> NoReturn:
    pool = ThreadPoolExecutor(THREADS, "http")
    pool.submit(int)  # one thread we must have
    while True:
        # At the user's limit of threads, the request stays queued for those that we do have.
        with contextlib.suppress(RuntimeError):
            pool.submit(handle, *next_request())
