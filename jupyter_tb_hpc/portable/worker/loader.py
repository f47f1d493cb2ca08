"""Keeps a board's runs current, in one thread that works only when a request asks."""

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

PATIENCE = 2.0  # seconds into a refresh after which requests get what there is
FIRST_PATIENCE = 0.5  # the same in the first, once there is something to show
REPORT_INTERVAL = 0.25
REST_FACTOR = 4  # a refresh is followed by a rest this many times as long, within LONGEST_REST
LONGEST_REST = 30.0
RETRY = 5.0
MAX_WARNINGS = 20


class RunLoader:
    """Owns the refreshing of a `LogSet`, and tells the server how it stands."""

    def __init__(
        self,
        logs: LogSet,
        reload_interval: float,
        points_for: Callable[[int], int],
        report: Callable[[Status], None],
    ) -> None:
        self.logs, self._points_for, self._report = logs, points_for, report
        self.hints: dict[Feature, str] = {}  # warnings for as long as such files are there
        self._notes: dict[str, str] = {}
        self._interval = reload_interval or math.inf  # as in TensorBoard, 0 loads once
        self._changed = threading.Condition()
        self._began: float | None = time.monotonic()  # None between refreshes
        self._is_busy = True
        self._due = self._reported = self._revised = time.monotonic()
        self._revision = self._refreshes = 0

    @property
    def has_loaded(self) -> bool:
        """Whether the first refresh is over."""
        return self._refreshes > 0

    def start(self) -> None:
        self._report(self.status())
        threading.Thread(target=self._serve, name="reader", daemon=True).start()
        with self._changed:  # so that a small board has its warnings by the time it is ready
            self._changed.wait_for(lambda: self._began is None, REPORT_INTERVAL)

    def note(self, subject: str, warning: str | None) -> None:
        """Set or clear a warning that does not come from the logs."""
        if self._notes.get(subject, "") != (warning or ""):
            self._notes[subject] = warning or ""
            self._report(self.status())

    def note_waits(self) -> None:
        """A request got stuck, or came free. Then the page must ask again for what it missed."""
        self.logs.revision += not WAITS.stuck()
        self._report(self.status())

    def freshen(self, runs: Collection[str] = ()) -> None:
        """Begin a refresh if one is due, and wait a little for it, or for its work on `runs`."""
        with self._changed:
            if self._began is None and time.monotonic() > self._due:
                self._begin()
            while self._began is not None and not (runs and self.logs.has_refreshed(runs)):
                shows_some = not runs and not self._refreshes and self.logs.runs()
                left = self._began + (FIRST_PATIENCE if shows_some else PATIENCE) - time.monotonic()
                if left <= 0:
                    return
                self.logs.hurry(runs)
                self._changed.wait(left)

    def refresh_fully(self) -> None:
        """Return after a whole refresh that began no earlier than this call."""
        with self._changed:
            wanted = self._refreshes + (1 if self._began is None else 2)
            while self._refreshes < wanted:
                if self._began is None:
                    self._begin()
                self._changed.wait()

    def _begin(self) -> None:
        self._began = time.monotonic()
        self.logs.forget_refreshed()
        self._changed.notify_all()

    def status(self) -> Status:
        logs, is_busy = self.logs, self._is_busy
        runs, folders = logs.runs(), logs.assemblies()
        stuck = [p for p, e in list(logs.failures.items()) if isinstance(e, UnansweredError)]
        warnings = [*map(unanswered_warning, WAITS.stuck()), *list(self._notes.values())]
        warnings += [hint for feature, hint in self.hints.items() if feature in logs.features]
        warnings = list(filter(None, dict.fromkeys([*warnings, *logs.warnings])))
        if (self._refreshes or not is_busy) and not runs and not logs.warnings:
            rest = "Plugins may show its other files." if logs.features else "It is being watched."
            warnings.append(f"{logs.why_empty()} {rest}")
        if len(warnings) > MAX_WARNINGS:
            warnings[MAX_WARNINGS:] = [f"And {len(warnings) - MAX_WARNINGS} more warnings."]
        limit, longest = self._points_for(len(runs)), max((f.longest for f in folders), default=0)
        return Status(
            loader="fast",
            warnings=warnings,
            progress=logs.progress if is_busy else None,
            runs=len(runs),
            empty=not (is_busy or runs or logs.features or logs.failures),
            last_write=logs.last_write,
            revision=logs.revision,
            unchanged_for=time.monotonic() - self._revised
            if logs.revision == self._revision
            else 0,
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
            self._is_busy, self._reported = True, (began := time.monotonic())
            self._refresh()
            self._note_revision()
            self._is_busy = False
            self._report(self.status())
            with self._changed:
                rest = min(REST_FACTOR * (time.monotonic() - began), LONGEST_REST)
                pause = max(self._interval, rest if self._refreshes else 0)
                # What could not be read is tried again soon, even by a board that loads once.
                is_failing = bool(self.logs.passing_failures())
                self._due = time.monotonic() + (min(self._interval, RETRY) if is_failing else pause)
                self._began, self._refreshes = None, self._refreshes + 1
                self._changed.notify_all()

    def _refresh(self) -> None:
        problem = None
        try:
            self.logs.refresh(self._tick)
        except Exception as error:  # the next refresh may do better, so this thread must live
            problem = f"The last refresh failed: {error!r}. See the board's log."
            if problem != self._notes.get("refresh"):
                traceback.print_exc()
        self._notes["refresh"] = problem or ""

    def _note_revision(self) -> None:
        if self._revision != self.logs.revision:
            self._revision, self._revised = self.logs.revision, time.monotonic()

    def _tick(self) -> None:
        self._note_revision()
        with self._changed:
            self._changed.notify_all()
        if time.monotonic() - self._reported > REPORT_INTERVAL:
            self._reported = time.monotonic()
            self._report(self.status())
