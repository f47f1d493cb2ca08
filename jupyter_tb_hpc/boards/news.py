"""What happens to a board, as the manager is told it."""

from collections.abc import Callable
from dataclasses import dataclass

from ..launch.process import WorkerProcess
from ..portable import wire


@dataclass(frozen=True)
class Starting:
    """No worker serves the board just now."""

    waiting: str | None = None  # why that may last for hours


@dataclass(frozen=True)
class WorkerStarted:
    worker: WorkerProcess


@dataclass(frozen=True)
class Silence:
    """The worker has ceased to answer, or answers again."""

    is_silent: bool


@dataclass(frozen=True)
class JobEnded:
    ending: str


@dataclass(frozen=True)
class JobNamed:
    name: str


FromWorker = wire.Ready | wire.Status | wire.CopyState | wire.ScriptCopies | wire.Failed
News = Starting | WorkerStarted | Silence | JobNamed | FromWorker
Listener = Callable[[News], None]
