"""Follows the event files of one run as they grow, or are replaced."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Callable

from .contents import RunSeries
from .records import CHUNK, DamageError, read_chunks
from .scalars import ScalarDecoder

FINGERPRINT = 32
CHEAP_TO_REREAD = 8 * 2**20
MAX_REPLAYS = 3


@dataclass
class Cursor:
    """How far one file has been read, and how to tell that it is still the same file."""

    number: int
    inode: int
    offset: int = 0
    size: int = -1
    modified: int = 0
    fingerprint: bytes = b""
    problem: str | None = None

    def is_current(self, stat: os.stat_result) -> bool:
        # With an unread tail we look again regardless: zeros get filled in without a new size.
        return (self.offset, self.size, self.modified) == (stat.st_size,) * 2 + (stat.st_mtime_ns,)

    def is_replaced(self, stat: os.stat_result) -> bool:
        if stat.st_ino != self.inode or stat.st_size < self.offset:
            return True
        # NFS may report a new time after the new size, so for a large file the fingerprint decides.
        rewritten = self.offset == self.size == stat.st_size and self.modified != stat.st_mtime_ns
        return rewritten and stat.st_size < CHEAP_TO_REREAD


def fingerprint(descriptor: int, offset: int) -> bytes:
    """The first bytes and the last ones read. They hold wall times and checksums."""
    size = min(offset, FINGERPRINT)
    return os.pread(descriptor, size, 0) + os.pread(descriptor, size, offset - size)


class FileReplacedError(Exception):
    pass


class Run:
    """Holds no file open between refreshes."""

    def __init__(
        self, decoder: ScalarDecoder, samples: dict[str, int], chunk_size: int = CHUNK
    ) -> None:
        self._decoder, self._samples, self._chunk_size = decoder, samples, chunk_size
        self.contents = RunSeries(decoder, samples)
        self.paths: list[str] = []  # by file number
        self._cursors: dict[str, Cursor] = {}
        self._journal: list[tuple[str, int, int]] = []  # the spans read, in order

    def problems(self) -> list[str]:
        return [cursor.problem for cursor in self._cursors.values() if cursor.problem]

    def unread_bytes(self, files: dict[str, os.stat_result]) -> int:
        read = sum(cursor.offset for path, cursor in self._cursors.items() if path in files)
        return max(0, sum(stat.st_size for stat in files.values()) - read)

    def refreshed(self, files: dict[str, os.stat_result], progress: Callable[[int], None]) -> Run:
        """Read what is new. If the old contents no longer hold, returns a new, complete run."""
        try:
            self._check_files(files)
            self._read_files(files, progress)
        except FileReplacedError:
            run = Run(self._decoder, self._samples, self._chunk_size)
            run._read_files(files, progress)
            return run
        return self

    def _check_files(self, files: dict[str, os.stat_result]) -> None:
        # Files are read in the order of their names, so a latecomer that sorts early starts over.
        if sorted(files)[: len(self.paths)] != self.paths:
            raise FileReplacedError
        if any(cursor.is_replaced(files[path]) for path, cursor in self._cursors.items()):
            raise FileReplacedError

    def _read_files(
        self, files: dict[str, os.stat_result], progress: Callable[[int], None]
    ) -> None:
        grown = False
        for path, stat in sorted(files.items()):
            if path not in self._cursors:
                self._cursors[path] = Cursor(len(self.paths), stat.st_ino)
                self.paths.append(path)
            if not self._cursors[path].is_current(stat):
                self._read_file(path, stat, progress)
                grown = True
        if grown:
            self._replay_if_needed()
            self.contents.settle()

    def _read_file(self, path: str, stat: os.stat_result, progress: Callable[[int], None]) -> None:
        cursor = self._cursors[path]
        start, cursor.problem = cursor.offset, None
        try:
            with open(path, "rb", buffering=0) as file:
                if start and fingerprint(file.fileno(), start) != cursor.fingerprint:
                    raise FileReplacedError
                try:
                    self._read_records(file.fileno(), cursor, stat.st_size, progress)
                finally:
                    cursor.fingerprint = fingerprint(file.fileno(), cursor.offset)
        except DamageError as damage:
            cursor.problem = (
                f"{path} is damaged at byte {damage.offset}; what comes before is shown. "
                "If it is a copy, copy it again."
            )
        except OSError as error:
            cursor.problem = f"Cannot read {path}: {error.strerror}. Check its permissions."
        cursor.size, cursor.modified = stat.st_size, stat.st_mtime_ns
        if cursor.offset > start:
            if self._journal and self._journal[-1][0] == path:
                start = self._journal.pop()[1]
            self._journal.append((path, start, cursor.offset))

    def _read_records(
        self, descriptor: int, cursor: Cursor, end: int, progress: Callable[[int], None]
    ) -> None:
        for chunk in read_chunks(descriptor, cursor.offset, end, self._chunk_size):
            count = self.contents.add(chunk, cursor.number)
            size = int(chunk.offsets[count]) - cursor.offset
            cursor.offset += size
            if size:
                progress(size)
            if count < len(chunk.bounds) - 1:
                raise DamageError(cursor.offset)

    def _replay_if_needed(self) -> None:
        """Read everything again in the same order, now knowing which points a restart voided."""
        for _ in range(MAX_REPLAYS):
            known = self.contents.series
            if not any(series.needs_replay for series in known.values()):
                return
            cuts = {tag: series.cuts for tag, series in known.items()}
            contents = RunSeries(self._decoder, self._samples, cuts)
            try:
                for path, start, end in self._journal:
                    with open(path, "rb", buffering=0) as file:
                        for chunk in read_chunks(file.fileno(), start, end, self._chunk_size):
                            contents.add(chunk, self._cursors[path].number)
            except (OSError, DamageError):
                return  # changed under us, which the next refresh finds out
            self.contents = contents
