"""Finds a board's runs, with as few file-system calls as will still notice every change."""

from __future__ import annotations

import enum
import heapq
import os
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Callable

from .sources import LogSources, is_within, printable

# A listing made within this many seconds of a change may predate a change with the same time.
CLOCK_TICK = 3.0
# In a large tree only the newest run folders are checked at each refresh, the rest this often.
# Their event files are always checked, so this delays only a new file in an old run.
ALWAYS_CHECKED = 200
QUIET_RUN_INTERVAL = 100.0
# Where modification times are cached, no change shows. So each refresh lists a few folders
# again regardless, the longest unlisted first; very large ones wait ten times as long.
RELIST_AFTER = 60.0
RELIST_EACH_TIME = 20
LARGE_FOLDER = 2000


class Feature(enum.Enum):
    """Files that a plugin reads by itself."""

    CHECKPOINT = enum.auto()
    DEBUGGER = enum.auto()
    EMBEDDINGS = enum.auto()
    PROFILE = enum.auto()
    TORCH_TRACE = enum.auto()


def is_event_file(name: str) -> bool:
    return "tfevents" in name and not name.startswith(".")  # rsync's partial copies are hidden


def missing_warning(path: str) -> str:
    return f"{path} does not exist yet. The board fills when it appears."


def feature_of(name: str) -> Feature | None:
    if name == "checkpoint":
        return Feature.CHECKPOINT
    if name == "projector_config.pbtxt":
        return Feature.EMBEDDINGS
    if name.startswith("tfdbg_events"):
        return Feature.DEBUGGER
    if name.endswith((".pt.trace.json", ".pt.trace.json.gz")):
        return Feature.TORCH_TRACE
    return Feature.PROFILE if name.endswith((".xplane.pb", ".trace.json.gz")) else None


@dataclass
class Folder:
    """One listing, and what tells whether it still holds."""

    identity: tuple[int, int]
    version: tuple[int, ...]
    modified: float
    listed_at: float
    checked_at: float
    entries: int = 0
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)

    @property
    def is_plain_run(self) -> bool:
        return bool(self.files) and not self.folders and not self.links


class LogTree:
    """Remembers each folder as it was last listed, so that a scan lists only what changed."""

    def __init__(
        self, sources: LogSources, on_entries: Callable[[int], None] | None = None
    ) -> None:
        self.features: set[Feature] = set()
        self.warnings: list[str] = []
        self._sources, self._on_entries = sources, on_entries
        self._folders: dict[str, Folder] = {}

    def scan(self) -> dict[str, list[str]]:
        """The event files of each run, by run name. A folder with two paths appears once."""
        self.warnings = []
        known, self._folders = self._folders, {}
        resting, overdue = self._plan(known)
        runs: dict[str, list[str]] = {}
        seen: set[tuple[int, int]] = set()
        roots = self._sources.expand()
        if not roots:
            patterns = ", ".join(self._sources.patterns)
            self.warnings.append(f"Nothing matches {patterns} yet. Matches show as they appear.")
        real_roots = [os.path.realpath(path) for _, path in roots]
        waiting = deque(r for r, real in zip(roots, real_roots) if self._allows(r[1], real))
        root_paths = {path for _, path in roots}
        links: deque[tuple[str, str]] = deque()  # last, so that a run goes by its real name
        while waiting or links:
            name, path = (waiting or links).popleft()
            folder = known.get(path)
            if path not in resting:
                folder = self._check(path, None if path in overdue else folder, path in root_paths)
            if folder is None or folder.identity in seen:
                continue
            seen.add(folder.identity)
            self._folders[path] = folder
            files = list(folder.files)
            waiting += [(join(name, child), f"{path}/{child}") for child in folder.folders]
            for child in folder.links:
                link = f"{path}/{child}"
                target = os.path.realpath(link)
                if os.path.isdir(target):
                    is_loop = any(is_within(root, [target]) for root in real_roots)
                    if not is_loop and self._allows(link, target):
                        links.append((join(name, child), link))
                elif is_event_file(child) and self._allows(link, target):
                    files.append(link)
            if files:
                runs[unused(name or ".", runs)] = files
        return runs

    def _plan(self, known: dict[str, Folder]) -> tuple[set[str], set[str]]:
        """The folders to leave alone this time, and those to list even if they look the same."""
        now = time.monotonic()
        plain = sorted((f.modified, path) for path, f in known.items() if f.is_plain_run)
        resting = {
            path
            for _, path in plain[:-ALWAYS_CHECKED]
            if now - known[path].checked_at < QUIET_RUN_INTERVAL
        }
        due = (
            (folder.listed_at, path)
            for path, folder in known.items()
            if now - folder.listed_at > RELIST_AFTER * (10 if folder.entries > LARGE_FOLDER else 1)
        )
        overdue = {path for _, path in heapq.nsmallest(RELIST_EACH_TIME, due)}
        return resting - overdue, overdue

    def _allows(self, path: str, real_path: str) -> bool:
        allowed = self._sources.allows(real_path)
        if not allowed:
            self.warnings.append(f"{path} is left out: it leads outside the site's allowed_roots.")
        return allowed

    def _check(self, path: str, folder: Folder | None, is_root: bool) -> Folder | None:
        try:
            stat = os.stat(path)
            version = (stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_nlink)
            now = time.monotonic()
            if folder is None or folder.version != version:
                trusted = () if abs(time.time() - stat.st_mtime) < CLOCK_TICK else version
                folder = Folder((stat.st_dev, stat.st_ino), trusted, stat.st_mtime, now, now)
                self._list(path, folder)
            folder.checked_at = now
            return folder
        except (FileNotFoundError, NotADirectoryError):
            if is_root:
                self.warnings.append(missing_warning(path))
        except OSError as error:
            self.warnings.append(f"Cannot read {path}: {error.strerror}. Check its permissions.")
        return None

    def _list(self, path: str, folder: Folder) -> None:
        with os.scandir(path) as entries:
            for entry in entries:
                folder.entries += 1
                if self._on_entries and folder.entries % 1000 == 1:
                    self._on_entries(1000 if folder.entries > 1 else 1)
                if entry.is_dir(follow_symlinks=False):
                    folder.folders.append(entry.name)
                    continue
                if entry.is_symlink():
                    folder.links.append(entry.name)
                elif is_event_file(entry.name):
                    folder.files.append(entry.path)
                if feature := feature_of(entry.name):
                    self.features.add(feature)
        folder.folders.sort()
        folder.links.sort()


def join(name: str, child: str) -> str:
    return f"{name}/{printable(child)}" if name else printable(child)


def unused(name: str, taken: dict[str, list[str]]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate
