"""Runs a board's workers, from its start until it is cancelled or can go on no longer."""

import contextlib
import shutil
import signal
from collections.abc import Sequence

from ..blocking import in_thread
from ..errors import RefusedError
from ..flags import clean_flags
from ..launch.launcher import WorkerLauncher
from ..launch.runtime import RuntimeDirectory
from ..logdirs.memory import summary_directory
from ..logdirs.resolve import RootPolicy
from ..options import Options
from ..portable import wire
from ..schedulers import JOB_PLACEHOLDER
from . import copies
from .following import JobFollower, ending_of, says_never_ran
from .monitor import WorkerMonitor
from .news import JobEnded, Listener, Starting
from .record import Record

JOB_GRACE = 3.0  # lets a worker in a job finish its copy and end its step cleanly
NO_COPY = (
    "This board knows of no copy of its logs; next time, choose Keep logs while it runs. Logs on "
    "a shared file system still open as an ordinary board."
)
NOTHING_COPIED = (
    "Its copy holds no logs: it ended before copying began, or wrote none there. With `jupyter "
    "tb-hpc keep` in a job's script, copying begins at once."
)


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
        follower: JobFollower,
    ) -> None:
        self._options = options
        self._launcher = launcher
        self._runtime = runtime
        self._policy = policy
        self._follower = follower

    async def run(self, record: Record, tell: Listener) -> wire.Failed | JobEnded:
        """Serve the board until it fails, or until its job ends, unless the record knows that."""
        spec = record.spec
        try:
            if spec.job is None:
                return await self._run_here(record, spec.logdirs, spec.names, tell)
            if record.job_ending is None:
                return await self._run_in_job(record, spec.job, tell)
            return await self._run_after_job(record, record.job_ending, tell)
        except RefusedError as error:
            return wire.Failed(str(error))
        except OSError as error:
            return wire.Failed(f"The worker could not be started: {error}.")

    async def _run_after_job(self, record: Record, ending: str, tell: Listener) -> wire.Failed:
        """Serve whatever copy there is of the job's logs."""
        if record.copy and await copies.holds_logs(record.copy):
            return await self._run_here(record, [record.copy], [], tell)
        if record.script_copies:
            return await self._run_here(record, record.script_copies, [], tell)
        if says_never_ran(ending):
            return wire.Failed(ending)
        return wire.Failed(f"{ending} {NOTHING_COPIED if record.copy else NO_COPY}")

    async def _launch_for(
        self,
        record: Record,
        logdirs: Sequence[str],
        names: Sequence[str],
        place: wire.Here | wire.InJob,
    ) -> wire.Launch:
        options = self._options
        number = None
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
            index_directory=summary_directory(),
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
            cause = await monitor.until_end(self._options.start_timeout)
        if not monitor.has_lost_socket:
            return wire.Failed(cause)
        tell(Starting())
        return await self._run_here(record, logdirs, names, tell)

    async def _run_in_job(
        self, record: Record, job_id: str, tell: Listener
    ) -> wire.Failed | JobEnded:
        """Serve the board from inside its job, and follow a requeued job to its next start.

        SIGTERM may be a job's end or only a warning. So a worker goes on until no process of the
        job is left on its node. If the job then still runs, another worker is started.
        """
        spec = record.spec
        follower = self._follower
        job = await follower.wait_for(job_id, record.copy, tell)
        was_followed = not job.has_ended
        while not job.has_ended:
            place = await follower.place_in(job, record.copy)
            launch = await self._launch_for(record, spec.logdirs, spec.names, place)
            node = job.chosen_node(spec.node) or job.nodes[0]
            worker = await self._launcher.start_in_job(spec.environment, job, node)
            try:
                monitor = WorkerMonitor(worker, launch, tell)
                cause = await monitor.until_end(self._options.start_timeout)
            finally:
                await worker.stop(JOB_GRACE)
            tell(Starting())
            has_left = monitor.is_ready and worker.step_status == 128 + signal.SIGTERM
            if not has_left and await follower.still_runs(job):
                return wire.Failed(f"{cause} Job {job.id} is not affected.")
            job = await follower.wait_for(job_id, record.copy, tell, job)
        await follower.close_copy(job, record.copy, was_followed)
        return JobEnded(ending_of(job))
