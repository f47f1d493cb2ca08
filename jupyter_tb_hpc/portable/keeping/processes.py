"""Tells which processes may still write logs. It sees only this user's, and only on Linux."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Callable, NamedTuple

from ..logtree.files import may_hold_events

POLL = 0.1


class Doubt(NamedTuple):
    """Why more may yet be logged."""

    text: str
    pid: int | None = None


def proc_file(pid: int, name: str) -> bytes:
    """The bytes of one of a process's files in /proc, or none if it cannot be read."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()
    return b""


def status(pid: int, field: str) -> str:
    """The first word of a field of its status; empty once it is gone."""
    _, label, rest = (b"\n" + proc_file(pid, "status")).partition(f"\n{field}:".encode())
    return os.fsdecode(rest.split()[0]) if label else ""


def numbers_of(pid: int) -> list[str]:
    """A process's ids in each namespace that it is in."""
    _, _, rest = proc_file(pid, "status").partition(b"\nNSpid:")
    return [str(pid), *rest.partition(b"\n")[0].decode().split()]


def has_variable(pid: int, assignment: str) -> bool:
    """Whether a process was started with this `NAME=value`."""
    return f"\0{assignment}\0".encode() in b"\0" + proc_file(pid, "environ")


def is_alive(pid: int) -> bool:
    return status(pid, "State") not in ("", "Z")


def own_processes() -> list[int]:
    pids = [int(n) for n in os.listdir("/proc") if n.isdigit()] if os.path.isdir("/proc") else []
    return [pid for pid in pids if status(pid, "Uid") == str(os.getuid()) and is_alive(pid)]


def lineage(pid: int) -> Iterator[int]:
    """The process, its parent, and so on."""
    while pid:
        yield pid
        pid = int(status(pid, "PPid") or 0)


def may_log(pid: int) -> bool:
    """Whether a process is Python or has an event file open.

    Python's writers open their file anew for each flush, so any Python may be logging.
    """
    paths = []
    with contextlib.suppress(OSError):
        paths = ["exe", *(f"fd/{name}" for name in os.listdir(f"/proc/{pid}/fd"))]
    for path in paths:
        with contextlib.suppress(OSError):
            name = os.path.basename(os.readlink(f"/proc/{pid}/{path}"))
            is_sign = name.startswith("python") if path == "exe" else may_hold_events(name)
            if is_sign:
                return True
    return False


def outlast(
    is_awaited: Callable[[int], bool],
    patience: float,
    gives_up: Callable[[], bool] = lambda: False,
) -> Doubt | None:
    """Wait up to `patience` seconds for awaited processes to end. Says so if one still runs."""
    deadline = time.monotonic() + patience
    quiet_looks = 0
    while quiet_looks < 2:  # one look can miss a process that replaces another
        pid = next(filter(is_awaited, own_processes()), None)
        quiet_looks = 0 if pid else quiet_looks + 1
        while pid and is_alive(pid) and is_awaited(pid):
            if time.monotonic() > deadline or gives_up():
                name = status(pid, "Name")
                return Doubt(f"Process {pid} ({name}) still ran, and may log more.", pid)
            time.sleep(POLL)
    return None
