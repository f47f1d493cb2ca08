"""What a worker does only inside a job: keep the logs, limit itself, and leave with the job."""

from __future__ import annotations

import contextlib
import os
import queue
import re
import resource
import signal
import sys
import threading
import time
from typing import Callable, NoReturn

from .. import wire
from ..keeping.keeper import Keeper
from ..logtree.sources import LogSources

POLL = 0.1
LAST_PATIENCE = 60.0  # the scheduler kills us sooner
PAUSE_PATIENCE = 1.5  # the server waits only a little longer for a worker that it stops


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def contents(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def is_jobs_own(pid: str, number: str) -> bool:
    """By its variables, or, since a container may drop those, by its control group."""
    variables = b"\0" + contents(f"/proc/{pid}/environ")
    if f"\0{wire.STEP_VARIABLE}=".encode() in variables:
        return False
    if f"\0SLURM_JOB_ID={number}\0".encode() in variables:
        return True
    status = contents(f"/proc/{pid}/status")
    is_ours_and_alive = b"\nUid:\t%d\t" % os.getuid() in status and b"\nState:\tZ" not in status
    groups = contents(f"/proc/{pid}/cgroup") if is_ours_and_alive else b""
    return bool(re.search(rf"/job_{number}\b".encode(), groups))


def wait_for_processes(number: str) -> None:
    """Returns once the job has no process left on this node."""
    quiet_looks = 0
    while quiet_looks < 2:  # one look can miss a process that replaces another
        pids = [pid for pid in os.listdir("/proc") if pid.isdigit() and is_jobs_own(pid, number)]
        quiet_looks = 0 if pids else quiet_looks + 1
        time.sleep(POLL)
        while pids and is_jobs_own(pids[0], number):
            time.sleep(POLL)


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
        if place.mirror:
            sources = LogSources(launch.logdirs, launch.names, launch.allowed_roots)
            self._keeper = Keeper(sources, place.mirror, self._send, place.attempt)
            self._keeper.start()
        threading.Thread(target=self._leave_with_job, args=[place.number], daemon=True).start()
        threading.Thread(target=self._guard_memory, args=[launch.memory_limit], daemon=True).start()

    def pause_copy(self) -> None:
        if self._keeper:
            self._keeper.finish(False, PAUSE_PATIENCE)

    def _leave_with_job(self, number: str) -> None:
        self._signals.get()
        if self._keeper:
            self._keeper.hurry()
        wait_for_processes(number)
        if self._keeper:
            self._keeper.finish(True, LAST_PATIENCE)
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
