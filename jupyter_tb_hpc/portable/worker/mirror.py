"""Copies a job's event files, as they grow, to a directory that outlives the job."""

from __future__ import annotations

import itertools
import os
import threading
import time
from typing import BinaryIO, Callable

from ..logtree.sources import LogSources
from ..logtree.tree import LogTree
from ..wire import Launch, MirrorProblem

INTERVAL = 2.0
PIECE = 2**20
OVERLAP = 4096


class Mirror:
    """Only ever appends. A file that was rewritten gets a second copy beside the first."""

    def __init__(
        self, launch: Launch, target: str, report: Callable[[MirrorProblem], None]
    ) -> None:
        self._target = target
        self._tree = LogTree(LogSources(launch.logdirs, launch.names, launch.allowed_roots))
        self._report = report
        self._copied: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def start(self) -> None:
        threading.Thread(target=self._repeat, name="mirror", daemon=True).start()

    def _repeat(self) -> None:
        reported = None
        while True:
            problem = None
            try:
                self.copy()
            except OSError as error:
                problem = (
                    f"The logs are not being kept: {self._target}: {error.strerror}. Free some "
                    "space there, or pick a directory that the job's node can write to."
                )
            if problem != reported:
                self._report(MirrorProblem(reported := problem))
            time.sleep(INTERVAL)

    def copy(self) -> None:
        with self._lock:
            os.stat(self._target)  # the server made it, so it is missing only if not shared
            for run, folder in self._tree.scan().items():
                for path in folder.files:
                    try:
                        source = open(path, "rb")  # noqa: SIM115
                    except OSError:
                        continue  # wiped or unreadable, which the board itself reports
                    with source:
                        self._copy_file(source, run)

    def _copy_file(self, source: BinaryIO, run: str) -> None:
        stat = os.fstat(source.fileno())
        version = (stat.st_size, stat.st_mtime_ns)
        if self._copied.get(source.name) == version:
            return
        folder = os.path.normpath(os.path.join(self._target, run.replace("../", "__/")))
        os.makedirs(folder, exist_ok=True)
        first = os.path.join(folder, os.path.basename(source.name))
        for attempt in itertools.count():
            with open(f"{first}.{attempt}" if attempt else first, "a+b") as copy:
                if continues(source, copy):
                    while piece := source.read(PIECE):
                        copy.write(piece)
                    break
        self._copied[source.name] = version


def continues(source: BinaryIO, copy: BinaryIO) -> bool:
    """Whether `copy` is the start of `source`. If so, `source` is left where the copy ends."""
    size = copy.seek(0, os.SEEK_END)
    length = min(size, OVERLAP)
    for offset in (0, size - length):
        source.seek(offset)
        copy.seek(offset)
        if source.read(length) != copy.read(length):
            return False
    return True
