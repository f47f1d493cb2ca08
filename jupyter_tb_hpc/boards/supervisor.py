"""Runs a board's workers, from its start until it is cancelled or can go on no longer."""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..blocking import in_thread
from ..errors import RefusedError, UnavailableError
from ..flags import clean_flags
from ..launch.launcher import WorkerLauncher
from ..launch.process import WorkerProcess
from ..launch.remedies import explain
from ..launch.runtime import RuntimeDirectory
from ..logdirs.resolve import RootPolicy
from ..options import Options
from ..portable import wire
from ..schedulers.base import JOB_PLACEHOLDER, Job, Scheduler
from .record import Record

JOB_GRACE = 3.0  # lets a worker in a job finish its mirror and end its step cleanly
FIRST_JOB_POLL = 1.0
LONGEST_JOB_POLL = 20.0


@dataclass(frozen=True)
class Starting:
    """No worker serves the board just now."""

    waiting: str | None = None  # why that may last for hours


@dataclass(frozen=True)
class WorkerStarted:
    worker: WorkerProcess


@dataclass(frozen=True)
class Silence:
    """The worker has ceased to answer, or answers again."""

    is_silent: bool


@dataclass(frozen=True)
class JobEnded:
    ending: str


News = (
    Starting | WorkerStarted | Silence | wire.Ready | wire.Status | wire.MirrorProblem | wire.Failed
)
Listener = Callable[[News], None]


def index_directory() -> str:
    cache = os.environ.get("XDG_CACHE_HOME", "")
    cache = cache if os.path.isabs(cache) else os.path.expanduser("~/.cache")
    return os.path.join(cache, "jupyter-tb-hpc", "summaries")


class Supervisor:
    """Tells what happens to a board's workers, and changes no board itself.

    However `run` ends, by cancellation too, the workers that it started are gone.
    """

    def __init__(
        self,
        options: Options,
        launcher: WorkerLauncher,
        runtime: RuntimeDirectory,
        policy: RootPolicy,
        scheduler: Scheduler,
    ) -> None:
        self._options, self._launcher, self._runtime = options, launcher, runtime
        self._policy, self._scheduler = policy, scheduler

    async def run(self, record: Record, tell: Listener) -> wire.Failed | JobEnded:
        """Returns `JobEnded` only if the record does not say so yet."""
        spec = record.spec
        try:
            if spec.job is None:
                return await self._run_here(record, spec.logdirs, spec.names, tell)
            if record.job_ending is None:
                return await self._run_in_job(record, spec.job, tell)
            if record.mirror:
                return await self._run_here(record, [record.mirror], [], tell)
            return wire.Failed(
                f"{record.job_ending} No copy of its logs was kept; next time, choose Keep logs "
                "while it runs. Logs on a shared file system still open as an ordinary board."
            )
        except RefusedError as error:
            return wire.Failed(str(error))
        except OSError as error:
            return wire.Failed(f"The worker could not be started: {error}.")

    async def _launch_for(
        self,
        record: Record,
        logdirs: Sequence[str],
        names: Sequence[str],
        place: wire.Here | wire.InJob,
    ) -> wire.Launch:
        options, number = self._options, None
        limits = [options.memory_limit]
        if isinstance(place, wire.InJob):
            number = place.number
            limits.append(options.job_memory_limit)
        paths = [path.replace(JOB_PLACEHOLDER, number) if number else path for path in logdirs]
        # A saved board may be older than the site's policy, and links can change.
        roots = await in_thread(
            lambda: self._policy.check(paths, number), " or ".join(paths[:3]), place=tuple(paths)
        )
        args, _ = clean_flags([*options.default_args, *record.spec.args])
        return wire.Launch(
            paths,
            list(names),
            args,
            roots,
            str(options.loader),
            place,
            memory_limit=min(filter(None, limits), default=0),
            read_threads=options.read_threads,
            index_directory=index_directory(),
            index_size=options.index_size,
        )

    async def _run_here(
        self, record: Record, logdirs: Sequence[str], names: Sequence[str], tell: Listener
    ) -> wire.Failed:
        async with contextlib.AsyncExitStack() as stack:
            place = wire.Here(self._runtime.new_subdirectory())
            stack.callback(shutil.rmtree, place.directory, ignore_errors=True)
            launch = await self._launch_for(record, logdirs, names, place)
            worker = await self._launcher.start_here(record.spec.environment, launch.logdirs)
            stack.push_async_callback(worker.stop)
            monitor = WorkerMonitor(worker, launch, tell)
            return wire.Failed(await monitor.until_end(self._options.start_timeout))

    async def _run_in_job(
        self, record: Record, job_id: str, tell: Listener
    ) -> wire.Failed | JobEnded:
        """A requeued job is followed to its next start."""
        spec = record.spec
        while not (job := await self._wait_for_job(job_id, tell)).has_ended:
            place = wire.InJob(str(job.number), record.mirror)
            launch = await self._launch_for(record, spec.logdirs, spec.names, place)
            node = job.chosen_node(spec.node) or job.nodes[0]
            worker = await self._launcher.start_in_job(spec.environment, job, node)
            try:
                monitor = WorkerMonitor(worker, launch, tell)
                cause = await monitor.until_end(self._options.start_timeout)
            finally:
                await worker.stop(JOB_GRACE)
            tell(Starting())
            if await self._scheduler.still_runs(job):
                return wire.Failed(f"{cause} Job {job.id} is not affected.")
        return JobEnded(job.ending)

    async def _wait_for_job(self, job_id: str, tell: Listener) -> Job:
        pause, is_first = FIRST_JOB_POLL, True
        while True:
            try:
                job = await self._scheduler.find(job_id)
            except UnavailableError as error:
                if is_first:
                    raise
                tell(Starting(str(error)))
            else:
                if job.has_ended or job.is_running:
                    tell(Starting())
                    return job
                tell(Starting(job.waiting))
            await asyncio.sleep(pause)
            pause, is_first = min(pause * 1.3, LONGEST_JOB_POLL), False


