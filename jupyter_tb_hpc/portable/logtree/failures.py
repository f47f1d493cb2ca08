"""What a board says of paths that it cannot read."""

from __future__ import annotations

from collections.abc import Container

from .waits import UnansweredError


def missing_warning(path: str) -> str:
    return f"{path} does not exist yet. The board fills when it appears."


def unanswered_warning(subject: str) -> str:
    return (
        f"{subject} does not answer, so what is shown of it may be old or missing. The board "
        "catches up when it does. If that takes long, tell your admin."
    )


def failure_warning(path: str, error: OSError) -> str:
    if isinstance(error, UnansweredError):
        return unanswered_warning(path)
    if isinstance(error, PermissionError):
        return f"Cannot read {path}: {error.strerror}. Check its permissions."
    return (
        f"Cannot read {path}: {error.strerror}. What is shown of it may be old or missing. The "
        "board keeps trying; if this lasts, tell your admin."
    )


class Failures:
    """Holds back the warning for an error that may pass, as a stale NFS handle does."""

    def __init__(self) -> None:
        self.now: dict[str, OSError] = {}  # in this refresh
        self._worth_a_warning: set[str] = set()
        self._before: Container[str] = ()

    def begin(self) -> None:
        """Start a new refresh, and remember which paths failed in the last one."""
        self._before = self.now
        self.now = {}
        self._worth_a_warning = set()

    def note(self, path: str, error: OSError, has_data: bool) -> None:
        """Record an error. If the path has data to show, most errors warn only when they repeat."""
        self.now[path] = error
        may_pass = has_data and not isinstance(error, (UnansweredError, PermissionError))
        if path in self._before or not may_pass:
            self._worth_a_warning.add(path)

    def warnings(self) -> list[str]:
        return [failure_warning(path, self.now[path]) for path in sorted(self._worth_a_warning)]
