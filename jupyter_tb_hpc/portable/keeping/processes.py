"""Tells which processes may still write logs. It sees only this user's, and only on Linux."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import Callable

from ..logtree.files import may_hold_events

POLL = 0.1


def contents(pid: int, name: str) -> bytes:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()
    return b""


def status(pid: int, field: str) -> str:
    """The first word of a field of its status; empty once it is gone."""
    _, found, rest = (b"\n" + contents(pid, "status")).partition(f"\n{field}:".encode())
    return os.fsdecode(rest.split()[0]) if found else ""


def has_variable(pid: int, assignment: str) -> bool:
    return f"\0{assignment}\0".encode() in b"\0" + contents(pid, "environ")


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
    """Python's writers open their file anew for each flush. Others hold it open."""
    paths = []
    with contextlib.suppress(OSError):
        paths = ["exe", *(f"fd/{name}" for name in os.listdir(f"/proc/{pid}/fd"))]
    for path in paths:
        with contextlib.suppress(OSError):
            name = os.path.basename(os.readlink(f"/proc/{pid}/{path}"))
            if name.startswith("python") if path == "exe" else may_hold_events(name):
                return True
    return False


def outlast(
    is_awaited: Callable[[int], bool],
    patience: float,
    gives_up: Callable[[], bool] = lambda: False,
) -> str | None:
    """Waits until there is no such process. Otherwise says which one is left."""
    deadline, quiet_looks = time.monotonic() + patience, 0
    while quiet_looks < 2:  # one look can miss a process that replaces another
        left = next(filter(is_awaited, own_processes()), None)
        quiet_looks = 0 if left else quiet_looks + 1
        while left and is_alive(left) and is_awaited(left):
            if time.monotonic() > deadline or gives_up():
                return f"Process {left} ({status(left, 'Name')}) still ran, and may log more."
            time.sleep(POLL)
    return None
