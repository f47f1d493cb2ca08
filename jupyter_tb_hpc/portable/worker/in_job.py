"""What a worker does only inside a job: keep the logs, limit itself, and leave with the job."""

from __future__ import annotations

import contextlib
import math
import queue
import re
import resource
import signal
import sys
import threading
import time
from typing import Callable, NoReturn

from .. import wire
from ..keeping import notices, processes
from ..keeping.keeper import Keeper
from ..logtree.sources import LogSources

POLL = 0.1
NOTICE_INTERVAL = 5.0
LAST_PATIENCE = 60.0  # the scheduler kills us sooner
STRAY_PATIENCE = 20.0  # Slurm usually kills a step 30 s after SIGTERM, which marks the job
PAUSE_PATIENCE = 1.5  # the server waits only a little longer for a worker that it stops


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def is_jobs_own(pid: int, number: str) -> bool:
    """By its variables, or, since a container may drop those, by its control group."""
    if processes.has_variable(pid, f"{wire.STEP_VARIABLE}=1"):
        return False
    in_group = re.search(rf"/job_{number}\b".encode(), processes.contents(pid, "cgroup"))
    return bool(in_group) or processes.has_variable(pid, f"SLURM_JOB_ID={number}")


def is_in_a_step(pid: int) -> bool:
    return any(processes.status(each, "Name") == "slurmstepd" for each in processes.lineage(pid))


class JobStep:
    """SIGTERM may be only a warning, and a trainer may answer it with its last points. So the step
    goes on until the job's own processes are gone, and no longer: the job's end waits for us.
    """

    def __init__(
        self, send: Callable[[wire.Message], None], leave: Callable[[int], NoReturn]
    ) -> None:
        self._send, self._leave = send, leave
        self._keeper: Keeper | None = None
        # No `Event`: its lock would deadlock when one signal's handler interrupts another's.
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        signal.signal(signal.SIGTERM, lambda number, _: self._signals.put(number))

    def begin(self, launch: wire.Launch, place: wire.InJob) -> None:
        if place.copy:
            sources = LogSources(launch.logdirs, launch.names, launch.allowed_roots)
            self._keeper = Keeper(sources, place.copy, self._send, place.attempt)
            self._keeper.start()
        else:
            arguments = launch.logdirs, place.number
            threading.Thread(target=self._look_for_keep, args=arguments, daemon=True).start()
        threading.Thread(target=self._leave_with_job, args=[place.number], daemon=True).start()
        threading.Thread(target=self._guard_memory, args=[launch.memory_limit], daemon=True).start()

    def pause_copy(self) -> None:
        if self._keeper:
            self._keeper.finish(False, PAUSE_PATIENCE)

    def _look_for_keep(self, logdirs: list[str], number: str) -> None:
        """Tell the server where the job's own script keeps these logs. It may begin at any time."""
        known: set[notices.Notice] = set()
        while True:
            pids = [pid for pid in processes.own_processes() if is_jobs_own(pid, number)]
            posted = {notice for pid in pids for notice in notices.notices_of(pid)}
            if posted - known:
                known |= posted
                self._send(notices.copies_of(logdirs, known))
            time.sleep(NOTICE_INTERVAL)

    def _leave_with_job(self, number: str) -> None:
        self._signals.get()
        if self._keeper:
            self._keeper.hurry()
        processes.outlast(lambda pid: is_jobs_own(pid, number) and is_in_a_step(pid), math.inf)
        if self._keeper:
            # Some sites let processes outlive their step: a trainer that flushes, or a monitor.
            left = processes.outlast(
                lambda pid: is_jobs_own(pid, number) and processes.may_log(pid), STRAY_PATIENCE
            )
            self._keeper.finish(True, LAST_PATIENCE, doubt=left)
        self._leave(128 + signal.SIGTERM)

    def _guard_memory(self, limit: int) -> None:
        """Measure and limit ourselves: the server cannot see processes on a job's node."""
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write(
                "1000"
            )  # if the job runs out of memory, the kernel ends us, not the training
        while True:
            self._send(wire.Usage(peak_memory(), time.process_time()))
            for _ in range(20):
                if limit and peak_memory() > limit:
                    self._send(wire.OverMemory(peak_memory()))
                    self._leave(1)
                time.sleep(POLL)
