"""Saved boards: one small JSON file each.

Several servers on several nodes share a home over NFS, so there are no locks and no process
ids, and a file is replaced in one step. A file that we cannot read is never touched: it may be
a newer release's. The files are `tb-hpc/boards/<id>.json` in Jupyter's data directory.

Boards are listed from memory. One `stat` of the folder tells whether another server has changed
it, and then new files are read in the background, the newest first.
"""

import asyncio
import contextlib
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from ..blocking import in_background, in_thread
from ..errors import RefusedError, UnavailableError
from ..portable.logtree.folders import CLOCK_TICK
from ..portable.logtree.pool import Kind, Pool, Task
from ..portable.logtree.sources import is_absence
from .record import VERSION, Record

FILE_NAME = re.compile(r"([0-9]+)\.json")
TIMEOUT = 2.0
LISTING_WAIT = 1.5  # then a listing goes out with the records that have been read so far
RELIST_INTERVAL = 60.0  # where times are cached, a change may not show
THREADS = 32

T = TypeVar("T")


class UnreadableError(Exception):
    """A file that must be left as it is. The message is for the user."""


class SavedFile(NamedTuple):
    version: tuple[int, ...]  # changes when the file does
    fields: dict[str, Any]
    record: Record


class RecordStore:
    """Owns the folder of records. Changes reach it in the order in which they were asked for."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.problems: dict[int, str] = {}
        self._cache: dict[int, SavedFile] = {}
        self._in_order = asyncio.Lock()
        self._catching_up: asyncio.Future[None] | None = None
        self._patient_until = 0.0
        self._listed: tuple[int, ...] | None = None

    async def load(self, board_id: int) -> Record | None:
        return await in_thread(lambda: self._load(board_id), self.directory, TIMEOUT)

    def records(self) -> dict[int, Record]:
        """The records that have been read or saved. This touches no file."""
        return {board_id: saved.record for board_id, saved in self._cache.copy().items()}

    async def catch_up(self, patiently: bool = False) -> None:
        """Learn what other servers have saved or deleted. With many, the oldest come later."""
        if self._catching_up is None or self._catching_up.done():
            work = in_thread(self._read_changes, self.directory, None, place="listing")
            self._catching_up = in_background(work)
            self._patient_until = time.monotonic() + LISTING_WAIT
        left = None if patiently else max(0, self._patient_until - time.monotonic())
        done, _ = await asyncio.wait([self._catching_up], timeout=left)
        for reading in done:
            reading.result()  # raises its error, if it had one

    def _read_changes(self) -> None:
        """This costs one call while the folder is unchanged, and otherwise reads only new files."""
        known = {*self._cache.copy(), *self.problems.copy()}
        try:
            stat = os.stat(self.directory)
            version = stat.st_ino, stat.st_mtime_ns, int(time.monotonic() // RELIST_INTERVAL)
            if version == self._listed:
                return
            names = os.listdir(self.directory)
        except OSError as error:
            if not is_absence(error):
                return
            names = []
        else:
            self._listed = version if abs(time.time() - stat.st_mtime) > CLOCK_TICK else None
        ids = {int(match[1]) for name in names if (match := FILE_NAME.fullmatch(name))}
        for board_id in known - ids:
            self._cache.pop(board_id, None)
            self.problems.pop(board_id, None)
        new = ids - self._cache.copy().keys()
        modified = self._for_each(new, lambda board_id: os.stat(self._path(board_id)).st_mtime)
        self._for_each(sorted(modified, key=lambda board_id: -modified[board_id]), self._load)

    def _for_each(self, ids: Iterable[int], work: Callable[[int], T]) -> dict[int, T]:
        """Do `work` for each id, in several threads if the home is slow. Failures are left out."""
        pool = Pool(THREADS)
        results = {}

        def submit(board_id: int) -> None:
            def then(result: T | Exception) -> None:
                if not isinstance(result, Exception):
                    results[board_id] = result

            pool.submit(Task(Kind.LISTING, str(board_id), "", lambda _: work(board_id), then))

        for board_id in ids:
            submit(board_id)
        pool.drain()
        return results

    async def save(self, record: Record, baseline: Record | None = None) -> str | None:
        """Save a record. Where it does not differ from `baseline`, another server's changes stay.

        Returns why the record could not be saved, or None.
        """
        return await self._change(lambda: self._write(record, baseline))

    async def delete(self, board_id: int) -> None:
        def remove() -> None:
            if self._read(board_id) is not None:
                os.unlink(self._path(board_id))
                self._cache.pop(board_id, None)

        await self._change(remove)

    async def _change(self, work: Callable[[], None]) -> str | None:
        try:
            async with self._in_order:
                await in_thread(work, self.directory, TIMEOUT)
        except OSError as error:
            return f"{self.directory}: {error.strerror}. Check your quota and permissions."
        except (UnreadableError, UnavailableError) as error:
            return str(error)
        return None

    def _path(self, board_id: int) -> str:
        return os.path.join(self.directory, f"{board_id}.json")

    def _load(self, board_id: int) -> Record | None:
        self.problems.pop(board_id, None)
        try:
            saved = self._read(board_id)
        except UnreadableError as error:
            self.problems[board_id] = str(error)
            return None
        return saved.record if saved else None

    def _read(self, board_id: int) -> SavedFile | None:
        path = self._path(board_id)
        try:
            stat = os.stat(path)
        except OSError:
            return None
        version = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
        if board_id in self._cache and self._cache[board_id].version == version:
            return self._cache[board_id]
        try:
            with open(path, "rb") as file:
                saved: dict[str, Any] = json.load(file, parse_constant=str)  # NaN is no time
            if saved["version"] > VERSION:
                raise UnreadableError(
                    f"{path} was saved by a newer jupyter-tb-hpc, and is left as it is. Upgrade."
                )
            record = Record.from_json(saved)
            if record.spec.id != board_id:
                raise ValueError
        except (OSError, ValueError, KeyError, TypeError, RecursionError, RefusedError) as error:
            raise UnreadableError(
                f"{path} is damaged or unreadable, and is left as it is. Delete it to start afresh."
            ) from error
        self._cache[board_id] = SavedFile(version, saved, record)
        return self._cache[board_id]

    def _write(self, record: Record, baseline: Record | None) -> None:
        board_id = record.spec.id
        before = self._read(board_id)
        if before and baseline:
            record = record.rebased(baseline, before.record)
        saved = record.as_json(before.fields if before else None)
        os.makedirs(self.directory, mode=0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self.directory, prefix=".draft-")
        try:
            with open(descriptor, "w") as file:
                json.dump(saved, file, indent=1)
            os.replace(draft, self._path(board_id))
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(draft)
            raise
        self._cache[board_id] = SavedFile((), saved, record)
