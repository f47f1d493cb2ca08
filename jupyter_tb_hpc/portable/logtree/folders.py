"""Lists one folder, with as few file-system calls as will still notice every change."""

from __future__ import annotations

import errno
import os
import stat
import time
from dataclasses import dataclass, field, replace
from typing import Callable

from .files import Feature, feature_of, may_hold_events
from .libraries import is_side_file
from .sources import is_absence

# A listing made within this many seconds of a change may predate a change with the same time.
CLOCK_TICK = 3.0


@dataclass
class Folder:
    """One listing, and what tells whether it still holds. Never changed once it is returned."""

    identity: tuple[int, int]
    version: tuple[int, ...]
    modified: float
    real_path: str
    listed_at: float
    checked_at: float
    entries: int = 0
    folders: list[str] = field(default_factory=list)  # the names of subfolders
    # These are the names of links. They are not followed yet, since one may lead to a hung mount.
    links: list[str] = field(default_factory=list)
    # This maps the path of each event file to its target if it is a link, and otherwise to None.
    files: dict[str, str | None] = field(default_factory=dict)
    side_files: list[str] = field(default_factory=list)  # the names of config files and the like
    features: set[Feature] = field(default_factory=set)
    stats: dict[str, os.stat_result] = field(default_factory=dict)
    failures: dict[str, OSError] = field(default_factory=dict)  # files whose `stats` are old

    @property
    def is_plain_run(self) -> bool:
        return bool(self.files) and not self.folders and not self.links


def checked(
    path: str,
    real_path: str | None,
    known: Folder | None,
    allows: Callable[[str], bool],
    on_entries: Callable[[int], None],
) -> Folder:
    """The folder as it is now. It is listed only if it differs from `known`, and is allowed."""
    folder_stat = os.stat(path)
    if not stat.S_ISDIR(folder_stat.st_mode):
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
    version = (
        folder_stat.st_ino,
        folder_stat.st_mtime_ns,
        folder_stat.st_ctime_ns,
        folder_stat.st_size,
        folder_stat.st_nlink,
    )
    now = time.monotonic()
    if known and known.version == version:
        return replace(known, checked_at=now)
    trusted_version = () if abs(time.time() - folder_stat.st_mtime) < CLOCK_TICK else version
    real_path = real_path or os.path.realpath(path)
    folder = Folder(
        (folder_stat.st_dev, folder_stat.st_ino),
        trusted_version,
        folder_stat.st_mtime,
        real_path,
        now,
        now,
    )
    if allows(real_path):
        list_into(folder, path, on_entries)
    return folder


def list_into(folder: Folder, path: str, on_entries: Callable[[int], None]) -> None:
    """Fill `folder` with the entries of `path`, and report their number as it grows."""
    with os.scandir(path) as entries:
        for entry in entries:
            folder.entries += 1
            if folder.entries % 100 == 0:
                on_entries(100)
            if entry.is_dir(follow_symlinks=False):
                folder.folders.append(entry.name)
                continue
            if feature := feature_of(entry.name):
                folder.features.add(feature)
            if may_hold_events(entry.name):
                folder.files[entry.path] = os.path.realpath(entry) if entry.is_symlink() else None
            elif is_side_file(entry.path):
                folder.side_files.append(entry.name)
            elif entry.is_symlink():
                folder.links.append(entry.name)
    on_entries(folder.entries % 100)
    folder.folders.sort()
    folder.links.sort()
    folder.side_files.sort()


def renewed_stat(path: str) -> os.stat_result:
    """A file's `stat` as it is now. On NFS it may be a minute old until the file is opened."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.fstat(descriptor)
    finally:
        os.close(descriptor)


def with_stats(
    folder: Folder,
    before: Folder | None,
    allows: Callable[[str], bool],
    stat_of: Callable[[str], os.stat_result],
    on_call: Callable[[], None],
) -> Folder:
    """The folder with a new `stat` of each event file. One that fails keeps its last `stat`."""
    stats = {}
    failures = {}
    for path, target in folder.files.items():
        try:
            # Only regular files count, since opening a pipe would block.
            if (not target or allows(target)) and stat.S_ISREG(
                (file_stat := stat_of(path)).st_mode
            ):
                stats[path] = file_stat
        except OSError as error:
            if not is_absence(error):
                failures[path] = error
                if before and path in before.stats:
                    stats[path] = before.stats[path]
        on_call()
    return replace(folder, stats=stats, failures=failures)
