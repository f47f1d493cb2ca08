"""Follows a board's job through the queue, and tells its copy which starts are to come."""

import asyncio
import contextlib
from dataclasses import replace

from ..errors import RefusedError, UnavailableError
from ..portable import wire
from ..schedulers import SCHEDULER_NAME
from ..schedulers.base import Ending, Job, Phase
from ..schedulers.queue import JobQueue
from . import copies
from .news import JobNamed, Listener, Starting

FIRST_POLL = 1.0
LONGEST_POLL = 20.0
LONGEST_POLL_TO_KEEP = 10.0  # what a job logs and deletes before we see it run is lost
SETTLING = 1.0  # how long a scheduler may go on calling a job running after it ended our step
FIRST_ATTEMPT = "0"
# Saved records hold these sentences, and nothing else says that a job had no logs to lose.
NEVER_RAN = "It never ran."
NOT_SEEN_TO_RUN = "It was probably cancelled, and never ran."


def ending_of(job: Job) -> str:
    """Say how a job ended. A board was opened for it, so it did exist."""
    if job.ending is not Ending.UNKNOWN:
        return f"{job.sentence} {NEVER_RAN}" if job.has_never_run else job.sentence
    if job.has_never_run:
        return f"Job {job.id} left the queue before it was seen to run. {NOT_SEEN_TO_RUN}"
    return f"Job {job.id} has ended. {SCHEDULER_NAME} no longer says how."


def says_never_ran(ending: str | None) -> bool:
    return ending is not None and ending.endswith((NEVER_RAN, NOT_SEEN_TO_RUN))


class JobFollower:
    """Asks about one job at a time, and keeps no state. Its answers reach the list of jobs too.

    For each start of a job that it waits for, it leaves a mark with no host in the copy, which
    that start's keeper removes. So a start that nobody copied leaves the copy incomplete.
    """

    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        self._scheduler = queue.scheduler

    async def wait_for(
        self, job_id: str, copy: str | None, tell: Listener, last: Job | None = None
    ) -> Job:
        """Wait until the job runs or has ended. `last` is the job as it was last seen."""
        pause = FIRST_POLL
        longest = LONGEST_POLL_TO_KEEP if copy else LONGEST_POLL
        awaited_attempt = None  # while the job is known to be pending
        while True:
            try:
                job = await self._find(job_id, awaited_attempt)
            except UnavailableError as error:
                if last is None and not copy:
                    raise
                awaited_attempt = None  # it may start unseen
                tell(Starting(str(error)))
            else:
                if job.name:
                    tell(JobNamed(job.name))
                if job.has_ended or job.is_running:
                    tell(Starting())
                    return job
                if job.phase is not Phase.WAITING:
                    awaited_attempt = None
                elif awaited_attempt is None:
                    awaited_attempt = await self._scheduler.attempt_of(job)
                    if copy:
                        await copies.await_start(copy, awaited_attempt)
                last = job
                tell(Starting(job.sentence))
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, longest)

    async def place_in(self, job: Job, copy: str | None) -> wire.InJob:
        """Tell a worker where it runs, and note in the copy that this start is to be kept."""
        await self._scheduler.check_steps()
        if not copy:
            return wire.InJob(str(job.number))
        attempt = await self._scheduler.attempt_of(job)
        await copies.await_start(copy, attempt)
        return wire.InJob(str(job.number), copy, attempt)

    async def close_copy(self, job: Job, copy: str | None, was_followed: bool) -> None:
        """Note a job's end in its copy, which is complete only if we know all the job's starts."""
        if not copy:
            return
        if not was_followed and job.ending is not Ending.NODE_LOST:
            await copies.note_unwatched_end(copy, is_certain=job.ending is not Ending.UNKNOWN)
        if job.has_never_run:
            await copies.note_end(copy, FIRST_ATTEMPT, has_run=False)
            return
        attempt = await self._scheduler.attempt_of(job) if job.is_remembered else ""
        if attempt or was_followed:
            has_run = job.ending is not Ending.CANCELLED or bool(job.nodes)
            await copies.note_end(copy, attempt, has_run)

    async def still_runs(self, job: Job) -> bool:
        """Whether `job` surely outlives a step that just ended, as steps may end first."""
        for pause in (0, SETTLING):
            await asyncio.sleep(pause)
            try:
                now = await self._find(job.id)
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
        """Find a job in the shared list, and ask about it alone only once it has left that."""
        await self._queue.freshen()
        if self._queue.error:
            return None
        if job_id in self._queue.jobs:
            return self._queue.jobs[job_id]
        with contextlib.suppress(RefusedError):
            return await self._find(job_id)
        return None

    async def _find(self, job_id: str, awaited_attempt: str | None = None) -> Job:
        """`awaited_attempt` is the start that the job was waiting for a moment ago, if it was."""
        job = await self._queue.find(job_id)
        if job.is_foreign:  # its number has been used again
            job = self._scheduler.unknown_job(job_id)
        if job.nodes or job.ending not in (Ending.CANCELLED, Ending.EXPIRED, Ending.UNKNOWN):
            return job
        # The queue drops a pending task of an array at once, but remembers any that has run.
        attempt = await self._scheduler.attempt_of(job) if job.is_remembered else awaited_attempt
        return replace(job, has_never_run=attempt == FIRST_ATTEMPT)
