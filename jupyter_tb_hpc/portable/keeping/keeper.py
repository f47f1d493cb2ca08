"""The one copier, for `keep` and for a board's Keep logs."""

from __future__ import annotations

import contextlib
import os
import secrets
import socket
import threading
import time
from dataclasses import replace
from typing import Callable

from ..logtree.sources import LogSources
from ..wire import CopyState
from . import copying
from .holding import HeldFiles, SourceFile, version_of
from .marks import HEARTBEAT, Mark, awaited, judge, read_marks, remove_mark, write_mark

INTERVAL = 0.5
HURRIED_INTERVAL, HURRIED_FOR = 0.05, 60.0
REST_FACTOR = 20  # so that looking through a large source takes a twentieth of a core at most
SETTLED_AFTER = 2.0  # a file that is copied whole waits until its writer pauses this long
FILES_IN_MARK = 64
LAST_TRIES = 3


class Keeper:
    """Copies logs as they grow, and records in the copy how far that got. It never raises.

    One thread looks at the source and one writes the copy, so a slow copy delays no holding.
    """

    def __init__(
        self,
        sources: LogSources,
        copy: str,
        report: Callable[[CopyState], None],
        attempt: str | None = None,
    ) -> None:
        """With an `attempt`, `copy` was made on another node, and must be here already."""
        self._copy, self._report, self._attempt = copy, report, attempt
        self._files = HeldFiles(sources, os.path.realpath(copy))
        self._name = secrets.token_hex(8)
        self._mark = Mark(
            "copying",
            written=0,
            host=socket.gethostname(),
            pid=os.getpid(),
            attempt=attempt,
            job=os.environ.get("SLURM_JOB_ID"),
        )
        self._others: dict[str, Mark] | None = None  # as they were when last read
        self._copied: dict[tuple[str, int], int] = {}  # for each name and inode, its last write
        self._reported: CopyState | None = None
        self._ending: str | None = None
        self._doubt: str | None = None
        self._began, self._has_older_files = time.time_ns(), False
        self._hurried_until = self._moved_at = 0.0
        self._wake, self._done = threading.Event(), threading.Event()
        self._has_threads = False

    @property
    def has_found_logs(self) -> bool:
        return self._files.has_found_any

    def start(self) -> None:
        with contextlib.suppress(RuntimeError):  # at the limit of threads, `finish` does it all
            threading.Thread(target=self._keep_looking, name="look", daemon=True).start()
            threading.Thread(target=self._keep_copying, name="copy", daemon=True).start()
            self._has_threads = True

    def hurry(self) -> None:
        """We may be killed at any moment now."""
        self._hurried_until = time.monotonic() + HURRIED_FOR
        self._wake.set()

    def finish(
        self,
        is_over: bool,
        patience: float,
        gives_up: Callable[[], bool] = lambda: False,
        doubt: str | None = None,
    ) -> bool:
        """Make the last copy. False if that hangs.

        `is_over` if the logging has ended; a `doubt` says why more may be logged all the same.
        """
        self._doubt = self._doubt or doubt
        self._ending = self._ending or ("finished" if is_over else "paused")
        self._note_progress()
        self._wake.set()
        if not self._has_threads:
            self._keep_copying()
        while not self._done.wait(HURRIED_INTERVAL):
            if gives_up() or time.monotonic() - self._moved_at > patience:
                return False
        return True

    def _note_progress(self) -> None:
        self._moved_at = time.monotonic()

    def _interval(self) -> float:
        return HURRIED_INTERVAL if time.monotonic() < self._hurried_until else INTERVAL

    def _keep_looking(self) -> None:
        while not self._ending:
            began = time.thread_time()
            self._files.look()
            self._wake.set()
            time.sleep(max(self._interval(), REST_FACTOR * (time.thread_time() - began)))

    def _keep_copying(self) -> None:
        try:
            while not self._ending:
                self._wake.wait(self._interval())
                self._wake.clear()
                self._round("copying")
            for tries_left in reversed(range(LAST_TRIES)):
                self._others = None
                if self._round(self._ending) or not tries_left:
                    break
                time.sleep(INTERVAL)
        finally:
            self._files.close()
            self._done.set()

    def _round(self, state: str) -> bool:
        """Copy what is new, and record and report how that went. Returns whether all is well."""
        before, problem = self._mark, None
        try:
            if self._others is None:
                if self._attempt is None:
                    os.makedirs(self._copy, exist_ok=True)
                self._others = read_marks(self._copy)
                self._others.pop(self._name, None)
            if not before.written:  # so that no file is ever there without a mark
                self._record(before)
            if state != "copying":
                self._files.look()
            up_to, problem = self._files.looked_at, self._problem_in_source()
            if not self._copy_files(is_last=state != "copying") or problem or before.has_lost:
                up_to = before.up_to
        except OSError as error:
            up_to, problem = before.up_to, self._problem_in_copy(error)
        mark = replace(self._mark, state=state, up_to=up_to, problem=problem)
        if self._files.lost:
            lost = f"{self._files.lost} was deleted before all of it was surely copied."
            mark = replace(mark, up_to=before.up_to, problem=problem or lost, has_lost=True)
        if (problem or self._doubt) and state == "finished":
            mark = replace(mark, state="paused", problem=mark.problem or self._doubt)
        try:
            self._record(mark)
            if up_to and not problem:
                self._stand_in_for_others()
        except OSError as error:
            problem = problem or self._problem_in_copy(error)
            self._mark = replace(mark, problem=problem, written=before.written)
        self._tell(problem)
        return not problem

    def _problem_in_source(self) -> str | None:
        if error := self._files.error:
            return f"Cannot read {error.filename}: {error.strerror}. Check its permissions."
        return None

    def _problem_in_copy(self, error: OSError) -> str:
        return (
            f"Cannot copy to {self._copy}: {error.strerror}. Free some space there, or pick a "
            f"directory that {self._mark.host} can write to."
        )

    def _copy_files(self, is_last: bool) -> bool:
        """Returns whether none was put off. Raises the first error after trying every file."""
        behind = [file for file in self._files.current() if file.is_behind]
        now = [
            f
            for f in behind
            if is_last or f.only_grows or f.has_moved or not 0 <= f.age < SETTLED_AFTER
        ]
        errors = []
        for file in sorted(now, key=lambda file: (not file.has_moved, not file.only_grows)):
            try:
                self._copy_file(file)
            except OSError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return len(now) == len(behind)

    def _copy_file(self, file: SourceFile) -> None:
        with contextlib.ExitStack() as stack:
            try:
                source = stack.enter_context(self._files.reading(file))
            except FileNotFoundError:
                self._files.lost = self._files.lost or file.path
                return
            except PermissionError:
                return  # which the look reports
            has_moved, file.has_moved = file.has_moved, False
            version, target = version_of(os.fstat(source)), os.path.join(self._copy, file.name)
            try:
                file.copied_to = self._write(file, source, version[0], target, has_moved)
            except OSError:
                file.has_moved |= has_moved
                raise
        file.copied = file.version = version
        if file.only_grows:
            self._copied[os.path.relpath(file.copied_to, self._copy), file.inode] = version[1]
            self._has_older_files |= version[1] < self._began
        self._note_progress()

    def _write(self, file: SourceFile, source: int, size: int, target: str, has_moved: bool) -> str:
        if self._attempt is not None:
            os.stat(self._copy)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if has_moved and file.copied_to and file.copied_to != target:
            copying.move_copy(file.copied_to, target)
        if file.only_grows:
            return copying.extend_copy(source, size, target, self._note_progress)
        copying.replace_copy(source, size, target, file.path, self._note_progress)
        return target

    def _record(self, mark: Mark) -> None:
        """Writes the mark if it says something new, or a heartbeat is due."""
        newest = sorted(self._copied, key=self._copied.__getitem__)[-FILES_IN_MARK:]
        mark, before, now = replace(mark, files=dict(newest)), self._mark, time.time()
        is_same = replace(mark, up_to=before.up_to) == before and before.up_to
        pause = INTERVAL if self._interval() < INTERVAL else HEARTBEAT
        if not is_same or not 0 <= now - before.written < pause:
            mark = replace(mark, written=now)
            write_mark(self._copy, self._name, mark)
        self._mark = mark

    def _stand_in_for_others(self) -> None:
        """Remove the marks of keepers that stopped early, if we have copied what they had begun."""
        others = self._others or {}
        for name in [name for name, other in others.items() if self._makes_up_for(name, other)]:
            remove_mark(self._copy, name)
            del others[name]

    def _makes_up_for(self, name: str, other: Mark) -> bool:
        if self._attempt is not None and name == awaited(self._attempt):
            return True
        if other.host != self._mark.host or other.state == "finished" or other.has_lost:
            return False
        # With no file to go by, we need another sign that the scratch was not wiped since.
        is_same_start = self._attempt is not None and other.attempt == self._attempt
        is_unwiped = bool(other.files) or is_same_start or self._has_older_files
        has_its_files = all(entry in self._copied for entry in other.files.items())
        return is_unwiped and has_its_files and not is_running(other)

    def _tell(self, problem: str | None) -> None:
        if problem:
            news = CopyState("paused", f"The logs are not all being kept. {problem}")
        elif self._mark.up_to or self._mark.has_lost:
            # Those that were live may have finished since.
            ended = [mark for mark in (self._others or {}).values() if mark.state != "copying"]
            own = replace(self._mark, written=time.time())
            news = judge(self._copy, [own, *ended])
        else:
            return
        if news != self._reported:
            self._reported = news
            self._report(news)


def is_running(mark: Mark) -> bool:
    """Of a keeper on this node."""
    if not mark.is_live:
        return False
    try:
        os.kill(mark.pid, 0)
    except (OSError, TypeError, OverflowError):
        return False
    return True
