"""What a scheduler has recorded of the user's jobs, in words that belong to no one scheduler."""

from __future__ import annotations

import json
from typing import Literal, NamedTuple

# `unrecorded` is for a job of which we cannot even say whether it has ended.
Outcome = Literal["running", "completed", "failed", "killed", "forgotten", "unrecorded"]

# Each continues "Job 12 ended:".
TIME_LIMIT = "it reached its time limit"
OUT_OF_MEMORY = "it ran out of memory"
NODE_FAILURE = "its node failed"
PREEMPTED = "it was preempted"
REQUEUED = "it was put back into the queue"
CANCELLED = "it was cancelled"


class JobRecord(NamedTuple):
    """One start of one job, or of one task of an array."""

    id: str  # as users know it
    number: str  # as its own processes know it
    outcome: Outcome
    started: float
    ended: float | None = None  # of a forgotten job, when that was noticed
    state: str | None = None  # the scheduler's own word, which is only to be shown
    cause: str = ""  # why it failed or was killed
    exit_code: int | None = None
    array: str | None = None
    task: str | None = None
    nodes: tuple[str, ...] = ()
    workdir: str = ""
    output: str | None = None  # the path of the file that gets its errors
    is_session: bool = False  # It serves Jupyter or a shell, and so outlives its trainings.

    @property
    def has_ended(self) -> bool:
        return self.outcome not in ("running", "unrecorded")

    @property
    def sentence(self) -> str:
        if self.outcome == "running":
            return f"Job {self.id} is running."
        if self.outcome == "completed":
            return f"Job {self.id} ended with exit status 0."
        if self.cause:
            return f"Job {self.id} ended: {self.cause}."
        return f"It ran in job {self.id}, whose end is not on record."


class JobHistory(NamedTuple):
    """The user's jobs, as far as they are known."""

    jobs: tuple[JobRecord, ...] = ()
    # Every job that ran at some moment of one of these spans of time is among `jobs`.
    spans: tuple[tuple[float, float], ...] = ()
    answered_at: float | None = None
    lack: str | None = None  # tells the user why jobs may be missing
    is_failing: bool = False  # The scheduler is there, but has not answered.

    def covers(self, first: float, last: float) -> bool:
        """Whether every job that ran from the one time to the other is known."""
        return any(start <= last and first <= end for start, end in self.spans)

    @classmethod
    def from_json(cls, text: str | bytes) -> JobHistory:
        """Undo `json.dumps`."""
        history = cls(*json.loads(text))
        jobs = (JobRecord(*fields) for fields in history.jobs)
        return history._replace(
            jobs=tuple(job._replace(nodes=tuple(job.nodes)) for job in jobs),
            spans=tuple((start, end) for start, end in history.spans),
        )
