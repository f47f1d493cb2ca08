"""Keeps a board's runs current, in one thread that works only when a request asks.

A request starts a refresh if the data is older than `--reload_interval`, and older than four times
what the last refresh took (at most 30 s). The request waits up to 2 s, and only for the runs that
it names, which are read next.
"""

from __future__ import annotations

import math
import threading
import time
import traceback
from collections.abc import Collection
from typing import Callable

from ..events.logset import LogSet
from ..logtree.failures import unanswered_warning
from ..logtree.files import Feature
from ..logtree.waits import WAITS, UnansweredError
from ..wire import Status
from .reporting import ReportingLoader

REQUEST_WAIT = 2.0  # This many seconds into a refresh, requests get what there is.
FIRST_REQUEST_WAIT = 0.5  # In the first refresh they wait less, once there is something to show.
REPORT_INTERVAL = 0.25
REST_FACTOR = 4  # a refresh is followed by a rest this many times as long, within LONGEST_REST
LONGEST_REST = 30.0
RETRY_INTERVAL = 5.0
MAX_WARNINGS = 20


class RunLoader(ReportingLoader):
    """Owns the refreshing of a `LogSet`, and tells the server how it stands."""

    def __init__(
        self,
        logs: LogSet,
        reload_interval: float,
        points_for: Callable[[int], int],
        report: Callable[[Status], None],
    ) -> None:
        super().__init__(report)
        self.logs = logs
        self._points_for = points_for
        self.hints: dict[Feature, str] = {}  # warnings for as long as such files are there
        self._interval = reload_interval or math.inf  # as in TensorBoard, 0 loads once
        self._changed = threading.Condition()
        self._began: float | None = time.monotonic()  # None between refreshes
        self._is_busy = True
        self._due = time.monotonic()
        self._reported_at = self._due
        self._revised_at = self._due
        self._revision = 0
        self._refreshes = 0
        self._thorough_refresh = 0  # the number of the last one that must be thorough

    @property
    def has_loaded(self) -> bool:
        """Whether the first refresh is over."""
        return self._refreshes > 0

    def start(self) -> None:
        self._report_status()
        threading.Thread(target=self._serve, name="reader", daemon=True).start()
        # We wait a moment, so that a small board has its warnings by the time it is ready.
        with self._changed:
            self._changed.wait_for(lambda: self._began is None, REPORT_INTERVAL)

    def note_waits(self) -> None:
        """Report that a request got stuck or came free.

        Once none is stuck, a new revision makes the page ask again for what it missed.
        """
        if not WAITS.stuck():
            self.logs.revision += 1
        self._report_status()

    def freshen(self, runs: Collection[str] = ()) -> None:
        """Begin a refresh if one is due, and wait a little for it, or for its work on `runs`."""
        with self._changed:
            if self._began is None and time.monotonic() > self._due:
                self._begin()
            while self._began is not None and not (runs and self.logs.has_refreshed(runs)):
                shows_some = not runs and not self._refreshes and self.logs.runs()
                wait = FIRST_REQUEST_WAIT if shows_some else REQUEST_WAIT
                left = self._began + wait - time.monotonic()
                if left <= 0:
                    return
                self.logs.hurry(runs)
                self._changed.wait(left)

    def refresh_fully(self) -> None:
        """Return after a whole, thorough refresh that began no earlier than this call."""
        with self._changed:
            wanted = self._refreshes + (1 if self._began is None else 2)
            self._thorough_refresh = wanted
            while self._refreshes < wanted:
                if self._began is None:
                    self._begin()
                self._changed.wait()

    def _begin(self) -> None:
        self._began = time.monotonic()
        self.logs.forget_refreshed()
        self._changed.notify_all()

    def status(self) -> Status:
        logs = self.logs
        is_busy = self._is_busy
        runs = logs.runs()
        folders = logs.assemblies()
        failures = list(logs.failures.items())
        stuck = [path for path, error in failures if isinstance(error, UnansweredError)]
        warnings = [*map(unanswered_warning, WAITS.stuck()), *list(self._notes.values())]
        warnings += [hint for feature, hint in self.hints.items() if feature in logs.features]
        warnings = list(filter(None, dict.fromkeys([*warnings, *logs.warnings])))
        if (self._refreshes or not is_busy) and not runs and not logs.warnings:
            rest = "Plugins may show its other files." if logs.features else "It is being watched."
            warnings.append(f"{logs.why_empty()} {rest}")
        if len(warnings) > MAX_WARNINGS:
            warnings[MAX_WARNINGS:] = [f"And {len(warnings) - MAX_WARNINGS} more warnings."]
        limit = self._points_for(len(runs))
        longest = max((f.longest for f in folders), default=0)
        is_unchanged = logs.revision == self._revision
        return Status(
            loader="fast",
            warnings=warnings,
            progress=logs.progress if is_busy else None,
            runs=len(runs),
            empty=not (is_busy or runs or logs.features or logs.failures),
            last_write=logs.last_write,
            revision=logs.revision,
            unchanged_for=time.monotonic() - self._revised_at if is_unchanged else 0,
            superseded=sum(folder.superseded for folder in folders),
            superseded_others=sum(folder.superseded_others for folder in folders),
            attempts=sum(folder.attempts for folder in folders),
            writers=sum(folder.writers for folder in folders),
            unanswered=next(iter([*WAITS.stuck(), *stuck]), None),
            thinned_above=limit if longest > limit else None,
            copy_state=logs.copies.state,
            copy_state_as_of=logs.copies.as_of,
        )

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._began is not None)
            began = time.monotonic()
            self._reported_at = began
            self._is_busy = True
            self._refresh()
            self._note_revision()
            self._is_busy = False
            self._report_status()
            with self._changed:
                rest = min(REST_FACTOR * (time.monotonic() - began), LONGEST_REST)
                pause = max(self._interval, rest if self._refreshes else 0)
                # What could not be read is tried again soon, even by a board that loads once.
                is_failing = bool(self.logs.passing_failures())
                self._due = time.monotonic() + (
                    min(self._interval, RETRY_INTERVAL) if is_failing else pause
                )
                self._began = None
                self._refreshes += 1
                self._changed.notify_all()

    def _refresh(self) -> None:
        problem = None
        try:
            self.logs.refresh(self._tick, is_thorough=self._refreshes < self._thorough_refresh)
        except Exception as error:  # the next refresh may do better, so this thread must live
            problem = f"The last refresh failed: {error!r}. See the board's log."
            if problem != self._notes.get("refresh"):
                traceback.print_exc()
        self._notes["refresh"] = problem or ""

    def _note_revision(self) -> None:
        if self._revision != self.logs.revision:
            self._revised_at = time.monotonic()
            self._revision = self.logs.revision

    def _tick(self) -> None:
        self._note_revision()
        with self._changed:
            self._changed.notify_all()
        if time.monotonic() - self._reported_at > REPORT_INTERVAL:
            self._reported_at = time.monotonic()
            self._report_status()
