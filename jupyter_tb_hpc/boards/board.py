"""One board at one moment, and what the API says of it."""

from dataclasses import dataclass
from typing import Literal

from ..launch.process import WorkerProcess
from ..portable.logtree.failures import unanswered_warning
from ..portable.wire import Progress, Status
from .record import Record
from .spec import Spec

State = Literal["starting", "running", "asleep", "stopped", "failed"]


@dataclass(frozen=True)
class Description:
    """The `Board` of docs/openapi.yaml."""

    id: int
    url: str
    title: str
    logdirs: tuple[str, ...]
    names: tuple[str, ...]
    args: tuple[str, ...]
    environment: str | None
    job: str | None
    node: str | None
    state: State
    pid: int | None
    error: str | None
    waiting: str | None
    warnings: list[str]
    memory_bytes: int | None
    cpu_percent: float | None
    opened: float
    mirror: str | None
    job_ending: str | None
    empty: bool
    loader: str | None
    progress: Progress | None
    runs: int | None
    last_write: float | None
    superseded: int | None
    superseded_others: int | None
    attempts: int | None
    writers: int | None
    thinned_above: int | None
    unresponsive: str | None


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
    # Warnings by origin, so that each replaces only its own.
    log_warnings: tuple[str, ...] = ()
    request_warnings: tuple[str, ...] = ()
    store_warning: str | None = None
    mirror_warning: str | None = None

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
    def is_mirroring(self) -> bool:
        return bool(self.record.mirror) and not self.record.job_ending

    @property
    def output(self) -> str:
        return self.worker.output if self.worker else ""

    @property
    def silence(self) -> str | None:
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
        ending, copy = self.record.job_ending, self.record.mirror
        on_copy = ending and copy and f"{ending} This is the copy of its logs in {copy}."
        others = filter(None, [self.store_warning, self.mirror_warning, on_copy])
        return [*filter(None, [self.silence]), *self.log_warnings, *self.request_warnings, *others]

    def describe(self, url: str) -> Description:
        worker = self.worker if self.is_active and self.worker and self.worker.is_alive else None
        status = self.status if self.state == "running" and self.status else Status()
        spec = self.spec
        return Description(
            id=spec.id,
            url=url,
            title=spec.title,
            logdirs=spec.logdirs,
            names=spec.names,
            args=spec.args,
            environment=spec.environment,
            job=spec.job,
            node=spec.node,
            state=self.state,
            pid=worker.pid if worker else None,
            error=self.error,
            waiting=self.waiting,
            warnings=self.warnings,
            memory_bytes=worker.usage.memory_bytes if worker else None,
            cpu_percent=worker.usage.cpu_percent if worker else None,
            opened=self.record.opened,
            mirror=self.record.mirror,
            job_ending=self.record.job_ending,
            empty=status.empty,
            loader=status.loader,
            progress=status.progress,
            runs=status.runs,
            last_write=status.last_write,
            superseded=status.superseded,
            superseded_others=status.superseded_others,
            attempts=status.attempts,
            writers=status.writers,
            thinned_above=status.thinned_above,
            unresponsive=self.silence
            or (status.unanswered and unanswered_warning(status.unanswered)),
        )
