"""Saved summaries, so that logs that were slow to read are read only once.

This is a cache: whatever goes wrong with it, the file is simply read again. An entry is

    MAGIC <checksum of the rest: 4 bytes> <size of the header: 4> <header: JSON> <columns>

and is replaced in one step, so servers on several nodes can share the folder with no locks.

An event file of 1 MB or more gets an entry, unless that would be half as large as the file. An
entry is used only if its checksum and version hold, and the event file has the same inode and the
same first and last kilobyte read. The file must also have either the same size and time, or a
greater size and the same bytes: all of them up to 8 MB, and beyond that at 31 spots.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import struct
import tempfile
import threading
import time
import zlib
from collections.abc import Iterable
from typing import Any, Callable

import numpy as np

from .points import Points, positions
from .series import Series
from .summary import CHEAP_TO_REREAD, EventFile, FileChangedError, FileSummary
from .values import Key, TagInfo

# Change the number whenever the form changes, or what a summary keeps of the same file.
MAGIC = b"tb-hpc summary 3\n"
WORD = struct.Struct("<I")
SUFFIX = ".summary"
DRAFT = ".draft-"
STALE_DRAFT = 3600.0
SMALLEST_FILE = 2**20  # a smaller one is as quick to read as its entry is to find
RESTORE_WAIT = 1.5
CLOSE_WAIT = 30.0
SPOTS = 32
SPOT_SIZE = 512
COLUMN_TYPES = {np.dtype(kind).str: kind for kind in ("u2", "u4", "i4", "i8", "f4", "f8")}
UNUSABLE = (OSError, ValueError, TypeError, LookupError, OverflowError, struct.error)


def spot_checks(summary: FileSummary) -> str:
    """A hash of bytes from all over the file, which may have been edited since, and grown too."""
    with summary.open() as descriptor:
        if summary.end <= CHEAP_TO_REREAD:
            spots = [os.pread(descriptor, summary.end, 0)]
        else:
            places = (summary.end // SPOTS * number for number in range(1, SPOTS))
            spots = [os.pread(descriptor, SPOT_SIZE, place) for place in places]
    return hashlib.sha256(b"".join(spots)).hexdigest()


def columns_of(series: Series) -> tuple[Any, ...]:
    """The columns to save. An exact series needs no positions, since they are 0, 1, 2, ..."""
    return tuple(series.points)[1 if series.is_exact else 0 :]


def encode(summary: FileSummary, stat: tuple[int, int, int]) -> list[Any]:
    """The parts of an entry that follow its checksum."""
    infos = list(dict.fromkeys(series.info for series in summary.series.values()))
    info_numbers = {info: number for number, info in enumerate(infos)}
    saved = {key: columns_of(series) for key, series in summary.series.items()}
    header = {
        "stat": stat,
        "spots": spot_checks(summary),
        "fingerprint": summary.fingerprint.hex(),
        "facts": [summary.end, summary.opened, summary.earliest, summary.purge_step],
        "malformed": summary.malformed,
        "infos": [
            [plugin, kind, content.hex(), name, about, metadata.hex()]
            for plugin, kind, content, name, about, metadata in infos
        ],
        "series": [
            [
                key.tag,
                info_numbers[series.info],
                series.total,
                series.width,
                series.rises,
                series.lowest_step,
                series.highest_step,
                len(series.points),
                [column.dtype.str for column in saved[key]],
            ]
            for key, series in summary.series.items()
        ],
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    columns = [column for own in saved.values() for column in own]
    column_bytes = [np.ascontiguousarray(column).view(np.uint8) for column in columns]
    return [WORD.pack(len(text)), text, *column_bytes]


def decode(data: memoryview, empty: FileSummary) -> tuple[FileSummary, tuple[int, int, int], str]:
    """Undo `encode`. Returns `empty` filled in, and the file's saved stat and spot checks."""
    at = WORD.size + WORD.unpack_from(data)[0]
    header = json.loads(bytes(data[WORD.size : at]))
    infos = [
        TagInfo(plugin, kind, bytes.fromhex(content), name, about, bytes.fromhex(metadata))
        for plugin, kind, content, name, about, metadata in header["infos"]
    ]
    by_key = {}
    for tag, info, total, width, rises, lowest, highest, count, types in header["series"]:
        columns = [positions(0, count)] if width == 1 else []
        for dtype in types:
            columns.append(np.frombuffer(data, COLUMN_TYPES[dtype], count, at))
            at += columns[-1].nbytes
        series = Series(infos[info], total, width, rises, lowest, highest, Points(*columns))
        by_key[Key.of(tag, series.info)] = series
    end, opened, earliest, purge_step = header["facts"]
    summary = FileSummary(
        empty.path,
        empty.limits,
        end=end,
        fingerprint=bytes.fromhex(header["fingerprint"]),
        series=by_key,
        opened=opened,
        earliest=earliest,
        purge_step=purge_step,
        malformed=header["malformed"],
    )
    return summary, tuple(header["stat"]), header["spots"]


