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
from .finding import Found, Walk

MAX_HELD = 4096
ACTIVE_FOR = 300.0  # writers flush every two minutes by default


def version_of(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_size, stat.st_mtime_ns


def most_held() -> int:
    """Raises our own limit of open files if it can, and takes half."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 2 * MAX_HELD:
        with contextlib.suppress(OSError, ValueError):
            raised = 2 * MAX_HELD if hard < 0 else min(hard, 2 * MAX_HELD)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    return MAX_HELD if soft < 0 else min(MAX_HELD, soft // 2)


@dataclass(eq=False)
class SourceFile:
    path: str
    name: str  # below the copy
    inode: int
    version: tuple[int, int]  # as last seen
    copied: tuple[int, int] | None = None
    copied_to: str | None = None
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

    def open(self) -> int:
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
        self.error: OSError | None = None  # of that look
        self.lost: str | None = None  # the first file that went before it was surely copied
        self._sources, self._copy = sources, copy
        self._files: dict[tuple[str, int], SourceFile] = {}
        self._looking, self._lock = threading.Lock(), threading.Lock()

    def current(self) -> list[SourceFile]:
        with self._lock:
            self._check_held()
            return list(self._files.values())

    @contextlib.contextmanager
    def reading(self, file: SourceFile) -> Iterator[int]:
        with self._lock:
            descriptor = file.open() if file.descriptor is None else os.dup(file.descriptor)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def look(self) -> None:
        with self._looking:
            began = time.time()
            for _ in range(2):  # a folder that is renamed during a walk can be missed by it
                walk = Walk(self._sources, self._copy)
                found = {(path, entry.stat.st_ino): entry for path, entry in walk.found.items()}
                if all(key in found or file.is_gone for key, file in self._files.items()):
                    break
            with self._lock:
                self._follow_moves(found)
                for key, (path, name, stat) in found.items():
                    self.has_found_any = True
                    new = SourceFile(path, name, stat.st_ino, version_of(stat))
                    self._files.setdefault(key, new).version = new.version
                for key, file in self._files.items():
                    file.is_gone = key not in found and not walk.errors
                self._check_held()
                self._choose_held(walk.errors)
            self.looked_at, self.error = began, next(iter(walk.errors), None)

    def close(self) -> None:
        with self._lock:
            for file in self._files.values():
                release(file)

    def _follow_moves(self, found: dict[tuple[str, int], Found]) -> None:
        missing = self._files.keys() - found.keys()
        left = {(os.path.basename(path), inode): (path, inode) for path, inode in missing}
        for path, inode in found.keys() - self._files.keys():
            old = left.pop((os.path.basename(path), inode), None)
            # An inode that we do not hold can be given to a new file.
            if old and (
                self._files[old].descriptor is not None
                or self._files[old].version == version_of(found[path, inode].stat)
            ):
                file = self._files[path, inode] = self._files.pop(old)
                file.path, file.name, file.has_moved = path, found[path, inode].name, True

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
        wanted.sort(key=lambda file: (not (file.is_gone and file.is_behind), -file.version[1]))
        held = set(wanted[: most_held()])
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
                file.descriptor = file.open() if file.descriptor is None else file.descriptor
            except OSError as error:
                errors += [] if error.errno is None or is_absence(error) else [error]


def release(file: SourceFile) -> None:
    if file.descriptor is not None:
        descriptor, file.descriptor = file.descriptor, None
        with contextlib.suppress(OSError):
            os.close(descriptor)
