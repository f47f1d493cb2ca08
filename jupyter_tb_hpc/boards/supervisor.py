"""One run of a board, from its start until it is cancelled or fails."""

import asyncio
import dataclasses
import os
import shutil
import time
from typing import Any

from ..blocking import in_thread
from ..errors import RefusedError, UnavailableError
from ..flags import clean_flags
from ..launch.launcher import WorkerLauncher
from ..launch.process import WorkerProcess
from ..launch.remedies import explain
from ..launch.runtime import RuntimeDirectory
from ..logdirs.resolve import RootPolicy, is_url
from ..options import Options
from ..portable.wire import Launch
from ..schedulers.slurm import JOB_PLACEHOLDER, Job, Slurm
from .board import Board
from .store import RecordStore

JOB_GRACE = 3.0  # lets a worker in a job finish its mirror and end its step cleanly
LONGEST_JOB_POLL = 20.0


class FailedError(Exception):
    pass


class Supervisor:
    def __init__(
        self,
        options: Options,
        launcher: WorkerLauncher,
        runtime: RuntimeDirectory,
        policy: RootPolicy,
        slurm: Slurm,
        store: RecordStore,
    ) -> None:
        self._options, self._launcher, self._runtime = options, launcher, runtime
        self._policy, self._slurm, self._store = policy, slurm, store

    async def run(self, board: Board) -> None:
        try:
            if board.spec.job is None:
                await self._run_here(board, list(board.spec.logdirs), list(board.spec.names))
            else:
                await self._run_in_job(board, board.spec.job)
                await self._run_on_copy(board)
        except (FailedError, RefusedError) as error:
            board.become("failed", str(error))
        except OSError as error:
            board.become("failed", f"The worker could not be started: {error}.")

    async def _launch_for(
        self, board: Board, logdirs: list[str], names: list[str], job_number: str | None = None
    ) -> Launch:
        # A saved board may be older than the site's policy, and links can change.
        roots = await in_thread(lambda: self._policy.check(logdirs, job_number), logdirs[0])
        args, _ = clean_flags([*self._options.default_args, *board.spec.args])
        return Launch(logdirs, names, args, roots, str(self._options.loader))

    async def _run_here(self, board: Board, logdirs: list[str], names: list[str]) -> None:
        launch = await self._launch_for(board, logdirs, names)
        directory = self._runtime.new_subdirectory()
        worker = None
        try:
            worker = await self._launcher.start_here(
                board.spec.environment, with_tensorflow=any(map(is_url, logdirs))
            )
            worker.socket = os.path.join(directory, "socket")
            limit = self._options.memory_limit
            launch = dataclasses.replace(launch, directory=directory, memory_limit=limit)
            raise FailedError(await WorkerMonitor(board, worker, launch).until_end(self._options))
        finally:
            try:
                if worker:
                    await worker.stop()
            finally:
                shutil.rmtree(directory, ignore_errors=True)

    async def _run_in_job(self, board: Board, job_id: str) -> None:
        """Returns once the job has ended. A requeued job is followed to its next start."""
        while board.record.job_ending is None:
            job = await self._wait_for_job(board, job_id)
            if job.has_ended:
                board.record.job_ending = job.ending
                await self._store.save(board)
                return
            number = str(job.number)
            logdirs = [path.replace(JOB_PLACEHOLDER, number) for path in board.spec.logdirs]
            limits = filter(None, [self._options.memory_limit, self._options.job_memory_limit])
            launch = dataclasses.replace(
                await self._launch_for(board, logdirs, list(board.spec.names), number),
                mirror=board.record.mirror,
                memory_limit=min(limits, default=0),
            )
            node = job.chosen_node(board.spec.node) or job.nodes[0]
            worker = await self._launcher.start_in_job(board.spec.environment, job, node)
            try:
                cause = await WorkerMonitor(board, worker, launch).until_end(self._options)
            finally:
                await worker.stop(JOB_GRACE)
            board.become("starting")
            if await self._slurm.still_runs(job):
                raise FailedError(f"{cause} Job {job.id} is not affected.")

    async def _wait_for_job(self, board: Board, job_id: str) -> Job:
        pause, is_first = 1.0, True
        while True:
            try:
                job = await self._slurm.find(job_id)
            except UnavailableError as error:
                if is_first:
                    raise
                board.become("starting", waiting=str(error))
            else:
                if job.has_ended or job.is_running:
                    board.become("starting")
                    return job
                board.become("starting", waiting=job.waiting)
            await asyncio.sleep(pause)
            pause, is_first = min(pause * 1.3, LONGEST_JOB_POLL), False

    async def _run_on_copy(self, board: Board) -> None:
        ending, copy = board.record.job_ending, board.record.mirror
        if copy is None:
            raise FailedError(
                f"{ending} No copy of its logs was kept; next time, choose Keep logs while it "
                "runs. Logs on a shared file system still open as an ordinary board."
            )
        board.warnings["job"] = [f"{ending} This is the copy of its logs in {copy}."]
        await self._run_here(board, [copy], [])


class WorkerMonitor:
    """Follows one worker, and puts what it says on the board."""

    def __init__(self, board: Board, worker: WorkerProcess, launch: Launch) -> None:
        self._board, self._worker, self._limit = board, worker, launch.memory_limit
        self._cause: str | None = None
        self._is_ready = False
        board.worker, board.status, worker.on_message = worker, {}, self._receive
        board.warnings.pop("mirror", None)
        worker.launch(launch)

    async def until_end(self, options: Options) -> str:
        """Returns why the worker can serve no longer."""
        worker, deadline = self._worker, time.monotonic() + options.start_timeout
        try:
            while worker.is_alive:
                self._measure()
                if self._limit and worker.usage.memory_bytes > self._limit:
                    return self._over_memory(worker.usage.memory_bytes)
                if not self._is_ready and time.monotonic() > deadline:
                    seconds = f"{options.start_timeout:g}"
                    return explain(f"did not start within {seconds} seconds", worker.output)
                await worker.wait_for_end(1)
        finally:
            worker.on_message = lambda _: None
        return self._cause or explain(worker.ending, worker.output, self._is_ready)

    def _measure(self) -> None:
        if self._worker.socket:
            self._worker.usage.measure(self._worker.pid)

    def _over_memory(self, used: int) -> str:
        option = "memory_limit" if self._worker.socket else "job_memory_limit"
        return (
            f"The worker held {used / 2**20:.0f} MB of memory, over the limit of "
            f"{self._limit / 2**20:.0f} MB. Open fewer runs, or ask your admin about `{option}`."
        )

    def _receive(self, message: dict[str, Any]) -> None:
        board = self._board
        if "status" in message:
            board.status = message["status"]
            board.warnings["logs"] = board.status["warnings"]
        elif "usage" in message:
            self._worker.usage.record(*message["usage"])
        elif "mirror_problem" in message:
            board.warnings["mirror"] = list(filter(None, [message["mirror_problem"]]))
        elif "over_memory" in message:
            self._cause = self._over_memory(message["over_memory"])
        elif "failed" in message:
            self._cause = message["failed"]
        elif "ready" in message and board.state == "starting":
            self._is_ready = True
            self._measure()
            board.become("running")
