"""Starts workers: here, from a spare that has done its imports, or inside a job.

A worker imports TensorBoard, greets the server on stdout, and only then learns on stdin what to
serve. A spare is simply a worker that has not been told yet.
"""

import asyncio
import contextlib
import functools
import time
from pathlib import Path

import yaml

from ..blocking import in_background, in_thread, within
from ..environments.catalog import EnvironmentCatalog
from ..errors import RefusedError
from ..portable.logtree.sources import is_url
from ..schedulers.base import Job, Scheduler
from ..schedulers.steps import harmless
from .process import WorkerProcess

PORTABLE = Path(__file__).parent.parent / "portable"
YAML = Path(yaml.__file__).parent  # It is pure Python, so any environment can borrow it.
SPARE_LIFETIME = 180.0
SPARE_PAUSE = 2.0  # so that a new spare does not compete with the board that took the last one


@functools.cache
def worker_program() -> bytes:
    """The whole worker as one script, for a node that may not see our files."""
    sources = {
        ".".join([package, *path.relative_to(folder).with_suffix("").parts]).removesuffix(
            ".__init__"
        ): path.read_text("utf-8")
        for package, folder in (("tb_hpc_portable", PORTABLE), ("yaml", YAML))
        for path in folder.rglob("*.py")
    }
    return f"{sources['tb_hpc_portable.worker.from_memory']}\nstart({sources!a})\n".encode()


class WorkerLauncher:
    """Starts worker processes, and owns the one spare. A worker that it returns is the caller's."""

    def __init__(self, environments: EnvironmentCatalog, scheduler: Scheduler) -> None:
        self._environments = environments
        self._scheduler = scheduler
        self._spare: WorkerProcess | None = None
        self._spare_wanted_until = 0.0
        self._spare_taken = asyncio.Event()
        self._spare_task: asyncio.Future[None] | None = None

    async def start_here(self, environment: str | None, logdirs: list[str]) -> WorkerProcess:
        with_tensorflow = any(map(is_url, logdirs))  # which brings the clients for some schemes
        if environment is None and not with_tensorflow and self._spare and self._spare.is_alive:
            spare = self._spare
            self._spare = None
            self._spare_taken.set()
            return spare
        arguments = [
            str(PORTABLE / "worker" / "__main__.py"),
            str(YAML.parent),
            *["--with-tensorflow"] * with_tensorflow,
        ]
        return await WorkerProcess.start(*await self._environments.command(environment, arguments))

    async def start_in_job(self, environment: str | None, job: Job, node: str) -> WorkerProcess:
        """Start a worker as a step. Its source goes down stdin, so the node needs no files."""
        program = await in_thread(worker_program, str(PORTABLE))
        # A buffered read cannot swallow a frame, since frames follow only after the greeting.
        reader = f"import sys; exec(sys.stdin.buffer.read({len(program)}))"
        command, env = await self._environments.command(environment, ["-c", reader, "--in-job"])
        step = self._scheduler.step(job, [node], *harmless(command, env))
        worker = await WorkerProcess.start(*step)
        worker.write(program)
        return worker

    def want_spare(self) -> None:
        """Keep a spare worker ready for the next `SPARE_LIFETIME` seconds."""
        self._spare_wanted_until = time.monotonic() + SPARE_LIFETIME
        if self._spare_task is None or self._spare_task.done():
            self._spare_task = in_background(self._keep_spare())

    async def _keep_spare(self) -> None:
        try:
            while (left := self._spare_wanted_until - time.monotonic()) > 0:
                if self._spare is None:
                    self._spare_taken.clear()
                    self._spare = await self.start_here(None, [])
                with contextlib.suppress(asyncio.TimeoutError):
                    await within(self._spare_taken.wait(), left)
                    await asyncio.sleep(SPARE_PAUSE)
        except (OSError, RefusedError):
            pass  # a real start will run into the same, and report it
        finally:
            spare = self._spare
            self._spare = None
            if spare:
                await spare.stop()

    async def drop_spare(self) -> None:
        if self._spare_task:
            self._spare_task.cancel()
            await asyncio.wait([self._spare_task])
