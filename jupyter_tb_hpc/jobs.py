"""The user's jobs with their log directories, for the panel."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from typing import Any

from .blocking import in_background, run_command
from .errors import RefusedError
from .logdirs.grouping import group
from .logdirs.resolve import RootPolicy
from .logdirs.search import LogdirSearch
from .schedulers.base import JOB_PLACEHOLDER, Job, Scheduler

Found = list[dict[str, Any]]

ASK_INTERVAL = 30.0
# Each look at a node's scratch is a job step, so few jobs get one, and a find is remembered.
SEARCHED_JOBS = 8
KEEP_SCRATCH_FINDS = 300.0
MAX_JOBS = 500
LOGDIRS_PER_PLACE = 4
PATIENCE = 2.0


class JobList:
    """Remembers the jobs and their logs, so that the scheduler is asked rarely, on demand."""

    def __init__(
        self,
        scheduler: Scheduler,
        scratch_pattern: str,
        policy: RootPolicy,
        variables: Callable[[], dict[str, str]],
    ) -> None:
        self._scheduler, self._pattern, self._policy = scheduler, scratch_pattern, policy
        self._variables = variables  # for the steps that look into a job
        self._jobs: list[Job] = []
        self._error: str | None = None
        self._in_workdir: dict[str, Found] = {}
        self._in_scratch: dict[str, tuple[float, Found]] = {}
        self._asked_at = float("-inf")
        self._asking: asyncio.Future[None] | None = None
        self._searching: asyncio.Future[Any] | None = None

    async def describe(self) -> dict[str, Any]:
        if self._asking is None or time.monotonic() - self._asked_at > ASK_INTERVAL:
            self._asked_at = time.monotonic()
            self._asking = in_background(self._ask())
        await asyncio.shield(self._asking)
        if self._searching:
            await asyncio.wait([self._searching], timeout=PATIENCE)
        available = await self._scheduler.is_present()
        return {
            "jobs": [self._describe(job) for job in self._jobs],
            "available": available,
            "error": self._error if available else None,
            "searching": bool(self._searching and not self._searching.done()),
        }

    def _scratch_of(self, job: Job) -> str | None:
        number = job.number or JOB_PLACEHOLDER
        return (
            os.path.normpath(self._policy.place(self._pattern, number)) if self._pattern else None
        )

    def _describe(self, job: Job) -> dict[str, Any]:
        on_node = self._in_scratch.get(job.id, (0, []))[1] if job.is_running else []
        shared = self._in_workdir.get(job.workdir, [])
        return {
            **{key: getattr(job, key) for key in ("id", "name", "state", "time_left", "workdir")},
            "nodes": list(job.nodes),
            "scratch": self._scratch_of(job),
            "logdirs": [
                *({**found, "in_job": True} for found in on_node),
                *({**found, "in_job": False} for found in shared),
            ],
        }

    async def _ask(self) -> None:
        try:
            jobs, self._error = await self._scheduler.my_jobs(), None
        except RefusedError as error:
            self._error = str(error)
            return
        self._jobs = sorted(jobs, key=lambda job: not job.is_running)[:MAX_JOBS]
        workdirs = list(dict.fromkeys(job.workdir for job in self._jobs))[:SEARCHED_JOBS]
        running = [job for job in self._jobs if job.is_running][:SEARCHED_JOBS]
        self._in_workdir = {d: self._in_workdir.get(d, []) for d in workdirs}
        self._in_scratch = {j.id: self._in_scratch.get(j.id, (0, [])) for j in running}
        self._searching = asyncio.gather(
            *map(self._search_workdir, workdirs), *map(self._search_scratch, running)
        )

    async def _search_workdir(self, workdir: str) -> None:
        results = await LogdirSearch([workdir], self._policy.roots).results(patience=3)
        self._in_workdir[workdir] = results["logdirs"][:LOGDIRS_PER_PLACE]

    async def _search_scratch(self, job: Job) -> None:
        scratch, (found_at, found) = self._scratch_of(job), self._in_scratch[job.id]
        if scratch is None or (found and time.monotonic() - found_at < KEEP_SCRATCH_FINDS):
            return
        find = ["timeout", "5", "find", "-H", scratch, "-maxdepth", "6", "-type", "f"]
        find += ["-name", "*tfevents*", "-printf", r"\0%T@ %h\0"]
        with contextlib.suppress(asyncio.TimeoutError):
            step = self._scheduler.step(job, job.nodes[0], find, self._variables())
            folders: dict[str, tuple[int, float]] = {}
            # Odd pieces are ours; what login scripts print falls between them.
            for piece in (await run_command(*step, timeout=15)).stdout.split("\0")[1::2]:
                modified, _, folder = piece.partition(" ")
                folders[folder] = max(folders.get(folder, (1, 0.0)), (1, float(modified)))
            found = group(folders, {scratch})[:LOGDIRS_PER_PLACE]
            self._in_scratch[job.id] = (time.monotonic(), found)
