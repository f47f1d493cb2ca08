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
from .builder import SeriesBuilder
from .scan.decoder import FileDecoder, Gate
from .scan.records import CHUNK, DamageError, is_torn
from .series import Limits, Series
from .values import Key, TagInfo

FINGERPRINT = 1024
CHEAP_TO_REREAD = 8 * 2**20
CACHED_TIMES = 120.0  # NFS may show a file's old time for this many seconds.
# A long read first shows its points after this many seconds, and then ever more rarely.
SHOW_INTERVAL = 0.25
HOLE = bytes(8)  # Where damage holds these, data may yet take their place.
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
    declared: dict[Key, TagInfo] = field(default_factory=dict)  # series with no sound value yet
    gaps: tuple[int, ...] = ()  # where the damaged parts begin that were passed over
    holes: tuple[int, ...] = ()  # where zeros lie in those
    # Parts that were read again. Later summaries of the same file share them.
    excerpts: dict[Key, list[Excerpt]] = field(default_factory=dict)

    @contextlib.contextmanager
    def open(self) -> Iterator[int]:
        """Lend a descriptor of the file. Raises `FileChangedError` if it is no longer the same."""
        with WAITS.touching(self.path), open(self.path, "rb", buffering=0) as file:
            if not self.holds_for(file.fileno()):
                raise FileChangedError(self.path)
            yield file.fileno()

    def holds_for(self, descriptor: int) -> bool:
        """Whether an open file still begins with what was read."""
        is_same = fingerprint(descriptor, self.end) == self.fingerprint
        return is_same and all(os.pread(descriptor, len(HOLE), at) == HOLE for at in self.holes)

    @property
    def infos(self) -> dict[Key, TagInfo]:
        """All series that the file has named, in the order of a new decoder's keys."""
        return {**{key: series.info for key, series in self.series.items()}, **self.declared}

    def decoder(self, gate: Gate = contextlib.nullcontext) -> FileDecoder:
        """A decoder that already knows this file's series."""
        return FileDecoder(self.infos, gate)


class EventFile:
    """Follows one file. One thread at a time refreshes it, and any may read `summary`.

    It holds no descriptor between refreshes.
    """

    def __init__(self, path: str, limits: Limits, chunk_size: int = CHUNK) -> None:
        self.summary = FileSummary(path, limits)
        self.stat: tuple[int, int, int] | None = None  # inode, size and time at the last refresh
        self.fresh_starts = 0  # how often it had to be read anew
        self._damage_at_end: str | None = None
        self.error: OSError | None = None
        self._chunk_size = chunk_size
        self._grew_at = -math.inf

    @property
    def is_new(self) -> bool:
        return self.stat is None and not self.summary.end

    @property
    def damage(self) -> str | None:
        """The warning for a damaged file."""
        path = self.summary.path
        first, *others = self.summary.gaps or [None]
        if first is None:
            return self._damage_at_end
        more = f", and in {len(others):,} later places" if others else ""
        passed_over = (
            f"{path} is damaged at byte {first}{more}; the whole records around that are shown. "
            "Check that nothing else writes to it."
        )
        return " ".join(filter(None, [passed_over, self._damage_at_end]))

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
        return not is_same or self.summary.end != stat.st_size or bool(self.summary.holes)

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
        self, progress: Callable[[int], None] = lambda _: None, gate: Gate = contextlib.nullcontext
    ) -> None:
        """Read what is new. After an error, what was read stays, and the next refresh goes on."""
        before = self.summary
        try:
            with WAITS.touching(before.path), open(before.path, "rb", buffering=0) as file:
                # On NFS, a `stat` may be a minute old. Opening the file renews it.
                stat = os.fstat(file.fileno())
                if self._is_replaced(stat) or not before.holds_for(file.fileno()):
                    before = FileSummary(before.path, before.limits)
                    self.fresh_starts += 1
                self._read(before, file.fileno(), stat.st_size, progress, gate)
        except OSError as error:
            self.error = error
        else:
            if self.stat and self.stat[1] < stat.st_size:
                self._grew_at = time.monotonic()
            self.error = None
            self.stat = (stat.st_ino, stat.st_size, stat.st_mtime_ns)

    def _read(
        self,
        before: FileSummary,
        descriptor: int,
        end: int,
        progress: Callable[[int], None],
        gate: Gate,
    ) -> None:
        decoder = before.decoder(gate)
        builder = SeriesBuilder(decoder, before.series, before.limits)
        reached = before.end
        pause = SHOW_INTERVAL
        damage = None
        due = time.monotonic() + pause
        # A file that is read anew goes on showing its old contents meanwhile.
        replaces_shown = before is not self.summary and self.summary.end > 0
        try:
            for rows in decoder.read(descriptor, before.end, end, self._chunk_size):
                with gate():
                    builder.add(rows)
                if (now := time.monotonic()) > due and not replaces_shown:
                    self.summary = continued(before, descriptor, decoder, builder)
                    pause = max(2 * pause, 20 * (time.monotonic() - now))
                    due = time.monotonic() + pause
                progress(decoder.offset - reached)
                reached = decoder.offset
            if decoder.offset < end and is_torn(descriptor, decoder.offset, end):
                raise DamageError(decoder.offset)
        except DamageError as error:
            damage = describe_damage(before.path, descriptor, error.offset)
        self.summary = continued(before, descriptor, decoder, builder)
        self._damage_at_end = damage


def continued(
    before: FileSummary, descriptor: int, decoder: FileDecoder, builder: SeriesBuilder
) -> FileSummary:
    """A summary with all that a decoder has read since its end."""
    if decoder.offset == before.end:
        return before
    series = builder.result()
    zeros = (
        (start, os.pread(descriptor, end - start, start).find(HOLE)) for start, end in decoder.gaps
    )
    return replace(
        before,
        end=decoder.offset,
        fingerprint=fingerprint(descriptor, decoder.offset),
        series=series,
        opened=decoder.opened if before.opened == math.inf else before.opened,
        earliest=min(before.earliest, decoder.earliest),
        purge_step=decoder.labeller.purge_step if before.purge_step is None else before.purge_step,
        malformed=before.malformed + decoder.labeller.malformed,
        declared={k: info for k, info in zip(decoder.keys, decoder.infos) if k not in series},
        gaps=(*before.gaps, *(start for start, _ in decoder.gaps)),
        holes=(*before.holes, *(start + at for start, at in zeros if at >= 0)),
    )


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
