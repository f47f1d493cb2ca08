"""Finds a container's directories on the node, where `--bind a:b` gives them other names.

Each stand-in sends its mount table, which is compared with ours.
"""

import contextlib
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import RefusedError
from ..portable.logtree.sources import is_url, is_within
from .resolve import expanded


class Mount(NamedTuple):
    """A line of /proc/PID/mountinfo: the folder `root` of a file system appears at `point`."""

    device: str
    root: str
    point: str


def parse(table: str) -> list[Mount]:
    def unescaped(field: str) -> str:
        return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)

    rows = [line.split(" ")[2:5] for line in table.split("\n") if line]
    return [Mount(*map(unescaped, row)) for row in rows]


def moved(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, os.path.relpath(path, old)))


def locate(path: str, mounts: list[Mount]) -> tuple[str, str] | None:
    """The device, and the path within it. Of two mounts at one point, the later hides the other."""
    above = [mount for mount in reversed(mounts) if is_within(path, [mount.point])]
    mount = max(above, key=lambda mount: len(mount.point), default=None)
    return (mount.device, moved(path, mount.point, mount.root)) if mount else None


def our_name_for(path: str, theirs: list[Mount], ours: list[Mount]) -> str | None:
    """Our path for what the caller sees at `path`, or None if only the caller can see it."""
    if (place := locate(path, theirs)) is None:
        return path
    device, inner = place
    showing = [m for m in ours if m.device == device and is_within(inner, [m.root])]
    names = [path, *(moved(inner, mount.root, mount.point) for mount in showing)]
    return next((name for name in names if locate(name, ours) == place), None)


def as_seen_here(
    logdirs: list[str],
    cwd: str,
    variables: Mapping[str, str],
    theirs: list[Mount],
    ours: list[Mount],
) -> tuple[list[str], list[str]]:
    """The directories of a caller with other mounts, and warnings about those that we lack."""
    paths = list(logdirs)
    warnings = []
    for index, text in enumerate(logdirs if ours else []):
        with contextlib.suppress(RefusedError):  # the request's reader will say why
            text = expanded(text, variables)
            if is_url(text):
                continue
            path = os.path.normpath(os.path.join(cwd, text))
            if (name := our_name_for(path, theirs, ours)) is None:
                warnings.append(
                    f"The container does not share {path} with the node, so the board reads the "
                    "node's own. Write your logs to a folder that is bound into the container."
                )
            elif name != path:
                paths[index] = name
    return paths, warnings
