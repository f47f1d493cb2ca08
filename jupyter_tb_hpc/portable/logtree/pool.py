"""Runs file-system work in a bounded number of threads, and gives up waiting for what hangs."""

from __future__ import annotations

import enum
import heapq
import itertools
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from typing import Any, Callable

from .waits import UnansweredError, cpu_time_of

TICK = 0.02
SPARE_FACTOR = 4  # Up to this many times the usual number of threads may be stuck.
# These are shares of a core that the process uses. Below the first, we add threads. Above the
# second, threads mostly take turns at Python's lock, which costs more than it gains, so we use
# fewer.
IDLE_SHARE = 0.5
BUSY_SHARE = 0.9


class Kind(enum.IntEnum):
    LISTING = enum.auto()
    READING = enum.auto()
    BULK_READING = enum.auto()  # takes a core, and some 30 MB, for a while


@dataclass(eq=False)
class Task:
    """`work` runs in a thread. `then` gets its result or exception, in the thread that drains."""

    kind: Kind
    path: str
    group: str  # shared by work that tends to hang together
    work: Callable[[Callable[[], None]], Any]  # calls its argument whenever it gets ahead
    then: Callable[[Any], None]
    rank: float = 0  # lowest first
    detail: Hashable = None  # tells it from other work on the same path
    progressed_at: float = field(default=0, init=False)
    thread: int = field(default=0, init=False)
    cpu_time: float | None = field(default=None, init=False)

    def note_progress(self) -> None:
        self.progressed_at = time.monotonic()

    def is_overdue(self, patience: float) -> bool:
        """Whether the task has neither reported progress nor used CPU time for so many seconds.

        CPU time counts because one call can be long and still get ahead, as on a slow mount.
        """
        if time.monotonic() - self.progressed_at > patience / 10:
            before = self.cpu_time
            self.cpu_time = cpu_time_of(self.thread)
            if before != self.cpu_time:
                self.note_progress()
        return time.monotonic() - self.progressed_at > patience


