"""What a worker does only inside a job: keep the logs, limit itself, and leave with the job."""

from __future__ import annotations

import contextlib
import math
import queue
import resource
import signal
import sys
import threading
import time
from typing import Callable, NoReturn

from .. import wire
from ..keeping import notices, on_node, processes
from ..keeping.keeper import Keeper
from ..logtree.sources import LogSources

POLL = 0.1
NOTICE_INTERVAL = 5.0
LAST_COPY_STALL = 60.0  # The scheduler usually kills us before this many seconds have passed.
STRAY_WAIT = 20.0  # We should leave before we are killed, which is usually 30 s after SIGTERM.
PAUSE_STALL = 1.5  # The server waits only a little longer for a worker that it stops.
SHUT_OFF = "This site hides the job's processes from its board, so they may have logged for longer."


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


class JobStep:
    """The worker as a step of a job.

    SIGTERM may be the job's end or only a warning, and the trainer gets it at the same moment and
    may still log. So the step goes on until no process of the job is left on this node, and no
    longer, because the job's end waits for us. If the job still runs, the server starts a new one.
    """

    def __init__(
        self, send: Callable[[wire.Message], None], leave: Callable[[int], NoReturn]
    ) -> None:
        self._send = send
        self._leave = leave
        self._keeper: Keeper | None = None
        # An `Event` would deadlock here when one signal's handler interrupts another's.
        self._signals: queue.SimpleQueue[int] = queue.SimpleQueue()
        signal.signal(signal.SIGTERM, lambda number, _: self._signals.put(number))

    def begin(self, launch: wire.Launch, place: wire.InJob) -> None:
        """Start the threads that keep the logs, limit memory, and wait for the job's end."""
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
        """Make a last copy, and record that the job may log more."""
        if self._keeper:
            self._keeper.finish(False, PAUSE_STALL)

    def _look_for_keep(self, logdirs: list[str], job: str) -> None:
        """Tell the server where the job's own script keeps these logs. It may begin at any time."""
        known: set[notices.Notice] = set()
        while True:
            pids = [pid for pid in processes.own_processes() if on_node.belongs_to_job(pid, job)]
            posted = {notice for pid in pids for notice in notices.notices_of(pid)}
            if posted - known:
                known |= posted
                self._send(notices.copies_of(logdirs, known))
            time.sleep(NOTICE_INTERVAL)

    def _leave_with_job(self, job: str) -> None:
        is_shut_off = on_node.is_shut_off_from(job)
        self._signals.get()
        if self._keeper:
            self._keeper.hurry()
        processes.outlast(
            lambda pid: on_node.belongs_to_job(pid, job) and on_node.is_in_a_step(pid), math.inf
        )
        if self._keeper:
            # Some sites let processes outlive their step: a trainer that flushes, or a monitor.
            doubt = processes.outlast(
                lambda pid: on_node.belongs_to_job(pid, job) and processes.may_log(pid), STRAY_WAIT
            )
            if is_shut_off:
                time.sleep(STRAY_WAIT)
                doubt = processes.Doubt(SHUT_OFF)
            self._keeper.finish(True, LAST_COPY_STALL, doubt=doubt)
        self._leave(128 + signal.SIGTERM)

    def _guard_memory(self, limit: int) -> None:
        """Measure and limit ourselves: the server cannot see processes on a job's node."""
        # If the job runs out of memory, the kernel should end us and not the training.
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
        while True:
            self._send(wire.Usage(peak_memory(), time.process_time()))
            for _ in range(20):
                if limit and peak_memory() > limit:
                    self._send(wire.OverMemory(peak_memory()))
                    self._leave(1)
                time.sleep(POLL)
