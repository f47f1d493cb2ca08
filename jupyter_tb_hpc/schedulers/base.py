"""A job, and the little that boards need from any scheduler."""

import enum
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ..errors import RefusedError
from ..portable.jobs import JobRecord


class Phase(str, enum.Enum):
    """Where a job is in its life. The API gives these values."""

    WAITING = "waiting"  # in the queue, for its next start
    RUNNING = "running"
    PAUSED = "paused"  # suspended, or between two other phases
    ENDING = "ending"
    ENDED = "ended"


class Ending(enum.Enum):
    """The ways to end that tell us something about a job's logs."""

    CANCELLED = enum.auto()
    EXPIRED = enum.auto()  # it could not be done by its deadline
    NODE_LOST = enum.auto()
    UNKNOWN = enum.auto()  # the scheduler has forgotten the job, or never knew it


@dataclass(frozen=True)
class Job:
    """One job or array task, as the scheduler last reported it."""

    id: str  # as users know it
    number: str | None  # as its own processes know it; an array task gets one when it starts
    state: str  # the scheduler's own word, which is only to be shown
    phase: Phase
    sentence: str  # tells the user why the job does not run, or how it ended
    ending: Ending | None = None
    array: str | None = None  # the array that it is a task of
    task: str | None = None  # its index in that array
    uid: int | None = None
    nodes: tuple[str, ...] = ()  # the one that runs its script comes first
    time_left: str = ""
    started: str = ""
    reason: str = ""
    name: str = ""
    workdir: str = ""
    cluster: str = ""  # set only if the user asks about several clusters
    has_never_run: bool = False  # true only if it has ended and this is known

    @property
    def start_time(self) -> float | None:
        """When the job started, if it runs or is suspended."""
        try:
            return datetime.fromisoformat(self.started).timestamp() if self.nodes else None
        except ValueError:
            return None

    @property
    def is_remembered(self) -> bool:
        """Whether the queue still has the job. Later, its last state is the most that is known."""
        return self.uid is not None

    @property
    def is_foreign(self) -> bool:
        return self.is_remembered and self.uid != os.getuid()

    @property
    def is_running(self) -> bool:
        return self.phase is Phase.RUNNING and bool(self.nodes)

    @property
    def has_ended(self) -> bool:
        return self.phase is Phase.ENDED

    def chosen_node(self, node: str | None) -> str | None:
        """Check a node that the user chose. Returns None for the first, which is the default."""
        if node and self.is_running and node not in self.nodes:
            raise RefusedError(f"Job {self.id} is not on {node}. Use {', '.join(self.nodes[:8])}.")
        return node if node and (node,) != self.nodes[:1] else None


class Scheduler(ABC):
    """Answers questions about jobs, and says how to run a command inside one. Keeps no job state.

    Questions raise `RefusedError` where there is no scheduler, and `UnavailableError` while it
    does not answer.
    """

    @abstractmethod
    async def is_present(self) -> bool: ...

    @abstractmethod
    async def my_jobs(self) -> list[Job]:
        """This user's jobs that have not ended."""

    @abstractmethod
    async def recent_records(self) -> list[JobRecord]:
        """This user's jobs that run, or that the queue still remembers, by one question."""

    @abstractmethod
    async def past_records(self, since: float) -> list[JobRecord]:
        """This user's jobs that have ended since then, by one question to the accounts."""

    @abstractmethod
    def usual_output(self, job: JobRecord) -> str:
        """Where a job's output is, unless its script says otherwise."""

    @abstractmethod
    async def find(self, job_id: str) -> Job:
        """The job, or `unknown_job` if the scheduler never heard of it or has forgotten."""

    @abstractmethod
    async def own_job(self, job_id: str) -> Job:
        """Find a job that the user has named. Refuses a malformed id, and another user's job."""

    @abstractmethod
    def unknown_job(self, job_id: str) -> Job:
        """A job of which nothing is known, and which therefore counts as ended."""

    @abstractmethod
    async def attempt_of(self, job: Job) -> str:
        """Names the start that is under way, or else the next. Empty if there is no telling."""

    @abstractmethod
    async def why_no_steps(self) -> str | None:
        """Why a step of ours would harm a job here, if it would."""

    @abstractmethod
    def step(
        self, job: Job, nodes: Sequence[str], command: list[str], env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command and variables that run `command` once on each of `nodes`, inside the job.

        With one node, bytes pass through its pipes unchanged. Several nodes give whole lines.
        """

    async def check_steps(self) -> None:
        """Refuse to go on if a step of ours would harm a job."""
        if reason := await self.why_no_steps():
            raise RefusedError(reason)
