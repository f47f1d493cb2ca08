"""Saved summaries, so that logs that were slow to read are read only once.

This is a cache: whatever goes wrong with it, the file is simply read again. An entry is

    MAGIC <checksum of the rest: 4 bytes> <size of the header: 4> <header: JSON> <columns>

and is replaced in one step, so servers on several nodes can share the folder with no locks.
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

from .series import Points, Series, positions
from .summary import EventFile, FileChangedError, FileSummary
from .values import Key, TagInfo

# Change the number whenever the form changes, or what a summary keeps of the same file.
MAGIC = b"tb-hpc summary 1\n"
WORD = struct.Struct("<I")
SUFFIX, DRAFT = ".summary", ".draft-"
STALE_DRAFT = 3600.0
SMALLEST_FILE = 2**20  # a smaller one is as quick to read as its entry is to find
PATIENCE = 1.5
SPOTS, SPOT = 32, 512
UNUSABLE = (OSError, ValueError, TypeError, KeyError, IndexError, struct.error)


def spot_checks(summary: FileSummary) -> str:
    """A hash of bytes from all over the file, which may have been edited since, and grown too."""
    with summary.open() as descriptor:
        spots = [os.pread(descriptor, SPOT, summary.end // SPOTS * n) for n in range(1, SPOTS)]
    return hashlib.sha256(b"".join(spots)).hexdigest()


def columns_of(series: Series) -> tuple[Any, ...]:
    return series.points[1:] if series.is_exact else series.points


def encode(summary: FileSummary, stat: tuple[int, int, int]) -> list[Any]:
    infos = list(dict.fromkeys(series.info for series in summary.series.values()))
    numbers = {info: number for number, info in enumerate(infos)}
    header = {
        "stat": stat,
        "spots": spot_checks(summary),
        "fingerprint": summary.fingerprint.hex(),
        "facts": [summary.end, summary.opened, summary.earliest, summary.purge_step],
        "malformed": summary.malformed,
        "infos": [[*i._replace(content=i.content.hex(), metadata=i.metadata.hex())] for i in infos],  # type: ignore[arg-type]
        "series": [
            [
                key.tag,
                numbers[s.info],
                *s[1:-1],
                len(s.points.step),
                [c.dtype.str for c in columns_of(s)],
            ]
            for key, s in summary.series.items()
        ],
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    columns = [np.ascontiguousarray(c) for s in summary.series.values() for c in columns_of(s)]
    return [WORD.pack(len(text)), text, *(column.view(np.uint8) for column in columns)]


def decode(data: memoryview, empty: FileSummary) -> tuple[FileSummary, tuple[int, int, int], str]:
    at = WORD.size + WORD.unpack_from(data)[0]
    header = json.loads(bytes(data[WORD.size : at]))
    infos = [
        TagInfo(plugin, kind, bytes.fromhex(content), name, about, bytes.fromhex(metadata))
        for plugin, kind, content, name, about, metadata in header["infos"]
    ]
    found = {}
    for tag, info, total, width, rises, lowest, highest, count, types in header["series"]:
        columns = [positions(0, count)] if width == 1 else []
        for dtype in types:
            columns.append(np.frombuffer(data, dtype, count, at))
            at += columns[-1].nbytes
        series = Series(infos[info], total, width, rises, lowest, highest, Points(*columns))
        found[Key.of(tag, series.info)] = series
    end, opened, earliest, purge_step = header["facts"]
    mark = bytes.fromhex(header["fingerprint"])
    summary = FileSummary(
        empty.path,
        empty.limits,
        end,
        mark,
        found,
        opened,
        earliest,
        purge_step,
        header["malformed"],
    )
    return summary, tuple(header["stat"]), header["spots"]


class SummaryIndex:
    """A private folder of at most `capacity` bytes. The entries used longest ago go first."""

    def __init__(self, directory: str, capacity: int) -> None:
        self._directory, self._capacity = directory, capacity

    def _path(self, summary: FileSummary) -> str:
        identity = json.dumps([summary.path, summary.limits]).encode()
        return os.path.join(self._directory, hashlib.sha256(identity).hexdigest()[:32] + SUFFIX)

    def restore(self, file: EventFile, stat: os.stat_result) -> None:
        """Give a file that has not been read its saved summary, if the file still begins so."""
        path = self._path(file.summary)
        with contextlib.suppress(*UNUSABLE, FileChangedError):
            with open(path, "rb") as entry:
                data = memoryview(entry.read())
            body = data[len(MAGIC) + WORD.size :]
            if data[: len(MAGIC) + WORD.size] != MAGIC + WORD.pack(zlib.crc32(body)):
                return
            summary, (inode, size, modified), spots = decode(body, file.summary)
            is_same = (size, modified) == (stat.st_size, stat.st_mtime_ns)
            if inode != stat.st_ino:
                return
            if is_same or (size < stat.st_size and spot_checks(summary) == spots):
                with summary.open():
                    file.summary, file.stat = summary, (inode, size, modified)
                os.utime(path)

    def save(self, summary: FileSummary, stat: tuple[int, int, int]) -> None:
        parts, checksum = encode(summary, stat), 0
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


class IndexKeeper:
    """Uses the index from threads of its own, so that a hung home costs a board one short wait."""

    def __init__(self, index: SummaryIndex) -> None:
        self._index = index
        self._saved_up_to: dict[str, int] = {}
        self._lock = threading.Lock()
        self._wanted: dict[str, tuple[FileSummary, tuple[int, int, int]]] = {}
        self._saver: threading.Thread | None = None
        self._overdue: threading.Thread | None = None

    def restore(self, file: EventFile, stat: os.stat_result, progress: Callable[[], None]) -> None:
        if stat.st_size < SMALLEST_FILE or (self._overdue and self._overdue.is_alive()):
            return
        copy = EventFile(file.summary.path, file.summary.limits)
        thread = threading.Thread(target=self._index.restore, args=[copy, stat], daemon=True)
        with contextlib.suppress(RuntimeError):  # at the user's limit of threads
            thread.start()
            thread.join(PATIENCE)
        progress()
        if thread.is_alive():
            self._overdue = thread
        elif copy.stat:
            file.summary, file.stat = copy.summary, copy.stat
            self._saved_up_to[copy.summary.path] = copy.summary.end

    def save_soon(self, files: Iterable[EventFile]) -> None:
        """Those that are large, and a tenth larger than their entries, or other than them."""
        with self._lock:
            for file in files:
                summary, saved = file.summary, self._saved_up_to.get(file.summary.path, 0)
                is_worth_it = (
                    summary.end >= SMALLEST_FILE and not 1 <= summary.end / (saved or 1) < 1.1
                )
                if is_worth_it and file.stat and not file.error:
                    self._wanted[summary.path] = summary, file.stat
                    self._saved_up_to[summary.path] = summary.end
            if self._wanted and self._saver is None:
                saver = threading.Thread(target=self._save_wanted, name="index", daemon=True)
                with contextlib.suppress(RuntimeError):
                    saver.start()
                    self._saver = saver

    def _save_wanted(self) -> None:
        while True:
            with self._lock:
                if not self._wanted:
                    self._saver = None
                    return
                _, entry = self._wanted.popitem()
            with contextlib.suppress(OSError, FileChangedError):
                self._index.save(*entry)