class SummaryIndex:
    """A private folder of at most `capacity` bytes. The entries used longest ago go first."""

    def __init__(self, directory: str, capacity: int) -> None:
        self._directory = directory
        self._capacity = capacity

    def _path(self, summary: FileSummary) -> str:
        identity = json.dumps([summary.path, summary.limits]).encode()
        return os.path.join(self._directory, hashlib.sha256(identity).hexdigest()[:32] + SUFFIX)

    def restore(self, file: EventFile) -> None:
        """Give a file that has not been read its saved summary, if the file still begins so."""
        path = self._path(file.summary)
        with contextlib.suppress(*UNUSABLE, FileChangedError):
            with open(path, "rb") as entry:
                data = memoryview(entry.read())
            body = data[len(MAGIC) + WORD.size :]
            if data[: len(MAGIC) + WORD.size] != MAGIC + WORD.pack(zlib.crc32(body)):
                return
            summary, (inode, size, modified), spots = decode(body, file.summary)
            with summary.open() as descriptor:  # This checks the fingerprint.
                stat = os.fstat(descriptor)
            is_same = (size, modified) == (stat.st_size, stat.st_mtime_ns)
            if inode != stat.st_ino:
                return
            if is_same or (size < stat.st_size and spot_checks(summary) == spots):
                file.summary = summary
                file.stat = (inode, size, modified)
                os.utime(path)

    def save(self, summary: FileSummary, stat: tuple[int, int, int]) -> None:
        if summary.gaps or summary.declared:
            return  # An entry has no place for these, and few files have any.
        parts = encode(summary, stat)
        checksum = 0
        size = sum(map(len, parts))
        if size > min(self._capacity // 2, summary.end // 2):
            return  # it would push out all else, or be hardly quicker to read than the file
        for part in parts:
            checksum = zlib.crc32(part, checksum)
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._directory), mode=0o700, exist_ok=True)
            os.makedirs(self._directory, mode=0o700, exist_ok=True)
            self._make_room(size + len(MAGIC) + WORD.size, self._path(summary))
            descriptor, draft = tempfile.mkstemp(prefix=DRAFT, dir=self._directory)
            try:
                with open(descriptor, "wb", buffering=2**20) as entry:
                    entry.writelines([MAGIC, WORD.pack(checksum), *parts])
                os.replace(draft, self._path(summary))
            except OSError:
                os.unlink(draft)
                raise

    def _make_room(self, size: int, replaced: str) -> None:
        entries = []
        with os.scandir(self._directory) as listing:
            for entry in listing:
                with contextlib.suppress(FileNotFoundError):  # another server is tidying too
                    stat = entry.stat()
                    if entry.name.endswith(SUFFIX) and entry.path != replaced:
                        entries.append((stat.st_mtime, stat.st_size, entry.path))
                    elif entry.name.startswith(DRAFT) and time.time() - stat.st_mtime > STALE_DRAFT:
                        os.unlink(entry.path)
        for _, used, path in sorted(entries, reverse=True):
            size += used
            if size > self._capacity:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)


class BackgroundIndex:
    """Uses the index from threads of its own, so that a hung home costs a board one short wait."""

    def __init__(self, index: SummaryIndex) -> None:
        self._index = index
        self._saved: dict[str, tuple[int, int]] = {}  # by path: the file's fresh starts, and bytes
        self._lock = threading.Lock()
        self._unsaved: dict[str, tuple[FileSummary, tuple[int, int, int]]] = {}
        self._saver: threading.Thread | None = None
        self._overdue: threading.Thread | None = None

    def restore(self, file: EventFile, stat: os.stat_result, progress: Callable[[], None]) -> None:
        """Give a file its saved summary, unless that takes longer than `RESTORE_WAIT` seconds."""
        if stat.st_size < SMALLEST_FILE or (self._overdue and self._overdue.is_alive()):
            return
        restored = EventFile(file.summary.path, file.summary.limits)
        thread = threading.Thread(target=self._index.restore, args=[restored], daemon=True)
        with contextlib.suppress(RuntimeError):  # at the user's limit of threads
            thread.start()
            thread.join(RESTORE_WAIT)
        progress()
        if thread.is_alive():
            self._overdue = thread
        elif restored.stat:
            file.summary = restored.summary
            file.stat = restored.stat
            self._saved[restored.summary.path] = file.fresh_starts, restored.summary.end

    def save_soon(self, files: Iterable[EventFile]) -> None:
        """Have large files saved in the background, if read anew or grown by a tenth."""
        with self._lock:
            for file in files:
                summary = file.summary
                fresh_starts, saved = self._saved.get(summary.path, (0, 0))
                is_saved = fresh_starts == file.fresh_starts and saved <= summary.end < 1.1 * saved
                if summary.end >= SMALLEST_FILE and not is_saved and file.stat and not file.error:
                    self._unsaved[summary.path] = summary, file.stat
                    self._saved[summary.path] = file.fresh_starts, summary.end
            if self._unsaved and self._saver is None:
                saver = threading.Thread(target=self._save_all, name="index", daemon=True)
                with contextlib.suppress(RuntimeError):
                    saver.start()
                    self._saver = saver

    def close(self) -> None:
        """Wait for what is being saved, since a command would end before that."""
        if saver := self._saver:
            saver.join(CLOSE_WAIT)

    def _save_all(self) -> None:
        while True:
            with self._lock:
                if not self._unsaved:
                    self._saver = None
                    return
                _, entry = self._unsaved.popitem()
            with contextlib.suppress(OSError, FileChangedError):
                self._index.save(*entry)
