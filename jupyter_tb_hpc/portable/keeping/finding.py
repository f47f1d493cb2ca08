"""Finds the files worth keeping: events, their config files, profiles and embeddings."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from ..logtree.files import PROJECTOR_CONFIG, Feature, feature_of, may_hold_events
from ..logtree.libraries import LARGEST_FILE, SIDE_FILES, is_side_file, places_of
from ..logtree.sources import LogSources, is_absence, is_within
from ..logtree.trainings import WHOLE_PHASE

NAMED_FILE = re.compile(rb"""\b(?:tensor|metadata|image|bookmarks)_path:\s*(["'])(.*?)(?<!\\)\1""")
PROFILE_FOLDER = re.compile(r"/plugins/profile/[^/]+$")
MOST_LEVELS = max(kind.levels for _, kind in SIDE_FILES)
TAKEN_WHOLE = (Feature.EMBEDDINGS, Feature.PROFILE, Feature.TORCH_TRACE)


class WantedFile(NamedTuple):
    path: str
    name: str  # below the copy
    stat: os.stat_result


class Walk:
    """Lists every folder once. It remembers nothing, so no stale cache can hide a file."""

    def __init__(self, sources: LogSources, copy: str) -> None:
        self.files: dict[str, WantedFile] = {}
        self.errors: list[OSError] = []
        self._sources = sources
        self._copy = copy
        self._seen: set[tuple[int, int]] = set()
        # Each entry is a path and its name in the copy. Links join the end of the queue, so that a
        # folder is reached by its real name first.
        self._folders: deque[tuple[str, str]] = deque()
        self._side_files: dict[str, str] = {}  # by path, the name in the copy
        with self._noting_errors():
            for prefix, root in sources.expand():
                parts = ["__" if part == ".." else part for part in prefix.split("/") if part]
                if self._may_follow(root):
                    self._folders.append((root, "/".join(parts)))
        roots = [root for root, _ in self._folders]
        while self._folders:
            with self._noting_errors():
                self._list(*self._folders.popleft())
        self._take_side_files(roots)

    @property
    def has_found_source(self) -> bool:
        return bool(self._seen)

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
        folder_stat = os.stat(folder)
        identity = (folder_stat.st_dev, folder_stat.st_ino)
        if identity in self._seen:
            return
        self._seen.add(identity)
        is_profile = bool(PROFILE_FOLDER.search(folder))
        with os.scandir(folder) as entries:
            for entry in entries:
                name_in_copy = os.path.join(name, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if entry.name != "lost+found" and entry.path != self._copy:
                        self._folders.appendleft((entry.path, name_in_copy))
                elif may_hold_events(entry.name) or feature_of(entry.name) in TAKEN_WHOLE:
                    self._take(entry.path, name_in_copy)
                    if entry.name == PROJECTOR_CONFIG and entry.path in self.files:
                        self._take_named_in(self.files[entry.path])
                elif is_side_file(entry.path):
                    self._side_files[entry.path] = name_in_copy
                elif is_profile and entry.name[0] != ".":
                    self._take(entry.path, name_in_copy)
                elif entry.is_symlink():
                    self._follow_if_folder(entry.path, name_in_copy)

    def _follow_if_folder(self, link: str, name: str) -> None:
        # A link that we may not follow hides nothing that we have logged.
        with self._noting_errors(), contextlib.suppress(PermissionError):
            if self._may_follow(link) and stat.S_ISDIR(os.stat(link).st_mode):
                self._folders.append((link, name))

    def _take(self, path: str, name: str) -> None:
        with self._noting_errors():
            file_stat = os.stat(path)
            if stat.S_ISREG(file_stat.st_mode) and self._may_follow(path):
                self.files[path] = WantedFile(path, name, file_stat)

    def _take_side_files(self, roots: list[str]) -> None:
        """Take the config files that Runs would read, and so none of a checkpoint's."""
        trainings = {training_of(file, roots) for file in self.files.values()}
        near_logs = {str(up) for folder, _ in trainings for up in PurePath(folder, "x").parents}
        wanted = {
            name: path
            for path, name in self._side_files.items()
            if os.path.dirname(path) in near_logs or is_in_own_folder(path, near_logs)
        }
        is_file = functools.cache(os.path.isfile)
        near_top = [(folder, name) for folder, name in trainings if name.count("/") <= MOST_LEVELS]
        kinds = [kind for _, kind in SIDE_FILES if kind.levels]
        for (folder, name), kind in itertools.product(near_top, kinds):
            for level, place in enumerate(places_of(kind, folder)):
                if place in self._side_files:
                    break
                # This one lies above the source, and other jobs may keep into the same copy. So
                # each training gets the file in its own folder, by a path of its own.
                if not is_within(place, roots) and is_file(place):
                    path = os.path.join(folder, "../" * level, kind.pattern)
                    wanted[os.path.join(name, kind.pattern)] = path
                    break
        for name, path in wanted.items():
            # The logs are whole without it, so one that we cannot read is no fault of the copy.
            with contextlib.suppress(OSError):
                if os.access(path, os.R_OK) and os.path.getsize(path) <= LARGEST_FILE:
                    self._take(path, name)

    def _take_named_in(self, config: WantedFile) -> None:
        folder = os.path.dirname(config.path)
        with self._noting_errors(), open(config.path, "rb") as file:
            for match in NAMED_FILE.finditer(file.read()):
                if below := path_below(folder, match[2]):
                    name = os.path.join(os.path.dirname(config.name), below)
                    self._take(os.path.join(folder, below), name)


def training_of(file: WantedFile, roots: list[str]) -> tuple[str, str]:
    """The folder of a file's training, and its name in the copy."""
    folder = os.path.dirname(file.path)
    name = os.path.dirname(file.name)
    if folder not in roots and WHOLE_PHASE.fullmatch(os.path.basename(folder)):
        return os.path.dirname(folder), os.path.dirname(name)
    return folder, name


def is_in_own_folder(path: str, near_logs: set[str]) -> bool:
    """Whether a file lies in a folder such as `.hydra` that is beside or above some logs."""
    above, folder = os.path.split(os.path.dirname(path))
    return above in near_logs and any(
        kind.pattern.startswith(f"{folder}/") for _, kind in SIDE_FILES
    )


def path_below(folder: str, quoted: bytes) -> str | None:
    """The path, relative to `folder`, of a file that a projector's configuration names.

    It is None for a file outside the folder, which TensorBoard would not read.
    """
    with contextlib.suppress(ValueError):  # The configuration may be half written.
        named = os.path.join(folder, os.fsdecode(quoted.decode("unicode_escape").encode("latin-1")))
        path = os.path.join(os.path.realpath(os.path.dirname(named)), os.path.basename(named))
        if is_within(path, [real_folder := os.path.realpath(folder)]):
            return os.path.relpath(path, real_folder)
    return None


def with_relative_paths(config: bytes, folder: str) -> bytes:
    """Make a projector's paths relative, so that its copy does not point at the source."""

    def relative(match: re.Match[bytes]) -> bytes:
        below = path_below(folder, match[2]) if match[2].startswith(b"/") else None
        if below is None:
            return match[0]
        depth = below.count("/") + 1
        return match[0].replace(match[2], b"/".join(match[2].split(b"/")[-depth:]))

    return NAMED_FILE.sub(relative, config)
