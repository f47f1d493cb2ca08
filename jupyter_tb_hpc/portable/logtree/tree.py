"""Finds a board's runs. What cannot be looked at just now is taken to be as it last was.

A folder is listed again only if it has changed, or has not been listed for a while.
"""

from __future__ import annotations

import functools
import heapq
import os
import time
from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Callable, NamedTuple

from .failures import Failures, missing_warning
from .files import Feature
from .folders import Folder, checked, renewed_stat, with_stats
from .pool import Kind, Pool, Task
from .sources import Lead, LogSources, follow, is_absence, is_within, run_name

# In a large tree only the newest run folders are checked at each refresh, the rest this often.
# Their event files are always checked, so this delays only a new file in an old run.
ALWAYS_CHECKED = 200
QUIET_RUN_INTERVAL = 100.0
# Where modification times are cached, no change shows. So each refresh lists a few folders
# again regardless, the longest unlisted first; very large ones wait ten times as long.
RELIST_AFTER = 60.0
RELIST_EACH_TIME = 20
LARGE_FOLDER = 2000


class Place(NamedTuple):
    """A folder to look at, and how it was reached."""

    index_of_root: int
    below: str  # its path below the fixed part of its root; may be empty
    path: str
    root: str  # one of the board's patterns
    real_path: str | None = None  # None for a root or a link, whose target is yet to be found


class RunFolder(NamedTuple):
    name: str
    root: str
    files: dict[str, os.stat_result]
    is_current: bool  # False if this is how it was when it last answered


@dataclass
class Memory:
    """What one scan hands on to the next."""

    roots: dict[int, set[str]] = field(default_factory=dict)  # by pattern
    folders: dict[str, Folder] = field(default_factory=dict)
    root_names: list[str] = field(default_factory=list)  # by pattern
    names: dict[str, str] = field(default_factory=dict)  # by path, so that two never swap theirs
    featured: dict[str, str] = field(default_factory=dict)  # folders with features: path, name
    had_logs: set[str] = field(default_factory=set)  # patterns, at any time
    # Links that lead to no folder, each with the time of the listing that it came from.
    plain_links: dict[str, float] = field(default_factory=dict)


class LogTree:
    """Remembers each folder as it was last listed, so that a scan lists only what changed."""

    def __init__(
        self,
        sources: LogSources,
        on_entries: Callable[[int], None] = lambda _: None,
        pool: Pool | None = None,
    ) -> None:
        self.sources = sources
        self.on_entries = on_entries
        self.pool = pool or Pool()
        self.features: set[Feature] = set()  # always this one set, so that others can watch it
        self.warnings: list[str] = []
        self.failures = Failures()
        self.memory = Memory()

    def folders_with(self, feature: Feature) -> dict[str, str]:
        """The paths of the folders with such files, each with the name it would have as a run."""
        memory = self.memory
        featured = sorted(memory.featured.items())
        return {path: name for path, name in featured if feature in memory.folders[path].features}

    def scan(
        self,
        on_run: Callable[[RunFolder], None] = lambda _: None,
        tick: Callable[[], None] = lambda: None,
        is_thorough: bool = False,
    ) -> dict[str, RunFolder]:
        """The folders with event files, by name. `on_run` gets each as soon as it is found."""
        self.failures.begin()
        scan = Scan(self, on_run, tick, is_thorough)
        scan.walk()
        self.memory = scan.memory
        self.warnings = scan.warnings
        self.features &= {f for folder in scan.memory.folders.values() for f in folder.features}
        return scan.runs


