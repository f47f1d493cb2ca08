"""One board as this server knows it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ..blocking import within
from ..launch.process import WorkerProcess
from .spec import Spec

State = Literal["starting", "running", "asleep", "stopped", "failed"]


@dataclass
class Record:
    """The part of a board that is saved."""

    spec: Spec
    opened: float = field(default_factory=time.time)
    stopped: bool = False
    mirror: str | None = None
    job_ending: str | None = None  # kept because Slurm forgets within minutes


class Board:
    def __init__(self, record: Record, on_change: Callable[["Board", str], None]) -> None:
        self.record, self.spec, self.id = record, record.spec, record.spec.id
        self.state: State = "stopped" if record.stopped else "asleep"
        self.error: str | None = None
        self.waiting: str | None = None  # why a start may take hours
        self.warnings: dict[str, list[str]] = {}  # by origin, so that each replaces only its own
        self.status: dict[str, Any] = {}  # the worker's latest report
        self.worker: WorkerProcess | None = None  # the latest one, kept for its output
        self.task: asyncio.Future[None] | None = None
        self.is_saved = False
        self.started_at = self.viewed_at = float("-inf")
        self._on_change = on_change
        self._changed = asyncio.Event()

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")

    @property
    def is_mirroring(self) -> bool:
        return bool(self.record.mirror) and not self.record.job_ending

    @property
    def used_at(self) -> float:
        return max(self.started_at, self.viewed_at)

    @property
    def output(self) -> str:
        return self.worker.output if self.worker else ""

    def become(self, state: State, error: str | None = None, waiting: str | None = None) -> None:
        is_new = state != self.state
        self.state, self.error, self.waiting = state, error, waiting
        self._changed.set()
        self._changed = asyncio.Event()
        if is_new:
            self._on_change(self, state)

    async def until(self, condition: Callable[[], object], timeout: float | None = None) -> None:
        """Wait for a change of state that makes `condition` true, or for the time to run out."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while not condition():
            left = None if deadline is None else deadline - time.monotonic()
            try:
                await within(self._changed.wait(), left)
            except asyncio.TimeoutError:
                return

    async def settled(self, timeout: float | None = None) -> None:
        await self.until(lambda: self.state != "starting" or self.waiting, timeout)

    def describe(self) -> dict[str, Any]:
        worker = self.worker if self.is_active and self.worker and self.worker.is_alive else None
        status = self.status if self.state == "running" else {}
        return {
            "id": self.id,
            "title": self.spec.title,
            **self.spec.as_json(),
            "state": self.state,
            "pid": worker.pid if worker else None,
            "error": self.error,
            "waiting": self.waiting,
            "warnings": [warning for group in self.warnings.values() for warning in group],
            "memory_bytes": worker.usage.memory_bytes if worker else None,
            "cpu_percent": worker.usage.cpu_percent if worker else None,
            "opened": self.record.opened,
            "mirror": self.record.mirror,
            "job_ending": self.record.job_ending,
            "empty": status.get("empty", False),
            **{key: status.get(key) for key in ("loader", "progress", "runs", "last_write")},
        }
