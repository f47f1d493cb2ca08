"""One bounded search for folders with event files."""

import asyncio
import contextlib
import heapq
import math
import os
import threading
import time
from dataclasses import dataclass, field

from ..portable.logtree.files import is_event_file
from ..portable.logtree.sources import is_absence, is_within
from ..portable.logtree.trainings import Contents, Holds
from .listing import Found, Listing, contents_of, listing_of
from .resolve import leads_to_allowed
from .tree import Findings, Skipped, is_container

NEVER_SEARCHED = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
NEVER_SEARCHED |= {".git", ".snapshot", ".snapshots", ".zfs", ".mypy_cache", ".cache"}
MAX_SECONDS = 15.0
MAX_SECONDS_IF_THOROUGH = 120.0
MAX_DEPTH = 12
MAX_FILES_IN_FOLDER = 20_000
# A folder is given up as a data set if it has WIDE subfolders or more, and DATA_SAMPLE of them
# prove to be heaps of files before any has logs.
WIDE = 40
DATA_SAMPLE = 12
ABANDONED_AFTER = 4.0
STUCK_AFTER = 0.3
MAX_WALKERS = 8

# Since when each folder is being read, by any search. One that hangs is not tried again.
_reading: dict[str, float] = {}


@dataclass(order=True)
class Branch:
    """A folder to look into. The nth subfolder of one that has turn t has turn n * t.

    So the thousandth class of a data set waits for all that lies deep but among few neighbours,
    and roots take turns.
    """

    turn: int
    path: str
    depth: int = field(default=0, compare=False)
    parent: "Branch | None" = field(default=None, compare=False)
    may_be_link: bool = field(default=True, compare=False)
    subfolders: int = field(default=0, compare=False)
    data_subfolders: int = field(default=0, compare=False)
    has_logs: bool = field(default=False, compare=False)  # anywhere below

    @property
    def is_data_set(self) -> bool:
        is_sampled = self.subfolders >= WIDE and self.data_subfolders >= DATA_SAMPLE
        return is_sampled and not self.has_logs and self.depth > 0

    def lineage(self) -> list["Branch"]:
        return [self, *(self.parent.lineage() if self.parent else [])]

    def note_data(self) -> None:
        """Count this folder as data. A parent whose sampled subfolders are all data is data too."""
        if parent := self.parent:
            parent.data_subfolders += 1
            if parent.data_subfolders == min(parent.subfolders, DATA_SAMPLE):
                parent.note_data()


