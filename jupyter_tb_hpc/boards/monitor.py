"""Watches one worker from its launch to its end."""

import os
import time

from ..launch.process import WorkerProcess
from ..launch.remedies import explain
from ..portable import wire
from .news import Listener, Silence, WorkerStarted


class WorkerMonitor:
    """Launches one worker, holds it to its limits of time and memory, and passes on its news."""

    def __init__(self, worker: WorkerProcess, launch: wire.Launch, tell: Listener) -> None:
        self._worker = worker
        self._limit = launch.memory_limit
        self._tell = tell
        self._cause: str | None = None
        self.is_ready = False
        self._is_silent = False
        self._socket = launch.place.socket if isinstance(launch.place, wire.Here) else None
        self.has_lost_socket = False  # deleted by a cleaner of /tmp
        tell(WorkerStarted(worker))
        worker.on_message = self._receive
        worker.launch(launch)

    async def until_end(self, start_timeout: float) -> str:
        """Watch the worker until it can serve no longer, and return why."""
        worker = self._worker
        deadline = time.monotonic() + start_timeout
        try:
            while worker.is_alive:
                worker.measure()
                self._tell_silence()
                if self.is_ready and self._socket and not os.path.exists(self._socket):
                    self.has_lost_socket = True
                    break
                if self._limit and worker.usage.memory_bytes > self._limit:
                    return self._over_memory(worker.usage.memory_bytes)
                if not self.is_ready and time.monotonic() > deadline:
                    return explain(f"did not start within {start_timeout:g} seconds", worker.output)
                await worker.wait_for_end(1)
        finally:
            worker.on_message = lambda _: None
        return self._cause or explain(worker.ending, worker.output, self.is_ready)

    def _tell_silence(self) -> None:
        if self._worker.is_silent != self._is_silent:
            self._is_silent = not self._is_silent
            self._tell(Silence(self._is_silent))

    def _over_memory(self, used: int) -> str:
        option = "job_memory_limit" if self._worker.is_in_job else "memory_limit"
        return (
            f"The worker held {used / 2**20:.0f} MB of memory, over the limit of "
            f"{self._limit / 2**20:.0f} MB. Open fewer runs, or ask your admin about `{option}`."
        )

    def _receive(self, message: wire.Message) -> None:
        match message:
            case wire.Usage(memory_bytes, cpu_seconds):
                self._worker.usage.record(memory_bytes, cpu_seconds)
            case wire.OverMemory(memory_bytes):
                self._cause = self._over_memory(memory_bytes)
            case wire.Failed(cause):
                self._cause = cause
            case wire.Ping():
                self._tell_silence()
            case wire.Ready():
                self.is_ready = True
                self._worker.measure()
                self._tell(message)
            case wire.Status() | wire.CopyState() | wire.ScriptCopies():
                self._tell(message)
