"""Finds each training's side files, and reads each file once unless it changes."""

from __future__ import annotations

import fnmatch
import os
import time
from collections.abc import Iterable
from typing import Callable, NamedTuple

from ...events.logset import LogSet
from ...logtree.libraries import SIDE_FILES, SideFile, places_of
from ...logtree.pool import Kind, Pool, Task
from ...logtree.sources import is_absence
from ..model import Source, Training
from . import files
from .files import Located


class Reading(NamedTuple):
    source: Source | None  # None if there is no such file
    version: tuple[int, ...]
    checked_at: float


class SideFiles:
    """Inside the logs, the last refresh has listed them. Above the logs, each place is tried."""

    def __init__(self, logs: LogSet) -> None:
        self._logs = logs
        self._readings: dict[Located, Reading] = {}

    def candidates(self, training: Training) -> list[Located]:
        """The files that a training may have, the nearest of each kind first."""
        # Each attempt in a folder overwrites the files of the one before. And a folder that was
        # found just now has no listing until the scan is over.
        is_listed = self._logs.side_files_in(os.path.dirname(training.files[0])) is not None
        if not training.is_latest or not is_listed:
            return []
        return [
            Located(path, library, kind)
            for library, kind in SIDE_FILES
            for place in places_of(kind, training.directory)
            for path in self._paths_at(place, kind)
        ]

    def _paths_at(self, place: str, kind: SideFile) -> list[str]:
        folder, _, name = place.rpartition("/")
        listed = self._logs.side_files_in(folder)
        if listed is not None:
            return [f"{folder}/{each}" for each in listed if fnmatch.fnmatchcase(each, name)]
        is_in_the_logs = self._logs.side_files_in(place[: -len(kind.pattern) - 1]) is not None
        return [] if is_in_the_logs or "*" in name else [place]

    def read_soon(self, wanted: Iterable[Located], pool: Pool, max_age: float) -> None:
        """Have the pool look at those that were not looked at for `max_age` seconds."""
        before, self._readings = self._readings, {}
        for file in set(wanted):
            if file in before:
                self._readings[file] = before[file]
            if file not in before or time.monotonic() - before[file].checked_at >= max_age:
                self._submit(file, before.get(file), pool)

    def _submit(self, file: Located, known: Reading | None, pool: Pool) -> None:
        def work(_: Callable[[], None]) -> Reading:
            if not self._logs.may_read(file.path):
                return Reading(None, (), time.monotonic())
            status = os.stat(file.path)
            version = status.st_ino, status.st_size, status.st_mtime_ns
            is_same = known is not None and known.version == version
            source = known.source if known and is_same else files.read(file)
            return Reading(source, version, time.monotonic())

        def then(result: Reading | Exception) -> None:
            if isinstance(result, Exception):
                is_absent = isinstance(result, OSError) and is_absence(result)
                cause = getattr(result, "strerror", None) or repr(result)
                source = None if is_absent else files.unread(file, cause)
                result = Reading(source, (), time.monotonic())
            self._readings[file] = result

        pool.submit(Task(Kind.READING, file.path, "side files", work, then, detail=file.kind))

    def sources(self, candidates: list[Located]) -> list[Source]:
        """Of each kind of file, what the nearest says."""
        nearest: dict[tuple[SideFile, str], Source] = {}
        for file in candidates:
            if source := self._readings[file].source:
                nearest.setdefault((file.kind, os.path.basename(file.path)), source)
        return list(nearest.values())
