"""A worker process as the server sees it: its messages, its output and its end."""

import asyncio
import contextlib
import functools
import os
import signal
import time
from collections.abc import Callable, Mapping
from typing import cast

from ..blocking import kill_group, naming_process_limit, within
from ..portable import wire
from ..schedulers.steps import STATUS_LINE
from .transport import FramedReplies, Reply, SocketReply, WatchedReply
from .usage import UsageMeter

KEPT_OUTPUT = 64 * 1024
# A worker leaves when its stdin closes, but a wrapper or setup line before it does not. So a
# small shell in the same process group waits on a pipe that only Jupyter's death closes.
GUARD = """
(exec /bin/sh -c "read _; sleep 2; kill -9 $$; sleep 1; kill -9 0" </dev/fd/{} >/dev/null 2>&1 &)
exec "$@"
"""
# A step's killed command has a helper in its process group, which needs time to cancel the step.
STEP_CLEANUP = 5.0


class SilentWorkerError(OSError):
    """The worker is suspended, or hangs as a whole."""


@functools.cache
def lifeline() -> int:
    """The reading end of a pipe whose writing end closes only when Jupyter dies."""
    return os.pipe()[0]


class WorkerProcess(asyncio.SubprocessProtocol):
    """Owns one process and its pipes. Its process group ends with it, and it ends with Jupyter."""

    def __init__(self) -> None:
        self.pid = 0
        self.on_message: Callable[[wire.Message], None] = lambda _: None
        self._place: wire.Here | wire.InJob | None = None  # None until launched
        self.usage = UsageMeter()
        self.ended = asyncio.Event()
        self._transport: asyncio.SubprocessTransport | None = None
        self._replies = FramedReplies(self.write)
        self._output = bytearray()
        self._unparsed = bytearray()
        self._greeted = False
        self._pinged_at: float | None = None  # since when a ping is unanswered
        self._busy_at = 0.0
        self._after_greeting = b""

    @classmethod
    async def start(cls, command: list[str], env: Mapping[str, str]) -> "WorkerProcess":
        with naming_process_limit():
            _, process = await asyncio.get_running_loop().subprocess_exec(
                cls,
                *["/bin/sh", "-c", GUARD.format(lifeline()), "sh", *command],
                env=env,
                cwd="/",
                pass_fds=[lifeline()],
                start_new_session=True,
            )
        return process

    @property
    def is_alive(self) -> bool:
        return not self.ended.is_set()

    @property
    def is_in_job(self) -> bool:
        return isinstance(self._place, wire.InJob)

    @property
    def output(self) -> str:
        before_greeting = b"" if self._greeted else self._unparsed
        return STATUS_LINE.sub("", (before_greeting + self._output).decode(errors="replace"))

    @property
    def step_status(self) -> int | None:
        """What a worker in a job exited with, unless that was 0 or its step was cut off."""
        statuses = STATUS_LINE.findall(self._output.decode(errors="replace"))
        return int(statuses[-1]) if statuses else None

    @property
    def ending(self) -> str:
        """How the process ended, in words that continue "The worker"."""
        status = self.step_status or (self._transport.get_returncode() if self._transport else None)
        number = -status if status and status < 0 else (status or 0) - 128
        try:
            return f"was ended by {signal.Signals(number).name} (signal {number})"
        except ValueError:
            return f"exited with status {status}"

    def write(self, data: bytes) -> None:
        stdin = self._stdin()
        if stdin and not stdin.is_closing():
            stdin.write(data)

    def launch(self, launch: wire.Launch) -> None:
        """Tell the worker what to serve, once it has greeted us: a wrapper might swallow it."""
        self._place = launch.place
        self._after_greeting = wire.framed(launch)
        if self._greeted:
            self.write(self._after_greeting)

    async def request(self, request: bytes) -> Reply:
        """Send an HTTP request: to the worker's socket, or in a job, in frames on its pipes."""
        if not self.is_alive:
            raise ConnectionResetError
        if self.is_silent:
            raise SilentWorkerError
        if isinstance(self._place, wire.Here):
            return WatchedReply(await SocketReply.open(self._place.socket, request), self._check)
        return WatchedReply(self._replies.open(request), self._check)

    @property
    def is_silent(self) -> bool:
        """Whether it has left a ping unanswered, and done nothing else either, for too long."""
        if self._pinged_at is None:
            return False
        return time.monotonic() - max(self._pinged_at, self._busy_at) > wire.STUCK_AFTER

    def _check(self) -> None:
        """While a reply keeps us waiting, ping the worker, and raise once it counts as silent."""
        if self.is_silent:
            raise SilentWorkerError
        if self._pinged_at is None:
            self._pinged_at = time.monotonic()
            self.write(wire.framed(wire.Ping()))

    def measure(self) -> None:
        """Bring `usage` up to date. We cannot see into a job, so a worker there reports its own."""
        if not self.is_in_job:
            self.usage.measure(self.pid)
            if self.usage.cpu_percent:  # a long call into a library can keep it from answering
                self._busy_at = time.monotonic()

    async def stop(self, grace: float = 0) -> None:
        """End the worker and its children. Returns soon even if a hung mount holds them."""
        if stdin := self._stdin():
            stdin.close()
        try:
            await self.wait_for_end(grace)
        finally:
            self._kill()
        await self.wait_for_end(2)

    def _kill(self) -> None:
        if self._transport and self._transport.get_returncode() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    async def wait_for_end(self, seconds: float) -> None:
        with contextlib.suppress(asyncio.TimeoutError):
            await within(self.ended.wait(), seconds)

    def _stdin(self) -> asyncio.WriteTransport | None:
        pipe = self._transport.get_pipe_transport(0) if self._transport else None
        return cast("asyncio.WriteTransport | None", pipe)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)
        self.pid = self._transport.get_pid()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._log(data)
            return
        self._unparsed += data
        if not self._greeted:
            noise, greeting, rest = self._unparsed.partition(wire.GREETING)
            if not greeting:
                del self._unparsed[:-KEPT_OUTPUT]
                return
            self._log(noise)
            self._greeted = True
            self._unparsed = rest
            self.write(self._after_greeting)
        self._parse_frames()

    def _parse_frames(self) -> None:
        try:
            while frame := wire.take_frame(self._unparsed):
                self._pinged_at = None
                if frame.kind == wire.Kind.MESSAGE:
                    self.on_message(wire.decode(frame.payload))
                else:
                    self._replies.receive(frame.stream, frame.payload)
        except wire.FramingError:
            self._log(self._unparsed + b"\nError: something else wrote to the worker's stdout\n")
            self._unparsed.clear()
            self._kill()

    def _log(self, data: bytes | bytearray) -> None:
        self._output += data
        del self._output[:-KEPT_OUTPUT]

    def process_exited(self) -> None:
        loop = asyncio.get_running_loop()
        loop.call_later(STEP_CLEANUP if self.is_in_job else 0, kill_group, self.pid)
        # Its last output may still be in the pipes; but a stray daemon could hold them for ever.
        loop.call_later(0.5, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._transport:
            self._transport.close()
        self._replies.end_all()
        self.ended.set()
