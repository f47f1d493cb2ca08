"""Saved boards: one small JSON file each.

Several servers on several nodes share a home over NFS, so there are no locks and no process
ids, and a file is replaced in one step. A file that we cannot read is never touched: it may be
a newer release's.
"""

import asyncio
import contextlib
import json
import os
import re
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

from ..blocking import in_thread
from ..errors import RefusedError, UnavailableError
from .record import VERSION, Record

FILE_NAME = re.compile(r"([0-9]+)\.json")
TIMEOUT = 2.0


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

    async def load(self, board_id: int) -> Record | None:
        return await in_thread(lambda: self._load(board_id), self.directory, TIMEOUT)

    async def load_all(self) -> dict[int, Record]:
        def load() -> dict[int, Record]:
            try:
                names = os.listdir(self.directory)
            except OSError:
                names = []
            ids = [int(match[1]) for name in names if (match := FILE_NAME.fullmatch(name))]
            self.problems = {k: v for k, v in self.problems.items() if k in ids}
            return {board_id: record for board_id in ids if (record := self._load(board_id))}

        async with self._in_order:
            return await in_thread(load, self.directory, TIMEOUT)

    async def save(self, record: Record) -> str | None:
        """Returns why the record could not be saved, or None."""
        return await self._change(lambda: self._write(record))

    async def delete(self, board_id: int) -> None:
        def remove() -> None:
            if self._read(board_id) is not None:
                os.unlink(self._path(board_id))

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

    def _write(self, record: Record) -> None:
        board_id = record.spec.id
        before = self._read(board_id)
        # Keeps what a later release of this format added.
        saved = {**(before.fields if before else {}), **record.as_json()}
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
