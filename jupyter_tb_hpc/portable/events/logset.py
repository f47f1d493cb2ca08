"""All runs below some log directories, as of the last refresh."""

from __future__ import annotations

import contextlib
import errno
import functools
import math
import os
import re
import threading
import time
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Callable

from ..logtree.pool import Kind, Pool, Task
from ..logtree.sources import LogSources
from ..logtree.tree import LogTree, RunFolder, unused
from ..logtree.waits import UnansweredError
from ..wire import Progress
from .assembly import Assembly, assemble
from .folder import FolderState
from .index import BackgroundIndex
from .kept import KeptCopies
from .runs import Run
from .scan.records import CHUNK
from .scan.small_files import SMALL_FILE, SmallFiles, WholeFile
from .series import Limits
from .summary import EventFile, FileChangedError, FileSummary

SHOW_INTERVAL = 0.25
LABEL = re.compile(r" \((attempt|writer|superseded)[^()]*\)$")  # after a folder's name
MAX_CORES = 4  # beyond these, threads mostly wait for Python's own lock
BULK = 4 * CHUNK  # With fewer bytes to read, so does a second one.


Read = Callable[[EventFile, os.stat_result, Callable[[], None]], object]


@dataclass(frozen=True)
class Reading:
    """How to read."""

    limits: Limits = field(default_factory=Limits)
    purge: bool = True  # --purge_orphaned_data
    threads: int = 16
    cores: int = MAX_CORES
    patience: float = math.inf  # seconds after which a refresh goes on without what hangs
    index: BackgroundIndex | None = None


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LogSet:
    """One thread refreshes it. Any may ask for `runs`, which never waits for a file system."""

    def __init__(self, sources: LogSources, reading: Reading) -> None:
        cores = min(reading.cores, reading.threads, allowed_cores())
        self._reading = reading
        self._pool = Pool(reading.threads, cores, reading.patience)
        self._cores = threading.Semaphore(cores)
        self._tree = LogTree(sources, functools.partial(self._count, "entries"), self._pool)
        self.features = self._tree.features
        self.folders_with = self._tree.folders_with
        self.copies = KeptCopies(self._pool)
        self.revision = 0  # rises whenever the runs change
        self.warnings: list[str] = []
        self.failures: dict[str, OSError] = {}  # the paths that the last refresh could not read
        self.last_write: float | None = None
        self._folders: dict[str, FolderState] = {}
        self._refreshed: set[str] = set()
        self._small_files = SmallFiles(reading.limits)
        self._small: list[tuple[str, WholeFile]] = []  # read but not taken in, with runs' names
        self._crashes: dict[str, str] = {}
        self._logged_crashes: set[str] = set()
        self._counts: dict[str, int] = {}
        self._counting = threading.Lock()
        self._runs_cache: dict[bool, tuple[int, dict[str, Run]]] = {}

    @property
    def progress(self) -> Progress:
        return Progress(**self._counts)

    def passing_failures(self) -> dict[str, OSError]:
        """The failures that are worth another try. A missing permission is not, since it lasts."""
        failures = self.failures.items()
        return {path: error for path, error in failures if not isinstance(error, PermissionError)}

    def assemblies(self) -> list[Assembly]:
        return [folder.assembly for folder in list(self._folders.values())]

    def forget_refreshed(self) -> None:
        """Make `has_refreshed` false for every run, before a new refresh begins."""
        self._refreshed = set()

    def hurry(self, runs: Iterable[str]) -> None:
        """Have the refresh under way read these runs next."""
        folders = filter(None, (self._folders.get(LABEL.sub("", name)) for name in runs))
        if paths := {path for folder in folders if folder.unread for path in folder.files}:
            self._pool.hurry(paths)

    def has_refreshed(self, runs: Iterable[str]) -> bool:
        """Whether the refresh under way is done with the folders of these runs."""
        return all(
            name in self._refreshed or LABEL.sub("", name) in self._refreshed for name in runs
        )

    def runs(self, with_superseded: bool = False) -> dict[str, Run]:
        """All runs by name. Each folder's main run gets its name first, so no label can take it."""
        revision, runs = self._runs_cache.get(with_superseded, (-1, {}))
        if revision != self.revision:
            revision = self.revision
            folders = {name: folder.assembly for name, folder in list(self._folders.items())}
            runs = {name: assembly.runs[""] for name, assembly in folders.items() if assembly.runs}
            for name, assembly in folders.items():
                superseded = assembly.superseded_runs if with_superseded else {}
                for label, run in {**assembly.runs, **superseded}.items():
                    if label:
                        runs[unused(f"{name} ({label})", runs)] = run
            self._runs_cache[with_superseded] = revision, runs
        return runs

    def empty_runs(self) -> dict[str, Run]:
        """Folders whose writer died before it logged anything. TensorBoard does not list them."""
        folders = [(name, f) for name, f in list(self._folders.items()) if not f.assembly.runs]
        return {name: run for name, folder in folders if (run := folder.as_empty_run())}

    def modified(self, name: str, run: Run) -> float:
        """When the newest file of a run was last written, by the file system's clock."""
        folder = self._folders.get(name) or self._folders.get(LABEL.sub("", name))
        files = [folder.files.get(summary.path) for summary in run.files] if folder else []
        times = [file.stat[2] / 1e9 for file in files if file and file.stat]
        return max(times, default=time.time())

    def side_files(self) -> dict[str, list[str]]:
        """By the path of each folder that the last scan listed, the names that it saw there."""
        return {path: folder.side_files for path, folder in self._tree.memory.folders.items()}

    def is_users_own(self, path: str) -> bool:
        """Whether an event file belongs to this user, by the last scan."""
        folder = self._tree.memory.folders.get(os.path.dirname(path))
        return bool(folder and path in folder.stats and folder.stats[path].st_uid == os.getuid())

    def may_read(self, path: str) -> bool:
        """Whether the site's `allowed_roots` let us. This may touch the file system."""
        sources = self._tree.sources
        return not sources.allowed_roots or sources.allows(os.path.realpath(path))

    def new_pool(self) -> Pool:
        """A pool like the refresh's own, for another thread to drain."""
        return Pool(self._reading.threads, patience=self._reading.patience)

    def _other_evidence(self) -> object:
        """Stands for what dashboards go by besides the events, so that a change of it shows."""
        side_files = {path: names for path, names in self.side_files().items() if names}
        marks = [mark for marks in self.copies.marks.values() for mark in marks]
        return set(self.features), side_files, [mark.exit_status for mark in marks]

    def refresh(self, tick: Callable[[], None] = lambda: None, is_thorough: bool = False) -> None:
        """Find the runs, and read what is new, the newest first. Calls `tick` meanwhile.

        A thorough refresh trusts nothing that the file system may have cached.
        """
        began = time.monotonic()
        due = began + SHOW_INTERVAL

        def show_some() -> None:
            nonlocal due
            self._take_in_small()
            if (now := time.monotonic()) > due:
                due = now + max(SHOW_INTERVAL, (now - began) / 3)
                for name, folder in self._folders.items():
                    if folder.unread:
                        self._assemble_soon(name)
            tick()

        self._counts = {}
        evidence = self._other_evidence()
        self._logged_crashes = set(self._crashes.values())
        self._crashes = {}
        # An answer that comes after a hang is as old as the hang, so then we scan again.
        for _ in range(3):
            self._pool.answered_late.clear()
            try:
                run_folders = self._tree.scan(self._take_in, show_some, is_thorough)
            finally:
                self._pool.drain(tick=show_some)
                while self._small:
                    self._take_in_small()
                    self._pool.drain(tick=show_some)
            if not self._pool.answered_late:
                break
        # A stuck file is named, although it may have made its whole folder hang.
        for path in [*self._pool.stuck_reads(), *self._pool.answered_late]:
            self._note_failure(path, UnansweredError(path), has_data=True)
        self.copies.refresh(self._tree.memory, is_thorough)
        gone = self._folders.keys() - run_folders.keys()
        for name in gone:
            del self._folders[name]
        if gone or evidence != self._other_evidence():
            self.revision += 1
        times = [stat.st_mtime for folder in run_folders.values() for stat in folder.files.values()]
        self.last_write = max(times, default=None)
        self.warnings = self._collect_warnings()
        self.failures = self._tree.failures.now
        if self._reading.index:
            files = [file for folder in self._folders.values() for file in folder.files.values()]
            self._reading.index.save_soon(files)

    def _count(self, counter: str, amount: int) -> None:
        with self._counting:
            self._counts = {**self._counts, counter: self._counts.get(counter, 0) + amount}

    @contextlib.contextmanager
    def _core(self) -> Iterator[None]:
        """Waits for a core, but not for ever: its holder may be stuck on a large record's file."""
        has_core = self._cores.acquire(timeout=1)
        try:
            yield
        finally:
            if has_core:
                self._cores.release()

    def _take_in(self, run_folder: RunFolder) -> None:
        """Have a folder's changed files read, and then its runs put together."""
        folder = self._folders.get(run_folder.name) or FolderState(run_folder.root)
        self._folders[run_folder.name] = folder
        limits = self._reading.limits
        folder.files = {p: folder.files.get(p) or EventFile(p, limits) for p in run_folder.files}
        current_files = run_folder.files if run_folder.is_current else {}
        for path, stat in current_files.items():
            file = folder.files[path]
            if file.needs_refresh(stat):
                self._count("bytes", file.unread(stat))
                folder.unread += 1
                self._read_soon(run_folder.name, path, stat, self._read_first)
        if folder.unread:
            return
        if run_folder.is_current:
            self._assemble_soon(run_folder.name)
        else:
            self._refreshed.add(run_folder.name)

    def _read_soon(self, name: str, path: str, stat: os.stat_result, read: Read) -> None:
        root = self._folders[name].root
        file = self._folders[name].files[path]
        kind = Kind.BULK_READING if file.unread(stat) > BULK else Kind.READING
        work = functools.partial(read, file, stat)
        then = functools.partial(self._note_read, name, path)
        # Old files that wait for tape must not hold up those that have been answering.
        group = root if file.stat else f"{root}: first reads"
        self._pool.submit(Task(kind, path, group, work, then, -stat.st_mtime))

    def _read_first(
        self, file: EventFile, stat: os.stat_result, progress: Callable[[], None]
    ) -> WholeFile | None:
        if file.is_new and stat.st_size <= SMALL_FILE:
            return self._small_files.read(file.summary.path)
        self._read(file, stat, progress)
        return None

    def _take_in_small(self) -> None:
        """Adopt the summaries of decoded small files, and have unusual ones read alone."""
        if self._small and not any(whole.is_decoded for _, whole in self._small):
            # No batch has filled, so we decode the files that there are.
            self._small_files.decode()
        small = self._small
        self._small = []
        for name, whole in small:
            if not whole.is_decoded:
                self._small.append((name, whole))
            elif whole.summary:
                self._folders[name].files[whole.path].adopt(whole.summary, whole.stat)
                self._count("bytes_read", whole.summary.end)
                self._note_read(name, whole.path, None)
            else:
                self._read_soon(name, whole.path, whole.stat, self._read)

    def _read(self, file: EventFile, stat: os.stat_result, progress: Callable[[], None]) -> None:
        def note(size: int) -> None:
            progress()
            self._count("bytes_read", size)

        if self._reading.index and file.is_new:
            self._reading.index.restore(file, stat, progress)
            note(file.summary.end)
        file.refresh(note, self._core)

    def _note_read(self, name: str, path: str, result: WholeFile | Exception | None) -> None:
        if isinstance(result, WholeFile):
            self._small.append((name, result))
            return
        folder = self._folders[name]
        file = folder.files[path]
        self._note_failure(path, result or file.error, has_data=file.summary.end > 0)
        folder.unread -= 1
        if not folder.unread:
            self._assemble_soon(name)

    def _note_failure(self, path: str, error: Exception | None, has_data: bool) -> None:
        if isinstance(error, FileNotFoundError):
            return  # It was deleted since it was listed, which the next refresh will see.
        if isinstance(error, OSError):
            self._tree.failures.note(path, error, has_data)
        elif error:  # one odd file must not hide the others
            self._crashes[path] = f"Cannot read {path}: {error!r}. See the board's log."
            if self._crashes[path] not in self._logged_crashes:
                traceback.print_exception(type(error), error, error.__traceback__)

    def _assemble_soon(self, name: str) -> None:
        folder = self._folders[name]
        summaries = folder.summaries()
        if summaries == folder.assembled and not folder.unread:
            self._refreshed.add(name)
        if summaries == folder.assembled or folder.is_assembling:
            return

        # The result names its summaries, since after a hang it may answer a later request.
        def work(progress: Callable[[], None]) -> tuple[Assembly, tuple[FileSummary, ...]]:
            return assemble(summaries, self._reading.purge, progress), summaries

        def then(result: tuple[Assembly, tuple[FileSummary, ...]] | Exception) -> None:
            folder.is_assembling = False
            if isinstance(result, Exception):
                if isinstance(result, (FileNotFoundError, FileChangedError)):
                    result = OSError(errno.ESTALE, "its files changed while they were read")
                self._note_failure(path, result, has_data=bool(folder.assembled))
                return
            folder.assembly, folder.assembled = result
            self.revision += 1
            if not folder.unread:
                self._assemble_soon(name)

        path = os.path.dirname(summaries[0].path)
        if len(summaries) == 1:  # One file needs nothing read again, so this cannot hang.
            then(work(lambda: None))
        else:
            folder.is_assembling = True
            self._pool.submit(Task(Kind.READING, path, folder.root, work, then, -math.inf))

    def _collect_warnings(self) -> list[str]:
        warnings = self.copies.warnings
        warnings += [*self._tree.failures.warnings(), *self._tree.warnings, *self._crashes.values()]
        for name, folder in self._folders.items():
            warnings += folder.warnings(name)
        return warnings

    def why_empty(self) -> str:
        """A sentence that tells the user why there are no runs."""
        where = ", ".join(self._tree.sources.patterns)
        if self._folders:
            return f"There are no events in {where} yet."
        if self._tree.memory.had_logs and not self.features:
            return f"The logs in {where} were deleted or moved."
        return f"There are no event files in {where}."
