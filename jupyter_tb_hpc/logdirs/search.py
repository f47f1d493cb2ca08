"""One bounded search for folders with event files."""

import asyncio
import contextlib
import heapq
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from ..errors import RefusedError
from ..portable.logtree.files import Feature, feature_of, is_event_file
from ..portable.logtree.sources import is_within
from .grouping import group, is_container
from .resolve import leads_to_allowed

SKIPPED = {"__pycache__", "node_modules", "site-packages", "dist-packages", "plugins"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
MAX_SECONDS = 15.0
MAX_ENTRIES = 300_000
MAX_FILES_IN_FOLDER = 3000  # more than this is a data set or a heap of checkpoints
MAX_DEPTH = 8
MAX_RESULTS = 200
ABANDONED_AFTER = 4.0
STUCK_AFTER = 0.3
MAX_WALKERS = 8

# Since when each folder is being read, by any search. One that hangs is not tried again.
_reading: dict[str, float] = {}


class LogdirSearch:
    """Breadth first, with folders named like logs ahead of the rest.

    It has one thread, and gets another whenever all are stuck, so a hung mount holds up only
    what lies on it. It goes on only while somebody keeps asking for its results.
    """

    def __init__(self, roots: list[str], allowed: Callable[[], list[str]]) -> None:
        self._allowed = allowed
        self._allowed_roots: list[str] | None = None
        self._lock = threading.Lock()
        self._queue = [(0, 0, True, root) for root in roots]  # rank, depth, may be a link, path
        self.roots: set[str] = set()
        self._seen: set[str] = set()
        self._found: dict[str, tuple[int, float]] = {}
        self._files: dict[str, float] = {}  # with their last writes
        self._busy: dict[int, float] = {}  # each walker, and when it last moved on
        self._entries = 0
        self._cut_short = False
        self._began = self._asked_at = time.monotonic()

    @property
    def is_abandoned(self) -> bool:
        return time.monotonic() - self._asked_at > ABANDONED_AFTER

    @property
    def is_over(self) -> bool:
        spent = time.monotonic() - self._began > MAX_SECONDS or self._entries > MAX_ENTRIES
        return spent or self.is_abandoned or not (self._queue or self._busy)

    async def results(self, patience: float) -> dict[str, Any]:
        """What has been found by the end of the search, or of our patience."""
        deadline = time.monotonic() + patience
        while not self.is_over:
            self._asked_at = time.monotonic()
            self._add_walker_if_stuck()
            if self._asked_at > deadline:
                break
            await asyncio.sleep(0.02)
        with self._lock:
            found, roots, searching = dict(self._found), set(self.roots), not self.is_over
            complete = not (self._cut_short or self._queue or self._busy)
        logdirs = group(found, roots)
        return {
            "logdirs": logdirs[:MAX_RESULTS],
            "complete": complete and len(logdirs) <= MAX_RESULTS,
            "searching": searching,
        }

    def event_files(self) -> dict[str, float]:
        with self._lock:
            return {p: at for p, at in self._files.items() if is_event_file(os.path.basename(p))}

    def _add_walker_if_stuck(self) -> None:
        with self._lock:
            now = time.monotonic()
            stuck = all(now - moved > STUCK_AFTER for moved in self._busy.values())
            if self._queue and stuck and len(self._busy) < MAX_WALKERS:
                number = max(self._busy, default=0) + 1
                with contextlib.suppress(RuntimeError):  # at the user's limit of threads
                    threading.Thread(target=self._walk, args=[number], daemon=True).start()
                    self._busy[number] = now

    def _walk(self, number: int) -> None:
        while True:
            with self._lock:
                if not self._queue or self.is_over:
                    del self._busy[number]
                    return
                rank, depth, may_be_link, path = heapq.heappop(self._queue)
                now = self._busy[number] = time.monotonic()
            if now - _reading.get(path, now) > 1:
                self._cut_short = True
                continue
            _reading[path] = now
            with contextlib.suppress(OSError, RefusedError):
                self._visit(rank, depth, os.path.realpath(path) if may_be_link else path)
            _reading.pop(path, None)

    def _visit(self, rank: int, depth: int, path: str) -> None:
        if self._allowed_roots is None:
            self._allowed_roots = self._allowed()
        roots = self._allowed_roots
        is_allowed = not roots or is_within(path, roots)
        with self._lock:
            if depth == 0:
                self.roots.add(path)
            if path in self._seen or not leads_to_allowed(path, roots):
                return
            self._seen.add(path)
        children, logs, files = [], [], 0
        with os.scandir(path) as entries:
            for entry in entries:
                self._entries += 1
                name = entry.name
                if name in ENVIRONMENT_MARKS and depth > 0:
                    return
                if is_event_file(name) or feature_of(name) is Feature.TORCH_TRACE:
                    logs.append(entry)
                elif entry.is_dir(follow_symlinks=False) or (depth < 2 and entry.is_symlink()):
                    if not name.startswith(".") and name not in SKIPPED:
                        next_rank = rank + (0 if is_container(name) else 1)
                        children.append((next_rank, depth + 1, entry.is_symlink(), entry.path))
                else:
                    files += 1
                if files > MAX_FILES_IN_FOLDER or self._entries > MAX_ENTRIES:
                    self._cut_short = True
                    break
        self._cut_short |= bool(children) and depth == MAX_DEPTH
        with self._lock:
            for child in children if depth < MAX_DEPTH else []:
                heapq.heappush(self._queue, child)
        if logs and is_allowed:
            runs = int(any(is_event_file(entry.name) for entry in logs))
            written = {entry.path: entry.stat().st_mtime for entry in logs}
            with self._lock:
                self._found[path] = (runs, max(written.values()))
                self._files |= written
