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
SPARE_FACTOR = 4  # with stuck threads, up to this many times the usual number
# Shares of a core that the process uses. Threads are added below the first. Above the second they
# mostly take turns at Python's lock, which costs more than it gains, so there are fewer.
IDLE_SHARE, BUSY_SHARE = 0.5, 0.9


class Kind(enum.IntEnum):
    LISTING = enum.auto()
    READING = enum.auto()
    BULK_READING = enum.auto()  # takes a core, and some 30 MB, for a while


@dataclass(eq=False)
class Task:
    """`work` runs in a thread. `then` gets its result or exception, in the thread that drains."""

    kind: Kind
    path: str
    group: str  # of work that tends to hang together
    work: Callable[[Callable[[], None]], Any]  # calls its argument whenever it gets ahead
    then: Callable[[Any], None]
    rank: float = 0  # lowest first
    detail: Hashable = None  # tells it from other work on the same path
    moved_at: float = field(default=0, init=False)
    thread: int = field(default=0, init=False)
    cpu_time: float | None = field(default=None, init=False)

    def note_progress(self) -> None:
        self.moved_at = time.monotonic()

    def is_overdue(self, patience: float) -> bool:
        """One call may take long and still get ahead, as a large read on a slow mount does."""
        if time.monotonic() - self.moved_at > patience / 10:
            before, self.cpu_time = self.cpu_time, cpu_time_of(self.thread)
            if before != self.cpu_time:
                self.note_progress()
        return time.monotonic() - self.moved_at > patience


class Pool:
    """One thread submits and drains. Others exist only while there is work.

    It begins with one thread, and adds more while they wait rather than compute. A task that makes
    no progress for `patience` seconds is stuck: it is answered with `UnansweredError`, and so is
    the same work until it returns. Its result then goes to whoever asks for that work next.
    """

    def __init__(self, threads: int = 1, cores: int = 1, patience: float = math.inf) -> None:
        self._size, self._cores, self._patience = threads, min(cores, threads), patience
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._queues: dict[Kind, list[tuple[float, int, Task]]] = {kind: [] for kind in Kind}
        self._order = itertools.count()
        self._running: set[Task] = set()
        self._stuck: dict[Hashable, Task] = {}
        self._late: dict[Hashable, Any] = {}
        self.answered_late: list[str] = []  # paths whose results may be old; callers clear it
        self._done: deque[tuple[Task, Any]] = deque()
        self._open: Counter[Kind] = Counter()  # submitted, and not yet answered
        self._threads, self._wanted = 0, 1  # not counting the stuck
        self._measured = time.monotonic(), time.process_time()

    def submit(self, task: Task) -> None:
        self._open[task.kind] += 1
        with self._lock:
            if identity(task) in self._late:
                self.answered_late.append(task.path)
                self._done.append((task, self._late.pop(identity(task))))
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
                self._open[task.kind] -= 1
                task.then(result)
            if not any(self._open[kind] for kind in kinds or Kind):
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
                queue[:] = [(-math.inf, *e[1:]) if e[2].path in paths else e for e in queue]
                heapq.heapify(queue)

    def stuck_reads(self) -> list[str]:
        with self._lock:
            return [task.path for task in self._stuck.values() if task.kind is not Kind.LISTING]

    def _give_up_on_stuck(self) -> None:
        with self._lock:
            for task in [task for task in self._running if task.is_overdue(self._patience)]:
                self._running.remove(task)
                self._stuck[identity(task)] = task
                self._threads -= 1
                self._done.append((task, UnansweredError(task.path)))
            is_full = len(self._stuck) >= SPARE_FACTOR * self._size
            counts = Counter(task.group for task in self._stuck.values())
            # A group that holds half of all the threads that may hang gets no more.
            blocked = {group for group, count in counts.items() if count >= 2 * self._size}
            for queue in self._queues.values() if blocked or is_full else []:
                dropped = [e[2] for e in queue if is_full or e[2].group in blocked]
                self._done.extend((task, UnansweredError(task.path)) for task in dropped)
                queue[:] = sorted(e for e in queue if not is_full and e[2].group not in blocked)

    def _add_threads(self) -> None:
        (then, spent), now = self._measured, time.monotonic()
        if now - then >= TICK:
            self._measured = now, time.process_time()
            share = (self._measured[1] - spent) / (now - then)
            if not self._threads and now - then > 10 * TICK:
                self._wanted = 1
            elif share > BUSY_SHARE:
                self._wanted = max(1, self._wanted - 1)
            elif share < IDLE_SHARE and self._threads >= self._wanted:
                self._wanted = min(self._size, 2 * self._wanted)
        with self._lock:
            bulk = self._count(Kind.BULK_READING) + len(self._queues[Kind.BULK_READING])
            bulk = min(bulk, self._cores)
            light = sum(self._count(k) + len(self._queues[k]) for k in (Kind.LISTING, Kind.READING))
            missing = min(self._size, bulk + min(light, self._wanted)) - self._threads
            self._threads += max(0, missing)
        for started in range(missing):
            try:
                threading.Thread(target=self._serve, name="read", daemon=True).start()
            except RuntimeError:  # at the user's limit of threads; fewer will do
                with self._lock:
                    is_alone = self._threads == missing - started
                    self._threads -= missing - started - is_alone
                if is_alone:
                    self._serve()
                return

    def _count(self, kind: Kind) -> int:
        return sum(task.kind is kind for task in self._running)

    def _next(self) -> Task | None:
        """Listing goes first, to find the newest runs; but a few threads show some meanwhile."""
        bulk = self._count(Kind.BULK_READING)
        is_surplus = self._threads > self._wanted + bulk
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
                if task not in self._running:  # given up on, and another thread has our place
                    del self._stuck[identity(task)]
                    if result is not None:
                        self._late[identity(task)] = result
                    return
                self._running.remove(task)
                self._done.append((task, result))


def identity(task: Task) -> Hashable:
    return task.kind is Kind.LISTING, task.path, task.detail
