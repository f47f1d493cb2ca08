"""The keeper, which copies logs both for `keep` and for a board's Keep logs."""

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
from . import copying, slurm
from .holding import HeldFiles, SourceFile, version_of
from .marks import HEARTBEAT, Mark, awaited, judge, read_marks, remove_mark, write_mark

INTERVAL = 0.5
HURRIED_INTERVAL = 0.05
HURRIED_FOR = 60.0
REST_FACTOR = 20  # After a look we rest this many times as long, to use little of a core.
SETTLED_AFTER = 2.0  # a file that is copied whole waits until its writer pauses this long
FILES_IN_MARK = 64
LAST_TRIES = 3


class Keeper:
    """Copies logs as they grow, and records in a mark how far that got. It never raises.

    One thread finds the files and holds them open, and another appends to their copies, so a slow
    copy delays no holding.
    """

    def __init__(
        self,
        sources: LogSources,
        copy: str,
        report: Callable[[CopyState], None],
        attempt: str | None = None,
    ) -> None:
        """A board's keeper is given the `attempt`, which tells this start of the job from others.

        Its `copy` was made on another node, and it never creates that folder: if this node cannot
        see it, the logs would land on the node's own disk.
        """
        self._copy = copy
        self._report = report
        self._attempt = attempt
        self._files = HeldFiles(sources, os.path.realpath(copy))
        self._name = secrets.token_hex(8)
        self._mark = Mark(
            "copying",
            written=0,
            host=socket.gethostname(),
            pid=os.getpid(),
            attempt=attempt,
            job=slurm.current_job(),
        )
        self._other_marks: dict[str, Mark] | None = None  # as they were when last read
        # This has the time of the last write for each name and inode that we have copied.
        self._copied: dict[tuple[str, int], int] = {}
        self._reported: CopyState | None = None
        self._ending: str | None = None
        self._doubt: str | None = None
        self._began = time.time_ns()
        self._has_older_files = False
        self._hurried_until = 0.0
        self._progressed_at = 0.0
        self._wake = threading.Event()
        self._done = threading.Event()
        self._has_threads = False
        # `keep` sets these, and the next mark records them.
        self.command_began: float | None = None
        self.exit_status: int | None = None

    @property
    def has_found_logs(self) -> bool:
        return self._files.has_found_any

    def start(self) -> None:
        with contextlib.suppress(RuntimeError):  # Without threads, `finish` does all the copying.
            threading.Thread(target=self._keep_looking, name="look", daemon=True).start()
            threading.Thread(target=self._keep_copying, name="copy", daemon=True).start()
            self._has_threads = True

    def hurry(self) -> None:
        """Copy much more often for a while, because we may be killed at any moment."""
        self._hurried_until = time.monotonic() + HURRIED_FOR
        self._wake.set()

    def finish(
        self,
        is_over: bool,
        patience: float,
        gives_up: Callable[[], bool] = lambda: False,
        doubt: str | None = None,
    ) -> bool:
        """Make the last copy. Returns False if it stalls for `patience` seconds, or `gives_up`.

        `is_over` says that the logging has ended. A `doubt` says why more may be logged anyway.
        """
        self._doubt = self._doubt or doubt
        self._ending = self._ending or ("finished" if is_over else "paused")
        self._note_progress()
        self._wake.set()
        if not self._has_threads:
            self._keep_copying()
        while not self._done.wait(HURRIED_INTERVAL):
            if gives_up() or time.monotonic() - self._progressed_at > patience:
                return False
        return True

    def _note_progress(self) -> None:
        self._progressed_at = time.monotonic()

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
                self._other_marks = None
                if self._round(self._ending) or not tries_left:
                    break
                time.sleep(INTERVAL)
        finally:
            self._files.close()
            self._done.set()

    def _round(self, state: str) -> bool:
        """Copy what is new, and record and report how that went. Returns whether all is well."""
        before = self._mark
        problem = None
        try:
            if self._other_marks is None:
                if self._attempt is None:
                    os.makedirs(self._copy, exist_ok=True)
                self._other_marks = read_marks(self._copy)
                self._other_marks.pop(self._name, None)
            if not before.written:  # The mark goes first, so that no copied file is without one.
                self._record(before)
            if state != "copying":
                self._files.look()
            up_to = self._files.looked_at
            problem = self._problem_in_source()
            has_copied_all = self._copy_files(is_last=state != "copying")
            if not has_copied_all or problem or before.has_lost:
                up_to = before.up_to
        except OSError as error:
            up_to = before.up_to
            problem = self._problem_in_copy(error)
        mark = replace(self._mark, state=state, up_to=up_to, problem=problem)
        if self._files.lost:
            lost = f"{self._files.lost} was deleted before all of it was surely copied."
            mark = replace(mark, up_to=before.up_to, problem=problem or lost, has_lost=True)
        if (problem or self._doubt) and state == "finished":
            mark = replace(mark, state="paused", problem=mark.problem or self._doubt)
        try:
            self._record(mark)
            if up_to and not problem:
                self._remove_needless_marks()
        except OSError as error:
            problem = problem or self._problem_in_copy(error)
            self._mark = replace(mark, problem=problem, written=before.written)
        self._report_state(problem)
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
        """Copy the files that are due, and return whether that was all that are behind.

        It tries every file before it raises the first error.
        """
        behind = [file for file in self._files.current() if file.is_behind]
        due = [
            each
            for each in behind
            if is_last or each.only_grows or each.has_moved or not 0 <= each.age < SETTLED_AFTER
        ]
        errors = []
        for file in sorted(due, key=lambda file: (not file.has_moved, not file.only_grows)):
            try:
                self._copy_file(file)
            except OSError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return len(due) == len(behind)

    def _copy_file(self, file: SourceFile) -> None:
        with contextlib.ExitStack() as stack:
            try:
                source = stack.enter_context(self._files.reading(file))
            except FileNotFoundError:
                self._files.lost = self._files.lost or file.path
                return
            except PermissionError:
                return  # The look at the source reports this.
            has_moved = file.has_moved
            file.has_moved = False
            version = version_of(os.fstat(source))
            target = os.path.join(self._copy, file.name)
            try:
                file.copied_to = self._write(file, source, version[0], target, has_moved)
            except OSError:
                file.has_moved |= has_moved
                raise
        file.copied = version
        file.version = version
        if file.only_grows:
            self._copied[os.path.relpath(file.copied_to, self._copy), file.inode] = version[1]
            self._has_older_files |= version[1] < self._began
        self._note_progress()

    def _write(self, file: SourceFile, source: int, size: int, target: str, has_moved: bool) -> str:
        if self._attempt is not None:
            os.stat(self._copy)  # This raises if the folder is gone, so that we do not create it.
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
        mark = replace(
            mark, files=dict(newest), began=self.command_began, exit_status=self.exit_status
        )
        before = self._mark
        now = time.time()
        says_nothing_new = replace(mark, up_to=before.up_to) == before and before.up_to
        pause = INTERVAL if self._interval() < INTERVAL else HEARTBEAT
        if not says_nothing_new or not 0 <= now - before.written < pause:
            mark = replace(mark, written=now)
            write_mark(self._copy, self._name, mark)
        self._mark = mark

    def _remove_needless_marks(self) -> None:
        """Remove the marks of keepers that stopped early, if we have copied what they had begun."""
        others = self._other_marks or {}
        for name in [name for name, other in others.items() if self._makes_up_for(name, other)]:
            remove_mark(self._copy, name)
            del others[name]

    def _makes_up_for(self, name: str, other: Mark) -> bool:
        """Whether we have copied the same files (names and inodes) on the same host as `other`."""
        if self._attempt is not None and name == awaited(self._attempt):
            return True
        if other.host != self._mark.host or other.state == "finished" or other.has_lost:
            return False
        # With no file to go by, we need another sign that the scratch was not wiped since.
        is_same_start = self._attempt is not None and other.attempt == self._attempt
        is_unwiped = bool(other.files) or is_same_start or self._has_older_files
        has_its_files = all(entry in self._copied for entry in other.files.items())
        return is_unwiped and has_its_files and not is_running(other)

    def _report_state(self, problem: str | None) -> None:
        if problem:
            state = CopyState("paused", f"The logs are not all being kept. {problem}")
        elif self._mark.up_to or self._mark.has_lost:
            # Other keepers that were copying when we read their marks may have finished since.
            ended = [mark for mark in (self._other_marks or {}).values() if mark.state != "copying"]
            own = replace(self._mark, written=time.time())
            state = judge(self._copy, [own, *ended])
        else:
            return
        if state != self._reported:
            self._reported = state
            self._report(state)


def is_running(mark: Mark) -> bool:
    """Whether the keeper that wrote a mark on this node is still running."""
    if not mark.is_live:
        return False
    try:
        os.kill(mark.pid, 0)
    except (OSError, TypeError, OverflowError):
        return False
    return True
