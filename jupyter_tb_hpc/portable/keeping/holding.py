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
from .finding import Walk

MAX_HELD = 256
ACTIVE_FOR = 300.0  # writers flush every two minutes by default


def version_of(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_size, stat.st_mtime_ns


def most_held() -> int:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MAX_HELD if limit < 0 else min(MAX_HELD, limit // 4)


@dataclass(eq=False)
class SourceFile:
    path: str
    name: str  # below the copy
    inode: int
    version: tuple[int, int]  # as last seen
    copied: tuple[int, int] | None = None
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
        return self.copied != self.version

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
            began, walk = time.time(), Walk(self._sources, self._copy)
            found = {(path, entry.stat.st_ino): entry for path, entry in walk.found.items()}
            with self._lock:
                for key, (path, name, stat) in found.items():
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
                if file.is_behind or (not was_held and file.only_grows and may_change(file)):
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
