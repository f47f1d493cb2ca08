"""The summary of one event file, and keeping it current as the file grows or is replaced."""

from __future__ import annotations

import contextlib
import hashlib
import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Callable

from ..logtree.files import is_event_file
from ..logtree.waits import WAITS
from .scan.decoder import FileDecoder, Gate
from .scan.records import CHUNK, DamageError
from .series import Limits, Series, SeriesBuilder
from .values import Key

FINGERPRINT = 1024
CHEAP_TO_REREAD = 8 * 2**20
CACHED_TIMES = 120.0  # NFS may show a file's old time for this many seconds.
# A long read first shows its points after this many seconds, and then ever more rarely.
SHOW_INTERVAL = 0.25
LFS_POINTER = b"version https://git-lfs"

if TYPE_CHECKING:
    from .excerpts import Excerpt


class FileChangedError(Exception):
    """The file no longer begins with what was read of it."""


def fingerprint(descriptor: int, end: int) -> bytes:
    """A hash of the first bytes and the last ones read. They hold wall times and checksums."""
    if not end:
        return b""
    size = min(end, FINGERPRINT)
    return fingerprint_of(os.pread(descriptor, size, 0), os.pread(descriptor, size, end - size))


def fingerprint_of(head: bytes, tail: bytes) -> bytes:
    return hashlib.sha256(head[:FINGERPRINT] + tail[-FINGERPRINT:]).digest()


@dataclass(frozen=True, eq=False)
class FileSummary:
    """What the first `end` bytes of a file hold. It owes nothing to any other file."""

    path: str
    limits: Limits
    end: int = 0
    fingerprint: bytes = b""
    series: dict[Key, Series] = field(default_factory=dict)
    opened: float = math.inf  # the wall time of its first event
    earliest: float = math.inf  # the lowest wall time
    purge_step: int | None = None  # The writer declared earlier files void from this step on.
    malformed: int = 0  # values that could not be read
    # Parts that were read again. Later summaries of the same file share them.
    excerpts: dict[Key, list[Excerpt]] = field(default_factory=dict)

    @contextlib.contextmanager
    def open(self) -> Iterator[int]:
        """Lend a descriptor of the file. Raises `FileChangedError` if it is no longer the same."""
        with WAITS.touching(self.path), open(self.path, "rb", buffering=0) as file:
            if fingerprint(file.fileno(), self.end) != self.fingerprint:
                raise FileChangedError(self.path)
            yield file.fileno()

    def decoder(self, gate: Gate = contextlib.nullcontext) -> FileDecoder:
        """A decoder that already knows this file's series."""
        return FileDecoder({key: series.info for key, series in self.series.items()}, gate)


class EventFile:
    """Follows one file. One thread at a time refreshes it, and any may read `summary`.

    It holds no descriptor between refreshes.
    """

    def __init__(self, path: str, limits: Limits, chunk_size: int = CHUNK) -> None:
        self.summary = FileSummary(path, limits)
        self.stat: tuple[int, int, int] | None = None  # inode, size and time at the last refresh
        self.damage: str | None = None
        self.error: OSError | None = None
        self._chunk_size = chunk_size
        self._grew_at = -math.inf

    @property
    def is_new(self) -> bool:
        return self.stat is None and not self.summary.end

    def adopt(self, summary: FileSummary, stat: os.stat_result) -> None:
        """Take a summary of the whole file that was made elsewhere."""
        self.summary = summary
        self.error = None
        self.stat = stat.st_ino, stat.st_size, stat.st_mtime_ns

    def unread(self, stat: os.stat_result) -> int:
        """How many bytes a refresh would have to read."""
        return stat.st_size - (0 if self._is_replaced(stat) else self.summary.end)

    def needs_refresh(self, stat: os.stat_result) -> bool:
        # With an unread tail we look again regardless: zeros get filled in without a new size.
        is_same = self.stat == (stat.st_ino, stat.st_size, stat.st_mtime_ns)
        return not is_same or self.summary.end != stat.st_size

    def _is_replaced(self, stat: os.stat_result) -> bool:
        if self.stat is None:
            return False
        inode, size, modified = self.stat
        if stat.st_ino != inode or stat.st_size < self.summary.end:
            return True
        is_rewritten = self.summary.end == size == stat.st_size and modified != stat.st_mtime_ns
        # NFS may report a new time after the new size, which must not make us read much again.
        is_late_news = size >= CHEAP_TO_REREAD and time.monotonic() - self._grew_at < CACHED_TIMES
        return is_rewritten and not is_late_news

    def refresh(
        self,
        stat: os.stat_result,
        progress: Callable[[int], None] = lambda _: None,
        gate: Gate = contextlib.nullcontext,
    ) -> None:
        """Read what is new. After an error, what was read stays, and the next refresh goes on."""
        fresh = FileSummary(self.summary.path, self.summary.limits)
        try:
            try:
                self._read(fresh if self._is_replaced(stat) else self.summary, stat, progress, gate)
            except FileChangedError:
                self._read(fresh, stat, progress, gate)
        except OSError as error:
            self.error = error
        else:
            if self.stat and self.stat[1] < stat.st_size:
                self._grew_at = time.monotonic()
            self.error = None
            self.stat = (stat.st_ino, stat.st_size, stat.st_mtime_ns)

    def _read(
        self, before: FileSummary, stat: os.stat_result, progress: Callable[[int], None], gate: Gate
    ) -> None:
        decoder = before.decoder(gate)
        builder = SeriesBuilder(decoder, before.series, before.limits)
        with before.open() as descriptor:

            def publish() -> None:
                if decoder.offset == before.end:
                    self.summary = before
                    return
                purge_step = before.purge_step
                self.summary = replace(
                    before,
                    end=decoder.offset,
                    fingerprint=fingerprint(descriptor, decoder.offset),
                    series=builder.result(),
                    opened=decoder.opened if before.opened == math.inf else before.opened,
                    earliest=min(before.earliest, decoder.earliest),
                    purge_step=decoder.labeller.purge_step if purge_step is None else purge_step,
                    malformed=before.malformed + decoder.labeller.malformed,
                )

            reached = before.end
            pause = SHOW_INTERVAL
            damage = None
            due = time.monotonic() + pause
            # A file that is read anew goes on showing its old contents meanwhile.
            replaces_shown = before is not self.summary and self.summary.end > 0
            try:
                for rows in decoder.read(descriptor, before.end, stat.st_size, self._chunk_size):
                    with gate():
                        builder.add(rows)
                    if (now := time.monotonic()) > due and not replaces_shown:
                        publish()
                        pause = max(2 * pause, 20 * (time.monotonic() - now))
                        due = time.monotonic() + pause
                    progress(decoder.offset - reached)
                    reached = decoder.offset
            except DamageError as error:
                damage = describe_damage(before.path, descriptor, error.offset)
            publish()
            self.damage = damage


def describe_damage(path: str, descriptor: int, offset: int) -> str | None:
    """The warning for a file that is damaged at `offset`, or None if it is no event file."""
    if offset == 0 and not is_event_file(os.path.basename(path)):
        return None  # a script or a note about the logs
    if offset == 0 and os.pread(descriptor, len(LFS_POINTER), 0) == LFS_POINTER:
        return f"{path} is only a Git LFS pointer. To fetch the logs, run `git lfs pull`."
    return (
        f"{path} is damaged at byte {offset}; what comes before is shown. "
        "If it is a copy, copy it again."
    )
