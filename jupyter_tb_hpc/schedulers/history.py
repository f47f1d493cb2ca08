"""How the user's jobs ran and ended. It is asked for rarely, and remembered in a file.

A scheduler with no accounts forgets a job within minutes. The file also lets all servers and
commands on one host share one question a minute.
"""

import asyncio
import contextlib
import json
import math
import os
import socket
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from jupyter_core.paths import jupyter_data_dir

from ..blocking import in_background, in_thread
from ..errors import RefusedError, UnavailableError
from ..portable.jobs import JobHistory, JobRecord
from ..portable.keeping.marks import replacing
from . import SCHEDULER_NAME
from .base import Scheduler

VERSION = 1
# Times are in seconds.
INTERVAL = 60.0
QUEUE_MEMORY = 300.0  # for which a scheduler's queue usually lists a job that has ended
FARTHEST_BACK = 14 * 86400.0  # Many sites refuse a question for a longer time.
MOST_JOBS = 20_000
MOST_SPANS = 1000

ABSENT = f"{SCHEDULER_NAME} is not here, so no record of a job says how a run ended."
NOT_YET = f"{SCHEDULER_NAME} has not answered yet, so the runs' jobs may be missing."
NO_ACCOUNTS = (
    f"{SCHEDULER_NAME}'s accounts gave no answer, so a job is unknown if nobody looked while it "
    "ran, or within five minutes after."
)


class Saved(NamedTuple):
    history: JobHistory = JobHistory()
    asked_at: float = 0
    asked_from: str = ""  # a host
    accounts_until: float = 0


