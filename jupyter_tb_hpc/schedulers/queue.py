"""The user's jobs as they were last heard of."""

import asyncio
import math
import time

from ..blocking import in_background
from ..errors import RefusedError
from .base import Job, Scheduler

USUAL_AGE = 30.0


class JobQueue:
    """Asks the scheduler for all jobs rarely, and on demand. News of single jobs updates it too."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.jobs: dict[str, Job] = {}
        self.error: str | None = None
        self.answered_at: float | None = None
        self._asked_at = -math.inf
        self._asking: asyncio.Future[None] | None = None
        self._learned: dict[str, Job] = {}  # since the question that is under way

    async def freshen(self, max_age: float = USUAL_AGE) -> None:
        """Ask the scheduler, unless it was asked within the last `max_age` seconds."""
        is_due = time.monotonic() - self._asked_at >= max_age
        if self._asking is None or (is_due and self._asking.done()):
            self._asked_at = time.monotonic()
            self._learned = {}
            self._asking = in_background(self._ask())
        await asyncio.shield(self._asking)

    async def refresh(self, spacing: float) -> None:
        """Wait for a list asked for after this call. Questions stay `spacing` seconds apart."""
        called_at = time.monotonic()
        while self._asked_at < called_at:
            await asyncio.sleep(self._asked_at + spacing - time.monotonic())
            await self.freshen(spacing)
        await self.freshen()  # another caller's question may still be under way

    async def find(self, job_id: str) -> Job:
        """Ask the scheduler about one job, and correct the list by its answer."""
        job = await self.scheduler.find(job_id)
        self._learned[job_id] = job
        self._learn(job)
        return job

    def _learn(self, job: Job) -> None:
        if job.has_ended or job.is_foreign:
            self.jobs.pop(job.id, None)
        else:
            self.jobs[job.id] = job

    async def _ask(self) -> None:
        try:
            jobs = await self.scheduler.my_jobs()
        except RefusedError as error:
            self.error = str(error)
            return
        self.jobs = {job.id: job for job in jobs}
        self.error = None
        self.answered_at = time.monotonic()
        for job in self._learned.values():
            self._learn(job)
