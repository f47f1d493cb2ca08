"""Copies a keeper's files, and remembers how much of each is safe."""

from __future__ import annotations

import contextlib
import functools
import os
import socket
import time
from collections.abc import Mapping
from typing import Callable

from . import copying
from .holding import HeldFiles, SourceFile, version_of
from .marks import Mark, read_marks

FILES_IN_MARK = 64
# At the end, a file's copy is compared again if it was written in this many nanoseconds before we
# began, or since. For an older one its length will do, since a sweep may have thousands.
RECENT = 600 * 10**9


class Copier:
    """Its names are those below the copy. Unless it `may_create` the copy, that must be there."""

    def __init__(
        self, files: HeldFiles, copy: str, may_create: bool, progress: copying.Progress
    ) -> None:
        self.lengths: dict[str, int] = {}
        self.moved: set[str] = set()
        self.has_older_files = False  # than this keeper
        self.source_error: OSError | None = None  # of the last `copy_files`
        self._files = files
        self._round: list[SourceFile] = []  # the files as of the last `copy_files`
        self._copy = copy
        self._may_create = may_create
        self._progress = progress
        self._began = time.time_ns()
        self._vouched: dict[str, int] = {}  # by path
        # This has the time of the last write for each name and inode of an event file.
        self._copied: dict[tuple[str, int], int] = {}
        self._sizes: dict[tuple[str, int], int] = {}  # what we copied, by the source's own names

    def trust(self, lengths: Mapping[str, int]) -> None:
        """Take the lengths that other keepers have recorded as safe. Those need no writing."""
        self._vouched = {os.path.join(self._copy, name): n for name, n in lengths.items()}

    def inherit(self, other: Mark) -> None:
        """Take over the record of what another keeper copied and we did not."""
        still_there = {name: n for name, n in other.lengths.items() if name not in self.moved}
        self.lengths = {**still_there, **self.lengths}
        self.moved.update(other.moved)

    def has_copied_all_of(self, other: Mark) -> bool:
        """Whether we have copied the newest files of another keeper, and all that it owed."""
        return all(entry in self._copied for entry in other.files.items()) and all(
            self._sizes.get((name, inode), -1) >= size for name, (inode, size) in other.owed.items()
        )

    def owed(self) -> dict[str, list[int]]:
        """The `owed` of a mark: files that are new, or whose last copy failed."""
        files = (file for file in self._round if file.only_grows and not file.copied)
        return {file.name: [file.inode, file.version[0]] for file in files if file.version[0]}

    def newest_files(self) -> dict[str, int]:
        """By name, the inodes of the event files that were written last."""
        return dict(sorted(self._copied, key=self._copied.__getitem__)[-FILES_IN_MARK:])

    def copy_files(self, is_last: bool, record: Callable[[], None]) -> bool:
        """Copy the files that are due, and return whether that was all that are behind.

        It calls `record` first, so that no file is begun that the mark does not know of. It tries
        every file before it raises the first error.
        """
        self.source_error = None
        files = self._round = self._files.current()
        record()
        behind = [file for file in files if file.is_behind]
        due = [file for file in behind if is_last or file.is_settled]
        due.sort(key=lambda file: (not file.has_moved, not file.only_grows))
        # At the end, no file is taken to be done for its last known size alone.
        seemingly_done = [file for file in files if is_last and not file.is_behind]
        errors = []
        for file in [*due, *seemingly_done]:
            try:
                self._copy_file(file)
            except OSError as error:
                errors.append(error)
        if errors:
            raise errors[0]
        return all(file.version[0] == 0 for file in set(behind).difference(due))

    def _copy_file(self, file: SourceFile) -> None:
        with contextlib.ExitStack() as stack:
            try:
                source = stack.enter_context(self._files.reading(file))
            except FileNotFoundError:
                if file.is_behind or file.only_grows:
                    self._files.lost = self._files.lost or file.path
                return
            except OSError as error:
                self.source_error = self.source_error or error
                return
            file.version = version = version_of(os.fstat(source))
            is_recent = file.only_grows and version[1] >= self._began - RECENT
            if file.is_behind or is_recent or not self._is_in_place(file):
                file.copied = None
                self._write(file, source)
                file.copied = version
        if file.only_grows and file.copied_to:
            self._copied[self._name_of(file.copied_to), file.inode] = version[1]
            self._sizes[file.name, file.inode] = version[0]
            self.has_older_files |= version[1] < self._began
        self._progress()

    def _is_in_place(self, file: SourceFile) -> bool:
        """Whether a file's copy still has the length that we gave it."""
        with contextlib.suppress(OSError):
            path = file.copied_to or ""
            return os.stat(path).st_size == self.lengths.get(self._name_of(path))
        return False

    def _name_of(self, path: str) -> str:
        return os.path.relpath(path, self._copy)

    def _write(self, file: SourceFile, source: int) -> None:
        if not self._may_create:
            os.stat(self._copy)  # This raises if the folder is gone, so that we do not create it.
        file.has_moved = False
        target = os.path.join(self._copy, file.name)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if not file.only_grows:
            self._move(file.copied_to, target)
            path = target
            length = copying.replace_copy(source, target, file.path, self._progress)
        else:
            if file.growing_copy is None or file.growing_copy.target != target:
                self._move(file.growing_copy.path if file.growing_copy else None, target)
                file.growing_copy = copying.GrowingCopy(
                    target, functools.partial(self._is_contested, file)
                )
            path = file.growing_copy.extend(source, self._vouched, self._progress)
            length = max(file.growing_copy.safe, self.lengths.get(self._name_of(path), 0))
        file.copied_to = path
        self.lengths[self._name_of(path)] = length

    def _is_contested(self, file: SourceFile) -> bool:
        ours = socket.gethostname(), file.inode
        marks = read_marks(self._copy).values()
        return any((m.host, m.owed[file.name][0]) != ours for m in marks if file.name in m.owed)

    def _move(self, old: str | None, target: str) -> None:
        """Follow a renamed folder. Other keepers' marks still have the old name."""
        if old is None or old == target:
            return
        copying.move_copy(old, target)
        self.lengths.pop(self._name_of(old), None)
        self.moved.add(self._name_of(old))
        self._copied = {key: t for key, t in self._copied.items() if key[0] != self._name_of(old)}
