"""A job, and the little that boards need from any scheduler."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ..errors import NotAllowedError, RefusedError

JOB_VARIABLES = ("SLURM_JOB_ID", "SLURM_JOBID")
ARRAY_VARIABLES = ("SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID")
JOB_PLACEHOLDER = "$SLURM_JOB_ID"  # stays in a path until the job has a number
JOB_ID = re.compile(r"[0-9]{1,10}([_+][0-9]{1,10})?")
ENDINGS = {
    "BOOT_FAIL": "its node did not boot",
    "CANCELLED": "it was cancelled",
    "COMPLETED": "it completed",
    "DEADLINE": "it missed its deadline",
    "FAILED": "it failed",
    "NODE_FAIL": "its node failed",
    "OUT_OF_MEMORY": "it ran out of memory",
    "PREEMPTED": "it was preempted",
    "TIMEOUT": "it reached its time limit",
}


@dataclass(frozen=True)
class Job:
    """One job or array task, as the scheduler last told it. States have Slurm's names."""

    id: str  # as users know it: 12, or 12_3 for an array task
    number: str | None  # as srun wants it; an array task gets one when it starts
    state: str
    uid: int = -1
    nodes: tuple[str, ...] = ()
    time_left: str = ""
    started: str = ""
    reason: str = ""
    name: str = ""
    workdir: str = ""
    cluster: str = ""  # only where the user asks about several
    has_never_run: bool = False  # of an ended job, if that is known

    @property
    def array(self) -> str | None:
        return self.id.partition("_")[0] if "_" in self.id else None

    @property
    def start_time(self) -> float | None:
        """Of a job that runs, or is suspended."""
        try:
            return datetime.fromisoformat(self.started).timestamp() if self.nodes else None
        except ValueError:
            return None

    @property
    def is_remembered(self) -> bool:
        """Whether the queue still has the job. Later, its last state is the most that is known."""
        return self.uid != -1

    @property
    def is_foreign(self) -> bool:
        return self.is_remembered and self.uid != os.getuid()

    @property
    def is_running(self) -> bool:
        return self.state == "RUNNING" and bool(self.nodes)

    @property
    def has_ended(self) -> bool:
        return self.state in ENDINGS or self.state == "UNKNOWN"

    @property
    def ending(self) -> str:
        if self.state == "UNKNOWN":
            return f"Slurm does not know job {self.id}: it ended a while ago, or never existed."
        return f"Job {self.id} ended: {ENDINGS[self.state]} ({self.state})."

    @property
    def waiting(self) -> str:
        if self.state in ("COMPLETING", "STAGE_OUT"):
            return f"Job {self.id} is ending. Slurm has yet to say how."
        reason = f" ({self.reason})" if self.reason not in ("", "None") else ""
        return f"Job {self.id} is {self.state.lower()}{reason}. The board opens when it runs."

    def chosen_node(self, node: str | None) -> str | None:
        """None stands for the first node, however it was asked for."""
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
    async def find(self, job_id: str) -> Job:
        """The job, with the state UNKNOWN if the scheduler never heard of it or has forgotten."""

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

        With one node, the pipes to it are clean. From several come whole lines.
        """

    async def check_steps(self) -> None:
        if reason := await self.why_no_steps():
            raise RefusedError(reason)

    async def own_job(self, job_id: str) -> Job:
        if not JOB_ID.fullmatch(job_id) or not int(job_id.replace("_", "").replace("+", "")):
            raise RefusedError(f"{job_id!r} is not a job id. Use one from `squeue --me`.")
        job = await self.find(job_id)
        if job.is_foreign:
            raise NotAllowedError(f"Job {job_id} is another user's. Use one from `squeue --me`.")
        return job
