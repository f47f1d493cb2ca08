"""Serves a WSGI app, one request a connection, on a Unix socket or over the channel.

A browser has six connections to Jupyter, so a request that hangs must not keep one. A thread that
gets anywhere, however slowly, uses some CPU time. The main thread watches for one that uses none,
which needs Linux. That request gets 504, and so do later ones for the same file, or for its
directory once three files hang.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import queue
import socket
import sys
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, NoReturn
from urllib.parse import unquote
from wsgiref.handlers import SimpleHandler

from ..logtree.failures import unanswered_warning
from ..logtree.waits import MAX_STUCK, WAITS, cpu_time_of
from ..wire import STUCK_AFTER
from .channel import Channel

App = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]

# Login nodes cap each user's threads. A browser has six requests in flight at most.
THREADS = 8
MAX_PAUSED = 24
LOOK_INTERVAL = 0.5
BUSY_SECONDS = 0.05  # Idle threads use less CPU time than this between two looks.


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


class Exchange:
    """One request and its reply. Once it is given up on, its thread can write no more."""

    def __init__(
        self, request: Any, send: Callable[[bytes], Any], close: Callable[[], Any]
    ) -> None:
        self.request = request
        self._send = send
        self.close = close
        self.thread = 0  # This is 0 until a thread takes the request.
        self._lock = threading.Lock()  # held while writing
        self._has_begun = False
        self._is_given_up = False
        self._cpu = -1.0
        self._progressed_at = time.monotonic()

    def write(self, data: bytes) -> int:
        with self._lock:
            if self._is_given_up:
                raise BrokenPipeError
            self._has_begun = True
            self._send(data)
        return len(data)

    @property
    def is_writing(self) -> bool:
        return self._lock.locked()

    def flush(self) -> None:
        """Nothing is held back."""

    def stuck_on(self, others_are_busy: bool) -> str | None:
        """What it has been waiting on for too long, if anything."""
        subject = WAITS.subject_of(self.thread)
        if subject is None or self.is_writing or (cpu := cpu_time_of(self.thread)) is None:
            self._progressed_at = time.monotonic()
            return None
        # A plugin may be waiting for its own threads or processes. Our reads never are.
        if cpu != self._cpu or (others_are_busy and not os.path.isabs(subject)):
            self._cpu = cpu
            self._progressed_at = time.monotonic()
        return subject if time.monotonic() - self._progressed_at > STUCK_AFTER else None

    def give_up(self, subject: str) -> None:
        """Close the connection, after answering 504 if the reply has not begun."""
        with self._lock, contextlib.suppress(OSError):
            self._is_given_up = True
            if not self._has_begun:
                head = "HTTP/1.0 504 Gateway Timeout\r\nContent-Type: application/json\r\n\r\n"
                self._send((head + json.dumps({"message": unanswered_warning(subject)})).encode())
        self.close()


class Server:
    """Answers `THREADS` requests at a time, not counting the stuck. The main thread watches."""

    def __init__(self, app: App, on_change: Callable[[], None]) -> None:
        self._app = app
        self._on_change = on_change
        self._pool = ThreadPoolExecutor(THREADS + MAX_PAUSED + MAX_STUCK, "http")
        # This task does nothing, but it starts one thread now. If the user later reaches the limit
        # of threads, that one still answers requests.
        self._pool.submit(int)
        self._in_flight: set[Exchange] = set()
        self._changed = threading.Condition()
        self._looked_at = 0.0
        self._cpu = 0.0

    def serve(self, next_exchange: Callable[[float | None], Exchange | None]) -> NoReturn:
        """Answer requests for ever. `next_exchange` waits for one, up to the time it is given."""
        while True:
            with self._changed:
                has_room = self._changed.wait_for(self._has_room, LOOK_INTERVAL)
            timeout = LOOK_INTERVAL if self._in_flight else None
            if has_room and (exchange := next_exchange(timeout)):
                self._in_flight.add(exchange)
                # At the user's limit of threads, the request stays queued for those that we have.
                with contextlib.suppress(RuntimeError):
                    self._pool.submit(self._answer, exchange)
            if time.monotonic() - self._looked_at >= LOOK_INTERVAL:
                self._give_up_on_stuck()

    def _has_room(self) -> bool:
        """Whether another request can start. Paused downloads do not count towards `THREADS`."""
        working = sum(not exchange.is_writing for exchange in list(self._in_flight))
        return working < THREADS and len(self._in_flight) < THREADS + MAX_PAUSED

    def _answer(self, exchange: Exchange) -> None:
        exchange.thread = threading.get_ident()
        try:
            with contextlib.suppress(ConnectionError):
                respond(self._app, exchange.request, exchange)
        finally:
            exchange.close()
            with self._changed:
                was_stuck = exchange not in self._in_flight
                self._in_flight.discard(exchange)
                WAITS.mark_free(exchange.thread)
                self._changed.notify()
            if was_stuck:
                self._on_change()

    def _give_up_on_stuck(self) -> None:
        cpu_before = self._cpu
        self._cpu = time.process_time()
        self._looked_at = time.monotonic()
        are_busy = self._cpu - cpu_before > BUSY_SECONDS or has_children()
        with self._changed:
            stuck = {e: subject for e in list(self._in_flight) if (subject := e.stuck_on(are_busy))}
            for exchange, subject in stuck.items():
                self._in_flight.remove(exchange)
                WAITS.mark_stuck(exchange.thread, subject)
        for exchange, subject in stuck.items():
            exchange.give_up(subject)
        if stuck:
            self._on_change()


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):
        return False
    return True


def listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(socket.SOMAXCONN)
    return listener


def from_socket(listener: socket.socket, timeout: float | None) -> Exchange | None:
    listener.settimeout(timeout)
    try:
        connection = listener.accept()[0]
    except socket.timeout:
        return None
    request = connection.makefile("rb")

    def close() -> None:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        request.close()
        connection.close()

    return Exchange(request, connection.sendall, close)


def from_channel(channel: Channel, timeout: float | None) -> Exchange | None:
    try:
        request, reply = channel.requests.get(timeout=timeout)
    except queue.Empty:
        return None
    return Exchange(io.BytesIO(request), reply.write, reply.close)
