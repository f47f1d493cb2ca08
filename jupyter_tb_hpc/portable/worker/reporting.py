"""How both loaders tell the server how they stand."""

from __future__ import annotations

import abc
import threading
from typing import Callable

from ..wire import Status


class ReportingLoader(abc.ABC):
    def __init__(self, report: Callable[[Status], None]) -> None:
        self._report = report
        self._reporting = threading.Lock()
        self._notes: dict[str, str] = {}

    @abc.abstractmethod
    def status(self) -> Status: ...

    def note(self, subject: str, warning: str | None) -> None:
        """Set or clear a warning that does not come from the logs."""
        if self._notes.get(subject, "") != (warning or ""):
            self._notes[subject] = warning or ""
            self._report_status()

    def _report_status(self) -> None:
        """One thread reports at a time, or an older status could be the last to arrive."""
        with self._reporting:
            self._report(self.status())
