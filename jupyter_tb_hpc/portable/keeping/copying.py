"""Brings the copy of one file up to date, on file systems that can lose what they have accepted.

On NFS a write can succeed and the later `fsync` or `close` fail. The pages are then dropped, and a
second `fsync` succeeds. So bytes are *safe* only once both calls have succeeded after their write,
and all that follows the last safe byte is always written again, whatever seems to be there.

Locks may hold on one node only, so nothing depends on them. Two keepers of one source write the
same bytes to the same places. Two sources of one name get a file each, since only one keeper can
create a file, and the other then finds another wall time in its first bytes.
Until there are any, it goes by the marks.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import itertools
import os
import time
from collections import deque
from collections.abc import Mapping
from typing import Callable

from ..logtree.files import PROJECTOR_CONFIG
from .finding import with_relative_paths
from .marks import replacing

PIECE = 2**20
COMPARED_BYTES = 4096  # We compare this much at each end, where wall times and checksums differ.
# We wait this many seconds for the first bytes of a file that another keeper has just created.
FIRST_BYTES_WAIT = 3.0
HOLE = bytes(512)  # A source on NFS may show such zeros, and later the data in their place.
WATCHED_HOLES = 64
JUST_CREATED = 120.0  # This allows for clocks that differ.

Progress = Callable[[], None]


def mode_for(source: int) -> int:
    """A copy has its source's permissions to read and write, and its owner always has both."""
    return os.fstat(source).st_mode & 0o666 | 0o600


class GrowingCopy:
    """The copy of one event file. No byte of it is ever changed, unless it was lost.

    `is_contested` says whether a keeper of another source is about to write to `target`.
    """

    def __init__(self, target: str, is_contested: Callable[[], bool]) -> None:
        self._is_contested = is_contested
        self._holes: deque[int] = deque(maxlen=WATCHED_HOLES)
        self.target = target
        self.path: str | None = None  # `target`, or with a number if that holds something else
        self.safe = 0  # bytes

    def extend(self, source: int, vouched: Mapping[str, int], progress: Progress) -> str:
        """Append what the copy lacks, and return its path.

        `vouched` has, by path, the safe lengths that other keepers have recorded.
        """
        numbered = (f"{self.target}.{number}" for number in itertools.count(1))
        paths = itertools.chain(filter(None, [self.path]), [self.target], numbered)
        return next(p for p in paths if self._extend_at(p, source, vouched.get(p, 0), progress))

    def _extend_at(self, path: str, source: int, vouched: int, progress: Progress) -> bool:
        """Returns False if the file at `path` holds something else."""
        size = os.fstat(source).st_size
        copy = self._open(path, source, size)
        if copy is None:
            return False
        try:
            with contextlib.suppress(OSError):
                fcntl.flock(copy, fcntl.LOCK_EX)
            is_as_we_left_it = path == self.path and self._still_agrees(source, copy)
            same_up_to = agreement(source, copy, self.safe if is_as_we_left_it else 0, progress)
            if same_up_to is None:
                return False
            self.path = path
            self.safe = self.safe if is_as_we_left_it else min(same_up_to, vouched)
            end = transfer(source, copy, self.safe, size, progress, self._holes.append)
            if end > self.safe or not end:
                os.fsync(copy)
        finally:
            os.close(copy)
        self.safe = end
        return True

    def _still_agrees(self, source: int, copy: int) -> bool:
        if any(os.pread(source, len(HOLE), hole) != HOLE for hole in self._holes):
            self._holes.clear()
            return False
        return begin_alike(source, copy, self.safe)

    def _open(self, path: str, source: int, size: int) -> int | None:
        """None if the file is likely to become another source's."""
        with contextlib.suppress(FileExistsError):
            copy = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode_for(source))
            self.path = path
            self.safe = 0
            return copy
        deadline = time.monotonic() + FIRST_BYTES_WAIT
        while size and path != self.path and is_just_created(path):
            if time.monotonic() > deadline:
                return None if self._is_contested() else os.open(path, os.O_RDWR)
            time.sleep(FIRST_BYTES_WAIT / 50)
        return os.open(path, os.O_RDWR)


def is_just_created(path: str) -> bool:
    """Whether a file is new and still blank, so that nothing shows whose it is."""
    with open(path, "rb") as file:
        is_new = time.time() - os.fstat(file.fileno()).st_mtime < JUST_CREATED
        return is_new and not any(file.read(COMPARED_BYTES))


def agreement(source: int, copy: int, start: int, progress: Progress) -> int | None:
    """How far a copy equals its source, or None if it holds something else.

    Zeros are not something else: they are what a file system shows for data that it has lost.
    """
    first_loss = None
    while True:
        copied = os.pread(copy, PIECE, start)
        original = os.pread(source, len(copied), start)
        if not original:
            return start if first_loss is None else first_loss
        if not copied.startswith(original):
            if any(byte and byte != wanted for byte, wanted in zip(copied, original)):
                return None
            first_loss = start if first_loss is None else first_loss
        start += len(original)
        progress()


def replace_copy(source: int, target: str, path: str, progress: Progress) -> int:
    """Copy the whole of a file that can change anywhere, from `path`. Returns the copy's length."""
    size = os.fstat(source).st_size
    with replacing(target, mode_for(source)) as copy:
        if os.path.basename(path) == PROJECTOR_CONFIG:
            return copy.write(with_relative_paths(os.pread(source, size, 0), os.path.dirname(path)))
        return transfer(source, copy.fileno(), 0, size, progress)


def move_copy(old: str, target: str) -> None:
    """Move the copy of a file whose folder was renamed. Otherwise its run would show twice."""
    with contextlib.suppress(FileNotFoundError):  # another keeper has done it
        if os.path.exists(target):
            os.unlink(old)
        else:
            os.rename(old, target)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(old))


def begin_alike(one: int, other: int, size: int) -> bool:
    """Whether two open files have `size` bytes, and agree at both ends of those."""
    length = min(size, COMPARED_BYTES)
    ends = [[os.pread(file, length, at) for at in (0, size - length)] for file in (one, other)]
    return ends[0] == ends[1] and len(ends[0][1]) == length


def transfer(
    source: int,
    copy: int,
    start: int,
    end: int,
    progress: Progress,
    on_hole: Callable[[int], None] = lambda _: None,
) -> int:
    """Write the source's bytes between two offsets to the same place. Returns where they end."""
    while start < end and (piece := os.pread(source, min(PIECE, end - start), start)):
        if (hole := piece.find(HOLE)) >= 0:
            on_hole(start + hole)
        written = os.pwrite(copy, piece, start)
        if not written:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        start += written
        progress()
    return start
