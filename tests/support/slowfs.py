"""A real mount that is slow, or hangs, as a network file system does."""

import contextlib
import os
import subprocess
from pathlib import Path

from .envs import built
from .system import need, need_program, need_root, run, started, wait_until

SOURCE = Path(__file__).with_name("slowfs.c")


class Mount:
    """`path` shows what is in `backing`."""

    def __init__(self, folder):
        self.path, self.backing = folder / "mount", folder / "backing"
        self.control = folder / "hang"

    @contextlib.contextmanager
    def hanging(self, below, call="any"):
        self.control.write_text(f"{call} /{below}")
        try:
            yield
        finally:
            self.control.unlink()


@contextlib.contextmanager
def slow_mount(folder, milliseconds=0):
    def build(path):
        path.mkdir()
        run(need_program("gcc"), "-O1", "-o", path / "slowfs", SOURCE, "-lfuse3")

    need_root()
    need(os.path.exists("/dev/fuse"), "needs /dev/fuse")
    program, mount = built("slowfs", SOURCE.read_text(), build) / "slowfs", Mount(folder)
    for path in (mount.path, mount.backing):
        path.mkdir(parents=True, exist_ok=True)
    with started(program, mount.backing, mount.control, int(milliseconds * 1000), mount.path):
        try:
            wait_until(mount.path.is_mount)
            yield mount
        finally:
            subprocess.run(["umount", "--lazy", mount.path], check=False)