class WorkerMonitor:
    """Launches one worker, holds it to its limits of time and memory, and passes on its news."""

    def __init__(self, worker: WorkerProcess, launch: wire.Launch, tell: Listener) -> None:
        self._worker, self._limit, self._tell = worker, launch.memory_limit, tell
        self._cause: str | None = None
        self._is_ready = self._is_silent = False
        tell(WorkerStarted(worker))
        worker.on_message = self._receive
        worker.launch(launch)

    async def until_end(self, start_timeout: float) -> str:
        """Returns why the worker can serve no longer."""
        worker, deadline = self._worker, time.monotonic() + start_timeout
        try:
            while worker.is_alive:
                worker.measure()
                self._tell_silence()
                if self._limit and worker.usage.memory_bytes > self._limit:
                    return self._over_memory(worker.usage.memory_bytes)
                if not self._is_ready and time.monotonic() > deadline:
                    return explain(f"did not start within {start_timeout:g} seconds", worker.output)
                await worker.wait_for_end(1)
        finally:
            worker.on_message = lambda _: None
        return self._cause or explain(worker.ending, worker.output, self._is_ready)

    def _tell_silence(self) -> None:
        if self._worker.is_silent != self._is_silent:
            self._is_silent = not self._is_silent
            self._tell(Silence(self._is_silent))

    def _over_memory(self, used: int) -> str:
        option = "job_memory_limit" if self._worker.is_in_job else "memory_limit"
        return (
            f"The worker held {used / 2**20:.0f} MB of memory, over the limit of "
            f"{self._limit / 2**20:.0f} MB. Open fewer runs, or ask your admin about `{option}`."
        )

    def _receive(self, message: wire.Message) -> None:
        match message:
            case wire.Usage(memory_bytes, cpu_seconds):
                self._worker.usage.record(memory_bytes, cpu_seconds)
            case wire.OverMemory(memory_bytes):
                self._cause = self._over_memory(memory_bytes)
            case wire.Failed(cause):
                self._cause = cause
            case wire.Ping():
                self._tell_silence()
            case wire.Ready():
                self._is_ready = True
                self._worker.measure()
                self._tell(message)
            case wire.Status() | wire.MirrorProblem():
                self._tell(message)
