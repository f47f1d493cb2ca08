"""Finds the files that are worth keeping: events, and those of the profilers and the projector."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ..logtree.files import Feature, feature_of, may_hold_events
from ..logtree.sources import LogSources, is_absence, is_within

PROJECTOR_CONFIG = "projector_config.pbtxt"
NAMED_FILE = re.compile(rb"""\b(?:tensor|metadata|image|bookmarks)_path:\s*(["'])(.*?)(?<!\\)\1""")
PROFILE_FOLDER = re.compile(r"/plugins/profile/[^/]+$")
TAKEN_WHOLE = (Feature.EMBEDDINGS, Feature.PROFILE, Feature.TORCH_TRACE)


class Found(NamedTuple):
    path: str
    name: str  # below the copy
    stat: os.stat_result


class Walk:
    """One look at every folder. Nothing is remembered, so nothing can be missed for a cache."""

    def __init__(self, sources: LogSources, copy: str) -> None:
        self.found: dict[str, Found] = {}
        self.errors: list[OSError] = []
        self._sources, self._copy = sources, copy
        self._seen: set[tuple[int, int]] = set()
        # Path and name. Links go last, so that a folder is taken by its real name.
        self._folders: deque[tuple[str, str]] = deque()
        with self._noting_errors():
            for prefix, root in sources.expand():
                parts = ["__" if part == ".." else part for part in prefix.split("/") if part]
                if self._may_follow(root):
                    self._folders.append((root, "/".join(parts)))
        while self._folders:
            with self._noting_errors():
                self._list(*self._folders.popleft())

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not is_absence(error):
                self.errors.append(error)

    def _may_follow(self, path: str) -> bool:
        real = os.path.realpath(path)
        return self._sources.allows(real) and not is_within(real, [self._copy])

    def _list(self, folder: str, name: str) -> None:
        found = os.stat(folder)
        if (found.st_dev, found.st_ino) in self._seen:
            return
        self._seen.add((found.st_dev, found.st_ino))
        is_profile = bool(PROFILE_FOLDER.search(folder))
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name != "lost+found" and entry.path != self._copy:
                        self._folders.appendleft((entry.path, os.path.join(name, entry.name)))
                elif may_hold_events(entry.name) or feature_of(entry.name) in TAKEN_WHOLE:
                    self._take(entry.path, os.path.join(name, entry.name))
                    if entry.name == PROJECTOR_CONFIG and entry.path in self.found:
                        self._take_named_in(self.found[entry.path])
                elif is_profile and entry.name[0] != ".":
                    self._take(entry.path, os.path.join(name, entry.name))
                elif entry.is_symlink() and os.path.isdir(entry) and self._may_follow(entry.path):
                    self._folders.append((entry.path, os.path.join(name, entry.name)))

    def _take(self, path: str, name: str) -> None:
        with self._noting_errors():
            found = os.stat(path)
            if stat.S_ISREG(found.st_mode) and self._may_follow(path):
                self.found[path] = Found(path, name, found)

    def _take_named_in(self, config: Found) -> None:
        folder = os.path.dirname(config.path)
        with self._noting_errors(), open(config.path, "rb") as file:
            for found in NAMED_FILE.finditer(file.read()):
                if below := path_below(folder, found[2]):
                    name = os.path.join(os.path.dirname(config.name), below)
                    self._take(os.path.join(folder, below), name)


def path_below(folder: str, quoted: bytes) -> str | None:
    """Of a file that a projector's configuration names. TensorBoard reads none from elsewhere."""
    with contextlib.suppress(ValueError):  # half written
        named = os.path.join(folder, os.fsdecode(quoted.decode("unicode_escape").encode("latin-1")))
        path = os.path.join(os.path.realpath(os.path.dirname(named)), os.path.basename(named))
        if is_within(path, [real_folder := os.path.realpath(folder)]):
            return os.path.relpath(path, real_folder)
    return None


def with_relative_paths(config: bytes, folder: str) -> bytes:
    """A copy's configuration must not lead to the scratch."""

    def relative(found: re.Match[bytes]) -> bytes:
        below = path_below(folder, found[2]) if found[2].startswith(b"/") else None
        if below is None:
            return found[0]
        depth = below.count("/") + 1
        return found[0].replace(found[2], b"/".join(found[2].split(b"/")[-depth:]))

    return NAMED_FILE.sub(relative, config)
