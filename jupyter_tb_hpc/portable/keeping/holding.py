"""Holds open the files that are being written, so that deleting them takes nothing from us."""

from __future__ import annotations

import contextlib
import os
import resource
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ..logtree.files import may_hold_events
from ..logtree.sources import LogSources, is_absence
from .copying import GrowingCopy
from .finding import Walk, WantedFile

MAX_HELD = 4096
ACTIVE_FOR = 300.0  # writers flush every two minutes by default
SETTLED_AFTER = 2.0


def version_of(stat: os.stat_result) -> tuple[int, int]:
    """A file's size and modification time, which change whenever it is written."""
    return stat.st_size, stat.st_mtime_ns


def holding_limit() -> int:
    """How many files we may hold: half our limit of open files, which we raise if we can."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 2 * MAX_HELD:
        with contextlib.suppress(OSError, ValueError):
            raised = 2 * MAX_HELD if hard < 0 else min(hard, 2 * MAX_HELD)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    return MAX_HELD if soft < 0 else min(MAX_HELD, soft // 2)


@dataclass(eq=False)
class SourceFile:
    """A file of the source, and how far its copy has come."""

    path: str
    name: str  # below the copy
    inode: int
    version: tuple[int, int]  # its size and time when last seen
    copied: tuple[int, int] | None = None  # the version that the copy has
    copied_to: str | None = None
    growing_copy: GrowingCopy | None = None
    has_moved: bool = False  # since it was last copied
    descriptor: int | None = None
    is_gone: bool = False

    @property
    def only_grows(self) -> bool:
        return may_hold_events(os.path.basename(self.path))

    @property
    def age(self) -> float:
        return time.time() - self.version[1] / 1e9

    @property
    def is_behind(self) -> bool:
        return self.copied != self.version or self.has_moved

    @property
    def is_settled(self) -> bool:
        """Whether it is worth copying now. A file that is copied whole waits for a pause.

        An empty event file waits too, since its copy could not show whose it is.
        """
        if self.has_moved or (self.only_grows and self.version[0]):
            return True
        return not 0 <= self.age < (ACTIVE_FOR if self.only_grows else SETTLED_AFTER)

    def open(self) -> int:
        """Open the file, unless another file has taken its path."""
        descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        if os.fstat(descriptor).st_ino != self.inode:
            os.close(descriptor)
            raise FileNotFoundError(self.path)
        return descriptor


class HeldFiles:
    """Knows the source's files, and holds the newest open. Never waits for the copy's disk."""

    def __init__(self, sources: LogSources, copy: str) -> None:
        self.looked_at: float | None = None  # when the last whole look began
        self.has_found_any = False
        self.has_found_source = False  # the folder, with or without logs
        self.error: OSError | None = None  # the first error of that look
        self.lost: str | None = None  # the first file that went before it was surely copied
        self._sources = sources
        self._copy = copy
        self._files: dict[tuple[str, int], SourceFile] = {}
        self._looking = threading.Lock()
        self._lock = threading.Lock()

    def current(self) -> list[SourceFile]:
        """All known files, with the latest sizes of those that are held."""
        with self._lock:
            self._check_held()
            return list(self._files.values())

    @contextlib.contextmanager
    def reading(self, file: SourceFile) -> Iterator[int]:
        """Lend a descriptor of the file, which stays valid even if the file is released."""
        with self._lock:
            try:
                descriptor = file.open()  # On NFS, only this renews the file's size.
            except OSError:
                if file.descriptor is None:
                    raise
                descriptor = os.dup(file.descriptor)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def look(self) -> None:
        """Walk the source, note what is new, moved or gone, and choose the files to hold."""
        with self._looking:
            began = time.time()
            for _ in range(2):  # a folder that is renamed during a walk can be missed by it
                walk = Walk(self._sources, self._copy)
                present = {(path, entry.stat.st_ino): entry for path, entry in walk.files.items()}
                if all(key in present or file.is_gone for key, file in self._files.items()):
                    break
            with self._lock:
                self.has_found_source |= walk.has_found_source
                self._follow_moves(present)
                for key, (path, name, stat) in present.items():
                    self.has_found_any = True
                    new = SourceFile(path, name, stat.st_ino, version_of(stat))
                    self._files.setdefault(key, new).version = new.version
                for key, file in self._files.items():
                    file.is_gone = key not in present and not walk.errors
                self._forget_replaced(present)
                self._check_held()
                self._choose_held(walk.errors)
            # The error comes first, or the copying thread could take this look for a good one.
            self.error = next(iter(walk.errors), None)
            self.looked_at = began

    def close(self) -> None:
        with self._lock:
            for file in self._files.values():
                release(file)

    def _follow_moves(self, present: dict[tuple[str, int], WantedFile]) -> None:
        missing = self._files.keys() - present.keys()
        left = {(os.path.basename(path), inode): (path, inode) for path, inode in missing}
        for path, inode in present.keys() - self._files.keys():
            old_key = left.pop((os.path.basename(path), inode), None)
            if old_key is None:
                continue
            file = self._files[old_key]
            entry = present[path, inode]
            # An inode that we do not hold can be given to a new file.
            if file.descriptor is not None or file.version == version_of(entry.stat):
                self._files[path, inode] = self._files.pop(old_key)
                file.path = path
                file.name = entry.name
                file.has_moved = True

    def _forget_replaced(self, present: dict[tuple[str, int], WantedFile]) -> None:
        """The old version of a file that is copied whole must not be copied over the new one."""
        names = {entry.name for entry in present.values()}
        for key, file in list(self._files.items()):
            if key not in present and file.name in names and not file.only_grows:
                release(self._files.pop(key))

    def _check_held(self) -> None:
        for file in self._files.values():
            if file.descriptor is not None:
                with contextlib.suppress(OSError):
                    file.version = version_of(os.fstat(file.descriptor))

    def _choose_held(self, errors: list[OSError]) -> None:
        def may_change(file: SourceFile) -> bool:
            return file.is_behind or file.age < ACTIVE_FOR

        # A deleted file takes up room while we hold it, so one that is done with is let go.
        wanted = [
            file
            for file in self._files.values()
            if (file.descriptor is not None and may_change(file))
            or (not file.is_gone and (file.only_grows or may_change(file)))
        ]
        # Deleted files that are not yet copied come first, and then the newest.
        wanted.sort(key=lambda file: (not (file.is_gone and file.is_behind), -file.version[1]))
        held = set(wanted[: holding_limit()])
        for key, file in list(self._files.items()):
            if file in held:
                continue
            was_held = file.descriptor is not None
            release(file)
            if file.is_gone:
                del self._files[key]
                if file.is_behind or (not was_held and file.only_grows):
                    self.lost = self.lost or file.path
        for file in held:
            try:
                if file.descriptor is None:
                    file.descriptor = file.open()
            except OSError as error:
                if error.errno is not None and not is_absence(error):
                    errors.append(error)


def release(file: SourceFile) -> None:
    if file.descriptor is not None:
        descriptor = file.descriptor
        file.descriptor = None
        with contextlib.suppress(OSError):
            os.close(descriptor)
