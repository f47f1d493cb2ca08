"""Tells whether the logs that are being read are in copies, and how those copies stand."""

from __future__ import annotations

import functools
import math
import os
import time
from dataclasses import dataclass, field
from pathlib import PurePath

from ..keeping.checking import recorded_lengths, shortfalls
from ..keeping.marks import FOLDER, Mark, read_marks
from ..keeping.verdict import judge
from ..logtree.folders import Folder
from ..logtree.pool import Kind, Pool, Task
from ..logtree.tree import Memory
from ..wire import CopyState

WORST_FIRST = ("incomplete", "paused", "copying", "complete")
CHECK_INTERVAL = 120.0  # seconds after which a copy's files are opened again, with no other cause


@dataclass
class Copy:
    """What is known of a folder that may be a copy."""

    marks: list[Mark] | None = None  # None until they are read
    listed_at: float | None = None  # the time of the listing of their folder that they go with
    lacks: list[str] = field(default_factory=list)
    checked_at: float = -math.inf
    checked_for: object = None  # stands for what was known when `lacks` was found
    error: Exception | None = None


class KeptCopies:
    """Reads a copy's marks, and opens its files, only when something suggests a change."""

    def __init__(self, pool: Pool) -> None:
        self.states: list[CopyState] = []
        self.as_of: float | None = None  # the time at which `state` was last known to hold
        self._pool = pool
        self._copies: dict[str, Copy] = {}
        self._doubts: list[str] = []

    @property
    def state(self) -> str | None:
        """The state of the least complete copy. None if there is no copy, or no telling."""
        worst = min((copy.state for copy in self.states), key=WORST_FIRST.index, default=None)
        return None if worst == "complete" and self._doubts else worst

    @property
    def warnings(self) -> list[str]:
        return [*(copy.warning for copy in self.states if copy.warning), *self._doubts]

    @property
    def marks(self) -> dict[str, list[Mark]]:
        """By the folder of each copy."""
        return {path: copy.marks for path, copy in self._copies.items() if copy.marks}

    def refresh(self, memory: Memory, is_thorough: bool = False) -> None:
        """Find the copies among and above a scan's folders, and judge them."""
        listings = possible_copies(memory)
        self._copies = {path: self._copies.get(path) or Copy() for path in listings}
        for path, listing in listings.items():
            self._read_marks_if_due(path, listing)
        self._pool.drain()
        for path in self.marks:
            self._check_if_due(path, memory, is_thorough)
        self._pool.drain()
        copies = self._copies.items()
        self.states = [judge(path, copy.marks, copy.lacks) for path, copy in copies if copy.marks]
        self._doubts = [
            f"Cannot tell whether the copy in {path} is complete: "
            f"{getattr(copy.error, 'strerror', None) or copy.error}. Try again in a while."
            for path, copy in copies
            if copy.error
        ]
        # A keeper that was killed still looks live for a while, so its last sign is what counts.
        signs = [mark.written for marks in self.marks.values() for mark in marks if mark.is_live]
        self.as_of = min([time.time(), *signs]) if self.states else None

    def _read_marks_if_due(self, path: str, listing: Folder | None) -> None:
        copy = self._copies[path]
        # A copy above the logs has no listing to go by, so its marks are read every time.
        may_have_changed = listing.listed_at != copy.listed_at if listing else bool(copy.marks)

        def take(marks: dict[str, Mark] | Exception) -> None:
            if isinstance(marks, PermissionError) and not listing:
                marks = {}  # a folder above the logs may be closed to us
            copy.error = marks if isinstance(marks, Exception) else None
            if not isinstance(marks, Exception):
                copy.marks = list(marks.values())
                copy.listed_at = listing.listed_at if listing else None

        if copy.marks is None or copy.error or may_have_changed:
            task = Task(Kind.LISTING, path, path, lambda _: read_marks(path), take, detail=FOLDER)
            self._pool.submit(task)

    def _check_if_due(self, path: str, memory: Memory, is_thorough: bool) -> None:
        copy = self._copies[path]
        marks = copy.marks or []
        facts = [mark for mark in marks if not mark.is_live], suspects_in(path, marks, memory)
        is_old = time.monotonic() - copy.checked_at > CHECK_INTERVAL

        def take(lacks: list[str] | Exception) -> None:
            if isinstance(lacks, Exception):
                copy.error = lacks
                copy.checked_for = None
            else:
                copy.lacks = lacks
                copy.checked_at = time.monotonic()
                copy.checked_for = facts

        if is_thorough or is_old or facts != copy.checked_for:
            work = functools.partial(shortfalls, path, marks)
            self._pool.submit(Task(Kind.LISTING, path, path, work, take, detail=shortfalls))


def possible_copies(memory: Memory) -> dict[str, Folder | None]:
    """By path, each with the listing of its marks if the scan has one."""
    among = {
        os.path.dirname(path): folder
        for path, folder in memory.folders.items()
        if path.endswith(f"/{FOLDER}")
    }
    # A board may show only a part of a copy. No folder becomes a copy once it holds logs.
    roots = {root for paths in memory.roots.values() for root in paths}
    tops = roots & memory.folders.keys()
    for path, folder in memory.folders.items():  # Links lead into copies too.
        linked = (memory.folders.get(f"{path}/{name}") for name in folder.links)
        tops.update(each.real_path for each in linked if each)
        tops.update(filter(None, map(folder.files.get, folder.stats)))
        if path in roots:
            tops.add(folder.real_path)
    above = {str(up) for top in tops for up in PurePath(top).parents}
    return {**dict.fromkeys(above), **among}


def suspects_in(copy: str, marks: list[Mark], memory: Memory) -> set[str]:
    """The files that the scan did not see at their recorded lengths. This costs no call."""
    suspects = set()
    for name, length in recorded_lengths(marks).items():
        path = f"{copy}/{name}"
        folder_path, file_name = os.path.split(path)
        folder = memory.folders.get(folder_path)
        if folder and path in folder.stats:
            is_seen = folder.stats[path].st_size >= length
        else:
            is_seen = folder is not None and file_name in folder.side_files
        if not is_seen:
            suspects.add(name)
    return suspects
