"""Tells whether the logs that are being read are in copies, and how those copies stand."""

from __future__ import annotations

import functools
import os
import time
from pathlib import PurePath

from ..keeping.marks import FOLDER, Mark, judge, read_marks
from ..logtree.folders import Folder
from ..logtree.pool import Kind, Pool, Task
from ..logtree.tree import Memory
from ..wire import CopyState

WORST_FIRST = ("incomplete", "paused", "copying", "complete")


class KeptCopies:
    """Reads a copy's marks again only when their folder was listed again."""

    def __init__(self, pool: Pool) -> None:
        self.states: list[CopyState] = []
        self.as_of: float | None = None  # the time at which `state` was last known to hold
        self._pool = pool
        self._marks: dict[str, tuple[float | None, list[Mark]]] = {}  # with the listing's time

    @property
    def state(self) -> str | None:
        """The state of the least complete copy, or None if there is no copy."""
        return min((copy.state for copy in self.states), key=WORST_FIRST.index, default=None)

    @property
    def marks(self) -> dict[str, list[Mark]]:
        """By the folder of each copy."""
        return {copy: marks for copy, (_, marks) in self._marks.copy().items() if marks}

    def refresh(self, memory: Memory) -> None:
        """Find the copies among and above a scan's folders, and read their marks if need be."""
        copies: dict[str, Folder | None] = {
            os.path.dirname(path): folder
            for path, folder in memory.folders.items()
            if path.endswith(f"/{FOLDER}")
        }
        # A board may show only a part of a copy. No folder becomes a copy once it holds logs.
        roots = {root for paths in memory.roots.values() for root in paths}
        above = {str(up) for root in roots & memory.folders.keys() for up in PurePath(root).parents}
        copies = {**dict.fromkeys(above), **copies}
        self._marks = {copy: self._marks[copy] for copy in copies.keys() & self._marks.keys()}
        for copy, folder in copies.items():
            listed_at, marks = self._marks.get(copy, (None, None))
            # A copy above the logs has no listing to go by, so its marks are read every time.
            may_have_changed = folder.listed_at != listed_at if folder else bool(marks)
            if marks is None or may_have_changed:
                then = functools.partial(self._take, copy, folder.listed_at if folder else None)
                work = functools.partial(marks_in, copy)
                self._pool.submit(Task(Kind.LISTING, copy, copy, work, then, detail=FOLDER))
        self._pool.drain()
        self.states = [judge(copy, marks) for copy, (_, marks) in self._marks.items() if marks]
        # A keeper that was killed still looks live for a while, so its last sign is what counts.
        signs = [
            mark.written for _, marks in self._marks.values() for mark in marks if mark.is_live
        ]
        self.as_of = min([time.time(), *signs]) if self.states else None

    def _take(self, copy: str, listed_at: float | None, marks: list[Mark] | Exception) -> None:
        if not isinstance(marks, Exception):
            self._marks[copy] = listed_at, marks
        elif isinstance(marks, PermissionError):  # a folder above the logs may be closed to us
            self._marks[copy] = listed_at, []


def marks_in(copy: str, _: object) -> list[Mark]:
    return list(read_marks(copy).values())