class Pool:
    """Runs tasks in threads that exist only while there is work. One caller submits and drains.

    It begins with one thread, and adds more while they wait rather than compute. A task that makes
    no progress for `patience` seconds is stuck: it is answered with `UnansweredError`, and so is
    the same work until it returns. Its result then goes to whoever asks for that work next.
    """

    def __init__(self, threads: int = 1, cores: int = 1, patience: float = math.inf) -> None:
        self._max_threads = threads
        self._cores = min(cores, threads)
        self._patience = patience
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._queues: dict[Kind, list[tuple[float, int, Task]]] = {kind: [] for kind in Kind}
        self._order = itertools.count()
        self._running: set[Task] = set()
        self._stuck: dict[Hashable, Task] = {}
        self._late_results: dict[Hashable, Any] = {}
        # These paths got results that may be old. The caller clears the list.
        self.answered_late: list[str] = []
        self._done: deque[tuple[Task, Any]] = deque()
        self._unanswered: Counter[Kind] = Counter()
        self._threads = 0  # not counting the stuck
        self._wanted_threads = 1
        self._measured = time.monotonic(), time.process_time()

    def submit(self, task: Task) -> None:
        self._unanswered[task.kind] += 1
        with self._lock:
            if identity(task) in self._late_results:
                self.answered_late.append(task.path)
                self._done.append((task, self._late_results.pop(identity(task))))
            elif identity(task) in self._stuck:
                self._done.append((task, UnansweredError(task.path)))
            else:
                heapq.heappush(self._queues[task.kind], (task.rank, next(self._order), task))

    def drain(self, *kinds: Kind, tick: Callable[[], None] = lambda: None) -> None:
        """Answer tasks until none of these kinds is left; by default, none at all."""
        while True:
            self._wake.clear()
            while self._done:
                task, result = self._done.popleft()
                self._unanswered[task.kind] -= 1
                task.then(result)
            if not any(self._unanswered[kind] for kind in kinds or Kind):
                return
            self._give_up_on_stuck()
            self._add_threads()
            tick()
            if not self._done:
                self._wake.wait(TICK)

    def hurry(self, paths: Container[str]) -> None:
        """Put the reads of these paths before all others."""
        with self._lock:
            for queue in (self._queues[Kind.READING], self._queues[Kind.BULK_READING]):
                queue[:] = [
                    (-math.inf if task.path in paths else rank, order, task)
                    for rank, order, task in queue
                ]
                heapq.heapify(queue)

    def stuck_reads(self) -> list[str]:
        """The paths whose reading hangs."""
        with self._lock:
            return [task.path for task in self._stuck.values() if task.kind is not Kind.LISTING]

    def _give_up_on_stuck(self) -> None:
        with self._lock:
            for task in [task for task in self._running if task.is_overdue(self._patience)]:
                self._running.remove(task)
                self._stuck[identity(task)] = task
                self._threads -= 1
                self._done.append((task, UnansweredError(task.path)))
            is_full = len(self._stuck) >= SPARE_FACTOR * self._max_threads
            counts = Counter(task.group for task in self._stuck.values())
            # A group that holds half of all the threads that may hang gets no more.
            blocked = {group for group, count in counts.items() if count >= 2 * self._max_threads}
            if not (blocked or is_full):
                return
            for queue in self._queues.values():
                dropped = [task for _, _, task in queue if is_full or task.group in blocked]
                self._done.extend((task, UnansweredError(task.path)) for task in dropped)
                queue[:] = [] if is_full else sorted(e for e in queue if e[2].group not in blocked)

    def _add_threads(self) -> None:
        """Start threads for queued work: more while the process idles, fewer while it is busy."""
        measured_at, cpu_before = self._measured
        now = time.monotonic()
        if now - measured_at >= TICK:
            self._measured = now, time.process_time()
            share = (self._measured[1] - cpu_before) / (now - measured_at)
            if not self._threads and now - measured_at > 10 * TICK:
                self._wanted_threads = 1
            elif share > BUSY_SHARE:
                self._wanted_threads = max(1, self._wanted_threads - 1)
            elif share < IDLE_SHARE and self._threads >= self._wanted_threads:
                self._wanted_threads = min(self._max_threads, 2 * self._wanted_threads)
        with self._lock:
            bulk = self._count(Kind.BULK_READING) + len(self._queues[Kind.BULK_READING])
            bulk = min(bulk, self._cores)
            light = sum(self._count(k) + len(self._queues[k]) for k in (Kind.LISTING, Kind.READING))
            missing = (
                min(self._max_threads, bulk + min(light, self._wanted_threads)) - self._threads
            )
            self._threads += max(0, missing)
        for started in range(missing):
            try:
                threading.Thread(target=self._serve, name="read", daemon=True).start()
            except RuntimeError:  # The user's limit of threads is reached. Fewer will do.
                not_started = missing - started
                with self._lock:
                    # With no thread at all, the caller does the work, and counts as one.
                    is_alone = self._threads == not_started
                    self._threads = 1 if is_alone else self._threads - not_started
                if is_alone:
                    self._serve()
                return

    def _count(self, kind: Kind) -> int:
        return sum(task.kind is kind for task in self._running)

    def _next(self) -> Task | None:
        """Take the next task for this thread, or None if the thread should end.

        Listing goes first, to find the newest runs. Meanwhile a quarter of the threads may read.
        """
        bulk = self._count(Kind.BULK_READING)
        is_surplus = self._threads > self._wanted_threads + bulk
        if is_surplus and (bulk == self._cores or not self._queues[Kind.BULK_READING]):
            return None
        kinds = [Kind.READING, Kind.BULK_READING] if bulk < self._cores else [Kind.READING]
        reads = [queue for kind in kinds if (queue := self._queues[kind])]
        listings = self._queues[Kind.LISTING]
        if reads and (not listings or bulk + self._count(Kind.READING) < self._threads // 4):
            return heapq.heappop(min(reads, key=lambda queue: queue[0]))[2]
        return heapq.heappop(listings)[2] if listings else None

    def _serve(self) -> None:
        while True:
            with self._lock:
                task = self._next()
                if task is None:
                    self._threads -= 1
                    self._wake.set()
                    return
                task.note_progress()
                task.thread = threading.get_ident()
                self._running.add(task)
            try:
                result = task.work(task.note_progress)
            except Exception as error:
                result = error
            with self._lock:
                # We were given up on, and another thread has our place.
                if task not in self._running:
                    del self._stuck[identity(task)]
                    if result is not None:
                        self._late_results[identity(task)] = result
                    return
                self._running.remove(task)
                self._done.append((task, result))


def identity(task: Task) -> Hashable:
    """A key that is equal for tasks that do the same work."""
    return task.kind is Kind.LISTING, task.path, task.detail
