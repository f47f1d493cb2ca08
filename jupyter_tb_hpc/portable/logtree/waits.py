"""What each thread is waiting on, so that a hang can be named and is not walked into again."""

from __future__ import annotations

import contextlib
import errno
import threading
import time
from collections.abc import Iterator

from .sources import is_within

STUCK_FILES_IN_A_ROOT = 3  # Once this many files hang, we take it that their whole directory does.
MAX_STUCK = 16


class UnansweredError(OSError):
    """Stands in for the result of work that hangs, or that would wait behind work that does."""

    def __init__(self, subject: str) -> None:
        super().__init__(errno.ETIMEDOUT, "it does not answer", subject)


def cpu_time_of(thread: int) -> float | None:
    """The CPU time of a living thread, on Linux. Even a very slow thread uses some."""
    if not hasattr(time, "pthread_getcpuclockid"):
        return None
    return time.clock_gettime(time.pthread_getcpuclockid(thread))


class Waits:
    """Threads say what they touch. A watcher says which threads are stuck, and when no longer."""

    def __init__(self) -> None:
        self.roots: list[str] = []
        self._subjects: dict[int, str] = {}  # by thread, as is the next
        self._stuck: dict[int, str] = {}

    @contextlib.contextmanager
    def touching(self, subject: str) -> Iterator[None]:
        """Record that this thread waits on `subject`: a path, or words for a plugin's files.

        Raises `UnansweredError` at once if that subject, or its directory, is known to hang.
        """
        stuck = self.stuck()
        thread = threading.get_ident()
        is_path = subject.startswith("/")
        roots = [root for root in self.roots if stuck and is_within(subject, [root])]
        alike = [path for path in stuck if is_within(path, roots)]
        is_full = len(self._stuck) >= MAX_STUCK
        if subject in stuck or len(alike) >= STUCK_FILES_IN_A_ROOT or (is_full and is_path):
            raise UnansweredError(subject)
        outer = self._subjects.get(thread)
        self._subjects[thread] = subject
        try:
            yield
        finally:
            if outer is None:
                self._subjects.pop(thread, None)
            else:
                self._subjects[thread] = outer

    def subject_of(self, thread: int) -> str | None:
        return self._subjects.get(thread)

    def stuck(self) -> list[str]:
        """The subjects that threads are stuck on."""
        return sorted(set(self._stuck.copy().values()))

    def mark_stuck(self, thread: int, subject: str) -> None:
        self._stuck[thread] = subject

    def mark_free(self, thread: int) -> None:
        self._stuck.pop(thread, None)


WAITS = Waits()