class LogdirSearch:
    """Starts from what was `known`, and corrects that as it goes.

    It has one thread, and gets more while they wait rather than work, so a hung mount holds up
    only what lies on it. It goes on only while somebody keeps asking for its results. A
    `thorough` one takes nothing for a data set.
    """

    def __init__(
        self,
        roots: list[str],
        allowed: list[str],
        known: Findings | None = None,
        thorough: bool = False,
    ) -> None:
        known = known or Findings()
        self._allowed = allowed
        self._is_thorough = thorough
        self._lock = threading.Lock()
        self._findings = Findings(set(known.roots), dict(known.folders), dict(known.links))
        self._queue = [Branch(1, root) for root in roots]
        # Known folders come after the roots, since a walk from above learns more about each.
        newest = sorted(known.folders, key=lambda path: -known.folders[path].modified)
        for number, path in enumerate([*newest, *known.links], 2):
            self._queue.append(Branch(number, path, depth=1))
        heapq.heapify(self._queue)
        self._seen: set[str] = set()
        self._files: dict[str, float] = {}  # event files, with their last writes
        self._busy: dict[int, tuple[float, str]] = {}  # by walker: when it last moved on, and where
        self._is_slow = False
        self._asked_at = time.monotonic()
        self._deadline = self._asked_at + (MAX_SECONDS_IF_THOROUGH if thorough else MAX_SECONDS)

    @property
    def is_abandoned(self) -> bool:
        return time.monotonic() - self._asked_at > ABANDONED_AFTER

    @property
    def is_over(self) -> bool:
        is_done = not (self._queue or self._busy)
        return is_done or self.is_abandoned or time.monotonic() > self._deadline

    async def results(self, patience: float) -> tuple[Findings, bool]:
        """Wait up to `patience` seconds. Returns the findings, and whether the search goes on."""
        deadline = time.monotonic() + patience
        while not self.is_over:
            self._asked_at = time.monotonic()
            self._add_walker_if_waiting()
            if self._asked_at > deadline:
                break
            await asyncio.sleep(0.02)
        with self._lock:
            findings = self._findings.copy()
            goes_on = not self.is_over
            if not goes_on:
                findings.skipped |= self._unfinished()
        return findings, goes_on

    def _unfinished(self) -> dict[str, Skipped]:
        """The folders that the search did not get through, each with the reason."""
        waiting = [branch for branch in self._queue if branch.path not in self._seen]
        skipped = {(branch.parent or branch).path: Skipped.NO_TIME for branch in waiting}
        for moved, path in self._busy.values():
            is_stuck = time.monotonic() - moved > ABANDONED_AFTER
            skipped[path] = Skipped.NO_ANSWER if is_stuck else Skipped.NO_TIME
        return skipped

    def event_files(self) -> dict[str, float]:
        with self._lock:
            return dict(self._files)

    def _add_walker_if_waiting(self) -> None:
        with self._lock:
            now = time.monotonic()
            stuck = all(now - moved > STUCK_AFTER for moved, _ in self._busy.values())
            if self._queue and (stuck or self._is_slow) and len(self._busy) < MAX_WALKERS:
                number = max(self._busy, default=0) + 1
                with contextlib.suppress(RuntimeError):  # at the user's limit of threads
                    threading.Thread(target=self._walk, args=[number], daemon=True).start()
                    self._busy[number] = now, self._queue[0].path

    def _walk(self, number: int) -> None:
        while True:
            with self._lock:
                if not self._queue or self.is_over:
                    del self._busy[number]
                    return
                branch = heapq.heappop(self._queue)
                now = time.monotonic()
                self._busy[number] = now, branch.path
            if reason := self._reason_to_skip(branch, now):
                self._skip(*reason)
                continue
            path = branch.path
            worked = time.thread_time()
            _reading[path] = now
            self._try(branch)
            _reading.pop(path, None)
            # The file system is slow if the walker has waited far longer than it has computed.
            self._is_slow = time.monotonic() - now > 0.002 + 4 * (time.thread_time() - worked)

    def _reason_to_skip(self, branch: Branch, now: float) -> tuple[str, Skipped] | None:
        data_sets = [] if self._is_thorough else [b for b in branch.lineage() if b.is_data_set]
        if data_sets:
            return data_sets[-1].path, Skipped.DATA_SET
        if now - _reading.get(branch.path, now) > 1:
            return branch.path, Skipped.NO_ANSWER
        if branch.depth > MAX_DEPTH and branch.parent:
            return branch.parent.path, Skipped.TOO_DEEP
        return None

    def _skip(self, path: str, reason: Skipped) -> None:
        with self._lock:
            self._findings.skipped[path] = reason

    def _try(self, branch: Branch) -> None:
        path = branch.path
        try:
            if self._arrive(branch):
                self._visit(branch)
        except OSError as error:
            if not is_absence(error) and not isinstance(error, PermissionError):
                self._skip(branch.path, Skipped.NO_ANSWER)
                return
            with self._lock:
                self._findings.folders.pop(branch.path, None)
                self._findings.links.pop(path, None)
            if isinstance(error, NotADirectoryError):  # data sets are also made of links to files
                branch.note_data()

    def _arrive(self, branch: Branch) -> bool:
        """Follow the branch's links. Whether it leads to a folder that is yet to be listed."""
        given = branch.path
        path = os.path.realpath(given) if branch.may_be_link else given
        branch.path = path
        if path != given:
            os.stat(os.path.join(path, "."))
        with self._lock:
            findings = self._findings
            findings.links.pop(given, None)
            if branch.depth == 0:
                findings.roots.add(path)
            elif path != given:
                findings.folders.pop(given, None)
                if is_within(given, [path]):
                    return False  # it leads back up, and boards do not follow it either
                findings.links[given] = path
            if path in self._seen or not leads_to_allowed(path, self._allowed):
                return False
            self._seen.add(path)
        return True

    def _visit(self, branch: Branch) -> None:
        path = branch.path
        parent = branch.parent
        expects_logs = path in self._findings.folders or bool(parent and parent.has_logs)
        if branch.depth == 1 and parent:
            expects_logs = False  # that a root has logs somewhere says little about this subfolder
        most_files = math.inf if self._is_thorough or expects_logs else MAX_FILES_IN_FOLDER
        listing = listing_of(path, most_files)
        if listing.is_environment and branch.depth > 0:
            # After `python -m venv .`, a project's logs lie beside the environment's own folders.
            listing.folders = list(filter(is_container, listing.folders))
            listing.links = list(filter(is_container, listing.links))
        if not listing.is_whole:
            self._skip(path, Skipped.DATA_SET)
        if listing.is_data:
            branch.note_data()
        if listing.logs and (not self._allowed or is_within(path, self._allowed)):
            self._take_in(branch, listing)
        else:
            with self._lock:
                self._findings.folders.pop(path, None)
        self._branch_out(branch, listing)

    def _take_in(self, branch: Branch, listing: Listing) -> None:
        stats = {}
        for entry in listing.logs:
            with contextlib.suppress(FileNotFoundError):  # a link to nothing, or just deleted
                stats[entry.path] = entry.stat()
        events = {
            path: stat for path, stat in stats.items() if is_event_file(os.path.basename(path))
        }
        contents = Contents(Holds.VALUES) if events else None
        is_below_logs = any(above.path in self._findings.folders for above in branch.lineage()[1:])
        if events and (listing.folders or is_below_logs):
            with contextlib.suppress(PermissionError):
                contents = contents_of(events)
        for ancestor in branch.lineage():
            ancestor.has_logs = True
        with self._lock:
            if stats:
                modified = max(stat.st_mtime for stat in stats.values())
                self._findings.folders[branch.path] = Found(modified, contents)
            self._files |= {path: stat.st_mtime for path, stat in events.items()}

    def _branch_out(self, branch: Branch, listing: Listing) -> None:
        links = set(listing.links)
        names = [
            name
            for name in (*listing.folders, *links)
            if name not in NEVER_SEARCHED and (branch.depth > 0 or not name.startswith("."))
        ]
        names.sort(key=lambda name: (name[0] == ".", not is_container(name), name in links, name))
        branch.subfolders = len(names)
        with self._lock:
            for number, name in enumerate(names, 1):
                path = os.path.join(branch.path, name)
                turn = branch.turn * number
                child = Branch(turn, path, branch.depth + 1, branch, name in links)
                heapq.heappush(self._queue, child)
