"""The list of jobs: each with its state, and its own logs."""

import asyncio
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from ..blocking import in_background, in_thread
from ..errors import RefusedError
from ..logdirs.resolve import RootPolicy
from ..logdirs.search import LogdirSearch
from ..portable.logtree.files import CLOCK_SLACK
from ..schedulers import JOB_PLACEHOLDER, SCHEDULER_NAME
from ..schedulers.base import Job
from ..schedulers.queue import USUAL_AGE, JobQueue
from .ownership import Ownership, experiments, keepers_of
from .scratch import ScratchLooks

SEARCHED_JOBS = 8  # the others are searched on request
MAX_JOBS = 1000
MAX_TASKS = 200  # of one array
REFRESHED_AGE = 1.0  # Refresh waits until the list is this old
SEARCH_WAIT = 2.0  # then the list goes out with what has been found so far


@dataclass
class WorkdirSearch:
    """What was last seen in a working directory, which several jobs may share."""

    real_path: str
    began: float = -math.inf
    ended: float | None = None
    files: dict[str, float] = field(default_factory=dict)  # event files, with their last writes
    keepers: dict[str, set[str]] = field(default_factory=dict)


class JobList:
    """Remembers what was found for each job, so that file systems and nodes are asked rarely."""

    def __init__(
        self,
        queue: JobQueue,
        scratch_pattern: str,
        policy: RootPolicy,
        variables: Callable[[], dict[str, str]],
    ) -> None:
        self._queue = queue
        self._pattern = scratch_pattern
        self._policy = policy
        self._variables = variables  # for the steps that look into a job
        self._workdirs: dict[str, WorkdirSearch] = {}
        self._looks: dict[tuple[str, str], ScratchLooks] = {}  # by job and start
        self._searched: set[str] = set()  # jobs
        self._searches: set[asyncio.Future[None]] = set()

    async def describe(self, refresh: bool = False, look: str = "") -> dict[str, Any]:
        """Return the `JobListing` of docs/openapi.yaml. `look` names a job to search now."""
        queue = self._queue
        max_age = REFRESHED_AGE if refresh else USUAL_AGE
        await (queue.refresh(max_age) if refresh else queue.freshen())
        available = await queue.scheduler.is_present()
        no_steps = await self._why_no_steps() if available else None
        self._forget_ended()
        running = [job for job in queue.jobs.values() if job.is_running and not queue.error]
        for index, job in enumerate(running):
            is_asked = job.id == look
            if index < SEARCHED_JOBS or is_asked:
                self._search(job, REFRESHED_AGE if is_asked else max_age, no_steps, is_asked)
        if self._searches:
            await asyncio.wait(self._searches, timeout=SEARCH_WAIT)
        jobs = sorted(queue.jobs.values(), key=lambda job: not job.is_running)
        ownership = Ownership(jobs)
        shown = within_limits(jobs)
        tasks = Counter((job.array, job.state, job.phase) for job in jobs if job.array)
        return {
            "scheduler": SCHEDULER_NAME,
            "jobs": [self._describe(job, ownership, no_steps) for job in shown],
            "arrays": [
                {"id": array, "state": state, "phase": phase.value, "tasks": count}
                for (array, state, phase), count in tasks.items()
            ],
            "omitted": len(jobs) - len(shown),
            "age": None if queue.answered_at is None else time.monotonic() - queue.answered_at,
            "available": available,
            "error": queue.error if available else None,
            "notice": no_steps if self._pattern else None,
            "searching": bool(self._searches),
        }

    async def _why_no_steps(self) -> str | None:
        try:
            return await self._queue.scheduler.why_no_steps()
        except RefusedError as error:
            return str(error)

    def _forget_ended(self) -> None:
        jobs = self._queue.jobs.values()
        starts = {(job.id, job.started) for job in jobs}
        workdirs = {job.workdir for job in jobs}
        self._searched &= self._queue.jobs.keys()
        self._looks = {start: looks for start, looks in self._looks.items() if start in starts}
        self._workdirs = {path: seen for path, seen in self._workdirs.items() if path in workdirs}

    def _scratch_of(self, job_number: str | None) -> str | None:
        path = self._policy.place(self._pattern, job_number or JOB_PLACEHOLDER)
        return os.path.normpath(path) if self._pattern else None

    def _search(self, job: Job, max_age: float, no_steps: str | None, is_asked: bool) -> None:
        self._searched.add(job.id)
        workdir = self._workdirs.setdefault(job.workdir, WorkdirSearch(job.workdir))
        if time.monotonic() - max(workdir.began, workdir.ended or -math.inf) > max_age:
            workdir.began = time.monotonic()
            self._begin(self._search_workdir(job.workdir, workdir))
        if (scratch := self._scratch_of(job.number)) and not no_steps:
            looks = self._looks.setdefault((job.id, job.started), ScratchLooks())
            if looks.claim(is_asked):
                self._begin(looks.look(self._queue.scheduler, job, scratch, self._variables()))

    def _begin(self, search: Coroutine[Any, Any, None]) -> None:
        task = in_background(search)
        self._searches.add(task)
        task.add_done_callback(self._searches.discard)

    async def _search_workdir(self, path: str, workdir: WorkdirSearch) -> None:
        starts = (job.start_time for job in self._queue.jobs.values() if job.workdir == path)
        first_start = min(filter(None, starts), default=math.inf) - CLOCK_SLACK
        try:
            search = LogdirSearch([path], await in_thread(self._policy.roots, "allowed_roots"))
            findings, _ = await search.results(patience=3)
            files = search.event_files()
            recent = [file for file, modified in files.items() if modified >= first_start]
            workdir.keepers = await in_thread(lambda: keepers_of(recent), path, None)
        except RefusedError:
            return
        workdir.real_path = next(iter(findings.roots), path)
        workdir.files = files
        workdir.ended = time.monotonic()

    def _describe(self, job: Job, ownership: Ownership, no_steps: str | None) -> dict[str, Any]:
        scratch = None if no_steps else self._scratch_of(job.number)
        looks = self._looks.get((job.id, job.started), ScratchLooks())
        seen_at = looks.seen_at
        logdirs = []
        for node in job.nodes if scratch and job.is_running else []:
            files = looks.files.get(node, {})
            own = files
            if scratch == self._scratch_of("0"):  # the site has one folder for all jobs
                own = ownership.own_files(job, files, {})
            rows = experiments(own, files, str(scratch))
            logdirs += [{**row, "in_job": True, "node": node} for row in rows]
        if job.id in self._searched and job.workdir in self._workdirs:
            workdir = self._workdirs[job.workdir]
            own = ownership.own_files(job, workdir.files, workdir.keepers)
            rows = experiments(own, workdir.files, workdir.real_path)
            logdirs += [{**row, "in_job": False} for row in rows]
            if not scratch:
                seen_at = workdir.ended
        is_fruitless = job.is_running and seen_at is not None and not logdirs
        return {
            "id": job.id,
            "name": job.name,
            "state": job.state,
            "phase": job.phase.value,
            "time_left": job.time_left,
            "workdir": job.workdir,
            "array": job.array,
            "reason": None if job.is_running else job.reason or None,
            "nodes": list(job.nodes),
            "scratch": scratch,
            "logdirs": logdirs,
            "looked": None if seen_at is None else time.monotonic() - seen_at,
            "look_error": looks.error,
            "look_hint": (no_steps or how_to_point_at_logs(job, scratch)) if is_fruitless else None,
            "can_look": job.is_running and looks.may_look,
        }


def how_to_point_at_logs(job: Job, scratch: str | None) -> str:
    searched = f"{job.workdir} and {scratch} were" if scratch else f"{job.workdir} was"
    return (
        f"Only {searched} searched. For logs elsewhere on the job's node, run "
        f"`jupyter tb-hpc open PATH --job {job.id}` in a terminal."
    )


def within_limits(jobs: list[Job]) -> list[Job]:
    """The jobs to list. Each array has a limit too, so that it cannot crowd the others out."""
    seen: Counter[str] = Counter()
    shown = []
    for job in jobs:
        seen[job.array or job.id] += 1
        if seen[job.array or job.id] <= MAX_TASKS:
            shown.append(job)
    return shown[:MAX_JOBS]