class JobMemory:
    """Asks only when `current` is called. `session` is the number of Jupyter's own job, if any.

    Another's recent answer is taken, unless `suffices` turns it down.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        session: str | None = None,
        suffices: Callable[[JobHistory], bool] = lambda _: True,
    ) -> None:
        self._suffices = suffices
        self._scheduler = scheduler
        self._session = session
        self._path = os.path.join(jupyter_data_dir(), "tb-hpc", "jobs.json")
        self._saved = Saved()
        self._history = JobHistory(lack=NOT_YET, is_failing=True)
        self._due = -math.inf
        self._asking: asyncio.Future[None] | None = None

    async def current(self, patience: float | None) -> JobHistory:
        """What is known after at most `patience` seconds. The question goes on meanwhile."""
        if self._asking is None or (self._asking.done() and time.monotonic() >= self._due):
            self._due = time.monotonic() + INTERVAL
            self._asking = in_background(self._refresh())
        await asyncio.wait([self._asking], timeout=patience)
        return self._history

    async def _refresh(self) -> None:
        with contextlib.suppress(UnavailableError):
            self._saved = await in_thread(self._load, self._path)
        saved = self._saved
        now = time.time()
        is_recent = (
            saved.asked_from == socket.gethostname() and 0 <= now - saved.asked_at < INTERVAL
        )
        if not await self._scheduler.is_present():
            self._publish(unconfirmed(saved.history, ABSENT, is_failing=False))
        elif is_recent and self._suffices(saved.history):
            self._publish(saved.history)
            # Whoever asked may still be waiting, so we look at the file again soon.
            wait = 0 if saved.history.lack == NOT_YET else saved.asked_at + INTERVAL - now
            self._due = time.monotonic() + wait
        else:
            waiting = unconfirmed(saved.history, NOT_YET, is_failing=True)
            if self._history.answered_at is None or now - self._history.answered_at > 2 * INTERVAL:
                self._publish(waiting)
            await self._save(Saved(waiting, now, socket.gethostname(), saved.accounts_until))
            await self._ask(saved.history, now)

    async def _ask(self, known: JobHistory, now: float) -> None:
        """The queue comes first, so that nothing waits for accounts that are slow."""
        saved = self._saved
        try:
            history = with_queue(known, await self._scheduler.recent_records(), now)
        except RefusedError as error:
            is_failing = isinstance(error, UnavailableError)
            lack = f"{error} Until then, the runs' jobs may be missing." if is_failing else ABSENT
            history = unconfirmed(known, lack, is_failing)
        else:
            self._publish(history)
            since = max(now - FARTHEST_BACK, saved.accounts_until - QUEUE_MEMORY)
            with contextlib.suppress(RefusedError):
                ended = await self._scheduler.past_records(since)
                history = with_accounts(history, ended, (since, now))
                saved = saved._replace(accounts_until=now)
        self._publish(history)
        await self._save(saved._replace(history=history))

    def _publish(self, history: JobHistory) -> None:
        jobs = (
            job._replace(
                output=job.output or self._scheduler.usual_output(job),
                is_session=job.is_session or job.number == self._session,
            )
            for job in history.jobs
        )
        history = history._replace(jobs=tuple(jobs))
        if history != self._history:
            self._history = history

    def _load(self) -> Saved:
        with contextlib.suppress(OSError, ValueError, TypeError), open(self._path, "rb") as file:
            version, asked_at, asked_from, accounts_until = json.loads(file.readline())
            if version == VERSION:
                history = JobHistory.from_json(file.read())
                return Saved(history, float(asked_at), asked_from, float(accounts_until))
        return self._saved

    async def _save(self, saved: Saved) -> None:
        """Without the file, all this lasts only as long as the process."""
        self._saved = saved

        def write() -> None:
            os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
            with replacing(self._path, 0o600) as file:
                lines = [json.dumps([VERSION, *saved[1:]]), json.dumps(saved.history)]
                file.write("\n".join(lines).encode())

        with contextlib.suppress(OSError, UnavailableError):
            await in_thread(write, self._path)


def unconfirmed(history: JobHistory, lack: str, is_failing: bool) -> JobHistory:
    """With no fresh answer, a job that ran at the last one may have ended since."""
    jobs = (
        job if job.has_ended else job._replace(outcome="unrecorded", state=None)
        for job in history.jobs
    )
    return JobHistory(tuple(jobs), history.spans, None, lack, is_failing)


def start_of(job: JobRecord) -> tuple[str, float]:
    return job.number, job.started


def with_queue(history: JobHistory, listed: list[JobRecord], now: float) -> JobHistory:
    jobs = {}
    for job in history.jobs:
        forgotten = job._replace(outcome="forgotten", state=None, ended=now)
        jobs[start_of(job)] = job if job.has_ended else forgotten
    for job in listed:
        known = jobs.get(start_of(job))
        # The accounts may have said more of an end than the queue does.
        if known is None or known.outcome == "forgotten":
            jobs[start_of(job)] = job
    spans = joined([*history.spans, (now - QUEUE_MEMORY, now)])
    return limited(jobs.values(), spans, now)._replace(lack=NO_ACCOUNTS)


def with_accounts(
    history: JobHistory, ended: list[JobRecord], span: tuple[float, float]
) -> JobHistory:
    jobs = {start_of(job): job for job in history.jobs}
    for job in ended:
        known = jobs.get(start_of(job))
        jobs[start_of(job)] = job._replace(output=(known and known.output) or job.output or None)
    return limited(jobs.values(), joined([*history.spans, span]), span[1])


def joined(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    whole: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if whole and start <= whole[-1][1]:
            whole[-1] = whole[-1][0], max(end, whole[-1][1])
        else:
            whole.append((start, end))
    return whole


def limited(jobs: Iterable[JobRecord], spans: list[tuple[float, float]], now: float) -> JobHistory:
    """The jobs that ended last. No span may claim a time in which one that is dropped ran."""
    by_end = sorted(jobs, key=lambda job: job.ended or now)
    earliest = max((job.ended or now for job in by_end[:-MOST_JOBS]), default=-math.inf)
    kept = [(max(start, earliest), end) for start, end in spans[-MOST_SPANS:] if end > earliest]
    return JobHistory(tuple(by_end[-MOST_JOBS:]), tuple(kept), now)
