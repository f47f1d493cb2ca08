"""Follows a board's job through the queue, and tells its copy which starts are to come."""

import asyncio
import contextlib

from ..errors import RefusedError, UnavailableError
from ..portable import wire
from ..schedulers.base import Job
from ..schedulers.queue import JobQueue
from . import mirror
from .news import JobNamed, Listener, Starting

FIRST_POLL = 1.0
LONGEST_POLL = 20.0
LONGEST_POLL_TO_KEEP = 10.0  # what a job logs and deletes before we see it run is lost
SETTLING = 1.0  # how long a scheduler may go on calling a job running after it ended our step


def ending_of(job: Job) -> str:
    """Of a job that a board was opened for, and that therefore did exist."""
    if job.state != "UNKNOWN":
        return job.ending
    if job.reason == "PENDING":
        return f"Job {job.id} left the queue before it was seen to run. It was probably cancelled."
    return f"Job {job.id} has ended. Slurm no longer says how."


class JobFollower:
    """Keeps no state. Whatever it learns reaches the list of jobs too."""

    def __init__(self, queue: JobQueue) -> None:
        self._queue, self._scheduler = queue, queue.scheduler

    async def wait_for(
        self, job_id: str, copy: str | None, tell: Listener, last: Job | None = None
    ) -> Job:
        """Returns once the job runs or has ended. `last` is how it was when last seen."""
        pause, longest = FIRST_POLL, LONGEST_POLL_TO_KEEP if copy else LONGEST_POLL
        while True:
            try:
                job = await self._find(job_id, last)
            except UnavailableError as error:
                if last is None and not copy:
                    raise
                tell(Starting(str(error)))
            else:
                if job.name:
                    tell(JobNamed(job.name))
                if job.has_ended or job.is_running:
                    tell(Starting())
                    return job
                if copy and job.state == "PENDING" and not (last and last.state == job.state):
                    await mirror.await_start(copy, await self._scheduler.attempt_of(job))
                tell(Starting((last := job).waiting))
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, longest)

    async def place_in(self, job: Job, copy: str | None) -> wire.InJob:
        await self._scheduler.check_steps()
        if not copy:
            return wire.InJob(str(job.number))
        attempt = await self._scheduler.attempt_of(job)
        await mirror.await_start(copy, attempt)
        return wire.InJob(str(job.number), copy, attempt)

    async def close_copy(self, job: Job, copy: str | None, was_followed: bool) -> None:
        """Of an ended job. Unless we know how often it started, its copy cannot be complete."""
        is_remembered = job.uid != -1
        attempt = await self._scheduler.attempt_of(job) if copy and is_remembered else ""
        if copy and (attempt or was_followed):
            await mirror.note_end(copy, attempt, job.state != "CANCELLED" or bool(job.nodes))

    async def still_runs(self, job: Job) -> bool:
        """Whether `job` surely outlives a step that just ended. Slurm may end the step first."""
        for pause in (0, SETTLING):
            await asyncio.sleep(pause)
            try:
                now = await self._find(job.id, job)
            except UnavailableError:
                return False
            if not now.is_running or now.started != job.started:
                return False
        return True

    async def has_scheduler(self) -> bool:
        return await self._scheduler.is_present()

    def is_queued(self, job_id: str | None) -> bool:
        return job_id in self._queue.jobs

    async def look_up(self, job_id: str) -> Job | None:
        """For a board with no worker. It costs a question of its own only once the job is over."""
        await self._queue.freshen()
        if job_id in self._queue.jobs or self._queue.error:
            return None if self._queue.error else self._queue.jobs[job_id]
        with contextlib.suppress(RefusedError):
            return await self._find(job_id, None)
        return None

    async def _find(self, job_id: str, last: Job | None) -> Job:
        """A job that is gone has its last state as its reason."""
        job = await self._queue.find(job_id)
        if job.state == "UNKNOWN" or job.is_foreign:  # numbers come round again
            return Job(job_id, job_id, "UNKNOWN", reason=last.state if last else "")
        return job
