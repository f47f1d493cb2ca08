"""One board at one moment, and what the API says of it."""

import time
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ..launch.process import WorkerProcess
from ..portable.logtree.failures import unanswered_warning
from ..portable.wire import CopyState, Status
from .copies import UNKNOWN
from .following import says_never_ran
from .record import Record
from .spec import Spec

State = Literal["starting", "running", "asleep", "stopped", "failed"]
NOT_KEEPING = "The job's logs are not being kept. Restart the board before the job ends."


@dataclass(frozen=True)
class Board:
    """A snapshot. Only `BoardManager` makes the next one, so ask it again after an `await`."""

    record: Record
    state: State
    error: str | None = None
    waiting: str | None = None  # why a start may take hours
    worker: WorkerProcess | None = None  # the latest one, kept for its output
    status: Status | None = None  # that worker's latest report
    script_id: str = ""
    is_silent: bool = False
    # Warnings are kept apart by origin, so that news from one origin replaces only its own.
    log_warnings: tuple[str, ...] = ()
    request_warnings: tuple[str, ...] = ()
    store_warning: str | None = None
    # How the copy stands: as the worker reports while it copies, and else as the marks say.
    copy_report: CopyState | None = None

    @property
    def spec(self) -> Spec:
        return self.record.spec

    @property
    def id(self) -> int:
        return self.record.spec.id

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")

    @property
    def is_settled(self) -> bool:
        """Whether a request can be answered now, if only with the reason why not."""
        return self.state != "starting" or self.waiting is not None

    @property
    def keeps_copy(self) -> bool:
        """Whether the board has the task of copying its job's logs, even if that is paused."""
        return bool(self.record.copy) and not self.record.job_ending

    @property
    def has_worker_in_job(self) -> bool:
        worker = self.worker
        return self.is_active and worker is not None and worker.is_in_job and worker.is_alive

    @property
    def can_restart(self) -> bool:
        """False once the job has ended, and has left nothing to show."""
        ending = self.record.job_ending
        return not (ending and self.error and self.error.startswith(ending))

    @property
    def copy_state(self) -> str | None:
        """How the board's own copy stands, or else how the copies stand that it reads."""
        if not self.record.copy:
            return self._current_status.copy_state
        if says_never_ran(self.record.job_ending):
            return None
        state = self.copy_report.state if self.copy_report else UNKNOWN
        if self.record.job_ending:
            return "complete" if state == "complete" else "incomplete"
        return "copying" if state == "copying" and not self.silence else "paused"

    @property
    def copy_age(self) -> float | None:
        """How many seconds ago a board that reads others' copies last checked their state."""
        as_of = self._current_status.copy_state_as_of
        return None if self.record.copy or as_of is None else max(0, time.time() - as_of)

    @property
    def _current_status(self) -> Status:
        """The worker's report while the board runs, and else an empty one."""
        return self.status if self.status and self.state == "running" else Status()

    @property
    def _copy_warnings(self) -> list[str | None]:
        ending = self.record.job_ending
        if not self.record.copy:
            return [self.record.script_copies_gap] if ending else []
        if not self.copy_report or self.copy_state in (None, "complete"):
            return []
        if ending or self.has_worker_in_job or self.copy_state == "copying":
            return [ending, self.copy_report.warning]
        return [] if self.is_active else [NOT_KEEPING, self.copy_report.warning]

    @property
    def output(self) -> str:
        return self.worker.output if self.worker else ""

    @property
    def silence(self) -> str | None:
        """What to tell the user while the worker does not answer."""
        if not self.is_silent or self.state != "running":
            return None
        cause = "It is suspended, or hangs"
        if self.worker and self.worker.is_in_job:
            cause = f"Job {self.spec.job} may be suspended, or its node cut off"
        return (
            f"The board's worker does not answer. {cause}. The board goes on by itself when it "
            "answers again; or restart it."
        )

    @property
    def why_not_served(self) -> str:
        return (
            self.error or self.waiting or self.silence or f"The board is {self.state}. Restart it."
        )

    @property
    def warnings(self) -> list[str]:
        warnings = [self.silence, *self._copy_warnings, *self.log_warnings, *self.request_warnings]
        return list(dict.fromkeys(filter(None, [*warnings, self.store_warning])))

    def describe(self, url: str) -> dict[str, Any]:
        """Return the `Board` of docs/openapi.yaml, which calls a board's copy its mirror."""
        worker = self.worker if self.is_active and self.worker and self.worker.is_alive else None
        status = self._current_status
        unanswered = status.unanswered and unanswered_warning(status.unanswered)
        return {
            "id": self.id,
            "url": url,
            "runs_url": f"{url}runs",
            "title": self.record.title,
            "name": self.record.name,
            **self.spec.as_json(),
            "state": self.state,
            "pid": worker.pid if worker else None,
            "error": self.error,
            "waiting": self.waiting,
            "warnings": self.warnings,
            "memory_bytes": worker.usage.memory_bytes if worker else None,
            "cpu_percent": worker.usage.cpu_percent if worker else None,
            "opened": self.record.opened,
            "mirror": self.record.copy,
            "mirror_state": self.copy_state,
            "mirror_age": self.copy_age,
            "job_ending": self.record.job_ending,
            "can_restart": self.can_restart,
            "empty": status.empty,
            "loader": status.loader,
            "progress": status.progress and asdict(status.progress),
            "runs": status.runs,
            "last_write": status.last_write,
            "superseded": status.superseded,
            "superseded_others": status.superseded_others,
            "attempts": status.attempts,
            "writers": status.writers,
            "thinned_above": status.thinned_above,
            "unresponsive": self.silence or unanswered,
        }