class Scan:
    """One walk of a tree. The pool's threads only look, and the caller's takes in what they see.

    A folder that has two paths is taken once: as a root, else by its real path, else by a link.
    """

    def __init__(
        self,
        tree: LogTree,
        on_run: Callable[[RunFolder], None],
        tick: Callable[[], None],
        is_thorough: bool,
    ) -> None:
        self._is_thorough = is_thorough
        self._tree = tree
        self._on_run = on_run
        self._tick = tick
        self._sources = tree.sources
        self._pool = tree.pool
        self._before = tree.memory
        self.memory = Memory(had_logs=self._before.had_logs)
        self.runs: dict[str, RunFolder] = {}
        self.warnings: list[str] = []
        self._resting, self._overdue = plan_checks(self._before.folders)
        self._earlier_names: dict[str, str] = {}
        self._taken: set[str] = set()
        self._seen: set[tuple[int, int]] = set()
        self._links: dict[Place, float] = {}
        self._real_roots: list[str] = []
        self._unnamed: list[tuple[Place, Folder, bool]] = []

    def walk(self) -> None:
        roots = self._look_at_all(self._find_roots())
        self._real_roots = [f.real_path for f in roots.values() if isinstance(f, Folder)]
        self._warn_of_absent(roots)
        # With one pattern, each run is named and read as soon as it is found. With several, a
        # run's name depends on all others, and so must wait for the end of the walk.
        is_single = len(self._sources.patterns) == 1
        if is_single:
            self._name_roots(roots)
        for place, listing in roots.items():
            self._enter(place, listing)
        self._pool.drain(Kind.LISTING, tick=self._tick)
        while self._links:
            self._follow_links()
        if not is_single:
            self._name_roots(roots)
        for entry in sorted(self._unnamed, key=lambda entry: entry[0].path):
            self._name(*entry)

    def _name_roots(self, roots: dict[Place, Folder | OSError]) -> None:
        runs = [(place.index_of_root, place.below) for place, _, _ in self._unnamed]
        self.memory.root_names = self._sources.names_for(runs)
        if self.memory.root_names == self._before.root_names:
            self._earlier_names = self._before.names
            self._taken = set(self._earlier_names.values())
        allowed: dict[str, str] = {}
        for place, listing in roots.items():
            folder = (
                listing if isinstance(listing, Folder) else self._before.folders.get(place.path)
            )
            if folder and self._sources.allows(folder.real_path):
                allowed.setdefault(self._name_of(place), place.path)
        self._sources.show_to_plugins(allowed)

    def _name_of(self, place: Place) -> str:
        return run_name(self.memory.root_names[place.index_of_root], place.below) or "."

    def _warn_of_absent(self, roots: dict[Place, Folder | OSError]) -> None:
        present = {p.root for p, f in roots.items() if isinstance(f, Folder) or not is_absence(f)}
        for pattern, lead in zip(self._sources.patterns, self._sources.leads()):
            had_logs = pattern in self.memory.had_logs
            has_failed = any(is_within(path, [lead.path]) for path in self._tree.failures.now)
            if pattern in present or has_failed:
                continue
            if lead.parts:
                when = "any more" if had_logs else "yet"
                warning = f"Nothing matches {pattern} {when}. Matches show as they appear."
            elif had_logs:
                warning = f"{pattern} does not exist any more: it was deleted or moved."
            else:
                warning = missing_warning(pattern)
            self.warnings.append(warning)

    def _follow_links(self) -> None:
        links = self._links
        self._links = {}
        plain = {p for p, listed in links.items() if self._before.plain_links.get(p.path) == listed}
        for place, listing in self._look_at_all(sorted(links.keys() - plain)).items():
            if isinstance(listing, NotADirectoryError):
                plain.add(place)
            elif not isinstance(listing, Folder) or not self._holds_a_root(listing):
                self._enter(place, listing)
        self.memory.plain_links.update((place.path, links[place]) for place in plain)
        self._pool.drain(Kind.LISTING, tick=self._tick)

    def _holds_a_root(self, folder: Folder) -> bool:
        return any(is_within(root, [folder.real_path]) for root in self._real_roots)

    def _find_roots(self) -> list[Place]:
        matches = self.memory.roots

        def pursue(index: int, lead: Lead) -> None:
            def take(result: list[Lead] | OSError) -> None:
                if isinstance(result, OSError):
                    known = self._before.roots.get(index, ())
                    matches[index].update(path for path in known if is_within(path, [lead.path]))
                    self._tree.failures.note(lead.path, result, bool(known))
                    return
                for step in result:
                    pursue(index, step)

            if lead.parts:
                root = self._sources.patterns[index]
                task = Task(
                    Kind.LISTING, lead.path, root, lambda _: follow(lead), take, detail=lead
                )
                self._pool.submit(task)
            else:
                matches[index].add(lead.path)

        for index, lead in enumerate(self._sources.leads()):
            matches[index] = set()
            pursue(index, lead)
        self._pool.drain(Kind.LISTING, tick=self._tick)
        return [
            Place(index, self._sources.below_base(index, path), path, pattern)
            for index, pattern in enumerate(self._sources.patterns)
            for path in sorted(matches[index])
        ]

    def _look_at_all(self, places: list[Place]) -> dict[Place, Folder | OSError]:
        """List these places, and keep their order whichever answers first.

        Several may lead to one folder, and the first of them gives it its name.
        """
        listings: dict[Place, Folder | OSError] = {}
        for place in places:
            self._look(place, functools.partial(listings.__setitem__, place))
        self._pool.drain(Kind.LISTING, tick=self._tick)
        return {place: listings[place] for place in places}

    def _warn_of_outside(self, path: str) -> None:
        self.warnings.append(f"{path} is left out: it leads outside the site's allowed_roots.")

    def _look(self, place: Place, then: Callable[[Folder | OSError], None]) -> None:
        known = self._before.folders.get(place.path)
        allows = self._sources.allows
        is_resting = place.path in self._resting and not self._is_thorough
        is_overdue = place.path in self._overdue or self._is_thorough
        stat_of = renewed_stat if self._is_thorough and known else os.stat

        def work(progress: Callable[[], None]) -> Folder:
            def count(entries: int) -> None:
                progress()
                self._tree.on_entries(entries)

            trusted = replace(known, version=()) if known and is_overdue else known
            if not trusted or not is_resting:
                trusted = checked(place.path, place.real_path, trusted, allows, count)
            if not trusted.files:
                return trusted
            return with_stats(trusted, known, allows, stat_of, progress)

        newest_first = -known.modified if known else -time.time()
        self._pool.submit(Task(Kind.LISTING, place.path, place.root, work, then, newest_first))

    def _enter(self, place: Place, listing: Folder | Exception | None) -> None:
        """Take in a folder's listing, and go on to its subfolders.

        `listing` is None if a parent has failed. The folder is then taken as it last was.
        """
        if isinstance(listing, OSError) and is_absence(listing):
            return
        if isinstance(listing, OSError):
            self._tree.failures.note(place.path, listing, place.path in self._before.folders)
        elif isinstance(listing, Exception):
            raise listing
        is_current = isinstance(listing, Folder)
        folder = listing if isinstance(listing, Folder) else self._before.folders.get(place.path)
        if folder is None or folder.identity in self._seen:
            return
        if not self._sources.allows(folder.real_path):
            self._warn_of_outside(place.path)
            return
        self._seen.add(folder.identity)
        self.memory.folders[place.path] = folder
        if folder.stats or folder.features:
            self.memory.had_logs.add(place.root)
        for index, child in enumerate([*folder.folders, *folder.links]):
            below = Place(
                place.index_of_root,
                f"{place.below}/{child}" if place.below else child,
                f"{place.path}/{child}",
                place.root,
                f"{folder.real_path}/{child}",
            )
            if not is_current:
                self._enter(below, None)
            elif index >= len(folder.folders):
                self._links[below._replace(real_path=None)] = folder.listed_at
            else:
                self._look(below, functools.partial(self._enter, below))
        if is_current:
            for path, error in folder.failures.items():
                self._tree.failures.note(path, error, path in folder.stats)
        for path, target in folder.files.items():
            if target and not self._sources.allows(target):
                self._warn_of_outside(path)
        if not (folder.stats or folder.features):
            return
        if self.memory.root_names:
            self._name(place, folder, is_current)
        else:
            self._unnamed.append((place, folder, is_current))

    def _name(self, place: Place, folder: Folder, is_current: bool) -> None:
        """Make a folder's logs known, to plugins and as a run."""
        if folder.features:
            self._tree.features |= folder.features
            self.memory.featured[place.path] = self._name_of(place)
        if not folder.stats:
            return
        name = self._earlier_names.get(place.path) or unused(self._name_of(place), self._taken)
        self._taken.add(name)
        self.memory.names[place.path] = name
        self.runs[name] = RunFolder(name, place.root, folder.stats, is_current)
        self._on_run(self.runs[name])


def plan_checks(known: dict[str, Folder]) -> tuple[set[str], set[str]]:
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


def unused(name: str, taken: Container[str]) -> str:
    """`name` if it is free, and otherwise the first free one of `name (2)`, `name (3)`, ..."""
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate
