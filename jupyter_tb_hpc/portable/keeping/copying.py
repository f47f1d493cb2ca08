"""Brings the copy of one file up to date. Nothing in a copied event file is ever overwritten.

A keeper appends under a lock on the copied file, so two keepers of one source take turns. Where
locks do not work, they write the same bytes to the same places.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
from typing import BinaryIO, Callable

from ..logtree.files import PROJECTOR_CONFIG
from .finding import with_relative_paths
from .marks import replacing

PIECE = 2**20
COMPARED_BYTES = 4096  # We compare this much at each end, where wall times and checksums differ.


def mode_for(source: int) -> int:
    """A copy has its source's permissions to read and write, and its owner always has both."""
    return os.fstat(source).st_mode & 0o666 | 0o600


def extend_copy(source: int, size: int, target: str, progress: Callable[[], None]) -> str:
    """Append what `target` lacks, and return the path that was written.

    If `target` holds something else, the copy goes to `target.1`, or `target.2`, and so on.
    """
    numbered = (f"{target}.{number}" for number in itertools.count(1))
    path = target
    while True:
        with open(os.open(path, os.O_RDWR | os.O_CREAT, mode_for(source)), "r+b") as copy:
            with contextlib.suppress(OSError):
                fcntl.flock(copy, fcntl.LOCK_EX)
            copied = copy.seek(0, os.SEEK_END)
            if begin_alike(source, copy.fileno(), min(size, copied)):
                transfer(source, copy, copied, size, progress)
                copy.flush()
                os.fsync(copy.fileno())
                return path
        path = next(numbered)


def replace_copy(
    source: int, size: int, target: str, path: str, progress: Callable[[], None]
) -> None:
    """Copy the whole of a file that can change anywhere. `path` is where the source lies."""
    with replacing(target, mode_for(source)) as copy:
        if os.path.basename(path) == PROJECTOR_CONFIG:
            copy.write(with_relative_paths(os.pread(source, size, 0), os.path.dirname(path)))
        else:
            transfer(source, copy, 0, size, progress)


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
    """Whether two open files agree at both ends of their first `size` bytes."""
    length = min(size, COMPARED_BYTES)
    places = (0, size - length)
    return all(os.pread(one, length, at) == os.pread(other, length, at) for at in places)


def transfer(
    source: int, copy: BinaryIO, start: int, end: int, progress: Callable[[], None]
) -> None:
    while start < end and (piece := os.pread(source, min(PIECE, end - start), start)):
        start += copy.write(piece)
        progress()
