"""The keeper, which copies logs both for `keep` and for a board's Keep logs."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import socket
import threading
import time
from dataclasses import replace
from typing import Callable

from ..logtree.sources import LogSources
from ..wire import CopyState
from . import on_node, processes
from .checking import recorded_lengths
from .copier import Copier
from .holding import HeldFiles
from .marks import HEARTBEAT, Mark, awaited, read_marks, remove_mark, write_mark
from .verdict import judge_marks

INTERVAL = 0.5
HURRIED_INTERVAL = 0.05
HURRIED_FOR = 60.0
REST_FACTOR = 20  # After a look we rest this many times as long, to use little of a core.
LAST_TRIES = 3
REMEDIES = {
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT], "Free some space there."),
    **dict.fromkeys(
        [errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT, errno.ENOTDIR, errno.EEXIST],
        "Pick a directory that {host} can write to.",
    ),
}
USUAL_REMEDY = "If this lasts, tell your admin."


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
        self._copier = Copier(self._files, copy, attempt is None, self._note_progress)
        self._name = secrets.token_hex(8)
        self._mark = Mark(
            "copying",
            written=0,
            host=socket.gethostname(),
            pid=os.getpid(),
            attempt=attempt,
            source=", ".join(sources.patterns),
            job=on_node.current_job(),
            job_id=on_node.current_job_id(),
            output=on_node.current_output(),
        )
        self._other_marks: dict[str, Mark] | None = None  # as they were when last read
        self._inherited: dict[str, dict[str, int]] = {}  # the mark's `earlier`
        self._reported: CopyState | None = None
        self._ending: str | None = None
        self._doubt: processes.Doubt | None = None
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
        doubt: processes.Doubt | None = None,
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
        marks_problem = self._read_other_marks()
        try:
            if state != "copying":
                self._files.look()
            up_to = self._files.looked_at
            source_error = self._files.error
            has_copied_all = self._copier.copy_files(state != "copying", self._record_what_is_owed)
            problem = problem_in_source(source_error or self._copier.source_error)
            if not has_copied_all or problem or before.has_lost:
                up_to = before.up_to
        except OSError as error:
            up_to = before.up_to
            problem = self._problem_in_copy(error)
        mark = self._concluded(replace(self._mark, state=state, up_to=up_to, problem=problem))
        try:
            needless = self._needless_marks() if up_to and not problem else []
            self._record(mark, is_urgent=bool(needless))
            for name in needless:
                remove_mark(self._copy, name)
                (self._other_marks or {}).pop(name)
        except OSError as error:
            problem = problem or self._problem_in_copy(error)
            self._mark = replace(mark, problem=problem, written=before.written)
        self._report_state(problem, marks_problem)
        return not (problem or marks_problem)

    def _concluded(self, mark: Mark) -> Mark:
        """A round's mark, which does not say `finished` if there is any reason for doubt."""
        if self._files.lost:
            lost = f"{self._files.lost} was deleted before all of it was surely copied."
            mark = replace(
                mark, up_to=self._mark.up_to, problem=mark.problem or lost, has_lost=True
            )
        if mark.state != "finished":
            return mark
        if not (mark.problem or self._doubt or self._files.has_found_source):
            absent = f"{mark.source} never existed on {mark.host}. Check that the logs go there."
            return replace(mark, state="paused", up_to=None, problem=absent, had_no_source=True)
        if self._doubt:
            mark = replace(mark, problem=mark.problem or self._doubt.text, stray=self._doubt.pid)
        return replace(mark, state="paused") if mark.problem else mark

    def _record_what_is_owed(self) -> None:
        if not self._mark.written or self._copier.owed().keys() - self._mark.owed.keys():
            self._record(self._mark, is_urgent=True)

    def _read_other_marks(self) -> str | None:
        """Read them unless we have. Copying goes on without them, so this only says what failed."""
        if self._other_marks is None:
            try:
                if self._attempt is None:
                    os.makedirs(self._copy, exist_ok=True)
                marks = read_marks(self._copy)
            except OSError as error:
                return f"Cannot read {error.filename or self._copy}: {error.strerror}."
            marks.pop(self._name, None)
            self._other_marks = marks
            # Each finished mark is carried by one later mark, so their sizes stay in proportion.
            carried = {name for mark in marks.values() for name in mark.earlier}
            finished = {name for name, mark in marks.items() if mark.state == "finished"}
            self._inherited.update({name: marks[name].lengths for name in finished - carried})
            self._copier.trust(recorded_lengths(marks.values()))
        return None

    def _problem_in_copy(self, error: OSError) -> str:
        remedy = REMEDIES.get(error.errno or 0, USUAL_REMEDY).format(host=self._mark.host)
        return f"Cannot copy to {self._copy}: {error.strerror}. {remedy}"

    def _record(self, mark: Mark, is_urgent: bool) -> None:
        """Writes the mark if it says something new, or a heartbeat is due."""
        mark = replace(
            mark,
            files=self._copier.newest_files(),
            lengths=dict(self._copier.lengths),
            earlier=dict(self._inherited),
            owed=self._copier.owed(),
            moved=sorted(self._copier.moved),
            began=self.command_began,
            exit_status=self.exit_status,
        )
        before = self._mark
        now = time.time()
        # Growth alone waits for the heartbeat, since the mark of a large sweep is large.
        without_growth = replace(mark, up_to=before.up_to, lengths=before.lengths)
        says_nothing_new = without_growth == before and before.up_to and mark.state == "copying"
        pause = INTERVAL if self._interval() < INTERVAL else HEARTBEAT
        if is_urgent or not says_nothing_new or not 0 <= now - before.written < pause:
            mark = replace(mark, written=now)
            write_mark(self._copy, self._name, mark)
        self._mark = mark

    def _needless_marks(self) -> list[str]:
        """The marks of keepers that stopped early, if we have copied what they had begun.

        We take over what they record, so that the copy is still checked for all of it.
        """
        others = self._other_marks or {}
        names = [name for name, other in others.items() if self._makes_up_for(name, other)]
        for name in names:
            self._copier.inherit(others[name])
            self._inherited.update(others[name].earlier)
        return names

    def _makes_up_for(self, name: str, other: Mark) -> bool:
        """Whether we have copied the same files (names and inodes) on the same host as `other`."""
        if self._attempt is not None and name == awaited(self._attempt):
            return True
        if other.host != self._mark.host or other.state == "finished" or other.has_lost:
            return False
        if other.source not in (None, self._mark.source):
            return False
        # With no file to go by, we need another sign that the scratch was not wiped since.
        is_same_start = self._attempt is not None and other.attempt == self._attempt
        is_unwiped = (
            bool(other.files or other.owed) or is_same_start or self._copier.has_older_files
        )
        return is_unwiped and self._copier.has_copied_all_of(other) and not is_running(other)

    def _report_state(self, problem: str | None, marks_problem: str | None) -> None:
        if problem:
            state = CopyState("paused", f"The logs are not all being kept. {problem}")
        elif marks_problem:
            doubt = f"Cannot tell whether the copy in {self._copy} is complete. {marks_problem}"
            state = CopyState("copying" if self._mark.state == "copying" else "paused", doubt)
        elif self._mark.up_to or self._mark.problem:
            # Other keepers that were copying when we read their marks may have finished since.
            ended = [mark for mark in (self._other_marks or {}).values() if mark.state != "copying"]
            own = replace(self._mark, written=time.time())
            state = judge_marks(self._copy, [own, *ended])
        else:
            return
        if state != self._reported:
            self._reported = state
            self._report(state)


def problem_in_source(error: OSError | None) -> str | None:
    if error is None:
        return None
    remedy = "Check its permissions." if isinstance(error, PermissionError) else USUAL_REMEDY
    return f"Cannot read {error.filename}: {error.strerror}. {remedy}"


def is_running(mark: Mark) -> bool:
    """Whether the keeper that wrote a mark on this node still runs, or what it waited for."""
    if not (mark.is_live or mark.stray):
        return False
    try:
        os.kill(mark.stray or mark.pid, 0)
    except (OSError, TypeError, OverflowError):
        return False
    return True
