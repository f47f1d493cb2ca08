"""Trainings' hyperparameters. Each source of them has a file here, and `Configurations` asks all.

A library's file or text needs only a row in logtree/libraries.py. A new kind of source needs a
file here that makes a `Source`, and a place in `Configurations._sources_of`. One that reads event
files goes into `_read_logged` instead, and into `places_in`, which says when to read again.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Hashable
from dataclasses import replace

from ...events.logset import LogSet
from ...events.runs import Run
from ...logtree.pool import Kind, Pool, Task
from ...logtree.sources import printable
from ..model import BOARD, Configuration, Source, Training, Trainings
from . import names, records, texts
from .files import Located
from .finder import SideFiles


class Configurations:
    """Reads what trainings say of themselves, in a pool of threads, and remembers it."""

    def __init__(self, logs: LogSet) -> None:
        self._pool: Pool = logs.new_pool()
        self._side_files = SideFiles(logs)
        self._logged: dict[Hashable, list[Source]] = {}  # by `places_in`
        self._configured: dict[Training, Training] = {}
        self._looked_at = -math.inf
        self._has_unread = False

    def is_older_than(self, max_age: float) -> bool:
        return time.monotonic() - self._looked_at >= max_age

    def added_to(self, trainings: Trainings, max_age: float) -> Trainings:
        """The trainings with their configurations. A changed file shows within `max_age`.

        Until then, and while no file comes or goes, only trainings that have changed cost anything.
        """
        is_due = self.is_older_than(max_age)
        if is_due:
            self._looked_at = time.monotonic()
        is_anew = self._side_files.follow_listings() or is_due or self._has_unread
        before = self._configured
        chosen = [each for each in trainings.values() if is_anew or each not in before]
        candidates = {training: self._side_files.candidates(training) for training in chosen}
        wanted = {file for files in candidates.values() for file in files}
        places = {id(run): places_in(run) for training in chosen for run in training.runs}
        if is_anew:
            self._side_files.keep_only(wanted)
            self._logged = {key: self._logged[key] for key in self._logged.keys() & places.values()}
        # A training that has just begun may have replaced the files of an earlier one.
        trusted_ids = set() if is_due else {training.id for training in before}
        doubted = {file for t in chosen if t.id not in trusted_ids for file in candidates[t]}
        self._side_files.read_soon(wanted, doubted, self._pool)
        logged = self._read_logged([run for each in chosen for run in each.runs], places)
        changed = {}
        for training, files in candidates.items():
            configuration = Configuration(self._sources_of(training, logged, files))
            if training not in before or before[training].configuration != configuration:
                changed[training] = replace(training, configuration=configuration)
        self._configured = {each: changed.get(each) or before[each] for each in trainings.values()}
        return {name: self._configured[training] for name, training in trainings.items()}

    def _sources_of(
        self, training: Training, logged: dict[int, list[Source]], files: list[Located]
    ) -> tuple[Source, ...]:
        """The most trusted first."""
        sources = [source for run in training.runs for source in logged[id(run)]]
        side_files = self._side_files.sources(files)
        own_name = printable(os.path.basename(training.directory))
        in_name = names.read(training.folder[len(BOARD) :] or own_name)
        own_folder = printable(f"{training.directory}/")
        sources += [source for source in side_files if source.origin.startswith(own_folder)]
        above = [source for source in side_files if not source.origin.startswith(own_folder)]
        own = Configuration(tuple(sources))
        shared = Configuration(tuple(above))
        # A name mostly repeats, perhaps rounded, what a file has. But a file above the training
        # may be a whole sweep's, and then the name is right.
        values = {}
        for key, value in in_name.values.items():
            if not own.keys_ending(key):
                full_key = next(iter(shared.keys_ending(key)), key)
                if not names.is_rounded(value, shared.values.get(full_key)):
                    values[full_key] = value
        if values:
            sources.append(replace(in_name, values=values))
        return (*sources, *above)

    def _read_logged(self, runs: list[Run], places: dict[int, Hashable]) -> dict[int, list[Source]]:
        """By the `id` of each run. It returns once the pool has done all its work."""
        unread: dict[Hashable, list[Source]] = {}

        def submit(run: Run, key: Hashable) -> None:
            path = run.files[0].path

            def then(result: list[Source] | Exception) -> None:
                if isinstance(result, Exception):  # the next request tries again
                    note = f"The hyperparameters in {printable(path)} could not be read just now."
                    unread[key] = [Source(printable(path), {}, note=note)]
                else:
                    self._logged[key] = result

            def work(_: object) -> list[Source]:
                return records.read(run) + texts.read(run)

            self._pool.submit(Task(Kind.READING, path, "texts", work, then, detail=key))

        for run in runs:
            if (key := places[id(run)]) and key not in self._logged:
                submit(run, key)
        self._pool.drain()
        self._has_unread = bool(unread)
        return {run: self._logged.get(key) or unread.get(key, []) for run, key in places.items()}


def places_in(run: Run) -> Hashable:
    """Stands for the hyperparameters that a run has logged. It stays while only curves grow."""
    return tuple(
        (piece.file.path, piece.file.opened, piece.key, min(piece.total, records.MOST_RECORDS))
        for piece in records.pieces_of(run) + texts.pieces_of(run)
    )
