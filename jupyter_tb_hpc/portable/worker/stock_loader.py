"""TensorBoard's own Python loader, for URLs and as a fallback that the user is told of."""

from __future__ import annotations

import argparse
import os
import threading
import time
import traceback
from typing import Any, Callable

from tensorboard.backend.event_processing import data_ingester

from ..events import values
from ..logtree.failures import unanswered_warning
from ..logtree.sources import LogSources
from ..logtree.waits import WAITS
from ..wire import Launch, Status
from .errors import LaunchError
from .reporting import ReportingLoader


def why_not_our_reader(launch: Launch) -> str | None:
    """The reason why this board needs TensorBoard's loader, or None if it does not."""
    if not all(os.path.isabs(path) for path in launch.logdirs):
        return "the logs are at a URL"
    if launch.loader == "tensorboard":
        return "the `loader` option asks for it"
    try:
        values.check_compatibility()
    except Exception:
        traceback.print_exc()
        return "the fast reader does not work with this version of TensorBoard"
    return None


def stock_ingester(flags: argparse.Namespace, sources: LogSources, reason: str) -> Any:
    """Set the flags that TensorBoard's loader reads, and make that loader."""
    if sources.allowed_roots and any(os.path.isabs(path) for path in sources.patterns):
        raise LaunchError(
            f"This board needs TensorBoard's own loader, because {reason}, but that loader cannot "
            "keep to the site's `allowed_roots`. Choose another environment, or ask your admin."
        )
    directories = sources.expand()
    if len(directories) == 1 and not directories[0][0]:
        flags.logdir = directories[0][1]
    elif any("," in name + path or ":" in name for name, path in directories):
        raise LaunchError(
            "TensorBoard's own loader cannot compare directories with a comma or colon in their "
            "names. Open them one at a time."
        )
    else:
        flags.logdir = ""
        flags.logdir_spec = ",".join(f"{name}:{path}" for name, path in directories)
    flags.reload_multifile = True
    flags.reload_multifile_inactive_secs = -1
    flags.reload_task = "thread"
    return data_ingester.LocalDataIngester(flags)


class StockLoader(ReportingLoader):
    """Owns TensorBoard's ingester, which reads by itself, every `--reload_interval` seconds."""

    def __init__(
        self,
        flags: argparse.Namespace,
        sources: LogSources,
        reason: str,
        report: Callable[[Status], None],
    ) -> None:
        super().__init__(report)
        self.ingester = stock_ingester(flags, sources, reason)
        self._notes = {
            "loader": f"TensorBoard's own Python loader reads this board, because {reason}. It is "
            "slower, and keeps only a sample of each long curve."
        }
        self._revision = 0
        self._revised_at = time.monotonic()
        self._seen: object = None

    def start(self) -> None:
        self._report_status()
        threading.excepthook = self._on_thread_error
        self.ingester.start()

    def note_waits(self) -> None:
        self.note("waits", " ".join(map(unanswered_warning, WAITS.stuck())))

    def _on_thread_error(self, crash: Any) -> None:
        """Warn that the loader's thread has died, which it does at its first error."""
        traceback.print_exception(crash.exc_type, crash.exc_value, crash.exc_traceback)
        self.note(
            "thread",
            f"Reading has stopped: {crash.exc_value}. A URL needs its client in the board's "
            "environment (boto3 for s3, or an fsspec package), and credentials. Then restart.",
        )

    def freshen(self) -> None:
        """Raise the revision if any series has a new last point. The loader does not tell us."""
        multiplexer = self.ingester.deprecated_multiplexer
        seen = {
            (run, tag): (point.wall_time, point.step)
            for run, tags in multiplexer.Runs().items()
            for tag in tags["tensors"]
            for point in multiplexer.Tensors(run, tag)[-1:]
        }
        if seen != self._seen:
            self._seen = seen
            self._revised_at = time.monotonic()
            self._revision += 1

    def status(self) -> Status:
        age = time.monotonic() - self._revised_at
        warnings = list(filter(None, list(self._notes.values())))
        return Status("tensorboard", warnings, revision=self._revision, unchanged_for=age)
