"""All runs of a board, kept current by one thread that works only when a request asks."""

from __future__ import annotations

import math
import os
import stat
import threading
import time
import traceback
from typing import Callable

from ..events.run import Run
from ..events.scalars import ScalarDecoder
from ..logtree.sources import LogSources
from ..logtree.tree import LogTree
from ..wire import Progress, Status

PATIENCE = 2.0  # seconds into a refresh after which requests get what there is
REPORT_INTERVAL = 0.25
MAX_WARNINGS = 20


class RunLoader:
    """Owns the board's runs. Only its thread changes them, and only when a request asks."""

    def __init__(
        self,
        sources: LogSources,
        samples: dict[str, int],
        reload_interval: float,
        report: Callable[[Status], None],
    ) -> None:
        self.runs: dict[str, Run] = {}  # the loading thread changes it: iterate over a copy
        self.notes: list[str] = []
        self._sources, self._samples, self._report = sources, samples, report
        self._interval = reload_interval or math.inf  # as in TensorBoard, 0 loads once
        self._tree = LogTree(sources, lambda count: self._advance("entries", count))
        self.features = self._tree.features
        self._decoder = ScalarDecoder()
        self._changed = threading.Condition()
        self._began: float | None = time.monotonic()  # None between refreshes
        self._ended = self._reported = self._revised = time.monotonic()
        self._progress: dict[str, int] | None = {}
        self._warnings: list[str] = []
        self._last_write: float | None = None
        self._revision = 0

    def start(self) -> None:
        self._report(self.status())
        threading.Thread(target=self._serve, name="reader", daemon=True).start()
        with self._changed:  # so that a small board has its warnings by the time it is ready
            self._changed.wait_for(lambda: self._began is None, REPORT_INTERVAL)

    def freshen(self) -> None:
        """Begin a refresh if one is due, and wait a little for the one under way."""
        with self._changed:
            now = time.monotonic()
            if self._began is None and now - self._ended > self._interval:
                self._began = now
                self._changed.notify_all()
            if self._began is not None:
                self._changed.wait_for(lambda: self._began is None, self._began + PATIENCE - now)

    def status(self) -> Status:
        progress = self._progress
        return Status(
            loader="fast",
            warnings=[*self.notes, *self._warnings],
            progress=None if progress is None else Progress(**progress),
            runs=len(self.runs),
            empty=progress is None and not self.runs and not self.features,
            last_write=self._last_write,
            revision=self._revision,
            unchanged_for=time.monotonic() - self._revised,
        )

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._began is not None)
            self._progress, self._reported = {}, time.monotonic()
            revision = self._revision
            self._refresh()
            if revision != self._revision:
                self._revised = time.monotonic()
            self._progress = None
            self._report(self.status())
            with self._changed:
                self._began, self._ended = None, time.monotonic()
                self._changed.notify_all()

    def _advance(self, counter: str, amount: int) -> None:
        if self._progress is not None:
            self._progress[counter] = self._progress.get(counter, 0) + amount
        if counter == "bytes_read":
            self._revision += 1
        if time.monotonic() - self._reported > REPORT_INTERVAL:
            self._reported = time.monotonic()
            self._report(self.status())

    def _refresh(self) -> None:
        features = len(self.features)
        found = {name: stat_all(paths) for name, paths in self._tree.scan().items()}
        newest = {name: max(s.st_mtime for s in f.values()) for name, f in found.items() if f}
        self._last_write = max(newest.values(), default=None)
        gone = self.runs.keys() - newest.keys()
        self._revision += len(gone) + len(self.features) - features
        for name in gone:
            del self.runs[name]
        for name in newest.keys() - self.runs.keys():
            self.runs[name] = Run(self._decoder, self._samples)
        self._advance("bytes", sum(self.runs[name].unread_bytes(found[name]) for name in newest))

        warnings = list(self._tree.warnings)
        for name in sorted(newest, key=newest.__getitem__, reverse=True):
            run = self.runs[name]
            try:
                self.runs[name] = run.refreshed(
                    found[name], lambda size: self._advance("bytes_read", size)
                )
            except Exception as error:  # one odd run must not hide the others
                warnings.append(f"Cannot read the run {name}: {error!r}. See the board's log.")
                if warnings[-1] not in self._warnings:
                    traceback.print_exc()
            self._revision += self.runs[name] is not run
            warnings += self.runs[name].problems()
        if not self.runs and not warnings:
            where = ", ".join(self._sources.patterns)
            rest = "Plugins may show its other files." if self.features else "It is being watched."
            warnings.append(f"There are no event files in {where}. {rest}")
        if len(warnings) > MAX_WARNINGS:
            warnings[MAX_WARNINGS:] = [f"And {len(warnings) - MAX_WARNINGS} more warnings."]
        self._warnings = warnings


def stat_all(paths: list[str]) -> dict[str, os.stat_result]:
    found = {}
    for path in paths:
        try:
            result = os.stat(path)
        except OSError:
            continue  # deleted since its folder was listed
        if stat.S_ISREG(result.st_mode):  # opening a pipe would block
            found[path] = result
    return found
