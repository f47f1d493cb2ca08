"""Finds each training's side files, and reads each file once unless it changes."""

from __future__ import annotations

import fnmatch
import os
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


class SideFiles:
    """Inside the logs, the last refresh has listed them. Above the logs, each place is tried."""

    def __init__(self, logs: LogSet) -> None:
        self._logs = logs
        self._listed: dict[str, list[str]] = {}
        self._candidates: dict[str, list[Located]] = {}  # by a training's folder
        self._readings: dict[Located, Reading] = {}

    def follow_listings(self) -> bool:
        """Go by the last refresh from now on. Says whether its listings are different."""
        listed = self._logs.side_files()
        has_changed = listed != self._listed
        if has_changed:
            self._listed = listed
            self._candidates = {}
        return has_changed

    def candidates(self, training: Training) -> list[Located]:
        """The files that a training may have, the nearest of each kind first."""
        # Each attempt in a folder overwrites the files of the one before. And a folder that was
        # found just now has no listing until the scan is over.
        if not training.is_latest or os.path.dirname(training.files[0]) not in self._listed:
            return []
        if training.directory not in self._candidates:
            self._candidates[training.directory] = [
                Located(path, library, kind)
                for library, kind in SIDE_FILES
                for place in places_of(kind, training.directory)
                for path in self._paths_at(place, kind)
            ]
        return self._candidates[training.directory]

    def _paths_at(self, place: str, kind: SideFile) -> list[str]:
        folder, _, name = place.rpartition("/")
        listed = self._listed.get(folder)
        if listed is not None:
            return [f"{folder}/{each}" for each in listed if fnmatch.fnmatchcase(each, name)]
        is_in_the_logs = place[: -len(kind.pattern) - 1] in self._listed
        return [] if is_in_the_logs or "*" in name else [place]

    def keep_only(self, wanted: set[Located]) -> None:
        self._readings = {file: self._readings[file] for file in wanted & self._readings.keys()}

    def read_soon(self, wanted: set[Located], doubted: set[Located], pool: Pool) -> None:
        """Have the pool read those that are new, and look whether the `doubted` have changed."""
        for file in wanted:
            if file in doubted or file not in self._readings:
                self._submit(file, pool)

    def _submit(self, file: Located, pool: Pool) -> None:
        known = self._readings.get(file)

        def work(_: Callable[[], None]) -> Reading:
            if not self._logs.may_read(file.path):
                return Reading(None, ())
            status = os.stat(file.path)
            version = status.st_ino, status.st_size, status.st_mtime_ns
            if known and known.version == version:
                return known
            return Reading(files.read(file), version)

        def then(result: Reading | Exception) -> None:
            if isinstance(result, Exception):
                is_absent = isinstance(result, OSError) and is_absence(result)
                cause = getattr(result, "strerror", None) or repr(result)
                source = None if is_absent else files.unread(file, cause)
                result = Reading(source, ())
            self._readings[file] = result

        pool.submit(Task(Kind.READING, file.path, "side files", work, then, detail=file.kind))

    def sources(self, candidates: list[Located]) -> list[Source]:
        """Of each kind of file, what the nearest says."""
        nearest: dict[tuple[SideFile, str], Source] = {}
        for file in candidates:
            if source := self._readings[file].source:
                nearest.setdefault((file.kind, os.path.basename(file.path)), source)
        return list(nearest.values())
