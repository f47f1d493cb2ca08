"""This server's private directory on node-local disk, which holds its sockets."""

import atexit
import contextlib
import fcntl
import itertools
import os
import re
import shutil
import tempfile

import psutil

from ..magic.connection import directory_prefix, is_private, runtime_directories, runtime_parents
from ..portable.logtree.sources import is_within

LONGEST_PARENT = 55  # a socket's whole path must fit in about 104 bytes
SHARED_FILE_SYSTEMS = re.compile(r"nfs|lustre|gpfs|beegfs|ceph|cifs|smb|panfs|wekafs|afs|fuse\.")


def mount_of(path: str) -> tuple[str, list[str]]:
    """The type and options of the file system under `path`, without touching that path."""
    above = [m for m in psutil.disk_partitions(all=True) if is_within(path, [m.mountpoint])]
    above.sort(key=lambda mount: len(mount.mountpoint))  # of equals, the last mounted counts
    return (above[-1].fstype, above[-1].opts.split(",")) if above else ("", [])


def usable_parents() -> list[str]:
    """The local folders with short paths. Those that can run the magic's stand-in come first."""
    short = [path for path in runtime_parents() if len(os.fsencode(path)) <= LONGEST_PARENT]
    mounts = {path: mount_of(path) for path in short}
    local = [path for path, (kind, _) in mounts.items() if not SHARED_FILE_SYSTEMS.match(kind)]
    return sorted(local, key=lambda path: "noexec" in mounts[path][1])


def try_lock(path: str) -> int | None:
    """Lock a directory for as long as the returned descriptor is open. None if it is locked."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        return None
    return descriptor


class RuntimeDirectory:
    """Locked while its server lives: that tells stale ones apart, and keeps tmp cleaners off."""

    def __init__(self) -> None:
        self._path: str | None = None
        self._numbers = itertools.count(1)

    @property
    def path(self) -> str:
        if self._path is None:
            self._path = create()
            atexit.register(remove, self._path)  # SIGINT skips Jupyter's own clean-up
        return self._path

    def restore(self) -> None:
        """Make it again if a cleaner has deleted it, if possible by the name that kernels know."""
        with contextlib.suppress(OSError):
            os.mkdir(self.path, 0o700)
            try_lock(self.path)
        if not is_private(self.path):
            self._path = None

    def new_subdirectory(self) -> str:
        self.restore()
        path = os.path.join(self.path, str(next(self._numbers)))
        os.mkdir(path, 0o700)
        return path

    def remove(self) -> None:
        if self._path:
            remove(self._path)


def create() -> str:
    """Make and lock a new runtime directory, and sweep away those that no server has locked."""
    parents = usable_parents()
    for stale in runtime_directories(parents):
        with contextlib.suppress(OSError):
            if (lock := try_lock(stale)) is not None:
                remove(stale)
                os.close(lock)
    for parent in parents:
        with contextlib.suppress(OSError):
            # It gets its name only once locked, or another server could take it for stale.
            draft = tempfile.mkdtemp(prefix="." + directory_prefix(), dir=parent)
            try_lock(draft)
            path = os.path.join(parent, os.path.basename(draft)[1:])
            os.rename(draft, path)
            return path
    raise OSError(
        f"none of {', '.join(runtime_parents())} is a writable local directory with a short path. "
        "Set JUPYTER_TB_HPC_RUNTIME_DIR to one."
    )


def remove(path: str) -> None:
    """Remove a runtime directory, and the magic's info files that it has links to."""
    with contextlib.suppress(OSError):
        for name in os.listdir(path):
            if name.endswith(".info"):
                with contextlib.suppress(OSError):
                    os.unlink(os.readlink(os.path.join(path, name)))
    shutil.rmtree(path, ignore_errors=True)
